"""A whole run: train, log, validate, and save so that nothing can lose it."""

import copy
import re
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from annotated_transformer.errors import UserError
from annotated_transformer.inference.folder import (
    WEIGHTS,
    Build,
    build_name,
    find_model,
    load_model,
    read_folder,
    save_model,
)
from annotated_transformer.inference.translator import Translator
from annotated_transformer.machine.device import pick_device, seeded
from annotated_transformer.model import Transformer
from annotated_transformer.notices import Bar, to_stderr
from annotated_transformer.text.corpus import Corpus
from annotated_transformer.text.tokenizer import Tokenizer
from annotated_transformer.training import processes, records, run_folder
from annotated_transformer.training.averaging import average
from annotated_transformer.training.cost import LESS_MEMORY, check_cpu, duration
from annotated_transformer.training.history import History, diverged
from annotated_transformer.training.prepare import Prepared, check_tokenizer, prepare
from annotated_transformer.training.presets import Recipe
from annotated_transformer.training.report import SAMPLES
from annotated_transformer.training.run_folder import checksum
from annotated_transformer.training.trainer import Trainer

LOG_EVERY = 25  # steps
SAVE_EVERY = 60.0  # seconds, at the least
SAVE_SECONDS, SAVE_BYTES = (
    3.0,
    100e6,
)  # a save that takes or writes more is followed by a longer wait
ESTIMATE_AFTER = 10.0  # seconds
HIGH_RATE = 0.05


def train(
    corpus: Corpus,
    recipe: Recipe,
    out: str | Path,
    *,
    seed: int = 0,
    device: str | torch.device | None = None,
    resume: bool = False,
    start_from: str | Path | None = None,
    notify: Callable[[str], None] = to_stderr,
    progress: bool = True,
    options: dict[str, Any] | None = None,
    build: Build | None = None,
    plain: bool = False,
) -> dict[str, Any]:
    """Train a model into the folder `out`, and return the run's record.

    With `resume`, go on from the folder's checkpoint if it has one. Ctrl-C saves, then raises
    KeyboardInterrupt. `options` are stored for the command line, which reads them on a resume.
    `start_from` is a model's folder or name; its shape, tokenizer and weights replace new ones.
    `build` makes the model, in the place of `Transformer`. With `plain`, no fast path is used.
    """
    out, leader = Path(out), processes.rank() == 0
    notify = notify if leader else lambda message: None
    start, tokenizer, origin = None, None, None
    if start_from is not None:
        start, tokenizer = load_model(start_from, build)
        recipe = replace(recipe, model=start.config)
        origin = checksum((find_model(start_from) / WEIGHTS).read_bytes())
    settings = {
        "recipe": asdict(recipe),
        "seed": seed,
        "processes": processes.count(),
        "data checksum": run_folder.data_checksum(corpus),
        "starting weights": origin,
        "build": build_name(build),
    }
    with ExitStack() as stack:
        if leader:
            stack.enter_context(run_folder.locked(out))
        saved = run_folder.open_run(out, settings, resume)
        if tokenizer and not saved:
            check_tokenizer(tokenizer, corpus, notify)
            known = read_folder(find_model(start_from), build).languages
            if known and corpus.languages and known != corpus.languages:
                notify(
                    "Warning: the starting model translates {} to {}, and these pairs go from {} "
                    "to {}. --columns sets their order.".format(*known, *corpus.languages)
                )
        if recipe.peak_rate > HIGH_RATE:
            notify(
                f"Warning: a peak rate of {recipe.peak_rate:g} is likely to ruin the model. "
                "The presets' are all under 0.01."
            )
        data = prepare(
            corpus, recipe, notify, Tokenizer(saved["tokenizer"]) if saved else tokenizer
        )
        stack.enter_context(_memory_explained())
        mine = stack.enter_context(processes.joined(pick_device(device)))
        with seeded(seed):
            model = start or (build or Transformer)(data.recipe.model)
        trainer = Trainer(model.to(mine), data.recipe, seed, plain=plain, notify=notify)
        captions = corpus.name == "multi30k" and corpus.languages != ("de", "en")
        run = Run(out, settings, data, trainer, notify, build=build, samples=SAMPLES * captions)
        record = run.describe(corpus.name)
        if mine.type == "cpu" and not saved:
            check_cpu(data.recipe, record["parameters"], trainer.dtype, notify)
        if saved:
            trainer.load_state_dict(saved.pop("trainer"))
            run.history = History(**saved["history"])
            notify(f"Resuming after step {trainer.step:,} of {data.recipe.steps:,}.")
        if leader:
            run_folder.remember(out, settings, options or {}, resumed=bool(saved))
        notify(
            f"Training {recipe.name} ({record['parameters']:,} parameters) on "
            f"{record['pairs']:,} pairs: {record['hardware']}, {record['precision']}."
        )
        run.loop(progress and leader)
        record["kept_steps"] = sorted(entry["step"] for entry in run.history.best) or [trainer.step]
        record["metrics"] = run.history.rows
        if leader and not (out / run_folder.RECORD).exists():
            records.save_record(out / run_folder.RECORD, record)
    return record


@dataclass
class Run:
    """The loop around `Trainer.update`."""

    out: Path
    settings: dict[str, Any]
    data: Prepared
    trainer: Trainer
    notify: Callable[[str], None]
    history: History = field(default_factory=History)
    build: Build | None = None
    samples: list[str] = field(default_factory=list)  # translated at each validation

    @property
    def recipe(self) -> Recipe:
        return self.data.recipe

    def loop(self, progress: bool) -> None:
        trainer, history, steps = self.trainer, self.history, self.recipe.steps
        updates = self.data.updates(trainer.seed, done=trainer.step)
        first_step, began, estimated = trainer.step, time.perf_counter(), False
        next_save = began + self._wait_after_save(0)
        bar = Bar(total=steps, initial=first_step, unit="step", disable=not progress, mininterval=1)
        with bar, deferred_interrupt() as interrupt:
            while trainer.step < steps:
                start = time.perf_counter()
                batches = next(updates)
                history.losses.append(trainer.update(batches))
                history.target_tokens += sum(batch.target_tokens for batch in batches)
                due = trainer.step % LOG_EVERY == 0 or self.validation_is_due()
                if due:
                    history.read_losses(trainer.step)  # so the clock counts a GPU's queued work
                now = time.perf_counter()
                history.seconds += now - start
                bar.update()
                if due:
                    bar.set_postfix(loss=f"{self.log()['loss']:.3f}", refresh=False)
                if not estimated and now - began > ESTIMATE_AFTER:
                    left = (now - began) / (trainer.step - first_step) * (steps - trainer.step)
                    self.notify(f"At this speed the rest will take about {duration(left)}.")
                    estimated = True
                if processes.total(torch.tensor(int(interrupt.is_set()))):
                    break
                if now > next_save:
                    start = time.perf_counter()
                    self.save()
                    now = time.perf_counter()
                    next_save = now + self._wait_after_save(now - start)
            self.save()
        if trainer.step < steps:
            self.notify(f"Saved at step {trainer.step:,}. To go on, run it again with --resume.")
            raise KeyboardInterrupt

    def _wait_after_save(self, seconds: float) -> float:
        """Size counts as well as time: Drive takes a file at once, and sends it later."""
        size = 14 * sum(p.numel() for p in self.trainer.model.parameters())  # with Adam's state
        return SAVE_EVERY * max(1, seconds / SAVE_SECONDS, size / SAVE_BYTES)

    def validation_is_due(self) -> bool:
        step = self.trainer.step
        return step % self.recipe.validate_every == 0 or step == self.recipe.steps

    def log(self) -> dict[str, Any]:
        step = self.trainer.step
        row = self.history.add_row(step, self.recipe.rate(step))
        if processes.rank() == 0:
            if self.validation_is_due() and self.data.val:
                row["val_perplexity"] = perplexity = round(
                    self.trainer.perplexity(self.data.val), 4
                )
                self.history.consider(self.trainer.model, step, perplexity, self.recipe.keep_best)
                if self.samples:
                    translator = Translator(self.trainer.model, self.data.tokenizer, beam=1)
                    translator.plain = self.trainer.objective.plain
                    translator.notify = lambda message: None  # a few sentences are quick either way
                    row["samples"] = translator.translate(self.samples)
            run_folder.write_metrics(self.out, self.history.rows)
        return row

    def save(self) -> None:
        """The checkpoint first, since everything else in the folder can be made again from it."""
        if processes.rank() != 0:
            return
        model, tokenizer = self.trainer.model, self.data.tokenizer
        self.history.read_losses(self.trainer.step)
        if not all(p.isfinite().all() for p in model.parameters()):
            raise diverged(f"a weight became NaN or infinite at step {self.trainer.step:,}")
        state = {
            "settings": self.settings,
            "trainer": self.trainer.state_dict(),
            "history": vars(self.history),
            "tokenizer": tokenizer.serialized,
        }
        run_folder.save_checkpoint(self.out, state)
        if self.history.best:
            model = copy.deepcopy(model)
            model.load_state_dict(average([entry["weights"] for entry in self.history.best]))
        search = self.recipe.beam, self.recipe.alpha
        text = {"languages": self.data.languages, "sentences": self.data.sentences}
        save_model(self.out, model, tokenizer, *search, self.build, **text)
        run_folder.write_metrics(self.out, self.history.rows)

    def describe(self, corpus: str) -> dict[str, Any]:
        """The part of the record that is known before training."""
        return {
            "recipe": asdict(self.recipe),
            "seed": self.trainer.seed,
            "starting_weights": self.settings["starting weights"],  # a checksum; None if random
            "data": corpus,
            "pairs": len(self.data.train),
            "target_tokens_per_epoch": sum(len(target) + 1 for _, target in self.data.train),
            "parameters": sum(p.numel() for p in self.trainer.model.parameters()),
            "device": self.trainer.device.type,
            "hardware": records.hardware(self.trainer.device),
            "processes": processes.count(),
            "precision": str(self.trainer.dtype).removeprefix("torch."),
            "plain": self.trainer.objective.plain,
            "torch": str(torch.__version__),
            "commit": records.commit(),
        }


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Turn Ctrl-C, a polite kill or a closed terminal into a flag: no update is left half done."""
    flag = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    signals = [signal.SIGINT, signal.SIGTERM] if in_main_thread else []
    # Windows has no such signal, and `nohup` ignores it so that the run goes on.
    if signals and hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signals.append(signal.SIGHUP)
    before = {number: signal.signal(number, lambda *_: flag.set()) for number in signals}
    try:
        yield flag
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _memory_explained() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # A CPU's allocator, and MPS's, have no class of error of their own.
        if isinstance(error, MemoryError) or re.search("(allocate|out of) memory", str(error)):
            raise UserError(f"memory ran out; no checkpoint was harmed. {LESS_MEMORY}") from error
        raise
