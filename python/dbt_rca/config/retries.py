"""How `resume` retries a transient error."""

from typing import Annotated

from msgspec import Meta, Struct

_LONGEST_WAIT = 300


class Retries(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How `resume` retries a transient error, where a rerun is safe."""

    attempts: Annotated[
        int, Meta(ge=0, le=10, description="How often `resume` retries a transient error.")
    ] = 3
    first_wait_seconds: Annotated[
        float, Meta(ge=0, description="The wait before the first retry. Each later one doubles.")
    ] = 5

    def waits(self) -> list[float]:
        return [min(self.first_wait_seconds * 2**n, _LONGEST_WAIT) for n in range(self.attempts)]
