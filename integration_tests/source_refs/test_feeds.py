"""The example project over two nights and a rerun, and the queries that its doc page shows."""

import json
import re
from datetime import datetime
from decimal import Decimal
from types import SimpleNamespace

import pytest

from support.projects import REPOSITORY

pytestmark = pytest.mark.slow_on_trino

EXAMPLE = REPOSITORY / "integration_tests" / "feeds"
MODELS = [path.stem for path in (EXAMPLE / "models").rglob("*.sql")]
TABLES = [*MODELS, "rca_batch_ledger", "rca_metric_history"]
NIGHT_1, NIGHT_2 = datetime(2024, 6, 2, 2), datetime(2024, 6, 3, 2)
FIRST, RESENT = "2024-06-02 01:00:00.000000", "2024-06-02 15:00:00.000000"


def deliver(project, night):
    script = (EXAMPLE / "deliveries" / f"night_{night}.sql").read_text(encoding="utf-8")
    project.db.execute(*script.rstrip().removesuffix(";").split(";"))


def dbt_at(project, now, *args):
    project.dbt(*args, "--vars", json.dumps({"rca_now": str(now)}), exits=0)


def contents(project):
    return {
        table: sorted(project.db.execute(f"select * from {{schema}}.{table}"), key=repr)
        for table in TABLES
    }


def places(document):
    return [(*ref["values"].values(), ref["superseded"]) for ref in json.loads(document)["refs"]]


def pick(rows, *columns, **where):
    chosen = [row for row in rows if where.items() <= row.items()]
    return sorted(tuple(row[column] for column in columns) for row in chosen)


@pytest.fixture(scope="module")
def feeds(engine, new_project):
    project = new_project(engine, copy_of=EXAMPLE, with_package=True)
    deliver(project, 1)
    dbt_at(project, NIGHT_1, "build", "--warn-error")
    deliver(project, 2)
    dbt_at(project, NIGHT_2, "build")
    tables = contents(project)

    # Before the rerun the stream stalls, and the loader purges a row that the ledger has counted.
    project.db.execute("delete from {schema}.order_events where kafka_offset = 9")
    dbt_at(project, NIGHT_2.replace(minute=2), "build")
    return SimpleNamespace(project=project, tables=tables, rerun=contents(project))


def documented_query(project, engine):
    page = (REPOSITORY / "integration_tests" / "feeds" / "README.md").read_text(encoding="utf-8")
    [sql] = re.findall(rf"```sql\n-- {engine}\n(.*?)```", page, re.DOTALL | re.IGNORECASE)
    return project.db.execute(sql.replace("analytics.", "{schema}."))


def test_a_rerun_changes_no_row(feeds):
    assert all(feeds.tables.values())
    assert feeds.rerun == feeds.tables


def test_a_stream_that_is_three_minutes_old_warns(feeds):
    results = feeds.project.artifact("run_results.json")["results"]
    [warning] = [result for result in results if result["status"] not in ("pass", "success")]
    assert (warning["unique_id"].split(".")[2], warning["status"]) == ("events_are_fresh", "warn")


def test_late_corrected_and_wider_files_are_loaded(feeds):
    assert pick(feeds.tables["fct_orders"], "order_id", "amount", "country", "events") == [
        (1, 10, "DE", 1),
        (2, 20, "ES", 2),
        (4, 5, "DE", 0),
        (5, Decimal("7.5"), None, 0),
    ]
    raw = feeds.tables["raw_partner_orders"]
    assert pick(raw, "order_id", coupon="JUNE") == [(5,)]
    assert pick(raw, "order_id", rca_loaded_at=NIGHT_1) == [(1,), (2,), (3,)]
    assert pick(raw, "order_id", rca_loaded_at=NIGHT_2) == [(1,), (2,), (3,), (4,), (5,)]


def test_a_new_column_leaves_the_hash_of_unchanged_rows(feeds):
    raw = feeds.tables["raw_partner_orders"]
    assert [len(set(pick(raw, "rca_row_hash", order_id=key))) for key in (1, 2)] == [1, 2]


def test_redelivered_events_count_once(feeds):
    assert pick(feeds.tables["raw_order_events"], "rca_offset") == [(4,), (5,), (9,), (10,)]
    [(refs,)] = pick(feeds.tables["stg_order_events"], "rca_refs", event_id="e1")
    assert places(refs) == [("orders", "0", "10", False), ("orders", "0", "9", True)]


def test_references_pass_a_union_and_are_cut_in_an_aggregate(feeds):
    [(refs,)] = pick(feeds.tables["customer_activity"], "rca_refs", customer_id=1)
    assert [place[0] for place in places(refs)] == [
        *("crm_0603.parquet", "crm_0602.parquet"),
        *("orders_0531.csv", "orders_0601.csv", "orders_0601.csv"),
    ]
    days = pick(feeds.tables["daily_revenue"], "order_date", "rca_refs")
    sizes = [(len(places(refs)), json.loads(refs)["truncated"]) for _, refs in days]
    assert sizes == [(3, False), (5, True), (1, False)]


def test_the_ledger_counts_each_batch(feeds):
    columns = "batch", "row_count", "duplicate_rows", "first_seen_at", "last_seen_at"
    rows = pick(feeds.tables["rca_batch_ledger"], *columns, format_version=1)
    ledger = {tuple(json.loads(batch).values()): tuple(rest) for batch, *rest in rows}
    assert len(ledger) == len(rows) == 8
    assert ledger["orders_0601.csv", FIRST] == (3, 0, NIGHT_1, NIGHT_1)
    assert ledger["orders_0601.csv", RESENT] == (3, 3, NIGHT_2, NIGHT_2)
    assert ledger[("crm_0603.parquet",)] == (2, 0, NIGHT_2, NIGHT_2)
    first, last = datetime(2024, 6, 2, 1, 59, 5), datetime(2024, 6, 3, 1, 59, 5)
    assert ledger["orders", "1"] == (3, 1, first, last)


def test_the_history_gains_a_row_only_when_a_value_changes(feeds):
    history = feeds.tables["rca_metric_history"]
    columns = "metric", "revision", "metric_value", "measured_at"
    assert pick(history, *columns, period_start=datetime(2024, 6, 1), format_version=1) == [
        ("revenue", 1, 2010, NIGHT_1),
        ("revenue", 2, 30, NIGHT_2),
        ("row_count", 1, 2, NIGHT_1),
    ]
    assert pick(history, "period_start", "metric_value", node="model.feeds.stg_customers") == [
        (datetime(2024, 6, 2), 2),
        (datetime(2024, 6, 3), 2),
    ]


def test_where_did_this_row_come_from(feeds, engine):
    found = {
        (row["node"].split(".")[-1], row["superseded"], *sorted(json.loads(row["place"]).values()))
        for row in documented_query(feeds.project, engine)
    }
    assert found == {
        ("partner_orders", "false", "2", RESENT, "orders_0601.csv"),
        ("partner_orders", "true", "2", FIRST, "orders_0601.csv"),
        ("crm_customers", "false", "2024-06-03 00:30:00.000000", "crm_0603.parquet"),
        ("crm_customers", "true", "2024-06-02 00:30:00.000000", "crm_0602.parquet"),
        ("order_events", "false", "1", "4", "orders"),
        ("order_events", "false", "1", "5", "orders"),
    }


def test_why_is_my_input_not_in_the_output(feeds):
    feeds.project.db.execute(
        "insert into {schema}.partner_orders (order_id, file_path, file_modified_at, line_number)"
        " values (6, 'orders_0603.csv', timestamp '2024-06-04 01:00:00', 1)"
    )
    rows = documented_query(feeds.project, "any engine")
    lost = "superseded: later rca_file_modified_at"
    assert pick(rows, "order_id", "verdict") == [
        (2, "present"),
        (2, lost),
        (3, "dropped after staging"),
        (3, lost),
        (6, "not loaded yet"),
    ]
    [(winner,)] = pick(rows, "rca_superseded_by", order_id=2, verdict=lost)
    assert places(winner) == [("orders_0601.csv", RESENT, "2", False)]
