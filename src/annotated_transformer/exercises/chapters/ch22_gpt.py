"""Exercises of chapter 22: a language model's loss, and two ways to cut its probabilities."""

import torch
from torch import Tensor

from ..exercise import Exercise, Mistake
from ..inputs import numbers, traced


def next_token_loss(logits: Tensor, tokens: Tensor) -> Tensor:
    """logits is (batch, n, vocab_size), and tokens is (batch, n). Returns one number."""
    log_p = logits[:, :-1].log_softmax(dim=-1)
    right = tokens[:, 1:]
    return -log_p.gather(-1, right[..., None]).mean()


NEXT_TOKEN_LOSS = Exercise(
    next_token_loss,
    chapter=22,
    title="The text is its own answer",
    task="A language model has read `tokens`, and returned `logits`. Return the mean cross-entropy"
    " of its predictions. There is no padding, and 0 is a token like any other.",
    hints=[
        "The logits at position i are a guess at the token at position i + 1.",
        "Nobody predicts the first token, and the last prediction has no answer. So n tokens give"
        " n − 1 losses.",
    ],
    cases=lambda: [
        (numbers(1, 2, 3), torch.tensor([[2, 0]])),
        (numbers(1, 3, 3), torch.tensor([[0, 2, 1]])),
        (traced(2, 5, 7), torch.randint(7, (2, 5))),
        (100 * numbers(3, 70, 4), torch.randint(4, (3, 70))),
    ],
    mistakes=[
        Mistake(
            "tokens[:, 1:]",
            "tokens[:, :-1]",
            "Each position is asked for its own token, which it can simply copy. Ask for the next.",
        ),
        Mistake(
            "logits[:, :-1].log_softmax(dim=-1)\n    right = tokens[:, 1:]",
            "logits.log_softmax(dim=-1)\n    right = tokens",
            "Nothing is shifted, so the model would learn to repeat its input.",
        ),
        Mistake(
            "logits[:, :-1].log_softmax(dim=-1)\n    right = tokens[:, 1:]",
            "logits[:, 1:].log_softmax(dim=-1)\n    right = tokens[:, :-1]",
            "You shift the wrong way: each position is asked for the token before it.",
        ),
        Mistake(".mean()", ".sum()", "You add the losses up. Take their mean."),
        Mistake("-log_p", "log_p", "The sign is wrong. A loss is minus the log-probability."),
        Mistake(
            "right[..., None])",
            "right[..., None])[right != 0]",
            "You skip the targets that are 0, as `ignore_index=0` does. Here 0 is a real token.",
        ),
        Mistake(
            ".log_softmax(",
            ".softmax(dim=-1).log_softmax(",
            "The softmax is taken twice. `cross_entropy` takes its own, so give it the logits.",
        ),
        Mistake(
            "log_softmax(dim=-1)",
            "softmax(dim=-1).log()",
            "A very unlikely token's probability rounds to 0, and its logarithm is infinite. Use"
            " `log_softmax`.",
        ),
        Mistake(
            "log_softmax(dim=-1)",
            "softmax(dim=-1)",
            "You average the probabilities themselves. Take their logarithms first.",
        ),
        Mistake(
            ".log_softmax(dim=-1)",
            "",
            "You use the logits as if they were log-probabilities, as `nll_loss` does. Take"
            " `log_softmax` first.",
        ),
        Mistake(
            "log_softmax(dim=-1)",
            "log_softmax(dim=1)",
            "Your softmax runs over the positions. It belongs on the last axis, the vocabulary.",
        ),
        Mistake(
            ".mean()",
            ".sum() / tokens.numel()",
            "You divide by the number of tokens. n tokens give only n − 1 losses.",
        ),
        Mistake(
            ".mean()",
            ".sum() / len(tokens)",
            "You add up the losses of each text. Take one mean over all the predictions.",
        ),
    ],
    takes_float=True,
)


def top_k_probabilities(logits: Tensor, k: int, temperature: float) -> Tensor:
    """logits is (..., vocab_size), with no ties. Returns probabilities of the same shape."""
    logits = logits / temperature
    lowest_kept = logits.topk(k).values[..., -1:]
    return logits.masked_fill(logits < lowest_kept, -torch.inf).softmax(dim=-1)


TOP_K_PROBABILITIES = Exercise(
    top_k_probabilities,
    chapter=22,
    title="Temperature and top-k",
    task="Apply the temperature, which is above 0, and keep the k likeliest tokens of each row."
    " The others get a probability of exactly 0.",
    hints=[
        "`logits.topk(k).values` holds each row's k largest logits, the largest first.",
        "Hide the other logits as chapter 6 hid scores, and only then take the softmax.",
    ],
    cases=lambda: [
        (torch.tensor([1.0, 2.0, 0.0]), 2, 1.0),
        (torch.tensor([-1.0, 0.5, -2.0, 1.0]), 3, 2.0),
        (torch.randn(3, 3), 3, 0.5),
        (torch.randn(2, 3, 70), 5, 0.7),
        (200 * torch.randn(4, 6), 1, 0.1),
    ],
    mistakes=[
        Mistake(
            "logits / temperature",
            "logits * temperature",
            "You multiply by the temperature, so a high one sharpens. Divide, and it flattens.",
        ),
        Mistake("logits / temperature", "logits", "The temperature is never used."),
        Mistake("logits < lowest", "logits <= lowest", "You keep k − 1 tokens. The kth stays too."),
        Mistake(
            "-torch.inf",
            "0.0",
            "A logit of 0 still gets a share, since exp(0) is 1. Hide it with minus infinity.",
        ),
        Mistake(
            "logits.masked_fill(logits < lowest_kept, -torch.inf).softmax(dim=-1)",
            "logits.softmax(dim=-1).masked_fill(logits < lowest_kept, 0.0)",
            "You cut after the softmax, and what is left no longer adds up to 1.",
        ),
        Mistake(".softmax(dim=-1)", "", "You return the logits. Turn them into probabilities."),
        Mistake(
            "softmax(dim=-1)",
            "softmax(dim=0)",
            "Your softmax runs along the first axis. It belongs on the last, the vocabulary.",
        ),
        Mistake(
            "logits.masked_fill(logits < lowest_kept, -torch.inf)",
            "logits.topk(k).values",
            "You return the k largest alone, in sorted order. Each token keeps its place, and the"
            " others get 0.",
        ),
        Mistake(
            "[..., -1:]",
            "[..., -1]",
            "The kth logit has lost its axis, so it no longer lines up with its row. Keep the axis"
            " with `[..., -1:]`.",
        ),
        Mistake(
            "[..., -1:]",
            ".min()",
            "One threshold serves all your rows. Each row needs its own kth logit.",
        ),
        Mistake(
            "logits < lowest_kept",
            "logits < logits.amax(dim=-1, keepdim=True)",
            "You keep the likeliest token alone. `topk` puts the largest first, and the kth last.",
        ),
        Mistake(
            "logits < lowest",
            "logits >= lowest",
            "You hide the k likeliest tokens, and keep the rest. Turn the comparison round.",
        ),
    ],
)


def top_p_probabilities(p: Tensor, top_p: float) -> Tensor:
    """p is (vocab_size,): probabilities, with no ties. Returns new ones, in the same order."""
    ranked, order = p.sort(descending=True)
    before = ranked.cumsum(dim=0) - ranked  # the total of the likelier tokens
    kept = torch.zeros_like(p)
    kept[order] = ranked * (before < top_p)
    return kept / kept.sum()


UNSORTED = (
    "Reading with `[order]` shuffles again, and does not undo the sort. Write to those places:"
    " `kept[order] = ...`."
)

TOP_P_PROBABILITIES = Exercise(
    top_p_probabilities,
    chapter=22,
    title="Top-p",
    task="Keep the fewest tokens whose probabilities add up to `top_p` or more. Give the others 0,"
    " and scale what is left so that it adds up to 1.",
    hints=[
        "`p.sort(descending=True)` returns the sorted values, and the place that each came from.",
        "A token stays if the tokens that are likelier than it have not reached `top_p` yet.",
    ],
    cases=lambda: [
        (torch.tensor([0.1, 0.6, 0.3]), 0.8),
        (torch.tensor([0.15, 0.5, 0.05, 0.3]), 0.25),
        (torch.tensor([0.125, 0.5, 0.375]), 0.875),
        (torch.tensor([0.3, 0.7]), 1.0),
        (torch.randn(70).softmax(dim=0), 0.9),
    ],
    mistakes=[
        Mistake(
            "ranked.cumsum(dim=0) - ranked",
            "ranked.cumsum(dim=0)",
            "You drop the token that takes the total to top_p. It stays, or none might be left.",
        ),
        Mistake(
            "before < top_p",
            "ranked.cumsum(dim=0) <= top_p",
            "You drop the token that takes the total past top_p. It stays, or none might be left.",
        ),
        Mistake(
            "before < top_p",
            "before <= top_p",
            "When the total reaches top_p exactly, you keep one token more than is needed.",
        ),
        Mistake(
            "kept[order]", "kept[:]", "Your result is still sorted. Put each back in its place."
        ),
        Mistake(
            "kept / kept.sum()", "kept", "What is left does not add up to 1. Divide by its sum."
        ),
        Mistake("descending=True", "", "You keep the least likely tokens. Sort the largest first."),
        Mistake(
            "p.sort(descending=True)",
            "p, torch.arange(len(p))",
            "You add the tokens up in the order of the vocabulary. Sort them, the likeliest first.",
        ),
        Mistake("kept[order]", "kept[order.argsort()]", UNSORTED),
        Mistake("[order] = ranked", "[order.argsort()] = p[order.argsort()]", UNSORTED),
        Mistake(
            "[order] = ranked",
            "[:] = p",
            "Your mask is in sorted order, and `p` is not. Put the mask back in the order of `p`.",
        ),
        Mistake(
            "kept / kept.sum()",
            "kept.softmax(dim=0)",
            "These are probabilities already, and a softmax gives each 0 a share again. Divide by"
            " their sum.",
        ),
        Mistake(
            "kept / kept.sum()",
            "kept / top_p",
            "You divide by top_p, but what is left may add up to more. Divide by its sum.",
        ),
        Mistake(
            "before < top_p",
            "ranked >= top_p",
            "You compare each probability with top_p. Compare their running total.",
        ),
    ],
)
