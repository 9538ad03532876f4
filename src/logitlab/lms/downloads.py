"""Telling what kind of download an archive is, and sorting its files into one parcel a student."""

import enum
import re
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from logitlab.lms.archive import ArchiveFile, unpack
from logitlab.lms.roster import letters, plain_id

_MOODLE = re.compile(r"(.*?)_(\d+)_assignsubmission_([a-z0-9]+)(?:_(.*))?")
_CANVAS_ANONYMOUS = re.compile(r"(?i:(late_)?anon)_([A-Za-z0-9]+)_(\d+)_(.+)")
_CANVAS_IDS = re.compile(r"(?=(_(?i:late))?_([1-9]\d*)_([1-9]\d*)_(.+))")
_WORK = (".ipynb", ".zip")


class System(enum.StrEnum):
    PLAIN = "plain"
    CANVAS = "canvas"
    MOODLE = "moodle"


@dataclass
class Parcel:
    """One student's files, under the name and number that the download gives them."""

    label: str
    number: str = ""
    late: bool = False
    files: list[ArchiveFile] = field(default_factory=list)
    uploads: list[str] = field(default_factory=list)
    """The names under which Canvas would take each file back."""


@dataclass
class Download:
    system: System
    parcels: dict[str, Parcel] = field(default_factory=dict)
    strays: dict[str, str] = field(default_factory=dict)
    """Files that belong to no parcel, each with the reason."""

    def parcel(self, label: str, number: str = "") -> Parcel:
        return self.parcels.setdefault(number or label, Parcel(label, number))


@dataclass(frozen=True)
class _CanvasName:
    label: str
    user: str
    attachment: str
    file: str
    late: bool


def sort_files(
    entries: list[ArchiveFile],
    assignments: list[str],
    notebooks: list[str],
    canvas_names: Mapping[str, set[str]],
) -> Download:
    """`assignments` starts with this one; `canvas_names` has the name forms of each user id."""
    if len(entries) == 1 and entries[0].is_zip and not _lms_download(entries, canvas_names):
        inner = unpack(entries[0])
        return _lms_download(inner, canvas_names) or _plain(entries, assignments, notebooks)
    return _lms_download(entries, canvas_names) or _plain(entries, assignments, notebooks)


def _lms_download(
    entries: list[ArchiveFile], canvas_names: Mapping[str, set[str]]
) -> Download | None:
    work = [entry for entry in entries if entry.name.lower().endswith(_WORK)] or entries
    canvas = [r[0] for e in work if (r := _canvas_readings(e.parts[-1])) and len(e.parts) < 3]
    moodle = sum(any(map(_MOODLE.fullmatch, entry.parts)) for entry in work)
    if moodle and 2 * moodle >= len(work):
        return _moodle(entries)
    attachments = {name.attachment for name in canvas}
    if canvas and 2 * len(canvas) >= len(work) and 2 * len(attachments) > len(canvas):
        return _canvas(entries, canvas_names)
    return None


def _moodle(entries: list[ArchiveFile]) -> Download:
    download = Download(System.MOODLE)
    for entry in entries:
        matches = ((depth, _MOODLE.fullmatch(part)) for depth, part in enumerate(entry.parts))
        depth, match = next(((d, m) for d, m in matches if m), (0, None))
        inside = [part for part in (match and match[4], *entry.parts[depth + 1 :]) if part]
        if not match or not inside or inside[0] in (".", ".."):
            download.strays[entry.name] = "it is not named as Moodle names a submission"
        elif match[3] != "file":
            download.strays[entry.name] = "it is not an uploaded file"
        else:
            download.parcel(match[1], match[2]).files.append(entry.named(*inside))
    return download


def _canvas_readings(name: str) -> list[_CanvasName]:
    """Every way to read a name: a student's own name or file name may hold numbers too."""
    if match := _CANVAS_ANONYMOUS.fullmatch(name):
        return [_CanvasName("anon", f"anon-{match[2]}", match[3], match[4], bool(match[1]))]
    readings: dict[tuple[str, str], _CanvasName] = {}
    for match in _CANVAS_IDS.finditer(name):
        label = name[: match.start()]
        if label == label.lower() and not re.search(r"[\s.]", label) and match[4].strip("."):
            reading = _CanvasName(label, match[2], match[3], match[4], bool(match[1]))
            readings.setdefault((match[2], match[3]), reading)
    return list(readings.values())


def _canvas(entries: list[ArchiveFile], known: Mapping[str, set[str]]) -> Download:
    download = Download(System.CANVAS)
    readings = [_canvas_readings(entry.parts[-1]) for entry in entries]
    # One assignment's attachments were numbered at about the same time.
    clear = [int(options[0].attachment) for options in readings if len(options) == 1]
    usual = statistics.median(clear) if clear else 0
    for entry, options in zip(entries, readings, strict=True):
        if len(options) > 1:
            named = [o for o in options if letters(o.label) in known.get(plain_id(o.user), ())]
            likely = named or [o for o in options if usual / 2 < int(o.attachment) < usual * 2]
            if not likely:
                download.strays[entry.name] = "its name holds several ids; pass --roster"
                continue
            options = likely
        if not options:
            download.strays[entry.name] = "it is not named as Canvas names an uploaded file"
            continue
        name = options[0]
        parcel = download.parcel(name.label, name.user)
        parcel.late |= name.late
        parcel.files.append(entry.named(name.file))
        # On the way back Canvas takes the first two numbers as the ids, and skips "link" files.
        owner = name.user.replace("-", "_", 1)
        if not name.user.startswith("anon"):
            owner = f"{re.sub(r'[0-9_]|^anon', '', name.label) or 'student'}_{name.user}"
        parcel.uploads.append(f"{owner}_{name.attachment}_{name.file.replace('_', '-')}")
    return download


def _plain(entries: list[ArchiveFile], assignments: list[str], notebooks: list[str]) -> Download:
    download = Download(System.PLAIN)
    titles = "|".join(re.escape(title) for title in (*notebooks, assignments[0]))
    clutter = re.compile(rf"(?i)^copy of |(?:^|[ _.-]+)(?:{titles})(?:[ _.-]+|$)|\s*\(\d+\)$")

    def owner(file: str) -> str:
        stem = re.sub(r"\s*\(\d+\)$", "", file.rpartition(".")[0])
        return clutter.sub(" ", stem).strip() if file.lower().endswith(_WORK) else ""

    while _is_wrapped(entries, assignments, owner):
        entries = [entry.named(*entry.parts[1:]) for entry in entries]
    for entry in entries:
        top, *inside = entry.parts
        if len(inside) > 1 and inside[0] in assignments:  # nbgrader's own layout.
            if inside[0] == assignments[0]:
                download.parcel(top).files.append(entry.named(*inside[1:]))
        elif inside:
            download.parcel(top).files.append(entry.named(*inside))
        elif owner(top):
            download.parcel(owner(top)).files.append(entry)
        else:
            download.strays[entry.name] = "its name does not say whose it is"
    return download


def _is_wrapped(
    entries: list[ArchiveFile], assignments: list[str], owner: Callable[[str], str]
) -> bool:
    """Whether one folder encloses several students' work, rather than being one student's."""
    if len({entry.parts[0] for entry in entries}) != 1 or len(entries[0].parts) == 1:
        return False
    inside = [e.parts[1:] for e in entries if e.name.lower().endswith(_WORK)]
    owners = {parts[0] if len(parts) > 1 else owner(parts[0]) for parts in inside}
    return len(owners - {"", *assignments}) > 1 or entries[0].parts[0] in (
        "submitted",
        "submissions",
    )
