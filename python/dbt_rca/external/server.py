"""Requests to a configured server, where every way to fail is one clear message."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import httpx
import msgspec

from dbt_rca.config.secrets import SECRETS
from dbt_rca.config.servers import ServerSettings
from dbt_rca.domain.errors import RcaError
from dbt_rca.external.http import exchange, is_transient, retry_after
from dbt_rca.external.retrying import Failure, retrying

T = TypeVar("T")
Query = Mapping[str, Any]


class ServerError(Failure, RcaError):
    """`status` is that of the answer, if there was one."""


class Server:
    """`key` is where the settings describe it, such as `lineage.marquez`."""

    def __init__(self, name: str, key: str, settings: ServerSettings) -> None:
        SECRETS.learn(msgspec.to_builtins(settings))
        parts = urlsplit(settings.url)
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
        self.label = f"{name} at {self.address}"
        self._url, self._key, self._token = settings.url, key, settings.token.strip()
        self._client = httpx.Client(timeout=settings.timeout_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def use_token(self, token: str) -> None:
        SECRETS.learn({"token": token})
        self._token, self._client.auth = token, httpx.Auth()

    def use_password(self, username: str, password: str) -> None:
        self._client.auth = httpx.BasicAuth(username, password)

    def get(self, path: str, shape: type[T], query: Query | None = None) -> T:
        return self._decoded(self._whole("GET", path, params=query), shape)

    def find(self, path: str, shape: type[T], query: Query | None = None) -> T | None:
        """None if the server does not have it."""
        try:
            return self.get(path, shape, query)
        except ServerError as error:
            if error.status == httpx.codes.NOT_FOUND:
                return None
            raise

    def ask(self, path: str, body: object, shape: type[T]) -> T:
        return self._decoded(self._whole("POST", path, json=body), shape)

    def send(self, body: object) -> None:
        self._whole("POST", "", json=body)

    def last_lines(self, path: str, query: Query, media_type: str, most: int) -> Sequence[str]:
        """Only LF ends a line. A JSON record may hold Unicode's other line breaks unescaped."""

        def attempt() -> Sequence[str]:
            lines, rest = deque[str](maxlen=most), ""
            with self._response("GET", path, accept=media_type, params=query) as response:
                for text in response.iter_text():
                    *whole, rest = (rest + text).split("\n")
                    lines += whole
            return [*lines, rest]

        return retrying(attempt)

    def _whole(self, method: str, path: str, **content: Any) -> httpx.Response:
        """Every request here can be repeated without harm."""

        def attempt() -> httpx.Response:
            with self._response(method, path, **content) as response:
                response.read()
                return response

        return retrying(attempt)

    @contextmanager
    def _response(
        self, method: str, path: str, accept: str = "application/json", **content: Any
    ) -> Iterator[httpx.Response]:
        headers = {"Accept": accept, "User-Agent": "dbt-rca"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        url = self._url.rstrip("/") + path if path else self._url
        try:
            request = self._client.build_request(method, url, headers=headers, **content)
            with closing(exchange(self._client, request)) as response:
                if not response.is_success:
                    raise ServerError(
                        self._refusal(response, path),
                        status=response.status_code,
                        transient=is_transient(response.status_code),
                        retry_after=retry_after(response),
                    )
                yield response
        except (httpx.InvalidURL, httpx.LocalProtocolError, UnicodeError):
            raise ServerError(f"The url or the token under {self._key} is not valid.") from None
        except httpx.TimeoutException:
            raise ServerError(
                f"{self.label} did not answer in {self._client.timeout.read:g} s. "
                f"Check that it is up, or raise {self._key}.timeout_seconds."
            ) from None
        except httpx.HTTPError as error:
            raise ServerError(
                f"Cannot reach {self.label}: {str(error).rstrip('.') or type(error).__name__}. "
                f"Check {self._key}.url, and that the server is up.",
                transient=True,
            ) from None

    def _refusal(self, response: httpx.Response, path: str) -> str:
        status = f"HTTP {response.status_code}"
        if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            return (
                f"{self.label} refused the credentials ({status} for {path or '/'}). "
                f"Check those under {self._key} in the settings, and what their role may read."
            )
        if response.status_code == httpx.codes.TOO_MANY_REQUESTS:
            return f"{self.label} limits the rate of requests ({status}). Try again later."
        advice = "Check its logs." if response.is_server_error else f"Check {self._key}.url."
        return (
            f"{self.label} answered {status} {response.reason_phrase} for {path or '/'}. {advice}"
        )

    def _decoded(self, response: httpx.Response, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(response.content, type=shape)
        except msgspec.DecodeError as error:
            raise ServerError(
                f"{self.label} gave an answer that is not of its API ({error}). "
                f"Check {self._key}.url."
            ) from None
