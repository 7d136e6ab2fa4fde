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
    """The trainer's loss and gradients."""
    trainer = Trainer(model, TOY, dtype=dtype, **options)
    trainer.optimizers = [torch.optim.SGD(model.parameters())]
    before = [p.detach().clone() for p in model.parameters()]
    value = trainer.update([BATCH])
    return [value, *((b - p.detach()) / TOY.rate(1) for b, p in zip(before, model.parameters()))]


def plain_step(model):
    value = loss.label_smoothed_loss(model(BATCH.source, BATCH.target_in), BATCH.target_out)
    return [value, *torch.autograd.grad(value, list(model.parameters()), materialize_grads=True)]


def assert_trains_as_the_plain_model(model):
    expected, untouched = plain_step(model), plain_step(new_model())
    got = one_step(model)
    torch.testing.assert_close(got, expected, atol=5e-3, rtol=1e-3)
    assert len(got) != len(untouched) or not all(map(torch.allclose, expected, untouched))


@pytest.mark.parametrize("change", [hook, subclass])
@pytest.mark.parametrize("name", MODULES, ids=lambda name: name or "the whole model")
def test_a_change_to_any_module_counts_everywhere(name, change):
    model = new_model()
    change(model.get_submodule(name))

    trace, one = Translator(model, TOKENIZER).trace(*PAIRS[0]), [rows[:1] for rows in BATCH]
    likeliest = model(one[0][:, :4], one[1])[0].softmax(dim=-1).amax(dim=-1)
    assert [step[0][1] for step in trace.next_tokens] == pytest.approx(likeliest.tolist(), abs=1e-5)

    assert_trains_as_the_plain_model(model)


def edit(monkeypatch, function, old, new):
    """As if the reader had changed the function's text in its file."""
    source, names = inspect.getsource(function), dict(function.__globals__)
    assert old in source
    exec(source.replace(old, new), names)
    monkeypatch.setattr(function, "__code__", names[function.__name__].__code__)


def test_an_edit_to_equation_1_counts_everywhere(monkeypatch):
    before = Translator(new_model(), TOKENIZER).trace(*PAIRS[0]), one_step(new_model())[0]
    edit(monkeypatch, attention.scaled_dot_product_attention, "/ math.sqrt(d_k)", "* 0")
    trace = Translator(new_model(), TOKENIZER).trace(*PAIRS[0])
    assert trace.cross.unique().tolist() == [0.25] != before[0].cross.unique().tolist()
    got = one_step(new_model())
    torch.testing.assert_close(got, plain_step(new_model()), atol=5e-3, rtol=1e-3)
    assert abs(got[0] - before[1]) > 0.01


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(1 - smoothing)", "(1 - 2 * smoothing)"),
        ("log_p.mean(dim=-1)", "log_p.mean(dim=-1).detach()"),  # the gradient alone
        ("real = target != PAD", "real = target >= PAD"),  # the padding alone
        ("log_p = logits.log", "logits /= 2; log_p = logits.log"),
        ("right = log_p", "logits *= 2; right = log_p"),
        ("real = target", "loss = loss + log_p.amax(dim=-1) * logits[..., 5]; real = target"),
        ("right = log_p", "log_p = log_p + 0; log_p *= 2; right = log_p"),
        ("log_p.mean(dim=-1)", "(log_p.exp() * log_p).sum(dim=-1) + logits.mean(dim=-1)"),
    ],
)
def test_an_edit_to_the_loss_is_what_trains(monkeypatch, old, new):
    edit(monkeypatch, loss.label_smoothed_loss, old, new)
    got = one_step(new_model())
    torch.testing.assert_close(got, plain_step(new_model()), atol=5e-3, rtol=1e-3)


def test_changes_made_in_the_middle_of_a_run_count(monkeypatch):
    def two_steps(change):
        trainer = Trainer(new_model(), replace(TOY, peak_rate=0), dtype=torch.float32)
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


def test_a_branch_that_is_taken_now_and_then_is_taken_as_often_as_in_the_plain_model():
    class WordDropout(Transformer):
        taken = 0

        def forward(self, source, target):
            if self.training and torch.rand(()) < 0.3:
                self.taken, source = self.taken + 1, source.flip(0)
            return super().forward(source, target)

    runs = []
    for plain in (False, True):
        model = new_model()
        model.__class__ = WordDropout
        trainer = Trainer(model, replace(TOY, peak_rate=0), dtype=torch.float32, plain=plain)
        runs.append(([trainer.update([BATCH]) for _ in range(40)], model.taken))
    torch.testing.assert_close(*runs)
    assert 5 < model.taken < 20


class Reversed(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x.clone())
    backward = staticmethod(lambda ctx, gradient: -gradient)


def looked_at_without_gradients(logits):
    with torch.no_grad():
        largest = logits.max().item()
    return logits / largest


def tensor_hook(logits):
    logits.register_hook(lambda gradient: 3 * gradient)


READERS = {
    "in place": lambda logits: logits.mul_(2),
    "a view": lambda logits: logits[:, -1].zero_().new_zeros(()) + logits,
    "in a list": lambda logits: torch.stack(tensors=[logits, logits]).sum(0),
    "a Function": Reversed.apply,
    "no_grad": looked_at_without_gradients,
    "as a list": lambda logits: logits - 0.1 * logits * logits.tolist()[0][0][0],
    "a tensor's hook": tensor_hook,
}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_logits_that_were_put_off_are_there_however_they_are_read(read):
    model = new_model()
    model.register_forward_hook(lambda _, x, logits: read(logits))
    assert_trains_as_the_plain_model(model)


def test_a_backward_hook_on_the_whole_model_is_called():
    model = new_model()
    model.register_full_backward_pre_hook(lambda _, gradients: (2 * gradients[0],))
    with pytest.warns(UserWarning, match="Full backward hook"):  # tokens have no gradient
        assert_trains_as_the_plain_model(model)


def test_unread_logits_are_sliced_and_can_still_be_read_after_the_step(monkeypatch):
    model, kept, calls, sliced = new_model(), [], [], objective.sliced_loss
    monkeypatch.setattr(objective, "sliced_loss", lambda *a: calls.append(1) or sliced(*a))
    expected = model(BATCH.source, BATCH.target_in)
    model.register_forward_hook(lambda _, x, logits: kept.append(logits))
    Trainer(model, replace(TOY, warmup=1), dtype=torch.float32).update([BATCH])
    assert calls == [1]
    torch.testing.assert_close(kept[0] + 0, expected)


def test_a_bias_on_the_logits_is_trained_though_it_starts_at_zero():
    model = new_model()
    model.bias = nn.Parameter(torch.zeros(SHAPE.vocab_size))
    model.embedding.logits = lambda y: y @ model.embedding.weight.T + model.bias
    assert_trains_as_the_plain_model(model)


def test_a_part_that_computes_in_float32_trains_in_bfloat16():
    model, seen = new_model(), []
    part = model.decoder.layers[0].cross_attention
    part.w_v.register_forward_hook(lambda _, x, y: seen.append(y.dtype) or y + torch.ones(16))
    expected = plain_step(model)[0]
    assert one_step(model, torch.bfloat16)[0].item() == pytest.approx(expected.item(), rel=0.03)
    assert seen[-1] == torch.bfloat16


def test_plain_runs_no_fast_path(monkeypatch):
    for name in ("sliced_loss", "Swaps"):
        monkeypatch.setattr(objective, name, None)
    model = new_model()
    expected = plain_step(copy.deepcopy(model))
    torch.testing.assert_close(one_step(model, None, plain=True), expected, atol=5e-3, rtol=1e-3)
