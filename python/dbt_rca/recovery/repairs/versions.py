"""A snapshot's rows beside its input, and which of them the fault made."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from dbt_rca.domain.project import Node
from dbt_rca.domain.wording import in_utc
from dbt_rca.recovery.repairs.clues import Clues, rows_of_each
from dbt_rca.recovery.repairs.shape import Shape
from dbt_rca.recovery.repairs.spelling import Types, pick, subquery
from dbt_rca.recovery.repairs.workbench import Workbench

_META = ("dbt_valid_from", "dbt_valid_to", "dbt_updated_at", "dbt_scd_id", "dbt_is_deleted")


def meta_column(shape: Shape, name: str) -> str:
    """One of dbt's own columns, as SQL. A snapshot may rename them."""
    renamed = shape.node.config.get("snapshot_meta_column_names") or {}
    return shape.sql.names(pick(shape.types, [renamed.get(name) or name]))


def copied_columns(shape: Shape) -> Types:
    """The columns that come from the input, and do not differ in every run."""
    meta = {meta_column(shape, name) for name in _META}
    return {name: kind for name, kind in shape.compared.items() if shape.sql.name(name) not in meta}


def end_of_time(node: Node) -> str:
    return str(node.config.get("dbt_valid_to_current") or "null")


def is_open(shape: Shape) -> str:
    end = meta_column(shape, "dbt_valid_to")
    return f"coalesce({end} is null or {end} = {end_of_time(shape.node)}, false)"


@dataclass
class Versions:
    bench: Workbench
    shape: Shape
    clues: Clues

    @cached_property
    def content(self) -> Types:
        given, family = self.bench.types_of(self._staged), self.bench.sql.family
        copied = copied_columns(self.shape).items()
        return {
            name: kind
            for name, kind in copied
            if name in given and family(given[name]) == family(kind)
        }

    @cached_property
    def input(self) -> str:
        updated_at = self.bench.node.config["updated_at"] if self._by_timestamp else "1"
        return self._keyed(self._staged, f"{updated_at} as rca_updated_at")

    @property
    def judged(self) -> str:
        """Every version, with `rca_dropped` and `rca_corrected`."""
        start, end = (meta_column(self.shape, f"dbt_valid_{side}") for side in ("from", "to"))
        mended, edited = map(_truth, (self.clues.mend_removed_rows, self.clues.code_was_edited))
        ranked = f"""
            select v.*,
                row_number() over (
                    partition by rca_key, {start}, {end}
                    order by rca_matches desc, rca_named, rca_content
                ) > 1 as rca_has_rival,
                {start} > min({start}) over (partition by rca_key, rca_open, rca_content)
                    as rca_is_repeat,
                count(case when rca_matches then 1 end) over (partition by rca_key) > 0
                    as rca_key_matches,
                {start} >= min(case when rca_matches and rca_open then {start} end)
                    over (partition by rca_key) as rca_follows_match,
                count(case when rca_open then 1 end) over (partition by rca_key) > 1
                    as rca_open_twice
            from ({self._with_detours}) as v
        """
        return f"""
            select v.*,
                coalesce(
                    rca_has_rival
                    or (rca_open and rca_is_repeat)
                    or (rca_keyless and not rca_present)
                    or rca_undated
                    -- The input is back at an earlier version, so the later ones were withdrawn.
                    or ({mended} and rca_ahead and rca_key_matches and not rca_matches)
                    or rca_detour
                    or (rca_open and not rca_matches and (
                        rca_follows_match
                        or rca_failing
                        or (rca_spurious and not rca_present)
                        or (rca_named and rca_present and (rca_ahead or rca_open_twice))
                    )),
                    false
                ) as rca_dropped,
                -- dbt never sees a correction that leaves updated_at as it was.
                ({mended} and rca_open and rca_level and not rca_matches
                    and ({edited} or rca_named or rca_recent)) as rca_corrected
            from ({ranked}) as v
        """

    @property
    def _with_detours(self) -> str:
        """Marks versions that are not dated by the data, and that only the fault and its mend made.

        Their key took one other value since the fault, and is back where it was before it.
        """
        if not self._fault_began:
            return f"select v.*, false as rca_detour from ({self._beside_input}) as v"
        start, end = (meta_column(self.shape, f"dbt_valid_{side}") for side in ("from", "to"))
        is_new = f"{start} >= {self._fault_began}"
        strays, by_key = f"{is_new} and not rca_matches", "over (partition by rca_key)"
        was_current = f"not {is_new} and {end} >= {self._fault_began}"
        returns = f"""
            select v.*,
                {strays} as rca_strays,
                count(case when {strays} and rca_named then 1 end) {by_key} > 0 as rca_key_named,
                min(case when {strays} then rca_content end) {by_key}
                    = max(case when {strays} then rca_content end) {by_key}
                and (
                    count(case when {was_current} and rca_matches then 1 end) {by_key} > 0
                    or (not rca_present and min({start}) {by_key} >= {self._fault_began})
                ) as rca_is_back
            from ({self._beside_input}) as v
        """
        # True changes seldom go back, so if most of them did, the mend of the code undid them.
        undone = "2 * count(case when rca_strays and rca_is_back then 1 end) over ()"
        is_reverted = f"{undone} > count(case when rca_strays then 1 end) over ()"
        is_blamed = f"rca_key_named or ({_truth(self.clues.code_was_at_fault)} and {is_reverted})"
        return f"""
            select v.*, {is_new} and rca_is_back and ({is_blamed}) as rca_detour
            from ({returns}) as v
        """

    @property
    def _beside_input(self) -> str:
        bench, clues = self.bench, self.clues
        named = [*clues.named(bench, by_key=True), *clues.named(bench, by_key=False)]
        spurious = rows_of_each(clues.spurious, bench.types, bench.sql)
        flags = f"""
            {is_open(self.shape)} as rca_open,
            {_any(named)} as rca_named,
            {_any(spurious)} as rca_spurious,
            {_any(list(clues.bad_values(bench, self.content)))} as rca_failing
        """
        start = meta_column(self.shape, "dbt_valid_from")
        # Under the check strategy no version is ahead of the input, or level with it.
        updated_at = meta_column(self.shape, "dbt_updated_at") if self._by_timestamp else "0"
        return f"""
            select v.*,
                i.rca_key is not null as rca_present,
                coalesce(v.rca_content = i.rca_content, false) as rca_matches,
                coalesce(v.rca_updated_at > i.rca_updated_at, false) as rca_ahead,
                coalesce(v.rca_updated_at = i.rca_updated_at, false) as rca_level,
                v.{start} >= date_trunc('day', max(v.{start}) over ()) as rca_recent,
                v.{start} is null and i.rca_updated_at is not null as rca_undated
            from {self._keyed(bench.table, f"{flags}, {updated_at} as rca_updated_at")} as v
            left join {self.input} as i on i.rca_key = v.rca_key
        """

    @cached_property
    def _fault_began(self) -> str | None:
        """By the warehouse's clock, if that is what dates the versions."""
        if self.clues.since is None or self.bench.node.config.get("updated_at"):
            return None
        start, sql = meta_column(self.shape, "dbt_valid_from"), self.bench.sql
        kind = next(kind for name, kind in self.shape.types.items() if sql.name(name) == start)
        [now] = self.bench.row(f"select cast(current_timestamp as {kind})")
        if not isinstance(now, datetime):
            return None
        return sql.moment(in_utc(now) - (datetime.now(UTC) - self.clues.since), kind)

    @cached_property
    def _staged(self) -> str:
        query = subquery(self.shape.compiled[self.bench.node.id])
        return self.bench.stage(f"select * from {query} as snapshot_query")

    @property
    def _by_timestamp(self) -> bool:
        return self.bench.node.config.get("strategy") == "timestamp"

    def _keyed(self, relation: str, more: str) -> str:
        """The key is the user's SQL, which may be any expression."""
        sql, key = self.bench.sql, self.bench.node.unique_key
        parts = {f"rca_key_{index}": part for index, part in enumerate(key)}
        named = ", ".join(f"{part} as {sql.name(name)}" for name, part in parts.items())
        keyless = " or ".join(f"{sql.name(name)} is null" for name in parts)
        return f"""(
            select t.*,
                {sql.digest(dict.fromkeys(parts, ""))} as rca_key,
                ({keyless}) as rca_keyless,
                {sql.digest(self.content)} as rca_content
            from (select t.*, {named}, {more} from {relation} as t) as t
        )"""


def _any(conditions: list[str]) -> str:
    return f"coalesce({' or '.join(conditions)}, false)" if conditions else "false"


def _truth(value: bool) -> str:
    return str(value).lower()
