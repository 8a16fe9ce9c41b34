"""Which nodes an incident has made wrong, which it only held up, and who depends on them."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime
from graphlib import TopologicalSorter

from dbt_rca.domain.causes import Cause
from dbt_rca.domain.incident import Exposure, Impact, Incident
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.reading import Reader, ReadError
from dbt_rca.domain.run import Outcome, Run

_BUILDING = ("build", "run", "retry", "snapshot", "seed")
_FOUND_BAD_DATA = (Outcome.FAILED, Outcome.WARNED)
_MOST_LOOKED_UP = 200


class Blast:
    def __init__(self, project: Project, run: Run, reader: Reader | None = None) -> None:
        self._project, self._run, self._reader = project, run, reader
        self._results = {result.node: result for result in run.results}

    def of(self, incident: Incident) -> Impact:
        nodes = self._project.nodes
        starts = [n for n in (*incident.began_in, *incident.symptoms) if n in nodes]
        shown = [step.node for step in reversed(incident.path)]
        reach = {*starts, *self._project.descendants(*starts)}
        # Where a filter drops a few rows, the bad ones are in the table that still refers to them.
        referring = [n for n in shown if n not in reach and incident.cause is Cause.ROWS_DROPPED]
        reach |= {*referring, *self._project.descendants(*referring)}
        absent = self._never_built(reach)
        is_late = not incident.path and incident.cause in (Cause.MISSING_DATA, Cause.LATE_DATA)
        checked = any(self._outcome(n) in _FOUND_BAD_DATA for n in incident.symptoms)
        known = referring or [*shown, *incident.began_in]
        if self._run.args.get("defer"):  # The run read them from another target.
            absent -= set(known) - self._results.keys()
        wrong = self._wrong(reach - absent, known) if (checked or shown) and not is_late else []
        held_up = {*reach, *self._skipped_for(incident.symptoms)} - set(wrong)
        held_up -= absent - self._results.keys()
        stale = [n for n in self._in_order(held_up) if is_late or self._is_behind(n)]
        # The model that the failure showed in comes first.
        wrong.sort(key=lambda node: node not in shown[:1])
        wrong, stale = ([n for n in found if self._is_built(nodes[n])] for found in (wrong, stale))
        exposures = exposures_of(self._project, [*starts[:1], *wrong, *stale])
        concerned = (*starts, *wrong, *stale, *(exposure.node for exposure in exposures))
        owners = (name for n in concerned for name in nodes[n].owners)
        return Impact(
            wrong=tuple(wrong),
            stale=tuple(stale),
            exposures=exposures,
            owners=tuple(dict.fromkeys(owners)),
        )

    def finished_at(self, node_id: str) -> datetime | None:
        result = self._results.get(node_id)
        return result.finished_at if result else None

    def reached_consumers_at(self, impact: Impact) -> datetime | None:
        """When this run first put bad data where an exposure reads it, else in the last model."""
        read = {parent for e in impact.exposures for parent in self._project.parents(e.node)}
        built = [node for node in impact.wrong if self._outcome(node) is Outcome.OK]
        # A view that an exposure reads shows bad data as soon as the table below it has any.
        seen = [node for node in built if node in read] or built[-1:]
        return min(filter(None, map(self.finished_at, seen)), default=None)

    def _wrong(self, reach: Collection[str], known: Collection[str]) -> list[str]:
        wrong: dict[str, None] = {}
        for node_id in self._in_order(reach):
            node = self._project.nodes[node_id]
            if node_id in known:
                is_wrong = self._outcome(node_id) not in (Outcome.ERRORED, Outcome.UNKNOWN)
            else:
                is_wrong = any(p in wrong for p in node.parents) and self._takes_bad_rows(node)
            if is_wrong and node.holds_data:
                wrong[node_id] = None
        return list(wrong)

    def _takes_bad_rows(self, node: Node) -> bool:
        is_live = node.materialized in ("ephemeral", "view")
        # After a run that only tests, nobody can say that a table was spared.
        return is_live or self._outcome(node.id) is Outcome.OK or self._run.command not in _BUILDING

    def _never_built(self, node_ids: Collection[str]) -> set[str]:
        """Without the warehouse, a skipped view is taken not to exist, and so only to be stale."""
        nodes = [self._project.nodes[n] for n in node_ids if self._outcome(n) is not Outcome.OK]
        relations = {
            n.id: n.relation for n in nodes if n.relation and n.kind in ("model", "snapshot")
        }
        with suppress(ReadError):
            if self._reader and 0 < len(relations) <= _MOST_LOOKED_UP:
                self._reader.renew()
                present = self._reader.columns(sorted(relations.values()))
                return {node for node, relation in relations.items() if relation not in present}
        return {node for node in relations if self._outcome(node) is Outcome.SKIPPED}

    def _skipped_for(self, symptoms: Iterable[str]) -> list[str]:
        """A failed test skips what is below the nodes that it tests."""
        tests = [node for node in symptoms if node.startswith(("test.", "unit_test."))]
        tested = [parent for test in tests for parent in self._project.parents(test)]
        below = [*tested, *self._project.descendants(*tested)]
        return [node for node in below if self._outcome(node) is Outcome.SKIPPED]

    def _is_behind(self, node_id: str) -> bool:
        return self._outcome(node_id) is not Outcome.OK and self._run.command in _BUILDING

    def _is_built(self, node: Node) -> bool:
        """dbt fills it, so it can be wrong or behind. A seed's rows are its file's."""
        if node.kind == "seed":
            return self._outcome(node.id) in (Outcome.ERRORED, Outcome.SKIPPED)
        return node.kind in ("model", "snapshot") and node.materialized != "ephemeral"

    def _outcome(self, node_id: str) -> Outcome | None:
        result = self._results.get(node_id)
        return result.outcome if result else None

    def _in_order(self, node_ids: Collection[str]) -> list[str]:
        among = set(node_ids)
        parents = {n: [p for p in self._project.parents(n) if p in among] for n in sorted(among)}
        return list(TopologicalSorter(parents).static_order())


def exposures_of(project: Project, node_ids: Iterable[str]) -> tuple[Exposure, ...]:
    """The exposures that read any of the nodes, directly or through metrics."""
    found: dict[str, Exposure] = {}
    pending = list(node_ids)
    for node_id in pending:
        for child in (project.nodes[n] for n in project.children(node_id)):
            if child.kind == "exposure":
                name = child.title or child.name
                found[child.id] = Exposure(
                    node=child.id, name=name, owner=child.owner_name, url=child.url
                )
            elif (
                child.kind in ("semantic_model", "metric", "saved_query")
                and child.id not in pending
            ):
                pending.append(child.id)
    return tuple(found.values())
