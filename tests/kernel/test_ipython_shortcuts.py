"""Our shortcuts through IPython give what IPython gives, and still have something to cut short."""

import ast
import inspect

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from logitlab.kernel.ipython_shortcuts import QuickShell

LINES = ["x = 1", "", "# Why?", "%time x", "!ls", "x?", "  y = 2", "if x:", "y = 5 \\", "% 2"]
LINES += ["y = !ls", "z = (3", "% 2)", "s = '''", "'''", "await f()", "async def f(): pass", "x;"]
LINES += ["async for a in b: pass", ">>> x", "In [1]: x", "...", "%%capture", "/f 1", "ls", "\t"]
cells = st.lists(st.sampled_from(LINES), max_size=5).map("\n".join)


@pytest.fixture(scope="module")
def shell():
    return QuickShell(config=Config({"HistoryManager": {"enabled": False}}))


def meaning(text):
    try:
        return ast.dump(ast.parse(text))
    except SyntaxError:
        return None


@settings(max_examples=1500)
@given(cells)
def test_a_cell_is_transformed_as_ipython_does_it(shell, cell):
    assert meaning(shell.transform_cell(cell)) == meaning(
        InteractiveShell.transform_cell(shell, cell)
    )


@settings(max_examples=500)
@given(cells)
def test_a_cell_is_run_asynchronously_when_ipython_would(shell, cell):
    options = {"transformed_cell": InteractiveShell.transform_cell(shell, cell)}
    theirs = InteractiveShell.should_run_async(shell, cell, **options)
    assert shell.should_run_async(cell, **options) == theirs


def test_ipython_still_formats_each_error_for_its_history():
    assert "self._format_exception_for_storage(" in inspect.getsource(InteractiveShell)


def test_the_history_is_forgotten(small):
    look = "assert (len(In), _ii, In[1]) == (3, '', _i1) and '_i3' not in globals()\n"
    outcome = small.answer({"double": look + "def double(x):\n    return 2 * x"})
    assert outcome.notebooks[0].notebook["cells"][2]["outputs"] == []


def test_what_we_made_plain_attributes_are_still_traits_in_ipython():
    plain = {"execution_count", "last_execution_succeeded", "last_execution_result"}
    assert plain <= set(InteractiveShell.class_trait_names()) - set(QuickShell.class_trait_names())
