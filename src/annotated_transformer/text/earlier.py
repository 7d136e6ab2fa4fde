"""The pairs of a run of format 1 or 2, which kept only their checksum. Files have since come to
be read and split in other ways, so the earlier ways are tried until the checksum fits."""

import gzip
import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from annotated_transformer.errors import UserError
from annotated_transformer.text.corpus import Corpus, drawn, sentence_key
from annotated_transformer.text.loading import BUILT_IN, load_corpus


def corpus_with_checksum(reading: dict[str, Any], checksum: str) -> Corpus | None:
    """`reading` holds `load_corpus`'s arguments. None if the data has changed or is gone."""
    for corpus in _candidates(reading | {"notify": lambda message: None}):
        text = json.dumps([corpus.train, corpus.val])
        if hashlib.sha256(text.encode("ascii")).hexdigest()[:12] == checksum:
            return corpus
    return None


def _candidates(reading: dict[str, Any]) -> Iterator[Corpus]:
    if reading["data"][0] in BUILT_IN:
        yield load_corpus(**reading)
        return
    guesses = [{}] + [
        {"columns": reading.get("columns") or f"{a},{b}", "header": header}
        for (a, b), header in product(combinations(range(1, 5), 2), [False, True])
    ]
    for data in _with_each_line_end(reading["data"], reading.get("encoding", "utf-8")):
        for guess in guesses:
            with suppress(UserError):
                yield _split(load_corpus(**reading | guess | {"data": data, "hold_out": False}))


def _with_each_line_end(data: list[str], encoding: str) -> Iterator[list[Path]]:
    """The files, and then copies in which every CR ends a line, as it did in format 1."""
    paths = [Path(name).expanduser() for name in data]
    yield paths
    with TemporaryDirectory() as folder, suppress(OSError, EOFError, UnicodeError):
        copies = [Path(folder, str(i), path.name) for i, path in enumerate(paths)]
        for path, copy in zip(paths, copies, strict=True):
            opener = gzip.open if path.suffix.lower() == ".gz" else open
            copy.parent.mkdir()
            with opener(path, "rt", encoding=encoding) as old:
                text = old.read()
            with opener(copy, "wt", encoding=encoding) as new:
                new.write(text)
        yield copies


def _split(read: Corpus) -> Corpus:
    """A tenth of the source sentences was held out, whatever the targets were."""
    pairs = [pair for pair in read.val if max(map(len, pair)) <= 2000]
    keys = {sentence_key(source) for source, _ in pairs}
    held = set(drawn(keys, min(1000, max(1, len(keys) // 10))))
    train = [pair for pair in pairs if sentence_key(pair[0]) not in held]
    return replace(read, train=train, val=[p for p in pairs if sentence_key(p[0]) in held])
