"""Jinja can run any SQL while it is compiled. No reading command lets it write."""

import json
import subprocess

import pytest

from dbt_rca.dbt_io import scratch
from dbt_rca.dbt_io.compiler import DbtCompiler
from dbt_rca.domain.flags import Flags
from dbt_rca.workflows.workspace import Workspace
from support.forking import COLD_READ_ONLY_DBT
from support.warm import inside, rca

DAILY = {
    "dbt_project.yml": """
        name: shop
        profile: rca_tests
        on-run-start: ["{{ wipe() if var('armed', false) }}"]
    """,
    "macros/wipe.sql": """
        {% macro wipe() %}{% do run_query("delete from " ~ target.schema ~ ".kept") %}{% endmacro %}
    """,
    "models/daily.sql": """
        {{ config(materialized='incremental', incremental_strategy='append') }}
        {% if execute and load_relation(this) %}
            {% do run_query("delete from " ~ this ~ " where day > 3") %}
            {% if target.type == 'postgres' %}{% do run_query("commit") %}{% endif %}
        {% endif %}
        select day, amount from {{ source('raw', 'days') }}
        {% if is_incremental() %} where day > 3 {% else %} where day > 0 {% endif %}
    """,
    "models/schema.yml": """
        sources: [{name: raw, schema: "{{ target.schema }}", tables: [{name: days}]}]
        models: [{name: daily, columns: [{name: amount, data_tests: [not_null]}]}]
    """,
}
WRITES = {
    "by_query": "{% do run_query('delete from ' ~ kept ~ '; commit') %}",
    "by_statement": "{% call statement('s') %} insert into {{ kept }} values (9) {% endcall %}"
    "{% do adapter.commit() %}",
    "by_execute": "{% do adapter.execute('drop table ' ~ kept, auto_begin=true) %}",
    "by_add_query": "{% do adapter.add_query('delete from ' ~ kept) %}",
    "by_cte": "{% do run_query('with d as (delete from ' ~ kept ~ ' returning *) table d') %}",
    "by_drop": "{% do adapter.drop_relation(kept) %}",
    "by_truncate": "{% do adapter.truncate_relation(kept) %}",
    "by_rename": "{% do adapter.rename_relation(kept, this) %}",
    "by_schema": "{% do adapter.create_schema(kept.replace_path(schema=kept.schema ~ '_x')) %}",
    "by_macro": "{{ wipe() }}",
    "by_sequence": "{% do run_query('select nextval(\\'' ~ kept.schema ~ '.ids\\')') %}",
}
FUNCTIONS = {
    "duckdb": "create macro {schema}.bump() as nextval('{schema}.ids')",
    "postgres": "create function {schema}.bump() returns bigint language sql"
    " as $$ delete from {schema}.kept; select nextval('{schema}.ids') $$",
}
LAST = "select {{ run_query('select max(id) from ' ~ kept)[0][0] | int if execute }} as id"
READS = """
    {% do run_query('commit') %}
    select {{ adapter.get_columns_in_relation(kept) | map(attribute='name') | join }},
        {{ get_columns_in_query('select 1 as a') | join }},
        {{ adapter.get_column_schema_from_query('select 1 as b') | map(attribute='name') | join }},
        {{ adapter.check_schema_exists(kept.database, kept.schema) }}
"""


def model(jinja, sql=LAST):
    found = "{% set kept = adapter.get_relation(this.database, this.schema, 'kept') %}"
    return f"{found}{{% if execute %}}{jinja}{{% endif %}}{sql}"


def contents(project):
    ask = project.db.execute
    schemas = "select * from information_schema.schemata where schema_name like '{schema}%'"
    tables = ask("select table_name from information_schema.tables where table_schema = '{schema}'")
    names = [row["table_name"] for row in tables]
    return len(ask(schemas)), {n: ask(f"select * from {{schema}}.{n} order by 1") for n in names}


def commit(project):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "models", "macros", "*.yml"], ["commit", "-m", "First"]):
        git = ["git", *identity, *arguments]
        subprocess.run(git, cwd=project.root, check=True, capture_output=True)


def compiler_of(project, **flags):
    workspace = Workspace.open(Flags(project_dir=project.root, **flags))
    parsed = workspace.project()
    return DbtCompiler(workspace.location, parsed), list(parsed.nodes)


def by_name(compiled):
    return {node.split(".")[-1]: " ".join(sql.split()) for node, sql in compiled.items()}


@pytest.mark.slow_on_trino
def test_no_command_deletes_the_days_that_a_model_reloads(new_project, engine):
    project = new_project(engine)
    project.write(DAILY)
    project.db.execute(
        "create table {schema}.kept as select 1 as id",
        "create table {schema}.days as select * from"
        " (values (1, 10), (2, 20), (3, 30), (4, 40), (5, null)) as t (day, amount)",
    )
    project.dbt("run", exits=0)
    project.dbt("test", exits=1)
    before = contents(project)
    assert len(before[1]["daily"]) == 5

    def ask(*args):
        done = rca(project, *args, "--vars", "armed: true", "--format", "json")
        assert contents(project) == before, args
        return json.loads(done.stdout)

    assert [each["cause"] for each in ask("explain")["incidents"]] == ["null-in-source"]
    assert ask("plan")["steps"]
    if engine != "trino":
        assert ask("trace", "daily", "--where", "day = 5")["sources"][0]["row_count"] == 1
        missing = ask("why-missing", "daily", "--from", "source:raw.days", "--where", "day = 5")
        assert missing["verdict"] == "present"
        assert "model.shop.daily" in str(ask("impact", "source:raw.days", "--column", "amount"))


def test_each_way_to_write_is_left_out_and_reads_still_answer(new_project, engine):
    project = new_project(engine)
    project.db.execute("create table {schema}.kept as select 7 as id")
    writes = dict(WRITES)
    if engine in FUNCTIONS:
        project.db.execute("create sequence {schema}.ids", FUNCTIONS[engine])
        writes["by_function"] = "{% do run_query('select ' ~ kept.schema ~ '.bump()') %}"
    project.write({f"models/{name}.sql": model(jinja) for name, jinja in writes.items()})
    project.write(
        {
            "macros/wipe.sql": DAILY["macros/wipe.sql"],
            "models/reads.sql": model(READS, ""),
            "models/hooked.sql": model("", "{{ config(pre_hook='{{ wipe() }}', schema='y') }}1"),
            "models/inner.sql": model("{{ wipe() }}", "{{ config(materialized='ephemeral') }}1"),
            "models/outer.sql": "select * from {{ ref('inner') }}",
            "models/needs_it.sql": model(
                "{% do run_query('create table ' ~ this ~ ' as select 1 as id') %}"
                "{% do run_query('select * from ' ~ this) %}"
            ),
        }
    )
    commit(project)
    before = contents(project)
    with inside(project):
        compiler, nodes = compiler_of(project)
        nodes.remove("model.shop.inner")
        compiled = by_name(compiler.compile_at("HEAD", nodes))

    assert contents(project) == before
    if engine in FUNCTIONS:
        assert project.db.execute("select nextval('{schema}.ids') as n") == [{"n": 1}]
    assert {name: compiled[name] for name in writes} == dict.fromkeys(writes, "select 7 as id")
    assert compiled["reads"] == "select id, a, b, True"
    assert set(compiled) == {*writes, "reads", "hooked", "outer"}
    writers = {node.split(".")[-1] for node in compiler.writers}
    assert writers == {*writes, "inner", "outer", "needs_it"}


@pytest.mark.parametrize("has_file", [False, True])
def test_duckdb_gets_no_new_file_and_no_table_from_a_plugin(new_project, has_file, monkeypatch):
    project = new_project()
    project.write(
        {
            "profiles.yml": """
                rca_tests:
                  outputs:
                    default:
                      {type: duckdb, path: warehouse.duckdb, threads: 1, module_paths: [.],
                       plugins: [{module: sheet, alias: sheet}]}
            """,
            "sheet.py": """
                import duckdb
                from dbt.adapters.duckdb.plugins import BasePlugin

                class Plugin(BasePlugin):
                    def load(self, source_config):
                        return duckdb.sql("select 1 as id")
            """,
            "models/a.yml": "sources: [{name: s, meta: {plugin: sheet}, tables: [{name: t}]}]",
            "models/a.sql": "{% do run_query('select 1') %} from {{ source('s', 't') }}",
        }
    )
    if not has_file:
        project.db.file.unlink()
    with inside(project):
        compiler, nodes = compiler_of(project, profiles_dir=project.root)
        if has_file:  # Once as it starts for a user.
            monkeypatch.setattr(scratch, "READ_ONLY_DBT", COLD_READ_ONLY_DBT)
        compiled = by_name(compiler.compile(nodes, full_refresh=True))
    assert project.db.file.exists() is has_file
    if has_file:
        assert compiled == {"a": 'from "warehouse"."s"."t"'}
        assert project.db.execute("select * from information_schema.tables") == []
