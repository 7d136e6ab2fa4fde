"""`generate`: a language model continues a text, or a chat model answers it."""

from typer import Argument, Option

from annotated_transformer.cli.options import Device, count


def generate(
    prompt: str = Argument(metavar="PROMPT", help="In quotation marks."),
    model: str = Option(
        metavar="HUB_NAME|DIR", help="A model on Hugging Face's hub, or in a folder."
    ),
    tokens: int = count(50, help="The most tokens to write."),
    temperature: float = Option(0.8, min=0, metavar="T", help="0 is greedy; more is more varied."),
    top_k: int | None = count(None, metavar="K", help="Draw only from the K likeliest tokens."),
    top_p: float = Option(
        1.0, min=0, max=1, metavar="P", help="Draw only from the fewest tokens that add up to P."
    ),
    seed: int | None = count(None, min=0, max=2**63, help="Draw the same text every time."),
    raw: bool = Option(
        False, "--raw", help="Give a chat model the bare prompt, without its template."
    ),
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
