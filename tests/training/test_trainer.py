"""One update: the right gradient, in the right precision, however the batches are shared out."""

import copy
import math
import subprocess
import sys
import textwrap
from dataclasses import replace

import pytest
import torch
from torch.nn.functional import cross_entropy

from annotated_transformer import UserError
from annotated_transformer.inference.scores import perplexity
from annotated_transformer.model import PAD, ModelConfig, Transformer
from annotated_transformer.text.batches import make_batch
from annotated_transformer.text.tokenizer import EOS
from annotated_transformer.training import processes
from annotated_transformer.training.averaging import average
from annotated_transformer.training.plain import training_steps
from annotated_transformer.training.precision import pick_precision
from annotated_transformer.training.prepare import prepare
from annotated_transformer.training.presets import BASE, BIG, TINY
from annotated_transformer.training.trainer import Trainer

# Very unequal in tokens, so that a mean of the batches' means would be far from the true mean.
SHORT, LONG = [([4], [5])], [([6, 7, 8], [9, 10, 11, 12, 13]), ([14, 15], [16, 17, 18])]


def new_model(dropout=0.0):
    torch.manual_seed(0)
    return Transformer(ModelConfig(20, 1, 16, 24, 2, dropout=dropout, max_positions=20))


def gradient(trainer):
    """After one update, Adam's first moment is a tenth of the gradient."""
    state = trainer.optimizers[0].state
    return [10 * state[p]["exp_avg"] for p in trainer.model.parameters()]


def test_accumulation_is_one_large_batch(recipe):
    plain, trainer = new_model(), Trainer(new_model(), recipe, dtype=torch.float32)
    whole = make_batch(SHORT + LONG)
    logits = plain(whole.source, whole.target_in).transpose(1, 2)
    expected = cross_entropy(logits, whole.target_out, ignore_index=PAD, label_smoothing=0.1)
    torch.testing.assert_close(trainer.update([make_batch(SHORT), make_batch(LONG)]), expected)
    torch.testing.assert_close(
        gradient(trainer), list(torch.autograd.grad(expected, list(plain.parameters())))
    )


def test_the_trainer_follows_the_plain_loop(recipe):
    batches = [make_batch(SHORT), make_batch(LONG)] * 5
    trainer = Trainer(new_model(), recipe, dtype=torch.float32)
    plain = list(training_steps(new_model(), batches, recipe.rate))
    assert [trainer.update([b]).item() for b in batches] == pytest.approx(plain, abs=1e-4)
    assert plain[-1] < plain[1] - 0.5


def test_two_processes_make_the_update_of_one(tmp_path, recipe):
    batches = [make_batch(examples) for examples in (SHORT, LONG, LONG[:1], LONG[1:])]
    torch.save((new_model(dropout=0.2), recipe, batches), tmp_path / "in.pt")
    script = """
        import torch
        from annotated_transformer.training import processes
        from annotated_transformer.training.trainer import Trainer

        model, recipe, batches = torch.load("in.pt", weights_only=False)
        with processes.joined(torch.device("cpu")):
            trainer = Trainer(model, recipe, dtype=torch.float32)
            loss = trainer.update(batches)
            del trainer.shared  # before its process group goes
        moments = [trainer.optimizers[0].state[p]["exp_avg"] for p in model.parameters()]
        torch.save((loss, moments, model.state_dict()), f"out{processes.rank()}.pt")
    """
    (tmp_path / "worker.py").write_text(textwrap.dedent(script), encoding="utf-8")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    options = ["--local-addr=127.0.0.1", "--nproc-per-node=2", "worker.py"]
    subprocess.run([*torchrun, *options], cwd=tmp_path, check=True, timeout=300)

    alone = Trainer(new_model(dropout=0.2), recipe, dtype=torch.float32)
    expected = alone.update(batches)
    for rank in range(2):
        loss, moments, weights = torch.load(tmp_path / f"out{rank}.pt")
        torch.testing.assert_close(loss, expected)
        torch.testing.assert_close([10 * moment for moment in moments], gradient(alone))
        for name, weight in alone.model.state_dict().items():
            if "w_k.bias" not in name:  # its true gradient is 0, and Adam magnifies the rounding
                torch.testing.assert_close(weights[name], weight)


@pytest.mark.parametrize(
    ("best", "asked", "rank", "expected"),
    [
        ("mps", None, 0, "cpu"),
        ("mps", "mps", 0, "cannot share MPS"),
        ("cuda", None, 1, "cuda:1"),
        ("cuda", None, 2, "3 processes need a card each, and this machine has 2"),
    ],
)
def test_each_process_gets_a_device_that_it_can_use(monkeypatch, best, asked, rank, expected):
    monkeypatch.setenv("WORLD_SIZE", "4")
    monkeypatch.setenv("LOCAL_RANK", str(rank))
    monkeypatch.setattr(processes, "pick_device", lambda name: torch.device(best))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    if " " in expected:
        with pytest.raises(UserError, match=expected):
            processes.own_device(asked)
    else:
        assert processes.own_device(asked) == torch.device(expected)


def test_float16_scales_the_loss_and_skips_a_step_that_overflows(recipe):
    trainer = Trainer(new_model(), recipe, dtype=torch.float16)
    exact = Trainer(new_model(), recipe, dtype=torch.float32)
    before = copy.deepcopy(trainer.model.state_dict())
    trainer.scaler = torch.amp.GradScaler("cpu", init_scale=2.0**40, backoff_factor=2.0**-30)
    trainer.update([make_batch(LONG)])
    torch.testing.assert_close(trainer.model.state_dict(), before, rtol=0, atol=0)
    for each in (trainer, exact):
        each.update([make_batch(LONG)])
    torch.testing.assert_close(gradient(trainer), gradient(exact), rtol=0.05, atol=5e-3)
    assert Trainer(new_model(), recipe, dtype=torch.float16).scaler.is_enabled()
    assert not exact.scaler.is_enabled()


def test_a_step_never_reads_a_value_from_the_device(recipe):
    """Tensors on the meta device have no values, so `.item()` or `.nonzero()` would raise."""
    trainer = Trainer(new_model(0.1).to("meta"), replace(recipe, consistency=1.0))
    trainer.optimizers = [torch.optim.SGD(trainer.model.parameters())]  # fused Adam needs a device
    assert trainer.update([make_batch(SHORT), make_batch(LONG)]).is_meta


def test_perplexity_has_no_dropout_and_no_smoothing(recipe):
    trainer = Trainer(new_model(0.5), replace(recipe, consistency=1.0), dtype=torch.float32)
    got = trainer.perplexity([make_batch(SHORT), make_batch(LONG)])
    assert got == pytest.approx(perplexity(trainer.model, SHORT + LONG), rel=1e-5)
    assert trainer.objective.training


def test_muon_and_adam_share_out_all_the_parameters(recipe):
    trainer = Trainer(new_model(), replace(recipe, optimizer="muon"))
    adam, muon = ([p for g in o.param_groups for p in g["params"]] for o in trainer.optimizers)
    assert sorted(map(id, adam + muon)) == sorted(map(id, trainer.model.parameters()))
    assert len(muon) == 3 * 4 + 2 * 2  # three attentions and two feed-forward networks
    losses = [trainer.update([make_batch(LONG)]) for _ in range(8)]
    assert losses[-1] < losses[0] - 0.5


@pytest.mark.parametrize(
    ("capability", "expected"),
    [((7, 5), torch.float16), ((8, 0), torch.bfloat16), ((9, 0), torch.bfloat16)],
    ids=["T4", "A100", "H100"],
)
def test_precision_on_each_card(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda *_, **__: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert pick_precision(torch.device("cuda")) == expected


@pytest.mark.parametrize(("has_it", "expected"), [(True, torch.bfloat16), (False, torch.float32)])
def test_precision_on_cpus_and_mps(monkeypatch, has_it, expected):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_it)
    assert pick_precision(torch.device("cpu")) == expected
    assert pick_precision(torch.device("mps")) == torch.float32


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_a_float32_step_makes_no_other_kind_of_float(recipe, optimizer):
    """MPS has no float64, and a CPU without bfloat16 instructions emulates it slowly."""
    seen = set()

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            if isinstance(result, torch.Tensor) and result.is_floating_point():
                seen.add(result.dtype)
            return result

    with Watch():
        trainer = Trainer(new_model(0.1), replace(recipe, optimizer=optimizer), dtype=torch.float32)
        trainer.update([make_batch(LONG)])
    assert seen == {torch.float32}


def test_a_recipe_with_the_papers_peak_gives_eq_3():
    paper = replace(BASE, decay="inverse_sqrt", warmup=4000, peak_rate=1 / math.sqrt(512 * 4000))
    assert paper.rate(0) == paper.rate(1) == pytest.approx(1.7469e-7, rel=1e-4)
    assert paper.rate(100_000) == pytest.approx(1.3975e-4, rel=1e-4)
    assert BASE.rate(BASE.warmup) == pytest.approx(BASE.peak_rate)


def test_the_presets_keep_their_promised_shapes():
    shapes = [(r.model.N, r.model.d_model, r.model.d_ff, r.model.h) for r in (TINY, BASE, BIG)]
    assert shapes == [(4, 128, 256, 4), (6, 512, 2048, 8), (6, 1024, 4096, 16)]
    assert (TINY.model.vocab_size, TINY.batch_tokens) == (8000, 2048)
    assert (TINY.accumulate, TINY.consistency) == (1, 0)


def test_average():
    checkpoints = [{"w": torch.tensor(values)} for values in ([1.0, 0.0], [2.0, 3.0], [6.0, 0.0])]
    assert average(checkpoints)["w"].tolist() == [3.0, 1.0]


def test_a_run_that_reads_both_ways_then_reads_one_way_twice(corpus, recipe):
    data = prepare(corpus, replace(recipe, both_ways=0.25, consistency=1.0))
    trainer, rows = Trainer(Transformer(data.recipe.model), data.recipe), []
    trainer.model.encoder.register_forward_hook(lambda _, x, y: rows.append(len(y)))
    english = {(*source, EOS) for source, _ in data.train}
    for step, (batch,) in zip(range(1, 6), data.updates(seed=0)):
        trainer.update([batch])
        forwards = [tuple(row[row != PAD].tolist()) in english for row in batch.source]
        assert forwards == [step > 3 or i % 2 == 0 for i in range(len(forwards))]
        assert rows[-1] == len(batch.source) * (2 if step > 3 else 1)
        assert all(map(torch.equal, batch, next(data.updates(seed=0, done=step - 1))[0]))
