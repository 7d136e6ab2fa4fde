"""Mark each student's work in a process of its own, which an answer may hang or end.

The first step that the process does not finish gets the blame, and a new one goes on without it.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from annotated_transformer.errors import UserError

from .report import Report
from .students import Student
from .worker import Job


class Marker:
    """Use it with `closing`. All that the answers print goes to standard error."""

    def __init__(self, names: list[str], seconds: int) -> None:
        self.names, self.seconds = names, seconds
        self.worker: subprocess.Popen[str] | None = None

    def mark(self, student: Student) -> Report:
        report = Report(student.work)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
            scratch = Path(temporary).resolve()
            folder = scratch / "work"
            try:
                self._mark_copy(scratch, student.copy_to(folder, report.note), report)
            except (UserError, OSError) as error:  # one student's work does not stop the class
                report.error = str(error)
        original = student.work.parent if student.work.is_file() else student.work
        report.rename(str(folder), str(original))
        return report

    def _mark_copy(self, scratch: Path, work: Path, report: Report) -> None:
        stopped: dict[str, str] = {}
        while left := self.names[len(report.exercises) :]:
            job = Job(report.work.name, str(scratch), str(work), left, self.seconds, stopped)
            steps = list(self._steps(job))
            for step in steps:
                if "note" in step:
                    report.note(step["note"], *step.get("names", []))
                elif "verdict" in step:
                    report.add(self.names[len(report.exercises)], step["files"], **step["verdict"])
                elif "error" in step:
                    raise UserError(step["error"])
            if len(report.exercises) == len(self.names):
                return
            if any("timeout" in step for step in steps):
                cause = f"was still running after {self.seconds} s. Does its loop ever end?"
            else:
                cause = f"ended Python itself, with the exit status {steps[-1]['status']}."
            match [step for step in steps if step.keys() & {"reading", "marking", "verdict"}]:
                case [*_, {"marking": name}]:
                    report.add(name, [], "failed", f"Your function {cause}")
                case [*_, {"reading": file}]:
                    stopped[file] = cause
                case _:
                    raise UserError(f"{work} {cause}")

    def _steps(self, job: Job) -> Iterator[dict[str, Any]]:
        """What the worker tells of one job. The last step is its exit status."""
        worker = self.worker = self.worker or self._start()
        assert worker.stdin and worker.stdout
        print(json.dumps(vars(job)), file=worker.stdin, flush=True)
        for line in worker.stdout:
            if line.startswith("Timeout"):  # faulthandler's word
                yield {"timeout": True}
            elif line.startswith("{"):
                yield (step := json.loads(line))
                if "status" in step:
                    return
        self.close()
        yield {"status": worker.returncode}

    def _start(self) -> subprocess.Popen[str]:
        # -P: a reader's own random.py in the current folder must not replace Python's.
        code = f"from {Job.__module__} import serve; serve()"
        worker = subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONIOENCODING": "utf-8:backslashreplace", "MPLBACKEND": "agg"},
            encoding="utf-8",
            errors="replace",
        )
        self.echo = threading.Thread(target=_echo, args=[worker.stderr], daemon=True)
        self.echo.start()
        return worker

    def close(self) -> None:
        if worker := self.worker:
            assert worker.stdin and worker.stdout
            with suppress(OSError):
                worker.stdin.close()
            worker.wait()
            worker.stdout.close()
            self.echo.join(timeout=2)  # a program that an answer started may hold the pipe open
            self.worker = None


def _echo(stream: IO[str]) -> None:
    with stream:
        while text := stream.readline(4096):
            with suppress(OSError, ValueError):
                sys.stderr.write(text)
