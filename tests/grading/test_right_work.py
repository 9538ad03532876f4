"""Right work keeps its points, whatever the rest of the notebook does."""

import ast
import os
import re
import signal
import threading
import time

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ASSIGNMENTS, RIGHT, remarks, scores, total

from logitlab.pysource.names import binds, needs

COST = """def cost(theta, X, y):
    p = h(X @ theta)
    return -sum(y * np.log(p + eps) + (1 - y) * log(1 - p + eps)) / len(y)
"""
USES_MANY = f"from numpy import e, log\neps = 1e-12\nh = lambda z: 1 / (1 + e ** -z)\n{COST}"


def with_helper(source, helper):
    """The same answer, with each of its functions and methods returning through a helper."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Return) and node.value:
            node.value = ast.Call(ast.Name(helper), [node.value], [])
    return f"def {helper}(value):\n    return value\n{ast.unparse(tree)}"


@pytest.mark.parametrize(
    ("name", "question", "helper"),
    [("ps2", "stable_cost", "scores"), ("ps4", "cost_and_gradient", "probabilities")],
)
def test_a_given_cell_may_reuse_the_name_of_a_helper(kit, name, question, helper):
    bench = kit(name)
    outcome = bench.answer({question: with_helper(bench.template.key[question], helper)})
    assert (total(outcome), remarks(outcome).findings) == (bench.automatic, [])


@pytest.mark.parametrize(
    "last",
    [
        "sum = 0",
        "h = 0.3",
        "eps = 1e-2",
        "try:\n    1 / 0\nexcept Exception as e:\n    pass",
        "from numpy import gradient",
        "import sys\nsys.stdout = None",
        "from math import *",
        "del np, sigmoid, cost",
    ],
)
def test_a_last_cell_takes_nothing_from_an_answer(kit, last):
    assert total(kit("ps1").answer({"cost": USES_MANY}, [last])) == 82


@pytest.mark.parametrize(
    ("name", "last"),
    [("ps2", "gradient = gradient(np.zeros(3), X, y)"), ("ps4", "train, test = X[:80], X[80:]")],
)
def test_nor_from_a_given_function(kit, name, last):
    assert total(kit(name).answer({}, [last])) == kit(name).automatic


SPOILERS = ["{0} = 0", "del {0}", "for {0} in range(2):\n    pass", "import os as {0}"]
SPOILERS += ["{0}, _ = None, 1", "try:\n    1 / 0\nexcept Exception as {0}:\n    pass"]


@pytest.mark.parametrize("name", ASSIGNMENTS)
@settings(max_examples=int(os.environ.get("LOGITLAB_EXAMPLES", 12)))
@given(st.data())
def test_any_name_may_be_rebound_later_or_given_to_a_helper(kit, name, data):
    bench = kit(name)
    code = {
        original.grade_id: original.key for original in bench.template.cells if original.is_code
    }
    in_sight = sorted(set().union(*(binds(text) | needs(text) for text in code.values())))
    question = data.draw(st.sampled_from([q for q in bench.template.key if q in code]))
    # A helper that replaces what its own answer needs never worked, and an answer is no helper.
    taken = {*re.findall(r"\w+", code[question]), *bench.template.answer_names}
    helper = data.draw(st.sampled_from([each for each in in_sight if each not in taken]))
    victims = st.sampled_from([helper, *in_sight])
    later = data.draw(
        st.lists(st.builds(str.format, st.sampled_from(SPOILERS), victims), max_size=6)
    )
    outcome = bench.answer({question: with_helper(code[question], helper)}, later)
    assert (total(outcome), remarks(outcome).doubts) == (bench.automatic, {})


def test_a_later_cell_does_not_fix_a_wrong_answer_in_silence_either(kit):
    outcome = kit("ps1").answer({"cost": USES_MANY.replace("1e-12", "0.1")}, ["sum = 0"])
    assert scores(outcome)["cost-hidden"] == 0


@pytest.mark.parametrize(
    "head",
    [
        "import no_such_library, math\ndef sigmoid(z):",
        "%%capture\nimport no_such_library\nimport math\ndef sigmoid(z):",
        "import math\nimport no_such_library as pd\ndef sigmoid(z: pd.DataFrame | float):",
    ],
)
def test_a_library_that_is_absent_but_not_used_costs_nothing(kit, head):
    assert total(kit("ps1").answer({"sigmoid": f"{head}\n    return 1 / (1 + math.e ** -z)"})) == 82


def test_one_that_is_used_goes_to_a_marker(kit):
    source = "import no_such_library as lib\ndef sigmoid(z):\n    return lib.expit(z)"
    assert "library" in remarks(kit("ps1").answer({"sigmoid": source})).doubts["sigmoid-hidden"]


def test_an_accepted_answer_never_costs_later(kit):
    padded = USES_MANY.replace("1e-12", "1e-5")
    assert total(kit("ps1").answer({"cost": padded})) == 82


@pytest.mark.parametrize(
    ("old", "new", "question", "phrase"),
    [
        ("> threshold, 1, -1)", "> threshold, 1, -1", "predict", "could not read"),
        (
            "        self.w = self.w - lr",
            "      self.w = self.w - lr * (",
            "update",
            "could not read",
        ),
        (
            "self.w = np.append(weights, bias)",
            "np.append(weights, bias)",
            "set_param",
            "still zero",
        ),
        ("np.zeros(indim + 1)", "np.zeros(d + 1)", "get_param", "Nothing is called `d`"),
        ("return self.w[:-1], self.w[-1]", "return self.w[:-1]", "get_param", "get_param"),
    ],
)
def test_a_broken_method_costs_only_itself(kit, old, new, question, phrase):
    bench = kit("ps3")
    outcome = bench.answer({"LogisticReg": bench.template.key["LogisticReg"].replace(old, new)})
    (finding,) = remarks(outcome).findings
    assert (finding.question, phrase in finding.hint) == (question, True)
    assert total(outcome) == 84 - sum(
        original.points for original in bench.template.questions[question]
    )


@pytest.mark.parametrize("files", [("", "helpers-1.py"), ("hw/", "hw/helpers.py")])
def test_a_file_of_helpers_is_found_where_an_lms_puts_it(small, files):
    notebook = small.template.filled_in(RIGHT | {"double": "from helpers import double"})
    handed_in = {f"{files[0]}work.ipynb": notebook, files[1]: RIGHT["double"].encode()}
    assert total(small.grade(handed_in)) == 10


def test_a_process_that_is_killed_from_outside_is_tried_again(room):
    def kill_one():
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            for process in psutil.Process().children(recursive=True):
                if os.path.exists(f"/proc/{process.pid}/cwd/running-{os.getpid()}"):
                    return process.send_signal(signal.SIGKILL)
            time.sleep(0.01)

    waits = f"import time\nopen('running-{os.getpid()}', 'w').close()\ntime.sleep(0.5)\n"
    room.hand_in("a", RIGHT | {"double": waits + RIGHT["double"]})
    killer = threading.Thread(target=kill_one)
    killer.start()
    standing = room.grade().standings["a"]
    killer.join(1)
    assert (standing.score, killer.is_alive()) == (10, False)


def test_the_point_for_unchanged_arguments_is_given_as_the_notebook_says(kit):
    bench = kit("ps1")
    assert "it counts once the answer earns other points" in bench.template.cells[0].released
    for body, points in (("42", 0), ("np.logaddexp(0, (1 - 2 * y) * (X @ theta)).sum()", 1)):
        outcome = bench.answer({"cost": f"def cost(theta, X, y):\n    return {body}"})
        assert scores(outcome)["cost-inputs"] == points


def test_a_later_cell_may_alter_an_object_that_an_answer_uses(kit):
    source = (
        "limit = {'h': 0.5}\ndef predict(theta, X):\n    return sigmoid(X @ theta) > limit['h']"
    )
    assert total(kit("ps1").answer({"predict": source}, ["limit['h'] = 0.2"])) == 82


def test_a_method_that_is_replaced_later_goes_to_a_marker(kit):
    outcome = kit("ps3").answer({}, ["LogisticReg.predict = lambda self, X: 1"])
    assert remarks(outcome).doubts.keys() == {"predict-hidden", "predict-ties"}


def test_methods_that_disagree_are_not_rescued_by_stand_ins(kit):
    key = kit("ps3").template.key["LogisticReg"]
    outcome = kit("ps3").answer({"LogisticReg": key.replace("r @ X, r.sum()", "r.sum(), r @ X")})
    assert [finding.mistake for finding in remarks(outcome).findings] == ["bias in two places"]


@pytest.mark.parametrize("body", ["np.atleast_2d(1 / (1 + np.exp(-z)))", "1 / (1 + 2.718**-z)"])
def test_a_sigmoid_that_the_visible_check_accepts_costs_nothing(kit, body):
    assert total(kit("ps1").answer({"sigmoid": f"def sigmoid(z):\n    return {body}"})) == 82


def test_work_under_another_name_or_outside_its_class_goes_to_a_marker(kit):
    template = kit("ps1").template
    renamed = template.key["cost"].replace("def cost", "def my_cost")
    for answer, later in ((renamed, []), (template.by_grade_id["cost"].released, [renamed])):
        assert "cost-hidden" in remarks(kit("ps1").answer({"cost": answer}, later)).doubts
    loose = kit("ps3").template.key["LogisticReg"].replace("    def predict(", "def predict(")
    assert "predict-hidden" in remarks(kit("ps3").answer({"LogisticReg": loose})).doubts
