"""`resume`: runs a plan under the job's lock, and remembers whatever it leaves undone."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace

from dbt_rca.dbt_io.results import status_of
from dbt_rca.domain.aftermath import Aftermath, ChangedTable
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.footprints import Footprint
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.plan import Action, Resumed
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import Outcome, Run, Status
from dbt_rca.domain.wording import listed
from dbt_rca.recovery.builder import Builder
from dbt_rca.recovery.decision import NO_ANSWERS, Answers
from dbt_rca.recovery.executor import Executor
from dbt_rca.recovery.ledger import (
    after_changes,
    after_recovery,
    after_resume,
    after_resume_of_another,
    with_footprint,
)
from dbt_rca.recovery.nodes import buildable, is_test
from dbt_rca.recovery.repairer import Repairer
from dbt_rca.recovery.restart import restart_risks
from dbt_rca.state.store import StateError
from dbt_rca.warehouse.writer import Writer
from dbt_rca.workflows.catching_up import has_news
from dbt_rca.workflows.choosing import find_job
from dbt_rca.workflows.diagnosis import FootprintRequest, report_on
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.lingering import still_open
from dbt_rca.workflows.locking import Hold, holding, refuse_early
from dbt_rca.workflows.locks import checked_reason
from dbt_rca.workflows.planning import Planned, Work, plan_for
from dbt_rca.workflows.quarantine.shifting import tidy_after
from dbt_rca.workflows.recording import record_run
from dbt_rca.workflows.workspace import Workspace

_FULL_REFRESH = ("DBT_FULL_REFRESH", "DBT_ENGINE_FULL_REFRESH")


def resume(
    workspace: Workspace,
    job: str | None = None,
    start: str | None = None,
    *,
    confirm: Callable[[Planned], None] = lambda _: None,
    unlock_reason: str | None = None,
    answers: Answers = NO_ANSWERS,
) -> Planned:
    """`confirm` sees the plan before anything is changed, and raises to turn it down."""
    reason = None if unlock_reason is None else checked_reason(unlock_reason)
    its_job = find_job(workspace, job, "resume")
    refuse_early(its_job, unlocking=bool(reason))
    planned = plan_for(its_job, start, answers)
    if planned.plan.steps:
        confirm(planned)
    nodes = planned.plan.nodes(Action.BUILD, Action.REPAIR, Action.REFRESH)
    argv = planned.work.commands.dbt(nodes) if planned.work and nodes else ["test"]
    kind = planned.plan.lock.kind if planned.plan.lock and reason else None
    with holding(its_job, argv, kind, reason) as hold:
        _refuse_if_outdated(hold, planned.aftermath)
        if planned.work and planned.plan.steps:
            return _execute(hold, planned, planned.work)
        if planned.aftermath:
            its_job.remember(after_recovery(planned.aftermath, planned.aftermath.spared))
        hold.release()
    return Planned(replace(planned.plan, lock=None), planned.aftermath, planned.work)


def _refuse_if_outdated(hold: Hold, planned_from: Aftermath | None) -> None:
    job = hold.job
    stored = planned_from and job.aftermaths.find(job.name, planned_from.target)
    is_same = planned_from and (stored is None or stored.as_of == planned_from.as_of)
    if not is_same or (stored and has_news(job, stored)):
        hold.release()
        raise RcaError("A later run has outdated this plan, so nothing was done. Resume again.")


def _execute(hold: Hold, planned: Planned, work: Work) -> Planned:
    job, debts, started_at = hold.job, work.debts, datetime.now(UTC)
    job.remember(after_resume(debts, (), (), debts.to_build))
    executor = _executor(hold, work)
    with _without_a_full_refresh():
        executor.run(planned.plan.steps)
    invocation = _as_one_run(executor, work, job.name, started_at)
    request = FootprintRequest(debts.aftermath)
    report = report_on(job.workspace, invocation, request)
    resumed = _resumed(executor, planned, report, _done(invocation))
    warnings, sentence = (*planned.plan.warnings, *executor.warnings), None
    try:
        sentence = _settle(
            hold, executor, invocation, report, request.footprint, passed=resumed.status == "passed"
        )
    except StateError as error:  # The repairs are made, and their copies must still be named.
        warnings += (f"This resume was not recorded, and its lock counts as crashed. {error}",)
    undone = debts.to_build - _done(invocation)
    lingering = {job.name: still_open(debts.aftermath, debts.project, undone, report)}
    recorded = record_run(job.workspace, invocation, report, lingering, lock=sentence)
    warnings += tuple(note for note in recorded.notes if note not in report.notes)
    plan = replace(planned.plan, resumed=resumed, lock=hold.kept, warnings=warnings)
    plan = job.addressed(replace(plan, questions=tuple(executor.questions)), work.location)
    status = Status(resumed.status)
    if executor.is_cut_off and not invocation.run.results:
        status = Status.DID_NOT_RUN
    return Planned(plan, planned.aftermath, work, status)


def _settle(
    hold: Hold,
    executor: Executor,
    invocation: Invocation,
    report: Report,
    footprint: Footprint | None,
    *,
    passed: bool,
) -> str | None:
    """Records what is still owed. Returns what became of the lock, unless it was just released."""
    job, debts, done = hold.job, executor.repairer.debts, _done(invocation)
    changed = tuple(executor.repairer.changed.values())
    if passed and debts.to_build <= done:
        may_follow = executor.repairer.answers.to_doubts is None
        spared = (repair.node for repair in executor.repairs if repair.kept and may_follow)
        job.remember(
            after_changes(after_recovery(debts.aftermath, spared), debts, changed, is_over=True)
        )
        _tell_other_jobs(job, executor, invocation)
        tidy_after(executor.repairer.writer, debts.project, debts.aftermath.shifts)
    elif not hold.lost.is_set():
        # What was merely skipped is owed a plain build, and is on record as that.
        owed = (debts.to_build - done) - (debts.unbuilt - debts.to_repair)
        owed = debts.to_build - done if executor.halted else owed
        later = after_resume(debts, invocation.run.results, report.incidents, owed)
        job.remember(after_changes(with_footprint(later, footprint), debts, changed))
    if passed:
        hold.release()
        return None
    risks = restart_risks(debts.project, invocation.run, report.incidents, debts.aftermath.done)
    return hold.fail("the resume failed", risks or executor.problems)


def _tell_other_jobs(job: Job, executor: Executor, invocation: Invocation) -> None:
    """Those that failed on the same fault need not put the same tables right again."""
    debts = executor.repairer.debts
    if not debts.launch.reads_a_sample:
        sound = {repair.node for repair in executor.repairs} | debts.survey.intact
        revise = partial(after_resume_of_another, resumed=invocation, sound=sound)
        job.aftermaths.revise_others(job.name, debts.aftermath.target, revise)


def _done(invocation: Invocation) -> set[str]:
    return {result.node for result in invocation.run.results if result.outcome is Outcome.OK}


@contextmanager
def _without_a_full_refresh() -> Iterator[None]:
    """A step that is one says so on its command line. A variable must not make the others one."""
    found = {name: os.environ.pop(name) for name in _FULL_REFRESH if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(found)


def _executor(hold: Hold, work: Work) -> Executor:
    workspace, writer, debts = hold.job.workspace, Writer(work.location, hold.lost), work.debts
    work.compiler.release = writer.release

    def remember(changed: tuple[ChangedTable, ...]) -> None:
        hold.job.remember(
            after_changes(after_resume(debts, (), (), debts.to_build), debts, changed)
        )

    def run_dbt(argv: Sequence[str]) -> tuple[Invocation, Sequence[Incident]]:
        writer.release()
        invocation = workspace.run_dbt(argv, job=hold.job.name, stop=hold.lost)
        return invocation, report_on(workspace, invocation, warehouse=False).incidents

    say, waits = workspace.terminal.say, workspace.settings.retries.waits()
    return Executor(
        Builder(work.commands, run_dbt, waits, hold.lost, say),
        Repairer(debts, writer, work.compiler, work.answers, say, remember),
    )


def _as_one_run(executor: Executor, work: Work, job: str, started_at: datetime) -> Invocation:
    results, last = tuple(executor.builder.results.values()), executor.builder.last
    run = replace(
        last.run if last else Run(status=Status.PASSED),
        status=Status.FAILED if executor.problems else status_of(results),
        command="resume",
        results=results,
        started_at=started_at,
        finished_at=datetime.now(UTC),
    )
    if last is None:
        return Invocation(project=work.debts.project, run=run, location=work.location, job=job)
    return replace(
        last, run=run, project=last.project if last.project.nodes else work.debts.project
    )


def _resumed(executor: Executor, planned: Planned, report: Report, done: set[str]) -> Resumed:
    project = planned.project
    errors = (one for one in report.incidents if one.severity == "error")
    problems = [*executor.problems, *(f"{e.statement}. {e.next_step}".strip() for e in errors)]
    undone = buildable(project, planned.plan.nodes(*Action)) - done
    if undone:
        problems.append(f"Not put right yet: {listed(sorted(map(project.label, undone)))}.")
    patched = {repair.node for repair in executor.repairs if repair.method != "full_refresh"}
    in_order = [node for node in executor.builder.results if node in done and node in project.nodes]
    return Resumed(
        status="failed" if problems or report.status.exit_code else "passed",
        built=tuple(node for node in in_order if node in buildable(project, [node]) - patched),
        repairs=tuple(executor.repairs),
        verified=tuple(node for node in in_order if is_test(project.nodes[node])),
        problems=tuple(problems),
    )
