"""Of the rows that a model's SQL no longer gives, tells a fault's from history.

A row counts as history, and is kept, unless something speaks against it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from dbt_rca.recovery.repairs.clues import Clues, is_in, shared_with
from dbt_rca.recovery.repairs.patch import Difference, among
from dbt_rca.recovery.repairs.shape import Shape, tested_key
from dbt_rca.recovery.repairs.spelling import Types, pick
from dbt_rca.recovery.repairs.workbench import Workbench


def aged_out(shape: Shape, source: str, key: Types) -> str:
    """A condition on `t`: it is older than all that the source holds, as after a purge."""
    sql, clock = shape.sql, shape.clock
    numbers = [name for name, kind in pick(shape.compared, key).items() if sql.is_number(kind)]
    columns = dict.fromkeys(
        [*shape.times, *(numbers if len(key) == 1 else []), *([clock] if clock else [])]
    )
    older = [
        f"{sql.name(name, 't')} < (select min({sql.name(name, 's')}) from {source} as s)"
        for name in columns
    ]
    aged = f"coalesce({' or '.join(older)}, false)" if older else "false"
    if clock:
        newer = f"{sql.name(clock, 't')} > (select max({sql.name(clock, 's')}) from {source} as s)"
        aged += f" and not coalesce({newer}, false)"
    return f"({aged} or (select count(*) from {source} as s) = 0)"


@dataclass
class Verdicts:
    difference: Difference
    shape: Shape
    clues: Clues

    @property
    def bench(self) -> Workbench:
        return self.difference.bench

    @cached_property
    def gone(self) -> str:
        """The rows in question, each marked `rca_aged` or not."""
        aged = aged_out(self.shape, self.difference.source, self.key)
        if self.is_summary and (clock := self.shape.clock):
            # A purge can cut through a period, whose total then only looks wrong.
            name, held = self.bench.sql.name(clock), self.bench.table
            oldest = f"(select min({name}) from {self.difference.source} as s)"
            cut = f"t.{name} = {oldest} and (select min({name}) from {held} as h) < {oldest}"
            aged = f"({aged} or coalesce({cut}, false))"
        rows = among(self.difference.held, self.difference.counts, "wanted = 0")
        return self.bench.stage(f"select t.*, {aged} as rca_aged from {rows} as t")

    @cached_property
    def key(self) -> Types:
        """The declared key, or else a column that is a key in what the SQL gives."""
        if self.shape.key:
            return pick(self.difference.compared, self.shape.key)
        compared = self.difference.compared
        named = [(name,) for name in compared if name.lower().endswith(("id", "key"))]
        for names in (*self._failed_keys, *named):
            types = pick(compared, names)
            if len(types) == len(names) and self._is_unique(self.difference.source, types):
                return types
        return {}

    @cached_property
    def one_row_per_key(self) -> bool:
        """Otherwise the table may be a log, with a row for each version of a key."""
        if self.shape.key or any(pick(self.key, names) == self.key for names in self._failed_keys):
            return bool(self.key)
        is_log = self.shape.accumulates or not self.key
        return not is_log and self._is_unique(self.bench.table, self.key)

    @cached_property
    def is_summary(self) -> bool:
        """A key stands for many input rows, and may outlive some of them."""
        is_partition = bool(self.key) and not self._is_unique(self.difference.source, self.key)
        return self.shape.aggregates or is_partition

    def removable(self) -> str:
        """A query for the `rca_row` of each row that is not history."""
        certain = [*self._superseded(), *self.clues.named(self.bench, by_key=True)]
        likely = [f"not rca_aged and {condition}" for condition in self._signs_of_the_fault()]
        # A select each: with an `or` between them, Postgres would not hash-join.
        selects = (
            f"select rca_row from {self.gone} as t where {condition}"
            for condition in ("1 = 0", *certain, *likely)
        )
        return " union ".join(selects)

    @property
    def _failed_keys(self) -> list[tuple[str, ...]]:
        return [key for test in self.clues.failed_tests if (key := tested_key(test))]

    @cached_property
    def _failing(self) -> list[str]:
        bad_values = self.clues.bad_values(self.bench, self.difference.compared)
        return [*bad_values, *self.clues.failing_rows(self.bench)]

    def _superseded(self) -> Iterator[str]:
        """The SQL gives another row in its place."""
        source, clock = self.difference.source, self.shape.clock
        if self.one_row_per_key:
            yield ("not rca_aged and " if self.is_summary else "") + is_in(
                self.bench, source, self.key
            )
        elif self.key and clock:
            yield self._has_version("<=")
        elif clock and self.clues.mend_removed_rows:
            missing = among(self.difference.wanted, self.difference.counts, "held = 0")
            yield "not rca_aged and " + is_in(self.bench, missing, pick(self.shape.types, [clock]))

    def _signs_of_the_fault(self) -> Iterator[str]:
        files = self.clues.named(self.bench, by_key=False)
        yield from [f"({' or '.join(files)})"] if files else ()
        yield from self._failing
        # Where the fault's files are known, a row from another file was deleted for other reasons.
        is_mended = self.clues.mend_removed_rows and not files
        if not self.shape.accumulates:
            yield from self._circumstantial(is_mended)

    def _circumstantial(self, is_mended: bool) -> Iterator[str]:
        is_log = self.key and self.shape.clock and not self.one_row_per_key
        guards = [f"not {self._has_version('>')}"] if is_log else []
        signs = [f"{self.bench.sql.name(name, 't')} is null" for name in self.key if self.shape.key]
        if self.clues.whole_inputs is None:
            signs += self._witnessed(self.clues.inputs)
        elif still_there := list(self._witnessed(self.clues.whole_inputs)):
            guards += [f"not ({condition})" for condition in still_there]
        else:
            return
        if is_mended:
            presumed = [*self._witnessed(self.clues.witnesses), *self._of_the_last_load()]
            bounds = list(self._not_before_the_fault())
            signs += [" and ".join([*bounds, sign]) for sign in presumed]
        yield from (" and ".join([*guards, sign]) for sign in signs)

    def _witnessed(self, relations: tuple[str, ...]) -> Iterator[str]:
        """Only a relation of the same rows counts. Any lookup may have a column `id`."""
        compared = self.difference.compared
        for relation in relations:
            shared = shared_with(self.bench, relation, compared)
            is_alike = len(shared) * 2 > len(compared) or (self.key and self.shape.clock in shared)
            if is_alike and self.key.keys() <= shared.keys():
                yield is_in(self.bench, relation, self.key or shared)

    def _of_the_last_load(self) -> Iterator[str]:
        """As new as the newest rows that survive, so not old enough to have been purged."""
        if clock := self.shape.clock:
            name, difference = self.bench.sql.name(clock), self.difference
            survivors = f"rca_row in (select rca_row from {difference.wanted} as w)"
            newest = self._whole_day(clock, f"max({name})")
            yield f"t.{name} >= (select {newest} from {difference.held} as h where {survivors})"

    def _not_before_the_fault(self) -> Iterator[str]:
        """A source that lacks most of the table is likelier to be half loaded than mended."""
        bench, clock, held = self.bench, self.shape.clock, self.difference.held
        if not clock or 2 * bench.count(self.gone, "not rca_aged") <= bench.count(held):
            return
        name = bench.sql.name(clock)
        at_fault = [*self.clues.named(bench, by_key=True), *self._failing]
        times = " union all ".join(f"select {name} from {held} as t where {c}" for c in at_fault)
        if times:
            began = f"(select {self._whole_day(clock, f'min({name})')} from ({times}) as f)"
            yield f"coalesce(t.{name} >= {began}, true)"

    def _whole_day(self, clock: str, value: str) -> str:
        is_time = self.bench.sql.is_temporal(self.shape.types[clock])
        return f"date_trunc('day', {value})" if is_time else value

    def _has_version(self, comparison: str) -> str:
        sql, name = self.bench.sql, self.bench.sql.name(self.shape.clock or "")
        same_key = f"{sql.digest(self.key, 's')} = {sql.digest(self.key, 't')}"
        versions = f"select 1 from {self.difference.source} as s where {same_key}"
        return f"exists ({versions} and s.{name} {comparison} t.{name})"

    def _is_unique(self, relation: str, types: Types) -> bool:
        digest = self.bench.sql.digest(types, "t")
        rows, keys = self.bench.row(
            f"select count(*), count(distinct {digest}) from {relation} as t"
        )
        return bool(rows == keys)
