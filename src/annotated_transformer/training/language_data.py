"""From a text and a recipe to what a run of a language model needs."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from annotated_transformer.errors import UserError
from annotated_transformer.inference.scores import text_scores
from annotated_transformer.language import generate
from annotated_transformer.language.architecture import as_config
from annotated_transformer.machine.device import device_of, seeded
from annotated_transformer.text import documents
from annotated_transformer.text.batches import TextBatch
from annotated_transformer.text.documents import Text
from annotated_transformer.training.presets import Recipe, fit_steps

PROMPT_TOKENS, SAMPLE_TOKENS = 4, 40


@dataclass(frozen=True)
class PreparedText:
    """`Prepared`, for a language model."""

    recipe: Recipe
    tokenizer: Tokenizer
    train: Tensor  # the ids of the whole text
    val: list[TextBatch]
    val_text: str
    about: dict[str, Any] = field(default_factory=dict)

    def updates(self, seed: int, done: int = 0) -> Iterator[list[TextBatch]]:
        """The batches of each update. An epoch cuts the text at new places, and shuffles it."""
        n = self.recipe.context
        rows, each = max(self.recipe.batch_tokens // n, 1), self.recipe.batches_per_update
        starts = self._starts(seed, skip=done * each * rows)
        while True:
            chosen = torch.tensor([next(starts) for _ in range(each * rows)]).split(rows)
            yield [documents.windows(self.train, its_starts, n) for its_starts in chosen]

    def _starts(self, seed: int, skip: int) -> Iterator[int]:
        n = self.recipe.context
        for epoch in count():
            rng = np.random.default_rng([seed, epoch])
            starts = np.arange(rng.integers(min(n, len(self.train) - n)), len(self.train) - 1, n)
            yield from rng.permutation(starts)[skip:].tolist()
            skip = max(skip - len(starts), 0)

    def sizes(self) -> dict[str, int]:
        return {"target_tokens_per_epoch": len(self.train) - 1}

    def samples(self, model: Any, plain: bool) -> list[str]:
        """What the model writes after the first few tokens of the validation text."""
        prompt = self.val[0].tokens[0, :PROMPT_TOKENS].tolist()
        with seeded(0, device_of(model)):
            (written,) = generate(model, [prompt], SAMPLE_TOKENS, temperature=0.8)
        return [self.tokenizer.decode(prompt + written)]

    def scores(self, model: Any) -> dict[str, float]:
        found = text_scores(model, self.tokenizer, self.val_text)
        return {"nats_per_character": round(found["nats_per_character"], 4)}


def prepare_text(
    text: Text, recipe: Recipe, notify: Callable[[str], None], tokenizer: Any, trained: bool
) -> PreparedText:
    """Learn a tokenizer, unless one is given, and encode the text with it."""
    if recipe.vary or recipe.both_ways:
        raise UserError("vary and both_ways change pairs of sentences. Leave them out for a text.")
    if tokenizer is None:
        tokenizer = documents.learn_tokenizer(text.train, recipe.model.vocab_size)
    train, val = (documents.encode_text(part, tokenizer) for part in (text.train, text.val))
    if min(len(train), len(val)) < 2:
        raise UserError(f"{text.name} makes too few tokens to train on. Give a longer text.")
    n = min(recipe.context, recipe.model.max_positions, len(train) - 1)
    if not trained:  # a new model will never have seen a position beyond its context
        fitted = {"stacks": "decoder", "vocab_size": tokenizer.get_vocab_size(), "max_positions": n}
        recipe = replace(recipe, model=as_config(asdict(recipe.model) | fitted))
    recipe = fit_steps(replace(recipe, context=n), len(train), notify)
    batches = documents.whole_text(val, n, recipe.batch_tokens)
    return PreparedText(recipe, tokenizer, train, batches, text.val)
