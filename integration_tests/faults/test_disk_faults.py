"""A full disk, a read-only folder and damaged files, under each command that they can touch."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support.channels import Webhook
from support.faulting import AFTER_DBT, COMMIT, command, fill_the_disk, obey_permissions
from support.projects import BIN
from support.small_shop import MEND, TRACE, failed_shop, order_ids

WRITERS = [
    ("build",),
    ("resume", "--yes"),
    ("pause",),
    ("unlock", "--reason", "mended"),
]
READERS = [("locks",), ("history",), ("postmortem",), ("impact", "orders")]
NO_DATABASE = b"not a database" * 100


@pytest.fixture(scope="module")
def original(new_project, tmp_path_factory):
    project = failed_shop(new_project())
    return project, shutil.copytree(project.root, tmp_path_factory.mktemp("copy") / "shop")


@pytest.fixture
def shop(original):
    """Put back after each test, in the same place, since its artifacts name that."""
    project, copy = original
    yield project
    subprocess.run(["chmod", "-R", "u+w", project.root], check=True)
    shutil.rmtree(project.root)
    shutil.copytree(copy, project.root)


def files(project):
    return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}


def make_read_only(project):
    subprocess.run(["chmod", "-R", "a-w", project.root], check=True)


@pytest.mark.parametrize(
    ("fault", "advice"), [(fill_the_disk, "has space"), (obey_permissions, "Let this user write")]
)
def test_nothing_starts_unrecorded_and_a_sound_store_is_not_called_damaged(shop, fault, advice):
    if fault is obey_permissions:
        make_read_only(shop)
    before = files(shop)
    for args in WRITERS:
        said = command(shop, *args, fault=fault, exits=2).said
        assert (advice in said, "move it away" in said) == (True, False)
    assert files(shop) == before


@pytest.mark.parametrize("args", READERS, ids=lambda args: args[0])
def test_questions_are_answered_where_nothing_can_be_written(shop, args):
    make_read_only(shop)
    assert command(shop, *args, fault=obey_permissions, exits=0).stdout


def test_a_read_only_project_needs_no_folder_of_ours_if_the_state_is_elsewhere(shop, tmp_path):
    shutil.rmtree(shop.root / ".dbt_rca")
    shop.db.execute("checkpoint")
    make_read_only(shop)
    env = {
        "DBT_RCA_STATE_URL": f"sqlite:///{tmp_path}/state.db",
        "RCA_TEST_DUCKDB_PATH": shutil.copyfile(
            shop.db.file, tmp_path / shop.db.file.name
        ).as_posix(),
    }
    paths = [f"--{name}-path={tmp_path}" for name in ("target", "log")]
    said = command(shop, "test", *paths, fault=obey_permissions, env=env, exits=1).said
    assert ("orders has 1 duplicated id" in said, "Not recorded" in said) == (True, False)


def test_a_disk_that_fills_during_a_build_costs_neither_verdict_nor_alert_nor_lock(shop):
    with Webhook() as webhook:
        options = {"fault": fill_the_disk, "at": AFTER_DBT, "env": {"DBT_RCA_WEBHOOK": webhook.url}}
        said = command(shop, "build", "--lock", "hard", exits=1, **options).said
    assert "This run was not archived" in said
    assert "orders has 1 duplicated id" in webhook.texts[0]
    assert [path for path, content in files(shop).items() if not content] == []
    command(shop, "build", exits=3)


def test_git_still_ignores_our_folder_after_a_full_disk(shop):
    shutil.rmtree(shop.root / ".dbt_rca")
    command(shop, "locks", fault=fill_the_disk, exits=2)
    command(shop, "locks", exits=0)
    assert (shop.root / ".dbt_rca/.gitignore").read_text() == "*\n"


def test_a_repair_that_meets_a_full_disk_leaves_the_table_whole(shop):
    shop.db.execute(MEND)
    ended = command(shop, "resume", "--yes", fault=fill_the_disk, at=COMMIT, exits=1)
    assert "orders was not put right" in ended.said
    assert "This resume was not recorded" in ended.said
    assert order_ids(shop) == [1, 1, 2]


def test_a_damaged_store_stops_what_needs_it_and_is_left_as_it_is(shop):
    store = shop.root / ".dbt_rca/state.db"
    store.write_bytes(NO_DATABASE)
    for args in [*WRITERS, ("locks",), ("history",), ("postmortem",), ("plan",)]:
        assert "move it away" in command(shop, *args, exits=2).said
    assert "Not recorded" in command(shop, "explain", "--no-warehouse", "--notify", exits=1).said
    assert store.read_bytes() == NO_DATABASE

    store.unlink()
    assert "Repair orders" in command(shop, "plan", exits=0).said


def test_a_damaged_record_in_a_sound_store_is_named(shop):
    with closing(sqlite3.connect(shop.root / ".dbt_rca/state.db")) as store, store:
        store.execute("update dbt_rca_incidents set detail = substr(detail, 1, 20)")
    for name in ("history", "postmortem"):
        assert "a record that cannot be read" in command(shop, name, exits=2).said
    command(shop, "explain", "--no-warehouse", "--format", "html", exits=1)


def test_a_damaged_archive_gives_way_to_dbts_own_files(shop):
    for path in shop.root.glob(".dbt_rca/runs/*/[rm]*.json"):
        path.write_text("")
    ended = command(shop, "explain", "--no-warehouse", "--format", "json", exits=1)
    assert json.loads(ended.stdout)["run"]["counts"] == {"success": 1, "fail": 1}


@pytest.mark.parametrize("name", ["run_results.json", "manifest.json"])
def test_a_truncated_artifact_is_named_and_does_not_hide_the_history(shop, name):
    os.truncate(shop.root / "target" / name, 100)
    for args in [("explain",), ("plan",), TRACE]:
        ended = command(shop, *args, exits=2)
        assert (f"{name} is cut short" in ended.stderr, ended.stderr.count("\n")) == (True, 1)
    for args in ("history", "postmortem"):
        assert "1 duplicated id" in command(shop, args, exits=0).said


@pytest.mark.parametrize(
    ("args", "stream", "code"),
    [
        (["locks"], "stdout", 2),
        (["explain", "--no-warehouse"], "stdout", 1),
        (["locks", "--job", ""], "stderr", 2),
    ],
)
def test_output_that_cannot_be_written_never_passes_for_success(shop, args, stream, code):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: full}
        done = subprocess.run([BIN / "dbt-rca", *args], cwd=shop.root, env=shop.env, **streams)
    assert done.returncode == code
    assert done.stderr in (None, b"Warning: Cannot write the output: No space left on device.\n")
