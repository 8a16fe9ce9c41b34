"""The `history` settings."""

from typing import Annotated

from msgspec import Meta, Struct

from dbt_rca.config.durations import duration


class HistorySettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the state store keeps of past runs."""

    retention: Annotated[str, Meta(description="How long runs and closed incidents are kept.")] = (
        "90 days"
    )
    samples: Annotated[
        int, Meta(ge=0, le=100, description="Sample rows kept per incident and run; 0 for none.")
    ] = 10

    def __post_init__(self) -> None:
        if not duration(self.retention):
            raise ValueError("retention must be longer than zero")
