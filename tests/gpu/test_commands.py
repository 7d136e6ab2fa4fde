"""The commands and the GPU record, on a stand-in for a T4 and for an H100."""

import json
import signal
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType

import pytest
import torch

from annotated_transformer import Translator, UserError
from annotated_transformer.figures import curves
from annotated_transformer.inference import search
from annotated_transformer.machine.device import pick_device
from annotated_transformer.model import transformer
from annotated_transformer.text.batches import Batch, make_batch
from annotated_transformer.text.corpus import Corpus
from annotated_transformer.text.toy import toy_corpus
from annotated_transformer.training import base_run, records
from annotated_transformer.training.presets import BASE
from annotated_transformer.training.run_folder import read_metrics
from annotated_transformer.training.trainer import Trainer
from benchmarks import gpu_record
from tests.cli.test_train import call
from tests.gpu.stand_in import StandIn

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
FORMATS = {"T4": torch.float16, "H100": torch.bfloat16}
TOY = toy_corpus()
CORPUS = Corpus("multi30k", TOY.train[:100], TOY.val[:3], TOY.test[:3])
NARROW = replace(  # every setting of `base` but its size
    BASE,
    model=replace(BASE.model, N=1, d_model=16, d_ff=24, h=2),
    batch_tokens=128,
    toy_pairs=0,
    muon_rows=8,
)


def test_the_stand_in_refuses_what_cuda_refuses(card):
    here, there = torch.ones(3), torch.ones(3, device="cuda")
    assert (there + torch.tensor(1))[torch.tensor([0])].view(1, 1).is_cuda
    assert there.cpu().numpy().sum() == 3 and here.is_cpu and there.is_cuda
    with pytest.raises(TypeError, match="numpy"):
        there.numpy()
    for mix in (lambda: here + there, lambda: torch.cat([there, here]), lambda: here[there.long()]):
        with pytest.raises(RuntimeError, match="same device"):
            mix()


def test_a_planted_mix_up_is_caught(card, monkeypatch, tmp_path):
    made_on_the_cpu = transformer.causal_mask
    monkeypatch.setattr(transformer, "causal_mask", lambda n, device: made_on_the_cpu(n))
    assert Translator.load("multi30k", device="cpu").translate(["A dog runs."])
    with pytest.raises(RuntimeError, match="same device"):
        Translator.load("multi30k").translate(["A dog runs."])
    with pytest.raises(RuntimeError, match="same device"):
        base_run.train_base(CORPUS, tmp_path, steps=1, recipe=NARROW)


def test_a_mix_up_in_the_cached_search_is_not_hidden(card, monkeypatch):
    monkeypatch.setattr(search.fast, "fill_gaps", lambda stays: stays + torch.ones(1))
    with pytest.raises(RuntimeError, match="same device"):
        Translator.load("multi30k").translate(["A dog runs."])


@pytest.mark.parametrize("suits_cache", [False, True])
def test_a_hooked_model_translates(card, suits_cache):
    translator = Translator.load("multi30k")
    expected = translator.translate(["A dog runs."])
    translator.model.register_forward_hook(lambda *_: None)
    translator.model.suits_cache = suits_cache
    assert translator.translate(["A dog runs."]) == expected


@pytest.mark.parametrize("settings", [[], ["optimizer=muon", "consistency=1", "keep_best=2"]])
def test_train_stop_and_resume(card, settings, tmp_path, capsys, monkeypatch):
    update = Trainer.update

    def stopped_at_step_4(trainer, batches):
        if trainer.step == 3:
            signal.raise_signal(signal.SIGINT)
        return update(trainer, batches)

    pairs = tmp_path / "pairs.tsv"
    pairs.write_text("".join(f"{a}\t{b}\n" for a, b in TOY.train[:120]), encoding="utf-8")
    options = ["train", "--preset", "toy", "--data", pairs, "--steps", 8, "--warmup", 2]
    options += [f"--set={each}" for each in ["N=1", "validate_every=4", *settings]]
    assert call(capsys, *options, "--out", tmp_path / "whole")[0] == 0
    monkeypatch.setattr(Trainer, "update", stopped_at_step_4)
    assert call(capsys, *options, "--out", tmp_path / "broken")[0] == 130
    status, _, notices = call(capsys, "train", "--resume", "--out", tmp_path / "broken")
    assert status == 0 and f"stand-in {card.name}" in notices

    whole, broken = (read_metrics(tmp_path / name) for name in ("whole", "broken"))
    assert whole[-1]["val_perplexity"] == broken[-1]["val_perplexity"] < whole[0]["val_perplexity"]
    assert card.products - {torch.float32} == {FORMATS[card.name]}
    assert not card.used_cudnn_attention
    assert card.seed == 0  # the card's random numbers go on as before


def test_translate_attend_and_evaluate(card, tmp_path, capsys):
    text, pairs = tmp_path / "text", tmp_path / "pairs.tsv"
    text.write_text("I am a student.\n\nTwo girls are singing on a stage.\n", encoding="utf-8")
    expected = call(capsys, "translate", text, "--device", "cpu")
    assert not card.products
    assert call(capsys, "translate", text) == expected == (0, expected[1], "")
    assert card.products
    for name in ("page.html", "picture.png"):
        result = call(capsys, "attend", "I am a student.", "--out", tmp_path / name)
        assert result[:2] == (0, "Ich bin Student.\n")
    pairs.write_text("I am a student.\tIch bin ein Student.\n", encoding="utf-8")
    scores = json.loads(call(capsys, "evaluate", "--model=multi30k", "--data", pairs, "--json")[1])
    assert scores["sacrebleu"] == pytest.approx(100)


def page_text(chapter, tag, monkeypatch, capsys, **names):
    """What the chapter's own cells with this tag print and display."""
    cells = json.loads((NOTEBOOKS / f"{chapter}.ipynb").read_bytes())["cells"]
    monkeypatch.setattr("IPython.display.display", lambda shown, raw: print(shown["text/plain"]))
    capsys.readouterr()
    names |= {**vars(curves), **vars(records), "os": __import__("os"), "sys": sys, "torch": torch}
    for cell in cells:
        if tag in cell["metadata"].get("tags", []):
            exec("".join(cell["source"]), names)
    return capsys.readouterr().out


def test_a_trial_then_the_gpu_record_which_appears_in_the_book(card, tmp_path, monkeypatch, capsys):
    for module in (records, gpu_record):
        monkeypatch.setattr(module, "RECORDS", tmp_path)
    monkeypatch.setattr(gpu_record, "load_multi30k", lambda: CORPUS)
    monkeypatch.setattr(gpu_record, "TIMED_STEPS", 2)
    monkeypatch.setattr(gpu_record, "make_record", partial(gpu_record.make_record, recipe=NARROW))
    monkeypatch.setattr(base_run, "seconds_per_step", lambda *_: 10 * base_run.TRAINING_SHARE)
    gpu_record.main(tmp_path / "run", steps=3)
    for chapter in ("13_training", "17_speed"):
        assert "no GPU record" in page_text(chapter, "base-record", monkeypatch, capsys)

    timed = []
    monkeypatch.setattr(gpu_record, "Trainer", lambda *a: timed.append(a[1]) or Trainer(*a))
    gpu_record.main(tmp_path / "run", minutes=1.01)
    assert [recipe.optimizer for recipe in timed] == [NARROW.optimizer, "adam"] == ["muon", "adam"]
    record = records.load_record("base")
    assert (record["metrics"][-1]["step"], record["device"]) == (6, "cuda")
    assert not card.used_cudnn_attention  # nor in the baseline, which would pay for its plans
    page = page_text("13_training", "base-record", monkeypatch, capsys)
    for fact in [f"stand-in {card.name}", "6 steps", "--preset base", "I am a student"]:
        assert fact in page
    assert f"test2016 | 3 | {record['scores']['test2016']['sacrebleu']:.2f}" in page
    speeds = page_text("17_speed", "base-record", monkeypatch, capsys)
    assert f"{record['speed']['ours']:,.0f}" in speeds


def test_run_all_in_colab_trains_on_the_card(card, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "google.colab", ModuleType("google.colab"))
    monkeypatch.setenv("ANNOTATED_TRANSFORMER_RUN", str(tmp_path / "base"))
    monkeypatch.setenv("ANNOTATED_TRANSFORMER_STEPS", "2")
    monkeypatch.setattr("annotated_transformer.text.multi30k.load_multi30k", lambda: CORPUS)
    monkeypatch.setattr(base_run, "train_base", partial(base_run.train_base, recipe=NARROW))
    page = page_text("13_training", "base-run", monkeypatch, capsys)
    assert f"trains here, on stand-in {card.name}" in page and "2 steps" in page
    assert not (tmp_path / "base" / "run.json").exists()  # a trial leaves that to the real run


def test_a_card_without_kernels_is_passed_over():
    with StandIn("P100").plugged_in():
        assert pick_device() == torch.device("cpu")
        with pytest.raises(UserError, match="no kernels"):
            pick_device("cuda")


@pytest.mark.parametrize(("device", "pinned"), [("cuda", True), ("mps", False), ("cpu", False)])
def test_a_copy_is_left_unfinished_only_from_pinned_memory(device, pinned, monkeypatch):
    batch = make_batch([([4], [5])])
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: -tensor)
    monkeypatch.setattr(
        torch.Tensor, "to", lambda t, _, non_blocking=False: (bool(t.sum() < 0), non_blocking)
    )
    assert batch.to(torch.device(device)) == Batch(*[(pinned, pinned)] * 3)
