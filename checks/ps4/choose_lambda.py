"""`choose_lambda`: its cases and known mistakes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from checks import key
from checks.cases import TOLERANCE, Case, arrays, with_ones
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Question


def _ridge(X: Array, y: Array, lam: float) -> Any:
    """a quick least-squares fit"""
    return np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ (3 * np.ravel(y) - 1.5))


def _splits(X: Array, y: Array, folds: Any) -> Iterator[tuple[Any, Any]]:
    """For each fold, the rows to train on and the rows to validate on."""
    for fold in folds:
        held = np.isin(np.arange(len(y)), fold)
        yield (X[~held], y[~held]), (X[held], y[held])


def _chosen(lams: list[float], costs: Any) -> Any:
    losses = np.mean(costs, axis=1)
    return lams[losses.argmin()], losses


def _costs(X: Array, y: Array, lams: Any, folds: Any, train: Any, penalty: float = 0) -> Any:
    return [
        [
            key.cost_reg(train(*rest, lam), rows, labels, penalty * lam)
            for rest, (rows, labels) in _splits(X, y, folds)
        ]
        for lam in lams
    ]


def choose_lambda(X: Array, y: Array, lams: Any, folds: Any, train: Any) -> Any:
    return _chosen(lams, _costs(X, y, lams, folds, train))


def _case(seed: int, sizes: list[int], n: int, lams: list[float]) -> Case:
    rng, m = np.random.default_rng(seed), sum(sizes)
    X = with_ones(rng.normal(size=(m, n - 1)))
    y = (rng.random(m) < key.sigmoid(1.5 * X[:, 1] - 0.6)).astype(float)
    folds = np.split(rng.permutation(m), np.cumsum(sizes)[:-1])
    return {"X": X, "y": y, "lams": lams, "folds": folds, "train": _ridge}


question = Question(
    choose_lambda,
    examples=[
        arrays(X=[[1, -2], [1, 1], [1, 2], [1, -1], [1, 0.5]], y=[0, 1, 1, 0, 0])
        | {"lams": [1.0, 20.0], "folds": [np.array([0, 1]), np.array([2, 3, 4])], "train": _ridge}
    ],
    cases=[
        _case(404, [9, 4, 7], 8, [0.05, 6.0, 400.0]),
        _case(405, [12, 18], 3, [300.0, 40.0, 0.5]),
        _case(406, [5, 6, 9, 5], 5, [2.0, 900.0]),
    ],
    compare=TOLERANCE,
    slip_share=SLIP,
)


@question.mistake(
    "Your validation losses include the penalty, which counts against every large λ. Which `lam` "
    "gives the plain cost?",
    share=SLIP,
)
def penalty_included(X: Array, y: Array, lams: Any, folds: Any, train: Any) -> Any:
    return _chosen(lams, _costs(X, y, lams, folds, train, penalty=1))


@question.mistake(
    "The model is trained on every row, so it has already seen the fold that judges it. Leave the "
    "fold out.",
    share=GAP,
)
def trained_on_everything(X: Array, y: Array, lams: Any, folds: Any, train: Any) -> Any:
    return choose_lambda(X, y, lams, folds, lambda _, __, lam: train(X, y, lam))


@question.mistake(
    "You train on the fold and validate on the rest. It is the other way round.", share=GAP
)
def roles_exchanged(X: Array, y: Array, lams: Any, folds: Any, train: Any) -> Any:
    return choose_lambda(X, y, lams, [np.setdiff1d(range(len(y)), f) for f in folds], train)


@question.mistake(
    "The choice is right, but each loss is the sum over the folds, not their mean.", share=SLIP
)
def summed(X: Array, y: Array, lams: Any, folds: Any, train: Any) -> Any:
    best, losses = choose_lambda(X, y, lams, folds, train)
    return best, losses * len(folds)


@question.mistake("The losses are right, but you choose the λ with the highest.", share=SLIP)
def worst_chosen(X: Array, y: Array, lams: Any, folds: Any, train: Any) -> Any:
    _, losses = choose_lambda(X, y, lams, folds, train)
    return lams[losses.argmax()], losses


@question.mistake(
    "The losses are right, but you return the position of the best λ, not its value.", share=SLIP
)
def position_returned(X: Array, y: Array, lams: Any, folds: Any, train: Any) -> Any:
    _, losses = choose_lambda(X, y, lams, folds, train)
    return losses.argmin(), losses


@question.mistake(
    "Only the first loss is right. Is the list of costs emptied for each λ?", share=SLIP
)
def costs_carried_over(X: Array, y: Array, lams: Any, folds: Any, train: Any) -> Any:
    running = np.cumsum(_costs(X, y, lams, folds, train), axis=0)
    return _chosen(lams, running / np.arange(1, len(lams) + 1)[:, None])


@question.mistake(
    "Each loss is right only if there are five folds. Count the folds given.", share=SLIP
)
def five_folds(X: Array, y: Array, lams: Any, folds: Any, train: Any) -> Any:
    best, losses = summed(X, y, lams, folds, train)
    return best, losses / 5
