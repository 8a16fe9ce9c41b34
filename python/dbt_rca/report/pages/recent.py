"""The recent past, as a report shows it below the run."""

from dbt_rca.domain.history import Episode, History
from dbt_rca.domain.incident import Row
from dbt_rca.domain.wording import lasting, utc
from dbt_rca.report.page import Section
from dbt_rca.report.pages import parts

_LATEST = 8


def history_sections(history: History) -> list[Section]:
    runs: list[Row] = [
        {
            "Started": utc(run.started_at),
            "Job": run.job,
            "Status": run.status.replace("_", " "),
            "Took": lasting(run.seconds),
            "Incidents": run.incidents,
        }
        for run in history.runs[:_LATEST]
    ]
    episodes = [_episode(episode) for episode in history.incidents[:_LATEST]]
    return [
        *parts.section("Latest runs", *parts.table(runs)),
        *parts.section("Latest incidents", *parts.table(episodes)),
    ]


def _episode(episode: Episode) -> Row:
    took = episode.closed_at and lasting(episode.closed_at - episode.opened_at)
    return {
        "Detected": utc(episode.opened_at),
        "Incident": episode.incident.id,
        "What was wrong": episode.incident.statement,
        "State": f"{episode.closed_as} after {took}" if took else "open",
    }
