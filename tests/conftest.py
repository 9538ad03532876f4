import sys

# Or, where PYTHONDONTWRITEBYTECODE is set, each test module is rewritten and compiled at each run.
sys.dont_write_bytecode = False

_SHORT_FILES = """access answers_elsewhere authors_page crediting deadlines odd_classes rebuild
    secrets sheets values""".split()


def pytest_configure(config):
    """The process that only deals out the tests need not keep the others waiting on its imports."""
    if hasattr(config, "workerinput") or not config.getoption("numprocesses"):
        config.pluginmanager.import_plugin("shared_fixtures")


def pytest_collection_modifyitems(items):
    """Files are dealt out whole, so one worker would wait for the other to end a long one."""
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") in _SHORT_FILES)
