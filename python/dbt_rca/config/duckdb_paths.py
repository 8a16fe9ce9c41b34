"""Where the paths of a DuckDB profile lead."""

import re
from pathlib import Path

from dbt_rca.domain.errors import RcaError

# `:memory:`, `md:shop`, `s3://...` and the like, but not `C:\shop.duckdb`.
NOT_A_FILE = re.compile(r"$|:memory:|\w\w+:")


def home_of(path: str, project_dir: Path) -> Path:
    """Where dbt ran, since its relative paths start there: here, or else in the project."""
    is_here = NOT_A_FILE.match(path) or Path(path).expanduser().exists()
    return Path.cwd() if is_here else project_dir


def existing(home: Path, path: str) -> str:
    """DuckDB would create a missing file, and an empty one would mislead every diagnosis."""
    file = home / Path(path).expanduser()
    if not file.is_file():
        raise RcaError(
            f"The DuckDB file {file} does not exist. Run dbt-rca from the folder that dbt ran in,"
            " with the same target."
        )
    return str(file)
