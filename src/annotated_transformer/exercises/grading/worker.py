"""The process that runs answers. It reads a job from each line, and writes a line for each step.

On Linux it imports torch once, and forks a fresh copy of itself for each job. Elsewhere forking
is not safe, so it does one job and ends.
"""

import faulthandler
import importlib
import json
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from annotated_transformer.errors import UserError

from .._files import find_answers, read_file
from .._found import Found, Note
from ..catalogue import PREFIX
from ..sheet import mark_first, the_books
from ..wording import LANGUAGE
from .guard import confine_writes

PATIENCE = 3  # seconds, after which a step that is still running is named
FORKS = sys.platform == "linux"


@dataclass
class Job:
    student: str
    scratch: str  # the only folder that may be written to
    work: str  # in that folder
    names: list[str]
    seconds: int
    stopped: dict[str, str]  # the files that an earlier try did not get through, and why

    def run(self, log: TextIO) -> None:
        self.log = log
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # `input()` must not read the next job
        os.chdir(self.scratch)
        tempfile.tempdir = os.environ["TMPDIR"] = tempfile.mkdtemp(dir=self.scratch)
        sys.dont_write_bytecode = True
        confine_writes(Path(self.scratch))
        try:
            found = find_answers(Path(self.work), lambda text: self._tell(note=text), self._read)
        except (UserError, OSError) as error:
            self._tell(error=str(error))
            return
        os.environ.pop(LANGUAGE, None)
        for name in self.names:
            self._mark(name, [f for key in (PREFIX + name, name) for f in found if f.key == key])

    def _read(self, file: Path, note: Note, alone: bool) -> list[Found]:
        if cause := self.stopped.get(str(file)):
            raise UserError(f"{file} {cause} No answer in it had been called yet.")
        self._tell(reading=str(file))
        with self._watched(file.name):
            return read_file(file, note, alone)

    def _mark(self, name: str, versions: list[Found]) -> None:
        self._tell(marking=name)
        with self._watched(name):
            verdict, marked = mark_first(name, map(_in_english, versions))
        if verdict == the_books(name):  # blanks are not explained otherwise
            self._tell(note=verdict.message, names=[name])
        files = [marked.file, *(v.file for v in versions if v.written)] if marked else []
        self._tell(
            verdict={"status": verdict.status, "message": verdict.message},
            files=[os.path.relpath(file, self.work) for file in dict.fromkeys(files)],
        )

    def _tell(self, **step: Any) -> None:
        print(json.dumps(step), file=self.log)

    @contextmanager
    def _watched(self, step: str) -> Iterator[None]:
        words = f"{self.student}: {step} is still running (limit: {self.seconds} s)"
        notice = threading.Timer(PATIENCE, print, [words])
        notice.start()
        faulthandler.dump_traceback_later(self.seconds, exit=True, file=self.log)  # even in C
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            notice.cancel()


def _in_english(version: Found) -> Found:
    """All of `grade` is English, whatever the work asks for as it is loaded."""
    _ = version.function
    os.environ.pop(LANGUAGE, None)
    return version


def serve() -> None:
    log = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8")
    os.dup2(2, 1)  # whatever an answer prints goes to standard error
    with suppress(KeyboardInterrupt, BrokenPipeError):  # the command reports it
        for line in sys.stdin:
            job = Job(**json.loads(line))
            if any(Path(job.scratch).rglob("*.ipynb")):  # once for the class, not in each copy
                importlib.import_module("IPython.core.inputtransformer2")
            if not FORKS or (child := os.fork()) == 0:
                job.run(log)
                break
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            print("\n" + json.dumps({"status": status}), file=log)
    os._exit(0)  # without waiting for any thread that an answer left running
