"""The numbers that the notebooks and the textbooks quote, and the key against other oracles."""

import os
import re
import shutil
from pathlib import Path

import nbformat
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import PolynomialFeatures
from support import ASSIGNMENTS, ROOT, remarks, run, total

from checks import cases, key
from logitlab.authoring.handouts import handouts
from logitlab.commands.build import build
from logitlab.files import read_tree


def printed(outcome):
    cells = outcome.notebooks[0].notebook["cells"]
    return ["".join(o.get("text", "") for o in c.get("outputs", [])) for c in cells]


def solved(name):
    """The variables after running the source notebook's own code."""
    (path,) = (ROOT / "source" / name).glob("*.ipynb")
    namespace = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path.parent)
        patch.syspath_prepend(path.parent)
        patch.setattr("builtins.__logitlab_picture__", lambda *_: None, raising=False)
        for cell in nbformat.read(path, 4).cells:
            if cell.cell_type == "code" and not cell.metadata.nbgrader.grade:
                exec(cell.source, namespace)
    return namespace


def sklearn_fit(features, y, lam=0):
    model = LogisticRegression(C=1 / lam if lam else 1e15, solver="newton-cholesky", tol=1e-12)
    model.fit(features, y)
    return np.append(model.intercept_, model.coef_)


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_every_bold_number_in_the_text_is_printed_by_a_nearby_cell(kit, name):
    bench = kit(name)
    outputs, quoted = printed(bench.answer({})), 0
    for at, original in enumerate(bench.template.cells):
        for number in re.findall(
            r"\*\*([-(\[\d][^*]*)\*\*", "" if original.is_code else original.released
        ):
            nearby = "".join(outputs[max(at - 2, 0) : at + (12 if name == "ps3" else 4)])
            assert re.search(rf"(?<![\d.]){re.escape(number)}(?!\d)", nearby), original.grade_id
            quoted += 1
    assert quoted >= 10


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_the_table_of_points_is_true_and_written_work_is_at_most_a_fifth(kit, name):
    template = kit(name).template
    table = re.findall(r"\| `(.+?)` \|.*\| (\d+) \|", template.cells[0].released)
    actual = {
        q: sum(original.points for original in cells) for q, cells in template.questions.items()
    }
    assert {question: int(points) for question, points in table} == actual
    written = [original for original in template.scored if not original.is_test]
    assert all("Rubric:" in original.key for original in written)
    assert 0 < sum(original.points for original in written) <= template.points / 5


def test_the_keys_gradient_agrees_with_finite_differences():
    for case in cases.penalised(0):
        theta, *rest = case.values()
        estimate = approx_fprime(theta, key.cost_reg, 1e-7, *rest)
        np.testing.assert_allclose(key.gradient_reg(theta, *rest), estimate, atol=1e-4)


def test_the_key_agrees_with_scikit_learn():
    tests, y = cases.data("leishmaniosis")
    X = key.map_feature(*tests.T)
    np.testing.assert_allclose(X, PolynomialFeatures(6).fit_transform(tests))
    theta = sklearn_fit(X[:, 1:], y, lam=1)
    np.testing.assert_allclose(key.gradient_reg(theta, X, y, 1), 0, atol=1e-8)


def test_the_fitted_models_agree_with_scikit_learn():
    one, two, three, four = map(solved, ASSIGNMENTS)
    pairs = [
        (one["theta"], sklearn_fit(one["markers"], one["y"])),
        (one["fit_dogs"](1), sklearn_fit(one["X_poly"][:, 1:], one["infected"], 1)),
        (two["newton"][-1], sklearn_fit(two["exams"], two["y"])),
        (two["quasi_newton"][-1], sklearn_fit(two["exams"], two["y"])),
        (four["train"](four["X"], four["y"], 1), sklearn_fit(four["X"][:, 1:], four["y"], 1)),
    ]
    model = three["LogisticReg"](2)
    fitted = model.fit(three["X_train"], three["t_train"], lr=2, max_iters=9999, eps=1e-14)
    pairs.append((np.roll(fitted.ravel(), 1), sklearn_fit(three["X_train"], three["t_train"])))
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=5e-3)


def assert_first_table(markers, y):
    X, theta = cases.with_ones(markers), sklearn_fit(markers, y)
    assert (len(y), y.sum(), np.sum(key.predict(theta, X) == y)) == (100, 60, 89)
    assert key.cost(np.zeros(3), X, y) == pytest.approx(0.693147, abs=1e-6)
    assert key.gradient(np.zeros(3), X, y) == pytest.approx([-0.1, -12.0092, -11.2628], abs=5e-5)
    assert theta == pytest.approx([-25.1613, 0.206232, 0.201472], rel=5e-6)
    assert key.cost(theta, X, y) == pytest.approx(0.203498, abs=1e-6)
    assert key.sigmoid(theta @ [1, 45, 85]) == pytest.approx(0.7763, abs=5e-5)


def test_the_textbook_figures_hold_on_the_shipped_data():
    assert_first_table(*cases.data("malaria"))


def test_the_classic_files_drop_in(full_course, bench_for):
    if not (folder := os.environ.get("LOGITLAB_CLASSIC_DATA")):
        pytest.skip("LOGITLAB_CLASSIC_DATA does not name a folder with the classic files")
    for theirs, ours in (("ex2data1.txt", "malaria.csv"), ("ex2data2.txt", "leishmaniosis.csv")):
        shutil.copy(Path(folder, theirs), full_course.root / "data" / ours)
    build(full_course.course, "ps1")
    first, second = (np.loadtxt(Path(folder, f"ex2data{n}.txt"), delimiter=",") for n in (1, 2))
    assert_first_table(first[:, :2], first[:, 2])
    X, y = key.map_feature(second[:, 0], second[:, 1]), second[:, 2]
    text = "".join(printed(bench_for(full_course, "ps1").answer({})))
    assert "theta = (-25.16, 0.2062, 0.2015)" in text
    for lam, cost, accuracy in [(1, 0.529003, 83.1), (10, 0.648216, 74.6), (100, 0.686484, 61.0)]:
        assert key.cost_reg(sklearn_fit(X[:, 1:], y, lam), X, y, lam) == pytest.approx(
            cost, abs=1e-6
        )
        assert f"lam = {lam}: cost {cost:.3f}, training accuracy {accuracy:.1f}%" in text
    cost, accuracy = map(float, re.search(r"lam = 0: cost (.*), .* (.*)%", text).groups())
    assert 0.22 <= cost <= 0.26 and 87 <= accuracy <= 92


def test_the_generator_makes_the_shipped_data(tmp_path):
    run(ROOT, "python", "data/generate.py", tmp_path)
    for made in tmp_path.iterdir():
        shipped = np.loadtxt(ROOT / "data" / made.name, delimiter=",")
        np.testing.assert_allclose(np.loadtxt(made, delimiter=","), shipped, atol=0.01)
    assert len(list(tmp_path.iterdir())) == 4


ONLY_THE_BASICS = """
import sys
for name in ("logitlab", "nbgrader", "nbformat", "sklearn", "checks", "IPython"):
    sys.modules[name] = None
"""


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_a_hand_out_runs_alone_in_an_empty_folder_and_grades_like_the_other(kit, name, tmp_path):
    bench = kit(name)
    posted = handouts(bench.assignment, read_tree(ROOT / "release" / name, ["__pycache__"]))
    notebook = nbformat.reads(posted[f"{bench.template.name}.ipynb"], 4)
    nbformat.validate(notebook)
    for each in notebook.cells:
        each.source = bench.template.key.get(each.id, each.source)
    code = [each.source for each in notebook.cells if each.cell_type == "code"]
    (tmp_path / "run.py").write_text("\n".join([ONLY_THE_BASICS, *code]))
    bare = {"MPLBACKEND": "agg", "HOME": str(Path.home())}
    assert "ok: " in run(tmp_path, "python", "run.py", env=bare)
    outcome = bench.grade(notebook)
    assert (total(outcome), remarks(outcome).repairs) == (bench.automatic, [])
    assert "_unpack" not in repr(outcome)
