"""From next-token probabilities to a translation (§6.1)."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from annotated_transformer.inference import fast
from annotated_transformer.inference.cache import BeamCache
from annotated_transformer.inference.growing import fill_gaps
from annotated_transformer.inference.mode import evaluating
from annotated_transformer.limits import EXTRA_TOKENS
from annotated_transformer.model import Transformer
from annotated_transformer.notices import to_stderr
from annotated_transformer.text.batches import pad
from annotated_transformer.text.tokenizer import BOS, EOS, NEVER_WRITTEN

Found = tuple[float, list[int]]  # a translation's score, and its tokens after BOS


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
    return plain_beam_search(model, source, beam=1, extra=extra)


def plain_beam_search(
    model: Transformer,
    source: list[int],
    beam: int = 4,
    alpha: float = 0.6,
    extra: int = EXTRA_TOKENS,
) -> list[int]:
    """The best of `plain_candidates`."""
    return _best(plain_candidates(model, source, beam, alpha, extra))


def _best(found: list[Found]) -> list[int]:
    return [token for _, tokens in found[:1] for token in tokens if token != EOS]


def plain_candidates(
    model: Transformer, source: list[int], beam: int, alpha: float, extra: int = EXTRA_TOKENS
) -> list[Found]:
    """The translations found by keeping `beam` candidates at every step, best first.

    A candidate that ends takes its place in the beam with it, so a beam of 1 is greedy search.
    """
    device, limit = model.embedding.weight.device, length_limit(model, source, extra)
    live: list[tuple[float, list[int]]] = [(0.0, [BOS])]  # log-probability, tokens
    finished: list[Found] = []
    while live:
        sources = torch.tensor([[*source, EOS]] * len(live), device=device)
        targets = torch.tensor([tokens for _, tokens in live], device=device)
        with evaluating(model):
            log_p = model(sources, targets)[:, -1].float().log_softmax(dim=-1).cpu()
        log_p[:, NEVER_WRITTEN] = -math.inf
        totals = torch.tensor([so_far for so_far, _ in live])[:, None] + log_p  # (live, vocab_size)
        likeliest = totals.flatten().topk(min(beam - len(finished), totals.numel()))
        parents, live = live, []
        for total, index in zip(likeliest.values.tolist(), likeliest.indices.tolist(), strict=True):
            parent, token = divmod(index, totals.size(1))
            tokens = [*parents[parent][1], token]
            if token == EOS or len(tokens) > limit:
                finished.append((total / length_penalty(len(tokens) - 1, alpha), tokens[1:]))
            elif total > -math.inf:
                live.append((total, tokens))
    return sorted(finished, reverse=True)


def beam_search(
    model: Transformer,
    sources: Sequence[list[int]],
    beam: int = 4,
    alpha: float = 0.6,
    extra: int = EXTRA_TOKENS,
    notify: Callable[[str], None] = to_stderr,
) -> list[list[int]]:
    """`plain_beam_search` of each source, but in one batch and with a cache."""
    return [_best(found) for found in candidates(model, sources, beam, alpha, 1, extra, notify)]


def candidates(
    model: Transformer,
    sources: Sequence[list[int]],
    beam: int,
    alpha: float,
    n: int,
    extra: int = EXTRA_TOKENS,
    notify: Callable[[str], None] = to_stderr,
) -> list[list[Found]]:
    """The first `n` of each source's `plain_candidates`, in one batch and with a cache.

    A changed model may not take a cache, or may give other numbers with one. Then this says so
    and uses the plain search, which raises any error that is the model's own.
    """
    if not sources:
        return []
    with evaluating(model):
        try:
            if (results := _cached_search(model, sources, beam, alpha, n, extra)) is not None:
                return results
            why = "gives other numbers with a cache"
        except Exception as error:
            why = f"fails with a cache ({error!r})"
    results = [plain_candidates(model, source, beam, alpha, extra)[:n] for source in sources]
    notify(f"This model {why}, so the slower plain search is used.")
    return results


def _same_step(model: Transformer, source: list[int], beams: Tensor, logits: Tensor) -> bool:
    """Whether the plain model gives these logits after each of the beams, (beams, length)."""
    sources = torch.tensor([[*source, EOS]] * len(beams), device=beams.device)
    rounding = 10 * torch.finfo(logits.dtype).eps ** 0.5
    return torch.allclose(model(sources, beams)[:, -1], logits, atol=rounding, rtol=1e-4)


def _same_total(model: Transformer, source: list[int], target: list[int], log_p: float) -> bool:
    """Whether one plain pass over a whole translation gives it this log-probability."""
    device = model.embedding.weight.device
    tokens = torch.tensor([[BOS, *target]], device=device)
    logits = model(torch.tensor([[*source, EOS]], device=device), tokens[:, :-1])
    plain = logits.float().log_softmax(dim=-1).gather(-1, tokens[:, 1:, None]).sum().item()
    rounding = (torch.finfo(logits.dtype).eps * len(target)) ** 0.5
    return math.isclose(plain, log_p, abs_tol=rounding, rel_tol=1e-4)


def _cached_search(
    model: Transformer, sources: Sequence[list[int]], beam: int, alpha: float, n: int, extra: int
) -> list[list[Found]] | None:
    """Each source's `n` best translations. None if the plain model disagrees."""
    device = model.embedding.weight.device
    found: list[list[Found]] = [[] for _ in sources]
    to_beat = torch.full([len(sources), n], -math.inf, device=device)  # the n best scores so far
    # These have one row for each sentence that is still being translated.
    source = pad([[*source, EOS] for source in sources]).to(device)
    index = torch.arange(len(sources), device=device)
    limit = torch.tensor([length_limit(model, s, extra) for s in sources], device=device)
    places = torch.full_like(index, beam)
    log_p = torch.zeros(len(sources), 1, device=device)  # (batch, beams); −∞ is an empty place
    tokens = torch.full((len(sources), 1, 1), BOS, device=device)  # (batch, beams, length)

    cache = BeamCache(source)
    while len(index):
        logits = model(source, tokens[:, :, -1], cache=cache)
        if tokens.size(2) == 2:  # the first step with several beams; try the most padded sentence
            row = int(limit.argmin())
            if not _same_step(model, sources[int(index[row])], tokens[row], logits[row]):
                return None
        log_p, parents, new = extend(log_p, logits, beam)
        log_p[torch.arange(log_p.size(1), device=device) >= places[:, None]] = -math.inf
        tokens = torch.cat([tokens.take_along_dim(parents[..., None], 1), new[..., None]], 2)
        cache.follow(parents)

        length = tokens.size(2) - 1
        ended = ((new == EOS) | (limit == length)[:, None]) & log_p.isfinite()
        if ended.any():
            scores = log_p.where(ended, -math.inf) / length_penalty(length, alpha)
            owners = index[:, None].expand_as(ended)[ended].tolist()
            for i, score, ids in zip(owners, scores[ended].tolist(), tokens[ended].tolist()):
                found[i].append((score, ids[1:]))
            to_beat[index] = torch.cat([to_beat[index], scores], dim=1).topk(n).values
            places = places - ended.sum(1)
            log_p[ended] = -math.inf

        # A log-probability can only fall, so this is the most that a candidate can yet score.
        hopeful = log_p.amax(1) / length_penalty(limit, alpha) > to_beat[index, -1]
        if not hopeful.all():
            rows = fill_gaps(hopeful)
            cache.keep(rows)
            source, index, limit, places = source[rows], index[rows], limit[rows], places[rows]
            log_p, tokens = log_p[rows], tokens[rows]

    found = [sorted(each, reverse=True)[:n] for each in found]
    i = max(range(len(sources)), key=lambda i: len(_best(found[i])))  # it has been everywhere
    score, target = found[i][0]
    total = score * length_penalty(len(target), alpha)
    return found if _same_total(model, sources[i], target, float(total)) else None


def extend(log_p: Tensor, logits: Tensor, beam: int) -> tuple[Tensor, Tensor, Tensor]:
    """The `beam` likeliest ways to add one token to one of a sentence's candidates, best first.

    log_p is (batch, beams) and logits is (batch, beams, vocab_size). Returns each way's
    log-probability, the candidate that it continues, and its new token.
    """
    next_log_p = logits.float().log_softmax(dim=-1)
    next_log_p[..., NEVER_WRITTEN] = -math.inf
    totals = next_log_p.add_(log_p[..., None]).flatten(1)
    log_p, chosen = fast.top_k(totals, min(beam, totals.size(1)))
    vocab_size = logits.size(-1)
    return log_p, chosen // vocab_size, chosen % vocab_size
