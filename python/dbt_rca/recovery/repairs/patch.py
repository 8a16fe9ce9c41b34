"""Finds the rows in which a table differs from what it should hold, and swaps them atomically."""

from dataclasses import dataclass
from functools import cached_property

from dbt_rca.recovery.repairs.scope import ALL_ROWS
from dbt_rca.recovery.repairs.spelling import Spelling, Types
from dbt_rca.recovery.repairs.workbench import Workbench


def tally(held: str, wanted: str) -> str:
    """Each `rca_row` that the two relations hold a different number of times."""
    return f"""
        select rca_row, sum(held) as held, sum(wanted) as wanted
        from (
            select rca_row, 1 as held, 0 as wanted from {held} as h
            union all
            select rca_row, 0, 1 from {wanted} as w
        ) as both_sides
        group by rca_row
        having sum(held) <> sum(wanted)
    """


def with_digests(sql: Spelling, relation: str, compared: Types, where: str = ALL_ROWS) -> str:
    digest = sql.digest(compared, "t")
    return f"(select t.*, {digest} as rca_row from {relation} as t where {where})"


def among(relation: str, counts: str, condition: str) -> str:
    """The rows of a relation with digests, whose line in the tally meets the condition."""
    chosen = f"select rca_row from {counts} where {condition}"
    return f"(select * from {relation} as side where rca_row in ({chosen}))"


@dataclass
class Difference:
    """Rows are the same when their compared columns are, so equal copies are counted."""

    bench: Workbench
    source: str
    """The relation that holds what the table should."""
    compared: Types
    scope: str = ALL_ROWS
    """A condition on `t`. The table's other rows are left alone."""

    @property
    def held(self) -> str:
        return with_digests(self.bench.sql, self.bench.table, self.compared, self.scope)

    @property
    def wanted(self) -> str:
        return with_digests(self.bench.sql, self.source, self.compared)

    @cached_property
    def counts(self) -> str:
        return self.bench.stage(tally(self.held, self.wanted))

    def patch(self, counts: str) -> "Patch | None":
        """For these lines of the tally."""
        removed, added = self.bench.row(f"""
            select
                sum(case when held > wanted then held - wanted end) as removed,
                sum(case when wanted > held then wanted - held end) as added
            from {counts} as c
        """)
        return Patch(self, counts, int(removed or 0), int(added or 0)) if removed or added else None


@dataclass(frozen=True)
class Patch:
    """No engine can delete one of two equal rows, so both go, and one comes back."""

    difference: Difference
    counts: str
    removed: int
    added: int

    @property
    def outgoing(self) -> str:
        return among(self.difference.held, self.counts, "held > 0")

    @property
    def incoming(self) -> str:
        return among(self.difference.wanted, self.counts, "wanted > 0")

    def apply(self, *, only_delete: bool = False) -> None:
        """A kill leaves the table either as it was or fully patched."""
        difference, bench = self.difference, self.difference.bench
        sql, table, names = bench.sql, bench.table, bench.sql.names(bench.types)
        digest = f"case when {difference.scope} then {sql.digest(difference.compared, 't')} end"
        incoming = f"{self.incoming} as i" + (" where 1 = 0" if only_delete else "")
        if bench.writer.has_transactions:
            delete = (
                f"delete from {table} as t where {digest} in (select rca_row from {self.counts})"
            )
            insert = f"insert into {table} ({names}) select {names} from {incoming}"
            bench.writer.transaction([delete, insert])
            return
        nulls = ", ".join("null" for _ in bench.types)
        bench.writer.execute(f"""
            merge into {table} as t
            using (
                select null as rca_row, {names} from {incoming}
                union all
                select rca_row, {nulls} from {self.counts}
            ) as s on {digest} = s.rca_row
            when matched then delete
            when not matched and s.rca_row is null then
                insert ({names}) values ({sql.names(bench.types, "s")})
        """)
