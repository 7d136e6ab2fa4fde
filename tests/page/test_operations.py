"""The page's torch offers PyTorch's names and no others, and each does what PyTorch's does."""

import inspect
import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from book._python.torch._calls import FUNCTIONS, LEFT_OUT
from book._python.torch._real_names import REAL
from scripts.torch_names import OWNERS, public_names
from tests.page.twins import compare, ours

OURS = {
    "torch": ours,
    "Tensor": ours.Tensor,
    "torch.nn": ours.nn,
    "torch.nn.functional": ours.nn.functional,
    "torch.random": ours.random,
    "Module": ours.nn.Module,
}


def test_each_operation_agrees_with_pytorch_on_its_own_samples():
    command = [sys.executable, "-m", "tests.page.op_samples"]
    done = subprocess.run(
        command, capture_output=True, encoding="utf-8", cwd=Path(__file__).parents[2]
    )
    assert done.returncode == 0, done.stderr
    trials = json.loads(done.stdout)
    assert not {name: found["differed"] for name, found in trials.items() if found["differed"]}
    assert sum(found["agreed"] > 0 for found in trials.values()) >= 200


@pytest.mark.parametrize("owner", OWNERS)
def test_no_name_is_offered_that_pytorch_lacks(owner):
    offered = {name for name in dir(OURS[owner]) if not name.startswith("_")}
    assert offered - set(public_names(OWNERS[owner])) <= {"NotInThePage", "never_swallowed"}


@pytest.mark.parametrize("owner", OWNERS)
def test_no_name_of_pytorchs_would_be_called_a_slip(owner):
    names = set(public_names(OWNERS[owner])) - {"smart_apply"}  # transformers adds it to Module
    assert names <= REAL[owner], "run scripts/torch_names.py"


def parameters_of(function):
    found = inspect.signature(function).parameters.values()
    return None if any(p.kind is p.VAR_KEYWORD for p in found) else {p.name for p in found}


def test_every_keyword_of_a_layers_function_is_known():
    for name, function in vars(ours.nn.functional).items():
        if not name.startswith("_") and inspect.isfunction(
            real := getattr(torch.nn.functional, name)
        ):
            assert parameters_of(real) - LEFT_OUT <= parameters_of(function), name


def test_every_keyword_of_an_operation_is_known():
    unknown = {}
    for name, function in FUNCTIONS.items():
        is_native = inspect.isbuiltin(getattr(torch, name)) and hasattr(torch.ops.aten, name)
        if is_native and (known := parameters_of(function)):
            schemas = torch._C._jit_get_schemas_for_operator(f"aten::{name}")
            on_tensors = [s for s in schemas if s.arguments and s.arguments[0].name == "self"]
            words = {a.name for s in on_tensors for a in s.arguments if not a.is_out}
            if rest := words - known - LEFT_OUT - {"self"}:
                unknown[name] = rest
    assert not unknown, str(unknown)


def test_a_wrong_value_gradient_or_refusal_would_be_noticed():
    x = torch.randn(2, 3, requires_grad=True)
    for wrong in (
        lambda library, x: x + (library is ours),
        lambda library, x: x.detach() + (x - x.detach()) * (1 + (library is ours)),
        lambda library, x: (x.T.contiguous() if library is ours else x.T).view(-1),
        lambda library, x: x.double() if library is ours else x,
    ):
        with pytest.raises(AssertionError):
            compare(wrong, x)
