"""Holds under real dbt."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from dbt_rca.domain.holds import SOURCE_MACRO
from support import warm
from support.channels import Slack
from support.engines import Database, server_url
from support.held_shop import killed_at_writes, load, open_shop, rows_of, tables_of, widen

FIRST, SECOND, THIRD = ([(n, 10 * n) for n in ids] for ids in (range(1, 9), (11, 12), (21,)))
HOLD = ("quarantine", "source:raw.orders", "--where", "file_name = '2.csv'")
AT_FULL_SIZE = "RCA_TEST_EXAMPLES" in os.environ
REASON = ("--reason", "it's \\ {{ odd }} $$; 100%")


def json_of(project, *args, exits=0, **more):
    return json.loads(warm.rca(project, *args, "--format", "json", exits=exits, **more).stdout)


def with_the_macro(project):
    project.write({"macros/source.sql": SOURCE_MACRO})
    return project


def with_twins(new_project, engine, **options):
    """The shop, a twin that never got the second file, and one that keeps it."""
    shop = open_shop(new_project(engine, **options), FIRST)
    without, having = (open_shop(new_project(engine), FIRST) for _ in range(2))
    for one in (shop, without, having):
        if one is not without:
            load(one, 2, SECOND)
        load(one, 3, THIRD)
        one.dbt("build", exits=0)
        one.db.execute("delete from {schema}.raw_orders where id = 1")  # Now it is only history.
    return shop, without, having


@pytest.mark.slow_on_trino
def test_hold_resume_full_refresh_release_and_resume(new_project, engine, tmp_path):
    if engine == "duckdb" and not AT_FULL_SIZE:
        pytest.skip("Without RCA_TEST_EXAMPLES, the demo and the twins stand for DuckDB")
    shop, without, having = with_twins(new_project, engine)

    assert "would hold 2 rows" in warm.rca(shop, *HOLD, *REASON, exits=2).stdout
    assert not (shop.root / "macros").exists()
    held = json_of(shop, *HOLD, *REASON, "--yes")
    assert "macros/dbt_rca_source.sql" in held["notes"][0] and "Commit" in held["notes"][0]
    warm.rca(shop, "resume", "--yes", exits=0)
    without.dbt("build", exits=0)
    assert tables_of(shop) == tables_of(without) != tables_of(having)

    # Another checkout knows nothing of the hold.
    for one in (shop, without, having):
        widen(one)
    ignored = shutil.ignore_patterns(".dbt_rca", "*.duckdb", "logs")
    other = replace(shop, root=shutil.copytree(shop.root, tmp_path / "other", ignore=ignored))
    for one in (other, without, having):
        one.dbt("build", "--full-refresh", exits=0)
    assert tables_of(shop) == tables_of(without)
    [hold] = json_of(other, "explain")["held"]
    assert json_of(other, "quarantine")["holds"] == [hold]
    assert (hold["rows"], hold["reason"]) == (2, REASON[1])

    assert json_of(shop, "release", hold["id"], "--yes")["effect"]["rows"] == 2
    warm.rca(shop, "resume", "--yes", exits=0)
    assert tables_of(shop) == tables_of(having)
    assert rows_of(shop, "raw_orders") == rows_of(having, "raw_orders")
    assert "_rca_" not in shop.artifact("manifest.json")["nodes"]["model.shop.stg"]["compiled_code"]
    assert json_of(shop, "quarantine")["holds"] == []


@pytest.fixture
def served(new_project):
    return with_the_macro(open_shop(new_project("postgres", with_package=True), FIRST))


@pytest.mark.services
def test_a_build_holds_a_proven_batch_by_itself_and_alerts_with_the_undo(served):
    auto = {"HOLDS": "auto"}
    served.dbt("build", env=auto, exits=0)
    right = tables_of(served)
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
    assert tables_of(served) == right
    assert json_of(served, "locks")["locks"] == []

    load(served, 3, [(30, None), (31, None), (32, None)])
    report = json_of(served, "build", env=auto, exits=1)
    assert any("5 of the 13 rows" in note for note in report["notes"])
    assert report["held"] == [hold]
    assert report["incidents"][0]["origin"]["node"] == "source.shop.raw.orders"


@pytest.mark.services
def test_a_build_holds_nothing_that_is_only_likely_at_fault(served):
    """In a first build, rows with a later `updated_at` may be versions that fct should reduce."""
    load(served, 1, [(n, 1) for n in range(9, 15)])
    load(served, 2, FIRST[:4], "again")
    served.db.execute(
        "alter table {schema}.raw_orders add column updated_at timestamp",
        "update {schema}.raw_orders set updated_at = loaded_at - id * interval '1 hour'",
    )
    report = json_of(served, "build", env={"HOLDS": "auto"}, exits=1)
    [incident] = report["incidents"]
    assert (incident["confidence"], incident["origin"]["node"]) == (
        "likely",
        "source.shop.raw.orders",
    )
    assert (
        f"Nothing was held, because the cause of incident {incident['id']} is not proven."
        in report["notes"]
    )
    assert json_of(served, "quarantine")["holds"] == []


@pytest.mark.services
def test_a_build_warns_until_a_hold_has_reached_each_table_by_any_means(served):
    (served.root / "snapshots/history.sql").unlink()
    load(served, 2, SECOND)
    served.dbt("build", exits=0)
    warm.rca(served, *HOLD, *REASON, "--yes", exits=0)
    report = json_of(served, "build")
    assert report["status"] == "warned"
    assert any("not been carried into appended" in note for note in report["notes"])
    served.dbt("build", "--full-refresh", exits=0)
    assert json_of(served, "build")["status"] == "passed"


@pytest.fixture
def own_database(monkeypatch):
    """Default privileges reach every table of a database, and so those of other workers."""
    server, url = Database("postgres", Path()), urlsplit(server_url("postgres"))
    server.execute("create database {schema}")
    with monkeypatch.context() as patch:
        patch.setenv("RCA_TEST_POSTGRES_URL", url._replace(path=f"/{server.schema}").geturl())
        yield
    server.execute("drop database {schema} with (force)")


@pytest.mark.services
def test_only_a_reader_of_the_source_reads_the_view(own_database, served):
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
@pytest.mark.timeout(3600)
def test_a_kill_at_any_write_loses_nothing(new_project, engine):
    shop, without, having = with_twins(new_project, engine, with_package=True)
    with_the_macro(shop)
    for twin in (without, having):
        twin.dbt("build", exits=0)
    sound = tables_of(without, ("appended", "history")) | tables_of(having, ["raw_orders"])

    def kill_throughout(*args):
        kills = 0
        for write in killed_at_writes(shop, *args, step=5 if engine == "trino" else 1):
            kills += 1
            assert all(rows <= rows_of(shop, name) for name, rows in sound.items()), write
        print(args[0], "was killed", kills, "times")
        assert kills

    kill_throughout(*HOLD, *REASON, "--yes")
    kill_throughout("resume", "--yes")
    assert tables_of(shop) == tables_of(without)
    [hold] = json_of(shop, "quarantine")["holds"]
    kill_throughout("release", hold["id"], "--yes")
    kill_throughout("resume", "--yes")
    assert tables_of(shop) == tables_of(having)
