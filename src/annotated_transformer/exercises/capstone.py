"""Join a reader's answers into a Transformer, and run it on a trained model's weights."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from annotated_transformer.errors import UserError
from annotated_transformer.limits import EXTRA_TOKENS
from annotated_transformer.model import PAD, Transformer
from annotated_transformer.text.tokenizer import BOS, EOS, NEVER_WRITTEN, Tokenizer

from .catalogue import EXERCISES, PREFIX
from .exercise import Answer
from .sheet import mark

# The exercises that a translation passes through, each after the ones that it calls.
NEEDED = (
    "split_heads",
    "merge_heads",
    "multi_head_attention",
    "causal_mask",
    "padding_mask",
    "attention",
    "positional_encoding",
    "layer_norm",
    "feed_forward",
    "post_norm",
    "embed",
    "output_logits",
    "encoder_layer",
    "decoder_layer",
    "run_stacks",
    "transformer",
    "greedy_decode",
)


def choose_pieces(answers: Mapping[str, Any]) -> tuple[dict[str, Answer], dict[str, str]]:
    """Each answer that passes its check, the book's solution for the rest, and each status."""
    pieces: dict[str, Answer] = {}
    statuses: dict[str, str] = {}
    for name in NEEDED:
        verdict, answer = mark(name, answers)
        statuses[name] = verdict.status
        if verdict and answer:
            pieces[name] = answer
            _replace_borrowed(answer, {h: pieces[h] for h in pieces if statuses[h] == "passed"})
        else:  # a stand-in is built afresh, so that it calls the reader's pieces and not the book's
            pieces[name] = EXERCISES[name].build(helpers=_casting(pieces, torch.float32))
    return pieces, statuses


def _replace_borrowed(answer: Answer, own: Mapping[str, Answer]) -> None:
    """A chapter lends the book's answers to earlier exercises. Put the reader's in their place."""
    namespace = getattr(answer, "__globals__", {})
    for name, piece in own.items():
        if namespace.get(PREFIX + name) is EXERCISES[name].solution:
            namespace[PREFIX + name] = piece


def _casting(pieces: Mapping[str, Answer], dtype: torch.dtype) -> dict[str, Answer]:
    """The pieces, made to return this dtype. A check lets float64 pass, and a layer does not."""

    def call(piece: Answer, *arguments: Any) -> Any:
        result = piece(*arguments)
        is_float = isinstance(result, Tensor) and result.is_floating_point()
        return result.to(dtype) if is_float else result

    return {name: partial(call, piece) for name, piece in pieces.items()}


def assemble(pieces: Mapping[str, Answer], model: Transformer) -> Callable[..., Tensor]:
    """A function from source and target ids to logits. `model` supplies only the weights."""
    config = model.config
    if (config.pre_norm, config.activation, config.positions) != (False, "relu", "sinusoidal"):
        raise UserError(
            "the pieces make the paper's model: use one with post-norm, ReLU, sinusoids"
        )
    table = model.embedding.weight
    pieces = _casting(pieces, table.dtype)

    def attention(w: Any, x: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
            return pieces["attention"](q, k, v, mask)[0].type_as(q)

        return pieces["multi_head_attention"](x, memory, w.w_q, w.w_k, w.w_v, w.w_o, w.h, attend)

    def feed_forward(w: Any, x: Tensor) -> Tensor:
        # nn.Linear keeps its matrix as (out, in), which is the transpose of the paper's.
        return pieces["feed_forward"](x, w.w_1.weight.T, w.w_1.bias, w.w_2.weight.T, w.w_2.bias)

    def residual(w: Any, x: Tensor, sublayer: Answer) -> Tensor:
        def norm(z: Tensor) -> Tensor:
            return pieces["layer_norm"](z, config.eps) * w.norm.weight + w.norm.bias

        return pieces["post_norm"](x, sublayer, norm, lambda z: z)  # no dropout when translating

    def rest(w: Any) -> tuple[Answer, list[Answer]]:
        """What both kinds of layer take last: the feed-forward network and the wrappers."""
        return partial(feed_forward, w.feed_forward), [partial(residual, r) for r in w.residuals]

    def encoder_layer(w: Any, x: Tensor, source_mask: Tensor) -> Tensor:
        self_attention = partial(attention, w.self_attention)
        return pieces["encoder_layer"](x, source_mask, self_attention, *rest(w))

    def decoder_layer(
        w: Any, y: Tensor, memory: Tensor, target_mask: Tensor, source_mask: Tensor
    ) -> Tensor:
        both = [partial(attention, w.self_attention), partial(attention, w.cross_attention)]
        return pieces["decoder_layer"](y, memory, target_mask, source_mask, both, *rest(w))

    encoders = [partial(encoder_layer, w) for w in model.encoder.layers]
    decoders = [partial(decoder_layer, w) for w in model.decoder.layers]

    def stacks(x: Tensor, y: Tensor, source_mask: Tensor, target_mask: Tensor) -> Tensor:
        x, y = x.type_as(table), y.type_as(table)  # positions made with NumPy are float64
        return pieces["run_stacks"](x, y, source_mask, target_mask, encoders, decoders)

    return lambda source, target: pieces["transformer"](source, target, table, stacks, PAD)


@torch.no_grad()
def translate(
    sentence: str, pieces: Mapping[str, Answer], model: Transformer, tokenizer: Tokenizer
) -> str:
    """The greedy translation of one sentence, computed by the pieces."""
    forward = assemble(pieces, model)
    ids = tokenizer.encode(sentence)
    if not ids:
        return ""

    def next_logits(prefix: list[int]) -> Tensor:
        logits = forward(torch.tensor([[*ids, EOS]]), torch.tensor([[*map(int, prefix)]]))[0, -1]
        logits[NEVER_WRITTEN] = -torch.inf  # as the package's search does
        return logits

    limit = min(len(ids) + EXTRA_TOKENS, model.config.max_positions)
    target = pieces["greedy_decode"](next_logits, BOS, EOS, limit)
    return tokenizer.decode([int(token) for token in target])
