"""The real command on random edits, against dbt building both sides. One project holds them all."""

import os
from contextlib import contextmanager

import pytest

from support import random_edits
from support.random_edits import KEYS, MODELS, TESTS, assert_agrees, expected, sql_of
from support.repositories import commit, git

CASES = [random_edits.random_case(n) for n in range(int(os.environ.get("RCA_TEST_EXAMPLES", 3)))]


def files_of(side, schema):
    sources = [{"name": name} for name in random_edits.source_rows()]
    files = {
        "models/raw.yml": str({"sources": [{"name": "raw", "schema": schema, "tables": sources}]})
    }
    for n, case in enumerate(CASES):
        choices = getattr(case, side)
        names = {name: f"{{{{ ref('{name}_{n}') }}}}" for name in MODELS}
        names |= {one["name"]: f"{{{{ source('raw', '{one['name']}') }}}}" for one in sources}
        for name in MODELS:
            kind = choices[name] if name in ("stg", "fct") else "table"
            sql = sql_of(name, choices).format(**names)
            files[f"models/{name}_{n}.sql"] = f"{{{{ config(materialized='{kind}') }}}}\n{sql}"
        config = {name: choices[name] for name in ("severity", "error_if")}
        models = [
            {
                "name": f"{name}_{n}",
                "columns": [
                    {"name": column, "data_tests": [{kind: {"config": config}}]}
                    for kind, model, column in TESTS
                    if model == name
                ],
            }
            for name in KEYS
        ]
        files[f"models/tests_{n}.yml"] = str({"models": models})
    return files


def build(project, schema):
    """Each table, and each test's status. `dbt build` would skip what is below a failure."""
    project.dbt("run", env={"RCA_TEST_SCHEMA": schema}, exits=0)
    project.dbt("test", env={"RCA_TEST_SCHEMA": schema})
    statuses = {
        r["unique_id"]: r["status"] for r in project.artifact("run_results.json")["results"]
    }
    tables = {}
    for table, column, kind in listing(project, f"table_schema = '{schema}'"):
        tables.setdefault(table, {})[column] = kind
    rows = {name: project.db.execute(f"select * from {schema}.{name}") for name in tables}
    return {name: (tables[name], rows[name]) for name in tables}, statuses


def listing(project, condition):
    query = "select table_name, column_name, data_type from information_schema.columns "
    rows = project.db.execute(
        f"{query} where {condition} order by table_schema, 1, ordinal_position"
    )
    return [tuple(row.values()) for row in rows]


@contextmanager
def reading_role(project):
    """On Postgres it may read the sources and nothing else, and every transaction only reads."""
    if project.db.engine != "postgres":
        yield {}
        return
    role = f"{project.db.schema}_reader"
    project.db.execute(
        f"create role {role} login password 'only-reads'",
        f"alter role {role} set default_transaction_read_only = on",
        f"grant usage on schema {{schema}} to {role}",
        f"grant select on {{schema}}.orders, {{schema}}.customers to {role}",
    )
    try:
        yield {"RCA_TEST_USER": role, "RCA_TEST_PASSWORD": "only-reads"}
    finally:
        project.db.execute(f"drop owned by {role}", f"drop role {role}")


@pytest.mark.services
@pytest.mark.slow_on_trino
def test_it_equals_building_both_sides_and_writes_nothing(new_project, engine):
    project = new_project(engine)
    db, schema = project.db, project.db.schema
    db.execute(
        *(f"create table {schema}.{n} as {q}" for n, q in random_edits.source_rows().items())
    )
    commit(
        project.root,
        files_of("before", schema) | {"dbt_project.yml": "name: shop\nprofile: rca_tests\n"},
    )
    old, old_tests = build(project, schema)
    project.write(files_of("after", schema))
    new, new_tests = build(project, f"{schema}_after")
    db.execute(f"delete from {schema}.dim_0")  # What is built is out of date, and must not count.

    def everything():
        tables = {
            name: db.execute(f"select count(*) as n from {schema}.{name}")
            for name in ("dim_0", "orders")
        }
        files = {path: path.stat().st_mtime_ns for path in (project.root / "target").rglob("*")}
        relations = listing(project, f"table_schema like '{schema}%'")
        return relations, tables, files, git(project.root, "status", "--porcelain")

    untouched = everything()
    with reading_role(project) as env:
        starts = any(old_tests[t] != "fail" == new_tests[t] for t in old_tests)
        found = project.rca_json("diff", env=env, exits=int(starts))

    assert everything() == untouched
    models = {model["node"].rpartition(".")[2]: model for model in found["models"]}
    assert any(model["status"] == "changed" for model in models.values())
    for name in (old.keys() & new.keys()) - {"orders", "customers"}:
        key = KEYS.get(name.partition("_")[0])
        assert_agrees(models.get(name), expected(old[name], new[name], key), key)
    differing = {t: (old_tests[t], new_tests[t]) for t in old_tests if old_tests[t] != new_tests[t]}
    assert {test["node"]: (test["before"], test["after"]) for test in found["tests"]} == differing
