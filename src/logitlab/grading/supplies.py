"""Sorting the files beside an assignment's notebooks into those that students get, and the rest.

No file is searched for secrets. A file goes out only if the assignment shows that it needs it.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

from logitlab.model.assignment import Assignment, Role, Template
from logitlab.model.results import Supplies
from logitlab.pysource.names import imports

_EXPORT_SUFFIXES = {".html", ".md", ".pdf", ".py", ".tex", ".txt", ".zip"}
_PATH = re.compile(r"[\w.-]+(?:/[\w.-]+)*")
_QUOTED_PATH = re.compile(r"""(?<=["'`(])([^"'`()\n]+)(?=["'`)])""")
_FOLDER = re.compile(r"[\w.-]+(?:/[\w.-]+)*(?=/(?!\.*[\w-]))")


class Mentions:
    """The files and folders that some cells name, by a path or in an import."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._paths: set[str] = set()
        for text in map(unquote, texts):
            # A bare word is prose, unless it has a dot or a slash or is quoted.
            words = {word.rstrip(".") for word in _PATH.findall(text)}
            self._paths |= {word for word in words if "." in word}
            self._paths.update(_QUOTED_PATH.findall(text), _FOLDER.findall(text))
            for module in imports(text):
                path = module.replace(".", "/")
                self._paths |= {path, f"{path}.py"}
        self._paths = set(map(posixpath.normpath, self._paths))

    def files(self, names: Collection[str]) -> set[str]:
        """Return the files that are named in full, or by a base name that no other file has."""
        by_base_name: dict[str, list[str]] = {}
        for name in names:
            by_base_name.setdefault(posixpath.basename(name), []).append(name)
        found = self._paths.intersection(names)
        for path in self._paths:
            namesakes = by_base_name.get(path, [])
            if len(namesakes) == 1:
                found.update(namesakes)
        return found

    def has_folder_of(self, name: str) -> bool:
        folders = PurePosixPath(name).parents[:-1]
        return any(str(folder) in self._paths for folder in folders)


def named_in_release(templates: Sequence[Template], names: Collection[str]) -> set[str]:
    """Return the files that a released cell names.

    A text that asks students to hand in `hw.pdf` does not name the instructor's own export of
    `hw.ipynb`, so such a file never counts.
    """
    exports = {template.name + suffix for template in templates for suffix in _EXPORT_SUFFIXES}
    return _released_mentions(templates).files(names) - exports


def sort_files(
    assignment: Assignment, opened_in_public: set[str], opened_in_tests: dict[str, bool]
) -> Supplies:
    """Sort the files that no released cell names, by what two runs of the key opened.

    The first run had no hidden tests. For each file that the second opened, `opened_in_tests` says
    whether one of the key's answers opened it.
    """
    cells = [original for template in assignment.templates for original in template.cells]
    every_file = assignment.support.keys() | assignment.unlisted.keys()
    answers = Mentions(cell.key for cell in cells if cell.role is Role.ANSWER)
    checks = [data for name, data in assignment.private.items() if name.endswith(".py")]
    hidden_code = [cell.source for cell in cells if cell.is_hidden]
    hidden_code += [data.decode(errors="replace") for data in checks]
    named_by_answers = answers.files(every_file)
    named_by_tests = Mentions(hidden_code).files(every_file)
    released = _released_mentions(assignment.templates)
    supplies = Supplies()
    for name in assignment.unlisted:
        is_needed = name in opened_in_public or (
            name in opened_in_tests and name in named_by_answers
        )
        if is_needed and name not in assignment.kept_back:
            supplies.handed_out.append(name)
        elif name in opened_in_tests or name in named_by_tests:
            supplies.hidden[name] = opened_in_tests.get(name, False)
        elif name in assignment.kept_back:
            continue
        elif released.has_folder_of(name):
            supplies.handed_out.append(name)
        else:
            supplies.unused.append(name)
    return supplies


def _released_mentions(templates: Sequence[Template]) -> Mentions:
    return Mentions(cell.released for template in templates for cell in template.cells)
