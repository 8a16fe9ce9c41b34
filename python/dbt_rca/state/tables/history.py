"""The history tables. People query them, so their columns are documented in docs/history.md."""

from typing import Any

import sqlalchemy as sa

from dbt_rca.state.schema import UtcDateTime, metadata, optional_text


def _required(name: str, kind: Any = sa.Text, *, key: bool = False) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, primary_key=key)


runs = sa.Table(
    "dbt_rca_runs",
    metadata,
    _required("run_id", key=True),
    _required("project"),
    _required("target"),
    _required("job"),
    sa.Column("invocation_id", sa.Text),
    sa.Column("command", sa.Text),
    sa.Column("git_commit", sa.Text),
    _required("status"),
    _required("started_at", UtcDateTime),
    _required("finished_at", UtcDateTime),
    _required("seconds", sa.Double),
    _required("complete", sa.Boolean),
    _required("selection"),
    _required("nodes", sa.Integer),
    sa.Column("incidents", sa.Integer),
    sa.Column("report", sa.Text),
    optional_text("place"),
    sa.Index("dbt_rca_runs_by_time", "project", "target", "finished_at"),
)

node_results = sa.Table(
    "dbt_rca_node_results",
    metadata,
    _required("run_id", key=True),
    _required("node", key=True),
    _required("status"),
    _required("outcome"),
    _required("finished_at", UtcDateTime),
    _required("seconds", sa.Double),
    sa.Column("failures", sa.BigInteger),
    sa.Column("rows_affected", sa.BigInteger),
)

samples = sa.Table(
    "dbt_rca_samples",
    metadata,
    _required("run_id", key=True),
    _required("incident_id", key=True),
    _required("position", sa.Integer, key=True),
    sa.Column("node", sa.Text),
    _required("row_json"),
)

incidents = sa.Table(
    "dbt_rca_incidents",
    metadata,
    _required("episode_id", key=True),
    _required("project"),
    _required("target"),
    _required("job"),
    _required("incident_id"),
    _required("statement"),
    _required("cause"),
    _required("category"),
    _required("severity"),
    sa.Column("origin_node", sa.Text),
    _required("opened_at", UtcDateTime),
    _required("last_seen_at", UtcDateTime),
    sa.Column("last_run_id", sa.Text),
    sa.Column("closed_at", UtcDateTime),
    sa.Column("closed_as", sa.Text),
    sa.Column("seconds_to_recover", sa.Double),
    _required("detail"),
    optional_text("place"),
    sa.Index("dbt_rca_incidents_by_id", "project", "target", "incident_id"),
)

alerts = sa.Table(
    "dbt_rca_alerts",
    metadata,
    _required("episode_id", key=True),
    _required("destination", key=True),
    sa.Column("sent_at", UtcDateTime),
    _required("detail"),
)
