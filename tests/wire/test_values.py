import pickle

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from logitlab.wire.values import WireError, decode, encode

atoms = (st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()) | (
    st.binary() | st.fractions() | st.complex_numbers(allow_nan=False) | st.dates()
)
values = st.recursive(
    atoms,
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(atoms, inner) | st.sets(atoms)
    ),
    max_leaves=12,
)


@given(values)
def test_plain_data_comes_back_equal_and_of_the_same_type(value):
    copy = decode(*encode(value))
    assert (copy, type(copy)) == (value, type(value))


@given(
    arrays.arrays(
        arrays.floating_dtypes() | arrays.integer_dtypes() | arrays.boolean_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_arrays_keep_their_shape_and_type_and_can_be_written_to(array):
    copy = decode(*encode(array))
    np.testing.assert_array_equal(copy, array, strict=True)
    assert copy.flags.writeable


extensions = st.recursive(
    st.none() | st.integers(-(2**63), 2**63) | st.text(max_size=6) | st.sampled_from(["<f8", "|O"]),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.builds(
            lambda code, parts: msgpack.ExtType(code, msgpack.packb(parts)),
            st.integers(0, 21) | st.integers(100, 104),
            st.lists(inner, max_size=4),
        )
    ),
)


@given(st.binary(max_size=60) | extensions.map(msgpack.packb), st.binary(max_size=32))
def test_any_bytes_are_plain_data_or_refused(structure, block):
    try:
        value = decode(structure, block)
    except WireError:
        return
    assert not callable(value)


def test_a_pickle_is_not_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(WireError):
        decode(pickle.dumps(Payload()), b"")
    assert not (tmp_path / "ran").exists()


def test_what_is_too_deep_or_too_large_is_refused():
    nested = ()
    for _ in range(100):
        nested = (nested,)
    for value in (nested, "x" * (5 << 20), np.zeros(9 << 20)):
        with pytest.raises(WireError):
            encode(value)
