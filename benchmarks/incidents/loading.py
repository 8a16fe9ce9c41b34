"""Writes source tables to a warehouse, and copies a schema on a server."""

from collections.abc import Iterator
from graphlib import TopologicalSorter

from benchmarks.incidents.tables import Table, Tables
from support.engines import Database
from support.projects import DbtProject


def load(project: DbtProject, tables: Tables, loaded: Tables) -> None:
    """Brings sources and seed files from the state `loaded` to the state `tables`."""
    statements: list[str] = []
    for table in tables.values():
        old = loaded.get(table.label)
        if not table.is_seed:
            statements += _statements(table, old, project.db.engine)
        elif not old or old.as_csv() != table.as_csv():
            project.write({f"seeds/{table.label}.csv": table.as_csv()})
    project.db.execute(*statements)


def _statements(table: Table, old: Table | None, engine: str) -> Iterator[str]:
    name, rows = f"{{schema}}.{table.identifier}", table.rows
    if not old:
        yield table.create_sql()
    elif old.columns != table.columns:
        yield f"drop table {name}{' cascade' if engine == 'postgres' else ''}"
        yield table.create_sql()
    elif rows[: len(old.rows)] == old.rows:
        rows = rows[len(old.rows) :]
    else:
        yield f"truncate table {name}" if engine == "spark" else f"delete from {name}"
    if rows:
        yield table.insert_sql(rows)


def copy_schema(source: Database, target: Database) -> None:
    def listed(kind: str) -> list[dict[str, str]]:
        where = "where table_schema = '{schema}'"
        return source.execute(f"select * from information_schema.{kind} {where}")

    views = {row["table_name"]: row["view_definition"] for row in listed("views")}
    tables = [row["table_name"] for row in listed("tables") if row["table_name"] not in views]
    reads = {
        name: {other for other in views if other in sql} - {name} for name, sql in views.items()
    }
    target.execute(
        "create schema {schema}",
        *(f"create table {{schema}}.{t} as select * from {source.schema}.{t}" for t in tables),
        *(
            f"create view {{schema}}.{name} as {views[name].replace(source.schema, '{schema}')}"
            for name in TopologicalSorter(reads).static_order()
        ),
    )
