"""What happens when an answer asks for a part of PyTorch that is not here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from ._real_names import REAL

_raised: list[str] = []


class NotInThePage(BaseException):
    """The answer may be right, but only PyTorch can tell. `what` is the part that it needs.

    It is not an Exception, so neither the checker nor `hasattr` takes it for a mistake.
    """

    def __init__(self, what: str):
        super().__init__(
            f"This page runs a small part of PyTorch, without {what}. Your answer may be right:"
            " check it in the chapter's notebook, or write it in another way."
        )
        self.what = what
        _raised.append(what)


@contextmanager
def never_swallowed() -> Iterator[None]:
    """If code in this block caught a NotInThePage, with a bare `except`, raise it again."""
    before = len(_raised)
    try:
        yield
    except Exception:
        if len(_raised) == before:
            raise
    if len(_raised) > before:
        raise NotInThePage(_raised[before]) from None


def lacks(owner: str, name: str, subject: str) -> NoReturn:
    """A name that PyTorch lacks as well is the reader's slip. Any other is our gap."""
    if not name.startswith("_") and (owner not in REAL or name in REAL[owner]):
        raise NotInThePage(f"`{owner}.{name}`")
    raise AttributeError(f"{subject} has no attribute {name!r}")


def rest_of(module: str) -> Callable[[str], NoReturn]:
    """The `__getattr__` of one of our modules, which Python asks for any name that it lacks."""
    return lambda name: lacks(module, name, f"module {module!r}")


class MissingModules:
    """The last of Python's finders, so it hears of `import torch.fft` when no file was found."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        parent, _, child = name.rpartition(".")
        if parent.partition(".")[0] == __package__ and child in REAL.get(parent, [child]):
            raise NotInThePage(f"`{name}`")


def refusal(error: Exception) -> Exception:
    """Mark an error as one that PyTorch raises too. A RuntimeError needs no mark.

    Any other that escapes from an operation is NumPy's, and says nothing about PyTorch.
    """
    vars(error)["as_in_torch"] = True
    return error
