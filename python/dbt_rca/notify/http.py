"""HTTP requests whose URL is a secret: it reaches neither an error nor a log."""

from collections.abc import Callable, Mapping
from contextlib import closing

import httpx
import msgspec

from dbt_rca.external.http import exchange, is_transient, retry_after
from dbt_rca.external.retrying import retrying
from dbt_rca.notify.undelivered import Undelivered

Check = Callable[[httpx.Response], None]
"""Raises `Undelivered` if a service's answer means that it did not take the request."""


def check_status(response: httpx.Response) -> None:
    if not response.is_success:
        raise refusal(response.status_code, retry_after(response))


def refusal(status: int, wait: float | None = None, detail: str = "") -> Undelivered:
    return Undelivered(
        f"HTTP {status} {detail or httpx.codes.get_reason_phrase(status)}".strip(),
        transient=is_transient(status) or wait is not None,
        retry_after=wait,
        status=status,
    )


def post(url: str, body: object, timeout: float, check: Check = check_status) -> None:
    retrying(lambda: request("POST", url, body, timeout, check))


def request(
    method: str,
    url: str,
    body: object,
    timeout: float,
    check: Check,
    headers: Mapping[str, str] = {},
) -> httpx.Response:
    """One attempt."""
    content = None if body is None else msgspec.json.encode(body)
    headers = {"Content-Type": "application/json", "User-Agent": "dbt-rca", **headers}
    try:
        with httpx.Client(timeout=timeout) as client:
            asked = client.build_request(method, url, content=content, headers=headers)
            with closing(exchange(client, asked)) as response:
                response.read()
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError):
        raise Undelivered("its URL or token is not valid") from None
    except httpx.TimeoutException:
        raise Undelivered(f"no answer in {timeout:g} s", transient=True) from None
    except httpx.HTTPError as error:
        reason = f"the connection failed ({type(error).__name__})"
        raise Undelivered(reason, transient=True) from None
    check(response)
    return response


def size_of(body: object) -> int:
    return len(msgspec.json.encode(body))
