"""Tells which faults have been mended since they were diagnosed, and where. It only reads."""

from contextlib import suppress

from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.incident import Incident, SourceRef
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import BudgetSpent, QueryFailed, Reader
from dbt_rca.domain.run import Outcome
from dbt_rca.recovery.compiling import CleanSql
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.drift import differs
from dbt_rca.recovery.nodes import buildable
from dbt_rca.recovery.reasons import to_fix
from dbt_rca.recovery.repairs.clues import rows_of
from dbt_rca.recovery.repairs.spelling import Spelling
from dbt_rca.recovery.replay import Replay, is_only_a_query
from dbt_rca.recovery.seeds import is_outdated

_OF_COPIES = (Cause.REDELIVERED_BATCH, Cause.DUPLICATE_IN_SOURCE, Cause.DUPLICATE_LOOKUP_ROW)


def mended(debts: Debts, reader: Reader, replay: Replay) -> frozenset[str]:
    """The ids of those incidents. What cannot be shown to be mended is not."""
    faults = to_fix(debts)
    left = [
        one
        for one in faults
        if not (_is_withdrawn(debts, one, reader) or _is_in_an_edited_seed(debts, one, reader))
    ]
    replays = [(one, _replayable_symptoms(debts, one)) for one in left]
    replay.expect(node for _, symptoms in replays for node in symptoms)
    unmended = {
        one.id for one, symptoms in replays if not (symptoms and all(map(replay.passes, symptoms)))
    }
    return frozenset(one.id for one in faults) - unmended


def corrected(debts: Debts, reader: Reader, clean: CleanSql) -> frozenset[str]:
    """The inputs whose rows at fault are gone, or no longer as the failed run copied them."""
    project, refs = debts.project, debts.refs_beside_the_origin
    found = set()
    for source in sorted({ref.node for ref in refs}):
        its = [ref for ref in refs if ref.node == source]
        built = debts.aftermath.done.intersection(project.descendants(source))
        spared = buildable(project, built) - debts.to_build - debts.survey.missing
        tables = [n for one in sorted(spared) if (n := project.nodes[one]).materialized != "view"]
        if not tables:
            continue
        if not any(_is_gone(debts, ref, reader) for ref in its):
            compiled = clean.full(table.id for table in tables)
            comparable = (table for table in tables if table.id in compiled)
            if not any(differs(debts, table, reader, compiled, its) for table in comparable):
                continue
        found.add(source)
    return frozenset(found)


def mended_elsewhere(debts: Debts, replay: Replay) -> frozenset[str]:
    """The failures that a rebuild from the sources would cure, but not one from their origin.

    A join that fans out, say, was blamed on its SQL, and then its lookup was mended.
    """
    nodes, spared = debts.project.nodes, {}
    for failure in sorted(debts.data_failures):
        above = buildable(debts.project, debts.project.ancestors(failure))
        unplanned = above - debts.to_build - debts.survey.missing
        tables = {one for one in unplanned if nodes[one].materialized != "view"}
        if tables - debts.doubts and is_only_a_query(nodes[failure]):
            spared[failure] = tables
    replay.expect(nodes[failure] for failure in spared)
    return frozenset(
        failure
        for failure, tables in spared.items()
        if not replay.passes(nodes[failure], tables) and replay.passes(nodes[failure])
    )


def _is_withdrawn(debts: Debts, incident: Incident, reader: Reader) -> bool:
    """Of rows that are there twice, the mend leaves one: a batch of the two, or a row of a key."""
    reader.renew()
    refs, leaves_one = incident.source_refs, incident.cause in _OF_COPIES
    with suppress(QueryFailed, BudgetSpent):
        if leaves_one and not any(ref.by_key for ref in refs):
            return any(_holds_at_most(0, debts, ref, reader) for ref in refs)
        return bool(refs) and all(_holds_at_most(leaves_one, debts, ref, reader) for ref in refs)
    return False


def _is_gone(debts: Debts, ref: SourceRef, reader: Reader) -> bool:
    reader.renew()
    with suppress(QueryFailed, BudgetSpent):
        return _holds_at_most(0, debts, ref, reader)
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
    is_in_a_source = origin and origin.is_input and is_of_data
    # Without a cause to mend, all that can be asked is that its tests would pass.
    is_unexplained = incident.confidence is Confidence.UNKNOWN
    # A filter or a join is blamed for what it does to rows that may then be corrected instead.
    is_in_plain_sql = origin and origin.kind == "model" and not origin.keeps_history
    none_errored = debts.having(Outcome.ERRORED).isdisjoint(incident.symptoms)
    is_replayable = is_in_a_source or (none_errored and (is_unexplained or is_in_plain_sql))
    if not is_replayable or incident.cause is Cause.SNAPSHOT_UPDATED_AT:
        return []
    passed = debts.aftermath.done | debts.having(Outcome.SKIPPED)
    failed = [nodes.get(one) for one in incident.symptoms if one not in passed]
    replayable = [node for node in failed if node and is_only_a_query(node)]
    return replayable if replayable == failed and not debts.launch.reads_a_sample else []
