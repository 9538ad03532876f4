"""In ps3, a slip in `set_param` or `get_param` is charged once, wherever the parameters are."""

import pytest
from support import remarks, scores

CLASS = """class LogisticReg:
    {head}
    def __init__(self, indim=1):
        {make}
    def set_param(self, weights, bias):
        {w}[:] = weights
        {b}[0] = bias
    def get_param(self):
        return np.array({w}), {b}[0]
    def margins(self, X):
        return X @ np.array({w}) + {b}[0]
    def compute_loss(self, X, t):
        return np.logaddexp(0, -t * self.margins(X)).mean()
    def compute_grad(self, X, t):
        r = -t * sigmoid(-t * self.margins(X))
        return np.append(r @ X, r.sum()) / len(t)
    def update(self, grad, lr=0.001):
        {step}
    def fit(self, X, t, lr=0.001, max_iters=1000, eps=1e-7):
        for _ in range(max_iters):
            before = self.compute_loss(X, t)
            self.update(self.compute_grad(X, t), lr)
            if abs(self.compute_loss(X, t) - before) < eps:
                break
        return np.append({w}, {b})[:, None]
    def predict_prob(self, X):
        return sigmoid(self.margins(X))
    def predict(self, X, threshold=0.5):
        return np.where(self.predict_prob(X) > threshold, 1, -1)
"""
STEP = "{w}[:] = {w} - lr * grad[:-1]; {b}[0] -= lr * grad[-1]"
LAYOUTS = {
    "dict": {
        "make": "self.p = dict(b=[0.0], w=np.zeros(indim))",
        "w": "self.p['w']",
        "b": "self.p['b']",
    },
    "slots": {
        "head": "__slots__ = '__w', '__b'",
        "make": "self.__w, self.__b = [0.0] * indim, [0.0]",
        "w": "self.__w",
        "b": "self.__b",
    },
    "views": {
        "make": "self.a = np.zeros(indim + 1); self.w, self.b = self.a[:-1], self.a[-1:]",
        "w": "self.w",
        "b": "self.b",
        "step": "self.a -= lr * grad",
    },
}
SLIPS = {
    "set_param": ("[0] = bias", "[0] = 0.0"),
    "get_param": ("return np.array(", "raise NotImplementedError; ("),
}


@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_methods_keep_their_points_or_go_to_a_marker(kit, layout, slip):
    parts = {"head": "", "step": STEP.format(**LAYOUTS[layout])} | LAYOUTS[layout]
    bench = kit("ps3")
    outcome = bench.answer({"LogisticReg": CLASS.format(**parts).replace(*SLIPS[slip])})
    earned, doubts = scores(outcome), remarks(outcome).doubts
    tests = [original for original in bench.template.scored if original.is_test]
    lost = {original.grade_id for original in tests if earned[original.grade_id] < original.points}
    assert lost - doubts.keys() == {f"{slip}-hidden"}
    assert not doubts or layout == "views"
    assert {f.question for f in remarks(outcome).findings if f.mistake != "not judged"} == {slip}
