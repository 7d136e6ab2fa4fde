"""Tell the book's own functions from a reader's. A pasted solution is the reader's."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any

from .exercise import Answer


def is_the_books(answer: Any) -> bool:
    while isinstance(answer, partial):
        answer = answer.func
    return _in_package(getattr(answer, "__globals__", {}))


def _in_package(namespace: dict[str, Any]) -> bool:
    return namespace.get("__name__", "").startswith("annotated_transformer.")


@contextmanager
def relayed_by(answer: Any) -> Iterator[list[Answer]]:
    """Watch the answer's first call, for functions of the book whose result it returns as it is."""
    calls: list[tuple[Any, Any]] = []  # a function of the book, and what it returned
    relayed: list[Answer] = []
    code, before = getattr(answer, "__code__", None), sys.getprofile()

    def watch(frame: FrameType, event: str, result: Any) -> None:
        if event != "return" or frame.f_back is None:
            return
        called_by_the_book = _in_package(frame.f_back.f_globals)
        if frame.f_code is code and called_by_the_book:
            sys.setprofile(before)
            relayed.extend(f for f, value in calls if _ids(value) == _ids(result))
        elif _in_package(frame.f_globals) and not called_by_the_book:
            function = frame.f_globals.get(frame.f_code.co_name)
            if inspect.isfunction(function) and function.__code__ is frame.f_code:
                calls.append((function, result))

    sys.setprofile(watch if code else before)
    try:
        yield relayed
    finally:
        sys.setprofile(before)


def _ids(result: Any) -> list[int]:
    """Unpacking a pair and packing it again makes a new tuple of the same tensors."""
    return [id(part) for part in result] if isinstance(result, tuple) else [id(result)]
