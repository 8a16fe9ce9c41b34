"""Exit codes, streams and imports of the command itself. No dbt runs here."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import click
import pytest

import dbt_rca
from dbt_rca.cli.group import cli
from dbt_rca.domain.flags import Flags
from dbt_rca.recovery.ledger import nothing_owed
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.workspace import Workspace
from support.artifacts import make_project, manifest, results, write_json
from support.isolation import isolate

MODEL = "model.shop.a"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    return isolate(monkeypatch, tmp_path)


def rca(*arguments, python=()):
    command = [sys.executable, *python, "-m", "dbt_rca", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_pausing_a_job_that_never_ran_warns_of_the_jobs_that_go_on(folder):
    make_project(folder)
    Job.open(Workspace.open(Flags()), "nightly").remember(nothing_owed("dev"))
    assert "never run" not in rca("pause", "--job", "nightly").stderr
    mistyped = rca("pause", "--job", "nighly")
    assert "Job nighly has never run. This pause does not stop nightly." in mistyped.stderr
    assert mistyped.returncode == 0


def test_every_command_has_an_example():
    context = click.Context(cli)
    helps = {name: cli.get_command(context, name).help for name in cli.list_commands(context)}
    assert {"build", "run", "test", "snapshot", "seed", "explain", "nightly", "demo"} <= set(helps)
    assert [name for name, text in helps.items() if f"dbt-rca {name}" not in text] == []


@pytest.mark.parametrize("arguments", [["--help"], ["explain", "--no-warehouse"]])
def test_dbt_is_not_imported_to_read_artifacts(folder, arguments):
    write_json(make_project(folder) / "target/run_results.json", results({MODEL: "error"}))
    timings = rca(*arguments, python=("-X", "importtime")).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in timings}
    assert "dbt_rca.cli.options" in imported
    assert not imported & {"dbt", "dbt_common", "duckdb"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["build"], "There is no dbt_project.yml"),
        (["explain"], "There is no dbt_project.yml"),
        (["build", "--report", "out.pdf"], "Cannot tell which format"),
        (["build", "--vars", "[1"], "--vars"),
        (["explain", "--target-path", "cut"], "cut short"),
        (["demo", "cut"], "holds files that the demo did not make"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(folder, arguments, message):
    (folder / "cut").mkdir()
    (folder / "cut/run_results.json").write_text('{"resu')
    done = rca(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert [path.name for path in folder.rglob("*")] == ["cut", "run_results.json"]


def test_results_alone_are_explained_and_an_unwritable_report_changes_nothing(folder):
    write_json(folder / "ci/run_results.json", results({MODEL: "error"}))
    reports = ["--report", "new/r.XML", "--report", "ci/run_results.json/r.md"]
    done = rca("explain", "--target-path", "ci", "--no-warehouse", "--format", "json", *reports)
    assert done.returncode == 1
    assert [incident["symptoms"] for incident in json.loads(done.stdout)["incidents"]] == [[MODEL]]
    assert ElementTree.parse(folder / "new/r.XML").getroot().tag == "testsuites"
    assert "Cannot write ci/run_results.json/r.md" in done.stderr
    assert not (folder / ".dbt_rca").exists()


def test_another_projects_green_results_are_not_this_ones(folder):
    loans = "model.bank.loans"
    write_json(make_project(folder) / "target/run_results.json", results({loans: "success"}))
    write_json(folder / "target/manifest.json", manifest({loans: {}}, name="bank"))
    report = dbt_rca.explain()
    assert (report.status, "project bank" in report.run.error) == ("did_not_run", True)
    assert dbt_rca.explain(target_path=folder / "target").status == "passed"


def test_the_api_takes_dbts_flags_as_keywords(folder):
    (folder / "shop").mkdir()
    nodes = {MODEL: {}, "model.shop.b": {"depends_on": {"nodes": [MODEL]}}}
    write_json(make_project(folder / "shop") / "out/manifest.json", manifest(nodes))
    answer = dbt_rca.impact_of("a", project_dir="shop", target_path="out")
    assert json.loads(dbt_rca.render(answer, "json"))["nodes"] == ["model.shop.b"]


def test_the_api_is_what_all_lists():
    assert all(callable(getattr(dbt_rca, name)) for name in dbt_rca.__all__)
    assert not hasattr(dbt_rca, "Workspace")
