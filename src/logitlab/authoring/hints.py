"""The hints that go out with a release, for its visible checks to give before the deadline."""

import json

from logitlab.errors import LogitlabError
from logitlab.model.results import CheckedMistake

HINTS_FILE = "hints.json"


def unseen_mistakes(name: str, rehearsal: list[CheckedMistake]) -> list[str]:
    """A warning for the known mistakes that pass every visible check.

    It is an error where the checks report their results, since they are then meant to teach.
    """
    missed = [f"`{r.question}`: {r.mistake}" for r in rehearsal if not r.is_caught]
    if not missed:
        return []
    text = f"In {name}, no visible check fails on {'; '.join(dict.fromkeys(missed))}."
    if any(rehearsed.results for rehearsed in rehearsal):
        raise LogitlabError(f"{text} Add one that does, so that a student finds out in time.")
    return [text]


def hints_file(rehearsal: list[CheckedMistake], with_mistakes: bool) -> dict[str, bytes]:
    """Only what each mistake returns on the visible examples, and its hint."""
    known: dict[str, list[dict[str, object]]] = {}
    for rehearsed in rehearsal:
        for label, results in rehearsed.results.items():
            entry, entries = (
                {"results": results, "hint": rehearsed.hint},
                known.setdefault(label, []),
            )
            if with_mistakes and entry not in entries:
                entries.append(entry)
    from logitlab.questions.errors import MEANINGS  # Only `build` needs to wait for NumPy.

    content = {"errors": [meaning[1:] for meaning in MEANINGS], "mistakes": known}
    return {HINTS_FILE: f"{json.dumps(content, ensure_ascii=False)}\n".encode()} if known else {}
