"""pandas' and SciPy's containers as plain parts. Neither library is imported until it is needed."""

import re
import sys
from typing import Any

import numpy as np

MAX_LENGTH = 64 << 20
_DTYPE = re.compile(
    r"str|string|boolean|U?Int(8|16|32|64)|Float(32|64)|period\[[\w-]{1,10}\]"
    r"|interval\[[\w\[\], /]{1,60}\]|datetime64\[\w{1,2}, [\w/+:-]{1,40}\]"
)


def take_apart(item: Any) -> list[Any] | None:
    """A kind's name and its parts, or None if this is nothing of theirs that can be sent."""
    package = type(item).__module__.partition(".")[0]
    if package == "scipy" and "scipy.sparse" in sys.modules:
        return _sparse_parts(item) if sys.modules["scipy.sparse"].issparse(item) else None
    return _pandas_parts(item) if package == "pandas" else None


def _sparse_parts(item: Any) -> list[Any]:
    is_matrix = isinstance(item, sys.modules["scipy.sparse"].spmatrix)
    if item.format in ("csr", "csc"):
        return ["sparse", item.format, is_matrix, item.shape, item.data, item.indices, item.indptr]
    item = item.tocoo()
    return ["sparse", "coo", is_matrix, item.shape, item.data, item.row, item.col]


def _pandas_parts(item: Any) -> list[Any] | None:
    import pandas as pd

    if isinstance(item, pd.DataFrame):
        return ["frame", item.index, item.columns, [_values(c) for _, c in item.items()]]
    if isinstance(item, pd.Series):
        return ["series", item.index, item.name, _values(item)]
    if isinstance(item, pd.RangeIndex):
        return ["range", item.start, item.stop, item.step, item.name]
    if isinstance(item, pd.MultiIndex):
        return ["levels", [item.get_level_values(level) for level in range(item.nlevels)]]
    if isinstance(item, pd.Index):
        return ["index", item.name, _values(item)]
    if isinstance(item, pd.Categorical):
        return ["categories", item.codes, item.categories, bool(item.ordered)]
    if isinstance(item, pd.api.extensions.ExtensionArray):
        name = str(item.dtype)
        return ["array", list(item), name if _DTYPE.fullmatch(name) else None]
    if isinstance(item, pd.Interval):
        return ["interval", item.left, item.right, item.closed]
    if isinstance(item, pd.Period):
        return ["period", item.ordinal, item.freqstr]
    return ["missing", item is pd.NaT] if item is pd.NA or item is pd.NaT else None


def _values(column: Any) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def build(kind: str, *parts: Any) -> Any:
    """What `take_apart` was given. Nothing that it makes is much larger than its parts."""
    if kind == "sparse":
        return _build_sparse(*parts)
    import pandas as pd

    column = np.ndarray | pd.api.extensions.ExtensionArray
    match [kind, *parts]:
        case ["frame", pd.Index() as index, pd.Index() as names, list(columns)]:
            series = [build("series", index, None, values) for values in columns]
            frame = pd.DataFrame(dict(enumerate(series)), index=index)
            frame.columns = names
            return frame
        case ["series", pd.Index() as index, name, values] if isinstance(values, column):
            if np.shape(values) == (len(index),):
                return pd.Series(values, index, values.dtype, name)
        case ["range", int(start), int(stop), int(step), name]:
            if len(range(start, stop, step)) <= MAX_LENGTH:
                return pd.RangeIndex(start, stop, step, name=name)
        case ["levels", list(levels)] if not any(isinstance(n, pd.RangeIndex) for n in levels):
            return pd.MultiIndex.from_arrays([_must_be(level, pd.Index) for level in levels])
        case ["index", name, values] if isinstance(values, column):
            return pd.Index(values, values.dtype, name=name, tupleize_cols=False)
        case ["categories", np.ndarray() as codes, pd.Index() as names, bool(ordered)]:
            return pd.Categorical.from_codes(codes, names, ordered)
        case ["array", list(items), None]:
            return np.fromiter(items, object)
        case ["array", list(items), str(name)] if _DTYPE.fullmatch(name):
            return pd.array(items, dtype=name)
        case ["interval", left, right, str(closed)]:
            return pd.Interval(left, right, closed)
        case ["period", int(ordinal), str(frequency)] if len(frequency) < 12:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case ["missing", bool(is_time)]:
            return pd.NaT if is_time else pd.NA
    raise ValueError("not a table")


def _must_be(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"not a {kind.__name__}")
    return value


def _build_sparse(form: str, is_matrix: bool, shape: tuple[int, ...], *arrays: Any) -> Any:
    import scipy.sparse

    data, first, second = (_must_be(array, np.ndarray) for array in arrays)
    if form not in ("csr", "csc", "coo") or max(_must_be(shape, tuple)) > MAX_LENGTH:
        raise ValueError("not a sparse matrix")
    make = getattr(scipy.sparse, f"{form}_{'matrix' if is_matrix else 'array'}")
    if form == "coo":
        return make((data, (first, second)[-len(shape) :]), shape=shape)
    matrix = make((data, first, second), shape=shape)
    matrix.check_format(full_check=True)  # SciPy's compiled code trusts the indices.
    return matrix
