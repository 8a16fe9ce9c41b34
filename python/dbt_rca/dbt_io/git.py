"""What git knows about a project. Without git or a repository, every answer is empty."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from msgspec import Struct

_SECONDS = 60


class Commit(Struct, frozen=True):
    """Its author is left out on purpose: reports are blameless."""

    id: str
    at: datetime
    parent: str | None


def current_commit(project_dir: Path) -> str | None:
    return commit_of(project_dir, "HEAD")


def commit_of(project_dir: Path, ref: str) -> str | None:
    return _line(project_dir, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")


def current_branch(project_dir: Path) -> str | None:
    return _line(project_dir, "symbolic-ref", "--short", "HEAD")


def remote_default_branch(project_dir: Path) -> str | None:
    ref = _line(project_dir, "symbolic-ref", "refs/remotes/origin/HEAD")
    return ref and ref.removeprefix("refs/remotes/origin/")


def merge_base(project_dir: Path, refs: Sequence[str]) -> str | None:
    """The latest commit that HEAD shares with any of them."""
    return _line(project_dir, "merge-base", "--end-of-options", "HEAD", *refs)


def commits_touching(
    project_dir: Path, files: Sequence[str], *, until: str, since: str | None = None, limit: int
) -> list[Commit]:
    """The latest commits that changed any of the files, newest first."""
    revisions = f"{since}..{until}" if since else until
    return _log(project_dir, f"--max-count={limit}", "--end-of-options", revisions, "--", *files)


def commit_at(project_dir: Path, ref: str, moment: datetime | None = None) -> Commit | None:
    """The ref's commit, or the one that it had at that moment."""
    options = ["--first-parent", f"--before={moment:%Y-%m-%d %H:%M:%S %z}"] if moment else []
    named = _git(project_dir, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    found = _log(project_dir, "--max-count=1", *options, named.strip(), "--") if named else []
    return next(iter(found), None)


def files_changed(project_dir: Path, commit: str) -> set[str]:
    """Those that differ in the work tree, relative to the project."""
    options = ("--name-only", "--relative", "--no-renames", "-z", "--end-of-options")
    return set((_git(project_dir, "diff", *options, commit, "--") or "").split("\0")) - {""}


def _log(project_dir: Path, *arguments: str) -> list[Commit]:
    log = _git(project_dir, "log", "--format=%H %ct %P", "--no-show-signature", *arguments)
    return [
        Commit(name, datetime.fromtimestamp(int(seconds), UTC), next(iter(parents), None))
        for name, seconds, *parents in map(str.split, (log or "").splitlines())
    ]


def commits_between(project_dir: Path, earlier: str, later: str) -> int:
    counted = _git(project_dir, "rev-list", "--count", "--end-of-options", f"{earlier}..{later}")
    return int(counted or 0)


def file_at(project_dir: Path, commit: str, file: str) -> str | None:
    """A file's text at a commit, or None if it was not there. `file` is relative to the project."""
    return _git(project_dir, "cat-file", "blob", "--end-of-options", f"{commit}:./{file}")


@contextmanager
def exported(project_dir: Path, commit: str) -> Iterator[Path | None]:
    """A temporary copy of the project as it was at a commit, with today's installed packages."""
    with TemporaryDirectory(prefix="dbt-rca-") as temporary:
        copy = Path(temporary, "project")
        if not export(project_dir, commit, ".", copy):
            yield None
            return
        _link_packages(project_dir, copy)
        yield copy


def export(project_dir: Path, commit: str, folder: str, copy: Path) -> bool:
    """Writes a folder, named from the project's, as it was at a commit. False if it was not."""
    copy.mkdir()
    # An index of its own leaves the user's index and work tree untouched.
    own = {"GIT_INDEX_FILE": f"{copy}.index"}
    repository = _line(project_dir, "rev-parse", "--absolute-git-dir")
    path = Path(os.path.relpath(project_dir / folder, project_dir)).as_posix()
    tree = _line(project_dir, "rev-parse", "--verify", "--end-of-options", f"{commit}:./{path}/")
    checkout = (f"--git-dir={repository}", f"--work-tree={copy}", "read-tree", "--reset", "-u")
    return (
        tree is not None and _git(copy, *checkout, "--no-sparse-checkout", tree, **own) is not None
    )


def _link_packages(project_dir: Path, copy: Path) -> None:
    with suppress(OSError, yaml.YAMLError, AttributeError):
        settings = yaml.safe_load((copy / "dbt_project.yml").read_bytes())
        folder = settings.get("packages-install-path", "dbt_packages")
        link = (copy / folder).resolve()
        if (project_dir / folder).is_dir() and link.is_relative_to(copy.resolve()):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to((project_dir / folder).resolve(), target_is_directory=True)


def _line(folder: Path, *arguments: str) -> str | None:
    return (_git(folder, *arguments) or "").strip() or None


def _git(folder: Path, *arguments: str, **variables: str) -> str | None:
    try:
        return subprocess.run(
            ["git", "--literal-pathspecs", *arguments],
            cwd=folder,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8-sig",
            errors="replace",
            timeout=_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
