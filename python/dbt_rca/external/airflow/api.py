"""Reads Airflow. The only request that is not a GET is the login to Airflow 3."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from dbt_rca.config.servers import AirflowSettings
from dbt_rca.domain.logs import LogRecord
from dbt_rca.external.airflow.records import (
    Asset,
    Dag,
    DagRun,
    FileError,
    Listing,
    Pool,
    Task,
    TaskInstance,
)
from dbt_rca.external.logs.reader import LogReader
from dbt_rca.external.server import Server, ServerError

T = TypeVar("T")

ANY = "~"
MOST_ENTRIES = 10_000
_PAGE = 100
_LOG_TAIL = 20_000
_MOST_READINGS = 3
_SOURCES = "::group::Log message source details"


class LogNotFound(Exception):
    """Airflow answered 200, but could not fetch the log from the worker or the remote store."""


class _Edition(Struct, frozen=True):
    """What differs between the two APIs."""

    major: int
    root: str
    run_order: str
    logical_date: str
    assets: str
    log_type: str
    newest_tasks_first: Mapping[str, str] = {}


_EDITIONS = (
    _Edition(
        major=3,
        root="/api/v2",
        run_order="-run_after",
        logical_date="logical_date",
        assets="assets",
        log_type="application/x-ndjson",
        newest_tasks_first={"order_by": "-start_date"},
    ),
    _Edition(
        major=2,
        root="/api/v1",
        run_order="-execution_date",
        logical_date="execution_date",
        assets="datasets",
        log_type="text/plain",
    ),
)


# These give the same JSON lines as later releases, but only as text/plain.
_BEFORE_NDJSON = ("3.0.0", "3.0.1")


class _Version(Struct):
    version: str


class _Login(Struct):
    access_token: str


@contextmanager
def open_airflow(settings: AirflowSettings) -> Iterator["Airflow"]:
    url = settings.url.rstrip("/").removesuffix("/api/v2").removesuffix("/api/v1")
    with Server("Airflow", "airflow", replace(settings, url=url)) as server:
        by_password = settings.username and not settings.token
        if by_password:
            server.use_password(settings.username, settings.password)
        edition = _edition_of(server)
        if by_password and edition.major >= 3:
            account = {"username": settings.username, "password": settings.password}
            server.use_token(server.ask("/auth/token", account, _Login).access_token)
        yield Airflow(server, edition)


def _edition_of(server: Server) -> _Edition:
    for edition in _EDITIONS:
        if found := server.find(f"{edition.root}/version", _Version):
            is_early = found.version.partition("+")[0] in _BEFORE_NDJSON
            return replace(edition, log_type="text/plain") if is_early else edition
    raise ServerError(f"There is no REST API of {server.label}. Check airflow.url.")


class Airflow:
    def __init__(self, server: Server, edition: _Edition) -> None:
        self._server, self._edition = server, edition
        self.label, self.address, self.major = server.label, server.address, edition.major

    def dag(self, dag_id: str) -> Dag | None:
        return self._server.find(self._path("dags", dag_id), Dag)

    def dags(self) -> Iterator[Dag]:
        return self._list(Dag, "dags")

    def tasks(self, dag_id: str) -> tuple[Task, ...]:
        """None are known when the DAG does not load."""
        listing = self._server.find(self._path("dags", dag_id, "tasks"), Listing[Task])
        return listing.entries if listing else ()

    def run(self, dag_id: str, run_id: str) -> DagRun | None:
        return self._server.find(self._path("dags", dag_id, "dagRuns", run_id), DagRun)

    def runs(self, dag_id: str, **filters: Any) -> Iterator[DagRun]:
        """Newest first."""
        order = self._edition.run_order
        return self._list(DagRun, "dags", dag_id, "dagRuns", order_by=order, **filters)

    def run_dated(self, dag_id: str, date: datetime) -> DagRun | None:
        name, when = self._edition.logical_date, date.isoformat()
        return next(self.runs(dag_id, **{f"{name}_gte": when, f"{name}_lte": when}), None)

    def instances(self, dag_id: str, run_id: str = ANY, **filters: Any) -> Iterator[TaskInstance]:
        """Airflow 2 pages them in no order: where one comes twice, another was passed over."""
        place = ("dags", dag_id, "dagRuns", run_id, "taskInstances")
        found: dict[tuple[str, str], TaskInstance] = {}
        for _ in range(_MOST_READINGS):
            listed = list(self._list(TaskInstance, *place, **filters))
            found |= {(each.dag_run_id, each.label): each for each in listed}
            if len(found) >= len(listed):
                break
        return islice(found.values(), MOST_ENTRIES)

    def instances_since(self, dag_id: str, since: datetime) -> Iterator[TaskInstance]:
        order = self._edition.newest_tasks_first
        return self.instances(dag_id, ANY, start_date_gte=since.isoformat(), **order)

    def log(self, task: TaskInstance, attempt: int) -> Iterator[LogRecord]:
        """The end of one try's log."""
        run = ("dags", task.dag_id, "dagRuns", task.dag_run_id)
        path = self._path(*run, "taskInstances", task.task_id, "logs", str(attempt))
        query = {"full_content": "true", "map_index": task.map_index}
        lines = self._server.last_lines(path, query, self._edition.log_type, _LOG_TAIL)
        return iter(LogReader(_without_sources(lines)))

    def pool(self, name: str) -> Pool | None:
        return self._server.find(self._path("pools", name), Pool)

    def import_errors(self) -> Iterator[FileError]:
        return self._list(FileError, "importErrors")

    def assets(self) -> Iterator[Asset]:
        return self._list(Asset, self._edition.assets)

    def _list(self, shape: type[T], *place: str, **filters: Any) -> Iterator[T]:
        return islice(self._paged(shape, self._path(*place), filters), MOST_ENTRIES)

    def _paged(self, shape: type[T], path: str, filters: Mapping[str, Any]) -> Iterator[T]:
        """A server may give fewer entries than were asked for, so the offset follows them."""
        offset = 0
        while True:
            query = {**filters, "limit": _PAGE, "offset": offset}
            page = self._server.get(path, Listing[shape], query)  # type: ignore[valid-type]
            yield from page.entries
            offset += len(page.entries)
            if not page.entries or offset >= page.total_entries:
                return

    def _path(self, *place: str) -> str:
        return "/".join((self._edition.root, *(quote(part, safe="") for part in place)))


def _without_sources(lines: Sequence[str]) -> Sequence[str]:
    """Airflow first tells where it looked for the log. An error there is not the task's."""
    if not any(_SOURCES in line for line in lines[:2]):
        return lines
    end = next((number for number, line in enumerate(lines) if "::endgroup::" in line), -1)
    if not any(line.strip() for line in lines[end + 1 :]):
        raise LogNotFound
    return lines[end + 1 :]
