"""A real project, to be compared with twins that plain dbt builds with or without some rows."""

import os
import signal
import subprocess
import sys
from collections import Counter
from itertools import count
from unittest.mock import patch

from dbt_rca.cli.group import main
from dbt_rca.warehouse.writer import Writer
from dbt_rca.workflows.jobs import Job
from support.forking import calling

_NEWER = """
    {% if is_incremental() %} where loaded_at > (select max(loaded_at) from {{ this }}) {% endif %}
"""
FILES = {
    "models/schema.yml": """
        sources:
          - name: raw
            schema: "{{ target.schema }}"
            config: {meta: {rca: {source_ref: file_name}}}
            tables:
              - name: orders
                identifier: raw_orders
                config: {meta: {rca: {quarantine: "{{ env_var('HOLDS', 'off') }}"}}}
                columns: [{name: amount, data_tests: [not_null]}]
        models:
          - name: fct
            columns: [{name: id, data_tests: [unique]}]
        """,
    "models/stg.sql": "select raw_orders.* from {{ source('raw', 'orders') }}",
    "models/fct.sql": "{{ config(materialized='table') }} select * from {{ ref('stg') }}",
    "models/appended.sql": "{{ config(materialized='incremental') }}"
    " select id, amount, loaded_at from {{ source('raw', 'orders') }} as o" + _NEWER,
    "snapshots/history.sql": """
        {% snapshot history %}
        {{ config(unique_key='id', strategy='timestamp', updated_at='loaded_at') }}
        select id, amount, loaded_at from {{ ref('fct') }}
        {% endsnapshot %}
        """,
}
TABLES = ("stg", "fct", "appended", "history")


def open_shop(project, rows):
    project.write(FILES)
    project.db.execute(
        "create table {schema}.raw_orders"
        " (id integer, amount integer, file_name varchar, loaded_at timestamp(6))"
    )
    load(project, 1, rows)
    return project


def load(project, day, rows, file=None):
    at = f"timestamp '2026-06-0{day} 02:00:00'"
    values = (f"({id_}, {amount or 'null'}, '{file or day}.csv', {at})" for id_, amount in rows)
    project.db.execute(
        "insert into {schema}.raw_orders (id, amount, file_name, loaded_at)"
        f" values {', '.join(values)}"
    )


def widen(project):
    """The loader replaces its table by one with a further column."""
    engine = project.db.engine
    project.db.execute(
        "create table {schema}.wider as select *, 1 as added from {schema}.raw_orders",
        "drop table {schema}.raw_orders" + " cascade" * (engine == "postgres"),
        "alter table {schema}.wider rename to " + "{schema}." * (engine == "trino") + "raw_orders",
    )


def rows_of(project, table):
    rows = project.db.execute(f"select * from {{schema}}.{table}")
    return Counter(tuple(row.items()) for row in rows)


def tables_of(project, names=TABLES):
    return {name: rows_of(project, name) for name in names}


def killed_at_writes(project, *args, step=1):
    """Kills the command at one write after another, and yields each time, until it gets through."""
    for last in count(1, step):
        done = subprocess.run(
            calling(_dying, (last, args)),
            cwd=project.root,
            env=project.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode >= 0 and done.returncode != 128 + signal.SIGKILL:
            assert done.returncode == 0, f"up to write {last}:\n{done.stdout}{done.stderr}"
            return
        yield last


def _dying(plan):
    last, args = plan
    writes = count(1)

    def counting(method, is_write):
        def call(self, what):
            if is_write(what) and next(writes) == last:
                os.kill(os.getpid(), signal.SIGKILL)
            return method(self, what)

        return call

    sys.argv = ["dbt-rca", *args]
    execute = counting(Writer.execute, lambda sql: not sql.lower().lstrip().startswith("select"))
    with (
        patch.object(Writer, "execute", execute),
        patch.object(Job, "remember", counting(Job.remember, lambda _: True)),
    ):
        main()
