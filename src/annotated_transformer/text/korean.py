"""A small English→Korean corpus from a grammar, with the true alignment of every pair.

The Korean is model-written, in the plain written style. English says who, does what, to what,
where, when. Korean says who, when, where, to what, and only then does what. A particle on each
noun shows its role, and takes one of two forms by whether the noun ends in a consonant.
"""

import functools
import unicodedata

from annotated_transformer.text.alignment import AlignedPair, Dice, Splits, Unit, align, rows
from annotated_transformer.text.corpus import Corpus

PRONOUNS = rows("I 나, we 우리, he 그, she 그녀")
PEOPLE = rows("""student 학생, teacher 선생님, doctor 의사, child 아이, singer 가수, cook 요리사,
    boy 소년, girl 소녀, farmer 농부, painter 화가""")
ANIMALS = rows("dog 개, cat 고양이, bird 새, horse 말, rabbit 토끼")
THINGS = rows("bag 가방, hat 모자, ball 공, chair 의자, umbrella 우산, bicycle 자전거")
TEXTS = rows("book 책, letter 편지, novel 소설, poem 시")
FOODS = rows("apple 사과, banana 바나나, egg 달걀, tomato 토마토, potato 감자")
ADJECTIVES = rows("small 작은, big 큰, good 좋은")
MANNERS = rows("happy 행복한, kind 친절한, tired 피곤한")
PLACES = rows("park 공원, library 도서관, garden 정원, kitchen 부엌, classroom 교실")

# The English forms, the Korean present and past, and what the verb is done to.
VERBS = [
    ("see sees saw 본다 보았다", PEOPLE + ANIMALS + THINGS),
    ("meet meets met 만난다 만났다", PEOPLE),
    ("help helps helped 돕는다 도왔다", PEOPLE),
    ("draw draws drew 그린다 그렸다", ANIMALS + FOODS),
    ("find finds found 찾는다 찾았다", ANIMALS + THINGS),
    ("buy buys bought 산다 샀다", THINGS + FOODS),
    ("sell sells sold 판다 팔았다", THINGS + FOODS),
    ("read reads read 읽는다 읽었다", TEXTS),
    ("write writes wrote 쓴다 썼다", TEXTS),
    ("eat eats ate 먹는다 먹었다", FOODS),
]


def korean_corpus() -> Corpus:
    """3,000 pairs to train on, 150 to validate and 150 to test. No sentence comes twice."""
    return _splits().corpus("korean", ("en", "ko"))


def aligned_pairs(split: str = "train") -> list[AlignedPair]:
    """The pairs of "train", "val" or "test", in the corpus's order, with their links."""
    return list(_splits()[split])


@functools.cache
def _splits() -> Splits:
    dice = Dice(seed=1443)
    subject, copula, stop = Unit("I", "나는"), Unit("am a student", "학생이다"), Unit(".", ".")
    first = align([subject, copula, stop], [subject, copula, stop])
    return Splits(lambda: _sentence(dice), [first], total=3300)


def _sentence(dice: Dice) -> AlignedPair:
    stop = Unit(".", ".")
    if dice.chance(0.3):
        english, korean = dice.pick(PRONOUNS)
        subject = [Unit(english, _with_particle(korean, "은", "는"))]
    else:
        subject = _noun_phrase(dice, dice.pick(PEOPLE), "the", "은", "는")
    who = subject[-1].source
    if who != "we" and dice.chance(0.1):  # "is a" is an ending on the noun: 학생 + 이다
        english, korean = dice.pick([noun for noun in PEOPLE if noun[0] != who])
        copula = Unit(f"{'am' if who == 'I' else 'is'} a {english}", korean + "이다")
        return align([*subject, copula, stop], [*subject, copula, stop])

    forms, objects = dice.pick(VERBS)
    plain, third_person, past, korean_present, korean_past = forms.split()
    if dice.chance(0.3):  # always with "yesterday", or "I read" would have two translations
        verb, when = Unit(past, korean_past), [Unit("yesterday", "어제")]
    else:
        verb = Unit(plain if who in ("I", "we") else third_person, korean_present)
        when = [Unit("today", "오늘")] if dice.chance(0.2) else []
    what = _noun_phrase(dice, dice.pick(objects), "a", "을", "를")
    english, korean = dice.pick(PLACES)
    where = [Unit(f"in the {english}", korean + "에서")] if dice.chance(0.4) else []
    return align(
        [*subject, verb, *what, *where, *when, stop], [*subject, *when, *where, *what, verb, stop]
    )


def _noun_phrase(dice: Dice, noun: list[str], article: str, *particles: str) -> list[Unit]:
    units = [Unit(noun[0], _with_particle(noun[1], *particles))]
    if dice.chance(0.3):
        units.insert(0, Unit(*dice.pick(MANNERS if noun in PEOPLE else ADJECTIVES)))
    if article == "a" and units[0].source[0] in "aeiou":
        article = "an"
    return [Unit(article, ""), *units]  # Korean has no articles


def _with_particle(noun: str, after_consonant: str, after_vowel: str) -> str:
    letters = unicodedata.normalize("NFD", noun[-1])  # a third letter is a final consonant
    return noun + (after_consonant if len(letters) == 3 else after_vowel)
