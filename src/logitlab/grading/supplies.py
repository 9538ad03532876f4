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
_JOINED = re.compile(r"""["']([\w./-]+)["']\)?\s*[,/+]\s*["']([\w./-]+)["']""")
_FOLDER = re.compile(r"[\w.-]+(?:/[\w.-]+)*(?=/(?!\.*[\w-]))")


class Mentions:
    """The files and folders that some cells name, by a path or in an import."""

    def __init__(self, texts: Iterable[str], files: Collection[str] = ()) -> None:
        """Where code joins a folder to the name of one of the `files`, only that file is named."""

        def as_one_path(match: re.Match[str]) -> str:
            path = posixpath.join(match[1], match[2])
            return f'"{path}"' if posixpath.normpath(path) in files else match[0]

        self._paths: set[str] = set()
        for text in map(unquote, texts):
            text = _JOINED.sub(as_one_path, text)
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


def named_in_release(
    templates: Sequence[Template], names: Collection[str], in_prose_too: bool = False
) -> set[str]:
    """Return the files that a released code cell names.

    A text that asks students to hand in `hw.pdf` does not name the instructor's own export of
    `hw.ipynb`, so such a file never counts.
    """
    exports = {template.name + suffix for template in templates for suffix in _EXPORT_SUFFIXES}
    cells = [cell for template in templates for cell in template.cells]
    texts = [cell.released for cell in cells if cell.is_code or in_prose_too]
    return Mentions(texts, names).files(names) - exports


def sort_files(
    assignment: Assignment, opened_in_public: set[str], opened_in_tests: dict[str, bool]
) -> Supplies:
    """Sort the files that no released code names, by what two runs of the key opened.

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
    released = Mentions((cell.released for cell in cells), every_file)
    named_in_prose = named_in_release(assignment.templates, every_file, in_prose_too=True)
    named_in_prose -= assignment.kept_back
    supplies = Supplies()
    for name in assignment.unlisted:
        is_needed = name in opened_in_public or (
            name in opened_in_tests and name in named_by_answers
        )
        if is_needed and name not in assignment.kept_back:
            supplies.handed_out.append(name)
        elif name in opened_in_tests or name in named_by_tests:
            if name in named_in_prose:  # The text may offer it, or say that it is held out.
                supplies.unclear.append(name)
            supplies.hidden[name] = opened_in_tests.get(name, False)
        elif name in assignment.kept_back:
            continue
        elif name in named_in_prose or released.has_folder_of(name):
            supplies.handed_out.append(name)
        else:
            supplies.unclear.append(name)
    return supplies
