"""Locks, pauses and their audit trail."""

from sqlalchemy import JSON, Boolean, Column, Float, Integer, Table, Text

from dbt_rca.state.schema import UtcDateTime, metadata, optional_text

_JSON = JSON(none_as_null=True)

locks = Table(
    "dbt_rca_locks",
    metadata,
    Column("project", Text, primary_key=True),
    Column("job", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("pid_space", Text, nullable=False),
    Column("process_start", Float, nullable=False),
    Column("invocation", Text, nullable=False),
    Column("argv", JSON, nullable=False),
    Column("taken_at", UtcDateTime, nullable=False),
    Column("heartbeat_at", UtcDateTime, nullable=False),
    Column("kept_because", Text),
    optional_text("target", key=True),
    optional_text("place", key=True),
    # Not null in a row of version 1, which stops every target but those that are listed.
    Column("lifted_for", _JSON),
    Column("is_asked", Boolean),
    Column("writes", _JSON),
)

pauses = Table(
    "dbt_rca_pauses",
    metadata,
    Column("project", Text, primary_key=True),
    Column("job", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("since", UtcDateTime, nullable=False),
    Column("reason", Text),
    optional_text("target", key=True),
    optional_text("place", key=True),
    Column("lifted_for", _JSON),
)

audit = Table(
    "dbt_rca_audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project", Text, nullable=False),
    Column("job", Text, nullable=False),
    Column("at", UtcDateTime, nullable=False),
    Column("action", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("reason", Text),
    optional_text("target"),
    optional_text("place"),
)
