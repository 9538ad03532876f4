"""`compute_grad` and `update`: their cases and known mistakes."""

from typing import Any

import numpy as np

from checks import key
from checks.key import Array
from checks.ps3 import layout
from checks.ps3.loss import ZERO_ONE
from checks.ps3.model import EXAMPLES, LogisticReg, make, problems, scores
from checks.shares import GAP, SLIP
from logitlab.questions import Question


def _gradient(kind: Any, weights: Array, bias: float, X: Array, t: Array) -> Any:
    model = make(kind, weights, bias)
    grad = model.compute_grad(X, t)
    if isinstance(grad, tuple) and len(grad) == 2 and any(map(np.ndim, grad)):
        return tuple(sorted(map(np.ravel, grad), key=lambda part: (-len(part), part.sum())))
    is_flat = np.size(grad) == max(np.shape(grad), default=0)
    return layout.bias_last(model, grad) if is_flat else grad


def _stepped(kind: Any, weights: Array, bias: float, X: Array, t: Array, lr: float) -> Any:
    model = make(kind, weights, bias)
    model.update(model.compute_grad(X, t), lr)
    return model.get_param()


compute_grad = Question(
    LogisticReg,
    name="compute_grad",
    use=_gradient,
    describe="compute_grad(X, t) after set_param(weights, bias), shown with the bias last",
    examples=EXAMPLES,
    cases=problems(303),
    stand_in={"LogisticReg.compute_grad": layout.compute_grad},
    is_exact=True,
    slip_share=SLIP,
)

update = Question(
    LogisticReg,
    name="update",
    use=_stepped,
    describe="get_param() after set_param(weights, bias) and update(compute_grad(X, t), lr)",
    examples=[example | {"lr": 0.5} for example in EXAMPLES],
    cases=[case | {"lr": 0.15 + 0.4 * i} for i, case in enumerate(problems(304))],
    stand_in={"LogisticReg.update": layout.update},
    is_exact=True,
    slip_share=SLIP,
)


def _from_errors(errors: Array, X: Array) -> Any:
    return np.append(errors @ X, errors.sum()) / len(X)


@compute_grad.mistake(ZERO_ONE, "0/1 formula", share=GAP)
class ZeroOne(LogisticReg):
    def compute_grad(self, X: Array, t: Array) -> Any:
        return _from_errors(self.predict_prob(X) - t, X)


@compute_grad.mistake(
    "Every entry has the wrong sign. Look at the minus in front of the label in r.",
    "sign lost",
    share=SLIP,
)
class SignLost(LogisticReg):
    def compute_grad(self, X: Array, t: Array) -> Any:
        return -super().compute_grad(X, t)


@compute_grad.mistake(
    "The examples that are already right pull hardest. Look at the sign inside the sigmoid.",
    "sign lost inside the sigmoid",
    share=SLIP,
)
class InnerSignLost(LogisticReg):
    def compute_grad(self, X: Array, t: Array) -> Any:
        return _from_errors(-t * key.sigmoid(t * scores(self, X)), X)


@compute_grad.mistake(
    "Every entry is N times too large. The gradient is a mean.", "summed", share=SLIP
)
class Summed(LogisticReg):
    def compute_grad(self, X: Array, t: Array) -> Any:
        return super().compute_grad(X, t) * len(t)


@compute_grad.mistake("There are only d entries. The bias has one too.", "bias left out", share=GAP)
class BiasLeftOut(LogisticReg):
    def compute_grad(self, X: Array, t: Array) -> Any:
        return super().compute_grad(X, t)[:-1]


@compute_grad.mistake(
    "Only the bias's entry is wrong: it is N times too large.", "bias summed", share=SLIP
)
class BiasSummed(LogisticReg):
    def compute_grad(self, X: Array, t: Array) -> Any:
        return super().compute_grad(X, t) * np.append(np.ones(X.shape[1]), len(t))


@compute_grad.mistake(
    "The values are right, but they come as a pair. Join them into one array.", "a pair", share=SLIP
)
class Pair(LogisticReg):
    def compute_grad(self, X: Array, t: Array) -> Any:
        grad = super().compute_grad(X, t)
        return grad[:-1], grad[-1]


@update.mistake("The weights move, but the bias does not.", "bias not updated", share=GAP)
class BiasNotUpdated(LogisticReg):
    def update(self, grad: Array, lr: float = 0.001) -> None:
        super().update(np.append(grad[:-1], 0), lr)


@update.mistake("Your step goes uphill. Is the gradient added or subtracted?", "ascent", share=SLIP)
class Ascent(LogisticReg):
    def update(self, grad: Array, lr: float = 0.001) -> None:
        super().update(grad, -lr)


@update.mistake("Your step is the same whatever `lr` is.", "learning rate ignored", share=SLIP)
class RateIgnored(LogisticReg):
    def update(self, grad: Array, lr: float = 0.001) -> None:
        super().update(grad, 1)


@update.mistake("The parameters do not move. Is the result stored in the model?", "not stored")
class NotStored(LogisticReg):
    def update(self, grad: Array, lr: float = 0.001) -> None:
        super().update(grad, 0)


_MIXED = "One of `compute_grad` and `update` has the bias first, and the other has it last."


@update.mistake(_MIXED, "bias in two places", share=SLIP)
class GivenFirst(LogisticReg):
    def update(self, grad: Array, lr: float = 0.001) -> None:
        super().update(np.roll(grad, 1), lr)


@update.mistake(_MIXED, "bias in two places", share=SLIP)
class GivenLast(LogisticReg):
    def update(self, grad: Array, lr: float = 0.001) -> None:
        super().update(np.roll(grad, -1), lr)
