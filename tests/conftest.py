"""Loads the fixtures that all the tests share."""

pytest_plugins = ["shared_fixtures"]
