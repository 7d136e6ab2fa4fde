"""A saved notebook gets the verdict that `check` gave when a real IPython ran its cells."""

import json
import os
import subprocess
import sys

import pytest

from annotated_transformer.exercises.sheet import load_answers, mark

START = "import torch\nfrom annotated_transformer.exercises import check"
CHECK = "check('causal_mask', my_causal_mask)"
ONES = "TABLE = torch.ones(600, 600)"


def answer(value="torch.ones(n, n).tril().bool()", check=CHECK):
    return f"def my_causal_mask(n):\n    return {value}\n{check}"


def diagonal(k):
    """It is right if k is 0."""
    return answer(f"torch.ones(n, n).tril({k}).bool()")


RIGHT, FROM_TABLE = answer(), answer("TABLE[:n, :n].bool()")
STUB = "def my_causal_mask(n):\n    raise NotImplementedError"

# The cells of each notebook, and then the order in which they are run if it is not the page's.
PASSING = {
    "help": ["torch.tril?\n?torch.ones\nK = 0", diagonal("K")],
    "shell": ["files = !ls\nK = 0", "!echo a \\\n  b\n" + diagonal("K")],
    "timeit": ["def f():\n    return 0\nt = %timeit -n1 -r1 -o f()", diagonal("f()")],
    "time": ["%time J = 1\nK = %time J - 1", diagonal("K")],
    "cell magics": ["%%capture out\nK = 0", "\n%%time\n" + diagonal("K"), "%%html\n<b>K = 1"],
    "modulo": ["%pwd\nK = (4\n  % 2)\nSAME = (1\n  != 2)", diagonal("K * SAME")],
    "magic in the answer": [RIGHT.replace("    return", "    %pwd\n    display(n)\n    return")],
    "prompts": [">>> K = 0", "    J = 0", diagonal("K + J")],
    "await": ["import asyncio\nawait asyncio.sleep(0)\nK = 0", diagonal("K")],
    "future": ["from __future__ import annotations", RIGHT.replace("(n):", "(n: Size):")],
    "writefile": ["%%writefile made.py\nK = 0", "from made import K", diagonal("K")],
    "run": ["%%writefile ran.py\nK = 0", "%run ran.py", diagonal("K")],
    "star": ["%%writefile all.py\nimport torch\n" + answer(check=""), "from all import *", CHECK],
    "set anew": ["FILL = 0", diagonal("FILL"), "FILL = 1"],
    "set anew in its cell": ["FILL = 0", diagonal("FILL") + "\nFILL = 1"],
    "set before the check": ["K = 1", answer("torch.ones(n, n).tril(K) > 0", ""), "K = 0", CHECK],
    "checked again": ["K = 1", diagonal("K"), "K = 0", CHECK],
    "helper anew": ["def f():\n    return 0", diagonal("f()"), "def f(x):\n    return 1"],
    "deleted": ["K = 0", diagonal("K"), "del K, my_causal_mask"],
    "in place": [ONES, "TABLE.tril_()", FROM_TABLE, "TABLE.zero_()"],
    "append": ["DIAG = []", "DIAG.append(0)", diagonal("DIAG[0]")],
    "result kept": [ONES, "_ = TABLE.tril_()", FROM_TABLE],
    "pop": ["DIAG = [0, 1]", "last = DIAG.pop()", diagonal("DIAG[-1]")],
    "out": [ONES, "x = torch.tril(TABLE, out=TABLE)", FROM_TABLE],
    "init": ["K = torch.ones(1)", "torch.nn.init.zeros_(K)", diagonal("int(K)")],
    "loop": [ONES, "for i in range(600):\n    TABLE[i, i + 1 :] = 0", FROM_TABLE],
    "rows": [ONES, "for i, row in enumerate(TABLE):\n    row[i + 1 :] = 0", FROM_TABLE],
    "alias": [ONES, "same = TABLE.view(600, 600)", "same.tril_()", FROM_TABLE],
    "alias first": ["a = torch.ones(600, 600)", "TABLE = a", "a.tril_()", FROM_TABLE],
    "augmented": ["K = 1\nD = {'k': 1}", "K -= 1\nD['k'] -= 1", diagonal("K + D['k']")],
    "del item": ["DIAG = [1, 0]", "del DIAG[0]", diagonal("DIAG[0]")],
    "global": ["K = 1\ndef reset():\n    global K\n    K = 0", "x = reset()", diagonal("K")],
    "by a function": [ONES, "def cut(t):\n    t.tril_()", "x = cut(TABLE)", FROM_TABLE],
    "by a lambda": [ONES, "cut = lambda t: t.tril_()", "cut(TABLE)", FROM_TABLE],
    "by a view": [ONES, "def cut(t):\n    v = t[:]\n    v.tril_()", "cut(TABLE)", FROM_TABLE],
    "by a module": [
        "%%writefile cuts.py\ndef cut(t):\n    t.tril_()",
        ONES + "\nfrom cuts import *",
        "cut(TABLE)",
        FROM_TABLE,
    ],
    "by a method": [
        "class Box:\n    k = 1\n    def clean(self):\n        self.k = 0",
        "box = Box()\nx = box.clean()",
        diagonal("box.k"),
    ],
    "by a decorator": [
        "ALL = {}\ndef keep(f):\n    ALL['f'] = f",
        "@keep\ndef zero():\n    return 0",
        diagonal("ALL['f']()"),
    ],
    "main": ["if __name__ == '__main__':\n    K = 0", diagonal("K")],
    "renamed": [STUB, RIGHT.replace("my_causal_mask", "mask_v2")],
    "a stub below": [RIGHT, STUB],
    "a broken try below": [RIGHT, "def my_causal_mask(n:"],
    "helper below": [diagonal("f()"), "def f():\n    return 0", (1, 0)],
    "mended below": ["K = 1", diagonal("K"), "K = 0", (0, 1, 2, 1)],
    "mended above": ["K = 0", diagonal("K"), "K = 1", (0, 1, 2, 0, 1)],
    "import again": ["import math", "K = math.floor(0)", diagonal("K"), (0, 1, 0, 2)],
    "rerun since": [ONES, "TABLE.tril_()", FROM_TABLE, (0, 1, 2, 0)],
}
FAILING = {
    "mended too late": ["FILL = 1", diagonal("FILL"), "FILL = 0"],
    "changed too late": [ONES, FROM_TABLE, "TABLE.tril_()"],
    "spoilt": [ONES, "TABLE.tril_()", "TABLE.zero_()", FROM_TABLE],
    "spoilt below": ["K = 0", diagonal("K"), "K = 1", (0, 1, 2, 1)],
    "the lower is wrong": [RIGHT, diagonal(1)],
}

IN_IPYTHON = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
import annotated_transformer.exercises as exercises

shell, real_check, statuses = InteractiveShell.instance(), exercises.check, {}
sys.path.insert(0, "")
for name, cells in json.load(sys.stdin).items():
    exercises.check = lambda *arguments: statuses.update({name: real_check(*arguments).status})
    shell.run_line_magic("reset", "-sf")
    for cell in cells:
        shell.run_cell(cell)
print("\\n" + json.dumps(statuses))
"""


def split(notebook):
    if isinstance(notebook[-1], tuple):
        return [START, *notebook[:-1]], [0, *(i + 1 for i in notebook[-1])]
    return [START, *notebook], range(len(notebook) + 1)


def status_of(folder, cells, counts):
    cells = [
        {"cell_type": "code", "source": code, "execution_count": counts.get(i)}
        for i, code in enumerate(cells)
    ]
    (folder / "a.ipynb").write_text(json.dumps({"cells": cells}), encoding="utf-8")
    return mark("causal_mask", load_answers(folder / "a.ipynb"))[0].status


@pytest.fixture(scope="module")
def in_ipython(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ipython")
    runs = {}
    for name, notebook in (PASSING | FAILING).items():
        cells, order = split(notebook)
        runs[name] = [cells[i] for i in order]
    done = subprocess.run(
        [sys.executable, "-c", IN_IPYTHON],
        input=json.dumps(runs),
        cwd=folder,
        env=os.environ | {"IPYTHONDIR": str(folder), "PAGER": "cat"},
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize("name", PASSING | FAILING)
def test_the_verdict_is_the_one_that_ipython_gave(name, in_ipython, tmp_path, capsys):
    cells, order = split((PASSING | FAILING)[name])
    expected = "passed" if name in PASSING else "failed"
    assert in_ipython[name] == expected
    assert status_of(tmp_path, cells, {i: turn + 1 for turn, i in enumerate(order)}) == expected
    if isinstance(order, range):  # clearing the outputs clears the counts
        assert status_of(tmp_path, cells, {}) == expected
    assert "skipped" not in capsys.readouterr().err


def test_without_a_check_an_answer_is_taken_at_the_end_of_its_cell(tmp_path):
    unchecked = diagonal("K").removesuffix(CHECK)
    assert status_of(tmp_path, [START, unchecked + "K = 0", "K = 1"], {}) == "passed"
    assert status_of(tmp_path, [START, unchecked, "K = 0"], {}) == "passed"


def test_a_count_that_is_no_number_is_passed_over(tmp_path):
    assert status_of(tmp_path, [START, RIGHT], {0: "*", 1: 2}) == "passed"


def test_what_only_looks_at_a_constant_is_not_run(tmp_path):
    cells = [
        START,
        "def train(*arguments):\n    open('trained', 'w').close()",
        "K = train()\n!touch touched",
        "K = 0\nTABLE = torch.ones(600, 600).tril()\ntrain(K)\nloss = train(TABLE)",
        "torch.save(TABLE, 'saved')",
        "torch.testing.assert_close(loss, loss)\nprint(TABLE, train())",
        answer("TABLE[K:n, :n].bool()"),
    ]
    assert status_of(tmp_path, cells, {}) == "passed"
    assert [path.name for path in tmp_path.iterdir()] == ["a.ipynb"]
