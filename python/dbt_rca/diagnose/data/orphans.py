"""Keys that their source lacks too. Are they missing there, or wrong where they are used?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from dbt_rca.diagnose.data.finding import Finding, Trail
from dbt_rca.diagnose.data.phrases import from_batches, some_values
from dbt_rca.diagnose.data.spelling import misspelled_side
from dbt_rca.diagnose.prevention import max_age_below
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Prevention
from dbt_rca.domain.wording import counted, utc
from dbt_rca.sql.build import Expr, column, column_names, greatest, least
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Joined, Rows
from dbt_rca.trace.homes import homes_of
from dbt_rca.trace.refs import loading_of, refs_of
from dbt_rca.trace.tracer import Answer, Tracer
from dbt_rca.trace.values import as_utc


@dataclass(frozen=True)
class Orphans:
    """The rows that ask for the keys."""

    joined: Joined
    asked: tuple[Expr, ...]
    share: float
    """Of all the rows that look for a partner."""
    blame_values: Callable[[Trail], list[Finding]]
    """Follows their own keys up instead."""
    blame_join: Callable[[Trail, str], Finding | None]

    def rows(self, tracer: Tracer) -> tuple[Rows, list[str]] | None:
        """In the input that they come from, with its columns that ask."""
        step = self.joined.step
        item = step.inputs_in(*self.asked)[0]
        columns = [c.name for c in step.columns_in(*self.asked) if c.table == item.alias]
        return (self.joined.rows_of(tracer.graph, item), columns) if item.relation else None

    def cure(self, tracer: Tracer) -> dict[Relation, Relation]:
        return {self.joined.step: self.joined.without(tracer.graph)}


@dataclass
class Lack:
    """The keys that a source lacks."""

    tracer: Tracer
    parent: Stored
    key: Sequence[Expr]
    wanted: Relation

    @cached_property
    def loaded(self) -> Expr | None:
        return loading_of(self.tracer, self.parent).time

    @cached_property
    def is_numbered(self) -> bool:
        kind = self.tracer.type_of(self.parent, self.key[0].name) if len(self.key) == 1 else None
        return kind is not None and kind.is_type(*exp.DataType.INTEGER_TYPES)

    @cached_property
    def facts(self) -> Answer:
        held, wanted = Rows(self.parent), Rows(self.wanted)
        queries = {"missing_keys": wanted.count(), "rows_in_source": held.count()}
        if self.loaded:
            queries["last_loaded"] = held.select({"t": greatest(self.loaded)})
        return self.tracer.counts(**queries)

    @cached_property
    def ends(self) -> list[int] | None:
        """The range of the wanted keys and of the source's, if they are whole numbers."""
        if not self.is_numbered:
            return None
        sides = ((self.wanted, column(self.wanted.columns[0])), (self.parent, self.key[0]))
        queries = (Rows(r).select({"k": end(key)}) for r, key in sides for end in (least, greatest))
        answer = self.tracer.counts(**{f"end_{n}": query for n, query in enumerate(queries)})
        ends = list(answer.records[0].values())
        return ends if all(isinstance(end, int) for end in ends) else None


def never_arrived(lack: Lack, orphans: Orphans | None, trail: Trail) -> list[Finding]:
    tracer, parent = lack.tracer, lack.parent
    trail = trail.showing(lack.facts.evidence(f"What {parent.label} holds instead"))
    keys = counted(lack.facts["missing_keys"], "key")
    missing = f"{parent.label} never got, or has lost, {keys}"
    found = Finding(
        cause=Cause.MISSING_PARENT if orphans else Cause.MISSING_DATA,
        category=Category.DATA,
        origin=tracer.origin(parent, column=next(iter(column_names(*lack.key)), None)),
        trail=trail.saying(missing),
        next_step=f"Load the missing rows of {parent.label}. If they do not exist,"
        " correct the rows that refer to them.",
    )
    if orphans is None:
        return [found]
    for rule in (_misspelled, _another_key, _placeholder) if lack.facts["rows_in_source"] else ():
        if instead := rule(lack, orphans, trail):
            return instead
    if (referring := orphans.rows(tracer)) is None:
        return [found]
    rows, columns = referring
    home = next(iter(homes_of(tracer, rows, columns)), None)
    if not (home and refs_of(tracer, home)[0]) and (kept := _only_in_a_table(orphans, trail)):
        return kept
    asking = f" that {home.relation.label} uses{from_batches(tracer, home)}" if home else ""
    found = replace(
        found,
        trail=trail.saying(f"{missing} ({some_values(tracer, rows, columns)}){asking}"),
        rows=rows,
        columns=tuple(columns),
        cure=orphans.cure(tracer),
        cure_claim="without the rows that refer to those keys",
    )
    return [(home and _late(lack, home, found)) or found]


def _only_in_a_table(orphans: Orphans, trail: Trail) -> list[Finding]:
    """No source holds the rows that ask. A table may have kept them from before."""
    start = replace(trail, because=trail.because[:1], ruled_out=(), tables=())
    return [found for found in orphans.blame_values(start) if found.cause is Cause.OUTDATED_TABLE]


def _late(lack: Lack, asking: Rows, found: Finding) -> Finding | None:
    tracer, parent = lack.tracer, lack.parent
    asked_at = loading_of(tracer, asking.relation).time
    if lack.loaded is None or asked_at is None or parent.node is None:
        return None
    last_loaded = as_utc(lack.facts["last_loaded"])
    asked = tracer.ask(asking.select({"t": least(asked_at), "last": greatest(asked_at)}))
    first_asked, last_asked = as_utc(asked["t"]), as_utc(asked["last"])
    is_a_gap = lack.ends is not None and lack.ends[0] <= lack.ends[3]
    if last_loaded is None or first_asked is None or last_loaded >= first_asked or is_a_gap:
        return None
    why = f"{parent.label} was last loaded {utc(last_loaded)}, before the rows that refer to them"
    max_age = max_age_below((last_asked or first_asked) - last_loaded)
    arguments = {"timestamp_column": column_names(lack.loaded)[0], "max_age": max_age}
    return replace(
        found,
        cause=Cause.LATE_DATA,
        trail=found.trail.saying(why),
        prevention=Prevention(node=parent.node, test="dbt_rca.freshness", arguments=arguments),
        next_step=f"Find out why the load of {parent.label} is late, and run it.",
    )


def _misspelled(lack: Lack, orphans: Orphans, trail: Trail) -> list[Finding]:
    tracer, parent = lack.tracer, lack.parent
    near = misspelled_side(tracer, parent, lack.key[0], lack.wanted) if len(lack.key) == 1 else None
    if near is None:
        return []
    trail = trail.showing(near.evidence)
    why = f"{parent.label} has those keys with other letter case, spaces or leading zeros"
    if orphans.share > 0.5 and (join := orphans.blame_join(trail, why)):
        return [join]
    if near.parent_rows is None:
        return orphans.blame_values(trail.saying(why))
    found = Finding(
        cause=Cause.BAD_VALUE_IN_SOURCE,
        category=Category.DATA,
        origin=tracer.origin(parent, column=column_names(lack.key[0])[0]),
        trail=trail.saying(f"{why}{from_batches(tracer, near.parent_rows)}"),
        rows=near.parent_rows,
        cure=orphans.cure(tracer),
        next_step=f"Correct the keys in {parent.label}, or tidy them on both sides of the join.",
    )
    return [found]


def _another_key(lack: Lack, orphans: Orphans, trail: Trail) -> list[Finding]:
    if orphans.share <= 0.5 or lack.facts["missing_keys"] == 1:
        return []
    why = f"{orphans.share:.0%} of the rows have no match, so the two sides are not the same key"
    computed = [f for f in orphans.blame_values(trail) if f.category is Category.LOGIC]
    return computed or list(filter(None, [orphans.blame_join(trail.unsure(), why)]))


def _placeholder(lack: Lack, orphans: Orphans, trail: Trail) -> list[Finding]:
    """A key such as -1 or 99999, which no sequence of the parent's would reach."""
    if lack.ends is None:
        return []
    lowest, highest, low, high = lack.ends
    if not (highest <= 0 < low or lowest > high + 10 * max(high - low, 10)):
        return []
    why = f"the keys are unlike any in {lack.parent.label}"
    return orphans.blame_values(trail.unsure().saying(why))
