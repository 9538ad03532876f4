"""The questions of ps4."""

from checks.ps4 import (
    choose_lambda,
    cost_and_gradient,
    decision_grid,
    map_feature,
    precision_recall,
    predict_sex,
)

QUESTIONS = [
    module.question
    for module in (
        map_feature,
        cost_and_gradient,
        decision_grid,
        choose_lambda,
        precision_recall,
        predict_sex,
    )
]
