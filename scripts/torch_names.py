"""Write the list of PyTorch's public names, for the torch that runs in the page.

Run `python scripts/torch_names.py` after a change of the pinned torch.
"""

import pkgutil
import textwrap
from pathlib import Path

import torch

FILE = Path(__file__).parents[1] / "book/_python/torch/_real_names.py"
OWNERS = {
    "torch": torch,
    "Tensor": torch.Tensor,
    "torch.nn": torch.nn,
    "torch.nn.functional": torch.nn.functional,
    "torch.random": torch.random,
    "Module": torch.nn.Module,
}
HEAD = '''"""PyTorch's public names, which tell a name that we lack from one that is misspelt.

Written by `scripts/torch_names.py`. There is nothing here to read.
"""

_NAMES = {
'''
FOOT = "}\nREAL = {owner: frozenset(names.split()) for owner, names in _NAMES.items()}\n"


def public_names(owner: object) -> list[str]:
    submodules = [found.name for found in pkgutil.iter_modules(getattr(owner, "__path__", []))]
    return sorted({name for name in [*dir(owner), *submodules] if not name.startswith("_")})


def main() -> None:
    entries = ""
    for title, owner in OWNERS.items():
        names = textwrap.indent(textwrap.fill(" ".join(public_names(owner)), 92), " " * 8)
        entries += f'    "{title}": """\n{names}\n    """,\n'
    FILE.write_text(HEAD + entries + FOOT, encoding="utf-8")


if __name__ == "__main__":
    main()
