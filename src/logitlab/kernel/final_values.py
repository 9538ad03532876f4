"""A cell's final value, read alike in the judge and in a student's process."""

import numbers
from typing import Any

import numpy as np


def final_value(value: Any) -> float | bool | None:
    """A cell's final value if it is a number, which then counts as its score."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if not isinstance(value, numbers.Real):
        return None
    number: Any = value  # It may be too large for a float.
    return float(max(min(number, 1e300), -1e300))
