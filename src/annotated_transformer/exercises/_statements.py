"""Which statements of a notebook an answer depends on, worked out without running any.

In doubt a statement is taken. One too many costs time, and one too few changes the verdict.
"""

import ast
import builtins
import symtable
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from .catalogue import PREFIX

EVERYTHING = "*"  # set by a statement that any other may depend on, such as `import *`
ARGUMENTS = "(arguments)"  # changed by a function that works in place on what it is given
LOOKING = {"check", "display", "help", "print", "show"}  # calls that change nothing
IN_PLACE = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop", "popitem"),
    *("popleft", "remove", "reverse", "setdefault", "sort", "update"),
}  # methods. So is any that ends with an underscore, as in torch.
ON_FIRST_ARGUMENT = {"copyto", "fill_diagonal", "heappush", "put", "setattr", "shuffle"}
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

Names = set[str]


@dataclass(eq=False)
class Statement:
    """A statement at the top level of a cell, with the global names that it touches."""

    place: str
    node: ast.stmt
    sets: Names = field(default_factory=set)
    reads: Names = field(default_factory=set)
    reads_later: Names = field(default_factory=set)  # in a function, whenever that is called
    stores: Names = field(default_factory=set)  # `table[0] = 1`, or `global table`
    hands: Names = field(default_factory=set)  # to a call that may change them: `table.tril_()`
    arguments: Names = field(default_factory=set)  # of any call
    parameters: Names = field(default_factory=set)  # of its functions
    aliases: list[tuple[str, str]] = field(default_factory=list)  # as in `row = table[0]`
    is_library: bool = False  # an import of something other than the reader's own files

    def __post_init__(self) -> None:
        top = symtable.symtable(ast.unparse(self.node), self.place, "exec")
        self.sets |= {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
        self.reads |= {s.get_name() for s in top.get_symbols() if s.is_referenced()}
        self.reads_later |= {name for inner in top.get_children() for name in _globals(inner)}
        if isinstance(self.node, ast.AugAssign):
            self.reads |= self.sets
            self.stores |= self.sets
        dropped = set()
        for node in ast.walk(self.node):  # parents come before their children
            match node:
                case ast.Subscript(ctx=ctx) | ast.Attribute(ctx=ctx) if type(ctx) is not ast.Load:
                    self.stores |= _roots(node)
                case ast.Global(names):
                    self.stores |= set(names)
                case ast.keyword("out", value):
                    self.stores |= _roots(value)
                case ast.arg(name):
                    self.parameters.add(name)
                case ast.Assign(targets, value):
                    self.aliases += [pair for target in targets for pair in _aliases(target, value)]
                case ast.AnnAssign(target, _, ast.AST() as value) | ast.For(target, value):
                    self.aliases += _aliases(target, value)
                case ast.Expr(value):
                    dropped.add(value)
                case ast.Call():
                    self._add_call(node, node in dropped)
                case ast.Attribute(ast.Name("sys"), "path") | ast.Attribute(_, "chdir"):
                    self.sets.add(EVERYTHING)
                case ast.alias("*") | ast.ImportFrom("__future__"):
                    self.sets.add(EVERYTHING)

    def _add_call(self, call: ast.Call, is_dropped: bool) -> None:
        """A method whose result is dropped is called for what it changes."""
        if (name := called(call)) not in LOOKING:
            self.arguments |= _roots(call, *call.args, *(option.value for option in call.keywords))
            if is_dropped or name.endswith("_") or name in IN_PLACE:
                self.hands |= _roots(call)
            if name.endswith("_") or name in ON_FIRST_ARGUMENT:
                self.hands |= _roots(*call.args[:1])


def called(call: ast.Call) -> str:
    """The last word of the name of what is called."""
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


def _globals(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (symbol.get_name() for symbol in table.get_symbols() if symbol.is_global())
    for inner in table.get_children():
        yield from _globals(inner)


def _roots(*nodes: ast.AST) -> Names:
    """The variables that these may be part of: `table` for `table[0].view(-1)`."""
    roots = set()
    for node in nodes:
        match node:
            case ast.Name(name):
                roots.add(name)
            case ast.Tuple(parts) | ast.List(parts) | ast.Dict(_, parts):
                roots |= _roots(*parts)
            case ast.Subscript(part) | ast.Attribute(part) | ast.Call(ast.Attribute(part)):
                roots |= _roots(part)
    return roots


def _aliases(target: ast.AST, value: ast.AST) -> list[tuple[str, str]]:
    """Each name in the target, with each variable whose memory it may share."""
    match target, value:
        case ast.Tuple(targets), ast.Tuple(values) | ast.Call(ast.Name("zip"), values):
            return [pair for t, v in zip(targets, values) for pair in _aliases(t, v)]
        case ast.Tuple([_, item]), ast.Call(ast.Name("enumerate"), [whole, *_]):
            return _aliases(item, whole)
    return [(name, root) for name in _replaced_by(target) for root in _roots(value)]


def _replaced_by(node: ast.AST) -> Names:
    """The names whose old values are certainly gone after this statement."""
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name):
            return {name}
        case ast.Assign(parts) | ast.Tuple(parts):
            return {name for part in parts for name in _replaced_by(part)}
    return set()


def _closure(names: Iterable[str], links: Mapping[str, Names], avoid: str | None = None) -> Names:
    """These names, those that they are linked to, and so on, but none that begins with `avoid`."""
    found, waiting = set(), list(names)
    while waiting:
        if (name := waiting.pop()) not in found and not (avoid and name.startswith(avoid)):
            found.add(name)
            waiting += links.get(name, ())
    return found


class History:
    """Follows statements as if they ran, and keeps for each name those that made its value."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.statements = statements
        self.makers: dict[str, set[Statement]] = defaultdict(set)
        self.reads: dict[str, Names] = defaultdict(set)  # when the name is called
        self.effects: dict[str, Names] = defaultdict(set)  # what that call changes
        self.wholes: dict[str, Names] = defaultdict(set)  # whose memory the name may share
        self.parts: dict[str, Names] = defaultdict(set)  # and the other way round
        self.libraries = {name for s in statements if s.is_library for name in s.sets}
        # What no call can change. Functions and numbers join them.
        self.fixed = {*self.libraries, *dir(builtins)}
        for statement in statements:
            self._follow(statement)

    def used_by(self, names: Names) -> Names:
        return _closure(names, self.reads)

    def needed(self, names: Names) -> list[Statement]:
        """The statements that give these names the values that they have at the end."""
        makers = self._makers_of(self.used_by(names))
        return [statement for statement in self.statements if statement in makers]

    def _makers_of(self, names: Names) -> set[Statement]:
        return {maker for name in (*names, EVERYTHING) for maker in self.makers[name]}

    def _follow(self, statement: Statement) -> None:
        node = statement.node
        changes = statement.stores | (statement.hands - self.fixed)
        changes |= {whole for part, whole in statement.aliases if part in changes} - self.fixed
        reads = statement.reads_later.union(*(self.reads[name] for name in statement.reads))
        effects = {effect for name in statement.reads for effect in self.effects[name]}
        effects |= changes & statement.reads_later
        is_own_import = isinstance(node, ast.Import | ast.ImportFrom) and not statement.is_library
        if changes & statement.parameters or is_own_import:
            effects.add(ARGUMENTS)

        if isinstance(node, DEFINITIONS):  # no body runs yet, but a decorator does
            changes = self._effects_of(statement, statement.reads)
        else:
            changes |= self._effects_of(statement, statement.reads | statement.reads_later)
        read_now = set() if isinstance(node, ast.FunctionDef) else statement.reads_later

        makers = {statement} | self._makers_of(self.used_by(statement.reads | read_now))
        self._bind(statement)
        for name in statement.sets | _closure(_closure(changes, self.wholes), self.parts):
            self.makers[name] |= makers
            self.reads[name] |= reads
            self.effects[name] |= effects

    def _effects_of(self, statement: Statement, names: Names) -> Names:
        """What calling these may change. Answers are left out: whole experiments call them."""
        callees = _closure({*names, EVERYTHING}, self.reads, avoid=PREFIX)
        effects = {effect for name in callees for effect in self.effects[name]}
        if ARGUMENTS in effects:
            effects |= statement.arguments - self.fixed
        return effects - self.libraries

    def _bind(self, statement: Statement) -> None:
        node = statement.node
        for name in _replaced_by(node):
            for whole in self.wholes.pop(name, set()):
                self.parts[whole].discard(name)
            for part in self.parts.pop(name, set()):
                self.wholes[part].discard(name)
            self.makers[name], self.reads[name], self.effects[name] = set(), set(), set()
        value = getattr(node, "value", None)
        if isinstance(node, DEFINITIONS) or isinstance(value, ast.Constant | ast.Lambda):
            self.fixed |= statement.sets
        elif not statement.is_library:
            self.fixed -= statement.sets
            for part, whole in statement.aliases:
                if whole not in self.fixed:
                    self.wholes[part].add(whole)
                    self.parts[whole].add(part)
