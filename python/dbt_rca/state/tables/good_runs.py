"""The last good runs, for checkouts that have none of their own."""

from sqlalchemy import Column, LargeBinary, Table, Text

from dbt_rca.state.schema import UtcDateTime, metadata

good_runs = Table(
    "dbt_rca_good_runs",
    metadata,
    Column("project", Text, primary_key=True),
    Column("target", Text, primary_key=True),
    Column("place", Text, primary_key=True),
    Column("selection", Text, primary_key=True),
    Column("started_at", UtcDateTime, nullable=False),
    Column("run", LargeBinary, nullable=False),
    Column("manifest", LargeBinary, nullable=False),
)
