"""A synthetic class, made from the answers in `checks/<assignment>/samples.toml`."""

import json
import random
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from string import Template as Blanks
from typing import Any

from logitlab.errors import LogitlabError
from logitlab.model.assignment import Assignment, Template
from logitlab.model.results import NOT_ANSWERED

_WITH_MISTAKES = (1, 4, 7)
_UNFINISHED = 9
_WITH_OWN_PLOT = 5
"""These are positions in each run of ten students, so that any class has the same mix."""


@dataclass(frozen=True)
class Answer:
    """One way to fill in one answer cell."""

    cell: str
    style: str
    source: str
    mistake: str | None = None
    """The diagnosis that it should get: "" for none in particular, None if it is right."""
    loses: tuple[str, ...] = ()
    """The test cells that it should fail."""
    keeps: float = 0
    """The share of their points that it should keep."""


@dataclass
class Sample:
    student: str
    answers: list[Answer]
    files: dict[str, bytes] = field(default_factory=dict)

    def deserves(self, assignment: Assignment) -> float:
        """The automatic points that these answers should earn."""
        kept = {cell: answer.keeps for answer in self.answers for cell in answer.loses}
        tests = [s for template in assignment.templates for s in template.scored if s.is_test]
        return round(sum(round((s.points or 0) * kept.get(s.grade_id, 1), 2) for s in tests), 2)


class Catalogue:
    """The sample answers of an assignment with one notebook."""

    def __init__(self, root: Path, assignment: Assignment) -> None:
        self.template: Template = assignment.templates[0]
        data = tomllib.loads(samples_file(root, assignment.name).read_text(encoding="utf-8"))
        self._scratch, self._plots = data["scratch"], data["own_plots"]
        self._written: dict[str, list[Any]] = data["written"]
        cells = [cell for cell in data["answers"] if cell in self.template.by_grade_id]
        self.answers: dict[str, list[Answer]] = {cell: [] for cell in cells}
        for cell in cells:
            for entry in data["answers"][cell]:
                self.answers[cell].append(self._answer(cell, entry))

    def _answer(self, cell: str, entry: dict[str, Any]) -> Answer:
        mistake = entry.get("mistake")
        loses = entry.get("loses", self._tests_of(cell)) if mistake is not None else ()
        keeps = entry.get("keeps", 0)
        source = entry.get("source") or self._edited(cell, entry)
        return Answer(cell, entry["style"], source.strip("\n"), mistake, tuple(loses), keeps)

    def _edited(self, cell: str, entry: dict[str, Any]) -> str:
        """A long answer may be given as an earlier one with some text replaced."""
        source = next((a.source for a in self.answers[cell] if a.style == entry["like"]), "")
        if entry["old"] not in source:
            raise LogitlabError(f"samples.toml: {entry['like']!r} has no {entry['old']!r} in it.")
        return source.replace(entry["old"], entry["new"])

    def _tests_of(self, cell: str) -> list[str]:
        """List an answer's tests: its own question's or, for a class, those of its methods."""
        questions = self.template.questions
        names = [cell] if cell in questions else questions.keys() - self.template.key.keys()
        cells = [original for name in sorted(names) for original in questions[name]]
        return [original.grade_id for original in cells if original.points]

    def unanswered(self, cell: str) -> Answer:
        stub = self.template.by_grade_id[cell].released
        return Answer(cell, "left blank", stub, NOT_ANSWERED, tuple(self._tests_of(cell)))

    def make_class(self, size: int, seed: int) -> Iterator[Sample]:
        for number in range(1, size + 1):
            rng = random.Random(f"{seed}/{self.template.name}/{number}")
            sample = Sample(f"sample-{number:03}", self._choose(rng, number % 10))
            sample.files[f"{self.template.name}.ipynb"] = self._notebook(rng, number, sample)
            yield sample

    def _choose(self, rng: random.Random, position: int) -> list[Answer]:
        cells = list(self.answers)
        wrong = rng.sample(cells, rng.choice([1, 1, 2])) if position in _WITH_MISTAKES else []
        blank = cells[rng.randrange(len(cells)) :] if position == _UNFINISHED else []
        chosen = []
        for cell, answers in self.answers.items():
            fitting = [each for each in answers if (each.mistake is not None) == (cell in wrong)]
            chosen.append(self.unanswered(cell) if cell in blank else rng.choice(fitting))
        return chosen

    def _notebook(self, rng: random.Random, number: int, sample: Sample) -> bytes:
        sources = {answer.cell: answer.source for answer in sample.answers}
        if number % 10 != _UNFINISHED:
            sources |= {cell: _composed(rng, texts) for cell, texts in self._written.items()}
        notebook = self.template.filled_in(sources)
        extra = [f"# Synthetic student {number}\n{rng.choice(self._scratch).strip()}"]
        if number % 10 == _WITH_OWN_PLOT:
            extra.append(rng.choice(self._plots).strip())
        last = max(i for i, cell in enumerate(self.template.cells) if cell.grade_id in self.answers)
        notebook["cells"][last + 1 : last + 1] = [
            {
                "cell_type": "code",
                "id": f"own-{index}",
                "metadata": {},
                "execution_count": None,
                "outputs": [],
                "source": Blanks(source).safe_substitute(number=round(rng.uniform(0.5, 3), 4)),
            }
            for index, source in enumerate(extra)
        ]
        return json.dumps(notebook, indent=1).encode()


def _composed(rng: random.Random, choices: list[Any]) -> str:
    """Choose one of these texts or, given lists, join one sentence from each."""
    groups = choices if isinstance(choices[0], list) else [choices]
    return " ".join(filter(None, map(rng.choice, groups)))


def samples_file(root: Path, assignment: str) -> Path:
    return root / "checks" / assignment / "samples.toml"
