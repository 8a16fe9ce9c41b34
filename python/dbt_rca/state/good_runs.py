"""Keeps the latest good run of each selection, with the project as it was then."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, TypeVar

import msgspec
import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import NodeResult, Run
from dbt_rca.domain.targets import Target
from dbt_rca.state.store import Store
from dbt_rca.state.tables.good_runs import good_runs

KEPT_SELECTIONS = 10

T = TypeVar("T")


class _Packed(Struct):
    record: Any
    version: Literal[1] = 1


class GoodRuns:
    def __init__(self, store: Store, project: str, target: Target) -> None:
        self._store = store
        self._key = {"project": project, "target": target.name, "place": target.place}

    def save(self, run: Run, project: Project, forget_before: datetime) -> None:
        """Unless a later one of the same nodes is there."""
        key, at = self._key | {"selection": _selection(run)}, good_runs.c.started_at
        # The project has the SQL, and messages can hold row values.
        results = (NodeResult(node=r.node, status=r.status, outcome=r.outcome) for r in run.results)
        row = {
            "started_at": run.started_at,
            "run": _packed(replace(run, results=tuple(results))),
            "manifest": _packed(replace(project, root=None)),
        }
        with self._store.write() as connection:
            connection.execute(good_runs.delete().filter_by(**key).where(at < run.started_at))
            if not connection.scalar(sa.select(at).filter_by(**key)):
                connection.execute(good_runs.insert().values(**key, **row))
            newest = sa.select(at).filter_by(**self._key).order_by(at.desc())
            if too_old := connection.scalar(newest.offset(KEPT_SELECTIONS).limit(1)):
                connection.execute(good_runs.delete().filter_by(**self._key).where(at <= too_old))
            # Those of schemas that are gone, such as a pull request's.
            namesakes = good_runs.delete().filter_by(project=key["project"], target=key["target"])
            connection.execute(
                namesakes.where(good_runs.c.place != key["place"], at < forget_before)
            )

    def runs(self) -> list[Run]:
        with self._store.read() as connection:
            rows = connection.execute(sa.select(good_runs.c.run).filter_by(**self._key)).all()
        return [run for row in rows if (run := _unpacked(row.run, Run))]

    def project_of(self, run: Run) -> Project | None:
        """None if a later run has taken its place since."""
        query = sa.select(good_runs.c.manifest).filter_by(
            **self._key, selection=_selection(run), started_at=run.started_at
        )
        with self._store.read() as connection:
            content = connection.scalar(query)
        return _unpacked(content, Project) if content else None


def _selection(run: Run) -> str:
    nodes = sorted(result.node for result in run.results)
    return hashlib.sha256(msgspec.json.encode(nodes)).hexdigest()[:20]


def _packed(record: Run | Project) -> bytes:
    text = _json(_Packed(record))
    if SECRETS.appear_in(text):
        text = _json(_Packed(_sealed(record)))
    return zlib.compress(text.encode(errors="replace"), 1)


def _sealed(record: Run | Project) -> Run | Project:
    """Most nodes hold no secret, and searching one is quicker than visiting its values."""
    if isinstance(record, Run):
        return SECRETS.sealed(record)

    def each(parts: Mapping[str, T]) -> dict[str, T]:
        return {
            key: SECRETS.sealed(part) if SECRETS.appear_in(_json(part)) else part
            for key, part in parts.items()
        }

    return replace(record, nodes=each(record.nodes), macros=each(record.macros))


def _json(record: object) -> str:
    """By Python's encoder, which keeps a `.inf` in a node's settings."""
    return json.dumps(msgspec.to_builtins(record), separators=(",", ":"))


def _unpacked(content: bytes, shape: type[T]) -> T | None:
    """One that is damaged, or from a later release, is passed over."""
    try:
        packed = msgspec.convert(json.loads(zlib.decompress(content)), _Packed)
        return msgspec.convert(packed.record, shape)
    except (zlib.error, ValueError, msgspec.ValidationError):
        return None
