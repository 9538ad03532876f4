"""`logitlab grade` beside stock nbgrader, on the same notebooks in one run."""

import argparse
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nbgrader.api import Gradebook

from benchmarks.measure import Usage, make_course, new_course, submit, timed
from logitlab.authoring.samples import Sample
from logitlab.grading.pools import cores

Scores = dict[str, dict[str, float | None]]


def _scores(folder: Path, name: str) -> Scores:
    with Gradebook(f"sqlite:///{folder / 'gradebook.db'}", "logitlab") as book:
        return {
            work.student_id: {g.name: g.auto_score for n in work.notebooks for g in n.grades}
            for work in book.assignment_submissions(name)
        }


def _ours(folder: Path, name: str, samples: list[Sample]) -> Usage:
    new_course(folder, name)
    timed(folder, "logitlab", "build", name)
    submit(folder, name, samples)
    return timed(folder, "logitlab", "grade", name)


def _stock(folder: Path, name: str, samples: list[Sample], parts: int) -> tuple[float, Scores]:
    """Split the class over `parts` copies of the course, and grade them all at once."""
    copies = [folder / str(part) for part in range(parts)]
    for part, copy in enumerate(copies):
        new_course(copy, name)
        shutil.copy(Path(__file__).with_name("stock_config.py"), copy / "nbgrader_config.py")
        timed(copy, "nbgrader", "generate_assignment", name, "--force")
        submit(
            copy, name, samples[part * len(samples) // parts : (part + 1) * len(samples) // parts]
        )

    def grade(copy: Path) -> None:
        timed(copy, "nbgrader", "autograde", name)
        timed(copy, "nbgrader", "generate_feedback", name)

    start = time.perf_counter()
    with ThreadPoolExecutor(parts) as threads:
        list(threads.map(grade, copies))
    seconds = time.perf_counter() - start
    return seconds, {s: marks for copy in copies for s, marks in _scores(copy, name).items()}


def _extrapolated(first: float, count: int, sampled: float, sample: int, size: int) -> float:
    """Stock pays its start-up once, so only the time beyond the first `count` is scaled up."""
    return first + (sampled - first) * (size - count) / (sample - count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assignment", default="ps1", help="ps1 to ps4, or plain")
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--stock-sample", type=int, default=20, help="how many stock grades")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    name, size, count, n = options.assignment, options.students, options.stock_sample, cores()
    if not n < count <= size:
        parser.error(f"--stock-sample must be above {n}, the number of cores, and within the class")
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary)
        samples = make_course(home / "origin", name, size, options.seed)
        one = _ours(home / "one", name, samples[:1])
        ours = _ours(home / "all", name, samples)
        rerun = timed(home / "all", "logitlab", "grade", name)
        stock_one, _ = _stock(home / "stock-one", name, samples[:1], 1)
        serial, scores = _stock(home / "stock", name, samples[:count], 1)
        one_each, _ = _stock(home / "split-one", name, samples[:n], n)
        split, _ = _stock(home / "split", name, samples[:count], n)
        our_scores = _scores(home / "all", name)
    serial = _extrapolated(stock_one, 1, serial, count, size)
    split = _extrapolated(one_each, n, split, count, size)
    wrong = sum(any(a.mistake is not None for a in sample.answers) for sample in samples)
    print(f"{name}, seed {options.seed}: {size} submissions, {wrong} with mistakes or blanks.")
    print(f"Stock was timed on the first {count}. Cores: {n}.")
    print(f"logitlab grade      {ours.seconds:7.1f} s")
    print(f"stock               {serial:7.1f} s   {serial / ours.seconds:.1f} times as long")
    print(f"stock on all cores  {split:7.1f} s   {split / ours.seconds:.1f} times as long")
    print(f"one submission      {one.seconds:7.1f} s   stock takes {stock_one:.1f} s")
    print(f"unchanged rerun     {rerun.seconds:7.1f} s")
    print(
        f"peak memory         {ours.worker_mb:.0f} MB a worker, {ours.main_mb:.0f} MB the command"
    )
    if differing := [student for student in scores if scores[student] != our_scores[student]]:
        raise SystemExit(f"Scores differ from stock's for {', '.join(differing)}.")
    print("Every cell's score equals stock's.")


if __name__ == "__main__":
    main()
