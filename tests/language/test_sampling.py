"""`generate` writes what a loop over `model(tokens)` writes, whatever the model."""

from dataclasses import replace

import pytest
import torch
from torch import nn

from annotated_transformer import UserError
from annotated_transformer.language import Architecture, build_model, generate
from annotated_transformer.language.stock import first_change
from annotated_transformer.model import MultiHeadAttention

PROMPTS = [[4, 5, 6], [7], [8, 9, 4], [5, 5, 6, 7, 8, 9, 4, 4]]


def lively_model(max_positions=32, **parts):
    """A fresh model repeats its input token for ever. With larger weights, the context matters."""
    torch.manual_seed(0)
    config = Architecture(30, 2, 16, 24, h=2, pre_norm=True, stacks="decoder", tied=False)
    model = build_model(replace(config, max_positions=max_positions, **parts)).double().eval()
    for module in model.modules():
        if isinstance(module, nn.Linear):
            nn.init.normal_(module.weight, std=2 / module.in_features**0.5)
    return model


@torch.no_grad()
def one_by_one(model, limit=32):
    texts = []
    for prompt in PROMPTS:
        window, written = list(prompt), []
        for _ in range(12):
            written.append(int(model(torch.tensor([window]))[0, -1].argmax()))
            window.append(written[-1])
            window = window[limit // 4 :] if len(window) > limit else window
        texts.append(written)
    assert len({token for text in texts for token in text}) > 4
    return texts


class IgnoresItsCache(MultiHeadAttention):
    def forward(self, x, memory, mask=None, cache=None):
        return super().forward(x, memory, torch.ones(x.size(1), x.size(1)).tril().bool())


def test_an_attention_that_ignores_its_cache_and_the_padding():
    model = lively_model()
    model.layers[0].self_attention.__class__ = IgnoresItsCache
    assert generate(model, PROMPTS, 12, temperature=0) == one_by_one(model)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.table, self.lstm = nn.Embedding(30, 30), nn.LSTM(30, 30, batch_first=True)

    def forward(self, tokens, cache=None):
        kept = cache.kept if cache else {}
        logits, kept[self] = self.lstm(self.table(tokens), kept.get(self))
        return logits


@pytest.mark.parametrize("suits_cache", [False, True])
def test_any_module_writes(suits_cache):
    model, widths = Recurrent(), []
    model.suits_cache, expected = suits_cache, one_by_one(model)
    model.register_forward_pre_hook(lambda _, inputs: widths.append(inputs[0].size(1)))
    assert generate(model, PROMPTS, 12, temperature=0) == expected
    assert widths[-1] == (1 if suits_cache else 19)


def test_a_module_with_no_parameters_writes():
    class Counts(nn.Module):
        def forward(self, tokens):
            return torch.eye(9)[tokens + 1]

    assert generate(Counts(), [[1], [2, 4]], 3, temperature=0) == [[2, 3, 4], [5, 6, 7]]


@pytest.mark.parametrize("parts", [{}, {"rotary_base": 9, "groups": 1, "window": 3}])
@pytest.mark.parametrize("limit", [8, 19, 20])
def test_the_window_slides_alike_with_a_cache_and_without(limit, parts):
    model = lively_model(limit, **parts)
    assert not first_change(model)
    expected = one_by_one(model, limit)
    assert generate(model, PROMPTS, 12, temperature=0) == expected
    model.suits_cache = False
    assert generate(model, PROMPTS, 12, temperature=0) == expected


def test_a_hook_that_only_watches_changes_no_draw():
    model = lively_model()
    torch.manual_seed(1)
    expected = generate(model, PROMPTS, 12)
    model.register_forward_hook(lambda *_: None)
    torch.manual_seed(1)
    assert generate(model, PROMPTS, 12) == expected


def test_a_prompt_that_is_too_long_by_itself_is_refused():
    with pytest.raises(UserError, match="8 tokens is more than the 7"):
        generate(lively_model(7), PROMPTS, 1)
