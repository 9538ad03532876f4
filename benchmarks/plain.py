"""A plain nbgrader assignment on pandas and scikit-learn, with a synthetic class.

It uses nothing of logitlab's. It has two plots, and a hidden test after each answer.
"""

import json
import random
import shutil
from contextlib import closing
from pathlib import Path
from typing import Any

import nbformat

from logitlab.authoring.samples import Answer, Sample
from logitlab.commands.init import starter
from logitlab.course.folder import Course
from logitlab.course.source import load_assignment
from logitlab.workers.local import Worker

NAME = "plain"
_SETUP = """import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, confusion_matrix
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

loans = pd.read_csv("loans.csv")
features = ["income", "debt", "age"]
loans.head()"""

# For each answer: the ways to write it (the key first, a wrong one last), and its two tests.
_QUESTIONS = {
    "clean": (
        [
            "clean = loans.dropna()",
            "clean = loans[loans.notna().all(axis=1)].copy()",
            "clean = loans.fillna(0)",
        ],
        "assert isinstance(clean, pd.DataFrame)",
        "assert clean.shape == (380, 5)\nassert clean.income.min() > 0",
    ),
    "rates": (
        [
            "rates = clean.groupby('region').default.mean()\nrates",
            "rates = clean.pivot_table('default', 'region')['default']\nprint(rates)",
            "rates = clean.groupby('region').default.sum()",
        ],
        "assert len(rates) == 3",
        "pd.testing.assert_series_equal(rates, clean.groupby('region')['default'].mean())",
    ),
    "histogram": (
        [
            "fig, ax = plt.subplots()\nax.hist(clean.income, bins=15)\nax.set_xlabel('Income');",
            "ax = clean.income.plot.hist(bins=15)\nax.set_xlabel('Yearly income')\nplt.show()",
            "fig, ax = plt.subplots()\nax.hist(clean.income)\nax.set_xlabel('Income');",
        ],
        "assert ax.get_xlabel()",
        "assert len(ax.patches) == 15",
    ),
    "split": (
        [
            "train, test = train_test_split(clean, test_size=0.25, random_state=0)",
            "train, test = train_test_split(clean, random_state=0)\nprint(len(train), len(test))",
            "test, train = train_test_split(clean, test_size=0.25, random_state=0)",
        ],
        "assert len(train) + len(test) == len(clean)",
        "assert abs(len(test) / len(clean) - 0.25) < 0.01",
    ),
    "model": (
        [
            "model = make_pipeline(StandardScaler(), LogisticRegression())\n"
            "model.fit(train[features], train.default);",
            "steps = StandardScaler(), LogisticRegression(C=1.0)\n"
            "model = make_pipeline(*steps).fit(train[features], train['default'])",
            "model = make_pipeline(LogisticRegression()).fit(train[features], train.default)",
        ],
        "assert hasattr(model, 'predict_proba')",
        "assert isinstance(model[0], StandardScaler)\n"
        "assert accuracy_score(test.default, model.predict(test[features])) > 0.6",
    ),
    "recall": (
        [
            "def recall(y, guess):\n    table = confusion_matrix(y, guess)\n"
            "    return table[1, 1] / table[1].sum()",
            "def recall(y, guess):\n    return np.mean(np.asarray(guess)[np.asarray(y) == 1])",
            "def recall(y, guess):\n    return accuracy_score(y, guess)",
        ],
        "assert recall([0, 1], [0, 1]) == 1",
        "np.testing.assert_allclose(recall([1, 1, 1, 0, 0], [1, 0, 0, 0, 1]), 1 / 3)",
    ),
}
_ENDING = """print(cross_val_score(model, clean[features], clean.default, cv=3).round(2))
risk = model.predict_proba(test[features])[:, 1]
plt.scatter(test.debt, risk, c=test.default)
plt.xlabel("Debt")
plt.ylabel("Predicted risk");"""


def _cell(source: str, name: str, kind: str = "code", **options: Any) -> Any:
    make: Any = nbformat.v4.new_code_cell if kind == "code" else nbformat.v4.new_markdown_cell
    flags = dict.fromkeys(("grade", "solution", "locked", "task"), False)
    nbgrader = {**flags, "grade_id": name, "schema_version": 3, **options}
    return make(source, id=name, metadata={"nbgrader": nbgrader})


def _loans() -> str:
    rng = random.Random(0)
    rows = ["income,debt,age,region,default"]
    for number in range(400):
        income, debt, age = rng.uniform(15, 120), rng.uniform(0, 60), rng.randint(19, 70)
        default = int(debt / 10 - income / 25 + rng.gauss(0, 1) > 0)
        known = f"{income:.1f}" if number % 20 else ""
        rows.append(f"{known},{debt:.1f},{age},{rng.choice(['north', 'south', 'west'])},{default}")
    return "\n".join(rows)


def write_course(folder: Path) -> None:
    cells = [_cell(_SETUP, "setup", locked=True)]
    for name, (answers, visible, hidden) in _QUESTIONS.items():
        head, key = "", answers[0]
        if key.startswith("def "):
            head, _, key = key.partition("\n")
        margin = "    " * bool(head)
        solution = f"{head}\n{margin}### BEGIN SOLUTION\n{key}\n{margin}### END SOLUTION".strip()
        test = f"{visible}\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
        cells.append(_cell(f"## Work out `{name}`", f"{name}-task", "markdown", locked=True))
        cells.append(_cell(solution, name, solution=True))
        cells.append(_cell(test, f"{name}-test", grade=True, locked=True, points=3))
    cells.append(_cell(_ENDING, "ending", locked=True))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    source = folder / "source" / NAME
    source.mkdir(parents=True)
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, source / "loans.ipynb")
    (source / "loans.csv").write_text(_loans())
    shutil.copy(starter() / "nbgrader_config.py", folder)


def make_class(folder: Path, size: int, seed: int) -> list[Sample]:
    """Three in ten have a mistake and one is unfinished. Each hands in the key's outputs."""
    assignment = load_assignment(Course.find(folder), NAME)
    with closing(Worker(assignment)) as worker:
        solved = worker.grade(assignment.key).notebooks[0].notebook["cells"]
    samples = []
    for number in range(1, size + 1):
        rng, names = random.Random(f"{seed}/{number}"), list(_QUESTIONS)
        wrong = rng.choice(names) if number % 10 in (1, 4, 7) else ""
        answers = [
            Answer(name, "", ways[-1], "")
            if name == wrong
            else Answer(name, "", rng.choice(ways[:-1]))
            for name, (ways, _, _) in _QUESTIONS.items()
        ]
        answers = answers[: rng.randrange(1, len(names))] if number % 10 == 9 else answers
        sources = {a.cell: f"# Synthetic student {number}\n{a.source}" for a in answers}
        notebook = assignment.templates[0].filled_in(sources)
        for cell, ran in zip(notebook["cells"], solved, strict=True):
            cell.update({"outputs": ran["outputs"]} if "outputs" in ran else {})
        files = {"loans.ipynb": json.dumps(notebook, indent=1).encode()}
        samples.append(Sample(f"sample-{number:03}", answers, files))
    return samples
