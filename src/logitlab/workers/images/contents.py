"""The files from which an image is built."""

import contextlib
import importlib.metadata
import sys
from collections.abc import Iterable, Iterator
from importlib.metadata import PackageMetadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

import logitlab
from logitlab.files import read_linked_tree
from logitlab.model.assignment import Assignment
from logitlab.pysource.names import imports

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_HERE = Path(__file__).parent
_STUDENTS_REACH_FOR = ("pandas", "seaborn", "sklearn", "statsmodels", "sympy")


def script(name: str, folder: str) -> bytes:
    """One of the shell scripts, for an image that has these files in `folder`."""
    text = (_HERE / f"{name}.sh").read_text(encoding="utf-8")
    return text.replace("@FOLDER@", folder).replace("@PYTHON@", PYTHON).encode()


def installation(assignment: Assignment) -> dict[str, bytes]:
    """The package without its copy of the course, what it needs, and the versions that are here."""
    package = read_linked_tree(Path(logitlab.__file__).parent, ["starter", "__pycache__"])
    files = {f"logitlab/{name}": content for name, content in package.items()}
    installed = _installed()
    lists = {
        "requirements.txt": _requirements(assignment),
        "constraints.txt": (f"{n}=={m['Version'].partition('+')[0]}" for n, m in installed.items()),
        "python.txt": [_pythons_for(installed.values())],
    }
    return files | {name: "\n".join(sorted(set(lines))).encode() for name, lines in lists.items()}


def _requirements(assignment: Assignment) -> Iterator[str]:
    """None is named twice, so that assignments with the same needs share one installation."""
    ours = [line for line in importlib.metadata.requires("logitlab") or () if "extra" not in line]
    yield from ours
    named = {canonicalize_name(Requirement(line).name) for line in ours}
    cells = [cell for t in assignment.templates for cell in t.cells if cell.is_code]
    sources = [source for cell in cells for source in (cell.key, cell.source)]
    files = (assignment.support | assignment.unlisted | assignment.private).items()
    sources += [data.decode(errors="replace") for name, data in files if name.endswith(".py")]
    modules = {name.partition(".")[0] for source in sources for name in imports(source)}
    providers = importlib.metadata.packages_distributions()
    for module in modules.union(_STUDENTS_REACH_FOR) - {"logitlab"}:
        for name in providers.get(module, ()):
            if canonicalize_name(name) not in named and _is_from_an_index(name):
                yield name


def _is_from_an_index(name: str) -> bool:
    """A package of the teacher's own must not be taken for a stranger's of the same name."""
    found = importlib.metadata.distribution(name)
    return not found.read_text("direct_url.json") or "conda" in (found.read_text("INSTALLER") or "")


def _installed() -> dict[str, PackageMetadata]:
    """Where a package is installed twice, the first is the one that is imported."""
    found: dict[str, PackageMetadata] = {}
    for each in importlib.metadata.distributions():
        metadata = each.metadata
        found.setdefault(canonicalize_name(metadata["Name"] or ""), metadata)
    return {name: found[name] for name in found.keys() - {"", "logitlab"}}


def _pythons_for(packages: Iterable[PackageMetadata]) -> str:
    """A base image's own Python may be too old a patch release for the versions that are here."""
    needs = set[SpecifierSet]()
    for each in packages:
        with contextlib.suppress(InvalidSpecifier):  # Older packages say things like `>=3.6.*`.
            needs.update(map(SpecifierSet, each.get_all("Requires-Python", ())))
    oldest = sys.version_info.micro
    while oldest and all(f"{PYTHON}.{oldest - 1}" in need for need in needs):
        oldest -= 1
    return f">={PYTHON}.{oldest},<{sys.version_info.major}.{sys.version_info.minor + 1}"
