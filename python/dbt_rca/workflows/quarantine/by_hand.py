"""`quarantine` and `release`. `confirm` sees what would change, and raises to turn it down."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace as with_fields

from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.arguments import vars_argument
from dbt_rca.dbt_io.current import parse_project
from dbt_rca.domain.errors import RcaError, did_you_mean
from dbt_rca.domain.holds import FILTER_MACRO, Ledger, Quarantine, Rule, sources_at
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.reading import QueryFailed, ReadError
from dbt_rca.domain.wording import listed
from dbt_rca.onboarding.changes import Edit, applied
from dbt_rca.onboarding.package import FOLDER, installation
from dbt_rca.onboarding.source_macro import source_macro
from dbt_rca.quarantine.ledgers import active_ledgers, recounted
from dbt_rca.quarantine.preview import Change, Preview
from dbt_rca.quarantine.rules import without_rules
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.trace.holds import read_ledger
from dbt_rca.trace.tracer import Tracer
from dbt_rca.warehouse import open_reader
from dbt_rca.warehouse.engines import engine_for
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.quarantine import proposing
from dbt_rca.workflows.quarantine.shifting import (
    jobs_here,
    location_for,
    refuse_while_running,
    resume_line,
    shift,
)
from dbt_rca.workflows.workspace import Workspace
from dbt_rca.worlds.replay import Status

Confirm = Callable[[Quarantine], None]

_SHORTEST_ID = 4


def list_holds(workspace: Workspace) -> Quarantine:
    with open_reader(workspace.location, workspace.settings.budget) as reader:
        try:
            reader.connect()
            ledgers = [recounted(reader, one) for one in active_ledgers(reader)]
        except ReadError as error:
            raise RcaError(f"The holds cannot be read. {error}") from None
    return Quarantine(action="list", holds=tuple(r.hold for one in ledgers for r in one.active))


def quarantine(
    workspace: Workspace,
    subject: str,
    where: str | None,
    reason: str,
    confirm: Confirm,
    job_name: str | None = None,
) -> Quarantine:
    jobs, reason = jobs_here(workspace, job_name), SECRETS.scrub(" ".join(reason.split()))
    if where is not None and re.fullmatch(r"[0-9a-f]{8}", subject):
        raise RcaError("An incident says which rows to hold. --where goes with source:NAME.TABLE.")
    job, incident = (jobs[0], None) if where is not None else _find_incident(jobs, subject)
    refuse_while_running(job)
    project = _project(job)
    edits, notes = _setup(job, project)
    if incident:
        offer = proposing.for_incidents(job, project, [incident], reason)
    elif (source := project.find(subject)).kind == "source":
        offer = proposing.for_condition(job, project, source, where or "", reason)
    else:
        raise RcaError(f"{source.label} is a {source.kind}. Only a source's rows can be held.")
    shown = Quarantine(action="hold", holds=offer.holds, resume_command=resume_line(job))
    if all(change.before == change.after for change in offer.changes):
        if not edits:
            return replace(shown, notes=("They were held already.",))
    elif not offer.effect.rows:
        raise RcaError("No row that dbt sees meets the condition, so nothing was done.")
    notes += _cautions(project, offer.changes)
    shown = replace(shown, effect=offer.effect, notes=notes)
    confirm(replace(shown, is_done=False))
    with applied(edits):
        if FILTER_MACRO not in project.macros:
            parse_project(location_for(job))
        shift(job, project, offer.changes)
    return shown


def release(
    workspace: Workspace, name: str, confirm: Confirm, job_name: str | None = None
) -> Quarantine:
    job = jobs_here(workspace, job_name)[0]
    refuse_while_running(job)
    project = _project(job)
    with proposing.reading(job, proposing.as_invocation(job, project)) as (tracer, _):
        ledgers = active_ledgers(tracer.reader)
        if done := _released_already(job, tracer, name, ledgers):
            return done
        rules = _find_rules(ledgers, name)
        changes = [
            Change(_source_of(project, one), one, without_rules(one, rules))
            for one in ledgers
            if any(rule in rules for rule in one.active)
        ]
        holds = tuple(rule.hold for rule in rules)
        shown = Quarantine(action="release", holds=holds, resume_command=resume_line(job))
        failed = {
            one: Status.FAIL if one.startswith("test.") else Status.ERROR
            for rule in rules
            for one in rule.symptoms
        }
        # A source that is gone, or has lost a column, must not stand in the way of its release.
        with suppress(Untraceable, QueryFailed):
            shown = replace(shown, effect=Preview(tracer, changes).effect(failed))
    confirm(replace(shown, is_done=False))
    shift(job, project, changes)
    return shown


def _released_already(
    job: Job, tracer: Tracer, name: str, active: Sequence[Ledger]
) -> Quarantine | None:
    """A release that is run again, as after a kill, is no mistake while its repair is owed."""
    owed = {one.source for one in job.aftermath().shifts} & tracer.project.nodes.keys()
    ledgers = (read_ledger(tracer.reader, tracer.project.nodes[one].relation) for one in owed)
    holds = tuple(r.hold for one in ledgers if one for r in one.rules if _names(r, name))
    if not holds or any(_names(rule, name) for one in active for rule in one.active):
        return None
    notes = ("They were released already.",)
    return Quarantine(
        action="release", holds=holds[-1:], notes=notes, resume_command=resume_line(job)
    )


def _project(job: Job) -> Project:
    workspace, location = job.workspace, location_for(job)
    flags = replace(workspace.flags, vars=vars_argument(location))
    return with_fields(workspace, flags=flags, location=location).project()


def _source_of(project: Project, ledger: Ledger) -> Node:
    hold = ledger.active[0].hold
    gone = Node(id=hold.source, kind="source", name=ledger.identifier, relation=ledger.relation)
    return next(iter(sources_at(project, ledger.relation)), gone)


def _setup(job: Job, project: Project) -> tuple[list[Edit], tuple[str, ...]]:
    """What the project lacks for dbt to see a hold."""
    root = job.workspace.location.project_dir
    listing, files = ([], []) if FILTER_MACRO in project.macros else installation(project, root)
    edits = [*listing, *source_macro(project, root, files)]
    names = [edit.path.relative_to(root).as_posix() for edit in edits] + [f"{FOLDER}/"] * bool(
        files
    )
    note = (
        f"A hold needs {listed(names)}, which this adds. Commit that, or other checkouts ignore it."
    )
    return [*files, *edits], (note,) if names else ()


def _cautions(project: Project, changes: Sequence[Change]) -> tuple[str, ...]:
    """A loader that drops its table has had no need of `cascade` if no view reads it."""
    if not engine_for(project.adapter or "").drops_dependent_views:
        return ()
    return tuple(
        f"While rows are held, a loader can drop {source.label} only with `cascade`."
        for source in (change.source for change in changes)
        if all(project.nodes[one].materialized != "view" for one in project.children(source.id))
    )


def _find_incident(jobs: Sequence[Job], name: str) -> tuple[Job, Incident]:
    if ":" in name or "." in name:
        raise RcaError(f"Say which rows of {name} to hold, with --where SQL.")
    known: dict[str, tuple[Job, Incident]] = {}
    for job in reversed(jobs):
        known |= {incident.id: (job, incident) for incident in job.aftermath().incidents}
    found = [one for one in known if _is_called(one, name)]
    if len(found) == 1:
        return known[found[0]]
    choices = "".join(f"\n  {one}  {known[one][1].statement}" for one in found or known)
    raise RcaError(
        f"{name} names {'several open incidents' if found else 'no open incident'} on target"
        f" {jobs[0].target.name}." + (f" Choose one:{choices}" if choices else "")
    )


def _find_rules(ledgers: Sequence[Ledger], name: str) -> list[Rule]:
    """An incident's id names all of its holds."""
    rules = [rule for ledger in ledgers for rule in ledger.active]
    found = [rule for rule in rules if _names(rule, name)]
    if len({rule.hold.incident or rule.hold.id for rule in found}) == 1:
        return found
    if found:
        raise RcaError(f"{name} could mean {listed((r.hold.id for r in found), last='or')}.")
    hint = did_you_mean(name, (rule.hold.id for rule in rules))
    raise RcaError(f"Nothing is held as {name}.{hint} `dbt-rca quarantine` lists what is held.")


def _names(rule: Rule, name: str) -> bool:
    hold = rule.hold
    return hold.id == name.strip().lower() or _is_called(hold.incident or hold.id, name)


def _is_called(full: str, typed: str) -> bool:
    return len(typed.strip()) >= _SHORTEST_ID and full.startswith(typed.strip().lower())
