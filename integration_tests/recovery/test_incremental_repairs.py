"""Which rows a repair removes, adds and keeps, on each engine."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from dbt_rca.domain.incident import SourceRef
from dbt_rca.recovery.repairer import Unrepairable
from support.failures import check
from support.repairing import Table, at

FILTERED = "{% if is_incremental() %} where loaded_at > (select max(loaded_at) from x) {% endif %}"
COLUMNS = "id integer, amount integer, file varchar, loaded_at timestamp(6)"
OLD = [(1, 10, "a.csv", at(1)), (2, 20, "a.csv", at(1))]
MIDDLE = [(3, 30, "b.csv", at(2)), (4, None, "b.csv", at(2))]
NEW = [(5, 50, "c.csv", at(3)), (6, 60, "c.csv", at(3))]
CLEAN = [*OLD, *MIDDLE, *NEW]
BAD_FILE = SourceRef(node="raw", values={"file": "it's bad.csv", "batch": 7}, rows=1)


@pytest.fixture(scope="module")
def warehouse(engine, new_project):
    return new_project(engine)


@pytest.fixture
def table(warehouse):
    def create(held, source, columns=COLUMNS, **config):
        usual = {"materialized": "incremental", "raw_code": FILTERED}
        return Table.create(warehouse, (columns, held), (columns, source), **usual | config)

    return create


def test_doubled_wrong_and_missing_rows_are_put_right_after_a_copy(table):
    held = [*OLD, OLD[0], (3, 3000, "b.csv", at(2)), *NEW]
    events = table(held, CLEAN, unique_key="id")

    repair = events.repair().repair

    assert events.rows() == Counter(CLEAN)
    assert (repair.method, repair.removed, repair.added, repair.kept) == ("rows", 2, 2, 0)
    assert [name.partition("__")[2][:8] for name in events.others()] == ["rca_copy"]
    events.db.execute(*(statement.removesuffix(";") for statement in repair.restore.splitlines()))
    assert events.rows() == Counter(held)


@pytest.mark.not_on_trino
def test_a_table_that_is_right_is_neither_copied_nor_changed(table):
    events = table(CLEAN, CLEAN)

    assert events.repair().repair.method == "none"
    assert events.others() == []


def test_a_repair_does_not_bring_in_duplicates_that_a_test_forbids(table):
    events = table(CLEAN, [*CLEAN, NEW[0]], unique_key="id")

    with pytest.raises(Unrepairable, match="1 repeated key"):
        events.repair(failed=[check("unique_id", "held", column="id")])

    assert (events.rows(), events.others()) == (Counter(CLEAN), [])


@pytest.mark.not_on_trino
@pytest.mark.parametrize(
    ("added", "test"),
    [
        ([NEW[0]], check("has_id", "held", test="not_null")),
        ([NEW[0]], replace(check("unique_id", "held"), config={"severity": "WARN"})),
        ([(None, 70, "d.csv", at(4))] * 2, check("unique_id", "held")),
    ],
)
def test_repeats_that_fail_no_build_are_repaired_in(table, added, test):
    events = table(CLEAN, [*CLEAN, *added], unique_key="id")

    events.repair(failed=[test])

    assert events.rows() == Counter([*CLEAN, *added])


def test_purged_history_stays_while_the_last_loads_bad_rows_go(table):
    events = table([*CLEAN, (7, -1, "d.csv", at(3, 5))], [*MIDDLE, *NEW])

    repair = events.repair().repair

    assert events.rows() == Counter(CLEAN)
    assert (repair.removed, repair.kept) == (1, 2)
    assert "--allow-loss" in repair.summary


@pytest.mark.not_on_trino
def test_a_row_deleted_from_the_middle_of_the_source_is_history(table):
    events = table(CLEAN, [*OLD, MIDDLE[0], *NEW])

    assert events.repair().repair.kept == 1
    assert events.rows() == Counter(CLEAN)


@pytest.mark.not_on_trino
def test_allow_loss_leaves_what_a_rebuild_would(table):
    events = table(CLEAN, NEW, full_refresh=False)

    events.repair(allow_loss=True)

    assert events.rows() == Counter(NEW)


@pytest.mark.not_on_trino
def test_only_the_named_files_rows_go_when_the_diagnosis_names_one(table):
    events = table([*CLEAN, (9, 1, "it's bad.csv", at(2))], CLEAN[:-1])

    events.repair(refs=(BAD_FILE,))

    assert events.rows() == Counter(CLEAN)


@pytest.mark.not_on_trino
def test_a_row_that_broke_a_failed_test_goes_unless_it_is_older_than_the_source(table):
    ancient = (0, None, "z.csv", at(1) - timedelta(days=90))
    events = table([ancient, *CLEAN], [*OLD, MIDDLE[0], *NEW])

    events.repair(failed=[check("has_amount", "raw", test="not_null", column="amount")])

    assert events.rows() == Counter([ancient, *OLD, MIDDLE[0], *NEW])


@pytest.mark.not_on_trino
def test_a_table_built_by_the_failed_run_shows_which_rows_the_mend_took(table):
    events = table(CLEAN, [*OLD, *NEW])

    events.repair(witness=(COLUMNS, [*OLD, MIDDLE[0], *NEW]))

    assert events.rows() == Counter([*OLD, MIDDLE[1], *NEW])


@pytest.mark.not_on_trino
def test_an_emptied_source_takes_nothing_with_it(table):
    events = table(CLEAN, [])

    assert events.repair().repair.kept == 6
    assert events.rows() == Counter(CLEAN)


def test_after_a_kill_only_copies_go(table):
    events = table([*CLEAN, NEW[0]], CLEAN[:-1])

    events.repair(killed=True)

    assert events.rows() == Counter(CLEAN)


@pytest.mark.not_on_trino
def test_earlier_versions_in_a_log_are_history(table):
    log = [(1, 10, "a.csv", at(3)), (1, 11, "b.csv", at(3, 2)), (2, 20, "a.csv", at(3))]
    events = table([*log, (2, 999, "bad.csv", at(3, 4))], log[1:])

    events.repair()

    assert events.rows() == Counter(log)


@pytest.mark.not_on_trino
def test_other_slices_stay_when_a_var_chose_one(table):
    held = [*CLEAN, (7, -1, "b.csv", at(2))]
    events = table(held, CLEAN, unique_key="id", raw_code="""where file = '{{ var("file") }}'""")

    events.repair("select * from {raw} where file = 'b.csv'", variables={"file": "b.csv"})

    assert events.rows() == Counter(CLEAN)


@pytest.mark.not_on_trino
def test_a_total_whose_period_was_partly_purged_is_not_replaced(table, warehouse):
    held = [(at(1), 30), (at(2), 70), (at(3), 999)]
    totals = Table.create(
        warehouse,
        ("loaded_at timestamp(6), total bigint", held),
        (COLUMNS, [MIDDLE[0], *NEW]),
        materialized="incremental",
        unique_key="loaded_at",
    )

    totals.repair("select loaded_at, cast(sum(amount) as bigint) as total from {raw} group by 1")

    assert totals.rows() == Counter([(at(1), 30), (at(2), 70), (at(3), 110)])


@pytest.mark.not_on_trino
def test_a_column_that_changes_in_every_run_is_not_compared(warehouse):
    held = [(*row, at(9)) for row in (*CLEAN, NEW[0])]
    events = Table.create(
        warehouse,
        (f"{COLUMNS}, built_at timestamp(6)", held),
        (COLUMNS, CLEAN),
        materialized="incremental",
        raw_code=FILTERED,
    )

    sql = "select *, cast(current_timestamp as timestamp(6)) as built_at from {raw}"
    assert events.repair(sql).repair.removed == 1
    assert Counter(row[:4] for row in events.rows().elements()) == Counter(CLEAN)
    assert sum(row[4] == at(9) for row in events.rows()) == 5


@pytest.mark.parametrize("committed", [True, False])
def test_a_daily_copy_of_its_source_is_appended_once_and_keeps_earlier_days(warehouse, committed):
    earlier, tonight = [(1, at(8)), (1, at(9))], [(1, at(10, 3)), (1, at(11, 3))]
    stock = Table.create(
        warehouse,
        ("id integer, taken_at timestamp(6)", earlier + tonight * committed),
        ("id integer", [(1,)]),
        materialized="incremental",
    )

    sql = "select id, cast(current_timestamp as timestamp(6)) as taken_at from {raw}"
    stock.repair(sql, killed=True)

    assert stock.rows().total() == (4 if committed else 3)
    assert set(earlier) < stock.rows().keys()


def test_new_columns_call_for_a_refresh_which_is_refused_if_it_would_lose_history(table):
    widened = "select *, amount * 2 as doubled from {raw}"
    whole, purged = table(CLEAN, CLEAN), table(CLEAN, NEW)

    outcome = whole.repair(widened)
    assert (outcome.repair.method, list(outcome.reruns)) == ("full_refresh", [None])
    with pytest.raises(Unrepairable, match=r"holds 4 rows that its SQL lacks.*--allow-loss"):
        purged.repair(widened)
    assert (purged.rows(), purged.others()) == (Counter(CLEAN), [])
    assert purged.repair(widened, allow_loss=True).repair.copy


@pytest.mark.not_on_trino
def test_a_model_that_forbids_a_refresh_is_not_dropped(table):
    events = table(CLEAN, CLEAN, full_refresh=False)

    with pytest.raises(Unrepairable, match="full_refresh: false"):
        events.repair("select id from {raw}")
    assert events.rows() == Counter(CLEAN)


def test_only_the_microbatches_that_differ_are_rerun(table):
    config = {"event_time": "loaded_at", "batch_size": "day", "begin": "2026-06-01"}
    events = table([*CLEAN, MIDDLE[0]], CLEAN, incremental_strategy="microbatch", **config)

    [window] = events.repair().reruns

    assert (window.start, window.end) == (at(2).replace(tzinfo=UTC), at(3).replace(tzinfo=UTC))
    assert events.rows() == Counter([*OLD, MIDDLE[1], *NEW])


@pytest.mark.not_on_trino
def test_a_microbatch_that_holds_history_is_patched_instead(table):
    config = {"event_time": "loaded_at", "batch_size": "day", "begin": "2026-06-01"}
    source = [*OLD, MIDDLE[0], *NEW]
    events = table([*CLEAN, MIDDLE[0]], source, incremental_strategy="microbatch", **config)

    assert not events.repair().reruns
    assert events.rows() == Counter(CLEAN)


def test_copies_go_only_when_both_old_and_outnumbered(table):
    events = table([*CLEAN, NEW[0]], CLEAN)
    days_ago = (40, 30, 20, 2, 1)
    stamps = [f"{datetime.now(UTC) - timedelta(days):%Y%m%d_%H%M%S_%f}" for days in days_ago]
    names = [f"{events.name}__rca_copy_{stamp}" for stamp in (*stamps, "mine")]
    left_by_a_kill = f"{events.name}__rca_work_{stamps[0]}"
    creating = (f"create table {{schema}}.{n} as select 1 as x" for n in (*names, left_by_a_kill))
    events.db.execute(*creating)

    events.repair()

    assert set(events.others()) > set(names[3:])
    assert len(events.others()) == 4


def test_odd_names_and_nested_values_are_compared_like_any_other(warehouse, engine):
    nested = {"duckdb": "integer[]", "postgres": "json", "trino": "array(integer)"}[engine]
    columns = f'"order" integer, "Total Due" double precision, tags {nested}'
    rows = [(1, 0.5, None), (2, None, None)]
    orders = Table.create(
        warehouse, (columns, rows * 2), (columns, rows), materialized="incremental"
    )

    orders.repair()

    assert orders.rows() == Counter(rows)


@pytest.mark.not_on_trino
@pytest.mark.parametrize(("loaded", "left"), [(OLD, [*OLD, *MIDDLE]), (CLEAN[:3], CLEAN[:3])])
def test_a_half_loaded_source_does_not_take_the_rows_before_the_fault(table, loaded, left):
    events = table(CLEAN, loaded, unique_key="id")

    events.repair(refs=(SourceRef(node="raw", values={"id": 6}, rows=1, by_key=True),))

    assert events.rows() == Counter(left)
