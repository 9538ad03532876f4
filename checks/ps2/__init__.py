"""The questions of ps2, and the reference inputs that its hidden cells name."""

from checks.cases import data, with_ones
from checks.ps2 import (
    gradient_descent,
    newton_step,
    numerical_gradient,
    stable_cost,
    standardize,
    total_loss,
)

QUESTIONS = [
    module.question
    for module in (
        stable_cost,
        numerical_gradient,
        gradient_descent,
        standardize,
        newton_step,
        total_loss,
    )
]

_exams, _admitted = data("admissions")
ADMISSIONS = {"X": with_ones(_exams), "y": _admitted}
