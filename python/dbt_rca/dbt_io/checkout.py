"""A temporary copy of the project at a commit, with the packages that it had then."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from dbt_rca.config.yaml_files import read_yaml
from dbt_rca.dbt_io import git
from dbt_rca.dbt_io.launch import last_words
from dbt_rca.dbt_io.process import run_dbt
from dbt_rca.dbt_io.profile import PROJECT_FILE, name_of, packages_folder
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.terminal import Terminal

_LOCK = "package-lock.yml"
_DECLARING = ("packages.yml", "dependencies.yml")
_ALTERNATIVE = "Name one with --base REF, or give the folder of a manifest with --state DIR."
_USUAL_BRANCHES = ("main", "master", "trunk", "develop")


def base_commit(project_dir: Path, ref: str | None) -> str:
    """The ref, or else the merge base with the default branch."""
    if git.current_commit(project_dir) is None:
        raise RcaError(
            f"{project_dir} is in no git repository with a commit, so there is no base."
            " Give the folder of a manifest with --state DIR."
        )
    if ref:
        if commit := git.commit_of(project_dir, ref):
            return commit
        raise RcaError(f"git knows no commit named {ref}. Check the name, or fetch it.")
    named = (git.remote_default_branch(project_dir), os.environ.get("CI_DEFAULT_BRANCH"))
    for branch in filter(None, (*named, *_USUAL_BRANCHES)):
        refs = (f"refs/remotes/origin/{branch}", f"refs/heads/{branch}")
        if tips := [each for each in refs if git.commit_of(project_dir, each)]:
            # On the default branch itself, what is not pushed yet is the change.
            is_on_it = git.current_branch(project_dir) == branch
            if commit := git.merge_base(project_dir, tips[:1] if is_on_it else tips):
                return commit
            raise RcaError(
                f"git finds no merge base with {branch}. In a shallow clone, fetch the history."
                f" {_ALTERNATIVE}"
            )
    raise RcaError(
        f"There is no default branch to take the base from. In CI, fetch it. {_ALTERNATIVE}"
    )


@contextmanager
def checked_out(project_dir: Path, commit: str) -> Iterator[Path]:
    with TemporaryDirectory(prefix="dbt-rca-") as name:
        copy = Path(name, "project")
        if not git.export(project_dir, commit, ".", copy) or not (copy / PROJECT_FILE).exists():
            raise RcaError(f"Commit {commit[:7]} has no dbt project here. {_ALTERNATIVE}")
        installed = (copy / packages_folder(copy)).resolve()
        if installed.is_relative_to(copy.resolve()):
            installed.mkdir(parents=True, exist_ok=True)
            _install_remote(project_dir, copy, installed)
            for at, path in enumerate(_local(copy)):
                then = Path(name, f"package_{at}")
                is_tracked = git.export(project_dir, commit, path, then)
                _link(installed, then if is_tracked else project_dir / path)
        yield copy


def _install_remote(project_dir: Path, copy: Path, installed: Path) -> None:
    if any(installed.glob(f"*/{PROJECT_FILE}")):  # They are committed.
        return
    wanted = _remote(copy)
    if wanted == _remote(project_dir):
        local = {name_of(folder) for folder in _local_folders(project_dir)}
        local |= {name_of(folder) for folder in _local_folders(copy)}
        for file in (project_dir / packages_folder(project_dir)).glob(f"*/{PROJECT_FILE}"):
            if name_of(file.parent) not in local:
                (installed / file.parent.name).symlink_to(file.parent.resolve(), True)
    elif wanted:
        _run_deps(copy, wanted)


def _run_deps(copy: Path, wanted: list[Mapping[str, Any]]) -> None:
    """In a project of its own, since the paths of local packages mean nothing in the copy."""
    folder = copy.with_name("packages")
    folder.mkdir()
    settings = {"name": "base", "packages-install-path": str(copy / packages_folder(copy))}
    (folder / PROJECT_FILE).write_text(yaml.safe_dump(settings), "utf-8")
    (folder / _DECLARING[0]).write_text(yaml.safe_dump({"packages": wanted}), "utf-8")
    argv = ["deps", "--project-dir", str(folder), "--log-path", str(folder)]
    ended = run_dbt([*argv, "--no-send-anonymous-usage-stats"], Terminal())
    if ended.signalled:
        raise KeyboardInterrupt
    if ended.code != 0:
        raise RcaError(
            "The base has other packages, and `dbt deps` could not install them. Give its"
            f" manifest with --state DIR instead.\n{last_words(ended)}"
        )


def _link(installed: Path, package: Path) -> None:
    if (package / PROJECT_FILE).exists():
        with suppress(FileExistsError):
            (installed / name_of(package)).symlink_to(package.resolve(), True)


def _remote(root: Path) -> list[Mapping[str, Any]]:
    entries = _entries(root, _LOCK) or _entries(root, *_DECLARING)
    remote = (entry for entry in entries if "local" not in entry)
    # The lock names each package, which a declaration may do only for a tarball.
    return [{k: v for k, v in e.items() if k != "name" or "tarball" in e} for e in remote]


def _local(root: Path) -> list[str]:
    return [str(entry["local"]) for entry in _entries(root, *_DECLARING) if "local" in entry]


def _local_folders(root: Path) -> list[Path]:
    return [root / path for path in _local(root) if (root / path / PROJECT_FILE).exists()]


def _entries(root: Path, *files: str) -> list[Mapping[str, Any]]:
    listed = (read_yaml(root / file).get("packages") for file in files if (root / file).exists())
    return [e for some in listed if isinstance(some, list) for e in some if isinstance(e, Mapping)]
