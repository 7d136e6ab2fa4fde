"""Bytes to lines of text. Every file that a user hands over is read here."""

import contextlib
import gzip
import io
import itertools
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from annotated_transformer import limits
from annotated_transformer.errors import UserError

# Undecodable bytes arrive as these surrogates. NUL is what UTF-16 looks like when read as UTF-8.
NOT_TEXT = re.compile("[\0\ud800-\udfff]")
ENCODING_HINT = (
    "Save it as UTF-8, or name its encoding with --encoding "
    "(Windows often writes cp949 for Korean, cp1252 for Western languages, or utf-16)."
)
_OTHER_KINDS = {  # by how the file begins
    "PK\3\4": "a zip archive, or a workbook. Unpack it. Only --data reads a FILE.xlsx",
    "\udcd0\udccf\x11": 'an old Office file. Save its sheet as "CSV UTF-8"',
    "PAR1\x15": "a Parquet file. Convert it, with pandas.read_parquet(FILE).to_json("
    "'pairs.jsonl', orient='records', lines=True)",
    "\x1f\udc8b": "compressed with gzip. Add .gz to its name",
    "BZh.1AY&SY|\udcfd7zXZ|7z\udcbc|Rar!\x1a|.{257}ustar[ \0]": "an archive. Unpack it, and give a "
    "text file from it",
    "%PDF-": "a PDF. Copy its text into a text file",
}


def read_lines(
    path: str | Path | None, encoding: str = "utf-8", longest: int = limits.MAX_LINE_CHARACTERS
) -> Iterator[str]:
    """The lines of a file, a `.gz` file or (for None) standard input, each as soon as it comes.

    A line ends at LF or CRLF, or at CR in a file of such lines, and at nothing else. Line ends
    and byte-order marks are removed.
    """
    name = "Standard input" if path is None else str(path)
    try:
        with _open(path, encoding) as file:
            for number, line in enumerate(_split(file, longest + 3), start=1):
                line = line.removeprefix("\ufeff")
                for magic, what in _OTHER_KINDS.items() if number == 1 else ():
                    if re.match(magic, line):
                        raise UserError(f"{name} is {what}.")
                if bad := NOT_TEXT.search(line):
                    cause = "holds a NUL byte" if bad[0] == "\0" else f"is not {encoding}"
                    raise UserError(f"{name}, line {number}, {cause}. {ENCODING_HINT}")
                if len(line) > longest:
                    raise UserError(
                        f"{name}, line {number}, is over the limit of {longest:,} characters. "
                        "Put one sentence on each line."
                    )
                yield line
    except LookupError:
        raise UserError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp949.") from None
    except UnicodeError:
        raise UserError(f"{name} is not {encoding}. {ENCODING_HINT}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{name} is not a whole gzip file ({error}). Copy it again.") from None
    except OSError as error:
        raise UserError(f"Cannot read {name}: {error.strerror}. Check the path.") from None


def _split(file: IO[str], size: int) -> Iterator[str]:
    text = file.readline(size)
    inside = text.rstrip("\r\n").count("\r")
    following = file.readline(size) if inside > 1 else None  # a typist's next line is not awaited
    mostly_cr = following is not None and (not following or "\r" in following.rstrip("\r\n"))
    if mostly_cr or ("\r" in text and "\n" not in text):  # as Excel for the Mac may save it
        text += following or ""
        while True:
            *whole, text = re.split("\r\n?|\n", text)
            yield from whole
            if len(text) >= size or not (more := file.read(size)):
                yield from filter(None, [text])
                return
            text += more
    rest = iter(lambda: file.readline(size), "")
    for line in itertools.chain(filter(None, [text, following]), rest):
        yield line.removesuffix("\n").removesuffix("\r").replace("\r", " ")


def read_corpus_lines(
    path: Path, encoding: str = "utf-8", longest: int = limits.MAX_LINE_CHARACTERS
) -> list[str]:
    """All the lines of one file of a corpus. Reading stops as soon as it proves too large."""
    lines: list[str] = []
    characters = 0
    for line in read_lines(path, encoding, longest):
        lines.append(line)
        characters += len(line)
        if len(lines) > limits.MAX_PAIRS or characters > limits.MAX_CORPUS_CHARACTERS:
            raise UserError(
                f"{path} is over the limit of {limits.MAX_PAIRS:,} lines or "
                f"{limits.MAX_CORPUS_CHARACTERS:,} characters. Use a part of it."
            )
    return lines


@contextlib.contextmanager
def _open(path: str | Path | None, encoding: str) -> Iterator[IO[str]]:
    # Bad bytes are let through as surrogates, so that the message can name their line.
    how: dict[str, Any] = {"encoding": encoding, "errors": "surrogateescape", "newline": "\n"}
    if path is None:
        stdin = io.TextIOWrapper(sys.stdin.buffer, **how)
        try:
            yield stdin
        finally:
            stdin.detach()  # standard input is not ours to close
    else:
        opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
        with opener(path, "rt", **how) as file:
            yield file
