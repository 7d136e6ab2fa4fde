"""The answers in a saved notebook, each as it stood when it was checked.

Only the statements that an answer depends on are run, and not the chapter around them.
"""

import ast
import codeop
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ._cells import Cell, IdleShell, Notebook
from ._found import Found, Home, Note
from ._statements import EVERYTHING, History, Statement, called
from .catalogue import EXERCISES, PREFIX

Moment = tuple[Cell, Statement]  # just after this statement of this cell


def notebook_answers(file: Path, note: Note) -> Iterator[Found]:
    """Every version of each answer, the one that counts most first."""
    notebook = Notebook(file)
    moments = [(cell, statement) for cell in notebook.cells for statement in cell.statements]
    checks = [(i, *pair) for i, (_, s) in enumerate(moments) for pair in _checks(s.node)]
    stars = [statement.node for _, statement in moments if EVERYTHING in statement.sets]
    modules = [str(node.module) for node in stars if isinstance(node, ast.ImportFrom)]
    imported = "\n".join(notebook.text_of(f"{module.replace('.', '/')}.py") for module in modules)

    def found(key: str, written: bool, answer: str, moment: Moment) -> Found:
        load = partial(_replay, notebook, answer, moment, note)
        return Found(key, file, written, Home(file.parent), load)

    for name in EXERCISES:
        key = PREFIX + name
        checked = [(i, answer) for i, exercise, answer in checks if exercise == name]
        starts = [i for i, (_, statement) in enumerate(moments) if key in statement.sets]
        for start, end in reversed(list(zip(starts, [*starts[1:], len(moments)]))):
            cell, statement = moments[start]
            same_cell = [i for i in range(start, end) if moments[i][0] is cell]
            its_checks = [i for i, answer in checked if start <= i < end and answer == key]
            yield found(
                key, _is_written(statement.node), key, moments[(its_checks or same_cell)[-1]]
            )
        for i, answer in reversed(checked):  # the reader may have given it another name
            if answer != key:
                yield found(key, True, answer, moments[i])
        if key in imported and not starts:  # by `from helpers import *`
            yield found(key, False, key, moments[-1])
        for cell in reversed(notebook.cells):
            if cell.error and re.search(rf"^(def +{key}\b|{key} *=)", cell.code, re.MULTILINE):
                yield Found(key, file, True, Home(file.parent), partial(_raising, cell))


def _checks(node: ast.stmt) -> Iterator[tuple[Any, str]]:
    """The exercise, and the code of the answer, in each call of `check`."""
    if not isinstance(node, ast.FunctionDef | ast.ClassDef):
        for call in ast.walk(node):
            if isinstance(call, ast.Call) and called(call) == "check":
                match [*call.args, *(keyword.value for keyword in call.keywords)]:
                    case [ast.Constant(name), answer] | [answer, ast.Constant(name)]:
                        yield name, ast.unparse(answer)


def _is_written(node: ast.stmt) -> bool:
    match node:
        case ast.FunctionDef(body=[ast.Raise()] | [ast.Expr(ast.Constant()), ast.Raise()]):
            return False
        case ast.Assign(value=ast.Call(ast.Name("solution"))):
            return False
    return True


def _replay(notebook: Notebook, answer: str, moment: Moment, note: Note) -> Any:
    """The value of the code `answer` at that moment, in a namespace of its own."""
    for name, text in notebook.writes.items():
        if not Path(name).exists() and Path.cwd() in Path(name).resolve().parents:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")

    names = {node.id for node in ast.walk(ast.parse(answer)) if isinstance(node, ast.Name)}
    tries = []
    for statements in _plans(notebook.cells, moment, names):
        namespace = {"__name__": "__main__", "get_ipython": IdleShell, "display": print}
        problems = list(_run(statements, namespace))
        tries.append((problems, namespace))
        if not problems:
            break
    problems, namespace = min(tries, key=lambda pair: len(pair[0]))
    for problem in problems:
        note(problem)
    try:
        return eval(answer, namespace)
    except Exception:
        return None


def _run(statements: list[Statement], namespace: dict[str, Any]) -> Iterator[str]:
    compiler: Any = codeop.Compile()  # it remembers a `from __future__ import`
    for statement in statements:
        try:
            exec(compiler(ast.Module([statement.node], []), statement.place, "exec"), namespace)
        except (Exception, SystemExit) as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            yield f"{statement.place}: skipped line {statement.node.lineno} ({cause})"


def _plans(cells: list[Cell], moment: Moment, names: set[str]) -> list[list[Statement]]:
    """What to run for these names. If a line of one plan fails, the next is tried."""
    cell, last = moment
    own = cell.statements[: cell.statements.index(last) + 1]
    everything = [statement for other in cells for statement in other.statements]
    defined = {name for statement in everything for name in statement.sets}
    plans = []
    for before in dict.fromkeys(
        [tuple(_ran_before(cell, cells)), tuple(cells[: cells.index(cell)])]
    ):
        history = History([statement for other in before for statement in other.statements] + own)
        needed = history.needed(names)
        used = history.used_by(names).union(*(statement.reads for statement in needed))
        if needed not in plans and all(history.makers[name] for name in used & defined):
            plans.append(needed)
    # Otherwise it uses something that is written further down, so that cell was run first.
    return plans or [History(everything).needed(names)]


def _ran_before(cell: Cell, cells: list[Cell]) -> list[Cell]:
    """The cells above, and those below that ran earlier, in the order of their counts."""
    above = cells[: cells.index(cell)]
    counts = [other.count for other in cells if other.count]
    if not cell.count or len(set(counts)) < len(counts):  # or they come from several sittings
        return above
    turns: dict[Cell, int] = {}
    turn = 0
    for other in cells:
        if other.count and other.count < cell.count:
            turns[other] = turn = other.count
        elif other in above:  # it has run again since, so it keeps its place on the page
            turns[other] = turn
    return sorted(turns, key=turns.__getitem__)


def _raising(cell: Cell) -> Any:
    """In the place of a function that cannot be read: one that raises at the bad line."""
    assert cell.error
    padding = "\n" * ((cell.error.lineno or 1) - 1)
    code = compile(f"{padding}lambda *_: fail({cell.error.msg!r})", cell.place, "eval")
    return eval(code, {"fail": _fail})


def _fail(message: str) -> None:
    raise SyntaxError(message)
