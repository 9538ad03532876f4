"""Work that libraries would repeat in every test, with the same result each time."""

import functools
import importlib.metadata
import os

import jsonschema
import quick
import sqlalchemy
from jupyter_client.provisioning import local_provisioner
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite as SQLite


def install():
    local_provisioner.launch_kernel = _fork_kernel
    jsonschema.validate = _validate
    importlib.metadata.packages_distributions = functools.cache(
        importlib.metadata.packages_distributions
    )
    _share_compiled_statements()


def _fork_kernel(command, env, cwd=None, **_):
    return quick.Started(cwd or os.getcwd(), command, os.devnull, env)


def _validate(instance, schema):
    """The real one first checks the schema itself, which nbgrader passes for every cell."""
    errors = jsonschema.validators.validator_for(schema)(schema).iter_errors(instance)
    if error := jsonschema.exceptions.best_match(errors):
        raise error


def _share_compiled_statements():
    """Each engine has a cache of its own, which is keyed by its own copy of the dialect."""
    shared = {}
    SQLite.__eq__, SQLite.__hash__ = (lambda one, other: type(one) is type(other)), lambda _: 0

    @sqlalchemy.event.listens_for(sqlalchemy.Engine, "engine_connect")
    def share(connection):
        connection.execution_options(compiled_cache=shared)
