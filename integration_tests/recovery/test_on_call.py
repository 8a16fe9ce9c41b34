"""What an on-call engineer meets: kept locks, questions, outdated plans, and failed hooks."""

import json

import pytest

from dbt_rca.domain.errors import RcaError
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.locking import holding
from dbt_rca.workflows.resuming import resume
from dbt_rca.workflows.workspace import Workspace
from support import warm

FILES = {
    "models/orders.sql": "{{ config(materialized='table') }} select * from {{ target.schema }}.raw",
    "models/log.sql": """
        {{ config(
            materialized='incremental',
            post_hook=after_commit('select * from {{ target.schema }}.needed'),
        ) }}
        select * from {{ target.schema }}.raw
        """,
    "models/schema.yml": "models: [{name: orders, columns: [{name: id, data_tests: [unique]}]}]",
}


@pytest.fixture
def shop(new_project):
    project = new_project()
    project.write(FILES)
    project.db.execute("create table {schema}.raw as select unnest([1, 1, 2]) as id")
    return project


def mend(shop):
    shop.db.execute("create or replace table {schema}.raw as select unnest([1, 2]) as id")


def ids(shop, name):
    return sorted(row["id"] for row in shop.db.execute(f"select id from {{schema}}.{name}"))


def listing(shop):
    return json.loads(warm.rca(shop, "locks", "--format", "json", exits=0).stdout)


def test_a_hard_lock_blocks_until_a_resume_takes_it_over_with_a_reason(shop):
    job = ("--job", "night ly")
    warm.rca(shop, "build", *job, "--lock", "hard", "-s", "orders", exits=1)

    assert "unique_orders_id failed" in warm.rca(shop, "build", *job, exits=3).stderr
    assert "--job 'night ly' --unlock" in warm.rca(shop, "resume", "--yes", exits=3).stderr
    assert "--reason" in warm.rca(shop, "resume", *job, "--yes", "--unlock", exits=2).stderr
    mend(shop)
    unlocking = ("resume", *job, "--unlock", "--reason", "removed the copy")
    assert "--yes" in warm.rca(shop, *unlocking, answer="n\n", exits=2).stderr
    assert (ids(shop, "orders"), listing(shop)["locks"][0]["state"]) == ([1, 1, 2], "kept")

    warm.rca(shop, *unlocking, answer="y\n", exits=0)

    after = listing(shop)
    assert (ids(shop, "orders"), after["locks"]) == ([1, 2], [])
    actions = [entry["action"] for entry in reversed(after["audit"])]
    assert actions == ["took", "kept", "unlocked", "took", "released"]
    assert (shop.root / ".dbt_rca" / ".gitignore").read_text() == "*\n"


def test_an_append_whose_hook_failed_keeps_an_auto_lock_and_is_not_appended_again(shop):
    mend(shop)
    done = warm.rca(shop, "run", "--lock", "auto", "-s", "log", exits=1)
    assert "log only appends" in " ".join(done.stdout.split())
    assert ids(shop, "log") == [1, 2]
    shop.db.execute("create table {schema}.needed as select 1")

    done = warm.rca(shop, "resume", "--yes", "--unlock", "--reason", "created it", exits=0)

    assert ids(shop, "log") == [1, 2]
    assert "did not run log or its hooks" in " ".join(done.stdout.split())


def test_a_resume_before_the_mend_fails_and_a_plan_is_refused_once_a_later_run_outdates_it(shop):
    warm.rca(shop, "build", "--lock", "auto", "-s", "orders", exits=1)
    assert listing(shop)["locks"] == []
    failed = json.loads(warm.rca(shop, "resume", "--yes", "--format", "json", exits=1).stdout)
    assert (failed["resumed"]["status"], len(failed["fix_first"])) == ("failed", 1)
    mend(shop)

    def while_thinking(_):
        shop.dbt("build", "-s", "orders", exits=0)

    with warm.inside(shop), pytest.raises(RcaError, match="A later run has outdated this plan"):
        resume(Workspace.open(), confirm=while_thinking)
    assert json.loads(warm.rca(shop, "plan", "--format", "json", exits=0).stdout)["steps"] == []


def test_purged_history_survives_a_resume_until_its_loss_is_allowed(shop):
    new = "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
    reading = "{{ config(materialized='incremental') }} select * from {{ ref('orders') }}"
    shop.write({"models/log.sql": f"{reading} {new}"})
    shop.dbt("run", exits=0)
    shop.dbt("test", exits=1)
    shop.db.execute("create or replace table {schema}.raw as select unnest([2, 3]) as id")

    assert "--allow-loss --only-in-doubt" in warm.rca(shop, "resume", "--yes", exits=1).stdout
    assert ids(shop, "log") == [1, 1, 2]
    warm.rca(shop, "resume", "--yes", "--allow-loss", exits=0)
    assert ids(shop, "log") == [2, 3]


def test_jobs_that_share_a_relation_do_not_overlap_and_others_do(shop):
    argv = ["build", "-s", "log"]
    with warm.inside(shop), holding(Job.open(Workspace.open(), "a"), argv, "soft") as hold:
        refused = warm.rca(shop, "run", "--job", "b", "--lock", "hard", "-s", "log", exits=3)
        warm.rca(shop, "run", "--job", "b", "-s", "orders", exits=0)
        hold.release()

    assert "Job a is running" in refused.stderr
    assert "Both jobs write log." in refused.stderr


def test_nothing_runs_while_paused_or_without_a_state_store(shop):
    warm.rca(shop, "pause", "--reason", "vendor is reloading", exits=0)
    refused = warm.rca(shop, "build", exits=3, env={"CI": "true"})
    assert "vendor is reloading" in refused.stderr
    assert "local state protects nothing" in refused.stderr
    assert "protects nothing" not in warm.rca(shop, "resume", "--yes", exits=3).stderr
    warm.rca(shop, "enable", exits=0)

    assert "no run to resume" in warm.rca(shop, "plan", exits=2).stderr
    (shop.root / ".dbt_rca" / "state.db").write_bytes(b"damaged" * 500)
    assert "cannot be used" in warm.rca(shop, "build", exits=2).stderr
    assert not (shop.root / "target").exists()


def test_one_jobs_resume_settles_another_that_failed_on_the_same_fault(shop):
    warm.rca(shop, "build", "--job", "nightly", "-s", "orders", exits=1)
    warm.rca(shop, "test", "--job", "checks", exits=1)
    mend(shop)

    warm.rca(shop, "resume", "--job", "nightly", "--yes", exits=0)

    assert "Nothing to resume" in warm.rca(shop, "plan", "--job", "checks", exits=0).stdout
