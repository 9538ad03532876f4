import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logitlab.questions import Close, Mismatch

vectors = st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=6).map(np.array)


@given(vectors)
def test_a_vector_may_come_in_any_flat_form(vector):
    for form in (
        vector.tolist(),
        tuple(vector),
        vector[:, None],
        vector[None],
        vector.astype(np.longdouble),
    ):
        assert Close()(form, vector) is None


@given(vectors, st.integers(0, 5), st.sampled_from([np.nan, np.inf, 3e6]))
def test_one_wrong_entry_is_a_mismatch(vector, at, wrong):
    changed = vector.copy()
    changed[at % len(vector)] = wrong
    with pytest.raises(Mismatch):
        Close()(changed, vector)


@pytest.mark.parametrize(
    ("actual", "expected", "fault"),
    [
        (None, 1.0, "type"),
        ("1.0", 1.0, "type"),
        (1.0, np.ones(3), "shape"),
        (np.ones((2, 2)), np.ones(4), "shape"),
        (np.ones((3, 2)), np.ones((2, 3)), "shape"),
        ((1,), (1, 2), "type"),
        (5.0, np.inf, "values"),
    ],
)
def test_type_comes_before_shape_and_shape_before_values(actual, expected, fault):
    with pytest.raises(Mismatch) as caught:
        Close()(actual, expected)
    assert caught.value.fault == fault


@pytest.mark.parametrize("count", [1234567, 20240131, 25**25])
def test_a_whole_number_must_be_exact(count):
    for right in (count, float(count), [count]):
        Close()(right, count)
    with pytest.raises(Mismatch):
        Close()(count + 1, count)
    Close(rtol=0.01)(count + 1, count)
