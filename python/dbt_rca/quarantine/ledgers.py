"""Writes a source's ledger and its view. The source itself is never written to.

One statement on the ledger makes a change count. The view is written before it, and dbt makes
the view again whenever it is not the ledger's, so a kill at any point leaves either state whole.
"""

import hashlib
import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec.structs import replace
from sqlglot import exp

from dbt_rca.domain.holds import Ledger, key_of
from dbt_rca.domain.reading import QueryFailed, Reader
from dbt_rca.sql.build import as_text, count, named
from dbt_rca.trace.holds import (
    HELD,
    RELEASED,
    beside_target,
    ledger_in,
    ledger_table,
    passing,
    table_at,
)
from dbt_rca.warehouse.connection import EngineError
from dbt_rca.warehouse.engines import tables_read_beside
from dbt_rca.warehouse.engines.views import FilteredView, Upkeep
from dbt_rca.warehouse.writer import Writer

_RELEASED_KEPT_FOR = timedelta(days=30)


def active_ledgers(reader: Reader) -> list[Ledger]:
    """Also of sources that the project no longer declares."""
    names = tables_read_beside(reader, beside_target(reader, "holds", HELD))
    tables = (beside_target(reader, "holds", name) for name in names if name.startswith(HELD))
    return sorted((ledger_in(reader, table) for table in tables), key=lambda one: one.relation)


def recounted(reader: Reader, ledger: Ledger) -> Ledger:
    """With the rows that each rule holds today, where the source can still be read."""
    source, rules = table_at(ledger.relation, reader.dialect), []
    for rule in ledger.active:
        whole, left = (
            exp.select(count()).from_(passing(source, some).subquery("q")).subquery()
            for some in ([], [rule.filter])
        )
        query, rows = exp.Select(expressions=named({"n": whole - left})), rule.hold.rows
        reader.renew()
        with suppress(QueryFailed):
            rows = int(reader.query(query.sql(reader.dialect))[0]["n"])
        rules.append(replace(rule, hold=replace(rule.hold, rows=rows)))
    return replace(ledger, rules=tuple(rules))


def save(writer: Writer, ledger: Ledger) -> None:
    engine, execute = writer.engine, writer.execute
    oldest = datetime.now(UTC) - _RELEASED_KEPT_FOR
    rules = tuple(
        one for one in ledger.rules if one.released_at is None or one.released_at > oldest
    )
    ledger, view = replace(ledger, rules=rules), _view_of(writer, ledger)
    upkeep = engine.upkeep(view)
    tables = {state: ledger_table(writer, ledger.relation, state) for state in (RELEASED, HELD)}
    own = tables.pop(HELD if ledger.active else RELEASED) if rules else None
    has_source = bool(writer.columns([ledger.relation]))
    with engine.transaction(execute):
        # With nothing held, it lets every row through to the views that were built on it.
        for statement in upkeep.renewal if has_source else ():
            execute(statement)
        if own:
            row = _row(writer, ledger, view, upkeep)
            execute(engine.schema_for(own))
            execute(f"create or replace view {engine.sql(own)} as {engine.sql(row)}")
            for statement in engine.sharing(own, view.source):
                execute(statement)
        for table in tables.values():
            execute(f"drop view if exists {engine.sql(table)}")


def tidy(writer: Writer, ledger: Ledger) -> None:
    """Once nothing is held, and dbt's views read the source again. Nothing else is dropped."""
    engine, view = writer.engine, _view_of(writer, ledger)
    with suppress(EngineError):
        writer.execute(f"drop view if exists {engine.sql(view.name)}")
        for table in (view.name, *[view.ledger] * (not ledger.rules)):
            if not engine.tables_beside(writer.execute, table):
                writer.execute(f"drop schema if exists {engine.schema_of(table)}")


def _view_of(reader: Reader, ledger: Ledger) -> FilteredView:
    """It has the source's name, by which a model may qualify its columns."""
    source, filters = table_at(ledger.relation, reader.dialect), [r.filter for r in ledger.active]
    is_table = source.args.get("db") and isinstance(source.this, exp.Identifier)
    stamp = "rca_" + hashlib.sha256(msgspec.json.encode(filters)).hexdigest()[:16]
    name = source.this if is_table else ledger.identifier
    return FilteredView(
        name=beside_target(reader, key_of(ledger.relation), name),
        source=source,
        query=passing(source, filters, exp.convert(stamp).neq("")),
        stamp=stamp,
        ledger=ledger_table(reader, ledger.relation),
    )


def _row(writer: Writer, ledger: Ledger, view: FilteredView, upkeep: Upkeep) -> exp.Select:
    closing = [] if writer.engine.commits_for_macros else ["commit"]
    texts = {
        "view_schema": view.name.db,
        "is_outdated": upkeep.is_outdated,
        "renewal": json.dumps([*upkeep.renewal, *closing]),
        "document": msgspec.json.encode(ledger).decode(),
    }
    values = {name: as_text(exp.convert(text)) for name, text in texts.items()}
    return exp.Select(expressions=named({"version": exp.convert(ledger.version), **values}))
