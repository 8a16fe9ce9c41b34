"""Holds under real dbt."""

import json
import os
import shutil
from collections import Counter
from dataclasses import replace

import pytest

from dbt_rca.domain.holds import SOURCE_MACRO
from support import warm
from support.channels import Slack
from support.held_shop import assert_all_hold, killed_at_each_write, load, open_shop, rows_of

FIRST, SECOND, THIRD = ([(n, 10 * n) for n in ids] for ids in (range(1, 9), (11, 12), (21,)))
HOLD = ("quarantine", "source:raw.orders", "--where", "file_name = '2.csv'")
AT_FULL_SIZE = "RCA_TEST_EXAMPLES" in os.environ
REASON = ("--reason", "it's \\ {{ odd }} $$; 100%")


def json_of(project, *args, exits=0, **more):
    return json.loads(warm.rca(project, *args, "--format", "json", exits=exits, **more).stdout)


def with_the_macro(project):
    project.write({"macros/source.sql": SOURCE_MACRO})
    return project


@pytest.mark.slow_on_trino
def test_hold_resume_full_refresh_release_and_resume(new_project, engine, tmp_path):
    if engine == "duckdb" and not AT_FULL_SIZE:
        pytest.skip("Without RCA_TEST_EXAMPLES, the demo and the twins stand for DuckDB")
    shop = open_shop(new_project(engine), FIRST)
    load(shop, 2, SECOND)
    load(shop, 3, THIRD)
    shop.dbt("build", exits=0)
    raw = rows_of(shop, "raw_orders")

    assert "would hold 2 rows" in warm.rca(shop, *HOLD, *REASON, exits=2).stdout
    assert not (shop.root / "macros").exists()
    held = json_of(shop, *HOLD, *REASON, "--yes")
    assert "macros/dbt_rca_source.sql" in held["notes"][0] and "Commit" in held["notes"][0]
    warm.rca(shop, "resume", "--yes", exits=0)
    assert_all_hold(shop, FIRST + THIRD)

    # The loader replaces its table by a wider one. Another checkout knows nothing of the hold.
    shop.db.execute(
        "create table {schema}.wider as select *, 1 as added from {schema}.raw_orders",
        "drop table {schema}.raw_orders" + " cascade" * (engine == "postgres"),
        "alter table {schema}.wider rename to " + "{schema}." * (engine == "trino") + "raw_orders",
    )
    ignored = shutil.ignore_patterns(".dbt_rca", "*.duckdb", "logs")
    other = replace(shop, root=shutil.copytree(shop.root, tmp_path / "other", ignore=ignored))
    other.dbt("build", "--full-refresh", exits=0)
    assert_all_hold(shop, FIRST + THIRD)
    assert shop.db.execute("select distinct added from {schema}.fct") == [{"added": 1}]
    [hold] = json_of(other, "explain")["held"]
    assert json_of(other, "quarantine")["holds"] == [hold]
    assert (hold["rows"], hold["reason"]) == (2, REASON[1])

    assert json_of(shop, "release", hold["id"], "--yes")["effect"]["rows"] == 2
    warm.rca(shop, "resume", "--yes", exits=0)
    assert_all_hold(shop, FIRST + SECOND + THIRD)
    assert rows_of(shop, "raw_orders") == raw
    assert "_rca_" not in shop.artifact("manifest.json")["nodes"]["model.shop.stg"]["compiled_code"]
    assert json_of(shop, "quarantine")["holds"] == []


@pytest.fixture
def served(new_project):
    return with_the_macro(open_shop(new_project("postgres", with_package=True), FIRST))


@pytest.mark.services
def test_a_build_holds_a_proven_batch_by_itself_and_alerts_with_the_undo(served):
    auto = {"HOLDS": "auto"}
    served.dbt("build", env=auto, exits=0)
    load(served, 2, FIRST[:2], "again")
    with Slack() as slack:
        alerting = {"DBT_RCA_SLACK_WEBHOOK": slack.url, "NO_PROXY": "*"}
        report = json_of(served, "build", "--lock", "hard", env=auto | alerting)
    [incident], [hold] = report["incidents"], report["held"]
    assert (report["status"], hold["rows"], hold["where"]) == (
        "warned",
        2,
        "file_name = 'again.csv'",
    )
    [alert] = slack.texts
    assert f"dbt-rca release {incident['id']}" in alert
    assert_all_hold(served, FIRST)
    assert json_of(served, "locks")["locks"] == []

    load(served, 3, [(30, None), (31, None), (32, None)])
    report = json_of(served, "build", env=auto, exits=1)
    assert any("5 of the 13 rows" in note for note in report["notes"])
    assert report["held"] == [hold]
    assert report["incidents"][0]["origin"]["node"] == "source.shop.raw.orders"


@pytest.mark.services
def test_only_a_reader_of_the_source_reads_the_view(served):
    import psycopg2

    db = served.db
    reader, outsider = f"{db.schema}_reader", f"{db.schema}_outsider"
    try:
        db.execute(
            f"create role {reader}; create role {outsider}",
            f"grant usage on schema {{schema}} to {reader}, {outsider}",
            f"grant select on {{schema}}.raw_orders to {reader}",
            f"alter default privileges grant select on tables to {outsider}",
        )
        warm.rca(served, *HOLD[:3], "id = 1", *REASON, "--yes", exits=0)
        ours = db.execute(
            "select schemaname || '.' || viewname as name from pg_views"
            " where schemaname like '{schema}_rca%' order by viewname"
        )
        ledger, view = (row["name"] for row in ours)
        assert len(db.execute(f"set role {reader}", f"select * from {view}")) == len(FIRST) - 1
        for name in (ledger, view):
            with pytest.raises(psycopg2.errors.InsufficientPrivilege):
                db.execute(f"set role {outsider}", f"select * from {name}")

        db.execute(f"revoke select on {{schema}}.raw_orders from {reader}")
        served.dbt("run", "--select", "stg", exits=0)
        with pytest.raises(psycopg2.errors.InsufficientPrivilege):
            db.execute(f"set role {reader}", f"select * from {view}")
        assert len(db.execute(f"set role {outsider}", "select * from {schema}.stg")) == 7
    finally:
        db.execute(f"drop owned by {reader}, {outsider}", f"drop role {reader}, {outsider}")


@pytest.mark.skipif(
    not AT_FULL_SIZE, reason="It starts dbt-rca for each write. Set RCA_TEST_EXAMPLES"
)
def test_a_kill_at_any_write_loses_nothing(new_project, engine):
    shop = with_the_macro(open_shop(new_project(engine, with_package=True), FIRST))
    load(shop, 2, SECOND)
    load(shop, 3, THIRD)
    shop.dbt("build", exits=0)
    shop.db.execute("delete from {schema}.raw_orders where id = 1")  # Now it is only history.

    def check(rows):
        for name in ("appended", "history"):
            assert rows_of(shop, name) == Counter(rows)
        assert rows_of(shop, "fct") == Counter(rows[1:])

    kills = [killed_at_each_write(shop, *HOLD, *REASON, "--yes")]
    kills.append(killed_at_each_write(shop, "resume", "--yes"))
    check(FIRST + THIRD)
    [hold] = json_of(shop, "quarantine")["holds"]
    kills.append(killed_at_each_write(shop, "release", hold["id"], "--yes"))
    kills.append(killed_at_each_write(shop, "resume", "--yes"))
    check(FIRST + SECOND + THIRD)
    print("Kills:", kills)
    assert min(kills) >= 3
