"""`Translator`, with the shipped model wherever the words matter."""

import unicodedata

import pytest
import torch

from annotated_transformer import Translator, UserError
from annotated_transformer.inference.search import greedy_search
from annotated_transformer.inference.translator import like_lengths
from annotated_transformer.limits import MAX_SOURCE_TOKENS
from annotated_transformer.model import ModelConfig, Transformer

SENTENCES = [
    "Four workers push a yellow car up a hill while a small dog is watching them.",
    "I am a student.",
    "A cat sits on a piano, looking at the door.",
    "Rain.",
    "Three boys are waiting for the bus in the rain.",
]


@pytest.fixture(scope="module")
def translator():
    return Translator.load("multi30k", device="cpu")


def untrained(tokenizer, **shape):
    torch.manual_seed(0)
    config = ModelConfig(len(tokenizer), N=1, d_model=8, d_ff=8, h=1, **shape)
    return Translator(Transformer(config), tokenizer, beam=2)


def test_order_is_kept_and_batch_size_changes_nothing(translator):
    alone = [translator.translate([sentence])[0] for sentence in SENTENCES]
    assert len(set(alone)) == len(SENTENCES)
    assert translator.translate(SENTENCES) == alone
    assert translator.translate(SENTENCES, batch_size=2) == alone


def test_beam_of_one_is_the_plain_greedy_search(translator):
    model, tokenizer = translator.model, translator.tokenizer
    greedy = [tokenizer.decode(greedy_search(model, tokenizer.encode(s))) for s in SENTENCES]
    assert translator.translate(SENTENCES, beam=1) == greedy


def test_blank_sentences_stay_blank_and_in_place(translator):
    [german] = translator.translate(["I am a student."])
    assert translator.translate(["", "I am a student.", " \t\u00a0"]) == ["", german, ""]
    assert translator.translate([]) == translator.translate([""])[1:] == []


def test_decomposed_accents_change_nothing(translator):
    sentence = "Zoë sits in a café."
    assert translator.encode(unicodedata.normalize("NFD", sentence)) == translator.encode(sentence)


@pytest.mark.parametrize("sentence", ["A dog 🐕 runs.", "나는 학생입니다.", "我是学生", "أنا طالب"])
def test_an_unseen_script_reaches_the_model_whole(translator, sentence):
    assert translator.tokenizer.decode(translator.encode(sentence)) == sentence
    trace = translator.trace(sentence)
    assert "<unk>" not in trace.source + trace.target
    assert trace.cross.isfinite().all()


def test_600_words_are_all_read(translator):
    small, lengths = untrained(translator.tokenizer), []
    small.model.encoder.register_forward_hook(lambda _, __, out: lengths.append(out.size(1)))
    assert len(small.translate(["a dog runs " * 200])) == 1
    assert lengths[0] > 600


def test_too_long_a_sentence_is_refused_by_number(translator):
    with pytest.raises(UserError, match=f"sentence 2 has .* the limit is {MAX_SOURCE_TOKENS:,}"):
        translator.translate(["A dog.", "a " * (MAX_SOURCE_TOKENS + 1)])


def test_a_short_table_of_positions_is_a_limit_and_never_an_index_error(translator):
    small = untrained(translator.tokenizer, positions="learned", max_positions=8)
    assert len(small.trace("a " * 7).source) == 8
    with pytest.raises(UserError, match="8 tokens and the limit is 7"):
        small.translate(["a " * 8])
    with pytest.raises(UserError, match="the target has 8 tokens"):
        small.trace("a", "a " * 8)


@pytest.mark.parametrize(
    "setting",
    [{"beam": 0}, {"beam": 10**6}, {"alpha": -1}, {"alpha": float("nan")}, {"alpha": 1e9}],
    ids=str,
)
def test_a_bad_setting_is_named(translator, setting):
    with pytest.raises(UserError, match=next(iter(setting))):
        translator.translate(["A dog."], **setting)


def test_a_bare_string_is_not_translated_letter_by_letter(translator):
    with pytest.raises(TypeError, match="list"):
        translator.translate("A dog.")


def test_trace_shows_the_translation_and_the_choices_that_made_it(translator):
    greedy = Translator(translator.model, translator.tokenizer, beam=1)
    trace = greedy.trace(SENTENCES[2])
    assert [trace.translation] == greedy.translate([SENTENCES[2]])
    assert [choices[0][0] for choices in trace.next_tokens] == trace.target
    with pytest.raises(UserError, match="blank"):
        translator.trace(" ")


def test_batches_are_bounded_in_sentences_and_in_tokens():
    sources = [[4] * length for length in (9, 1, 0, 2, 1, 30, 8)]
    assert list(like_lengths(sources, size=2, max_tokens=16)) == [[1, 4], [3, 6], [0], [5]]
