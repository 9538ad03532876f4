"""The shell's compiler, which may be handed a cell's code ready made."""

import ast
import marshal
from types import CodeType

from IPython.core.compilerop import CachingCompiler

from logitlab.kernel.compiling import as_run
from logitlab.wire.failures import CELL_PREFIX


class Compiler(CachingCompiler):
    """Gives IPython an empty tree for a cell whose code is `ready`, which the shell then runs."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._cells, self._usual_flags = 0, self.flags
        self.prefix = CELL_PREFIX
        self.ready: dict[str, list[CodeType]] = {}
        """By file name."""
        self._offered: dict[str, bytes] = {}

    def offer(self, source: str, code: bytes) -> None:
        """The code is used if IPython's transformers leave the cell as it is."""
        self._offered = {as_run(source): code} if code and self.flags == self._usual_flags else {}

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        if code := self._offered.pop(transformed_code, None):
            parts = marshal.loads(code)
            self.ready[parts[0].co_filename] = parts
            return str(parts[0].co_filename)
        self._cells += 1
        return f"{self.prefix}{self._cells}>"

    def ast_parse(self, source: str, filename: str = "", symbol: str = "exec") -> ast.AST:
        if filename in self.ready:
            return ast.Module([], [])
        return super().ast_parse(source, filename, symbol)
