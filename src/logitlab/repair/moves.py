"""Other orders in which a notebook's cells might be meant to run."""

import ast
import builtins
from collections.abc import Collection
from dataclasses import replace

from logitlab.model.assignment import SourceCell, Template
from logitlab.pysource.names import assigned, binds, definitions, needs
from logitlab.pysource.parsing import bound_names, parse
from logitlab.repair.merged import MergedCell
from logitlab.repair.placing import real_definitions


def with_helpers_first(cells: list[MergedCell]) -> tuple[list[MergedCell], list[str]]:
    """Move up each added cell that sets a name which an answer above it cannot do without.

    Return the cells, and the names for which one was moved.
    """
    code = [cell for cell in cells if cell.is_code]
    given = {name for cell in code if cell.original for name in binds(cell.original.key)}
    known = given | set(vars(builtins))
    helpers: dict[str, MergedCell] = {}
    for cell in code:
        if not cell.original and not definitions(cell.source).keys() & given:
            for name in binds(cell.source) - known:
                helpers.setdefault(name, cell)
    ordered: dict[MergedCell, None] = {}
    names = []
    for cell in cells:
        pending = [cell] if cell.original and cell.submitted and cell.is_code else []
        needed: dict[MergedCell, None] = {}
        while pending:
            for name in sorted(needs(pending.pop().source) - known):
                helper = helpers.get(name)
                if helper and helper not in ordered and helper not in needed:
                    needed[helper] = None
                    pending.append(helper)
                    names.append(name)
        for each in (*reversed(needed), cell):
            ordered[each] = None
            known.update(binds(each.source) if each.is_code else ())
    return list(ordered), names


def with_late_versions_first(
    template: Template,
    cells: list[MergedCell],
    reads: dict[str, frozenset[str]],
    failed: Collection[str] = (),
) -> tuple[list[MergedCell], set[str]]:
    """Repeat above an answer's test each new version of the answer that stands below that test.

    `reads` has the answers that each test with points reads. Any other cell that names a variable
    may be a correction of it, and is repeated above its test if that is among those that `failed`.
    Return the cells, and the answers that have a new version.
    """
    homes: dict[str, SourceCell] = {}
    first_tests: dict[str, MergedCell] = {}
    first_failed: dict[str, MergedCell] = {}
    above: dict[MergedCell, list[MergedCell]] = {}
    names: set[str] = set()
    for cell in cells:
        if cell.original:
            for name in cell.original.names:
                homes[name] = cell.original
                first_tests.pop(name, None)
                first_failed.pop(name, None)
            for name in homes.keys() & reads.get(cell.original.grade_id, ()):
                first_tests.setdefault(name, cell)
                if cell.original.grade_id in failed and name not in definitions(homes[name].key):
                    first_failed.setdefault(name, cell)
        elif cell.is_code:
            tests = {n: first_failed[n] for n in first_failed if n in _named_by(cell.source)}
            for name in assigned(cell.source).intersection(first_tests):
                if _is_new_version(template, cell, name, homes[name]):
                    tests[name] = first_tests[name]
            for name in sorted(tests):
                version = replace(cell, part_of=homes[name], overrules=True)
                above.setdefault(tests[name], []).append(version)
            names.update(tests)
    return [each for cell in cells for each in (*above.get(cell, ()), cell)], names


def _named_by(source: str) -> frozenset[str]:
    return needs(source) | assigned(source)


def _is_new_version(template: Template, cell: MergedCell, name: str, home: SourceCell) -> bool:
    """Tell whether a cell defines a function again, or types in a variable's value again."""
    if name in definitions(home.key):
        return bool(cell.submitted and real_definitions(cell.submitted, name, template))
    return _is_only_typed_in(cell.source, name)


def _is_only_typed_in(source: str, name: str) -> bool:
    """Tell whether a cell sets a name to a literal and to nothing else, unlike a running total."""
    body = parse(source).body
    nodes = [node for statement in body for node in ast.walk(statement)]
    stores = [n for n in nodes if getattr(n, "id", "") == name and _is_stored(n)]
    setting = [statement for statement in body if name in bound_names(statement)]
    value = getattr(setting[-1], "value", None)
    if value is None or len(stores) > 1:
        return False
    return not any(isinstance(node, ast.Name) for node in ast.walk(value))


def _is_stored(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)
