"""`plan`: what a job's failures have left, and the steps that put it right."""

from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from dbt_rca.config.secrets import MASK
from dbt_rca.dbt_io.arguments import vars_argument
from dbt_rca.dbt_io.current import current_project
from dbt_rca.domain.aftermath import Aftermath, Launch
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.locks import LockState
from dbt_rca.domain.plan import Plan
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import Location, Status
from dbt_rca.domain.wording import listed
from dbt_rca.recovery.commands import Commands
from dbt_rca.recovery.compiling import PlanCompiler
from dbt_rca.recovery.debts import Debts, Survey
from dbt_rca.recovery.decision import NO_ANSWERS, Answers
from dbt_rca.recovery.fingerprints import changed_since
from dbt_rca.recovery.launch import deferral
from dbt_rca.recovery.listing import list_selection, runnable, selects_everything
from dbt_rca.recovery.planner import make_plan
from dbt_rca.recovery.reasons import NOTHING_LEFT
from dbt_rca.recovery.repairs.assessment import Answer
from dbt_rca.recovery.survey import surveyed
from dbt_rca.warehouse import open_reader
from dbt_rca.workflows.catching_up import current_aftermath
from dbt_rca.workflows.choosing import find_job, require_same_target, resumed_location
from dbt_rca.workflows.jobs import Job, location_flags
from dbt_rca.workflows.locking import judge_crash
from dbt_rca.workflows.workspace import Workspace


@dataclass(frozen=True)
class Work:
    """What the steps of a plan were made from."""

    debts: Debts
    commands: Commands
    location: Location
    compiler: PlanCompiler
    answers: Answers


@dataclass(frozen=True)
class Planned:
    plan: Plan
    aftermath: Aftermath | None = None
    work: Work | None = None
    status: Status = Status.PASSED
    """Of the resume that carried it out."""

    @property
    def project(self) -> Project:
        return self.work.debts.project if self.work else Project()


def plan(workspace: Workspace, job: str | None = None, start: str | None = None) -> Planned:
    return plan_for(find_job(workspace, job), start)


def plan_for(job: Job, start: str | None = None, answers: Answers = NO_ANSWERS) -> Planned:
    judge_crash(job)
    empty = job.addressed(Plan(job=job.name, lock=job.locks.find(job.name)))
    if empty.lock and empty.lock.state is LockState.RUNNING:
        return Planned(replace(empty, safe_from_top=False, why="The job is still running."))
    aftermath = current_aftermath(job)
    if answers.to_doubts is Answer.TAKE_ALL:
        aftermath = replace(aftermath, owed=aftermath.owed | aftermath.spared)
    if aftermath.launch is None:
        return Planned(replace(empty, why=NOTHING_LEFT), aftermath)
    work, warnings = survey_of(job, aftermath, aftermath.launch, answers)
    first = work.debts.project.find(start).id if start else None
    made = make_plan(work.debts, work.commands, first)
    made = replace(made, lock=empty.lock, warnings=(*warnings, *made.warnings))
    return Planned(job.addressed(made, work.location), aftermath, work)


def survey_of(
    job: Job,
    aftermath: Aftermath,
    launch: Launch,
    answers: Answers = NO_ANSWERS,
    *,
    counts: bool = True,
) -> tuple[Work, list[str]]:
    workspace, terminal = job.workspace, job.workspace.terminal
    location = location_of(job, launch)
    if selects_everything(launch, location):
        flags = replace(workspace.flags, target=location.target, vars=vars_argument(location))
        project = current_project(flags, location, terminal.progress, terminal.warn)
        selected = runnable(project, launch)
    else:
        terminal.progress("Listing the failed run's selection")
        project, selected = list_selection(launch, location)
    survey = Survey(selected=selected, changed=changed_since(aftermath.fingerprints, project))
    commands = Commands(project, launch, job.name, location_flags(location, launch))
    with open_reader(location, workspace.settings.budget) as reader:
        compiler = PlanCompiler(project, location, deferral(launch), reader.release)
        debts = Debts(project, aftermath, launch, survey)
        debts, answers, warnings = surveyed(
            debts, reader, compiler, terminal.progress, answers, counts=counts
        )
    commands = replace(commands, built_here=debts.built_here)
    return Work(debts, commands, location, compiler, answers), warnings


def location_of(job: Job, launch: Launch) -> Location:
    """The failed run's, with the secret vars that the state store does not keep."""
    location = resumed_location(job, launch)
    masked = [name for name, value in location.vars.items() if MASK in str(value)]
    if masked:
        with suppress(RcaError):
            known = job.workspace.latest().location.vars
            found = {name: known[name] for name in masked if name in known}
            location = replace(location, vars={**location.vars, **found})
    if masked := [name for name, value in location.vars.items() if MASK in str(value)]:
        raise RcaError(f"The secret in the var {listed(masked)} was not stored. Pass it in --vars.")
    require_same_target(job, location)
    return location
