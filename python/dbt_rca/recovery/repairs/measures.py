"""For each cell, checksums of the rows at fault that feed it, and of all its other input rows."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct
from sqlglot import exp

from dbt_rca.recovery.repairs.cells import MOST_CELLS
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.recovery.repairs.suspects import Roles
from dbt_rca.sql.build import (
    Expr,
    any_of,
    choice,
    column,
    count,
    count_if,
    greatest,
    named,
    numbered,
    select,
    total,
)
from dbt_rca.sql.columns import Place
from dbt_rca.sql.flow import Flow
from dbt_rca.sql.relations import Relation, Select, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import bookkeeping
from dbt_rca.worlds.provenance import MODULUS, Provenance
from dbt_rca.worlds.values import as_stored_in
from dbt_rca.worlds.world import World

BLAMED, SIBLINGS = "rca_blamed", "rca_siblings"
OWN = "rca_own"
"""The values of the rows at fault."""
LINKS = "rca_links"
"""Those of them that joins, filters and groupings read."""
SIBLINGS_OWN, SIBLINGS_REST = "rca_siblings_own", "rca_siblings_rest"
"""The other rows of their batch: in the columns at fault, and in the others."""
_ROLE = column("rca_role")

_OF_SUSPECTS = (BLAMED, SIBLINGS, OWN, LINKS, SIBLINGS_OWN, SIBLINGS_REST)


class Measured(Struct, frozen=True):
    own: Mapping[str, int] = {}
    rest: Mapping[str, int] = {}
    """For each input table, its other rows."""
    alone: Mapping[str, int] = {}
    """The same, without the rows that only a suspect brings in."""
    is_a_neighbour: bool = False
    """The rows at fault only reach it through a window, and it would be there without them."""

    def __getitem__(self, name: str) -> int:
        return self.own.get(name, 0)


@dataclass
class Measures:
    comparison: Comparison
    roles: Sequence[Roles]

    @cached_property
    def flow(self) -> Flow:
        world, root = self.comparison.recipe
        suspected = {one.table for one in self.roles}
        return Flow(
            world.tracer.graph, root, lambda t: None if t in suspected else world.definition(t)
        )

    @cached_property
    def reaching(self) -> list[Roles]:
        return [one for one in self.roles if one.table in self.flow.leaves]

    @cached_property
    def suspected(self) -> set[Relation]:
        return {one.table for one in self.reaching}

    @cached_property
    def inputs(self) -> dict[str, Stored]:
        """The leaves, each under the name of its measure."""
        leaves = sorted(self.flow.leaves, key=name_of)
        return {f"rca_rest_{at}": leaf for at, leaf in enumerate(leaves)}

    @cached_property
    def wrong_places(self) -> set[Place]:
        return {(one.table, name) for one in self.reaching for name in one.suspects.columns}

    def reached(self, *, siblings: bool = True) -> Rows:
        """The rows that a suspect feeds."""
        rows = self._through(self.comparison.recipe[0], [BLAMED, SIBLINGS])
        return rows.where((column(BLAMED) + column(SIBLINGS) if siblings else column(BLAMED)) > 0)

    def of(self, cell: Expr, where: Expr) -> dict[int, Measured]:
        """Each input is measured twice: as it is, and `alone`, without the suspects."""
        world = self.comparison.recipe[0]
        found = self._sums(world, [*_OF_SUSPECTS, *self.inputs], cell, where)
        alone = self._sums(self.without(siblings=True), list(self.inputs), cell, where)
        neighbours: Collection[int] = ()
        if any(isinstance(step, Select) and step.compares_rows for step in self.flow.steps):
            neighbours = self._sums(self.without(siblings=False), [BLAMED], cell, where)
        return {
            at: Measured(
                is_a_neighbour=at in neighbours,
                own={name: sums[name] for name in _OF_SUSPECTS},
                rest={name_of(leaf): sums[name] for name, leaf in self.inputs.items()},
                alone={name_of(t): alone.get(at, {}).get(n, 0) for n, t in self.inputs.items()},
            )
            for at, sums in found.items()
        }

    def without(self, *, siblings: bool) -> World:
        world = self.comparison.recipe[0]
        for leaf in self.suspected:
            role = self._role(leaf)
            rows = Rows(world.relation(leaf), role.eq(0) if siblings else role.neq(1))
            world = world.holding(leaf, world.tracer.graph.define(leaf.label, rows.select()))
        return world

    def whole_inputs(self) -> dict[str, int]:
        """Apart from suspects: the size of each driving table, and a checksum of each other.

        Under `LINKS`, that measure over all rows at fault.
        """
        world, sums, links = self.comparison.recipe[0], {}, []
        for name, leaf in self.inputs.items():
            rows, measures = self._leaf(leaf, world.relation(leaf))
            whole = count() if leaf in self.flow.driving else total(measures[name])
            if leaf in self.flow.driving and leaf in self.suspected:
                whole = count_if(_ROLE.eq(0))
            sums[name] = select({"n": whole}, rows.name)
            if leaf in self.suspected and leaf not in self.flow.driving:
                links.append(select({"n": total(measures[LINKS])}, rows.name))
        found = world.tracer.counts(**sums, **numbered(links, "links_")).records[0]
        numbers = {name: int(value or 0) for name, value in found.items()}
        of_links = sum(value for name, value in numbers.items() if name not in sums)
        return {name_of(t): numbers[n] for n, t in self.inputs.items()} | {LINKS: of_links}

    def _sums(
        self, world: World, names: Sequence[str], cell: Expr, where: Expr
    ) -> dict[int, dict[str, int]]:
        rows, at = self._through(world, names).where(where), column("rca_cell")
        marked = rows.select({at.name: cell, **{name: column(name) for name in names}})
        query = select({at.name: at, **{n: total(column(n)) for n in names}}, marked).group_by(at)
        return {
            int(record[at.name]): {name: int(record[name] or 0) % MODULUS for name in names}
            for record in world.tracer.ask(query, 10 * MOST_CELLS).records
        }

    def _role(self, leaf: Relation) -> Expr:
        own = [one for one in self.reaching if one.table is leaf]
        roles = [(any_of(*(one.blamed for one in own)), 1)]
        if leaf in self.flow.driving:  # A lookup's rows change one by one, whatever their file.
            roles.append((any_of(*(one.sibling for one in own)), 2))
        return choice(roles, 0)

    def _through(self, world: World, names: Sequence[str]) -> Rows:
        facts = self.comparison.facts
        fed = Provenance(world, self.flow, names, self._leaf).result()
        typed = as_stored_in(world.tracer, facts.table, fed)
        assert isinstance(typed.body, exp.Select)
        body = typed.body.select(*named({name: column(name) for name in names}))
        return Rows(world.tracer.graph.define("measured", body), self.comparison.held.condition)

    def _leaf(self, leaf: Stored, rows: Relation) -> tuple[Relation, dict[str, Expr]]:
        tracer, rest = self.comparison.world.tracer, self._measure_of(leaf)
        checksum = self._checksum(leaf, rows)
        read = {name for table, name in self.flow.read if table is leaf}
        if leaf is self.comparison.facts.table and (clock := self._last_row_by):
            newest = exp.Subquery(this=Rows(rows).select({"t": greatest(column(clock))}))
            return rows, {rest: choice([(column(clock).eq(newest), checksum(read))], 0)}
        if leaf not in self.suspected:
            return rows, {rest: checksum(read)}
        outputs = {**rows.every_column(), _ROLE.name: self._role(leaf)}
        marked = tracer.graph.define(f"{leaf.label}_roles", select(outputs, rows.name))
        wrong = {name for table, name in self.wrong_places if table is leaf}
        parts: dict[str, tuple[int, Expr | int]] = {
            BLAMED: (1, 1),
            SIBLINGS: (2, 1),
            OWN: (1, checksum(read)),
            LINKS: (1, checksum({name for table, name in self.flow.deciding if table is leaf})),
            SIBLINGS_OWN: (2, checksum(read & wrong)),
            SIBLINGS_REST: (2, checksum(read - wrong - bookkeeping(tracer, leaf))),
            rest: (0, checksum(read)),
        }
        return marked, {n: choice([(_ROLE.eq(role), v)], 0) for n, (role, v) in parts.items()}

    @property
    def _last_row_by(self) -> str | None:
        """The clock, if a run carries on one value from the table, and not one for each key."""
        facts = self.comparison.facts
        steps = (step for step in self.flow.steps if isinstance(step, Select))
        readers = (s for s in steps if any(item.relation is facts.table for item in s.inputs))
        is_by_key = any(s.inputs[1:] or s.group_keys or s.compares_rows for s in readers)
        return None if is_by_key else facts.clock

    def _checksum(self, leaf: Stored, rows: Relation) -> Callable[[Collection[str]], Expr]:
        digests = self.comparison.cells.digests
        present = set(rows.columns)
        return lambda names: digests.checksum(digests.values(leaf, sorted(present & set(names))))

    def _measure_of(self, leaf: Stored) -> str:
        return next(name for name, one in self.inputs.items() if one is leaf)


def name_of(leaf: Relation) -> str:
    return leaf.node or leaf.label
