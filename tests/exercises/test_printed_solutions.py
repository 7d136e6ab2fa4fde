"""The exercises as the committed notebooks print them, and the capstone built from those."""

import errno
import json
import re
from pathlib import Path

import pytest
import torch

from annotated_transformer import Translator, UserError
from annotated_transformer.exercises import EXERCISES, check
from annotated_transformer.exercises.capstone import NEEDED, assemble, choose_pieces, translate
from annotated_transformer.model import ModelConfig, Transformer
from annotated_transformer.text.batches import make_batch
from scripts.sync_exercises import TAG, new_cell, sync, synced, text_of, typeset

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
CHAPTERS = sorted({exercise.chapter for exercise in EXERCISES.values()})
SENTENCES = [
    "I am a student.",
    "A dog runs.",
    "Two children in yellow boots are jumping over a puddle.",
    "She knows that we have read the book.",
    "Zebra 🦓",
    "",
]


def cells_of(chapter):
    [path] = NOTEBOOKS.glob(f"{chapter:02}_*.ipynb")
    return json.loads(path.read_text(encoding="utf-8"))["cells"]


def exercise_cells(chapter):
    return [cell for cell in cells_of(chapter) if TAG in cell["metadata"].get("tags", [])]


def printed_solutions(chapter):
    text = "\n".join(map(text_of, exercise_cells(chapter)))
    return re.findall(r"<summary>Solution</summary>\s+```python\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_the_notebook_is_in_sync(chapter):
    cells = cells_of(chapter)
    assert synced(cells, chapter) == cells, "run `python scripts/sync_exercises.py`"


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_the_stubs_are_blank_and_the_printed_solutions_pass_when_pasted(chapter):
    names = [name for name, exercise in EXERCISES.items() if exercise.chapter == chapter]
    namespace = {"torch": torch}
    for cell in exercise_cells(chapter):
        if cell["cell_type"] == "code":
            exec(text_of(cell), namespace)
    for name, code in zip(names, printed_solutions(chapter), strict=True):
        assert check(name, namespace[f"my_{name}"]).status == "blank"
        exec(code, namespace)
        verdict = check(name, namespace[f"my_{name}"])
        assert verdict.passed, verdict


@pytest.fixture(scope="module")
def printed():
    namespace = {"torch": torch}
    for chapter in CHAPTERS:
        exec("\n".join(printed_solutions(chapter)), namespace)
    return namespace


def test_the_capstone_translates_as_the_package_does(printed):
    pieces, statuses = choose_pieces(printed)
    assert statuses == dict.fromkeys(NEEDED, "passed")
    assert all(pieces[name] is printed[f"my_{name}"] for name in NEEDED)
    translator = Translator.load("multi30k", device="cpu")
    ours = [translate(s, pieces, translator.model, translator.tokenizer) for s in SENTENCES]
    assert ours == translator.translate(SENTENCES, beam=1)


@pytest.fixture
def model():
    torch.manual_seed(0)
    return Transformer(ModelConfig(9, N=2, d_model=8, d_ff=12, h=2, eps=0.1)).eval()


def test_the_capstone_runs_none_of_the_models_code_but_its_linear_layers(model):
    batch = make_batch([([4, 5, 6], [7]), ([8], [4, 5, 6, 7])])
    expected = model(batch.source, batch.target_in)
    for module in model.modules():
        if not isinstance(module, torch.nn.Linear):
            module.forward = None
    pieces, statuses = choose_pieces({})
    assert set(statuses.values()) == {"blank"}
    torch.testing.assert_close(assemble(pieces, model)(batch.source, batch.target_in), expected)


@pytest.mark.parametrize("name", NEEDED)
def test_a_single_answer_is_really_used_among_stand_ins(name, model):
    calls = []

    def spy(*arguments):
        calls.append(name)
        return EXERCISES[name].solution(*arguments)

    class Letters:
        def encode(self, text):
            return [4, 5]

        def decode(self, ids):
            return ids

    pieces, _ = choose_pieces({name: spy})
    calls.clear()
    model.config = ModelConfig(max_positions=2)  # two tokens are enough
    translate("ab", pieces, model, Letters())
    assert calls


def test_a_wrong_answer_is_replaced_and_reported():
    pieces, statuses = choose_pieces({"my_causal_mask": lambda n: torch.ones(n, n).bool()})
    assert statuses["causal_mask"] == "failed" and check("causal_mask", pieces["causal_mask"])


def test_a_model_that_is_not_the_papers_is_refused():
    with pytest.raises(UserError, match="post-norm"):
        assemble({}, Transformer(ModelConfig(9, N=1, d_model=8, d_ff=8, h=2, pre_norm=True)))


def own_cell(kind, source):
    return new_cell(kind, "own", source) | {"metadata": {}}


def test_syncing_splits_a_cell_at_the_heading_and_is_idempotent(tmp_path):
    path = tmp_path / "03_example.ipynb"
    cells = [own_cell("markdown", "Summary √.\n\n## Questions\n\nWhy?")]
    path.write_text(json.dumps({"cells": cells}), encoding="utf-8")
    assert sync(path) and not sync(path)
    texts = list(map(text_of, json.loads(path.read_text(encoding="utf-8"))["cells"]))
    assert (texts[0], texts[-1]) == ("Summary √.", "## Questions\n\nWhy?")
    assert texts[1].startswith("## Exercises") and texts[2].startswith("import torch")


def test_a_full_disk_leaves_the_notebook_as_it_was(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "03_example.ipynb"
    before = json.dumps({"cells": [own_cell("markdown", "## Questions")]})
    path.write_text(before, encoding="utf-8")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(UserError, match="No space"):
        sync(path)
    assert path.read_text(encoding="utf-8") == before and list(tmp_path.iterdir()) == [path]


def test_symbols_are_typeset_in_prose_and_nowhere_else():
    assert typeset("√d_k, d_model, W_Q") == r"$\sqrt{d_k}$, $d_\text{model}$, $W_Q$"
    assert typeset("`x / d_k`, $d_k$ and vocab_size") == "`x / d_k`, $d_k$ and vocab_size"


def test_syncing_refuses_a_notebook_that_it_would_break():
    with pytest.raises(ValueError, match="no `## Questions`"):
        synced([own_cell("markdown", "# Title")], 3)
    with pytest.raises(ValueError, match="uses the name check"):
        synced([own_cell("markdown", "## Questions"), own_cell("code", "check(x)")], 3)
