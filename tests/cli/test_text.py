"""A language model from `train --text`, through every command."""

import json
import math
import re
import shlex
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from annotated_transformer import UserError
from annotated_transformer.language import LanguageModel
from annotated_transformer.language.pretrained import load_pretrained
from annotated_transformer.model import ModelConfig
from annotated_transformer.text import documents
from annotated_transformer.text.corpus import Corpus
from annotated_transformer.text.documents import Text, encode_text, learn_tokenizer, load_text
from annotated_transformer.text.toy import toy_corpus
from annotated_transformer.training.prepare import prepare
from annotated_transformer.training.presets import TEXT, TOY
from annotated_transformer.training.report import read_record
from annotated_transformer.training.run import train
from annotated_transformer.training.run_folder import read_metrics
from annotated_transformer.training.trainer import Trainer
from annotated_transformer.training.variations import Variant, sweep

VERSE = "def f():\n\treturn  1!\n\n    안녕 \n"
SMALL = "--set N=1 --set d_model=16 --set d_ff=16 --set context=16 --set batch_tokens=64 --warmup 2"
TRAIN = f"train --text a.txt {SMALL}"


@pytest.fixture(autouse=True)
def text(tmp_path):
    (tmp_path / "a.txt").write_text(VERSE * 60, encoding="utf-8")


def test_it_learns_a_text_with_its_layout_and_every_command_takes_it(run):
    status, out, err = run(f"{TRAIN} --steps 150 --peak-rate 0.02 --out run")
    assert status == 0 and "Step 100 (perplexity=" in err
    assert "\treturn  1!" in read_metrics("run")[-1]["samples"][0]
    written = run("generate 'def f' --model run --tokens 60 --temperature 0")[1]
    assert f"def f{written}".startswith(VERSE * 3)  # which is well past its context
    result = json.loads(run("evaluate --model run --json")[1])
    assert (result["model"], result["split"]) == ("run", "val")
    assert f"{result['nats_per_character']:.3f} nats a character" in out
    assert run("attend 'def f' --model run --out a.html")[0] == 0
    status, _, err = run("translate --model run", b"Hello.")
    assert status == 1 and "generate" in err

    assert run(" ".join(shlex.split(read_record("run")["command"])[1:]))[0] == 0
    assert Path("runs/text/model.safetensors").read_bytes() == (
        Path("run/model.safetensors").read_bytes()
    )


def test_nats_per_character_by_hand(run):
    assert run(f"{TRAIN} --steps 3 --out run")[0] == 0
    Path("b.txt").write_text(other := "Another text, with ! in it. " * 9, encoding="utf-8")
    ours, nats = load_pretrained("run"), 0.0
    ids = ours.encode(other)
    assert 0 in ids  # which to a translator is padding
    for start in range(0, len(ids) - 1, 16):
        window = ids[start : start + 17]
        log_p = ours.model(torch.tensor([window[:-1]]))[0].log_softmax(dim=-1)
        nats -= sum(log_p[i, token].item() for i, token in enumerate(window[1:]))
    result = json.loads(run("evaluate --model run --text b.txt --json")[1])
    assert (result["split"], result["characters"]) == ("all", len(other))
    assert result["nats_per_character"] == pytest.approx(nats / (len(other) - 1), rel=1e-4)
    assert result["perplexity"] == pytest.approx(math.exp(nats / (len(ids) - 1)), rel=1e-4)

    Path("b.txt").replace("a.txt")
    assert "has changed" in run("evaluate --model run")[2]
    assert "translate" in run("evaluate --model multi30k --text a.txt")[2]


def test_a_resume_is_exact_and_a_start_keeps_the_weights(run, monkeypatch):
    assert run(f"{TRAIN} --steps 30 --set dropout=0.1 --out whole")[0] == 0

    def stop(trainer, batches, update=Trainer.update):
        if trainer.step == 17:  # in the second epoch
            signal.raise_signal(signal.SIGINT)
        return update(trainer, batches)

    monkeypatch.setattr(Trainer, "update", stop)
    assert run(f"{TRAIN} --steps 30 --set dropout=0.1 --out broken")[0] == 130
    assert run("train --resume --out broken")[0] == 0
    status, _, err = run("train --text a.txt --start-from whole --steps 1 --peak-rate 0 --out more")
    assert status == 0 and "Training finetune" in err
    saved = {Path(name, "model.safetensors").read_bytes() for name in ("whole", "broken", "more")}
    assert len(saved) == 1
    assert "with --data" in run("train --text a.txt --start-from multi30k --out other")[2]


def test_torchrun_sees_the_windows_that_accumulation_sees(run):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    torchrun += ["--local-addr=127.0.0.1", "--nproc-per-node=2", "-m", "annotated_transformer"]
    subprocess.run([*torchrun, *f"{TRAIN} --steps 3 --out two".split()], check=True, timeout=300)
    assert run(f"{TRAIN} --steps 3 --accumulate 2 --out one")[0] == 0
    (two,), (one,) = read_metrics("two"), read_metrics("one")
    assert two["loss"] == pytest.approx(one["loss"], rel=1e-2)


def test_an_epoch_predicts_each_token_once_at_most():
    recipe = replace(TEXT, context=8, batch_tokens=8)
    data = replace(prepare(Text.split("a", VERSE * 60), recipe), train=torch.arange(100))
    updates = data.updates(seed=0)
    first = torch.cat([next(updates)[0].target_out[0] for _ in range(12)])
    real = first[first != documents.IGNORED].tolist()
    assert len(set(real)) == len(real) > 85 and real != sorted(real)


@pytest.mark.parametrize(
    ("content", "encoding"),
    [("\ufeff" + VERSE, "utf-8"), (VERSE.replace("\n", "\r\n"), "cp949"), (VERSE, "utf-16")],
)
def test_a_file_as_people_save_it_is_the_clean_one(tmp_path, content, encoding):
    (tmp_path / "b.txt").write_bytes((content + VERSE * 59).encode(encoding))
    assert replace(load_text(tmp_path / "b.txt", encoding), name="a.txt") == load_text(
        tmp_path / "a.txt"
    )
    if encoding != "utf-8":
        with pytest.raises(UserError, match="--encoding"):
            load_text(tmp_path / "b.txt")


def test_a_text_that_is_too_short_or_too_long_is_refused(run, monkeypatch):
    Path("b.txt").write_text("Too short." + " " * 500, encoding="utf-8")
    assert "under 200 characters" in run("train --text b.txt --out run")[2]
    monkeypatch.setattr(documents, "MAX_TEXT_BYTES", 1000)
    assert "over the limit" in run("train --text a.txt --out run")[2]
    assert not Path("run").exists()


TOKENIZER = learn_tokenizer(VERSE * 9, 300)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text(" \t\n\r\f\u2028\xa0a!안🐶▁", min_size=1))
def test_any_layout_comes_back(text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(documents, "CHUNK", 3)
        assert TOKENIZER.decode(encode_text(text, TOKENIZER).tolist()) == text


def test_the_class_can_be_the_build_and_a_sweep_takes_a_text(tmp_path):
    shape = ModelConfig(300, N=1, d_model=8, d_ff=8, h=2)
    recipe, text = replace(TOY, model=shape, steps=2, context=8), load_text(tmp_path / "a.txt")
    for name, data in [("text", text), ("pairs", Corpus("", toy_corpus().val, toy_corpus().val))]:
        train(data, recipe, tmp_path / name, build=LanguageModel, progress=False)
        assert isinstance(load_pretrained(tmp_path / name).model, LanguageModel)
    rows = [Variant("paper"), Variant("gated", {"swiglu": True})]
    runs = sweep(text, tmp_path / "sweep.json", rows, [0], recipe, models=tmp_path)["runs"]
    assert runs[0]["nats_per_character"] != runs[1]["nats_per_character"]
    assert load_pretrained(tmp_path / "gated" / "0").model.config.swiglu


def test_a_sweep_scores_each_context_on_windows_of_its_own(tmp_path):
    shape = ModelConfig(300, N=1, d_model=8, d_ff=8, h=2)
    recipe, text = replace(TOY, model=shape, steps=2, context=8), load_text(tmp_path / "a.txt")
    rows = [Variant(str(n), recipe={"context": n}) for n in (4, 16)]
    runs = sweep(text, tmp_path / "sweep.json", rows, [0], recipe)["runs"]
    for n, found in zip((4, 16), runs, strict=True):
        alone = train(text, replace(recipe, context=n), tmp_path / str(n), progress=False)
        assert found["perplexity"] == pytest.approx(alone["validation"]["perplexity"], rel=1e-4)


def test_a_text_with_nothing_to_validate_on_is_refused():
    with pytest.raises(UserError, match="too few tokens"):
        prepare(Text("a", VERSE * 60, ""), TEXT)


def test_a_score_on_text_that_was_trained_on_is_warned_of(run):
    known, fresh = (" ".join(map(str, range(n, n + 500))) for n in (1000, 5000))
    for name, content in {"a": known, "half": known + fresh, "fresh": fresh}.items():
        Path(f"{name}.txt").write_text(content, encoding="utf-8")
    assert run(f"{TRAIN} --steps 1 --out run")[0] == 0
    for options, share in [("--text half.txt", 45), ("--split all", 90)]:
        (said,) = re.findall(r"trained on about (\d+)%", run(f"evaluate --model run {options}")[2])
        assert int(said) == pytest.approx(share, abs=4)  # a passage that spans the edge is missed
    assert run("evaluate --model run --text fresh.txt")[2] == run("evaluate --model run")[2] == ""
