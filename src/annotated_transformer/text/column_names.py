"""What a column is called, and so whether a row is a header and which columns hold the pairs."""

import re
from collections.abc import Set

from annotated_transformer.text.languages import CODES, LANGUAGE_OF, LANGUAGES
from annotated_transformer.text.tokenizer import normalize


def _words(name: str) -> set[str]:
    """{source, text}, from sourceText, source_text or "Source text 1"."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", normalize(name))
    return set(re.sub(r"[\d_.:#()\[\]/-]", " ", spaced).casefold().split())


SOURCE = _words("source src input original quelle ausgangstext 원문 原文")
TARGET = _words("target tgt trg output translation translated ziel übersetzung 번역 번역문 译文")
REMARKS = _words("""
    attribution author category comment comments credit credits index licence license note notes nr
    number tags topic unnamed url 번호 비고 출처""")
OTHERS = _words("""
    sentence sentences text phrase language lang column col reference front back question answer
    us gb cn tw br hans hant latn hang simplified traditional satz sprache 문장""")
KNOWN = SOURCE | TARGET | LANGUAGES | CODES | REMARKS | OTHERS


def fold(name: str) -> str:
    return normalize(name).casefold()


def _last(name: str) -> str:
    return name.rstrip(".").rpartition(".")[2]  # translation.en is "en"


def _names(name: str, kind: Set[str]) -> bool:
    """Whether its words are all known, but for those in brackets, and one is of this kind."""
    outside = _words(re.sub(r"[(\[].*", "", name)) or _words(name)
    return outside <= KNOWN and bool(_words(name) & kind)


def _languages_in(name: str) -> set[str]:
    """Codes such as "it" and "no" are words too, so they count only among known words."""
    words = _words(name) & (LANGUAGES | CODES if _names(name, KNOWN) else LANGUAGES)
    return {LANGUAGE_OF[word] for word in words}


def language(name: str) -> str | None:
    """ "en", from English (Standard), en-US, translation.eng or 영어."""
    found = _languages_in(_last(name))
    return found.pop() if len(found) == 1 and _names(_last(name), KNOWN) else None


def is_header(cells: list[str], below: list[str]) -> bool:
    """Two known names, or one that is surely a name beside others as short: "English, Twi"."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    if len(filled) > 1 and ",".join(filled) in "0,1,2,3,4,5" and filled[0] in "01":
        return not all(map(str.isdecimal, below))  # programs number their unnamed columns
    # "Set Nr." heads a column of numbers, but any other full stop means a sentence.
    if any(c[-1] in ".?!。？！" and not c.lower().endswith(("no.", "nr.")) for c in filled):
        return False
    if cells != below and any(language(cell) and cell in below for cell in filled):
        return False  # a label, on every row
    if sum(_names(cell, KNOWN) for cell in filled) >= 2:
        return True
    sure = any(_names(cell, LANGUAGES | {"en", "eng", "source", "src"}) for cell in filled)
    return sure and len(filled) >= 2 and all(len(cell.split()) <= 3 for cell in filled)


def is_text(cell: str) -> bool:
    """Words, as against a number, a date, an identifier such as "s-0017", a link or a credit."""
    other = r"(?a)(?=.*\d)[\w:/-]+$|https?://\S+$|CC[- ]BY\b"
    return bool(re.search(r"[^\W\d_]", cell)) and not re.match(other, cell)


def _is_label(cell: str) -> bool:
    return bool(_names(cell, LANGUAGES | CODES) or re.fullmatch(r"[a-z]{2,3}([_-]\w+)*", cell))


def called(name: str, heading: list[str]) -> list[int]:
    """The columns that `name` may mean: by number, by their name or its end, or by language."""
    name = fold(name)
    code = LANGUAGE_OF.get(name)
    return (
        [i for i in range(len(heading)) if name == str(i + 1)]
        or [i for i, cell in enumerate(heading) if cell and name == fold(cell)]
        or [i for i, cell in enumerate(heading) if cell and name == fold(_last(cell))]
        or [i for i, cell in enumerate(heading) if code in _languages_in(_last(cell))]
    )


def with_sentences(heading: list[str], values: list[list[str]]) -> list[int]:
    """The columns that may hold sentences, given some values of each."""
    text = [i for i, cells in enumerate(values) if 2 * sum(map(is_text, cells)) > len(cells)]
    text = [i for i in text if not _names(heading[i], REMARKS)]
    return [i for i in text if len(text) <= 2 or not all(map(_is_label, values[i]))]


def by_name(heading: list[str], columns: list[int]) -> list[int]:
    """The source and the target among these columns, if the names leave no doubt; or else all."""
    sources, targets, languages = (
        [i for i in columns if _names(_last(heading[i]), kind)]
        for kind in (SOURCE, TARGET, LANGUAGES | CODES)
    )
    if sum(bool(_languages_in(_last(heading[i]))) for i in columns) > 2:
        return columns
    if len(languages) < 2 and len(sources) == len(targets) == 1 and sources != targets:
        return sources + targets
    return languages if len(languages) == 2 else columns
