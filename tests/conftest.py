import sys

# Or, where PYTHONDONTWRITEBYTECODE is set, each test module is rewritten and compiled at each run.
sys.dont_write_bytecode = False


def pytest_configure(config):
    """The process that only deals out the tests need not keep the others waiting on its imports."""
    if hasattr(config, "workerinput") or not config.getoption("numprocesses"):
        config.pluginmanager.import_plugin("shared_fixtures")
