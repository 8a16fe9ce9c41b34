import shlex
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.plan import Window
from dbt_rca.domain.run import Status
from dbt_rca.recovery.commands import Commands
from dbt_rca.recovery.ledger import after_recovery
from dbt_rca.recovery.planner import make_plan
from support.failures import check, debts, incident, invocation, node, project, source

SHOP = project(
    source("raw"),
    source("raw_people"),
    node("stg", "raw", materialized="view"),
    node("inline", "stg", materialized="ephemeral"),
    node("orders", "inline"),
    node("events", "stg", materialized="incremental"),
    node("event_counts", "events"),
    node("people", "raw_people"),
    node("revenue", "orders", "people"),
    check("unique_orders", "orders"),
    check("unique_people", "people"),
    check("known_person", "orders", "people", test="relationships"),
    check("counts_add_up", "event_counts", "stg", test="equal"),
)
DUPLICATES = invocation(SHOP, unique_orders="fail", revenue="skipped")
RESENT = incident("raw", "unique_orders")
SQL_ERROR = {"cause": Cause.SQL_ERROR, "category": Category.LOGIC}
TRANSIENT = {
    "cause": Cause.CONNECTION_FAILED,
    "category": Category.INFRASTRUCTURE,
    "transient": True,
}
INTERRUPTED = incident(None, cause=Cause.INTERRUPTED, category=Category.INFRASTRUCTURE)
MICROBATCH = {
    "materialized": "incremental",
    "incremental_strategy": "microbatch",
    "batch_size": "day",
    "begin": "2026-06-01T00:00:00",
}


def planned(owed, start=None, location=()):
    return make_plan(owed, Commands(owed.project, owed.launch, "default", location), start)


def outline(plan):
    return [(step.action, set(step.nodes)) for step in plan.steps]


def june(day):
    return datetime(2026, 6, day, tzinfo=UTC)


def test_rebuilds_from_the_origin_and_repairs_an_incremental_that_no_test_failed_on():
    plan = planned(debts(DUPLICATES, RESENT))

    assert outline(plan) == [
        ("build", {"stg"}),
        ("repair", {"events"}),
        ("build", {"orders", "revenue", "events", "event_counts"}),
    ]
    assert plan.fix_first == ("raw is wrong. Mend it.",)
    assert (plan.safe_from_top, "events" in plan.why) == (False, True)


def test_a_test_runs_only_once_all_its_parents_are_right():
    first, _, last = planned(debts(DUPLICATES, RESENT)).steps

    assert first.command == "dbt build --select stg --exclude counts_add_up"
    assert set(last.tests) == {"unique_orders", "known_person", "counts_add_up"}


def test_a_proven_origin_needs_no_comparison_and_an_unknown_one_does():
    unknown = incident(None, "unique_orders", confidence=Confidence.UNKNOWN)

    assert debts(DUPLICATES, RESENT).doubts == set()
    assert debts(DUPLICATES, unknown).doubts == {
        "stg",
        "orders",
        "events",
        "event_counts",
        "revenue",
    }
    assert outline(planned(debts(DUPLICATES, unknown))) == [("build", {"orders", "revenue"})]
    assert planned(debts(DUPLICATES, unknown, drifted=["orders", "events"])).repaired == ("events",)


def test_a_model_blamed_after_the_fact_may_only_be_outdated():
    blamed = incident("orders", "unique_orders", cause=Cause.JOIN_FAN_OUT)

    assert "events" not in debts(DUPLICATES, blamed).doubts
    assert "events" in debts(DUPLICATES, blamed, late=True).doubts


def test_the_other_side_of_a_failed_relationship_is_compared_not_rebuilt():
    owed = debts(invocation(SHOP, known_person="fail"), incident("raw", "known_person"))

    assert "people" in owed.doubts - owed.to_build


def test_a_sql_error_rebuilds_only_what_failed_and_was_skipped():
    failed = invocation(
        SHOP,
        stg="error",
        **dict.fromkeys(("events", "event_counts", "orders", "revenue"), "skipped"),
    )
    typo = incident("stg", "stg", **SQL_ERROR)

    before, after = planned(debts(failed, typo)), planned(debts(failed, typo, changed=["stg"]))

    assert outline(after) == [("build", {"stg", "events", "event_counts", "orders", "revenue"})]
    assert (len(before.fix_first), after.fix_first, after.safe_from_top) == (1, (), True)


def test_an_edit_upstream_of_the_failure_is_rebuilt_and_one_elsewhere_is_only_compared():
    fan_out = incident("orders", "unique_orders", cause=Cause.JOIN_FAN_OUT)
    owed = debts(DUPLICATES, fan_out, changed=["stg", "people"])

    assert "stg" in owed.to_build
    assert "people" in owed.doubts - owed.to_build


def test_a_warning_alone_rebuilds_nothing_until_a_table_is_seen_to_differ():
    warned = invocation(SHOP, unique_people="warn")
    owed = debts(warned, incident("raw_people", "unique_people", severity="warning"))

    assert outline(planned(owed)) == [("test", {"unique_people"})]
    assert "people" in owed.doubts


@pytest.mark.parametrize(
    ("config", "blame", "actions"),
    [
        ({}, TRANSIENT, ["repair", "build"]),
        ({"post-hook": [{"sql": "x"}]}, SQL_ERROR, ["repair", "build"]),
        ({}, SQL_ERROR, ["build"]),
        ({"unique_key": "id"}, TRANSIENT, ["build"]),
        ({"meta": {"rca": {"restart_safe": True}}}, TRANSIENT, ["build"]),
    ],
)
def test_an_append_that_may_have_committed_is_checked_before_it_runs_again(config, blame, actions):
    log = project(source("raw"), node("log", "raw", materialized="incremental", **config))

    plan = planned(debts(invocation(log, log="error"), incident("log", "log", **blame)))

    assert [step.action for step in plan.steps] == actions
    assert plan.safe_from_top == (actions == ["build"])


def test_after_a_kill_what_was_never_reached_is_built_and_what_was_running_is_checked():
    unreached = dict.fromkeys(("events", "event_counts", "counts_add_up"))
    killed = invocation(SHOP, status=Status.DID_NOT_RUN, **unreached)

    plan = planned(debts(killed, INTERRUPTED, selected=SHOP.nodes.keys() - {"inline"}))

    assert outline(plan) == [("repair", {"events"}), ("build", {"events", "event_counts"})]
    assert plan.fix_first == ()


def test_what_the_run_did_not_select_stays_out_unless_the_engine_would_drop_it():
    nodes = (
        source("raw"),
        node("a", "raw"),
        check("t", "a"),
        node("big", "a"),
        node("v", "a", materialized="view"),
    )

    def rebuilt(adapter):
        failed = invocation(project(*nodes, adapter=adapter), t="fail", big=None, v=None)
        return planned(debts(failed, incident("raw", "t"))).rebuilt

    assert (rebuilt("duckdb"), rebuilt("postgres")) == (("a",), ("a", "v"))


def test_after_dbt_test_every_existing_model_of_the_fault_is_rebuilt():
    models = dict.fromkeys(one.id for one in SHOP.nodes.values() if one.kind == "model")
    failed = invocation(SHOP, argv=("test",), unique_orders="fail", **models)

    assert debts(failed, RESENT, missing=["event_counts"]).to_build == {
        "stg",
        "orders",
        "events",
        "revenue",
    }


def test_every_command_repeats_the_flags_and_survives_a_shell():
    argv = ("--no-partial-parse", "build", "-s", "stg+", "--threads=2", "--full-refresh")
    location = ("--target", "prod", "--vars", """{"name": "it's $HOME"}""")
    failed = invocation(SHOP, argv=argv, unique_orders="fail")

    plan = planned(debts(failed, RESENT), location=location)

    assert [step.action for step in plan.steps] == ["build", "refresh", "build"]
    for step in plan.steps:
        flags = ["--full-refresh", *location, "--no-partial-parse", "--threads", "2"]
        assert shlex.split(step.command)[-len(flags) :] == flags


def test_a_plan_says_so_when_the_runs_arguments_are_not_known():
    unrecorded = invocation(SHOP, argv=None, unique_orders="fail")

    [warning] = planned(debts(unrecorded, RESENT)).warnings

    assert "Pass its --target and --vars again" in warning
    assert planned(debts(DUPLICATES, RESENT)).warnings == ()


def test_a_full_refresh_is_followed_by_its_uniqueness_test():
    merged = node("log", "raw", materialized="incremental", unique_key="id")
    log = project(source("raw"), merged, check("unique_log", "log"))
    failed = invocation(log, argv=("build", "-f"), log="error", unique_log="skipped")

    plan = planned(debts(failed, incident("log", "log", **TRANSIENT)))

    assert outline(plan) == [("refresh", {"log"}), ("test", {"unique_log"})]


@pytest.mark.parametrize(("missing", "warnings"), [(["people"], 0), ([], 1)])
def test_the_state_is_not_favored_over_what_an_earlier_step_built(missing, warnings):
    argv = ("build", "-s", "stg+", "--defer", "--favor-state", "--state", "prod")
    failed = invocation(SHOP, argv=argv, unique_orders="fail", people=None, unique_people=None)
    owed = debts(failed, RESENT, missing=missing)

    plan = make_plan(owed, Commands(SHOP, owed.launch, "default", built_here=owed.built_here))

    first, _, last = (shlex.split(step.command) for step in plan.steps)
    assert ("--favor-state" in first, "--favor-state" in last, "--defer" in last) == (1, 0, 1)
    assert ("--no-favor-state" in first, "--no-favor-state" in last) == (0, 1)
    assert ["reads people from this target" in one for one in plan.warnings] == [True] * warnings


@pytest.mark.parametrize(("mode", "named"), [("eager", []), ("cautious", ["known_person"])])
def test_a_step_names_the_tests_that_dbt_might_not_add_itself(mode, named):
    failed = invocation(SHOP, argv=("build", "--indirect-selection", mode), unique_orders="fail")
    ids = {one.name: one.id for one in SHOP.nodes.values()}

    argv = Commands(SHOP, debts(failed, RESENT).launch, "default").dbt(
        [ids["orders"]], [ids["known_person"]]
    )

    assert argv == ["build", "--select", "orders", *named, "--exclude", "unique_orders"]


def test_a_name_that_dbt_would_also_read_as_a_folder_is_spelled_out():
    clash = project(node("marts"), node("other", fqn=("shop", "marts", "other")))

    [step] = planned(
        debts(invocation(clash, marts="error"), incident("marts", "marts", **SQL_ERROR))
    ).steps

    assert step.command == "dbt build --select fqn:shop.marts,resource_type:model,file:marts.sql"


@pytest.mark.parametrize(
    ("argv", "survey", "window"),
    [
        (("build",), {}, (9, 11)),
        (("build",), {"missing": ["visits"]}, (1, 11)),
        (("run", "--event-time-start", "2026-06-03", "--event-time-end", "2026-06-05"), {}, (3, 5)),
    ],
)
def test_microbatches_are_pinned_to_the_failed_runs_clock(argv, survey, window):
    batched = project(node("stg"), node("visits", "stg", **MICROBATCH))
    failed = invocation(batched, argv=argv, stg="error", visits="skipped")

    _, step = planned(debts(failed, incident("stg", "stg", **SQL_ERROR), **survey)).steps

    assert step.window == Window(start=june(window[0]), end=june(window[1]))
    assert f"--event-time-start 2026-06-{window[0]:02}T00:00:00 --event-time-end" in step.command


def test_only_the_failed_microbatches_are_run_again():
    failed = invocation(project(node("visits", **MICROBATCH)), visits="partial success")
    result = replace(failed.run.results[0], failed_batches=((june(4), june(5)),))
    failed = replace(failed, run=replace(failed.run, results=(result,)))

    [step] = planned(debts(failed, incident("visits", "visits", **TRANSIENT))).steps

    assert step.window == Window(start=june(4), end=june(5))


def test_a_snapshot_is_cleared_and_repaired_before_it_runs_and_is_never_refreshed():
    history = project(source("raw"), node("history", "raw", kind="snapshot"))
    failed = invocation(history, argv=("build", "--full-refresh"), history="error")

    plan = planned(debts(failed, incident("raw", "history"), leftovers=["history"]))

    assert [step.action for step in plan.steps] == ["clear", "repair", "build"]


def test_a_failed_hook_is_rerun_with_a_harmless_node_and_is_never_selected():
    hooked = project(
        node("log", materialized="incremental"), node("a"), node("hook", kind="operation")
    )
    failed = invocation(hooked, hook="error")

    [step] = planned(debts(failed, incident("hook", "hook", cause=Cause.HOOK_FAILURE))).steps

    assert step.command == "dbt build --select a"


def test_starting_later_warns_of_the_bad_data_that_it_leaves():
    plan = planned(debts(DUPLICATES, RESENT), start="revenue")

    assert outline(plan) == [("build", {"revenue", "event_counts"})]
    assert plan.warnings == ("Starting there leaves bad data in events, orders and stg.",)
    assert planned(debts(DUPLICATES, RESENT), start="stg").warnings == ()


def test_a_warning_is_to_be_fixed_first_only_above_a_table_that_is_repaired():
    failed = invocation(SHOP, counts_add_up="fail", unique_orders="warn", unique_people="warn")
    outdated = incident("events", "counts_add_up", cause=Cause.OUTDATED_TABLE)
    above = incident("raw", "unique_orders", severity="warning")
    beside = incident("raw_people", "unique_people", severity="warning")

    assert planned(debts(failed, outdated, above, beside)).fix_first == (
        "raw is wrong. Mend it. It is only a warning, but the repair of events reads that data.",
    )


@pytest.mark.parametrize(("argv", "warns"), [(("test",), False), (("build", "-s", "orders"), True)])
def test_only_a_run_that_builds_is_said_to_have_left_a_model_out(argv, warns):
    others = dict.fromkeys(SHOP.nodes.keys() - {"unique_orders", "unique_people"})
    failed = invocation(SHOP, argv, **others, unique_orders="fail", unique_people="warn")
    impact = replace(RESENT.impact, wrong=("people",))
    warning = incident("raw_people", "unique_people", severity="warning", impact=impact)

    plan = planned(debts(failed, RESENT, warning))

    assert ["did not select people" in one for one in plan.warnings] == [True] * warns


def test_a_node_that_was_cut_off_is_not_said_to_have_failed():
    killed = invocation(SHOP, status=Status.DID_NOT_RUN, revenue="unfinished")

    assert planned(debts(killed, INTERRUPTED)).steps[0].reason == "revenue did not finish."


def test_after_a_resume_that_kept_history_no_later_run_is_given_the_credit():
    owed = debts(DUPLICATES, RESENT)

    plan = planned(replace(owed, aftermath=after_recovery(owed.aftermath, ["events"])))

    assert (plan.steps, plan.why) == ((), "No failed run has left anything behind.")


LOG = project(
    source("raw"),
    node("stg", "raw", materialized="view"),
    node("log", "stg", materialized="incremental"),
    node("daily", "log", materialized="incremental", unique_key="day"),
    check("unique_log", "log"),
)
TYPO = invocation(LOG, log="error", daily="skipped", unique_log="skipped")


@pytest.mark.parametrize(
    "blame", [SQL_ERROR, {"cause": Cause.MISSING_RELATION, "category": Category.DEPENDENCY}]
)
def test_a_mended_typo_in_an_incremental_model_needs_only_a_rerun(blame):
    owed = debts(TYPO, incident("log", "log", **blame), changed=["log"])

    assert owed.doubts == set()
    assert outline(planned(owed)) == [("build", {"log", "daily"})]
    assert planned(owed).safe_from_top


def test_a_typo_in_the_mend_of_an_earlier_fault_does_not_clear_its_table():
    failed = invocation(LOG, unique_log="fail", daily="skipped")
    earlier = debts(failed, incident("log", "unique_log", cause=Cause.WATERMARK_OVERLAP)).aftermath
    typo = incident("log", "log", **SQL_ERROR)

    assert "log" in debts(TYPO, typo, earlier=earlier, changed=["log"]).doubts
    assert not planned(debts(TYPO, typo, earlier=earlier, drifted=["log"])).safe_from_top


def test_a_column_that_a_parent_lost_has_put_nothing_wrong_into_the_model_that_it_stopped():
    lost = incident("stg", "log", cause=Cause.CODE_CHANGE, category=Category.LOGIC)

    assert planned(debts(TYPO, lost, changed=["stg"])).safe_from_top


@pytest.mark.parametrize("is_removed", [True, False])
def test_a_failed_hook_is_listed_until_it_is_removed(is_removed):
    failed = invocation(project(node("a"), node("hook", kind="operation")), hook="error")
    owed = debts(failed, incident("hook", "hook", cause=Cause.HOOK_FAILURE))

    plan = planned(replace(owed, project=project(node("a"))) if is_removed else owed)

    assert len(plan.fix_first) == (0 if is_removed else 1)


def test_the_test_that_replaces_a_failed_one_is_run():
    failed = invocation(project(source("raw"), check("old", "raw")), old="fail")
    owed = debts(failed, incident("raw", "old"), changed=["new"], selected=["new"])

    plan = planned(replace(owed, project=project(source("raw"), check("new", "raw"))))

    assert (outline(plan), plan.fix_first) == ([("test", {"new"})], ())
