"""The `exercises` and `grade` commands."""

import errno
import json

import pytest

from annotated_transformer.cli import main
from annotated_transformer.exercises import EXERCISES

RIGHT = "import torch\ndef causal_mask(n):\n    return torch.ones(n, n).tril().bool()\n"
WRONG = RIGHT.replace("tril()", "tril(1)")


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def file(tmp_path):
    return tmp_path / "내 답.py"


@pytest.fixture
def grade(run, file):
    def grade(text, *options):
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return run("grade", file, *options)

    return grade


def test_the_blank_file_has_every_exercise_and_passes_none(run, file):
    assert run("exercises", file)[:2] == (0, "")
    status, out, _ = run("grade", file, "--json")
    report = json.loads(out)
    assert (status, report["passed"], report["failed"]) == (1, 0, 0)
    assert [row["name"] for row in report["exercises"]] == list(EXERCISES)
    assert all("Not written yet" in row["message"] for row in report["exercises"])


def test_the_blank_file_filled_with_the_solutions_passes(run, grade, file):
    run("exercises", file)
    text = file.read_text(encoding="utf-8")
    for exercise in EXERCISES.values():
        text = text.replace(exercise.stub(), exercise.source())
    status, out, _ = grade(text, "--strict")
    assert status == 0 and out.endswith(f"{len(EXERCISES)} passed, 0 failed, 0 blank\n")


def test_an_existing_file_is_never_replaced(run, file):
    file.write_text("a week's work", encoding="utf-8")
    status, _, err = run("exercises", file)
    assert status == 1 and "exists already" in err
    assert file.read_text(encoding="utf-8") == "a week's work"


def test_a_full_disk_leaves_no_stub_in_the_way(run, file, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    status, _, err = run("exercises", file)
    assert status == 1 and "No space" in err and not list(file.parent.iterdir())


def test_blanks_fail_only_when_strict(grade):
    assert grade(RIGHT)[0] == 0
    assert grade(RIGHT, "--strict")[0] == 1


def test_a_wrong_answer_is_in_the_table_with_its_diagnosis(grade):
    status, out, _ = grade(WRONG + EXERCISES["softmax"].source())
    assert status == 1 and "one step ahead" in out
    assert ["6", "causal_mask", "failed"] in [line.split() for line in out.splitlines()]


def test_chapters_can_be_chosen(grade):
    solutions = [e.source() for e in EXERCISES.values() if e.chapter in (2, 3)]
    text = WRONG + "".join(solutions)
    status, out, _ = grade(text, "--chapter", 2, "--chapter", 3, "--strict", "--json")
    assert status == 0 and len(json.loads(out)["exercises"]) == len(solutions)


def test_nothing_that_the_file_prints_reaches_the_json(grade):
    noise = """import atexit, os, sys
print("안녕")
os.write(1, b"raw \\xff")
os.system("echo child")
print("real", file=sys.__stdout__)
atexit.register(print, "late")
"""
    text = noise + RIGHT.replace("    return", "    print('{here')\n    return")
    _, out, err = grade(text, "--json")
    assert json.loads(out)["passed"] == 1
    assert all(word in err for word in ("안녕", "raw", "child", "real", "here"))


def test_a_loop_or_an_exit_is_pinned_on_its_answer_and_the_rest_are_marked(grade):
    text = """import os
def causal_mask(n):
    while True: pass
def padding_mask(tokens, pad):
    os._exit(0)
def decoder_mask(tokens, pad):
    return input()
import torch
"""
    text += EXERCISES["masked_softmax"].source()
    status, out, err = grade(text, "--json", "--chapter", 6, "--seconds", 6)
    messages = {row["name"]: row["message"] for row in json.loads(out)["exercises"]}
    assert status == 1 and "causal_mask is still running" in err
    assert "still running after 6 s" in messages["causal_mask"]
    assert "ended Python" in messages["padding_mask"] and "EOFError" in messages["decoder_mask"]
    assert messages["masked_softmax"].startswith("Right")


def test_a_class_in_json(run, file):
    file.write_text(RIGHT, encoding="utf-8")
    status, out, _ = run("grade", file.parent, "--json")
    [student] = json.loads(out)["students"]
    assert (status, student["file"], student["passed"], student["error"]) == (0, str(file), 1, None)


def test_one_file_may_use_its_neighbours_and_changes_none(run, tmp_path):
    (tmp_path / "data").mkdir()
    files = {
        "helpers.py": "import deeper\nK = int(open(f'data/k{deeper.N}.txt').read())",
        "deeper.py": "N = 3",
        "data/k3.txt": "0",
        "notes.txt": "mine",
        "a.py": "from helpers import K\nopen('notes.txt', 'w').write('?')\n"
        + RIGHT.replace("tril()", "tril(K)")
        + "from annotated_transformer import scaled_dot_product_attention as attention",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    status, out, _ = run("grade", tmp_path / "a.py", "--chapter", 6)
    assert status == 0 and "attention: This is the book's own function" in out
    after = {p.relative_to(tmp_path).as_posix(): p for p in tmp_path.rglob("*") if p.is_file()}
    assert {name: path.read_text(encoding="utf-8") for name, path in after.items()} == files


def test_other_slips_get_one_line(run, grade, tmp_path):
    for (status, out, err), words in [
        (run("grade", tmp_path), "holds no work"),
        (run("grade", tmp_path / "missing.py"), "no file"),
        (grade("x = 1\ndef f(:\n"), "line 2"),
        (grade(RIGHT, "--chapter", 1), "choose from 2, 3"),
        (grade(RIGHT, "--csv", tmp_path / "answers.py"), "end it with .csv"),
        (run("exercises", tmp_path / "nowhere" / "a.py"), "cannot write"),
        (run("exercises", tmp_path / "answers.txt"), "end it with .py"),
    ]:
        assert (status, out, err.count("\n")) == (1, "", 1) and words in err
