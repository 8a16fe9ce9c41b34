"""Why chosen input rows are not in a model."""

from contextlib import suppress

from msgspec.structs import replace
from sqlglot import exp

from dbt_rca.domain.answers import Verdict, WhyMissing
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.holds import obeys_holds
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import ReadError
from dbt_rca.domain.wording import counted, utc
from dbt_rca.sql.build import all_of, column, count, count_distinct, select
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Relation, Select, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.carrier import Carrier
from dbt_rca.trace.choosing import chosen_rows
from dbt_rca.trace.holds import HELD, as_written, read_ledger, table_at
from dbt_rca.trace.losses import Loss, losing_operator, winners_over
from dbt_rca.trace.microbatch import outside_next_batches
from dbt_rca.trace.tracer import Tracer


def why_missing(tracer: Tracer, model: Node, start: Node, where: str) -> WhyMissing:
    project = tracer.project
    upstream = project.ancestors(model.id)
    if start.id not in upstream:
        inputs = sorted(project.nodes[n].label for n in upstream if project.nodes[n].is_input)
        known = f" It is built from {', '.join(inputs[:10])}." if inputs else ""
        raise RcaError(f"{start.label} is not upstream of {model.label}.{known}")
    tracer.models.expect([model.id])
    rows, row_count = chosen_rows(tracer, start, where)
    answer = _of_rows_that_dbt_sees(tracer, model, start, rows, row_count)
    held = _held(tracer, start, rows)
    if held is None:
        return answer
    if answer.verdict in (Verdict.NEVER_ARRIVED, Verdict.PRESENT):
        return replace(held, row_count=row_count + held.row_count)
    return replace(answer, notes=(*answer.notes, held.statement))


def _held(tracer: Tracer, start: Node, chosen: Rows) -> WhyMissing | None:
    """A source's relation lacks its held rows, so they are counted in the table itself."""
    if start.kind != "source" or not obeys_holds(tracer.project):
        return None
    with suppress(ReadError):
        ledger = read_ledger(tracer.reader, start.relation, [HELD])
        table = table_at(str(start.relation), tracer.reader.dialect)
        for rule in ledger.active if ledger else ():
            is_held = all_of(as_written(rule.filter.dropped), chosen.condition)
            query = exp.select(count().as_("n")).from_(table).where(is_held)
            if found := int(tracer.reader.query(query.sql(tracer.reader.dialect))[0]["n"]):
                hold, how_many = rule.hold, counted(found, "row")
                return WhyMissing(
                    verdict=Verdict.DROPPED,
                    statement=f"Quarantine holds {how_many} of {start.label} as {hold.id}.",
                    node=start.id,
                    sql=hold.where,
                    row_count=found,
                    notes=(f"Held by {hold.owner} since {utc(hold.since)} ({hold.reason}).",),
                )
    return None


def _of_rows_that_dbt_sees(
    tracer: Tracer, model: Node, start: Node, rows: Rows, row_count: int
) -> WhyMissing:
    project, upstream = tracer.project, tracer.project.ancestors(model.id)
    if row_count == 0:
        statement = f"No row of {start.label} meets the condition, so it never arrived there."
        return WhyMissing(verdict=Verdict.NEVER_ARRIVED, statement=statement, node=start.id)
    between = {model.id, *upstream} & set(project.descendants(start.id))
    try:
        answer = _follow(tracer, Carrier(tracer, rows, between), model, rows)
    except (Untraceable, ReadError) as error:
        path = ", ".join(project.label(n) for n in reversed([model.id, *upstream]) if n in between)
        answer = WhyMissing(
            verdict=Verdict.UNKNOWN,
            statement=f"The rows could not be followed: {str(error).rstrip('.')}.",
            notes=(f"Look for them in each of: {path}.",),
        )
    return replace(answer, row_count=row_count)


def _follow(tracer: Tracer, carrier: Carrier, model: Node, chosen: Rows) -> WhyMissing:
    try:
        target = tracer.models.table(model)
        pairs = carrier.pairs(target)
    except Untraceable:
        if unbuilt := _first_unbuilt(tracer, model):
            statement = f"{unbuilt.label} has not been built yet."
            return WhyMissing(verdict=Verdict.NOT_BUILT_YET, statement=statement, node=unbuilt.id)
        raise
    if pairs is None:
        raise Untraceable(f"{model.label} only looks things up in them, and takes no row from them")
    lost = carrier.lost_by(target, carrier.chosen)
    distinct = {"n": count_distinct(column("id"))}
    answer = tracer.counts(
        chosen=select(distinct, carrier.chosen.name), lost=select(distinct, lost.name)
    )
    reached = answer.evidence(
        f"Distinct chosen rows, and those that are in no row of {model.label}"
    )
    if not answer["lost"]:
        statement = f"Every chosen row is in {model.label}."
        return WhyMissing(
            verdict=Verdict.PRESENT, statement=statement, node=model.id, evidence=(reached,)
        )
    found = _blame(tracer, carrier, target, lost)
    partly = answer["lost"] < answer["chosen"]
    arrived = counted(answer["chosen"] - answer["lost"], "other chosen row")
    notes = (f"{arrived} did reach {model.label}.",) if partly else ()
    return replace(found, evidence=(reached, *found.evidence), notes=(*notes, *found.notes))


def _blame(tracer: Tracer, carrier: Carrier, target: Relation, lost: Relation) -> WhyMissing:
    """Goes back from the model to the last relation that held most of the lost rows."""
    held: dict[Relation, int] = {}
    frontier: list[tuple[int, Relation, Relation]] = []
    pending = [target]
    for step in pending:
        feeders = [feeder for feeder in carrier.feeders(step) if carrier.pairs(feeder)]
        for feeder in feeders:
            if feeder not in held:
                held[feeder] = int(tracer.ask(carrier.count_in(feeder, lost))["n"])
                pending += [] if held[feeder] else [feeder]
            if held[feeder]:
                frontier.append((held[feeder], step, feeder))
    if not frontier:
        raise Untraceable("the data changed while they were being followed")
    _, step, feeder = max(frontier, key=lambda place: place[0])
    rows = carrier.rows_in(feeder, lost)
    if isinstance(step, Stored):
        return _not_stored(tracer, carrier, step, rows, lost)
    if not isinstance(step, Select):
        word = "except" if isinstance(step.body, exp.Except) else "intersect"
        statement = f"The {word} in {tracer.name_of(step)} drops them."
        return WhyMissing(verdict=Verdict.DROPPED, statement=statement, node=step.node, sql=word)
    for item in step.inputs:
        if item.relation is feeder and (loss := losing_operator(tracer, step, item, rows)):
            return _verdict_on(tracer, loss)
    raise Untraceable(f"they end in {tracer.name_of(step)}, but no join or filter there drops them")


def _verdict_on(tracer: Tracer, loss: Loss) -> WhyMissing:
    name, how_many = tracer.name_of(loss.step), counted(loss.count, "row")
    verdict, statement = Verdict.DROPPED, f"A {loss.kind} in {name} drops {how_many}."
    fragment, winners = winners_over(tracer, loss) or (loss.operator, ())
    if winners:
        verdict, statement = (
            Verdict.SUPERSEDED,
            f"A deduplication in {name} kept others instead of {how_many}.",
        )
    origin = tracer.origin(loss.step, fragment)
    return WhyMissing(
        verdict=verdict,
        statement=statement,
        node=origin.node,
        file=origin.file,
        line=origin.line,
        sql=origin.sql,
        winners=winners,
        evidence=(loss.evidence,),
    )


def _not_stored(
    tracer: Tracer, carrier: Carrier, stored: Stored, computed: Rows, lost: Relation
) -> WhyMissing:
    """The node's SQL gives the rows, and its table lacks them. Will the next run add them?"""
    node = tracer.node_of(stored)
    assert node is not None
    behind = (
        f"They are behind the watermark of {node.label}:"
        " only a backfill or a full refresh adds them."
    )
    if window := outside_next_batches(tracer, node, stored, computed):
        return WhyMissing(
            verdict=Verdict.BEHIND_WATERMARK,
            statement=behind,
            node=node.id,
            file=node.file,
            sql=window,
        )
    increment = tracer.models.next_increment(node) if node.materialized == "incremental" else None
    if increment and carrier.pairs(increment):
        skipped = carrier.lost_by(increment, carrier.ids_in(computed.relation, lost))
        if tracer.count(Rows(skipped)):
            found = _blame(tracer, carrier, increment, skipped)
            return replace(found, verdict=Verdict.BEHIND_WATERMARK, statement=behind, winners=())
    statement = (
        f"{node.label} was last built before they arrived or changed. Its next run adds them."
    )
    return WhyMissing(
        verdict=Verdict.NOT_BUILT_YET, statement=statement, node=node.id, file=node.file
    )


def _first_unbuilt(tracer: Tracer, model: Node) -> Node | None:
    nodes = [
        tracer.project.nodes[n] for n in reversed([model.id, *tracer.project.ancestors(model.id)])
    ]
    built = [node for node in nodes if node.relation and not node.is_input]
    present = tracer.reader.columns([str(node.relation) for node in built])
    return next((node for node in built if node.relation not in present), None)
