"""`predict_sex`: any pipeline that clears the stated bar on the held-out penguins is right."""

from typing import Any

import numpy as np

from checks import key
from checks.cases import data, with_ones
from checks.key import Array
from checks.shares import GAP, SLIP
from logitlab.questions import Question

BAR = 0.85
_ENOUGH = f"{BAR:.0%} or more right"
_EXCHANGED, _OTHER_UNITS = "labels exchanged", "metres and kilograms"
_TOO_FEW = (
    "Too few of the held-out penguins get the right label. Do you use all four measurements and a "
    "column of ones? Is `new` scaled just as `known` is? Is λ small, and the threshold right?"
)


def _scores(known: Array, male: Array, new: Array) -> Any:
    return with_ones(new) @ np.linalg.lstsq(with_ones(known), 2 * male - 1)[0]


def predict_sex(known: Array, male: Array, new: Array) -> Any:
    return _scores(known, male, new) > 0


def _accuracy(result: Any, truth: Array) -> str | None:
    if result is None:
        return None
    labels = np.asarray(result, float).ravel()
    if labels.size != truth.size:
        return "not one label for each row"
    if not np.isin(labels, (0, 1)).all():
        is_near = max(np.mean((labels > cut) == truth) for cut in (0, 0.5)) >= BAR
        return "scores or probabilities" if is_near else "values other than 0 and 1"
    if len(set(labels)) == 1:
        return "one label for every row"
    share = np.mean(labels == truth)
    bands = {BAR: _ENOUGH, 0.6: f"under {BAR:.0%} right", 1 - BAR: "little better than chance"}
    return next((words for least, words in bands.items() if share >= least), "nearly all wrong")


def _verdict(
    answer: Any, known: Array, male: Array, new: Array, truth: Array, then: str = ""
) -> str | None:
    """`truth` stays here: the answer is given only the first three."""
    labels = answer(known.copy(), male.copy(), new.copy())
    if (verdict := _accuracy(labels, truth)) != _ENOUGH:
        return verdict
    if then == _EXCHANGED:
        same = np.mean(np.ravel(answer(known, 1 - male, new)) == np.ravel(labels))
        return f"{'at most' if same <= 0.05 else 'over'} 5% of the labels stay the same"
    if then == _OTHER_UNITS:
        is_enough = _accuracy(answer(known / 1000, male, new / 1000), truth) == _ENOUGH
        return _ENOUGH if is_enough else f"under {BAR:.0%} right in the other units"
    return verdict


_known, _male = data("penguins")
_new, _truth = data("penguins_held_out")

_SEEN = {"known": _known, "male": _male, "new": _known[::2], "truth": _male[::2]}
_UNSEEN = _SEEN | {"new": _new, "truth": _truth}

question = Question(
    predict_sex,
    use=_verdict,
    advice=_TOO_FEW,
    describe="Trained on known, and asked about new, whose labels are truth",
    examples=[
        _SEEN,
        _SEEN | {"male": 1 - _male, "truth": 1 - _male[::2]},
        _SEEN | {"then": _EXCHANGED},
        _SEEN | {"then": _OTHER_UNITS},
    ],
    cases={
        "hidden": [
            _UNSEEN,
            _UNSEEN | {"male": 1 - _male, "new": _new[::-1], "truth": 1 - _truth[::-1]},
        ],
        "even-handed": [_UNSEEN | {"then": _EXCHANGED}],
        "units": [_UNSEEN | {"then": _OTHER_UNITS}],
    },
)


@question.mistake(_TOO_FEW, share=GAP)
def below_the_bar(known: Array, male: Array, new: Array) -> Any:
    return predict_sex(known[:, 3:], male, new[:, 3:])


@question.mistake("Every penguin gets the same label. Is `new` scaled just as `known` is?")
def one_label_for_all(known: Array, male: Array, new: Array) -> Any:
    return np.ones(len(new))


@question.mistake(
    "These are not labels. One more step turns a score or a probability into 0 or 1.", share=GAP
)
def probabilities_returned(known: Array, male: Array, new: Array) -> Any:
    return key.sigmoid(_scores(known, male, new))


@question.mistake(
    "Nearly every label is the opposite of the right one. Look at your comparison.", share=SLIP
)
def labels_reversed(known: Array, male: Array, new: Array) -> Any:
    return predict_sex(known, 1 - male, new)


@question.mistake("You label the rows of `known`. The question is about the rows of `new`.")
def wrong_rows(known: Array, male: Array, new: Array) -> Any:
    return predict_sex(known, male, known)


@question.mistake("Your rule stays the same when the labels change. Fit it to `known` and `male`.")
def fixed_rule(known: Array, male: Array, new: Array) -> Any:
    return predict_sex(_known, _male, new)


@question.mistake(
    "Your rule favours one label, whichever sex has it. At what score, or what probability, are "
    "the two equally likely?"
)
def threshold_off_centre(known: Array, male: Array, new: Array) -> Any:
    return _scores(known, male, new) > 0.15


@question.mistake(
    "Your result depends on the units. Small measurements need large weights, which a penalty "
    "holds back. What puts every column on one scale?"
)
def depends_on_the_units(known: Array, male: Array, new: Array) -> Any:
    X = with_ones(known)
    return with_ones(new) @ np.linalg.solve(X.T @ X + np.diag([0, 1, 1, 1, 1]), X.T @ male) > 0.5
