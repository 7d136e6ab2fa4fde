"""`make bench`: every timing, one after another. Run nothing else on the machine meanwhile.

It writes `_build/speed.json`. With `--record`, it writes the record that the book shows. Name
parts, as in `python -m benchmarks.run decoding`, to time only those again.
"""

import json
from pathlib import Path
from typing import Annotated

import typer

from annotated_transformer.training import records
from benchmarks import (
    corpus_size,
    decoding_speed,
    generation_speed,
    live_speed,
    shakespeare,
    training_speed,
)
from benchmarks.isolation import alone

PARTS = {
    "training": training_speed.measure,
    "decoding": decoding_speed.measure,
    "text": shakespeare.measure,
    "corpus": corpus_size.measure,
    "generation": generation_speed.measure,
    "live": live_speed.measure,
}


def main(parts: Annotated[list[str] | None, typer.Argument()] = None, record: bool = False) -> None:
    if unknown := set(parts or []) - set(PARTS):
        raise typer.BadParameter(f"no part {min(unknown)}; choose from {', '.join(PARTS)}")
    path = (records.RECORDS if record else Path("_build")) / "speed.json"
    made_on = {"hardware": records.hardware(), "commit": records.commit()}
    results = json.loads(path.read_bytes()) if path.exists() else {}
    for name in parts or PARTS:
        result = alone(PARTS[name]) | made_on  # each part says where it was made
        print(name, json.dumps(result, indent=2), flush=True)
        results |= {"command": "make bench", **made_on, name: result}
        records.save_record(path, results)


if __name__ == "__main__":
    typer.run(main)
