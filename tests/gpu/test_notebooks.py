"""Every notebook, on a machine that seems to have a card: `make test-notebooks`."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
PLUG_IN = """
import sys as _sys
_sys.path.append({root!r})
from tests.gpu.stand_in import StandIn as _StandIn
_socket = _StandIn({card!r}).plugged_in()
_card = _socket.__enter__()
"""
MUST_NOT_TRAIN = """
from annotated_transformer.training.trainer import Trainer as _Trainer
def _on_the_cpu(self, batches, update=_Trainer.update):
    assert self.device.type == "cpu", "the quick edition trains on the CPU"
    return update(self, batches)
_Trainer.update = _on_the_cpu
"""


def run(notebook, folder, before="", after="", allowed=()):
    """Run it alone in `folder`, and return what `after` prints. A warning is a failure."""
    first, last = map(nbformat.v4.new_code_cell, (before, after))
    notebook.cells = [first, *notebook.cells, last]
    NotebookClient(notebook, timeout=1200, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    said = "".join(output.text for output in outputs if output.get("name") == "stderr")
    assert not [line for line in said.splitlines() if not any(part in line for part in allowed)]
    return "".join(output.text for output in notebook.cells[-1].outputs).strip()


@pytest.mark.notebooks
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_beside_a_card(path, tmp_path):
    for card in ("T4", "H100"):
        before = PLUG_IN.format(root=str(ROOT), card=card) + MUST_NOT_TRAIN
        asked = run(nbformat.read(path, 4), tmp_path, before, "print(_card.asked)")
        if asked == "False" and path.stem != "20_your_data":  # which is known to ask
            break  # a notebook that never asks for a card runs the same beside any
        assert asked == "True"
