"""`fit`: its cases and known mistakes."""

from typing import Any

import numpy as np

from checks.cases import Case, arrays
from checks.key import Array
from checks.ps3.model import EXAMPLES, LogisticReg, make, new, problems
from checks.shares import GAP, SLIP
from logitlab.questions import Question


def _run(kind: Any, start: Array | None, X: Array, t: Array, **settings: Any) -> Any:
    model = new(kind, X.shape[1]) if start is None else make(kind, start[:-1], float(start[-1]))
    returned = model.fit(X, t, **settings)
    return np.append(*model.get_param()), returned


def _fitted(kind: Any, start: Array | None, X: Array, t: Array, **settings: Any) -> Any:
    """The parameters and what was returned, forgiving a bias in front and one step too many."""
    found, returned = _run(kind, start, X, t, **settings)
    settled, later, unstopped = _of_the_key(start, X, t, settings)
    is_one_late = _same(found, later) and not _same(settled, unstopped)
    if isinstance(returned, tuple):
        returned = "a tuple"
    elif any(_same(returned, np.roll(found, shift)) for shift in (0, 1)):
        returned = f"the same, in shape {np.shape(returned)}"
    return settled if is_one_late else found, returned


_known: dict[str, list[Array]] = {}


def _of_the_key(start: Array | None, X: Array, t: Array, settings: Case) -> list[Array]:
    """Where the key stops, where one more step takes it, and where it ends if it never stops."""
    case = repr([None if start is None else start.tolist(), X.tobytes(), t.tobytes(), settings])
    if case not in _known:
        settled, _ = _run(LogisticReg, start, X, t, **settings)
        later, _ = _run(LogisticReg, settled, X, t, **{**settings, "max_iters": 1})
        unstopped, _ = _run(LogisticReg, start, X, t, **{**settings, "eps": 0})
        _known[case] = [settled, later, unstopped]
    return _known[case]


def _same(values: Any, parameters: Array) -> bool:
    is_comparable = isinstance(values, np.ndarray | list) and np.size(values) == parameters.size
    return is_comparable and np.allclose(np.ravel(values), parameters, rtol=1e-6, atol=1e-9)


def _case(case: Case, lr: float, max_iters: int, eps: float, is_new: bool = False) -> Case:
    start = None if is_new else np.append(case["weights"], case["bias"])
    settings = {"lr": lr, "max_iters": max_iters, "eps": eps}
    return {"start": start, "X": case["X"], "t": case["t"], **settings}


_P = problems(305)
# So long a step overshoots, and the loss rises before it settles.
_OVERSHOOT = arrays(
    weights=[0.1], bias=0.0, X=[[2], [2.5], [-2], [1.5], [-3]], t=[1, -1, -1, 1, -1]
)

question = Question(
    LogisticReg,
    name="fit",
    use=_fitted,
    slip_share=SLIP,
    describe="The parameters after fit (bias last) and its result. A start of None is a new model",
    examples=[_case(EXAMPLES[0], 0.1, 2, 1e-7), _case(EXAMPLES[0], 0.1, 20, 0.05, is_new=True)],
    cases={
        "steps": [
            _case(_P[0], 0.4, 3, 1e-9),
            _case(_P[1], 0.2, 1, 0.0),
            _case(_P[5], 1.1, 6, 1e-9),
        ],
        "stopping": [
            _case(_P[2], 0.6, 25, 0.02),
            _case(_P[3], 0.3, 25, 0.04),
            _case(_P[4], 0.01, 12, 0.05),
            _case(_OVERSHOOT, 4.0, 8, 1e-3),
        ],
        "new": [_case(_P[0], 0.5, 4, 1e-9, is_new=True)],
        "hidden": [_case(_P[5], 0.8, 25, 0.01, is_new=True)],
    },
)


@question.mistake(
    "`fit` never stops early, and returns `None` when its steps run out. Is the previous loss "
    "brought up to date in each round? Is there a `return` after the loop?",
    "never stops and returns None",
)
class Template(LogisticReg):
    def fit(self, X: Array, t: Array, *args: Any, **settings: Any) -> Any:
        super().fit(X, t, **settings | {"eps": 0})


_NEVER = (
    "`fit` does not stop when it should. Is the previous loss brought up to date in each round?"
)


@question.mistake(_NEVER, "never stops")
class NeverStops(LogisticReg):
    def has_settled(self, change: float, eps: float) -> bool:
        return False


@question.mistake(
    "`fit` stops as soon as the loss rises, however much. The size of the change is what counts.",
    "stops on a rise",
    share=SLIP,
)
class StopsOnRise(LogisticReg):
    def has_settled(self, change: float, eps: float) -> bool:
        return -change < eps


_NONE = "The model is trained, but `fit` returns `None`. Is there a `return` after the loop?"


@question.mistake(_NONE, "returns None", share=GAP)
class ReturnsNone(LogisticReg):
    def fit(self, *args: Any, **settings: Any) -> Any:
        super().fit(*args, **settings)


@question.mistake(_NONE, "returns None", share=SLIP)
class ReturnsOnlyIfSettled(LogisticReg):
    def has_settled(self, change: float, eps: float) -> bool:
        self.settled = super().has_settled(change, eps)
        return self.settled

    def fit(self, *args: Any, **settings: Any) -> Any:
        parameters = super().fit(*args, **settings)
        return parameters if self.settled else None


@question.mistake(
    "`fit` returns shape (d + 1,). It should be a column.", "not a column", share=SLIP
)
class Flat(LogisticReg):
    def fit(self, *args: Any, **settings: Any) -> Any:
        return super().fit(*args, **settings).ravel()


@question.mistake(
    "Every step uses the default rate. Pass `lr` on to `update`.", "rate not passed on", share=SLIP
)
class DefaultRate(LogisticReg):
    def update(self, grad: Array, lr: float = 0.001) -> None:
        super().update(grad)


@question.mistake(
    "`fit` starts again from zero. It should carry on from the current parameters.",
    "starts afresh",
    share=SLIP,
)
class StartsAfresh(LogisticReg):
    def fit(self, X: Array, *args: Any, **settings: Any) -> Any:
        self.set_param(np.zeros(X.shape[1]), 0.0)
        return super().fit(X, *args, **settings)


@question.mistake(
    "`fit` returns a tuple. It should return one column that holds all the parameters.",
    "returns a tuple",
    share=GAP,
)
class ReturnsPair(LogisticReg):
    def fit(self, *args: Any, **settings: Any) -> Any:
        super().fit(*args, **settings)
        return self.get_param()


@question.mistake(
    _NEVER,
    "never stops",
)
class ComparesWithTheFirst(LogisticReg):
    so_far = 0.0

    def has_settled(self, change: float, eps: float) -> bool:
        self.so_far += change
        return abs(self.so_far) < eps
