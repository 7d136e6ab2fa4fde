"""Exercises of chapter 5: split into heads, attend, and put the heads together again."""

from collections.abc import Callable

from torch import Tensor, nn

from annotated_transformer.model import scaled_dot_product_attention

from ..exercise import Case, Exercise, Mistake
from ..inputs import numbers, some_keys, traced, unsettled
from ..wording import say


def split_heads(x: Tensor, h: int) -> Tensor:
    """(batch, n, h * d_k) -> (batch, h, n, d_k)."""
    batch, n, width = x.shape
    return x.reshape(batch, n, h, width // h).transpose(1, 2)


SPLIT_HEADS = Exercise(
    split_heads,
    chapter=5,
    title="Split the heads",
    task="Give each of the h heads its own slice of every token. Head 0 gets the first d_k"
    " features, head 1 the next d_k, and so on.",
    hints=[
        "`reshape` never changes the order of the numbers. It can cut the last axis in two, but it"
        " cannot move the heads in front of the tokens.",
        "Go to `(batch, n, h, d_k)` first, then swap two axes.",
    ],
    cases=lambda: [
        (numbers(1, 2, 4), 2),
        (numbers(1, 1, 6), 3),
        (numbers(2, 3, 4), 1),
        (numbers(2, 3, 4), 4),
        (numbers(3, 3, 9), 3),
        (traced(2, 5, 12), 3),
        (numbers(3, 300, 16), 8),
    ],
    mistakes=[
        Mistake(
            "n, h, width // h).transpose(1, 2)",
            "h, n, width // h)",
            "The shape is right, but a reshape alone deals out whole tokens to the heads and mixes"
            " up the positions. Reshape to (batch, n, h, d_k), then transpose.",
        ),
        Mistake(
            ".transpose(1, 2)",
            "",
            "You have (batch, n, h, d_k). Attention multiplies the last two axes, so the heads"
            " must move in front of the tokens.",
        ),
        Mistake(
            "h, width // h).transpose(1, 2)",
            "width // h, h).permute(0, 3, 1, 2)",
            "Each of your heads takes every h-th feature. It should take d_k neighbouring ones.",
        ),
        Mistake(
            "transpose(1, 2)",
            "permute(2, 0, 1, 3)",
            "Your heads are in front of the batch. The batch axis stays first.",
        ),
        Mistake(
            "h, width // h)",
            "width // h, h)",
            "You make d_k heads of width h. It should be h heads of width d_k.",
        ),
    ],
)


def merge_heads(x: Tensor) -> Tensor:
    """(batch, h, n, d_v) -> (batch, n, h * d_v)."""
    batch, h, n, d_v = x.shape
    return x.transpose(1, 2).reshape(batch, n, h * d_v)


MERGE_HEADS = Exercise(
    merge_heads,
    chapter=5,
    title="Merge the heads",
    task="Undo the split: for each token, lay the heads' outputs side by side, head 0 first.",
    hints=["Take the two steps of the split backwards, and in the opposite order."],
    cases=lambda: [
        (numbers(1, 2, 2, 2),),
        (numbers(1, 3, 1, 2),),
        (numbers(2, 1, 3, 4),),
        (traced(2, 3, 5, 4),),
        (numbers(3, 8, 300, 2),),
    ],
    mistakes=[
        Mistake(
            ".transpose(1, 2)",
            "",
            "The shape is right, but each row holds several tokens of one head, where it should"
            " hold every head of one token. Transpose before you reshape.",
        ),
        Mistake(
            "transpose(1, 2)",
            "permute(0, 2, 3, 1)",
            "Your heads are interleaved, feature by feature. A head's numbers stay together.",
        ),
        Mistake(
            "reshape(batch, n, h * d_v)",
            "mean(dim=2)",
            "You average the heads. The paper concatenates them, and lets W_O do the mixing.",
        ),
        Mistake(
            "reshape(",
            "view(",
            "After a transpose the numbers no longer lie in order in memory, and `view` refuses to"
            " copy them. Use `reshape`.",
        ),
    ],
)


def multi_head_attention(
    x: Tensor,
    memory: Tensor,
    w_q: nn.Module,
    w_k: nn.Module,
    w_v: nn.Module,
    w_o: nn.Module,
    h: int,
    attend: Callable[[Tensor, Tensor, Tensor], Tensor],
) -> Tensor:
    """x is (batch, n, d_model) and memory is (batch, m, d_model). Returns the shape of x."""
    q = split_heads(w_q(x), h)
    k = split_heads(w_k(memory), h)
    v = split_heads(w_v(memory), h)
    return w_o(merge_heads(attend(q, k, v)))


def multi_head_case(
    x: Tensor, memory: Tensor, h: int, d_k: int, d_v: int, mask: Tensor | None = None
) -> Case:
    """The capstone's masks travel inside `attend`, and need its tensors to have all four axes."""

    def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        if q.ndim != 4 or len(q) != len(x):
            raise ValueError(
                say(
                    "attend takes (batch, h, length, width), but q is {shape}", shape=tuple(q.shape)
                )
            )
        return scaled_dot_product_attention(q, k, v, mask)[0]

    d_model = x.size(-1)
    shapes = [(d_model, h * d_k), (d_model, h * d_k), (d_model, h * d_v), (h * d_v, d_model)]
    layers = [unsettled(nn.Linear(*shape)) for shape in shapes]
    return x, memory, *layers, h, attend


_UNPACKED = (
    "`attend` returns the output alone, with no weights beside it. Unpacking or indexing that"
    " tensor takes its batch apart. Write `out = attend(q, k, v)`."
)

MULTI_HEAD_ATTENTION = Exercise(
    multi_head_attention,
    chapter=5,
    title="Multi-head attention",
    task="Queries come from `x`. Keys and values come from a second sequence, `memory`, which in"
    " self-attention is `x` again. The four `w_` arguments are `nn.Linear` layers, and the first"
    " three serve all the heads at once. Eq. 1 is handed to you: `attend(q, k, v)` takes tensors"
    " shaped (batch, h, length, width), does the scaling, and returns only the output. Call it"
    " instead of writing your own, because later it will also hide some of the keys.",
    hints=["Project, split, attend, merge, project. Call a layer as you would a function."],
    uses=[split_heads, merge_heads],
    cases=lambda: [
        multi_head_case(numbers(1, 2, 4), numbers(1, 2, 4), h=2, d_k=2, d_v=2),
        multi_head_case(numbers(1, 1, 4), numbers(1, 3, 4), h=1, d_k=4, d_v=4),
        multi_head_case(traced(2, 5, 12), traced(2, 7, 12), h=3, d_k=4, d_v=4),
        multi_head_case(numbers(4, 3, 8), numbers(4, 70, 8), h=4, d_k=2, d_v=2),
        multi_head_case(numbers(2, 2, 4), numbers(2, 9, 4), 2, 2, 2, some_keys(2, 1, 1, 9)),
    ],
    mistakes=[
        Mistake(
            "(memory)",
            "(x)",
            "You never read memory: your keys and values both come from x.",
        ),
        Mistake(
            "w_k(memory)",
            "w_k(x)",
            "Your keys come from x. A key labels a value, so both come from memory.",
        ),
        Mistake(
            "w_v(memory)",
            "w_v(x)",
            "Your values come from x. They are what the queries fetch, so they come from memory.",
        ),
        Mistake(
            "w_o(merge_heads(attend(q, k, v)))",
            "merge_heads(attend(q, k, v))",
            "The heads are concatenated but never mixed: w_o is missing.",
        ),
        Mistake(
            "w_o(merge_heads(attend(q, k, v)))",
            "w_o(attend(w_q(x), w_k(memory), w_v(memory)))",
            "The projections go to `attend` whole. Split each into h heads first.",
        ),
        Mistake(
            "return w_o(merge_heads(attend(q, k, v)))",
            "out, _ = attend(q, k, v)\n    return w_o(merge_heads(out))",
            _UNPACKED,
        ),
        Mistake("attend(q, k, v)", "attend(q, k, v)[0]", _UNPACKED),
        Mistake(", h)", ", 1)", "That is one wide head, with a single softmax. Make h of them."),
        Mistake(
            "attend(q, k, v)",
            # Not torch's fused kernel: with keys from x, its backward pass can crash Python.
            "(q @ k.mT / q.size(-1) ** 0.5).softmax(dim=-1) @ v",
            "You compute Eq. 1 yourself. Call `attend`: in a whole model it also applies the mask.",
        ),
        Mistake(
            "attend(q, ",
            "attend(q / q.size(-1) ** 0.5, ",
            "The scores are scaled twice: `attend` already divides by sqrt(d_k).",
        ),
    ],
)
