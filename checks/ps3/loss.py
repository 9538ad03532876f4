"""`compute_loss`: its cases and known mistakes."""

from typing import Any

import numpy as np

from checks.cases import TOLERANCE
from checks.key import Array
from checks.ps3.model import EXAMPLES, LogisticReg, make, problems, scores
from checks.shares import GAP, SLIP
from logitlab.questions import Question

ZERO_ONE = (
    "This is the formula for labels of 0 and 1, but here they are -1 and +1. Use the margin, the "
    "label times the score."
)

compute_loss = Question(
    LogisticReg,
    name="compute_loss",
    use=lambda kind, weights, bias, X, t: make(kind, weights, bias).compute_loss(X, t),
    describe="compute_loss(X, t) after set_param(weights, bias)",
    examples=EXAMPLES,
    cases=problems(302),
    compare=TOLERANCE,
    stand_in={"LogisticReg.compute_loss": LogisticReg.compute_loss},
    slip_share=SLIP,
)


@compute_loss.mistake(ZERO_ONE, "0/1 formula", share=GAP)
class ZeroOne(LogisticReg):
    def compute_loss(self, X: Array, t: Array) -> Any:
        return np.mean(np.logaddexp(0, scores(self, X)) - t * scores(self, X))


@compute_loss.mistake(
    "This is the log-likelihood. The loss is its negative.", "negated", share=SLIP
)
class Negated(LogisticReg):
    def compute_loss(self, X: Array, t: Array) -> Any:
        return -super().compute_loss(X, t)


@compute_loss.mistake(
    "Your loss grows with the number of examples. It is their mean.", "summed", share=SLIP
)
class Summed(LogisticReg):
    def compute_loss(self, X: Array, t: Array) -> Any:
        return super().compute_loss(X, t) * len(t)


@compute_loss.mistake(
    "A large margin raises your loss, when it should lower it. Look at the sign in the exponent.",
    "sign of the margin",
    share=SLIP,
)
class SignOfMargin(LogisticReg):
    def compute_loss(self, X: Array, t: Array) -> Any:
        return super().compute_loss(X, -t)


@compute_loss.mistake(
    "Every label is being paired with every score: shapes (N,) and (N, 1) broadcast to (N, N), "
    "and the mean hides it. Print the shapes of the two things that you multiply.",
    "broadcast",
    share=GAP,
)
class Broadcast(LogisticReg):
    def compute_loss(self, X: Array, t: Array) -> Any:
        return np.mean(np.logaddexp(0, -np.outer(t, scores(self, X))))


@compute_loss.mistake("The bias makes no difference to your loss.", "bias left out", share=GAP)
class BiasLeftOut(LogisticReg):
    def compute_loss(self, X: Array, t: Array) -> Any:
        return np.mean(np.logaddexp(0, -t * (X @ self.weights)))


@compute_loss.mistake(
    "The label multiplies the whole score, bias included.", "missing brackets", share=SLIP
)
class MissingBrackets(LogisticReg):
    def compute_loss(self, X: Array, t: Array) -> Any:
        return np.mean(np.logaddexp(0, -t * (X @ self.weights) + self.bias))
