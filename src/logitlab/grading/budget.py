"""The time that one submission has, for all the runs of all its notebooks."""

from collections import defaultdict
from collections.abc import Collection

MAX_STOPS = 100
_SMALLEST_SHARE = 1 / 200


class TimeBudget:
    """Shares out the time, so that one answer that never finishes cannot use it all.

    A cell may use half of what is left. If it names an answer that has had to be stopped before,
    the time lost on that answer is first set aside for the others.
    """

    def __init__(self, seconds: float) -> None:
        self.left = self._total = seconds
        self.stops = 0
        self._lost = defaultdict[str, float](float)

    @property
    def is_used_up(self) -> bool:
        return self.left <= 0 or self.stops > MAX_STOPS

    def share(self, answers: Collection[str]) -> float:
        """Return the most seconds that a cell may use which names these answers."""
        lost = max((self._lost[answer] for answer in answers), default=0)
        return max((self.left - lost) / 2, self._total * _SMALLEST_SHARE)

    def note_stop(self, answers: Collection[str], seconds: float) -> None:
        self.stops += 1
        for answer in answers:
            self._lost[answer] += seconds
