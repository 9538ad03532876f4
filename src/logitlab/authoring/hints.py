"""The hints that go out with a release, for its visible checks to give before the deadline."""

import json

from logitlab.errors import LogitlabError
from logitlab.model.results import CheckedMistake

HINTS_FILE = "hints.json"


def unseen_mistakes(name: str, checked: list[CheckedMistake]) -> list[str]:
    """Warn of the known mistakes that pass every visible check.

    It is an error where the checks report their results, since they are then meant to teach.
    """
    missed = [f"`{each.question}`: {each.mistake}" for each in checked if not each.is_caught]
    if not missed:
        return []
    text = f"In {name}, no visible check fails on {'; '.join(dict.fromkeys(missed))}."
    if any(each.results for each in checked):
        raise LogitlabError(f"{text} Add one that does, so that a student finds out in time.")
    return [text]


def hints_file(checked: list[CheckedMistake], with_mistakes: bool) -> dict[str, bytes]:
    """Make the file, which has only each mistake's hint and its results on visible examples."""
    known: dict[str, list[dict[str, object]]] = {}
    for mistake in checked:
        for label, results in mistake.results.items():
            entries = known.setdefault(label, [])
            entry: dict[str, object] = {"results": results, "hint": mistake.hint}
            if with_mistakes and entry not in entries:
                entries.append(entry)
    from logitlab.questions.errors import MEANINGS  # Only `build` needs to wait for NumPy.

    content = {"errors": [meaning[1:] for meaning in MEANINGS], "mistakes": known}
    return {HINTS_FILE: f"{json.dumps(content, ensure_ascii=False)}\n".encode()} if known else {}
