"""Tries a request a few times, without holding up the run for long."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_PAUSES = (1.0, 2.0)
_LONGEST_PAUSE = 30.0


class Failure(Exception):
    """A failed attempt. If it is `transient`, another may succeed."""

    def __init__(
        self,
        reason: str,
        *,
        transient: bool = False,
        retry_after: float | None = None,
        status: int | None = None,
    ) -> None:
        super().__init__(reason)
        self.transient = transient
        self.retry_after = retry_after
        self.status = status


def retrying(attempt: Callable[[], T]) -> T:
    for usual_pause in _PAUSES:
        try:
            return attempt()
        except Failure as failure:
            pause = usual_pause if failure.retry_after is None else failure.retry_after
            if not failure.transient or pause > _LONGEST_PAUSE:
                raise
            time.sleep(pause)
    return attempt()
