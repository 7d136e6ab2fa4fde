"""Mark one person's work in a process of its own, which an answer may hang or end.

The process writes a line of JSON to a file for each step. The first step that it does not finish
gets the blame, and a new process goes on from the next.
"""

import faulthandler
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from annotated_transformer.errors import UserError

from .checking import Verdict
from .sheet import load_answers, mark
from .wording import LANGUAGE

PATIENCE = 3  # seconds, after which a step that is still running is named


def mark_apart(work: Path, names: Sequence[str], seconds: int) -> list[Verdict]:
    """A verdict on each of these exercises. All that the answers print goes to standard error."""
    verdicts: list[Verdict] = []
    while left := names[len(verdicts) :]:
        lines, status = _run(work, left, seconds)
        steps = [json.loads(line) for line in lines if line.startswith("{")]
        if any(line.startswith("Timeout") for line in lines):  # faulthandler's word
            cause = f"was still running after {seconds} s. Does its loop ever end?"
        else:
            cause = f"ended Python itself, with the exit status {status}."
        if not steps:
            raise UserError(f"{work} {cause} No answer had been called yet.")
        if error := steps[0]["error"]:
            raise UserError(error)
        verdicts += [Verdict(**step) for step in steps[1:]]
        if len(verdicts) < len(names):
            verdicts.append(Verdict(names[len(verdicts)], "failed", f"Your function {cause}"))
    return verdicts


def _run(work: Path, names: Sequence[str], seconds: int) -> tuple[list[str], int]:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        log.touch()
        # -P: a reader's own random.py in the current folder must not replace Python's.
        command = [sys.executable, "-P", "-u", "-m", __name__, str(log), str(work), str(seconds)]
        with subprocess.Popen(
            [*command, *names],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PYTHONIOENCODING": "utf-8:backslashreplace"},
            encoding="utf-8",
            errors="replace",
        ) as process:
            assert process.stdout
            while text := process.stdout.readline(4096):
                sys.stderr.write(text)
        return log.read_text(encoding="utf-8").splitlines(), process.returncode


@contextmanager
def _watched(step: str, seconds: int, log: TextIO) -> Iterator[None]:
    notice = threading.Timer(PATIENCE, print, [f"{step} is still running (limit: {seconds} s)"])
    notice.start()
    faulthandler.dump_traceback_later(seconds, exit=True, file=log)  # it stops a loop in C, too
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
        notice.cancel()


def _main(log_file: str, work: str, seconds: str, *names: str) -> None:
    with Path(log_file).open("w", buffering=1, encoding="utf-8") as log:
        try:
            with _watched(work, int(seconds), log):
                answers = load_answers(work)
        except (UserError, OSError) as error:
            print(json.dumps({"error": str(error)}), file=log)
            return
        print(json.dumps({"error": None}), file=log)
        os.environ.pop(LANGUAGE, None)  # all of `grade` is English, whatever a notebook has set
        for name in names:
            with _watched(f"{work}: {name}", int(seconds), log):
                verdict, _ = mark(name, answers)
            print(json.dumps(vars(verdict)), file=log)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):  # the command reports it
        _main(*sys.argv[1:])
    os._exit(0)  # without waiting for any thread that an answer left running
