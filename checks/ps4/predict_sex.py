"""`predict_sex`: any pipeline that clears the stated bar on the held-out penguins is right."""

from typing import Any

import numpy as np

from checks import key
from checks.cases import data, with_ones
from checks.key import Array
from logitlab.questions import Question

BAR = 0.85
_TOO_FEW = (
    "Too few of the held-out penguins get the right label. Do you use all four measurements and a "
    "column of ones? Is `new` scaled just as `known` is? Is λ small, and the threshold right?"
)


def _scores(known: Array, male: Array, new: Array) -> Any:
    return with_ones(new) @ np.linalg.lstsq(with_ones(known), 2 * male - 1)[0]


def predict_sex(known: Array, male: Array, new: Array) -> Any:
    return _scores(known, male, new) > 0


def _verdict(answer: Any, known: Array, male: Array, new: Array, truth: Array) -> str | None:
    """`truth` stays here: the answer is given only the first three."""
    if (result := answer(known, male, new)) is None:
        return None
    labels = np.asarray(result, float).ravel()
    if labels.size != truth.size:
        return "not one label for each row"
    if not np.isin(labels, (0, 1)).all():
        return "values other than 0 and 1"
    if len(set(labels)) == 1:
        return "one label for every row"
    share = np.mean(labels == truth)
    return (
        f"{BAR:.0%} or more right"
        if share >= BAR
        else "nearly all wrong"
        if share <= 1 - BAR
        else f"under {BAR:.0%} right"
    )


_known, _male = data("penguins")
_new, _truth = data("penguins_held_out")

question = Question(
    predict_sex,
    use=_verdict,
    advice=_TOO_FEW,
    describe="Trained on the penguins that you have, and asked about the same ones",
    examples=[
        {"known": _known, "male": labels, "new": _known, "truth": labels}
        for labels in (_male, 1 - _male)
    ],
    cases=[
        {"known": _known, "male": _male, "new": _new, "truth": _truth},
        {"known": _known, "male": 1 - _male, "new": _new[::-1], "truth": 1 - _truth[::-1]},
    ],
)


@question.mistake(_TOO_FEW)
def below_the_bar(known: Array, male: Array, new: Array) -> Any:
    return predict_sex(known[:, :1], male, new[:, :1])


@question.mistake("Every penguin gets the same label. Is `new` scaled just as `known` is?")
def one_label_for_all(known: Array, male: Array, new: Array) -> Any:
    return np.ones(len(new))


@question.mistake("These are not labels. One more step turns a score or a probability into 0 or 1.")
def probabilities_returned(known: Array, male: Array, new: Array) -> Any:
    return key.sigmoid(_scores(known, male, new))


@question.mistake("Nearly every label is the opposite of the right one. Look at your comparison.")
def labels_reversed(known: Array, male: Array, new: Array) -> Any:
    return predict_sex(known, 1 - male, new)


@question.mistake("You label the rows of `known`. The question is about the rows of `new`.")
def wrong_rows(known: Array, male: Array, new: Array) -> Any:
    return predict_sex(known, male, known)


@question.mistake("Your rule stays the same when the labels change. Fit it to `known` and `male`.")
def fixed_rule(known: Array, male: Array, new: Array) -> Any:
    return predict_sex(_known, _male, new)
