"""Signals at each stage of a run and of a repair. Postgres locks hold each stage still."""

import json
import os
from dataclasses import replace
from signal import SIGINT, SIGKILL, SIGTERM

import psutil
import pytest

from support import warm
from support.signalling import held_at, start_rca, wait_for

pytestmark = pytest.mark.services

FILES = {
    # A killed dbt would be started again, and wait at the same gate.
    "dbt_rca.yml": "retries: {attempts: 0}",
    "models/log.sql": """
        {{ config(
            materialized='incremental',
            post_hook=after_commit('select * from {{ target.schema }}.after_commit'),
        ) }}
        select * from {{ target.schema }}.raw
        {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
        """,
    # It has no watermark, so running it twice for one delivery doubles that delivery.
    "models/inbox.sql": """
        {{ config(
            materialized='incremental',
            post_hook=after_commit('select * from {{ target.schema }}.after_append'),
        ) }}
        select * from {{ ref('log') }} where id > 2
        """,
    "models/total.sql": """
        {{ config(materialized='table', pre_hook='select * from {{ target.schema }}.last_step') }}
        select count(*) as n from {{ ref('inbox') }}
        """,
}
GATES = ("after_commit", "after_append", "last_step", "after_delete")


@pytest.fixture(scope="module")
def built(new_project):
    project = new_project("postgres")
    project.write(FILES)
    project.db.execute(
        "create table {schema}.raw as select generate_series(1, 2) as id",
        *(f"create table {{schema}}.{gate} (id integer)" for gate in GATES),
    )
    warm.rca(project, "build", exits=0)
    project.db.execute(
        "create function {schema}.wait() returns trigger language plpgsql"
        " as 'begin perform from {schema}.after_delete; return null; end'",
        "create trigger wait after delete on {schema}.log execute function {schema}.wait()",
    )
    return project


@pytest.fixture
def shop(built):
    """After a green night, with the next delivery in its source."""
    (built.root / ".dbt_rca" / "state.db").unlink(missing_ok=True)
    built.db.execute(
        "truncate {schema}.raw, {schema}.log, {schema}.inbox",
        "insert into {schema}.log select generate_series(1, 2)",
        "insert into {schema}.raw select generate_series(1, 4)",
    )
    return built


def dbt_of(harness):
    children = psutil.Process(harness.pid).children()
    return next((child for child in children if "build" in child.cmdline()[2:4]), None)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stop(harness, whom, number):
    family = psutil.Process(harness.pid).children(recursive=True)
    os.kill(dbt_of(harness).pid if whom == "dbt" else harness.pid, number)
    assert harness.client.wait() != 0
    wait_for(lambda: all(map(is_gone, family)))


def lock_states(shop):
    listing = json.loads(warm.rca(shop, "locks", "--format", "json").stdout)
    return [lock["state"] for lock in listing["locks"]]


def assert_resumes(shop, *args):
    warm.rca(shop, "resume", "--yes", *args, exits=0)
    found = {
        name: [row["id"] for row in shop.db.execute(f"select id from {{schema}}.{name} order by 1")]
        for name in ("log", "inbox")
    }
    assert found == {"log": [1, 2, 3, 4], "inbox": [3, 4]}
    assert shop.db.execute("select n from {schema}.total") == [{"n": 2}]
    assert lock_states(shop) == []


@pytest.mark.parametrize(
    ("gate", "whom", "number", "kind", "states"),
    [
        ("raw", "harness", SIGINT, "soft", []),
        ("raw", "dbt", SIGTERM, "hard", ["kept"]),
        ("raw", "harness", SIGKILL, "hard", ["crashed"]),
        ("after_append", "harness", SIGTERM, "hard", ["kept"]),
        ("after_append", "harness", SIGKILL, "auto", ["crashed"]),
        ("after_append", "dbt", SIGINT, "soft", []),
        ("after_append", "dbt", SIGKILL, "auto", ["kept"]),
        ("last_step", "harness", SIGKILL, "soft", ["crashed"]),
        ("last_step", "dbt", SIGKILL, "auto", ["kept"]),  # A rerun would append to inbox again.
    ],
)
def test_a_stopped_run(shop, gate, whom, number, kind, states):
    with held_at(shop, gate, "build", "--lock", kind) as harness:
        assert f"process {harness.pid}" in warm.rca(shop, "build", exits=3).stderr
        stop(harness, whom, number)

    assert lock_states(shop) == states
    blocks = bool(states) and kind != "soft"
    if blocks:
        warm.rca(shop, "resume", "--yes", exits=3)
    assert_resumes(shop, *("--unlock", "--reason", "checked") * blocks)


@pytest.mark.parametrize("number", [SIGINT, SIGTERM, SIGKILL])
def test_a_run_that_is_stopped_while_dbt_starts(shop, number):
    harness = start_rca(replace(shop, cold=True), "build")
    wait_for(lambda: dbt_of(harness) and len(psutil.Process(harness.pid).children()) == 2)
    stop(harness, "harness", number)

    assert_resumes(shop)


def test_a_run_whose_lock_is_forced_away_stops_dbt(shop):
    with held_at(shop, "after_append", "build", "--lock", "hard") as harness:
        dbt = dbt_of(harness)
        warm.rca(shop, "unlock", "--reason", "stuck", exits=3)
        warm.rca(shop, "unlock", "--reason", "stuck", "--force", exits=0)
        harness.client.wait()

    assert is_gone(dbt)
    assert_resumes(shop)


@pytest.mark.parametrize(
    ("gate", "whom", "number"),
    [
        ("raw", "harness", SIGKILL),
        ("after_delete", "harness", SIGINT),
        ("after_delete", "harness", SIGKILL),
        ("after_commit", "harness", SIGKILL),
        ("after_commit", "dbt", SIGINT),
        ("last_step", "harness", SIGTERM),
        ("last_step", "dbt", SIGKILL),
    ],
)
def test_a_stopped_resume(shop, gate, whom, number):
    shop.db.execute(
        "insert into {schema}.log values (2)", "alter table {schema}.after_commit rename to away"
    )
    warm.rca(shop, "build", exits=1)
    shop.db.execute("alter table {schema}.away rename to after_commit")

    with held_at(shop, gate, "resume", "--yes") as harness:
        stop(harness, whom, number)

    is_patched = gate not in ("raw", "after_delete")
    assert shop.db.execute("select count(*) as n from {schema}.log") == [
        {"n": 4 if is_patched else 5}
    ]
    is_locked = gate != "raw"  # The plan reads the source, and takes no lock.
    assert lock_states(shop) == ["crashed"] * (is_locked and (whom, number) == ("harness", SIGKILL))
    assert_resumes(shop)
