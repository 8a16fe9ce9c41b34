"""Keeps two jobs from writing one relation at the same time, whatever their project or target.

Only its holder can say what a job writes, since that hangs on its files and its variables. It is
asked through the state store, and only when another job meets it on the same server.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from threading import Event, Thread

from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.arguments import flags_in
from dbt_rca.dbt_io.locate import locate
from dbt_rca.domain.errors import RcaError, Refused
from dbt_rca.domain.locks import Lock, LockState
from dbt_rca.domain.run import Run, Status
from dbt_rca.domain.targets import Target
from dbt_rca.domain.wording import listed
from dbt_rca.recovery.launch import command_in, launch_of
from dbt_rca.recovery.listing import list_selection
from dbt_rca.recovery.nodes import is_buildable
from dbt_rca.workflows.jobs import Job

Writes = Mapping[str, str]
"""Names by `database.schema.table`."""

_WRITING = ("build", "run", "seed", "snapshot")
_POLL_SECONDS = 2
_ANSWER_SECONDS = 180
_SILENT_SECONDS = 15


def refuse_overlap(job: Job, own: Lock, argv: Sequence[str], earlier: Sequence[Lock]) -> None:
    """The later job yields."""
    rivals = [lock for lock in earlier if _may_meet(job.target, lock)]
    if not rivals or command_in(argv) not in _WRITING:
        return
    job.workspace.terminal.progress("Comparing this job's tables with those of running jobs")
    for lock in rivals:
        if not lock.stops_every_target:
            job.locks.ask_for_writes(lock)
    try:
        mine = _written_by(argv)
    except RcaError:  # As a rule dbt cannot run it either, and its failure must be reported.
        if any(lock.on.schema in ("", job.target.schema) for lock in rivals):
            raise
        return
    job.locks.tell_writes(own, mine)
    for lock in rivals if mine else ():
        if clash := _clash(job, mine, lock):
            project = f" It belongs to project {lock.project}." * (lock.project != own.project)
            raise Refused(f"{lock.summary}{project} {clash} Wait for that run to end.")


@contextmanager
def answering(job: Job, lock: Lock, argv: Sequence[str]) -> Iterator[None]:
    """While the block runs, tells whoever asks what the job writes."""
    ended = Event()

    def answer() -> None:
        while not ended.wait(_POLL_SECONDS):
            with suppress(RcaError):
                if job.locks.is_asked_for_writes(lock):
                    writes = None
                    with suppress(RcaError):
                        writes = _written_by(argv)
                    job.locks.tell_writes(lock, writes)

    thread = Thread(target=answer, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join(_SILENT_SECONDS)  # So that a listing under way removes its files.


def _may_meet(target: Target, lock: Lock) -> bool:
    servers = {target.server, lock.on.server}
    return command_in(lock.argv) in _WRITING and ("" in servers or len(servers) == 1)


def _clash(job: Job, mine: Writes, lock: Lock) -> str | None:
    theirs = _answer_of(job, lock)
    if theirs is not None:
        shared = sorted(mine[relation] for relation in mine.keys() & theirs.keys())
        return f"Both jobs write {listed(shared)}." if shared else None
    # dbt starts the name of a custom schema with the target's.
    homes = (f"{lock.on.schema}.", f"{lock.on.schema}_") if lock.place else ("",)
    shared = sorted(name for relation, name in mine.items() if relation.startswith(homes))
    return f"It does not say what it writes, which may be {listed(shared)}." if shared else None


def _answer_of(job: Job, lock: Lock) -> Writes | None:
    """None from a holder that is frozen, is of an earlier release, or cannot list its nodes."""
    started = heard = time.monotonic()
    while (found := job.locks.writes_of(lock)) and found.lock.state is LockState.RUNNING:
        moment = time.monotonic()
        if found.lock.heartbeat_at != lock.heartbeat_at:
            lock, heard = found.lock, moment
        is_late = moment - heard > _SILENT_SECONDS or moment - started > _ANSWER_SECONDS
        if is_late or not found.is_awaited:
            return found.relations
        time.sleep(0.2)
    return {}


def _written_by(argv: Sequence[str]) -> Writes:
    location = locate(flags_in(argv))
    launch = launch_of(Run(status=Status.DID_NOT_RUN, argv=tuple(argv)), location)
    project, selected = list_selection(launch, location)
    nodes = filter(is_buildable, (project.nodes[node] for node in selected))
    return {
        SECRETS.scrub(".".join(filter(None, (n.database, n.schema, n.identifier)))).lower(): n.label
        for n in nodes
    }
