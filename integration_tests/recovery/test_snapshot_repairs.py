"""Each kind of damage to a snapshot, all in one table, beside history that must not change."""

from collections import Counter

import pytest

from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import SourceRef
from dbt_rca.recovery.repairer import Unrepairable
from support.failures import check
from support.repairing import Table, at

INPUT = "id integer, plan varchar, updated_at timestamp(6)"
META = "dbt_updated_at timestamp(6), dbt_valid_from timestamp(6), dbt_valid_to timestamp(6)"
CONFIG = {
    "kind": "snapshot",
    "strategy": "timestamp",
    "unique_key": "id",
    "updated_at": "updated_at",
}

# For each key: its versions (plan, from, to), its input row, and the versions that it should have.
CASES = {
    "sound history": (1, [("a", 1, 2), ("b", 2, None)], ("b", 2), [("a", 1, 2), ("b", 2, None)]),
    "a change not yet taken": (2, [("a", 1, None)], ("b", 3), [("a", 1, None)]),
    "a deleted key": (3, [("a", 1, 2), ("b", 2, None)], None, [("a", 1, 2), ("b", 2, None)]),
    "a gap": (4, [("a", 1, 2), ("b", 4, None)], ("b", 4), [("a", 1, 2), ("b", 4, None)]),
    "an exact copy": (5, [("a", 1, None), ("a", 1, None)], ("a", 1), [("a", 1, None)]),
    "a rival": (6, [("a", 1, None), ("x", 1, None)], ("x", 1), [("x", 1, None)]),
    "a withdrawn rival": (7, [("a", 1, None), ("x", 2, None)], ("a", 1), [("a", 1, None)]),
    "left open": (8, [("a", 1, None), ("b", 2, None)], ("b", 2), [("a", 1, 2), ("b", 2, None)]),
    "rolled back": (9, [("a", 1, 2), ("x", 2, None)], ("a", 1), [("a", 1, None)]),
    "corrected in place": (10, [("x", 4, None)], ("a", 4), [("a", 4, None)]),
    "an old untracked change": (16, [("a", 1, None)], ("b", 1), [("a", 1, None)]),
    "undated": (11, [("a", None, None)], ("a", 1), []),
    "an overlap": (12, [("a", 1, 5), ("b", 2, None)], ("b", 2), [("a", 1, 2), ("b", 2, None)]),
    "a bad value": (13, [("a", 1, 2), (None, 2, None)], ("b", 3), [("a", 1, None)]),
    "an old bad value": (
        14,
        [(None, 1, 2), ("b", 2, None)],
        ("b", 2),
        [(None, 1, 2), ("b", 2, None)],
    ),
    "a key that the fault made": (15, [("x", 2, None)], None, []),
    "a null key": (None, [("a", 1, None), ("b", 2, None)], None, []),
}


def versions(key, spans):
    times = ((plan, start and at(start), end and at(end)) for plan, start, end in spans)
    return [(key, plan, start, start, start, end) for plan, start, end in times]


def snapshot(warehouse, cases, **config):
    held = [row for key, spans, _, _ in cases for row in versions(key, spans)]
    given = [(key, row[0], at(row[1])) for key, _, row, _ in cases if row]
    return Table.create(warehouse, (f"{INPUT}, {META}", held), (INPUT, given), **CONFIG | config)


@pytest.fixture(scope="module")
def warehouse(engine, new_project):
    return new_project(engine)


@pytest.fixture(scope="module")
def repaired(warehouse):
    table = snapshot(warehouse, CASES.values())
    table.repair(
        failed=[check("has_plan", "raw", test="not_null", column="plan")],
        refs=(SourceRef(node="raw", values={"id": 15}, rows=1, by_key=True),),
    )
    return table.rows()


@pytest.mark.parametrize("name", CASES)
def test_versions_after_a_repair(repaired, name):
    key, _, _, wanted = CASES[name]

    assert Counter(row for row in repaired.elements() if row[0] == key) == Counter(
        versions(key, wanted)
    )


@pytest.mark.not_on_trino
def test_newer_versions_stay_when_it_is_the_input_that_went_back(warehouse):
    table = snapshot(warehouse, [CASES["rolled back"]])

    assert table.repair(cause=Cause.SNAPSHOT_UPDATED_AT).repair.method == "none"


@pytest.mark.not_on_trino
@pytest.mark.parametrize(
    "cause", [Cause.ROWS_DROPPED, Cause.MISSING_PARENT, Cause.DUPLICATE_IN_SOURCE]
)
def test_a_true_key_that_the_diagnosis_named_keeps_its_versions_when_it_is_gone(warehouse, cause):
    table = snapshot(warehouse, [CASES["a deleted key"], CASES["sound history"]])
    refs = (SourceRef(node="raw", values={"id": 3}, rows=1, by_key=True),)

    assert table.repair(cause=cause, refs=refs).repair.method == "none"


def test_nothing_changes_while_the_input_still_repeats_a_key(warehouse):
    table = snapshot(warehouse, [CASES["a rival"], (6, [], ("a", 1), [])])
    before = table.rows()

    with pytest.raises(Unrepairable, match="1 repeated key"):
        table.repair()
    assert table.rows() == before


def test_renamed_columns_an_end_of_time_and_a_version_that_ends_before_it_starts(warehouse):
    forever = at(30)
    held = [
        (1, "a", at(3), at(2)),
        (1, "b", at(2), forever),
        (2, "a", at(1), forever),
        (2, "a", at(2), forever),
    ]
    table = Table.create(
        warehouse,
        ("id integer, plan varchar, since timestamp(6), until timestamp(6)", held),
        ("id integer, plan varchar", [(1, "b"), (2, "a")]),
        kind="snapshot",
        strategy="check",
        unique_key="id + 1",
        dbt_valid_to_current="timestamp '2026-06-30 00:00:00'",
        snapshot_meta_column_names={"dbt_valid_from": "since", "dbt_valid_to": "until"},
    )

    table.repair()

    assert table.rows() == Counter(
        [(1, "a", at(3), at(3)), (1, "b", at(3), forever), (2, "a", at(1), forever)]
    )
    assert table.repair().repair.method == "none"


# The run failed on the 10th. For each key: its versions, and its input after the mend.
BACK = [("a", 1, 11), ("x", 11, 12), ("a", 12, None)], "a"
BACK_LONG_AGO = [("a", 1, 3), ("x", 3, 5), ("a", 5, None)], "a"
BACK_FROM_TWO = [("a", 1, 11), ("x", 11, 12), ("y", 12, None)], "a"
MOVED_ON = [("a", 1, 11), ("x", 11, None)], "b"
INVENTED = [("x", 11, None)], None
BAD_CODE = {"category": Category.LOGIC, "cause": Cause.JOIN_FAN_OUT, "edited": ["raw"]}


def checked(warehouse, keys, **failure):
    """The versions of each key after a repair, under the check strategy."""
    held = [row for key, (spans, _) in enumerate(keys) for row in versions(key, spans)]
    given = [(key, plan) for key, (_, plan) in enumerate(keys) if plan]
    table = Table.create(
        warehouse,
        (f"id integer, plan varchar, {META}", [(*row[:2], *row[3:]) for row in held]),
        ("id integer, plan varchar", given),
        kind="snapshot",
        strategy="check",
        unique_key="id",
    )
    table.repair(**failure)
    rows = sorted(table.rows().elements(), key=lambda row: row[3])
    return [
        [(plan, start.day, end and end.day) for id_, plan, _, start, end in rows if id_ == key]
        for key in range(len(keys))
    ]


def test_a_named_key_that_is_back_where_it_was_loses_only_the_faults_versions(warehouse):
    keys = [BACK, BACK_LONG_AGO, BACK_FROM_TWO, BACK]
    refs = tuple(SourceRef(node="raw", values={"id": n}, rows=1, by_key=True) for n in range(3))

    assert checked(warehouse, keys, refs=refs) == [
        [("a", 1, None)],
        *(spans for spans, _ in keys[1:]),
    ]


@pytest.mark.not_on_trino
def test_versions_that_faulty_code_made_go_when_its_mend_undoes_most_changes(warehouse):
    after = checked(warehouse, [BACK, INVENTED, MOVED_ON], **BAD_CODE)

    assert after == [[("a", 1, None)], [], MOVED_ON[0]]


@pytest.mark.not_on_trino
@pytest.mark.parametrize(("keys", "failure"), [([BACK, MOVED_ON], BAD_CODE), ([BACK], {})])
def test_a_change_that_went_back_by_itself_is_history(warehouse, keys, failure):
    assert checked(warehouse, keys, **failure) == [spans for spans, _ in keys]
