"""Exercises of chapter 25: three backward rules. `x_bar` is the gradient of the loss at `x`."""

import torch
from torch import Tensor

from ..exercise import Exercise, Mistake
from ..inputs import numbers


def softmax_backward(weights: Tensor, weights_bar: Tensor) -> Tensor:
    """Both are (..., n, m). Returns the gradient of the scores, (..., n, m)."""
    mean = (weights * weights_bar).sum(dim=-1, keepdim=True)
    return weights * (weights_bar - mean)


SOFTMAX_BACKWARD = Exercise(
    softmax_backward,
    chapter=25,
    title="Back through a softmax",
    task="`weights` came from a softmax along the last axis, and `weights_bar` is their gradient."
    " Return the gradient of the scores. Do not use autograd.",
    hints=[
        "Raising one score raises its own weight, and lowers every other weight in its row.",
        "Each row of your result must add up to 0.",
    ],
    cases=lambda: [
        (torch.tensor([[0.8, 0.2]]), torch.tensor([[1.0, 3]])),
        (numbers(3, 3).softmax(dim=-1), numbers(3, 3)),
        (torch.tensor([[1.0, 0, 0], [0.5, 0.5, 0]]), numbers(2, 3)),  # as under a mask
        (numbers(2, 3, 4, 70).softmax(dim=-1), 10 * numbers(2, 3, 4, 70)),
    ],
    mistakes=[
        Mistake(
            "(weights_bar - mean)",
            "(1 - weights) * weights_bar",
            "w(1 − w) is what a score does to its own weight. It moves the row's others too.",
        ),
        Mistake(
            "(weights_bar - mean)",
            "weights_bar",
            "That is the way back through `exp` alone. The division by the row's sum is missing.",
        ),
        Mistake(
            "(weights * weights_bar).sum",
            "weights_bar.mean",
            "You subtract the plain mean of the row. Weigh it by the weights.",
        ),
        Mistake("dim=-1", "dim=-2", "You sum down the columns. The softmax ran along each row."),
        Mistake(
            "weights * (weights_bar - mean)",
            "weights_bar - mean",
            "The last factor is missing: a score with a small weight gets a small gradient.",
        ),
        Mistake(
            ".sum(",
            ".mean(",
            "You take a mean where a sum belongs. The weights add up to 1, so the sum is a weighted"
            " mean already.",
        ),
        Mistake(
            "(weights * weights_bar).sum",
            "weights_bar.sum",
            "You subtract the plain sum of the row. Weigh it by the weights.",
        ),
        Mistake(
            "dim=-1, keepdim=True",
            "",
            "You sum over the whole tensor. Each row had a softmax of its own.",
        ),
        Mistake(
            "weights * (weights_bar - mean)",
            "weights * weights_bar - mean",
            "The weight multiplies only your first term. It multiplies the row's sum too.",
        ),
        Mistake(
            "weights_bar - mean",
            "weights_bar + mean",
            "You add the row's term. Subtract it: one weight rises only if the others fall.",
        ),
    ],
)


def layer_norm_backward(x: Tensor, y_bar: Tensor, eps: float) -> Tensor:
    """x and y_bar are (..., d_model). Returns the gradient of x, (..., d_model)."""
    centred = x - x.mean(dim=-1, keepdim=True)
    deviation = torch.sqrt((centred**2).mean(dim=-1, keepdim=True) + eps)
    y = centred / deviation
    shift = y_bar.mean(dim=-1, keepdim=True)
    stretch = y * (y_bar * y).mean(dim=-1, keepdim=True)
    return (y_bar - shift - stretch) / deviation


SUMMED = (
    "You take a sum where a mean belongs. The forward pass took means, so each path back has a"
    " factor of 1 / d_model."
)

LAYER_NORM_BACKWARD = Exercise(
    layer_norm_backward,
    chapter=25,
    title="Back through LayerNorm",
    task="A LayerNorm with no gain or bias turned `x` into `y`, and `y_bar` is the gradient of"
    " `y`. Return the gradient of `x`. Do not use autograd.",
    hints=[
        "Begin with the forward pass: you need `y` and the deviation, with `eps` under the root.",
        "Every number of a row also moves the row's mean and its deviation. Each costs one term.",
    ],
    cases=lambda: [
        (torch.tensor([[1.0, 2, 6]]), torch.tensor([[1.0, 0, 0]]), 1e-5),
        (numbers(4, 4), numbers(4, 4), 1e-5),
        (numbers(2, 5), numbers(2, 5), 0.5),
        (5 + 3 * numbers(2, 3, 70), numbers(2, 3, 70), 1e-5),
    ],
    mistakes=[
        Mistake(
            " - shift - stretch",
            "",
            "You treat the mean and the deviation as constants. Both depend on x.",
        ),
        Mistake(" - shift", "", "The path through the mean is missing: each row must add up to 0."),
        Mistake(" - stretch", "", "The path through the deviation is missing."),
        Mistake(
            "stretch) / deviation",
            "stretch)",
            "The forward pass divided by the deviation, so the backward pass must too.",
        ),
        Mistake(
            "(centred**2).mean(dim=-1, keepdim=True)",
            "x.var(dim=-1, keepdim=True)",
            "`var` and `std` divide by d_model − 1. LayerNorm divides by d_model.",
        ),
        Mistake(" + eps", "", "You leave out `eps`, which belongs under the root."),
        Mistake(
            "shift - stretch",
            "x.size(-1) * (shift + stretch)",
            SUMMED,
        ),
        Mistake("y_bar.mean", "y_bar.sum", SUMMED),
        Mistake("(y_bar * y).mean", "(y_bar * y).sum", SUMMED),
        Mistake(
            "y * (y_bar * y)",
            "(y_bar * y)",
            "The path through the deviation lacks a factor. Multiply the mean of `y_bar * y` by"
            " `y`.",
        ),
        Mistake(
            "y * (y_bar * y)",
            "centred * (y_bar * centred)",
            "The path through the deviation uses the centred `x`. It needs `y`, which is also"
            " divided by the deviation.",
        ),
        Mistake(
            "stretch) / deviation",
            "stretch) * deviation",
            "You multiply by the deviation. The backward pass divides, as the forward pass did.",
        ),
        Mistake(
            "stretch) / deviation",
            "stretch) / deviation**2",
            "You divide by the variance. Divide by its root, the deviation.",
        ),
        Mistake(" + eps)", ") + eps", "Your eps is outside the root. It goes under it."),
    ],
)


def attention_backward(
    q: Tensor, k: Tensor, v: Tensor, output_bar: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """q is (..., n, d_k), k is (..., m, d_k), v is (..., m, d_v), output_bar is (..., n, d_v).

    Returns the gradients of q, k and v, in that order.
    """
    root = q.size(-1) ** 0.5
    weights = (q @ k.mT / root).softmax(dim=-1)
    v_bar = weights.mT @ output_bar
    scores_bar = softmax_backward(weights, output_bar @ v.mT)
    q_bar, k_bar = scores_bar @ k / root, scores_bar.mT @ q / root
    return q_bar, k_bar, v_bar


ATTENTION_BACKWARD = Exercise(
    attention_backward,
    chapter=25,
    title="Back through Eq. 1",
    task="Given the gradient of attention's output, return those of its three inputs. There is no"
    " mask. The weights were not kept, so work them out again. Do not use autograd.",
    hints=[
        "Undo the three steps in reverse order: weighted sum, softmax, scores.",
        "A gradient has the shape of its matrix. When n ≠ m, the shapes say what to transpose.",
    ],
    uses=[softmax_backward],
    cases=lambda: [
        (numbers(2, 2), numbers(2, 2), numbers(2, 2), numbers(2, 2)),
        (numbers(2, 4), numbers(3, 4), numbers(3, 5), numbers(2, 5)),
        (numbers(2, 3, 5, 6), numbers(2, 3, 70, 6), numbers(2, 3, 70, 4), numbers(2, 3, 5, 4)),
    ],
    mistakes=[
        Mistake(
            "k / root, scores_bar.mT @ q / root",
            "k, scores_bar.mT @ q",
            "The scores were divided by sqrt(d_k), so the gradients of q and k must be too.",
        ),
        Mistake(
            "weights.mT @",
            "weights @",
            "A value collects from every query, down a column of the weights. Transpose them.",
        ),
        Mistake(
            "scores_bar.mT @ q",
            "scores_bar @ q",
            "A key collects from every query, down a column of the scores. Transpose their"
            " gradient.",
        ),
        Mistake(
            "softmax_backward(weights, output_bar @ v.mT)",
            "output_bar @ v.mT",
            "You skip the softmax: that is the gradient of the weights, not yet of the scores.",
        ),
        Mistake(
            "k.mT / root)",
            "k.mT)",
            "The weights that you work out again lack the division by sqrt(d_k).",
        ),
        Mistake(
            "k / root, scores_bar.mT @ q / root",
            "k * root, scores_bar.mT @ q * root",
            "You multiply the gradients of q and k by sqrt(d_k). Divide, as the forward pass did.",
        ),
        Mistake(
            "@ q / root", "@ q", "The gradient of k lacks the division by sqrt(d_k) that q's has."
        ),
        Mistake(
            "@ k / root", "@ k", "The gradient of q lacks the division by sqrt(d_k) that k's has."
        ),
        Mistake(
            "weights.mT @ output_bar",
            "weights.mT @ output_bar / root",
            "You divide the gradient of v by sqrt(d_k) too. The values never met that factor.",
        ),
        Mistake(" ** 0.5", "", "You divide by d_k. Divide by its root."),
        Mistake(
            "softmax_backward(weights,",
            "softmax_backward(q @ k.mT / root,",
            "You hand the scores to the softmax's backward rule. It takes the weights.",
        ),
        Mistake(
            "softmax_backward(weights, output_bar @ v.mT)",
            "softmax_backward(output_bar @ v.mT, weights)",
            "The softmax's backward rule takes the weights first, and then their gradient.",
        ),
    ],
)
