"""The sizes that vary between a question's cases, and new cases made by changing old ones."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logitlab.questions.question import Case

_SMALL = 40


@dataclass
class Size:
    """One size, such as the number of examples, and every axis that goes with it."""

    words: str
    values: list[int]
    """The value that the size has in each case."""
    axes: list[tuple[str, int]]

    def changed(self, case: Case, by: int) -> Case:
        """The case with this size changed, by dropping entries or repeating them."""
        new = dict(case)
        for name, axis in self.axes:
            length = np.shape(case[name])[axis]
            taken = np.take(new[name], range(length + by), axis, mode="wrap")
            new[name] = taken.tolist() if isinstance(case[name], list) else taken
        return new


def sizes_of(cases: Sequence[Case]) -> list[Size]:
    """Axes whose lengths rise and fall together are one size, named after the largest array."""
    shapes = {name: [_shape(case.get(name)) for case in cases] for name in cases[0]}
    found: dict[tuple[int, ...], Size] = {}
    for name in sorted(shapes, key=lambda name: -len(shapes[name][0])):
        if len({len(shape) for shape in shapes[name]}) > 1:
            continue
        for axis, values in enumerate(zip(*shapes[name], strict=True)):
            what = "entries" if len(shapes[name][0]) == 1 else ("rows", "columns", "layers")[axis]
            steps = tuple(value - values[0] for value in values)
            size = Size(f"the number of {what} of `{name}`", list(values), [])
            if any(steps):
                found.setdefault(steps, size).axes.append((name, axis))
    return list(found.values())


def _shape(value: Any) -> tuple[int, ...]:
    if isinstance(value, list) and all(isinstance(item, int | float) for item in value):
        return (len(value),)
    return value.shape if isinstance(value, np.ndarray) and value.ndim < 4 else ()


def other_value(value: Any) -> Any:
    """Another value of the same kind, or None. Labels stay labels, and a constant column stays."""
    if isinstance(value, float):
        return 1.75 * value + 0.25
    if not (_shape(value) and np.asarray(value).dtype.kind in "fi" and np.size(value)):
        return None
    array = np.asarray(value)
    if set(array.flat) <= {0, 1} or set(array.flat) <= {-1, 1}:
        other = (1 - array) if array.min() >= 0 else -array
    elif array.dtype.kind == "i" and isinstance(value, np.ndarray):
        return None
    else:
        is_kept = (array == 1).all(axis=0) & (array.ndim == 2)
        offsets = np.arange(array.size).reshape(array.shape) % 3
        other = np.where(is_kept, array, -2 * array + offsets)
    return other.tolist() if isinstance(value, list) else other


def variations(examples: Sequence[Case], sizes: list[Size]) -> Iterator[Case]:
    """Small inputs that owe nothing to the hidden cases, those nearest the examples first."""
    examples = [c for c in examples if all(np.prod(_shape(v)) <= _SMALL for v in c.values())]
    for case, scale in itertools.product(examples, (1, 4)):
        for name, value in case.items():
            if (other := other_value(value)) is not None:
                for _ in range(scale - 1):
                    other = other_value(other)
                yield {**case, name: other}
    for by, case, size in itertools.product((1, 2, -1, 5), examples, sizes):
        if all(len(_shape(case.get(name))) > axis for name, axis in size.axes):
            name, axis = size.axes[0]
            if np.shape(case[name])[axis] + by > 0:
                yield size.changed(case, by)
