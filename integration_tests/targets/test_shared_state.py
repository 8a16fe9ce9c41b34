"""Several checkouts and projects on one state store."""

import json
import shutil
import subprocess
import time
import zlib
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
import sqlalchemy as sa

from dbt_rca.state.store import open_store
from dbt_rca.state.tables.good_runs import good_runs
from support.engines import empty_postgres_url
from support.repositories import commit
from support.two_targets import ids, rca, with_two_targets

RAW = "{{ env_var('RCA_TEST_SCHEMA') }}.raw"


@pytest.fixture
def state(engine, tmp_path):
    """A file outside the checkouts is shared as a server is."""
    if engine == "duckdb":
        yield {"DBT_RCA_STATE_URL": f"sqlite:///{tmp_path}/shared.db"}
        return
    with empty_postgres_url() as url:
        yield {"DBT_RCA_STATE_URL": url}


def checkout(project, folder):
    left_out = shutil.ignore_patterns(".dbt_rca", "target", "logs", "*.duckdb")
    return replace(project, root=shutil.copytree(project.root, folder, ignore=left_out))


@pytest.mark.not_on_trino
def test_a_fresh_checkout_blames_the_commit_as_the_old_one_does(
    new_project, engine, state, tmp_path
):
    old = with_two_targets(new_project(engine))
    model = (
        "select md5(id || '{{{{ env_var('HASHING') }}}}') as id, {} as amount"
        " from {{{{ source('raw', 'raw') }}}}"
    )
    state = state | {"HASHING": "s3cr3t-of-the-shop"}
    schema = f"""
sources: [{{name: raw, schema: {old.db.schema}, tables: [{{name: raw}}]}}]
models: [{{name: orders, columns: [{{name: amount, data_tests: [not_null]}}]}}]
"""
    old.db.execute(
        "create table {schema}.raw as select 1 as id, 5 as amount union all select 2, null"
    )
    files = {"models/orders.sql": model.format("coalesce(amount, 0)"), "models/schema.yml": schema}
    commit(old.root, files | {"dbt_project.yml": "name: shop\nprofile: rca_tests\n"})
    rca(old, "build", exits=0, **state)
    blamed = commit(old.root, {"models/orders.sql": model.format("amount")})

    found = []
    for project in (checkout(old, tmp_path / "fresh"), old):
        report = json.loads(rca(project, "build", "--format", "json", exits=1, **state))
        found += [
            [
                incident[name]
                for name in (
                    "cause",
                    "confidence",
                    "origin",
                    "because",
                    "contributing",
                    "next_step",
                )
            ]
            for incident in report["incidents"]
        ]

    fresh, known = found
    assert fresh == known
    assert fresh[:2] == ["code-change", "proven"]
    assert blamed[:7] in json.dumps(fresh)
    with open_store(tmp_path, state["DBT_RCA_STATE_URL"]).read() as connection:
        stored = zlib.decompress(connection.scalar(sa.select(good_runs.c.manifest))).decode()
    assert ("coalesce(amount, 0)" in stored, state["HASHING"] in stored) == (True, False)


@contextmanager
def held_in_mid_run(project, *args, **variables):
    """A job that has read its watermark, and waits until the block ends."""
    gate = f"{project.db.schema}.gate"
    waiting = f"select 1 from pg_locks where not granted and relation = '{gate}'::regclass"
    env = project.env | {"DBT_PROFILES_DIR": str(project.root)} | variables
    command = [shutil.which("dbt-rca", path=env["PATH"]), *args]
    with closing(project.db.connect()) as connection:
        connection.cursor().execute(f"begin; lock table {gate} in access exclusive mode")
        with subprocess.Popen(command, cwd=project.root, env=env, stdin=subprocess.DEVNULL) as job:
            try:
                while not project.db.execute(waiting):
                    assert job.poll() is None
                    time.sleep(0.1)
                yield
            finally:
                connection.cursor().execute("rollback")
    assert job.returncode == 0


@pytest.mark.services
def test_jobs_that_write_one_relation_exclude_each_other(new_project, tmp_path):
    first = with_two_targets(new_project("postgres"))
    new = "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
    gate = "{{ env_var('RCA_TEST_SCHEMA') }}.{{ env_var('GATE', 'raw') }}"
    model = f"select id from {RAW} left join (select 1 from {gate} limit 1) as g on true {new}"
    first.write({"models/log.sql": "{{ config(materialized='incremental') }}" + model})
    first.db.execute(
        "create table {schema}.raw as select generate_series(1, 2) as id",
        "create table {schema}.gate (id integer)",
        "create schema {schema}_dev",
        "create table {schema}_dev.log as select 1 as id",
    )
    second, stranger = checkout(first, tmp_path / "second"), checkout(first, tmp_path / "stranger")
    stranger.write({"dbt_project.yml": "name: billing\nprofile: rca_tests\n"})

    with empty_postgres_url() as url:
        state = {"DBT_RCA_STATE_URL": url}
        with held_in_mid_run(first, "run", "--job", "a", DBT_TARGET="dev", GATE="gate", **state):
            for project, flags, variables in [
                (second, ("--job", "b", "--target", "dev"), {}),
                (second, ("--job", "a", "--profile", "sandbox"), {}),
                (stranger, ("--job", "a"), {"STAGE": "dev"}),
            ]:
                assert "Both jobs write log" in rca(
                    project, "run", *flags, exits=3, **variables, **state
                )
            rca(second, "run", "--job", "a", exits=0, **state)

    assert (ids(first, "dev.log"), ids(first, "prod.log")) == ([1, 2], [1, 2])
