"""The figures on the results page, in the README and on the model card are the measured ones."""

import re
from pathlib import Path

import pytest

from annotated_transformer import Translator
from annotated_transformer.training.presets import STRONG, Recipe
from annotated_transformer.training.records import load_record

ROOT = Path(__file__).parents[2]
RUNS = {
    "`strong`": "strong",
    "`multi30k`": "small",
    "`everyday`": "everyday",
    "`base`": "base_cpu",
    "`tiny`": "tiny",
}


def page(name):
    return (ROOT / name).read_text(encoding="utf-8").replace("**", "")


def measured_tables():
    """The rows of each table of the results page, by the table's first heading."""
    runs, speed = {name: load_record(file) for name, file in RUNS.items()}, load_record("speed")
    kinds, training = speed["training_by_precision"], speed["training"]
    decoding, release = speed["decoding"], speed["release"]
    everyday, kept = runs["`everyday`"], load_record("kept")
    return {
        "model": [
            [name if split == "test2016" else "", split]
            + [f"{run['scores'][split][m]:.2f}" for m in ("sacrebleu", "tokenised_bleu", "chrf")]
            for name, run in runs.items()
            for split in ("test2016", "val")
        ]
        + [["Transformer-Tiny, as published", "test2016", "", "41.02", ""]],
        "run": [
            [name, f"`{run['command'].partition(' ')[2]}`"]
            + [f"{run['metrics'][-1]['seconds'] / 60:.0f}", run["precision"]]
            for name, run in runs.items()
            if not run["starting_weights"]
        ],
        "on Tatoeba": [
            ["`everyday`", "test", f"{everyday['scores']['tatoeba test']['sacrebleu']:.2f}"],
            ["", "val", f"{everyday['scores']['tatoeba val']['sacrebleu']:.2f}"],
            ["`multi30k`", "test", f"{everyday['multi30k_model_on_tatoeba']:.2f}"],
        ],
        "typed": [
            [way, f"{bleu:.2f}"]
            for way, bleu in everyday["typed"]["sacrebleu_ignoring_case"].items()
        ],
        "unseen": [
            [kind, str(count["sentences"]), f"{count['kept'] / count['sentences']:.0%}"]
            for kind, count in everyday["typed"]["survival"].items()
        ],
        "put in": [[kind, *map(str, counts.values())] for kind, counts in kept["put in"].items()],
        "in a word's place": [
            [kind, str(bleu["sentences"])]
            + [f"{bleu[way]:.2f}" for way in ("with the word", "with the thing")]
            for kind, bleu in kept["sacrebleu in a word's place"].items()
        ],
        "the same translation": [
            ["two sentences on a line, and apart", *map(str, kept["two on a line"].values())],
            ["the live page and `translate`, at beam 1, on the first lines of each trial above"]
            + [str(count) for count in kept["live page, beam 1"].values()],
        ],
        "bfloat16 instructions": [
            [
                "yes" if precision == "bfloat16" else "no",
                f"{kind['ours']:,.0f}",
                f"{max(kind['baseline'].values()):,.0f}",
                f"{kind['ratio']:.2f}",
                kind["commit"],
            ]
            for precision, kind in sorted(kinds.items())
        ],
        "the trainer": [
            ["against the baseline, both in float32", f"{training['ratio_float32']:.2f}"],
            ["peak memory over 250 steps", f"{training['peak_gigabytes']:.2f} GB"],
            ["share of the best matrix-product rate", f"{training['share_of_product_rate']:.0%}"],
            [
                "time of a step with ten times the corpus",
                f"{training['step_time_with_ten_times_the_corpus']:.2f} of what it was",
            ],
        ],
        "decoding": [
            ["this package", f"{decoding['ours_per_second']:.0f} sentences a second"],
            ["CTranslate2", f"{decoding['ctranslate2_per_second']:.0f} sentences a second"],
            ["ratio", f"{decoding['ratio']:.2f}"],
            [
                "greedy translations that are the same in both",
                f"{decoding['greedy_agreement']:.1%}",
            ],
        ],
        "writing": [
            ["this package", f"{speed['generation']['seconds']['ours']:.2f} seconds"],
            ["`transformers`", f"{speed['generation']['seconds']['transformers']:.2f} seconds"],
            ["our speed over theirs", f"{speed['generation']['ratio']:.2f}"],
        ],
        "in the browser": [
            [beam, *(f"{speed['live'][beam][key]:.2f}" for key in ("later", "with loading"))]
            for beam in ("beam 1", "beam 5")
        ],
        f"beside {release['release']}": [
            *([f"speed of `{name}`", f"{ratio:.2f}"] for name, ratio in release["ratios"].items()),
            ["translations that are the same", f"{release['same_translations']:.1%}"],
        ],
        "pairs": [
            [f"{run['pairs']:,}", f"{run['seconds']:.1f}", f"{run['peak_megabytes']:,} MB"]
            for run in speed["corpus"]["runs"]
        ],
    }


def test_every_cell_of_the_results_is_its_records():
    tables = {}
    for table in re.findall(r"(?:^\|.*\n)+", page("book/results.md"), re.MULTILINE):
        head, _, *rows = ([c.strip() for c in row.split("|")[1:-1]] for row in table.splitlines())
        tables[head[0]] = rows
    del tables["claim"]  # links, and no figures
    assert tables == measured_tables()


def test_every_figure_in_the_readme_is_its_records():
    section = page("README.md").partition("On Multi30k's test2016")[2].partition("\n## ")[0]
    scores = {name: load_record(name)["scores"]["test2016"] for name in RUNS.values()}
    speed = load_record("speed")
    assert re.findall(r"\d+\.\d+", section) == [
        f"{scores['small']['sacrebleu']:.2f}",
        f"{scores['small']['tokenised_bleu']:.2f}",
        "41.02",
        f"{scores['strong']['tokenised_bleu']:.2f}",
        f"{scores['base_cpu']['sacrebleu']:.2f}",
        f"{scores['everyday']['sacrebleu']:.2f}",
        f"{load_record('everyday')['scores']['tatoeba test']['sacrebleu']:.2f}",
        f"{speed['training_by_precision']['bfloat16']['ratio']:.1f}",
        f"{speed['decoding']['ratio']:.2f}",
    ]


def test_one_unbroken_command_passes_the_published_score():
    record = load_record("strong")
    assert Recipe.from_dict(record["recipe"]) == STRONG and not record["starting_weights"]
    assert record["scores"]["test2016"]["tokenised_bleu"] > 41.02


@pytest.mark.parametrize(("name", "file"), [("multi30k", "model"), ("everyday", "everyday")])
def test_a_model_card_quotes_its_model(name, file):
    card = page(f"book/{file}_card.md").replace(r"\$", "$")
    rows = re.findall(r"^\| [^|]+ \| ([^|]+[.?!]) \| ([^|]+) \| [^|]+ \|$", card, re.MULTILINE)
    english, german = zip(*rows)
    assert Translator.load(name).translate(english) == list(german)
