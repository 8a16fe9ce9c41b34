"""`undo`: puts back the tables that a job's last resume repaired or refreshed."""

from collections.abc import Callable, Sequence
from contextlib import closing

from msgspec.structs import replace

from dbt_rca.dbt_io.arguments import selector, vars_argument
from dbt_rca.dbt_io.current import current_project
from dbt_rca.domain.aftermath import LastResume
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.plan import Undone
from dbt_rca.domain.project import Project
from dbt_rca.domain.reading import ReadError
from dbt_rca.domain.wording import listed
from dbt_rca.recovery.copies import take_copy
from dbt_rca.recovery.ledger import after_undo
from dbt_rca.recovery.nodes import buildable
from dbt_rca.recovery.undoing import Undoing
from dbt_rca.warehouse.connection import EngineError
from dbt_rca.warehouse.writer import Writer
from dbt_rca.workflows.choosing import candidates, choices
from dbt_rca.workflows.jobs import Job, location_flags
from dbt_rca.workflows.locking import holding, refuse_early
from dbt_rca.workflows.locks import checked_reason
from dbt_rca.workflows.planning import location_of
from dbt_rca.workflows.workspace import Workspace


def undo(
    workspace: Workspace,
    name: str | None,
    confirm: Callable[[Undone], None],
    unlock_reason: str | None = None,
) -> Undone:
    """`confirm` sees what would change, and raises to turn it down."""
    reason = None if unlock_reason is None else checked_reason(unlock_reason)
    job, last = _last_resume(workspace, name)
    refuse_early(job, unlocking=bool(reason))
    location, terminal = location_of(job, last.launch), workspace.terminal
    flags = replace(job.workspace.flags, target=location.target, vars=vars_argument(location))
    project = current_project(flags, location, terminal.progress, terminal.warn)
    if gone := [table.relation for table in last.tables if table.node not in project.nodes]:
        raise RcaError(f"The project no longer has {listed(gone)}. Nothing was done.")
    terms = (selector(project.nodes[table.node]) for table in last.tables)
    argv = ["build", "--select", *terms, *location_flags(location, last.launch)]
    kept = job.locks.find(job.name) if reason else None
    with closing(Writer(location)) as writer:
        tables = [Undoing(project, writer, table) for table in last.tables]
        try:
            confirm(_preview(job, project, tables))
            writer.release()
            with holding(job, argv, kept.kind if kept else "soft", reason) as hold:
                try:
                    undone = _preview(job, project, tables)
                    _put_back(job, writer, last, tables)
                finally:
                    hold.fail("its resume was undone", ["the failure is open again"])
        except (EngineError, ReadError) as error:
            raise RcaError(f"The undo did not finish. Run it again to go on. {error}") from None
    return replace(undone, is_done=True)


def _last_resume(workspace: Workspace, name: str | None) -> tuple[Job, LastResume]:
    asked = Job.open(workspace, name)
    names = {asked.name} if name else {job for job, _ in asked.aftermaths.known()}
    jobs = (job for one in sorted(names) for job in candidates(asked.on(asked.target, one)))
    found = [(job, last) for job in jobs if (last := job.aftermath().last_resume)]
    if len(found) > 1:
        lines = choices((job for job, _ in found), "undo")
        raise RcaError(f"Several resumes can be undone. Choose one:{lines}")
    if not found:
        raise RcaError(f"No resume on target {asked.target.name} has repaired a table to put back.")
    return found[0]


def _preview(job: Job, project: Project, tables: Sequence[Undoing]) -> Undone:
    rows = {table.changed.node: table.counts() for table in tables}
    below = buildable(project, project.descendants(*rows)) - rows.keys()
    stored = sorted(one for one in below if project.nodes[one].materialized != "view")
    return Undone(job=job.name, rows=rows, outdated=tuple(stored))


def _put_back(job: Job, writer: Writer, last: LastResume, tables: Sequence[Undoing]) -> None:
    """Marked first, so that an undo which is killed can be finished."""
    stored = job.aftermath()
    if job.aftermath().last_resume != last:
        raise RcaError("Another resume has run in the meantime. Nothing was done.")
    begun = replace(last, tables=tuple(replace(one, is_being_undone=True) for one in last.tables))
    job.remember(replace(after_undo(stored, last), last_resume=begun))
    for table in tables:
        copy = take_copy(writer, table.changed.relation, prunes=False)
        job.workspace.terminal.say(f"Copied {table.changed.relation} to {copy}.")
        table.run()
    job.remember(after_undo(stored, last))
