"""Importing this does once, in the server, what each start of dbt or dbt-rca repeats."""

import gc
import json
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

from dbt.adapters.duckdb import DuckDBConnectionManager
from dbt.cli.main import dbtRunner
from dbt_common.clients.jinja import template_cache
from dbt_common.events.event_manager_client import cleanup_event_logger
from dbt_common.tests import enable_test_caching

import support.forking.shortcuts  # noqa: F401

FILES = {
    "dbt_project.yml": "{name: warm, profile: warm, model-paths: [m], snapshot-paths: [s]}",
    "profiles.yml": """
        warm:
          target: a
          outputs: {a: {type: duckdb, path: "{{ env_var('WARM') }}/w.duckdb"}}
        """,
    "packages.yml": "packages: [{local: dbt_packages/dbt_rca}]",
    "seeds/c.csv": "id\n1",
    "m/a.sql": "{{ config(materialized='incremental') }} select * from {{ ref('c') }}",
    "m/a.yml": """
        models: [{name: a, columns: [{name: id, data_tests: [unique]}]}]
        sources: [{name: r, schema: main, tables: [{name: c}]}]
        """,
    "s/b.sql": """
        {% snapshot b %} {{ config(unique_key='id', strategy='check', check_cols='all') }}
        select * from {{ ref('a') }} {% endsnapshot %}
        """,
    "tests/t.sql": "select * from {{ ref('b') }}",
}

gc.disable()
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
    for name in ("m", "s", "seeds", "tests", "dbt_packages"):
        Path(folder, name).mkdir()
    Path(folder, "dbt_packages", "dbt_rca").symlink_to(Path(__file__).parents[3])
    for name, text in FILES.items():
        Path(folder, name).write_text(dedent(text))
    os.environ["WARM"] = folder
    where = ["--project-dir", folder, "--profiles-dir", folder]
    # The static parser starts threads, which a fork would then wait on for ever.
    options = [*where, "--no-static-parser", "--log-level", "none"]
    parsed = dbtRunner().invoke(["parse", *options])
    assert parsed.success, parsed.exception
    for macro in parsed.result.macros.values():
        template_cache.get_node_template(macro)
    # dbt writes the code that reads and writes each kind of record when it first meets one.
    for command in ("build", "compile"):
        assert dbtRunner().invoke([command, *options]).result
    DuckDBConnectionManager.close_all_connections()
    cleanup_event_logger()
# The same text, but by the encoder in C, which `dump` does not use.
json.dump = lambda data, file, **options: file.write(json.dumps(data, **options))
gc.freeze()
