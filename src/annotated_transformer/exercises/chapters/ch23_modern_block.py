"""Exercises of chapter 23: three parts of today's layer."""

import torch
from torch import Tensor

from ..exercise import Exercise, Mistake
from ..inputs import numbers, traced


def rms_norm(x: Tensor, gain: Tensor, eps: float) -> Tensor:
    """x is (..., d_model), and gain is (d_model,). The result has the shape of x."""
    mean_square = (x * x).mean(dim=-1, keepdim=True)
    return x / (mean_square + eps).sqrt() * gain


RMS_NORM = Exercise(
    rms_norm,
    chapter=23,
    title="RMSNorm",
    task="Divide each token by the root of its mean square, with `eps` added under the root. Then"
    " multiply by the gain.",
    hints=["Start from your LayerNorm of chapter 8, and delete whatever mentions the mean of x."],
    cases=lambda: [
        (torch.tensor([[3.0, 4.0]]), torch.tensor([1.0, 2.0]), 0.0),
        (numbers(3, 3) + 1, numbers(3), 0.5),
        (torch.zeros(2, 4), numbers(4), 1e-5),
        (traced(2, 3, 70), traced(70), 1e-5),
    ],
    mistakes=[
        Mistake(
            "(x * x).mean(dim=-1, keepdim=True)",
            "x.var(dim=-1, keepdim=True, correction=0)",
            "A variance is measured from the mean. RMSNorm measures from zero: square x itself.",
        ),
        Mistake(
            ".mean(", ".sum(", "You divide by the token's length. Take the mean of the squares."
        ),
        Mistake(
            "(mean_square + eps).sqrt()",
            "(mean_square.sqrt() + eps)",
            "Your eps is outside the root. It goes under it.",
        ),
        Mistake(".sqrt()", "", "You divide by the mean square. Take its root first."),
        Mistake(" * gain", "", "The gain is never used."),
        Mistake(" + eps", "", "You leave out `eps`, which belongs under the root."),
        Mistake(
            "mean_square = (x * x)",
            "x = x - x.mean(dim=-1, keepdim=True)\n    mean_square = (x * x)",
            "You subtract the mean, as LayerNorm does. RMSNorm leaves it in.",
        ),
        Mistake(
            "(x * x).mean(dim=-1, keepdim=True)",
            "x.mean(dim=-1, keepdim=True) ** 2",
            "You square the mean. Square first, and then take the mean.",
        ),
        Mistake(
            "mean(dim=-1, keepdim=True)",
            "mean()",
            "You take one mean over the whole tensor. Each token needs its own, on the last axis.",
        ),
        Mistake(
            "x / (mean_square",
            "x * (mean_square",
            "You multiply by the root, as dividing by `rsqrt` also does. Divide by the root.",
        ),
        Mistake(" * gain", " + gain", "You add the gain. Multiply by it."),
    ],
)


def rotary(x: Tensor, start: int) -> Tensor:
    """x is (..., n, d_k), and d_k is even. Its first row stands at position `start`."""
    n, d_k = x.shape[-2:]
    positions = start + torch.arange(n)
    angles = positions[:, None] / 10000 ** (torch.arange(0, d_k, 2) / d_k)  # (n, d_k / 2)
    cos, sin = angles.cos(), angles.sin()
    a, b = x[..., 0::2], x[..., 1::2]
    return torch.stack([a * cos - b * sin, a * sin + b * cos], dim=-1).flatten(-2)


HALVES = (
    "You pair feature i with feature i + d_k / 2, as `transformers` does for Llama. Our weights"
    " pair neighbours: 2i with 2i + 1."
)

ROTARY = Exercise(
    rotary,
    chapter=23,
    title="Rotary positions",
    task="Turn each pair of features, 2i and 2i + 1, anticlockwise by the angle"
    " `position / 10000 ** (2 * i / d_k)`. With a cache, x holds only the newest tokens, so the"
    " positions begin at `start`.",
    hints=[
        "`x[..., 0::2]` is the first feature of every pair, and `x[..., 1::2]` the second.",
        "To weave two tensors together, stack them on a new last axis, and flatten the last two.",
    ],
    cases=lambda: [
        (numbers(2, 2), 0),
        (numbers(1, 4), 3),
        (numbers(4, 4), 0),
        (traced(2, 3, 70, 6), 5),
    ],
    mistakes=[
        Mistake(
            "start + torch.arange(n)",
            "torch.arange(n)",
            "You ignore start. With a cache, every new token would stand at position 0.",
        ),
        Mistake(
            "angles.sin()",
            "-angles.sin()",
            "You turn clockwise. A model could be trained so, but it could not use our weights.",
        ),
        Mistake(
            "a * cos - b * sin",
            "a * cos + b * sin",
            "That is not a rotation: it changes the length. One of the two sines takes a minus.",
        ),
        Mistake(
            "a * sin + b * cos",
            "b * cos - a * sin",
            "That is not a rotation: both of your sines take a minus. Only the first does.",
        ),
        Mistake(
            "dim=-1).flatten",
            "dim=-2).flatten",
            "All the first features come out before all the second. Put each pair back together.",
        ),
        Mistake(
            "torch.arange(0, d_k, 2)",
            "torch.arange(d_k // 2)",
            "Your exponent is i / d_k. It should be 2i / d_k.",
        ),
        Mistake(
            "x[..., 0::2], x[..., 1::2]\n"
            "    return torch.stack([a * cos - b * sin, a * sin + b * cos], dim=-1).flatten(-2)",
            "x.chunk(2, dim=-1)\n"
            "    return torch.cat([a * cos - b * sin, a * sin + b * cos], dim=-1)",
            HALVES,
        ),
        Mistake("x[..., 0::2], x[..., 1::2]", "x.chunk(2, dim=-1)", HALVES),
        Mistake(
            "start + torch.arange(n)",
            "torch.full((n,), start)",
            "Every row stands at position `start`. Each row stands one further than the last.",
        ),
        Mistake(
            "start + torch.arange(n)",
            "start + 1 + torch.arange(n)",
            "Your positions are one too high. The first row stands at `start` itself.",
        ),
        Mistake(
            "torch.arange(0, d_k, 2)",
            "2 * torch.arange(0, d_k, 2)",
            "Your exponent is 4i / d_k. `arange(0, d_k, 2)` is 2i already.",
        ),
        Mistake(
            "/ 10000",
            "* 10000",
            "You multiply the position by the power of 10000. Divide, so that later pairs turn"
            " more slowly.",
        ),
        Mistake(
            "a * sin + b * cos",
            "(a * cos - b * sin) * sin + b * cos",
            "You turn the second feature with the new value of the first. A slice is a view, so"
            " work out both before you write either.",
        ),
    ],
    tolerance=1e-3,
)


def window_mask(n: int, window: int) -> Tensor:
    """(n, n), boolean. Rows are queries, columns are keys, and True means "may attend"."""
    back = torch.arange(n)[:, None] - torch.arange(n)  # how far behind the query the key is
    return (back >= 0) & (back < window)


WINDOW_MASK = Exercise(
    window_mask,
    chapter=23,
    title="A sliding window",
    task="Let each query see `window` keys at most: its own, and those just before it.",
    hints=["Make a table of the query's position minus the key's. Which values are allowed?"],
    cases=lambda: [(2, 1), (3, 2), (1, 1), (3, 5), (70, 8)],
    mistakes=[
        Mistake(
            "back < window",
            "back <= window",
            "Your window is one key too wide. The query's own position counts as one.",
        ),
        Mistake(
            "(back >= 0) & (back < window)",
            "back.abs() < window",
            "Your window reaches into the future as well. It must still be causal.",
        ),
        Mistake("back >= 0", "back > 0", "Your diagonal is hidden. A position may see itself."),
        Mistake(
            "torch.arange(n)[:, None] - torch.arange(n)",
            "torch.arange(n) - torch.arange(n)[:, None]",
            "Your window looks forward, and not back. Rows are queries.",
        ),
        Mistake(
            "(back >= 0) & (back < window)",
            "back < window",
            "Every later key is visible. The window must still be causal.",
        ),
        Mistake(" & (back < window)", "", "That is the causal mask alone: `window` has no effect."),
        Mistake(
            "(back >= 0) & (back < window)",
            "(back < 0) | (back >= window)",
            'Your mask is the opposite of ours. True means "may attend".',
        ),
        Mistake(
            "(back >= 0) & (back < window)",
            "((back >= 0) & (back < window)).float()",
            "The pattern is right, but it holds numbers. Make it boolean with `.bool()`.",
        ),
        Mistake(
            "(back >= 0) & (back < window)",
            "(back > 0) & (back <= window)",
            "Your window stands one key too early. It ends with the query's own position.",
        ),
    ],
)
