"""Looks at the project and the warehouse as they are now. It only reads."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from dbt_rca.domain.compiling import Compiler
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import BudgetSpent, QueryFailed, Reader, ReadError
from dbt_rca.domain.run import Outcome
from dbt_rca.recovery.copies import temporary_table
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.decision import NO_ANSWERS, Answers
from dbt_rca.recovery.foresight import Foresight
from dbt_rca.recovery.nodes import buildable, with_ancestors, with_descendants
from dbt_rca.recovery.reasons import to_fix
from dbt_rca.recovery.repairs.assessment import Answer
from dbt_rca.recovery.repairs.suspects import roles_in
from dbt_rca.recovery.seeds import is_outdated
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.replay import Status, Symptom, replay
from dbt_rca.worlds.values import Digests
from dbt_rca.worlds.world import World


def surveyed(
    debts: Debts,
    reader: Reader,
    compiler: Compiler,
    progress: Callable[[str], None],
    answers: Answers = NO_ANSWERS,
    *,
    counts: bool = True,
) -> tuple[Debts, Answers, list[str]]:
    """The debts with what the warehouse shows, and warnings. What cannot be read is rebuilt."""
    answers = answers.resolved_in(debts.project)
    try:
        tracer = Tracer(debts.project, reader, compiler)
        progress("Checking what has been mended, and where")
        debts = _with_tables(debts, tracer)
        debts = _with_tables(_Mends(debts, tracer).noted(), tracer)
        foresight = Foresight(debts, tracer, answers, progress)
        foresight.walk()
        if answers.to_doubts is Answer.TAKE_ALL and not foresight.has_doubts:
            answers = Answers(answers.to_doubts, answers.tables, everywhere=True)
            foresight = Foresight(debts, tracer, answers, progress)
            foresight.walk()
        return foresight.count() if counts else foresight.debts, answers, []
    except ReadError as error:
        warning = f"The warehouse was not read, so the plan may be wider than needed. {error}"
        return _seeing(debts, drifted=frozenset(debts.doubts - debts.affected)), answers, [warning]


def _seeing(debts: Debts, **found: object) -> Debts:
    return replace(debts, survey=replace(debts.survey, **found))


def _with_tables(debts: Debts, tracer: Tracer) -> Debts:
    project, reader = debts.project, tracer.reader
    reader.renew()
    near = with_descendants(project, debts.to_build | debts.doubts | debts.failures)
    nodes = [project.nodes[one] for one in buildable(project, with_ancestors(project, near))]
    declared = {node.relation for node in project.nodes.values()}
    temporary = {
        node.id: name
        for node in nodes
        if node.keeps_history and node.id in debts.to_build | debts.doubts
        if (name := temporary_table(node, reader.dialect).sql(reader.dialect)) not in declared
    }
    found = reader.columns([*(node.relation or "" for node in nodes), *temporary.values()])
    missing = frozenset(node.id for node in nodes if node.relation not in found)
    # Without its table, what dbt staged may be all that is left of it.
    leftovers = frozenset(one for one, name in temporary.items() if name in found) - missing
    return _seeing(debts, missing=missing, leftovers=leftovers)


class _Mends:
    """Replays what failed, and looks at the rows that were at fault."""

    def __init__(self, debts: Debts, tracer: Tracer) -> None:
        self._debts, self._tracer, self._project = debts, tracer, debts.project
        self._passes = cache(self._replay)
        tracer.models.expect(sorted(debts.data_failures | debts.doubts | debts.to_repair))

    def noted(self) -> Debts:
        inputs = self._inputs_at_fault()
        debts = _seeing(self._debts, corrected=frozenset(filter(inputs.get, inputs)))
        verdicts = {one.id: self._is_mended(one, inputs) for one in to_fix(debts)}
        elsewhere = (one for one in debts.data_failures if self._is_mended_elsewhere(debts, one))
        return _seeing(
            debts,
            mended=frozenset(filter(verdicts.get, verdicts)),
            unchecked=frozenset(one for one, verdict in verdicts.items() if verdict is None),
            mended_elsewhere=frozenset(elsewhere),
        )

    def _inputs_at_fault(self) -> dict[str, bool]:
        """Each with whether its rows at fault have changed."""
        tracer, found = self._tracer, dict[str, bool]()
        for footprint in self._debts.aftermath.footprints[-1:]:
            tracer.reader.renew()
            with suppress(QueryFailed, BudgetSpent):
                for one in roles_in(tracer, Digests.of(tracer, footprint.salt), footprint.suspects):
                    node, then, now = (
                        one.suspects.node,
                        one.suspects.tally,
                        one.tally_in(World(tracer)),
                    )
                    has_changed = any(then[name] != now[name] for name in ("blamed", "checksum"))
                    found[node] = found.get(node, False) or has_changed
        return found

    def _is_mended(self, incident: Incident, inputs: Mapping[str, bool]) -> bool | None:
        """None if nothing shows it either way."""
        debts, origin = self._debts, self._project.nodes.get(incident.origin.node or "")
        if origin and origin.kind == "seed" and origin.id not in debts.unbuilt:
            return is_outdated(debts, origin, self._tracer.reader)
        failed = debts.aftermath.open_symptoms.intersection(incident.symptoms)
        if failed and all(self._is_replayable(one, origin) for one in failed):
            if all(self._passes(one, frozenset()) for one in failed):
                return True
            others = (one.symptoms for one in debts.incidents if one is not incident)
            still_fails = any(self._passes(one, frozenset()) is False for one in failed)
            if still_fails and not any(map(failed.intersection, others)):
                return False
        places = {*incident.began_in, *(ref.node for ref in incident.source_refs)}
        seen = [has_changed for node, has_changed in inputs.items() if node in places]
        return any(seen) if seen else None

    def _is_mended_elsewhere(self, debts: Debts, failure: str) -> bool:
        """A rebuild from the sources would cure it, but not one from its origin."""
        above = buildable(self._project, self._project.ancestors(failure))
        unplanned = above - debts.to_build - debts.survey.missing
        tables = frozenset(n for n in unplanned if self._project.nodes[n].materialized != "view")
        if not (tables - debts.doubts and self._is_replayable(failure, None)):
            return False
        return not self._passes(failure, tables) and bool(self._passes(failure, frozenset()))

    def _is_replayable(self, node_id: str, origin: Node | None) -> bool:
        """A rebuild hides the faults of runs, and a write can fail where its query does not."""
        node = self._project.nodes.get(node_id)
        if node is None or self._debts.launch.reads_a_sample or (origin and origin.keeps_history):
            return False
        if any(self._project.nodes[n].kind == "snapshot" for n in self._project.parents(node_id)):
            return False
        is_plain = node.materialized in ("table", "view") and not node.has_contract
        # A model that `why` found wrong runs without an error, mended or not.
        is_plain = is_plain and node_id not in self._debts.having(Outcome.WARNED)
        return node.kind == "test" or (is_plain and (origin is None or origin.is_input))

    def _replay(self, node_id: str, as_stored: frozenset[str]) -> bool | None:
        """None if it cannot be run."""
        tracer, nodes = self._tracer, self._project.nodes
        node, debts = nodes[node_id], self._debts
        seen = Status.WARN if node_id in debts.having(Outcome.WARNED) else Status.FAIL
        above = buildable(self._project, self._project.ancestors(node_id)) - as_stored
        rebuilt = [
            nodes[n] for n in sorted(above) if nodes[n].kind != "seed" or n in debts.to_build
        ]
        tracer.reader.renew()
        with suppress(Untraceable, QueryFailed, BudgetSpent):
            query = tracer.models.defined_by(node)
            world = World(tracer, kept=as_stored).rebuilding(rebuilt)
            ran = replay(world, Symptom(node, query, seen if node.kind == "test" else Status.ERROR))
            return None if ran.status is Status.CANNOT_RUN else ran.ends_it
        return None
