"""Comparing and showing DataFrames, Series and sparse matrices, with pandas optional."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from logitlab.questions.faults import Fault, Mismatch

Compare = Callable[[Any, Any], None]
_MAX_DENSE = 4_000_000


def is_frame(value: Any) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def is_series(value: Any) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].Series)


def is_sparse(value: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def is_table(value: Any) -> bool:
    return is_frame(value) or is_series(value) or is_sparse(value)


def dense(value: Any) -> Any:
    """A sparse matrix as an array if it is small enough, and anything else as it is."""
    return value.toarray() if is_sparse(value) and np.prod(value.shape) <= _MAX_DENSE else value


def compare_tables(actual: Any, expected: Any, numbers: Compare, any_order: bool) -> None:
    """Compare columns by name, and row labels too unless the key's are only row numbers."""
    import pandas as pd

    has_labels = any(expected.index.names) or expected.index.dtype.kind not in "iu"
    if is_series(expected) and is_frame(actual) and actual.shape[1] == 1:
        actual = actual.iloc[:, 0]
    if is_series(expected) and not has_labels and isinstance(actual, list | np.ndarray):
        is_flat = np.size(actual) == max(np.shape(actual), default=1)
        actual = pd.Series(np.ravel(actual) if isinstance(actual, np.ndarray) else actual)
        if not is_flat:
            raise Mismatch(Fault.SHAPE)
    if is_series(expected) and has_labels and isinstance(actual, dict):
        actual = pd.Series(actual)
    if not (is_frame(actual) if is_frame(expected) else is_series(actual)):
        raise Mismatch(Fault.TYPE)
    if is_frame(expected) and not actual.columns.equals(expected.columns):
        if len(actual.columns) != len(expected.columns) or set(actual) != set(expected):
            raise Mismatch(Fault.SHAPE, "It does not have the right columns.")
        actual = actual[expected.columns]
    if len(actual) != len(expected):
        raise Mismatch(Fault.SHAPE, "It has the wrong number of rows.")
    sides = [_columns(table, has_labels, any_order) for table in (actual, expected)]
    if len(sides[0]) != len(sides[1]):
        raise Mismatch(Fault.SHAPE, "Its row labels have the wrong number of levels.")
    for (name, ours), (_, theirs) in zip(sides[1], sides[0], strict=True):
        try:
            _compare_column(theirs, ours, numbers)
        except Mismatch:
            detail = name and f"The first difference is in {name}."
            if theirs.dtype != ours.dtype and ours.dtype.kind not in "biuf":
                detail += f" Yours holds {theirs.dtype}, not {ours.dtype}."
            raise Mismatch(Fault.VALUES, detail.strip()) from None


def _columns(table: Any, has_labels: bool, any_order: bool) -> list[tuple[str, Any]]:
    """The row labels if they count, and then the columns, each with what to call it."""
    import pandas as pd

    levels = range(table.index.nlevels if has_labels else 0)
    found = [("the row labels", table.index.get_level_values(level)) for level in levels]
    if is_frame(table):
        found += [(f"the column {name!r}", column) for name, column in table.items()]
    else:
        found.append(("", table))
    found = [(name, pd.Series(column.array)) for name, column in found]
    if any_order and found:
        order = np.lexsort([_sort_key(column) for _, column in reversed(found)])
        found = [(name, column.iloc[order]) for name, column in found]
    return found


def _sort_key(column: Any) -> Any:
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan).astype(np.float32)
    return np.array([str(value) for value in column])


def _compare_column(actual: Any, expected: Any, numbers: Compare) -> None:
    missing = expected.isna().to_numpy()
    if not np.array_equal(actual.isna().to_numpy(), missing):
        raise Mismatch(Fault.VALUES)
    theirs, ours = (column.to_numpy(object)[~missing] for column in (actual, expected))
    if expected.dtype.kind in "biuf":
        numbers(theirs, ours)
    elif not all(np.array_equal(a, b) for a, b in zip(theirs, ours, strict=True)):
        raise Mismatch(Fault.VALUES)


def compare_sparse(actual: Any, expected: Any, numbers: Compare) -> None:
    """Compare with a sparse matrix, accepting any sparse format or a dense array."""
    if not (is_sparse(actual) or isinstance(actual, np.ndarray)):
        raise Mismatch(Fault.TYPE)
    if actual.shape != expected.shape:
        raise Mismatch(Fault.SHAPE)
    theirs, ours = (sys.modules["scipy.sparse"].csr_array(m) for m in (actual, expected))
    places = ((theirs != 0) + (ours != 0)).nonzero()
    if len(places[0]):
        numbers(np.ravel(theirs[places]), np.ravel(ours[places]))


def show_table(table: Any) -> str:
    kind = "a DataFrame" if is_frame(table) else "a Series"
    frame = table if is_frame(table) else table.to_frame("" if table.name is None else table.name)
    if frame.empty:
        return f"{kind} of shape {table.shape}"
    lines = frame.to_string(max_rows=8, max_cols=8, max_colwidth=36).split("\n")
    size = f" of shape {table.shape}" if max(frame.shape) > 8 else ""
    return "\n".join([f"{kind}{size}", *(f"    {line.rstrip()}" for line in lines if line.strip())])
