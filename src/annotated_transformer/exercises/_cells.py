"""The code cells of a saved notebook, read as IPython reads them. No shell command is run."""

import ast
import json
import linecache
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from annotated_transformer.errors import UserError

from ._found import is_in
from ._statements import Statement

WRAPPERS = ("time", "capture", "prun")  # magics that run their code, and keep what it defines


@dataclass(eq=False)
class Cell:
    place: str
    code: str
    count: int | None  # the number in brackets, which says when it last ran
    statements: list[Statement] = field(default_factory=list)
    error: SyntaxError | None = None


def _read(file: Path) -> list[Cell]:
    try:
        cells = [c for c in json.loads(file.read_bytes())["cells"] if c["cell_type"] == "code"]
        return [
            Cell(f"{file}, code cell {i}", "".join(cell["source"]), _count(cell))
            for i, cell in enumerate(cells, start=1)
        ]
    except (ValueError, LookupError, TypeError):
        raise UserError(f"{file} is not a whole notebook: save or download it again") from None


def _count(cell: dict[str, object]) -> int | None:
    count = cell.get("execution_count")
    return count if isinstance(count, int) else None  # "*", if it was saved while it ran


def code_of(file: Path) -> str:
    """The text of a Python file, or of a notebook's code cells."""
    if file.suffix.lower() == ".ipynb":
        return "\n".join(cell.code for cell in _read(file))
    return file.read_text(encoding="utf-8-sig", errors="replace")


class Notebook:
    """Its cells, each with its statements or with the error that keeps it from being read."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.writes: dict[str, str] = {}  # the text of each file that a %%writefile makes
        self.cells = _read(file)
        for cell in self.cells:
            try:
                nodes = self._parse(cell.code, cell.place)
            except SyntaxError as error:
                cell.error, nodes = error, []
            except (ValueError, RecursionError) as error:  # a null byte; a file that runs itself
                cell.error, nodes = SyntaxError(str(error)), []
            for node in nodes:
                with suppress(SyntaxError):  # IPython allows an `await` outside any function
                    cell.statements.append(self._statement(node, cell.place))

    def _parse(self, code: str, place: str) -> list[ast.stmt]:
        from IPython.core.inputtransformer2 import TransformerManager  # a browser has no IPython

        code = TransformerManager().transform_cell(code)
        linecache.cache[place] = (len(code), None, code.splitlines(True), place)  # for tracebacks
        nodes = []
        for node in ast.parse(code, place).body:
            match _magic(node.value) if isinstance(node, ast.Expr) else []:
                case [name, _, body] if name in WRAPPERS:
                    nodes += self._parse(body, place)
                case ["writefile", line, body] if line.split():
                    *options, target = line.split()
                    self.writes[target] = (self.writes.get(target, "") if options else "") + body
                case ["run", line] if line.endswith(".py"):
                    nodes += self._parse(self.text_of(line.split()[-1]), f"{place}, {line}")
                case _:
                    nodes += ast.fix_missing_locations(
                        _Untimed().visit(ast.Module([node], []))
                    ).body
        return nodes

    def text_of(self, name: str) -> str:
        """The code in a file beside the notebook, if there is one."""
        path = self.file.parent / name
        return code_of(path) if path.is_file() else self.writes.get(name, "")

    def _statement(self, node: ast.stmt, place: str) -> Statement:
        statement = Statement(place, node)
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", None) or node.names[0].name
            top = module.partition(".")[0]
            statement.is_library = not (is_in(self.file.parent, top) or f"{top}.py" in self.writes)
        return statement


def _magic(node: ast.AST) -> list[str]:
    """IPython turns `%name line` into a call with two strings, and a cell magic into three."""
    match node:
        case ast.Call(ast.Attribute(_, "run_line_magic" | "run_cell_magic"), arguments):
            return [str(a.value) for a in arguments if isinstance(a, ast.Constant)]
    return []


class _Untimed(ast.NodeTransformer):
    """`%time x = f()` and `x = %time f()` both become `x = f()`."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | list[ast.stmt]:
        match _magic(node.value):
            case [name, line] if name in WRAPPERS:
                with suppress(SyntaxError):
                    return ast.increment_lineno(ast.parse(line), node.lineno - 1).body or node
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match _magic(node):
            case ["time", line]:
                with suppress(SyntaxError):
                    return ast.increment_lineno(ast.parse(line, mode="eval"), node.lineno - 1).body
        return self.generic_visit(node)


class IdleShell:
    """What `get_ipython()` returns here: every other magic and command does nothing."""

    def __getattr__(self, name: str) -> object:
        return lambda *arguments, **options: []
