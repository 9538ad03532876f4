"""Telling from its text whether one cell may have changed a name that another relies on."""

import ast
import builtins
import functools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from logitlab.kernel.cells import CellRequest
from logitlab.pysource.names import assigned, binds, needs, without
from logitlab.pysource.parsing import Definition, Import, bound_names, parse
from logitlab.repair.rebuild import MergedCell

_ALTERS = {*dir(list), *dir(dict), *dir(set), "fill"} - {
    *dir(tuple),
    *dir(frozenset),
    *dir(Mapping),
}
_CHANGES_ANYTHING = re.compile(
    r"import +\*|%reset|%xdel|\b(?:globals|locals|vars|exec)\(|\bglobal "
)


def is_disturbed(cells: list[MergedCell], answers: list[str]) -> bool:
    """Whether the student binds a name that is bound elsewhere too, and that something reads."""
    code = [cell for cell in cells if cell.is_code]
    own = [cell.source for cell in code if cell.is_own]
    if any(_CHANGES_ANYTHING.search(source) for source in own):
        return True
    tests = [
        cell.source
        for cell in code
        if cell.original and cell.original.is_test and cell.original.points
    ]
    read = set(answers).union(*(_read_by_functions(c.source) for c in code), *map(needs, tests))
    bindings = Counter(binding for cell in code for binding in _bindings(cell.source))
    ways = Counter(name for name, _ in bindings)
    theirs = {name for source in own for name, _ in _bindings(source)}
    return any(ways[name] > 1 or hasattr(builtins, name) for name in theirs & read)


def takes_a_given_name(cells: list[MergedCell], answers: list[str]) -> bool:
    """Whether a helper of the student's has a name that another of their cells may want back."""
    code = [cell for cell in cells if cell.is_code]
    given = set(vars(builtins)).union(*(binds(cell.source) for cell in code if not cell.is_own))
    own = [cell.source for cell in code if cell.is_own]
    taken = {name for source in own for name in assigned(source)} & given - set(answers)
    return any(taken & needs(source) for source in own)


def without_demonstrations(cells: list[CellRequest]) -> list[CellRequest]:
    """Without the given cells that try out the answers or their results and set nothing in use."""
    if any(cell.is_own and _CHANGES_ANYTHING.search(cell.source) for cell in cells):
        return cells
    answers = {name for cell in cells for name in cell.answers}
    own = [cell.source for cell in cells if cell.is_own]
    steps, derived = [], set[str]()
    for cell in cells:
        reads = _read_at_top(cell.source) | _read_by_functions(cell.source)
        is_demonstration = not cell.is_own and bool(reads & (answers | derived))
        derived = derived | binds(cell.source) if is_demonstration else derived - binds(cell.source)
        steps.append((cell, reads, is_demonstration))
    imports = (s for cell in cells for s in parse(cell.source).body if isinstance(s, ast.Import))
    modules = {name for statement in imports for name in bound_names(statement)}
    wanted, kept = answers.union(*map(_read_by_functions, own)), []
    for cell, reads, is_demonstration in reversed(steps):
        if is_demonstration:
            altered = _alterations(cell.source) - modules  # `np.sort(a)` does not alter `np`.
            if not (binds(cell.source) | altered) & wanted:
                continue
        kept.append(cell)
        wanted |= reads
    return kept[::-1]


@functools.lru_cache(maxsize=4096)
def _alterations(source: str) -> frozenset[str]:
    return frozenset[str]().union(*map(_altered_by, parse(source).body))


@functools.lru_cache(maxsize=4096)
def _read_at_top(source: str) -> frozenset[str]:
    statements = (s for s in parse(source).body if not isinstance(s, ast.FunctionDef))
    nodes = (node for statement in statements for node in ast.walk(statement))
    found = {n.id for n in nodes if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Store)}
    return frozenset(found | needs(source))


def without_alterations(cells: list[MergedCell], answers: list[str]) -> list[MergedCell] | None:
    """The cells without what the student's own do to an object that an answer above them uses."""
    used, found, is_altered = set[str](), [], False
    for cell in cells:
        is_scratch = cell.is_own and cell.is_code and not (cell.original and cell.original.names)
        statements = parse(cell.source).body if is_scratch else ()
        altering = [statement for statement in statements if _altered_by(statement) & used]
        if cell.submitted and altering:
            submitted = replace(cell.submitted, source=without(cell.source, altering))
            cell, is_altered = replace(cell, submitted=submitted), True
        if cell.is_own and cell.is_code:
            used |= _read_by_functions(cell.source) | (binds(cell.source) & set(answers))
        found.append(cell)
    return found if is_altered else None


def _altered_by(statement: ast.stmt) -> set[str]:
    """As `a` is by `a[0] = 1`, `a.b = 1`, `a += 1` and `a.clear()`."""
    found = set()
    for node in () if isinstance(statement, Definition) else ast.walk(statement):
        target: ast.AST | None = None
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            target = node
        elif isinstance(node, ast.AugAssign):
            target = node.target
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _ALTERS:
            target = node.func
        while isinstance(target, ast.Attribute | ast.Subscript):
            target = target.value
        found |= {target.id} if isinstance(target, ast.Name) else set()
    return found


@functools.lru_cache(maxsize=4096)
def _read_by_functions(source: str) -> frozenset[str]:
    nodes = ast.walk(ast.Module(list(parse(source).body), []))
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.Lambda)]
    read: set[str] = set()
    for function in functions:
        inside = list(ast.walk(function))
        local = {node.arg for node in inside if isinstance(node, ast.arg)}
        local |= {n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        read |= {n.id for n in inside if isinstance(n, ast.Name)} - local
    return frozenset(read)


@functools.lru_cache(maxsize=4096)
def _bindings(source: str) -> frozenset[tuple[str, str]]:
    """Each global name that a cell binds or deletes, with the statement that does so."""
    return frozenset(pair for statement in parse(source).body for pair in _bound_in(statement))


def _bound_in(statement: ast.stmt) -> Iterator[tuple[str, str]]:
    pending: list[ast.AST] = [statement]
    while pending:
        node = pending.pop()
        if isinstance(node, Import):
            module = getattr(node, "module", "")
            aliases = zip(bound_names(node), node.names, strict=True)
            yield from ((name, f"{module} {alias.name}") for name, alias in aliases)
        elif isinstance(node, Definition):
            yield node.name, str(id(statement))
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id, str(id(statement))
        elif not isinstance(node, ast.Lambda | ast.comprehension):
            if isinstance(node, ast.ExceptHandler) and node.name:
                yield node.name, str(id(statement))
            pending += ast.iter_child_nodes(node)
