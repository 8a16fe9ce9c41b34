import pytest

from dbt_rca.diagnose import diagnose
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from support.diagnosing import BY_FILE, verdict
from support.memory import NOW, MemoryWarehouse

DAILY = {"freshness": {"warn_after": {"count": None}, "error_after": {"count": 1, "period": "day"}}}


def stale(**last_days):
    (incident,) = all_stale(["orders"], **last_days)
    return incident


def all_stale(names, **last_days):
    """These failed their freshness check on 10 June. Each table got a file a day until its day."""
    w = MemoryWarehouse()
    for name, day in last_days.items():
        sql = f"""select 'june' || i as file, make_timestamp(2026, 6, i, 5, 0, 0) as loaded_at
            from range(1, {day + 1}) t(i)"""
        w.source(name, sql, config=DAILY, **BY_FILE)
    results = tuple(
        NodeResult(node=w.nodes[name].id, status="error", outcome=Outcome.FAILED, finished_at=NOW)
        for name in names
    )
    run = Run(status=Status.FAILED, results=results, finished_at=NOW)
    diagnosis = diagnose(RunContext(project=w.project, run=run, reader=w, compiler=w))
    assert diagnosis.notes == ()
    return diagnosis.incidents


def test_the_last_file_is_named_but_not_blamed():
    found = stale(orders=7)
    assert verdict(found) == ("missing-data", "raw.orders", "proven")
    assert found.because == ("its last rows came from june7 (loaded 2026-06-07 05:00 UTC)",)
    assert found.source_refs == ()
    assert found.timeline.began.day == 8
    assert [point.value for point in found.metric.points] == [1] * 7 + [0] * 3


@pytest.mark.parametrize(("day", "is_cleared"), [(10, True), (7, False)])
def test_other_tables_of_the_source_show_whether_its_loader_runs(day, is_cleared):
    found = stale(orders=7, payments=day)
    assert bool(found.ruled_out) == is_cleared
    assert ("got nothing newer either" in found.because[-1]) != is_cleared


def test_a_source_that_is_fresh_by_now_is_not_proven_stale():
    found = stale(orders=10)
    assert found.confidence == "likely"
    assert "loaded since the check" in found.because[-1]


def test_an_empty_source_has_no_last_file():
    found = stale(orders=0)
    assert (found.cause, found.metric) == ("missing-data", None)


@pytest.mark.parametrize(("day", "expected"), [(7, [2]), (10, [1, 1])])
def test_a_loader_that_stopped_is_one_incident(day, expected):
    found = all_stale(["orders", "payments"], orders=7, payments=7, refunds=day)
    assert [len(one.began_in) for one in found] == expected
