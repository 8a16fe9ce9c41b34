"""The files or batches that a finding's rows came in, and a few of the rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.domain.incident import Evidence, Row, SourceRef
from dbt_rca.domain.reading import ReadError
from dbt_rca.sql.build import column
from dbt_rca.sql.columns import Place
from dbt_rca.sql.conditions import spelled
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.homes import homes_of
from dbt_rca.trace.refs import loading_of, refs_of
from dbt_rca.trace.samples import sample
from dbt_rca.trace.tracer import Tracer

_MOST_SOURCES = 3


@dataclass(frozen=True)
class Whereabouts:
    refs: tuple[SourceRef, ...] = ()
    samples: tuple[Row, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    homes: tuple[Rows, ...] | None = None
    """The source rows behind the finding's. None if they could not be followed."""


def whereabouts(tracer: Tracer, found: Candidate) -> Whereabouts:
    """As much as the budget still allows."""
    refs: list[SourceRef] = []
    samples: tuple[Row, ...] = ()
    evidence: list[Evidence] = []
    homes = None
    with suppress(ReadError, Untraceable):
        homes = tuple(homes_of(tracer, found.rows, found.columns) if found.rows else ())
        for home in homes[:_MOST_SOURCES]:
            held, shown = refs_of(tracer, _best_labelled(tracer, home, found), found.named_by)
            if held:
                refs += _first_copies_marked(held) if found.named_by else held
                evidence.append(shown)
                # Copies of a key are shown side by side.
                order = [column(name) for name in found.named_by if name in home.relation.columns]
                samples = samples or sample(tracer, home, _at_fault(found, home), order=order)
    return Whereabouts(tuple(refs) if found.blames_rows else (), samples, tuple(evidence), homes)


def _first_copies_marked(refs: Sequence[SourceRef]) -> Sequence[SourceRef]:
    """Only where the newest batch has one copy of each of the others' rows."""
    newest, *earlier = refs
    is_later = newest.last_seen and all(
        ref.last_seen and ref.last_seen < newest.last_seen for ref in earlier
    )
    if newest.by_key or not is_later or newest.rows != sum(ref.rows for ref in earlier):
        return refs
    return [newest, *(replace(ref, is_first_copy=True) for ref in earlier)]


def _at_fault(found: Candidate, home: Rows) -> list[Place]:
    relation, origin = (found.rows or home).relation, found.origin
    blamed = spelled(origin.column or "", relation.columns) if origin.node == relation.node else ""
    names = [*found.columns, *filter(None, [blamed])]
    return [(relation, name) for name in names] + [(home.relation, n) for n in found.named_by]


def _best_labelled(tracer: Tracer, home: Rows, found: Candidate) -> Rows:
    """A model on the way may declare the files that its source does not."""
    if found.rows != home or not loading_of(tracer, home.relation).is_guess:
        return home
    on_the_way = (rows for rows, _ in reversed(found.trail.tables))
    nodes = ((rows, tracer.node_of(rows.relation)) for rows in on_the_way)
    return next((rows for rows, node in nodes if node and node.rca.get("source_ref")), home)
