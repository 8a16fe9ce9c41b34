"""What a job (under `jobs`) or an exposure (in `meta.rca`) promises about time."""

import re
from datetime import time
from typing import Annotated, Literal, get_args
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct

from dbt_rca.config.durations import duration

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)


class Promise(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """When something must be ready, and how long and how often it may run."""

    # An int is accepted only to be refused helpfully: YAML reads an unquoted 18:30 as 1110.
    deadline: Annotated[
        str | int | None, Meta(description='The time of day to be ready by, as "06:00".')
    ] = None
    timezone: Annotated[str, Meta(description="That of the deadline.")] = "UTC"
    days: Annotated[
        tuple[Weekday, ...], Meta(min_length=1, description="The days that have the deadline.")
    ] = WEEKDAYS
    max_duration: Annotated[str | None, Meta(description="The longest that a run may take.")] = None
    every: Annotated[str | None, Meta(description="The longest gap between two runs.")] = None
    target: Annotated[str | None, Meta(description="Hold only this dbt target to it.")] = None

    def __post_init__(self) -> None:
        if self.deadline is not None:
            time_of_day(self.deadline)
            zone(self.timezone)
        for text in filter(None, (self.max_duration, self.every)):
            duration(text)


def time_of_day(deadline: str | int) -> time:
    match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", str(deadline).strip())
    if not match:
        raise ValueError('deadline takes a time of day in quotes, such as "06:00" or "18:30"')
    return time(int(match[1]), int(match[2]))


def zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'"{name}" is not a time zone such as UTC or Europe/Paris') from None
