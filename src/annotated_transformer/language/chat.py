"""A chat model was trained on conversations in one layout, which its template writes out."""

import json
import re
import time
from functools import partial
from typing import Any, NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment

from annotated_transformer.errors import UserError


def as_conversation(chat: dict[str, Any], question: str) -> str:
    """The text up to where the model's answer begins. `chat` has a `template` and its `tokens`."""
    # A template is a stranger's program. In the sandbox it reaches only what we hand it.
    jinja = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    jinja.filters["tojson"] = partial(json.dumps, ensure_ascii=False)  # Jinja's own is for HTML
    jinja.globals.update(raise_exception=_refuse, strftime_now=time.strftime)
    given = {"messages": [{"role": "user", "content": question}], "tools": None, "documents": None}
    try:
        # A `generation` block marks the answers for training, and changes no text.
        template = re.sub(r"({%-?\s*(?:end)?)generation\b", r"\1with", chat["template"])
        return jinja.from_string(template).render(
            given | chat["tokens"], add_generation_prompt=True
        )
    except Exception as error:  # a program can fail in any way
        raise UserError(
            f"this model's chat template failed ({error}): give it the bare prompt, with --raw"
        ) from error


def _refuse(reason: str) -> NoReturn:
    raise ValueError(reason)
