"""Keeps each invocation's arguments and artifacts, since dbt's next command overwrites them."""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dbt_rca.config.permissions import keep_private
from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.artifacts import read_project
from dbt_rca.dbt_io.files import MANIFEST, RUN_RESULTS, SOURCES, decode, write_whole
from dbt_rca.dbt_io.home import HOME, make_home
from dbt_rca.dbt_io.launch import Launch, conclude
from dbt_rca.dbt_io.results import FRESHNESS
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import Location, Run, Status

KEPT_RUNS = 20
ENTRY_VERSION = 1
"""It covers all the files of a run's folder."""
_ENTRY, _RUN = "entry.json", "run.json"


class Entry(Struct, frozen=True, kw_only=True):
    """The stored index of one invocation. It is written before dbt starts, and again after."""

    version: Literal[1] = 1
    name: str
    started_at: datetime
    job: str | None = None
    command: str | None = None
    commit: str | None = None
    target_path: str
    """Relative to the project where it lies inside, so that the project can move."""
    profiles_dir: str | None = None
    profile: str | None = None
    target: str | None = None
    vars: Mapping[str, Any] = {}
    launch: Launch | None = None
    """None for a run of plain dbt."""
    status: Status | None = None
    """None until dbt-rca has seen the run end."""
    invocation_id: str | None = None

    @property
    def is_good(self) -> bool:
        return self.status in (Status.PASSED, Status.WARNED)


class _Versioned(Struct):
    version: int


class Archive:
    def __init__(self, project_dir: Path) -> None:
        self._project_dir = project_dir
        self._folder = project_dir / HOME / "runs"

    def runs(self) -> list[Entry]:
        """Newest first. An entry that is damaged, or from a later version, is passed over."""
        self._close_to_others()
        entries = map(_read_entry, sorted(self._folder.glob(f"*/{_ENTRY}"), reverse=True))
        return list(filter(None, entries))

    def require_readable(self) -> None:
        """Or an older run, which may be green, would pass for the latest."""
        newest = max(self._folder.glob(f"*/{_ENTRY}"), default=None)
        version = ENTRY_VERSION
        with suppress(RcaError):
            version = decode(newest, _Versioned).version if newest else version
        if version > ENTRY_VERSION:
            raise RcaError(
                f"The latest run in {self._folder} has format version {version}, and this dbt-rca"
                f" reads version {ENTRY_VERSION}. Upgrade dbt-rca, or run dbt-rca build again."
            )

    def begin(
        self, location: Location, job: str | None, commit: str | None, launch: Launch | None
    ) -> Entry:
        make_home(self._project_dir)
        now, path = datetime.now(UTC), location.target_path
        inside = path.is_relative_to(self._project_dir)
        entry = Entry(
            name=f"{now:%Y%m%dT%H%M%S.%fZ}",
            started_at=now,
            job=job,
            commit=commit,
            target_path=str(path.relative_to(self._project_dir) if inside else path),
            profiles_dir=str(location.profiles_dir) if location.profiles_dir else None,
            profile=location.profile,
            target=location.target,
            vars=location.vars,
            launch=launch,
        )
        self._write(entry, _ENTRY, _encoded(entry))
        return entry

    def finish(self, entry: Entry, run: Run) -> None:
        # Results left by an earlier invocation are not this one's.
        wrote_results = "which" in run.args or (run.command == FRESHNESS and not run.error)
        results = SOURCES if run.command == FRESHNESS else RUN_RESULTS
        for name in (MANIFEST, results) if wrote_results else (MANIFEST,):
            source = self.location(entry).target_path / name
            if source.exists():
                self._write(entry, name, _scrubbed_copy(source))
        self._write(entry, _RUN, _encoded(run))
        entry = replace(
            entry, status=run.status, command=run.command, invocation_id=run.invocation_id
        )
        self._write(entry, _ENTRY, _encoded(entry))
        self._prune()

    def location(self, entry: Entry) -> Location:
        return Location(
            project_dir=self._project_dir,
            target_path=self._project_dir / entry.target_path,
            profiles_dir=Path(entry.profiles_dir) if entry.profiles_dir else None,
            profile=entry.profile,
            target=entry.target,
            vars=entry.vars,
        )

    def run(self, entry: Entry) -> Run:
        if entry.status is None and entry.launch:
            return replace(conclude(entry.launch, None), commit=entry.commit)
        try:
            return decode(self._folder / entry.name / _RUN, Run)
        except RcaError:
            raise self._damaged(entry) from None

    def load(self, entry: Entry) -> Invocation:
        run, location = self.run(entry), self.location(entry)
        folder = self._folder / entry.name if entry.status else location.target_path
        try:
            project, notes = read_project(folder, run, self._project_dir)
        except RcaError as error:
            project, notes = Project(root=self._project_dir), (str(error),)
        project, run = SECRETS.restored((project, run))
        return Invocation(project=project, run=run, location=location, job=entry.job, notes=notes)

    def withhold(self, invocation_id: str | None, messages: Mapping[str, str]) -> None:
        """Replaces what the engine said of these nodes, in both copies of a run's results."""
        for entry in self.runs():
            if entry.invocation_id == invocation_id:
                for name, key in ((_RUN, "node"), (RUN_RESULTS, "unique_id")):
                    with suppress(RcaError):
                        stored = decode(self._folder / entry.name / name, dict)
                        for result in stored["results"]:
                            if result[key] in messages:
                                result["message"] = messages[result[key]]
                        self._write(entry, name, msgspec.json.encode(stored))

    def _damaged(self, entry: Entry) -> RcaError:
        return RcaError(
            f"The record of a run in {self._folder / entry.name} is damaged. Remove that folder."
        )

    def _write(self, entry: Entry, name: str, content: bytes) -> None:
        path = self._folder / entry.name / name
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            write_whole(path, content)
            keep_private(path)
        except OSError as error:
            raise RcaError(f"Cannot write to {path.parent}: {error.strerror}.") from error

    def _close_to_others(self) -> None:
        """An earlier release, or a CI cache, leaves them open. The folder comes last."""
        with suppress(OSError):
            if self._folder.stat().st_mode & 0o077:
                keep_private(self._folder.parent, *self._folder.rglob("*"), self._folder)

    def _prune(self) -> None:
        """Beyond the newest runs, a resume needs each job's last, and a diagnosis the last good."""
        entries = self.runs()
        needed = {(e.job, e.target, e.command, e.is_good): e.name for e in reversed(entries)}
        spared = sorted(needed.values(), reverse=True)[: 2 * KEPT_RUNS]
        for entry in entries[KEPT_RUNS:]:
            if entry.name not in spared:
                shutil.rmtree(self._folder / entry.name, ignore_errors=True)


def _read_entry(path: Path) -> Entry | None:
    try:
        return replace(decode(path, Entry), name=path.parent.name)
    except RcaError:
        return None


def _encoded(record: Struct) -> bytes:
    return msgspec.json.encode(SECRETS.scrub(record))


def _scrubbed_copy(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise RcaError(f"Cannot read {path}: {error.strerror}.") from error
    if not SECRETS.appear_in(content.decode(errors="replace")):
        return content
    return msgspec.json.encode(_sealed(decode(path, dict), depth=2))


def _sealed(part: Any, depth: int) -> Any:
    """Most of a large manifest holds no secret, and searching it is quicker than visiting it."""
    if depth and isinstance(part, dict):
        return {key: _sealed(inner, depth - 1) for key, inner in part.items()}
    return SECRETS.sealed(part) if SECRETS.appear_in(json.dumps(part)) else part
