"""The test `schema`: the node furthest up that already has the new column list."""

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.judge import Ground
from dbt_rca.diagnose.monitors.alarm import Alarm
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Origin, Prevention
from dbt_rca.domain.reading import Record
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import Expr
from dbt_rca.sql.conditions import spelled
from dbt_rca.sql.graph import in_order
from dbt_rca.sql.relations import Relation, Select, Stored
from dbt_rca.trace.tracer import Tracer

Place = tuple[Relation, str, Expr | None]


def explain_schema(alarm: Alarm) -> list[Candidate]:
    """One finding for each node, so that a renamed column is not two faults."""
    changes: dict[str | None, list[tuple[Place, Record]]] = {}
    for record in alarm.records:
        place = _origin(alarm.tracer, alarm.table, record)
        changes.setdefault(place[0].node, []).append((place, record))
    return [_finding(alarm, each) for each in changes.values()]


def _origin(tracer: Tracer, table: Relation, record: Record) -> Place:
    name = record["rca_column"]
    if own := spelled(name, table.columns):
        return _made_at(tracer, table, own, by_name=record["rca_reason"] == "added")
    steps = reversed(in_order([table], tracer.models.behind))
    for step in steps:
        if any(spelled(name, read.columns) for read in tracer.models.behind(step)):
            return step, name, None
    return _first_star_source(tracer, table), name, None


def _made_at(tracer: Tracer, relation: Relation, name: str, *, by_name: bool) -> Place:
    """Up through plain copies. A new column begins where it is first asked for by name."""
    reads = tracer.models.behind(relation)
    if isinstance(relation, Select):
        value, node = relation.outputs[name].unnest(), tracer.node_of(relation)
        inputs = [item.relation for item in relation.inputs_in(value) if item.relation]
        is_copy = value in relation.columns_in(value) and inputs and value.name in inputs[0].columns
        if not is_copy or (by_name and node and name.lower() in node.raw_code.lower()):
            return relation, name, value
        return _made_at(tracer, inputs[0], value.name, by_name=by_name)
    if isinstance(relation, Stored) and reads and name in reads[0].columns:
        return _made_at(tracer, reads[0], name, by_name=by_name)
    return relation, name, None


def _first_star_source(tracer: Tracer, relation: Relation) -> Relation:
    """A column that no table has any more went missing as far up as all columns are passed on."""
    for read in tracer.models.behind(relation)[:1]:
        if set(read.columns) <= set(relation.columns):
            return _first_star_source(tracer, read)
    return relation


def _pin(node: str, changes: list[tuple[Place, Record]]) -> Prevention:
    """The columns that changed, as they were. A new one shows only against all the others."""
    relation = changes[0][0][0]
    added = {place[1] for place, record in changes if record["rca_reason"] == "added"}
    others = [name for name in relation.columns if added and name not in added]
    columns = dict.fromkeys(map(relation.spell, others)) | {
        relation.spell(place[1]): record["rca_expected_type"]
        for place, record in changes
        if place[1] not in added
    }
    arguments = {"columns": columns, "allow_added": not added}
    return Prevention(node=node, test="dbt_rca.schema", arguments=arguments)


def _finding(alarm: Alarm, changes: list[tuple[Place, Record]]) -> Candidate:
    tracer, ((relation, name, value), _) = alarm.tracer, changes[0]
    node, label = tracer.node_of(relation), tracer.name_of(relation)
    is_source = node is None or node.is_input
    words = {
        "added": "has the new column {name}",
        "dropped": "lacks {name}",
        "retyped": "has {name} as {rca_actual_type}",
    }
    said = listed(words[r["rca_reason"]].format(name=place[1], **r) for place, r in changes)
    is_tested = relation is alarm.table
    passed_on = "" if is_tested or not is_source else ", and the models pass that on unchanged"
    origin: Origin = tracer.origin(relation, value, name)
    return Candidate(
        cause=Cause.SCHEMA_CHANGE,
        category=Category.DATA if is_source else Category.LOGIC,
        origin=origin,
        trail=alarm.trail.saying(f"{label} {said}{passed_on}"),
        # Further up no pin says what the columns were, so a cast may have gone instead.
        ground=Ground.NAMED_BY_ENGINE if is_source and is_tested else None,
        prevention=_pin(node.id, changes) if node and is_source else None,
        next_step=(
            f"Ask the owner of {label} if the change is meant. If so, adapt the models and the pin."
            if is_source
            else f"Restore {name} in {label}, or update the pin if the change is meant."
        ),
    )
