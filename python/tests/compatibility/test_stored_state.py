"""Every release opens whatever an earlier one stored, and refuses what a later one did."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import msgspec
import pytest
import sqlalchemy as sa
from click.testing import CliRunner
from msgspec.structs import replace

import dbt_rca
from dbt_rca.cli.group import cli
from dbt_rca.dbt_io.archive import ENTRY_VERSION
from dbt_rca.dbt_io.latest import last_good
from dbt_rca.domain.report import Report
from dbt_rca.state.aftermaths import Aftermaths
from dbt_rca.state.episodes import EpisodeLog
from dbt_rca.state.runs import RunLog
from dbt_rca.state.schema import VERSION, metadata
from dbt_rca.state.scope import Scope
from dbt_rca.workflows.recording import record_run
from dbt_rca.workflows.state import store_of
from dbt_rca.workflows.workspace import Workspace
from support.engines import Database, server_url
from support.isolation import isolate

RECORDINGS = Path(__file__).with_name("state")
SCOPE = Scope("shop", "prod")


@pytest.fixture(params=sorted(path.name for path in RECORDINGS.iterdir()))
def recording(request):
    return RECORDINGS / request.param


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def workspace(request, recording, tmp_path, monkeypatch):
    """A project, elsewhere than where the recording was made, with its state and kept runs."""
    isolate(monkeypatch, tmp_path)
    Path("dbt_project.yml").write_text("name: shop\nprofile: rca_tests\n")
    Path("profiles.yml").write_text("rca_tests: {target: prod, outputs: {prod: {type: duckdb}}}")
    shutil.copytree(recording / "runs", ".dbt_rca/runs")
    files = (recording / f"{name}.sql" for name in (request.param, "rows"))
    script = "".join(path.read_text(encoding="utf-8") for path in files)
    if request.param == "sqlite":
        with closing(sqlite3.connect(".dbt_rca/state.db")) as connection:
            connection.executescript(f"begin; {script} commit;")
    else:
        database = Database("postgres", tmp_path)
        request.addfinalizer(database.drop)
        with closing(database.connect()) as connection:
            start = f"create schema {database.schema}; set search_path = {database.schema};"
            connection.cursor().execute(start + script)
        url = f"{server_url('postgres')}?options=-csearch_path%3D{database.schema}"
        monkeypatch.setenv("DBT_RCA_STATE_URL", url)
    return Workspace.open()


def rca(*arguments):
    done = CliRunner().invoke(cli, [*arguments, "--format", "json"], catch_exceptions=False)
    return json.loads(done.stdout)


def sql(workspace, statement):
    with store_of(workspace).read() as connection:
        result = connection.execute(sa.text(statement))
        return result.all() if result.returns_rows else None


def lost(stored, read, place=""):
    """The places where what was read does not hold what was stored. It may hold more."""
    if isinstance(stored, dict) and isinstance(read, dict):
        return [
            p for key in stored for p in lost(stored[key], read.get(key, ...), f"{place}.{key}")
        ]
    if isinstance(stored, list) and isinstance(read, list) and len(stored) == len(read):
        if all(isinstance(each, str) for each in stored):  # It may be a set.
            return [] if set(stored) == set(read) else [place]
        return [p for pair in zip(stored, read, strict=True) for p in lost(*pair, f"{place}[]")]
    return [] if stored == read else [place]


def assert_whole(text, record):
    assert lost(json.loads(text), json.loads(msgspec.json.encode(record))) == []


def test_a_dropped_or_changed_field_is_noticed():
    assert lost({"a": [{"b": None}], "c": 1}, {"a": [{}], "c": "1", "new": 2}) == [".a[].b", ".c"]


def test_every_earlier_format_has_a_recording():
    for version in range(1, VERSION):
        rows = (RECORDINGS / f"v{version}" / "rows.sql").read_text(encoding="utf-8")
        assert f"insert into dbt_rca_schema (id, version) values (1, {version});" in rows
    entries = RECORDINGS.glob("*/runs/*/entry.json")
    assert ENTRY_VERSION in {json.loads(path.read_bytes())["version"] for path in entries}


def test_no_table_or_column_is_left_behind_or_missing(workspace):
    with store_of(workspace).read() as connection:
        database = sa.inspect(connection)
        assert {
            table: {column["name"] for column in database.get_columns(table)}
            for table in database.get_table_names()
        } == {name: set(table.columns.keys()) for name, table in metadata.tables.items()}


def test_every_stored_record_is_read_whole(workspace):
    reports = sql(workspace, "select run_id, report from dbt_rca_runs")
    episodes = sql(workspace, "select detail from dbt_rca_incidents order by opened_at desc")
    ((told,),) = sql(workspace, "select detail from dbt_rca_alerts")
    ((aftermath,),) = sql(workspace, "select document from dbt_rca_aftermaths")
    store = store_of(workspace)
    assert (len(reports), len(episodes)) == (3, 2)
    assert_whole(aftermath, Aftermaths(store, "shop").find("nightly", "prod"))
    with store.read() as connection:
        log = EpisodeLog(connection, SCOPE)
        for run_id, report in reports:
            assert_whole(report, RunLog(connection, SCOPE).report(run_id))
        for (detail,), episode in zip(episodes, log.latest(10), strict=True):
            assert_whole(detail, episode)
        assert_whole(told, log.followed_by("DBT_RCA_WEBHOOK")[0][1])


def test_the_commands_show_it_and_the_lock_still_holds(workspace):
    locks = rca("locks")
    assert [(one["job"], one["kind"], one["state"], one["argv"]) for one in locks["locks"]] == [
        ("nightly", "hard", "kept", ["build"])
    ]
    assert [(one["job"], one["reason"]) for one in locks["pauses"]] == [
        ("hourly", "vendor reloads")
    ]
    history = rca("history", "--days", "36500")
    assert [run["status"] for run in history["runs"]] == ["failed", "passed", "failed"]
    assert [one["closed_as"] for one in history["incidents"]] == [None, "resolved"]
    assert rca("postmortem")["incident"]["samples"][1] == {"id": 2, "file_name": "c.csv"}
    for job in ("nightly", "hourly"):
        with pytest.raises(dbt_rca.Refused):
            dbt_rca.build(job=job)
    after = rca("unlock", "--job", "nightly", "--reason", "mended")
    assert (after["locks"], after["audit"][0]["reason"]) == ([], "mended")


def test_the_kept_runs_are_read_whole_and_a_new_run_ends_the_stored_incident(workspace, recording):
    archive = workspace.archive
    folders = sorted((recording / "runs").iterdir(), reverse=True)
    for folder, entry in zip(folders, archive.runs(), strict=True):
        assert_whole((folder / "entry.json").read_bytes(), entry)
        assert_whole((folder / "run.json").read_bytes(), archive.run(entry))
    (incident,) = dbt_rca.explain(warehouse=False).incidents
    assert incident.symptoms[0].startswith("test.shop.unique_orders_id")

    good = last_good(archive, workspace.latest("nightly"))
    assert "raw_orders" in good.project.nodes["model.shop.orders"].raw_code
    later = archive.runs()[0].started_at + timedelta(hours=1)
    results = tuple(replace(one, finished_at=later) for one in good.run.results)
    run = replace(good.run, invocation_id="2", started_at=later, finished_at=later, results=results)
    record_run(workspace, replace(good, run=run), Report(status=run.status))
    assert sql(workspace, "select status from dbt_rca_runs where invocation_id = '2'") == [
        ("passed",)
    ]
    assert sql(workspace, "select 1 from dbt_rca_incidents where closed_at is null") == []


@pytest.mark.parametrize(
    ("change", "command"),
    [
        ("update dbt_rca_schema set version = 99", dbt_rca.build),
        (
            "update dbt_rca_aftermaths"
            """ set document = replace(document, '{"version"\\:1,', '{"version"\\:99,')""",
            dbt_rca.plan,
        ),
    ],
)
def test_a_later_store_is_refused(workspace, change, command):
    sql(workspace, change)
    with pytest.raises(dbt_rca.RcaError, match="Upgrade dbt-rca"):
        command()


@pytest.mark.parametrize("workspace", ["sqlite"], indirect=True)
def test_an_older_run_does_not_stand_in_for_one_that_a_later_release_kept(workspace):
    older, newest = sorted(Path(".dbt_rca/runs").glob("*/entry.json"))
    kept = newest.read_bytes()
    newest.write_text('{"version": 99}')
    with pytest.raises(dbt_rca.RcaError, match=r"format version 99.*Upgrade dbt-rca"):
        dbt_rca.explain(warehouse=False)
    newest.write_bytes(kept)
    older.write_text('{"version": 99}')
    assert dbt_rca.explain(warehouse=False).status == "failed"
