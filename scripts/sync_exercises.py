"""Write each chapter's exercises into its notebook, just before `## Questions`.

python scripts/sync_exercises.py              every notebook
python scripts/sync_exercises.py NOTEBOOK...  only these

The exercises live in src/annotated_transformer/exercises/chapters/. The cells that this writes
carry the tag `exercise`, and are replaced on every run, so an edit made in a notebook is lost.
"""

import json
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from annotated_transformer import UserError
from annotated_transformer.exercises import EXERCISES
from annotated_transformer.exercises.catalogue import PREFIX
from annotated_transformer.exercises.exercise import Exercise
from annotated_transformer.files import write_atomically

ROOT = Path(__file__).resolve().parent.parent
TAG = "exercise"
HEADING = re.compile(r"^## Questions[ \t]*$", re.MULTILINE)
# Code and maths are matched first, so that a symbol inside them is left as it is.
SYMBOL = re.compile(r"`[^`]*`|\$[^$]*\$|(√?)\b([dW])_(model|ff|[kvQKVO])\b")

INTRODUCTION = """## Exercises

Put your code in the place of `raise NotImplementedError`. Then press Check on the web page, or run
the cell in a notebook. The check tries your function on inputs of many shapes, and names the
mistake if it knows it. [Keep your answers](../book/exercises.md): the [capstone](capstone.ipynb)
builds a translator from those of the chapters before it."""


def text_of(cell: dict) -> str:
    return "".join(cell["source"])


def new_cell(kind: str, identifier: str, source: str) -> dict:
    cell = {"cell_type": kind, "id": f"{TAG}-{identifier}", "metadata": {"tags": [TAG]}}
    if kind == "code":
        cell |= {"execution_count": None, "outputs": []}
    return cell | {"source": source.splitlines(keepends=True)}


def formatted(code: str) -> str:
    """The code as the project's formatter would leave it."""
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", "cell.py"]
    options = {"capture_output": True, "check": True, "encoding": "utf-8", "cwd": ROOT}
    return subprocess.run(command, input=code, **options).stdout.rstrip("\n")


def typeset(prose: str) -> str:
    """Tasks are plain text, for the answers file. In a notebook, d_k and W_Q become maths."""

    def as_maths(found: re.Match) -> str:
        root, letter, index = found.groups()
        if not letter:
            return found[0]
        symbol = f"{letter}_{index}" if len(index) == 1 else rf"{letter}_\text{{{index}}}"
        return rf"$\sqrt{{{symbol}}}$" if root else f"${symbol}$"

    return SYMBOL.sub(as_maths, prose)


def folded(summary: str, body: str) -> str:
    return f"<details>\n<summary>{summary}</summary>\n\n{body}\n\n</details>"


def setup_code(exercises: list[Exercise], has_torch: bool) -> str:
    """The imports, and stand-ins for the answers of earlier chapters that these build on."""
    here = [exercise.name for exercise in exercises]
    borrowed = {name: EXERCISES[name].chapter for e in exercises for name in e.helpers}
    borrowed = {name: chapter for name, chapter in borrowed.items() if name not in here}
    lines = [] if has_torch else ["import torch  # noqa: F401", ""]
    lines.append("from annotated_transformer.exercises import check")
    if borrowed:
        lines[-1] += ", solution"
        lines += ["", "# The book's answers from earlier chapters. Paste your own over them."]
        lines += [f'{PREFIX}{n} = solution("{n}")  # chapter {c}' for n, c in borrowed.items()]
    return "\n".join(lines)


def cells_for(exercise: Exercise, number: str) -> list[dict]:
    """The task, the stub with its check, and the hints and solution."""
    name, task = exercise.name, typeset(exercise.task)
    if exercise.uses:
        task += f" You may call {', '.join(f'`{PREFIX}{helper}`' for helper in exercise.helpers)}."
    code = f'{exercise.stub(PREFIX)}\n\ncheck("{name}", {PREFIX}{name})\n'
    labels = ["Hint", *["Another hint"] * len(exercise.hints)]
    help_ = [folded(label, typeset(hint)) for label, hint in zip(labels, exercise.hints)]
    help_.append(folded("Solution", f"```python\n{formatted(exercise.source(PREFIX))}\n```"))
    return [
        new_cell("markdown", f"{name}-task", f"### Exercise {number}: {exercise.title}\n\n{task}"),
        new_cell("code", f"{name}-stub", formatted(code)),
        new_cell("markdown", f"{name}-help", "\n\n".join(help_)),
    ]


def split_at_questions(cells: list[dict]) -> tuple[list[dict], list[dict]]:
    """The cells before the heading, and those from it on. It may stand in the middle of a cell."""
    for i, cell in enumerate(cells):
        text = text_of(cell)
        if cell["cell_type"] == "markdown" and (found := HEADING.search(text)):
            if found.start() == 0:
                return cells[:i], cells[i:]
            above = cell | {"source": text[: found.start()].rstrip().splitlines(keepends=True)}
            below = cell | {"source": text[found.start() :].splitlines(keepends=True)}
            return [*cells[:i], above], [below | {"id": "questions"}, *cells[i + 1 :]]
    raise ValueError("it has no `## Questions` heading to put the exercises before")


def synced(cells: list[dict], chapter: int) -> list[dict]:
    """A chapter's cells, with its exercises as they now stand."""
    own = [cell for cell in cells if TAG not in cell["metadata"].get("tags", [])]
    exercises = [exercise for exercise in EXERCISES.values() if exercise.chapter == chapter]
    if not exercises:
        return own
    before, after = split_at_questions(own)
    later = "\n".join(text_of(cell) for cell in after if cell["cell_type"] == "code")
    if clash := re.search(rf"\b(check|solution|{PREFIX}\w+)\b", later):
        raise ValueError(f"a cell after the exercises uses the name {clash[0]}, which they define")

    has_torch = any("import torch" in text_of(cell).splitlines() for cell in before)
    added = [
        new_cell("markdown", "introduction", INTRODUCTION),
        new_cell("code", "imports", setup_code(exercises, has_torch)),
    ]
    for i, exercise in enumerate(exercises, start=1):
        added += cells_for(exercise, f"{chapter}.{i}")
    return before + added + after


def rewrite(path: Path, change: Callable[[list[dict]], list[dict]]) -> bool:
    """Pass a notebook's cells through `change`, and save them. Returns whether any changed."""
    notebook = json.loads(path.read_text(encoding="utf-8"))
    cells = change(notebook["cells"])
    if cells == notebook["cells"]:
        return False
    text = json.dumps(notebook | {"cells": cells}, indent=1, sort_keys=True, ensure_ascii=False)
    write_atomically(path, f"{text}\n".encode())
    return True


def sync(path: Path) -> bool:
    """Bring one chapter up to date. Returns whether it had to change."""
    return rewrite(path, lambda cells: synced(cells, int(path.name[:2])))


def main(arguments: list[str]) -> None:
    for path in map(Path, arguments) if arguments else sorted(ROOT.glob("notebooks/*.ipynb")):
        try:
            if path.name[:2].isdigit() and sync(path):
                print(f"wrote the exercises of {path.name}")
        except (ValueError, UserError) as error:
            sys.exit(f"{path}: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
