"""Which input of a select gives it several rows for one key."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.grain import Doubt
from dbt_rca.diagnose.candidates.loose_joins import too_loose
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import counted, listed
from dbt_rca.sql.build import Expr, column_names, count, count_distinct, row_key, unqualified
from dbt_rca.sql.flow import Flow
from dbt_rca.sql.relations import Input, Select
from dbt_rca.sql.rows import Joined, Rows, equalities, repeated
from dbt_rca.sql.variants import one_per_key, reading_instead
from dbt_rca.trace.tracer import Tracer


@dataclass(frozen=True)
class Lead:
    """An input that repeats a key."""

    rows: Rows
    key: tuple[Expr, ...]
    trail: Trail
    doubt: Doubt | None = None
    is_lookup: bool = False
    is_whole: bool = False
    """It repeats every one of the keys, since nothing else repeats any."""


def multiplying_inputs(
    tracer: Tracer, joined: Joined, key: Sequence[Expr], trail: Trail
) -> list[Lead | Candidate]:
    """Counts the rows after each join, starting from the input that holds the key."""
    step = joined.step
    order = _outward_from_key(step, key)
    measures = {"keys": count_distinct(row_key(key))}
    for n, item in enumerate(order, 1):
        markers = [earlier.marker for earlier in order[:n]]
        measures[f"with_{item.alias}"] = count_distinct(row_key([*key, *markers]))
    measures["all_rows"] = count()
    answer = tracer.glance(joined.numbered(measures, order))
    if answer.is_partial and answer["all_rows"] > answer[f"with_{order[0].alias}"]:
        answer = tracer.ask(answer.query)  # What a join adds is compared with its other matches.
    sizes = list(answer.records[0].values())
    claim = f"The repeated keys in {step.label}, and rows after each join"
    trail = trail.counting(answer, claim)
    growing = [item for n, item in enumerate(order) if sizes[n + 1] > sizes[n]]
    if steady := [item for item in order[1:] if item not in growing]:
        checked = counted(len(steady), "other join" if set(growing) - {order[0]} else "join")
        trail = trail.clearing("join fan-out", f"{checked} in {tracer.name_of(step)} added no row")
    leads: list[Lead | Candidate] = []
    for item in growing:
        rows = joined.rows_of(tracer.graph, item)
        own = [part for part in key if step.inputs_in(part) == [item]]
        if item is order[0] and len(own) == len(key):
            is_whole = sizes[-1] == sizes[1]
            leads.append(Lead(rows, tuple(map(unqualified, own)), trail, is_whole=is_whole))
        else:
            earlier = order[: order.index(item)] or order[1:]
            local = list(dict.fromkeys([*own, *join_key(step, item, earlier)]))
            lead = _joined_lead(tracer, joined, item, local, trail)
            n = order.index(item)
            if n and lead.doubt:
                surplus, fan_out = (
                    sizes[n + 1] - sizes[n],
                    replace(lead.doubt.finding, rows=rows, named_by=()),
                )
                loose = too_loose(tracer, step, item, lead.key, surplus, fan_out)
                leads.append(_seed_first(tracer, lead, loose) if loose else lead)
            else:
                leads.append(lead if n else replace(lead, trail=trail, is_lookup=False))
    if sizes[-1] > sizes[-2]:
        inline = next(item for item in step.inputs if item.relation is None)
        clause = f"{inline.alias} in {tracer.name_of(step)} gives several rows for one"
        leads.append(_fan_out(tracer, step, inline, trail.saying(clause)))
    return leads


def _seed_first(tracer: Tracer, lead: Lead, loose: Candidate) -> Lead | Candidate:
    """Where either may be wrong, ranges that are typed by hand are likelier to be than the join."""
    leaves = Flow(tracer.graph, lead.rows.relation, tracer.models.definition).leaves
    is_typed = all((node := tracer.node_of(leaf)) and node.kind == "seed" for leaf in leaves)
    if not (is_typed and hints.RANGES_OVERLAP in loose.alternatives):
        return loose
    join = loose.as_rival("Or the join must leave one end out.", hints.RANGES_OVERLAP.settled_by)
    return replace(lead, trail=lead.trail.forking(join.told), doubt=None)


def _joined_lead(
    tracer: Tracer, joined: Joined, item: Input, local: list[Expr], trail: Trail
) -> Lead:
    step, graph = joined.step, tracer.graph
    assert item.relation is not None
    rows, key = joined.rows_of(graph, item), tuple(map(unqualified, local))
    other, on = item.relation.label, listed(column_names(*key)) or "no key"
    joins = f"{tracer.name_of(step)} joins {other} on {on}"
    why = f"but {other} has several rows per {on}"
    found = _fan_out(tracer, step, item, trail.saying(f"{joins}, {why}"))
    if _joins_on_a_range(step, item):
        found = replace(
            found,
            trail=trail.saying(f"{joins} and a range, but some rows fall in several ranges"),
            next_step=f"Make the ranges of {other} exclude each other in {tracer.name_of(step)},"
            " for example with < for the upper bound.",
        )
    wrong_grain = replace(
        found,
        rows=repeated(graph, rows, key),
        named_by=tuple(column_names(*key)),
        cure={step: reading_instead(graph, step, item, one_per_key(graph, rows, key))},
        cure_claim=f"with one {other} row for each {on}",
    )
    doubt = doubt_about(tracer, joined, rows, local, wrong_grain)
    return Lead(rows, key, trail.saying(f"{joins}, and finds more than one row"), doubt, True)


def doubt_about(
    tracer: Tracer, joined: Joined, rows: Rows, local: list[Expr], finding: Candidate
) -> Doubt:
    """Measures how usual it is for the input to repeat its key."""
    step, key = joined.step, list(map(unqualified, local))
    answer = tracer.counts(
        repeated_keys=repeated(tracer.graph, rows, key).select({"n": count_distinct(row_key(key))}),
        all_keys=step.joined({"n": count_distinct(row_key(local))}),
    )
    claim = f"Keys of {rows.relation.label} that repeat, and all that {step.label} uses"
    filtered = frozenset(found.name for found in step.columns_in(*_conditions(step)))
    repeated_keys, all_keys = answer.records[0].values()
    return Doubt(finding, repeated_keys, all_keys, filtered, answer.evidence(claim))


def _fan_out(tracer: Tracer, step: Select, item: Input, trail: Trail) -> Candidate:
    name = item.relation.label if item.relation else item.alias
    join = item.join or next((other.join for other in step.inputs if other.join), None)
    return Candidate(
        cause=Cause.JOIN_FAN_OUT,
        category=Category.LOGIC,
        origin=tracer.origin(step, join),
        trail=trail,
        next_step=f"Reduce {name} to one row for each key before {tracer.name_of(step)} joins it,"
        " or add the missing join condition.",
    )


def _joins_on_a_range(step: Select, item: Input) -> bool:
    """With a lower and an upper bound."""
    kinds = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
    bounds = [b for c in item.conditions for b in c.find_all(*kinds) if step.inputs_in(b)[1:]]
    return len(bounds) > 1 or any(isinstance(bound, exp.Between) for bound in bounds)


def _conditions(step: Select) -> list[Expr]:
    return [*(condition for item in step.inputs for condition in item.conditions), *step.filters]


def join_key(step: Select, item: Input, others: Sequence[Input]) -> list[Expr]:
    """The input's side of each equality with the others."""
    pairs = equalities(_conditions(step), item.alias)
    own = (own for own, other in pairs if set(step.inputs_in(other)) <= set(others))
    return list(dict.fromkeys(own))


def _outward_from_key(step: Select, key: Sequence[Expr]) -> list[Input]:
    """The inputs, each after one that it is joined to."""
    waiting = [item for item in step.inputs if item.relation]
    order = [item for item in waiting if item in step.inputs_in(*key)][:1] or waiting[:1]
    while waiting := [item for item in waiting if item not in order]:
        order.append(next((item for item in waiting if join_key(step, item, order)), waiting[0]))
    return order
