"""What cannot be read costs only itself, and everything else stays on its line."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logitlab.pysource import parsing
from logitlab.pysource.parsing import is_readable, parse

SOUND = [
    "rate = 0.1  # It's small (for now.",
    "rows = [\n1,\n2,\n]",
    "total = 1 + \\\n2",
    'note = """\nnot = code (\n\\""" at all\n"""',
    'def f(x):\n    """Doubles."""\n\n# A comment.\n    return (x +\n            x)',
    "@cache(\n    3\n)\n# Why.\n@other\ndef g(x):\n    return x",
    "try:\n    a\nexcept E:\n    b\nelse:\n    c",
    "match k:\n    case 1:\n        z = f'{k!r} ('",
]
BROKEN = [
    "J = (1/m) * sum(-y .* log(h));",
    "I don't know",
    "@TA is this right",
    "x = 1)",
    "def bad(x)\n    return x",
    "def bad(x):\n    y = (x + 1\n    return y",
    "def bad(x):\n    y = 1\n      return y",
]
MAGICS = ["%matplotlib inline", "!pip install numpy", "files = !ls", "np.mean?"]
METHODS = [
    "    def a(self):\n        return 1",
    "    @first\n    @second(2)\n    def b(self):\n        return 2",
    "    @staticmethod\n    def c():\n        def inner():\n            pass",
]


def located(statements):
    return [(statement.lineno, ast.dump(statement)) for statement in statements]


def blanked(parts, unwanted):
    return "\n".join("\n" * part.count("\n") if part in unwanted else part for part in parts)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(SOUND + BROKEN + MAGICS), max_size=8))
def test_a_broken_statement_costs_only_itself(parts):
    source = "\n".join(parts)
    parsed = parse(source)
    kept = [s for s in parsed.body if "get_ipython" not in ast.dump(s)]
    assert located(kept) == located(ast.parse(blanked(parts, BROKEN + MAGICS)).body)
    assert len(parsed.body) - len(kept) == sum(part in MAGICS for part in parts)
    assert len(parsed.errors) == sum(part in BROKEN for part in parts)
    assert is_readable(source) == (not parsed.errors)


@pytest.mark.filterwarnings("ignore:invalid escape")
@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*SOUND, *MAGICS, "\n".join(["class A:", *METHODS])]), min_size=1),
    st.integers(0, 999),
    st.integers(0, 2),
    st.sampled_from([*"([{)]}'\":\\$% \n", '"""', ""]),
)
def test_text_body_and_errors_agree_on_lines_after_any_typo(parts, at, removed, typed):
    source = "\n".join(parts)
    at %= len(source)
    source = source[:at] + typed + source[at + removed :]
    parsed, lines = parse(source), source.split("\n")
    assert parsed.text.count("\n") == source.count("\n")
    if not source.startswith("%%"):
        assert located(parsed.body) == located(ast.parse(parsed.text).body)
    assert all(error.text in lines[error.lineno - 1] for _, error in parsed.errors)


@pytest.mark.parametrize("head", ["class A:", "@dataclass\nclass A:"])
@pytest.mark.parametrize("broken", range(len(METHODS)))
def test_a_broken_method_raises_its_error_and_spares_the_others(head, broken):
    methods = list(METHODS)
    methods[broken] += " + ("
    parsed = parse("\n".join([head, *methods]))
    found = located(parsed.body[0].body)
    expected = located(ast.parse("\n".join([head, *METHODS])).body[0].body)
    stub = parsed.body[0].body[broken]
    assert (stub.name, stub.body[0].exc.func.id) == ("abc"[broken], "SyntaxError")
    del found[broken], expected[broken]
    assert (found, len(parsed.errors)) == (expected, 1)


def test_an_error_names_the_function_that_it_spoils():
    ((name, error),) = parse("x = 1\n@cache\ndef f(x):\n    return x $ 2").errors
    assert (name, error.lineno, error.text) == ("f", 4, "    return x $ 2")


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        (">>> def f():\n...     return 1\n...\n>>> x = 2", [1, 4]),
        ("  x = 1\n  y = 2", [1, 2]),
        ("\n%%time\nx = 1", [3]),
        ("%%timeit\nx = 1", []),
        ("\n\n%pwd\nx = 1", [3, 4]),
    ],
)
def test_prompts_indents_and_cell_magics_are_no_errors(source, lines):
    assert ([s.lineno for s in parse(source).body], parse(source).errors) == (lines, ())


@pytest.mark.parametrize(
    "line", ["% step {0}\nJ{0} = sum(-y .* log(h));", "x{0} = f(1,", "It's step {0} (of many"]
)
@pytest.mark.parametrize("count", [200, 800])
def test_pasted_text_is_read_in_linear_time(monkeypatch, line, count):
    read, real = [], parsing._tree
    monkeypatch.setattr(parsing, "_tree", lambda text: read.append(len(text)) or real(text))
    source = "\n".join([*map(line.format, range(count)), "def kept():\n    return 1"])
    assert parse(source).body[-1].name == "kept"
    assert len(source) < sum(read) < 10 * len(source)
