"""What question authors use: `Question` under `checks/`, and `marker` in a hidden test cell."""

from logitlab.questions.compare import Close, Mismatch
from logitlab.questions.marker import Marker, marker
from logitlab.questions.question import Question

__all__ = ["Close", "Marker", "Mismatch", "Question", "marker"]
