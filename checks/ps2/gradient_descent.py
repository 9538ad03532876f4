"""`gradient_descent`: its cases and known mistakes."""

from typing import Any

import numpy as np

from checks import key
from checks.cases import EXAMPLES, TOLERANCE, problems
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Question


def gradient_descent(theta: Array, X: Array, y: Array, lr: float, steps: int) -> Any:
    path = [np.array(theta, float)]
    while len(path) <= steps:
        path.append(path[-1] - lr * key.gradient(path[-1], X, y))
    return path[-1], [key.cost(point, X, y) for point in path]


_SETTINGS = [(0.3, 4), (0.05, 2), (0.7, 1), (1.4, 3), (0.2, 12), (0.9, 5), (0.11, 2)]

question = Question(
    gradient_descent,
    examples=[example | {"lr": 0.1, "steps": 2} for example in EXAMPLES],
    cases=[
        case | {"lr": lr, "steps": steps}
        for case, (lr, steps) in zip(problems(204), _SETTINGS, strict=False)
    ],
    compare=TOLERANCE,
    slip_share=SLIP,
)


@question.mistake("Your steps are the same whatever `lr` is. Where do you use it?", share=SLIP)
def learning_rate_ignored(theta: Array, X: Array, y: Array, lr: float, steps: int) -> Any:
    return gradient_descent(theta, X, y, 1, steps)


@question.mistake(
    "Your cost rises at every step. The gradient points uphill: which way do you go?", share=SLIP
)
def ascent(theta: Array, X: Array, y: Array, lr: float, steps: int) -> Any:
    return gradient_descent(theta, X, y, -lr, steps)


@question.mistake(
    "You move the parameters one after another, so the later ones see a changed `theta`. Compute "
    "the whole gradient once for each step, and then move them all.",
    share=GAP,
)
def one_after_another(theta: Array, X: Array, y: Array, lr: float, steps: int) -> Any:
    theta, history = theta.copy(), [key.cost(theta, X, y)]
    for _ in range(steps):
        for j in range(len(theta)):
            theta[j] -= lr * key.gradient(theta, X, y)[j]
        history.append(key.cost(theta, X, y))
    return theta, history


@question.mistake(
    "`theta` is right, but the history is one short. It starts with the cost before any step.",
    share=SLIP,
)
def first_cost_missing(theta: Array, X: Array, y: Array, lr: float, steps: int) -> Any:
    end, history = gradient_descent(theta, X, y, lr, steps)
    return end, history[1:]


@question.mistake(
    "`theta` is right, but the history is one short. It ends with the cost after the last step.",
    share=SLIP,
)
def last_cost_missing(theta: Array, X: Array, y: Array, lr: float, steps: int) -> Any:
    end, history = gradient_descent(theta, X, y, lr, steps)
    return end, history[:-1]


@question.mistake("You start from zero. Start from the `theta` that you are given.", share=SLIP)
def start_ignored(theta: Array, X: Array, y: Array, lr: float, steps: int) -> Any:
    return gradient_descent(0 * theta, X, y, lr, steps)


@question.mistake("The history is right, but `theta` has taken one step too many.", share=SLIP)
def one_step_too_many(theta: Array, X: Array, y: Array, lr: float, steps: int) -> Any:
    return last_cost_missing(theta, X, y, lr, steps + 1)


@question.mistake(
    "The first cost is recorded twice. Is each cost taken before or after its step?", share=SLIP
)
def history_lags(theta: Array, X: Array, y: Array, lr: float, steps: int) -> Any:
    end, history = gradient_descent(theta, X, y, lr, steps)
    return end, history[:1] + history[:-1]


@question.mistake(
    "Your steps are m times too short. `gradient` has already divided by m.", share=SLIP
)
def divided_by_m_again(theta: Array, X: Array, y: Array, lr: float, steps: int) -> Any:
    return gradient_descent(theta, X, y, lr / len(y), steps)


@question.mistake(
    "Both results are right, but in the wrong order. `theta` comes first.", share=SLIP
)
def pair_reversed(theta: Array, X: Array, y: Array, lr: float, steps: int) -> Any:
    return gradient_descent(theta, X, y, lr, steps)[::-1]


@question.mistake("Only one step is taken. Is the `return` inside the loop?", share=SLIP)
def returned_inside_the_loop(theta: Array, X: Array, y: Array, lr: float, steps: int) -> Any:
    return gradient_descent(theta, X, y, lr, 1)
