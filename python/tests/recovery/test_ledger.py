from datetime import timedelta

import msgspec
import pytest

from dbt_rca.domain.aftermath import Aftermath
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.incident import Origin
from dbt_rca.domain.project import Macro
from dbt_rca.domain.run import Run, Status
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.fingerprints import changed_since, fingerprints
from dbt_rca.recovery.launch import launch_of
from dbt_rca.recovery.ledger import after_resume_of_another, after_run, if_killed, nothing_owed
from dbt_rca.recovery.restart import restart_risks
from support.failures import (
    LOCATION,
    STARTED,
    check,
    debts,
    incident,
    invocation,
    node,
    project,
    source,
)

SHOP = project(
    source("raw"),
    node("orders", "raw"),
    node("events", "raw", materialized="incremental"),
    node("other"),
    check("unique_orders", "orders"),
)
FAILED = debts(invocation(SHOP, unique_orders="fail"), incident("raw", "unique_orders")).aftermath


def owed(aftermath):
    return Debts(SHOP, aftermath, aftermath.launch)


def test_it_survives_being_stored():
    assert msgspec.json.decode(msgspec.json.encode(FAILED), type=Aftermath) == FAILED


def test_a_green_run_owes_nothing():
    assert after_run(nothing_owed("prod"), invocation(SHOP), ()).launch is None


@pytest.mark.parametrize(
    ("error", "is_owed"),
    [("Usage: dbt build [OPTIONS]\nError: No such option '--selct'.", False), ("No route", True)],
)
def test_a_command_line_that_dbt_refuses_is_not_resumed(error, is_owed):
    run = Run(status=Status.DID_NOT_RUN, argv=("build", "--selct", "x"), error=error)
    refused = msgspec.structs.replace(invocation(SHOP), run=run)

    assert after_run(nothing_owed("prod"), refused, ()).has_failed is is_owed
    assert after_run(FAILED, refused, ()).launch == FAILED.launch


def test_a_later_green_run_outdates_the_failure_but_for_tables_that_keep_history():
    later = owed(after_run(FAILED, invocation(SHOP), ()))

    assert (later.to_build, later.incidents, later.doubts) == (set(), [], {"events"})


def test_a_green_run_of_other_nodes_changes_nothing():
    elsewhere = invocation(SHOP, orders=None, events=None, unique_orders=None)

    assert owed(after_run(FAILED, elsewhere, ())).to_build == {"orders", "events"}


def test_a_run_after_a_crash_may_have_appended_twice():
    crashed = if_killed(nothing_owed("prod"), ["build"], LOCATION)

    later = after_run(crashed, invocation(SHOP), ())

    assert (later.unfinished, owed(later).doubts) == (False, {"events"})


def test_an_edit_to_a_macro_that_a_macro_calls_is_noticed_and_a_new_tag_is_not():
    def with_macro(code, **config):
        macros = {
            "outer": Macro(id="outer", file="", code="", macros=("inner",)),
            "inner": Macro(id="inner", file="", code=code),
        }
        nodes = project(node("calls", macros=("outer",)), node("plain", **config))
        return msgspec.structs.replace(nodes, macros=macros)

    assert changed_since(fingerprints(with_macro("1")), with_macro("2", group="a")) == {"calls"}


def test_flags_are_read_from_run_results_after_plain_dbt():
    args = {"select": ["a+"], "exclude": [], "fail_fast": True, "defer": False, "threads": 3}
    args |= {
        "full_refresh": True,
        "indirect_selection": "eager",
        "warn_error_options": {"error": []},
    }

    launch = launch_of(Run(status=Status.FAILED, command="run", args=args), LOCATION)

    assert (launch.command, launch.selection, launch.full_refresh) == (
        "run",
        ("--select", "a+"),
        True,
    )
    assert launch.options == ("--threads", "3", "--fail-fast")


def test_flags_are_read_from_the_log_after_plain_dbt_was_killed():
    line = "dbt run -s a+ --vars {day: 2, region: north west} -t ci"
    args = {"invocation_command": line, "fail_fast": "False", "warn_error": "None"}

    launch = launch_of(Run(status=Status.DID_NOT_RUN, command="run", args=args), LOCATION)

    assert (launch.selection, launch.options) == (("--select", "a+"), ())
    assert launch.location["vars"] == {"day": 2, "region": "north west"}
    assert launch.location["target"] == "ci"


def test_a_run_that_could_not_start_does_not_replace_the_failure():
    nothing = dict.fromkeys(SHOP.nodes)
    typo = invocation(SHOP, argv=("build", "--typo"), status=Status.DID_NOT_RUN, **nothing)

    assert after_run(FAILED, typo, ()).launch == FAILED.launch


def test_a_value_that_looks_like_a_command_is_a_value():
    argv = ("--log-path", "test", "-x", "run", "-s", "build", "--select=seed", "-ttest")

    launch = launch_of(Run(status=Status.FAILED, argv=argv), LOCATION)

    assert (launch.command, launch.selection) == ("run", ("--select", "build", "seed"))
    assert (launch.options, launch.names_target) == (("--log-path", "test", "--fail-fast"), True)


@pytest.mark.parametrize(
    ("config", "risk"),
    [
        ({}, None),
        ({"materialized": "incremental", "unique_key": "id"}, None),
        ({"materialized": "incremental", "incremental_strategy": "microbatch"}, None),
        ({"materialized": "incremental"}, "only appends"),
        (
            {"materialized": "incremental", "unique_key": "id", "incremental_strategy": "append"},
            "only appends",
        ),
        ({"kind": "snapshot"}, "is a snapshot"),
        ({"kind": "snapshot", "meta": {"rca": {"restart_safe": True}}}, None),
        ({"meta": {"rca": {"restart_safe": "false"}}}, "restart_safe: false"),
    ],
)
@pytest.mark.parametrize("statuses", [{"it": "error"}, {"its_test": "fail"}])
def test_what_is_safe_to_restart(config, risk, statuses):
    bystander = node("bystander", materialized="incremental", unique_key="id")
    failed = invocation(
        project(node("it", **config), check("its_test", "it"), bystander), **statuses
    )

    risks = restart_risks(failed.project, failed.run)

    assert [risk in found for found in risks] == ([True] if risk else [])


def test_another_jobs_resume_settles_only_what_it_put_right():
    everything, no_events = invocation(SHOP), invocation(SHOP, events=None)
    untested = invocation(SHOP, unique_orders=None)

    assert not after_resume_of_another(FAILED, everything, {"events"}).has_failed
    assert owed(after_resume_of_another(FAILED, no_events, set())).doubts == {"events"}
    assert "orders" in owed(after_resume_of_another(FAILED, untested, {"events"})).to_build


def test_another_jobs_resume_settles_nothing_of_a_running_job_or_with_other_vars():
    running = if_killed(FAILED, ["build"], LOCATION)
    elsewhere = msgspec.structs.replace(LOCATION, vars={"region": "north"})
    sliced = msgspec.structs.replace(invocation(SHOP), location=elsewhere)

    assert after_resume_of_another(running, invocation(SHOP), {"events"}) == running
    assert after_resume_of_another(FAILED, sliced, {"events"}) == FAILED


def test_a_fault_dates_from_the_first_of_the_runs_in_a_row_that_it_failed():
    failed, tomorrow = invocation(SHOP, unique_orders="fail"), STARTED + timedelta(days=1)
    run = msgspec.structs.replace(failed.run, started_at=tomorrow)
    again = msgspec.structs.replace(failed, run=run), FAILED.incidents
    passed = after_run(FAILED, invocation(SHOP), ())

    assert after_run(FAILED, *again).first_seen == {"raw": STARTED}
    assert after_run(passed, *again).first_seen == {"raw": tomorrow}


@pytest.mark.parametrize(
    ("before", "after", "is_edit"),
    [
        ({"post-hook": [{"sql": "analyse"}]}, {"post-hook": [{"sql": "analyze"}]}, True),
        ({"pre-hook": [{"sql": "analyse"}]}, {"pre-hook": []}, True),
        ({"on_schema_change": "fail"}, {"on_schema_change": "append_new_columns"}, True),
        ({"severity": "ERROR"}, {"severity": "warn"}, True),
        ({}, {"where": "id > 0"}, True),
        ({}, {"severity": "ERROR", "post-hook": [], "on_schema_change": "ignore"}, False),
    ],
)
def test_a_mend_in_a_setting_outside_the_nodes_file_is_noticed(before, after, is_edit):
    then, now = project(node("it", **before)), project(node("it", **after))

    assert bool(changed_since(fingerprints(then), now)) is is_edit


INSIDE = {"post-hook": [{"sql": "analyze", "transaction": True}]}


@pytest.mark.parametrize(
    ("config", "adapter", "cause", "line", "is_safe"),
    [
        ({}, "trino", Cause.SQL_ERROR, None, True),
        ({"kind": "snapshot"}, "duckdb", Cause.MISSING_RELATION, None, True),
        ({}, "duckdb", Cause.CONNECTION_FAILED, None, False),
        ({"meta": {"rca": {"restart_safe": False}}}, "duckdb", Cause.SQL_ERROR, 2, False),
        (INSIDE, "duckdb", Cause.SQL_ERROR, 2, True),
        (INSIDE, "duckdb", Cause.SQL_ERROR, None, False),
        (INSIDE, "trino", Cause.SQL_ERROR, 2, False),
        ({"post-hook": [{"sql": "x", "transaction": False}]}, "duckdb", Cause.SQL_ERROR, 2, False),
        (
            {"post-hook": [{"sql": "COMMIT; x", "transaction": True}]},
            "duckdb",
            Cause.SQL_ERROR,
            2,
            False,
        ),
    ],
)
def test_a_statement_that_wrote_nothing_is_safe_to_restart(config, adapter, cause, line, is_safe):
    log = project(node("log", materialized="incremental", **config), adapter=adapter)
    origin = Origin(node="log", line=line)
    error = msgspec.structs.replace(incident("log", "log", cause=cause), origin=origin)

    assert (restart_risks(log, invocation(log, log="error").run, [error]) == []) is is_safe
