"""Tells which faults in the sources have been mended since they were diagnosed. It only reads."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Incident, SourceRef
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import BudgetSpent, QueryFailed, Reader
from dbt_rca.domain.run import Outcome
from dbt_rca.recovery.compiling import CleanSql
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.reasons import to_fix
from dbt_rca.recovery.repairs.clues import rows_of
from dbt_rca.recovery.repairs.spelling import Spelling
from dbt_rca.recovery.seeds import is_outdated
from dbt_rca.sql.build import as_text, column, count, numbered, select
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import in_order
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.variants import variant
from dbt_rca.trace.tracer import Tracer

_OF_COPIES = (Cause.REDELIVERED_BATCH, Cause.DUPLICATE_IN_SOURCE, Cause.DUPLICATE_LOOKUP_ROW)


def mended(debts: Debts, reader: Reader, clean: CleanSql) -> frozenset[str]:
    """The ids of those incidents. What cannot be shown to be mended is not."""
    faults = to_fix(debts)
    left = [
        one
        for one in faults
        if not (_is_withdrawn(debts, one, reader) or _is_in_an_edited_seed(debts, one, reader))
    ]
    tracer = Tracer(debts.project, reader, _Rebuilding(clean))
    replays = [(one, _replayable_symptoms(debts, one)) for one in left]
    tracer.models.expect([node.id for _, symptoms in replays for node in symptoms])
    unmended = {
        one.id
        for one, symptoms in replays
        if not (symptoms and all(_would_pass(tracer, node) for node in symptoms))
    }
    return frozenset(one.id for one in faults) - unmended


def _is_withdrawn(debts: Debts, incident: Incident, reader: Reader) -> bool:
    """Of rows that are there twice, the mend leaves one: a batch of the two, or a row of a key."""
    reader.renew()
    refs, leaves_one = incident.source_refs, incident.cause in _OF_COPIES
    with suppress(QueryFailed, BudgetSpent):
        if leaves_one and not any(ref.by_key for ref in refs):
            return any(_holds_at_most(0, debts, ref, reader) for ref in refs)
        return bool(refs) and all(_holds_at_most(leaves_one, debts, ref, reader) for ref in refs)
    return False


def _holds_at_most(rows: int, debts: Debts, ref: SourceRef, reader: Reader) -> bool:
    node = debts.project.nodes.get(ref.node)
    relation = node.relation if node else None
    types = reader.columns([relation]).get(relation, {}) if relation else {}
    named = rows_of(ref, types, Spelling(reader.dialect))
    query = f"select 1 as one from {relation} as t where {named} limit {rows + 1}"
    return bool(named) and len(reader.query(query)) <= rows


def _is_in_an_edited_seed(debts: Debts, incident: Incident, reader: Reader) -> bool:
    origin = debts.project.nodes.get(incident.origin.node or "")
    if origin is None or origin.kind != "seed" or origin.id in debts.unbuilt:
        return False
    return is_outdated(debts, origin, reader)


def _replayable_symptoms(debts: Debts, incident: Incident) -> list[Node]:
    """What failed for it. Nothing, if any of that could pass as a query while the fault lasts."""
    nodes = debts.project.nodes
    origin = nodes.get(incident.origin.node or "")
    is_of_data = incident.category is Category.DATA or incident.cause is Cause.MISSING_RELATION
    needs_history = incident.cause is Cause.SNAPSHOT_UPDATED_AT
    if not (origin and origin.is_input and is_of_data) or needs_history:
        return []
    passed = debts.aftermath.done | debts.having(Outcome.SKIPPED)
    failed = [nodes.get(one) for one in incident.symptoms if one not in passed]
    replayable = [node for node in failed if node and _is_only_a_query(node)]
    return replayable if replayable == failed and not debts.launch.reads_a_sample else []


def _is_only_a_query(node: Node) -> bool:
    """A write into a table with types or constraints of its own can fail where its query runs."""
    has_contract = (node.config.get("contract") or {}).get("enforced")
    is_plain = node.materialized in ("table", "view") and not has_contract
    return node.kind == "test" or (node.kind == "model" and is_plain)


def _would_pass(tracer: Tracer, node: Node) -> bool:
    """Whether a test would find no row, or a model would run, with all above it rebuilt."""
    tracer.reader.renew()
    with suppress(QueryFailed, BudgetSpent, Untraceable):
        rebuilt = _on_the_sources(tracer, tracer.models.defined_by(node))
        if node.kind == "test":
            return not tracer.ask(select({"fails": exp.true()}, rebuilt.name).limit(1)).records
        values = (count(as_text(column(name))) for name in rebuilt.columns)
        return bool(tracer.ask(select(numbered(values, "values_"), rebuilt.name)).records)
    return False


def _on_the_sources(tracer: Tracer, root: Relation) -> Relation:
    models = tracer.models
    ends = [step for step in in_order([root], models.behind) if not models.behind(step)]
    # Whatever stands between a changed relation and the root is replaced by its SQL.
    same = {end: tracer.graph.rewrite(end, select(end.every_column(), end.name)) for end in ends}
    return variant(tracer.graph, root, same, models.definition)


@dataclass(frozen=True)
class _Rebuilding:
    """A `Compiler` that also gives the full SQL of a model with `full_refresh: false`."""

    clean: CleanSql

    def compile(self, node_ids: Sequence[str], *, full_refresh: bool) -> Mapping[str, str]:
        return self.clean.full(node_ids) if full_refresh else self.clean.incremental(node_ids)

    def compile_at(self, commit: str, node_ids: Sequence[str]) -> Mapping[str, str]:
        return {}
