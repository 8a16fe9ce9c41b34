"""Whether a change only let bad rows through, or took away the SQL that coped with them."""

from collections.abc import Iterator

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.symptom import Cure, Symptom
from dbt_rca.sql.columns import Place, made_from, places_in
from dbt_rca.sql.graph import in_order
from dbt_rca.sql.relations import Relation, Select, Stored

_GUARDS = (exp.TryCast, exp.Try, exp.Nullif, exp.SafeDivide, exp.If, exp.Replace, exp.RegexpReplace)


def was_read_before(symptom: Symptom, found: Candidate, earlier: Cure) -> bool:
    """The earlier SQL met the same values on its way to the test, and passed."""
    tables = {
        step
        for step in _steps(symptom, earlier)
        if isinstance(step, Stored) and step.node == found.origin.node
    }
    if found.named_by or not found.origin.column:
        return bool(tables)
    wanted, read = found.origin.column.lower(), deciding_columns(symptom, earlier)
    return any(table in tables and name.lower() == wanted for table, name in read)


def sources_new_to(symptom: Symptom, earlier: Cure) -> list[str]:
    """Those that the failure is made from today, and was not with the earlier SQL."""
    before = set(_steps(symptom, earlier))
    new = (symptom.tracer.node_of(s) for s in _steps(symptom, {}) if s not in before)
    return [node.label for node in new if node and node.is_input]


def deciding_columns(symptom: Symptom, earlier: Cure) -> set[Place]:
    """All that bear on whether the test fails, with the earlier SQL in place."""
    tracer = symptom.tracer
    pending = [at for step in _steps(symptom, earlier) for at in _deciding(symptom, step)]
    read: set[Place] = set()
    while pending:
        relation, name = pending.pop()
        place = (earlier.get(relation, relation), name)
        if place not in read and name in place[0].columns:
            read.add(place)
            pending += made_from(tracer.graph, place, tracer.models.definition)
    return read


def _steps(symptom: Symptom, earlier: Cure) -> list[Relation]:
    def behind(step: Relation) -> tuple[Relation, ...]:
        return (earlier[step],) if step in earlier else symptom.tracer.models.behind(step)

    return [step for step in in_order([symptom.failing], behind) if step not in earlier]


def _deciding(symptom: Symptom, step: Relation) -> Iterator[Place]:
    """The columns in a step's conditions and, as only they keep an error off, in its guards."""
    if isinstance(step, Select):
        parts = [*step.filters, *(c for item in step.inputs for c in item.conditions)]
        parts += [
            step.body.args[name] for name in ("having", "qualify") if step.body.args.get(name)
        ]
        parts += step.group_keys or []
        if symptom.is_error:
            parts += [
                guard for value in step.outputs.values() for guard in value.find_all(*_GUARDS)
            ]
        yield from places_in(symptom.tracer.graph, step, *parts)
