"""Are an input's repeated keys a few bad rows, or is that simply its grain?"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.incident import Evidence
from dbt_rca.sql.build import Expr, column, column_names, count, count_distinct, numbered, row_key
from dbt_rca.sql.conditions import bind_columns, parse_condition, spelled
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows, surplus_of
from dbt_rca.trace.refs import bookkeeping, declared_keys, is_own_key, loading_of, unique_columns
from dbt_rca.trace.tracer import Tracer

_AN_ID = re.compile(r"_(id|key|no|number|uuid)$", re.IGNORECASE)
_MOST_IDS = 3
_VERSIONING = (
    "valid_from",
    "valid_to",
    "is_current",
    "effective_from",
    "effective_to",
    "is_latest",
)


class Verdict(Enum):
    DATA = auto()
    GRAIN = auto()
    RESTATED = auto()
    """Probably the data: each key is there twice, with nothing but other amounts."""
    OPEN = auto()


@dataclass(frozen=True)
class Doubt:
    finding: Candidate
    repeated_keys: int
    all_keys: int
    filtered_on: frozenset[str]
    """The columns that the join or grouping has conditions on."""
    evidence: Evidence
    is_named_key: bool = False
    """A table on the way is named after the key, and so is meant to have one row for each."""
    sums_them: bool = False
    """The grouping aggregates these rows, so it expects several for a key."""
    is_unreadable: bool = False
    """The grouping does not select what keeps a key's rows apart, so no reader can want them."""

    @property
    def share(self) -> float:
        return self.repeated_keys / max(self.all_keys, 1)

    @property
    def is_usual(self) -> bool:
        return self.repeated_keys > 1 and self.share > 0.5

    @property
    def expects_one(self) -> bool:
        """The join or grouping had reason to expect one row for each key."""
        return self.is_named_key and not self.is_usual

    def unless(self, earlier: Candidate) -> "Doubt":
        """Earlier SQL made the rows repeat, and nothing says whether that is meant."""
        step = "join" if earlier.cause is Cause.JOIN_FAN_OUT else "step"
        other = f"Or the earlier {step} is the mistake: {earlier.trail.because[-1]}."
        return replace(
            self, finding=self.finding.or_else(other, f"Is that {step} meant to give several rows?")
        )

    def confirmed(self, *evidence: Evidence | None) -> Candidate:
        """It is sure only if the input showed a grain of its own, or most of its keys repeat."""
        shown = [item for item in evidence if item]
        trail = self.finding.trail.showing(self.evidence, *shown).forking(
            hints.BAD_ROWS, when=not (shown or self.is_usual)
        )
        because = f"several rows are normal there: {self.repeated_keys:,} of {self.all_keys:,} keys"
        return replace(self.finding, trail=trail.clearing("bad source rows", because))


def is_declared_unique(tracer: Tracer, table: Relation, key: Sequence[Expr]) -> bool:
    return any(unique <= set(column_names(*key)) for unique in _declared(tracer, table))


def version_columns(names: Sequence[str]) -> list[str]:
    return [name for name in names if name.lower().endswith(_VERSIONING)]


def _declared(tracer: Tracer, table: Relation) -> list[set[str]]:
    keys = declared_keys(tracer.project, table.node)
    return [{spelled(name, table.columns) or name for name in key} for key in keys]


def judge(
    tracer: Tracer, doubt: Doubt, rows: Rows, key: Sequence[Expr]
) -> tuple[Verdict, Evidence | None]:
    """Weighs what one table on the way says about its own grain."""
    table, names = rows.relation, set(column_names(*key))
    node = tracer.node_of(table)
    declared = _declared(tracer, table)
    if is_declared_unique(tracer, table, key):
        exempt = _exemption(tracer, rows, key)
        return Verdict.GRAIN if exempt else Verdict.DATA, exempt
    is_named_key = any(is_own_key(name, table.label) for name in names)
    other_keys = [sorted(unique) for unique in declared if unique <= set(table.columns)]
    other_keys += [[n] for n in table.columns if is_own_key(n, table.label) and not is_named_key]
    is_source = node is None or node.is_input
    is_told = bool(other_keys)
    picks_some = bool(doubt.filtered_on.intersection(table.columns) - names)
    if is_source and not (is_told or is_named_key or picks_some):
        other_keys = _unique_ids(tracer, table, names)
    content = [column(name) for name in table.columns if name not in bookkeeping(tracer, table)]
    described = [each for each in content if not _is_an_amount(tracer, table, each.name)]
    loading, own = loading_of(tracer, table), other_keys[0] if other_keys else []
    measures = {
        "copies": count(),
        "keys": count_distinct(row_key(key)),
        "different_rows": count_distinct(row_key([*key, *content])),
        "apart_from_amounts": count_distinct(row_key([*key, *described])),
        "own_keys": count_distinct(row_key(map(column, own) if own else key)),
        "things": count_distinct(row_key([*key, *(c for c in described if c.name not in own)])),
        "apart_from_ids": count_distinct(
            row_key([*key, *(c for c in content if c.name not in own)])
        ),
        "loads": count_distinct(row_key([*key, *map(column, loading.batch)])),
    }
    answer = tracer.ask(rows.select(measures))
    evidence = answer.evidence(
        f"Whether the rows of a repeated key in {table.label} are copies or have keys of their own"
    )
    keys, copies, few = (
        answer["keys"],
        answer["copies"],
        doubt.repeated_keys <= 2 and not doubt.is_usual,
    )
    if is_source and answer["different_rows"] == keys:
        return Verdict.DATA, evidence
    has_more = len({each.name for each in content} - names - set(own)) > 1
    if own and has_more and answer["apart_from_ids"] == keys and not doubt.is_usual:
        return (Verdict.DATA, evidence) if is_source else (Verdict.OPEN, None)  # Under new ids.
    versions = version_columns(table.columns)
    # A start alone leaves every earlier version in.
    ends = [name for name in versions if not name.lower().endswith("_from")] or versions
    if ends and not doubt.filtered_on.intersection(ends) and answer["different_rows"] == copies:
        return Verdict.GRAIN, evidence
    is_common = is_told and not few and doubt.share > 0.02
    if answer["own_keys"] == copies and (not names or is_common):
        return Verdict.GRAIN, evidence
    read = names | (doubt.filtered_on & set(table.columns))
    if answer["own_keys"] == copies and declared and names and read < set(own):
        return Verdict.GRAIN, evidence  # Its declared key allows what the join does not.
    if not is_source:
        return Verdict.OPEN, None
    came_together = bool(loading.batch) and answer["loads"] == keys
    are_things = answer["own_keys"] == copies and (answer["things"] == copies or came_together)
    if are_things and not (is_named_key or versions):
        # Each is a thing of its own, so the first key to have two is no fault of the source.
        refers = all(name.lower().endswith(("_id", "_key")) for name in names)
        return Verdict.GRAIN, evidence if refers and is_told else None
    sent_again = answer["loads"] == copies == 2 * keys
    if not names and copies > 2:
        return Verdict.GRAIN, evidence
    is_stray = (few or doubt.share <= 0.1) and not (doubt.sums_them and not doubt.is_named_key)
    if is_stray or sent_again or (is_named_key and not doubt.is_usual):
        return Verdict.DATA, evidence
    if copies == 2 * keys and answer["apart_from_amounts"] == keys and not doubt.sums_them:
        return Verdict.RESTATED, evidence
    return Verdict.GRAIN, evidence if doubt.is_usual else None


def _unique_ids(tracer: Tracer, table: Relation, repeated: set[str]) -> list[list[str]]:
    """Columns that are named like an id, and that no two rows share."""
    skipped = repeated | bookkeeping(tracer, table)
    ids = [name for name in table.columns if _AN_ID.search(name) and name not in skipped]
    if not (ids := ids[:_MOST_IDS]):
        return []
    sizes = numbered((count_distinct(column(name)) for name in ids), "id_")
    answer = tracer.ask(Rows(table).select({"n": count(), **sizes}))
    return [[name] for name, at in zip(ids, sizes, strict=True) if answer[at] == answer["n"]]


def _exemption(tracer: Tracer, rows: Rows, key: Sequence[Expr]) -> Evidence | None:
    """The key is only tested `where` something holds, and among those rows it is unique."""
    project, table, names = tracer.project, rows.relation, {n.lower() for n in column_names(*key)}
    children = (project.nodes[child] for child in project.children(table.node or ""))
    own = (test for test in children if test.tested_node == table.node and unique_columns(test))
    scopes = [t.config.get("where") for t in own if {*map(str.lower, unique_columns(t))} <= names]
    if not (scopes and all(scopes)):
        return None
    with suppress(RcaError):
        written = parse_condition(str(scopes[0]), tracer.graph)
        tested = rows.where(bind_columns(written, table.columns, table.label))
        answer = tracer.ask(surplus_of(tested, key))
        claim = f"Surplus rows among those for which {table.label} declares that key"
        return None if answer["n"] else answer.evidence(claim)
    return None


def _is_an_amount(tracer: Tracer, table: Relation, name: str) -> bool:
    kind = tracer.type_of(table, name) if isinstance(table, Stored) else None
    return kind is not None and kind.is_type(*exp.DataType.REAL_TYPES)
