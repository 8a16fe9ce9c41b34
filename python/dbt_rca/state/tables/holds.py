"""The targets that were last seen to have holds. The holds themselves are in the warehouse."""

from sqlalchemy import Column, Table, Text

from dbt_rca.state.schema import metadata

held_targets = Table(
    "dbt_rca_held_targets",
    metadata,
    Column("project", Text, primary_key=True),
    Column("target", Text, primary_key=True),
    Column("place", Text, primary_key=True),
)
