"""`translate`: a line out for each line in."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import TypeVar

from typer import Argument, Option

from annotated_transformer.cli import options
from annotated_transformer.cli.options import count, notify, progress, tuned_translator
from annotated_transformer.errors import UserError

BATCHES_AHEAD = 8  # read this far ahead, so that sentences of like length can share a batch

Line = TypeVar("Line")


def translate(
    file: Path | None = Argument(
        None, metavar="[FILE]", help="A sentence a line. Standard input if not given."
    ),
    model: options.Model = None,
    beam: options.Beam = None,
    alpha: options.Alpha = None,
    batch_size: int = count(192, help="Sentences at a time. With 1, a line is answered at once."),
    encoding: str = Option("utf-8", metavar="NAME", help="The text's encoding, such as cp949."),
    device: options.Device = None,
    plain: options.Plain = False,
    n_best: int | None = count(
        None, help="Print up to N rows for each line: its number, score, log-probability and text."
    ),
    sentences: bool | None = Option(
        None,
        "--sentences/--whole-lines",
        help="Whether to split lines into sentences, and keep what is not language. "
        "Default: the model's.",
    ),
) -> None:
    """Translate text, a line out for each line in. The output is UTF-8.

    Without --model, the model is everyday.
    """
    if file == Path("-"):
        file = None
    if _is_the_output(file):
        raise UserError(f"{file or 'standard input'} is also the output. Write to another file.")
    translator = tuned_translator(model, device)
    translator.plain = plain
    translator.sentences = translator.sentences if sentences is None else sentences
    if file is None and sys.stdin.isatty():
        batch_size = 1
        notify("Type a sentence and press Enter. Ctrl-C ends.")

    from annotated_transformer.text.lines import read_lines

    numbered = enumerate(read_lines(file, encoding), start=1)
    lines = (translator.parts(line, f"line {number:,}") for number, line in numbered)
    done, began = 0, time.monotonic()
    for chunk in chunks(lines, 1 if batch_size == 1 else batch_size * BATCHES_AHEAD):
        worked = 0 if batch_size == 1 else time.monotonic() - began
        with progress(translator, done, worked):
            found = translator.n_best_of_parts(chunk, n_best or 1, beam, batch_size, alpha)
        for number, best in enumerate(found, start=done + 1):
            for each in best:
                cells = number, f"{each.score:.4f}", f"{each.log_p:.4f}", each.text.expandtabs(1)
                print(*(cells if n_best else [each.text]), sep="\t")
        sys.stdout.flush()
        done += len(chunk)


def _is_the_output(file: Path | None) -> bool:
    """As in `translate f >> f`, which would read its own translations without end."""
    with suppress(OSError):  # a missing file gets its message when it is read
        source = file.stat() if file else os.fstat(sys.stdin.fileno())
        return S_ISREG(source.st_mode) and os.path.samestat(source, os.fstat(sys.stdout.fileno()))
    return False


def chunks(sources: Iterable[Line], size: int) -> Iterator[list[Line]]:
    """`size` sources at a time. A bad line is reported after the good lines before it are given."""
    chunk = []
    try:
        for source in sources:
            chunk.append(source)
            if len(chunk) == size:
                yield chunk
                chunk = []
    except UserError:
        if chunk:
            yield chunk
        raise
    if chunk:
        yield chunk
