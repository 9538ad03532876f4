"""`predict_prob` and `predict`: their cases and known mistakes."""

from typing import Any

import numpy as np

from checks.cases import arrays
from checks.key import Array
from checks.ps3.model import EXAMPLES, LogisticReg, make, only, problems, scores
from checks.shares import GAP, SLIP
from logitlab.questions import Close, Question

_THRESHOLDS = [0.5, 0.3, 0.8, 0.15, 0.5, 0.62, 0.4]

predict_prob = Question(
    LogisticReg,
    name="predict_prob",
    use=lambda kind, weights, bias, X: make(kind, weights, bias).predict_prob(X),
    describe="predict_prob(X) after set_param(weights, bias)",
    examples=only("weights bias X", EXAMPLES),
    cases=only("weights bias X", problems(306)),
    compare=Close(exact_shape=True),
    stand_in={"LogisticReg.predict_prob": LogisticReg.predict_prob},
    slip_share=SLIP,
)

predict = Question(
    LogisticReg,
    name="predict",
    use=lambda kind, weights, bias, X, threshold: make(kind, weights, bias).predict(X, threshold),
    describe="predict(X, threshold) after set_param(weights, bias)",
    examples=[
        arrays(weights=[1], bias=-2.0, X=[[1], [2], [2.25], [4]], threshold=threshold)
        for threshold in (0.5, 0.7)
    ],
    cases={
        "hidden": [
            case | {"threshold": threshold}
            for case, threshold in zip(
                only("weights bias X", problems(307)), _THRESHOLDS, strict=True
            )
        ],
        "ties": [
            arrays(
                weights=[2, -1], bias=0.5, X=[[1, 2.5], [3, 1], [0, 0.5], [-1, 4]], threshold=0.5
            )
        ],
    },
    slip_share=SLIP,
)


@predict_prob.mistake(
    "These are the scores. What turns one into a probability?", "scores returned", share=GAP
)
class Scores(LogisticReg):
    def predict_prob(self, X: Array) -> Any:
        return scores(self, X)


@predict_prob.mistake(
    "The values are right, but the shape is (N, 1), not (N,).", "a column", share=SLIP
)
class Column(LogisticReg):
    def predict_prob(self, X: Array) -> Any:
        return super().predict_prob(X)[:, None]


@predict_prob.mistake("This is the probability of -1, not of +1.", "the other class", share=SLIP)
class OtherClass(LogisticReg):
    def predict_prob(self, X: Array) -> Any:
        return 1 - super().predict_prob(X)


@predict.mistake("Your labels are 0 and 1. This notebook uses -1 and +1.", "0/1 labels", share=SLIP)
class ZeroOne(LogisticReg):
    def predict(self, X: Array, threshold: float = 0.5) -> Any:
        return super().predict(X, threshold) > 0


@predict.mistake(
    "A probability equal to the threshold gets +1. Which label does the task give it?", "ties"
)
class Ties(LogisticReg):
    def predict(self, X: Array, threshold: float = 0.5) -> Any:
        return np.where(self.predict_prob(X) >= threshold, 1, -1)


@predict.mistake(
    "Your labels are the same whatever `threshold` is.", "threshold ignored", share=GAP
)
class ThresholdIgnored(LogisticReg):
    def predict(self, X: Array, threshold: float = 0.5) -> Any:
        return super().predict(X)


@predict.mistake(
    "You compare the score with the threshold. It is a threshold on the probability.",
    "score compared with the threshold",
    share=GAP,
)
class ScoreCompared(LogisticReg):
    def predict(self, X: Array, threshold: float = 0.5) -> Any:
        return np.where(scores(self, X) > threshold, 1, -1)


@predict.mistake("A probability equal to the threshold gets 0, which is no label.", "ties")
class Sign(LogisticReg):
    def predict(self, X: Array, threshold: float = 0.5) -> Any:
        return np.sign(self.predict_prob(X) - threshold)


@predict.mistake(
    "Your labels are 0 and 1, where this notebook uses -1 and +1. And which label does the task "
    "give to a probability that equals the threshold?",
    "0/1 labels and ties",
    share=GAP,
)
class ZeroOneAndTies(LogisticReg):
    def predict(self, X: Array, threshold: float = 0.5) -> Any:
        return self.predict_prob(X) >= threshold
