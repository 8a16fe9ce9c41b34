"""The rows that a repair puts in the place of others, as one query."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from dbt_rca.domain.plan import RowCounts
from dbt_rca.recovery.repairs.attribution import Take
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.sql.build import (
    Expr,
    all_of,
    among,
    any_of,
    choice,
    column,
    count,
    count_if,
    fails,
    holds,
    over,
    row_number,
    select,
    total,
    union_all,
    when,
)
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows
from dbt_rca.warehouse.engines.engine import Swap
from dbt_rca.worlds.delta import KEY
from dbt_rca.worlds.swaps import swap_of

_MOVE, _ROW, _IS_NEW, _FATE = map(column, ("rca_move", "rca_row", "rca_is_new", "rca_fate"))


@dataclass(frozen=True)
class Move:
    rows: Expr
    """True for both the stored and today's rows of a key. The first move that fits counts."""
    take: Take


@dataclass
class Patch:
    """No engine can delete one of two equal rows, so all rows of a key go, and some come back."""

    comparison: Comparison
    keys: Rows
    """Has the `KEY` of each row that goes."""
    rows: Rows
    counts: RowCounts

    @cached_property
    def result(self) -> Relation:
        """The table afterwards."""
        table = self.comparison.facts.table
        gone = among([self._mark], self.keys.select({KEY.name: KEY}))
        both = union_all(Rows(table, fails(gone)).select(), self.rows.select(table.every_column()))
        return self.comparison.world.tracer.graph.define(f"{table.label}_patched", both)

    def swap(self) -> Swap:
        facts = self.comparison.facts
        return swap_of(facts.tracer, facts.table, self._mark, self.keys, self.rows)

    @property
    def _mark(self) -> Expr:
        return when(self.comparison.held.condition, self.comparison.cells.row_id)


def patch_of(comparison: Comparison, moves: Sequence[Move]) -> Patch | None:
    tracer = comparison.world.tracer
    if not moves:
        return None
    fates = tracer.graph.define("fates", _fates(comparison, moves))
    names = RowCounts.__struct_fields__
    answer = tracer.ask(select({name: count_if(_FATE.eq(name)) for name in names}, fates.name))
    counts = RowCounts(**{name: int(answer[name]) for name in names})
    touched = Rows(fates, column("rca_changes") > 0)
    staying = touched.where(_FATE.isin("stays", "added", "changed"))
    return Patch(comparison, touched, staying, counts) if counts else None


def _fates(comparison: Comparison, moves: Sequence[Move]) -> exp.Select:
    """Equal rows are matched first. What is left of a key is paired up, old with new."""
    facts = comparison.facts
    columns = facts.table.every_column()
    marks = {one.name: one for one in (KEY, _MOVE, _IS_NEW)}
    alike, oldest_first = [KEY, _ROW], [*map(column, facts.stamps), _ROW]
    new = over(total(_IS_NEW), alike)
    others = choice([(_IS_NEW.eq(1), over(count(), alike) - new)], new)
    is_matched = row_number([*alike, _IS_NEW], oldest_first) <= others
    matched, pair = column("rca_matched"), column("rca_pair")
    step = select(
        columns | marks | {_ROW.name: _ROW, matched.name: choice([(is_matched, 1)], 0)},
        _both_sides(comparison, moves),
    )
    numbering = {
        matched.name: matched,
        pair.name: row_number([KEY, _IS_NEW, matched], oldest_first),
        "rca_changes": over(count_if(matched.eq(0)), [KEY]),
    }
    step = select(columns | marks | numbering, step, any_of(matched.eq(0), _IS_NEW.eq(0)))
    partners = [KEY, matched, pair]
    is_paired = over(count(), partners) > 1
    fate = choice(
        [
            (matched.eq(1), exp.convert("stays")),
            (all_of(_IS_NEW.eq(1), is_paired), exp.convert("changed")),
            (_IS_NEW.eq(1), exp.convert("added")),
            (is_paired, exp.convert("replaced")),
        ],
        exp.convert("removed"),
    )
    for name in columns:
        keeping = [at for at, move in enumerate(moves) if name not in _taken(comparison, move)]
        if keeping:
            stored = over(exp.FirstValue(this=column(name)), partners, [_IS_NEW])
            columns[name] = choice([(_MOVE.isin(*keeping), stored)], column(name))
    return select(
        columns | {KEY.name: KEY, _FATE.name: fate, "rca_changes": column("rca_changes")}, step
    )


def _both_sides(comparison: Comparison, moves: Sequence[Move]) -> exp.Query:
    facts, cells = comparison.facts, comparison.cells
    graph, columns = facts.tracer.graph, facts.table.every_column()
    move = choice(((holds(one.rows), at) for at, one in enumerate(moves)), -1)
    row = choice(
        (
            (_MOVE.eq(at), cells.digests.identity(facts.values(_taken(comparison, one))))
            for at, one in enumerate(moves)
        ),
        0,
    )
    copies = [at for at, one in enumerate(moves) if one.take.only_copies]
    of_copies = _MOVE.isin(*copies) if copies else exp.false()

    def side(rows: Rows, is_new: int, where: Expr) -> exp.Select:
        marked = graph.define("side", rows.select({**columns, _MOVE.name: move}))
        marks = {
            KEY.name: cells.row_id,
            _MOVE.name: _MOVE,
            _ROW.name: row,
            _IS_NEW.name: exp.convert(is_new),
        }
        return select(columns | marks, marked.name, all_of(_MOVE >= 0, where))

    sides = [side(comparison.held, 0, exp.true()), side(comparison.writable, 1, fails(of_copies))]
    if copies:
        each = side(comparison.held, 1, of_copies)
        outputs = {name: column(name) for name in each.named_selects}
        first = select(outputs | {"rca_copy": row_number([KEY], [KEY])}, each)
        sides.append(select(outputs, first, column("rca_copy").eq(1)))
    return union_all(*sides)


def _taken(comparison: Comparison, move: Move) -> list[str]:
    return [name for name in comparison.facts.compared if name not in move.take.kept]
