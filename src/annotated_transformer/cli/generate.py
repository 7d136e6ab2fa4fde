"""`generate`: a language model continues a text, or a chat model answers it."""

from typing import Annotated

import typer
from typer import Option

from annotated_transformer.cli.options import Device


def generate(
    prompt: Annotated[str, typer.Argument(metavar="PROMPT", help="In quotation marks.")],
    model: Annotated[
        str,
        Option(metavar="HUB_NAME|DIR", help="A model on Hugging Face's hub, or in a folder."),
    ],
    tokens: Annotated[int, Option(min=1, metavar="N", help="The most tokens to write.")] = 50,
    temperature: Annotated[
        float, Option(min=0, metavar="T", help="0 is greedy; more is more varied.")
    ] = 0.8,
    top_k: Annotated[
        int | None, Option(min=1, metavar="K", help="Draw only from the K likeliest tokens.")
    ] = None,
    top_p: Annotated[
        float,
        Option(
            min=0, max=1, metavar="P", help="Draw only from the fewest tokens that add up to P."
        ),
    ] = 1.0,
    seed: Annotated[
        int | None, Option(min=0, max=2**63, metavar="N", help="Draw the same text every time.")
    ] = None,
    raw: Annotated[
        bool, Option("--raw", help="Give a chat model the bare prompt, without its template.")
    ] = False,
    device: Device = None,
) -> None:
    """Continue a text with a language model: GPT-2, say, or your own. A chat model answers."""
    import torch

    from annotated_transformer.language.pretrained import load_pretrained
    from annotated_transformer.machine.device import pick_device

    where, pretrained = pick_device(device), load_pretrained(model)
    pretrained.model.to(where)
    if seed is None:
        torch.seed()
    else:
        torch.manual_seed(seed)
    for text in pretrained.write(prompt, tokens, temperature, top_k, top_p, raw):
        print(text, end="", flush=True)
    print()
