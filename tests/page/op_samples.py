"""Try each operation on the samples with which PyTorch tests its own, from its OpInfo table.

Run as `python -m tests.page.op_samples`, in a process of its own: importing the table freezes
PyTorch's settings. The result is JSON.
"""

import functools
import json
import sys
import warnings

import torch

from tests.page.twins import compare, ours

DTYPES = (torch.float32, torch.int64, torch.bool, torch.float16)
UNDEFINED = ("empty", "new_empty", "rand", "nn.functional.dropout")  # there is no one right value
BY_RANK = ("sort", "argsort", "topk", "kthvalue")  # nor is it said which of a tie comes first


def find(library, name):
    owner = library if hasattr(torch, name.partition(".")[0]) and name[0] != "_" else library.Tensor
    return functools.reduce(getattr, name.split("."), owner)


def is_ours(name):
    try:
        return callable(find(ours, name)) and not name.startswith(UNDEFINED)
    except (ours.NotInThePage, AttributeError):
        return False


def samples_of(op):
    """Pairs of a sample, and whether an error must be of PyTorch's class too."""
    for dtype in DTYPES[: 1 if op.name in BY_RANK else None]:
        if dtype in op.supported_dtypes("cpu"):
            torch.manual_seed(0)
            # `op.sample_inputs` would look through Python's stack at every sample, which is slow.
            samples = op.sample_inputs_func(op, "cpu", dtype, dtype == torch.float32)
            yield from ((sample, True) for sample in samples)
    if op.error_inputs_func and not op.name.startswith("__"):
        yield from ((wrong.sample_input, False) for wrong in op.error_inputs_func(op, "cpu"))


def applies(name, sample):
    x = sample.input
    if sample.kwargs.get("dropout_p") or (isinstance(x, torch.Tensor) and x.ndim > 32):
        return False  # random, or past NumPy's limit on axes
    if name in BY_RANK:
        return x.unique().numel() == x.numel()
    return name != "nn.functional.layer_norm" or x.shape != (1,)  # its gradient is rounding error


def trial(op):
    def call(library, x, arguments, keywords):
        if op.name == "einsum":  # the table lists these arguments in another order
            return library.einsum(*arguments, x)
        if op.name == "where":
            return library.where(arguments[0], x, *arguments[1:], **keywords)
        return find(library, op.name)(x, *arguments, **keywords)

    found = {"agreed": 0, "not in the page": 0, "differed": []}
    for sample, same_error in samples_of(op):
        if applies(op.name, sample):
            try:
                same = compare(
                    call, sample.input, sample.args, sample.kwargs, same_error=same_error
                )
                found["agreed" if same else "not in the page"] += 1
            except AssertionError as error:
                found["differed"].append(f"{sample.summary()}: {error}")
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    from torch.testing._internal.common_methods_invocations import op_db

    trials = {op.full_name: trial(op) for op in op_db if is_ours(op.name)}
    json.dump(trials, sys.stdout, indent=1)
