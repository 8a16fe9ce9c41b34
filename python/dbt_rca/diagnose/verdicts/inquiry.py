"""Takes a run's failures one by one, each under its own budget, and traces each fault once."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail, dead_end
from dbt_rca.diagnose.candidates.defect import why_not
from dbt_rca.diagnose.candidates.identity import fault_id
from dbt_rca.diagnose.candidates.increments import by_its_runs
from dbt_rca.diagnose.candidates.seeds import misloaded_seed
from dbt_rca.diagnose.candidates.short_loads import short_load
from dbt_rca.diagnose.candidates.symptom import Symptom
from dbt_rca.diagnose.monitors import stale_source
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.diagnose.snapshots import into_snapshots
from dbt_rca.diagnose.starts.checks import findings_for, symptom_of
from dbt_rca.diagnose.starts.experiments import by_experiment
from dbt_rca.diagnose.starts.statements import ROW_CAUSES, rows_behind_error
from dbt_rca.diagnose.symptoms import severity_of, statement_of, unexplained
from dbt_rca.diagnose.verdicts.cases import Cases, FailedCheck
from dbt_rca.diagnose.verdicts.known_faults import echoed_fault, known_fault
from dbt_rca.diagnose.verdicts.triggers import with_its_load
from dbt_rca.diagnose.verdicts.undoing import CodeChanges
from dbt_rca.diagnose.verdicts.weighing import Weighing
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import ReadError
from dbt_rca.domain.run import NodeResult, Outcome
from dbt_rca.sql.flatten import TOO_DEEP, Untraceable
from dbt_rca.trace.refs import unique_columns
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.faults import Fault, Traces
from dbt_rca.worlds.replay import Status

log = logging.getLogger(__name__)


def inquire(
    scene: RunContext, checks: Sequence[NodeResult], errors: Sequence[Incident]
) -> tuple[list[Incident], list[str], Traces | None]:
    """Incidents for the checks and for the errors that have rows, notes, and the rows at fault."""
    assert scene.reader is not None
    try:
        tracer = Tracer(scene.project, scene.reader, scene.compiler)
    except ReadError as error:
        bare = [*errors, *(unexplained(scene.project, result) for result in checks)]
        return bare, [str(error)], None
    with_rows = [error for error in errors if error.cause in ROW_CAUSES]
    failed = [result.node for result in checks] + [n for e in with_rows for n in e.symptoms]
    inquiry = _Inquiry(scene, tracer, [node for node in failed if node in scene.project.nodes])
    untraced = [error for error in errors if error.cause not in ROW_CAUSES]
    for result, trace in inquiry.steps(checks):
        if why := inquiry.attempt(result.node, trace):
            untraced.append(unexplained(scene.project, result, why))
    for failure in with_rows:
        if inquiry.attempt(failure.symptoms[0], partial(inquiry.error, failure)):
            untraced.append(failure)
    lost = [one for one in untraced if one not in errors and one.severity == "error"]
    faults = [
        *inquiry.cases.faults(),
        *(Fault(None, shown_in=one.symptoms[0], is_located=False) for one in lost),
    ]
    return inquiry.cases.incidents(untraced), inquiry.notes, Traces(tracer, faults)


def _require_unchanged(symptom: Symptom) -> None:
    if symptom.has_gone():
        raise Untraceable("the test passes now, so the data has changed during the diagnosis")


def _verdicts(findings: Sequence[Candidate]) -> set[object]:
    return {(found.cause, found.origin, found.confidence) for found in findings}


def _share_of(
    seen: FailedCheck,
    symptom: Symptom,
    result: NodeResult,
    found: Candidate,
    among: Sequence[Candidate],
) -> FailedCheck:
    """Where one failure has several faults, the title of each says which part it explains."""
    fault = fault_id(found, seen.node)
    own = [each for each in among if fault_id(each, seen.node) == fault]
    if len(own) == len(among) or found.origin.node is None:
        return seen
    place = symptom.tracer.project.label(found.origin.node)
    if sum(each.origin.node == found.origin.node for each in among) > len(own):
        place += f" ({found.origin.column or found.cause})"
    total, replayed = result.failures or 0, symptom.replay(symptom.together(own))
    gone = 0 if replayed.failures is None else total - int(replayed.failures)
    share = f"{gone:,} of them" if 0 < gone < total else "partly"
    return replace(seen, statement=f"{seen.statement}, {share} from {place}")


class _Inquiry:
    def __init__(self, scene: RunContext, tracer: Tracer, failed: Sequence[str]) -> None:
        self._scene, self._project, self._tracer = scene, scene.project, tracer
        self._changes = CodeChanges(scene, failed)
        self._built = {result.node for result in scene.run.results if result.outcome is Outcome.OK}
        self.cases = Cases(tracer)
        self.notes: list[str] = []
        self._postponed: list[tuple[NodeResult, Callable[[], None]]] = []
        tracer.models.expect([node for node in failed if not node.startswith("test.")])
        tracer.models.expect([parent for node in failed for parent in scene.project.parents(node)])

    def steps(
        self, checks: Sequence[NodeResult]
    ) -> Iterator[tuple[NodeResult, Callable[[], None]]]:
        for result in sorted(checks, key=self._order):
            yield result, partial(self.check, result)
        yield from self._postponed

    def _order(self, result: NodeResult) -> tuple[bool, bool, int]:
        """Duplicates first, as they break other tests too. Then the longest way up."""
        test = self._project.nodes.get(result.node)
        is_generic, is_unique = bool(test and test.check), bool(test and unique_columns(test))
        return not is_unique, not is_generic, -len(self._project.ancestors(result.node))

    def attempt(self, node_id: str, trace: Callable[[], None]) -> str | None:
        """Why it could not be traced, if it could not."""
        self._scene.progress(f"Tracing {self._project.label(node_id)}")
        self._tracer.reader.renew()
        try:
            trace()
        except (Untraceable, ReadError) as error:
            return why_not(error)
        except RcaError as error:
            return str(error)
        except RecursionError:
            return TOO_DEEP
        except Exception as error:
            # A diagnosis that breaks must not take the other incidents or the exit code with it.
            log.debug("Tracing %s failed", node_id, exc_info=True)
            self.notes.append(f"Tracing {node_id} hit a bug in dbt-rca ({type(error).__name__}).")
            return "its SQL has a shape that dbt-rca could not follow"
        return None

    def check(self, result: NodeResult) -> None:
        node = self._node(result.node)
        seen = FailedCheck(node.id, statement_of(self._project, result), severity_of(result))
        if node.kind == "source":
            self.cases.add(seen, [stale_source(self._tracer, node, result)])
            return
        status = Status.WARN if result.outcome is Outcome.WARNED else Status.FAIL
        symptom = symptom_of(self._tracer, node, result)
        symptom = replace(symptom, seen=status, just_built=self._built)
        known = known_fault(self.cases, symptom)
        if known and known.is_enough:
            known.take(seen)
            return
        try:
            findings = self._findings(symptom, result)
        except (Untraceable, ReadError, RcaError):
            if known is None:
                _require_unchanged(symptom)
                raise
            findings = ()
        except Exception:  # Rows that vanish between two queries can trip any rule.
            _require_unchanged(symptom)
            raise
        if any(found.cause is not Cause.UNKNOWN for found in findings):
            _require_unchanged(symptom)
        if known and known.accounts_for(self._tracer, findings):
            known.take(seen)
            return

        def settle() -> None:
            if later := echoed_fault(self.cases, symptom, findings):
                later.take(seen)
                return
            for found in findings:
                self.cases.add(_share_of(seen, symptom, result, found, findings), [found])

        # It may be the echo of a fault that another failure has yet to show.
        if any(found.cause is Cause.OUTDATED_TABLE or found.is_unexplained for found in findings):
            self._postponed.append((result, settle))
        else:
            settle()

    def _findings(self, symptom: Symptom, result: NodeResult) -> Sequence[Candidate]:
        def walk() -> list[Candidate]:
            return symptom.tried(into_snapshots(self._tracer, findings_for(symptom, result)))

        with self._tracer.searching() as glances:
            walked = walk()
        if glances and not all(found.is_cured for found in walked):
            walked = walk()  # The other keys may have a cause of their own.
        first = walked[0].trail if walked else Trail()
        start = Trail(evidence=first.evidence[:1], tables=first.tables[:1])
        weighed = self._weigher(symptom)
        findings = weighed(misloaded_seed(symptom, start) or walked)
        if all(found.is_open for found in findings) and not symptom.has_gone():
            if all(found.cause is Cause.UNKNOWN for found in findings):
                with suppress(ReadError, Untraceable):
                    if short := short_load(symptom, start):
                        findings = weighed([short])
            other = weighed(by_experiment(symptom, start))
            is_better = any(found.is_proven for found in other) or not any(
                found.is_cured for found in findings
            )
            findings = other if is_better and _verdicts(other) - _verdicts(findings) else findings
        return [with_its_load(symptom, found) for found in findings]

    def _weigher(self, symptom: Symptom) -> Callable[[Sequence[Candidate]], list[Candidate]]:
        """Each change is replayed once for a failure, and only if there is something to weigh."""
        tried_changes = cache(partial(self._changes.behind, symptom))

        def weighed(findings: Sequence[Candidate]) -> list[Candidate]:
            undos = tried_changes() if findings else []
            earlier = [(undo.change, undo.cure) for undo in undos if undo.cure]
            findings = [by_its_runs(symptom, found, earlier) for found in findings]
            return Weighing(self._scene, symptom, undos).verdicts(findings)

        return weighed

    def error(self, error: Incident) -> None:
        failed = error.symptoms[0]
        message = next((r.message for r in self._scene.run.results if r.node == failed), None)
        node = self._node(error.origin.node or failed)
        try:
            symptom, findings = rows_behind_error(self._tracer, node, error.cause, message or "")
        except Untraceable:
            defined = self._tracer.models.defined_by(node)
            symptom, findings = Symptom(self._tracer, node, defined, Status.ERROR), []
        symptom = replace(symptom, just_built=self._built)
        findings = symptom.tried(into_snapshots(self._tracer, findings))
        findings = [found for found in findings if found.cause is not Cause.UNKNOWN]
        # With no rows to blame, a change to the code may still be.
        unknown = dead_end(error.origin, Trail(), "no rows were found")
        weighed = self._weigher(symptom)(findings or [unknown])
        story = "Or the change is sound, and meets bad rows that were not found."
        question = "Which value does the engine's error quote?"
        findings = weighed if findings else [found.or_else(story, question) for found in weighed]
        if all(found.cause is Cause.UNKNOWN for found in findings):
            raise Untraceable("no rows were found")
        findings = [with_its_load(symptom, found) for found in findings]
        for node_id in error.symptoms:
            self.cases.add(FailedCheck(node_id, error.statement, error.severity), findings)

    def _node(self, node_id: str) -> Node:
        if node_id not in self._project.nodes:
            raise Untraceable("it is not in the manifest")
        return self._project.nodes[node_id]
