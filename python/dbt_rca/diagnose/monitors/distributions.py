"""The test `distribution`: which source column moved as the tested one did?"""

from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.attribution.comparison import Comparison
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail, dead_end
from dbt_rca.diagnose.candidates.defect import outdated_table
from dbt_rca.diagnose.candidates.time_shifts import shifted_time
from dbt_rca.diagnose.monitors.alarm import Alarm
from dbt_rca.diagnose.monitors.categories import changed_categories
from dbt_rca.diagnose.monitors.means import has_moved, moved_numbers
from dbt_rca.diagnose.monitors.periods import Periods, type_behind
from dbt_rca.diagnose.monitors.unjudged import unusable
from dbt_rca.domain.incident import Metric
from dbt_rca.sql.build import Expr, all_of, column, fails
from dbt_rca.sql.columns import Place, made_from, places_in
from dbt_rca.sql.relations import Select, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.homes import rows_in
from dbt_rca.trace.tracer import Tracer

_MOST_COLUMNS = 8


def explain_distribution(alarm: Alarm) -> list[Candidate]:
    name, periods = alarm.column(alarm["rca_column"]), alarm.periods(alarm.time_column())
    if periods is None:
        return [alarm.stuck("the column that the test cuts periods by is not known")]
    if odd := alarm.having("rca_reason", "not_finite", "all_null"):
        return unusable(odd, odd.failing_rows().where(periods.judged), name)
    if alarm["rca_category"] is not None:
        return changed_categories(alarm, name, periods)
    moved, metric = _moved(alarm, name, periods), _means(alarm, name, periods)
    return [replace(found, metric=metric) for found in moved]


def _moved(alarm: Alarm, name: str, periods: Periods) -> list[Candidate]:
    tracer, rows = alarm.tracer, alarm.failing_rows()
    tested = Comparison(rows.where(periods.judged), rows.where(periods.earlier).condition)
    trail = alarm.trail.passing(tested.judged, None)
    places = _feeding(tracer, (alarm.table, name))
    if not _is_number(alarm, name):
        # A time is judged against the test's timestamp_column, and either may have moved.
        places += _feeding(tracer, (alarm.table, alarm.time_column() or name))
    stored = [(r, n) for r, n in dict.fromkeys(places) if isinstance(r, Stored)]
    sources = [(r, n) for r, n in stored if (node := tracer.node_of(r)) is None or node.is_input]
    findings: list[Candidate] = []
    for source, own in sources[:_MOST_COLUMNS]:
        if compared := _behind(tracer, tested, source):
            findings += _in_source(tracer, compared, own, trail)
    if len(findings) > 1 and (alone := [f for f in findings if alarm.symptom.cured_by(f.cure)]):
        findings = alone
    if findings:
        sure = [found for found in findings if not found.trail.forks]
        return sure or findings[:1]
    trail = trail.clearing("bad source rows", f"no column that {name} is made from has moved")
    return [_in_models(alarm, tested, [p for p in stored if p not in sources], trail)]


def _feeding(tracer: Tracer, place: Place) -> list[Place]:
    """The columns whose values go into this one, nearest first.

    A column that only picks a branch or an order is left out: an id or a date moves every day.
    """
    found = [place]
    for relation, name in found:
        if isinstance(relation, Select):
            value = relation.outputs[name].transform(_without_choices)
            earlier = list(places_in(tracer.graph, relation, value))
        else:
            earlier = made_from(tracer.graph, (relation, name), tracer.models.definition)
        found += [each for each in dict.fromkeys(earlier) if each not in found]
    return found


def _without_choices(node: Expr) -> Expr:
    is_choice = isinstance(node, exp.Predicate | exp.Order) or node.arg_key == "partition_by"
    is_case_subject = isinstance(node.parent, exp.Case) and node.arg_key == "this"
    return exp.null() if is_choice or is_case_subject else node


def _in_source(tracer: Tracer, compared: Comparison, name: str, trail: Trail) -> list[Candidate]:
    shift = shifted_time(tracer, compared.judged, compared.usual, [name], spans_days=True)
    found = shift.finding(tracer, trail) if shift else moved_numbers(tracer, compared, name, trail)
    return [found] if found else []


def _in_models(
    alarm: Alarm, tested: Comparison, tables: list[tuple[Stored, str]], trail: Trail
) -> Candidate:
    """The model furthest up whose values have moved."""
    tracer, first = alarm.tracer, alarm.table
    for table, name in tables[:_MOST_COLUMNS]:
        compared = _behind(tracer, tested, table)
        if compared is None or not has_moved(tracer, compared, name):
            continue
        first, node, defined = table, tracer.node_of(table), tracer.models.definition(table)
        if node and defined and node.materialized != "view":
            now, before = (
                tracer.behind_table(rows, defined) for rows in (compared.judged, compared.before)
            )
            if not has_moved(tracer, Comparison(now, before.condition), name, like=table):
                return outdated_table(tracer, node, compared.judged, defined, trail)
    why = f"the change first shows in {tracer.name_of(first)}"
    return dead_end(tracer.origin(first), trail, why)


def _behind(tracer: Tracer, tested: Comparison, table: Stored) -> Comparison | None:
    """A row that earlier periods used too, such as a price, is not what changed."""
    now, before = (rows_in(tracer, rows, table) for rows in (tested.judged, tested.before))
    if now is None or before is None:
        return None
    return Comparison(Rows(table, all_of(now.condition, fails(before.condition))), before.condition)


def _is_number(alarm: Alarm, name: str) -> bool:
    kind = type_behind(alarm.tracer, alarm.table, name)
    return bool(kind and kind.is_type(*exp.DataType.NUMERIC_TYPES))


def _means(alarm: Alarm, name: str, periods: Periods) -> Metric | None:
    if not _is_number(alarm, name) or alarm.tracer.privacy.is_private(alarm.table, name):
        return None
    mean = exp.Avg(this=exp.cast(column(name), "double"))
    return periods.chart(alarm.tracer, alarm.failing_rows(), f"mean {name}", mean)
