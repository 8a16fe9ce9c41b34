"""Runs dbt-rca in the test's own process. The dbt that it starts is a fork, as in `forking`."""

import os
from contextlib import chdir, contextmanager
from unittest.mock import patch

from click.testing import CliRunner

from dbt_rca.cli.group import cli
from dbt_rca.domain.errors import RcaError


@contextmanager
def inside(project, env=None):
    with chdir(project.root), patch.dict(os.environ, project.env | (env or {}), clear=True):
        yield


def rca(project, *args, exits=None, env=None, answer=None):
    """Gives click's result. An `RcaError` is its exit code, and its message ends `stderr`."""
    with inside(project, env):
        done = CliRunner().invoke(cli, args, input=answer, standalone_mode=False)
    if isinstance(done.exception, RcaError):
        done.exit_code = done.exception.exit_code
        done.stderr_bytes += str(done.exception).encode()
    elif done.exception:
        raise done.exception
    else:
        done.exit_code = done.return_value or 0
    assert exits in (None, done.exit_code), f"{done.exit_code}\n{done.stdout}{done.stderr}"
    return done
