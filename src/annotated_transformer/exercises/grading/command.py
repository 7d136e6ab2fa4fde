"""Mark one person or a class, and print the marks."""

import json
from contextlib import closing
from pathlib import Path

from annotated_transformer.errors import UserError
from annotated_transformer.notices import Bar, to_stderr

from .marker import Marker
from .report import class_table, exercises_of, person_table
from .spreadsheet import require_replaceable, write_csv
from .students import Student, students_in


def grade(
    work: Path,
    chapters: list[int] | None,
    strict: bool,
    as_json: bool,
    csv_file: Path | None,
    seconds: int,
) -> bool:
    """Returns whether every student succeeds."""
    if csv_file:
        require_replaceable(csv_file)
    names = exercises_of(chapters)
    with closing(Marker(names, seconds)) as marker:
        if work.is_dir():
            students = Bar(students_in(work), unit=" students", disable=None, leave=False)
            reports = [marker.mark(student) for student in students]
            whole = {"folder": str(work), "students": [report.as_json() for report in reports]}
            table = class_table(reports)
        else:
            reports = [report := marker.mark(Student(work, alone=True))]
            if report.error:
                raise UserError(report.error)
            whole, table = report.as_json(), person_table(report)

    print(json.dumps(whole, indent=2) if as_json else table)
    if csv_file and (kept := write_csv(csv_file, reports, names)):
        to_stderr(f"The earlier marks in {csv_file} are now in {kept}.")
    return all(report.succeeds(strict) for report in reports)
