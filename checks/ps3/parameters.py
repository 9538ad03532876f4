"""`get_param` and `set_param`: their cases and known mistakes."""

from typing import Any

import numpy as np

from checks.key import Array
from checks.ps3 import storage
from checks.ps3.model import EXAMPLES, LogisticReg, make, only, problems
from checks.shares import GAP, SLIP
from logitlab.questions import Close, Question

_NOT_READY = (
    "A new model has no parameters until `set_param` is called, so `get_param` fails on it. "
    "What should `__init__` store?"
)


def _shaped(actual: Any, expected: Any) -> None:
    Close()(actual, expected)
    Close(exact_shape=True)(actual[0], expected[0])


get_param = Question(
    LogisticReg,
    name="get_param",
    use=lambda kind, indim: kind(indim).get_param(),
    describe="LogisticReg(indim).get_param()",
    examples=[{"indim": 2}, {"indim": 5}],
    cases=[{"indim": indim} for indim in (1, 3, 4, 9)],
    compare=_shaped,
    stand_in={"LogisticReg.get_param": storage.get_param},
    stand_in_suits=storage.suits,
    is_exact=True,
    slip_share=SLIP,
)

set_param = Question(
    LogisticReg,
    name="set_param",
    use=lambda kind, weights, bias: make(kind, weights, bias).get_param(),
    describe="get_param() after set_param(weights, bias)",
    examples=only("weights bias", EXAMPLES[1:]),
    cases=only("weights bias", problems(301)),
    stand_in={"LogisticReg.set_param": storage.set_param},
    stand_in_suits=storage.suits,
    is_exact=True,
    slip_share=SLIP,
)


@get_param.mistake(_NOT_READY, "works only after set_param")
class NotReady(LogisticReg):
    def __init__(self, indim: int = 1) -> None:
        self.indim = indim

    def get_param(self) -> Any:
        return self.weights, self.bias


@get_param.mistake(
    "A new model's parameters are all 1. They should start at 0.", "starts at one", share=GAP
)
class StartsAtOne(LogisticReg):
    def __init__(self, indim: int = 1) -> None:
        self.set_param(np.ones(indim), 1.0)


@get_param.mistake(
    "The weights come back as a column of shape (d, 1). They should have shape (d,).",
    "weights as a column",
    share=SLIP,
)
class Column(LogisticReg):
    def get_param(self) -> Any:
        return self.weights[:, None], self.bias


@set_param.mistake(
    "The parameters are still zero after `set_param`. Does it assign to an attribute of `self`, "
    "the same one that `get_param` reads?",
    "nothing stored",
)
class NothingStored(LogisticReg):
    def set_param(self, weights: Array, bias: float) -> None:
        super().set_param(np.zeros(len(weights)), 0.0)


@set_param.mistake(
    "The bias comes back as 0. Does `set_param` store it?", "bias not stored", share=GAP
)
class BiasNotStored(LogisticReg):
    def set_param(self, weights: Array, bias: float) -> None:
        super().set_param(weights, 0.0)


_MIXED = "One of `set_param` and `get_param` has the bias first, and the other has it last."


@set_param.mistake(_MIXED, "bias in two places", share=SLIP)
class StoredFirst(LogisticReg):
    def set_param(self, weights: Array, bias: float) -> None:
        super().set_param(np.append(bias, weights[:-1]), weights[-1])


@set_param.mistake(_MIXED, "bias in two places", share=SLIP)
class StoredLast(LogisticReg):
    def set_param(self, weights: Array, bias: float) -> None:
        super().set_param(np.append(weights[1:], bias), weights[0])
