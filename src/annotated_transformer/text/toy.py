"""A toy English→German corpus from a small grammar, with the true alignment of every pair.

English keeps its verbs together after the subject. German puts the verb that agrees with the
subject second, or last after "weil" and "dass", and any other verb at the end of the clause.
The shipped model has seen the first 1,000 training pairs, so the pairs must not change.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from annotated_transformer.text import toy_words as lexicon
from annotated_transformer.text.alignment import AlignedPair, Dice, Splits, Unit, align, words
from annotated_transformer.text.corpus import Corpus

__all__ = ["AlignedPair", "aligned_pairs", "toy_corpus", "words"]


class Subject(NamedTuple):
    units: list[Unit]
    form: int  # which form of the verb agrees: 0 ich, 1 du, 2 er, 3 wir, 4 sie (plural)
    female: bool


class Clause(NamedTuple):
    subject: list[Unit]
    finite: Unit  # the verb that agrees with the subject
    rest: Sequence[Unit] = ()
    nonfinite: Sequence[Unit] = ()  # an infinitive or a participle

    def english(self) -> list[Unit]:
        return [*self.subject, self.finite, *self.nonfinite, *self.rest]

    def verb_second(self) -> list[Unit]:
        return [*self.subject, self.finite, *self.rest, *self.nonfinite]

    def verb_first(self) -> list[Unit]:
        return [self.finite, *self.subject, *self.rest, *self.nonfinite]

    def verb_last(self) -> list[Unit]:
        return [*self.subject, *self.rest, *self.nonfinite, self.finite]


def toy_corpus() -> Corpus:
    """6,000 pairs to train on, 300 to validate and 300 to test. No sentence comes twice."""
    return _splits().corpus("toy", ("en", "de"))


def aligned_pairs(split: str = "train") -> list[AlignedPair]:
    """The pairs of "train", "val" or "test", in the corpus's order, with their links."""
    return list(_splits()[split])


@functools.cache
def _splits() -> Splits:
    dice = Dice(seed=2017)
    students = []
    for english, german, form in lexicon.PRONOUNS:
        subject = Subject([Unit(english, german)], form, english in lexicon.FEMALE)
        role = _profession(subject, lexicon.PROFESSIONS[0], adjective=None)
        students.append(_statement(Clause(subject.units, Unit(*lexicon.BE[form]), role)))
    return Splits(lambda: _sentence(dice), students, total=6600)


def _sentence(dice: Dice) -> AlignedPair:
    kind = dice.pick(["being"] * 5 + ["doing"] * 6 + ["adverb", "because"] * 3 + ["that", "ask"])
    stop, comma = Unit(".", "."), Unit("", ",")
    if kind == "being":
        return _statement(_being(dice, _subject(dice, pronouns=0.8)))
    if kind == "doing":
        return _statement(_doing(dice, _subject(dice, pronouns=0.3), places=0.3))
    if kind == "adverb":  # the adverb takes first place, so the subject moves behind the verb
        adverb, clause = Unit(*dice.pick(lexicon.ADVERBS)), _doing(dice, _subject(dice), places=0.2)
        return align([adverb, *clause.english(), stop], [adverb, *clause.verb_first(), stop])
    if kind == "ask":
        subject, mark = _subject(dice), Unit("?", "?")
        clause = _being(dice, subject) if dice.chance(0.4) else _doing(dice, subject, auxiliary=1)
        english = [clause.finite, *clause.subject, *clause.nonfinite, *clause.rest]
        return align([*english, mark], [*clause.verb_first(), mark])
    if kind == "that":
        subject, link = _subject(dice), Unit("that", "dass")
        main = Clause(subject.units, Unit(*dice.pick([lexicon.KNOW, lexicon.THINK])[subject.form]))
    else:
        main, link = _any_clause(dice), Unit("because", "weil")
    clause = _any_clause(dice)
    return align(
        [*main.english(), link, *clause.english(), stop],
        [*main.verb_second(), comma, link, *clause.verb_last(), stop],
    )


def _statement(clause: Clause) -> AlignedPair:
    stop = Unit(".", ".")
    return align([*clause.english(), stop], [*clause.verb_second(), stop])


def _any_clause(dice: Dice) -> Clause:
    subject = _subject(dice, pronouns=0.6)
    return _being(dice, subject) if dice.chance(0.35) else _doing(dice, subject)


def _being(dice: Dice, subject: Subject) -> Clause:
    """I am a student; she is not tired."""
    if dice.chance(0.6):
        adjective = dice.pick(lexicon.SKILLED) if dice.chance(0.35) else None
        rest = _profession(subject, dice.pick(lexicon.PROFESSIONS), adjective)
    else:
        degree = dice.pick([[], [], [Unit("very", "sehr")], [Unit("not", "nicht")]])
        rest = [*degree, Unit(*dice.pick(lexicon.STATES))]
    return Clause(subject.units, Unit(*lexicon.BE[subject.form]), rest)


def _doing(dice: Dice, subject: Subject, places: float = 0, auxiliary: float = 0.4) -> Clause:
    """I see the dog; I can see the dog; I have seen the dog in the park."""
    verb, form = dice.pick(lexicon.VERBS), subject.form
    rest = _noun_phrase(dice, dice.pick(verb.objects), verb.case) if verb.objects else []
    if dice.chance(places):
        rest += [Unit(*unit) for unit in dice.pick(lexicon.PLACES)]
    if not dice.chance(auxiliary):
        return Clause(subject.units, Unit(verb.english[form == 2], verb.german[form]), rest)
    if dice.chance(0.3):
        participle = Unit(verb.english[2], verb.german[5])
        return Clause(subject.units, Unit(*lexicon.HAVE[form]), rest, [participle])
    infinitive = Unit(verb.english[0], verb.german[3])
    return Clause(subject.units, Unit(*dice.pick(lexicon.MODALS)[form]), rest, [infinitive])


def _subject(dice: Dice, pronouns: float = 0.5) -> Subject:
    if dice.chance(pronouns):
        english, german, form = dice.pick(lexicon.PRONOUNS)
        return Subject([Unit(english, german)], form, english in lexicon.FEMALE)
    noun = dice.pick(lexicon.PEOPLE)
    units = _noun_phrase(dice, noun, "nominative", definite=0.8)
    return Subject(units, 4 if noun.gender == "p" else 2, noun.english in lexicon.FEMALE)


def _noun_phrase(dice: Dice, noun: lexicon.Noun, case: str, definite: float = 0.5) -> list[Unit]:
    if noun in lexicon.PEOPLE + lexicon.ANIMALS:
        adjectives = lexicon.LIVING
    else:
        adjectives = lexicon.LOOKS if noun in lexicon.THINGS else lexicon.SIZES
    adjective = dice.pick(adjectives) if dice.chance(0.35) else None
    is_definite = noun.gender == "p" or dice.chance(definite)
    unit = Unit(noun.english, getattr(noun, case))
    return _decline(unit, noun.gender, case, is_definite, adjective)


def _profession(subject: Subject, forms: list[str], adjective: list[str] | None) -> list[Unit]:
    english, *german = forms
    if subject.form < 3:
        noun, gender = Unit(english, german[subject.female]), "f" if subject.female else "m"
        return _decline(noun, gender, "nominative", False, adjective)
    plural = Unit(english + "s", german[2 + subject.female])  # a plural takes no "a"
    return [_inflect(adjective, "e"), plural] if adjective else [plural]


def _decline(
    noun: Unit, gender: str, case: str, definite: bool, adjective: list[str] | None
) -> list[Unit]:
    """Article, adjective and noun. Gender, case and the article decide the adjective's ending."""
    forms = lexicon.DECLENSION[case][gender].split()
    article, ending = forms[:2] if definite else forms[2:]
    units = [_inflect(adjective, ending), noun] if adjective else [noun]
    indefinite = "an" if units[0].source[0] in "aeiou" else "a"
    return [Unit("the" if definite else indefinite, article), *units]


def _inflect(adjective: list[str], ending: str) -> Unit:
    english, german = adjective
    return Unit(english, german.removesuffix("e") + ending)
