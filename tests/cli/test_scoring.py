"""Which pairs `evaluate` and `score` take, which way round, and what they say about them."""

import json
import shutil

import pytest
import sacrebleu

from annotated_transformer import Translator
from annotated_transformer.cli import main
from annotated_transformer.inference.scores import perplexity
from annotated_transformer.text.batches import encode_pairs
from annotated_transformer.text.loading import split_pairs
from annotated_transformer.text.toy import toy_corpus
from tests.cli.test_train import MODEL_FILES

PAIRS = toy_corpus().train[:60]
QUICK = "--beam 1 --json"


def write(path, pairs):
    path.write_text("".join(f"{a}\t{b}\n" for a, b in pairs), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder that holds pairs.tsv, and a run on its columns 2 and 1."""
    folder = tmp_path_factory.mktemp("trained")
    data = write(folder / "pairs.tsv", [pair[::-1] for pair in PAIRS])
    options = f"--preset toy --steps 30 --warmup 5 --columns 2,1 --data {data} --out {folder}/run"
    with pytest.raises(SystemExit, match="0"):
        main(["train", *options.split()])
    return folder


@pytest.mark.parametrize(
    "options", ["", "--data {}/pairs.tsv --split val", "--data copy.tsv", "--data turned.tsv"]
)
def test_a_model_is_scored_on_the_pairs_that_its_training_held_out(run, trained, tmp_path, options):
    shutil.copy(trained / "pairs.tsv", tmp_path / "copy.tsv")
    write(tmp_path / "turned.tsv", PAIRS)
    status, out, err = run(f"evaluate --model {trained}/run {options.format(trained)} {QUICK}")
    result, ours = json.loads(out), Translator.load(trained / "run", "cpu")
    held_out = encode_pairs(split_pairs(PAIRS)[1], ours.tokenizer)
    assert (status, result["pairs"], result["split"]) == (0, 6, "val")
    assert result["perplexity"] == pytest.approx(perplexity(ours.model, held_out))
    assert "held out" in err


def test_scoring_training_pairs_is_never_silent(run, trained, tmp_path):
    _, out, err = run(f"evaluate --model {trained}/run --split all {QUICK}")
    assert json.loads(out)["split"] == "all"
    assert "trained on the source of 54 of these 60 pairs" in err

    train, val = split_pairs(PAIRS)
    write(tmp_path / "some.tsv", train[:2] + val[:1])
    _, out, err = run(f"evaluate --model {trained}/run --data some.tsv {QUICK}")
    assert json.loads(out)["split"] == "all"
    assert "source of 2 of these 3 pairs" in err

    write(tmp_path / "new.tsv", val)
    assert "trained on" not in run(f"evaluate --model {trained}/run --data new.tsv {QUICK}")[2]

    for name in MODEL_FILES:  # as a model is shared: without its run
        shutil.copy(trained / "run" / name, tmp_path)
    assert "not checked" in run(f"evaluate --model . --data some.tsv {QUICK}")[2]


def test_a_shipped_model_knows_its_training_pairs(run, multi30k, tmp_path):
    write(tmp_path / "a.tsv", multi30k.train[:2] + multi30k.val[:1])
    notices = run(f"evaluate --model multi30k --data a.tsv {QUICK}")[2]
    assert "source of 2 of these 3 pairs" in notices


def test_a_model_whose_data_has_gone_asks_for_it(run, trained, tmp_path):
    settings = shutil.copytree(trained / "run", tmp_path / "run") / "run.json"
    settings.write_bytes(settings.read_bytes().replace(b"pairs.tsv", b"gone.tsv"))
    status, out, err = run("evaluate --model run")
    assert (status, out) == (1, "")
    assert "gone.tsv" in err and "--data" in err


def test_a_model_knows_its_direction(run, tmp_path):
    lines = [json.dumps({"translation": {"de": de, "en": en}}) for en, de in PAIRS[:9]]
    (tmp_path / "a.jsonl").write_text("\n".join(lines), encoding="utf-8")
    _, out, err = run(f"evaluate --model multi30k --data a.jsonl {QUICK}")
    assert "translates en to de, so the pairs are read that way round" in err
    assert out == run(f"evaluate --model multi30k --data a.jsonl --columns en,de {QUICK}")[1]
    assert json.loads(out)["sacrebleu"] > 80

    _, out, err = run(f"evaluate --data a.jsonl --columns de,en {QUICK}")
    assert "but these pairs go from de to en" in err
    assert json.loads(out)["sacrebleu"] < 10

    write(tmp_path / "unnamed.tsv", [pair[::-1] for pair in PAIRS[:9]])
    assert "the other way round" in run(f"evaluate --data unnamed.tsv {QUICK}")[2]
    assert "round" not in run(f"evaluate --data unnamed.tsv --columns 2,1 {QUICK}")[2]


def test_rows_that_repeat_a_source_are_its_references(run, tmp_path):
    sources = ["I am a student.", "Two dogs run across the street."]
    ours = Translator.load("multi30k", device="cpu").translate(sources, beam=1)
    other = "Ich studiere an einer Hochschule."
    write(tmp_path / "a.tsv", [(sources[0], other), *zip(sources, ours)])

    def scored(option):
        result = json.loads(run(f"evaluate --model multi30k --data a.tsv {option} {QUICK}")[1])
        return result["sentences"], pytest.approx(result["sacrebleu"]), result

    sentences, bleu, result = scored("")
    assert (sentences, result["pairs"], bleu) == (2, 3, 100)
    assert [result["chrf"], result["tokenised_bleu"]] == pytest.approx([100, 100])
    first = sacrebleu.corpus_bleu(ours, [[other, ours[1]]]).score
    assert scored("--references first")[:2] == (2, first)
    rows = sacrebleu.corpus_bleu([ours[0], *ours], [[other, *ours]]).score
    assert scored("--references rows")[:2] == (3, rows)


def test_references_too_short_for_bleu_point_to_chrf(run, tmp_path):
    write(tmp_path / "a.tsv", [("A dog.", "Ein Hund."), ("A cat.", "Eine Katze.")])
    _, out, err = run(f"evaluate --data a.tsv {QUICK}")
    assert json.loads(out)["sacrebleu"] == 0
    assert "under four words" in err and "chrF" in err
    write(tmp_path / "a.tsv", PAIRS[:3])
    assert "four words" not in run(f"evaluate --data a.tsv {QUICK}")[2]


def test_score_gives_the_n_best_their_own_scores(run, tmp_path):
    _, out, _ = run("translate --n-best 3 --model multi30k", b"\nA man is cooking.\n")
    blank, *rows = (line.split("\t") for line in out.splitlines())
    assert blank == ["1", "0.0000", "0.0000", ""]
    assert [row[0] for row in rows] == ["2"] * 3
    write(tmp_path / "a.tsv", [("A man is cooking.", row[3]) for row in rows])
    again = [
        line.split("\t") for line in run("score --data a.tsv --model multi30k")[1].splitlines()
    ]
    for row, given in zip(rows, again, strict=True):
        assert given[2:] == ["A man is cooking.", row[3]]
        assert [float(x) for x in given[:2]] == pytest.approx(
            [float(x) for x in row[1:3]], abs=1e-3
        )


def test_n_best_keeps_its_four_cells_when_a_line_holds_a_tab(run):
    _, out, _ = run("translate --n-best 2", b"I am tired.\tThe dog sleeps.\n1\t2\n")
    rows = [row.split("\t") for row in out.splitlines()]
    assert [len(row) for row in rows] == [4, 4, 4]
    assert (rows[0][3], rows[2][3]) == ("Ich bin müde. Der Hund schläft.", "1 2")


def test_a_forebear_whose_folder_holds_its_descendant_counts_as_lost(run, trained, tmp_path):
    shutil.copytree(trained / "run", "a")
    more = f"train --preset toy --steps 1 --data {write(tmp_path / 'more.tsv', PAIRS)}"
    assert run(f"{more} --start-from a --out b")[0] == 0
    shutil.rmtree("a")
    assert run(f"{more} --start-from b --out a")[0] == 0
    status, _, err = run(f"evaluate --model a {QUICK}")
    assert status == 0 and "not checked" in err
