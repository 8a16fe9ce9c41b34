"""The tests that set a model against its upstream: watermark, reconciliation and backlog."""

from dataclasses import replace
from datetime import datetime

from sqlglot import exp

from dbt_rca.diagnose.attribution.ranking import rank_differences
from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.absence import Absent
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.differences import differences
from dbt_rca.diagnose.candidates.values import BadValues
from dbt_rca.diagnose.monitors.alarm import Alarm
from dbt_rca.diagnose.monitors.lateness import SKEW
from dbt_rca.diagnose.monitors.unjudged import no_rows, not_finite, unusable
from dbt_rca.diagnose.monitors.volume import Volume
from dbt_rca.domain.causes import Cause
from dbt_rca.sql.build import (
    Expr,
    all_of,
    among,
    any_of,
    column,
    column_names,
    fails,
    greatest,
    is_null,
    least,
    numbered,
    substitute,
)
from dbt_rca.sql.conditions import bind_columns, known_column, parse_condition, spelled
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows


def explain_stopped_upstream(alarm: Alarm) -> list[Candidate]:
    upstream = _upstream(alarm)
    time = alarm.time_column(is_first_argument=True) if alarm["rca_period_start"] else None
    return no_rows(alarm, upstream, time and _upstream_column(alarm, upstream, time).name)


def explain_watermark(alarm: Alarm) -> list[Candidate]:
    """A watermark in the future skips all else, so it is the one fault."""
    name = alarm.named("watermark_column")[0]
    if ahead := alarm.having("rca_reason", "future_watermark"):
        marks = [record["rca_model_value"] for record in ahead.records]
        if times := [mark for mark in marks if isinstance(mark, datetime)]:
            clock = alarm.clock(name)
            rows = ahead.failing_rows().where(clock.time > clock.at(min(times) - SKEW))
        else:
            rows = not_finite(alarm, alarm.tested, name) or ahead.failing_rows()
        return [
            replace(found, cause=Cause.FUTURE_WATERMARK)
            if found.cause is Cause.BAD_VALUE_IN_SOURCE
            else found
            for found in ahead.bad_values(rows, name, Cause.BAD_VALUE_IN_SOURCE)
        ]
    if alarm.having("rca_reason", "all_null"):
        return unusable(alarm, alarm.tested, name)
    if empty := alarm.having("rca_reason", "empty_target"):
        expected = empty.total("rca_rows")
        return Volume.of(
            alarm.tracer, alarm.tested, alarm.trail, observed=0, expected=expected
        ).follow()
    findings = []
    if missing := alarm.having("rca_reason", "missing"):
        wanted = missing.failures.select(numbered(map(column, alarm.keys)))
        findings = _absent(missing, alarm.keys, wanted)
    is_told = any(found.origin.node == alarm.node.id for found in findings)
    if findings and (is_told or not alarm.having("rca_reason", "stale")):
        return findings
    return findings + _unlike_its_sql(alarm)


def explain_reconciliation(alarm: Alarm) -> list[Candidate]:
    odd = alarm.having("rca_reason", "not_finite", "all_null")
    findings = [found for part in (odd.by("rca_column") if odd else []) for found in _odd_sum(part)]
    rest = alarm.lacking("rca_reason", "not_finite", "all_null")
    return findings + (_totals_at_odds(_with_segments(rest)) if rest else [])


def _with_segments(alarm: Alarm) -> Alarm:
    """Says in which values of the columns that both tables have the totals differ."""
    part = alarm.having("rca_column", None) or alarm.by("rca_column")[0]
    upstream, spans = _upstream(alarm), all_of(_periods_at_odds(part))
    renames = _renames(alarm)
    theirs = {
        name: found
        for name in alarm.table.columns
        if (found := spelled(renames.get(name.lower(), name), upstream.relation.columns))
    }
    summed = part["rca_column"] and alarm.column(part["rca_column"])
    if not theirs.keys() >= {*column_names(spans), *filter(None, [summed])}:
        return alarm
    there = substitute(spans, {name: column(found) for name, found in theirs.items()})
    ours, upstream = alarm.tested.where(spans), upstream.where(there)
    ranking = rank_differences(alarm.tracer, ours, upstream, theirs, summed)
    return replace(alarm, trail=ranking.told(alarm.trail)) if ranking else alarm


def _odd_sum(alarm: Alarm) -> list[Candidate]:
    """The model's own rows are followed if they have such values, and else the upstream's."""
    name, upstream = alarm.column(alarm["rca_column"]), _upstream(alarm)
    theirs = _upstream_column(alarm, upstream, name).name
    ours = alarm.failing_rows().where(all_of(_periods_at_odds(alarm)))
    if alarm.having("rca_reason", "not_finite"):
        odd = not_finite(alarm, ours, name)
        if not (odd and alarm.tracer.count(odd)):
            return unusable(alarm, upstream, theirs)
    return unusable(alarm, ours, name) or unusable(alarm, upstream, theirs)


def _totals_at_odds(alarm: Alarm) -> list[Candidate]:
    """Counts are followed like any volume. All else is left to the experiments."""
    counts = alarm.having("rca_column", None)
    if counts is None:
        return [alarm.stuck("the rows are all there, and their sums differ")]
    worst = max(counts.records, key=lambda record: abs(record["rca_difference"]))
    records = [r for r in counts.records if r["rca_difference"] * worst["rca_difference"] > 0]
    alike = replace(counts, records=records)
    findings = Volume.of(
        alarm.tracer,
        alike.failing_rows(),
        alarm.trail,
        judged=_periods_at_odds(alike),
        observed=alike.total("rca_model_value"),
        expected=alike.total("rca_upstream_value"),
        when="in the periods at odds" if alike["rca_period_start"] else "in all",
    ).follow()
    # Without history, a filter that is meant to drop rows looks like one that is not.
    is_cured = all(alarm.symptom.cured_by(found.cure) for found in findings)
    return [
        replace(found, trail=found.trail.forking(hints.MEANT, when=not is_cured))
        for found in findings
    ]


def explain_backlog(alarm: Alarm) -> list[Candidate]:
    graph, names, upstream = alarm.tracer.graph, alarm.named("key"), _upstream(alarm)
    key = [_upstream_column(alarm, upstream, name) for name in names]
    if offset := alarm.arguments.get("offset_column"):
        if alarm.having("rca_reason", "no_offset"):
            return unusable(alarm, upstream, _upstream_column(alarm, upstream, offset).name)
        newest = greatest(_upstream_column(alarm, upstream, offset))
        behind = upstream.where(keyed(key, alarm.failures.keys(graph, list(map(column, names)))))
        wanted = behind.select(numbered([*key, newest]))
        return _absent(
            alarm, [*names, alarm.column(offset)], wanted.group_by(*key) if key else wanted
        )
    if alarm.tracer.count(unnamed := upstream.where(all_of(*map(is_null, key)))):
        return alarm.bad_values(unnamed, key[0].name, Cause.NULL_IN_SOURCE)
    loaded = alarm.tested.keys(graph, list(map(column, names)))
    wanted = upstream.where(fails(keyed(key, loaded))).select(numbered(key)).group_by(*key)
    if time := alarm.arguments.get("timestamp_column"):
        # The newer ones are still within their grace.
        oldest = least(_upstream_column(alarm, upstream, time))
        wanted = wanted.order_by(oldest).limit(alarm["rca_rows"])
    return _absent(alarm, names, wanted)


def _absent(alarm: Alarm, names: list[str], keys: exp.Select) -> list[Candidate]:
    key, wanted = tuple(map(column, names)), alarm.tracer.graph.define("rca_wanted", keys)
    rows = Rows(alarm.table, among(key, Rows(wanted).select()))
    return Absent(
        tracer=alarm.tracer, rows=rows, trail=alarm.trail, key=key, wanted=wanted, values=BadValues
    ).follow()


def _unlike_its_sql(alarm: Alarm) -> list[Candidate]:
    tracer, table = alarm.tracer, alarm.table
    defined = tracer.models.defined_by(alarm.node)
    if not isinstance(table, Stored) or not alarm.symptom.cured_by({table: defined}):
        return [alarm.stuck("a full refresh would not bring those rows in either")]
    return differences(tracer, alarm.node, table, defined, alarm.trail.passing(Rows(table), None))


def _periods_at_odds(alarm: Alarm) -> Expr | None:
    name = alarm.time_column(is_first_argument=True)
    if name is None:
        return None
    clock = alarm.clock(name)
    spans = dict.fromkeys((r["rca_period_start"], r["rca_period_end"]) for r in alarm.records)
    return any_of(*(clock.between(a, b) if a else is_null(clock.time) for a, b in spans))


def _upstream(alarm: Alarm) -> Rows:
    tracer, test = alarm.tracer, alarm.symptom.node
    others = [node for node in tracer.project.parents(test.id) if node != alarm.node.id]
    if not others:
        raise Untraceable("its upstream is not in the manifest")
    node = tracer.project.nodes[others[0]]
    table = tracer.models.table(node)
    where = alarm.arguments.get("upstream_where") or test.config.get("where")
    if not where:
        return Rows(table)
    return Rows(
        table, bind_columns(parse_condition(where, tracer.graph), table.columns, node.label)
    )


def _upstream_column(alarm: Alarm, upstream: Rows, name: str) -> Expr:
    table, renames = upstream.relation, _renames(alarm)
    return column(known_column(renames.get(name.lower(), name), table.columns, table.label))


def _renames(alarm: Alarm) -> dict[str, str]:
    return {k.lower(): v for k, v in (alarm.arguments.get("upstream_columns") or {}).items()}
