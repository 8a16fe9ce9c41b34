"""BigQuery, which bills by the byte: each query is priced by a dry run, and then capped."""

import re
import uuid
from typing import Any

from sqlglot import exp

from dbt_rca.warehouse.engines.driver import TAG, Columns, Driver, Result, TooCostly, tagged
from dbt_rca.warehouse.engines.engine import Engine, Execute, Swap
from dbt_rca.warehouse.engines.respelling import TypeOf, call, texts_in

# The API still gives the names of legacy SQL.
_TYPES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL", "RECORD": "STRUCT"}
_WITHOUT_TEXT = ("struct", "array", "json")
_SIZE = re.compile(r"\([\d, ]+\)")
_LEAST_BILLED = 10 * 2**20
_REQUEST_SECONDS = 60


class BigQueryDriver(Driver):
    _job_id: str | None = None
    _location: str | None = None

    def prepare(self) -> None:
        self._dry_run("select 1")

    def configure(self, statement: str) -> None:
        """Each job is a script of its own, so a temporary function does not outlast it."""

    def execute(self, sql: str, rows: int | None) -> Result:
        estimate = self._dry_run(sql)
        price, left = estimate.total_bytes_processed or 0, self.meter.bytes_left
        if left is not None and max(price, _LEAST_BILLED) > left:
            raise TooCostly(price)
        caps = filter(None, (left, self.target.credentials.maximum_bytes_billed))
        self._job_id, self._location = f"dbt_rca_{uuid.uuid4().hex}", estimate.location
        job = None
        try:
            with self.adapter.connections.exception_handler(sql):
                job = self._job(sql, self._job_id, maximum_bytes_billed=min(caps, default=None))
                found = job.result(max_results=rows, job_retry=None)
                names = [field.name for field in found.schema]
                return Result(names, [tuple(row.values()) for row in found])
        finally:
            # A job that is cancelled may be billed in full, and does not say so.
            billed = job.total_bytes_billed if job and not job.error_result else None
            self.meter.spend(price if billed is None else billed)

    def describe(self, relation: str) -> Columns:
        """A table's own metadata, since a query of it may need a partition filter."""
        if relation.startswith("("):
            fields = self._dry_run(f"select * from {relation}").schema
        else:
            name = ".".join(part.name for part in exp.to_table(relation, dialect="bigquery").parts)
            with self.adapter.connections.exception_handler(relation):
                fields = self.handle.get_table(name, timeout=_REQUEST_SECONDS).schema
        return {field.name: _type_of(field) for field in fields}

    def cancel(self) -> None:
        if self._job_id:
            self.handle.cancel_job(self._job_id, location=self._location)

    def is_lost(self, error: Exception) -> bool:
        """There is no connection to lose: each call is a request of its own."""
        return False

    def _dry_run(self, sql: str) -> Any:
        with self.adapter.connections.exception_handler(sql):
            return self._job(sql, None, dry_run=True)

    def _job(self, sql: str, job_id: str | None, **settings: Any) -> Any:
        from google.cloud.bigquery import QueryJobConfig

        credentials = self.target.credentials
        seconds = credentials.job_execution_timeout_seconds
        settings |= {
            "labels": {"tool": TAG},
            "reservation": getattr(credentials, "reservation", None),
            "job_timeout_ms": seconds and seconds * 1000,
        }
        config = QueryJobConfig(**{name: value for name, value in settings.items() if value})
        return self.handle.query(
            tagged(sql), config, job_id=job_id, job_retry=None, timeout=_REQUEST_SECONDS
        )


def _type_of(field: Any) -> str:
    name: str = _TYPES.get(field.field_type, field.field_type)
    if field.fields:
        name += f"<{', '.join(f'`{one.name}` {_type_of(one)}' for one in field.fields)}>"
    elif field.precision:
        name += f"({field.precision},{field.scale or 0})"
    return f"ARRAY<{name}>" if field.mode == "REPEATED" else name


class BigQuery(Engine):
    driver = BigQueryDriver
    is_known = True
    casts_all_to_text = False
    no_such_schema = "Not found: Dataset"

    def respell(self, query: exp.Expr, type_of: TypeOf) -> None:
        for cast in texts_in(query):
            if kind := type_of(cast.this):
                cast.set("this", self.text(cast.this, kind.sql(self.dialect)))
        for kind in query.find_all(exp.DataType):
            if kind.this is exp.DType.USERDEFINED:  # A cast takes no precision or length.
                kind.set("kind", _SIZE.sub("", str(kind.args["kind"])))
        for test in query.find_all(exp.In):
            if isinstance(test.this, exp.Tuple) and (rows := test.args.get("query")):
                for select in _selects(rows):
                    select.set("kind", "STRUCT")
        for select in query.find_all(exp.Select):
            _qualify_shadowed(select)
        for seconds in list(query.find_all(exp.TimeToUnix)):
            instant = exp.cast(seconds.this, exp.DType.TIMESTAMPTZ)
            seconds.replace(exp.paren(call("unix_micros", instant) / 1_000_000))

    def text(self, value: exp.Expr, kind: str) -> exp.Expr:
        return call("to_json_string", value) if kind.lower().startswith(_WITHOUT_TEXT) else value

    def swap(self, execute: Execute, swap: Swap) -> None:
        self._merge(execute, swap)

    def copy(self, execute: Execute, table: exp.Table, name: exp.Table) -> str:
        execute(f"create table {self.sql(name)} clone {self.sql(table)}")
        return self.sql(name)

    def _names_beside(self, execute: Execute, table: exp.Table) -> list[str]:
        """Each dataset has an information schema of its own."""
        listing = f"select table_name from {self.schema_of(table)}.INFORMATION_SCHEMA.TABLES"
        return [row[0] for row in execute(listing)]


def _qualify_shadowed(select: exp.Select) -> None:
    """After `sum(n) as n`, a `having sum(n)` would mean the sum of that sum."""
    start = select.args.get("from_")
    if not start or select.args.get("joins") or not (name := start.this.alias_or_name):
        return
    clauses = filter(None, map(select.args.get, ("having", "order")))
    for column in [found for clause in clauses for found in clause.find_all(exp.Column)]:
        is_summed = isinstance(column.find_ancestor(exp.AggFunc, exp.Select), exp.AggFunc)
        is_shadowed = not column.table and column.name in select.named_selects
        if is_summed and is_shadowed and column.parent_select is select:
            column.set("table", exp.to_identifier(name, quoted=True))
            if not start.this.alias:
                start.this.set("alias", exp.TableAlias(this=exp.to_identifier(name, quoted=True)))


def _selects(query: exp.Expr) -> list[exp.Expr]:
    query = query.unnest()
    if isinstance(query, exp.SetOperation):
        return _selects(query.left) + _selects(query.right)
    return [query]
