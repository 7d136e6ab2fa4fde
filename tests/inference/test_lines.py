"""Lines as people type them, the n best translations, and the score of given ones."""

import itertools
import math
import shutil

import pytest
import torch

from annotated_transformer import Translator
from annotated_transformer.errors import ModelFolderError
from annotated_transformer.inference.folder import NAMED, WEIGHTS, save_model
from annotated_transformer.text.sentences import are_sentences
from annotated_transformer.text.tokenizer import BOS, EOS
from tests.inference.test_folder import load_model


@pytest.fixture
def translator():
    translator = Translator.load("multi30k", "cpu")
    translator.notices = []
    translator.notify = translator.notices.append
    return translator


def test_sentences_on_a_line_are_translated_one_by_one(translator):
    parts = ["A dog runs.", "Dr. Smith pays $3.50 for a hat!", "A cat sleeps."]
    assert translator.translate(["  ".join(parts)]) == [" ".join(translator.translate(parts))]
    [dog] = translator.translate(parts[:1])
    assert translator.translate(["1. A dog runs. 🙂"]) == [f"1. {dog} 🙂"]


def test_a_line_with_no_letters_is_passed_through(translator):
    lines = ["...", "2024", "00:00:01,000 --> 00:00:04,000", "1.  2.", "🙂", ""]
    assert translator.translate(lines) == lines
    assert [best.text for (best,) in translator.n_best(lines, 3)] == lines
    translator.sentences = False
    assert translator.translate(["..."]) != ["..."]


def test_only_a_model_of_sentences_has_its_lines_split(translator, tmp_path):
    assert are_sentences(["Go.", "A dog runs.", "Hello", "2024"])
    assert not are_sentences(["12+3", "7+1"])
    assert not are_sentences(["A dog runs. A cat sleeps."])
    save_model(tmp_path, translator.model, translator.tokenizer)
    assert not Translator.load(tmp_path).sentences


@pytest.mark.parametrize("text", ["안녕하세요.", "Привет, Tom и Мэри.", "你好。"])
def test_a_script_that_the_model_never_saw_gets_a_notice(translator, text):
    translator.translate(["Zoë from 서울 sits in a café.", "..."])
    assert translator.notices == []
    translator.translate([text])
    translator.trace(text)
    assert len(translator.notices) == 2
    assert "has not learned to read" in translator.notices[0]


@pytest.mark.parametrize("alpha", [0.0, 1.5])
def test_the_n_best_are_those_of_the_plain_search(translator, alpha):
    sentences = ["A man is cooking.", "Two girls in red play with a ball on the grass."]
    batched = translator.n_best(sentences, 4, alpha=alpha)
    assert [best[0].text for best in batched] == translator.translate(sentences, alpha=alpha)
    translator.plain = True
    for ours, plain in zip(batched, translator.n_best(sentences, 4, alpha=alpha), strict=True):
        assert [each.text for each in ours] == [each.text for each in plain]
        assert [each.score for each in ours] == pytest.approx([e.score for e in plain], abs=1e-4)
        assert len({each.text for each in ours}) == 4
    assert len(translator.n_best(sentences[:1], 7, beam=1)[0]) == 7
    assert translator.notices == []


def test_the_n_best_of_a_line_are_the_best_ways_to_join_its_sentences(translator):
    parts = ["A man is cooking.", "A boy jumps."]
    ways = itertools.product(*translator.n_best(parts, 4))
    expected = sorted((a.score + b.score for a, b in ways), reverse=True)[:4]
    [found] = translator.n_best([" ".join(parts)], 4)
    assert [each.score for each in found] == pytest.approx(expected, abs=1e-4)


def test_a_score_is_the_product_of_the_tokens_probabilities(translator):
    pairs = [
        ("A dog runs.", "Eine Katze schläft auf dem Sofa."),
        ("A dog runs.", "Ein Hund rennt."),
    ]
    for (source, target), found in zip(pairs, translator.score(pairs, alpha=1), strict=True):
        sources, prefix = torch.tensor([[*translator.encode(source), EOS]]), [BOS]
        probability = 1.0
        for token in [*translator.encode(target), EOS]:
            logits = translator.model(sources, torch.tensor([prefix]))
            probability *= logits[0, -1].softmax(-1)[token].item()
            prefix.append(token)
        assert found.log_p == pytest.approx(math.log(probability), abs=1e-3)
        assert found.score == pytest.approx(found.log_p * 6 / (5 + len(prefix) - 1))


@pytest.mark.parametrize("name", [*NAMED, "saved"])
def test_weights_with_their_last_tenth_zeroed_are_refused(name, tmp_path):
    if name in NAMED:
        shutil.copytree(NAMED[name], tmp_path, dirs_exist_ok=True)
    else:
        save_model(tmp_path, *load_model("multi30k"))
    load_model(tmp_path)
    content = (tmp_path / WEIGHTS).read_bytes()
    tenth = len(content) // 10
    (tmp_path / WEIGHTS).write_bytes(content[:-tenth] + bytes(tenth))
    with pytest.raises(ModelFolderError, match="damaged"):
        load_model(tmp_path)
