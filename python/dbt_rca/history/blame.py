"""The nodes that made a run late."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from dbt_rca.domain.incident import Evidence
from dbt_rca.domain.project import label_of
from dbt_rca.domain.run import NodeResult, Outcome
from dbt_rca.domain.wording import lasting, listed

_MOST_BLAMED = 3
_SHARE_OF_WORST = 0.25


class Blame(Struct, frozen=True):
    clause: str = ""
    node: str | None = None
    evidence: tuple[Evidence, ...] = ()


def blockers(results: Sequence[NodeResult]) -> Blame:
    stopping = (Outcome.ERRORED, Outcome.FAILED, Outcome.UNKNOWN)
    nodes = [result.node for result in results if result.outcome in stopping]
    if not nodes:
        return Blame()
    return Blame(f"; held up by {listed(map(label_of, nodes), _MOST_BLAMED)}", nodes[0])


def slowest(results: Sequence[NodeResult], usual: Mapping[str, float]) -> Blame:
    """The nodes that lost the most against their usual time, or else those that took longest."""
    lost = {result.node: result.seconds - usual.get(result.node, 0) for result in results}
    seconds = {result.node: result.seconds for result in results}
    cost = lost if max(lost.values(), default=0) >= 1 else seconds
    ranked = sorted(cost, key=cost.__getitem__, reverse=True)[:_MOST_BLAMED]
    nodes = [node for node in ranked if cost[node] > cost[ranked[0]] * _SHARE_OF_WORST]
    if not nodes:
        return Blame()
    phrases = [
        f"{label_of(node)} took {lasting(seconds[node])}"
        + (f" (usually {lasting(usual[node])})" if node in usual else "")
        for node in nodes
    ]
    rows = tuple({"node": n, "seconds": seconds[n], "usual_seconds": usual.get(n)} for n in nodes)
    evidence = Evidence(claim="These nodes cost the most time", result=rows)
    return Blame(f"; {listed(phrases)}", nodes[0], (evidence,))
