"""Folds each run of a job into what its earlier failures left."""

from collections.abc import Iterable, Sequence, Set
from datetime import UTC, datetime

from msgspec.structs import replace

from dbt_rca.dbt_io.results import RUNNING_COMMANDS
from dbt_rca.domain.aftermath import Aftermath, ChangedTable, LastResume, Launch
from dbt_rca.domain.footprints import Footprint
from dbt_rca.domain.holds import Shift
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import Location, NodeResult, Outcome, Run, Status
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.fingerprints import fingerprints
from dbt_rca.recovery.launch import is_full_refresh, launch_of
from dbt_rca.recovery.nodes import is_protected

_MOST_INCIDENTS = 200
_MOST_FOOTPRINTS = 10
_USAGE = "Usage: dbt "


def nothing_owed(target: str | None) -> Aftermath:
    return Aftermath(target=target or "", as_of=datetime.now(UTC))


def is_news(earlier: Aftermath | None, latest: Invocation) -> bool:
    """Whether it is a run of plain dbt that is not accounted for yet."""
    run = latest.run
    when = run.started_at or run.finished_at
    if latest.job or when is None or run.command not in RUNNING_COMMANDS:
        return False
    return earlier is None or when > earlier.as_of


def if_killed(earlier: Aftermath, argv: Sequence[str], location: Location) -> Aftermath:
    """Stored before a run starts, and left standing if it never reports back."""
    run = Run(status=Status.DID_NOT_RUN, argv=tuple(argv), started_at=datetime.now(UTC))
    launch = launch_of(run, location)
    return replace(
        earlier,
        as_of=launch.started_at,
        launch=launch,
        done=frozenset(),
        unfinished=True,
        killed=True,
    )


def after_run(
    earlier: Aftermath,
    invocation: Invocation,
    incidents: Sequence[Incident],
    footprint: Footprint | None = None,
    *,
    diagnosed_late: bool = False,
) -> Aftermath:
    if earlier.last_resume:
        earlier = replace(earlier, last_resume=replace(earlier.last_resume, earlier=None))
    run, project = invocation.run, invocation.project
    if _USAGE in (run.error or ""):  # A resume with the same arguments would be refused too.
        return replace(earlier, as_of=datetime.now(UTC))
    later = _with_results(_with_suspects(earlier, project, run), run.results, incidents)
    killed = any(incident.cause.ends_the_run for incident in incidents)
    unfinished = killed or run.status is Status.DID_NOT_RUN
    if not unfinished and not any(result.needs_attention for result in run.results):
        return _after_success(later, invocation)
    if earlier.problems and not (killed or run.results):  # It never got to touch anything.
        return replace(earlier, as_of=later.as_of)
    is_ongoing = bool(earlier.problems and earlier.fingerprints)
    launch = launch_of(run, invocation.location)
    return replace(
        with_footprint(later, footprint),
        launch=launch,
        first_seen={one.id: launch.started_at for one in incidents} | dict(later.first_seen),
        done=_succeeded(run.results),
        unfinished=unfinished or (earlier.unfinished and not _is_repeat(earlier, invocation)),
        killed=killed or invocation.signalled,
        diagnosed_late=diagnosed_late,
        fingerprints=earlier.fingerprints if is_ongoing else fingerprints(project),
    )


def after_question(
    earlier: Aftermath,
    invocation: Invocation,
    incidents: Sequence[Incident],
    footprint: Footprint | None,
) -> Aftermath:
    """For a fault that `why` found. It is owed what a failed build of the whole project is."""
    project = invocation.project
    asked = replace(invocation, run=replace(invocation.run, command="build", argv=("build",)))
    later = after_run(earlier, asked, incidents, footprint)
    return replace(later, scope=frozenset(project.nodes), fingerprints=fingerprints(project))


def with_footprint(earlier: Aftermath, footprint: Footprint | None) -> Aftermath:
    """It takes the place of those that it only repeats."""
    if footprint is None:
        return earlier
    kept = [one for one in earlier.footprints if not footprint.covers(one)]
    return replace(earlier, footprints=(*kept[:1], *kept[1:][-_MOST_FOOTPRINTS:], footprint))


def after_resume(
    debts: Debts, results: Sequence[NodeResult], incidents: Sequence[Incident], owed: set[str]
) -> Aftermath:
    """For a resume that has begun, or that left something undone."""
    later = _with_results(debts.aftermath, results, incidents)
    suspects = later.suspects | (debts.affected & debts.exposed & owed)
    uncertain = frozenset(debts.uncertain - _succeeded(results))
    return replace(later, owed=frozenset(owed), uncertain=uncertain, suspects=suspects)


def after_changes(
    later: Aftermath, debts: Debts, tables: tuple[ChangedTable, ...], *, is_over: bool = False
) -> Aftermath:
    """For a resume that has copied these tables, so that it can be undone."""
    if not tables:
        return later
    earlier = replace(debts.aftermath, last_resume=None)
    copies = {} if is_over else {table.node: table.copy for table in tables} | dict(later.copies)
    return replace(
        later,
        copies=copies,
        last_resume=LastResume(tables=tables, earlier=earlier, launch=debts.launch),
    )


def after_undo(stored: Aftermath, undone: LastResume) -> Aftermath:
    """The failure is open again, and those tables are its suspects."""
    nodes = frozenset(table.node for table in undone.tables)
    earlier = undone.earlier or replace(stored, launch=stored.launch or undone.launch)
    owed, scope = earlier.owed | nodes, earlier.scope | nodes
    now = datetime.now(UTC)
    return replace(earlier, as_of=now, owed=owed, scope=scope, last_resume=None)


def after_recovery(earlier: Aftermath, spared: Iterable[str] = ()) -> Aftermath:
    """For a resume that put everything right."""
    cleared = _cleared(earlier)
    if nodes := frozenset(spared):
        return replace(cleared, launch=earlier.launch, scope=earlier.scope, spared=nodes)
    return cleared


def after_resume_of_another(earlier: Aftermath, resumed: Invocation, sound: Set[str]) -> Aftermath:
    """For another job's resume that passed. It left the `sound` tables equal to their SQL."""
    launch, project = earlier.launch, resumed.project
    # It may be running now. After a crash, only its own resume knows what was cut off.
    if launch is None or earlier.unfinished or not earlier.has_failed:
        return earlier
    if launch.full_refresh or dict(launch.location.get("vars") or {}) != resumed.location.vars:
        return earlier
    results = [one for one in resumed.run.results if one.outcome is Outcome.OK]
    later = _with_results(_with_suspects(earlier, project, resumed.run), results, ())
    views = {node.id for node in project.nodes.values() if node.materialized == "view"}
    suspects = later.suspects - sound - views
    later = replace(later, as_of=earlier.as_of, scope=earlier.scope, suspects=suspects)
    return later if later.has_failed else replace(_cleared(later), as_of=later.as_of)


def after_shift(earlier: Aftermath, launch: Launch, shifts: Sequence[Shift]) -> Aftermath:
    """For a hold or a release. `launch` is how to build, unless a failed run says that."""
    if not earlier.has_failed:
        earlier = replace(_cleared(earlier), launch=launch)
    return replace(earlier, as_of=datetime.now(UTC), shifts=(*earlier.shifts, *shifts))


def behind_shifts(record: Aftermath, project: Project) -> set[str]:
    """The tables that keep history, and that a hold or a release may not have reached yet."""
    pending = {one for shift in record.shifts for one in shift.pending} & project.nodes.keys()
    return {one for one in pending if project.nodes[one].keeps_history}


def after_inspection(earlier: Aftermath, right: Set[str]) -> Aftermath:
    """For a passing run, after which these suspects were found to be right."""
    later = replace(
        earlier, suspects=earlier.suspects - right, shifts=_unsettled(earlier.shifts, right)
    )
    if not later.problems and all(later.suspects.isdisjoint(f.tables) for f in later.footprints):
        later = replace(later, footprints=())
    return later if later.has_failed else _cleared(later)


def _cleared(earlier: Aftermath) -> Aftermath:
    return replace(nothing_owed(earlier.target), last_resume=earlier.last_resume)


def _after_success(later: Aftermath, invocation: Invocation) -> Aftermath:
    if later.unfinished and _is_repeat(later, invocation):
        later = replace(later, unfinished=False, killed=False)
    return later if later.has_failed else _cleared(later)


def _is_repeat(earlier: Aftermath, invocation: Invocation) -> bool:
    """Whether the run covered all that the unfinished one would have."""
    new, old = launch_of(invocation.run, invocation.location), earlier.launch
    if old is None:
        return True
    return new.command in (old.command, "build") and new.selection in (old.selection, ())


def _with_suspects(earlier: Aftermath, project: Project, run: Run) -> Aftermath:
    """A later run replaces tables and views, but leaves bad rows in those that keep history."""
    if earlier.launch is None or not project.nodes:
        return earlier
    debts = Debts(project, earlier, earlier.launch)
    succeeded = _succeeded(run.results)
    history = {node.id for node in project.nodes.values() if node.keeps_history}
    suspects = ((debts.affected | debts.doubts) - history) | debts.exposed | debts.traced
    suspects |= debts.uncertain | earlier.owed | earlier.suspects
    kept = {n for n in history if is_protected(project.nodes[n]) or not is_full_refresh(run)}
    if earlier.killed:
        suspects |= (succeeded & history) - earlier.done
    return replace(
        earlier,
        suspects=frozenset(suspects - (succeeded - history)),
        uncertain=frozenset(debts.uncertain - succeeded),
        owed=earlier.owed - succeeded,
        spared=frozenset(),
        shifts=_unsettled(earlier.shifts, succeeded - kept),
    )


def _unsettled(shifts: Sequence[Shift], replaced: Set[str]) -> tuple[Shift, ...]:
    left = (replace(one, pending=one.pending - replaced) for one in shifts)
    return tuple(one for one in left if one.pending)


def _with_results(
    earlier: Aftermath, results: Sequence[NodeResult], incidents: Sequence[Incident]
) -> Aftermath:
    problems = {problem.node: problem for problem in earlier.problems}
    for result in results:
        if result.outcome is Outcome.OK:
            problems.pop(result.node, None)
        elif result.outcome is not Outcome.SKIPPED or result.node not in problems:
            problems[result.node] = replace(result, compiled_code=None, message=None)
    # A fault that recurs keeps its id, but each time may name other files.
    known = [_essentials(incident) for incident in (*earlier.incidents, *incidents)]
    distinct = {(one.id, repr(one.source_refs)): one for one in known}
    failing = {node for node, result in problems.items() if result.needs_attention}
    ongoing = {one.id for one in earlier.incidents if failing.intersection(one.symptoms)}
    return replace(
        earlier,
        as_of=datetime.now(UTC),
        problems=tuple(problems.values()),
        first_seen={one: at for one, at in earlier.first_seen.items() if one in ongoing},
        done=earlier.done | _succeeded(results),
        scope=earlier.scope | {result.node for result in results},
        incidents=tuple(distinct.values())[-_MOST_INCIDENTS:],
    )


def _essentials(incident: Incident) -> Incident:
    return replace(incident, because=(), evidence=(), ruled_out=(), samples=(), metric=None)


def _succeeded(results: Sequence[NodeResult]) -> frozenset[str]:
    return frozenset(result.node for result in results if result.outcome is Outcome.OK)
