"""A tensor as text, in PyTorch's layout."""

import numpy as np

from ._calls import operation
from ._dtypes import Array, boolean, complex64, float32, int64
from ._missing import refusal
from ._tensor import Tensor

MOST, EDGE, LINE = 1000, 3, 80  # of a larger tensor than MOST, only the edges are shown


def style(array: Array) -> tuple[str, int]:
    """One format for all the numbers, chosen by their range, and the width of a column."""
    if array.dtype.kind != "f":
        form = "{:.4f}" if array.dtype.kind == "c" else "{}"
        return form, max(len(form.format(x)) for x in array.ravel().tolist())
    numbers = array[np.isfinite(array) & (array != 0)].astype(float)
    if not numbers.size:
        return "{:#.0f}", 1
    least, most = np.abs(numbers).min(), np.abs(numbers).max()
    if most / least > 1000 or most > 1e8 or least < 1e-4:
        form = "{:.4e}"
    else:
        form = "{:#.0f}" if (numbers % 1 == 0).all() else "{:.4f}"
    return form, max(len(form.format(x)) for x in numbers)


def rows(array: Array, form: str, width: int, indent: int, cut: bool) -> str:
    if not array.ndim:
        return form.format(array.item()).rjust(width)
    shorten = cut and len(array) > 2 * EDGE
    shown = [*array[:EDGE], *array[-EDGE:]] if shorten else array
    parts = [rows(np.asarray(part), form, width, indent + 1, cut) for part in shown]
    if shorten:
        parts.insert(EDGE, "..." if array.ndim > 1 else " ...")
    if array.ndim == 1:
        n = max((LINE - indent) // (width + 2), 1)
        parts = [", ".join(parts[i : i + n]) for i in range(0, len(parts), n)]
    return "[" + ("," + "\n" * max(array.ndim - 1, 1) + " " * (indent + 1)).join(parts) + "]"


@operation()
def __repr__(x: Tensor) -> str:
    array = edges = x._array
    if array.size > MOST:
        for dim in np.flatnonzero(np.array(array.shape) > 2 * EDGE):
            edges = edges.take(np.arange(-EDGE, EDGE), dim)
    indent = len("tensor(")
    body = rows(array, *style(edges), indent, array.size > MOST) if array.size else "[]"
    notes = [] if array.size or array.ndim == 1 else [f"size={array.shape}"]
    if x.dtype not in ((float32, int64, boolean, complex64) if array.size else (float32,)):
        notes.append(f"dtype={x.dtype}")
    if x.requires_grad:
        notes.append("requires_grad=True" if x.is_leaf else f"grad_fn={x.grad_fn}")
    text = "tensor(" + body
    for note in notes:
        fits = len(text.rpartition("\n")[2]) + len(note) + 4 <= LINE
        text += (", " if fits else ",\n" + " " * indent) + note
    return text + ")"


@operation()
def __format__(x: Tensor, spec: str) -> str:
    if x.ndim and spec:
        raise refusal(TypeError("unsupported format string passed to Tensor.__format__"))
    return repr(x) if x.ndim else format(x.item(), spec)
