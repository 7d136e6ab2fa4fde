"""Running text for a language model: the file, its tokenizer, and windows of it."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from torch import Tensor

from annotated_transformer.errors import UserError
from annotated_transformer.limits import MAX_TEXT_BYTES
from annotated_transformer.text.batches import IGNORED, TextBatch
from annotated_transformer.text.downloads import checked_file
from annotated_transformer.text.lines import ENCODING_HINT

# Tiny Shakespeare, as Andrej Karpathy gathered it.
SHAKESPEARE = (
    "https://raw.githubusercontent.com/karpathy/char-rnn/"
    "6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/input.txt",
    "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
)
SHORTEST = 200  # characters
CHUNK = 100_000  # characters that the tokenizer is given at a time


@dataclass(frozen=True)
class Text:
    """`train` is learned from, and `val` settles every choice."""

    name: str
    train: str
    val: str

    @classmethod
    def split(cls, name: str, whole: str) -> "Text":
        """The last tenth validates."""
        if len(whole.strip()) < SHORTEST:
            raise UserError(f"{name} has under {SHORTEST} characters of text. Give a longer one.")
        cut = len(whole) * 9 // 10
        return cls(name, whole[:cut], whole[cut:])


def load_text(name: str | Path, encoding: str = "utf-8") -> Text:
    """A file, or "shakespeare". Every space, tab and line break is kept; a line ends in LF."""
    path = Path(name).expanduser()
    if name == "shakespeare" and not path.is_file():
        return Text.split("shakespeare", checked_file("shakespeare", *SHAKESPEARE).decode("utf-8"))
    if not path.is_file():
        raise UserError(f"There is no file {path}. --text takes a text file, or shakespeare.")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_TEXT_BYTES:,} bytes. Use a part of it.")
    try:
        whole = path.read_text(encoding=encoding)
        if "\0" in whole:  # which is how UTF-16 looks, when read as UTF-8
            raise UnicodeError
    except LookupError:
        raise UserError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp949.") from None
    except UnicodeError:
        raise UserError(f"{path} is not text in {encoding}. {ENCODING_HINT}") from None
    return Text.split(path.name, unicodedata.normalize("NFC", whole.removeprefix("\ufeff")))


def learn_tokenizer(text: str, vocab_size: int) -> Tokenizer:
    """Byte-pair encoding of bytes, as GPT-2 has it: any text comes back, with its layout."""
    if vocab_size < 256:
        raise UserError(f"A vocabulary of {vocab_size} is too small. The bytes alone take 256.")
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    how = trainers.BpeTrainer(
        vocab_size=vocab_size, min_frequency=2, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(_chunks(text), how)
    return tokenizer


def encode_text(text: str, tokenizer: Tokenizer) -> Tensor:
    """The ids of a whole text, with no special token added."""
    if not isinstance(tokenizer, Tokenizer):
        raise UserError("This model's tokenizer keeps no layout, so it cannot read running text.")
    encoded = (tokenizer.encode(chunk, add_special_tokens=False) for chunk in _chunks(text))
    return torch.from_numpy(np.fromiter((i for each in encoded for i in each.ids), "int64"))


def _chunks(text: str) -> list[str]:
    """A tokenizer needs a hundred times its input in memory. Cuts fall where a word begins."""
    chunks, start = [], 0
    while start < len(text):
        end = text.find(" ", start + CHUNK, start + 2 * CHUNK)
        chunks.append(text[start : end if end > 0 else start + 2 * CHUNK])
        start += len(chunks[-1])
    return chunks


def windows(ids: Tensor, starts: Tensor, n: int) -> TextBatch:
    """The n tokens from each start on. A target past the end of the text does not count."""
    at = starts[:, None] + torch.arange(n + 1)
    rows = ids[at.clamp(max=len(ids) - 1)]
    return TextBatch(rows[:, :-1], rows[:, 1:].where(at[:, 1:] < len(ids), IGNORED))


def whole_text(ids: Tensor, n: int, batch_tokens: int) -> list[TextBatch]:
    """Windows side by side, in which every token but the first is predicted once."""
    starts = torch.arange(0, len(ids) - 1, n).split(max(batch_tokens // n, 1))
    return [windows(ids, each, n) for each in starts]
