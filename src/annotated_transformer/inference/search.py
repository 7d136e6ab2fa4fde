"""From next-token probabilities to a translation (§6.1)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from annotated_transformer.inference import fast
from annotated_transformer.inference.lean import start_decoder
from annotated_transformer.inference.mode import evaluating
from annotated_transformer.inference.shelf import fill_gaps
from annotated_transformer.model import PAD, Transformer, padding_mask
from annotated_transformer.text.batches import pad
from annotated_transformer.text.tokenizer import BOS, EOS, UNK

EXTRA_TOKENS = 50  # the output is at most this much longer than the input
NEVER_WRITTEN = [PAD, UNK, BOS]


def length_penalty(length: int | Tensor, alpha: float) -> float | Tensor:
    """What a finished translation's log-probability is divided by (Wu et al., 2016)."""
    return ((5 + length) / 6) ** alpha


def length_limit(model: Transformer, source: list[int], extra: int = EXTRA_TOKENS) -> int:
    """The most tokens that a search writes for this source, counting EOS."""
    return min(len(source) + extra, model.config.max_positions)


def greedy_search(model: Transformer, source: list[int], extra: int = EXTRA_TOKENS) -> list[int]:
    """Take the likeliest token, again and again. No batch and no cache: the plain reference.

    The source and the result are token ids, with neither BOS nor EOS.
    """
    device = model.embedding.weight.device
    tokens = torch.tensor([[*source, EOS]], device=device)
    target = [BOS]
    with evaluating(model):
        memory = model.encode(tokens)
        for _ in range(length_limit(model, source, extra)):
            y = model.decode(torch.tensor([target], device=device), memory, padding_mask(tokens))
            logits = model.embedding.logits(y[0, -1])
            logits[NEVER_WRITTEN] = -math.inf
            token = int(logits.argmax())
            if token == EOS:
                break
            target.append(token)
    return target[1:]


def beam_search(
    model: Transformer,
    sources: Sequence[list[int]],
    beam: int = 4,
    alpha: float = 0.6,
    extra: int = EXTRA_TOKENS,
) -> list[list[int]]:
    """For each source, the best translation found by keeping `beam` candidates at every step.

    A candidate that ends takes its place in the beam with it, so a beam of 1 is greedy search.
    Among those that end, the best has the highest log-probability / length_penalty.
    """
    if not sources:
        return []
    device = model.embedding.weight.device
    results: list[list[int]] = [[] for _ in sources]
    # These have one row for each sentence that is still being translated.
    index = torch.arange(len(sources), device=device)
    limit = torch.tensor([length_limit(model, s, extra) for s in sources], device=device)
    places = torch.full_like(index, beam)
    best = torch.full_like(index, -math.inf, dtype=torch.float32)
    log_p = torch.zeros(len(sources), 1, device=device)  # (batch, beams); −∞ is an empty place
    tokens = torch.full((len(sources), 1, 1), BOS, device=device)  # (batch, beams, length)

    with evaluating(model), torch.inference_mode(), fast.fast_linears(model):
        decoder = start_decoder(model, pad([[*source, EOS] for source in sources]).to(device))
        while len(index):
            log_p, parents, new = extend(log_p, decoder.step(tokens[:, :, -1]), beam)
            log_p[torch.arange(log_p.size(1), device=device) >= places[:, None]] = -math.inf
            tokens = torch.cat([tokens.take_along_dim(parents[..., None], 1), new[..., None]], 2)
            decoder.follow(parents)

            length = decoder.position
            ended = ((new == EOS) | (limit == length)[:, None]) & log_p.isfinite()
            score, which = (log_p.where(ended, -math.inf) / length_penalty(length, alpha)).max(1)
            better = score > best
            winners = tokens[better, which[better], 1:]
            for i, ids in zip(index[better].tolist(), winners.tolist(), strict=True):
                results[i] = ids[:-1] if ids[-1] == EOS else ids
            best, places = best.maximum(score), places - ended.sum(1)
            log_p[ended] = -math.inf

            # A log-probability can only fall, so this is the most that a candidate can yet score.
            hopeful = log_p.amax(1) / length_penalty(limit, alpha) > best
            if not hopeful.all():
                rows = fill_gaps(hopeful)
                decoder.keep(rows)
                index, limit, places, best = index[rows], limit[rows], places[rows], best[rows]
                log_p, tokens = log_p[rows], tokens[rows]
    return results


def extend(log_p: Tensor, logits: Tensor, beam: int) -> tuple[Tensor, Tensor, Tensor]:
    """The `beam` likeliest ways to add one token to one of a sentence's candidates, best first.

    log_p is (batch, beams) and logits is (batch, beams, vocab_size). Returns each way's
    log-probability, the candidate that it continues, and its new token. Overwrites `logits`.
    """
    logits = logits.float()
    next_log_p = torch.log_softmax(logits, dim=-1, out=logits)  # in place: it is megabytes large
    next_log_p[..., NEVER_WRITTEN] = -math.inf
    totals = next_log_p.add_(log_p[..., None]).flatten(1)
    log_p, chosen = fast.top_k(totals, min(beam, totals.size(1)))
    vocab_size = logits.size(-1)
    return log_p, chosen // vocab_size, chosen % vocab_size
