"""What a cell needs follows Python's own scopes."""

import symtable

import pytest

from logitlab.pysource import names
from logitlab.pysource.names import dumped, needs, without
from logitlab.pysource.parsing import parse


@pytest.mark.parametrize(
    ("source", "needed"),
    [
        ("def f(eps):\n    return eps\ndef g():\n    return eps", "eps"),
        ("def f(lr=lr):\n    return lr", "lr"),
        ("def f():\n    def inner():\n        return a\n    a = 1\n    return inner", ""),
        ("def f():\n    import math\n    return math.e", ""),
        ("def top(x):\n    return x + y", "y"),
        ("class A:\n    k = 1\n    def f(self):\n        return k", "k"),
        ("def f():\n    global n\n    n += 1\n    return n", "n"),
        ("try:\n    import a\nexcept E as e:\n    e\nfor i in a:\n    i", "E"),
        ("def f(x, x):\n    pass\ny = z $ 1\ny = w", "w"),
        ("%%script false\ny = w", ""),
    ],
)
def test_a_cell_needs_the_globals_that_it_reads_and_does_not_set(source, needed):
    assert needs(source) == set(needed.split())


def test_the_private_list_of_symbols_agrees_with_the_public_one():
    def described(symbols):
        return [(s.get_name(), s.is_global(), s.is_referenced(), s.is_assigned()) for s in symbols]

    (table,) = symtable.symtable("def f(a):\n    b = a + c", "", "exec").get_children()
    assert described(names._symbols(table)) == described(table.get_symbols())


def test_statements_that_are_too_deep_to_write_out_are_not_taken_for_each_other():
    first, second = parse("\n".join(" + ".join(name * 900) for name in "ab")).body
    assert dumped(first) != dumped(second)


def test_a_line_is_commented_out_once():
    source = "a = 1; b = 2\nc = 3"
    assert without(source, parse(source).body[:2]) == "# a = 1; b = 2\nc = 3"
