"""Times each command, for classes of several sizes."""

import argparse
import contextlib
import csv
import sqlite3
import tempfile
import zipfile
from pathlib import Path

from benchmarks import marking
from benchmarks.measure import make_course, submit, timed
from logitlab.authoring.samples import Sample
from logitlab.workers.images import engine

_COLUMNS = "class|import|grade|ms each|rerun|report|explain|export|command MB|worker MB"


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


def _one_class(folder: Path, name: str, size: int, options: argparse.Namespace) -> None:
    samples = make_course(folder, name, size, options.seed)
    _canvas_download(folder, name, samples)
    timed(folder, "logitlab", "build", name)
    imported = timed(folder, "logitlab", "import", name, "download.zip", "--roster", "roster.csv")
    graded, rerun = (timed(folder, "logitlab", "grade", name) for _ in range(2))
    report = timed(folder, "logitlab", "report", name)
    explain = timed(folder, "logitlab", "explain", name, samples[0].student)
    with marking.browser_page() as page:
        marking.screen(page, folder, name, 60)
        marking.formgrader(page, folder, 3)
    _mark_everything(folder)
    export = timed(folder, "logitlab", "export", name, "--into", "roster.csv")
    each = round(1000 * graded.seconds / size)
    memory = round(graded.main_mb), round(graded.worker_mb)
    seconds = rerun.seconds, report.seconds, explain.seconds, export.seconds
    _heading(_COLUMNS)
    _row(f"{name}, {size}", imported.seconds, graded.seconds, each, *seconds, *memory)


def _in_containers(folder: Path, name: str, size: int, options: argparse.Namespace) -> None:
    samples = make_course(folder, name, size, options.seed)
    with (folder / "nbgrader_config.py").open("a") as config:
        config.write(f"c.Logitlab.container_base = {options.base!r}\n")
    submit(folder, name, samples)
    timed(folder, "logitlab", "explain", name, samples[0].student, "--container")  # The image.
    graded = timed(folder, "logitlab", "grade", name, "--container")
    print(f"{name}, {size}, --container: {graded.seconds:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assignments", nargs="+", default=["ps1"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[300, 3000])
    parser.add_argument("--base", default="", help="the containers' base image")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    for name in options.assignments:
        steps = [(_in_containers, options.sizes[0])] if engine.installed() else []
        for measure, size in (*steps, *((_one_class, size) for size in options.sizes)):
            with tempfile.TemporaryDirectory() as home:
                measure(Path(home), name, size, options)


if __name__ == "__main__":
    main()
