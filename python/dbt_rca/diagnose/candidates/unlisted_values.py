"""A pivot with a column for each known value, and rows that have another."""

from collections.abc import Iterator

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.branches import arm_condition, branches_of
from dbt_rca.diagnose.candidates.candidate import Candidate, Rival, Trail
from dbt_rca.diagnose.candidates.loads import is_ordinary
from dbt_rca.diagnose.candidates.phrases import some_values
from dbt_rca.diagnose.candidates.spelling import Oddity, oddity
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.sql.build import Expr, all_of, any_of, conjuncts, count, fails
from dbt_rca.sql.relations import Select, aggregates
from dbt_rca.sql.rows import Joined
from dbt_rca.trace.tracer import Tracer


def unlisted_values(tracer: Tracer, step: Select, trail: Trail) -> Iterator[Candidate]:
    """One for each column that is pivoted. The cure counts the rows under the first value."""
    for subject, conditions in _pivots(step).items():
        item, is_unlisted = step.input(subject.table), fails(any_of(*conditions))
        unlisted = Joined(step, is_unlisted)
        answer = tracer.ask(unlisted.select({"n": count()}))
        if item.relation is None or not answer["n"]:
            continue
        body = step.body.copy()
        for case in body.find_all(exp.Case):
            _spell_out(case)
        for same in [node for node in body.find_all(exp.EQ, exp.In) if node == conditions[0]]:
            same.replace(exp.paren(any_of(conditions[0], is_unlisted)))
        rows, name, model = unlisted.rows_of(tracer.graph, item), subject.name, tracer.name_of(step)
        values = some_values(tracer, rows, [name])
        why = f"{model} has a column for each {name}, but none for {values}"
        is_new = not is_ordinary(tracer, rows, [name])
        is_known = oddity(tracer, unlisted, [subject], conditions) is Oddity.LISTED_ELSEWHERE
        found = Candidate(
            cause=Cause.UNHANDLED_CASE,
            category=Category.LOGIC,
            origin=tracer.origin(step, conditions[0]),
            trail=trail.showing(answer.evidence(f"Rows of {step.label} in no column")).saying(why),
            rows=rows,
            columns=(name,),
            cure={step: tracer.graph.rewrite(step, body)},
            cure_claim="with those rows counted in one of the columns",
            rows_are_unusual=is_new,
            next_step=f"Add the missing {name} to {model}, or correct it in the source.",
        )
        yield found.against(Rival(hints.BAD_ROWS)) if is_new and not is_known else found


def _pivots(step: Select) -> dict[exp.Column, list[Expr]]:
    """The conditions of its aggregates, by the column that they compare with constants."""
    found: dict[exp.Column, list[Expr]] = {}
    for call in (call for value in step.outputs.values() for call in aggregates(value)):
        condition = _condition_of(call)
        read = step.columns_in(condition) if isinstance(condition, exp.EQ | exp.In) else []
        if condition and len(read) == 1 and condition not in found.setdefault(read[0], []):
            found[read[0]].append(condition)
    return {subject: conditions for subject, conditions in found.items() if len(conditions) > 1}


def _condition_of(call: Expr) -> Expr | None:
    if isinstance(call.parent, exp.Filter):
        return all_of(*conjuncts(call.parent.expression))
    case = next((node for node in call.walk() if isinstance(node, exp.Case | exp.If)), None)
    return all_of(*conjuncts(branches_of(case)[0].taken)) if case else None


def _spell_out(case: exp.Case) -> None:
    """`case x when 1` as `case when x = 1`, so that each condition can be found in it."""
    for arm in case.args["ifs"]:
        arm.set("this", arm_condition(case, arm))
    case.set("this", None)
