"""Tatoeba's splits, the varied text, and a vocabulary that suits Korean."""

import re
from collections import Counter

import pytest

from annotated_transformer.text.corpus import sentence_key
from annotated_transformer.text.downloads import corpus_folder
from annotated_transformer.text.loading import load_corpus
from annotated_transformer.text.varying import varied
from annotated_transformer.training.prepare import fit_tokenizer
from annotated_transformer.training.presets import EVERYDAY


def keys(pairs):
    return {sentence_key(source) for source, _ in pairs}


def test_no_held_out_english_of_tatoeba_is_trained_on(tatoeba, multi30k):
    assert [len(part) for part in (tatoeba.train, tatoeba.val, tatoeba.test)] == [
        62_409,
        1246,
        2487,
    ]
    val, test = keys(tatoeba.val), keys(tatoeba.test)
    assert (len(val), len(test), val & test) == (1000, 2000, set())
    both = load_corpus(["everyday"])
    trained = both.train + both.toy[: EVERYDAY.toy_pairs]
    assert len(trained) > 92_000
    assert not keys(trained) & (val | test)
    assert ("1", "2") not in trained
    backwards = load_corpus(["tatoeba"], columns="de,en")
    assert not keys(backwards.train) & keys(backwards.val + backwards.test)


def test_names_and_numbers_change_on_both_sides_or_on_neither():
    pairs = [("I gave Tom 25 books.", "Ich gab Tom 25 Bücher."), ("I see Rome.", "Ich sehe Rom.")]
    versions = varied(pairs * 200, "seed")
    assert versions == varied(pairs * 200, "seed") != varied(pairs * 200, "another")
    names = Counter()
    for source, target in versions[::2]:
        name, number = re.fullmatch(r"Ich gab (.+) (\d\d) Bücher\.", target).groups()
        assert source.lower().rstrip(".") == f"i gave {name} {number} books".lower()
        names[name] += 1
    assert 70 < names["Tom"] < 130 and len(names) > 70
    sources, targets = zip(*versions[1::2])
    assert set(targets) == {"Ich sehe Rom."}
    assert {"I see Rome.", "I SEE ROME.", "I See Rome.", "i see rome.", "I see Rome"} <= set(
        sources
    )


def test_the_default_vocabulary_suits_korean():
    path = corpus_folder("tatoeba") / "kor.txt"
    if not path.exists():  # no command downloads it, so not even CI has to have it
        pytest.skip("kor.txt, from manythings.org/anki, is not in TATOEBA_DIR")
    pairs = load_corpus([path], notify=lambda message: None).train
    tokenizer = fit_tokenizer(pairs, 8000, lambda message: None)
    assert tokenizer.pieces(tokenizer.encode("student 학생")) == ["▁stud", "ent", "▁학생"]
    assert (
        sum(len(piece) > 1 for piece in tokenizer.pieces(list(range(260, len(tokenizer))))) > 1500
    )


def test_a_large_alphabet_leaves_room_for_merges():
    syllables = [chr(0xAC00 + 7 * i) for i in range(900)]
    pairs = [
        (f"word{i}", "".join(syllables[i * k % 900] for k in (1, 7, 13, 17))) for i in range(900)
    ]
    tokenizer = fit_tokenizer(pairs, 8000, lambda message: None)
    pieces = tokenizer.pieces(list(range(260, len(tokenizer))))
    assert set(syllables) <= set(pieces)
    assert sum(len(piece) > 1 for piece in pieces) > 700
