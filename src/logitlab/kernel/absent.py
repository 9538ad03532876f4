"""A placeholder for a library that a student imports but that is not installed.

Only code that really uses it then fails: not the rest of the import, an annotation or a decorator.
"""

import ast
import types
from collections.abc import Iterator
from typing import Any


class Absent:
    def __init__(self, library: str) -> None:
        self.__library = library

    def __getattr__(self, name: str) -> "Absent":
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __getitem__(self, other: object) -> "Absent":
        return self

    __or__ = __ror__ = __getitem__

    def __iter__(self) -> Iterator[Any]:
        yield from self()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], types.FunctionType):
            return args[0]
        raise ModuleNotFoundError(f"No module named {self.__library!r}", name=self.__library)


def imported_names(statement: ast.stmt | None) -> list[str]:
    """Return the names that a statement binds, if it is an import."""
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return []
    return [(alias.asname or alias.name).partition(".")[0] for alias in statement.names]


def one_by_one(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield the same statements, with `import a, b` as two."""
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from (ast.copy_location(ast.Import([a]), statement) for a in statement.names)
        else:
            yield statement
