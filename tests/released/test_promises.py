"""What a release showed and stored keeps working. `scripts/freeze_release.py` made each folder."""

import json
import pkgutil
import shutil
import subprocess
from pathlib import Path

import nbformat
import pytest

from scripts.freeze_release import flags, interrupted_after, last_perplexity, outputs
from tests.cli.test_train import call
from tests.gpu.test_notebooks import run

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
LAST = "c95b6f6"
FORMATS = {"format 1": "c5eb274", "format 2": "c95b6f6"}
RETIRED = ("machine.swaps.", "training.fast.")  # chapter 17's fast paths: see CHANGELOG.md
NEW_NOTICES = ["set model.suits_cache = True"]  # a hooked model is now searched with no cache


def frozen(release, name):
    return json.loads((HERE / release / f"{name}.json").read_bytes())


def test_every_name_that_was_shown_is_there():
    gone = []
    for name in frozen(LAST, "shown")["names"]:
        try:
            pkgutil.resolve_name(f"annotated_transformer.{name}")
        except (ImportError, AttributeError):
            gone.append(name)
    assert not [name for name in gone if not name.startswith(RETIRED)]


def test_every_flag_is_there():
    for command, old in frozen(LAST, "shown")["flags"].items():
        assert set(old) <= set(flags()[command])


@pytest.fixture(params=FORMATS.values(), ids=FORMATS)
def release(request, tmp_path, monkeypatch):
    """The release's commit. The test works in a copy of its folder."""
    monkeypatch.chdir(shutil.copytree(HERE / request.param, tmp_path / "copy"))
    assert Path("run/checkpoint.pt").exists()  # or --resume would start a long run
    return request.param


def test_a_released_model_opens(release):
    then, now = frozen(release, "facts"), outputs(Path("model"))
    assert now["ids"] == then["ids"]
    assert now["logits"] == pytest.approx(then["logits"], abs=1e-4)


def test_a_released_run_resumes_twice_on_its_own_pairs(release, capsys):
    assert b"bin\rhier" in Path("pairs.tsv").read_bytes()  # a line end in format 1, then a space
    with interrupted_after(15):
        status, _, notices = call(capsys, "train", "--resume", "--out", "run")
    assert status == 130 and "Resuming after step 30 of 60" in notices, notices
    status, _, notices = call(capsys, "train", "--resume", "--out", "run")
    assert status == 0 and "Resuming after step 45 of 60" in notices, notices
    unbroken = frozen(release, "facts")["val_perplexity"]
    assert last_perplexity(Path("run")) == pytest.approx(unbroken, rel=0.03)


def test_a_released_run_does_not_resume_on_other_pairs_or_settings(release, capsys):
    assert call(capsys, "train", "--resume", "--out", "run", "--set", "both_ways=0.5")[0] == 1
    Path("pairs.tsv").write_bytes(Path("pairs.tsv").read_bytes().replace(b"here", b"there"))
    assert call(capsys, "train", "--resume", "--out", "run")[0] == 1
    kept = HERE / release / "run/checkpoint.pt"
    assert Path("run/checkpoint.pt").read_bytes() == kept.read_bytes()


def code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def upgraded(notebook):
    """With the step that CHANGELOG.md gives for the new default model, and no other change."""
    for cell in notebook.cells:
        cell.source = cell.source.replace("Translator.load(dev", 'Translator.load("multi30k", dev')
        cell.source = cell.source.replace("Translator.load()", 'Translator.load("multi30k")')
    return notebook


CHAPTERS = [path for path in sorted(ROOT.glob("notebooks/*.ipynb")) if path.stem != "17_speed"]


@pytest.mark.notebooks
@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_a_released_notebook_runs(path, tmp_path):
    command = ["git", "show", f"{LAST}:notebooks/{path.name}"]
    shown = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    if shown.returncode:
        pytest.skip("the release lacks this notebook, or this clone lacks the release")
    notebook = upgraded(nbformat.reads(shown.stdout, 4))
    if code(notebook) == code(nbformat.read(path, 4)):
        pytest.skip("its code is today's, which is run already")
    assert run(notebook, tmp_path, after="print('the end')", allowed=NEW_NOTICES) == "the end"
