"""The words of a verdict: English, or Korean where ANNOTATED_TRANSFORMER_LANGUAGE is `ko`."""

import os
import tomllib
from functools import cache
from pathlib import Path

LANGUAGE = "ANNOTATED_TRANSFORMER_LANGUAGE"


@cache
def korean() -> dict[str, str]:
    """The Korean of each message, by its English."""
    return tomllib.loads(Path(__file__).with_name("korean.toml").read_text(encoding="utf-8"))


def say(english: str, /, **slots: object) -> str:
    """A message in the reader's language, with its slots filled in.

    Korean orders a sentence in its own way, so give whole sentences and name their slots.
    """
    text = korean().get(english, english) if os.environ.get(LANGUAGE) == "ko" else english
    return text.format(**slots) if slots else text
