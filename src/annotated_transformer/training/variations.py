"""The one sweep: change one thing, and train again with several seeds, as Table 3 does."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from annotated_transformer.errors import UserError
from annotated_transformer.inference.folder import build_name, save_model
from annotated_transformer.language.architecture import Build, build_model
from annotated_transformer.machine.device import pick_device, seeded
from annotated_transformer.machine.swaps import Swaps
from annotated_transformer.model import ModelConfig, MultiHeadAttention
from annotated_transformer.model.attention import scaled_dot_product_attention
from annotated_transformer.text.corpus import Corpus
from annotated_transformer.text.documents import Text
from annotated_transformer.training import records
from annotated_transformer.training.extra import reported_losses
from annotated_transformer.training.fast.dropout import cheap_dropout
from annotated_transformer.training.loop import LOG_EVERY, History
from annotated_transformer.training.prepare import prepare
from annotated_transformer.training.presets import Recipe
from annotated_transformer.training.run_folder import data_checksum
from annotated_transformer.training.settings import changed
from annotated_transformer.training.trainer import Trainer

REFERENCE = Recipe(
    "variations",
    ModelConfig(vocab_size=2000, N=2, d_model=64, d_ff=256, h=4, max_positions=512),
    steps=1000,
    batch_tokens=1024,
    warmup=150,
    peak_rate=5e-3,
)


@dataclass(frozen=True)
class Variant:
    """One row of the table: changes to the reference's `ModelConfig` and to its `Recipe`."""

    name: str
    model: dict[str, Any] = field(default_factory=dict)
    recipe: dict[str, Any] = field(default_factory=dict)
    scaled: bool = True  # False leaves out the division by √d_k
    build: Build | None = None  # makes the model, in the place of `Transformer`

    def make(self, reference: Recipe, seed: int) -> tuple[Recipe, Any]:
        """This row's recipe, and its model as it starts."""
        recipe = changed(reference, self.model | self.recipe)
        with seeded(seed):
            model = recipe.new_model(self.build)
        return recipe, model if self.scaled else _unscale(model)

    def settings(self) -> dict[str, Any]:
        """The row as a record holds it."""
        plain = {key: getattr(self, key) for key in ("name", "model", "recipe", "scaled")}
        return plain | ({"build": build_name(self.build)} if self.build else {})

    def fingerprint(self, reference: Recipe) -> list[float]:
        """Its size, a few first logits, and their gradient. They show edits that no name does."""
        recipe, model = self.make(reference, seed=0)
        tokens = torch.arange(4, 20)[None, : recipe.model.max_positions] % recipe.model.vocab_size
        inputs = [tokens, tokens.flip(1)] if recipe.settings()["stacks"] == "both" else [tokens]
        swaps = Swaps({nn.functional.dropout: cheap_dropout})  # the same on every machine
        with seeded(0), swaps, reported_losses() as extra:
            logits = model.train()(*inputs)[0, -1, :8]
        (logits.mean() + sum(extra)).backward()
        slope = nn.utils.get_total_norm([p.grad for p in model.parameters() if p.grad is not None])
        numbers = [*logits.tolist(), slope.log1p().item()]
        return [sum(p.numel() for p in model.parameters()), *(round(x, 5) for x in numbers)]


VARIANTS = [
    Variant("reference"),
    Variant("h = 1", {"h": 1}),
    Variant("h = 16", {"h": 16}),
    Variant("d_k = 4", {"d_k": 4}),
    Variant("N = 1", {"N": 1}),
    Variant("d_ff = 128", {"d_ff": 128}),
    Variant("dropout 0", {"dropout": 0.0}),
    Variant("dropout 0.2", {"dropout": 0.2}),
    Variant("smoothing 0", recipe={"smoothing": 0.0}),
    Variant("learned positions", {"positions": "learned"}),
    Variant("no positions", {"positions": "none"}),
    Variant("no √d_k", scaled=False),
    Variant("pre-norm", {"pre_norm": True}),
]


class UnscaledAttention(nn.Module):
    """softmax(QKᵀ)V: multiplying the queries by √d_k undoes the division."""

    def forward(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return scaled_dot_product_attention(q * q.size(-1) ** 0.5, k, v, mask)


def _unscale(model: nn.Module) -> nn.Module:
    for module in list(model.modules()):
        if isinstance(module, MultiHeadAttention):
            module.attention = UnscaledAttention()
    vars(model)["suits_cache"] = True  # it mixes positions just as Eq. 1 does
    return model


def without_scaling(config: ModelConfig) -> nn.Module:
    """The `build` that loads a saved model of the row "no √d_k"."""
    return _unscale(build_model(config))


def sweep(
    corpus: Corpus | Text,
    path: str | Path,
    variants: Sequence[Variant] = VARIANTS,
    seeds: Sequence[int] = (0, 1, 2),
    reference: Recipe = REFERENCE,
    notify: Callable[[str], None] = print,
    models: str | Path | None = None,
    device: str | None = None,
    *,
    data: Any = None,
    log_every: int = LOG_EVERY,
    dtype: torch.dtype | None = None,
) -> dict[str, Any]:
    """Add to the record at `path` each run that it does not hold yet, and return the record.

    With `models`, each new run's model is saved in `models/NAME/SEED`. A record that is carried
    on keeps the precision that it began with, even on a machine where another would be quicker.
    `data` takes the place of `prepare(corpus, reference)`, to give batches or scores of your own.
    """
    record = _record_so_far(Path(path), corpus, reference)
    record.setdefault("command", "python -m benchmarks.sweep" if variants is VARIANTS else None)
    shared = data or prepare(corpus, reference)
    precision = next((run["precision"] for run in record["runs"] if "precision" in run), None)
    dtype = getattr(torch, precision) if precision else dtype
    for variant in variants:
        earlier = [run for run in record["runs"] if run["variant"]["name"] == variant.name]
        recut = data is None and "context" in variant.recipe  # its windows are not the others'
        its = prepare(corpus, changed(reference, variant.recipe)) if recut else shared
        now = variant.fingerprint(its.recipe)
        for run in earlier:
            moved = max(abs(a - b) for a, b in zip(run.get("fingerprint", now), now)) > 1e-3
            if moved or run["variant"] != json.loads(json.dumps(variant.settings())):
                raise UserError(
                    f"{variant.name!r} has changed since its runs in {path}. "
                    "Give it a new name, or choose another file."
                )
        for seed in sorted(set(seeds) - {run["seed"] for run in earlier}):
            recipe, model = variant.make(its.recipe, seed)
            trainer = Trainer(model.to(pick_device(device)), recipe, seed, dtype)
            run = _run(trainer, replace(its, recipe=recipe), log_every)
            if models is not None:
                out, search = Path(models, variant.name, str(seed)), (recipe.beam, recipe.alpha)
                build = variant.build or (None if variant.scaled else without_scaling)
                save_model(out, model, its.tokenizer, *search, build, **its.about)
            record["runs"].append({"variant": variant.settings(), "fingerprint": now, **run})
            records.save_record(Path(path), record)
            bleu = f", BLEU {run['sacrebleu']:.1f}" if "sacrebleu" in run else ""
            notify(f"{variant.name}, seed {seed}: perplexity {run['perplexity']:.2f}{bleu}")
    return record


def _record_so_far(path: Path, corpus: Corpus | Text, reference: Recipe) -> dict[str, Any]:
    new = {"data": corpus.name, "checksum": data_checksum(corpus), "recipe": asdict(reference)}
    if not path.exists():
        return new | {"runs": []}
    record = json.loads(path.read_bytes())
    old = new | record | {"recipe": asdict(Recipe.from_dict(record["recipe"]))}
    if any(old[key] != new[key] for key in new):
        raise ValueError(f"{path} holds runs of another recipe or corpus; choose another file")
    return record


def _run(trainer: Trainer, data: Any, log_every: int) -> dict[str, Any]:
    """Train one model, and score it on the validation set."""
    recipe, history, began = trainer.recipe, History(), time.process_time()
    for batches in islice(data.updates(trainer.seed), recipe.steps):
        history.losses.append(trainer.update(batches))
        if trainer.step % log_every == 0 or trainer.step == recipe.steps:
            history.add_row(trainer.step, recipe.rate(trainer.step))
    return {
        "seed": trainer.seed,
        "cpu_seconds": round(time.process_time() - began),
        "perplexity": round(trainer.perplexity(data.val), 3),
        **data.scores(trainer.model),
        **records.made_by(trainer),
        "metrics": [{"step": row["step"], "loss": row["loss"]} for row in history.rows],
    }
