"""A throwaway dbt project, run by the real `dbt` and `dbt-rca` commands."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from support.clouds import respelled
from support.engines import Database
from support.forking import warm_programs

REPOSITORY = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent


@dataclass
class DbtProject:
    root: Path
    db: Database
    cold: bool = False
    """Its programs start afresh, as a user's do, and not as forks of a warm process."""

    @classmethod
    def create(cls, root, engine, copy_of=None, with_package=False, cold=False):
        """An empty project named `shop`, or a copy of a folder, in a new schema."""
        project = cls(root, Database(engine, root), cold)
        project.write({"dbt_project.yml": "name: shop\nprofile: rca_tests\n"})
        if copy_of:
            shutil.copytree(copy_of, root, dirs_exist_ok=True)
        if with_package:
            # What `dbt deps` does for a local package, without paying for a dbt start.
            project.write({"packages.yml": f"packages:\n  - local: {json.dumps(str(REPOSITORY))}"})
            (root / "dbt_packages").mkdir(exist_ok=True)
            (root / "dbt_packages" / "dbt_rca").symlink_to(REPOSITORY)
        project.db.execute("create schema {schema}")
        return project

    @property
    def env(self):
        # The developer's own settings must not send alerts or take locks from a test.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("DBT_", "GITHUB_")) and name != "CI"
        }
        first = [BIN] if self.cold else [warm_programs(), BIN]
        return {
            **inherited,
            **self.db.env,
            "PATH": os.pathsep.join([*map(str, first), os.environ["PATH"]]),
            "DBT_PROFILES_DIR": str(REPOSITORY / "profiles"),
            "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
            "DO_NOT_TRACK": "1",
        }

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(respelled(dedent(text), self.db.engine), encoding="utf-8")

    def run(self, program, *args, env=None, exits=None):
        """Returns the finished process. With `exits`, fails unless that is its exit code."""
        done = subprocess.run(
            [shutil.which(program, path=self.env["PATH"]), *args],
            cwd=self.root,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert exits in (None, done.returncode), f"{done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def dbt(self, *args, **options):
        return self.run("dbt", *args, **options)

    def rca(self, *args, **options):
        return self.run("dbt-rca", *args, **options)

    def rca_json(self, *args, **options):
        done = self.rca(*args, "--format", "json", **options)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def artifact(self, name):
        return json.loads((self.root / "target" / name).read_text(encoding="utf-8"))
