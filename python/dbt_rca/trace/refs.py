"""Which files, batches or keys a set of rows came in."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.incident import Evidence, SourceRef
from dbt_rca.domain.loader_columns import is_credential, load_time_among, source_ref_among
from dbt_rca.domain.project import Node, Project, as_names
from dbt_rca.sql.build import (
    Expr,
    column,
    column_names,
    count,
    descending,
    greatest,
    identifier,
    least,
)
from dbt_rca.sql.conditions import bind_columns, parse_condition, spelled
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer
from dbt_rca.trace.values import as_utc

MOST_REFS = 25
_AUTO_LOADER_FILE = "_metadata.file_path"

# For each loader, its file column if it has one, else what marks one load.
_LOADER_REFS = (
    ("_ab_source_file_url", "_airbyte_extracted_at", "_airbyte_emitted_at"),
    ("_dlt_load_id",),
    ("_sdc_source_file", "_sdc_batched_at", "_sdc_extracted_at", "_sdc_received_at"),
    ("_file", "_fivetran_synced"),
)


_LISTS_A_KEY = re.compile(
    r"(combination_of_|key_)?(columns|cols|fields)|column_(list|names)|keys?|grain"
)


@dataclass(frozen=True)
class Loading:
    """How a table says where its rows came from."""

    batch: tuple[str, ...]
    """The columns that name a file or batch."""
    is_guess: bool
    """Neither declared nor a known loader's, but named like it."""
    time: Expr | None
    file: Expr | None = None
    """Where there is no `batch`: the file's name, inside the struct that Auto Loader adds."""

    @property
    def places(self) -> dict[str, Expr]:
        """What tells a row's file or batch, by name."""
        return {_AUTO_LOADER_FILE: self.file} if self.file else {n: column(n) for n in self.batch}


def loading_of(tracer: Tracer, relation: Relation) -> Loading:
    node, columns = tracer.node_of(relation), relation.columns
    declared = _present(as_names(node.rca.get("source_ref")) if node else (), columns)
    by_loader = next(
        (found[:1] for names in _LOADER_REFS if (found := _present(names, columns))), ()
    )
    if not (declared or by_loader) and (file := _auto_loader_file(relation)):
        return Loading((), False, _load_time(tracer, node, relation), file)
    batch = declared or by_loader or source_ref_among(columns)
    return Loading(batch, not (declared or by_loader), _load_time(tracer, node, relation))


def batch_column(tracer: Tracer, relation: Relation) -> str | None:
    """The one column that best tells batches apart. A loader's time is one for many of them."""
    loading = loading_of(tracer, relation)
    is_a_time = loading.time is not None and list(loading.batch) == column_names(loading.time)
    names = source_ref_among(relation.columns) if is_a_time else ()
    return next(iter(names or loading.batch), None)


def bookkeeping(tracer: Tracer, relation: Relation) -> set[str]:
    """The columns that describe a load rather than the row."""
    loading = loading_of(tracer, relation)
    timed = [c.name for c in loading.time.find_all(exp.Column)] if loading.time else []
    added = [name for name in relation.columns if name.lower().startswith(("_", "rca_"))]
    return {*loading.batch, *timed, *added}


def declared_keys(project: Project, node_id: str | None) -> list[tuple[str, ...]]:
    """The sets of columns that the project says are unique in a node."""
    node = project.nodes.get(node_id or "")
    if node is None:
        return []
    keys = [node.unique_key] if node.unique_key and node.kind == "model" else []
    for test in (project.nodes[child] for child in project.children(node.id)):
        if test.check and test.tested_node == node.id and (key := unique_columns(test)):
            keys.append(key)
    return keys


def unique_columns(test: Node) -> tuple[str, ...]:
    """What a test says is unique, if that is what it says."""
    check = test.check
    if check is None or not (
        "unique" in check.name or check.name in ("duplicates", "snapshot_key")
    ):
        return ()
    # Each project's own test has its own word for them.
    listed = (value for name, value in check.arguments.items() if _LISTS_A_KEY.fullmatch(name))
    return as_names(next(filter(None, listed), check.column))


def row_identity(tracer: Tracer, relation: Relation) -> tuple[str, ...]:
    """The columns that best name one row."""
    plain = tuple(name for name in relation.columns if not is_credential(name))
    return known_key(tracer, relation) or (plain or relation.columns)[:1]


def known_key(tracer: Tracer, relation: Relation) -> tuple[str, ...]:
    """The key that is declared, or named as the table's own."""
    for key in declared_keys(tracer.project, relation.node):
        if len(found := _present(key, relation.columns)) == len(key):
            return found
    own = [name for name in relation.columns if is_own_key(name, relation.label)]
    return tuple(own[:1])


def is_own_key(name: str, table: str) -> bool:
    """Named as a table's own id is: `id`, or `order_id` or `OrderID` in `raw_orders`."""
    stem, _, suffix = re.sub(r"(?<=[a-z]{3})id$", "_id", name.lower()).rpartition("_")
    last_word = table.lower().replace(".", "_").rpartition("_")[2]
    stem = stem.rpartition("_")[2]
    named_after = (
        len(stem) > 2 and last_word.startswith(stem[:-1]) and len(last_word) - len(stem) < 3
    )
    return name.lower() == "id" or (suffix in ("id", "key", "code") and named_after)


def refs_of(
    tracer: Tracer, rows: Rows, key: Sequence[str] = ()
) -> tuple[tuple[SourceRef, ...], Evidence]:
    """The rows by file or batch, newest first. Where the table names none, by their keys."""
    relation = rows.relation
    loading = loading_of(tracer, relation)
    by = loading.places
    if loading.is_guess:
        by = {name: column(name) for name in key or row_identity(tracer, relation)} | by
    measures = {"rca_rows": count()}
    if loading.time:
        measures |= {"rca_first_seen": least(loading.time), "rca_last_seen": greatest(loading.time)}
    # By name, since Trino cannot order by an aggregate of a column that is also selected.
    order = [descending(column("rca_last_seen" if loading.time else "rca_rows")), *map(column, by)]
    query = rows.select(by | measures)
    answer = tracer.ask(query.group_by(*by.values()).order_by(*order).limit(MOST_REFS))
    masked = tracer.privacy.masked(relation, answer.records)
    refs = tuple(
        SourceRef(
            node=relation.node or relation.label,
            values={relation.spell(name): row[name] for name in by},
            rows=int(record["rca_rows"]),
            first_seen=as_utc(record.get("rca_first_seen")),
            last_seen=as_utc(record.get("rca_last_seen")),
            by_key=loading.is_guess,
        )
        for record, row in zip(answer.records, masked, strict=True)
    )
    claim = f"The rows in {tracer.name_of(relation)}, by {', '.join(by)}"
    return refs, answer.evidence(claim, masked)


def _present(names: Sequence[str], columns: Sequence[str]) -> tuple[str, ...]:
    return tuple(found for name in names if (found := spelled(name, columns)))


def _auto_loader_file(relation: Relation) -> Expr | None:
    struct, field = _AUTO_LOADER_FILE.split(".")
    kind = relation.types.get(struct, "") if isinstance(relation, Stored) else ""
    is_there = re.match(f"struct<(.*,)?{field}:", kind)
    return exp.Dot(this=column(struct), expression=identifier(field)) if is_there else None


def _load_time(tracer: Tracer, node: Node | None, relation: Relation) -> Expr | None:
    if node and node.loaded_at_field:
        with suppress(RcaError):
            field = parse_condition(node.loaded_at_field, tracer.graph)
            return bind_columns(field, relation.columns, node.label)
    if not isinstance(relation, Stored):
        return None
    times = [
        n for n in relation.columns if relation.types[n].lower().startswith(("timestamp", "date"))
    ]
    return column(name) if (name := load_time_among(times, or_created=False)) else None
