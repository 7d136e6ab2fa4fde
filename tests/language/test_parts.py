"""The decoder-only model, sampling and today's parts, against torch and numbers worked by hand."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from annotated_transformer.inference.recording import record_attention
from annotated_transformer.inference.search import beam_search, plain_beam_search
from annotated_transformer.language import (
    LanguageModel,
    ModernAttention,
    RMSNorm,
    generate,
    modernise,
    next_token_probabilities,
    rotate,
    sliding_window,
)
from annotated_transformer.language.experiments import knocked_out
from annotated_transformer.model import Cache, ModelConfig, Transformer, causal_mask, split_heads
from annotated_transformer.training.records import load_record
from benchmarks import modern_block

CONFIG = ModelConfig(vocab_size=30, N=2, d_model=16, d_ff=24, h=4, max_positions=64)
TODAY = {"rms_norm": True, "swiglu": True, "rotary_base": 100, "groups": 2, "window": 3}
P = torch.tensor([0.15, 0.5, 0.05, 0.3])


@pytest.fixture(params=[{}, TODAY], ids=["the paper's", "today's"])
def model(request):
    torch.manual_seed(0)
    return modernise(LanguageModel(CONFIG), **request.param).eval()


def test_a_later_token_changes_no_earlier_logit(model):
    a, b = model(torch.tensor([[4, 5, 6, 7]])), model(torch.tensor([[4, 5, 6, 8]]))
    assert torch.equal(a[:, :3], b[:, :3]) and not torch.allclose(a[:, 3], b[:, 3])


def test_the_cache_and_padding_change_no_logit(model):
    tokens, cache = torch.randint(30, (2, 8)), Cache()
    cached = torch.cat([model(part, cache, [0, 3]) for part in tokens.split([2, 3, 1, 2], 1)], 1)
    assert_close(cached[:1], model(tokens[:1]))
    assert_close(cached[1:, 3:], model(tokens[1:, 3:]))


def test_hooks_see_every_head_while_it_writes(model):
    with record_attention(model) as weights:
        generate(model, [[4, 5]], 3)
    assert [w.shape for w in weights.values()] == [(1, 4, 4, 4)] * 2


def test_writing_leaves_a_training_model_training_and_uses_no_dropout(model):
    greedy = generate(model, [[4, 5]], 10, temperature=0)
    assert generate(model.train(), [[4, 5]], 10, temperature=0) == greedy and model.training


def test_each_text_of_a_batch_ends_at_its_own_stop(model):
    torch.manual_seed(0)
    whole = generate(model, [[4], [5, 6]], 12, temperature=9)
    torch.manual_seed(0)
    stop = [whole[0][3], whole[1][7]]
    for text, cut in zip(whole, generate(model, [[4], [5, 6]], 12, temperature=9, stop=stop)):
        assert cut == text[: min(text.index(token) for token in stop if token in text)]


@pytest.mark.parametrize(
    "settings, shares",
    [
        ({}, P),
        ({"temperature": 0.5}, P**2),
        ({"temperature": 0}, [0, 1, 0, 0]),
        ({"temperature": 1e-60}, [0, 1, 0, 0]),
        ({"top_k": 2}, [0, 5, 0, 3]),
        ({"top_k": 9}, P),
        ({"top_p": 1e-50}, [0, 1, 0, 0]),
        ({"top_p": 0.01}, [0, 1, 0, 0]),
        ({"top_p": 0.6}, [0, 5, 0, 3]),
        ({"top_p": 0.85}, [15, 50, 0, 30]),
        ({"top_k": 2, "top_p": 0.6}, [0, 1, 0, 0]),  # 0.5 has become 0.625
    ],
)
def test_probabilities_worked_by_hand(settings, shares):
    shares = torch.as_tensor(shares) / sum(shares)
    logits = torch.stack([P.log(), P.log().flip(0) + 7])
    expected = torch.stack([shares, shares.flip(0)])
    assert_close(next_token_probabilities(logits, **settings), expected)


def test_tokens_are_drawn_as_often_as_their_probability(model):
    p = (model(torch.tensor([[4]]))[0, 0] / 2).softmax(dim=-1)
    drawn = torch.tensor(generate(model, [[4]] * 4000, 1, temperature=2)).flatten()
    assert_close(drawn.bincount(minlength=30) / 4000, p, atol=0.03, rtol=0)


def test_rms_norm_is_torchs():
    norm, x = RMSNorm(6, eps=0.1), torch.randn(2, 3, 6) + 1
    torch.nn.init.normal_(norm.weight)
    assert_close(norm(x), F.rms_norm(x, [6], norm.weight, 0.1))


def test_a_rotation_worked_by_hand():
    turned = rotate(torch.tensor([[1.0, 0, 0, 2]]), torch.tensor([3]), base=100)
    expected = [math.cos(3), math.sin(3), -2 * math.sin(0.3), 2 * math.cos(0.3)]
    assert_close(turned, torch.tensor([expected]))


def test_a_window_worked_by_hand():
    expected = [[1, 0, 0, 0], [1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1]]
    assert sliding_window(causal_mask(4), 2).int().tolist() == expected


def test_grouped_queries_are_torchs_and_the_cache_holds_only_the_groups():
    ours, x, cache = ModernAttention(CONFIG, groups=2), torch.randn(4, 5, 16), Cache()
    q, k, v = (split_heads(w(x), h) for w, h in [(ours.w_q, 4), (ours.w_k, 2), (ours.w_v, 2)])
    heads = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
    assert_close(ours(x, x, causal_mask(5), cache), ours.w_o(heads.transpose(1, 2).flatten(2)))
    assert cache.kept[ours][0].shape == (4, 2, 5, 4)


@pytest.mark.parametrize("settings", [{"groups": 3}, {"groups": 0}, {"window": 0}])
def test_an_impossible_setting_is_refused(settings):
    with pytest.raises(ValueError, match="groups|window"):
        modernise(LanguageModel(CONFIG), **settings)


def test_a_modernised_translator_keeps_the_cached_beam_search():
    torch.manual_seed(0)
    model, sources = modernise(Transformer(CONFIG), **TODAY), [[4, 5, 6, 7, 8], [9, 10]]
    plain = [plain_beam_search(model, source, extra=5) for source in sources]
    assert beam_search(model, sources, extra=5, notify=pytest.fail) == plain


def test_knocking_a_head_out_is_zeroing_its_columns_of_w_o(model):
    tokens = torch.tensor([[4, 5, 6]])
    whole = model(tokens)
    with knocked_out(model, [(1, 2)]):
        without = model(tokens)
    assert torch.equal(model(tokens), whole) and not torch.allclose(without, whole)
    model.layers[1].self_attention.w_o.weight.data[:, 8:12] = 0
    assert_close(model(tokens), without)


def test_the_record_holds_three_seeds_of_each_row_of_the_benchmark():
    record = load_record("modern_block")
    assert record["recipe"] == modern_block.RECIPE
    runs = [(run["row"], run["seed"]) for run in record["runs"]]
    assert runs == [(row, seed) for seed in (0, 1, 2) for row in modern_block.rows()]


def test_a_second_change_of_attention_cannot_undo_the_first():
    model = modernise(LanguageModel(CONFIG), rotary_base=100)
    with pytest.raises(ValueError, match="in one call"):
        modernise(model, groups=2)
