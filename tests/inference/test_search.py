"""The searches and the cache, against the plain forward pass and against trying everything."""

import itertools

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from annotated_transformer.inference import fast
from annotated_transformer.inference.cache import BeamCache
from annotated_transformer.inference.search import (
    beam_search,
    candidates,
    greedy_search,
    length_penalty,
    plain_beam_search,
    plain_candidates,
)
from annotated_transformer.language import modernise
from annotated_transformer.model import (
    ModelConfig,
    MultiHeadAttention,
    Transformer,
    scaled_dot_product_attention,
)
from annotated_transformer.text.batches import pad
from annotated_transformer.text.tokenizer import BOS, EOS

VARIANTS = {
    "paper": {},
    "pre-norm": {"pre_norm": True, "activation": "gelu"},
    "learned positions": {"positions": "learned"},
    "no positions": {"positions": "none"},
    "d_k apart from d_v": {"h": 3, "d_k": 2, "d_v": 7},
}
every_variant = pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
SOURCES = [[4, 5, 6], [6], [5, 5, 4, 6, 6, 4, 5], [4, 4], [6, 5, 4, 5], [5], [6, 6, 4]]


def lively_model(seed=0, vocab_size=9, **variant):
    """A fresh model repeats its input token for ever. With larger weights, the context matters."""
    torch.manual_seed(seed)
    shape = {"N": 2, "d_model": 16, "d_ff": 24, "h": 2, "max_positions": 64} | variant
    model = Transformer(ModelConfig(vocab_size=vocab_size, **shape))
    for module in model.modules():
        if isinstance(module, nn.Linear):
            nn.init.normal_(module.weight, std=1.5 / module.in_features**0.5)
    with torch.no_grad():
        model.embedding.weight[: BOS + 1] *= 0.3  # a trained model hardly predicts these either
    return model.eval()


@torch.no_grad()
def log_probabilities(model, source, targets):
    """Of each whole target, by the plain forward pass. The targets have one length."""
    targets = torch.tensor(targets)
    sources = torch.tensor([[*source, EOS]]).expand(len(targets), -1)
    shifted = torch.cat([torch.full((len(targets), 1), BOS), targets[:, :-1]], dim=1)
    log_p = model(sources, shifted).log_softmax(-1)
    return log_p.gather(-1, targets[..., None]).sum((1, 2)).tolist()


def without_eos(target):
    return [token for token in target if token != EOS]


def exhaustive_search(model, source, alpha, limit):
    words, scored = range(EOS + 1, model.config.vocab_size), []
    for length in range(1, limit + 1):
        endings = [EOS, *words] if length == limit else [EOS]
        targets = [
            [*start, last]
            for start in itertools.product(words, repeat=length - 1)
            for last in endings
        ]
        for target, log_p in zip(targets, log_probabilities(model, source, targets), strict=True):
            scored.append((log_p / ((5 + length) / 6) ** alpha, target))
    return without_eos(max(scored)[1])


def beam_search_with_lists(model, source, beam, alpha, limit):
    """No batch, no cache and no early stop."""
    live, ended = [[]], []
    while live:
        longer = [[*t, token] for t in live for token in range(EOS, model.config.vocab_size)]
        scored = sorted(zip(log_probabilities(model, source, longer), longer, strict=True))
        live = []
        for log_p, target in scored[::-1][: beam - len(ended)]:
            if target[-1] == EOS or len(target) == limit:
                ended.append((log_p / ((5 + len(target)) / 6) ** alpha, target))
            else:
                live.append(target)
    return without_eos(max(ended)[1])


@every_variant
@torch.no_grad()
def test_cached_logits_equal_the_forward_pass(variant):
    model = lively_model(**variant)
    source = pad([[*source, EOS] for source in SOURCES])
    target = torch.randint(BOS, 9, (len(source), 6))
    cache = BeamCache(model, source)
    cached = torch.cat([model(source, target[:, [i]], cache) for i in range(6)], dim=1)
    torch.testing.assert_close(cached, model(source, target), atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_cache_follows_beams_that_change_places_and_sentences_that_leave():
    model = lively_model()
    source = pad([[*source, EOS] for source in SOURCES[:3]])
    cache = BeamCache(model, source)
    model(source, torch.full((3, 1), BOS), cache)
    cache.follow(torch.zeros(3, 2, dtype=torch.long))
    model(source, torch.tensor([[4, 5], [6, 7], [8, 4]]), cache)
    cache.follow(torch.tensor([[1, 0], [0, 0], [1, 1]]))
    cache.keep(torch.tensor([0, 2]))
    logits = model(source[[0, 2]], torch.tensor([[6, 7], [5, 8]]), cache)
    paths = torch.tensor([[BOS, 5, 6], [BOS, 4, 7], [BOS, 4, 5], [BOS, 4, 8]])
    expected = model(source[[0, 0, 2, 2]], paths)[:, -1]
    torch.testing.assert_close(logits.flatten(0, 1), expected, atol=1e-4, rtol=1e-4)


@every_variant
def test_beam_of_one_is_greedy(variant):
    model = lively_model(**variant)
    greedy = [greedy_search(model, source, extra=6) for source in SOURCES]
    assert beam_search(model, SOURCES, beam=1, alpha=2.0, extra=6) == greedy
    assert len(set(map(tuple, greedy))) > 2


def test_a_wide_beam_finds_what_exhaustive_search_finds():
    answers = {}
    for seed, alpha in itertools.product(range(3), (0, 0.6, 3)):
        model = lively_model(seed, vocab_size=7)
        expected = [exhaustive_search(model, source, alpha, limit=4) for source in ([4], [6])]
        assert beam_search(model, [[4], [6]], beam=200, alpha=alpha, extra=3) == expected
        answers[seed, alpha] = expected
    assert any(answers[seed, 0] != answers[seed, 3] for seed in range(3))  # the penalty mattered


@pytest.mark.parametrize(("beam", "alpha"), [(2, 0.6), (4, 0), (4, 2), (12, 1.5)])
@pytest.mark.parametrize("vocab_size", [9, 211])
def test_batched_search_equals_the_same_search_with_lists(beam, alpha, vocab_size):
    model = lively_model(1, vocab_size)
    sources = SOURCES if vocab_size == 9 else SOURCES[:2]
    expected = [beam_search_with_lists(model, s, beam, alpha, len(s) + 3) for s in sources]
    assert [plain_beam_search(model, s, beam, alpha, extra=3) for s in sources] == expected
    assert beam_search(model, sources, beam, alpha, extra=3) == expected


@settings(derandomize=True, max_examples=12, deadline=None, database=None)
@given(st.lists(st.lists(st.integers(4, 8), min_size=1, max_size=6), min_size=2, max_size=4))
def test_neighbours_in_a_batch_change_nothing(sources):
    model = lively_model(2)
    alone = [beam_search(model, [source], 3, 2.0, extra=4)[0] for source in sources]
    assert beam_search(model, sources, 3, 2.0, extra=4) == alone


def test_length_penalty_by_hand():
    assert length_penalty(1, 0.6) == 1
    assert length_penalty(7, 0.6) == pytest.approx(1.5157, abs=1e-4)
    assert length_penalty(19, 0.5) == 2
    assert length_penalty(19, 0) == 1


def stubborn_model(logits):
    """Gives these logits whatever it reads."""
    model = lively_model(vocab_size=len(logits))
    norm = model.decoder.layers[-1].residuals[-1].norm
    with torch.no_grad():
        norm.weight.zero_()
        norm.bias.copy_(torch.eye(16)[0])
        model.embedding.weight[:, 0] = torch.tensor(logits)
    return model


def test_output_stops_at_input_plus_50_or_at_the_last_position():
    model = stubborn_model([0, 0, 0, -30, 9, 0, 0])
    sources = [[5], [5] * 3, [5] * 40]
    expected = [[4] * 51, [4] * 53, [4] * 64]
    assert beam_search(model, sources) == expected
    assert [greedy_search(model, source) for source in sources] == expected


def test_padding_unknown_and_start_are_never_written():
    model = stubborn_model([9, 9, 9, -30, 1, 0, 0])
    assert beam_search(model, [[5]], extra=2) == [greedy_search(model, [5], 2)] == [[4, 4, 4]]


def test_no_sentences_give_no_translations():
    assert beam_search(lively_model(), []) == []


def test_a_search_switches_dropout_off_and_back_on():
    model = lively_model(dropout=0.9)
    expected = beam_search(model, SOURCES, extra=4)
    model.train()
    assert beam_search(model, SOURCES, extra=4) == expected
    assert all(module.training for module in model.modules())


class Unscaled(nn.Module):
    def forward(self, q, k, v, mask=None):
        return scaled_dot_product_attention(q * q.size(-1) ** 0.5, k, v, mask)


class FirstHeadOff(nn.Module):
    def forward(self, q, k, v, mask=None):
        heads, weights = scaled_dot_product_attention(q, k, v, mask)
        return heads.index_fill(1, torch.tensor(0), 0), weights


@pytest.mark.parametrize("swap", [Unscaled, FirstHeadOff])
def test_a_swapped_attention_is_respected(swap):
    model = lively_model(1)
    before = beam_search(model, SOURCES, 3, 2.0, extra=3)
    for module in model.decoder.modules():
        if isinstance(module, MultiHeadAttention):
            module.attention = swap()
    expected = [beam_search_with_lists(model, s, 3, 2.0, len(s) + 3) for s in SOURCES]
    assert beam_search(model, SOURCES, 3, 2.0, extra=3) == expected != before


def test_finished_sentences_leave_the_batch(monkeypatch):
    model, sizes, top_k = stubborn_model([0, 0, 0, -30, 9, 0, 0]), [], fast.top_k
    monkeypatch.setattr(fast, "top_k", lambda x, k: sizes.append(len(x)) or top_k(x, k))
    beam_search(model, [[5], [5, 5], [5] * 4], extra=1)
    assert sizes == [3, 3, 2, 1, 1]


@pytest.mark.parametrize("one_dnn", [False, True])
@pytest.mark.parametrize("parts", [{}, {"rms_norm": True, "rotary_base": 9, "window": 2}])
def test_long_translations_outgrow_the_caches_room(parts, one_dnn, monkeypatch):
    if one_dnn and not torch.backends.mkldnn.is_available():
        pytest.skip("this build of torch has no oneDNN")
    monkeypatch.setattr(fast, "HAS_AVX512", one_dnn)
    monkeypatch.setattr(fast, "FEW_ROWS", 4)
    model, sources = modernise(lively_model(1, vocab_size=40), **parts), [[5], [6, 7], [8]]
    found = candidates(model, sources, 3, 0.6, 3, extra=12, notify=pytest.fail)
    expected = [plain_candidates(model, source, 3, 0.6, extra=12) for source in sources]
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)
    assert max(len(tokens) for each in found for _, tokens in each) > 10
