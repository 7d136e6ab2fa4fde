"""`check`: try an answer beside the solution, and if they part, beside each usual mistake."""

import inspect
import itertools
import traceback
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import torch

from ._slips import common_mistakes, diagnose_error
from .catalogue import PREFIX, find
from .differences import after, kind
from .exercise import Answer, Case, Exercise, Mistake
from .outcome import Outcome, alike, attempt, fault, named_arguments, tensors_in
from .wording import say


@dataclass(frozen=True, repr=False)
class Verdict:
    """The result of a check. `diagnoses` holds the usual mistakes that were recognised."""

    name: str
    status: Literal["passed", "failed", "blank"]
    message: str
    diagnoses: tuple[str, ...] = ()
    waits_for: str = ""  # an earlier answer that this one calls, and that is still blank

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"{self.name}: {self.message}"


def check(name: str, answer: Answer) -> Verdict:
    """Judge the function `answer` by what it does. The caller's random state is left as it was."""
    exercise = find(name)
    if not callable(answer):
        advice = say(
            "Pass the function itself, without calling it. This is {kind}.", kind=kind(answer)
        )
        return Verdict(name, "failed", advice)
    # Leaving inference mode also switches gradients on, inside a caller's `torch.no_grad()`.
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        torch.default_generator.manual_seed(0)
        return judge(exercise, answer, exercise.cases())


def judge(exercise: Exercise, answer: Answer, cases: list[Case]) -> Verdict:
    name = exercise.name
    actual = [attempt(exercise, answer, case) for case in cases]
    errors = [outcome.error for outcome in actual if outcome.error is not None]
    if len(errors) == len(cases) and all(isinstance(e, NotImplementedError) for e in errors):
        return blank_verdict(exercise, errors[0])

    for i, case in enumerate(cases):
        expected = attempt(exercise, exercise.solution, case)
        if not alike(actual[i], expected, exercise.tolerance):
            # The failing case goes first, because it rules out most mistakes at once.
            trials = list(zip(cases, actual, strict=True))
            diagnoses = _diagnose(exercise, trials[i:] + trials[:i])
            message = failure_message(exercise, answer, case, actual[i], expected, diagnoses)
            return Verdict(name, "failed", message, diagnoses)
    message = say("Right on all {count} inputs.", count=len(cases))
    returned = {x.dtype for outcome in actual for x in tensors_in(outcome.value)}
    if torch.float64 in returned - {x.dtype for x in tensors_in(expected.value)}:
        message += " " + say(
            "But the result is float64, as NumPy makes it, and PyTorch's layers take float32."
            " The capstone converts it. In a model of your own, call `.float()`."
        )
    if any(outcome.was_float for outcome in actual):
        message += " " + say(
            "But the result is a plain number, which carries no gradient. To train with it, leave"
            " out `.item()`."
        )
    return Verdict(name, "passed", message)


def _diagnose(exercise: Exercise, trials: list[tuple[Case, Outcome]]) -> tuple[str, ...]:
    """What to tell the reader, from the best evidence there is. The first trial is a failure."""
    mistakes, error = recognise(exercise, trials), trials[0][1].error
    if not mistakes and error is not None:
        if diagnoses := diagnose_error(error):
            return tuple(map(say, diagnoses))
        # A wrong shape may broadcast on some inputs, to numbers that depend on how the rest is
        # written. The same exception, on the same inputs, is then evidence enough.
        singles = [[mistake] for mistake in [*exercise.mistakes, *common_mistakes(exercise)]]
        mistakes = _first(exercise, singles, trials, _raises_alike)
    return tuple(dict.fromkeys(say(mistake.diagnosis) for mistake in mistakes))


def recognise(exercise: Exercise, trials: list[tuple[Case, Outcome]]) -> Sequence[Mistake]:
    """The usual mistake, or else the two together, that would explain every outcome."""
    own, common = exercise.mistakes, common_mistakes(exercise)
    singles = [[mistake] for mistake in [*own, *common]]
    # A common mistake replaces a whole line, so in a pair it has to be made first.
    pairs = [*itertools.combinations(own, 2), *itertools.product(common, [*common, *own])]
    return _first(exercise, [*singles, *pairs], trials, explains)


def _first(
    exercise: Exercise,
    choices: Sequence[Sequence[Mistake]],
    trials: list[tuple[Case, Outcome]],
    fits: Callable[[Exercise, Answer, list[tuple[Case, Outcome]]], bool],
) -> Sequence[Mistake]:
    """The first choice of mistakes with which the solution fits the trials."""
    for mistakes in choices:
        try:
            suspect = exercise.build(*mistakes)
        except LookupError:  # both edit the same words
            continue
        with warnings.catch_warnings(action="ignore"):  # they would not be about the answer
            if fits(exercise, suspect, trials):
                return mistakes
    return ()


def _raises_alike(exercise: Exercise, suspect: Answer, trials: list[tuple[Case, Outcome]]) -> bool:
    return all(
        repr(attempt(exercise, suspect, case).error) == repr(outcome.error)
        for case, outcome in trials
    )


def explains(exercise: Exercise, suspect: Answer, trials: list[tuple[Case, Outcome]]) -> bool:
    """Whether the suspect does as the answer did. The first trial is one that the answer failed."""
    for i, (case, outcome) in enumerate(trials):
        suspected = attempt(exercise, suspect, case)
        if not alike(outcome, suspected, exercise.tolerance):
            return False
        # That both raise proves little, unless they raise the same thing.
        if i == 0 and repr(outcome.error) != repr(suspected.error):
            return False
    return True


def blank_verdict(exercise: Exercise, error: BaseException) -> Verdict:
    raiser = traceback.extract_tb(error.__traceback__)[-1].name
    if raiser.removeprefix(PREFIX) in exercise.helpers:
        text = say("Waiting for {name}, which it calls and which is not written yet.", name=raiser)
        return Verdict(exercise.name, "blank", text, waits_for=raiser)
    text = say("Not written yet. Put your code in the place of `raise NotImplementedError`.")
    return Verdict(exercise.name, "blank", text)


def error_message(exercise: Exercise, answer: Answer, error: BaseException) -> str:
    """The exception, and the last line of the answer's own file that it passed through."""
    raised = f"{type(error).__name__}: {error}".removesuffix(": ")
    text = say("Your function raised {error}", error=raised)
    frames = traceback.extract_tb(error.__traceback__)
    file = answer.__code__.co_filename if inspect.isfunction(answer) else None
    own = [frame for frame in frames if frame.filename == file]
    if own and own[-1].line:
        text += "\n  " + say("line {number}: {code}", number=own[-1].lineno, code=own[-1].line)
    elif isinstance(error, TypeError) and not own:  # the call itself was refused
        text += "\n" + say("It should begin: {code}", code=exercise.stub().splitlines()[0])
    return text


def failure_message(
    exercise: Exercise,
    answer: Answer,
    case: Case,
    actual: Outcome,
    expected: Outcome,
    diagnoses: tuple[str, ...],
) -> str:
    """What is wrong, and then the evidence."""
    if diagnoses:
        lines = [f" {say('Also:')} ".join(diagnoses)]
    elif actual.error is not None:
        lines = [error_message(exercise, answer, actual.error)]
    else:
        lines = [str(fault(actual, expected, exercise.tolerance))]
    if exercise.uses and not diagnoses:
        names = ", ".join(exercise.helpers)
        lines.append(say("If it calls your {names}, check those first.", names=names))
    lines.append(say("The smallest input that shows it:"))
    lines += [
        after(f"  {name} = ", value) for name, value in named_arguments(exercise, case).items()
    ]
    lines.append(after("  " + say("expected = "), expected.value))
    if actual.error is None:
        lines.append(after("  " + say("yours = "), actual.value))
    elif diagnoses:
        lines.append(error_message(exercise, answer, actual.error))
    return "\n".join(lines)
