"""Losses. The classes lie along axis 1, not along the last, unless there is only one axis."""

from typing import Any

from .._calls import public
from .._dtypes import int64, uint8
from .._missing import NotInThePage, refusal
from .._tensor import Tensor


def reduce_by(reduction: str, losses: Tensor, count: Any) -> Tensor:
    if reduction not in ("none", "sum", "mean"):
        raise refusal(ValueError(f"{reduction} is not a valid value for reduction"))
    if reduction == "none":
        return losses
    return losses.sum() if reduction == "sum" else losses.sum() / count


def check_unused(**arguments: Any) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise NotInThePage(f"the argument `{name}` of a loss")


def class_axis(input: Tensor) -> int:
    return 0 if input.ndim == 1 else 1


def check_target(input: Tensor, target: Tensor, ignore_index: int) -> None:
    if input.ndim > 1 and target.shape[:1] != input.shape[:1]:
        sizes = input.shape[0], target.shape[0] if target.ndim else 0
        message = "Expected input batch_size ({}) to match target batch_size ({})."
        raise refusal(ValueError(message.format(*sizes)))
    if target.dtype is uint8 or (input.ndim == 1 and target.ndim):
        raise NotInThePage("a loss with such a target")
    if input.ndim > 1 and target.shape != (expected := input.shape[:1] + input.shape[2:]):
        raise RuntimeError(f"Expected target size {list(expected)}, got {list(target.shape)}")
    if target.dtype is not int64:
        raise RuntimeError(f"expected scalar type Long but found {target.dtype.title}")
    if not input.dtype.is_floating_point:
        raise NotImplementedError(
            f"\"nll_loss_out_frame\" not implemented for '{input.dtype.title}'"
        )
    ids = target._array[target._array != ignore_index]
    if len(outside := ids[(ids < 0) | (ids >= input.shape[class_axis(input)])]):
        raise refusal(IndexError(f"Target {outside[0]} is out of bounds."))


@public
def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    check_unused(weight=weight, size_average=size_average, reduce=reduce)
    check_target(input, target, ignore_index)
    dim, ignored = class_axis(input), target.eq(ignore_index)
    right = input.gather(dim, target.masked_fill(ignored, 0).unsqueeze(dim)).squeeze(dim)
    return reduce_by(reduction, (-right).masked_fill(ignored, 0), (~ignored).sum())


@public
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    check_unused(weight=weight, size_average=size_average, reduce=reduce)
    if label_smoothing > 1:
        raise RuntimeError(f"label_smoothing must be between 0.0 and 1.0. Got: {label_smoothing}")
    dim, smoothing = class_axis(input), max(label_smoothing, 0)
    if target.shape == input.shape:  # the target is a distribution
        if not target.dtype.is_floating_point or ignore_index >= 0:
            raise RuntimeError(
                "Expected floating point type for target with class probabilities, and no"
                f" ignore_index, got {target.dtype.title}"
            )
        log_p = input.log_softmax(dim)
        wanted = target * (1 - smoothing) + smoothing / input.shape[dim]
        losses = -(log_p * wanted).sum(dim)
        return reduce_by(reduction, losses, losses.numel())
    log_p = input.log_softmax(dim)
    loss = nll_loss(log_p, target, ignore_index=ignore_index, reduction=reduction)
    if not smoothing:
        return loss
    ignored = target.eq(ignore_index)
    uniform = reduce_by(reduction, -log_p.mean(dim).masked_fill(ignored, 0), (~ignored).sum())
    return (1 - smoothing) * loss + smoothing * uniform


@public
def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    check_unused(size_average=size_average, reduce=reduce)
    if target.requires_grad or not (input.is_floating_point() and target.is_floating_point()):
        raise NotInThePage("`kl_div` of integers, or with a gradient for its target")
    if log_target:
        losses = target.exp() * (target - input)
    else:  # 0 log 0 counts as 0
        losses = (target * target.log()).masked_fill(target.eq(0), 0) - target * input
    if reduction == "batchmean":
        return losses.sum() / (len(input) if input.ndim else 1)
    return reduce_by(reduction, losses, losses.numel())


@public
def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    check_unused(weight=weight, size_average=size_average, reduce=reduce)
    if input.dtype is not target.dtype or not input.is_floating_point():
        raise NotInThePage("`mse_loss` of integers or of mixed dtypes")
    losses = (input - target).square()
    return reduce_by(reduction, losses, losses.numel())
