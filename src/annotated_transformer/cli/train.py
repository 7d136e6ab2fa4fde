"""`train`: from pairs or a text to a model folder."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from annotated_transformer.cli.options import (
    Columns,
    Data,
    Device,
    Header,
    Plain,
    Text,
    given,
    notify,
)
from annotated_transformer.errors import UserError

if TYPE_CHECKING:
    from annotated_transformer.training.presets import Recipe
    from annotated_transformer.training.run_folder import RunFolder
    from annotated_transformer.training.starting import Start


def train(
    out: Annotated[
        Path, Option(metavar="DIR", help="The run's folder. It is then a model for --model.")
    ],
    preset: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="For pairs: toy, tiny (the default), small, strong, everyday, base or big. "
            "For a text: text or, with --start-from, finetune.",
        ),
    ] = None,
    data: Data = None,
    text: Text = None,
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
            help="Begin with the shape, tokenizer and weights of this model, or of one on the hub.",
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
    """Train a translator on pairs, or a language model on a --text.

    With neither, the data is Multi30k; the presets toy and everyday have their own.
    """
    from annotated_transformer.machine.process import tune_process
    from annotated_transformer.training import processes, run, run_folder
    from annotated_transformer.training.settings import parse
    from annotated_transformer.training.starting import Start

    # Refuse what can be refused before a large corpus is read.
    processes.own_device(device)
    changes = given(warmup=warmup, peak_rate=peak_rate, accumulate=accumulate)
    changes |= parse(settings or [])
    if vocab_size is not None:
        changes |= {"vocab_size": vocab_size, "exact_vocabulary": True}
    named = given(data=data or None, text=text, columns=columns, header=header, encoding=encoding)
    with run_folder.opened(out, resume) as folder:
        options = folder.options | named | given(plain=plain or None)
        if "text" in options and options.keys() & {"data", "columns", "header"}:
            raise UserError("a run reads either --text or the pairs of --data: leave one out")
        if resume and not folder.settings:
            if not (preset or data or text or steps or start_from or changes):
                raise UserError(
                    f"{out} holds no run to resume. Check --out, or leave out --resume."
                )
            say(f"{out} holds no run yet, so this one starts from the beginning.")
        origin = start_from or options.get("start_from")
        start = Start(origin) if origin else None
        recipe = choose_recipe(folder, preset, steps, changes, start, "text" in options)
        if "text" not in options and "data" not in options:
            name = preset or recipe.name
            if recipe.settings()["stacks"] == "decoder":
                raise UserError("a language model needs a text to learn from: name one with --text")
            options["data"] = [name if name in ("toy", "everyday") else "multi30k"]
        corpus = read_data(folder, options)
        tune_process()
        record = run.train(
            corpus,
            recipe,
            folder,
            seed=folder.settings.get("seed", 0) if seed is None else seed,
            device=device,
            start_from=start,
            options=options | whole_paths(options),
            plain=options.get("plain", False),
        )
    if processes.rank() == 0:
        print(summary(out, record))


def say(message: str) -> None:
    from annotated_transformer.training import processes

    if processes.rank() == 0:
        notify(message)


def choose_recipe(
    folder: "RunFolder",
    preset: str | None,
    steps: int | None,
    changes: dict[str, Any],
    start: "Start | None",
    is_text: bool,
) -> "Recipe":
    """A resumed run keeps its own recipe, even if its preset has changed in a later release."""
    from annotated_transformer.training.presets import PRESETS, with_steps
    from annotated_transformer.training.settings import SHAPE, changed

    if preset is not None and preset not in PRESETS:
        raise UserError(f"there is no preset {preset!r}; choose from: {', '.join(PRESETS)}")
    if start and (fixed := SHAPE.keys() & changes.keys()):
        raise UserError(f"--start-from brings its own {min(fixed)}; leave one of them out")
    # A run with a name of its own does not know its preset. Its settings are compared later.
    if folder.settings and not (preset and "name" in changes):
        recipe = folder.recipe
        if preset not in (None, recipe.name):
            raise UserError(
                f"that run's preset was {recipe.name}, not {preset}. "
                "Resume it as it was, or choose another --out."
            )
        steps = None if steps == recipe.steps else steps
    elif start:
        translates = getattr(start.config, "stacks", "both") == "both"
        recipe = PRESETS[preset or ("tiny" if translates else "finetune")]
        recipe = replace(recipe, beam=start.stored.beam, alpha=start.stored.alpha)
        recipe = replace(recipe, model=start.config)
    else:
        recipe = PRESETS[preset or ("text" if is_text else "tiny")]
    if steps is not None:  # steps that were asked for are not cut to suit the corpus
        recipe = replace(with_steps(recipe, steps), max_epochs=None)
    return changed(recipe, changes)


def read_data(folder: "RunFolder", options: dict[str, Any]) -> Any:
    """The text or the pairs. A resumed run gets them as they were read and split at its start."""
    from annotated_transformer.text.documents import load_text
    from annotated_transformer.text.loading import load_corpus
    from annotated_transformer.training.provenance import READING, corpus_of

    if "text" in options:
        return load_text(options["text"], options.get("encoding", "utf-8"))
    reading = {name: options[name] for name in READING if name in options}
    return (folder.settings and corpus_of(folder, reading)) or load_corpus(**reading, notify=say)


def whole_paths(options: dict[str, Any]) -> dict[str, Any]:
    """So that a resume finds the files from any folder."""

    def whole(name: str) -> str:
        path = Path(name).expanduser()
        return str(path.resolve()) if path.is_file() else name

    if "text" in options:
        return {"text": whole(options["text"])}
    return {"data": [whole(name) for name in options["data"]]}


def summary(out: Path, record: dict[str, Any]) -> str:
    last, found = record["metrics"][-1], record["validation"]
    line = f"{out}: {last['step']:,} steps in {last['seconds']:,.0f} s, loss {last['loss']:.3f}"
    if record["kept_steps"] != [last["step"]]:
        line += "; kept the weights of step " + " and ".join(map(str, record["kept_steps"]))
    if "perplexity" in found:
        line += f", validation perplexity {found['perplexity']:.2f}"
    if "nats_per_character" in found:
        line += f", {found['nats_per_character']:.3f} nats a character"
    return line
