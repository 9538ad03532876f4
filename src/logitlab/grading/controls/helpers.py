"""The helpers that a plain test calls: the instructor's functions, libraries' and Python's own."""

import ast
import builtins
import re
from collections.abc import Collection, Iterable

from logitlab.model.assignment import Role, SourceCell, Template
from logitlab.pysource.names import assigned, definitions, imports
from logitlab.pysource.parsing import Import, bound_names, parse

_DOTTED = re.compile(r"\w+(\.\w+)*")


class Helpers:
    """The helpers that one test calls. A module that students edit holds no helper."""

    def __init__(self, template: Template, test: SourceCell, editable: Collection[str]) -> None:
        self._declared: dict[str, ast.stmt] = {}
        """The instructor's last import or definition of each name."""
        theirs = set[str]()
        for cell in template.cells[: template.cells.index(test) + 1]:
            source = cell.key if cell.is_code else ""
            if cell.role in (Role.ANSWER, Role.FREE):
                theirs |= assigned(source)
            for statement in parse(source).body if cell.role is not Role.ANSWER else ():
                text = ast.unparse(statement)
                if isinstance(statement, Import) or definitions(text):
                    self._declared |= dict.fromkeys(bound_names(statement), statement)
                if any(name.replace(".", "/") + ".py" in editable for name in imports(text)):
                    theirs.update(bound_names(statement))
        self.reads: set[str] = set()
        """Every name that the test uses, itself or through a function of the notebook's."""
        called, pending = set[str](), list(parse(test.source).body)
        while pending:
            for node in ast.walk(pending.pop()):
                if isinstance(node, ast.Call):
                    called.add(ast.unparse(node.func))
                elif isinstance(node, ast.Name) and node.id not in self.reads:
                    self.reads.add(node.id)
                    pending += [self._declared[node.id]] if node.id in self._declared else []
        roots = (self._declared.keys() | vars(builtins).keys()) - theirs
        self.called = sorted(n for n in called if _DOTTED.fullmatch(n) and _root(n) in roots)

    def restoring(self, names: Iterable[str]) -> str:
        """Return code that gives these names back to their owners."""
        return "\n".join(
            ast.unparse(self._declared[root])
            if root in self._declared
            else f"{root} = 0; del {root}"
            for root in sorted(set(map(_root, names)))
        )


def _root(name: str) -> str:
    return name.partition(".")[0]
