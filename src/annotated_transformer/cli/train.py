"""`train`: from a corpus to a model folder."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from annotated_transformer.cli.options import Columns, Data, Device, Header, Plain, given, notify
from annotated_transformer.errors import UserError

if TYPE_CHECKING:
    from annotated_transformer.training.presets import Recipe


def train(
    out: Annotated[
        Path, Option(metavar="DIR", help="The run's folder. It is then a model for --model.")
    ],
    preset: Annotated[
        str | None,
        Option(
            metavar="NAME", help="toy, tiny (the default), small, strong, everyday, base or big."
        ),
    ] = None,
    data: Data = None,
    steps: Annotated[
        int | None, Option(min=1, metavar="N", help="Updates to make. Default: the preset's.")
    ] = None,
    warmup: Annotated[
        int | None, Option(min=1, metavar="N", help="Steps over which the learning rate rises.")
    ] = None,
    peak_rate: Annotated[
        float | None, Option(min=0, metavar="X", help="The learning rate after the warm-up.")
    ] = None,
    accumulate: Annotated[
        int | None, Option(min=1, metavar="N", help="Batches that a process adds up for an update.")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, max=2**32 - 1, metavar="N", help="Default: 0.")
    ] = None,
    device: Device = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with the run in DIR. Its options need no repeating.")
    ] = False,
    start_from: Annotated[
        str | None,
        Option(
            metavar="NAME | DIR",
            help="Begin with this model's shape, tokenizer, weights, beam and alpha.",
        ),
    ] = None,
    columns: Columns = None,
    header: Header = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The data's encoding, if it is not UTF-8.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="Change a setting of the shape or the recipe, such as h=1. May be repeated.",
        ),
    ] = None,
    plain: Plain = False,
    vocab_size: Annotated[
        int | None,
        Option(
            min=1, max=2**20, metavar="N", help="Pieces to learn. Default: as suits the corpus."
        ),
    ] = None,
) -> None:
    """Train a model. The data is Multi30k unless named (toy and everyday have their own)."""
    from annotated_transformer.inference.folder import NAMED, find_model, read_folder
    from annotated_transformer.machine.device import pick_device
    from annotated_transformer.machine.process import tune_process
    from annotated_transformer.text.loading import load_corpus
    from annotated_transformer.training import own_data, processes, run, run_folder
    from annotated_transformer.training.presets import with_steps
    from annotated_transformer.training.settings import SHAPE, changed, parse

    # Refuse what can be refused before a large corpus is read.
    pick_device(device)
    saved = run_folder.read_settings(out) if resume else None
    if saved is None:
        run_folder.check_unused(out)
    changes = given(warmup=warmup, peak_rate=peak_rate, accumulate=accumulate) | parse(
        settings or []
    )
    if vocab_size is not None:
        changes |= {"vocab_size": vocab_size, "exact_vocabulary": True}
    if resume and saved is None and not (preset or data or steps or start_from or changes):
        raise UserError(
            f"{out} holds no run to resume. Check --out, or leave out --resume to start one."
        )
    if start_from and saved is None:
        start = read_folder(find_model(start_from))
        changes = {"beam": start.beam, "alpha": start.alpha} | changes
    # A run with a name of its own does not know its preset. Its settings are compared later.
    recipe = choose_recipe(preset, None if preset and "name" in changes else saved)
    reading: dict[str, Any] = {
        "data": [recipe.name if recipe.name in ("toy", "everyday") else "multi30k"]
    }
    if steps is not None and (saved is None or steps != recipe.steps):
        # Steps that were asked for are not cut to suit the corpus.
        recipe = replace(with_steps(recipe, steps), max_epochs=None)
    if start_from and (fixed := SHAPE.keys() & changes.keys()):
        raise UserError(f"--start-from brings its own {min(fixed)}; leave one of them out")
    recipe = changed(recipe, changes)
    if seed is None:
        seed = saved["settings"]["seed"] if saved else 0
    reading |= saved["options"] if saved else {}
    reading |= given(data=data, columns=columns, header=header, encoding=encoding)
    reading.pop("trial", None)  # chapter 13's note on its run
    plain = reading.pop("plain", False) or plain
    remembered = reading.pop("start_from", None)
    origin = remembered if start_from is None else start_from
    if start_from is not None and find_model(start_from) != NAMED.get(start_from):
        origin = str(Path(start_from).resolve())

    say = notify if processes.rank() == 0 else lambda message: None
    if resume and saved is None:
        say(f"{out} holds no run yet, so this one starts from the beginning.")
    # An older release may have read the same table in another way.
    as_before = own_data.corpus_of(out, reading) if saved and saved["format_version"] == 1 else None
    corpus = as_before or load_corpus(**reading, notify=say)
    tune_process()
    # Stored in full, so that a resume finds the files from any folder.
    reading["data"] = [str(Path(d).resolve()) if Path(d).is_file() else d for d in reading["data"]]
    record = run.train(
        corpus,
        recipe,
        out,
        seed=seed,
        device=device,
        resume=resume,
        start_from=origin,
        options=reading | given(start_from=origin, plain=plain or None),
        plain=plain,
    )
    if processes.rank() == 0:
        print(summary(out, record))


def choose_recipe(preset: str | None, saved: dict[str, Any] | None) -> "Recipe":
    """A resumed run keeps its own recipe, even if its preset has changed in a later release."""
    from annotated_transformer.training.presets import PRESETS, Recipe

    if preset is not None and preset not in PRESETS:
        raise UserError(f"there is no preset {preset!r}; choose from: {', '.join(PRESETS)}")
    if saved is None:
        return PRESETS[preset or "tiny"]
    recipe = Recipe.from_dict(saved["settings"]["recipe"])
    if preset not in (None, recipe.name):
        raise UserError(
            f"that run's preset was {recipe.name}, not {preset}. "
            "Resume it as it was, or choose another --out."
        )
    return recipe


def summary(out: Path, record: dict[str, Any]) -> str:
    last = record["metrics"][-1]
    line = f"{out}: {last['step']:,} steps in {last['seconds']:,.0f} s, loss {last['loss']:.3f}"
    if "val_perplexity" in last:
        line += f", validation perplexity {last['val_perplexity']:.2f}"
    return line
