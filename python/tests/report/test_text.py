import io
import re
from itertools import pairwise

import pytest
from msgspec.structs import replace

from dbt_rca.domain.causes import Cause
from dbt_rca.domain.incident import Impact, SourceRef
from dbt_rca.domain.locks import LockState
from dbt_rca.domain.plan import RowCounts
from dbt_rca.domain.report import Report, RunSummary
from dbt_rca.domain.run import Status
from dbt_rca.report import Context, render, show
from support.sample_reports import (
    CONTEXT,
    DASHBOARD,
    DOCUMENTS,
    GREEN,
    LOST_CONNECTION,
    PLAN,
    REDELIVERY,
    TRACE,
    VOLUME_DROP,
    failed,
    many_failures,
    model,
    poisoned,
    project_of,
)

STYLES = re.compile(r"\x1b\[[\d;]*m")
BRIEF, VERBOSE = Context(), replace(CONTEXT, verbose=True)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def terminal_of_60_columns(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "60")


def shown(document, file, context=BRIEF):
    show(document, context, file)
    return file.getvalue()


def test_an_incident_reads_from_symptom_to_next_step():
    incident = replace(REDELIVERY, because=REDELIVERY.because[:1], source_refs=())
    assert render(failed(incident), "text", VERBOSE).splitlines() == [
        "✗ 1 incident behind 4 failures and 11 skips                            data · proven",
        "",
        "  fct_orders has 312 duplicated order_id",
        "    because raw.orders holds each of them twice",
        "",
        "  Origin     raw.orders · column order_id",
        "  Seen in    unique_fct_orders_order_id",
        "  Ruled out  join fan-out (3 joins checked) · code change (none since the last good run)",
        "  Wrong now  fct_orders and daily_revenue → Revenue dashboard (Finance)",
        "  Stale      region_summary_0, region_summary_1, region_summary_2, region_summary_3"
        " and 5 more",
        "  Also       No test checks order_id in raw.orders",
        "  Next       Keep the newest row per key, or remove the file (runbook: redelivered-batch)",
        "  Then       dbt-rca resume --job nightly --unlock --reason 'what you fixed'"
        "    rebuilds 11 of 212 nodes and repairs order_events",
    ]


@pytest.mark.parametrize("columns", [80, 110])
def test_an_incident_fits_12_lines_and_keeps_what_matters(columns, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    steps = tuple(f"step {number} passes them on" for number in range(9))
    incident = replace(REDELIVERY, because=(*steps, REDELIVERY.because[-1]))
    text = STYLES.sub("", shown(failed(incident), Terminal(), CONTEXT))
    assert len(text.splitlines()) == 12
    for kept in (
        "312 duplicated",
        "orders_0601_fix.csv",
        "Wrong now",
        "dbt-rca resume",
        "--verbose",
    ):
        assert kept in text
    assert ("step 8" in text, "Ruled out" in text) == (False, False)
    whole = render(failed(incident), "text", VERBOSE)
    assert ("step 8" in whole, "Ruled out" in whole, "--verbose" in whole) == (True, True, False)


def test_a_short_incident_is_told_whole():
    assert "--verbose" not in render(failed(LOST_CONNECTION), "text")


def test_a_plan_keeps_its_commands_for_verbose_and_the_other_formats():
    command = PLAN.steps[0].command
    assert command not in render(PLAN, "text")
    assert command in render(PLAN, "markdown")


def test_a_resume_takes_over_only_a_lock_that_was_kept():
    for lock in (None, replace(PLAN.lock, state=LockState.RUNNING)):
        assert render(replace(PLAN, lock=lock), "text").startswith(
            "dbt-rca resume --job nightly rebuilds"
        )


def test_an_exposure_stands_beside_the_models_that_it_reads():
    impact = Impact(
        wrong=(model("fct_orders"),), stale=(model("daily_revenue"),), exposures=(DASHBOARD,)
    )
    lines = render(failed(replace(REDELIVERY, impact=impact)), "text", CONTEXT).splitlines()
    assert "  Wrong now  fct_orders" in lines
    assert "  Stale      daily_revenue → Revenue dashboard (Finance)" in lines


def test_an_exposure_reads_wrong_data_through_a_metric():
    chain = [model("fct_orders"), "semantic_model.shop.orders", "metric.shop.sales", DASHBOARD.node]
    project = project_of({chain[0]: [], **{child: [parent] for parent, child in pairwise(chain)}})
    impact = Impact(wrong=(chain[0],), stale=(model("other"),), exposures=(DASHBOARD,))
    text = render(failed(replace(REDELIVERY, impact=impact)), "text", Context(project=project))
    assert "  Wrong now  fct_orders → Revenue dashboard (Finance)" in text.splitlines()


def test_an_empty_selection_is_not_a_search_for_a_cause():
    assert render(Report(status=Status.WARNED), "text") == "! Warned: nothing was verified\n"


def test_a_green_run_is_one_line_even_with_notes():
    assert render(GREEN, "text") == "✓ No incidents: 212 nodes passed\n"
    noted = shown(replace(GREEN, notes=("History was not saved:\ndisk full " * 5,)), Terminal())
    assert noted.count("\n") == 1
    assert "disk full" in noted


@pytest.mark.parametrize("status", [Status.FAILED, Status.WARNED, Status.DID_NOT_RUN])
def test_a_run_that_did_not_pass_never_reads_as_green(status):
    assert not re.search("✓|No incidents", render(Report(status=status), "text"))


@pytest.mark.parametrize("spelled", [str, str.title])
def test_the_error_of_a_run_is_shown_once(spelled):
    run = RunSummary(error=spelled(LOST_CONNECTION.because[0]))
    for incidents in [(), (LOST_CONNECTION,)]:
        text = render(failed(*incidents, status=Status.DID_NOT_RUN, run=run), "text")
        assert text.startswith("✗ Did not run")
        assert text.lower().count("connection refused") == 1


def test_errors_come_before_warnings():
    text = render(failed(VOLUME_DROP, REDELIVERY), "text")
    assert text.index(REDELIVERY.statement) < text.index(VOLUME_DROP.statement)


def test_two_hundred_incidents_stay_short_and_say_what_was_left_out():
    text = render(many_failures(200), "text")
    assert len(text.splitlines()) < 110
    assert text.count("duplicated order_id") == 25
    assert "And 175 more" in text


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_pipe_gets_plain_unwrapped_text(name):
    assert shown(DOCUMENTS[name], io.StringIO()) == render(DOCUMENTS[name], "text")


def test_a_terminal_gets_colour_and_lines_that_fit():
    output = shown(DOCUMENTS["failed"], Terminal())
    assert STYLES.search(output)
    assert max(map(len, STYLES.sub("", output).splitlines())) <= 60


def test_a_narrow_terminal_loses_no_value_and_breaks_no_command():
    text = STYLES.sub("", shown(TRACE, Terminal()))
    assert "orders_0601_fix.csv" in text
    assert PLAN.steps[0].command in STYLES.sub("", shown(PLAN, Terminal(), VERBOSE))


def test_long_queries_are_folded_away():
    text = render(TRACE, "text")
    assert TRACE.sources[0].sql not in text
    assert "--verbose" in text
    assert TRACE.sources[0].sql.splitlines()[0] in render(TRACE, "text", VERBOSE)
    assert TRACE.sources[0].sql in render(TRACE, "markdown")


@pytest.mark.parametrize("name", sorted(DOCUMENTS.keys() - {"green"}))
@pytest.mark.parametrize("file", [Terminal, io.StringIO])
@pytest.mark.parametrize("verbose", [False, True])
def test_data_cannot_drive_a_terminal_or_a_ci_runner(name, file, verbose):
    text = STYLES.sub("", shown(poisoned(DOCUMENTS[name]), file(), Context(verbose=verbose)))
    assert "[red]x[/nope]" in text
    assert "\\x1b[2J" in text
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", text)
    assert not re.search(r"^\s*::error::|##\[", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("cause", "column", "rows"),
    [
        (Cause.DUPLICATE_LOOKUP_ROW, "order_id", "2 of 3 rows"),
        (Cause.DUPLICATE_LOOKUP_ROW, "line", "3 rows"),
        (Cause.NULL_IN_SOURCE, "order_id", "3 rows"),
    ],
)
def test_of_a_repeated_key_one_row_is_not_at_fault(cause, column, rows):
    ref = SourceRef(node=REDELIVERY.origin.node, values={"order_id": 7}, rows=3, by_key=True)
    origin = replace(REDELIVERY.origin, column=column)
    incident = replace(REDELIVERY, cause=cause, origin=origin, source_refs=(ref,))
    assert f"order_id = 7 ({rows})" in render(failed(incident), "text", VERBOSE)


def test_the_command_that_holds_rows_has_a_real_reason():
    assert "--reason redelivered-batch" in render(failed(REDELIVERY), "text", VERBOSE)


def test_a_plan_shows_only_the_counts_that_are_not_zero():
    build, repair = PLAN.steps
    rows = {model("fct_orders"): RowCounts(removed=312), model("untouched"): RowCounts()}
    steps = replace(build, rows=rows), replace(repair, rows={model("order_events"): RowCounts()})
    text = render(replace(PLAN, steps=steps), "text", CONTEXT)
    assert "fct_orders  312 removed\n" in text
    assert "untouched" not in text
    assert "no row changes in order_events." in text
