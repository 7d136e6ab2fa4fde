"""What the page asks of Python: a verdict, or a translation. `_ext/page/worker.mjs` calls it.

A request brings cells, in the order of the book: each is an exercise's name with the reader's
code, or with no code where the book's solution stands in.
"""

import base64
import io
import json
import linecache
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import torch
from torch import NotInThePage, never_swallowed  # type: ignore[attr-defined]  # ours alone

from annotated_transformer.exercises import check, solution
from annotated_transformer.exercises.catalogue import PREFIX

Json = dict[str, Any]


def define(imports: str, cells: list[Json]) -> dict[str, Any]:
    """Run the cells. Each sees the answers before it, and keeps its other names to itself."""
    answers: dict[str, Any] = {}
    for cell in cells:
        name, code = PREFIX + cell["name"], cell["code"]
        if code is None:
            answers[name] = solution(cell["name"])
            continue
        linecache.cache[name] = (len(code), None, code.split("\n"), name)  # for tracebacks
        namespace = {"__name__": "answers", **answers}
        exec(imports, namespace)
        with redirect_stdout(sys.stdout if cell is cells[-1] else io.StringIO()):
            exec(compile(code, name, "exec"), namespace)
        if name in namespace:
            answers[name] = namespace[name]
    return answers


def verdict(imports: str, cells: list[Json]) -> Json:
    """The package's verdict on the last cell."""
    name, answers = cells[-1]["name"], define(imports, cells)
    if PREFIX + name not in answers:
        return {"status": "failed", "fault": "unnamed"}
    found = check(name, answers[PREFIX + name])
    return {"status": found.status, "message": found.message, "diagnoses": found.diagnoses}


class TokenIds:
    """Stands in for the tokenizer. The page has one of its own, and speaks to us in ids."""

    def encode(self, ids: list[int]) -> list[int]:
        return ids

    decode = encode


def load_model(config: Json, parameters: Json) -> Any:
    """The live page's weights, which travel as float16 in base64."""
    from annotated_transformer.model import ModelConfig, Transformer

    def tensor(shape: list[int], data: str) -> torch.Tensor:
        numbers = np.frombuffer(base64.b64decode(data), np.float16)
        return torch.from_numpy(numbers.astype(np.float32).reshape(shape))

    model = Transformer(ModelConfig(**config))
    model.load_state_dict({name: tensor(**packed) for name, packed in parameters.items()})
    return model


def translation(imports: str, cells: list[Json], model: Json, source: list[int]) -> Json:
    """The ids that the pieces write, and the top layer's cross-attention, averaged over heads."""
    from annotated_transformer.exercises.capstone import choose_pieces, translate

    pieces, statuses = choose_pieces(define(imports, cells))
    weights = None

    def watched_attention(*arguments: Any) -> Any:
        nonlocal weights  # the last call of the last pass has a row for every token written
        output, weights = pieces["attention"](*arguments)
        return output, weights

    watched = pieces | {"attention": watched_attention}
    target = translate(source, watched, load_model(**model), TokenIds())  # type: ignore[arg-type]
    assert weights is not None
    return {"target": target, "weights": weights[0].mean(dim=0).tolist(), "statuses": statuses}


JOBS: dict[str, Callable[..., Json]] = {"verdict": verdict, "translation": translation}


def place_of(error: BaseException) -> Json:
    """The last line of the reader's that the error passed through."""
    lines = [(f.filename, f.lineno, f.line) for f in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        lines.append((error.filename or "", error.lineno, (error.text or "").strip()))
    own = [line for line in lines if line[0].startswith(PREFIX)]
    return {"place": dict(zip(["answer", "number", "line"], own[-1]))} if own else {}


def respond(request: str) -> str:
    """JSON in and JSON out. `fault` names a sentence in `_ext/page/text.mjs`."""
    arguments = json.loads(request)
    job = JOBS[arguments.pop("job")]
    try:
        with never_swallowed():
            reply = job(**arguments)
    except NotInThePage as error:
        reply = {"status": "unjudged", "fault": "lacks", "detail": error.what, **place_of(error)}
    except ModuleNotFoundError as error:
        reply = {"status": "unjudged", "fault": "module", "detail": error.name, **place_of(error)}
    except BaseException as error:  # even `exit()` is only a line of the reader's
        text = error.msg if isinstance(error, SyntaxError) else error
        message = f"{type(error).__name__}: {text}".removesuffix(": ")
        reply = {"status": "failed", "message": message, **place_of(error)}
    sys.stdout.flush()
    return json.dumps(reply)
