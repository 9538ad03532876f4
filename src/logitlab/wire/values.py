"""Plain values as MessagePack, with array contents in a separate block of bytes."""

import collections
import datetime
import decimal
import fractions
import math
import re
from collections.abc import Callable
from typing import Any

import msgpack
import numpy as np

from logitlab.wire import tables

# One byte of structure can decode to a 64-byte object, so structure gets the tighter limit.
MAX_STRUCTURE_BYTES = 4 << 20
MAX_ARRAY_BYTES = 64 << 20
MAX_DEPTH = 32

_DTYPE = re.compile(r"[<>|](?:[biufc]\d{1,2}|[US][1-9]\d{0,4}|[Mm]8\[\w{1,3}\])")


class WireError(Exception):
    """A value cannot be sent, or bytes are not a message."""


def _list(value: Any) -> list[Any]:
    """Only a real list may be expanded: a range of 10**18 numbers is tiny on the wire."""
    if type(value) is not list:
        raise WireError("not a list")
    return value


def _fraction(top: int, bottom: int) -> fractions.Fraction:
    if max(top.bit_length(), bottom.bit_length()) > 100_000:
        raise WireError("too many digits to reduce promptly")
    return fractions.Fraction(top, bottom)


def _decimal(text: str) -> decimal.Decimal:
    return decimal.Context(prec=10_000, Emax=10_000, Emin=-10_000).create_decimal(text)


def _named_tuple(name: str, fields: list[str], items: list[Any]) -> Any:
    if len(_list(fields)) > 255:
        raise WireError("too many fields")
    return collections.namedtuple(name, fields, rename=True)(*_list(items))


def _pairs(mapping: Any) -> list[Any]:
    return [[list(pair) for pair in mapping.items()]]


def _listed(items: Any) -> list[Any]:
    return [list(items)]


def _dated(kind: Any) -> tuple[type, Callable[[Any], list[Any]], Callable[..., Any]]:
    return kind, lambda value: [value.isoformat()], kind.fromisoformat


# Each row is a type, how to take it apart and how to build it. A subclass comes before its base.
_KINDS: list[tuple[type, Callable[[Any], list[Any]], Callable[..., Any]]] = [
    (tuple, _listed, tuple),
    (set, _listed, set),
    (frozenset, _listed, frozenset),
    (collections.deque, _listed, collections.deque),
    (collections.Counter, _pairs, lambda pairs: collections.Counter(dict(pairs))),
    (collections.OrderedDict, _pairs, collections.OrderedDict),
    (dict, _pairs, dict),
    (list, _listed, list),
    (type({}.keys()), _listed, lambda keys: dict.fromkeys(keys).keys()),
    (int, lambda value: [hex(value)], lambda text: int(text, 16)),
    (float, lambda value: [float(value)], float),
    (str, lambda value: [str.__str__(value)], str.__str__),
    (complex, lambda value: [value.real, value.imag], complex),
    (range, lambda value: [value.start, value.stop, value.step], range),
    (slice, lambda value: [value.start, value.stop, value.step], slice),
    (fractions.Fraction, lambda value: [value.numerator, value.denominator], _fraction),
    (decimal.Decimal, lambda value: [str(value)], _decimal),
    _dated(datetime.datetime),
    _dated(datetime.date),
    (datetime.timedelta, lambda v: [v.days, v.seconds, v.microseconds], datetime.timedelta),
]
_ARRAY, _OBJECT_ARRAY, _NAMED_TUPLE, _REFERENCE, _TABLE = range(100, 105)


def is_custom(value: Any) -> bool:
    """Whether a notebook defined this value's class, whose methods a copy would lose."""
    return type(value).__module__ == "__main__" and not hasattr(value, "_fields")


def _refuse(value: Any) -> list[Any]:
    raise WireError(f"a {type(value).__name__} is not plain data")


def encode(value: Any, refer: Callable[[Any], list[Any]] = _refuse) -> tuple[bytes, bytes]:
    """The structure and array bytes of `value`. `refer` describes whatever is not plain data."""
    arrays = bytearray()

    def take_apart(item: Any) -> tuple[int, list[Any]]:
        if type(item) is not np.ndarray:
            if is_custom(item):
                return _REFERENCE, refer(item)
            if table := tables.take_apart(item):
                return _TABLE, table
        if isinstance(item, np.ndarray | np.generic):
            array = np.asarray(item)
            if array.dtype == object:
                return _OBJECT_ARRAY, [list(array.shape), list(array.flat)]
            if _DTYPE.fullmatch(array.dtype.str):
                if len(arrays) + array.nbytes > MAX_ARRAY_BYTES:
                    raise WireError("the arrays are too large to send")
                arrays.extend(array.tobytes())
                form = 2 if isinstance(item, np.matrix) else int(isinstance(item, np.ndarray))
                return _ARRAY, [array.dtype.str, list(array.shape), form]
        if isinstance(item, tuple) and hasattr(item, "_fields"):
            return _NAMED_TUPLE, [type(item).__name__, list(item._fields), list(item)]
        for code, (kind, parts, _) in enumerate(_KINDS):
            if isinstance(item, kind):
                return code, parts(item)
        return _REFERENCE, refer(item)

    def pack(item: Any, depth: int) -> bytes:
        def extend(inner: Any) -> msgpack.ExtType:
            code, parts = take_apart(inner)
            return msgpack.ExtType(code, pack(parts, depth + 1))

        if depth > MAX_DEPTH:
            raise WireError("the value is nested too deeply to send")
        packer = msgpack.Packer(
            default=extend, strict_types=True, unicode_errors="replace", buf_size=256
        )
        packed: bytes = packer.pack(item)
        return packed

    try:
        structure = pack(value, 0)
    except (ValueError, RecursionError) as error:
        raise WireError(str(error)) from error
    if len(structure) > MAX_STRUCTURE_BYTES:
        raise WireError("the value is too large to send")
    return structure, bytes(arrays)


def decode(structure: bytes, arrays: bytes, resolve: Callable[..., Any] = _refuse) -> Any:
    """The value that `encode` was given. Any other input raises `WireError`."""
    offset = 0

    def array(dtype: str, shape: list[int], form: int) -> Any:
        nonlocal offset
        if not _DTYPE.fullmatch(dtype):
            raise WireError("not a plain array")
        flat = np.frombuffer(arrays, dtype, math.prod(_checked(shape)), offset)
        offset += flat.nbytes
        result = flat.reshape(shape).copy()
        return result.view(np.matrix) if form == 2 else result if form else result[()]

    def unpack(data: bytes, depth: int) -> Any:
        def build(code: int, payload: bytes) -> Any:
            parts = _list(unpack(payload, depth + 1))
            if code == _ARRAY:
                return array(*parts)
            if code == _OBJECT_ARRAY:
                return np.fromiter(_list(parts[1]), object).reshape(_checked(parts[0]))
            if code == _NAMED_TUPLE:
                return _named_tuple(*parts)
            if code == _TABLE:
                return tables.build(*parts)
            if code == _REFERENCE:
                return resolve(*parts)
            _, take_apart, make = _KINDS[code]
            return make(*(map(_list, parts) if take_apart in (_listed, _pairs) else parts))

        if depth > MAX_DEPTH:
            raise WireError("nested too deeply")
        return msgpack.unpackb(data, ext_hook=build, strict_map_key=False)

    try:
        return unpack(structure, 0)
    except Exception as error:
        raise WireError(f"not a message: {type(error).__name__}") from error


def _checked(shape: list[int]) -> list[int]:
    sizes_fit = all(type(size) is int and 0 <= size <= MAX_ARRAY_BYTES for size in _list(shape))
    if len(shape) > 32 or not sizes_fit or math.prod(max(n, 1) for n in shape) > MAX_ARRAY_BYTES:
        raise WireError("not a shape")
    return shape
