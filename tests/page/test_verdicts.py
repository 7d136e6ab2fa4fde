"""The package's checks, unchanged, in a process whose `torch` is the page's."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from annotated_transformer.exercises import EXERCISES
from annotated_transformer.exercises.capstone import NEEDED, choose_pieces, translate
from annotated_transformer.model import ModelConfig, Transformer
from tests.exercises.reader_answers import RIGHT, WRONG
from tests.page.cases import every_case, printed, real_verdict

SCRIPT = Path(__file__).with_name("in_the_page.py")


def in_the_page(arguments, given):
    done = subprocess.run(
        [sys.executable, *arguments],
        input=json.dumps(given),
        capture_output=True,
        encoding="utf-8",
        cwd=SCRIPT.parent,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def page_verdicts(cases):
    return in_the_page([SCRIPT], cases)


def test_the_cases_hold_every_solution_mistake_and_reader_answer():
    ids = [case.id for case in every_case()]
    assert sum(": solution" in i and " in " not in i for i in ids) == len(EXERCISES)
    assert sum(": mistake " in i for i in ids) == sum(len(e.mistakes) for e in EXERCISES.values())
    answers = sum(map(len, [*RIGHT.values(), *WRONG.values()]))
    assert sum(i.endswith("reader_answers") for i in ids) == answers
    for file in ("first_tries", "later_first_tries", "near_misses", "checking"):
        assert sum(i.endswith(f"in test_{file}") for i in ids) >= 15


def test_every_case_gets_the_verdict_that_pytorch_gives():
    cases = every_case()
    with ThreadPoolExecutor() as beside:
        ours = beside.submit(page_verdicts, [(case.name, case.source) for case in cases])
        real = [real_verdict(case) for case in cases]
    differing = {
        case.id: (page["message"], verdict.message)
        for case, page, verdict in zip(cases, ours.result(), real, strict=True)
        if (page["status"], tuple(page["diagnoses"])) != (verdict.status, verdict.diagnoses)
    }
    assert not differing


UNJUDGED = [
    "return torch.special.softmax(s, -1)",
    "return s.to_sparse()",
    "return s.to(torch.bfloat16).softmax(-1)",
    "return s.cuda().softmax(-1)",
    "return torch.zeros(2, device='meta')",
    "return torch.softmax(s, -1, out=torch.empty_like(s))",
    "import torch.fft",
    "from torch.distributions import Categorical",
    "from torch.nn.modules.activation import Softmax",
    "return s.softmax(-1) if hasattr(torch, 'special') else s",
    "return getattr(s, 'logcumsumexp', None)",
    "try: return torch.special.softmax(s, -1)\n    except Exception: return s",
    "try: return torch.special.softmax(s, -1)\n    except: return s",
    "try: torch.special\n    except BaseException: return s.softmax(-1)",
    "try: torch.special\n    except BaseException: raise ValueError",
    "try: torch.special\n    finally: return s",
    "return torch.special.softmax(s, -1) if s.numel() > 1000 else s.softmax(-1)",
]
MISSPELT = {
    "return s.soft_max(-1)": "AttributeError: 'Tensor' object has no attribute 'soft_max'",
    "return torch.nn.functional.exp(s)": "has no attribute 'exp'",
    "return s.softmax(dims=-1)": "TypeError",
    "import torch.functionals": "ModuleNotFoundError",
    "return s.view(7, -1)": "is invalid for input of size 6\n  line 3: return s.view(7, -1)",
}


@pytest.fixture(scope="module")
def odd_verdicts():
    bodies = [*UNJUDGED, *MISSPELT, "return s.softmax(-1)"]
    sources = [f"import torch\ndef my_softmax(s):\n    {body}\n" for body in bodies]
    return dict(zip(bodies, page_verdicts([("softmax", source) for source in sources])))


@pytest.mark.parametrize("body", UNJUDGED)
def test_what_the_page_lacks_gets_no_verdict_even_if_it_is_caught(odd_verdicts, body):
    assert odd_verdicts[body]["status"] == "unjudged"
    assert "notebook" in odd_verdicts[body]["message"]


@pytest.mark.parametrize("body", MISSPELT)
def test_what_pytorch_lacks_too_is_the_readers_slip(odd_verdicts, body):
    assert odd_verdicts[body]["status"] == "failed"
    assert MISSPELT[body] in odd_verdicts[body]["message"]


def test_one_answers_gap_is_not_held_against_the_next(odd_verdicts):
    assert odd_verdicts["return s.softmax(-1)"]["status"] == "passed"


CAPSTONE = """
import json, sys, types, in_the_page
in_the_page.enter()
import torch
from annotated_transformer.exercises.capstone import assemble, choose_pieces, translate
from annotated_transformer.model import ModelConfig, Transformer

config, weights, code, source, target = json.load(sys.stdin)
model = Transformer(ModelConfig(**config)).eval()
model.load_state_dict({name: torch.tensor(x) for name, x in weights.items()})
answers = {"torch": torch}
exec(code, answers)
pieces, statuses = choose_pieces(answers)
both = torch.tensor(source), torch.tensor(target)
logits = [forward(*both).tolist() for forward in (model, assemble(pieces, model))]
ids = translate(source[0], pieces, model, types.SimpleNamespace(encode=list, decode=list))
json.dump([list(statuses.values()), logits, ids], sys.stdout)
"""


def test_the_model_and_the_capstone_compute_what_they_do_on_pytorch():
    torch.manual_seed(0)
    config = {"vocab_size": 20, "N": 2, "d_model": 8, "d_ff": 12, "h": 2, "max_positions": 9}
    model = Transformer(ModelConfig(**config)).eval()
    weights = {name: x.tolist() for name, x in model.state_dict().items()}
    source, target = [[4, 5, 6, 3], [7, 3, 0, 0]], [[2, 8, 9], [2, 4, 5]]
    code = "\n".join(map(printed, NEEDED))
    statuses, logits, ids = in_the_page(["-c", CAPSTONE], [config, weights, code, source, target])
    assert statuses == ["passed"] * len(NEEDED)
    for found in logits:
        expected = model(torch.tensor(source), torch.tensor(target))
        torch.testing.assert_close(torch.tensor(found), expected, atol=1e-4, rtol=1e-4)
    as_ids = SimpleNamespace(encode=list, decode=list)
    assert ids == translate(source[0], choose_pieces({})[0], model, as_ids)
