"""A project whose profile has the targets prod, its default, and dev. Each has its own schema."""

import json
import re
import shlex

import yaml

from support import warm
from support.projects import REPOSITORY


def with_two_targets(project):
    """`TENANT` moves both to other schemas, and `STAGE` chooses between them."""
    usual = yaml.safe_load((REPOSITORY / "profiles" / "profiles.yml").read_bytes())["rca_tests"]
    output = usual["outputs"][project.db.engine]
    schema = project.db.schema + "_{}{{{{ env_var('TENANT', '') }}}}"
    outputs = {name: output | {"schema": schema.format(name)} for name in ("prod", "dev")}
    profiles = {
        "rca_tests": {"target": "{{ env_var('STAGE', 'prod') }}", "outputs": outputs},
        "sandbox": {"target": "prod", "outputs": {"prod": outputs["dev"]}},
    }
    project.write({"profiles.yml": json.dumps(profiles)})
    return project


def rca(project, *args, exits, **variables):
    """What it printed, on one line."""
    env = {"DBT_PROFILES_DIR": str(project.root), **variables}
    done = warm.rca(project, *args, exits=exits, env=env)
    return done.stdout if "json" in args else " ".join(done.output.split() + done.stderr.split())


def printed(text, command):
    """The arguments of the first such command in the text, as a user would paste them."""
    found = re.search(rf"dbt-rca ({command}(?: --[\w-]+(?: '[^']*'| [^-\s`][^\s`]*)?)*)", text)
    return shlex.split(found[1])


def ids(project, table):
    rows = project.db.execute(f"select id from {{schema}}_{table} order by 1")
    return [row["id"] for row in rows]
