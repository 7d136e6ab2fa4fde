"""Sentence pairs, split for training, choosing and reporting."""

import heapq
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

Pair = tuple[str, str]  # source sentence, target sentence


@dataclass(frozen=True)
class Corpus:
    """`train` is learned from, `val` settles every choice, and `test` is only reported."""

    name: str
    train: list[Pair]
    val: list[Pair]
    test: list[Pair] = field(default_factory=list)
    languages: Pair | None = None  # such as ("en", "de"), if the data names them
    toy: list[Pair] = field(default_factory=list, repr=False)  # a recipe may mix some into `train`
    samples: tuple[str, ...] = ()  # sources to translate at each validation

    def reversed(self) -> "Corpus":
        """The same splits, to be translated the other way."""
        parts = self.train, self.val, self.test, self.toy
        train, val, test, toy = ([(b, a) for a, b in pairs] for pairs in parts)
        languages = self.languages and (self.languages[1], self.languages[0])
        return Corpus(self.name, train, val, test, languages, toy)


def by_source(pairs: Iterable[Pair]) -> dict[str, list[str]]:
    """Each source sentence once, with all its translations."""
    groups: dict[str, list[str]] = {}
    for source, target in pairs:
        groups.setdefault(source, []).append(target)
    return groups


def sentence_key(sentence: str) -> str:
    """What "Go." and "go!" have in common. A split keeps such sentences together."""
    return re.sub(r"\W+", "", sentence.casefold()) or sentence


def drawn(keys: set[str], size: int) -> list[str]:
    """`size` of the keys. A checksum is as good as a shuffle, and ignores the order of the rows."""
    return heapq.nsmallest(size, keys, key=lambda key: (zlib.crc32(key.encode("utf-8")), key))
