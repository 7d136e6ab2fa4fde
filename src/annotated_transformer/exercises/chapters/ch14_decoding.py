"""Exercises of chapter 14, first part: searching for a translation."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..exercise import Case, Exercise, Mistake
from ..wording import say

NextLogits = Callable[[list[int]], Tensor]


def greedy_decode(next_logits: NextLogits, bos: int, eos: int, limit: int) -> list[int]:
    """Returns a list of at most `limit` token ids, with neither bos nor eos."""
    prefix = [bos]
    for _ in range(limit):
        token = int(next_logits(prefix).argmax())
        if token == eos:
            break
        prefix.append(token)
    return prefix[1:]


def scripted(sentence: list[int], bos: int, eos: int, limit: int, top: float = -1) -> Case:
    """A model that spells out `sentence` and then eos, and stutters on any other prefix."""
    script = [bos, *sentence, eos]

    def next_logits(prefix: list[int]) -> Tensor:
        if not isinstance(prefix, list | tuple):
            raise TypeError(say("next_logits takes a list"))
        if len(prefix) > 1000:
            raise RuntimeError(say("the prefix has over 1000 tokens: does your loop ever end?"))
        on_script = 0 < len(prefix) < len(script) and list(prefix) == script[: len(prefix)]
        logits = top - 1 - torch.arange(10.0) / 10
        logits[script[len(prefix)] if on_script else 9] = top
        return logits

    return next_logits, bos, eos, limit


GREEDY_DECODE = Exercise(
    greedy_decode,
    chapter=14,
    title="Greedy decoding",
    task="`next_logits(prefix)` takes a list of the tokens so far, starting with `bos`, and returns"
    " the logits of the next one, shaped (vocab_size,). Keep taking the likeliest token until that"
    " is `eos`, or until you have `limit` tokens.",
    hints=["The model has no memory of earlier calls. Give it the whole prefix every time."],
    cases=lambda: [
        scripted([5, 6], bos=2, eos=3, limit=5),
        scripted([], bos=2, eos=3, limit=5),
        scripted([5, 6, 7, 8], bos=2, eos=3, limit=2),
        scripted([5, 6], bos=2, eos=3, limit=2),
        scripted([3, 3, 0, 2], bos=7, eos=1, limit=9),
        scripted([5, 6], bos=2, eos=3, limit=5, top=200),  # too large for exp
        scripted([4, 5, 6] * 40, bos=2, eos=3, limit=130),
    ],
    mistakes=[
        Mistake("prefix[1:]", "prefix", "Your result still starts with bos."),
        Mistake("break", "return prefix[1:] + [eos]", "Your result still ends with eos."),
        Mistake("token == eos", "False", "You do not stop at eos, and run on to the limit."),
        Mistake(
            "next_logits(prefix)",
            "next_logits(prefix[-1:])",
            "You show the model only the last token. It needs the whole prefix.",
        ),
        Mistake(
            "range(limit)",
            "range(limit - 1)",
            "A sentence that reaches the limit comes out one token short. If you return"
            " `prefix[1:-1]`, that cuts off the last token even when it is not eos. If not, your"
            " loop stops too soon: bos does not count towards the limit.",
        ),
        Mistake(
            "next_logits(prefix)",
            "next_logits(torch.tensor(prefix))",
            "You keep the prefix as a tensor or an array. `next_logits` takes a plain list of ids,"
            " and makes the batch itself: pass `prefix.tolist()`.",
        ),
        Mistake("range(limit)", "range(limit + 1)", "You write one token more than the limit."),
    ],
)


def beam_step(log_p: Tensor, logits: Tensor, beam: int) -> tuple[Tensor, Tensor, Tensor]:
    """log_p is (candidates,) and logits is (candidates, vocab_size).

    Returns three tensors of shape (beam,), best first: the new log-probabilities, the index of
    the candidate that each continues, and the token that it adds.
    """
    vocab_size = logits.size(-1)
    totals = log_p[:, None] + logits.log_softmax(dim=-1)
    best, index = totals.flatten().topk(beam)
    return best, index // vocab_size, index % vocab_size


BEAM_STEP = Exercise(
    beam_step,
    chapter=14,
    title="One step of beam search",
    task="Each candidate has a log-probability so far, and logits for its next token. Of all the"
    " ways to add one token to one candidate, keep the `beam` likeliest. Take no notice of `eos`.",
    hints=[
        "Make the table of totals, (candidates, vocab_size). Several winners may share one row.",
        "`topk` on the flattened table gives flat indices. `//` and `%` turn them back.",
    ],
    cases=lambda: [
        (torch.tensor([-0.5, -1.0]), torch.tensor([[2.0, 1.8, 0], [5, 4.5, 4.7]]), 2),
        (torch.zeros(1), torch.randn(1, 5), 3),
        (-torch.rand(3), torch.randn(3, 3), 1),
        (torch.tensor([-900.0, -200, -201]), torch.randn(3, 7), 5),
        (torch.tensor([-1.0, -2, -3]), torch.randn(3, 2), 5),  # more places than tokens
        (torch.zeros(1), torch.tensor([[0.0, 200, 10]]), 2),
        (-torch.rand(4), 2 * torch.randn(4, 300), 4),
    ],
    mistakes=[
        Mistake(
            "log_p[:, None] + ",
            "",
            "You rank by the next token alone. A candidate's past counts too: add log_p.",
        ),
        Mistake(
            ".log_softmax(dim=-1)",
            "",
            "You add raw logits, which cannot be compared between candidates. Use log_softmax.",
        ),
        Mistake(
            "log_softmax",
            "softmax",
            "You add a probability to a log-probability. Take the logarithm first.",
        ),
        Mistake(
            "log_softmax(dim=-1)",
            "softmax(dim=-1).log()",
            "A very unlikely token's probability rounds to 0, and its logarithm is infinite. Use"
            " `log_softmax`.",
        ),
        Mistake(
            "[:, None] + ",
            "[:, None] * ",
            "You multiply logarithms. Probabilities multiply, so their logarithms add.",
        ),
        Mistake(
            "index // vocab_size, index % vocab_size",
            "index % vocab_size, index // vocab_size",
            "Candidates and tokens are swapped: the quotient is the row, the remainder the token.",
        ),
        Mistake(
            "logits.size(-1)",
            "beam",
            "You split the flat index by the beam's size. A row is vocab_size long.",
        ),
    ],
)


def best_finished(log_p: Tensor, lengths: Tensor, alpha: float) -> int:
    """log_p and lengths are (candidates,). Returns the index of the winner, an int."""
    penalty = ((5 + lengths) / 6) ** alpha
    return int((log_p / penalty).argmax())


def close_contests() -> list[Case]:
    """Each pair is decided by 0.2%, once each way, so that only the true penalty gets all right."""
    cases: list[Case] = [
        (torch.tensor([-2.0, -1.0, -3.0]), torch.tensor([4, 4, 4]), 0.6),
        (torch.tensor([-1.0, -1.1]), torch.tensor([2, 9]), 0.0),
        (torch.tensor([-1.0, -6.0]), torch.tensor([1, 7]), 1.0),  # tells a missing 5 from a 4
    ]
    for short, long, alpha in [(1, 7, 1.0), (3, 10, 0.6), (20, 70, 0.3)]:
        tie = ((5 + long) / (5 + short)) ** alpha
        for margin in (0.998, 1.002):
            cases.append((torch.tensor([-1, -tie * margin]), torch.tensor([short, long]), alpha))
    return [*cases, (torch.tensor([-9.0, -4, -5]), torch.tensor([30, 2, 13]), 1.0)]


BEST_FINISHED = Exercise(
    best_finished,
    chapter=14,
    title="The length penalty",
    task="The search has ended with several finished candidates. Choose among them by"
    " log-probability, corrected by the length penalty `((5 + length) / 6) ** alpha`.",
    hints=["Log-probabilities are negative, and the correction should favour the longer one."],
    cases=close_contests,
    mistakes=[
        Mistake(
            "log_p / penalty",
            "log_p",
            "You never favour the longer candidate. Divide each log-probability by its penalty.",
        ),
        Mistake(
            "(5 + lengths) / 6",
            "lengths",
            "You favour long candidates too much. Is the 5 missing from the penalty?",
        ),
        Mistake("argmax", "argmin", "You choose the worst. The best score is the nearest to 0."),
    ],
)
