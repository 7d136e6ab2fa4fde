"""`make` on machines other than ours, tried with programs that only pretend."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from scripts.check_python import objection

ROOT = Path(__file__).parents[2]


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "scripts").mkdir()
    for name in ("Makefile", "requirements.txt", "pyproject.toml", "scripts/check_python.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    return tmp_path


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
    path.chmod(0o755)
    return path


def make(clone, *arguments, path=os.environ["PATH"]):
    plain = {"PATH": str(path)}  # without what an outer `make` has set
    command = ["make", "--silent", *arguments]
    return subprocess.run(command, cwd=clone, env=plain, capture_output=True, encoding="utf-8")


def test_another_python_recovers_from_a_failed_install(clone):
    def python(name, pip):
        venv = "printf '#!/bin/sh\\n%s\\n'"
        venv += f" {pip} > .venv/bin/pip; printf '#!/bin/sh\\n' > .venv/bin/python"
        script = f'[ "$1" != -m ] || {{ mkdir -p .venv/bin; {venv}; chmod +x .venv/bin/*; }}'
        return f"PYTHON={program(clone / name, script)}"

    assert make(clone, "install", python("too_new", "false")).returncode != 0
    assert make(clone, "install", python("good", "true")).returncode == 0

    # An environment that has worked is kept, even if an update of it fails.
    program(clone / ".venv/bin/pip", "false")
    os.utime(clone / ".venv/.installed", (0, 0))
    for _ in range(2):
        assert make(clone, "install", python("good", "true")).returncode != 0


@pytest.mark.parametrize(
    ("python", "macos", "machine", "words"),
    [
        ((3, 10, 9), "", "x86_64", "3.11 to 3.14"),
        ((3, 15, 0), "", "x86_64", "3.11 to 3.14"),
        ((3, 12, 1), "14.5", "x86_64", "Intel"),
        ((3, 12, 1), "13.6", "arm64", "macOS 14"),
    ],
)
def test_a_machine_without_wheels_is_told_why(python, macos, machine, words):
    assert words in objection(python, macos, machine)
    assert objection((3, 14, 2), "15.1", "arm64") is objection((3, 11, 0), "", "aarch64") is None


def both_editions(clone, runner):
    program(clone / ".venv/bin/python", runner)
    program(clone / ".venv/bin/jupyter-book", "true")
    (clone / ".venv/.installed").touch()
    return make(clone, "book"), make(clone, "book-full")


def test_quick_chapters_get_a_thread_each_and_full_ones_the_whole_machine(clone):
    quick, full = both_editions(clone, 'echo "${OMP_NUM_THREADS:-all}" $3 $4')
    assert (quick.stdout, full.stdout) == ("1\n", "all --jobs 1\n")
    assert make(clone, "book", "JOBS=3").stdout == "1 --jobs 3\n"


def test_what_the_pages_run_is_fetched_once_and_only_where_there_is_npm(clone):
    for name in ("package-lock.json", "scripts/browser-requirements.txt"):
        shutil.copy(ROOT / name, clone / name)
    for name in ("make", "rm", "touch", "mkdir"):
        program(clone / "bin" / name, f'exec {shutil.which(name)} "$@"')
    program(clone / ".venv/bin/pip", "echo pip $1; mkdir .browser")
    for name in ("python", "jupyter-book"):
        program(clone / ".venv/bin" / name, "true")
    (clone / ".venv/.installed").touch()

    def fetched():
        result = make(clone, "book", path=clone / "bin")
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert fetched() == ""
    npm = "echo npm $1; mkdir node_modules; touch node_modules/.package-lock.json"
    program(clone / "bin/npm", npm)
    assert (fetched(), fetched()) == ("npm ci\npip download\n", "")


def test_only_pages_keeps_the_outputs_of_an_earlier_build(clone):
    both_editions(clone, "ls -A _build; true")
    for name in (".jupyter_cache", ".doctrees", "html"):
        (clone / "_build" / name).mkdir(parents=True)
    assert make(clone, "pages").stdout == ".jupyter_cache\n"
    assert make(clone, "book").stdout == ""


def test_the_quick_book_hides_the_card_and_an_old_drivers_warning(clone):
    code = (
        "import os, warnings; print(repr(os.environ.get('CUDA_VISIBLE_DEVICES'))); "
        "warnings.warn('CUDA initialization: The NVIDIA driver on your system is too old'); "
        "warnings.warn('another')"
    )
    quick, full = both_editions(clone, f'"{sys.executable}" -c "{code}"')
    assert (quick.stdout, full.stdout) == ("''\n", "None\n")
    assert "UserWarning: another" in quick.stderr
    assert "UserWarning: CUDA" not in quick.stderr and "UserWarning: CUDA" in full.stderr


def test_the_workflows_actions_run_on_node_24():
    first_on_node_24 = {
        "actions/checkout": 5,
        "actions/setup-python": 6,
        "actions/setup-node": 5,
        "mamba-org/setup-micromamba": 3,
        "actions/upload-pages-artifact": 5,
        "actions/upload-artifact": 6,
        "actions/download-artifact": 7,
        "actions/deploy-pages": 5,
    }
    jobs = yaml.safe_load((ROOT / ".github/workflows/book.yml").read_bytes())["jobs"].values()
    used = [step["uses"].split("@v") for job in jobs for step in job["steps"] if "uses" in step]
    assert not [name for name, version in used if int(version) < first_on_node_24[name]]
