"""From pairs or a text to token ids, and a recipe that suits their size."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, count, islice
from typing import Any

import numpy as np
import torch

from annotated_transformer.errors import UserError
from annotated_transformer.inference.scores import sacre_bleu, text_scores
from annotated_transformer.inference.translator import Translator
from annotated_transformer.language import generate
from annotated_transformer.language.architecture import as_config
from annotated_transformer.limits import MAX_TRAINING_TOKENS
from annotated_transformer.machine.device import device_of, seeded
from annotated_transformer.text import batches, documents
from annotated_transformer.text.batches import Batch, Example, TextBatch
from annotated_transformer.text.corpus import Corpus, Pair
from annotated_transformer.text.documents import Text
from annotated_transformer.text.sentences import are_sentences
from annotated_transformer.text.tokenizer import Tokenizer
from annotated_transformer.text.varying import varied
from annotated_transformer.training.presets import Recipe, fit_steps

CHARACTERS_PER_PIECE = 150  # with less text than this, a piece is seen too seldom to be learned
MIN_VOCABULARY = 1000
PROMPT_TOKENS, SAMPLE_TOKENS = 4, 40


@dataclass(frozen=True)
class Prepared:
    """What a run needs. Its recipe has the real vocabulary size, steps and warm-up."""

    recipe: Recipe
    tokenizer: Tokenizer
    train: list[Example]
    val: list[Batch]
    corpus: Corpus  # as text, with the recipe's toy sentences in `train`
    about: dict[str, Any] = field(default_factory=dict)  # for the model's folder

    def updates(self, seed: int, done: int = 0) -> Iterator[list[Batch]]:
        """The batches of each update, for all processes, after the first `done` updates."""
        each = self.recipe.batches_per_update
        remaining = islice(self._groups(seed), done * each, None)
        for step in count(done + 1):
            yield [self._batch(group, step) for group in islice(remaining, each)]

    def _groups(self, seed: int) -> Iterator[list[Example]]:
        """Epoch after epoch of examples of like length. The seed alone decides them."""
        for epoch in count():
            examples = self.train
            if self.recipe.vary:
                fresh = varied(self.corpus.train, f"{seed} {epoch}")
                examples = _encoded(fresh, self.tokenizer, self.recipe) or examples
            yield from _grouped(examples, self.recipe, seed=[seed, epoch])

    def _batch(self, examples: list[Example], step: int) -> Batch:
        if self.recipe.reads_both_ways(step):  # a group's order is new in every epoch
            examples[1::2] = [(target, source) for source, target in examples[1::2]]
        return batches.make_batch(examples)

    def sizes(self) -> dict[str, int]:
        tokens = sum(len(target) + 1 for _, target in self.train)
        return {"pairs": len(self.train), "target_tokens_per_epoch": tokens}

    def samples(self, model: Any, plain: bool) -> list[str]:
        """Greedy translations of the corpus's sample sentences, if the model has room for them."""
        translator = Translator(model, self.tokenizer, beam=1)
        translator.plain, translator.notify = plain, lambda message: None
        room = self.recipe.model.max_positions
        fit = [text for text in self.corpus.samples if len(self.tokenizer.encode(text)) < room]
        return translator.translate(fit)

    def scores(self, model: Any) -> dict[str, float]:
        translator = Translator(model, self.tokenizer, self.recipe.beam, self.recipe.alpha)
        translations = translator.translate([source for source, _ in self.corpus.val])
        references = [target for _, target in self.corpus.val]
        return {"sacrebleu": round(sacre_bleu(translations, references), 2)}


@dataclass(frozen=True)
class PreparedText:
    """`Prepared`, for a language model."""

    recipe: Recipe
    tokenizer: Any
    train: torch.Tensor  # the ids of the whole text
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


def prepare(
    corpus: Corpus | Text,
    recipe: Recipe,
    notify: Callable[[str], None] = lambda message: None,
    tokenizer: Any = None,
    trained: bool = False,
) -> Any:
    """Learn a tokenizer, unless one is given, and encode the corpus with it.

    A `trained` model keeps its shape. A new one's is fitted to the tokenizer.
    """
    if isinstance(corpus, Corpus) and recipe.settings()["stacks"] == "decoder":
        notify('A language model reads each pair as a line of text: "source → target".')
        parts = ("".join(f"{a} → {b}\n" for a, b in p) for p in (corpus.train, corpus.val))
        corpus = Text(corpus.name, *parts)
    if isinstance(corpus, Text):
        return _prepare_text(corpus, recipe, notify, tokenizer, trained)
    pairs = corpus.train + corpus.toy[: recipe.toy_pairs]
    if not pairs:
        raise UserError("the corpus has no pairs to train on.")
    if tokenizer is None:
        text = varied(pairs, "vocabulary") if recipe.vary else pairs
        tokenizer = fit_tokenizer(text, recipe.model.vocab_size, notify, recipe.exact_vocabulary)
    examples, held_out = (_encoded(part, tokenizer, recipe) for part in (pairs, corpus.val))
    too_long = f"over {_longest(recipe)} tokens a side"
    if not examples:
        raise UserError(f"every pair has {too_long}. Split into sentences, or raise max_positions.")
    for kind, kept, given in [("training", examples, pairs), ("validation", held_out, corpus.val)]:
        if dropped := len(given) - len(kept):
            notify(f"Left out {dropped:,} {kind} pairs with {too_long}.")
    recipe = replace(recipe, model=replace(recipe.model, vocab_size=len(tokenizer)))
    recipe = fit_steps(recipe, sum(max(map(len, pair)) + 1 for pair in examples), notify)
    val = [batches.make_batch(group) for group in _grouped(held_out, recipe, seed=0)]
    sources, language = [source for source, _ in pairs], (corpus.languages or ["en"])[0]
    about = {"languages": corpus.languages, "sentences": are_sentences(sources, language)}
    return Prepared(recipe, tokenizer, examples, val, replace(corpus, train=pairs), about)


def _prepare_text(
    text: Text, recipe: Recipe, notify: Callable[[str], None], tokenizer: Any, trained: bool
) -> PreparedText:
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
    windows = documents.whole_text(val, n, recipe.batch_tokens)
    return PreparedText(recipe, tokenizer, train, windows, text.val)


def fit_tokenizer(
    pairs: list[Pair], asked: int, notify: Callable[[str], None], exact: bool = False
) -> Tokenizer:
    counts = Counter(chain.from_iterable(chain.from_iterable(pairs)))
    # A Hangul or Chinese character says as much as three letters, and there are thousands of
    # them, each of which takes a piece before anything is joined.
    wide = [n for c, n in counts.items() if unicodedata.east_asian_width(c) == "W"]
    letters = counts.total() + 2 * sum(wide)
    suitable = max(letters // CHARACTERS_PER_PIECE, MIN_VOCABULARY) + len(wide)
    size = asked if exact else min(asked, suitable)
    tokenizer = Tokenizer.train((sentence for pair in pairs for sentence in pair), size)
    if len(tokenizer) < asked:
        notify(
            f"The corpus is small, so the vocabulary has {len(tokenizer):,} pieces, not {asked:,}."
        )
    return tokenizer


def _longest(recipe: Recipe) -> int:
    return min(MAX_TRAINING_TOKENS, recipe.model.max_positions - 1)  # EOS needs a position


def _encoded(pairs: list[Pair], tokenizer: Tokenizer, recipe: Recipe) -> list[Example]:
    """The ids of those pairs that are short enough."""
    most = _longest(recipe)
    return [pair for pair in batches.encode_pairs(pairs, tokenizer) if max(map(len, pair)) <= most]


def _grouped(examples: list[Example], recipe: Recipe, seed: Any) -> list[list[Example]]:
    groups = batches.group_by_length(examples, recipe.batch_tokens, np.random.default_rng(seed))
    return [[examples[i] for i in group] for group in groups]
