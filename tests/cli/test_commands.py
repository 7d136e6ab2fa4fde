"""`translate`, `evaluate`, `attend` and the help pages, as a user calls them."""

import gzip
import io
import json
import os
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import sacrebleu
import typer
from PIL import Image

from annotated_transformer import Translator, __version__
from annotated_transformer.cli import EXAMPLES, app, repeat_data_flag
from annotated_transformer.cli.translate import BATCHES_AHEAD
from tests.inference.test_folder import load_model

ENGLISH = ["Zoë sits in a café with two friends.", "", "I am a student.", "   ", "A dog runs."]
TEXT = "\n".join(ENGLISH) + "\n"
COMMAND = [sys.executable, "-m", "annotated_transformer"]


@pytest.fixture(scope="module")
def translator():
    return Translator.load("multi30k", device="cpu")


@pytest.fixture(scope="module")
def everyday():
    return Translator.load("everyday", "cpu")


@pytest.fixture(scope="module")
def german(everyday):
    return "\n".join(everyday.translate(ENGLISH)) + "\n"


class Typist(io.RawIOBase):
    """Gives one line at a time, and notes how many answers had been printed before each."""

    def __init__(self, lines, terminal):
        self.lines, self.terminal, self.answered = iter(lines), terminal, []

    def readable(self):
        return True

    def isatty(self):
        return self.terminal

    def readinto(self, buffer):
        self.answered.append(sys.stdout.buffer.getvalue().count(b"\n"))
        line = next(self.lines, b"")
        buffer[: len(line)] = line
        return len(line)


def test_a_line_out_for_each_line_in(run, german):
    assert [bool(line) for line in german.splitlines()] == [True, False, True, False, True]
    assert run("translate", TEXT.encode()) == (0, german, "")
    assert run("translate - --batch-size 1", TEXT.encode()) == (0, german, "")
    assert run("translate") == (0, "", "")


@pytest.mark.parametrize(
    ("name", "data", "options"),
    [
        ("내 문장.txt", TEXT.rstrip().replace("\n", "\r\n").encode("utf-8-sig"), ""),
        ("in.txt", TEXT.replace("A dog", "A\fdog").replace(" in ", "\u2028in\x85").encode(), ""),
        ("in.txt", TEXT.encode("cp1252"), "--encoding cp1252"),
        ("in.txt.gz", gzip.compress(TEXT.encode()), ""),
    ],
    ids=["Windows", "not line breaks", "cp1252", "gzip"],
)
def test_the_way_a_file_was_saved_changes_nothing(run, german, tmp_path, name, data, options):
    (tmp_path / name).write_bytes(data)
    assert run(f"translate '{name}' {options}") == (0, german, "")


@pytest.mark.parametrize(("terminal", "options"), [(True, ""), (False, "--batch-size 1")])
def test_each_line_is_answered_before_the_next_is_read(run, terminal, options):
    typist = Typist([b"A dog runs.\n", b"\n", b"A cat.\n"], terminal)
    assert run(f"translate {options}", typist)[0] == 0
    assert typist.answered[:4] == [0, 1, 2, 3]


def test_a_long_file_is_never_held_whole(run):
    typist = Typist([b"\n"] * 200, terminal=False)
    assert run("translate --batch-size 2", typist) == (0, "\n" * 200, "")
    assert max(read - done for read, done in enumerate(typist.answered)) < 2 * BATCHES_AHEAD


def test_lines_before_a_bad_one_are_still_translated(run, german):
    status, out, err = run("translate", (TEXT + "a " * 5000 + "\nA dog.\n").encode())
    assert (status, out) == (1, german)
    assert err.startswith("error: line 6 has 5,000 tokens")


def test_output_is_utf8_in_any_locale_and_a_closed_pipe_is_quiet(everyday):
    sentence = "Two men walk across the street."
    [expected] = everyday.translate([sentence])
    assert not expected.isascii()
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    environment = os.environ | {"PYTHONIOENCODING": "cp949"}
    with subprocess.Popen([*COMMAND, "translate", "--batch-size=1"], env=environment, **pipes) as p:
        p.stdin.write(f"{sentence}\n".encode())
        p.stdin.flush()
        assert p.stdout.readline().decode("utf-8").rstrip() == expected
        p.stdout.close()
        p.stdin.write(b"A dog runs.\n")
        p.stdin.close()
        assert p.stderr.read() == b""


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("translate absent.txt", "absent.txt"),
        ("translate .", "Cannot read"),
        ("translate latin.txt", "--encoding"),
        ("translate latin.txt --encoding klingon", "klingon"),
        ("translate --model absent", "absent"),
        ("translate --model .", "config.json"),
        ("translate --beam 0", "--beam"),
        ("translate --beam 1000", "beam"),
        ("translate --batch-size many", "--batch-size"),
        ("translate --device abacus", "cpu"),
        ("translate --bean 4", "--beam"),
        ("translat", "translate"),
        ("evaluate --split train", "test2016"),
        ("evaluate --data toy --tokenize klingon", "intl"),
        ("evaluate --data absent.tsv", "absent.tsv"),
        ("translate --n-best 65", "number of translations"),
        ("score", "--data"),
        ("attend '-5 degrees.' --out a.png", "`--`"),
        ("attend Hello", "--out"),
        ("attend Hello there --out a.png", "there"),
        ("attend Hello --out a.jpg", ".svg"),
        ("attend Hello --out absent/a.png", "absent"),
        ("attend ' ' --out a.png", "blank"),
        ("attend caf\udce9 --out a.png", "UTF-8"),
        (f"attend '{'a ' * 300}' --out a.png", "limit"),
    ],
    ids=lambda value: ascii(value[:40]),
)
def test_a_mistake_gets_one_line_that_names_it(run, tmp_path, line, cause):
    (tmp_path / "latin.txt").write_bytes("A café.\n".encode("cp1252"))
    status, out, err = run(line, b"A dog.\n")
    assert status != 0
    assert out == ""
    assert err.startswith("error: ")
    assert err.count("\n") == 1
    assert cause in err


def test_evaluate_scores_the_raw_references_of_two_files(run, translator, tmp_path):
    sources = ["I am a student.", "A dog runs across the street.", "Two men are sitting."]
    references = ["Ich bin ein Student.", "Ein Hund läuft über die Straße ☃.", "Zwei sitzen."]
    (tmp_path / "a.en").write_text("\n".join(sources), encoding="utf-8")
    (tmp_path / "a.de").write_text("\n".join(references), encoding="utf-8")
    status, out, _ = run("evaluate --model multi30k --data a.en a.de --beam 2 --json")
    result, hypotheses = json.loads(out), translator.translate(sources, beam=2)
    assert (status, result["sentences"], result["beam"]) == (0, 3, 2)
    assert result["sacrebleu"] == sacrebleu.corpus_bleu(hypotheses, [references]).score > 0
    assert result["perplexity"] > 1

    table = run("evaluate --model multi30k --data a.en a.de --beam 2")[1]
    assert result["model"] == "multi30k" and table.startswith("multi30k on a.en + a.de: ")
    assert result["signature"] in table
    for name in ("sacrebleu", "tokenised_bleu", "chrf", "perplexity"):
        assert f"{result[name]:.2f}" in table
    status, _, err = run("evaluate --data a.en a.de --split test2016")
    assert status == 1
    assert "leave out --split" in err


def test_one_model_is_the_default_everywhere(run, tmp_path):
    question, german = "Where is the station?", "Wo ist der Bahnhof?"
    assert Translator.load(device="cpu").translate([question]) == [german]
    assert run("translate", question.encode())[1] == f"{german}\n"
    assert load_model()[0].config == load_model("everyday")[0].config
    assert load_model()[1].encode(question) != load_model("multi30k")[1].encode(question)
    (tmp_path / "a.tsv").write_text(f"{question}\t{german}\n", encoding="utf-8")
    result = json.loads(run("evaluate --data a.tsv --json")[1])
    assert (result["model"], result["chrf"]) == ("everyday", 100)


def test_evaluate_suggests_a_tokenizer_for_chinese(run, tmp_path):
    (tmp_path / "zh.tsv").write_text("I am a student.\t我是一个学生。\n", encoding="utf-8")
    assert "--tokenize zh" in run("evaluate --data zh.tsv")[2]
    _, out, err = run("evaluate --data zh.tsv --tokenize zh")
    assert "tok:zh" in out
    assert "--tokenize" not in err


def test_attend_writes_each_format(run, translator, tmp_path):
    [expected] = translator.translate(["A dog runs."])
    for name in ("a.png", "a.svg", "a.html"):
        assert run(f"attend 'A dog runs.' --model multi30k --out {name}")[:2] == (
            0,
            expected + "\n",
        )
    with Image.open(tmp_path / "a.png") as image:
        assert image.format == "PNG"
    assert ElementTree.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")
    assert "dog" in (tmp_path / "a.html").read_text(encoding="utf-8")
    assert run("attend 'A dog.' --target 'Eine Katze.' --out b.svg")[1] == "Eine Katze.\n"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("--data a --out x", "--data a --out x"),
        ("--data a b c --json", "--data a --data b --data c --json"),
        ("--data=a b", "--data=a --data b"),
        ("--data a --data b", "--data a --data b"),
    ],
)
def test_data_takes_several_values(given, expected):
    assert repeat_data_flag(given.split()) == expected.split()


def test_version_and_the_bare_command(run):
    assert run("--version") == (0, f"annotated-transformer {__version__}\n", "")
    assert run("") == run("--help")


@pytest.mark.parametrize("function", EXAMPLES, ids=lambda function: function.__name__)
def test_help_gives_examples_that_parse(run, function):
    status, out, _ = run(f"{function.__name__} --help")
    assert status == 0
    command = typer.main.get_command(app).commands[function.__name__]
    for example in EXAMPLES[function]:
        assert f"annotated-transformer {example}\n" in out
        arguments = shlex.split(example.partition(">")[0], comments=True)
        command.make_context(arguments[0], repeat_data_flag(arguments[1:]))


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "train", "--help"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"torch", "numpy", "matplotlib", "sacrebleu", "sentencepiece"}
