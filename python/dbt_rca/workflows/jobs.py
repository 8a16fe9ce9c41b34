"""A job, and what the state store knows of it."""

from dataclasses import dataclass

from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.arguments import location_arguments
from dbt_rca.dbt_io.locate import locate
from dbt_rca.domain.aftermath import Aftermath, Launch
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.locks import DEFAULT_JOB
from dbt_rca.domain.run import Location
from dbt_rca.recovery.ledger import nothing_owed
from dbt_rca.state.aftermaths import Aftermaths
from dbt_rca.state.locks import Locks
from dbt_rca.workflows.state import project_name, store_of
from dbt_rca.workflows.workspace import Workspace

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Job:
    name: str
    workspace: Workspace
    locks: Locks
    aftermaths: Aftermaths
    is_shared: bool
    """Other machines see its state too."""

    @classmethod
    def open(cls, workspace: Workspace, name: str | None) -> "Job":
        name = DEFAULT_JOB if name is None else name.strip()
        if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
            raise RcaError(f"--job needs a name of 1 to {_LONGEST_NAME} printable characters.")
        store, project = store_of(workspace), project_name(workspace)
        locks, aftermaths = Locks(store, project), Aftermaths(store, project)
        return cls(name, workspace, locks, aftermaths, is_shared=not store.is_local)

    def aftermath(self, target: str | None) -> Aftermath:
        return self.aftermaths.find(self.name, target or "") or nothing_owed(target)

    def remember(self, aftermath: Aftermath) -> None:
        self.aftermaths.save(self.name, SECRETS.scrub(aftermath))


def location_flags(location: Location, launch: Launch) -> tuple[str, ...]:
    """The vars, and whatever dbt would not find by itself from here.

    Naming a target that the run did not name would cost dbt its parse cache.
    """
    here, inside = locate(Flags()), locate(Flags(project_dir=location.project_dir))
    implied = {
        "--project-dir": here.project_dir,
        "--profiles-dir": here.profiles_dir,
        "--profile": inside.profile,
        "--target": None if launch.names_target else inside.target,
        "--target-path": location.target_path,
    }
    words = location_arguments(location)
    pairs = zip(words[::2], words[1::2], strict=True)
    return tuple(word for pair in pairs if pair[1] != str(implied.get(pair[0])) for word in pair)
