"""The source rows behind chosen rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.domain.answers import Precision, Trace, TracedSource
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import BudgetSpent, QueryFailed, ReadError
from dbt_rca.sql.build import Expr, any_of, column, count, count_if, descending, holds, select
from dbt_rca.sql.columns import is_volatile, steady_columns
from dbt_rca.sql.conditions import spelled
from dbt_rca.sql.flatten import Untraceable, why_opaque
from dbt_rca.sql.graph import in_order, keyed
from dbt_rca.sql.relations import Relation, Select, SetOperation, Stored
from dbt_rca.sql.rows import Rows, branch_rows, consulted_rows, joined_behind
from dbt_rca.trace.choosing import chosen_rows
from dbt_rca.trace.refs import refs_of
from dbt_rca.trace.samples import sample
from dbt_rca.trace.tracer import Tracer

_LOOSER = list(Precision)
_NOT_COMPARED = (
    "The budget ran out before every table on the way was compared with its SQL, so today's rows"
    " are listed. Raise `budget` in dbt_rca.yml to compare them."
)


@dataclass(frozen=True)
class Behind:
    """Rows that are behind the chosen ones."""

    rows: Rows
    winners: Rows
    """Those of them whose own values went on, not just their rank or their share of a sum."""
    precision: Precision = Precision.EXACT

    def on(
        self, rows: Rows, winners: Rows | None = None, at_best: Precision = Precision.EXACT
    ) -> "Behind":
        return Behind(rows, winners or rows, max(self.precision, at_best, key=_LOOSER.index))


class Backward:
    """Pushes rows down to the sources, each relation once, whatever the number of ways to it."""

    def __init__(self, tracer: Tracer, *, partitions: bool = False, verify: bool = False) -> None:
        self._tracer, self._partitions, self._verify = tracer, partitions, verify
        self.notes: list[str] = []
        self.unknown: dict[str, None] = {}
        """Sources that are known only to be upstream."""

    def sources(self, rows: Rows, until: Relation | None = None) -> list[Behind]:
        waiting = {rows.relation: [Behind(rows, rows)]}
        found = []
        for relation in reversed(in_order([rows.relation], self._reads)):
            if relation not in waiting:
                continue
            behind = _merged(waiting.pop(relation))
            node = self._tracer.node_of(relation)
            if relation is until or (isinstance(relation, Stored) and (not node or node.is_input)):
                found.append(behind)
                continue
            try:
                for earlier in list(self._step(behind)):
                    waiting.setdefault(earlier.rows.relation, []).append(earlier)
            except (Untraceable, ReadError) as error:
                self.give_up(relation.node, str(error))
        return found

    def give_up(self, node_id: str | None, why: str) -> None:
        project = self._tracer.project
        self.notes.append(f"{why.rstrip('.')}. From there on only the lineage of nodes is known.")
        upstream = [node_id, *project.ancestors(node_id)] if node_id else []
        self.unknown |= {n: None for n in upstream if project.nodes[n].is_input}

    def _reads(self, relation: Relation) -> tuple[Relation, ...]:
        try:
            return self._tracer.models.behind(relation)
        except ReadError:
            return ()

    def _step(self, behind: Behind) -> Iterator[Behind]:
        graph, relation = self._tracer.graph, behind.rows.relation
        if isinstance(relation, Stored):
            yield self._through_table(behind, relation)
        elif isinstance(relation, SetOperation):
            branches = branch_rows(graph, behind.rows)
            same = behind.winners == behind.rows
            winners = branches if same else branch_rows(graph, behind.winners)
            yield from map(behind.on, branches, winners)
        elif isinstance(relation, Select):
            yield from self._through_select(behind, relation)
        else:
            self.notes.append(f"{why_opaque(relation)}, so all its input is listed.")
            yield from (
                behind.on(Rows(read), at_best=Precision.SUPERSET) for read in relation.reads
            )

    def _through_select(self, behind: Behind, step: Select) -> Iterator[Behind]:
        graph = self._tracer.graph
        joined = joined_behind(graph, behind.rows, partitions=self._partitions)
        same = behind.winners == behind.rows and not (self._partitions and step.compares_rows)
        winners = joined if same else joined_behind(graph, behind.winners)
        is_handed_down = is_volatile(behind.rows.condition)
        is_own = is_volatile(joined.condition) and not is_handed_down
        is_own = is_own or any(map(is_volatile, step.filters))
        volatile = is_own or is_handed_down
        if is_own or (volatile and behind.precision is not Precision.UNKNOWN):
            reader = self._tracer.name_of(step) if is_own else "The condition"
            self.notes.append(
                f"{reader} reads the clock or a random value, so its rows may differ by now."
            )
        at_best = Precision.UNKNOWN if volatile else Precision.EXACT
        at_best = Precision.SUPERSET if step.has_subtotals and not volatile else at_best
        for item in step.inputs:
            if item.relation:
                rows = joined.rows_of(graph, item)
                yield behind.on(rows, None if same else winners.rows_of(graph, item), at_best)
        for rows in consulted_rows(graph, joined):
            yield behind.on(rows, at_best=Precision.SUPERSET)

    def _through_table(self, behind: Behind, stored: Stored) -> Behind:
        tracer = self._tracer
        node = tracer.node_of(stored)
        assert node is not None
        defined = tracer.models.defined_by(node)
        rows = tracer.behind_table(behind.rows, defined)
        same = behind.winners == behind.rows
        winners = rows if same else tracer.behind_table(behind.winners, defined)
        if not self._verify or node.materialized == "view":
            return behind.on(rows, winners)
        try:
            return self._verified(behind, stored, node, behind.on(rows, winners))
        except BudgetSpent:
            self.notes.append(_NOT_COMPARED)
            return behind.on(rows, winners, Precision.UNKNOWN)

    def _verified(self, behind: Behind, stored: Stored, node: Node, computed: Behind) -> Behind:
        """A table may hold other rows than its SQL gives today."""
        tracer, rows, defined = self._tracer, computed.rows, computed.rows.relation
        typed = tracer.as_stored(stored, defined)
        shared = [name for name in steady_columns(tracer.graph, defined) if name in typed]
        values = [column(name) for name in shared]
        if shared and _are_the_same(tracer, behind.rows, rows, {n: typed[n] for n in shared}):
            return computed
        kept = Rows(
            defined, keyed([typed[n] for n in shared], behind.rows.keys(tracer.graph, values))
        )
        stored_rows = keyed(values, kept.keys(tracer.graph, [typed[n] for n in shared]))
        answer = tracer.counts(
            stored=behind.rows.count(),
            reproduced=behind.rows.where(stored_rows).count(),
            computed=rows.count(),
        )
        if answer["stored"] == answer["reproduced"] >= answer["computed"] and answer["computed"]:
            return computed
        if answer["stored"] == answer["reproduced"]:
            return behind.on(kept)
        self.notes.append(
            f"{node.label} holds rows that its SQL does not give on today's data,"
            " so the rows listed are those behind it today."
        )
        key = [column(name) for part in node.unique_key if (name := spelled(part, shared))]
        if key:
            rows = tracer.behind_table(
                Rows(stored, keyed(key, behind.rows.keys(tracer.graph, key))), defined
            )
        return behind.on(rows, at_best=Precision.UNKNOWN)


def _are_the_same(tracer: Tracer, stored: Rows, computed: Rows, typed: Mapping[str, Expr]) -> bool:
    """The usual case, shown without making a text of each wide row."""
    held = stored.select({name: column(name) for name in typed})
    unmatched = exp.Except(this=held, expression=computed.select(typed), distinct=True)
    try:
        answer = tracer.counts(
            stored=stored.count(),
            computed=computed.count(),
            unmatched=select({"n": count()}, unmatched),
        )
    except QueryFailed:  # Not every type can be compared.
        return False
    return bool(answer["stored"] >= answer["computed"] > 0 and not answer["unmatched"])


def trace(tracer: Tracer, node: Node, where: str) -> Trace:
    rows, row_count = chosen_rows(tracer, node, where)
    if row_count == 0:
        note = f"No row of {node.label} meets the condition. To learn why, use why-missing."
        return Trace(node=node.id, row_count=0, notes=(note,))
    walk = Backward(tracer, partitions=True, verify=True)
    sources = {}
    for behind in walk.sources(rows):
        tracer.reader.renew()
        try:
            source = _described(tracer, behind, walk)
        except ReadError as error:
            walk.give_up(behind.rows.relation.node, str(error))
        else:
            if source.row_count or source.precision is Precision.UNKNOWN:
                sources[source.node] = source
    for node_id in walk.unknown:
        sources[node_id] = TracedSource(node=node_id, row_count=None, precision=Precision.UNKNOWN)
    return Trace(
        node=node.id,
        row_count=row_count,
        sources=tuple(sorted(sources.values(), key=lambda source: source.node)),
        notes=tuple(dict.fromkeys(walk.notes)),
    )


def _described(tracer: Tracer, behind: Behind, walk: Backward) -> TracedSource:
    rows, won, precision = behind.rows, behind.winners.condition, behind.precision
    name = rows.relation.node or rows.relation.label
    ranked = behind.winners != rows
    answer = tracer.ask(rows.select({"n": count(), "won": count_if(won) if ranked else count()}))
    if not answer["n"]:
        return TracedSource(node=name, row_count=0, precision=precision)
    if ranked and (answer["won"] < answer["n"] or answer["won"] > 1):
        precision = max(precision, Precision.SUPERSET, key=_LOOSER.index)
    others, label = answer["n"] - answer["won"], tracer.name_of(rows.relation)
    if others and answer["won"]:
        walk.notes.append(
            f"In {label} the winners are listed first ({answer['won']:,})."
            f" The others ({others:,}) lost a deduplication to them, or only share their window."
        )
    elif others:
        walk.notes.append(f"The rows of {label} only share a window or a deduplication with these.")
    shown = sample(tracer, rows, order=[descending(holds(won))] if others else (), limit=100)
    return TracedSource(
        node=name,
        row_count=answer["n"],
        rows=tuple({rows.relation.spell(name): v for name, v in row.items()} for row in shown),
        source_refs=refs_of(tracer, rows)[0],
        precision=precision,
        sql=tracer.graph.sql(rows.select(), pretty=True),
    )


def _merged(ways: list[Behind]) -> Behind:
    def either(choices: list[Rows]) -> Rows:
        conditions = list(dict.fromkeys(rows.condition for rows in choices))
        whole = exp.true() in conditions
        return Rows(choices[0].relation, exp.true() if whole else any_of(*conditions))

    if len(ways) == 1:
        return ways[0]
    precision = max((way.precision for way in ways), key=_LOOSER.index)
    return Behind(either([w.rows for w in ways]), either([w.winners for w in ways]), precision)
