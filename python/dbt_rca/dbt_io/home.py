"""The folder where dbt-rca keeps its files: outside target/, so `dbt clean` leaves it."""

from pathlib import Path

from dbt_rca.config.permissions import keep_private
from dbt_rca.dbt_io.files import write_whole
from dbt_rca.domain.errors import RcaError

HOME = ".dbt_rca"


def make_home(project_dir: Path) -> Path:
    home = project_dir / HOME
    try:
        home.mkdir(mode=0o700, exist_ok=True)
        keep_private(home)
        if not (home / ".gitignore").exists():
            write_whole(home / ".gitignore", b"*\n")
    except OSError as error:
        raise RcaError(f"Cannot write to {home}: {error.strerror}.") from error
    return home
