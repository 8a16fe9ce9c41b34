"""A job on one target, and what the state store knows of it."""

import shlex
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.arguments import location_arguments
from dbt_rca.dbt_io.locate import locate
from dbt_rca.dbt_io.profile import written_names
from dbt_rca.domain.aftermath import Aftermath, Launch
from dbt_rca.domain.commands import rca_command
from dbt_rca.domain.errors import RcaError, Refused
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.locks import DEFAULT_JOB, Lock, LockState, Pause
from dbt_rca.domain.plan import Plan
from dbt_rca.domain.run import Location
from dbt_rca.domain.targets import Target
from dbt_rca.recovery.ledger import nothing_owed
from dbt_rca.state.aftermaths import Aftermaths
from dbt_rca.state.locks import Locks
from dbt_rca.state.store import Store
from dbt_rca.workflows.state import project_name, store_of
from dbt_rca.workflows.workspace import Workspace

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Job:
    name: str
    workspace: Workspace
    store: Store
    target: Target

    @classmethod
    def open(cls, workspace: Workspace, name: str | None, target: Target | None = None) -> "Job":
        """On the target that dbt resolves here, unless another is given."""
        name = DEFAULT_JOB if name is None else name.strip()
        if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
            raise RcaError(f"--job needs a name of 1 to {_LONGEST_NAME} printable characters.")
        SECRETS.allow([name])
        return cls(name, workspace, store_of(workspace), target or workspace.target())

    @cached_property
    def locks(self) -> Locks:
        return Locks(self.store, project_name(self.workspace), self.target)

    @cached_property
    def aftermaths(self) -> Aftermaths:
        return Aftermaths(self.store, project_name(self.workspace), self.target.place)

    def aftermath(self) -> Aftermath:
        return self.aftermaths.find(self.name, self.target.name) or nothing_owed(self.target.name)

    def remember(self, aftermath: Aftermath) -> None:
        self.aftermaths.save(self.name, replace(SECRETS.scrub(aftermath), target=self.target.name))

    def on(self, target: Target, name: str | None = None) -> "Job":
        return Job(name or self.name, self.workspace, self.store, target)

    def command(self, name: str, *arguments: str) -> str:
        """One that acts on this job and target, whichever target the reader's shell names."""
        return rca_command(name, self.name, *arguments, *self.arguments)

    @cached_property
    def arguments(self) -> tuple[str, ...]:
        flags = self.workspace.flags
        typed = (("--project-dir", flags.project_dir), ("--profiles-dir", flags.profiles_dir))
        folders = (word for name, path in typed if path for word in (name, str(path)))
        return (*self.target_arguments, *folders)

    @property
    def target_arguments(self) -> tuple[str, ...]:
        """With the place, if the name alone may lead to another."""
        location, name = self.workspace.location, self.target.name
        plain = replace(location, profile=written_names(location)[0], target=name, vars={})
        known = (target for _, target in self.aftermaths.known() if target.name == name)
        places = {target.place for target in known} - {""} | {self.workspace.target(plain).place}
        return (Target(name) if places <= {self.target.place} else self.target).arguments

    def refusal(self, obstacle: Lock | Pause) -> Refused:
        summary, job = obstacle.summary, self
        if obstacle.place and obstacle.place != self.target.place:
            job = self.on(obstacle.on)
            summary += f" That is at {obstacle.place}, and may be the warehouse that this run uses."
        if isinstance(obstacle, Pause):
            return Refused(f"{summary} To run it again: {job.command('enable')}")
        if obstacle.state is LockState.RUNNING:
            return Refused(f"{summary} Wait for that run to end.")
        reason = ("--reason", "what you fixed")
        return Refused(
            f"{summary}\nSee what to do with `{job.command('plan')}`. Then run"
            f" `{job.command('resume', '--unlock', *reason)}`, or only remove the lock with"
            f" `{job.command('unlock', *reason)}`."
        )

    def addressed(self, plan: Plan, location: Location | None = None) -> Plan:
        """The plan, with commands that keep to this target when pasted into another shell."""
        written = written_names(location) if location else (None, None)
        names = (location.profile, location.target) if location else written
        chosen = zip(("--profile", "--target"), names, written, strict=True)
        for_dbt = [word for flag, name, usual in chosen if name != usual for word in (flag, name)]

        def complete(command: str) -> str:
            words = shlex.split(command)
            more = for_dbt if words[:1] == ["dbt"] else self.arguments
            for flag, value in zip(more[::2], more[1::2], strict=True):
                words += [flag, value] if flag and value and flag not in words else []
            return shlex.join(words)

        questions = tuple(
            replace(
                one, choices=tuple(replace(c, command=complete(c.command)) for c in one.choices)
            )
            for one in plan.questions
        )
        steps = tuple(replace(step, command=complete(step.command)) for step in plan.steps)
        return replace(
            plan,
            target=self.target.name,
            target_arguments=self.arguments,
            steps=steps,
            questions=questions,
        )


def resume_command(workspace: Workspace, job: str, target: Target) -> str:
    """For a reader on another machine, so without this one's folders."""
    try:
        return rca_command("resume", job, *Job.open(workspace, job, target).target_arguments)
    except RcaError:
        return rca_command("resume", job, *Target(target.name).arguments)


def location_flags(location: Location, launch: Launch) -> tuple[str, ...]:
    """The vars, and whatever dbt would not find by itself from here.

    Naming a target that the run did not name would cost dbt its parse cache.
    """
    words = location_arguments(location)
    given = dict(zip(words[::2], words[1::2], strict=True))
    here = locate(Flags())
    where = Flags(project_dir=location.project_dir, vars=given.get("--vars"))
    inside = locate(replace(where, profiles_dir=location.profiles_dir, profile=location.profile))
    implied = {
        "--project-dir": here.project_dir,
        "--profiles-dir": here.profiles_dir,
        "--profile": locate(where).profile,
        "--target": None if launch.names_target else inside.target,
        "--target-path": location.target_path,
    }
    pairs = given.items()
    return tuple(word for pair in pairs if pair[1] != str(implied.get(pair[0])) for word in pair)
