"""Seeded random programs of views, writes and arithmetic, on both torches.

Single operations are easy to get right. What they do to each other is not: which results share
memory, what `view` allows afterwards, and which write spoils a gradient.
"""

import random
import re
import warnings

import pytest
import torch

from tests.page.twins import compare, copy_of

VIEWS = """
    A.transpose(D, D); A.T; A.mT; A.view(-1); A.view(2, -1); A.view(-1, 2, 2); A.reshape(-1, 2)
    A.flatten(); A.flatten(1); A.unsqueeze(D); A.squeeze(); A.squeeze(D); A.contiguous(); A[I]
    A[:, I]; A[..., ::2]; A[1:]; A[None]; A[..., None]; A[:, :1]; A[I, ..., 1:]; A.permute(2, 0, 1)
    A.chunk(2, D)[I]; A.split(1, D)[I]; A.unbind(D)[I]; list(A)[I]; A.narrow(D, 0, 1); A.detach()
    A.diagonal(); A.expand_as(B); A.movedim(D, D); A.unflatten(-1, (2, -1)); A.data; A.float()
"""
# Keys and values are one tensor: if their lengths differ, PyTorch's kernel can crash Python.
COPIES = """
    A + B; A - B; A * B; A / (B.abs() + 1); A @ B; A * N; N - A; A / N; A ** 2; -A; A.clone()
    A.tanh(); A.sin(); A.relu(); A.sigmoid(); A.clamp(-2, 2).exp(); (A * A + 1).sqrt(); A.double()
    (A.abs() + 1).log(); A.clamp(min=0.25); A.sum(D); A.sum(D, keepdim=True); A.mean(D); A.sum()
    A.amax(D, keepdim=True); A.max(D).values; A.softmax(D); A.log_softmax(D); A.logsumexp(D)
    A.cumsum(D); A.var(D, correction=0); A > 0.25; A.masked_fill(B > 0.25, N); A.tril(); A.flip(D)
    torch.where(A > 0.25, A, B); torch.where(A > 0.25, B, N); torch.cat([A, B], D)
    A.roll(1, D); A.triu(1); A.topk(1, D).values; A.index_select(D, torch.tensor([1, 0]))
    A.gather(D, A.argsort(dim=D, stable=True)); A.scatter(D, A.argmax(D, True), N)
    torch.stack([A, B], D); A[[0, 1, 0]]; A[A > 0.25]; A[0, :, [1, 0]]; A[:, [1, 0]]; A.long()
    A[[0, 1], :, [1, 0]]; A[..., B.flatten()[:2].gt(0).long()]
    A.repeat(1, 2, 1); A.repeat_interleave(2, D); torch.zeros_like(A)
    torch.maximum(A, B); torch.einsum("...ij,...kj->...ik", A, B); A.sort(dim=D, stable=True).values
    torch.einsum("bij,bjk->ibk", A, B); F.layer_norm(A, A.shape[-1:], eps=0.1); F.linear(A, B)
    F.gelu(A); F.pad(A, (1, 0)); A.ne(0) & B.ne(0)
    F.scaled_dot_product_attention(A, *[B] * 2)
"""
WRITES = """
    A += B; A *= B; A -= N; A /= N; A.add_(B, alpha=2); A.mul_(N); A.tanh_(); A.relu_(); A.zero_()
    A.masked_fill_(B > 0.25, N); A.copy_(B); A.fill_(N); A.clamp_(max=0.25); A.tril_(); A[I] = N
    A[I] = B[I]; A[..., ::2] = B[..., 1::2]; A[A > 0.25] = N; A[[1, 0]] = B[:2]; A[I][I] = B.sum()
    A[:, I] += N; A[A > 0.25] *= N; A[:] = B
"""


def steps(text):
    return [step.strip() for line in text.strip().splitlines() for step in line.split(";")]


def execute(library, lines, *inputs):
    values = {f"x{i}": x for i, x in enumerate(inputs)}
    exec("\n".join(lines), {"torch": library, "F": library.nn.functional}, values)
    return list(values.values())


def filled_in(step, made, rng):
    """A and B become tensors, the newest more often; D an axis, I an index and N a number."""
    tensors = [f"x{i}" for i in [*range(made), made - 1, made - 1]]
    choices = {"A": tensors, "B": tensors, "D": [0, 1, -1, -2], "I": [0, 1, -1], "N": [2, 0.5]}
    return re.sub(r"\b[ABDIN]\b", lambda found: str(rng.choice(choices[found[0]])), step)


def program(seed):
    """Some inputs, and lines that PyTorch can run, but for perhaps the last."""
    rng = random.Random(seed)
    torch.manual_seed(seed)
    shape = rng.choice([(2, 2), (2, 4), (2, 2, 2), (2, 3, 4), (2, 2, 2, 2)])
    inputs = [torch.randn(shape, requires_grad=wanted) for wanted in (True, True, False)]
    lines, made = ["x3 = x0 * 1"], 4
    for _ in range(12):
        kind = rng.choice([VIEWS, VIEWS, COPIES, COPIES, WRITES])
        line = filled_in(rng.choice(steps(kind)), made, rng)
        line = line if kind is WRITES else f"x{made} = {line}"
        line = (
            f"with torch.no_grad(): {line}" if kind is not VIEWS and rng.random() < 0.05 else line
        )
        try:
            with warnings.catch_warnings(action="ignore"):
                execute(torch, [*lines, line], *copy_of(inputs))
        except Exception:
            if rng.random() < 0.1:
                return [*lines, line], inputs
        else:
            lines, made = [*lines, line], made + (kind is not WRITES)
    return lines, inputs


def judged(seed):
    lines, inputs = program(seed)
    try:
        return compare(execute, lines, *inputs, same_error=False)
    except AssertionError as error:
        raise AssertionError("\n".join([f"seed {seed}:", *lines, str(error)])) from None


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_a_random_program_gives_the_same_values_gradients_and_refusals(first):
    assert sum(judged(seed) for seed in range(first, first + 100)) >= 90
