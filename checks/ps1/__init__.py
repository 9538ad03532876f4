"""The questions of ps1, and the reference inputs that its hidden cells name."""

import numpy as np
from scipy.optimize import minimize

from checks import key, sigmoid
from checks.cases import data, with_ones
from checks.ps1 import cost, cost_reg, gradient, gradient_reg, predict

QUESTIONS = [m.question for m in (sigmoid, cost, gradient, predict, cost_reg, gradient_reg)]

_markers, _malaria = data("malaria")
_tests, _infected = data("leishmaniosis")

MALARIA = {"X": with_ones(_markers), "y": _malaria}
OPTIMUM = minimize(
    key.cost,
    np.zeros(3),
    args=(MALARIA["X"], MALARIA["y"]),
    jac=key.gradient,
    method="BFGS",
    options={"gtol": 1e-7},
).x
DOGS = {"X": key.map_feature(_tests[:, 0], _tests[:, 1]), "y": _infected}
