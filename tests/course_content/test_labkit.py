"""What labkit says about a fit, and what it draws, on problems that the notebooks do not have."""

import math

import labkit
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.optimize import minimize

from checks import cases, key

LABELS = ("x1", "x2", "yes", "no")


def right(theta, X, y, lam):
    return key.cost_reg(theta, X, y, lam), key.gradient_reg(theta, X, y, lam)


def naive(theta, X, y, lam):
    h = 1 / (1 + np.exp(-X @ theta))
    cost = -np.mean(y * np.log(h) + (1 - y) * np.log(1 - h))
    return cost, X.T @ (h - y) / len(y)


def with_math(theta, X, y, lam):
    h = np.array([1 / (1 + math.exp(-score)) for score in X @ theta])
    charges = [-math.log(p if label else 1 - p) for p, label in zip(h, y, strict=True)]
    return np.mean(charges), X.T @ (h - y) / len(y)


def fit(function, X, y, lam=0, **options):
    """Fit as the notebooks do, and return SciPy's result and the causes of failure."""

    def objective(theta):
        return function(theta, X, y, lam)

    start = np.zeros(X.shape[1])
    result = minimize(labkit.tidied(objective), start, jac=True, method="BFGS", options=options)
    with labkit.watching_fits() as failures:
        labkit.report_fit(result, objective, X, lam)
    return result, failures


def penguins(unit=1):
    features, y = cases.data("penguins")
    return labkit.with_ones(features / unit), y


def dogs():
    tests, y = cases.data("leishmaniosis")
    return key.map_feature(*tests.T), y


@pytest.mark.parametrize("function", [right, naive, with_math])
@pytest.mark.parametrize("unit", [0.1, 1, 1000])
def test_a_cost_that_overflows_on_raw_features_is_still_fitted(function, unit, capsys):
    result, _ = fit(function, *penguins(unit))
    assert result.fun == pytest.approx(0.2406, abs=1e-4)
    assert capsys.readouterr().out == ""


def test_a_repeated_or_empty_column_is_no_failure(capsys):
    X, y = penguins()
    fit(right, np.column_stack([X, X[:, 1], np.zeros(len(y))]), y)
    assert capsys.readouterr().out == ""


def test_a_loss_of_precision_at_the_minimum_is_no_failure(capsys):
    result, _ = fit(right, *dogs(), lam=1, gtol=0)
    assert "precision loss" in result.message
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("lam", [0, 1, 10, 100])
@pytest.mark.parametrize("shorten", [lambda cost: round(cost, 6), np.float32])
def test_a_cost_with_fewer_digits_is_no_failure(shorten, lam):
    def shortened(*arguments):
        cost, gradient = right(*arguments)
        return shorten(cost), gradient

    _, failures = fit(shortened, *dogs(), lam)
    assert failures == []


def test_a_stall_far_from_the_minimum_is_a_failure():
    def rounded(*arguments):
        cost, gradient = naive(*arguments)
        return round(cost, 6), gradient

    result, (cause,) = fit(rounded, *penguins())
    assert result.fun > 0.6
    assert "BFGS stalled" in cause


def test_the_iteration_limit_is_named_and_is_no_failure(capsys):
    _, failures = fit(right, *dogs(), maxiter=40)
    assert failures == []
    assert "λ = 0 stopped after 40 iterations, which is the limit" in capsys.readouterr().out


def test_a_stop_where_the_cost_overflows_is_named_and_is_no_failure(capsys):
    X, y = dogs()
    _, failures = fit(naive, X, 1 - y)
    assert failures == []
    assert "the scores grew too large" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda cost, gradient: (cost, -gradient), "not the slope of your cost"),
        (lambda cost, gradient: (cost, 0 * gradient), "not the slope of your cost"),
        (lambda cost, gradient: (round(cost, 2), gradient), "rounded"),
        (lambda cost, gradient: (-cost, gradient), "negative"),
        (lambda cost, gradient: (np.nan, gradient), "nan or infinite"),
        (lambda cost, gradient: (cost, np.inf + gradient), "nan or infinite"),
    ],
)
def test_a_failed_fit_gives_its_cause_in_one_line(spoil, cause, capsys):
    fit(lambda *arguments: spoil(*right(*arguments)), *dogs(), lam=1)
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("The fit for λ = 1 failed: ") and cause in line


@pytest.mark.parametrize(
    ("pair", "cause"),
    [((None, np.ones(28)), "cost is None"), ((1.0, np.ones(3)), "gradient has size 3 instead")],
)
def test_a_result_that_scipy_cannot_use_is_explained(pair, cause):
    with pytest.raises(labkit.CheckFailed, match=cause):
        fit(lambda *_: pair, *dogs())


def test_a_grid_is_drawn_as_it_is_given(monkeypatch):
    handed_over, contours = [], []
    monkeypatch.setattr(
        "builtins.__logitlab_picture__", lambda *call: handed_over.append(call[2]), raising=False
    )
    monkeypatch.setattr("matplotlib.axes.Axes.contour", lambda _, *a, **__: contours.append(a))
    u, v = np.linspace(-1, 1, 12), np.linspace(-1, 1, 11)
    scores = u**2 + v[:, None] ** 2 - 1 / 3
    labkit.plot_grid(*cases.data("microchips"), LABELS, "A circle", u, v, scores)
    (arguments,) = handed_over
    figure = Figure()
    labkit._scatter.backdrop(figure, arguments[0])
    labkit._scatter.draw(figure, *arguments)
    np.testing.assert_equal(contours, [(u, v, scores, [0])])
