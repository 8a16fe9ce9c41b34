"""What a model's code says about its table: its key, its clock, and what cannot be compared."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dbt_rca.domain.project import Node, Project, as_names
from dbt_rca.recovery.nodes import is_microbatch, only_appends
from dbt_rca.recovery.repairs.spelling import Spelling, Types, pick
from dbt_rca.sql.columns import is_volatile

_INCREMENTAL_BRANCH = re.compile(r"is_incremental.*?(?:endif|\Z)", re.DOTALL)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_KEY_ARGUMENTS = {"unique_combination_of_columns": "combination_of_columns", "duplicates": "key"}


@dataclass(frozen=True)
class Shape:
    project: Project
    node: Node
    types: Types
    sql: Spelling
    compiled: Mapping[str, str]
    """The full-refresh SQL of the node and, where known, of its ancestors."""

    @cached_property
    def stamps(self) -> Types:
        """Columns such as `now() as loaded_at`, which differ in every run."""
        names = []
        for one in (self.node.id, *self.project.ancestors(self.node.id)):
            node = self.project.nodes[one]
            aliases = self._find(self.compiled.get(one) or node.compiled_code, exp.Alias)
            names += [alias.alias for alias in aliases if _is_stamp(alias, node)]
        found = pick(self.types, names)
        return found if len(found) < len(self.types) else {}

    @cached_property
    def compared(self) -> Types:
        return {name: kind for name, kind in self.types.items() if name not in self.stamps}

    @cached_property
    def times(self) -> Types:
        return {name: kind for name, kind in self.compared.items() if self.sql.is_temporal(kind)}

    @cached_property
    def key(self) -> Types:
        """As declared by the model or by a test on it. Empty if there is none."""
        configured = () if only_appends(self.node) else self.node.unique_key
        return self._first_stored([configured, *map(tested_key, self._tests)])

    @cached_property
    def enforced_key(self) -> Types:
        """One that a test fails the build for. A `unique_key` may only name a partition."""
        strict = (t for t in self._tests if str(t.config.get("severity")).lower() != "warn")
        return self._first_stored(map(tested_key, strict))

    @property
    def _tests(self) -> list[Node]:
        children = (self.project.nodes[child] for child in self.project.children(self.node.id))
        return [child for child in children if child.tested_node == self.node.id]

    def _first_stored(self, keys: Iterable[Sequence[str]]) -> Types:
        for names in keys:
            if names and len(found := pick(self.types, names)) == len(names):
                return found
        return {}

    @cached_property
    def clock(self) -> str | None:
        """The column that grows as rows arrive."""
        event_time = (
            as_names(self.node.config.get("event_time")) if is_microbatch(self.node) else ()
        )
        inputs = (self.project.nodes[one] for one in self.project.ancestors(self.node.id))
        loaded_at = [node.loaded_at_field for node in inputs if node.loaded_at_field]
        numbers = [name for name in self._watermarks if self.sql.is_number(self.types[name])]
        times = pick(self.times, [*event_time, *self._watermarks, *loaded_at])
        return next(iter([*times, *pick(self.compared, numbers), *self.times]), None)

    @property
    def accumulates(self) -> bool:
        """Each run adds all that the SQL gives, so earlier runs' rows are history by design."""
        if self.key.keys() & self.stamps.keys():
            return True
        is_filtered = (
            "macro.dbt.is_incremental" in self._macros or "is_incremental" in self.node.raw_code
        )
        by_stamp_alone = bool(self._watermarks) and self._watermarks.keys() <= self.stamps.keys()
        return only_appends(self.node) and not self.key and (not is_filtered or by_stamp_alone)

    @property
    def aggregates(self) -> bool:
        return any(self._find(self.compiled.get(self.node.id), exp.Group))

    @cached_property
    def _watermarks(self) -> Types:
        """The columns that the Jinja behind `is_incremental()` mentions."""
        branches = " ".join(_INCREMENTAL_BRANCH.findall(self.node.raw_code))
        names = "|".join(map(re.escape, sorted(self.types, key=len, reverse=True)))
        return pick(self.types, re.findall(rf"(?<!\w)(?:{names})(?!\w)", branches, re.IGNORECASE))

    @property
    def _macros(self) -> list[str]:
        called = (self.project.macros.get(name) for name in self.node.macros)
        return [*self.node.macros, *(name for macro in called if macro for name in macro.macros)]

    def _find(self, sql: str | None, kind: type[exp.Expr]) -> Iterator[exp.Expr]:
        with suppress(SqlglotError):
            yield from sqlglot.parse_one(sql, read=self.sql.dialect).find_all(kind) if sql else ()


def tested_key(test: Node) -> tuple[str, ...]:
    """The columns that a test says are unique in the whole table."""
    if test.check is None or test.config.get("where"):
        return ()
    if test.check.name == "unique":
        return as_names(test.check.column)
    return as_names(test.check.arguments.get(_KEY_ARGUMENTS.get(test.check.name, "")))


def _is_stamp(alias: exp.Expr, node: Node) -> bool:
    if is_volatile(alias):
        return True
    if alias.find(exp.Column):
        return False
    # Jinja leaves `invocation_id` and `run_started_at` behind as plain literals.
    today = f"{datetime.now(UTC):%Y-%m-%d}"
    texts = [literal.name for literal in alias.find_all(exp.Literal)]
    is_current = any(_UUID.fullmatch(text) or text.startswith(today) for text in texts)
    return is_current and not any(
        text in node.raw_code for text in texts if len(text) >= len(today)
    )
