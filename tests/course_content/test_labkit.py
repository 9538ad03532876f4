"""The given optimiser and the filling in of a grid, on problems that the notebooks do not have."""

import labkit
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checks import cases, key


def fitted_cost(X, y, lam):
    def objective(theta):
        return key.cost_reg(theta, X, y, lam), key.gradient_reg(theta, X, y, lam)

    return objective(labkit.minimise(objective, X, lam, tolerance=1e-4))[0]


@settings(max_examples=30)
@given(st.lists(st.integers(-4, 4), min_size=4, max_size=4), st.sampled_from([None, 0, 1, 3]))
def test_the_fit_depends_on_neither_units_nor_a_repeated_or_empty_column(powers, copies):
    features, y = cases.data("penguins")
    scaled = features * 10.0 ** np.array(powers)
    if copies is not None:
        scaled = np.column_stack([scaled, copies * scaled[:, 0]])
    best = fitted_cost(labkit.with_ones(features), y, 0)
    assert fitted_cost(labkit.with_ones(scaled), y, 0) == pytest.approx(best, abs=1e-3)


@settings(max_examples=20)
@given(st.integers(8, 30), st.integers(8, 30), st.integers(0, 99))
def test_a_coarse_grid_is_filled_in_with_the_true_scores(across, down, seed):
    theta = np.random.default_rng(seed).normal(size=28)

    def scores(u, v):
        x1, x2 = np.meshgrid(u, v)
        return (key.map_feature(x1.ravel(), x2.ravel()) @ theta).reshape(x1.shape)

    u, v = np.linspace(-1, 2, across), np.linspace(1, 0, down) ** 2
    fine_u, fine_v, fine = labkit._finer(u, v, scores(u, v))
    assert fine.shape == (120, 120)
    np.testing.assert_allclose(fine, scores(fine_u, fine_v), atol=1e-6)
    for others in (np.sign(scores(u, v) - np.median(scores(u, v))), scores(u, v) * np.nan):
        assert labkit._finer(u, v, others)[2] is others
