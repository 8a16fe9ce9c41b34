"""The parts of Airflow's answers that a diagnosis needs. Field names are those of its API."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from msgspec import Struct

T = TypeVar("T")


class Dag(Struct, frozen=True, kw_only=True):
    dag_id: str
    fileloc: str = ""
    relative_fileloc: str | None = None
    bundle_name: str | None = None
    is_paused: bool | None = False
    is_stale: bool | None = False
    is_active: bool | None = True

    @property
    def file(self) -> str:
        return self.relative_fileloc or self.fileloc

    @property
    def is_gone(self) -> bool:
        """Its file no longer defines it. Airflow 3 and 2 each have their own word for that."""
        return bool(self.is_stale) or self.is_active is False


class DagRun(Struct, frozen=True, kw_only=True):
    dag_run_id: str
    state: str
    logical_date: datetime | None = None
    run_after: datetime | None = None
    queued_at: datetime | None = None
    start_date: datetime | None = None
    end_date: datetime | None = None

    @property
    def is_over(self) -> bool:
        return self.state in ("success", "failed")


class TaskInstance(Struct, frozen=True, kw_only=True):
    dag_id: str
    dag_run_id: str
    task_id: str
    map_index: int = -1
    state: str | None = None
    try_number: int = 0
    operator: str | None = None
    scheduled_when: datetime | None = None
    queued_when: datetime | None = None
    start_date: datetime | None = None
    end_date: datetime | None = None
    duration: float | None = None
    hostname: str | None = None
    pool: str = ""
    pool_slots: int = 1
    queue: str | None = None
    rendered_fields: Mapping[str, Any] | None = None

    @property
    def label(self) -> str:
        index = f"[{self.map_index}]" if self.map_index >= 0 else ""
        return f"{self.dag_id}.{self.task_id}{index}"

    @property
    def is_sensor(self) -> bool:
        return "Sensor" in (self.operator or "")

    def argument(self, name: str) -> Any:
        """A templated argument of its operator, which is known once the task has started."""
        return (self.rendered_fields or {}).get(name)


class Span(Struct, frozen=True):
    days: int = 0
    seconds: int = 0


class Task(Struct, frozen=True, kw_only=True):
    task_id: str
    downstream_task_ids: tuple[str, ...] | None = None
    execution_timeout: Span | None = None

    @property
    def time_limit(self) -> timedelta | None:
        limit = self.execution_timeout
        return timedelta(limit.days, limit.seconds) if limit else None


class Pool(Struct, frozen=True, kw_only=True):
    name: str
    slots: int
    open_slots: float | None = None

    def has_room_for(self, slots: int) -> bool:
        return self.slots < 0 or self.open_slots is None or self.open_slots >= slots


class FileError(Struct, frozen=True, kw_only=True):
    filename: str
    stack_trace: str
    bundle_name: str | None = None
    timestamp: datetime | None = None


class Reference(Struct, frozen=True):
    dag_id: str
    task_id: str | None = None


class Asset(Struct, frozen=True, kw_only=True):
    producing_tasks: tuple[Reference, ...] = ()
    scheduled_dags: tuple[Reference, ...] = ()
    consuming_dags: tuple[Reference, ...] = ()
    """The name of `scheduled_dags` before Airflow 3.1."""


class Listing(Struct, Generic[T], frozen=True):
    """One page. Each endpoint names its list after what it holds."""

    total_entries: int
    dags: tuple[T, ...] = ()
    dag_runs: tuple[T, ...] = ()
    tasks: tuple[T, ...] = ()
    task_instances: tuple[T, ...] = ()
    import_errors: tuple[T, ...] = ()
    assets: tuple[T, ...] = ()
    datasets: tuple[T, ...] = ()

    @property
    def entries(self) -> tuple[T, ...]:
        return tuple(entry for name in self.__struct_fields__[1:] for entry in getattr(self, name))
