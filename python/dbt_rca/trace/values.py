"""Turns what a driver returns into what a report holds."""

import math
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal

from dbt_rca.domain.incident import Value
from dbt_rca.domain.wording import in_utc

_LONGEST_TEXT = 500


def as_value(value: object) -> Value:
    if value is None or isinstance(value, bool | int):
        return value
    if isinstance(value, float | Decimal) and math.isfinite(value):
        whole = isinstance(value, Decimal) and value == value.to_integral_value()
        return int(value) if whole else float(value)
    text = value.isoformat() if isinstance(value, date | time) else str(value)
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def as_utc(value: object) -> datetime | None:
    """A moment in time, if the value is one. Without a zone it is taken as UTC."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    if isinstance(value, datetime):
        return in_utc(value)
    return datetime.combine(value, time(), UTC) if isinstance(value, date) else None
