"""Signs that a row came from the fault: the files that the diagnosis named, and failed tests."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from dbt_rca.domain.incident import SourceRef
from dbt_rca.domain.project import Node
from dbt_rca.recovery.repairs.spelling import Spelling, Types, pick, subquery
from dbt_rca.recovery.repairs.workbench import Workbench
from dbt_rca.warehouse.connection import EngineError

# What dbt's own tests call the tested column in their failing rows.
_RENAMED = {
    "unique": "unique_field",
    "accepted_values": "value_field",
    "relationships": "from_field",
}


@dataclass(frozen=True, kw_only=True)
class Clues:
    """All empty when the table is only checked, as after a kill."""

    follows_a_fault: bool = False
    refs: tuple[SourceRef, ...] = ()
    spurious: tuple[SourceRef, ...] = ()
    """Those of the `refs` whose rows a snapshot should never have taken."""
    failed_tests: tuple[Node, ...] = ()
    compiled: Mapping[str, str] = field(default_factory=dict)
    witnesses: tuple[str, ...] = ()
    """Relations not yet rebuilt, which show what the sources held when the run failed."""
    inputs: tuple[str, ...] = ()
    """Relations upstream. A row whose key is still there can be derived again."""
    whole_inputs: tuple[str, ...] | None = None
    """Set if the SQL may read only a slice of these. A row still in them is from another slice."""
    mend_removed_rows: bool = False
    """The fault lay upstream, so mending it may have taken rows out of the sources."""
    code_was_edited: bool = False
    code_was_at_fault: bool = False
    since: datetime | None = None
    """When the first run began that failed for the `refs`, or for that code."""

    def named(self, bench: Workbench, *, by_key: bool) -> list[str]:
        """A condition on `t` for each file, batch or key whose columns the table has."""
        refs = (ref for ref in self.refs if ref.by_key == by_key)
        return rows_of_each(refs, bench.types, bench.sql)

    def bad_values(self, bench: Workbench, types: Types) -> Iterator[str]:
        """A condition on `t` for each failed test of a value, in a column of the same name."""
        for check in (test.check for test in self.failed_tests if test.check):
            for name, kind in pick(types, [check.column or ""]).items():
                values = check.arguments.get("values")
                if check.name == "not_null":
                    yield f"{bench.sql.name(name, 't')} is null"
                elif check.name == "accepted_values" and isinstance(values, list) and values:
                    accepted = (bench.sql.equals(name, kind, value, "t") for value in values)
                    yield f"not ({' or '.join(accepted)})"

    def failing_rows(self, bench: Workbench) -> Iterator[str]:
        """A condition on `t` for each failed test: it matches a row that still fails."""
        for test in (test for test in self.failed_tests if test.id in self.compiled):
            rows, types = subquery(self.compiled[test.id]), bench.types
            if test.check and (renamed := _RENAMED.get(test.check.name)):
                types = pick(types, [test.check.column or ""])
                rows = f"(select {renamed} as {bench.sql.names(types)} from {rows} as f)"
            if types and (shared := shared_with(bench, rows, types)):
                yield is_in(bench, rows, shared)


def rows_of(ref: SourceRef, types: Types, sql: Spelling) -> str | None:
    """A file's name is enough without its batch, but half of a key names other rows too."""
    shared = pick(types, ref.values)
    if not shared or (ref.by_key and len(shared) < len(ref.values)):
        return None
    values = {name.lower(): value for name, value in ref.values.items()}
    equal = (sql.equals(name, kind, values[name.lower()], "t") for name, kind in shared.items())
    return f"({' and '.join(equal)})"


def rows_of_each(refs: Iterable[SourceRef], types: Types, sql: Spelling) -> list[str]:
    return [rows for ref in refs if (rows := rows_of(ref, types, sql))]


def shared_with(bench: Workbench, relation: str, types: Types) -> Types:
    """Those of the columns that the relation has too."""
    try:
        names = bench.writer.columns_of_query(f"select * from {relation} as r")
    except EngineError as error:
        if error.lost:
            raise
        return {}
    return {name: kind for name, kind in types.items() if name in names}


def is_in(bench: Workbench, relation: str, types: Types) -> str:
    same = f"{bench.sql.digest(types, 'r')} = {bench.sql.digest(types, 't')}"
    return f"exists (select 1 from {relation} as r where {same})"
