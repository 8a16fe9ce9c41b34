"""Keeps incidents, and what each destination has been told of them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec.structs import asdict, replace

from dbt_rca.domain.alerts import Told
from dbt_rca.domain.history import Episode
from dbt_rca.domain.wording import printable
from dbt_rca.state.scope import Scope
from dbt_rca.state.tables.history import alerts, incidents

_OPEN = incidents.c.closed_at.is_(None)


class EpisodeLog:
    """Every list is newest first."""

    def __init__(self, connection: sa.Connection, scope: Scope) -> None:
        self._connection = connection
        self._scope = scope

    def open(self) -> list[Episode]:
        return self._select(_OPEN)

    def since(self, start: datetime) -> list[Episode]:
        return self._select(_OPEN | (incidents.c.closed_at >= start))

    def latest(self, limit: int) -> list[Episode]:
        return self._select(sa.true(), limit)

    def of(self, incident_id: str) -> list[Episode]:
        return self._select(incidents.c.incident_id == incident_id)

    def closed(self, incident_ids: Collection[str]) -> Mapping[str, Sequence[Episode]]:
        found: dict[str, list[Episode]] = {}
        for episode in self._select(~_OPEN & incidents.c.incident_id.in_(incident_ids)):
            found.setdefault(episode.incident.id, []).append(episode)
        return found

    def save(self, episodes: Sequence[Episode]) -> None:
        if episodes:
            keys = [episode.key for episode in episodes]
            self._connection.execute(incidents.delete().where(incidents.c.episode_id.in_(keys)))
            self._connection.execute(incidents.insert(), list(map(self._row, episodes)))

    def forget_before(self, cutoff: datetime) -> None:
        old = self._scope.anywhere(incidents) & (incidents.c.closed_at < cutoff)
        keys = sa.select(incidents.c.episode_id).where(old)
        self._connection.execute(alerts.delete().where(alerts.c.episode_id.in_(keys)))
        self._connection.execute(incidents.delete().where(old))

    def followed_by(self, destination: str) -> list[tuple[Episode, Told]]:
        """The incidents that a destination has heard of, or is yet to, until it hears their end."""
        rows: Iterable[Any] = self._connection.execute(
            sa.select(incidents.c.detail, alerts.c.detail)
            .join(alerts, alerts.c.episode_id == incidents.c.episode_id)
            .where(self._scope.of(incidents), alerts.c.destination == destination)
            .order_by(incidents.c.opened_at.desc(), incidents.c.incident_id)
        )
        decode = msgspec.json.decode
        return [(decode(episode, type=Episode), decode(told, type=Told)) for episode, told in rows]

    def follow(self, destination: str, told: Mapping[str, Told]) -> None:
        """Sets what the destination knows of each episode, by its key."""
        if told:
            self.unfollow(destination, told)
            rows = [
                {"episode_id": key, "sent_at": each.at, "detail": _json(each)}
                for key, each in told.items()
            ]
            self._connection.execute(alerts.insert().values(destination=destination), rows)

    def unfollow(self, destination: str, keys: Iterable[str]) -> None:
        chosen = (alerts.c.destination == destination) & alerts.c.episode_id.in_(list(keys))
        self._connection.execute(alerts.delete().where(chosen))

    def _select(self, condition: sa.ColumnElement[bool], limit: int | None = None) -> list[Episode]:
        details: Iterable[str] = self._connection.scalars(
            sa.select(incidents.c.detail)
            .where(self._scope.of(incidents), condition)
            .order_by(incidents.c.opened_at.desc(), incidents.c.severity, incidents.c.incident_id)
            .limit(limit)
        )
        return [msgspec.json.decode(detail, type=Episode) for detail in details]

    def _row(self, episode: Episode) -> dict[str, object]:
        # The bulky parts stay in the run's report.
        incident = replace(episode.incident, samples=(), evidence=(), metric=None)
        return asdict(self._scope) | {
            "episode_id": episode.key,
            "job": episode.job,
            "incident_id": incident.id,
            "statement": printable(incident.statement),
            "cause": incident.cause.value,
            "category": incident.category.value,
            "severity": incident.severity,
            "origin_node": incident.origin.node,
            "opened_at": episode.opened_at,
            "last_seen_at": episode.last_seen_at,
            "last_run_id": episode.run_id,
            "closed_at": episode.closed_at,
            "closed_as": episode.closed_as,
            "seconds_to_recover": episode.seconds_to_recover,
            "detail": _json(replace(episode, incident=incident)),
        }


def open_in_project(connection: sa.Connection, project: str) -> list[Episode]:
    """On any of its targets."""
    query = sa.select(incidents.c.detail).where(incidents.c.project == project, _OPEN)
    details: Iterable[str] = connection.scalars(query.order_by(incidents.c.opened_at.desc()))
    return [msgspec.json.decode(detail, type=Episode) for detail in details]


def _json(record: object) -> str:
    return msgspec.json.encode(record).decode()
