"""This file draws the plots and checks the answers and the fits. Keep it beside the notebook.

You do not need to read it, and changes to it are not used in grading.
"""

import builtins
import contextlib
import copy
import csv
import functools
import itertools
import json
import math
import numbers
import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polygrid2d
from numpy.typing import NDArray

Array = NDArray[np.float64]
Labels = tuple[str, str, str, str]
"""What to call the two axes, the positive class and the negative class."""
Objective = Callable[[Array], Any]
"""An objective takes `theta`, and returns the cost and the gradient as a pair."""

_BLUE, _ORANGE, _GREEN = "#1f5fa8", "#d97706", "#1d6f42"


class BadData(ValueError):
    """A data file cannot be read. The message has its line and the cause."""


def load(path: str) -> tuple[Array, Array]:
    """The features and the labels of a CSV file whose last column is the label, 0 or 1."""
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    table = _table(f"data/{Path(path).name}", text).copy()
    return table[:, :-1], table[:, -1]


@functools.cache
def _table(name: str, content: str) -> Array:
    lines = content.splitlines()
    filled = [text for text in lines if text.strip()]
    usual = (s for s in ";\t" if 2 * sum(s in text for text in filled) > len(filled))
    rows: dict[int, list[float]] = {}
    for line, cells in enumerate(csv.reader(lines, delimiter=next(usual, ",")), start=1):
        while cells and not cells[-1].strip():
            cells.pop()
        row = list(map(_cell_value, cells))
        is_heading = not rows and all(map(math.isnan, row))
        if cells and not is_heading and not cells[0].startswith("# "):
            rows[line] = row
            if not math.isfinite(sum(row)):
                cell = next(c for c, x in zip(cells, row, strict=True) if not math.isfinite(x))
                raise BadData(f"{name}, line {line}: {cell!r} is not a number. Fix or remove it.")
    if not rows:
        raise BadData(f"{name} has no rows of numbers.")
    widths = [len(row) for row in rows.values()]
    width = max(dict.fromkeys(widths), key=widths.count)
    for line, row in rows.items():
        if len(row) != width:
            raise BadData(f"{name}, line {line} has {len(row)} values, but others have {width}.")
        if row[-1] not in (0, 1):
            raise BadData(f"{name}, line {line} ends in {row[-1]:g}, but a label is 0 or 1.")
    return np.array(list(rows.values()))


def _cell_value(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def with_ones(features: Array) -> Array:
    """The same rows, with a column of ones in front."""
    return np.column_stack([np.ones(len(features)), features])


def number(value: Any) -> float:
    """A float, from a number or from an array with one element."""
    return float(np.asarray(value, float).item())


def vector(value: Any) -> Array:
    """A one-dimensional array, from a list, a row or a column."""
    return np.asarray(value, float).ravel()


_OUT_OF_RANGE = 1e10
"""This replaces a cost that overflows. BFGS can back away from it, but not from `nan` or `inf`."""
_ITERATION_LIMIT = 1
"""SciPy gives this status to a fit that has used all of its iterations."""
_LARGE_SCORE = 30
"""Beyond this score, a probability is within a few roundings of 0 or 1."""
_LEVEL = 1e-4
"""A fit that ends on a smaller slope than this has converged."""
_NEARLY_LEVEL = 1e-2
"""A fit that stalls on a smaller slope than this is unfinished, but has not failed."""
_watched: list[list[str]] = []
"""Each running `watching_fits` block has its list of failures here."""


def tidied(objective: Objective) -> Callable[[Array], tuple[float, Array]]:
    """Wrap an objective so that it gives SciPy one finite number and one flat array."""

    def for_scipy(theta: Array) -> tuple[float, Array]:
        cost, gradient = _evaluated(objective, theta)
        if math.isnan(cost):
            return _OUT_OF_RANGE, np.zeros(len(theta))
        return cost, gradient

    return for_scipy


def _evaluated(objective: Objective, theta: Array) -> tuple[float, Array]:
    """Return the cost and the gradient. The cost is `nan` if either of them is not finite."""
    try:
        with np.errstate(all="ignore"):
            cost, gradient = objective(theta.copy())
    except (ArithmeticError, ValueError):
        # `math.exp` and `math.log` raise where NumPy's overflow, but nothing overflows at zero.
        if not theta.any():
            raise
        return math.nan, np.zeros(len(theta))
    for name, value, size in (("cost", cost, 1), ("gradient", gradient, len(theta))):
        if value is None:
            raise CheckFailed(f"The fit failed: your {name} is None. Is a `return` missing?")
        if np.size(value) != size:
            raise CheckFailed(
                f"The fit failed: your {name} has size {np.size(value)} instead of {size}. "
                "Look at the shapes in its last step."
            )
    cost, gradient = number(cost), vector(gradient)
    is_finite = math.isfinite(cost) and np.isfinite(gradient).all()
    return (cost if is_finite else math.nan), gradient


@contextlib.contextmanager
def watching_fits() -> Iterator[list[str]]:
    """Collect the cause of each fit that fails in the block, where only the first is printed."""
    failures: list[str] = []
    _watched.append(failures)
    try:
        yield failures
    finally:
        _watched.pop()


def report_fit(result: Any, objective: Objective, X: Array, lam: float | None = None) -> None:
    """Print one line if SciPy's `result` is a failed fit or an unfinished one.

    SciPy's own status does not settle this. It may report success where a wrong gradient is zero,
    and a loss of precision at the true minimum.
    """
    X = np.asarray(X, float)
    name = "The fit" if lam is None else f"The fit for λ = {number(lam):g}"
    if cause := _cause_of_failure(result, objective, X):
        failures = _watched[-1] if _watched else []
        if not failures:
            print(f"{name} failed: {cause}")
        failures.append(cause)
    elif not _has_converged(result, X):
        if result.status == _ITERATION_LIMIT:
            reason = "which is the limit, while the cost was still falling"
        elif _has_large_scores(result, X):
            reason = "where the scores grew too large for an accurate cost"
        else:
            reason = "where it found no step that lowered the cost"
        print(f"{name} stopped after {result.nit} iterations, {reason}. It is the best so far.")


def _cause_of_failure(result: Any, objective: Objective, X: Array) -> str:
    """Return the likely reason why `result` is no fit, or "" if it is one."""
    if result.fun == _OUT_OF_RANGE:
        return "your cost or gradient is nan or infinite. Look at what goes into each logarithm."
    if result.fun < -1e-3:  # An epsilon inside a logarithm can take the cost just below zero.
        return "your cost is negative, which a cross-entropy never is. Look at its signs."
    points = [result.x]
    if not _has_converged(result, X):
        # Where BFGS stalls, a wrong gradient may be nearly right, so try an ordinary point too.
        points.append(np.resize([0.5, -0.5], X.shape[1]) / _column_sizes(X))
    if any(_gradient_contradicts_cost(objective, point, X) for point in points):
        return "your gradient is not the slope of your cost. Is one of them wrong, or rounded?"
    if result.success or result.status == _ITERATION_LIMIT:
        return ""
    if _has_large_scores(result, X) or _steepest_slope(result, X) < _NEARLY_LEVEL:
        return ""
    return "BFGS stalled. Is your cost rounded, or do the columns of X differ hugely in size?"


def _column_sizes(X: Array) -> Array:
    """Return each column's largest size. A slope divided by it does not depend on the units."""
    sizes = abs(X).max(axis=0)
    return np.where(sizes > 0, sizes, 1.0)


def _steepest_slope(result: Any, X: Array) -> float:
    """Return the largest entry of the fit's last gradient, whatever the units of the columns."""
    slopes = abs(result.jac) / _column_sizes(X)
    return float(slopes.max())


def _has_converged(result: Any, X: Array) -> bool:
    """Say whether the gradient has all but vanished, even if SciPy asked for more precision."""
    return bool(result.success) or _steepest_slope(result, X) < _LEVEL


def _has_large_scores(result: Any, X: Array) -> bool:
    """Say whether the fit has taken some probability to the edge of what a float can hold."""
    scores = X @ result.x
    return bool(abs(scores).max() > _LARGE_SCORE)


def _gradient_contradicts_cost(objective: Objective, theta: Array, X: Array) -> bool:
    """Compare the gradient with the cost's slope in a few directions, ignoring any overflow.

    Rounding spoils the slope over a short step, and curvature spoils it over a long one. So the
    gradient is at fault only if it disagrees with both.
    """
    generator = np.random.default_rng(0)
    directions = generator.normal(size=(4, len(theta))) / _column_sizes(X)
    _, gradient = _evaluated(objective, theta)
    for direction in directions:
        slopes = np.array([_slope(objective, theta, direction, step) for step in (1e-4, 1e-2)])
        errors = abs(direction @ gradient - slopes)
        allowed = 2e-4 + 2e-3 * abs(slopes)
        if (errors > allowed).all():
            return True
    return False


def _slope(objective: Objective, theta: Array, direction: Array, step: float) -> float:
    """Estimate the cost's slope in this direction from one step to either side."""
    above, _ = _evaluated(objective, theta + step * direction)
    below, _ = _evaluated(objective, theta - step * direction)
    return (above - below) / (2 * step)


class CheckFailed(AssertionError):
    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback through this file."""
        return str(self).split("\n")


_gathered: list[list[tuple[str, Any, Any]]] = []
"""For each running `checking` block and each of its checks: the problem, got and expected."""
_has_failed: dict[str, bool] = {}
"""How each block last ended, in the order in which they were first run."""


class checking:
    """`with checking("cost"):` makes all the checks in the block, and explains a failure."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        _gathered.append([])

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        checks = _gathered.pop()
        if isinstance(error, AssertionError) or not isinstance(error, Exception | None):
            return

        def results() -> list[Any]:
            found = [_outline(actual, expected) for _, actual, expected in checks]
            return found + ([["error", []]] if error else [])

        if checks and (report := getattr(builtins, "__logitlab_checked__", None)):
            report(self._name, results())
        lines = [problem for problem, _, _ in checks if problem][:3]
        if error:
            lines += _explained(error)
        above = list(itertools.takewhile(lambda name: name != self._name, _has_failed))
        _has_failed[self._name] = bool(lines) and not isinstance(error, NotImplementedError)
        if lines:
            for name in [name for name in above if _has_failed[name]][:1]:
                lines.append(
                    f"\nThe check of `{name}` failed too. If this uses it, fix that first."
                )
            hint = _hint(self._name, results()) if checks else ""
            raise CheckFailed("\n".join([*lines, hint or _ratio(checks)]).strip()) from None


def check(what: str, actual: Any, expected: Any) -> None:
    """Say that `actual` is `expected` to about four digits, or raise an error that says how not."""
    problem = _problem(what, actual, expected)
    if _gathered:
        _gathered[-1].append((problem, copy.deepcopy(actual), expected))
    if not problem:
        print(f"ok: {what}" if expected is True else f"ok: {what}: {_text(expected)}")
    elif not _gathered:
        raise CheckFailed(problem)


def check_unchanged(function: Callable[..., Any], *arguments: Any) -> None:
    """Raise an error if calling the function alters one of the arrays that it is given."""
    copies = [a.copy() if isinstance(a, np.ndarray) else a for a in arguments]
    function(*copies)
    for before, after in zip(arguments, copies, strict=True):
        if isinstance(before, np.ndarray) and _has_changed(before, after):
            raise CheckFailed(
                f"The call changed its argument {_text(before)} into {_text(after)}. "
                "Work on a copy: `a = b` only gives the same array a second name."
            )
    print("ok: the arguments are unchanged")


def _has_changed(before: Array, after: Array) -> bool:
    is_identical = (before.shape, before.tobytes()) == (after.shape, after.tobytes())
    return not is_identical and bool(_difference(after, before))


def _problem(what: str, actual: Any, expected: Any) -> str:
    if expected is True:
        return "" if actual else f"It is not true that {what}."
    got = _difference(actual, expected)
    return got and f"For {what}, expected {_text(expected)} but got {got}."


def _difference(actual: Any, expected: Any) -> str:
    """What `actual` is, in words, unless it is as good as `expected`."""
    if actual is None:
        return "None, as if a `return` were missing"
    if isinstance(expected, tuple):
        if not _has_parts(actual, expected):
            return f"something other than a tuple of {len(expected)}"
        return _text(tuple(actual)) if any(map(_difference, actual, expected)) else ""
    got, wanted = _numbers(actual, expected), np.asarray(expected, float)
    if got is None:
        return f"a {type(actual).__name__} that cannot be read as numbers"
    if got.shape != wanted.shape:
        return f"{_text(got)}, which is {_kind(got)} and not {_kind(wanted)}"
    return "" if (abs(got - wanted) <= 2e-4 + 1e-4 * abs(wanted)).all() else _text(got)


def _has_parts(actual: Any, expected: tuple[Any, ...]) -> bool:
    is_sequence = isinstance(actual, tuple | list) or np.ndim(actual) > 0
    return is_sequence and len(actual) == len(expected)


def _numbers(actual: Any, expected: Any) -> Array | None:
    """A row or a column counts as a vector, and an array of one element as a number."""
    try:
        got = np.asarray(actual, float)
    except (TypeError, ValueError):
        return None
    if np.asarray(actual).dtype.kind in "US":
        return None
    is_flat = np.ndim(expected) < 2 and got.size == np.size(expected) == max(got.shape, default=1)
    return got.reshape(np.shape(expected)) if is_flat else got


def _kind(array: Array) -> str:
    return f"an array of shape {array.shape}" if array.ndim else "one number"


def _outline(actual: Any, expected: Any) -> list[Any]:
    """A result's form and its first numbers, as text, which JSON can hold even for `nan`."""
    if isinstance(expected, tuple) and isinstance(actual, tuple | list):
        wanted = expected if len(actual) == len(expected) else [[]] * len(actual)
        parts = list(map(_outline, actual, wanted))
        return [" ".join(form for form, _ in parts), [x for _, values in parts for x in values]]
    got = (
        None
        if actual is None
        else _numbers(actual, [] if isinstance(expected, tuple) else expected)
    )
    if got is None:
        return ["None" if actual is None else "other", []]
    return [str(np.squeeze(got).shape), [f"{x + 0.0:.5g}" for x in got.ravel()[:30].round(14)]]


def _hints() -> dict[str, Any]:
    """The instructor may have released no hints."""
    path = Path(__file__).with_name("hints.json")
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _hint(name: str, results: list[Any]) -> str:
    """The hint of the one known mistake that gives all of these results."""
    known = _hints().get("mistakes", {}).get(name, [])
    hints = {entry["hint"] for entry in known if _are_alike(entry["results"], results)}
    return f"\nOne mistake that gives just these results: {hints.pop()}" if len(hints) == 1 else ""


def _are_alike(known: list[Any], results: list[Any]) -> bool:
    if [form for form, _ in known] != [form for form, _ in results]:
        return False
    sides = [[float(x) for _, values in side for x in values] for side in (known, results)]
    return bool(np.allclose(sides[0], sides[1], rtol=1e-3, atol=1e-12, equal_nan=True))


def _ratio(checks: list[tuple[str, Any, Any]]) -> str:
    ratios = []
    for _, actual, expected in checks:
        got = None if isinstance(expected, tuple) else _numbers(actual, expected)
        if got is None or got.shape != np.shape(expected):
            return ""
        is_telling = abs(np.asarray(expected, float)) > 0.05
        ratios += list(got[is_telling] / np.asarray(expected, float)[is_telling])
    is_constant = len(ratios) > 2 and np.allclose(ratios, ratios[0], rtol=2e-3, atol=0)
    if not (is_constant and np.isfinite(ratios[0]) and abs(ratios[0] - 1) > 0.01 and ratios[0]):
        return ""
    return f"\nEach result is {ratios[0]:.3g} times the expected one. Look for a wrong factor."


def _explained(error: BaseException) -> list[str]:
    """An error, the line of the notebook at which it arose, and what it means."""
    frames = traceback.walk_tb(error.__traceback__)
    own = [(f, line) for f, line in frames if f.f_globals.get("__name__") == "__main__"]
    message, lines = f"{type(error).__name__}: {error}".rstrip(": "), []
    if len(own) > 1:
        place = traceback.StackSummary.extract(iter(own[-1:]))[0]
        if isinstance(error, NotImplementedError):
            return [f"`{place.name}` is not written yet: it still raises NotImplementedError."]
        lines = [f"`{place.name}` failed at line {place.lineno} of its cell:", f"    {place.line}"]
    elif isinstance(error, NameError):
        return [message, "Run the cell that defines it, and check that it shows no error."]
    found = ((re.search(pattern, message), text) for pattern, text in _hints().get("errors", []))
    return [*lines, message, *[match.expand(text) for match, text in found if match][:1]]


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_text, value))})"
    if isinstance(value, float | int):
        return f"{round(float(value), 4) + 0.0:.8g}"
    if isinstance(value, list) or np.ndim(value):
        items = value if isinstance(value, list) else np.asarray(value).tolist()
        return f"[{', '.join(map(_text, items[:12]))}{', ...' * (len(items) > 12)}]"
    if not isinstance(value, numbers.Real | np.ndarray | np.generic):
        return repr(value)
    return _text(float(value))


class _Picture:
    """Draws in a notebook. A grader may ask to be told what to draw instead, and draw it once."""

    def __init__(self, draw: Callable[..., str]) -> None:
        self.draw = draw
        self.backdrop: Callable[[Any, Any], None] | None = None
        """Draws the part that depends on the first argument alone, which a grader may keep."""

    def __call__(self, *args: Any) -> None:
        if hand_over := getattr(builtins, "__logitlab_picture__", None):
            hand_over(__name__, self.draw.__name__, args, {})
            return
        import matplotlib.pyplot as plt

        figure = plt.figure()
        if self.backdrop:
            self.backdrop(figure, args[0])
        self.draw(figure, *args)
        plt.show()


def _rounded(values: Any, digits: int = 4) -> Array:
    """Keep this many significant digits. Four are more than a line plot shows."""
    array = np.asarray(values, float)
    rounded = [float(f"{x:.{digits}g}") for x in array.ravel().round(9) + 0.0]
    return np.array(rounded).reshape(array.shape)


def plot_data(points: Array, y: Array, labels: Labels, title: str, theta: Any = None) -> None:
    """The two classes and, given `theta`, the curve on which the score is zero.

    `theta` weighs the monomials 1, x1, x2, x1², x1·x2, x2², ... of the two plotted features.
    """
    # Without a penalty, large weights nearly cancel, so fewer digits would move the curve.
    boundary = None if theta is None else _rounded(vector(theta), digits=7)
    _scatter([points, y > 0, list(labels), theta is not None], title, boundary, None)


def plot_grid(
    points: Array, y: Array, labels: Labels, title: str, u: Array, v: Array, scores: Any
) -> None:
    """The two classes, and the curve on which a grid of scores over `u` and `v` is zero."""
    u, v, scores = vector(u), vector(v), np.asarray(scores, float)
    if scores.shape != (len(v), len(u)):
        raise ValueError(f"The grid has shape {scores.shape} instead of {(len(v), len(u))}.")
    _scatter([points, y > 0, list(labels), True], title, None, [u, v, scores])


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


def _points(figure: Any, data: list[Any]) -> None:
    points, positive, labels, has_boundary = data
    axes = _axes(figure, labels[0], labels[1], "")
    axes.set_position((0.15, 0.13, 0.59, 0.78))
    axes.plot(*points[positive].T, "+", color=_BLUE, mew=1.5, label=labels[2])
    axes.plot(*points[~positive].T, "o", color=_ORANGE, mfc="none", ms=5, label=labels[3])
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    if has_boundary:
        axes.plot([], [], color=_GREEN, label="boundary")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handlelength=1, fontsize=9)


@_Picture
def _scatter(figure: Any, data: list[Any], title: str, theta: Any, grid: Any) -> str:
    axes, labels = figure.axes[-1], data[2]
    axes.text(0.5, 1.03, title, fontsize=11, ha="center", transform=axes.transAxes)
    if theta is not None:
        powers = [(total - j, j) for total in range(len(theta)) for j in range(total + 1)]
        weights = np.zeros((sum(powers[len(theta) - 1]) + 1,) * 2)
        for weight, place in zip(theta, powers, strict=False):
            weights[place] = weight
        u, v = (np.linspace(low, high, 120) for low, high in (axes.get_xlim(), axes.get_ylim()))
        grid = u, v, polygrid2d(u, v, weights).T
    if grid is not None and (grid[2] < 0).any() and (grid[2] > 0).any():
        axes.contour(*grid, [0], colors=_GREEN)
    return f"Scatter plot of {labels[1]} against {labels[0]}. {title}"


_scatter.backdrop = _points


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
