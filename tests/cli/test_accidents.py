"""Accidents that could lose work, and what `train` offers to someone with data of their own."""

import json
import math
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from annotated_transformer import Translator
from annotated_transformer.cli import options
from annotated_transformer.text.corpus import Corpus
from annotated_transformer.text.korean import korean_corpus
from annotated_transformer.text.loading import split_pairs
from annotated_transformer.text.toy import toy_corpus
from annotated_transformer.training import run_folder
from annotated_transformer.training.report import read_record
from tests.cli.test_scoring import PAIRS, write

COMMAND = [sys.executable, "-m", "annotated_transformer"]
TRAIN = "train --preset toy --data a.tsv --warmup 1"


@pytest.fixture(autouse=True)
def data(tmp_path):
    return write(tmp_path / "a.tsv", PAIRS)


@contextmanager
def training(folder):
    """A long run in a process of its own, once it has logged its first steps."""
    words = f"{TRAIN} --steps 100000 --set batch_tokens=16 --out run".split()
    with subprocess.Popen([*COMMAND, *words], cwd=folder, stderr=subprocess.PIPE) as process:
        try:
            while not (folder / "run" / run_folder.METRICS).exists():
                assert process.stderr.read1(), "the run ended"
            yield process
        finally:
            process.kill()


def test_a_second_run_in_one_folder_is_refused_until_the_first_is_killed(run, tmp_path):
    with training(tmp_path):
        for second in f"{TRAIN} --steps 1 --out run", "train --resume --out run":
            status, _, err = run(second)
            assert status == 1
            assert "another run is training" in err or "already holds a run" in err
        assert "another run is training" in err
    with run_folder.locked(tmp_path / "run"):
        assert run_folder.RunFolder.read(tmp_path / "run").recipe.steps == 100000


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP], ids=["Ctrl-C", "hang-up"])
def test_a_run_saves_although_nobody_reads_its_notices_any_more(tmp_path, stop):
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # even if the tests run under nohup
    try:
        with training(tmp_path) as process:
            process.stderr.close()  # as when `tee` has gone
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1.5)  # the progress bar has written by now
            process.send_signal(stop)
            process.wait(120)
    finally:
        signal.signal(signal.SIGHUP, before)
    assert run_folder.load_checkpoint(tmp_path / "run")["trainer"]["step"] >= 25
    Translator.load(tmp_path / "run")


def test_a_wild_rate_gets_a_warning_and_its_model_a_result(run):
    status, _, err = run(f"{TRAIN} --steps 1 --peak-rate 3000 --out run")
    assert status == 0 and "Warning: a peak rate of 3000" in err
    status, out, _ = run("evaluate --model run --beam 1 --json")
    assert status == 0 and 1000 < json.loads(out)["perplexity"] < math.inf


def test_the_advice_after_a_divergence_works(run):
    status, _, err = run(f"{TRAIN} --steps 5 --peak-rate 1e30 --out run")
    assert status == 1 and "another --out, with a lower --peak-rate" in err
    for out in "another", "run":  # the first saved nothing, so its folder will do too
        assert run(f"{TRAIN} --steps 5 --peak-rate 0.001 --out {out}")[0] == 0


def test_moved_data_is_remembered_and_more_steps_name_the_way(run, data):
    assert run(f"{TRAIN} --steps 1 --out run")[0] == 0
    data.rename("b.tsv")
    assert run("train --resume --out run")[0] == 1
    assert run("train --resume --out run --data b.tsv")[0] == 0
    assert run("train --resume --out run")[0] == 0
    status, _, err = run("train --resume --out run --steps 40")
    assert status == 1 and "--start-from run" in err


def test_resuming_a_mistyped_folder_starts_nothing(run):
    status, _, err = run("train --resume --out rnu")
    assert status == 1 and "no run to resume" in err
    assert not Path("rnu").exists()
    assert run(f"{TRAIN} --steps 1 --resume --out run")[0] == 0  # a script that may be restarted


def test_a_run_of_format_1_keeps_the_header_that_it_took_for_a_pair(run, data):
    pairs = [("1", "2"), *PAIRS]
    write(data, pairs)
    assert run(f"{TRAIN} --no-header --steps 1 --out run")[0] == 0
    saved = json.loads(Path("run/run.json").read_bytes())
    assert saved["settings"]["data checksum"] == run_folder.data_checksum(
        Corpus("", *split_pairs(pairs))
    )
    del saved["options"]["header"]
    Path("run/run.json").write_text(json.dumps(saved | {"format_version": 1}), encoding="utf-8")
    for _ in range(2):
        assert run("train --resume --out run --encoding utf-8")[0] == 0


@pytest.mark.parametrize("content", ['{"lr": 0.1}', "[]", "notes"])
@pytest.mark.parametrize("resume", ["", "--resume"])
def test_a_run_json_of_the_users_own_is_not_replaced(run, content, resume):
    Path("mine").mkdir()
    for name in "run.json", "metrics.jsonl":
        Path("mine", name).write_text(content, encoding="utf-8")
    status, _, err = run(f"{TRAIN} --steps 1 {resume} --out mine")
    assert status == 1 and "is not a run's" in err
    assert {path.read_text(encoding="utf-8") for path in Path("mine").glob("*.json*")} == {content}


def test_a_record_never_describes_another_model(run):
    assert run(f"{TRAIN} --steps 1 --out run")[0] == 0
    for name in "config.json", "model.safetensors", "tokenizer.model", "checkpoint.pt":
        Path("run", name).unlink()
    for again in "--steps 2", "--resume":
        assert run(f"{TRAIN} {again} --out run")[0] == 1
    assert not Path("run/model.safetensors").exists()


def test_held_out_pairs_that_the_starting_model_knew_are_counted(run, data):
    write(Path("b.tsv"), split_pairs(PAIRS)[0])
    assert run(f"{TRAIN} --steps 1 --out first")[0] == 0
    assert run("train --start-from first --data b.tsv --steps 1 --warmup 1 --out second")[0] == 0
    assert "trained on the source of 5 of these 5" in run("evaluate --model second --beam 1")[2]


def test_pairs_with_no_header_take_their_starting_models_direction(run, data):
    assert "way round" not in run(f"{TRAIN} --start-from everyday --steps 1 --out run")[2]
    assert Translator.load("run").languages == ("en", "de")
    write(data, [pair[::-1] for pair in PAIRS])
    assert "other way round" in run(f"{TRAIN} --start-from everyday --steps 1 --out turned")[2]
    assert Translator.load("turned").languages is None


def test_a_run_resumes_although_its_starting_model_has_changed(run):
    assert run(f"{TRAIN} --steps 1 --out first")[0] == 0
    assert run(f"{TRAIN} --start-from first --steps 1 --out second")[0] == 0
    before = Path("second/model.safetensors").read_bytes()
    Path("first/model.safetensors").write_bytes(b"other weights")
    assert run("train --resume --out second")[0] == 0
    assert Path("second/model.safetensors").read_bytes() == before


def test_names_that_are_not_utf8_work(run, data):
    sys.stderr.reconfigure(errors="backslashreplace")  # as Python sets it, outside pytest
    name = os.fsdecode("자료".encode("cp949"))
    data.rename(f"{name}.tsv")
    assert run(f"train --preset toy --steps 1 --data {name}.tsv --out {name}")[0] == 0
    assert read_record(name)["data"] == f"{name}.tsv"
    assert run(f"train --resume --out {name}")[0] == 0
    assert run(f"evaluate --model {name} --beam 1")[0] == 0


@pytest.mark.parametrize("redirect", ["a.tsv >> a.tsv", "< a.tsv >> a.tsv"])
def test_translate_refuses_to_read_its_own_output(data, redirect):
    before = data.read_bytes()
    line = f"'{sys.executable}' -m annotated_transformer translate {redirect}"
    done = subprocess.run(line, shell=True, cwd=data.parent, capture_output=True, timeout=120)
    assert done.returncode == 1 and b"also the output" in done.stderr
    assert data.read_bytes() == before


def test_progress_is_shown_within_one_long_line(run, monkeypatch):
    monkeypatch.setattr(options, "QUIET_SECONDS", 1e-9)
    monkeypatch.setattr(options, "_REFRESH_SECONDS", 0)
    status, out, err = run("translate --beam 1", b"dog " * 30)
    assert (status, out.count("\n")) == (0, 1)
    assert "0 lines done; at step 2 " in err


def test_starting_from_a_shipped_model_keeps_its_search(run):
    status, _, err = run(f"{TRAIN} --start-from multi30k --steps 1 --out run")
    assert status == 0 and "does not suit" not in err
    started = Translator.load("run")
    assert (started.beam, started.alpha) == (5, 1.5)
    assert "--start-from multi30k" in read_record("run")["command"]
    assert run("train --resume --out run")[0] == 0
    assert run(f"{TRAIN} --start-from multi30k --set beam=2 --steps 1 --out other")[0] == 0
    assert Translator.load("other").beam == 2


def test_a_run_remembers_what_its_starting_model_knew(run, data, multi30k):
    write(data, [("de", "en"), *(pair[::-1] for pair in PAIRS)])
    err = run(f"{TRAIN} --start-from multi30k --steps 1 --out run")[2]
    assert "starting model translates en to de, and these pairs go from de to en" in err
    write(Path("b.tsv"), multi30k.train[:3])
    assert "source of 3 of these 3" in run("evaluate --model run --data b.tsv --beam 1")[2]


def test_a_tokenizer_that_does_not_suit_the_new_text_gets_a_warning(run, data):
    write(data, korean_corpus().train[:60])
    err = run(f"{TRAIN} --start-from everyday --steps 1 --out run")[2]
    assert "does not suit the target text" in err
    assert "does not suit the source text" not in err


def test_a_vocabulary_that_is_asked_for_is_not_cut(run, data, multi30k):
    write(data, multi30k.train[:500])
    for option, size in [("", 1000), ("--vocab-size 1500", 1500), ("--vocab-size 400", 400)]:
        assert run(f"{TRAIN} --steps 1 {option} --out {size}")[0] == 0
        assert len(Translator.load(str(size)).tokenizer) == size


def test_a_built_in_corpus_trains_and_is_scored_in_either_direction(run):
    assert (
        run("train --preset toy --steps 1 --columns de,en --set max_positions=24 --out run")[0] == 0
    )
    backwards = Translator.load("run")
    assert backwards.languages == ("de", "en")
    result = json.loads(run("evaluate --model run --beam 1 --json")[1])
    totals = backwards.score([(de, en) for en, de in toy_corpus().val])
    tokens = sum(len(backwards.encode(en)) + 1 for en, _ in toy_corpus().val)
    expected = math.exp(-sum(each.log_p for each in totals) / tokens)
    assert result["perplexity"] == pytest.approx(expected, rel=1e-4)


def test_a_folder_wins_over_a_shipped_model_of_its_name(run):
    Path("multi30k").mkdir()  # such as the corpus's
    assert Translator.load("multi30k").alpha == 1.5
    assert run(f"{TRAIN} --steps 1 --out everyday")[0] == 0
    assert Translator.load("everyday").model.config.d_model == 64
    mine, shipped = (run(f"translate {o}", b"I am a student.")[1] for o in ("--model everyday", ""))
    assert mine != shipped
    shutil.rmtree("everyday")
    assert run("translate --model everyday", b"I am a student.")[1] == shipped
