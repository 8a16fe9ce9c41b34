"""A source in which nothing new has arrived."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.phrases import from_batches
from dbt_rca.diagnose.judge import Ground
from dbt_rca.diagnose.monitors.periods import Clock, rows_by_day
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import ReadError
from dbt_rca.domain.run import NodeResult
from dbt_rca.domain.wording import listed, utc
from dbt_rca.sql.build import greatest
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import loading_of
from dbt_rca.trace.tracer import Tracer
from dbt_rca.trace.values import as_utc

WHOLE_LOADER = "the whole loader stopping"
_MOST_SIBLINGS = 10


def stale_source(tracer: Tracer, node: Node, result: NodeResult) -> Candidate:
    """For a source that failed dbt's own freshness check."""
    table, checked = tracer.models.table(node), result.finished_at or datetime.now(UTC)
    trail, newest = last_delivery(tracer, table, Trail().passing(Rows(table), None))
    limit, loaded = _limit(node), loading_of(tracer, table).time
    is_stale = bool(newest and limit and checked - newest > limit)
    if newest is None:
        trail = trail.saying("no newer row has arrived within the limit that its freshness sets")
    elif is_stale:
        trail = _beside_siblings(tracer, node, newest + (limit or timedelta()), trail)
    elif limit and not node.config["freshness"].get("filter"):
        trail = trail.saying("so it has been loaded since the check")
    return Candidate(
        cause=Cause.MISSING_DATA,
        category=Category.DEPENDENCY,
        origin=tracer.origin(table),
        trail=trail,
        ground=Ground.COUNTS if is_stale else None,
        began=newest + limit if newest and limit and is_stale else None,
        metric=rows_by_day(tracer, Rows(table), Clock(loaded), newest, checked)
        if newest and loaded
        else None,
        next_step=f"Check the job that loads {node.label}, and its sender.",
    )


def last_delivery(tracer: Tracer, table: Relation, trail: Trail) -> tuple[Trail, datetime | None]:
    """Says when the table was last loaded, and with which file."""
    loaded = loading_of(tracer, table).time
    if loaded is None:
        return trail, None
    query = Rows(table).select({"last_loaded": greatest(loaded)})
    answer = tracer.ask(query)
    if (newest := as_utc(answer["last_loaded"])) is None:
        return trail, None
    batch = from_batches(tracer, Rows(table, loaded.eq(query.subquery())))
    why = f"its last rows came{batch[1:]}" if batch else f"it was last loaded {utc(newest)}"
    return trail.showing(answer.evidence(f"The last load of {table.label}")).saying(why), newest


def _limit(node: Node) -> timedelta | None:
    """The age at which dbt first complains."""
    freshness = node.config.get("freshness") or {}
    limits = (freshness.get(level) for level in ("warn_after", "error_after"))
    return min(
        (
            timedelta(**{f"{limit['period']}s": limit["count"]})
            for limit in limits
            if isinstance(limit, Mapping) and limit.get("period") and limit.get("count")
        ),
        default=None,
    )


def _beside_siblings(tracer: Tracer, node: Node, due: datetime, trail: Trail) -> Trail:
    """Whether the whole loader stopped, or only this table."""
    siblings = [
        other
        for other in tracer.project.nodes.values()
        if other.source_name == node.source_name and other is not node and other.loaded_at_field
    ][:_MOST_SIBLINGS]
    newest = {}
    with suppress(Untraceable, ReadError):
        for other in siblings:
            table = tracer.models.table(other)
            if loaded := loading_of(tracer, table).time:
                newest[other.name] = Rows(table).select({"t": greatest(loaded)})
        if not newest:
            return trail
        answer = tracer.counts(**newest)
        trail = trail.showing(answer.evidence(f"The last loads of the rest of {node.source_name}"))
        if alive := [name for name in newest if (at := as_utc(answer[name])) and at > due]:
            return trail.clearing(
                WHOLE_LOADER, f"{listed(alive, 3)} of the same source got newer rows"
            )
        return trail.saying(f"{listed(newest, 3)} of the same source got nothing newer either")
    return trail
