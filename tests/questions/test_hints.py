"""Every hint is true, comes with an example that shows the fault, and earns its stated share."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import remarks, scores

from logitlab.feedback.markup import comment

COST_REG = "def cost_reg(theta, X, y, lam):\n    m = len(y)\n    return {}"
PENALTY = "lam / (2 * m) * np.sum(theta[1:] ** 2)"
PREDICT = "def predict(theta, X):\n    {}"


def finding_for(kit, question, source, later=()):
    (finding,) = remarks(kit("ps1").answer({question: source}, later)).findings
    return finding


@pytest.mark.parametrize(
    ("question", "source", "mistake"),
    [
        (
            "cost_reg",
            COST_REG.format("cost(theta, X, y) + lam * (theta @ theta) / m"),
            "wrong factor in the penalty + intercept penalised",
        ),
        (
            "cost_reg",
            COST_REG.format("cost(theta, X, y) + lam / 2 / m * abs(theta[1:]).sum()"),
            "absolute values",
        ),
        (
            "cost_reg",
            COST_REG.format(f"cost(theta, X, y) + {PENALTY}").replace("y, lam)", "y, rate)"),
            "lam ignored",
        ),
        ("predict", PREDICT.format("return np.zeros(len(X))"), "always zero"),
        ("predict", PREDICT.format("return [X[i] @ theta > 0 for i in range(100)]"), "fixed size"),
    ],
)
def test_the_true_cause_is_named(kit, question, source, mistake):
    assert finding_for(kit, question, source).mistake == mistake


@pytest.mark.parametrize(
    ("body", "phrases"),
    [
        ("return (X @ theta > 0", ["could not read", "at line 2"]),
        ("h = X @ theta\n      return h > 0", ["not indented like", "at line 3"]),
        ("if sigmoid(X @ theta) > 0.5:\n        return 1", ["got a whole array", "line 2"]),
        ("import math\n    return math.exp(X @ theta) > 1", ["take one number", "line 3"]),
        ("return math.exp(X @ theta) > 1", ["Add `import math`", "line 2"]),
        ("return {}['z']", ["KeyError: 'z'\n", "line 2"]),
        ("return eval('X @ @ theta')", ["could not read", "at line 1, in <string>"]),
    ],
)
def test_an_error_is_explained_with_its_line(kit, body, phrases):
    finding = finding_for(kit, "predict", PREDICT.format(body))
    assert [p for p in phrases if p not in finding.hint + finding.example] == []


def test_a_helpers_line_is_not_given_as_the_answers(kit):
    helper = "def inner():\n    return 1 / 0"
    outcome = kit("ps1").answer({"predict": PREDICT.format("pass\n    inner()")}, [helper])
    (finding,) = outcome.notebooks[0].remarks.findings
    assert "at line 2, in inner: return 1 / 0" in finding.example
    assert "denominator" in finding.hint and "line" not in finding.hint


def test_the_example_shows_the_fault_even_if_no_listed_one_does(kit):
    source = kit("ps1").template.key["cost"].replace("sigmoid(X @ theta)", "CLIPPED")
    source = source.replace("CLIPPED", "np.clip(sigmoid(X @ theta), 0.01, 0.99)")
    *_, expected, got = finding_for(kit, "cost", source).example.split("\n")
    assert float(expected.split()[1]) != pytest.approx(float(got.split()[1]), rel=1e-3)


FACTORS = {"": "", " * 2": "multiplied by 2", " / 2": "divided by 2", " * -1": "opposite sign"}
FACTORS |= {" * 7.3": "multiplied by a constant", " * m": "multiplied by the number of rows"}
FACTORS |= {" / m": "divided by the number of rows", " * m**2": "multiplied by the square"}
SUMS = {"np.sum(theta[1:] ** 2)": "", "np.sum(theta ** 2)": "intercept penalised"}
SUMS |= {"np.sum(theta[1:]) ** 2": "sum squared", "np.sum(theta[:-1] ** 2)": "wrong end skipped"}
SUMS |= {"np.sum(theta[1:] ** 4)": None, "np.max(theta[1:] ** 2)": None}
LISTED = {("", " * 2"): "half missing", ("", " * m"): "m missing", (" / 2", ""): "halved"}
LISTED |= {("", " * m**2"): "multiplied by m", ("", " * -1"): "penalty subtracted"}


@settings(max_examples=40)
@given(*[st.sampled_from(list(choices)) for choices in (FACTORS, FACTORS, SUMS)])
def test_no_generated_mistake_gets_a_false_cause(kit, on_cost, on_penalty, total):
    formula = f"cost(theta, X, y){on_cost} + lam / (2 * m) * {total}{on_penalty}"
    findings = remarks(kit("ps1").answer({"cost_reg": COST_REG.format(formula)})).findings
    true = {"", SUMS[total], LISTED.get((on_cost, "")), LISTED.get(("", on_penalty))}
    true |= {"wrong factor in the cross-entropy"} if on_cost else set()
    true |= {"wrong factor in the penalty"} if on_penalty else set()
    true |= {"wrong factor"} if on_cost == on_penalty != "" else set()
    slips = sum(map(bool, (on_cost, on_penalty, SUMS[total])))
    assert len(findings) == (slips > 0 or SUMS[total] is None)
    for finding in findings:
        assert set(finding.mistake.split(" + ")) <= true
        assert bool(finding.mistake) >= (slips <= 2 and SUMS[total] is not None)
        assert not (finding.mistake and SUMS[total] is None)
        for term, factor in (("cross-entropy", on_cost), ("penalty", on_penalty)):
            if f"wrong factor in the {term}" in finding.mistake:
                sentence = finding.hint.partition(f"The {term} is the right one")[2].split(".")[0]
                assert FACTORS[factor] in sentence


def test_a_slip_keeps_most_and_a_typed_in_value_nothing(kit):
    right = kit("ps1").template.key["cost"]
    earned = [
        scores(kit("ps1").answer({"cost": right.replace("return -", f"return {start}")}))
        for start in ("-0.5 * ", "-7 * ", "42 + 0 * ")
    ]
    assert [each["cost-hidden"] for each in earned] == [9.8, 9.8, 0]


def test_a_markers_comment_is_rendered():
    html = comment("Use **this**: $\\sigma(z)$ <script>x</script>")
    assert "<strong>this</strong>" in html and "<math" in html and "<script" not in html


def test_a_marker_who_lowers_a_test_is_named_as_the_cause(marked):
    marked.mark("a", "double-hidden", 1)
    marked.grade()
    assert "marker" in marked.page("a") and "A test of this question failed" not in marked.page("a")


def test_staff_see_each_failing_hidden_case(full_course, kit):
    source = PREDICT.format("return X[:, :3] @ theta > 0")
    notebook = kit("ps1").template.filled_in(kit("ps1").template.key | {"predict": source})
    full_course.submit("a", {"logistic_regression.ipynb": notebook}, "ps1")
    text = full_course.run("logitlab", "explain", "ps1", "a", "predict")
    assert text.count("Case ") == 5 and "expected: [" in text and "at line 2, in predict" in text
    assert full_course.totals("ps1") == {}
