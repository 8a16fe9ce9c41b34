"""Tells each destination what it has not yet heard, and remembers only what got through."""

import os
from collections.abc import Collection
from datetime import datetime

from msgspec.structs import replace

from dbt_rca.config.alerts import AlertSettings
from dbt_rca.config.durations import duration
from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.alerts import Message, Told
from dbt_rca.domain.history import Episode
from dbt_rca.domain.project import Project
from dbt_rca.notify.alerts import alerts_on
from dbt_rca.notify.news import after_telling, news_of
from dbt_rca.notify.routes import Route, routes
from dbt_rca.notify.undelivered import Undelivered
from dbt_rca.state.episodes import EpisodeLog
from dbt_rca.state.scope import Scope
from dbt_rca.state.store import Store


class Alerter:
    def __init__(self, store: Store, scope: Scope, settings: AlertSettings) -> None:
        self._store = store
        self._scope = scope
        self._settings = settings

    def alert(
        self, envelope: Message, seen: Collection[str], project: Project, now: datetime
    ) -> list[str]:
        """`seen` has the ids of the incidents just found. Returns what could not be delivered."""
        problems = []
        destinations = routes(self._settings, os.environ)
        SECRETS.learn({"webhooks": [os.environ.get(route.variable) for route in destinations]})
        for route in destinations:
            followed = self._follow(route, seen, project)
            try:
                refused = self._tell(route, envelope, followed, now)
            except Undelivered as failure:
                problems.append(
                    f"The alert to {route.name} was not delivered: {failure}."
                    " It will be sent with the next run."
                )
            else:
                problems += [f"The mail server refused the recipient {each}." for each in refused]
        return problems

    def _follow(
        self, route: Route, seen: Collection[str], project: Project
    ) -> list[tuple[Episode, Told]]:
        with self._store.write() as connection:
            log = EpisodeLog(connection, self._scope)
            followed = log.followed_by(route.name)
            known = {episode.key for episode, _ in followed}
            fresh = [
                (episode, Told())
                for episode in (log.open() if seen else ())
                if episode.incident.id in seen
                and episode.key not in known
                and route.wants(episode.incident, project)
            ]
            log.follow(route.name, {episode.key: told for episode, told in fresh})
        return fresh + followed

    def _tell(
        self, route: Route, envelope: Message, followed: list[tuple[Episode, Told]], now: datetime
    ) -> list[str]:
        remind_after = duration(self._settings.remind_after)
        due = [
            (episode, told, news)
            for episode, told in followed
            if (news := news_of(episode, told, remind_after))
        ]
        if not due:
            return []
        alerts = alerts_on(((each, news) for each, _, news in due), self._settings.row_values)
        message = SECRETS.scrub(replace(envelope, alerts=alerts))
        refused = route.send(message, os.environ, duration(self._settings.timeout).total_seconds())
        with self._store.write() as connection:
            log = EpisodeLog(connection, self._scope)
            log.follow(route.name, {e.key: after_telling(e, told, now) for e, told, _ in due})
            log.unfollow(route.name, (episode.key for episode, _ in followed if episode.closed_at))
        return refused
