"""logitlab beside stock nbgrader, on the same notebooks in one run."""

import argparse
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from nbgrader.api import Gradebook

from benchmarks import plain
from benchmarks.measure import make_course, new_course, submit, timed
from logitlab.authoring.samples import Sample

Scores = dict[str, dict[str, float | None]]
_THROUGH_NBGRADER = [("nbgrader", "autograde"), ("nbgrader", "generate_feedback")]
_OUR_COMMAND = [("logitlab", "grade")]


def _scores(folder: Path, name: str) -> Scores:
    with Gradebook(f"sqlite:///{folder / 'gradebook.db'}", "logitlab") as book:
        return {
            work.student_id: {g.name: g.auto_score for n in work.notebooks for g in n.grades}
            for work in book.assignment_submissions(name)
        }


def _seconds(
    folder: Path, name: str, samples: list[Sample], commands: list[tuple[str, str]], is_stock: bool
) -> float:
    """In a new course, with nothing cached."""
    new_course(folder, name)
    if is_stock:
        shutil.copy(Path(__file__).with_name("stock_config.py"), folder / "nbgrader_config.py")
    timed(folder, "nbgrader", "generate_assignment", name, "--force")
    submit(folder, name, samples)
    return sum(timed(folder, *command, name).seconds for command in commands)


def _megabytes(folder: Path) -> float:
    """What grading has added to the disk."""
    paths = [
        *folder.glob("autograded/**/*"),
        *folder.glob("feedback/**/*"),
        folder / "gradebook.db",
    ]
    return sum(path.stat().st_blocks for path in paths) * 512 / 1e6


def _one_run(
    home: Path, name: str, size: int, sampled: int, seed: int
) -> Iterator[tuple[str, float, float]]:
    """Each path's name, with our figure and stock's."""
    samples = make_course(home / "origin", name, size, seed)
    ours = _seconds(home / "ours", name, samples, _OUR_COMMAND, False)
    first = _seconds(home / "first", name, samples[:1], _THROUGH_NBGRADER, True)
    some = _seconds(home / "stock", name, samples[:sampled], _THROUGH_NBGRADER, True)
    # Stock pays its start-up once, so only the time beyond the first submission is scaled up.
    stock = first + (some - first) * (size - 1) / (sampled - 1)
    if not _agree(home, name):
        raise SystemExit(f"{name}, seed {seed}: a cell's score differs from stock's.")
    yield f"{name}, {size} submissions, s", ours, stock
    if name == "ps1":
        one = _seconds(home / "one", name, samples[:1], _OUR_COMMAND, False)
        yield "one submission, s", one, first
        plugins = _seconds(home / "plugins", name, samples, _THROUGH_NBGRADER, False)
        yield f"nbgrader's commands through our plugins, {size}, s", plugins, stock
        disk = _megabytes(home / "ours"), _megabytes(home / "stock") * size / sampled
        yield f"disk for {size}, MB", *disk


def _agree(home: Path, name: str) -> bool:
    ours, theirs = (_scores(home / side, name) for side in ("ours", "stock"))
    return all(ours[student] == scores for student, scores in theirs.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    everything = ["ps1", "ps2", "ps3", "ps4", plain.NAME]
    parser.add_argument("--assignments", nargs="+", default=everything)
    parser.add_argument("--students", type=int, help="by default 300, or 100 for the plain one")
    parser.add_argument("--stock-sample", type=int, default=11, help="how many stock grades")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1], help="one for each run")
    options = parser.parse_args()
    runs: dict[str, list[tuple[float, float]]] = {}
    for seed in options.seeds:
        for name in options.assignments:
            size = options.students or (100 if name == plain.NAME else 300)
            if not 1 < options.stock_sample <= size:
                parser.error("--stock-sample must be above 1, and within the class")
            with tempfile.TemporaryDirectory() as home:
                for path, ours, stock in _one_run(
                    Path(home), name, size, options.stock_sample, seed
                ):
                    print(f"seed {seed}: {path}: {ours:.1f} against {stock:.1f}", flush=True)
                    runs.setdefault(path, []).append((ours, stock))
    print("\n| Path | logitlab | Stock | Ratio | Range |\n|---|---|---|---|---|")
    for path, pairs in runs.items():
        ours, stock = map(statistics.median, zip(*pairs, strict=True))
        ratios = [b / a for a, b in pairs]
        spread = f"{statistics.median(ratios):.1f} | {min(ratios):.1f} to {max(ratios):.1f}"
        print(f"| {path} | {ours:.1f} | {stock:.1f} | {spread} |")


if __name__ == "__main__":
    main()
