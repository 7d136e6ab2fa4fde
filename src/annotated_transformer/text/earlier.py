"""The pairs of a run of format 1 or 2, which kept only their checksum. Files have since come to
be read and split in other ways, so the earlier ways are tried until the checksum fits."""

import gzip
import hashlib
import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, permutations, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from annotated_transformer.errors import UserError
from annotated_transformer.text.column_names import is_text
from annotated_transformer.text.corpus import Corpus, drawn, sentence_key
from annotated_transformer.text.loading import BUILT_IN, files_of, load_corpus, named_after
from annotated_transformer.text.readers import SAMPLE, Table, read_table
from annotated_transformer.text.tables import table_corpus


def corpus_with_checksum(reading: dict[str, Any], checksum: str) -> Corpus | None:
    """`reading` holds `load_corpus`'s arguments. None if the data has changed or is gone."""
    candidates = [load_corpus(**reading)] if reading["data"][0] in BUILT_IN else _readings(reading)
    with suppress(UserError, OSError, EOFError, UnicodeError, zlib.error):
        for corpus in candidates:
            text = json.dumps([corpus.train, corpus.val])
            if hashlib.sha256(text.encode("ascii")).hexdigest()[:12] == checksum:
                return corpus
    return None


def _readings(reading: dict[str, Any]) -> Iterator[Corpus]:
    paths, columns = files_of(reading["data"]), reading.get("columns")
    for table in _tables(paths, reading.get("encoding", "utf-8")):
        # Where today's reader asks, they guessed: two of the columns that hold any text.
        rows = islice(table.rows.values(), 1, SAMPLE)
        text = {i for cells in rows for i, cell in enumerate(cells, 1) if is_text(cell)}
        numbers = [f"{a},{b}" for a, b in permutations(sorted(text)[:8], 2)]
        guesses = product([columns] if columns else dict.fromkeys(["1,2", *numbers]), [True, False])
        for chosen, header in [(columns, reading.get("header")), *guesses]:
            with suppress(UserError):
                read = table_corpus(table, chosen, header, 2000, lambda message: None)
                yield _split(named_after(read, paths, columns))


def _tables(paths: list[Path], encoding: str) -> Iterator[Table]:
    """The files as they are, and then with a line ended at every CR, as in format 1."""
    with suppress(UserError):
        yield read_table(paths, encoding)
    with TemporaryDirectory() as folder:
        copies = [
            Path(folder, f"{i}{path.name.removesuffix('.gz')}") for i, path in enumerate(paths)
        ]
        for path, copy in zip(paths, copies, strict=True):
            opener = gzip.open if path.suffix == ".gz" else open
            with opener(path, "rt", encoding=encoding) as file:
                copy.write_text(file.read(), encoding="utf-8")
        yield read_table(copies, "utf-8")


def _split(read: Corpus) -> Corpus:
    """A tenth of the source sentences was held out, whatever the targets were."""
    pairs = read.val
    keys = {sentence_key(source) for source, _ in pairs}
    held = set(drawn(keys, min(1000, max(1, len(keys) // 10))))
    train = [pair for pair in pairs if sentence_key(pair[0]) not in held]
    return replace(read, train=train, val=[p for p in pairs if sentence_key(p[0]) in held])
