"""A published language model, from Hugging Face's hub or from a folder, in our layers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import torch
from tokenizers import Tokenizer

from annotated_transformer.errors import UserError
from annotated_transformer.inference.mode import evaluating
from annotated_transformer.inference.opening import open_model

from .architecture import Build
from .bert import MaskedLanguageModel
from .decoder_only import LanguageModel
from .sampling import sampling_steps

GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M"
BERT = "google-bert/bert-base-uncased"


@dataclass(frozen=True)
class Pretrained:
    """A model, the tokenizer that it was trained with, and the tokens with which it ends a text."""

    model: LanguageModel | MaskedLanguageModel = field(repr=False)
    tokenizer: Tokenizer = field(repr=False)
    stop: tuple[int, ...]

    def encode(self, text: str) -> list[int]:
        """The ids of the text's tokens, with any special ones that the model expects."""
        if re.search("[\ud800-\udfff]", text):  # how Python keeps bytes that it could not decode
            raise UserError("the text holds bytes that are not text: give it in UTF-8")
        return self.tokenizer.encode(text).ids

    def pieces(self, ids: list[int]) -> list[str]:
        """Each token as text."""
        return [self.tokenizer.decode([i], skip_special_tokens=False) for i in ids]

    def write(
        self,
        prompt: str,
        tokens: int = 50,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float = 1.0,
    ) -> Iterator[str]:
        """The prompt's continuation, a little at a time. A temperature of 0 is greedy."""
        if not isinstance(self.model, LanguageModel):
            raise UserError(f"BERT fills in blanks, and cannot continue a text: try {GPT2}")
        ids = self.encode(prompt)
        text = shown = self.tokenizer.decode(ids)
        for (token,) in sampling_steps(self.model, [ids], tokens, temperature, top_k, top_p):
            if token in self.stop:
                break
            ids = [*ids, token]
            text = self.tokenizer.decode(ids)
            if not text.endswith("\N{REPLACEMENT CHARACTER}"):  # one letter can take several tokens
                yield text[len(shown) :]
                shown = text
        yield text[len(shown) :]

    def likeliest(self, text: str, count: int = 5) -> list[tuple[str, float]]:
        """The likeliest tokens to follow the text or, for BERT, to stand for its one [MASK]."""
        ids, place, limit = self.encode(text), -1, self.model.config.max_positions
        if not 0 < len(ids) <= limit:
            raise UserError(f"this model reads from 1 to {limit:,} tokens, not {len(ids):,}")
        if isinstance(self.model, MaskedLanguageModel):
            blank = self.tokenizer.token_to_id("[MASK]")
            if blank is None or ids.count(blank) != 1:
                raise UserError("write [MASK] once in the text, in the place of the word to find")
            place = ids.index(blank)
        with evaluating(self.model):
            logits = self.model(torch.tensor([ids], device=self.model.embedding.weight.device))
        best = logits[0, place].softmax(dim=-1).topk(count)
        return list(zip(self.pieces(best.indices.tolist()), best.values.tolist()))


def load_pretrained(name: str | Path = GPT2, build: Build | None = None) -> Pretrained:
    """A GPT-2, Llama, Mistral or BERT: on the CPU, in float32, with dropout off.

    `name` is a folder, or a name on the hub. Then the files go into Hugging Face's cache, once.
    """
    stored = open_model(name, build, translator=False)
    return Pretrained(stored.model, stored.tokenizer, stored.stop)
