"""One project's days with real dbt: green, a bad row, a broken model, and each explained."""

import json
import subprocess
from types import SimpleNamespace

import duckdb
import pytest

from support import small_shop
from support.projects import BIN

SECRET_VAR, SECRET_ENV = "tok-8c1f0e7a", "env-55d2b9c4"
VARS = ("--vars", f"{{api_token: {SECRET_VAR}, floor: 0}}")
ENV = {"DBT_ENV_SECRET_KEY": SECRET_ENV}

FILES = {
    "models/orders.sql": """
        {{ config(materialized='table') }}
        select id, file_name from {{ source('raw', 'orders') }}
        where id > {{ var('floor') }} and file_name <> '{{ var("api_token") }}'
    """,
    "models/schema.yml": small_shop.FILES["models/schema.yml"],
}


@pytest.fixture(scope="module")
def days(new_project):
    project = new_project()
    project.write(FILES)
    project.db.execute("create table {schema}.raw_orders as select 1 as id, 'a.csv' as file_name")
    seen = SimpleNamespace(project=project)
    listing = ENV | {"PYTHONPROFILEIMPORTTIME": "1"}  # A fork has imported everything.
    seen.green = project.run(BIN / "dbt-rca", "build", *VARS, env=listing, exits=0)

    project.db.execute(f"insert into {{schema}}.raw_orders values (1, '{SECRET_ENV}.csv')")
    reports = ("--format", "json", "--report", "out/report.html")
    seen.failed = project.rca("build", *VARS, *reports, env=ENV, exits=1)

    project.dbt("test", *VARS, exits=1)
    seen.explained = project.rca_json("explain", env=ENV, exits=1)
    with duckdb.connect(str(project.db.file)):
        seen.locked = project.rca("explain", env=ENV)

    project.write({"models/broken.sql": "select * from {{ ref('nope') }}"})
    seen.unparsed = project.rca_json("build", *VARS, env=ENV, exits=2)
    project.dbt("build", *VARS, exits=2)
    seen.unparsed_explained = project.rca_json("explain", env=ENV, exits=2)
    return seen


def test_a_green_run_adds_one_line_to_dbts(days):
    *_, dbts_last, ours = days.green.stdout.splitlines()
    assert "Done. PASS=2" in dbts_last
    assert "2 nodes passed" in ours


def test_a_green_run_loads_neither_the_warehouse_nor_the_diagnosis(days):
    imported = {line.rpartition("|")[2].strip() for line in days.green.stderr.splitlines()}
    assert "dbt_rca.workflows.build" in imported
    assert not imported & {"dbt_rca.warehouse", "dbt_rca.diagnose"}


def test_with_json_dbt_talks_on_standard_error(days):
    report = json.loads(days.failed.stdout)
    assert (report["status"], report["run"]["counts"]) == ("failed", {"success": 1, "fail": 1})
    assert "Done. PASS=1" in days.failed.stderr


def test_explain_after_plain_dbt_test_compiles_with_the_runs_vars(days):
    [built], [explained] = json.loads(days.failed.stdout)["incidents"], days.explained["incidents"]
    assert (explained["origin"]["node"], explained["confidence"]) == (
        "source.shop.raw.orders",
        "proven",
    )
    assert explained["id"] == built["id"]


def test_a_locked_duckdb_file_is_bad_input(days):
    assert (days.locked.returncode, days.locked.stdout) == (2, "")
    assert "--no-warehouse" in days.locked.stderr


@pytest.mark.parametrize("step", ["unparsed", "unparsed_explained"])
def test_a_parse_error_is_reported_and_not_the_results_before_it(days, step):
    report = getattr(days, step)
    assert (report["status"], report["run"]["counts"]) == ("did_not_run", {})
    assert "'nope' which was not found" in report["run"]["error"]
    assert len(report["incidents"]) == 1


def test_no_secret_is_shown_or_stored(days):
    root = days.project.root
    stored = [path for name in (".dbt_rca", "out") for path in (root / name).rglob("*.*")]
    assert {"manifest.json", "run_results.json", "report.html"} <= {path.name for path in stored}
    texts = {str(path): path.read_text(errors="replace") for path in stored if path.is_file()}
    texts |= {"build": days.failed.stdout + days.failed.stderr, "explain": str(days.explained)}
    assert [name for name, text in texts.items() if SECRET_VAR in text or SECRET_ENV in text] == []


def test_sigterm_names_the_model_that_was_cut_off(new_project):
    project = new_project(cold=True)
    project.write(
        {
            "models/quick.sql": "select 1 as id",
            "models/slow.sql": """
                {{ config(materialized='table') }}
                select max(hash(range, id)) as h from {{ ref('quick') }}, range(1e12::bigint)
            """,
        }
    )
    command = [BIN / "dbt-rca", "run", "--format", "json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=project.root, env=project.env, **pipes) as process:
        assert any("2 of 2 START" in line for line in process.stderr)
        process.terminate()
        output, _ = process.communicate()
    report = json.loads(output)
    assert (process.returncode, report["status"]) == (2, "did_not_run")
    assert report["run"]["counts"] == {"success": 1, "unfinished": 1}
    assert "model.shop.slow" in [node for each in report["incidents"] for node in each["symptoms"]]
