"""The answers in a saved notebook. Only they are run, and not the chapter around them."""

import ast
import json
import linecache
import re
import symtable
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from annotated_transformer.errors import UserError

from .catalogue import EXERCISES, PREFIX

MAGIC = re.compile(r"^([ \t]*)[%!].*", re.MULTILINE)  # such as %%time, which is not Python


class Statement(NamedTuple):
    """A statement at the top level of a cell, with the global names that it sets and reads."""

    place: str
    node: ast.stmt
    sets: set[str]
    reads: set[str]


def notebook_answers(file: Path) -> dict[str, Any]:
    """The `my_` answers. The chapter's own `softmax`, and the book's stand-ins, are left out."""
    namespace: dict[str, Any] = {"__name__": "answers", "_fail": _fail}
    statements: list[Statement] = []
    for number, code in enumerate(_code_cells(file), start=1):
        place = f"{file}, code cell {number}"
        linecache.cache[place] = (len(code), None, code.split("\n"), place)  # for tracebacks
        try:
            statements += _statements(code, place)
        except SyntaxError as error:  # it costs only the answers in this cell
            statements += _statements(_raising(error, code), place)

    solutions = {PREFIX + name: exercise.solution for name, exercise in EXERCISES.items()}
    for place, node, _, _ in _needed(statements, set(solutions)):
        try:
            exec(compile(ast.Module([node], []), place, "exec"), namespace)
        except Exception as error:
            from annotated_transformer.notices import to_stderr  # a browser lacks its tqdm

            to_stderr(f"{place}: skipped line {node.lineno} ({type(error).__name__}: {error})")
    found = {key: namespace[key] for key in solutions if key in namespace}
    return {key: answer for key, answer in found.items() if answer is not solutions[key]}


def _code_cells(file: Path) -> list[str]:
    try:
        cells = json.loads(file.read_bytes())["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError):
        raise UserError(f"{file} is not a whole notebook: save or download it again") from None


def _statements(code: str, place: str) -> list[Statement]:
    try:
        tree = ast.parse(code, place)
    except SyntaxError:
        tree = ast.parse(MAGIC.sub(r"\1pass", code), place)
    return [Statement(place, node, *_names(node, place)) for node in tree.body]


def _names(node: ast.stmt, place: str) -> tuple[set[str], set[str]]:
    top = symtable.symtable(ast.unparse(node), place, "exec")
    sets = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
        sets.add("*")
    if isinstance(node, ast.Assign):  # table[:, 0::2] = ... changes the table
        sets |= {
            re.split(r"\W", ast.unparse(target))[0]
            for target in node.targets
            if isinstance(target, ast.Subscript | ast.Attribute)
        }
    return sets, set(_globals_read(top))


def _globals_read(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_referenced() and s.is_global())
    for inner in table.get_children():
        yield from _globals_read(inner)


def _needed(statements: list[Statement], names: set[str]) -> list[Statement]:
    """The statements that set these names, and those that set what they read, and so on."""
    chosen = [statement for statement in statements if statement.sets & {*names, "*"}]
    more = names.union(*(statement.reads for statement in chosen))
    return chosen if more == names else _needed(statements, more)


def _raising(error: SyntaxError, code: str) -> str:
    """In the place of a cell that cannot be read: its functions, each raising at the bad line."""
    names = re.findall(r"^def +(\w+)", code, re.MULTILINE)
    functions = [f"{name} = lambda *_: _fail({error.msg!r})" for name in names]
    return "\n" * ((error.lineno or 1) - 1) + "; ".join(functions)


def _fail(message: str) -> None:
    raise SyntaxError(message)
