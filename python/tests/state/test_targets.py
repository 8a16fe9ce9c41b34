"""Which target a command means, and what holds there. No dbt runs."""

import json
import shlex
from datetime import UTC, datetime
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from dbt_rca.cli.group import cli
from dbt_rca.dbt_io.arguments import flags_in
from dbt_rca.dbt_io.launch import Launch
from dbt_rca.domain.errors import RcaError, Refused
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.locks import LockKind
from dbt_rca.domain.run import Run, Status
from dbt_rca.recovery.ledger import if_killed, nothing_owed
from dbt_rca.workflows import overlap
from dbt_rca.workflows.choosing import find_job
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.locking import holding, refuse_early
from dbt_rca.workflows.workspace import Workspace
from support.isolation import isolate

PROFILES = """
shop:
  target: "{{ var('stage', fromjson(env_var('DEPLOY', '{}')).get('stage', 'dev')) }}"
  outputs:
    dev: &dev
      type: postgres
      host: "{{ env_var('HOST', 'localhost') }}"
      port: "{{ env_var('PORT', '5432') | as_number }}"
      user: "{{ env_var('ROLE', 'dbt') }}"
      password: "{{ env_var('NEVER_SET') }}"
      dbname: shop
      schema: "{{ var('schema', env_var('SCHEMA', 'dev')) }}"
    prod: {<<: *dev, schema: prod}
    hidden: {<<: *dev, schema: "{{ env_var('DBT_ENV_SECRET_SCHEMA', 'tenant_7') }}"}
    unset: {<<: *dev, schema: "{{ env_var('NEEDED') }}"}
    file: {type: duckdb, path: shop.duckdb}
"""


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    for name in ("DEPLOY", "HOST", "PORT", "ROLE", "SCHEMA", "NEEDED"):
        monkeypatch.delenv(name, raising=False)
    return isolate(monkeypatch, checkout(tmp_path / "shop"))


def checkout(folder):
    folder.mkdir()
    (folder / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    (folder / "profiles.yml").write_text(PROFILES)
    return folder


def job(*argv, name=None):
    return Job.open(Workspace.open(flags_in(argv)), name)


def ran(*argv, failed=True, here=True, name=None, **fields):
    """As a run leaves it. Unless it was `here`, another machine made it."""
    its = job(*argv, name=name)
    location, record = its.workspace.location, nothing_owed(its.target.name)
    fields = {"scope": frozenset({"orders"})} | fields
    its.remember(replace(if_killed(record, argv, location), **fields) if failed else record)
    if here:
        archive = its.workspace.archive
        entry = archive.begin(location, its.name, None, Launch.prepare(("build", *argv), location))
        archive.finish(entry, Run(status=Status.FAILED, started_at=datetime.now(UTC)))
    return its


def keep_lock(its):
    its.locks.keep(its.locks.take(its.name, LockKind.HARD, ["build"])[0], "orders failed")


def chosen(**flags):
    found = find_job(Workspace.open(Flags(**flags)), None)
    return found.name, found.target.schema


def rca(*arguments):
    done = CliRunner().invoke(cli, arguments, standalone_mode=False)
    if done.exception:
        raise done.exception
    return done.output


def paste(error):
    rca(*shlex.split(str(error.value).rpartition("dbt-rca ")[2].rstrip("`.")))


@pytest.mark.parametrize(
    ("name", "value", "is_same"),
    [
        ("HOST", "127.0.0.1", True),
        ("HOST", "LocalHost", True),
        ("ROLE", "ann", True),
        ("SCHEMA", "DEV", True),
        ("HOST", "db.invalid", False),
        ("PORT", "5433", False),
        ("SCHEMA", "ann", False),
        ("DEPLOY", '{"stage": "prod"}', False),
    ],
)
def test_what_makes_another_target(monkeypatch, name, value, is_same):
    usual = job().target
    monkeypatch.setenv(name, value)

    assert (job().target == usual) is is_same
    assert "invalid" not in job().target.place


def test_a_secret_schema_is_not_stored():
    assert "tenant_7" not in job("-t", "hidden").target.place


def test_a_file_in_the_project_moves_with_local_state_and_is_each_checkouts_own(
    tmp_path, monkeypatch
):
    folders = (Path.cwd(), checkout(tmp_path / "other"))

    assert len({job("-t", "file", f"--project-dir={one}").target for one in folders}) == 1
    monkeypatch.setenv("DBT_RCA_STATE_URL", f"sqlite:///{tmp_path}/shared.db")
    assert len({job("-t", "file", f"--project-dir={one}").target for one in folders}) == 2


@pytest.mark.parametrize(
    ("argv", "schema"),
    [
        (("-t", "prod"), "shop.prod"),
        (("--vars", "{stage: prod}"), "shop.prod"),
        (("--vars", "{schema: ann}"), "shop.ann"),
    ],
)
def test_a_resume_that_names_nothing_follows_this_folders_last_run(argv, schema):
    ran(*argv)

    assert chosen() == ("default", schema)


def test_it_does_not_follow_another_machines_run_into_production():
    ran("-t", "prod", here=False, name="nightly")
    ran(failed=False)

    with pytest.raises(RcaError, match=r"dbt-rca plan --job nightly --target prod$"):
        chosen()
    assert chosen(target="prod") == ("nightly", "shop.prod")


def test_it_asks_when_the_default_target_and_the_last_one_have_both_failed():
    ran()
    ran("-t", "prod")

    with pytest.raises(RcaError, match="Choose one"):
        chosen()
    assert chosen(target="dev") == ("default", "shop.dev")


def test_another_developers_failure_is_not_mine(monkeypatch):
    theirs = ran("--vars", "{schema: ann}", here=False)
    with pytest.raises(RcaError, match=r"--target dev --at shop\.ann@"):
        chosen()
    ran(failed=False)

    assert chosen() == ("default", "shop.dev")
    assert chosen(at=theirs.target.place) == ("default", "shop.ann")


def test_a_failure_is_not_called_settled_where_its_variables_are_unset(monkeypatch):
    monkeypatch.setenv("NEEDED", "ann")
    keep_lock(ran("-t", "unset"))
    monkeypatch.delenv("NEEDED")

    with pytest.raises(RcaError, match="is a variable unset"):
        chosen(target="unset")
    assert "Removed" in rca("unlock", "-t", "unset", "--reason", "mended")


@pytest.mark.parametrize("reached", [frozenset(), frozenset({"orders"})])
def test_only_a_run_that_never_arrived_is_resumed_at_a_mended_address(monkeypatch, reached):
    monkeypatch.setenv("PORT", "1")
    ran(killed=False, scope=reached)
    monkeypatch.delenv("PORT")

    if reached:
        with pytest.raises(RcaError, match="The failure is on"):
            chosen()
    else:
        assert find_job(Workspace.open(), None).aftermath().has_failed


def test_a_pause_holds_on_its_target_only_and_the_printed_command_ends_it(monkeypatch):
    ran("-t", "prod", failed=False)
    rca("pause")
    refuse_early(job(), unlocking=False)
    with pytest.raises(Refused, match="paused on target prod") as refused:
        refuse_early(job("-t", "prod"), unlocking=False)
    monkeypatch.setenv("DBT_TARGET", "dev")
    with pytest.raises(RcaError, match="on target dev is not paused"):
        rca("enable")

    paste(refused)

    assert json.loads(rca("locks", "--format", "json"))["pauses"] == []


@pytest.mark.parametrize("flags", [(), ("-t", "prod")])
def test_no_pause_is_made_where_it_would_only_seem_to_stop_the_job(monkeypatch, flags):
    prod = ran("-t", "prod", failed=False, here=False)
    monkeypatch.setenv("PORT", "15432")

    with pytest.raises(RcaError, match="nothing was paused") as stopped:
        rca("pause", *flags)
    rca(*shlex.split(str(stopped.value).splitlines()[1])[1:])

    assert len(prod.locks.listing().pauses) == 1


def test_a_lock_follows_a_warehouse_to_a_new_address_but_not_to_one_in_use(monkeypatch):
    monkeypatch.setenv("HOST", "staging.invalid")
    staging = ran("-t", "prod", failed=False)
    monkeypatch.setenv("HOST", "old.invalid")
    keep_lock(ran("-t", "prod"))
    monkeypatch.setenv("HOST", "new.invalid")

    refuse_early(staging, unlocking=False)
    with pytest.raises(Refused, match="may be the warehouse that this run uses") as refused:
        refuse_early(job("-t", "prod"), unlocking=True)
    paste(refused)
    refuse_early(job("-t", "prod"), unlocking=False)


@pytest.mark.parametrize(
    ("variables", "command", "is_refused"),
    [
        ({}, "build", True),
        ({}, "test", False),
        ({"SCHEMA": "ann"}, "build", False),
        ({"HOST": "db.invalid"}, "build", False),
    ],
)
def test_a_holder_that_does_not_answer_is_taken_to_write_its_own_schema(
    monkeypatch, variables, command, is_refused
):
    monkeypatch.setattr(overlap, "_SILENT_SECONDS", 0)
    monkeypatch.setattr(overlap, "_written_by", lambda _: {"shop.dev.orders": "orders"})
    mine = job(name="b")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    job().locks.take("a", LockKind.SOFT, [command])

    def run():
        with holding(mine, ["build"], "hard") as hold:
            hold.release()

    if is_refused:
        with pytest.raises(Refused, match="which may be orders"):
            run()
    else:
        run()
    assert mine.locks.find("b") is None
