"""Runs the dbt on PATH, which in a project's environment is a fork of a warm process."""

import subprocess
from collections.abc import Sequence


class NotAsPlanned(Exception):
    """dbt did not pass or fail where the incident says that it does."""


def invoke(args: Sequence[str]) -> bool:
    """Whether the command succeeded."""
    done = subprocess.run(["dbt", *args], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise NotAsPlanned(f"dbt {' '.join(args)} did not run: {done.stdout}{done.stderr}")
    return done.returncode == 0
