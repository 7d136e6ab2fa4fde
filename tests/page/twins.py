"""Run one piece of code on PyTorch and on the page's torch, and hold the second to the first."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import torch

import book._python.torch as ours


def twin(value):
    """The same value for the page's torch. A tensor keeps its order in memory, and is a leaf."""
    if isinstance(value, torch.Tensor):
        plain = value.layout == torch.strided and value.device.type == "cpu"
        if not plain or value.dtype == torch.bfloat16 or value.is_conj():
            raise ours.NotInThePage("such a tensor")
        return ours.from_numpy(copy_of(value).detach().numpy()).requires_grad_(value.requires_grad)
    if isinstance(value, torch.dtype | torch.memory_format | torch.layout):
        return getattr(ours, str(value).removeprefix("torch."))
    if isinstance(value, torch.device):
        return ours.device(value.type)
    return mapped(twin, value)


def copy_of(value):
    """A value that shares no memory with this one, so that it may be written to."""
    if not isinstance(value, torch.Tensor):
        return mapped(copy_of, value)
    if value.layout != torch.strided:
        return value
    memory = value.untyped_storage().clone()
    copy = value.new_empty(0).set_(memory, value.storage_offset(), value.shape, value.stride())
    return copy.requires_grad_(value.requires_grad)


def mapped(function, value):
    if isinstance(value, dict):
        return {key: function(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(map(function, value))
    return value


def tensors_in(value):
    if isinstance(value, torch.Tensor | ours.Tensor):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


class Run(NamedTuple):
    value: Any = None
    arguments: Any = None  # as they are afterwards
    gradients: Any = None  # or the class of the error that the backward pass raised
    error: Exception | None = None


def run(library, function, arguments):
    leaves = [x for x in tensors_in(arguments) if x.requires_grad]
    try:
        value = function(library, *arguments)
    except Exception as error:
        return Run(error=error)
    results = [y for y in tensors_in(value) if y.requires_grad]
    if not results or not leaves:
        return Run(value, arguments)
    uneven = [np.cos(np.arange(y.numel()) + 1.0).reshape(tuple(y.shape)) for y in results]
    bars = [library.tensor(g).to(y.dtype) for g, y in zip(uneven, results)]
    try:
        gradients = library.autograd.grad(results, leaves, bars, materialize_grads=True)
    except RuntimeError:
        return Run(value, arguments, "refused")
    return Run(value, arguments, [g.detach().contiguous() for g in gradients])


def assert_same(mine, real, what):
    if isinstance(real, torch.Tensor):
        assert isinstance(mine, ours.Tensor), f"{what} is not a tensor"
        for fact in ("shape", "dtype", "requires_grad"):
            a, b = str(getattr(mine, fact)), str(getattr(real, fact))
            assert a == b, f"{what} has the {fact} {a}, and in PyTorch {b}"
        a, b = mine.detach().numpy(), real.detach().resolve_conj().numpy()
        if b.dtype.kind in "fc":
            tolerance = 2e-2 if b.dtype == np.float16 else 1e-4
            largest = np.abs(b[np.isfinite(b)]).max(initial=1.0)
            np.testing.assert_allclose(a, b, tolerance, tolerance * largest / 10, err_msg=what)
        else:
            np.testing.assert_array_equal(a, b, err_msg=what)
        assert order_of(a) == order_of(b), f"{what} has strides {a.strides}, not {b.strides}"
    elif isinstance(real, tuple | list | dict):
        assert len(mine) == len(real) and isinstance(mine, tuple) == isinstance(real, tuple), what
        for i in real if isinstance(real, dict) else range(len(real)):
            assert_same(mine[i], real[i], f"{what}[{i!r}]")
    elif isinstance(real, float | np.ndarray):
        assert type(mine) is type(real), what
        np.testing.assert_allclose(mine, real, 1e-5, 1e-6, err_msg=what)
    else:
        assert str(mine) == str(real), f"{what} is {mine}, and in PyTorch {real}"


def order_of(array):
    """The strides that decide what `view` allows."""
    return [step for step, n in zip(array.strides, array.shape) if n > 1 and array.size]


def compare(function, *arguments, same_error=True):
    """`function(library, *arguments)` on both. False if the page's torch said NotInThePage."""
    with warnings.catch_warnings(action="ignore"):
        try:
            mine = run(ours, function, twin(arguments))
        except ours.NotInThePage:
            return False
        real = run(torch, function, copy_of(arguments))
    if real.error or mine.error:
        said = f"ours gave {mine.error!r}, and PyTorch {real.error!r}"
        assert real.error and mine.error, said
        assert not same_error or type(mine.error) is type(real.error), said
        return True
    assert_same(mine.value, real.value, "the result")
    assert_same(*([*tensors_in(r.arguments)] for r in (mine, real)), "the argument")
    assert_same(mine.gradients, real.gradients, "the gradient")
    return True
