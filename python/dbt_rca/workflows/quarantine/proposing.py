"""Works out a hold, and what it would do. It only reads."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from msgspec.structs import replace

from dbt_rca.diagnose import diagnose
from dbt_rca.diagnose.run_context import GoodRun, RunContext
from dbt_rca.domain.aftermath import Aftermath
from dbt_rca.domain.compiling import Compiler
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.holds import Effect, Filter, Hold, Ledger, require_support
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.reading import ReadError
from dbt_rca.domain.run import Outcome, Run
from dbt_rca.domain.run import Status as RunStatus
from dbt_rca.quarantine.conditions import as_typed
from dbt_rca.quarantine.culprits import Culprits, Proposal, culprits_of, proposals_for, text_of
from dbt_rca.quarantine.ledgers import active_ledgers
from dbt_rca.quarantine.preview import Change, Preview, Sizes
from dbt_rca.quarantine.rules import with_count, with_rule
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.state.holder import person
from dbt_rca.trace.holds import read_ledger
from dbt_rca.trace.tracer import Tracer
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.quarantine.shifting import location_for
from dbt_rca.worlds.faults import Traces
from dbt_rca.worlds.increments import stored_table
from dbt_rca.worlds.replay import Status

_SEEN = {Outcome.FAILED: Status.FAIL, Outcome.WARNED: Status.WARN, Outcome.ERRORED: Status.ERROR}


@dataclass(frozen=True)
class Offer:
    changes: Sequence[Change]
    holds: tuple[Hold, ...]
    effect: Effect
    sizes: Sequence[Sizes]
    """For each change."""


def for_incidents(job: Job, project: Project, incidents: Sequence[Incident], reason: str) -> Offer:
    """The rows are traced again, since an incident stores none."""
    with _inquiry(job, project, incidents) as (tracer, culprits):
        proposals: list[tuple[Proposal, Incident | None]] = []
        for incident in incidents:
            if not (own := list(proposals_for(tracer, culprits[incident.id]))):
                raise RcaError(
                    f"Incident {incident.id} has no rows at fault in a source now, so there is"
                    f" nothing to hold. {incident.next_step}".strip()
                )
            proposals += [(one, incident) for one in own]
        return _offer(job, tracer, proposals, culprits, reason)


def for_condition(job: Job, project: Project, source: Node, where: str, reason: str) -> Offer:
    record, below = job.aftermath(), set(project.descendants(source.id))
    near = [one for one in record.incidents if below & record.open_symptoms & {*one.symptoms}]
    with _inquiry(job, project, near) as (tracer, culprits):
        condition = as_typed(tracer, stored_table(tracer, source), where)
        proposal = Proposal(source, Filter(dropped=text_of(tracer, [condition])), condition.shown)
        return _offer(job, tracer, [(proposal, None)], culprits, reason)


def failures_of(record: Aftermath) -> dict[str, Status]:
    return {one.node: _SEEN[one.outcome] for one in record.problems if one.outcome in _SEEN}


@contextmanager
def reading(job: Job, invocation: Invocation) -> Iterator[tuple[Tracer, Compiler]]:
    with job.workspace.connect(invocation.project, invocation) as (reader, compiler):
        try:
            reader.connect()
            require_support(invocation.project.adapter)
            yield Tracer(invocation.project, reader, compiler), compiler
        except (ReadError, Untraceable) as error:
            said = str(error).partition("\n")[0]  # The rest quotes SQL that the user never wrote.
            raise RcaError(f"Nothing was done: {said}") from None


def as_invocation(job: Job, project: Project) -> Invocation:
    """What is on record of the job's failure, for a checkout that lacks its artifacts."""
    record = job.aftermath()
    run = Run(status=RunStatus.FAILED, results=record.problems, finished_at=record.as_of)
    return Invocation(project=project, run=run, location=location_for(job), job=job.name)


@contextmanager
def _inquiry(
    job: Job, project: Project, incidents: Sequence[Incident]
) -> Iterator[tuple[Tracer, dict[str, list[Culprits]]]]:
    workspace, invocation = job.workspace, _failed_run(job, project, incidents)
    # The tables that failed were built before the holds that no resume has followed yet.
    then = {one.source: one.before for one in reversed(job.aftermath().shifts)}
    invocation = replace(invocation, project=replace(invocation.project, held_then=then))
    with reading(job, invocation) as (tracer, compiler):
        traces = Traces(tracer, ())
        if incidents:
            good = workspace.last_good(invocation)
            scene = RunContext(
                project=tracer.project,
                run=invocation.run,
                reader=tracer.reader,
                compiler=compiler,
                last_good=GoodRun(project=good.project, run=good.run) if good else None,
                progress=workspace.terminal.progress,
            )
            traces = diagnose(scene).traces or traces
        tracer.reader.renew()
        yield traces.tracer, {one.id: culprits_of(traces, one) for one in incidents}


def _failed_run(job: Job, project: Project, incidents: Sequence[Incident]) -> Invocation:
    symptoms = {one for incident in incidents for one in incident.symptoms}
    finders: tuple[Callable[[], Invocation], ...] = (
        job.workspace.latest,
        lambda: job.workspace.latest(job.name),
    )
    for find in finders if symptoms else ():
        with suppress(RcaError):
            found = find()
            failed = {result.node for result in found.run.results if result.needs_attention}
            is_here = job.workspace.target_of_run(found).may_be(job.target)
            if is_here and symptoms & failed and found.project.nodes:
                return found
    return as_invocation(job, project)


def _offer(
    job: Job,
    tracer: Tracer,
    proposals: Sequence[tuple[Proposal, Incident | None]],
    culprits: dict[str, list[Culprits]],
    reason: str,
) -> Offer:
    changes: dict[str, Change] = {}
    holds: list[Hold] = []
    job.workspace.terminal.progress("Replaying without those rows")
    for proposal, incident in proposals:
        tracer.reader.renew()
        source = proposal.source
        stored = read_ledger(tracer.reader, source.relation) or Ledger.empty(source)
        change = changes.get(source.id, Change(source, stored, stored))
        after = with_rule(change.after, proposal, incident, reason, person()["owner"])
        if after != change.after:
            sizes = Preview(tracer, ()).sizes(Change(source, change.after, after))
            after = with_count(after, sizes.before - sizes.after)
        holds += [rule.hold for rule in after.active if rule.filter == proposal.filter]
        changes[source.id] = Change(source, stored, after)
    tracer.reader.renew()
    preview = Preview(tracer, list(changes.values()), active_ledgers(tracer.reader))
    blamed = [one for some in culprits.values() for one in some]
    all_sizes = preview.all_sizes
    effect = preview.effect(failures_of(job.aftermath()), blamed)
    return Offer(preview.changes, tuple(holds), effect, all_sizes)
