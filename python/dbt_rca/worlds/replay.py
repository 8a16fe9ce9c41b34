"""Runs a failed test or model again in a world, and judges it by dbt's own rule."""

from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from sqlglot import exp

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import QueryFailed, ReadError
from dbt_rca.sql.build import Expr, column, count, numbered, select, substitute
from dbt_rca.sql.conditions import bind_columns, parse_condition
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Answer, Tracer
from dbt_rca.worlds.world import World


class Status(Enum):
    PASS = auto()
    WARN = auto()
    FAIL = auto()
    ERROR = auto()
    """The engine rejected the query."""
    CANNOT_RUN = auto()


@dataclass(frozen=True)
class Symptom:
    node: Node
    query: Relation
    """The rows that a test fails on, or all the rows of a model."""
    seen: Status = Status.FAIL
    """How it ended in the run."""


@dataclass(frozen=True)
class Replayed:
    status: Status
    symptom: Symptom
    answer: Answer | None = None

    @property
    def ends_it(self) -> bool:
        """A test that only warns has stopped failing, as it may have warned all along."""
        is_milder = self.status is Status.WARN and self.symptom.seen is not Status.WARN
        return self.status is Status.PASS or is_milder

    @property
    def reproduces(self) -> bool:
        seen = self.symptom.seen
        return self.status is seen or (self.status, seen) == (Status.FAIL, Status.WARN)

    @property
    def failures(self) -> float | None:
        found = self.answer.records[0].get("failures") if self.answer else None
        return None if found is None else float(found)


def replay(world: World, symptom: Symptom) -> Replayed:
    tracer = world.tracer
    try:
        rows = world.relation(symptom.query)
        if symptom.seen is Status.ERROR:
            values = numbered((count(column(name)) for name in rows.columns), "values_")
            return Replayed(Status.PASS, symptom, tracer.ask(select(values, rows.name)))
        answer = tracer.ask(_as_dbt_runs_it(tracer, symptom.node, rows))
    except QueryFailed:
        return Replayed(Status.ERROR, symptom)
    except (ReadError, Untraceable, RcaError):
        return Replayed(Status.CANNOT_RUN, symptom)
    may_fail = str(symptom.node.config.get("severity", "error")).lower() == "error"
    status = Status.WARN if answer["should_warn"] else Status.PASS
    return Replayed(Status.FAIL if may_fail and answer["should_error"] else status, symptom, answer)


def _as_dbt_runs_it(tracer: Tracer, test: Node, failing: Relation) -> exp.Select:
    """`where` is in the test's SQL already."""
    config, rows = test.config, Rows(failing).select()
    if (limit := config.get("limit")) is not None:
        rows = rows.limit(int(limit))
    measure: Expr = count()
    if written := config.get("fail_calc"):
        with suppress(RcaError):  # A stand-in for the test's SQL may lack the columns.
            measure = bind_columns(parse_condition(written, tracer.graph), failing.columns, "")
    outputs: dict[str, Expr] = {"failures": column("failures")}
    for name, setting in (("should_warn", "warn_if"), ("should_error", "error_if")):
        rule = parse_condition(f"failures {config.get(setting) or '!= 0'}", tracer.graph)
        outputs[name] = substitute(rule, outputs)
    return select(outputs, select({"failures": measure}, rows))
