"""Importing this does once, in the server, what each start of dbt or dbt-rca repeats."""

import gc
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from dbt.cli.main import dbtRunner
from dbt_common.clients.jinja import template_cache
from dbt_common.tests import enable_test_caching

FILES = {
    "dbt_project.yml": "{name: warm, profile: warm, model-paths: [m]}",
    "profiles.yml": "warm: {target: a, outputs: {a: {type: duckdb}}}",
    "packages.yml": "packages: [{local: dbt_packages/dbt_rca}]",
    "m/a.sql": "select 1 as id",
    "m/a.yml": "models: [{name: a, columns: [{name: id, data_tests: [unique]}]}]",
}

for name in ("task.build", "task.compile", "task.list", "adapters.postgres", "adapters.trino"):
    with suppress(ImportError):
        import_module(f"dbt.{name}")
for name in sys.argv[2:]:
    import_module(f"dbt.adapters.{name}")
for name in ("build", "explain", "history", "init", "postmortem", "questions", "resuming"):
    import_module(f"dbt_rca.workflows.{name}")
for name in ("duckdb", "postgres"):
    import_module(f"sqlglot.dialects.{name}")
for name in ("sqlite", "postgresql"):
    import_module(f"sqlalchemy.dialects.{name}")
for name in ("dbt_rca.diagnose.verdicts.inquiry", "httpx"):
    import_module(name)
import_module("dbt_rca.diagnose.errors.classify").classify("Its rules are compiled on first use.")
# dbt then remembers how each macro parses, by its text.
enable_test_caching()
with TemporaryDirectory() as folder:
    for name in ("m", "dbt_packages"):
        Path(folder, name).mkdir()
    Path(folder, "dbt_packages", "dbt_rca").symlink_to(Path(__file__).parents[3])
    for name, text in FILES.items():
        Path(folder, name).write_text(text)
    where = ["--project-dir", folder, "--profiles-dir", folder, "--target", "a"]
    quietly = ["--log-level", "none", "--log-level-file", "none"]
    # The static parser starts threads, which a fork would then wait on for ever.
    parsed = dbtRunner().invoke(["parse", "--no-static-parser", *where, *quietly])
for macro in parsed.result.macros.values():
    template_cache.get_node_template(macro)
gc.freeze()
gc.disable()
