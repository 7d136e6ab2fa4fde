"""What a release offered keeps working. `scripts/freeze_release.py` made each folder here."""

import json
import shutil
import signal
import subprocess
from dataclasses import make_dataclass
from pathlib import Path

import nbformat
import pytest
import torch

from annotated_transformer import Translator
from annotated_transformer.inference import folder
from annotated_transformer.model import ModelConfig
from annotated_transformer.training import presets, run_folder
from annotated_transformer.training.trainer import Trainer
from scripts.freeze_release import flags
from tests.cli.test_train import call
from tests.gpu.test_notebooks import run

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


@pytest.fixture(params=sorted(p.parent for p in HERE.glob("*/facts.json")), ids=lambda p: p.name)
def release(request):
    return request.param


def frozen(release, name):
    return json.loads((release / f"{name}.json").read_bytes())


def test_every_flag_is_there(release):
    for command, old in frozen(release, "facts")["flags"].items():
        assert set(old) <= set(flags()[command])


@pytest.fixture(params=["as it is", "with new fields"])
def later_release(request, monkeypatch):
    if request.param == "with new fields":
        config, recipe = (
            make_dataclass(old.__name__, [(name, int, 7)], bases=(old,), frozen=True)
            for old, name in [(ModelConfig, "window"), (presets.Recipe, "patience")]
        )
        for module in (presets, folder):
            monkeypatch.setattr(module, "ModelConfig", config)
        for module in (presets, run_folder):
            monkeypatch.setattr(module, "Recipe", recipe)


def test_a_released_model_opens(release, later_release):
    model = Translator.load(release / "model", "cpu").model
    logits = model(torch.tensor([[300, 301, 3]]), torch.tensor([[2, 302]]))[0, -1, -8:]
    assert logits.tolist() == pytest.approx(frozen(release, "facts")["logits"], abs=1e-4)


def test_a_released_run_resumes_twice(release, later_release, tmp_path, monkeypatch, capsys):
    def stop_at_45(trainer, batches, update=Trainer.update):
        if trainer.step == 44:
            signal.raise_signal(signal.SIGINT)
        return update(trainer, batches)

    monkeypatch.setattr(Trainer, "update", stop_at_45)
    monkeypatch.chdir(shutil.copytree(release, tmp_path / "copy"))
    for step, status in [(30, 130), (45, 0)]:
        result = call(capsys, "train", "--resume", "--out", "run")
        assert result[0] == status and f"Resuming after step {step} of 60" in result[2]
    unbroken = frozen(release, "facts")["val_perplexity"]
    assert run_folder.read_metrics("run")[-1]["val_perplexity"] == pytest.approx(unbroken, rel=0.03)
    assert call(capsys, "train", "--resume", "--out", "run", "--set", "both_ways=0.5")[0] == 1


def code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.notebooks
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_released_notebook_runs_unchanged(release, path, tmp_path):
    command = ["git", "show", f"{release.name}:notebooks/{path.name}"]
    shown = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    if shown.returncode:
        pytest.skip("the release lacks this notebook, or this clone lacks the release")
    notebook = nbformat.reads(shown.stdout, 4)
    if code(notebook) == code(nbformat.read(path, 4)):
        pytest.skip("its code is today's, which is run already")
    assert run(notebook, tmp_path, after="print('the end')") == "the end"
