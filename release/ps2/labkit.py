"""Plots, visible checks and an optimiser for the notebooks. Keep this file beside the notebook.

You do not need to read it, and changes to it are not used in grading.
"""

import builtins
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polygrid2d
from numpy.typing import NDArray
from scipy.optimize import minimize

Array = NDArray[np.float64]
Labels = tuple[str, str, str, str]
"""What to call the two axes, the positive class and the negative class."""

_BLUE, _ORANGE, _GREEN = "#1f5fa8", "#d97706", "#1d6f42"


def load(path: str) -> tuple[Array, Array]:
    """The features and the labels of a CSV file whose last column is the label."""
    table = np.loadtxt(path, delimiter=",", encoding="utf-8-sig")
    return table[:, :-1], table[:, -1]


def with_ones(features: Array) -> Array:
    """The same rows, with a column of ones in front."""
    return np.column_stack([np.ones(len(features)), features])


def number(value: Any) -> float:
    """A float, from a number or from an array with one element."""
    return float(np.asarray(value, float).item())


def vector(value: Any) -> Array:
    """A one-dimensional array, from a list, a row or a column."""
    return np.asarray(value, float).ravel()


def bfgs(
    objective: Callable[[Array], Any], X: Array, lam: float = 0, tolerance: float = 1e-7
) -> Array:
    """Minimise from zero with SciPy's BFGS. `objective(theta)` gives the cost and the gradient."""

    def tidied(theta: Array) -> tuple[float, Array]:
        cost, gradient = objective(theta.copy())
        cost = number(cost)
        return cost if np.isfinite(cost) else 1e10, vector(gradient)

    # A first guess at the curvature saves most iterations, whatever the scale of the features.
    m, n = X.shape
    guess = np.linalg.inv((X.T @ X / 4 + (lam + 1e-3) * np.eye(n)) / m)
    options = {"maxiter": 1500, "gtol": tolerance, "hess_inv0": (guess + guess.T) / 2}
    with np.errstate(all="ignore"):
        return vector(minimize(tidied, np.zeros(n), jac=True, method="BFGS", options=options).x)


def check(what: str, actual: Any, expected: Any) -> None:
    """Say that `actual` is `expected` to about four digits, or raise an error that says how not."""
    if problem := _difference(actual, expected):
        raise AssertionError(f"{what} should be {_text(expected)}, but {problem}.")
    print(f"ok: {what} is {_text(expected)}")


def check_unchanged(function: Callable[..., Any], *arguments: Any) -> None:
    """Raise an error if calling the function alters one of the arrays that it is given."""
    copies = [a.copy() if isinstance(a, np.ndarray) else a for a in arguments]
    function(*copies)
    for before, after in zip(arguments, copies, strict=True):
        if isinstance(before, np.ndarray) and _difference(after, before):
            raise AssertionError(
                f"The call changed its argument {_text(before)} into {_text(after)}. "
                "Work on a copy: `a = b` only gives the same array a second name."
            )
    print("ok: the arguments are unchanged")


def _difference(actual: Any, expected: Any) -> str:
    if actual is None:
        return "it is None, as if a `return` were missing"
    if isinstance(expected, tuple):
        is_sequence = isinstance(actual, tuple | list) or np.ndim(actual) > 0
        if not is_sequence or len(actual) != len(expected):
            return f"it is not a tuple of {len(expected)}"
        is_wrong = any(map(_difference, actual, expected))
        return f"it is {_text(tuple(actual))}" if is_wrong else ""
    try:
        got, wanted = np.asarray(actual, float), np.asarray(expected, float)
    except (TypeError, ValueError):
        return f"it is a {type(actual).__name__} that cannot be read as numbers"
    if wanted.ndim < 2 and got.size == wanted.size == max(got.shape, default=1):
        got = got.reshape(wanted.shape)
    if got.shape != wanted.shape:
        return f"it has shape {got.shape} instead of {wanted.shape}"
    return "" if (abs(got - wanted) <= 2e-4 + 1e-4 * abs(wanted)).all() else f"it is {_text(got)}"


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_text, value))})"
    if isinstance(value, list) or np.ndim(value):
        items = value if isinstance(value, list) else np.asarray(value).tolist()
        return f"[{', '.join(map(_text, items[:12]))}{', ...' * (len(items) > 12)}]"
    return f"{round(float(value), 4) + 0.0:.8g}" if value is not None else "None"


class _Picture:
    """Draws in a notebook. A grader may ask to be told what to draw instead, and draw it once."""

    def __init__(self, draw: Callable[..., str]) -> None:
        self.draw = draw

    def __call__(self, *args: Any) -> None:
        if hand_over := getattr(builtins, "__logitlab_picture__", None):
            hand_over(__name__, self.draw.__name__, args, {})
            return
        import matplotlib.pyplot as plt

        self.draw(plt.figure(), *args)
        plt.show()


def _rounded(values: Any) -> Array:
    """Four significant digits, which is more than a picture shows."""
    array = np.asarray(values, float)
    return np.array([float(f"{x:.4g}") for x in array.ravel().round(9) + 0.0]).reshape(array.shape)


def plot_data(points: Array, y: Array, labels: Labels, title: str, theta: Any = None) -> None:
    """The two classes and, given `theta`, the curve on which the score is zero.

    `theta` weighs the monomials 1, x1, x2, x1², x1·x2, x2², ... of the two plotted features.
    """
    boundary = None if theta is None else _rounded(vector(theta))
    _scatter(points, y > 0, list(labels), title, boundary, None)


def plot_grid(
    points: Array, y: Array, labels: Labels, title: str, u: Array, v: Array, scores: Any
) -> None:
    """The two classes, and the curve on which a grid of scores over `u` and `v` is zero."""
    scores = np.asarray(scores, float)
    if scores.shape != (len(v), len(u)):
        raise ValueError(f"The grid has shape {scores.shape} instead of {(len(v), len(u))}.")
    grid = [u, v, scores.round(4).astype(np.float16) + 0]
    _scatter(points, y > 0, list(labels), title, None, grid)


def plot_curves(
    curves: Mapping[str, tuple[Any, Any]], xlabel: str, ylabel: str, title: str, log: str = ""
) -> None:
    """One line for each name's x and y values. `log` names the logarithmic axes: "x" or "y"."""
    lines = {name: [vector(x), _rounded(vector(y))] for name, (x, y) in curves.items()}
    _curves(lines, xlabel, ylabel, title, log)


def _axes(figure: Any, xlabel: str, ylabel: str, title: str) -> Any:
    figure.set_size_inches(5.6, 3.9)
    axes = figure.add_axes((0.15, 0.13, 0.81, 0.78))
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.set_title(title, fontsize=11, y=1.0)
    return axes


@_Picture
def _scatter(
    figure: Any, points: Array, positive: Any, labels: list[str], title: str, theta: Any, grid: Any
) -> str:
    axes = _axes(figure, labels[0], labels[1], title)
    axes.set_position((0.15, 0.13, 0.59, 0.78))
    axes.plot(*points[positive].T, "+", color=_BLUE, mew=1.5, label=labels[2])
    axes.plot(*points[~positive].T, "o", color=_ORANGE, mfc="none", ms=5, label=labels[3])
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    if theta is not None:
        powers = [(total - j, j) for total in range(len(theta)) for j in range(total + 1)]
        weights = np.zeros((len(theta),) * 2)
        for weight, place in zip(theta, powers, strict=False):
            weights[place] = weight
        u, v = (np.linspace(low, high, 120) for low, high in (axes.get_xlim(), axes.get_ylim()))
        grid = u, v, polygrid2d(u, v, weights).T
    if grid is not None and grid[2].min() < 0 < grid[2].max():
        axes.contour(*grid[:2], np.clip(grid[2], -6e4, 6e4), [0], colors=_GREEN)
        axes.plot([], [], color=_GREEN, label="boundary")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handlelength=1, fontsize=9)
    return f"Scatter plot of {labels[1]} against {labels[0]}. {title}"


@_Picture
def _curves(
    figure: Any, lines: dict[str, Any], xlabel: str, ylabel: str, title: str, log: str
) -> str:
    axes = _axes(figure, xlabel, ylabel, title)
    for (name, (x, y)), style in zip(lines.items(), ("-", "--", "-.", ":"), strict=False):
        axes.plot(x, y, style, marker="o" if len(x) < 25 else "", ms=4, label=name)
    axes.set(**{f"{axis}scale": "log" for axis in log})
    axes.grid(alpha=0.3)
    if len(lines) > 1:
        axes.legend(fontsize=9)
    return f"Line plot of {ylabel} against {xlabel}. {title}"


@_Picture
def plot_in_3d(figure: Any, points: Array, y: Array, title: str) -> str:
    """Each point at the height of its label."""
    figure.set_size_inches(5.6, 4.2)
    axes = figure.add_axes((0, 0.04, 0.95, 0.9), projection="3d")
    axes.plot(*points[y > 0].T, 1, "+", color=_BLUE, mew=1.5)
    axes.plot(*points[y <= 0].T, 0, "o", color=_ORANGE, mfc="none", ms=5)
    axes.set(xlabel="x1", ylabel="x2", zlabel="label", zticks=[0, 1], title=title)
    axes.view_init(18, -50)
    return f"Three-dimensional scatter plot of the label against x1 and x2. {title}"
