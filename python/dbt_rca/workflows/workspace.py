"""What every command starts from: the project, its settings, its runs and its warehouse."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dbt_rca.config.loader import load_settings
from dbt_rca.config.secrets import SECRETS
from dbt_rca.config.settings import Settings
from dbt_rca.dbt_io.archive import Archive
from dbt_rca.dbt_io.arguments import flags_in
from dbt_rca.dbt_io.compiler import DbtCompiler
from dbt_rca.dbt_io.current import current_project
from dbt_rca.dbt_io.invoke import invoke
from dbt_rca.dbt_io.latest import last_good, latest_run
from dbt_rca.dbt_io.locate import locate, require_project
from dbt_rca.dbt_io.profile import project_setting, read_profile
from dbt_rca.dbt_io.secret_inputs import learn_from_files, variables_of_run
from dbt_rca.dbt_io.targets import target_of
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import Location
from dbt_rca.domain.targets import Target
from dbt_rca.domain.terminal import Terminal

if TYPE_CHECKING:
    from dbt_rca.warehouse import WarehouseReader


@dataclass(frozen=True)
class Workspace:
    flags: Flags
    terminal: Terminal
    location: Location
    settings: Settings

    @classmethod
    def open(
        cls,
        flags: Flags | None = None,
        terminal: Terminal | None = None,
        *,
        need_project: bool = True,
    ) -> "Workspace":
        location = locate(flags or Flags())
        learn_secrets(location)
        if need_project:
            require_project(location)
        settings = load_settings(location.project_dir)
        destinations = settings.alerts.destinations.values()
        webhooks = [os.environ.get(each.url_env or "") for each in destinations]
        SECRETS.learn({"state_url": settings.state_url, "webhooks": webhooks})
        return cls(flags or Flags(), terminal or Terminal(), location, settings)

    @property
    def archive(self) -> Archive:
        return Archive(self.location.project_dir)

    def project(self) -> Project:
        """As its files are now. Its models may lack compiled SQL."""
        terminal = self.terminal
        return current_project(self.flags, self.location, terminal.progress, terminal.warn)

    def latest(self, job: str | None = None) -> Invocation:
        invocation = latest_run(self.flags, self.archive, job)
        learn_secrets(invocation.location)
        SECRETS.allow([invocation.job, invocation.run.commit])
        return invocation

    def last_good(self, invocation: Invocation) -> Invocation | None:
        own = last_good(self.archive, invocation)
        if not (self.settings.state_url and invocation.project.root):
            return own
        from dbt_rca.workflows.good_runs import shared_or_own

        return shared_or_own(
            self.settings.state_url, self.target_of_run(invocation), own, invocation
        )

    def target(self, location: Location | None = None) -> Target:
        """As the state store knows it."""
        return self.as_stored(target_of(location or self.location))

    def target_of_run(self, invocation: Invocation) -> Target:
        return self.as_stored(invocation.target or target_of(invocation.location))

    def as_stored(self, target: Target) -> Target:
        return target.in_store(shared=bool(self.settings.state_url))

    @contextmanager
    def connect(
        self, project: Project, invocation: Invocation | None = None
    ) -> Iterator[tuple["WarehouseReader", DbtCompiler]]:
        """Free until it is used. With an invocation, on the target and variables of that run."""
        from dbt_rca.warehouse import open_reader

        location = invocation.location if invocation else self.location
        args = invocation.run.args if invocation else None
        then = variables_of_run(location.target_path, invocation.run) if invocation else None
        with open_reader(location, self.settings.budget) as reader:
            yield (
                reader,
                DbtCompiler(location, project, release=reader.release, args=args, variables=then),
            )

    def run_dbt(
        self, argv: Sequence[str], *, job: str | None = None, stop: threading.Event | None = None
    ) -> Invocation:
        """Runs `dbt ARGV` exactly as given, and archives it. Takes no lock."""
        location = locate(flags_in(argv))
        learn_secrets(location)
        return invoke(tuple(argv), location, self.terminal, job=job, stop=stop)


def learn_secrets(location: Location) -> None:
    root = location.project_dir
    SECRETS.learn(
        read_profile(location),
        location.vars,
        {"name": project_setting(root, "name"), "vars": project_setting(root, "vars")},
    )
    learn_from_files(location)
