"""One student's marks, and the marks of one or many as text."""

import os
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from annotated_transformer.errors import UserError

from ..catalogue import EXERCISES

STATUSES = ("passed", "failed", "blank")


def exercises_of(wanted: list[int] | None) -> list[str]:
    """The names of the exercises in these chapters, or in all."""
    chapters = sorted({exercise.chapter for exercise in EXERCISES.values()})
    for number in wanted or []:
        if number not in chapters:
            choices = ", ".join(map(str, chapters))
            raise UserError(f"chapter {number} has no exercises: choose from {choices}")
    return [name for name, e in EXERCISES.items() if e.chapter in (wanted or chapters)]


@dataclass
class Report:
    work: Path
    exercises: list[dict[str, Any]] = field(default_factory=list)
    error: str | None = None
    remarks: dict[str, list[str]] = field(default_factory=dict)  # and the exercises they concern

    def note(self, remark: str, *names: str) -> None:
        self.remarks.setdefault(remark, []).extend(names)

    def add(self, name: str, files: list[str], status: str, message: str) -> None:
        """`files` are those that hold a version of the answer. The first was marked."""
        self.exercises.append(
            {"name": name, "chapter": EXERCISES[name].chapter, "status": status, "message": message}
        )
        if len(files) > 1:
            count = "two" if len(files) == 2 else len(files)
            others = " or ".join(files[1:])
            self.note(f"There were {count} versions. Marked {files[0]}, and not {others}.", name)

    def rename(self, copy: str, original: str) -> None:
        """Speak of the student's own folder, and not of the scratch copy."""

        def renamed(text: str) -> str:
            if original == os.curdir:
                text = text.replace(copy + os.sep, "")
            return text.replace(copy, original)

        self.error = self.error and renamed(self.error)
        self.remarks = {renamed(remark): names for remark, names in self.remarks.items()}
        for row in self.exercises:
            row["message"] = renamed(row["message"])

    @property
    def counts(self) -> dict[str, int]:
        return {s: sum(row["status"] == s for row in self.exercises) for s in STATUSES}

    @property
    def notes(self) -> list[str]:
        return [f"{', '.join(n)}: {remark}" if n else remark for remark, n in self.remarks.items()]

    def succeeds(self, strict: bool) -> bool:
        passed, failed, blank = self.counts.values()
        return bool(passed and not failed and not (strict and blank))

    def as_json(self) -> dict[str, Any]:
        details = {"exercises": self.exercises, "notes": self.notes, "error": self.error}
        return {"file": str(self.work), **self.counts, **details}


def person_table(report: Report) -> str:
    rows = report.exercises
    width = max(len(row["name"]) for row in rows)
    lines = [f"chapter  {'exercise':<{width}}  result"]
    lines += [f"{row['chapter']:>7}  {row['name']:<{width}}  {row['status']}" for row in rows]
    for row in rows:
        if row["status"] == "failed":
            lines.append(f"\n{row['name']}\n{textwrap.indent(row['message'], '  ')}")
    lines += [f"\n{note}" for note in report.notes]
    lines.append("\n" + ", ".join(f"{n} {status}" for status, n in report.counts.items()))
    return "\n".join(lines)


def class_table(reports: list[Report]) -> str:
    heading = "".join(f"{status:>6}  " for status in STATUSES)
    lines = [heading + "student"]
    for report in reports:
        failed = [row["name"] for row in report.exercises if row["status"] == "failed"]
        remark = report.error or (failed and "failed: " + ", ".join(failed))
        counts = "".join(f"{count:>6}  " for count in report.counts.values())
        lines.append(counts + report.work.name + (f"  ({remark})" if remark else ""))
        lines += [" " * (len(heading) + 2) + note for note in report.notes]
    return "\n".join(lines)
