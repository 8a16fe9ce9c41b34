"""Postgres as the warehouse and as the state store: lost midway, read-only, or not answering."""

import json
import time
from contextlib import closing
from functools import partial
from urllib.parse import urlsplit

import pytest

from support.engines import server_url
from support.faulting import AFTER_DBT, COMMIT, READ, command
from support.small_shop import MEND, TRACE, WHY_MISSING, failed_shop, order_ids

pytestmark = pytest.mark.services

PASSWORD = "role-pw-7f3a9c"
AFTER_THE_STEPS = "dbt_rca.workflows.resuming._as_one_run"


@pytest.fixture(scope="module")
def shop(new_project):
    return failed_shop(new_project("postgres"))


@pytest.fixture
def role(shop):
    """One that may read the shop. It is named after the schema, so it is this module's own."""
    shop.db.execute(
        f"create role {{schema}} login password '{PASSWORD}'",
        "grant usage on schema {schema} to {schema}",
        "grant select on all tables in schema {schema} to {schema}",
    )
    yield {"RCA_TEST_USER": shop.db.schema, "RCA_TEST_PASSWORD": PASSWORD}
    shop.db.execute("drop owned by {schema} cascade", "drop role {schema}")


@pytest.fixture
def state(shop, role):
    shop.db.execute("create schema {schema}_state authorization {schema}")
    url, name = urlsplit(server_url("postgres")), shop.db.schema
    place = f"{url.hostname}:{url.port}{url.path}?options=-csearch_path%3D{name}_state"
    return {"DBT_RCA_STATE_URL": f"postgresql://{name}:{PASSWORD}@{place}"}


def cut_off(db):
    db.execute(
        "alter role {schema} nologin",
        "select pg_terminate_backend(pid, 60000) from pg_stat_activity where usename = '{schema}'",
    )


def let_in(db):
    db.execute("alter role {schema} login")


def only_incident(ended):
    [incident] = json.loads(ended.stdout)["incidents"]
    return incident


def test_a_role_that_may_only_read_proves_the_cause(shop, role):
    incident = only_incident(command(shop, "explain", "--format", "json", env=role, exits=1))
    assert (incident["cause"], incident["confidence"]) == ("redelivered-batch", "proven")


def test_a_warehouse_that_is_lost_midway_proves_nothing(shop, role):
    lost = {"env": role, "fault": partial(cut_off, shop.db), "at": READ, "call": 2}
    incident = only_incident(command(shop, "explain", "--format", "json", exits=1, **lost))
    assert incident["confidence"] == "unknown"
    assert "the connection was lost" in incident["because"][-1]
    let_in(shop.db)
    said = command(shop, *TRACE, exits=2, **lost | {"call": 1}).said
    assert "The connection to the warehouse was lost" in said
    assert "Cannot connect" in command(shop, "resume", "--yes", env=role, exits=2).said


def test_a_statement_that_hangs_is_cancelled_in_the_warehouse(shop, role):
    waiting = "select query from pg_stat_activity where usename = '{schema}'"
    with closing(shop.db.connect()) as blocker:
        blocker.cursor().execute(f"begin; lock table {shop.db.schema}.raw_orders")
        for args, code in [(("explain",), 1), (WHY_MISSING, 2)]:
            ended = command(shop, *args, env=role | {"DBT_RCA_BUDGET_SECONDS": "0.5"}, exits=code)
            assert "budget" in ended.said
            # A backend that waits for a lock does not notice that its client has gone.
            while shop.db.execute(waiting):
                time.sleep(0.05)


def test_a_state_store_that_may_only_be_read_shows_its_locks_and_starts_nothing(shop, state):
    command(shop, "pause", "--job", "other", env=state, exits=0)
    shop.db.execute("alter role {schema} set default_transaction_read_only = on")
    assert "1 paused job" in command(shop, "locks", env=state, exits=0).said
    assert "It must be writable" in command(shop, "build", env=state, exits=2).said


def test_a_state_store_that_is_lost_after_dbt_keeps_the_verdict_and_the_hard_lock(shop, state):
    lost = {"env": state, "fault": partial(cut_off, shop.db), "at": AFTER_DBT}
    said = command(shop, "build", "--lock", "hard", exits=1, **lost).said
    assert "data · proven" in said
    assert "The lock could not be settled" in said
    for args in [("build",), ("resume", "--yes"), ("history",)]:
        refused = command(shop, *args, env=state, exits=2).said
        assert ("Check the server" in refused, PASSWORD in refused + said) == (True, False)
    let_in(shop.db)
    command(shop, "build", env=state, exits=3)
    stored = [path for path in (shop.root / ".dbt_rca").rglob("*") if path.is_file()]
    assert stored and not any(PASSWORD.encode() in path.read_bytes() for path in stored)


def test_a_role_that_may_only_read_repairs_nothing(shop, role):
    shop.db.execute(MEND)
    assert "permission denied" in command(shop, "resume", "--yes", env=role, exits=1).said
    assert order_ids(shop) == [1, 1, 2]


def test_a_repair_outlives_the_loss_of_its_warehouse_and_then_of_its_store(shop, role, state):
    shop.db.execute(MEND, "grant all on schema {schema} to {schema}")
    shop.db.execute("alter table {schema}.orders owner to {schema}")
    lost = {"env": role | state, "fault": partial(cut_off, shop.db), "at": COMMIT}
    assert "was not put right" in command(shop, "resume", "--yes", exits=1, **lost).said
    assert order_ids(shop) == [1, 1, 2]

    let_in(shop.db)
    lost |= {"at": AFTER_THE_STEPS}
    plan = json.loads(command(shop, "resume", "-y", "--format", "json", exits=0, **lost).stdout)
    [repair] = plan["resumed"]["repairs"]
    assert (order_ids(shop), len(shop.db.execute(f"select * from {repair['copy']}"))) == ([1, 2], 3)
    assert any("was not recorded" in warning for warning in plan["warnings"])
