"""Trino, whose grammar lets no query write."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import sqlglot
from sqlglot import exp

from dbt_rca.warehouse.engines.driver import Columns, Driver, Result, fetch, literals
from dbt_rca.warehouse.engines.engine import Engine, Execute, Swap
from dbt_rca.warehouse.engines.views import FilteredView, Upkeep


class TrinoDriver(Driver):
    _cursor: Any = None

    def execute(self, sql: str, rows: int | None) -> Result:
        # dbt's wrapper fetches every row, so this goes to the client's own connection.
        cursor = self._cursor = self.handle.handle.cursor()
        try:
            cursor.execute(sql)
            # A write is complete only once its result has been read to the end.
            return fetch(cursor, rows if self.read_only else None)
        finally:
            cursor.close()

    def describe(self, relation: str) -> Columns:
        self.execute(f"select * from {relation} limit 0", rows=None)
        return {column[0]: column[1] for column in self._cursor.description}

    def describe_together(self, relations: Sequence[str]) -> dict[str, Columns] | None:
        tables = {relation: sqlglot.to_table(relation, dialect="trino") for relation in relations}
        if not all(table.catalog for table in tables.values()):
            return None
        # One branch for each schema: with an `or`, Trino would list every table in the catalog.
        schemas: dict[tuple[str, str], list[str]] = {}
        for table in tables.values():
            catalog, schema, name = _address(table)
            schemas.setdefault((catalog, schema), []).append(name)
        listing = " union all ".join(_listing(*schema, names) for schema, names in schemas.items())
        found: dict[tuple[str, ...], Columns] = {}
        for *address, name, data_type, _ in self.execute(f"{listing} order by 6", rows=None).rows:
            found.setdefault(tuple(address), {})[name] = data_type
        addresses = {relation: _address(table) for relation, table in tables.items()}
        return {relation: found[key] for relation, key in addresses.items() if key in found}

    def cancel(self) -> None:
        self._cursor.cancel()

    def is_lost(self, error: Exception) -> bool:
        from trino.exceptions import HttpError, TrinoConnectionError

        return isinstance(error, TrinoConnectionError | HttpError | OSError)


class Trino(Engine):
    driver = TrinoDriver
    is_known = can_write = True

    def text(self, value: exp.Expr, kind: str) -> exp.Expr:
        family = kind.partition("(")[0]
        if family in ("array", "map", "row", "json"):
            return exp.Anonymous(this="json_format", expressions=[exp.cast(value, "json")])
        return exp.Anonymous(this="to_hex", expressions=[value]) if family == "varbinary" else value

    def hashed(self, text: exp.Expr, digits: int) -> exp.Expr:
        for name in ("to_utf8", "md5", "to_hex"):
            text = exp.Anonymous(this=name, expressions=[text])
        first = exp.func("substr", text, exp.convert(1), exp.convert(digits))
        return exp.Anonymous(this="from_base", expressions=[first, exp.convert(16)])

    def swap(self, execute: Execute, swap: Swap) -> None:
        """One merge, since Iceberg has no transaction of several statements."""
        self._merge(execute, swap)

    def copy(self, execute: Execute, table: exp.Table, name: exp.Table) -> str | None:
        """Access rules go by a table's name, so Iceberg's own snapshot is the only safe copy."""
        connector = exp.select("connector_name").from_("system.metadata.catalogs")
        connector = connector.where(exp.column("catalog_name").eq(table.catalog.lower()))
        if execute(self.sql(connector)) != [("iceberg",)]:
            return None
        refs = table.copy()
        refs.set("this", exp.to_identifier(f"{table.name}$refs", quoted=True))
        [(version,)] = execute(f"select snapshot_id from {self.sql(refs)} where name = 'main'")
        return f"{self.sql(table)} for version as of {version}"

    def copy_outlasts_a_refresh(self, config: Mapping[str, Any]) -> bool:
        """Otherwise dbt drops the table, and its snapshots with it."""
        return config.get("on_table_exists") == "replace"

    def drop(self, execute: Execute, table: exp.Table) -> None:
        """dbt stages the rows of an append or a merge in a view."""
        views = exp.table_("views", "information_schema", table.args.get("catalog"))
        _, schema, name = _address(table)
        named = exp.column("table_schema").eq(schema), exp.column("table_name").eq(name)
        is_view = execute(self.sql(exp.select("1").from_(views).where(*named)))
        execute(f"drop {'view' if is_view else 'table'} if exists {self.sql(table)}")

    @contextmanager
    def transaction(self, execute: Execute) -> Iterator[None]:
        yield

    def upkeep(self, view: FilteredView) -> Upkeep:
        """It reads with its reader's rights, and goes stale when the source's columns change."""
        assert isinstance(view.source, exp.Table)
        source, own = (
            "(select array_agg(column_name || ' ' || data_type order by ordinal_position)"
            f" from ({_listing(catalog, schema, [name])}))"
            for catalog, schema, name in map(_address, (view.source, view.name))
        )
        is_outdated = f"""
            select 1 where {source} is not null and ({source} is distinct from {own} or not exists (
                select 1 from {self.sql(view.name.args["catalog"])}.information_schema.views
                where table_schema = {literals([view.name.db], self.dialect)}
                    and strpos(view_definition, {literals([view.stamp], self.dialect)}) > 0
            ))
        """
        create = f"create or replace view {self.sql(view.name)} security invoker as "
        return Upkeep(is_outdated, (self.schema_for(view.name), create + self.sql(view.query)))

    def unfinished_writes(self, execute: Execute, relation: str) -> list[str]:
        """Trino goes on with the statement of a client that was killed, and commits it."""
        written = literals([f"into {relation}".lower()], self.dialect)
        running = execute(f"""
            select query_id from system.runtime.queries
            where state not in ('FINISHED', 'FAILED') and strpos(lower(query), {written}) > 0
                and strpos(query, 'system.runtime.queries') = 0
        """)
        return [row[0] for row in running]


def _address(table: exp.Table) -> tuple[str, str, str]:
    return table.catalog.lower(), table.db.lower(), table.name.lower()


def _listing(catalog: str, schema: str, names: Sequence[str]) -> str:
    return f"""
        select table_catalog, table_schema, table_name, column_name, data_type, ordinal_position
        from {exp.to_identifier(catalog, quoted=True).sql("trino")}.information_schema.columns
        where table_schema = {literals([schema], "trino")}
            and table_name in ({literals(names, "trino")})
    """
