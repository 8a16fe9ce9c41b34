"""The environment variables as the installed dbt sees them."""

import os
import shutil
import sys
from pathlib import Path

from dbt_rca.domain.errors import RcaError

_ENGINE_VARIABLES_SINCE = (1, 11)
_ENV_FILE_SINCE = (1, 12)


def dbt_variable(name: str) -> str | None:
    newer = os.environ.get(f"DBT_ENGINE_{name}")
    if newer and _dbt_release() >= _ENGINE_VARIABLES_SINCE:
        return newer
    return os.environ.get(f"DBT_{name}")


def load_env_file() -> None:
    """Adds the variables of the nearest `.env` that are not set yet, if dbt does."""
    files = (folder / ".env" for folder in (Path.cwd(), *Path.cwd().parents))
    file = next((one for one in files if os.path.isfile(one)), None)  # noqa: PTH113 (never raises)
    if file is None or _dbt_release() < _ENV_FILE_SINCE:
        return
    from dotenv import load_dotenv

    try:
        load_dotenv(file)
    except OSError as error:
        raise RcaError(f"Cannot read {file}: {error.strerror}.") from error
    except ValueError:
        raise RcaError(f"{file} is not UTF-8 text, which dbt needs. Save it as UTF-8.") from None


def _dbt_release() -> tuple[int, ...]:
    """Of the dbt on PATH, else of the one beside dbt-rca. Importing it would take seconds."""
    from importlib.metadata import distributions

    program = shutil.which("dbt")
    prefixes = [Path(program).resolve().parent.parent] if program else []
    layouts = ("lib/python*/site-packages", "Lib/site-packages")
    folders = [str(found) for one in prefixes for layout in layouts for found in one.glob(layout)]
    for installed in distributions(name="dbt-core", path=[*folders, *sys.path]):
        return tuple(int(part) for part in installed.version.split(".")[:2])
    return _ENGINE_VARIABLES_SINCE
