"""Verdicts in Korean: the catalogue is whole and faithful, and `check` uses it when asked."""

import ast
import re
from pathlib import Path

import nbformat
import pytest
import torch

from annotated_transformer import exercises
from annotated_transformer.cli import main
from annotated_transformer.exercises import EXERCISES, check, solution
from annotated_transformer.exercises._slips import EDITS, ERRORS
from annotated_transformer.exercises.wording import LANGUAGE, korean
from scripts.korean import edition
from scripts.korean.checks import HANGUL, faults
from scripts.korean.passages import CODE
from scripts.korean.prose import Page, pages
from tests.exercises.test_checking import ODD_RESULTS

PACKAGE = Path(exercises.__file__).parent
SLOT = re.compile(r"\{[^{}]*\}")
# Code that stands in a message without backticks.
BARE_CODE = re.compile(
    r"""\w+\([^()]*\) | \([^()]*,[^()]*\)      # sqrt(d_k), (n, d_model)
      | \w+=-?\w+ | \w+_\w+                    # dim=-1, d_model
      | (?<!\w)-[\w.]*\w | \w+(?:\.\w+)+       # -inf, k.T
      | \w+(?:\ [-+−/×]\ \w+)+                 # length - n + 1
      | \b(?:\w+[A-Z]\w*|True|None|eps|bos|eos|exp|tanh|[b-z](?<!'s)(?<!'t))\b""",
    re.VERBOSE | re.ASCII,
)
CHANGING_PARTICLE = re.compile(r"\}(?:[은는이가을를와과로]|으로|이?[어여]야|이?[나라])(?![가-힣])")
ENGLISH_WORDS = re.compile(r"\b(?:the|is|but|should|your|of)\b", re.IGNORECASE)


def parsed(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def messages():
    """Every diagnosis, and every string that the package hands to `say`."""
    found = {m.diagnosis for exercise in EXERCISES.values() for m in exercise.mistakes}
    found |= {slip[-1] for slip in [*EDITS, *ERRORS]}
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(parsed(path)):
            match node:
                case ast.Call(ast.Name("say"), [ast.Constant(english)]):
                    found.add(english)
    return found


def losses(english, text):
    """The checks of the Korean prose, but for those on Markdown, and some more on code."""
    found = faults(SLOT.sub("", english), SLOT.sub("", text))
    found = [fault for fault in found if not fault.startswith(("has a ~", "would print"))]
    if sorted(SLOT.findall(english)) != sorted(SLOT.findall(text)):
        found.append("has other slots")
    if CHANGING_PARTICLE.search(text):
        found.append("has a particle that depends on what fills a slot")
    bare = BARE_CODE.findall(SLOT.sub("", CODE.sub("", english)))
    return found + [f"lacks the code {code}" for code in bare if code not in text]


def test_every_message_has_korean_and_none_is_out_of_date():
    english = messages()
    assert not english - korean().keys(), "add these to exercises/korean.toml"
    assert not korean().keys() - english, "this English has changed or gone: see korean.toml"


def test_the_korean_keeps_numbers_code_slots_and_the_glossary():
    assert not {text: found for e, text in korean().items() if (found := losses(e, text))}


@pytest.mark.parametrize(
    ("right", "wrong", "fault"),
    [
        ("4장", "5장", "lacks the number 4"),
        ("`mean`", "`sum`", "lacks the code `mean`"),
        ("dim=-1", "dim=1", "lacks the code dim=-1"),
        ("d_k", "차원", "lacks the code d_k"),
        ("{name}", "{names}", "has other slots"),
        ("{name}의 축은", "{name}은", "has a particle that depends on what fills a slot"),
        ("입니다", "이다", "is not in 합니다체: d_k이다."),
    ],
)
def test_a_planted_loss_is_found(right, wrong, fault):
    english = "The axis of {name} is d_k. Use `mean` with dim=-1, as in chapter 4."
    text = "{name}의 축은 d_k입니다. 4장에서처럼 `mean`에 dim=-1을 쓰세요."
    assert losses(english, text) == []
    assert fault in losses(english, text.replace(right, wrong))


@pytest.mark.parametrize("module", ["checking", "differences", "outcome"])
def test_no_words_go_round_the_catalogue(module):
    nodes = list(ast.walk(parsed(PACKAGE / f"{module}.py")))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    strings = {str(n.value) for n in nodes if isinstance(n, ast.Constant) and n not in docstrings}
    assert {s for s in strings if re.search("[a-z] [a-z]", s)} <= korean().keys()


@pytest.fixture
def in_korean(monkeypatch):
    monkeypatch.setenv(LANGUAGE, "ko")


def test_the_language_is_read_at_each_check(monkeypatch):
    for language, words in [
        ("ko", "입력 5개에서 모두 맞았습니다."),
        ("", "Right on all 5 inputs."),
    ]:
        monkeypatch.setenv(LANGUAGE, language)
        assert check("window_mask", solution("window_mask")).message == words


def test_a_whole_verdict_with_its_matrices_lined_up(in_korean):
    assert str(check("causal_mask", lambda n: torch.ones(n, n).tril(1).bool())).splitlines() == [
        "causal_mask: 각 쿼리가 한 칸 미래까지 봅니다. 그것이 바로 예측해야 할 단어입니다.",
        "문제가 드러나는 가장 작은 입력은 다음과 같습니다.",
        "  n = 2",
        "  기대한 결과:",
        "    [[ True, False],",
        "     [ True,  True]]",
        "  작성한 함수의 결과:",
        "    [[ True,  True],",
        "     [ True,  True]]",
    ]


ANSWERS = [
    *(("softmax", lambda s, result=result: result) for result in ODD_RESULTS),
    ("softmax", lambda s: s.copy_(s.softmax(-1))),
    ("softmax", lambda s: s.detach().softmax(-1)),
    ("softmax", lambda s: (s / 2 + s.detach() / 2).softmax(-1)),
    ("softmax", lambda s: s.softmax(-1).double()),
    ("softmax", lambda s: s.long()),
    ("softmax", lambda s: s.softmax(-1) if s else s),
    ("softmax", torch.ones(2)),
    ("softmax", lambda: None),
    ("count_pairs", lambda words: {}),
    ("count_pairs", lambda words: {**solution("count_pairs")(words), "{x}": 1}),
    ("learning_rate", lambda *a: 0.25),
    ("layer_norm", lambda x, eps: (x - x.mean(-1, True)) / (x.std(-1, keepdim=True) + eps)),
    ("decoder_mask", lambda tokens, pad: 1 / 0),
    ("greedy_decode", lambda next_logits, *rest: next_logits([0] * 1001)),
    ("training_step", lambda *a: 1.0),
    ("next_token_loss", lambda *a: solution("next_token_loss")(*a).item()),
]


@pytest.mark.parametrize(("name", "answer"), ANSWERS, ids=range(len(ANSWERS)))
def test_a_korean_verdict_is_the_english_one_in_other_words(name, answer, monkeypatch):
    english = check(name, answer)
    monkeypatch.setenv(LANGUAGE, "ko")
    verdict = check(name, answer)
    assert verdict.status == english.status
    assert verdict.diagnoses == tuple(korean()[diagnosis] for diagnosis in english.diagnoses)
    assert set(re.findall(r"\d+", english.message)) <= set(re.findall(r"\d+", verdict.message))
    ours = re.sub(r"\w+Error: .*|줄: .*|`.*?`", "", verdict.message)  # less Python's own words
    assert HANGUL.search(ours) and not ENGLISH_WORDS.search(ours), verdict


def test_a_blank_helper_is_named_in_either_language(in_korean):
    namespace = {}
    exec(EXERCISES["padding_mask"].stub("my_") + EXERCISES["decoder_mask"].source("my_"), namespace)
    verdict = check("decoder_mask", namespace["my_decoder_mask"])
    assert verdict.waits_for == "my_padding_mask" and "my_padding_mask 함수" in verdict.message


def test_grade_stays_english_even_for_work_that_asks_for_korean(in_korean, tmp_path, capsys):
    code = f"import os\nos.environ['{LANGUAGE}'] = 'ko'\ndef causal_mask(n):\n    return n\n"
    (file := tmp_path / "answers.py").write_text(code, encoding="utf-8")
    with pytest.raises(SystemExit):
        main(["grade", str(file), "--chapter", "6"])
    printed = capsys.readouterr().out
    assert "but is a number" in printed and not HANGUL.search(printed)


def test_a_korean_notebook_asks_for_korean_by_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(edition, "SOURCE", tmp_path)
    monkeypatch.setenv(LANGUAGE, "")
    edition.write_page(Page("notebooks/06_masking"))
    namespace = {}
    for cell in nbformat.read(tmp_path / "notebooks/06_masking.ipynb", as_version=4).cells:
        if cell.cell_type == "code" and {"setup", "exercise"} & {*cell.metadata.get("tags", [])}:
            exec(cell.source, namespace)
    verdict = check("causal_mask", namespace["my_causal_mask"])
    assert verdict.message.startswith("아직 작성하지 않았습니다.")


def test_every_notebook_that_checks_has_a_set_up_cell_to_ask_in():
    texts = [
        page.source.read_text(encoding="utf-8") for page in pages() if "notebooks" in page.name
    ]
    assert all('"setup"' in text for text in texts if "annotated_transformer.exercises" in text)
