"""Copies the dbt package into a project, as a local package that is committed with it.

A path into this Python environment would not exist for a teammate, and whatever lies only in
dbt_packages/ is deleted by `dbt deps` and `dbt clean`.
"""

from collections.abc import Iterator
from pathlib import Path

from dbt_rca.dbt_io.package import PACKAGE_FOLDERS, carried_package
from dbt_rca.dbt_io.profile import PROJECT_FILE, project_setting
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Project
from dbt_rca.onboarding.changes import Edit, read_text
from dbt_rca.onboarding.yaml_file import CannotEdit, YamlFile

FOLDER = "local_packages/dbt_rca"

_ENTRY = {"local": FOLDER}
_SUFFIXES = (".sql", ".yml")


def installation(project: Project, root: Path) -> tuple[list[Edit], list[Edit]]:
    """The edit that lists the package, and those that bring its files up to date."""
    path = root / "dependencies.yml"
    if "packages" not in (_parsed(path).data or {}):
        path = root / "packages.yml"
    file = _parsed(path)
    is_listed = _ENTRY in ((file.data or {}).get("packages") or [])
    if not is_listed and any(macro.startswith("macro.dbt_rca.") for macro in project.macros):
        return [], []  # The user has it from git or the hub, at a version of their choice.
    try:
        file.add({"packages": [_ENTRY]})
        listing = [] if is_listed else [Edit(path, read_text(path), file.text())]
    except CannotEdit as reason:
        raise RcaError(f"Add `- local: {FOLDER}` to {path} yourself: {reason}.") from reason

    files = list(_copy_to(root / FOLDER))
    # What `dbt deps` would do, without its downloads. After that, this is a link to the folder.
    installed = (
        root / (project_setting(root, "packages-install-path") or "dbt_packages") / "dbt_rca"
    )
    if not installed.is_symlink():
        files += _copy_to(installed)
    return listing, files


def _parsed(path: Path) -> YamlFile:
    try:
        return YamlFile(read_text(path) or "")
    except CannotEdit as reason:
        raise RcaError(f"Cannot edit {path}: {reason}.") from reason


def _copy_to(folder: Path) -> Iterator[Edit]:
    wanted, present = _files_in(carried_package()), _files_in(folder)
    for name in sorted(wanted.keys() | present.keys()):
        before, after = present.get(name), wanted.get(name)
        # git may have checked the copy out with other line endings.
        if before is None or after is None or before.splitlines() != after.splitlines():
            yield Edit(folder / name, before, after)


def _files_in(folder: Path) -> dict[Path, str | None]:
    paths = [folder / PROJECT_FILE]
    paths += [path for name in PACKAGE_FOLDERS for path in (folder / name).rglob("*")]
    wanted = (path for path in paths if path.suffix in _SUFFIXES and path.is_file())
    return {path.relative_to(folder): read_text(path) for path in wanted}
