"""Compares an incremental table with its full-refresh SQL."""

from dataclasses import dataclass
from functools import cached_property

from dbt_rca.domain.aftermath import Launch
from dbt_rca.recovery.nodes import is_microbatch, is_protected
from dbt_rca.recovery.repairs.clues import Clues, is_in
from dbt_rca.recovery.repairs.history import Verdicts
from dbt_rca.recovery.repairs.patch import Difference, Patch
from dbt_rca.recovery.repairs.scope import ALL_ROWS, in_batches, stamped_by
from dbt_rca.recovery.repairs.shape import Shape
from dbt_rca.recovery.repairs.spelling import Types, pick, subquery
from dbt_rca.recovery.repairs.workbench import Workbench
from dbt_rca.recovery.windows import lifetime


@dataclass
class Comparison:
    bench: Workbench
    shape: Shape
    clues: Clues
    launch: Launch
    allow_loss: bool

    @cached_property
    def is_reshaped(self) -> bool:
        """The SQL now gives columns that the table cannot take."""
        family, held, new = self.bench.sql.family, self.bench.types, self._built_types
        if held.keys() != new.keys():
            return True
        keeps_types = self.bench.node.has_contract or is_protected(self.bench.node)
        return not keeps_types and any(family(held[name]) != family(new[name]) for name in held)

    @cached_property
    def history(self) -> str | None:
        """A relation with the rows that the SQL no longer gives, and that must be kept."""
        if self.allow_loss or not self.bench.count(self._difference.counts, "wanted = 0"):
            return None
        return self.bench.stage(f"""
            select t.* from {self._verdicts.gone} as t
            left join ({self._verdicts.removable()}) as r on r.rca_row = t.rca_row
            where r.rca_row is null
        """)

    @cached_property
    def kept(self) -> int:
        return self.bench.count(self.history) if self.history else 0

    def lost_by_a_refresh(self) -> int:
        if not self._difference.compared:
            return self.bench.count(self.bench.table)
        return self.kept + self.bench.count(self.bench.table, f"not coalesce({self._scope}, false)")

    def newly_repeated_keys(self) -> int:
        """Those that the SQL gives twice against a test, while the table has no such key."""
        key, sql = pick(self._built_types, self.shape.enforced_key), self.bench.sql
        if not key or key.keys() != self.shape.enforced_key.keys():
            return 0
        is_set = " and ".join(f"{sql.name(name)} is not null" for name in key)

        def repeated(relation: str) -> int:
            groups = f"from {relation} as t where {is_set} group by {sql.names(key)}"
            return self.bench.count(f"(select 1 as rca_one {groups} having count(*) > 1)")

        in_sql = repeated(self._built)
        return in_sql if in_sql and not repeated(self.bench.table) else 0

    def patch(self) -> Patch | None:
        """What makes the table equal to its SQL, history aside."""
        difference = self._difference
        if self._is_already_appended:
            return None
        changing = f"select * from {difference.counts} as t"
        if self.kept:
            spared = f"select rca_row from {self.history}"
            if self._verdicts.one_row_per_key:  # A kept total must not be joined by a partial one.
                same_key = is_in(self.bench, self.history or "", self._verdicts.key)
                spared += f" union select rca_row from {difference.wanted} as t where {same_key}"
            is_spared = f"select 1 from ({spared}) as s where s.rca_row = t.rca_row"
            changing += f" where not exists ({is_spared})"
        return difference.patch(self.bench.stage(changing) if self.kept else difference.counts)

    @property
    def _is_already_appended(self) -> bool:
        """The source may have moved on since, which makes the stamped rows no less right."""
        is_sound = self._is_stamped and not self.clues.follows_a_fault
        return is_sound and bool(self.bench.count(self.bench.table, self._scope))

    @property
    def _is_stamped(self) -> bool:
        return self.shape.accumulates and bool(self.shape.stamps)

    @cached_property
    def _verdicts(self) -> Verdicts:
        return Verdicts(self._difference, self.shape, self.clues)

    @cached_property
    def _built(self) -> str:
        sql = subquery(self.shape.compiled[self.bench.node.id])
        return self.bench.stage(f"select * from {sql} as model")

    @cached_property
    def _built_types(self) -> Types:
        return self.bench.types_of(self._built)

    @cached_property
    def _scope(self) -> str:
        if is_microbatch(self.bench.node):
            return in_batches(self.bench, lifetime(self.bench.node, self.launch))
        if self._is_stamped:
            return stamped_by(self.bench, self.launch, self.shape.stamps, self._built)
        return ALL_ROWS

    @cached_property
    def _difference(self) -> Difference:
        values = ", ".join(map(self._as_stored, self.bench.types))
        source = f"(select {values} from {self._built})"
        if is_microbatch(self.bench.node):
            source = f"(select * from {source} as t where {self._scope})"
        compared = pick(self.shape.compared, self._built_types)
        return Difference(self.bench, source, compared, self._scope)

    def _as_stored(self, name: str) -> str:
        """Text is not cast, since that would cut it short."""
        sql, kind, given = self.bench.sql, self.bench.types[name], self._built_types.get(name)
        if given and (given == kind or (sql.is_text(given) and sql.is_text(kind))):
            return sql.name(name)
        return f"cast({sql.name(name) if given else 'null'} as {kind}) as {sql.name(name)}"
