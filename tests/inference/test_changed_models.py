"""What the reader changes is what the search runs."""

import functools
import inspect
import itertools
import pickle
from dataclasses import replace

import pytest
import torch
from torch import nn

from annotated_transformer import Translator
from annotated_transformer.inference import cache as beam_caches
from annotated_transformer.inference import search
from annotated_transformer.inference.search import candidates, plain_beam_search, plain_candidates
from annotated_transformer.language import ModernAttention, stock
from annotated_transformer.model import (
    DecoderLayer,
    EncoderLayer,
    FeedForward,
    MultiHeadAttention,
    PositionalEncoding,
    Transformer,
    attention,
    merge_heads,
    split_heads,
    transformer,
)
from annotated_transformer.text.tokenizer import EOS
from tests.test_one_model import (
    MODULES,
    PAIRS,
    SHAPE,
    TOKENIZER,
    disturbed,
    hook,
    new_model,
    subclass,
)

SOURCES = [source for source, _ in PAIRS] + ["a b b c a", "b a c c", "c a c b b"]
IDS = [TOKENIZER.encode(source) for source in SOURCES]


def translations(model):
    """What the translator writes, what the plain search does, and the translator's notices."""
    translator, notices = Translator(model, TOKENIZER, beam=3), []
    translator.notify = notices.append
    return translator.search(IDS), [plain_beam_search(model, s, 3) for s in IDS], notices


@pytest.fixture(scope="module", autouse=True)  # so that it is trained before any edit
def untouched():
    return translations(new_model())[0]


def test_the_checksum_is_that_of_the_code():
    """After an edit, see that a cache still suits it, and put the new number in `stock.py`."""
    assert stock.checksum() == stock.CHECKSUM
    got, expected, notices = translations(new_model())
    assert got == expected and not notices


def new_method(module):
    forward = module.forward
    module.forward = lambda *args, **kwargs: disturbed(forward(*args, **kwargs))


@pytest.mark.parametrize("name", MODULES, ids=lambda name: name or "the whole model")
def test_a_change_to_any_module_is_seen_and_counts(name, untouched):
    for change in new_method, subclass, hook:
        model = new_model()
        change(model.get_submodule(name))
        assert (name or "the model") in stock.first_change(model)
    got, expected, (notice,) = translations(model)
    assert got == expected != untouched and "suits_cache" in notice
    model.suits_cache = True
    notices = []
    assert search.beam_search(model, IDS, 3, notify=notices.append) == expected and not notices


def test_an_edited_line_counts_though_no_cache_suits_it(monkeypatch, tmp_path, untouched):
    function, file = attention.scaled_dot_product_attention, tmp_path / "attention.py"
    text = inspect.getsource(function).replace("weights @ v,", "(weights @ v).cumsum(-2),")
    file.write_text(text, encoding="utf-8")
    names = dict(function.__globals__)
    exec(compile(text, file, "exec"), names)
    monkeypatch.setattr(function, "__code__", names[function.__name__].__code__)  # as on a reload
    got, expected, (notice,) = translations(new_model())
    assert got == expected != untouched and "an edit" in notice


@pytest.mark.parametrize(
    ("owner", "name", "new"),
    [
        (FeedForward, "forward", lambda self, x: x.cumsum(dim=1)),
        (nn.Dropout, "forward", lambda self, x: x.cumsum(dim=1)),
        (transformer, "causal_mask", lambda n, device: torch.eye(n, dtype=torch.bool)),
        (attention, "merge_heads", functools.partial(lambda x: merge_heads(x.cumsum(dim=2)))),
    ],
)
def test_a_patched_class_or_function_counts(owner, name, new, monkeypatch, untouched):
    monkeypatch.setattr(owner, name, new)
    got, expected, (_,) = translations(new_model())
    assert got == expected != untouched


def test_a_hook_on_every_module_counts(untouched):
    def look_back(module, inputs, output):
        return output.cumsum(dim=1) if isinstance(module, FeedForward) else None

    with nn.modules.module.register_module_forward_hook(look_back):
        got, expected, (_,) = translations(new_model())
    assert got == expected != untouched


@pytest.mark.parametrize(
    "change",
    [
        lambda layers: layers.append(layers[0]),
        lambda layers: layers[0].add_module("feed_forward", EncoderLayer(SHAPE)),
        lambda layers: layers[0].add_module(
            "self_attention", ModernAttention(SHAPE, causal=False, rotary_base=2)
        ),
    ],
    ids=["one layer twice", "an unmasked layer", "positions counted from 0"],
)
def test_our_own_parts_put_together_in_another_way_get_no_cache(change):
    model = new_model()
    change(model.decoder.layers)
    got, expected, (_,) = translations(model)
    assert got == expected


class OldAttention(MultiHeadAttention):
    def forward(self, x, memory, mask=None):
        return -super().forward(x, memory, mask)


class OldLayer(DecoderLayer):
    def forward(self, y, memory, target_mask, source_mask):
        return super().forward(y, -memory, target_mask, source_mask)


class NoStart(PositionalEncoding):
    def forward(self, x):
        return x - 3 * self.table[: x.size(1)]


class LooksBack(nn.Module):
    """It takes any arguments, but mixes the positions in a way that no cache knows of."""

    def forward(self, x):
        return x.cumsum(dim=1)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("decoder.layers.0.cross_attention", OldAttention),
        ("decoder.layers.0", OldLayer),
        ("positions", NoStart),
        ("decoder.norm", LooksBack),
    ],
)
def test_a_part_that_knows_no_cache_is_given_none(name, kind, untouched):
    model = new_model()
    model.get_submodule(name).__class__ = kind
    got, expected, (notice,) = translations(model)
    assert got == expected != untouched
    assert kind.__name__ in notice and "\n" not in notice


def test_a_hook_on_the_last_position_bans_a_word(untouched):
    model, (word,) = new_model(), TOKENIZER.encode("c")

    def ban(model, inputs, logits):
        logits[:, -1, word] = -torch.inf

    model.register_forward_hook(ban)
    got, expected, _ = translations(model)
    assert got == expected and word not in sum(got, []) and word in sum(untouched, [])


def test_a_hook_forbids_repeated_bigrams():
    translator = Translator.load("everyday", "cpu")
    lines = ["Hi.", "No, no, no, no!", "I do not know what you want from me."]
    before = translator.translate(lines)

    def forbid(model, inputs, logits):
        for row, tokens in enumerate(inputs[1].tolist()):
            seen = [b for a, b in itertools.pairwise(tokens) if a == tokens[-1]]
            logits[row, -1, seen] = -torch.inf

    translator.model.register_forward_hook(forbid)
    got = translator.translate(lines)
    translator.plain = True
    assert got == translator.translate(lines) and got[1] != before[1]


def assert_searches_as_the_plain_way(model):
    expected = [plain_candidates(model, source, 3, 0.6, extra=3) for source in IDS]
    found = candidates(model, IDS, 3, 0.6, 3, extra=3, notify=pytest.fail)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)
    return found


def test_a_hook_that_allows_one_token_gives_one_translation():
    model = new_model()

    def copy_the_source(model, inputs, logits):
        source, target = inputs
        allowed = source[:, target.size(1) - 1, None, None]
        return logits.where(torch.arange(logits.size(-1)) == allowed, -torch.inf)

    model.register_forward_hook(copy_the_source)
    model.suits_cache = False
    assert assert_searches_as_the_plain_way(model) == [[(0, [*ids, EOS])] for ids in IDS]


class Recurrent(nn.Module):
    """It has no config, and would read padding as words."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.table, self.cell = nn.Embedding(len(TOKENIZER), 8), nn.LSTMCell(8, 8)
        self.out = nn.Linear(8, len(TOKENIZER))

    def read(self, tokens, state=None):
        for x in self.table(tokens).unbind(1):
            state = self.cell(x, state)
        return state

    def forward(self, source, target, cache=None):
        state = self.read(target, cache and cache.kept.get(self) or self.read(source))
        if cache:
            cache.kept[self] = state
        return 20 * self.out(state[0])[:, None]


@pytest.mark.parametrize("suits_cache", [None, True])
def test_any_module_is_searched_and_its_state_follows_the_beams(suits_cache, monkeypatch):
    monkeypatch.setattr(beam_caches, "TOKENS_A_CALL", 20)
    model, widths = Recurrent(), []
    model.suits_cache = suits_cache
    assert_searches_as_the_plain_way(model)
    model.register_forward_pre_hook(lambda _, inputs: widths.append(inputs[1].size(1)))
    search.beam_search(model, IDS, extra=3)
    assert (max(widths) == 1) == bool(suits_cache)


class LinearAttention(MultiHeadAttention):
    """It keeps a running sum of kᵀv, and a count."""

    def forward(self, x, memory, mask=None, cache=None):
        q, k, v = (split_heads(w(x), self.h) for w in (self.w_q, self.w_k, self.w_v))
        kept = cache and cache.kept.get(self) or {"sum": 0, "count": 0}
        sums = kept["sum"] + (k[..., None] * v[..., None, :]).cumsum(dim=2)
        counts = kept["count"] + torch.arange(1, x.size(1) + 1)[:, None]
        if cache:
            cache.kept[self] = {"sum": sums[:, :, -1:], "count": kept["count"] + x.size(1)}
        return self.w_o(merge_heads((q[..., None] * sums).sum(dim=-2) / counts))


def test_a_running_sum_follows_the_beams_beside_keys_and_values():
    torch.manual_seed(0)
    model = Transformer(replace(SHAPE, N=2))
    model.decoder.layers[0].self_attention = LinearAttention(16, 2)
    model.suits_cache = True
    assert_searches_as_the_plain_way(model)


@pytest.mark.parametrize("kept", [torch.zeros(7, 1), object()], ids=["batch second", "an object"])
def test_what_cannot_follow_the_beams_is_refused(kept):
    model = new_model()
    model.suits_cache = True
    model.register_forward_hook(
        lambda part, _, named, __: named["cache"].kept.update({part: kept}), with_kwargs=True
    )
    with pytest.raises(TypeError, match="batch first"):
        search.beam_search(model, IDS)


def test_what_a_hook_keeps_is_not_overwritten():
    model, kept = new_model(), []
    for module in model, model.positions, model.decoder:
        module.register_forward_hook(lambda _, x, y: kept.append((y, y.clone())))
    Translator(model, TOKENIZER).translate(SOURCES)
    assert kept and all(torch.equal(*pair) for pair in kept)


def test_a_translator_can_be_sent_to_another_process():
    translator = Translator(new_model(), TOKENIZER)
    sent = pickle.loads(pickle.dumps(translator))
    assert sent.translate(SOURCES) == translator.translate(SOURCES)


def test_the_notice_is_given_once(capsys):
    model = new_model()
    model.positions.__class__ = NoStart
    Translator(model, TOKENIZER).translate(SOURCES, batch_size=1)
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_plain_runs_no_fast_path(monkeypatch, untouched):
    monkeypatch.setattr("annotated_transformer.inference.translator.candidates", None)
    translator = Translator(new_model(), TOKENIZER, beam=3)
    translator.plain = True
    assert translator.search(IDS) == untouched
