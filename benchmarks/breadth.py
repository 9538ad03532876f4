"""Times each command on each assignment, for classes of several sizes."""

import argparse
import contextlib
import csv
import json
import sqlite3
import statistics
import tempfile
import zipfile
from pathlib import Path

from benchmarks.measure import make_course, timed
from logitlab.authoring.samples import Sample
from logitlab.course.folder import Course
from logitlab.course.source import load_assignment

_COLUMNS = "assignment|class|import|grade|ms each|rerun|report|export|command MB|worker MB"
_CHECKS = """
import json, sys, time
spent, namespace = 0, {}
for source, is_check in json.load(open(sys.argv[1])):
    start = time.perf_counter()
    exec(source, namespace)
    spent += is_check * (time.perf_counter() - start)
open(sys.argv[1], "w").write(str(spent))
"""


def _row(*cells: object) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def _heading(columns: str) -> None:
    print()
    _row(*columns.split("|"))
    _row(*["---"] * len(columns.split("|")))


def _canvas_download(folder: Path, name: str, samples: list[Sample]) -> None:
    rows = [["Student", "ID", "SIS Login ID", "Section", f"{name} (1)"]]
    rows.append(["    Points Possible", "", "", "", "100.00"])
    with zipfile.ZipFile(folder / "download.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number, sample in enumerate(samples, start=10_000):
            rows.append([f"Synthetic, S{number}", str(number), sample.student, "A", ""])
            for file, content in sample.files.items():
                archive.writestr(f"synthetics{number}_{number}_{number + 500_000}_{file}", content)
    with (folder / "roster.csv").open("w", newline="") as roster:
        csv.writer(roster).writerows(rows)


def _mark_everything(folder: Path) -> None:
    """Export holds back unmarked work, which would flatter it."""
    with contextlib.closing(sqlite3.connect(folder / "gradebook.db")) as db, db:
        marking = "update grade set manual_score = 1, needs_manual_grade = 0"
        db.execute(f"{marking} where needs_manual_grade")


def _one_class(folder: Path, name: str, size: int, seed: int) -> None:
    _canvas_download(folder, name, make_course(folder, name, size, seed))
    timed(folder, "logitlab", "build", name)
    imported = timed(folder, "logitlab", "import", name, "download.zip", "--roster", "roster.csv")
    graded, rerun = (timed(folder, "logitlab", "grade", name) for _ in range(2))
    report = timed(folder, "logitlab", "report", name)
    _mark_everything(folder)
    export = timed(folder, "logitlab", "export", name, "--into", "roster.csv")
    each = round(1000 * graded.seconds / size)
    memory = round(graded.main_mb), round(graded.worker_mb)
    seconds = rerun.seconds, report.seconds, export.seconds
    _row(name, size, imported.seconds, graded.seconds, each, *seconds, *memory)


def _visible_checks(folder: Path, name: str) -> float:
    """Milliseconds that a student with right answers spends in the visible checks."""
    template = load_assignment(Course.find(folder), name).templates[0]
    answers = template.key
    cells = [(answers.get(s.grade_id, s.released), s.is_test) for s in template.slots if s.is_code]
    (script := folder / "cells.json").write_text(json.dumps(cells))
    timed(folder / "release" / name, "python", "-W", "ignore", "-c", _CHECKS, str(script))
    return 1000 * float(script.read_text())


def _one_assignment(folder: Path, name: str, size: int, seed: int) -> None:
    samples = make_course(folder, name, size, seed)
    build = timed(folder, "logitlab", "build", name)
    plain = []
    for count in (1, size):
        _canvas_download(folder, name, samples[:count])
        timed(folder, "logitlab", "import", name, "download.zip")
        plain.append(timed(folder, "nbgrader", "autograde", name, "--force").seconds)
    _row(name, build.seconds, _visible_checks(folder, name), *plain)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assignments", nargs="+", default=["ps1", "ps2", "ps3", "ps4"])
    parser.add_argument("--sizes", nargs="*", type=int, default=[1, 300, 3000])
    parser.add_argument("--plain", type=int, default=300, help="class size for nbgrader autograde")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        helps = [timed(Path(home), "logitlab", "--help").seconds for _ in range(9)]
        init = timed(Path(home), "logitlab", "init", "course")
        print(f"--help {statistics.median(helps):.2f} s, init {init.seconds:.2f} s")
    if options.plain:
        _heading(f"assignment|build|visible checks, ms|autograde 1|autograde {options.plain}")
        for name in options.assignments:
            with tempfile.TemporaryDirectory() as home:
                _one_assignment(Path(home), name, options.plain, options.seed)
    _heading(_COLUMNS)
    for name in options.assignments:
        for size in options.sizes:
            with tempfile.TemporaryDirectory() as home:
                _one_class(Path(home), name, size, options.seed)


if __name__ == "__main__":
    main()
