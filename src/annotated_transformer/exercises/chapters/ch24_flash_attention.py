"""Exercises of chapter 24: a softmax's sum taken in blocks, and two attentions made one."""

import torch
from torch import Tensor

from ..exercise import Case, Exercise, Mistake
from ..inputs import numbers


def running_total(largest: Tensor, total: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    """largest and total are (n, 1), and scores is (n, block). Returns the new largest and total."""
    new_largest = torch.maximum(largest, scores.amax(dim=-1, keepdim=True))
    shrink = (largest - new_largest).exp()
    added = (scores - new_largest).exp().sum(dim=-1, keepdim=True)
    return new_largest, total * shrink + added


def running_total_cases() -> list[Case]:
    def after(earlier: Tensor, scores: Tensor) -> Case:
        largest = earlier.amax(dim=-1, keepdim=True)
        return largest, (earlier - largest).exp().sum(dim=-1, keepdim=True), scores

    return [
        after(torch.tensor([[1.0, 1]]), torch.tensor([[0.0, 2]])),
        after(torch.tensor([[3.0, 1]]), torch.tensor([[0.0, 2]])),
        after(numbers(3, 2), numbers(3, 3)),
        (torch.full((2, 1), -torch.inf), torch.zeros(2, 1), numbers(2, 4)),  # the first block
        after(torch.tensor([[200.0, 199], [-200, -201]]), torch.tensor([[201.0, 0], [-199, -300]])),
        after(numbers(5, 9), 3 * numbers(5, 70)),
    ]


RUNNING_TOTAL = Exercise(
    running_total,
    chapter=24,
    title="One more block of scores",
    task="Each query has met some scores already. `largest` is the largest of them, and `total` is"
    " the sum of `exp(score - largest)` over them. Take in one more block, and return both as they"
    " would be for all the scores. Before the first block they are −∞ and 0.",
    hints=[
        "`torch.maximum(a, b)` compares two tensors element by element.",
        "Every term of the old total was measured from the old largest. One factor mends them all.",
    ],
    cases=running_total_cases,
    mistakes=[
        Mistake(
            "total * shrink",
            "total",
            "The old total is still measured from the old largest score. Shrink it before you add.",
        ),
        Mistake(
            "(largest - new_largest)",
            "(new_largest - largest)",
            "Your factor makes the old total grow. When the largest rises, old terms count less.",
        ),
        Mistake(
            "torch.maximum(largest, scores.amax(dim=-1, keepdim=True))",
            "scores.amax(dim=-1, keepdim=True)",
            "You take the largest of this block alone. An earlier score may be larger still.",
        ),
        Mistake(
            "scores.amax(dim=-1, keepdim=True)",
            "scores.max()",
            "You take the largest of the whole block. Each query, or row, needs its own.",
        ),
        Mistake(
            "(scores - new_largest)",
            "(scores - largest)",
            "The new scores are measured from the old largest. Subtract the new one.",
        ),
        Mistake(
            "total * shrink + added",
            "(total + added) * shrink",
            "You shrink the new terms too. They are already measured from the new largest.",
        ),
        Mistake(
            "(scores - new_largest)",
            "(scores - scores.amax(dim=-1, keepdim=True))",
            "The new scores are measured from this block's largest. Subtract the largest of all.",
        ),
        Mistake(
            "(scores - new_largest)",
            "scores",
            "You take `exp` of the new scores as they are. Subtract the new largest first.",
        ),
        Mistake(
            "(largest - new_largest).exp()",
            "largest - new_largest",
            "You multiply the old total by the difference itself. The factor is its `exp`.",
        ),
        Mistake(
            "(largest - new_largest).exp()",
            "largest.exp() / new_largest.exp()",
            "The formula is right, but `exp` overflows on large scores. Subtract before you take"
            " it.",
        ),
        Mistake(
            "total * shrink + added", "added", "The old total is lost. Shrink it, and add it in."
        ),
        Mistake(".sum(", ".mean(", "You take the mean of the new terms. The total is their sum."),
        Mistake(
            ".sum(dim=-1, keepdim=True)",
            ".sum()",
            "You add up the whole block. Each query, or row, has a total of its own.",
        ),
        Mistake(
            "return new_largest", "return largest", "You return the old largest. Return the new."
        ),
    ],
)


def merge_attention(out_a: Tensor, log_a: Tensor, out_b: Tensor, log_b: Tensor) -> Tensor:
    """out_a and out_b are (n, d_v); log_a and log_b are (n, 1). Returns (n, d_v)."""
    log_both = torch.logaddexp(log_a, log_b)
    share_a, share_b = (log_a - log_both).exp(), (log_b - log_both).exp()
    return share_a * out_a + share_b * out_b


MERGE_ATTENTION = Exercise(
    merge_attention,
    chapter=24,
    title="Two halves of the keys",
    task="Two devices each hold some of the keys, and each has finished attention over its own."
    " One reports its output `out_a`, and for each query `log_a`, the logarithm of its sum of"
    " `exp(score)`. The other reports `out_b` and `log_b`. Return the output of attention over all"
    " the keys. The scores may be large.",
    hints=[
        "The answer is a weighted mean of the two outputs. What share of the whole softmax's"
        " denominator does each half hold?",
        "`torch.logaddexp(a, b)` is `log(exp(a) + exp(b))`, worked out without overflow.",
    ],
    cases=lambda: [
        (numbers(1, 2), torch.tensor([[1.0]]), numbers(1, 2), torch.tensor([[2.0]])),
        (numbers(3, 3), numbers(3, 1), numbers(3, 3), numbers(3, 1)),
        (numbers(2, 4), 100 + numbers(2, 1), numbers(2, 4), 100 + numbers(2, 1)),
        (numbers(2, 4), numbers(2, 1) - 120, numbers(2, 4), numbers(2, 1) - 120),
        (numbers(70, 5), 3 * numbers(70, 1), numbers(70, 5), 3 * numbers(70, 1)),
    ],
    mistakes=[
        Mistake(
            "share_a * out_a + share_b * out_b",
            "(out_a + out_b) / 2",
            "You count the halves equally. The half with the higher scores holds more weight.",
        ),
        Mistake(
            "share_a * out_a + share_b * out_b",
            "out_a + out_b",
            "Each half's weights add up to 1, so together yours add up to 2. Give each its share.",
        ),
        Mistake(
            "share_a * out_a + share_b * out_b",
            "(log_a * out_a + log_b * out_b) / (log_a + log_b)",
            "You weigh the halves by the logarithms. Weigh them by the sums themselves.",
        ),
        Mistake(
            "share_a * out_a + share_b * out_b",
            "(log_a.exp() * out_a + log_b.exp() * out_b) / (log_a.exp() + log_b.exp())",
            "The formula is right, but `exp` overflows on large scores. Subtract before you take"
            " it.",
        ),
        Mistake(
            "torch.logaddexp(log_a, log_b)",
            "torch.maximum(log_a, log_b)",
            "Your two shares do not add up to 1. Divide by their sum.",
        ),
        Mistake(
            "torch.logaddexp(log_a, log_b)",
            "log_a + log_b",
            "`log_a + log_b` is the logarithm of a product. That of the sum is"
            " `torch.logaddexp(log_a, log_b)`.",
        ),
        Mistake(
            "torch.logaddexp(log_a, log_b)",
            "(log_a.exp() + log_b.exp()).log()",
            "The formula is right, but `exp` overflows on large scores. Use `torch.logaddexp`.",
        ),
        Mistake(
            "share_a * out_a + share_b * out_b",
            "share_b * out_a + share_a * out_b",
            "Each half gets the other's share. The half with the higher scores holds more weight.",
        ),
        Mistake(
            ".exp()", "", "You weigh the halves by the logarithms of their shares. Take `exp`."
        ),
    ],
)
