"""`evaluate`: score a model against human translations."""

import json
import time
from enum import StrEnum
from typing import Annotated

import typer

from annotated_transformer.cli.options import (
    Alpha,
    Beam,
    Columns,
    Data,
    Device,
    Header,
    Model,
    Plain,
    Text,
    given,
    notify,
    progress,
    tuned_translator,
)
from annotated_transformer.errors import UserError

CHUNK = 1024  # sentences at a time


class Split(StrEnum):
    val = "val"
    test = "test"
    test2016 = "test2016"  # Multi30k's name for its test set
    all = "all"  # training pairs too


class References(StrEnum):
    all = "all"
    first = "first"
    rows = "rows"


def evaluate(
    model: Model = None,
    data: Data = None,
    text: Text = None,
    split: Annotated[
        Split, typer.Option(help="Choose settings on val, and only report on the test set.")
    ] = Split.val,
    beam: Beam = None,
    alpha: Alpha = None,
    tokenize: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="How sacreBLEU finds words: 13a, intl, char, zh, ja, ko or none."
        ),
    ] = "13a",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    columns: Columns = None,
    header: Header = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The data's encoding, if it is not UTF-8.")
    ] = None,
    device: Device = None,
    plain: Plain = False,
    references: Annotated[
        References,
        typer.Option(
            help="Rows that repeat a source: use all as its references, only the first, or score "
            "the rows one by one."
        ),
    ] = References.all,
) -> None:
    """Score a translator by sacreBLEU, tokenised BLEU, chrF and perplexity, or a language model.

    Without --model, the model is multi30k. Without --data, the pairs are those that its training
    held out. Of any other file, every pair is scored.
    """
    if text or (model and _trained_on_text(model)):
        from annotated_transformer.cli.evaluate_text import evaluate_text

        if data or columns or beam or alpha is not None:
            raise UserError("a language model is scored on --text, with no pairs and no search")
        evaluate_text(model, text, str(split), encoding, device, as_json)
        return
    translator = tuned_translator(model, device)
    translator.plain = plain

    from annotated_transformer.cli.pairs import choose_pairs
    from annotated_transformer.inference import scores
    from annotated_transformer.inference.folder import find_model
    from annotated_transformer.text.corpus import by_source

    scores.bleu_metric(tokenize)  # a bad name is refused now, not after the translating
    asked = given(data=data or None, columns=columns, header=header, encoding=encoding)
    name, pairs, scored = choose_pairs(translator, find_model(model), asked, str(split))
    if references == References.first:
        pairs = [(source, targets[0]) for source, targets in by_source(pairs).items()]
    one_by_one = [(source, [target]) for source, target in pairs]
    groups = one_by_one if references == References.rows else list(by_source(pairs).items())
    if len(groups) < len(pairs):
        notify("Rows that repeat a source count as its references. --references chooses otherwise.")
    targets = [target for _, target in pairs]
    script = scores.tokenizer_advice(targets) if tokenize == "13a" else None
    for advice in filter(None, [script, scores.length_advice(targets, tokenize)]):
        notify(advice)

    examples = [
        (translator.encode(source, f"source {i:,}"), translator.encode(target, f"target {i:,}"))
        for i, (source, target) in enumerate(pairs, start=1)
    ]
    hypotheses: list[str] = []
    began = time.monotonic()
    for start in range(0, len(groups), CHUNK):
        sources = [source for source, _ in groups[start : start + CHUNK]]
        with progress(translator, start, worked=time.monotonic() - began):
            hypotheses += translator.translate(sources, beam, alpha=alpha)

    result = {
        "data": name,
        "split": scored,
        "sentences": len(groups),
        "pairs": len(pairs),
        "beam": translator.beam if beam is None else beam,
        "alpha": translator.alpha if alpha is None else alpha,
        **scores.score(hypotheses, [targets for _, targets in groups], tokenize),
        "perplexity": scores.perplexity(translator.model, examples),
    }
    print(json.dumps(result, indent=2) if as_json else TABLE.format(**result))


def _trained_on_text(model: str) -> bool:
    from annotated_transformer.inference.folder import find_model
    from annotated_transformer.training.run_folder import RunFolder

    return "text" in RunFolder.read(find_model(model)).options


TABLE = """\
{data}: {sentences:,} sentences ({split}), beam {beam}, alpha {alpha:g}
sacreBLEU       {sacrebleu:7.2f}  {signature}
tokenised BLEU  {tokenised_bleu:7.2f}  lower-cased, Moses tokens
chrF            {chrf:7.2f}
perplexity      {perplexity:7.2f}  for each of this model's tokens"""
