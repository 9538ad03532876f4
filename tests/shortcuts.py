"""Work that libraries would repeat in every test, with the same result each time."""

import contextlib
import functools
import importlib.metadata
import os
import sqlite3

import jsonschema
import nbgrader.api
import quick
import sqlalchemy
from alembic.script import ScriptDirectory
from jupyter_client.provisioning import local_provisioner
from nbgrader import dbutil
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite as SQLite


def install():
    local_provisioner.launch_kernel = _fork_kernel
    jsonschema.validate = _validate
    # nbgrader would start the program `alembic` to ask it this.
    nbgrader.api.get_alembic_version = ScriptDirectory(dbutil.ALEMBIC_DIR).get_current_head
    importlib.metadata.packages_distributions = functools.cache(
        importlib.metadata.packages_distributions
    )
    _share_compiled_statements()
    sqlalchemy.event.listen(sqlalchemy.Engine, "connect", _never_wait_for_the_disk)


def _never_wait_for_the_disk(connection, _):
    """That guards against a power cut. A killed process loses nothing without it."""
    if isinstance(connection, sqlite3.Connection):
        with contextlib.suppress(sqlite3.DatabaseError):  # The test may be of a damaged file.
            connection.execute("PRAGMA synchronous = OFF")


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
