"""Which files are whose, and a scratch copy of one student's own."""

import itertools
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from annotated_transformer.errors import UserError
from annotated_transformer.limits import MAX_WORK_BYTES, MAX_WORK_FILES

from .._cells import code_of
from .._files import TOGETHER, files_in, is_litter, is_work, require_work
from .._found import Note

# How Canvas names a file: the student, their number, the file's number, and the file's own name.
CANVAS = re.compile(r"(?P<who>\D+?)_(?:LATE_|late_)?(?P<id>\d{3,})_(?P<upload>\d{3,})_(?P<name>.+)")
RESUBMITTED = re.compile(r"-\d+\.py$")  # helpers-1.py, which the others still import as helpers
# A word that begins a string or a step of a path, or that stands in an import.
MENTIONS = re.compile(r"""["'/][./_]*(\w+)|(?:import|from|%run) +([\w., ]+)""")


@dataclass
class Student:
    work: Path  # a file or a folder. For files from Canvas, a folder that does not exist.
    uploads: tuple[Path, ...] = ()  # those files, the oldest first
    alone: bool = False  # not one of a class, so the files beside theirs are their own too

    def copy_to(self, folder: Path, note: Note) -> Path:
        """Returns the copy of `work`."""
        folder.mkdir()
        if self.uploads:
            for age, file in enumerate(reversed(self.uploads)):
                name = RESUBMITTED.sub(".py", CANVAS.sub(r"\g<name>", file.name))
                target = folder / (file.name if (folder / name).exists() else name)
                # Canvas's archive does not keep the times, but its numbers give the order.
                _copy(file, target, time=1e9 - 2 * TOGETHER * age)
            return folder
        require_work(self.work)
        if self.work.is_dir():
            _copy_all(self.work, files_in(self.work), folder, note)
            return folder
        _copy(self.work, folder / self.work.name)
        if self.alone:
            _copy_all(self.work.parent, _mentioned_neighbours(self.work), folder, note)
        return folder / self.work.name


def students_in(folder: Path) -> list[Student]:
    """All that is not hidden, but for marks. A file of the wrong kind gets a row that says so."""
    students = []
    uploads: dict[str, list[tuple[int, Path]]] = {}
    for path in folder.iterdir():
        if is_litter(path) or path.name.startswith("__"):
            continue
        if path.is_file() and (parts := CANVAS.fullmatch(path.name)):
            who = f"{parts['who']}_{parts['id']}"
            uploads.setdefault(who, []).append((int(parts["upload"]), path))
        elif path.suffix.lower() != ".csv":
            students.append(Student(path))
    for who, files in uploads.items():
        if len(dict(files)) == len(files):
            students.append(Student(folder / who, tuple(file for _, file in sorted(files))))
        else:  # Canvas uses no number twice: these are names like hw_2026_101_kim.py
            students += [Student(file) for _, file in files]
    if not students:
        raise UserError(f"{folder} holds no work: put a file or a subfolder in it for each student")
    return sorted(students, key=lambda student: student.work)


def _mentioned_neighbours(file: Path) -> Iterator[Path]:
    """Its folder may be a whole Downloads, so only what the code has a word for is taken."""
    left = {path for path in file.parent.iterdir() if path != file and path.suffix != ".ipynb"}
    waiting = [file]
    while waiting:
        mentions = MENTIONS.findall(code_of(waiting.pop()))
        words = {word for mention in mentions for word in _words(" ".join(mention))}
        named = sorted(path for path in left if words.intersection(_words(path.name)[:1]))
        left.difference_update(named)
        for path in filter(lambda path: os.access(path, os.R_OK), named):
            if path.is_file():
                yield path
                waiting += [path] if path.suffix == ".py" else []
            elif path.is_dir() and not is_litter(path):
                yield from itertools.islice(files_in(path), MAX_WORK_FILES + 1)


def _words(text: str) -> list[str]:
    """Digits stand apart, so that f"table{n}.pt" has the first word of table3.pt."""
    return re.findall(r"[^\W\d_]+|\d+", text)


def _copy_all(root: Path, files: Iterator[Path], folder: Path, note: Note) -> None:
    """Answers first, and then the smallest files, for as long as the limits allow."""
    room, left_out = MAX_WORK_BYTES, []
    readable = [file for file in files if is_work(file) or os.access(file, os.R_OK)]
    for i, file in enumerate(sorted(readable, key=lambda f: (not is_work(f), f.stat().st_size))):
        room -= file.stat().st_size
        if room < 0 or i >= MAX_WORK_FILES:
            left_out.append(file)
        else:
            _copy(file, folder / file.relative_to(root))
    if left_out:
        note(
            f"Only {MAX_WORK_FILES:,} files, of {MAX_WORK_BYTES // 10**6} MB in all, are copied for"
            f" the answers to use. Left out: {len(left_out):,}, such as {left_out[0]}."
        )


def _copy(file: Path, target: Path, time: float | None = None) -> None:
    """With its time, which says which version is newest, but not a read-only mode."""
    time = file.stat().st_mtime if time is None else time
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, target)
    os.utime(target, (time, time))
