"""The released ps1 and ps4 fit with BFGS and the student's own functions, and own up to failure."""

from dataclasses import dataclass, field

import nbformat
import numpy as np
import pytest
import scipy.optimize
from support import ROOT, total

from logitlab.authoring.samples import Catalogue


@dataclass
class Run:
    """This holds what a notebook defined, asked of SciPy and drew."""

    names: dict = field(default_factory=dict)
    fits: list = field(default_factory=list)
    pictures: list = field(default_factory=list)

    @property
    def titles(self):
        return [part for picture in self.pictures for part in picture if isinstance(part, str)]


@pytest.fixture
def run_released(kit, monkeypatch):
    """`run_released("ps1", answers)` runs the release with these answers and the key's others."""

    def run_notebook(name, answers):
        run, real = Run(), scipy.optimize.minimize

        def minimize(objective, start, **settings):
            run.fits.append((objective, start, settings))
            return real(objective, start, **settings)

        def keep_picture(module, function, arguments, keywords):
            run.pictures.append(arguments)

        (path,) = (ROOT / "release" / name).glob("*.ipynb")
        monkeypatch.chdir(path.parent)
        monkeypatch.setattr(scipy.optimize, "minimize", minimize)
        monkeypatch.setattr("builtins.__logitlab_picture__", keep_picture, raising=False)
        sources = kit(name).template.key | answers
        for cell in nbformat.read(path, 4).cells:
            if cell.cell_type == "code" and not cell.id.endswith("-visible"):
                exec(sources.get(cell.id, cell.source), run.names)
        return run

    return run_notebook


def sample(bench, cell, style):
    answers = Catalogue(ROOT, bench.assignment).answers[cell]
    return {cell: next(answer.source for answer in answers if answer.style == style)}


@pytest.mark.parametrize("name", ["ps1", "ps4"])
def test_bfgs_starts_at_zero_and_is_given_only_a_cost_and_a_gradient(run_released, name):
    run = run_released(name, {})
    assert run.fits
    for _, start, settings in run.fits:
        assert not start.any()
        assert settings.pop("options", {"maxiter": 1500}) == {"maxiter": 1500}
        assert settings == {"jac": True, "method": "BFGS"}
    assert "scipy.optimize" not in (ROOT / "release" / name / "labkit.py").read_text()


@pytest.mark.parametrize(
    ("name", "functions"),
    [
        ("ps1", {"cost": 7.0, "gradient": [1, 2, 3]}),
        ("ps4", {"cost_and_gradient": (7.0, np.arange(1, 29))}),
    ],
)
def test_the_cost_and_the_gradient_are_the_students(run_released, name, functions):
    run = run_released(name, {})
    for function, value in functions.items():
        run.names[function] = lambda *_, value=value: value
    objective, start, _ = run.fits[0]
    cost, gradient = objective(start)
    assert (cost, gradient.tolist()) == (7, list(range(1, len(start) + 1)))


def test_a_wrong_gradient_fails_every_fit_of_ps1_and_none_is_drawn(kit, run_released, capsys):
    run = run_released("ps1", sample(kit("ps1"), "gradient", "label minus probability"))
    assert capsys.readouterr().out.count("failed: your gradient is not the slope") == 5
    assert not [title for title in run.titles if "fitted" in title or "λ" in title]


def test_a_wrong_penalty_fails_only_the_fits_that_have_one(kit, run_released, capsys):
    run = run_released("ps1", sample(kit("ps1"), "gradient_reg", "the cost's factor"))
    assert capsys.readouterr().out.count("failed: your gradient is not the slope") == 3
    assert [title[:6] for title in run.titles if "λ" in title] == ["λ = 0:"]


def test_failed_fits_give_no_validation_curve_and_no_pile_of_messages(kit, run_released, capsys):
    wrong = sample(kit("ps4"), "cost_and_gradient", "all of theta in the gradient")
    run = run_released("ps4", wrong)
    said = capsys.readouterr().out
    assert 1 <= said.count("failed: your gradient is not the slope") <= 4
    assert "so there is no validation curve" in said
    assert "The validation curve" not in run.titles


def test_a_failed_fit_costs_nothing_in_an_answer_that_uses_the_best_lambda(kit):
    bench = kit("ps4")
    wrong = sample(bench, "cost_and_gradient", "all of theta in the gradient")
    pipeline = sample(bench, "predict_sex", "standardised")["predict_sex"]
    with_best = {"predict_sex": pipeline.replace("male, 1)", "male, best)")}
    assert total(bench.answer(wrong | with_best)) == total(bench.answer(wrong))


def test_the_contour_of_ps4_is_drawn_from_the_students_grid(run_released):
    run = run_released("ps4", {})
    u, v, scores = next(picture[3] for picture in run.pictures if "λ = 100" in picture[1])
    assert scores.shape == (51, 50)
    np.testing.assert_array_equal(scores, run.names["decision_grid"](run.names["theta"], u, v))
