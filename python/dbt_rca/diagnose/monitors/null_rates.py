"""The test `null_rate`. Some nulls are usual, so only those beyond them are at fault."""

from dataclasses import dataclass, replace

from sqlglot import exp

from dbt_rca.diagnose.attribution.comparison import Comparison
from dbt_rca.diagnose.attribution.ranking import rank_segments
from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.identity import fault_id
from dbt_rca.diagnose.candidates.values import BadValues
from dbt_rca.diagnose.monitors.alarm import Alarm
from dbt_rca.diagnose.monitors.unjudged import not_finite, unusable
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.incident import Prevention
from dbt_rca.sql.build import Expr, all_of, column, is_null
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.sql.variants import variant
from dbt_rca.trace.homes import rows_in

# With less, a segment leaves out too many of the new nulls to stand for them.
_WHOLE_CHANGE = 0.9
# A cause that was there before counts only if it adds this share of the rise.
_PART_OF_RISE = 0.2


@dataclass(frozen=True, kw_only=True)
class _RisingNulls(BadValues):
    tested: Comparison
    were_usual: bool

    def at_source(self, stored: Stored) -> list[Candidate]:
        tracer, name = self.tracer, self.columns[0]
        now, before = (rows_in(tracer, r, stored) for r in (self.tested.judged, self.tested.before))
        compared = Comparison(now, before.condition) if self.is_null and now and before else None
        ranking = rank_segments(tracer, compared, _flag(name), [name]) if compared else None
        if ranking is None:
            return super().at_source(stored)
        narrows = self.were_usual and ranking.share >= _WHOLE_CHANGE
        rows = self.rows.where(ranking.condition) if narrows else self.rows
        findings = BadValues.at_source(replace(self, rows=rows), stored)
        return [replace(found, trail=ranking.told(found.trail)) for found in findings]


def explain_null_rate(alarm: Alarm) -> list[Candidate]:
    """NaN and infinity count as null, and are the fault if they are most of the rise."""
    name, periods = alarm.column(alarm["rca_column"]), alarm.periods(alarm.time_column())
    if alarm["rca_reason"] == "undated":
        return unusable(alarm, alarm.tested, name)
    rows = alarm.failing_rows().where(all_of(periods.judged if periods else None))
    odd = not_finite(alarm, rows, name)
    usual = alarm.total("rca_expected") / len(alarm.records) * alarm.total("rca_period_rows")
    if odd and alarm.tracer.count(odd) > max(alarm.total("rca_rows") - usual, 0) / 2:
        return alarm.bad_values(odd, name, Cause.BAD_VALUE_IN_SOURCE)
    return _one_column(alarm)


def _one_column(alarm: Alarm) -> list[Candidate]:
    tracer, name, time = alarm.tracer, alarm.column(alarm["rca_column"]), alarm.time_column()
    rows, periods = alarm.failing_rows(), alarm.periods(time)
    # Where the usual rate is itself above the limit, the usual nulls are at fault too.
    usual = alarm["rca_expected"]
    jumped = usual is not None and usual <= alarm["rca_upper"] and usual < 1
    were_usual = jumped and alarm.total("rca_expected") > 0
    tested = Comparison(
        rows.where(periods.judged) if periods else rows,
        rows.where(periods.earlier).condition if periods and jumped else exp.false(),
    )
    findings = _RisingNulls(
        tracer=tracer,
        rows=tested.judged.where(is_null(column(name))),
        trail=alarm.trail,
        columns=(name,),
        cause=Cause.NULL_IN_SOURCE,
        tested=tested,
        were_usual=were_usual,
    ).follow()
    if periods is None:
        return list(map(_with_rate_test, findings))
    if len(findings) > 1 and were_usual:
        findings = _risen(alarm, tested, name, findings)
    band = 0, max(float(record["rca_upper"]) for record in alarm.records)
    metric = periods.chart(tracer, rows, f"share of null {name}", exp.Avg(this=_flag(name)), band)
    return [replace(_with_rate_test(found), metric=metric) for found in findings]


def _risen(
    alarm: Alarm, tested: Comparison, name: str, findings: list[Candidate]
) -> list[Candidate]:
    """Leaves out the causes that gave as large a share of nulls in earlier periods."""
    tracer, quiet = alarm.tracer, replace(alarm, trail=Trail())
    nulls = tested.before.where(is_null(column(name)))
    earlier = {fault_id(f, ""): f for f in quiet.bad_values(nulls, name, Cause.NULL_IN_SOURCE)}

    def share(rows: Rows, found: Candidate) -> float:
        mended = variant(tracer.graph, rows.relation, found.cure, tracer.models.definition)
        nulls = rows.where(is_null(column(name)))
        answer = tracer.counts(
            rows=rows.count(), nulls=nulls.count(), left=Rows(mended, nulls.condition).count()
        )
        return float((answer["nulls"] - answer["left"]) / (answer["rows"] or 1))

    rise = (alarm.total("rca_rate") - alarm.total("rca_expected")) / len(alarm.records)
    usual = [
        found
        for found in findings
        if (before := earlier.get(fault_id(found, "")))
        and found.cure
        and share(tested.judged, found) - share(tested.before, before) < _PART_OF_RISE * rise
    ]
    kept = [found for found in findings if not any(found is other for other in usual)]
    for found in usual:
        place = f"{found.cause} in {tracer.project.label(found.origin.node or '')}"
        kept = [
            replace(each, trail=each.trail.clearing(place, "it gives as many nulls as it used to"))
            for each in kept
        ]
    return kept or [replace(found, trail=found.trail.forking(hints.MEANT)) for found in findings]


def _with_rate_test(found: Candidate) -> Candidate:
    """Where some nulls are allowed, `not_null` would be too strict."""
    test = found.prevention
    if test is None or test.test != "not_null" or found.cause is not Cause.NULL_IN_SOURCE:
        return found
    arguments = {"columns": [test.column]}
    return replace(
        found, prevention=Prevention(node=test.node, test="dbt_rca.null_rate", arguments=arguments)
    )


def _flag(name: str) -> Expr:
    one, zero = (exp.cast(exp.Literal.number(n), "double") for n in (1, 0))
    return exp.case().when(is_null(column(name)), one).else_(zero)
