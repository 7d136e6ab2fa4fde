"""What an exercise is made of. Its stub and its printed solution both come from one function."""

import ast
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import torch

Answer = Callable[..., Any]
Case = tuple[Any, ...]  # the arguments of one call


class Mistake(NamedTuple):
    """A usual mistake, written as an edit to the solution: `wrong` in the place of `right`.

    An answer is told `diagnosis` if it behaves like the edited solution on every case. How the
    answer is written plays no part.
    """

    right: str
    wrong: str
    diagnosis: str


@dataclass(frozen=True)
class Exercise:
    """One task. The solution gives it its name, and the solution's docstring gives the shapes.

    A solution may use `torch` and the solutions in `uses`, and nothing else, so that a reader can
    paste it anywhere. `cases` returns the inputs to try, smallest first. It runs under a fixed
    seed. Gradients are compared for each argument that has `requires_grad`.
    """

    solution: Answer
    chapter: int
    title: str
    task: str
    hints: Sequence[str]
    cases: Callable[[], list[Case]]
    mistakes: Sequence[Mistake]
    uses: Sequence[Answer] = ()
    tolerance: float = 1e-4
    # For an answer that works by its effects: `drive(answer, *case)` returns what to compare.
    drive: Answer | None = None
    # For a task that asks for "one number": a float passes too, though it carries no gradient.
    takes_float: bool = False

    @property
    def name(self) -> str:
        return self.solution.__name__

    @property
    def helpers(self) -> dict[str, Answer]:
        """The earlier solutions that this one calls, by name."""
        return {helper.__name__: helper for helper in self.uses}

    @cached_property
    def _parts(self) -> tuple[str, str]:
        """The head (signature and docstring) and the body. Type hints would need imports."""
        lines = inspect.getsource(self.solution).splitlines(keepends=True)
        function = ast.parse("".join(lines)).body[0]
        assert isinstance(function, ast.FunctionDef)
        for argument in function.args.args:
            argument.annotation = None
        docstring = function.body[0]
        head = f"def {self.name}({ast.unparse(function.args)}):\n"
        head += "".join(lines[docstring.lineno - 1 : docstring.end_lineno])
        return head, "".join(lines[docstring.end_lineno :])

    def stub(self, prefix: str = "") -> str:
        """The blank that a reader fills in."""
        head = self._parts[0].replace("def ", f"def {prefix}", 1)
        return head + "    raise NotImplementedError\n"

    def source(self, prefix: str = "") -> str:
        """The solution as the book prints it, with `prefix` before its name and its helpers'."""
        names = "|".join([self.name, *self.helpers])
        return re.sub(rf"(?<![\w.])({names})\(", rf"{prefix}\1(", "".join(self._parts))

    def build(self, *mistakes: Mistake, helpers: Mapping[str, Answer] | None = None) -> Answer:
        """The solution with these mistakes made in it. `helpers` replace the ones in `uses`."""
        head, body = self._parts
        for right, wrong, _ in mistakes:
            if right not in body:
                raise LookupError(f"the solution of {self.name} does not contain {right!r}")
            body = body.replace(right, wrong)
        namespace: dict[str, Any] = {"torch": torch, **self.helpers, **(helpers or {})}
        exec(head + body, namespace)
        return namespace[self.name]
