"""The marks as a CSV file. No marks that were there before are lost."""

import csv
import io
import itertools
import re
from pathlib import Path

from annotated_transformer.errors import UserError
from annotated_transformer.files import write_atomically

from ..catalogue import EXERCISES
from .report import STATUSES, Report

COLUMNS = ["student", *STATUSES, "error"]
# The words that a number, a date or a time may have in it.
UNITS = re.compile(
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|[ap]m?|[et]|[년월일시분초]|오[전후]",
    re.IGNORECASE,
)


def require_replaceable(file: Path) -> None:
    """Refuse any file but a table that `grade` wrote, with nobody's changes in it."""
    if file.suffix.lower() != ".csv":  # it could be somebody's answers
        raise UserError(f"{file} is not the name of a CSV file: end it with .csv")
    if file.exists() and not _is_ours(file.read_text(encoding="utf-8-sig", errors="replace")):
        raise UserError(
            f"{file} holds something other than marks as `grade` wrote them, and is left as it is:"
            " name another file"
        )


def _is_ours(text: str) -> bool:
    try:
        header, *rows = list(csv.reader(io.StringIO(text))) or [COLUMNS]
    except csv.Error:
        return False
    width = len(COLUMNS)
    return (
        header[:width] == COLUMNS
        and set(header[width:]) <= {*EXERCISES, "notes"}
        and all(len(row) == len(header) for row in rows)
        and all(row[1:4] == [str(row[width:].count(s)) for s in STATUSES] for row in rows)
    )


def write_csv(file: Path, reports: list[Report], names: list[str]) -> Path | None:
    """Returns the new name of the earlier table, if there was one with other marks."""
    text = io.StringIO()
    writer = csv.DictWriter(text, [*COLUMNS, *names, "notes"])
    writer.writeheader()
    for report in reports:
        words = {
            "student": report.work.name,
            "error": report.error,
            "notes": " ".join(report.notes),
        }
        writer.writerow(
            {key: _as_text(cell or "") for key, cell in words.items()}
            | report.counts
            | {row["name"]: row["status"] for row in report.exercises}
        )
    table = text.getvalue().encode("utf-8-sig", "replace")  # without the mark, Excel garbles Hangul
    kept = None
    if file.exists() and (earlier := file.read_bytes()) not in (table, b""):
        free = (file.with_stem(f"{file.stem}.old{i}") for i in itertools.count(1))
        kept = next(path for path in free if not path.exists())
        write_atomically(kept, earlier)
    write_atomically(file, table)
    return kept


def _as_text(cell: str) -> str:
    """An apostrophe, where a spreadsheet would see a formula, a number, a date or a truth value."""
    bare = cell.strip()
    is_value = re.search(r"\d", bare) and all(map(UNITS.fullmatch, re.findall(r"[^\W\d]+", bare)))
    is_special = bare.startswith(("=", "+", "-", "@", "#")) or bare.lower() in ("true", "false")
    return "'" + cell if is_value or is_special else cell
