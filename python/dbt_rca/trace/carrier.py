"""Carries chosen rows forward: which rows of each later relation did each of them go into?"""

from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from dbt_rca.sql.build import (
    Expr,
    all_of,
    among,
    as_text,
    column,
    count_distinct,
    identifier,
    named,
    not_null,
    numbered,
    row_key,
    select,
    substitute,
    table,
    union_all,
)
from dbt_rca.sql.columns import lineage, steady_columns
from dbt_rca.sql.flatten import Untraceable, why_opaque
from dbt_rca.sql.graph import Keys, in_order, keyed
from dbt_rca.sql.relations import Input, Relation, Select, SetOperation, Stored, mark, windows
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer, fingerprint
from dbt_rca.warehouse.engines import engine_for

_HINTING = 3


class Carrier:
    """Each relation on the way gets pairs: a chosen row's `id`, and the key `k` of a row there.

    A key is made of the whole row, which is slow. So each comes with a hint `h`, made of a few
    columns, and only rows with a known hint get a key.
    """

    def __init__(self, tracer: Tracer, chosen: Rows, between: set[str]) -> None:
        self._tracer, self._graph, self._start = tracer, tracer.graph, chosen.relation
        self._between = between
        self._naming: dict[Relation, Sequence[str]] = {}
        own = self._named(chosen.relation)
        self.chosen = self._graph.keys(chosen.select({"id": own["k"], **own}))
        self._pairs: dict[Relation, Relation | None] = {chosen.relation: self.chosen}

    def feeders(self, relation: Relation) -> list[Relation]:
        """The relations whose rows go into it."""
        if relation is self._start:
            return []
        if isinstance(relation, Stored):
            node = self._tracer.node_of(relation)
            on_the_way = node is not None and node.id in self._between
            return [self._tracer.models.defined_by(node)] if node and on_the_way else []
        if isinstance(relation, Select):
            return [item.relation for item in relation.inputs if item.relation]
        return list(relation.reads[:1] if isinstance(relation.body, exp.Except) else relation.reads)

    def pairs(self, relation: Relation) -> Relation | None:
        """None if no row of the start can reach it."""
        for step in in_order([relation], self.feeders):
            if step not in self._pairs and (same := self._handed_on(step)):
                self._pairs[step] = self._pairs[same]
            elif step not in self._pairs:
                parts = list(self._arriving(step))
                combined = exp.union(*parts) if len(parts) > 1 else next(iter(parts), None)
                self._pairs[step] = (
                    self._graph.define("rca_carried", combined, Keys) if combined else None
                )
        return self._pairs[relation]

    def lost_by(self, relation: Relation, ids: Relation) -> Relation:
        """Those of the ids that are in no row of the relation."""
        pairs = self.pairs(relation)
        assert pairs is not None
        arrived = among([column("id")], select({"id": column("id")}, pairs.name))
        return self._graph.keys(select({"id": column("id")}, ids.name, exp.not_(arrived)))

    def count_in(self, relation: Relation, ids: Relation) -> exp.Select:
        return self._of(relation, ids, {"n": count_distinct(column("id"))})

    def ids_in(self, relation: Relation, ids: Relation) -> Relation:
        return self._graph.keys(self._of(relation, ids, {"id": column("id")}))

    def rows_in(self, relation: Relation, ids: Relation) -> Rows:
        keys = self._graph.keys(self._of(relation, ids, {"k": column("k")}))
        hints = self._graph.keys(self._of(relation, ids, {"h": column("h")}))
        values = self._values(relation)
        is_one = among([fingerprint(values.values())], select(keys.every_column(), keys.name))
        return Rows(relation, all_of(keyed(self._few(values), hints), is_one))

    def _of(self, relation: Relation, ids: Relation, outputs: dict[str, Expr]) -> exp.Select:
        pairs = self.pairs(relation)
        assert pairs is not None
        return select(
            outputs, pairs.name, among([column("id")], select({"id": column("id")}, ids.name))
        )

    def _handed_on(self, step: Relation) -> Relation | None:
        """The input of a `select *`, whose rows have the same keys."""
        if not isinstance(step, Select) or len(step.inputs) != 1:
            return None
        read, clauses = step.inputs[0].relation, {k for k, v in step.body.args.items() if v}
        if read is None or clauses != {"expressions", "from_"}:
            return None
        values = [step.outputs[name] for name in self._names(step)]
        names = [value.name if isinstance(value, exp.Column) else None for value in values]
        return read if names == list(self._names(read)) else None

    def _arriving(self, step: Relation) -> Iterator[exp.Select]:
        if isinstance(step, Select):
            for item in step.inputs:
                if item.relation and (earlier := self._pairs.get(item.relation)):
                    yield _carried(earlier, self._through_select(step, item))
            return
        for feeder in self.feeders(step):
            if (earlier := self._pairs.get(feeder)) is None:
                continue
            if isinstance(step, Stored):
                yield _carried(earlier, self._into_table(step, feeder))
            elif isinstance(step, SetOperation):
                yield _carried(earlier, self._into_set(step, feeder))
            else:
                raise Untraceable(why_opaque(step))

    def _through_select(self, step: Select, item: Input) -> exp.Select:
        assert item.relation is not None
        read, marked = item.relation, [item] if item.optional else []
        values = self._values(read, item.alias)
        took_part = not_null(item.marker) if marked else None
        if step.group_keys is not None:
            group = row_key(step.group_keys)
            is_near = all_of(took_part, self._is_near(read, values))
            members = step.joined({"before": self._key(values), "g": group}, is_near, marked=marked)
            groups = step.with_outputs({"rca_g": group})
            return _matched(members, select({"g": column("rca_g"), **self._named(step)}, groups))
        # Windows and limits need every row, so the input's values are taken along and read after.
        passed = {value: name for name, value in step.outputs.items()}
        extra = numbered((value for value in values.values() if value not in passed), "rca_in_")
        passed |= {value: name for name, value in extra.items()}
        if step.is_distinct:  # Not every type can be compared.
            extra = {name: as_text(value) for name, value in extra.items()}
        whole = step.with_outputs(extra | ({"rca_in": item.marker} if marked else {}))
        mark(whole, marked, exp.Literal.number(1))
        before = {name: column(passed[value]) for name, value in values.items()}
        is_near = all_of(took_part and not_null(column("rca_in")), self._is_near(read, before))
        return select({"before": self._key(before), **self._named(step)}, whole, is_near)

    def _into_set(self, step: SetOperation, branch: Relation) -> exp.Select:
        """A union gives a branch's values its own types, so that 7 may come out as 7.00."""
        names, outputs, values = self._names(step), step.outputs_of(branch), self._values(branch)
        # Postgres types a bare literal only where it stands in the union itself.
        written = branch.outputs if isinstance(branch, Select) else {}
        literals = {name: value for name, value in written.items() if value.is_string}
        own = {name: substitute(outputs[name], literals) for name in names}
        typed = union_all(
            select(
                {**own, "rca_before": self._key(values)}, branch.name, self._is_near(branch, values)
            ),
            select({**self._values(step), "rca_before": exp.null()}, step.name, exp.false()),
        )
        after = self._named(step)
        kept = None if step.is_union else among([after["k"]], select({"k": after["k"]}, step.name))
        return select({"before": column("rca_before"), **after}, typed, kept)

    def _into_table(self, stored: Stored, defined: Relation) -> exp.Select:
        """A stored row is the computed one if they agree on all that came from the start."""
        typed, values = self._tracer.as_stored(stored, defined), self._values(defined)
        shared = [name for name in values if name in typed]
        telling = [name for name in shared if self._comes_from_start(defined, name)] or shared
        ours, theirs = {n: typed[n] for n in telling}, {n: column(n) for n in telling}
        is_near = self._is_near(defined, values)
        hints = select({"h": row_key(self._few(ours))}, defined.name, is_near)
        may_agree = among([row_key(self._few(theirs))], hints)
        return _matched(
            select({"before": self._key(values), "g": self._key(ours)}, defined.name, is_near),
            select({"g": self._key(theirs), **self._named(stored)}, stored.name, may_agree),
        )

    def _comes_from_start(self, relation: Relation, name: str) -> bool:
        places = lineage(self._graph, (relation, name), self._definition_on_the_way)
        ranked = any(isinstance(r, Select) and windows(r.outputs[n]) for r, n in places)
        return not ranked and any(r is self._start for r, _ in places)

    def _definition_on_the_way(self, stored: Stored) -> Relation | None:
        return next(iter(self.feeders(stored)), None)

    def _names(self, relation: Relation) -> Sequence[str]:
        if relation not in self._naming:
            self._naming[relation] = steady_columns(self._graph, relation, self._view_definition)
        return self._naming[relation]

    def _view_definition(self, stored: Stored) -> Relation | None:
        node = self._tracer.node_of(stored)
        return (
            self._tracer.models.definition(stored) if node and node.materialized == "view" else None
        )

    def _values(self, relation: Relation, alias: str | None = None) -> dict[str, Expr]:
        return {name: column(name, alias) for name in self._names(relation)}

    def _named(self, relation: Relation) -> dict[str, Expr]:
        values = self._values(relation)
        return {"k": self._key(values), "h": row_key(self._few(values))}

    def _key(self, values: Mapping[str, Expr]) -> Expr:
        """Written out at once, since a wide tree is slow to copy into each query."""
        key = fingerprint(values.values())
        if not engine_for(self._tracer.reader.dialect).casts_all_to_text:
            return key
        return exp.Var(this=key.sql(self._graph.dialect, copy=False))

    def _few(self, values: Mapping[str, Expr]) -> list[Expr]:
        """Keys tend to come first, and the user's condition names what tells the rows apart."""
        asked = {name for _, name in self._tracer.asked}
        return [v for at, (name, v) in enumerate(values.items()) if at < _HINTING or name in asked]

    def _is_near(self, earlier: Relation, values: Mapping[str, Expr]) -> Expr:
        pairs = self._pairs[earlier]
        assert pairs is not None
        return among([row_key(self._few(values))], select({"h": column("h")}, pairs.name))


def _matched(members: exp.Select, outcomes: exp.Select) -> exp.Select:
    """Joins keys from before a step to those after it, by `g`."""
    return (
        exp.select(column("before", "m"), column("k", "o"), column("h", "o"))
        .from_(members.subquery(identifier("m"), copy=False), copy=False)
        .join(
            outcomes.subquery(identifier("o"), copy=False),
            on=column("g", "m").eq(column("g", "o")),
            copy=False,
        )
    )


def _carried(earlier: Relation, moves: exp.Select) -> exp.Select:
    return (
        exp.select(*named({"id": column("id", "p"), "k": column("k", "s"), "h": column("h", "s")}))
        .distinct()
        .from_(table(earlier.name, "p"))
        .join(
            moves.subquery(identifier("s"), copy=False),
            on=column("k", "p").eq(column("before", "s")),
            copy=False,
        )
    )
