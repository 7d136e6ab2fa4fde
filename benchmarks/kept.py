"""Does what is not language come through `everyday` whole? `python -m benchmarks.kept`

It puts random things into Tatoeba's validation sentences, and writes assets/records/kept.json.
"""

import os
import re
import shutil
import string
from collections.abc import Callable
from random import Random
from typing import Any

from playwright.sync_api import Page, sync_playwright

from annotated_transformer import Translator
from annotated_transformer.figures import live
from annotated_transformer.inference.scores import sacre_bleu
from annotated_transformer.text.corpus import Pair, by_source
from annotated_transformer.text.tatoeba import load_tatoeba
from annotated_transformer.text.varying import GERMAN_NUMBERS
from annotated_transformer.training import records

AMOUNTS = ["{}.{:02}", "{},{:02}", "€{}", "${},{:03}.50", "{}.{:03},50 €", "{}%", "-{}°C"]
ADDRESSES = ["www.{}.com", "{}@{}.org", "https://{}.de/{}?id=7", "{}.net", "@{}_{}"]
EMOJI = ["🐶", "🙂", "❤️", "👍🏽", "🇩🇪", "👩‍👩‍👧", "🎉🎉", "☀️"]
TAGS = [("<i>", "</i>"), ("<b>", "</b>"), ('<a href="x.html">', "</a>"), ("[", "](x.html)")]
IN_THE_PAGE = """([engine, model, lines]) => {
    const translator = new (new Function(`${engine}; return Translator;`)())(model);
    return lines.map((text) => translator.trace({ text }).translation);
}"""


def _word(dice: Random) -> str:
    return "".join(dice.choices(string.ascii_lowercase, k=dice.randint(3, 8)))


THINGS: dict[str, Callable[[Random], str]] = {
    "amounts": lambda dice: dice.choice(AMOUNTS).format(dice.randint(1, 999), dice.randrange(100)),
    "times": lambda dice: f"{dice.randrange(24)}:{dice.randrange(60):02}",
    "addresses": lambda dice: dice.choice(ADDRESSES).format(_word(dice), _word(dice)),
    "placeholders": lambda dice: dice.choice(["{%s}", "{{%s}}", "%%(%s)s"]) % _word(dice),
    "emoji": lambda dice: dice.choice(EMOJI),
}


def with_a_thing(sentence: str, kind: str, dice: Random) -> tuple[str, tuple[str, ...]]:
    """The thing goes before any word or after the last, whether or not it makes sense there."""
    body = sentence.rstrip(".?!")
    words, stop = body.split(), sentence[len(body) :]
    if kind == "tags":
        things = dice.choice(TAGS)
        first, last = sorted(dice.choices(range(len(words)), k=2))
        words[first] = things[0] + words[first]
        words[last] += things[1]
    else:
        things = (THINGS[kind](dice),)
        words.insert(dice.randint(0, len(words)), *things)
    return " ".join(words) + stop, things


def survival(translator: Translator, cases: list[tuple[str, tuple[str, ...]]]) -> dict[str, int]:
    """A thing has come through if it is there exactly once, and no notice was needed."""
    notices: list[str] = []
    translator.notify = notices.append
    found = translator.translate([line for line, _ in cases])
    noticed = {int(number) - 1 for number in re.findall(r"sentence (\d+)", " ".join(notices))}
    there = {
        i for i, (_, things) in enumerate(cases) if all(found[i].count(t) == 1 for t in things)
    }
    return {
        "sentences": len(cases),
        "came through": len(there - noticed),
        "got a notice": len(noticed),
        "lost in silence": len(cases) - len(there | noticed),
    }


def in_a_words_place(
    translator: Translator, pairs: list[Pair], kind: str, dice: Random
) -> tuple[dict[str, float], list[str]]:
    """The thing replaces Tom, or a number's word. It is changed back before the scoring, so that
    its many tokens earn nothing, and BLEU differs only by where it stands and what is round it."""
    words = GERMAN_NUMBERS if kind in ("amounts", "times") else {"Tom": "Tom"}
    cases = [
        (source, target, english, THINGS[kind](dice))
        for source, target in pairs
        for english, german in words.items()
        if source.count(english) == target.count(german) == 1
        and re.search(rf"\b{english}\b", source)
    ]
    lines = [source.replace(english, thing) for source, _, english, thing in cases]
    changed_back = [
        text.replace(thing, words[english])
        for text, (_, _, english, thing) in zip(translator.translate(lines), cases)
    ]
    sources, references, *_ = zip(*cases)
    return {
        "sentences": len(cases),
        "with the word": round(sacre_bleu(translator.translate(sources), references), 2),
        "with the thing": round(sacre_bleu(changed_back, references), 2),
    }, lines


def in_the_page(page: Page, translator: Translator, lines: list[str]) -> list[str]:
    """The live page's translations, at beam 1."""
    return page.evaluate(IN_THE_PAGE, [live._engine(), live._pack_model(translator), lines])


def measure(
    translator: Translator, pairs: list[Pair], count: int, page: Page, in_page: int
) -> dict[str, Any]:
    """On `count` sentences. The page gets the first `in_page` lines of each trial."""
    dice = Random(0)
    firsts = [(source, targets[0]) for source, targets in by_source(pairs).items()]
    pairs = dice.sample(firsts, count)
    sources, lines = [source for source, _ in pairs], []
    record: dict[str, Any] = {"put in": {}, "sacrebleu in a word's place": {}}
    for kind in [*THINGS, "tags"]:
        cases = [with_a_thing(source, kind, dice) for source in sources]
        record["put in"][kind] = survival(translator, cases)
        lines += [line for line, _ in cases[:in_page]]
    for kind in THINGS:
        # Few sentences hold a number, so these come from the whole set.
        among = firsts if kind in ("amounts", "times") else pairs
        record["sacrebleu in a word's place"][kind], tried = in_a_words_place(
            translator, among, kind, dice
        )
        lines += tried[:in_page]

    apart = translator.translate(sources)
    twos = [f"{sources[i - 1]} {sources[i]}" for i in range(count)]
    same = [
        text == f"{apart[i - 1]} {apart[i]}" for i, text in enumerate(translator.translate(twos))
    ]
    record["two on a line"] = {"lines": count, "as apart": sum(same)}

    lines += twos[:in_page]
    theirs = in_the_page(page, translator, lines)
    same = [ours == text for ours, text in zip(translator.translate(lines, beam=1), theirs)]
    return record | {"live page, beam 1": {"lines": len(lines), "as the command": sum(same)}}


if __name__ == "__main__":
    with sync_playwright() as playwright:
        program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        page = playwright.chromium.launch(executable_path=program).new_page()
        found = measure(Translator.load("everyday", "cpu"), load_tatoeba().val, 500, page, 20)
    records.save_record(records.RECORDS / "kept.json", {"commit": records.commit()} | found)
