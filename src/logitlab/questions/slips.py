"""Recognising a right formula with a wrong factor in it, and two slips at once.

Each candidate is built in full and compared with the answer on every hidden case. The hints hold
no number that an answer could choose, so they cannot carry a case out.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from logitlab.questions.compare import as_numbers
from logitlab.questions.question import Diagnosis, Question, Result
from logitlab.questions.sizes import sizes_of

Vector = Any
"""An answer's numbers on all the cases, end to end."""

_FEWEST_NUMBERS = 5
_NEGLIGIBLE = 1e-13
_PLAIN_CONSTANTS = (2, 3, 4, 10, 100)
_TWO = "There are two slips here."


def find_slips(question: Question, results: list[Result]) -> Diagnosis | None:
    numbers = _Numbers(question)
    if numbers.key is None or numbers.key.size < _FEWEST_NUMBERS:
        return None
    actual = numbers.flat(results)
    if actual is None or not actual.any():
        return None
    for vector, diagnosis in _Search(question, numbers, actual).candidates():
        is_near = np.allclose(vector, actual, rtol=0.02, atol=0.02 * numbers.scale(actual))
        if is_near and not any(map(question.fault, results, numbers.results(vector))):
            return diagnosis
    return None


class _Numbers:
    """Converts between a list of results and one vector of all their numbers."""

    def __init__(self, question: Question) -> None:
        self._expected = [result.value for result in question.expected]
        self._shapes = [[np.shape(as_numbers(p)) for p in _parts(v)] for v in self._expected]
        self.counts = [[int(np.prod(shape)) for shape in shapes] for shapes in self._shapes]
        self.key = self.flat(question.expected)

    def flat(self, results: list[Result]) -> Vector | None:
        """Join results into a vector, or return None unless all are finite and the right size."""
        arrays = []
        for result, expected, counts in zip(results, self._expected, self.counts, strict=True):
            is_split = isinstance(expected, tuple) and isinstance(result.value, tuple | list)
            parts = [as_numbers(part) for part in (result.value if is_split else [result.value])]
            if result.error or [None if p is None else p.size for p in parts] != counts:
                return None
            arrays += [part.ravel() for part in parts]
        vector = np.concatenate(arrays)
        return vector if np.isfinite(vector).all() else None

    def results(self, vector: Vector) -> list[Result]:
        ends = np.cumsum([n for counts in self.counts for n in counts])
        arrays = iter(np.split(vector, ends))
        found = []
        for expected, shapes in zip(self._expected, self._shapes, strict=True):
            parts = tuple(next(arrays).reshape(shape) for shape in shapes)
            found.append(Result(parts if isinstance(expected, tuple) else parts[0]))
        return found

    def spread(self, per_case: Any) -> Vector:
        return np.repeat(np.asarray(per_case, float), [sum(counts) for counts in self.counts])

    def scale(self, vector: Vector) -> Vector:
        """Return, for each number, the size of the largest number in its case."""
        cases = np.split(abs(vector), np.cumsum([sum(counts) for counts in self.counts])[:-1])
        return self.spread([case.max(initial=0) + 1e-6 for case in cases])


def _parts(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple) else [value]


class _Search:
    def __init__(self, question: Question, numbers: _Numbers, actual: Vector) -> None:
        self._question, self._actual = question, actual
        self._key: Vector = numbers.key
        self._weights = 1 / numbers.scale(actual)
        values, self._factor_words = zip(*_factors(question, numbers), strict=True)
        self._factors = np.array(values)
        terms = {name: numbers.flat(question.behaviour(f)) for name, f in question.terms.items()}
        self._terms = {name: term for name, term in terms.items() if term is not None}
        known = ((m, numbers.flat(question.behaviour(m.answer))) for m in question.mistakes)
        self._known = [(m.diagnosis, vector) for m, vector in known if vector is not None]

    def candidates(self) -> Iterator[tuple[Vector, Diagnosis]]:
        """Yield what each possible slip would give, with its diagnosis, the simplest first."""
        for name, term in {"your result": self._key, **self._terms}.items():
            yield from self._scaled(self._key, {name: term})
        for pair in itertools.combinations(self._terms.items(), 2):
            yield from self._scaled(self._key, dict(pair))
        for known, base in self._known:
            # The known mistake lies in another term, or in the one that has the wrong factor.
            parts = [("your result", base), *self._terms.items()]
            parts += [(name, term + base - self._key) for name, term in self._terms.items()]
            for name, term in parts:
                for vector, slip in self._scaled(base, {name: term}):
                    hint = f"{_TWO} {slip.hint} With that fixed, this would remain. {known.hint}"
                    yield vector, _both(slip, known, hint)
        # Among whole numbers, such as labels, two other slips could add up to the same by chance.
        if not np.modf(self._key)[0].any():
            return
        for (one, first), (other, second) in itertools.combinations(self._known, 2):
            hint = f"{_TWO} Alone, one would get this hint: {one.hint} And the other: {other.hint}"
            yield first + second - self._key, _both(one, other, hint)

    def _scaled(self, base: Vector, terms: dict[str, Vector]) -> Iterator[tuple[Vector, Diagnosis]]:
        """`base` with each of these terms multiplied by the constant and sizes that fit best."""
        rest = base - sum(terms.values())
        wanted = (self._actual - rest) * self._weights
        stacked = np.stack(list(terms.values()), 1)
        choices = list(itertools.product(range(len(self._factors)), repeat=len(terms)))
        for batch in np.array_split(choices, len(choices) // len(self._factors)):
            columns = stacked * self._factors[batch].mT
            weighed = columns * self._weights[:, None]
            constants = np.linalg.pinv(weighed, _NEGLIGIBLE) @ wanted
            errors = abs((weighed @ constants[..., None])[..., 0] - wanted).max(1)
            for fit in np.flatnonzero(errors < 0.02):
                words = [self._factor_words[number] for number in batch[fit]]
                slips = list(map(self._slip, terms, constants[fit], words))
                hint = " ".join([_TWO] * (len(slips) - 1) + [slip.hint for slip in slips])
                diagnosis = _both(slips[0], slips[1], hint) if slips[1:] else slips[0]
                yield rest + columns[fit] @ constants[fit], diagnosis

    def _slip(self, term: str, constant: float, words: list[str]) -> Diagnosis:
        subject = term[0].upper() + term[1:]
        if abs(constant) < 1e-4 and not words:
            return Diagnosis(f"{term} is missing", f"{subject} is missing.")
        changes = [*_constant_in_words(abs(constant)), *words]
        if constant < 0:
            changes.append("given the opposite sign")
        how = " and ".join(changes or ["multiplied by a constant close to 1"])
        name = "wrong factor" if term == "your result" else f"wrong factor in {term}"
        return Diagnosis(name, f"{subject} is the right one, {how}.", self._question.slip_share)


def _both(one: Diagnosis, other: Diagnosis, hint: str) -> Diagnosis:
    return Diagnosis(f"{one.name} + {other.name}", hint, round(one.share * other.share, 2))


def _constant_in_words(constant: float) -> list[str]:
    for plain in _PLAIN_CONSTANTS:
        for value, verb in ((plain, "multiplied"), (1 / plain, "divided")):
            if np.isclose(constant, value, rtol=1e-3):
                return [f"{verb} by {plain}"]
    return [] if np.isclose(constant, 1, rtol=1e-3) else ["multiplied by a constant"]


def _factors(question: Question, numbers: _Numbers) -> Iterator[tuple[Vector, list[str]]]:
    """Yield each product of the cases' sizes, as a vector and in words."""
    sizes = [size for size in sizes_of(question.cases) if all(size.values)][:3]
    choices = itertools.product((0, 1, -1, 2, -2), repeat=len(sizes))
    for powers in sorted(choices, key=lambda powers: sum(map(abs, powers))):
        if sum(map(abs, powers)) <= 2:
            values, words = np.ones(len(question.cases)), []
            for size, power in zip(sizes, powers, strict=True):
                values = values * np.array(size.values, float) ** power
                what = f"the square of {size.words}" if abs(power) == 2 else size.words
                if power:
                    words.append(f"{'multiplied' if power > 0 else 'divided'} by {what}")
            yield numbers.spread(values), words
