"""Write the course's four synthetic data sets. Run it as `python data/generate.py [FOLDER]`."""

import itertools
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

Array = NDArray[np.float64]

# The figures that textbooks quote for this exercise; malaria.csv is built to reproduce them.
OPTIMUM = np.array([-25.161334, 0.20623171, 0.20147160])
COST_AT_OPTIMUM = 0.2034977
GRADIENT_AT_ZERO = np.array([-0.1, -12.009217, -11.262842])


def with_ones(points: Array) -> Array:
    return np.column_stack([np.ones(len(points)), points])


def misfit(flat: Array, labels: Array) -> Array:
    """How far these points are from giving the quoted gradient, optimum and cost."""
    X = with_ones(flat.reshape(-1, 2))
    scores = X @ OPTIMUM
    at_zero = X.T @ (0.5 - labels) / len(labels) - GRADIENT_AT_ZERO
    at_optimum = X.T @ (expit(scores) - labels) / len(labels)
    cost = np.mean(np.logaddexp(0, scores) - labels * scores) - COST_AT_OPTIMUM
    return np.concatenate([at_zero[1:], at_optimum * [50, 1, 1], [50 * cost]])


def nudge(points: Array, labels: Array) -> Array | None:
    """Move the points as little as possible until they give the quoted figures."""
    start = points.ravel()
    result = minimize(
        lambda flat: (np.sum((flat - start) ** 2) / 2, flat - start),
        start,
        jac=True,
        method="SLSQP",
        bounds=[(30, 100)] * start.size,
        constraints={"type": "eq", "fun": misfit, "args": (labels,)},
        options={"maxiter": 200, "ftol": 1e-9},
    )
    return result.x.reshape(-1, 2) if result.success else None


def malaria() -> tuple[Array, Array]:
    for seed in itertools.count():
        rng = np.random.default_rng(seed)
        points = rng.uniform(30, 100, (100, 2))
        labels = (rng.random(100) < expit(with_ones(points) @ OPTIMUM)).astype(float)
        if labels.sum() != 60 or (moved := nudge(points, labels)) is None:
            continue
        right = np.sum((with_ones(moved) @ OPTIMUM >= 0) == labels)
        if right == 89 and np.sqrt(np.mean((moved - points) ** 2)) < 2.5:
            return moved, labels
    raise AssertionError("the search has no end")


def admissions() -> tuple[Array, Array]:
    rng = np.random.default_rng(12)
    scores = np.clip(rng.multivariate_normal([64, 66], [[260, 40], [40, 220]], 100), 25, 99)
    labels = rng.random(100) < expit(with_ones(scores) @ [-26.5, 0.22, 0.19])
    return scores.round(1), labels.astype(float)


def noisy_ellipse(seed: int, axes: tuple[float, float], tilt: float) -> tuple[Array, Array]:
    """118 points in a disc, mostly positive inside a tilted ellipse and negative outside it."""
    rng = np.random.default_rng(seed)
    radius, angle = np.sqrt(rng.random(118)), rng.uniform(0, 2 * np.pi, 118)
    points = np.column_stack([np.cos(angle), np.sin(angle)]) * radius[:, None]
    rotation = np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]])
    distance = np.sum((points @ rotation / axes) ** 2, axis=1)
    labels = rng.random(118) < expit(3.2 * (1 - distance))
    return points + np.array([0.08, 0.12]), labels.astype(float)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, columns, (points, labels) in [
        ("malaria", "biomarker_1,biomarker_2,malaria", malaria()),
        ("leishmaniosis", "test_1,test_2,infected", noisy_ellipse(17, (0.82, 0.6), -0.7)),
        ("admissions", "exam_1,exam_2,admitted", admissions()),
        ("microchips", "test_1,test_2,accepted", noisy_ellipse(11, (0.8, 0.62), 0.6)),
    ]:
        table = np.column_stack([points, labels])
        np.savetxt(folder / f"{name}.csv", table, fmt="%.9g", delimiter=",", header=columns)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
