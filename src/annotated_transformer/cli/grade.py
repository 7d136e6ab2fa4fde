"""`exercises` writes a blank answers file, and `grade` marks one person's answers or a class's."""

from pathlib import Path

from typer import Argument, Exit, Option

from annotated_transformer.cli.options import count
from annotated_transformer.errors import UserError
from annotated_transformer.files import write_atomically
from annotated_transformer.notices import to_stderr


def exercises(file: Path = Argument("answers.py", help="The file to write.")) -> None:
    """Write a file with a blank for every exercise. An existing file is never replaced."""
    if file.suffix != ".py":
        raise UserError(f"{file} is not the name of a Python file: end it with .py")
    if file.exists():
        raise UserError(f"{file} exists already: name another file, or move that one")
    if not file.parent.is_dir():
        raise UserError(f"cannot write {file}: there is no folder {file.parent}")
    from annotated_transformer.exercises.sheet import blank_sheet

    write_atomically(file, blank_sheet().encode())
    to_stderr(f"Wrote {file}. Fill it in, then mark it with the `grade` command.")


def grade(
    file: Path = Argument(help="A .py file, a saved notebook, or a folder of a class's work."),
    chapter: list[int] | None = Option(
        None, metavar="N", help="Mark only this chapter. May be repeated."
    ),
    strict: bool = Option(False, "--strict", help="Exit with 1 on a blank, too."),
    as_json: bool = Option(False, "--json", help="Print JSON, not a table."),
    csv_file: Path | None = Option(
        None, "--csv", metavar="FILE", help="Also write the marks, a row for each student."
    ),
    seconds: int = count(30, max=86_400, help="The time limit for each answer."),
) -> None:
    """Check exercise answers. This runs their code.

    In a folder, each file or subfolder is one student's work. The exit status is 0 if at least one
    answer of each student passes and none fails.
    """
    from annotated_transformer.exercises.grading.command import grade

    if not grade(file, chapter, strict, as_json, csv_file, seconds):
        raise Exit(1)
