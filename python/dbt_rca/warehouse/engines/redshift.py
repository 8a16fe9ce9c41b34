"""Redshift: each read has a read-only transaction of its own."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlglot import exp

from dbt_rca.warehouse.engines.driver import TAG, Columns, Driver, Result, bounded, fetch, tagged
from dbt_rca.warehouse.engines.engine import Engine
from dbt_rca.warehouse.engines.respelling import TypeOf, call, texts_in

_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not, exp.Boolean)


class RedshiftDriver(Driver):
    def prepare(self) -> None:
        self.handle.commit()  # Keeps the profile's `role`.
        self.handle.autocommit = True
        # The profile's own group picks a queue, so it stays.
        if not getattr(self.target.credentials, "query_group", None):
            self.configure(f"set query_group to '{TAG}'")

    def configure(self, statement: str) -> None:
        with self._cursor() as cursor:
            cursor.execute(statement)

    def execute(self, sql: str, rows: int | None) -> Result:
        """The client downloads a whole result, so the server has to bound it."""
        with self._cursor(read_only=self.read_only) as cursor:
            cursor.execute(tagged(bounded(sql, rows, "redshift")))
            return fetch(cursor, rows)

    def describe(self, relation: str) -> Columns:
        """Of a late-binding view or an external table too, which the catalog does not know."""
        with self._cursor(read_only=True) as cursor:
            cursor.execute(tagged(f"select * from {relation} limit 0"))
            names = [column[0] for column in cursor.description]
            # Only here does the client keep a type's precision and scale.
            found = cursor.ps["row_desc"]
            types = (f"format_type({one['type_oid']}, {one['type_modifier']})" for one in found)
            cursor.execute(tagged(f"select {', '.join(types)}"))
            return dict(zip(names, cursor.fetchone(), strict=True))

    def cancel(self) -> None:
        """dbt's own way ends the session."""
        with self.adapter.connection_named("dbt-rca-cancel"):
            self.adapter.execute(
                tagged(f"select pg_cancel_backend({self._connection.backend_pid})")
            )

    @contextmanager
    def _cursor(self, *, read_only: bool = False) -> Iterator[Any]:
        from redshift_connector import DatabaseError

        cursor = self.handle.cursor()
        try:
            if read_only:
                cursor.execute("begin read only")
            yield cursor
        except DatabaseError as error:
            fields = error.args[0] if error.args else None
            raise DatabaseError(fields["M"] if isinstance(fields, dict) else error) from None
        finally:
            if read_only:
                with suppress(Exception):
                    cursor.execute("rollback")


class Redshift(Engine):
    driver = RedshiftDriver
    is_known = drops_dependent_views = True
    casts_all_to_text = False

    def respell(self, query: exp.Expr, type_of: TypeOf) -> None:
        for cast in texts_in(query):
            kind = type_of(cast.this)
            spelled = kind.sql(self.dialect).lower() if kind else ""
            is_a_condition = isinstance(cast.this.unnest(), _CONDITIONS)
            cast.set("this", self.text(cast.this, "boolean" if is_a_condition else spelled))

    def text(self, value: exp.Expr, kind: str) -> exp.Expr:
        """Neither a boolean nor a document can be cast to text."""
        if kind == "boolean":
            words = exp.case(exp.paren(value)).when(exp.true(), exp.convert("true"))
            return words.when(exp.false(), exp.convert("false"))
        return call("json_serialize", value) if kind == "super" else value

    def _from_hex(self, text: exp.Expr, digits: int) -> exp.Expr:
        return call("strtol", text, 16)
