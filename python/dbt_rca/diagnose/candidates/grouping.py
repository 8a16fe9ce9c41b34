"""A grouping that gives several rows for one key."""

from collections.abc import Sequence
from dataclasses import replace

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.fan_out import Lead, doubt_about, join_key
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import Expr, column, column_names, count_distinct, row_key, unqualified
from dbt_rca.sql.relations import Select, aggregates, windows
from dbt_rca.sql.rows import Joined, Rows
from dbt_rca.sql.variants import one_per_key
from dbt_rca.trace.tracer import Tracer


def wider_grain(
    tracer: Tracer, joined: Joined, key: Sequence[Expr], trail: Trail
) -> list[Lead | Candidate]:
    """A grouping keeps a key's rows apart only by its other columns. Which of them differ?"""
    step = joined.step
    distinct_on = [e for e in step.outputs.values() if not (aggregates(e) or windows(e))]
    others = [e for e in step.group_keys or distinct_on if e not in key and step.columns_in(e)]
    named = {f"with_{n}": part for n, part in enumerate(others, 1)}
    measures = {name: count_distinct(row_key([*key, part])) for name, part in named.items()}
    answer = tracer.ask(joined.select({"keys": count_distinct(row_key(key)), **measures}))
    varying = [part for name, part in named.items() if answer[name] > answer["keys"]]
    if not varying:
        return []
    each = listed(map(tracer.show, others), 20)
    claim = f"The repeated keys in {step.label}, alone and with each of: {each}"
    trail = trail.showing(answer.evidence(claim))
    too_wide, names = _too_wide(tracer, step, key, varying, trail), listed(column_names(*varying))
    why = f"{tracer.name_of(step)} groups by {names} too, which differs between a key's rows"
    leads: list[Lead | Candidate] = []
    for item in step.inputs_in(*varying):
        if item.relation is None:
            return [too_wide]
        own = [part for part in key if step.inputs_in(part) == [item]]
        is_lookup = len(own) < len(key)
        local = [*own, *join_key(step, item, step.inputs)] if is_lookup else own
        rows = joined.rows_of(tracer.graph, item)
        doubt = replace(
            doubt_about(tracer, joined, rows, local, too_wide),
            sums_them=not is_lookup and any(map(aggregates, step.outputs.values())),
            is_unreadable=not set(step.columns_in(*varying)) & set(step.columns_in(*distinct_on)),
        )
        leads.append(
            Lead(rows, tuple(map(unqualified, local)), trail.saying(why), doubt, is_lookup)
        )
    return leads


def _too_wide(
    tracer: Tracer, step: Select, key: Sequence[Expr], varying: Sequence[Expr], trail: Trail
) -> Candidate:
    model, names = tracer.name_of(step), column_names(*varying)
    outputs = [column(name) for name, value in step.outputs.items() if value in key]
    why = f"{model} keeps one row for each {listed(names)} too, and a key has several"
    return Candidate(
        cause=Cause.WRONG_GRAIN,
        category=Category.LOGIC,
        origin=tracer.origin(step, step.body.args.get("group") or varying[0], names[0]),
        trail=trail.saying(why),
        cure={step: one_per_key(tracer.graph, Rows(step), outputs)}
        if len(outputs) >= len(key)
        else {},
        cure_claim=f"with {step.label} at the grain of the key",
        next_step=f"Take {listed(names)} out of the grouping in {model}, or add it to the key.",
    )
