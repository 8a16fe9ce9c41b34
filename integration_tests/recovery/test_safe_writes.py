"""On Postgres: who can read a repair's copy, and a kill in the middle of a microbatch's repair."""

import os
from signal import SIGKILL

import pytest

from support.signalling import held_at

pytestmark = pytest.mark.services

DAYS = ("--event-time-start", "2026-06-01", "--event-time-end", "2026-06-06")
FILES = {
    "models/schema.yml": """
        sources:
          - name: raw
            schema: "{{ target.schema }}"
            tables: [{name: raw, config: {event_time: day}}]
        models: [{name: events, columns: [{name: amount, data_tests: [not_null]}]}]
        """,
    "models/events.sql": """
        {{ config(materialized='incremental', incremental_strategy='microbatch', unique_key='id',
            event_time='day', batch_size='day', begin='2026-06-01') }}
        select * from {{ source('raw', 'raw') }}
        """,
}
COUNTS = "select count(*) as held, count(amount) as filled from {schema}.events"


@pytest.fixture(scope="module")
def shop(new_project):
    project = new_project("postgres")
    project.write(FILES)
    project.db.execute(
        "create table {schema}.raw as select id, date '2026-06-01' + id / 10 as day,"
        " nullif(id / 10, 2) as amount from generate_series(0, 49) as id",
        "create table {schema}.after_delete (id integer)",
    )
    project.rca("build", *DAYS, exits=1)
    project.db.execute(
        "update {schema}.raw set amount = 2 where amount is null",
        "create function {schema}.wait() returns trigger language plpgsql"
        " as 'begin perform from {schema}.after_delete; return null; end'",
        "create trigger wait after delete on {schema}.events execute function {schema}.wait()",
        "create role {schema}_analyst",
        "grant usage on schema {schema} to {schema}_analyst",
        "alter default privileges in schema {schema} grant select on tables to {schema}_analyst",
        "alter default privileges in schema {schema} grant select on tables to public",
    )
    yield project
    project.db.execute("drop owned by {schema}_analyst", "drop role {schema}_analyst")


def test_a_kill_after_the_delete_leaves_every_row_and_the_next_resume_finishes(shop):
    with held_at(shop, "after_delete", "resume", "--yes") as harness:
        os.kill(harness.pid, SIGKILL)
    assert shop.db.execute(COUNTS) == [{"held": 50, "filled": 40}]
    shop.rca("resume", "--yes", exits=0)
    assert shop.db.execute(COUNTS) == [{"held": 50, "filled": 50}]


def test_no_other_role_reads_a_copy(shop):
    listing = (
        "select tablename from pg_tables where schemaname = '{schema}' and tablename ~ '__rca'"
    )
    copies = [row["tablename"] for row in shop.db.execute(listing)]
    assert len(copies) == 2
    for copy in copies:
        reading = f"select count(*) as n from {{schema}}.{copy}"
        with pytest.raises(Exception, match="permission denied"):
            shop.db.execute("set role {schema}_analyst", reading)
        assert shop.db.execute("set role pg_read_all_data", reading) == [{"n": 0}]
        assert shop.db.execute(reading) == [{"n": 50}]
