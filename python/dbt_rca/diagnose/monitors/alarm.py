"""Failure rows of a dbt_rca test that say the same thing, and the rows that they speak of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, tzinfo
from decimal import Decimal
from math import isfinite
from typing import Any, Self
from zoneinfo import ZoneInfo, available_timezones

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail, dead_end
from dbt_rca.diagnose.candidates.symptom import Symptom
from dbt_rca.diagnose.candidates.values import BadValues
from dbt_rca.diagnose.monitors.periods import Clock, Periods, clock_of
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node, as_names
from dbt_rca.domain.reading import Record
from dbt_rca.sql.build import Expr, all_of, any_of, as_text, column, is_null
from dbt_rca.sql.conditions import known_column, spelled
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer

_MOST_WRITTEN_OUT = 20


@dataclass(frozen=True)
class Alarm:
    symptom: Symptom
    tested: Rows
    failures: Rows
    records: Sequence[Record]
    """The failure rows, as far as the budget brings them back."""
    trail: Trail

    @property
    def tracer(self) -> Tracer:
        return self.symptom.tracer

    @property
    def table(self) -> Relation:
        return self.tested.relation

    @property
    def node(self) -> Node:
        return self.tracer.project.nodes[self.symptom.node.tested_node or ""]

    @property
    def arguments(self) -> Mapping[str, Any]:
        assert self.symptom.node.check is not None
        return self.symptom.node.check.arguments

    @property
    def keys(self) -> list[str]:
        """The key or group_by columns."""
        return [n for n in self.failures.relation.columns if not n.lower().startswith("rca_")]

    @property
    def zone(self) -> tzinfo:
        name = str(self.arguments.get("timezone") or "UTC").lower()
        return ZoneInfo(next((z for z in available_timezones() if z.lower() == name), "UTC"))

    def __getitem__(self, measure: str) -> Any:
        """A value of the first failure row."""
        return self.records[0].get(measure)

    def total(self, measure: str) -> float:
        return sum(float(record[measure] or 0) for record in self.records)

    def having(self, measure: str, *values: object) -> Self | None:
        """The failure rows with one of these values, if there are any."""
        records = [record for record in self.records if record[measure] in values]
        failures = self.failures.where(any_of(*(equals(column(measure), v) for v in values)))
        return replace(self, records=records, failures=failures) if records else None

    def lacking(self, measure: str, *values: object) -> Self | None:
        """The failure rows with none of these values, if there are any."""
        others = [record[measure] for record in self.records if record[measure] not in values]
        return self.having(measure, *dict.fromkeys(others)) if others else None

    def by(self, measure: str) -> list[Self]:
        values = dict.fromkeys(record[measure] for record in self.records)
        return [part for value in values if (part := self.having(measure, value))]

    def column(self, name: str) -> str:
        try:
            return known_column(name, self.table.columns, self.node.label)
        except RcaError as error:
            raise Untraceable(f"{self.node.label} no longer has {name}") from error

    def named(self, argument: str) -> list[str]:
        """The columns of the test's first column argument, which may be the one it stands under."""
        assert self.symptom.node.check is not None
        names = as_names(self.arguments.get(argument) or self.symptom.node.check.column)
        return [self.column(name) for name in names]

    def time_column(self, *, is_first_argument: bool = False) -> str | None:
        """The test's `timestamp_column`, or the one that the node declares."""
        if is_first_argument:
            return next(iter(self.named("timestamp_column")), None)
        node = self.node
        names = (
            self.arguments.get("timestamp_column"),
            node.loaded_at_field,
            node.config.get("event_time"),
        )
        return next(filter(None, (spelled(str(n), self.table.columns) for n in names if n)), None)

    def clock(self, name: str) -> Clock:
        return clock_of(self.tracer, self.table, name, self.zone)

    def periods(self, time: str | None) -> Periods | None:
        if time is None or self["rca_period_start"] is None:
            return None
        unit = str(self.arguments.get("period") or "day").lower()
        return Periods(self.clock(time), unit, self["rca_period_start"])

    def matching(self, values: Mapping[str, Expr]) -> Expr:
        """The expressions equal those columns of one of the failure rows."""
        read = {found.name for value in values.values() for found in value.find_all(exp.Column)}
        private = any(self.tracer.privacy.is_private(self.table, name) for name in read)
        rows = list(dict.fromkeys(tuple(repr(r[n]) for n in values) for r in self.records))
        if private or len(rows) > _MOST_WRITTEN_OUT:
            wanted = self.failures.keys(self.tracer.graph, [column(name) for name in values])
            return keyed(values.values(), wanted)
        each = (all_of(*(equals(v, r[name]) for name, v in values.items())) for r in self.records)
        return any_of(*dict.fromkeys(each))

    def failing_rows(self) -> Rows:
        """The tested rows of the keys or groups that fail."""
        return self.tested.where(self.matching({name: column(name) for name in self.keys}))

    def bad_values(self, rows: Rows, name: str, cause: Cause) -> list[Candidate]:
        walk = BadValues(
            tracer=self.tracer, rows=rows, trail=self.trail, columns=(name,), cause=cause
        )
        return walk.follow()

    def stuck(self, why: str) -> Candidate:
        return dead_end(self.tracer.origin(self.table), self.trail, why)


def equals(value: Expr, known: object) -> Expr:
    """An expression has a value that the warehouse returned."""
    if known is None:
        return is_null(value)
    if isinstance(known, str | int | date):
        return value.eq(exp.convert(known))
    if isinstance(known, float | Decimal) and not isfinite(known):
        number = exp.cast(exp.Literal.string(Decimal(known)), "double")
        return exp.NullSafeEQ(this=value.copy(), expression=number)
    if isinstance(known, float | Decimal):
        return value.eq(exp.Literal.number(known))
    return as_text(value).eq(exp.Literal.string(known))
