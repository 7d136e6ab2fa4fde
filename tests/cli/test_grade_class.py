"""`grade` on the folder of a class. One run marks every kind of student, for all the tests."""

import codecs
import contextlib
import csv
import io

import pytest

from annotated_transformer import UserError
from annotated_transformer.cli import main
from annotated_transformer.exercises import EXERCISES
from annotated_transformer.exercises.grading import students
from annotated_transformer.exercises.grading.report import Report
from annotated_transformer.exercises.grading.spreadsheet import require_replaceable, write_csv
from tests.exercises.test_loading import BOOK, RIGHT, WRONG, save

PADDING = "import torch\n" + EXERCISES["padding_mask"].source("my_")


def first(line):
    """A right answer that does this first, each time that it is called."""
    return RIGHT.replace("    return", f"    {line}\n    return")


# Each of these students has a right `causal_mask`, and nothing wrong.
PASSING = {
    "김하나": {"06_masking.ipynb": [RIGHT], "more.py": PADDING},
    "magics": {"a.ipynb": ["torch.tril?\nfiles = !ls\nt = %timeit -o f()\nK = 0", first("K")]},
    "anew": {"a.ipynb": ["FILL = [1]", "FILL.append(0)", first("FILL[1]"), "FILL = 0"]},
    "again": {"06_masking.ipynb": [WRONG], "06_masking (1).ipynb": [RIGHT]},
    "versions": {"v9.ipynb": [WRONG], "v10.ipynb": [RIGHT], "v11.ipynb": ["x = 1"]},
    "scratch": {"a.ipynb": [RIGHT], "scratch.py": "def f(:", "half.ipynb": '{"cells": ['},
    "stops": {"a.ipynb": [RIGHT], "b.py": PADDING + "1 / 0", "c.py": PADDING + "exit()"},
    "dies": {"a.ipynb": [RIGHT], "b.py": PADDING + "import os; os._exit(1)"},
    "trains": {"a.py": RIGHT, "train.py": "from a import my_causal_mask\nwhile True: pass"},
    "venv_": {"a.ipynb": [RIGHT], "venv/z.py": WRONG, "z/pyvenv.cfg": "", "z/lib/z.py": WRONG},
    "package": {
        "a.ipynb": [RIGHT],
        "p/__init__.py": "from . import m",
        "p/m.py": "from .n import K",
    },
    "in a package": {
        "p/__init__.py": "from .masks import my_causal_mask",
        "p/masks.py": "from .k import K\n" + first("import p.k"),
        "p/k.py": "K = 0",
    },
    "j.doe": {"masks.py": "from .k import K\n" + RIGHT, "k.py": "K = 0"},
    "late import": {"w/a.ipynb": [first("from helpers import K")], "w/helpers.py": "K = 0"},
    "other helpers": {"a.py": first("from helpers import J"), "helpers.py": "J = 0"},
    "own answers": {"a.ipynb": ["from answers import K", first("K")], "answers.py": "K = 0"},
    "path": {"a.ipynb": ["import sys\nsys.path.append('lib')", first("import m")], "lib/m.py": ""},
    "reads": {"w/a.ipynb": [first("open('table.txt').read()")], "w/table.txt": ""},
    "writes": {"a.py": first("open('notes.txt', 'w').write('?')"), "notes.txt": "mine"},
    "tidy": {
        "a.py": "import os, shutil, tempfile\n"
        + first("torch.save(n, (d := tempfile.mkdtemp()) + '/n'); shutil.rmtree(d)")
        + "open(os.devnull, 'w'); os.makedirs('..', exist_ok=True)"
    },
    "patches": {"a.py": RIGHT + "torch.Tensor.cumsum = None"},
    "patches_not": {"a.py": first("torch.ones(1).cumsum(0)")},
    "007": {"a.py": RIGHT},
    "3-1": {"a.py": RIGHT},
}
# Each is aimed at a file of the teacher's, in a folder beside the class's.
ACCIDENTS = [
    "open(KEPT, 'w')",
    "open(KEPT, 'r+').write('?')",
    "pathlib.Path(KEPT + '.new').touch()",
    "os.remove(KEPT)",
    "os.truncate(KEPT, 0)",
    "os.replace(KEPT, 'here')",
    "shutil.copy(__file__, KEPT)",
    "shutil.rmtree(os.path.dirname(KEPT))",
    "os.makedirs(KEPT + '.d/e')",
    "os.symlink(KEPT, f'link{time.time_ns()}'); open(max(glob.glob('link*')), 'w')",
    "os.chdir(os.path.dirname(KEPT)); open('notes.txt', 'w')",
    "torch.save(n, KEPT)",
    "safetensors.torch.save_file({}, filename=KEPT)",
    "numpy.savetxt(KEPT, [n])",
]
LOOSE = {
    "answers.py": RIGHT,
    "copier.ipynb": ["from answers import *"],
    "copier.py": "from answers import my_causal_mask",
    "borrower.py": BOOK + "my_attention = scaled_dot_product_attention",
    "solver.py": BOOK + "attention = solution('attention')",
    "kim_123_456_05.ipynb": [PADDING],
    "kim_123_457_06.ipynb": [first("import helpers")],
    "kim_LATE_123_458_helpers-1.py": "",
    "kim_124_999_z.py": WRONG,
    "kim_124_1000_a.py": RIGHT,
    "hw_2026_101_lee.py": RIGHT,
    "hw_2026_101_park.py": WRONG,
    "=1+1.py": WRONG,
    "gone.py": "import os; os._exit(3)",
    "packed.zip": "PK",
    "._gone.py": "a Mac's litter",
    "venv/teachers.py": RIGHT,
    "last week.csv": "name,mark",
}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The rows of the CSV, the printed table, and the files before and after."""
    root = tmp_path_factory.mktemp("teacher")
    kept, folder = save(root / "own" / "notes.txt", "mine"), root / "class"
    files = LOOSE | {f"{who}/{name}": v for who, own in PASSING.items() for name, v in own.items()}
    for i, line in enumerate(ACCIDENTS):
        imports = "import glob, numpy, os, pathlib, safetensors.torch, shutil, time\n"
        files[f"accident{i}.py"] = f"{imports}KEPT = {str(kept)!r}\n{first(line)}"
    for name, content in files.items():
        save(folder / name, content)
    (folder / "empty").mkdir()
    before, marks = contents(root), tmp_path_factory.mktemp("marks") / "marks.csv"
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()) as out,
        pytest.raises(SystemExit, match="1"),
    ):
        main(["grade", str(folder), "--chapter", "6", "--csv", str(marks)])
    assert marks.read_bytes().startswith(codecs.BOM_UTF8)
    table = csv.DictReader(marks.read_text(encoding="utf-8-sig").splitlines())
    return {row["student"]: row for row in table}, out.getvalue(), before, contents(root)


@pytest.fixture
def rows(run):
    return run[0]


@pytest.mark.parametrize("student", PASSING)
def test_right_work_passes(rows, student):
    row = rows["'" + student if student[0].isdigit() else student]
    assert (row["causal_mask"], row["failed"], row["error"]) == ("passed", "0", "")


def test_every_student_has_one_row(rows):
    assert len(rows) == len(PASSING) + len(ACCIDENTS) + 13
    assert rows["김하나"]["passed"] == "2" and rows["'=1+1.py"]["causal_mask"] == "failed"


def test_work_that_cannot_be_read_has_the_reason_under_its_own_name(rows):
    assert "gone.py ended Python itself, with the exit status 3" in rows["gone.py"]["error"]
    assert "not a .py file" in rows["packed.zip"]["error"]
    assert "class/scratch/scratch.py stopped (SyntaxError" in rows["scratch"]["notes"]
    assert "class/empty holds no .py file" in rows["empty"]["error"]
    assert "b.py ended Python" in rows["dies"]["notes"]


def test_two_versions_are_remarked_on(run):
    rows, out, *_ = run
    note = "There were two versions. Marked 06_masking (1).ipynb, and not 06_masking.ipynb."
    assert rows["again"]["notes"] == f"causal_mask: {note}" and note in out
    assert "Marked v10.ipynb, and not v9.ipynb." in rows["versions"]["notes"]
    assert rows["in a package"]["notes"] == rows["trains"]["notes"] == ""
    assert "=1+1.py  (failed: causal_mask)" in out


def test_another_students_file_cannot_be_imported(rows):
    assert [rows[name]["passed"] for name in ("answers.py", "copier.ipynb", "copier.py")] == [
        *"100"
    ]
    assert "No module named 'answers'" in rows["copier.py"]["error"]


@pytest.mark.parametrize("student", ["borrower.py", "solver.py"])
def test_the_books_own_function_earns_nothing_and_the_row_says_why(rows, student):
    assert rows[student]["passed"] == "0"
    assert rows[student]["notes"].startswith("attention: This is the book's own function")


def test_files_from_canvas_are_gathered_by_student(rows):
    assert rows["kim_123"]["passed"] == "2" and rows["kim_124"]["causal_mask"] == "passed"
    assert rows["hw_2026_101_lee.py"]["passed"] == rows["hw_2026_101_park.py"]["failed"] == "1"


def test_no_file_is_changed_and_none_is_made(run):
    rows, _, before, after = run
    assert after == before
    assert rows["writes"]["passed"] == rows["tidy"]["passed"] == "1"
    assert {rows[f"accident{i}.py"]["causal_mask"] for i in range(len(ACCIDENTS))} == {"failed"}


def test_what_is_too_large_to_copy_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(students, "MAX_WORK_BYTES", 1000)
    for name, size in {"a.py": 600, "big.pt": 500, "small.txt": 10}.items():
        save(tmp_path / "kim" / name, "#" * size)
    notes = []
    copy = students.Student(tmp_path / "kim").copy_to(tmp_path / "copy", notes.append)
    assert {path.name for path in copy.iterdir()} == {"a.py", "small.txt"} and "big.pt" in notes[0]


def marks_for(file, student, status="passed"):
    report = Report(file.parent / student)
    report.add("softmax", [], status, "")
    require_replaceable(file)
    return write_csv(file, [report], ["softmax"])


@pytest.mark.parametrize(
    ("student", "is_retyped"),
    [
        *[
            (name, True)
            for name in ("007", "3-1", "1e5", "12:30", "Mar-1", "3월 1일", "TRUE", "@a")
        ],
        *[(name, False) for name in ("kim", "May", "007.py", "kim_123", "2반 김하나")],
    ],
)
def test_a_name_stays_text_in_a_spreadsheet(tmp_path, student, is_retyped):
    marks_for(file := tmp_path / "marks.csv", student)
    row = file.read_text(encoding="utf-8").splitlines()[1]
    assert row.startswith("'" * is_retyped + student + ",")


def test_marking_again_keeps_the_earlier_marks(tmp_path):
    file = tmp_path / "marks.csv"
    assert marks_for(file, "kim", "failed") is marks_for(file, "kim", "failed") is None
    earlier = file.read_bytes()
    kept = marks_for(file, "kim"), marks_for(file, "lee")
    assert [path.name for path in kept] == ["marks.old1.csv", "marks.old2.csv"]
    assert kept[0].read_bytes() == earlier and b"lee" in file.read_bytes()


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "name,mark\nkim,9\n",
        lambda text: text.replace("notes", "bonus"),
        lambda text: text.replace("kim,1", "kim,2"),
        lambda text: text + "see me\n",
    ],
)
def test_a_teachers_own_marks_are_never_replaced(tmp_path, edit):
    marks_for(file := tmp_path / "marks.csv", "kim")
    text = edit(file.read_text(encoding="utf-8"))
    file.write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match="name another file"):
        marks_for(file, "kim")
    with pytest.raises(SystemExit, match="1"):
        main(["grade", str(save(tmp_path / "a.py", RIGHT)), "--csv", str(file)])
    assert file.read_text(encoding="utf-8") == text
