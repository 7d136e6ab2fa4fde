"""Answers are read from Python files, from saved notebooks, and from a folder of both."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from annotated_transformer import UserError
from annotated_transformer.exercises import EXERCISES
from annotated_transformer.exercises.capstone import NEEDED, choose_pieces
from annotated_transformer.exercises.sheet import load_answers, mark
from tests.exercises.test_printed_solutions import CHAPTERS, cells_of, printed_solutions, text_of

RIGHT = "import torch\ndef my_causal_mask(n):\n    return torch.ones(n, n).tril().bool()\n"
WRONG = RIGHT.replace("tril()", "tril(1)")
BOOK = """import functools, torch
from annotated_transformer import scaled_dot_product_attention
from annotated_transformer.exercises import EXERCISES, solution
"""


def save(path, content):
    """Text is saved as it is, and a list as the code cells of a notebook."""
    if isinstance(content, list):
        cells = [{"cell_type": "code", "source": code.splitlines(True)} for code in content]
        content = json.dumps({"cells": cells}, ensure_ascii=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def verdict(path, name="causal_mask"):
    return mark(name, load_answers(path))[0]


def chapter(number, solved=EXERCISES):
    """A chapter's real code cells, with these exercises filled in."""
    cells = []
    for cell in cells_of(number):
        name = cell["id"].removeprefix("exercise-").removesuffix("-stub")
        if cell["cell_type"] == "code":
            cells.append(EXERCISES[name].source("my_") if name in solved else text_of(cell))
    return cells


@pytest.mark.parametrize(("blank", "written"), [("", "my_"), ("my_", "")])
def test_an_answer_counts_under_either_name(tmp_path, blank, written):
    exercise = EXERCISES["learning_rate"]
    file = save(tmp_path / "a.py", exercise.stub(blank) + exercise.source(written))
    assert verdict(file, "learning_rate")


def test_the_main_block_is_not_run(tmp_path):
    assert verdict(save(tmp_path / "a.py", RIGHT + "if __name__ == '__main__':\n    1 / 0\n"))


def test_files_from_a_windows_editor(tmp_path):
    text = ("# 답\n" + RIGHT).replace("\n", "\r\n")
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": text}]}, ensure_ascii=False)
    assert verdict(save(tmp_path / "내 답.py", text.encode("utf-8-sig")))
    assert verdict(save(tmp_path / "내 답.IPYNB", notebook.encode("utf-8-sig")))


def test_a_file_can_import_its_neighbour(tmp_path):
    save(tmp_path / "my_masks.py", RIGHT)
    before = list(sys.path)
    assert verdict(save(tmp_path / "a.py", "from my_masks import my_causal_mask"))
    assert sys.path == before


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.py", "x = 1\ndef f(:\n", "line 2"),
        ("a.py", "x = 1\nimport no_such_module\n", "line 2 (ModuleNotFoundError"),
        ("a.py", "raise SystemExit(0)", "SystemExit"),
        ("a.py", "raise ValueError('two\\nlines')", "two lines"),
        ("a.py", b"x = '\xff\xfe'", "SyntaxError"),
        ("a.py", RIGHT.encode("utf-16"), "stopped"),
        ("a.ipynb", "{}", "not a whole notebook"),
        ("a.ipynb", '{"cells": [{"cell_type": "co', "not a whole notebook"),
        ("a.ipynb", "<!DOCTYPE html>", "not a whole notebook"),
        ("a.txt", RIGHT, "not a .py file"),
    ],
)
def test_a_file_that_cannot_run_gets_one_line(tmp_path, name, content, words):
    with pytest.raises(UserError) as caught:
        load_answers(save(tmp_path / name, content))
    assert words in str(caught.value) and "\n" not in str(caught.value)


def test_only_the_answers_and_what_they_need_are_run(tmp_path, capsys):
    cells = [
        "!pip install torch\nfrom torch import *\nn = print('an hour of training')",
        "%%time\nSIDE = {}\nSIDE['of'] = tril\ndef helper(x):\n    return SIDE['of'](x)",
        "def my_causal_mask(n):\n    return helper(ones(n, n)) > 0\nprint('a check')",
    ]
    assert verdict(save(tmp_path / "a.ipynb", cells))
    assert capsys.readouterr() == ("", "")


def test_a_broken_cell_costs_only_its_own_answer(tmp_path, capsys):
    broken = "def my_softmax(scores):\n    return scores.softmax(-1))"
    missing = "import no_such_module as m\nmy_embed = lambda *a: m.f()"
    file = save(tmp_path / "a.ipynb", ["def my_causal_mask(n:", broken, missing, RIGHT])
    assert verdict(file)
    message = verdict(file, "softmax").message
    assert "SyntaxError" in message and "line 2: return scores.softmax(-1))" in message
    assert "code cell 3: skipped line 1 (ModuleNotFoundError" in capsys.readouterr().err


def test_a_chapter_as_it_is_published_earns_nothing(tmp_path, capsys):
    for number in {exercise.chapter for exercise in EXERCISES.values()}:
        save(tmp_path / f"{number}.ipynb", chapter(number, solved=()))
    answers = load_answers(tmp_path)
    assert set(answers) == {f"my_{name}" for name in EXERCISES}
    assert {mark(name, answers)[0].status for name in EXERCISES} == {"blank"}
    assert capsys.readouterr() == ("", "")


def test_the_capstone_takes_every_piece_from_saved_chapters(tmp_path):
    for number in {EXERCISES[name].chapter for name in NEEDED}:
        save(tmp_path / f"Copy of {number:02}.ipynb", chapter(number))
    save(tmp_path / "unsolved" / "06.ipynb", chapter(6, solved=()))
    save(tmp_path / "unsolved" / ".ipynb_checkpoints" / "a.ipynb", ["my_embed = print"])
    pieces, statuses = choose_pieces(load_answers(tmp_path))
    assert statuses == dict.fromkeys(NEEDED, "passed")

    # Chapter 10 borrows the book's `embed`. Here it has to call the reader's, from chapter 9.
    pieces["embed"].function.__code__ = (lambda tokens, table: 1 / 0).__code__
    tokens = torch.ones(1, 1, dtype=torch.long)
    with pytest.raises(ZeroDivisionError):
        pieces["transformer"](tokens, tokens, torch.ones(2, 2), None, 0)


def test_every_printed_solution_counts_as_the_readers_own(tmp_path, capsys):
    for number in CHAPTERS:
        printed = iter(printed_solutions(number))
        cells = [
            next(printed) + code[code.rindex("check(") :] if "Error\n\n\ncheck(" in code else code
            for code in chapter(number, solved=())
        ]
        save(tmp_path / f"{number}.ipynb", cells)
    answers = load_answers(tmp_path)
    assert [name for name in EXERCISES if not mark(name, answers)[0]] == []
    assert capsys.readouterr() == ("", "")  # so no chapter was run


@pytest.mark.parametrize(
    "code",
    [
        "my_attention = scaled_dot_product_attention",
        "attention = solution('attention')",
        "my_attention = EXERCISES['attention'].solution",
        "my_attention = functools.partial(scaled_dot_product_attention)",
        "my_attention = torch.enable_grad()(solution('attention'))",
        "my_attention = lambda *arguments: solution('attention')(*arguments)",
        "def my_attention(*a):\n    x, w = scaled_dot_product_attention(*a)\n    return x, w",
    ],
)
def test_the_books_own_function_earns_nothing(tmp_path, code):
    code = BOOK + code
    for file in save(tmp_path / "a.py", code), save(tmp_path / "a.ipynb", [code]):
        assert verdict(file, "attention").status == "blank"


def test_a_stand_in_that_is_pasted_into_the_capstone_is_not_the_readers():
    assert "book's own" in mark("embed", {"my_embed": EXERCISES["embed"].solution})[0].message


def test_an_answer_may_use_the_books_functions_for_a_part_of_its_task(tmp_path):
    compared = RIGHT.replace("    return", "    solution('causal_mask')(n)\n    return")
    ends_in_helper = EXERCISES["transformer"].source("my_")
    lent = "".join(f"my_{name} = solution({name!r})\n" for name in EXERCISES["transformer"].helpers)
    file = save(tmp_path / "a.py", BOOK + lent + compared + ends_in_helper)
    assert verdict(file, "causal_mask") and verdict(file, "transformer")


@pytest.mark.parametrize(
    ("older", "newer", "seconds_apart"),
    [
        ("06_masking.ipynb", "06_masking (1).ipynb", 0),
        ("06_masking (9).ipynb", "06_masking (10).ipynb", -1),
        ("v9.ipynb", "v10.py", 0),
        ("week9/a.py", "week10/a.py", 0),
        ("z_draft.ipynb", "final.ipynb", 3600),
        ("06_masking (1).ipynb", "06_masking.ipynb", 3600),
    ],
)
def test_the_newest_version_is_marked(tmp_path, older, newer, seconds_apart):
    for name, code, time in (older, WRONG, 1e9), (newer, RIGHT, 1e9 + seconds_apart):
        os.utime(save(tmp_path / name, code if name.endswith(".py") else [code]), (time, time))
    assert verdict(tmp_path)


def test_each_piece_runs_beside_its_own_file_in_the_capstone_too(tmp_path):
    answer = "def my_{}(*a):\n    from helpers import f\n    open('{}').close()\n    return f(*a)"
    for name in "causal_mask", "padding_mask":
        helper = "import torch\n" + EXERCISES[name].source().replace(f"def {name}", "def f")
        save(tmp_path / name / "helpers.py", helper)
        save(tmp_path / name / f"{name}.txt", "")
        save(tmp_path / name / "a.ipynb", [answer.format(name, f"{name}.txt")])
    folder = Path.cwd()
    pieces, statuses = choose_pieces(load_answers(tmp_path))
    assert statuses["causal_mask"] == statuses["padding_mask"] == "passed"
    assert pieces["causal_mask"](2).tolist() == [[True, False], [True, True]]
    assert folder == Path.cwd() and "helpers" not in sys.modules


def test_checking_and_the_capstone_need_no_ipython():
    code = "import sys, annotated_transformer.exercises.capstone; exit('IPython' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
