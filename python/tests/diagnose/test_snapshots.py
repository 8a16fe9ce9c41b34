import pytest

from dbt_rca.diagnose.candidates.candidate import Trail
from dbt_rca.diagnose.snapshots import snapshot_fault
from support.diagnosing import BY_FILE, incidents, only, refs, verdict
from support.memory import MemoryWarehouse

CURRENT_TWICE = (
    "select id from {history} where dbt_valid_to is null group by id having count(*) > 1"
)
OUT_OF_DATE = """select s.id from {suppliers} s join {history} h
    on s.id = h.id and h.dbt_valid_to is null where s.days <> h.days"""
COPY = "insert into {history} select * from {history} where "


def snapshot(*changes, open_end="null", sql="select * from {suppliers}", **config):
    """Twelve suppliers, three to a daily file, each with one version."""
    w = MemoryWarehouse()
    w.source(
        "suppliers",
        """select i as id, 30 as days,
            timestamp '2026-06-01' + to_days((i // 3)::int) as updated_at,
            'day' || (i // 3) as file, updated_at as loaded_at from range(12) t(i)""",
        **BY_FILE,
    )
    w.source("terms", "select i as id, 'net' as terms from range(12) t(i)")
    usual = {"unique_key": "id", "strategy": "timestamp", "updated_at": "updated_at"}
    w.model("history", sql, "snapshot", config=usual | config)
    w.execute(f"""create or replace table {{history}} as select *, id::text as dbt_scd_id,
        updated_at as dbt_updated_at, updated_at as dbt_valid_from,
        ({open_end})::timestamp as dbt_valid_to from {{history}}""")
    for change in changes:
        w.execute(change)
    return w


def causes(w):
    return [found.cause for found in snapshot_fault(w.tracer(), w.nodes["history"], Trail())]


def changed(updated_at):
    return (
        f"update {{suppliers}} set days = 60, file = 'new', updated_at = {updated_at} where id = 4"
    )


@pytest.mark.parametrize(
    ("updated_at", "confidence"),
    [("null", "proven"), ("'2025-01-01'", "proven"), ("updated_at", "likely")],
)
def test_a_change_whose_time_does_not_move_on_is_traced_to_its_file(updated_at, confidence):
    w = snapshot(changed(updated_at))
    w.singular("is_current", OUT_OF_DATE)
    found = only(w)
    assert verdict(found) == ("snapshot-updated-at", "raw.suppliers", confidence)
    assert (found.origin.column, refs(found)) == ("updated_at", {("new",): 1})
    assert only(w, last_good=w.project).confidence == "proven"


def test_a_change_that_waits_for_the_next_run_is_no_fault():
    assert causes(snapshot(changed("'2026-06-09'"))) == []


def test_an_old_time_is_no_fault_while_nothing_else_changed():
    assert causes(snapshot("update {suppliers} set updated_at = null, file = 'again'")) == []


def test_the_check_strategy_does_not_care_for_the_time():
    assert causes(snapshot(changed("null"), strategy="check")) == []


def test_a_joined_table_that_changes_without_the_time_is_the_snapshots_fault():
    sql = "select s.*, t.terms from {suppliers} s join {terms} t on t.id = s.id"
    w = snapshot("update {terms} set terms = 'cash' where id = 1", sql=sql)
    (found,) = snapshot_fault(w.tracer(), w.nodes["history"], Trail())
    assert (found.cause, found.category) == ("snapshot-updated-at", "logic")
    assert found.origin.node == "snapshot.shop.history"


def test_copies_that_the_input_still_has_are_the_inputs_fault():
    w = snapshot("insert into {suppliers} select * from {suppliers} where id = 4", COPY + "id = 4")
    assert causes(w) == ["duplicate-in-source"]


def test_null_keys_are_the_inputs_fault():
    w = snapshot("update {suppliers} set id = null where id < 2")
    w.execute("update {history} set id = null where id < 2")
    assert causes(w) == ["null-in-source"]


def test_damage_is_found_beside_a_fault_in_the_input():
    w = snapshot("insert into {suppliers} select * from {suppliers} where id = 4", COPY + "id = 9")
    assert causes(w) == ["duplicate-in-source", "snapshot-damaged"]


@pytest.mark.parametrize(
    ("copied", "expected"),
    [
        ("id = 4", ("snapshot-damaged", "history", "proven")),
        ("id in (2, 10)", ("snapshot-damaged", "history", "proven")),
        ("id >= 9", ("overlapping-runs", "history", "likely")),
    ],
)
def test_only_a_whole_run_written_twice_looks_like_overlapping_runs(copied, expected):
    w = snapshot(COPY + copied)
    w.singular("one_current", CURRENT_TWICE)
    (found,) = incidents(w)
    assert verdict(found) == expected
    assert found.source_refs == ()


def earlier_version(start, end):
    return f"""insert into {{history}} by name select 0 as id, 15 as days,
        {start}::timestamp as dbt_valid_from, {end}::timestamp as dbt_valid_to"""


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("'2026-05-01'", "'2026-06-01'", []),
        ("'2026-05-01'", "'2026-06-02'", ["snapshot-damaged"]),
        ("'2026-05-01'", "'2026-04-01'", ["snapshot-damaged"]),
        ("null", "'2026-06-01'", ["snapshot-damaged"]),
    ],
)
def test_versions_must_follow_one_another(start, end, expected):
    assert causes(snapshot(earlier_version(start, end))) == expected


def test_a_far_date_may_mark_the_current_version():
    far = {"open_end": "'9999-12-31'", "dbt_valid_to_current": "cast('9999-12-31' as timestamp)"}
    assert causes(snapshot(**far)) == []
    assert causes(snapshot(changed("null"), **far)) == ["snapshot-updated-at"]


def test_the_key_may_be_an_expression():
    assert causes(snapshot(COPY + "id = 4", unique_key="'s-' || id")) == ["snapshot-damaged"]


@pytest.mark.parametrize(
    ("watched", "expected"), [(["updated_at"], ["bad-configuration"]), (["DAYS"], []), ("all", [])]
)
def test_a_change_is_missed_only_in_a_column_that_is_not_watched(watched, expected):
    assert causes(snapshot(changed("updated_at"), strategy="check", check_cols=watched)) == expected


@pytest.mark.parametrize(
    ("setting", "expected"), [(None, ["bad-configuration"]), ("invalidate", [])]
)
def test_a_deleted_row_stays_current_only_where_deletes_are_ignored(setting, expected):
    assert (
        causes(snapshot("delete from {suppliers} where id = 4", hard_deletes=setting)) == expected
    )
