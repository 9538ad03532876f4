"""Looking through a release for solutions, hidden tests and the files under `checks/`."""

import ast
import difflib
import re
from collections.abc import Iterator

from rapidfuzz import fuzz

from logitlab.errors import LogitlabError
from logitlab.model.assignment import Assignment, Role, SourceCell
from logitlab.pysource.names import squeezed
from logitlab.pysource.parsing import parse

_TELLING_LENGTH = 24
_LONGER_THAN_A_HINT = 100
_DELIMITER = re.compile(
    r"(?im)^\W*(begin|end)[\s_-]*(solutions?|hidden[\s_-]*tests?|mark[\s_-]*scheme)\W*$"
)
_HEADING = re.compile(r"(?m)^[ \t]*(?:#+|=+) *([A-Z ]{8,24}) *=*$")
_OPENINGS = ("BEGIN SOLUTION", "BEGIN HIDDEN TESTS", "BEGIN MARK SCHEME")
_NEAR = 88
_IMPORT = re.compile(r"(?m)^\s*(import|from \S+ import) .*$")


def leak_warnings(assignment: Assignment) -> list[str]:
    """Refuse what can only be a slip, and return what a teacher may have meant.

    A line of a solution may well stand in a worked example or in the task. It has no business in a
    comment or another file, and neither has a long stretch of it anywhere but in code that runs.
    """
    folder, secrets, warnings = f"source/{assignment.name}", dict(_secrets(assignment)), []
    for name, data in assignment.support.items():
        text = data.decode(errors="replace")
        _require_no_delimiter(f"{folder}/{name}", text)
        if leaked := _found(secrets, text):
            raise _refusal(f"{folder}/{name}", leaked[0])
    for template in assignment.templates:
        place = f"{folder}/{template.name}.ipynb"
        for cell in template.cells:
            _require_no_delimiter(place, cell.released)
            in_comments = _found(secrets, _comments(cell.released)) if cell.is_code else []
            for what in (*in_comments, *_found(secrets, cell.released)):
                is_long = len(secrets[what]) > _LONGER_THAN_A_HINT
                if what in in_comments or (is_long and not cell.is_code):
                    raise _refusal(place, what)
                warnings.append(f"{place} shows students {what}, in another cell.")
    return list(dict.fromkeys(warnings))


def _refusal(place: str, what: str) -> LogitlabError:
    return LogitlabError(f"{place} would give students {what}. Move it or reword it.")


def _require_no_delimiter(place: str, text: str) -> None:
    misspelt = (m for m in _HEADING.finditer(text) if _is_like_a_delimiter(m[1]))
    if match := _DELIMITER.search(text) or next(misspelt, None):
        raise LogitlabError(
            f"{place} would be released with {match[0].strip()!r} in it. nbgrader removes "
            "only regions that are marked exactly, in capitals, in a notebook."
        )


def _is_like_a_delimiter(words: str) -> bool:
    return any(fuzz.ratio(words, opening) >= _NEAR for opening in _OPENINGS)


def _found(secrets: dict[str, str], text: str) -> list[str]:
    released = squeezed(_IMPORT.sub("", text))
    return [what for what, secret in secrets.items() if secret in released]


def _comments(source: str) -> str:
    """A cell without the statements that it runs, and without its `#` signs at the margin."""
    lines = source.split("\n")
    for node in ast.walk(ast.Module(list(parse(source).body), [])):
        if isinstance(node, ast.stmt) and not hasattr(node, "body"):
            span = slice(node.lineno - 1, node.end_lineno)
            lines[span] = [line.partition("#")[2] for line in lines[span]]
    return "\n".join(line.lstrip(" #") for line in lines)


def _secrets(assignment: Assignment) -> Iterator[tuple[str, str]]:
    texts = {
        f"the text of {name}": data.decode(errors="replace")
        for name, data in assignment.private.items()
        if name.startswith("checks/")
    }
    for template in assignment.templates:
        for cell in template.cells:
            kind = "the solution" if cell.role is Role.ANSWER else "the hidden part"
            for number, part in enumerate(_removed_parts(cell), start=1):
                which = f" (region {number})" if number > 1 else ""
                texts[f"{kind} of `{cell.grade_id}` in {template.name}{which}"] = part
    for what, text in texts.items():
        secret = squeezed(_IMPORT.sub("", text))
        if len(secret) >= _TELLING_LENGTH:
            yield what, secret


def _removed_parts(cell: SourceCell) -> Iterator[str]:
    lines = cell.key.split("\n")
    matcher = difflib.SequenceMatcher(None, lines, cell.released.split("\n"), autojunk=False)
    for change, start, end, _, _ in matcher.get_opcodes():
        if change != "equal":
            yield "\n".join(line for line in lines[start:end] if not _DELIMITER.match(line))
