"""Opens a workspace's state store."""

from dbt_rca.config.permissions import keep_private
from dbt_rca.config.yaml_files import read_yaml
from dbt_rca.dbt_io.home import HOME, make_home
from dbt_rca.dbt_io.profile import PROJECT_FILE, name_of
from dbt_rca.state.store import Store, open_store
from dbt_rca.workflows.workspace import Workspace


def store_of(workspace: Workspace) -> Store:
    """With a shared store, the project's folder may be read-only."""
    folder, url = workspace.location.project_dir, workspace.settings.state_url
    keep_private(folder / HOME, folder / HOME / "state.db")
    return open_store(folder if url else make_home(folder), url)


def require_name(workspace: Workspace) -> None:
    """For commands that never start dbt. They would otherwise act under the folder's name."""
    read_yaml(workspace.location.project_dir / PROJECT_FILE)


def project_name(workspace: Workspace) -> str:
    """What keeps the projects in one shared store apart."""
    return name_of(workspace.location.project_dir)
