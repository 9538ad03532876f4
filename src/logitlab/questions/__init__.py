"""What question authors use: `Question` under `checks/`, and `marker` in a hidden test cell."""

from logitlab.questions.compare import Close
from logitlab.questions.faults import Mismatch
from logitlab.questions.marker import Marker, marker
from logitlab.questions.question import Question, Variable

__all__ = ["Close", "Marker", "Mismatch", "Question", "Variable", "marker"]
