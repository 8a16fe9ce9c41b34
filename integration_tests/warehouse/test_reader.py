"""The reader's promises, on each engine."""

import re
import threading
import time
from datetime import date
from decimal import Decimal

import pytest

from dbt_rca.domain.reading import Budget, BudgetSpent, ConnectionLost, QueryFailed
from dbt_rca.warehouse import engines
from dbt_rca.warehouse.connection import EngineError
from dbt_rca.warehouse.engines.driver import Result
from support.clouds import journal
from support.reading import reader_of

pytestmark = pytest.mark.conformance

ENDLESS = {
    "duckdb": "select sum(hash(a.range + b.range)) from range(9000000) a, range(9000000) b",
    "postgres": "select pg_sleep(600)",
    "trino": "select sum(a * b % (c + 1)) from unnest(sequence(1, 9999)) a(a),"
    " unnest(sequence(1, 9999)) b(b), unnest(sequence(1, 9999)) c(c)",
    "spark": "select sum(hash(id)) from range(9000000000000)",
    "snowflake": "select sum(seq8()) from table(generator(rowcount => 9000000000000))",
    "bigquery": "select 1",  # Its stand-in ends no job that is marked as endless.
    "redshift": "select pg_catalog.pg_sleep(600)",
}
STILL_RUNNING = {
    "postgres": "select pid from pg_stat_activity where state = 'active'"
    " and pid <> pg_backend_pid() and query like '%endless {schema}%'",
    "trino": "select query_id from system.runtime.queries where state = 'RUNNING'"
    " and query like '%endless {schema}%' and query not like '%system.runtime%'",
}


@pytest.fixture(scope="module")
def project(new_project, engine):
    project = new_project(engine)
    project.db.execute(
        "create table {schema}.orders (id integer, amount decimal(6, 2), placed date)",
        "insert into {schema}.orders values (1, 1.50, date '2024-06-01'), (2, null, null),"
        " (3, 3.00, null)",
        "create view {schema}.recent as select placed, id from {schema}.orders",
    )
    return project


def relation(project, name):
    return project.db.relation(name)


def lowered(rows):
    """Snowflake keeps an unquoted name in capitals."""
    return [{name.lower(): value for name, value in row.items()} for row in rows]


def test_rows_come_back_as_python_values_and_nothing_is_printed(project, engine, capfd):
    with reader_of(project) as reader:
        rows = reader.query(f"select *, '5%' as s from {relation(project, 'orders')} where id = 1;")
        assert reader.dialect == engine
    assert lowered(rows) == [
        {"id": 1, "amount": Decimal("1.50"), "placed": date(2024, 6, 1), "s": "5%"}
    ]
    assert capfd.readouterr().out == ""


def test_only_the_first_rows_of_the_budget_come_back(project):
    with reader_of(project, Budget(rows=2)) as reader:
        rows = reader.query(f"select id from {relation(project, 'orders')} order by id desc -- x")
    assert lowered(rows) == [{"id": 3}, {"id": 2}]


def test_columns_of_tables_and_views_cost_one_statement_and_are_cached(project, engine):
    orders, recent, absent = (relation(project, name) for name in ("orders", "recent", "it's not"))
    with reader_of(project, Budget(statements=1)) as reader:
        found = reader.columns([orders, recent, absent])
        assert reader.columns([recent, absent]) == {recent: found[recent]}
    assert {name: list(map(str.lower, columns)) for name, columns in found.items()} == {
        orders: ["id", "amount", "placed"],
        recent: ["placed", "id"],
    }
    amount = lowered([found[orders]])[0]["amount"].lower()
    assert re.fullmatch(r"(decimal|numeric|number)\(6,2\)", amount) or engine == "bigquery"


def test_a_relation_in_an_unknown_database_does_not_hide_the_others(project):
    orders = relation(project, "orders")
    with reader_of(project) as reader:
        assert list(reader.columns([project.db.relation("orders", "nowhere"), orders])) == [orders]


def test_a_failed_statement_leaves_the_connection_usable(project):
    with reader_of(project) as reader:
        with pytest.raises(QueryFailed, match=r"(?i)no_such_column"):
            reader.query(f"select no_such_column from {relation(project, 'orders')}")
        assert lowered(reader.query("select 1 as one")) == [{"one": 1}]


def test_statements_run_out_until_the_budget_is_renewed(project):
    with reader_of(project, Budget(statements=1)) as reader:
        reader.query("select 1 as one")
        with pytest.raises(BudgetSpent, match="1 statements"):
            reader.query("select 2 as two")
        reader.renew()
        assert lowered(reader.query("select 3 as three")) == [{"three": 3}]


def test_a_statement_past_its_time_is_cancelled_in_the_warehouse(project, engine):
    with reader_of(project, Budget(seconds=1)) as reader:
        with pytest.raises(BudgetSpent, match="1 seconds"):
            reader.query(f"{ENDLESS[engine]} -- endless {project.db.schema}")
        with pytest.raises(BudgetSpent):
            reader.query("select 1 as one")
        assert reader.connect().execute("select 1 as one").rows == [(1,)]
        if engine in ("snowflake", "bigquery"):
            assert any(project.db.schema in (one.get("cancels") or "") for one in journal(engine))
        deadline = time.monotonic() + 60
        while engine in STILL_RUNNING and project.db.execute(STILL_RUNNING[engine]):
            assert time.monotonic() < deadline


def test_what_a_cancelled_read_had_fetched_is_no_answer(project, monkeypatch):
    cancelled = threading.Event()
    with reader_of(project, Budget(seconds=0.2)) as reader:
        driver = reader.connect()._driver
        monkeypatch.setattr(driver, "cancel", cancelled.set)
        monkeypatch.setattr(driver, "execute", lambda *_: cancelled.wait() and Result([], []))
        with pytest.raises(BudgetSpent):
            reader.query("select 1 as one")


def test_a_write_is_refused_before_it_reaches_the_engine(project):
    with reader_of(project) as reader:
        with pytest.raises(QueryFailed, match="not a single select"):
            reader.query(f"delete from {relation(project, 'orders')}")
        assert lowered(reader.query(f"select count(*) n from {relation(project, 'orders')}")) == [
            {"n": 3}
        ]


@pytest.mark.parametrize("kind", ["duckdb", pytest.param("postgres", marks=pytest.mark.services)])
def test_the_engine_refuses_a_select_that_writes(new_project, kind):
    project = new_project(kind)
    project.db.execute("create sequence {schema}.ids")
    with reader_of(project) as reader, pytest.raises(EngineError, match="read-only"):
        reader.connect().execute(f"select nextval('{project.db.schema}.ids')")


@pytest.mark.services
def test_a_lost_connection_fails_one_read_and_is_made_again(new_project):
    project = new_project("postgres")
    with reader_of(project) as reader:
        [backend] = reader.query("select pg_backend_pid() as pid")
        project.db.execute(f"select pg_terminate_backend({backend['pid']}, 30000)")
        with pytest.raises(ConnectionLost):
            reader.query("select 1 as one")
        assert lowered(reader.query("select 1 as one")) == [{"one": 1}]


@pytest.mark.services
def test_an_adapter_without_a_driver_of_its_own_is_read_through_dbt(new_project, monkeypatch):
    monkeypatch.delitem(engines._ENGINES, "postgres")
    project = new_project("postgres")
    project.db.execute("create table {schema}.ids as select generate_series(1, 5) as id")
    ids = relation(project, "ids")
    with reader_of(project, Budget(rows=2)) as reader:
        with pytest.raises(QueryFailed):
            reader.query(f"select nothing from {ids}")
        assert lowered(reader.query(f"select id from {ids} order by id")) == [{"id": 1}, {"id": 2}]
        assert reader.columns([ids, relation(project, "absent")]) == {ids: {"id": "INTEGER"}}
