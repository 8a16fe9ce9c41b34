"""Errors in the SQL that runs before or after a node, or before or after the whole run."""

from collections.abc import Iterator, Mapping

from dbt_rca.diagnose.errors.failure import Failure
from dbt_rca.diagnose.errors.places import mentions
from dbt_rca.diagnose.errors.rivals import NAMED, UNGROUNDED, weighed
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Incident, Origin, incident_id
from dbt_rca.domain.project import Node

_FOUND_BY_PLANNING = (Cause.SQL_ERROR, Cause.MISSING_RELATION)


def explain_hook(failure: Failure) -> Incident | None:
    node = failure.node
    if failure.verdict.shared == "run":  # The hook only happened to meet the fault.
        return None
    if node.kind == "operation":
        return _of_the_run(failure)
    hooks = list(_hooks(node))
    named = [hook for hook in hooks if _is_named(failure, hook[1])]
    if not named and not (hooks and _own_sql_is_sound(failure)):
        return None
    suspects = named or hooks
    when, sql = suspects[0]
    is_after = any(when == "post-hook" for when, _ in suspects)
    check = " The model may have been written all the same, so check it first." if is_after else ""
    return failure.incident(
        f"the error is about its {when}, not about its own SQL",
        id=incident_id(Cause.HOOK_FAILURE, sql),
        statement=f"A {when} of {node.label} failed: {failure.verdict.summary}",
        cause=Cause.HOOK_FAILURE,
        category=_category(failure),
        confidence=weighed(NAMED if named else UNGROUNDED, doubted=len(named) > 1),
        outcome_unknown=is_after or failure.verdict.outcome_unknown,
        origin=Origin(
            node=node.id,
            file=node.file if sql in node.raw_code else None,
            sql=sql if len(suspects) == 1 else None,
        ),
        next_step=f"Correct the {when} of {node.label}.{check}",
    )


def _of_the_run(failure: Failure) -> Incident:
    node = failure.node
    is_first = "on-run-start" in node.id
    ran = "Models may have run without it" if is_first else "The models themselves have run"
    return failure.incident(
        id=incident_id(Cause.HOOK_FAILURE, node.id),
        statement=f"The hook {node.name} failed: {failure.verdict.summary}",
        cause=Cause.HOOK_FAILURE,
        category=_category(failure),
        confidence=weighed(NAMED),
        origin=Origin(node=node.id, file="dbt_project.yml", sql=node.raw_code or None),
        next_step=f"Correct the hook in dbt_project.yml. {ran}, and `dbt retry` skips hooks.",
    )


def _category(failure: Failure) -> Category:
    """Whatever a hook trips over, the models' rows are not at fault."""
    category = failure.verdict.category
    return Category.LOGIC if category is Category.DATA else category


def _hooks(node: Node) -> Iterator[tuple[str, str]]:
    for when in ("pre-hook", "post-hook"):
        for hook in node.config.get(when) or node.config.get(when.replace("-", "_")) or ():
            yield when, str(hook.get("sql") if isinstance(hook, Mapping) else hook)


def _is_named(failure: Failure, hook: str) -> bool:
    """The error quotes or names something that is in the hook and not in the node's SQL."""
    verdict, own = failure.verdict, failure.node.compiled_code or ""
    names = (verdict.column, verdict.relation, verdict.name)
    clues = [failure.message.quoted_sql, *(name.rpartition(".")[2] for name in names if name)]
    return any(clue and mentions(hook, clue) and not mentions(own, clue) for clue in clues)


def _own_sql_is_sound(failure: Failure) -> bool:
    if failure.verdict.cause not in _FOUND_BY_PLANNING or failure.node.keeps_history:
        return False
    probe = failure.probes.plan(failure.node.compiled_code)
    return probe is not None and probe.error is None
