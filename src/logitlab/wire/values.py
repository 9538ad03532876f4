"""Plain values as MessagePack, with array contents in a separate block of bytes."""

import collections
import datetime
import decimal
import fractions
import functools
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
_NUMPYS = (np.ndarray, np.generic)


def is_custom(value: Any) -> bool:
    """Whether a notebook defined this value's class, whose methods a copy would lose."""
    return type(value).__module__ == "__main__" and not hasattr(value, "_fields")


def _refuse(value: Any) -> list[Any]:
    raise WireError(f"a {type(value).__name__} is not plain data")


def encode(value: Any, refer: Callable[[Any], list[Any]] = _refuse) -> tuple[bytes, bytes]:
    """The structure and array bytes of `value`. `refer` describes whatever is not plain data."""
    return _Encoder(refer).encode(value)


def decode(structure: bytes, arrays: bytes, resolve: Callable[..., Any] = _refuse) -> Any:
    """The value that `encode` was given. Any other input raises `WireError`."""
    try:
        return _Decoder(arrays, resolve).unpack(structure)
    except Exception as error:
        raise WireError(f"not a message: {type(error).__name__}") from error


class _Encoder:
    def __init__(self, refer: Callable[[Any], list[Any]]) -> None:
        self._refer, self._arrays, self._depth = refer, bytearray(), 0

    def encode(self, value: Any) -> tuple[bytes, bytes]:
        try:
            structure = self._pack(value)
        except (ValueError, RecursionError) as error:
            raise WireError(str(error)) from error
        if len(structure) > MAX_STRUCTURE_BYTES:
            raise WireError("the value is too large to send")
        return structure, bytes(self._arrays)

    def _pack(self, item: Any) -> bytes:
        if self._depth > MAX_DEPTH:
            raise WireError("the value is nested too deeply to send")
        self._depth += 1
        packed: bytes = msgpack.Packer(
            default=self._extend, strict_types=True, unicode_errors="replace", buf_size=256
        ).pack(item)
        self._depth -= 1
        return packed

    def _extend(self, item: Any) -> msgpack.ExtType:
        kind: Any = type(item)
        if kind is np.ndarray or (issubclass(kind, _NUMPYS) and not is_custom(item)):
            array = np.asarray(item)
            if header := _array_header(array.dtype, array.shape, kind):
                if len(self._arrays) + array.nbytes > MAX_ARRAY_BYTES:
                    raise WireError("the arrays are too large to send")
                self._arrays += array.tobytes()
                return header
        code, parts = self._take_apart(item)
        if code == _REFERENCE:
            return _reference(*parts)
        return msgpack.ExtType(code, self._pack(parts))

    def _take_apart(self, item: Any) -> tuple[int, list[Any]]:
        kind: Any = type(item)
        if is_custom(item):
            return _REFERENCE, self._refer(item)
        if issubclass(kind, np.ndarray) and item.dtype == object:
            return _OBJECT_ARRAY, [list(item.shape), list(np.asarray(item).flat)]
        if issubclass(kind, tuple) and hasattr(item, "_fields"):
            return _NAMED_TUPLE, [kind.__name__, list(item._fields), list(item)]
        if table := tables.take_apart(item):
            return _TABLE, table
        if (code := _code_of(kind)) is not None:
            return code, _KINDS[code][1](item)
        return _REFERENCE, self._refer(item)


@functools.lru_cache(maxsize=256, typed=True)
def _reference(*parts: str | int) -> msgpack.ExtType:
    return msgpack.ExtType(_REFERENCE, msgpack.packb(parts, unicode_errors="replace"))


@functools.lru_cache(maxsize=256)
def _code_of(kind: type) -> int | None:
    return next((code for code, row in enumerate(_KINDS) if issubclass(kind, row[0])), None)


@functools.lru_cache(maxsize=1024)
def _array_header(dtype: Any, shape: tuple[int, ...], kind: type) -> msgpack.ExtType | None:
    """None unless an array like this is nothing but its bytes."""
    if not _DTYPE.fullmatch(dtype.str):
        return None
    form = 2 if issubclass(kind, np.matrix) else int(issubclass(kind, np.ndarray))
    return msgpack.ExtType(_ARRAY, msgpack.packb([dtype.str, shape, form]))


@functools.lru_cache(maxsize=1024)
def _read_header(header: bytes) -> tuple[Any, tuple[int, ...], int]:
    dtype, shape, form = _list(msgpack.unpackb(header))
    if len(header) > 256 or not _DTYPE.fullmatch(dtype):
        raise WireError("not a plain array")
    return np.dtype(dtype), tuple(_checked(shape)), form


class _Decoder:
    def __init__(self, arrays: bytes, resolve: Callable[..., Any]) -> None:
        self._arrays, self._resolve, self._offset, self._depth = arrays, resolve, 0, 0

    def unpack(self, data: bytes) -> Any:
        if self._depth > MAX_DEPTH:
            raise WireError("nested too deeply")
        self._depth += 1
        value = msgpack.unpackb(data, ext_hook=self._build, strict_map_key=False)
        self._depth -= 1
        return value

    def _build(self, code: int, payload: bytes) -> Any:
        if code == _ARRAY:
            dtype, shape, form = _read_header(payload)
            array = np.ndarray(shape, dtype, self._arrays, self._offset).copy()
            self._offset += array.nbytes
            return array.view(np.matrix) if form == 2 else array if form else array[()]
        parts = _list(self.unpack(payload))
        if code == _REFERENCE:
            return self._resolve(*parts)
        if code == _OBJECT_ARRAY:
            return np.fromiter(_list(parts[1]), object).reshape(_checked(parts[0]))
        if code == _NAMED_TUPLE:
            return _named_tuple(*parts)
        if code == _TABLE:
            return tables.build(*parts)
        _, take_apart, make = _KINDS[code]
        return make(*(map(_list, parts) if take_apart in (_listed, _pairs) else parts))


def _checked(shape: list[int]) -> list[int]:
    sizes_fit = all(type(size) is int and 0 <= size <= MAX_ARRAY_BYTES for size in _list(shape))
    if len(shape) > 32 or not sizes_fit or math.prod(max(n, 1) for n in shape) > MAX_ARRAY_BYTES:
        raise WireError("not a shape")
    return shape
