"""What learners type, right or wrong. Each gives what PyTorch gives, or raises what it does."""

import copy
import math
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.page.twins import compare

SPELLINGS = Path(__file__).with_name("spellings.txt").read_text(encoding="utf-8").splitlines()


def evaluate(library, line, x, m, ids, mask):
    modules = {"torch": library, "nn": library.nn, "F": library.nn.functional}
    return eval(line, modules | {"np": np, "math": math, "copy": copy} | locals())


def inputs():
    torch.manual_seed(0)
    x, m = torch.randn(2, 3, 4, requires_grad=True), torch.randn(4, 4, requires_grad=True)
    ids = torch.tensor([[1, 3, 0], [2, 0, 0]])
    return x, m, ids, ids != 0


@pytest.mark.parametrize("line", SPELLINGS)
def test_a_spelling_does_what_it_does_in_pytorch(line):
    assert compare(evaluate, line, *inputs()), "NotInThePage"


@pytest.mark.parametrize(
    "value",
    [
        "x.detach()",
        "m",
        "ids",
        "mask",
        "x.detach().double() * 1e5",
        "x.detach().round()",
        "m.detach() / 1e5",
        "m.detach().log()",
        "torch.arange(2000.0).view(40, 50)",
        "torch.arange(40)",
        "torch.arange(2000) / 7",
        "torch.zeros(0, 2)",
        "torch.tensor(2.5)",
        "torch.zeros(2)",
        "ids.int()",
        "ids.max(0)",
        "m.detach().half()",
        "torch.tensor([-math.inf, 0])",
        "x.shape",
        "x.dtype",
        "nn.Parameter(m[0].detach())",
    ],
)
def test_a_value_prints_as_in_pytorch(value):
    assert compare(evaluate, f"repr({value})", *inputs())


@pytest.mark.parametrize(
    "draw",
    [
        "torch.randn(3)",
        "torch.randn(5, 7)",
        "torch.randn(32)",
        "torch.rand(9)",
        "torch.randint(2, 50, (9,))",
        "torch.randn(20, dtype=torch.double)",
        "torch.randperm(9)",
        "torch.randn_like(x)",
        "torch.rand_like(m)",
        "nn.Linear(3, 7).state_dict()",
        "nn.Embedding(5, 4, 0).state_dict()",
    ],
)
def test_a_seed_gives_pytorchs_numbers(draw):
    assert compare(
        evaluate, f"torch.manual_seed(3) and [{draw}, torch.randn(3), {draw}]", *inputs()
    )
