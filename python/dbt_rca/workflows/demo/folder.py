"""Writes the demo's project, and only where that destroys nothing of the user's."""

import shutil
from pathlib import Path

from dbt_rca.dbt_io.package import PACKAGE_FOLDERS, carried_package
from dbt_rca.domain.errors import RcaError
from dbt_rca.workflows.demo.deliveries import write_deliveries

_MARKER = ".dbt-rca-demo"
_TEMPLATE = Path(__file__).parent / "project"


def write_project(folder: Path) -> None:
    _clear(folder)
    (folder / _MARKER).write_text("`dbt-rca demo` replaces this folder.\n", encoding="utf-8")
    _copy(_TEMPLATE, folder)
    write_deliveries(folder / "landing", folder / "outbox")
    # What `dbt deps` does for a local package, without the wait for a dbt start.
    _copy_package(folder / "packages" / "dbt_rca")
    _copy(folder / "packages", folder / "dbt_packages")
    (folder / "packages.yml").write_text("packages:\n  - local: packages/dbt_rca\n", "utf-8")


def _clear(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    contents = list(folder.iterdir())
    if contents and not (folder / _MARKER).is_file():
        raise RcaError(
            f"{folder} holds files that the demo did not make. Name a new folder: dbt-rca demo DIR"
        )
    for path in contents:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name != _MARKER:
            path.unlink()


def _copy_package(destination: Path) -> None:
    package = carried_package()
    for name in PACKAGE_FOLDERS:
        _copy(package / name, destination / name)
    shutil.copyfile(package / "dbt_project.yml", destination / "dbt_project.yml")


def _copy(source: Path, destination: Path) -> None:
    """Without modes, since an installed package may be read-only."""
    for file in source.rglob("*"):
        if file.is_file() and "__pycache__" not in file.parts:
            copy = destination / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
