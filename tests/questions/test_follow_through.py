from support import scores, total

BAD_SIGMOID = "def sigmoid(z):\n    return z"


def test_one_wrong_sigmoid_is_charged_once(kit):
    assert total(kit("ps1").answer({"sigmoid": BAD_SIGMOID})) == 82 - 10


def test_an_answer_cannot_borrow_its_own_stand_in(kit):
    hoarder = """
kept = []
def sigmoid(z):
    return kept[0](z)
def cost(theta, X, y):
    kept.append(sigmoid)
    return cost_reg(theta, X, y, 0)
"""
    earned = scores(kit("ps1").answer({"sigmoid": hoarder, "cost": ""}))
    assert (earned["sigmoid-hidden"], earned["sigmoid-numbers"], earned["cost-hidden"]) == (0, 0, 0)


def test_a_stand_in_gives_away_no_code(kit):
    curious = (
        "def cost(theta, X, y):\n"
        "    raise ValueError(repr(vars(sigmoid)) + __import__('inspect').getsource(sigmoid))"
    )
    outcome = kit("ps1").answer({"sigmoid": BAD_SIGMOID, "cost": curious})
    assert "logaddexp" not in repr(outcome.notebooks[0].remarks)


def test_an_error_is_reported_at_the_students_own_line(kit):
    outcome = kit("ps1").answer(
        {"predict": "def predict(theta, X):\n    z = 1\n    return sigmod(z)"}
    )
    (finding,) = outcome.notebooks[0].remarks.findings
    assert "NameError" in finding.example
    assert "at line 3, in predict: return sigmod(z)" in finding.example


def test_a_hang_costs_only_its_own_question(full_course, bench_for):
    full_course.configure("c.Logitlab.cpu_seconds = 0.7")
    outcome = bench_for(full_course, "ps1").answer(
        {"sigmoid": "def sigmoid(z):\n    while True: pass"}
    )
    assert total(outcome) == 82 - 10
    assert [f.mistake for f in outcome.notebooks[0].remarks.findings] == ["did not finish"]


def test_a_stand_in_keeps_the_students_own_shapes(kit):
    answers = {
        "cost": "def cost(theta, X, y):\n    return np.array([[theta @ theta]])",
        "gradient": "def gradient(theta, X, y):\n    return X.T @ y.reshape(-1, 1)",
        "cost_reg": "def cost_reg(t, X, y, lam):\n"
        "    return cost(t, X, y)[0, 0] + lam * t[1:] @ t[1:] / (2 * len(y))",
        "gradient_reg": "def gradient_reg(t, X, y, lam):\n"
        "    return gradient(t, X, y) + lam / len(y) * np.r_[0, t[1:]].reshape(-1, 1)",
    }
    assert total(kit("ps1").answer(answers)) == 82 - 15 - 15
