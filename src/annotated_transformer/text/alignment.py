"""Sentence pairs whose word alignment is known, because a grammar built both sides at once."""

import random
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from annotated_transformer.text.corpus import Corpus, Pair

T = TypeVar("T")


class AlignedPair(NamedTuple):
    """A link (i, j) says that `words(source)[i]` is translated by `words(target)[j]`."""

    source: str
    target: str
    links: tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)  # two uses of "the" in a sentence are two different units
class Unit:
    """Words that translate each other, such as "in the" and "im". One side may be empty."""

    source: str
    target: str


def words(sentence: str) -> list[str]:
    """The words of a sentence. A punctuation mark is a word of its own."""
    return re.findall(r"\w+|[^\w\s]", sentence)


def rows(table: str) -> list[list[str]]:
    """A grammar's words. Commas part the rows, and spaces the forms in a row."""
    return [row.split() for row in table.split(",")]


def align(source_order: Sequence[Unit], target_order: Sequence[Unit]) -> AlignedPair:
    """Write the same units out in each language's order, and link the words that share a unit."""
    source = [(word, unit) for unit in source_order for word in words(unit.source)]
    target = [(word, unit) for unit in target_order for word in words(unit.target)]
    links = [(i, j) for i, (_, a) in enumerate(source) for j, (_, b) in enumerate(target) if a is b]
    return AlignedPair(_spell(w for w, _ in source), _spell(w for w, _ in target), tuple(links))


def _spell(sentence: Iterable[str]) -> str:
    text = re.sub(r" ([,.?])", r"\1", " ".join(sentence))
    return text[0].upper() + text[1:]


class Dice:
    """Seeded choices made with `random()` alone, the one draw that Python promises to keep."""

    def __init__(self, seed: int):
        self.random = random.Random(seed).random

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.random() * len(options))]

    def chance(self, probability: float) -> bool:
        return self.random() < probability


class Splits(dict[str, list[AlignedPair]]):
    """`total` distinct pairs, `first` first. Of each 22, one goes to val and one to test."""

    def __init__(self, draw: Callable[[], AlignedPair], first: Sequence[AlignedPair], total: int):
        super().__init__(train=[], val=[], test=[])
        pairs = {pair.source: pair for pair in first}
        while len(pairs) < total:
            pair = draw()
            pairs.setdefault(pair.source, pair)
        for i, pair in enumerate(pairs.values()):
            self[{20: "val", 21: "test"}.get(i % 22, "train")].append(pair)

    def corpus(self, name: str, languages: Pair) -> Corpus:
        """The same splits without their links."""
        train, val, test = ([(p.source, p.target) for p in pairs] for pairs in self.values())
        return Corpus(name, train, val, test, languages)
