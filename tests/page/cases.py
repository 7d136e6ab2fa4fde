"""Every solution, every mistake and every answer in tests/exercises/, as text to type in a page.

A case's `source` stands alone, and defines `my_NAME`. `real_verdict(case)` is what it gets on
PyTorch. The answers are cut out of the tests' own source, so a new one there is a new case here.
"""

import ast
import builtins
import functools
import importlib
import linecache
import re
import warnings
from pathlib import Path
from typing import NamedTuple

from annotated_transformer.exercises import EXERCISES, check

FOLDER = Path(__file__).parents[1] / "exercises"
# These must be given no verdict in the page, or by any check.
UNJUDGED = ("bfloat16", "to_sparse", "'meta'", "KeyboardInterrupt")


class Case(NamedTuple):
    id: str
    name: str  # of the exercise
    source: str


def real_verdict(case):
    namespace = {}
    with warnings.catch_warnings(action="ignore"):
        exec(compiled(case), namespace)
        return check(case.name, namespace[f"my_{case.name}"])


def compiled(case):
    """The source under a file name of its own, so that a traceback can quote its lines."""
    file = f"my_{case.name}"
    linecache.cache[file] = (len(case.source), None, case.source.split("\n"), file)
    return compile(case.source, file, "exec")


def printed(name):
    """The solution as the book prints it, after those that it calls."""
    exercise = EXERCISES[name]
    return "".join(printed(helper) + "\n\n" for helper in exercise.helpers) + exercise.source("my_")


def from_the_package():
    for name, exercise in EXERCISES.items():
        yield Case(f"{name}: solution", name, "import torch\n" + printed(name))
        yield Case(f"{name}: stub", name, exercise.stub("my_"))
        helpers = "".join(f"{printed(h)}{h} = my_{h}\n" for h in exercise.helpers)
        head = exercise.stub("my_").removesuffix("    raise NotImplementedError\n")
        for i, (right, wrong, *_) in enumerate(exercise.mistakes):
            body = exercise.source()[len(head) - len("my_") :].replace(right, wrong)
            yield Case(f"{name}: mistake {i}", name, f"import torch\n{helpers}{head}{body}")


@functools.cache
def statements(module):
    """The top level of a test file, with what it imports from its neighbours put in place."""
    found = []
    for node in ast.parse((FOLDER / f"{module}.py").read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tests.exercises."):
            neighbour = statements(node.module.rpartition(".")[2])
            for alias in node.names:
                if (text := sliced(neighbour, alias.name)) is None:
                    continue
                own = f"{alias.asname or alias.name} = _from_{alias.name}()"
                body = "".join(f"    {line}\n" for line in f"{text}return {alias.name}".split("\n"))
                found.append(ast.parse(f"def _from_{alias.name}():\n{body}").body[0])
                found.append(ast.parse(own).body[0])
        else:
            found.append(node)
    return found


@functools.cache
def names_of(node):
    """The names that a statement sets, and those that it reads and does not bind itself."""
    inside = list(ast.walk(node))
    bound = {n.id for n in inside if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)}
    bound |= {(n.asname or n.name).partition(".")[0] for n in inside if isinstance(n, ast.alias)}
    sets = {node.name} if isinstance(node, ast.FunctionDef | ast.ClassDef) else bound
    bound = bound | {n.arg for n in inside if isinstance(n, ast.arg)}
    bound |= {n.name for n in inside if isinstance(n, ast.FunctionDef)}
    return sets, {n.id for n in inside if isinstance(n, ast.Name)} - bound


def sliced(nodes, expression, always=()):
    """The statements that an expression needs, or None if it needs something else too."""
    kept, seen = set(always), set()
    wanted = [name for n in [ast.parse(expression), *always] for name in names_of(n)[1]]
    while wanted:
        if (name := wanted.pop()) not in seen:
            seen.add(name)
            setters = [node for node in nodes if name in names_of(node)[0]]
            if not setters and not hasattr(builtins, name):
                return None
            kept.update(setters)
            wanted += [read for node in setters for read in names_of(node)[1]]
    return "".join(unparsed(node) + "\n" for node in nodes if node in kept)


unparsed = functools.cache(ast.unparse)


def exercise_named(node):
    return node.value if isinstance(node, ast.Constant) and node.value in EXERCISES else None


def in_tables():
    """(file, exercise, expression, statements that fill the table) for the tables of answers."""

    def table(module, name):
        return getattr(importlib.import_module(f"tests.exercises.{module}"), name)

    nodes = [n for n in statements("reader_answers") if isinstance(n, ast.Expr | ast.AugAssign)]
    for name in EXERCISES:
        filling = [n for n in nodes if re.match(rf"\w+[(\[]'{name}'", unparsed(n))]
        for title, part in [("RIGHT", ""), ("WRONG", "[0]")]:
            for i in range(len(table("reader_answers", title)[name])):
                yield "reader_answers", name, f"{title}[{name!r}][{i}]{part}", filling
    for i, (name, *_) in enumerate(table("test_first_tries", "FIRST_TRIES")):
        yield "test_first_tries", name, f"FIRST_TRIES[{i}][1]", []
    for name, tries in table("test_later_first_tries", "TRIES").items():
        for i in range(len(tries)):
            yield "test_later_first_tries", name, f"TRIES[{name!r}][{i}][0]", []
    odd = next(n for n in statements("test_checking") if "ODD_RESULTS" in names_of(n)[0])
    for result in odd.value.elts:
        for name in ("softmax", "count_pairs", "beam_step", "best_finished"):
            yield "test_checking", name, f"lambda *arguments: {unparsed(result)}", []


def in_test(test):
    """(exercise, expression) for each `check("name", answer)` and `("name", answer, ...)`."""
    rows = [n for d in test.decorator_list for n in ast.walk(d) if isinstance(n, ast.Tuple)]
    for row in rows:
        is_pair = len(row.elts) > 1 and not isinstance(row.elts[1], ast.Constant)
        if is_pair and (name := exercise_named(row.elts[0])):
            yield name, unparsed(row.elts[1])
    for call in ast.walk(test):
        is_check = isinstance(call, ast.Call) and unparsed(call.func) == "check"
        # An answer that is looked up in a dictionary was put there by lines that we do not follow.
        if is_check and (name := exercise_named(call.args[0])):
            if isinstance(call.args[1], ast.Subscript):
                continue
            yield name, unparsed(call.args[1])
            if rows and unparsed(rows[0]).startswith(f"('{unparsed(call.args[1])}',"):
                yield from ((name, unparsed(row.elts[0])) for row in rows[1:] if row.elts)


def from_the_tests():
    found = [(m, name, text, statements(m), filling) for m, name, text, filling in in_tables()]
    for file in sorted(FOLDER.glob("test_*.py")):
        nodes = statements(file.stem)
        for test in nodes:
            if isinstance(test, ast.FunctionDef) and test.name.startswith("test_"):
                local = [n for n in test.body if isinstance(n, ast.FunctionDef | ast.Assign)]
                found += [(file.stem, *pair, nodes + local, []) for pair in in_test(test)]
    for module, name, expression, nodes, filling in found:
        if (needed := sliced(nodes, expression, filling)) is not None:
            source = f"{needed}my_{name} = {expression}\n"
            yield Case(f"{name}: {expression[:60]} in {module}", name, source)


@functools.cache
def every_case():
    cases = {(case.name, case.source): case for case in [*from_the_package(), *from_the_tests()]}
    return [case for case in cases.values() if not any(word in case.source for word in UNJUDGED)]
