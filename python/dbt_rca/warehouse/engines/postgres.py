"""Postgres: each read has a read-only transaction of its own, which also suits poolers."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlglot import exp

from dbt_rca.warehouse.engines import postgres_views
from dbt_rca.warehouse.engines.driver import Columns, Driver, Result, fetch, literals
from dbt_rca.warehouse.engines.engine import Engine, Execute
from dbt_rca.warehouse.engines.views import FilteredView, Upkeep

_NUMERIC, _TEXTS, _MOST_DIGITS = 1700, (1042, 1043), 1000
_MOST_IN_TURN, _NULL = 8, "rca_null_5f3a"


class PostgresDriver(Driver):
    _settings = ""
    """Repeated with each statement, since a pooler may hand the session to someone else."""

    def prepare(self) -> None:
        self.handle.commit()  # Keeps the profile's `role`, which dbt sets inside a transaction.
        self.handle.autocommit = True

    def configure(self, statement: str) -> None:
        if statement.lower().startswith("set"):
            self._settings += f"{statement};\n"
        else:
            self.execute(statement, rows=None)

    def execute(self, sql: str, rows: int | None) -> Result:
        with self.handle.cursor() as cursor:
            if not self.read_only:
                cursor.execute(self._settings + sql)
                return fetch(cursor, rows)
            # psycopg2 downloads a whole result, so the server has to bound it.
            bounded = sql if rows is None else f"select * from (\n{sql}\n) as bounded limit {rows}"
            try:
                # On a long query, compiling costs Postgres more than it saves.
                cursor.execute(f"begin read only; set local jit = off; {self._settings}{bounded}")
                return fetch(cursor, rows)
            finally:
                with suppress(Exception):
                    cursor.execute("rollback")

    def describe(self, relation: str) -> Columns:
        """Of a query too, which the catalog does not know."""
        with self.handle.cursor() as cursor:
            try:
                cursor.execute(f"begin read only; {self._settings}select * from {relation} limit 0")
                found = list(cursor.description)
                oids = [column.type_code for column in found]
                naming = "select format_type(t, m) from unnest(%s::oid[], %s::int[]) as c (t, m)"
                cursor.execute(naming, [oids, list(map(_modifier, found))])
                return {column.name: row[0] for column, row in zip(found, cursor, strict=True)}
            finally:
                with suppress(Exception):
                    cursor.execute("rollback")

    def describe_together(self, relations: Sequence[str]) -> dict[str, Columns] | None:
        if any(relation.startswith("(") for relation in relations):
            return None
        listing = f"""
            select relation, attname, format_type(atttypid, atttypmod)
            from unnest(array[{literals(relations, "postgres")}]) as relation
            join pg_catalog.pg_attribute on attrelid = to_regclass(relation)
            where attnum > 0 and not attisdropped
            order by attnum
        """
        found: dict[str, Columns] = {}
        for relation, name, data_type in self.execute(listing, rows=None).rows:
            found.setdefault(relation, {})[name] = data_type
        return found

    def cancel(self) -> None:
        self.handle.cancel()

    def is_lost(self, error: Exception) -> bool:
        return bool(self.handle.closed)


def _modifier(column: Any) -> int | None:
    """The length or the scale in a type, which psycopg2 has taken apart."""
    if column.type_code == _NUMERIC and 0 < (column.precision or 0) <= _MOST_DIGITS:
        return int((column.precision << 16 | column.scale) + 4)
    is_sized = column.type_code in _TEXTS and (column.internal_size or 0) > 0
    return int(column.internal_size + 4) if is_sized else None


class Postgres(Engine):
    driver = PostgresDriver
    is_known = can_write = rolls_back_hooks = drops_dependent_views = True
    commits_for_macros = False

    def upkeep(self, view: FilteredView) -> Upkeep:
        return postgres_views.upkeep_of(view)

    def schema_for(self, table: exp.Table) -> str:
        return postgres_views.schema_for(table)

    def schema_of(self, table: exp.Table) -> str:
        return self.sql(table.args["db"])

    def sharing(self, relation: exp.Table, source: exp.Expr) -> list[str]:
        return [postgres_views.sharing(relation, source)]

    def quick_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        """Of text, since Postgres hashes a number without its sign."""
        # Writing a row out costs more than hashing a few values in turn.
        row = exp.Anonymous(this="row", expressions=[value.copy() for value in values])
        hashed: exp.Expr = exp.convert(0)
        for value in values if len(values) <= _MOST_IN_TURN else [row]:
            text = exp.func("coalesce", exp.cast(value, "text"), exp.Literal.string(_NULL))
            hashed = exp.Anonymous(this="hashtextextended", expressions=[text, hashed])
        return exp.paren(exp.BitwiseAnd(this=hashed, expression=exp.convert(2**63 - 1)))

    def exact(self, text: exp.Expr) -> exp.Expr:
        return exp.Collate(this=text, expression=exp.to_identifier("C", quoted=True))

    def hashable(self, value: exp.Expr, kind: str) -> exp.Expr:
        is_scaled = kind.startswith("numeric")
        return exp.Anonymous(this="trim_scale", expressions=[value.copy()]) if is_scaled else value

    def _from_hex(self, text: exp.Expr, digits: int) -> exp.Expr:
        marked = exp.DPipe(this=exp.Literal.string("x"), expression=text)
        return exp.Cast(this=marked, to=exp.DataType.build(f"bit({4 * digits})", "postgres"))

    def copy(self, execute: Execute, table: exp.Table, name: exp.Table) -> str:
        """Only its owner can read it, from the moment that it exists."""
        copy = self.sql(name)
        with self.transaction(execute):
            super().copy(execute, table, name)
            # With no policy, this also stops roles such as pg_read_all_data, and later grants.
            execute(f"alter table {copy} enable row level security")
            for (grantee,) in execute(_GRANTEES.format(table=literals([copy], self.dialect))):
                execute(f"revoke all on {copy} from {grantee}")
        return copy


_GRANTEES = """
    select distinct case grantee when 0 then 'public' else grantee::regrole::text end
    from pg_catalog.pg_class, aclexplode(relacl)
    where oid = {table}::regclass and grantee <> relowner
"""
