"""The figures on the results page, and the model card's samples, are the measured ones."""

import re
from pathlib import Path

import pytest

from annotated_transformer import Translator
from annotated_transformer.training.records import load_record

BOOK = Path(__file__).parents[2] / "book"
RESULTS = (BOOK / "results.md").read_text(encoding="utf-8").replace("**", "")


@pytest.mark.parametrize("run", ["small", "tiny"])
def test_scores(run):
    record = load_record(run)
    for split, scores in record["scores"].items():
        row = "| {} | {sacrebleu:.2f} | {tokenised_bleu:.2f} | {chrf:.2f} |".format(split, **scores)
        assert row in RESULTS
    assert f"{record['metrics'][-1]['seconds'] / 60:.0f} minutes" in RESULTS


def test_speeds():
    record = load_record("speed")
    training = [
        "{ours:,.0f} target tokens",
        "{baseline[float32]:,.0f} target tokens",
        "| {ratio:.2f} |",
        "| {ratio_float32:.2f} |",
        "| {share_of_product_rate:.0%} |",
        "{peak_gigabytes:.2f} GB",
        "| {step_time_with_ten_times_the_corpus:.2f} of",
    ]
    decoding = [
        "{ours_per_second:.0f} sentences",
        "{ctranslate2_per_second:.0f} sentences",
        "| {ratio:.2f} |",
        "| {greedy_agreement:.1%} |",
    ]
    corpus = "| {pairs:,} | {seconds:.1f} | {peak_megabytes:,} MB |"
    figures = [
        *(form.format(**record["training"]) for form in training),
        *(form.format(**record["decoding"]) for form in decoding),
        *(f"({min(t):,.0f} to {max(t):,.0f})" for t in record["training"]["timings"].values()),
        *(corpus.format(**run) for run in record["corpus"]["runs"]),
    ]
    assert [figure for figure in figures if figure not in RESULTS] == []


def test_the_model_card_quotes_the_model():
    card = (BOOK / "model_card.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| [^|]+ \| ([^|]+[.?!]) \| ([^|]+) \| [^|]+ \|$", card, re.MULTILINE)
    english, german = zip(*rows)
    assert Translator.load().translate(english) == list(german)
