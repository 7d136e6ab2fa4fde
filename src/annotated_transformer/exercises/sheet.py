"""Write a blank answers file. Read answers from files and notebooks, and mark them."""

import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ._borrowed import is_the_books, relayed_by
from ._files import find_answers
from ._found import Found
from .catalogue import EXERCISES, PREFIX
from .checking import Verdict, check
from .exercise import Answer
from .wording import say

HEADER = '''"""Answers to the exercises of "Attention, Annotated".

Mark them with `annotated-transformer grade` and the name of this file. Each chapter has hints and
solutions. An answer that is pasted from a chapter may keep its `my_` name.
"""

import math
from collections import Counter

import torch
'''


def blank_sheet() -> str:
    """A Python file with the task and the stub of every exercise."""
    blocks = [HEADER]
    for exercise in EXERCISES.values():
        task = exercise.task
        if exercise.uses:
            task += f" You may call your {', '.join(exercise.helpers)}."
        comment = textwrap.fill(task, 100, initial_indent="# ", subsequent_indent="# ")
        blocks.append(
            f"# Chapter {exercise.chapter}: {exercise.title}\n{comment}\n{exercise.stub()}"
        )
    return "\n\n".join(blocks)


def load_answers(file: str | Path) -> dict[str, Any]:
    """The answers in a Python file, a saved notebook, or a folder of both. Their code runs."""
    from annotated_transformer.notices import Once  # a browser lacks its tqdm

    answers: dict[str, Found] = {}
    for found in sorted(find_answers(Path(file), Once()), key=lambda found: not found.written):
        if found.key not in answers and not (
            found.function is None or is_the_books(found.function)
        ):
            answers[found.key] = found
    return answers


def mark(name: str, answers: Mapping[str, Any]) -> tuple[Verdict, Answer | None]:
    """Check `my_NAME`, or `NAME` if that is blank or absent. Returns the answer that was judged."""
    return mark_first(name, (answers[key] for key in (PREFIX + name, name) if key in answers))


def mark_first(name: str, versions: Iterable[Any]) -> tuple[Verdict, Any]:
    """The verdict on the first version that is neither blank nor the book's, and that version."""
    blanks = []
    for answer in versions:
        if isinstance(answer, Found) and answer.function is None:
            continue
        verdict = _check_own(name, answer)
        if verdict.status != "blank":
            return verdict, answer
        blanks.append(verdict)
    if the_books(name) in blanks:
        return the_books(name), None
    absent = say("There is no function named {name} or {prefix}{name}.", name=name, prefix=PREFIX)
    return blanks[0] if blanks else Verdict(name, "blank", absent), None


def the_books(name: str) -> Verdict:
    message = say("This is the book's own function, which earns nothing. Write one of your own.")
    return Verdict(name, "blank", message)


def _check_own(name: str, answer: Any) -> Verdict:
    """`check`, except that the book's own function counts as blank."""
    if not isinstance(answer, Found):
        return the_books(name) if is_the_books(answer) else check(name, answer)
    if is_the_books(answer.function):
        return the_books(name)
    with answer.home.entered(), relayed_by(answer.function) as relayed:
        verdict = check(name, answer.function)
    # An answer may end by calling a helper of the book's, but not one that does the whole task.
    return the_books(name) if verdict and any(check(name, f) for f in relayed) else verdict
