"""What each job's failed runs have left to put right."""

from sqlalchemy import Column, Table, Text

from dbt_rca.state.schema import metadata, optional_text

aftermaths = Table(
    "dbt_rca_aftermaths",
    metadata,
    Column("project", Text, primary_key=True),
    Column("job", Text, primary_key=True),
    Column("target", Text, primary_key=True),
    Column("document", Text, nullable=False),
    optional_text("place", key=True),
)
