"""Putting the Korean in the place of the English."""

import re

from annotated_transformer.exercises.wording import LANGUAGE

from .passages import Passage, spans
from .prose import Page

BEHIND = "(번역 대기 중인 영어 원문)"  # "English original, awaiting translation"
# The end of a Korean notebook's set-up cell. Its comment says that `check` will answer in Korean.
ASK_FOR_KOREAN = f'''

import os

os.environ["{LANGUAGE}"] = "ko"  # check의 판정을 한국어로 받습니다'''


def marked(english: str, is_label: bool) -> str:
    """English that stands in for Korean, and says so."""
    if english.endswith("</summary>"):
        return english.replace("</summary>", f" {BEHIND}</summary>")
    if is_label or english.startswith("#"):
        return f"{english} {BEHIND}"
    return f"*{BEHIND}*\n\n{english}"


def in_korean(markdown: str, page: Page) -> str:
    for start, end in reversed(list(spans(markdown))):
        english = markdown[start:end]
        is_label = start > 0 and markdown[start - 1] != "\n"
        korean = page.korean.get(Passage("", english).hash) or marked(english, is_label)
        markdown = markdown[:start] + korean + markdown[end:]
    return markdown


def alt_in_korean(alt: str, pages: list[Page]) -> str:
    """Alt text as the code wrote it, in Korean, with the same things filled into its blanks."""
    for page in pages:
        for passage in page.passages:
            if passage.place.endswith(".alt") and passage.hash in page.korean:
                pattern = "(.*?)".join(map(re.escape, re.split(r"\{\d\}", passage.english)))
                if match := re.fullmatch(pattern, alt, re.DOTALL):
                    parts = re.split(r"\{(\d)\}", page.korean[passage.hash])
                    parts[1::2] = [match[int(blank) + 1] for blank in parts[1::2]]
                    return "".join(parts)
    return marked(alt, is_label=True)
