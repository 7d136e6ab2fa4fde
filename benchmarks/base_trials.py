"""Short runs of the base model, to choose its recipe: `python -m benchmarks.base_trials`.

Each has the same start and the same small batches. Finished trials are skipped.
"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import typer

from annotated_transformer.text.multi30k import load_multi30k
from annotated_transformer.training import records
from annotated_transformer.training.prepare import Prepared, prepare
from annotated_transformer.training.presets import BASE, shortened
from annotated_transformer.training.schedule import learning_rate
from annotated_transformer.training.variations import Variant, sweep

SHORT = replace(shortened(BASE, 200), batch_tokens=512)
ADAM = {"optimizer": "adam", "weight_decay": 0.0}
EQ_3 = {"decay": "inverse_sqrt", "warmup": 4000, "peak_rate": learning_rate(4000, 512, 4000)}
TRIALS = [
    Variant("Muon, peak 0.002", recipe={"peak_rate": 2e-3}),
    Variant("Muon, peak 0.001", recipe={"peak_rate": 1e-3}),
    Variant("Adam, peak 0.0005", recipe=ADAM | {"peak_rate": 5e-4}),
    Variant("Adam and Eq. 3", {"dropout": 0.1}, ADAM | EQ_3),
]


class Untranslated(Prepared):
    """After so few steps a model writes nothing worth scoring."""

    def scores(self, model: Any) -> dict[str, Any]:
        return {"recipe": asdict(self.recipe)}


def main(path: Path = Path("runs/base_trials.json")) -> None:
    corpus, trials = load_multi30k(), {}
    data = Untranslated(**vars(prepare(corpus, SHORT)))
    for run in sweep(corpus, path, TRIALS, [0], SHORT, data=data, log_every=1)["runs"]:
        trials[run["variant"]["name"]] = {
            "losses": [round(row["loss"], 3) for row in run["metrics"]],
            "val_perplexity": run["perplexity"],
            **{key: run[key] for key in ("recipe", "hardware", "precision", "commit")},
        }
    record = {"trials": trials, "command": "python -m benchmarks.base_trials"}
    records.save_record(records.RECORDS / "base_trials.json", record)


if __name__ == "__main__":
    typer.run(main)
