"""What the reader changes is what runs: in `trace` and in `Trainer`."""

import copy
import functools
import inspect
import random
from dataclasses import replace

import pytest
import torch
from torch import nn

from annotated_transformer import Translator
from annotated_transformer.model import (
    ModelConfig,
    Transformer,
    attention,
)
from annotated_transformer.text.batches import encode_pairs, make_batch
from annotated_transformer.text.tokenizer import Tokenizer
from annotated_transformer.training import loss
from annotated_transformer.training.fast import objective
from annotated_transformer.training.plain import training_steps
from annotated_transformer.training.presets import TOY
from annotated_transformer.training.trainer import Trainer

PAIRS = [("a b c", "c b a a"), ("b", "a c"), ("c c a b a", "b")]
TOKENIZER = Tokenizer.train(["a b c"], 300)
BATCH = make_batch(encode_pairs(PAIRS, TOKENIZER))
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


@pytest.fixture(scope="module", autouse=True)
def trained_before_any_edit():
    half_trained()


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


def one_step(model, dtype=torch.float32, **options):
    """The trainer's loss and gradients, and its notices."""
    notices = []
    trainer = Trainer(model, TOY, dtype=dtype, notify=notices.append, **options)
    trainer.optimizers = [torch.optim.SGD(model.parameters())]
    before = [p.detach().clone() for p in model.parameters()]
    value = trainer.update([BATCH])
    moves = [(b - p.detach()) / TOY.rate(1) for b, p in zip(before, model.parameters())]
    return [value, *moves], notices


def plain_step(model):
    value = loss.label_smoothed_loss(model(BATCH.source, BATCH.target_in), BATCH.target_out)
    return [value, *torch.autograd.grad(value, list(model.parameters()), materialize_grads=True)]


def assert_trains_as_the_plain_model(model):
    expected, untouched = plain_step(model), plain_step(new_model())
    got, notices = one_step(model)
    torch.testing.assert_close(got, expected, atol=5e-3, rtol=1e-3)
    assert len(got) != len(untouched) or not all(map(torch.allclose, expected, untouched))
    return notices


@pytest.mark.parametrize("change", [hook, subclass])
@pytest.mark.parametrize("name", MODULES, ids=lambda name: name or "the whole model")
def test_a_change_to_any_module_counts_everywhere(name, change):
    model = new_model()
    change(model.get_submodule(name))

    trace, one = Translator(model, TOKENIZER).trace(*PAIRS[0]), [rows[:1] for rows in BATCH]
    likeliest = model(one[0][:, :4], one[1])[0].softmax(dim=-1).amax(dim=-1)
    assert [step[0][1] for step in trace.next_tokens] == pytest.approx(likeliest.tolist(), abs=1e-5)

    assert len(assert_trains_as_the_plain_model(model)) == (name == "")


def edit(monkeypatch, function, old, new):
    """As if the reader had changed the function's text in its file."""
    source, names = inspect.getsource(function), dict(function.__globals__)
    assert old in source
    exec(source.replace(old, new), names)
    monkeypatch.setattr(function, "__code__", names[function.__name__].__code__)


def test_an_edit_to_equation_1_counts_everywhere(monkeypatch):
    before = Translator(new_model(), TOKENIZER).trace(*PAIRS[0]), one_step(new_model())[0][0]
    edit(monkeypatch, attention.scaled_dot_product_attention, "/ math.sqrt(d_k)", "* 0")
    trace = Translator(new_model(), TOKENIZER).trace(*PAIRS[0])
    assert trace.cross.unique().tolist() == [0.25] != before[0].cross.unique().tolist()
    got, notices = one_step(new_model())
    torch.testing.assert_close(got, plain_step(new_model()), atol=5e-3, rtol=1e-3)
    assert abs(got[0] - before[1]) > 0.01 and not notices


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(1 - smoothing)", "(1 - 2 * smoothing)"),
        ("log_p.mean(dim=-1)", "log_p.mean(dim=-1).detach()"),  # the gradient alone
        ("real = target != PAD", "real = target >= PAD"),  # the padding alone
    ],
)
def test_an_edit_to_the_loss_is_what_trains(monkeypatch, old, new):
    edit(monkeypatch, loss.label_smoothed_loss, old, new)
    got, (notice,) = one_step(new_model())
    torch.testing.assert_close(got, plain_step(new_model()), atol=5e-3, rtol=1e-3)
    assert "plain loss" in notice


def test_changes_made_in_the_middle_of_a_run_count(monkeypatch):
    def two_steps(change):
        trainer = Trainer(new_model(), replace(TOY, peak_rate=0), dtype=torch.float32, notify=len)
        first = trainer.update([BATCH])
        change(trainer.model)
        return first, trainer.update([BATCH])

    assert torch.equal(*two_steps(lambda model: None))
    for change in (
        hook,
        subclass,
        lambda model: hook(model.decoder.layers[0].feed_forward),
        lambda _: monkeypatch.setattr(loss, "label_smoothed_loss", lambda z, *_: z.mean()),
    ):
        assert not torch.allclose(*two_steps(change), atol=1e-3)


def test_a_bias_on_the_logits_is_trained_though_it_starts_at_zero():
    model = new_model()
    model.bias = nn.Parameter(torch.zeros(SHAPE.vocab_size))
    model.embedding.logits = lambda y: y @ model.embedding.weight.T + model.bias
    assert assert_trains_as_the_plain_model(model)


def test_a_part_that_computes_in_float32_trains_in_bfloat16():
    model, seen = new_model(), []
    part = model.decoder.layers[0].cross_attention
    part.w_v.register_forward_hook(lambda _, x, y: seen.append(y.dtype) or y + torch.ones(16))
    expected = plain_step(model)[0]
    assert one_step(model, torch.bfloat16)[0][0].item() == pytest.approx(expected.item(), rel=0.03)
    assert seen[-1] == torch.bfloat16


def test_plain_runs_no_fast_path(monkeypatch):
    for name in ("projected_loss", "Swaps"):
        monkeypatch.setattr(objective, name, None)
    model = new_model()
    expected = plain_step(copy.deepcopy(model))
    torch.testing.assert_close(one_step(model, None, plain=True)[0], expected, atol=5e-3, rtol=1e-3)
