"""A select whose columns do not fit its contract, or the table that it adds to."""

import re

from msgspec.structs import replace

from dbt_rca.diagnose.errors.blame import latest_change, ran_before, retyping_change
from dbt_rca.diagnose.errors.failure import Failure
from dbt_rca.diagnose.errors.places import mentions, place_of_word
from dbt_rca.diagnose.errors.rivals import NAMED, UNGROUNDED, commit_instead, weighed
from dbt_rca.diagnose.errors.supply import End, Supply
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.changes import Change
from dbt_rca.domain.incident import Incident, Origin
from dbt_rca.domain.project import Node
from dbt_rca.domain.wording import listed

_MISMATCH = re.compile(
    r"^\| (\S.*?) *\| *(.*?) *\| *(.*?) *\| (?:data type mismatch|missing in)", re.M
)
_OUT_OF_SYNC = re.compile(
    r"(?:column|'column_name'|Column\(column)=?:? ?'([^']+)'|<\w*Column (.+?) \("
)


def explain_contract(failure: Failure) -> Incident | None:
    mismatches = _MISMATCH.findall(failure.message.text)
    if not mismatches:
        return None
    node, name = failure.node, mismatches[0][0]
    reasons = [_mismatch(*each) for each in mismatches[:5]]
    columns = listed(each[0] for each in mismatches)
    end = _passed_on_from(failure, name)
    path = end.path if end else (node,)
    change = latest_change(failure, path, name)
    is_to_blame = _changed_it(failure, change, name) if change and change.node == node.id else None
    change = None if is_to_blame is False else change
    origin = replace(place_of_word(failure.scene.project, node, name), column=name)
    # A column that the model only passes on, and that fitted before, changed further up.
    if end and (change.node != node.id if change else ran_before(failure) or _fitted(failure)):
        supplier = failure.scene.project.nodes[change.node] if change else end.node
        return _from_upstream(failure, supplier, end.column, change, reasons)
    # The type of a computed column also follows from the types that it is computed from.
    is_of_names = not any(actual and promised for _, actual, promised in mismatches)
    if not (end or is_to_blame or is_of_names) and (above := retyping_change(failure, name)):
        supplier = failure.scene.project.nodes[above.node]
        return _from_upstream(failure, supplier, name, above, reasons, "computes the column")
    is_own = not node.parents or (end is None and is_of_names)
    if end and change and not is_to_blame and ran_before(failure):
        question = f"Did {name} change in {end.node.label} since the last good run?"
        instead = commit_instead(change, Cause.CONTRACT_VIOLATION, question)
        upstream = _from_upstream(failure, end.node, end.column, None, reasons)
        return replace(upstream, alternatives=(instead,))
    return failure.incident(
        *reasons,
        *([change.summary] if change else []),
        statement=f"{node.label} breaks its contract in {columns}",
        confidence=weighed(NAMED if is_own or is_to_blame else UNGROUNDED),
        origin=replace(origin, commit=change.commit if change else None),
    )


def explain_out_of_sync(failure: Failure) -> Incident:
    """An incremental model or a snapshot whose select no longer fits its table."""
    node, found = failure.node, _OUT_OF_SYNC.search(failure.message.text)
    name = failure.column or (found[1] or found[2] if found else "")
    end = _passed_on_from(failure, name) if name else None
    change = latest_change(failure, end.path if end else (node,), name)
    reasons = [f"{name} differs between the select of {node.label} and its table"] if name else []
    if end and not (change and change.node == node.id):
        supplier = failure.scene.project.nodes[change.node] if change else end.node
        if change or ran_before(failure) or not mentions(node.raw_code, name):
            return _from_upstream(failure, supplier, end.column, change, reasons)
    origin = place_of_word(failure.scene.project, node, name)
    return failure.incident(
        *reasons,
        *([change.summary] if change else []),
        cause=Cause.CODE_CHANGE if change and not name else failure.verdict.cause,
        category=Category.LOGIC if change else failure.verdict.category,
        origin=replace(origin, column=name or None, commit=change.commit if change else None),
    )


def _changed_it(failure: Failure, change: Change, name: str) -> bool | None:
    """Whether an edit of the model made the column what it is. None if nothing tells."""
    probes, node, good = failure.probes, failure.node, failure.scene.last_good
    old = good.project.nodes.get(node.id) if good else None
    if good and (old is None or (old.columns, old.has_contract) != (node.columns, True)):
        return True  # The contract itself is new.
    before = probes.type_in(change.earlier_sql, name)
    if before is not None and (now := probes.type_in(node.compiled_code, name)) is not None:
        return before != now
    was, is_now = (
        [line.strip(" ,") for line in lines if mentions(line, name)]
        for lines in (change.removed, change.added)
    )
    return True if was != is_now else None


def _mismatch(name: str, actual: str, promised: str) -> str:
    if actual and promised:
        return f"{name} is {actual}, and the contract says {promised}"
    return (
        f"{name} is in the {'SQL but not the contract' if actual else 'contract but not the SQL'}"
    )


def _passed_on_from(failure: Failure, name: str) -> End | None:
    """The node further up that decides whether the column is there, and its type."""
    supply = Supply(failure.scene.project, failure.probes, through_renames=True)
    ends = supply.output(failure.node, name.lower())
    ends = [end for end in ends if end.found] or ends
    return ends[0] if len(ends) == 1 and ends[0].node is not failure.node else None


def _fitted(failure: Failure) -> bool:
    """Its table has just the contract's columns, and its SQL takes whatever it is given."""
    stored, node = failure.probes.stored(failure.node), failure.node
    promised = {column.name.lower() for column in node.columns}
    names = (each[0] for each in _MISMATCH.findall(failure.message.text))
    return set(stored or ()) == promised and not any(mentions(node.raw_code, n) for n in names)


def _from_upstream(
    failure: Failure,
    supplier: Node,
    column: str,
    change: Change | None,
    reasons: list[str],
    takes: str = "passes the column on",
) -> Incident:
    label = failure.node.label
    return failure.upstream_incident(
        supplier,
        *reasons,
        f"{label} {takes} from {supplier.label}",
        *([change.summary] if change else []),
        statement=f"The column {column} of {supplier.label} changed, and no longer fits {label}",
        origin=Origin(
            node=supplier.id,
            column=column,
            file=supplier.file,
            commit=change.commit if change else None,
        ),
        next_step=f"Have {column} restored in {supplier.label}, or adapt {label} to it.",
    )
