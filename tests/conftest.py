import sys

# Or, where PYTHONDONTWRITEBYTECODE is set, each test module is rewritten and compiled at each run.
sys.dont_write_bytecode = False

# Each worker takes the next file. Those that often wait go beside those that fill both cores.
_FIRST = "stock mutants installed samples cluster".split()
# Short ones, so that neither worker waits long for the other to end.
_LAST = """authors_page sheets deadlines odd_classes access answers_elsewhere crediting rebuild
    secrets values""".split()


def pytest_configure(config):
    """The process that only deals out the tests need not keep the others waiting on its imports."""
    if hasattr(config, "workerinput") or not config.getoption("numprocesses"):
        config.pluginmanager.import_plugin("shared_fixtures")


def pytest_collection_modifyitems(items):
    places = {f"test_{name}": place for place, name in enumerate([*_FIRST, "", *_LAST])}
    items.sort(key=lambda item: places.get(item.path.stem, len(_FIRST)))
