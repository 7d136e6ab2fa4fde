"""What the reader changes is what the search runs."""

import copy
import functools
import inspect
import pickle
import random

import pytest
import torch
from torch import nn

from annotated_transformer import Translator
from annotated_transformer.inference.search import plain_beam_search
from annotated_transformer.model import (
    DecoderLayer,
    ModelConfig,
    MultiHeadAttention,
    PositionalEncoding,
    Transformer,
    attention,
)
from annotated_transformer.text.batches import encode_pairs, make_batch
from annotated_transformer.text.tokenizer import Tokenizer
from annotated_transformer.training.plain import training_steps

PAIRS = [("a b c", "c b a a"), ("b", "a c"), ("c c a b a", "b")]
SOURCES = [source for source, _ in PAIRS] + ["a b b c a", "b a c c", "c a c b b"]
TOKENIZER = Tokenizer.train(["a b c"], 300)
SHAPE = ModelConfig(len(TOKENIZER), N=1, d_model=16, d_ff=8, h=2, dropout=0.0, max_positions=8)


@functools.cache
def half_trained():
    """It is learning to reverse strings, so every part has a say in what it writes."""
    torch.manual_seed(0)
    model, rng = Transformer(SHAPE).double(), random.Random(0)  # so that machines agree
    strings = [rng.choices("abc", k=rng.randint(1, 5)) for _ in range(64)]
    batch = make_batch(encode_pairs([(" ".join(s), " ".join(s[::-1])) for s in strings], TOKENIZER))
    for _ in training_steps(model, [batch] * 150, lambda step: min(step / 20, 1) * 0.02):
        pass
    model.zero_grad()
    return model.float()


def new_model():
    return copy.deepcopy(half_trained())


MODULES = [
    name for name, m in Transformer(SHAPE).named_modules() if not isinstance(m, nn.ModuleList)
]


def disturbed(output):
    if isinstance(output, tuple):
        return tuple(map(disturbed, output))
    return -3 * output.flip(-1) if output.dim() == 3 else -2 * output


def hook(module):
    module.register_forward_hook(lambda module, inputs, output: disturbed(output))


def subclass(module):
    class Mine(type(module)):
        def forward(self, *args, **kwargs):
            return disturbed(super().forward(*args, **kwargs))

    module.__class__ = Mine


def translations(model):
    """What the translator writes, what the plain search does, and the translator's notices."""
    translator, notices = Translator(model, TOKENIZER, beam=3), []
    translator.notify = notices.append
    sources = [TOKENIZER.encode(source) for source in SOURCES]
    return translator.search(sources), [plain_beam_search(model, s, 3) for s in sources], notices


@pytest.fixture(scope="module", autouse=True)  # so that it is trained before any edit
def untouched():
    return translations(new_model())[0]


@pytest.mark.parametrize("change", [hook, subclass])
@pytest.mark.parametrize("name", MODULES, ids=lambda name: name or "the whole model")
def test_a_change_to_any_module_counts_everywhere(name, change, untouched):
    model = new_model()
    change(model.get_submodule(name))

    got, expected, notices = translations(model)
    assert got == expected != untouched
    assert not notices  # the cache was used


def edit(monkeypatch, function, old, new):
    """As if the reader had changed the function's text in its file."""
    source, names = inspect.getsource(function), dict(function.__globals__)
    assert old in source
    exec(source.replace(old, new), names)
    monkeypatch.setattr(function, "__code__", names[function.__name__].__code__)


def test_an_edit_to_equation_1_counts_everywhere(monkeypatch, untouched):
    edit(monkeypatch, attention.scaled_dot_product_attention, "/ math.sqrt(d_k)", "* 0")
    got, expected, notices = translations(new_model())
    assert got == expected != untouched and not notices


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
    ("name", "kind", "why"),
    [
        ("decoder.layers.0.cross_attention", OldAttention, "'cache'"),
        ("decoder.layers.0", OldLayer, "'cache'"),
        ("positions", NoStart, "'start'"),
        ("decoder.norm", LooksBack, "other numbers"),
    ],
)
def test_a_part_that_knows_no_cache_gets_the_plain_search(name, kind, why, untouched):
    model = new_model()
    model.get_submodule(name).__class__ = kind
    got, expected, (notice,) = translations(model)
    assert got == expected != untouched
    assert why in notice and "\n" not in notice


def test_a_hook_on_the_last_position_bans_a_word(untouched):
    model, (word,) = new_model(), TOKENIZER.encode("c")

    def ban(model, inputs, logits):
        logits[:, -1, word] = -torch.inf

    model.register_forward_hook(ban)
    got, expected, _ = translations(model)
    assert got == expected and word not in sum(got, []) and word in sum(untouched, [])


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
    assert translator.search([TOKENIZER.encode(source) for source in SOURCES]) == untouched
