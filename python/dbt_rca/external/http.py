"""What all HTTP clients share: which redirects are followed, and what a refusal asks for."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from dbt_rca.domain.wording import in_utc

_MOST_REDIRECTS = 5


def exchange(client: httpx.Client, request: httpx.Request) -> httpx.Response:
    """The answer, with its body unread. A redirect that would lose or leak the body is one."""
    with _unlogged():
        response = client.send(request, stream=True)
        for _ in range(_MOST_REDIRECTS):
            moved = response.next_request
            if not (moved and moved.method == request.method and same_host(moved.url, request.url)):
                break
            response.close()
            response = client.send(moved, stream=True)
    return response


def same_host(one: httpx.URL, other: httpx.URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


def is_transient(status: int) -> bool:
    return status in (408, 429) or status >= 500


def retry_after(response: httpx.Response) -> float | None:
    """The seconds that the server asks to be left alone for."""
    asked = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(asked))
    with suppress(ValueError):
        return max(0.0, (in_utc(parsedate_to_datetime(asked)) - datetime.now(UTC)).total_seconds())
    if response.status_code in (403, 429) and response.headers.get("X-RateLimit-Remaining") == "0":
        with suppress(ValueError):  # GitHub's primary rate limit ends at this Unix time.
            return max(0.0, int(response.headers.get("X-RateLimit-Reset", "")) - time.time())
    return None


@contextmanager
def _unlogged() -> Iterator[None]:
    """httpx logs each URL at INFO, which a host such as Airflow writes to the task's log."""
    logger = logging.getLogger("httpx")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
