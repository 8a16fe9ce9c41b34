"""What all tables of the state store share. The tables themselves are under `tables/`."""

from datetime import UTC, datetime

from sqlalchemy import Column, DateTime, Dialect, Integer, MetaData, Table, Text, TypeDecorator

from dbt_rca.domain.wording import in_utc

VERSION = 2
"""Raise it when a released table changes. A new one needs only a module under `tables/`."""

metadata = MetaData()

schema_version = Table(
    "dbt_rca_schema",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("version", Integer, nullable=False),
)


def optional_text(name: str, *, key: bool = False) -> Column[str]:
    """Empty where it is not known, as in the rows of an earlier release."""
    return Column(name, Text, primary_key=key, nullable=False, server_default="")


class UtcDateTime(TypeDecorator[datetime]):
    """Takes and gives aware times. SQLite keeps no zone, so they are stored in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and in_utc(value)
