"""Pull-request comments that are updated in place. A hidden first line tells them apart."""

import hashlib
from collections.abc import Callable, Mapping

import httpx
import msgspec

from dbt_rca.external.http import retry_after, same_host
from dbt_rca.external.retrying import retrying
from dbt_rca.notify.http import check_status, refusal, request
from dbt_rca.notify.undelivered import Undelivered

# GitHub asks for this wait after a secondary rate limit that names none.
_RATE_LIMIT_SECONDS = 60

Call = Callable[[str, str, object], httpx.Response]


class _Comment(msgspec.Struct):
    id: int
    body: str | None = None


def update_comment(
    text: str, marker: str, number: int, environ: Mapping[str, str], timeout: float, create: bool
) -> None:
    api = environ.get("GITHUB_API_URL", "https://api.github.com").rstrip("/")
    issues = f"{api}/repos/{environ.get('GITHUB_REPOSITORY')}/issues"
    headers = {
        "Authorization": f"Bearer {environ['GITHUB_TOKEN'].strip()}",
        "Accept": "application/vnd.github+json",
    }
    first_line = f"<!-- dbt-rca {hashlib.sha256(marker.encode()).hexdigest()[:12]} -->"
    body = f"{first_line}\n{text}"

    def call(method: str, url: str, content: object) -> httpx.Response:
        return request(method, url, content, timeout, _check, headers)

    def attempt() -> None:
        # Looks again on each attempt, since a POST that timed out may have made the comment.
        if comment := _find(call, f"{issues}/{number}/comments?per_page=100", first_line):
            if comment.body != body:
                call("PATCH", f"{issues}/comments/{comment.id}", {"body": body})
        elif create:
            call("POST", f"{issues}/{number}/comments", {"body": body})

    retrying(attempt)


def _find(call: Call, url: str, first_line: str) -> _Comment | None:
    while True:
        answer = call("GET", url, None)
        try:
            comments = msgspec.json.decode(answer.content, type=list[_Comment])
        except msgspec.DecodeError:
            raise Undelivered("the answer was not a list of comments") from None
        ours = next((each for each in comments if (each.body or "").startswith(first_line)), None)
        if ours or not comments or "next" not in answer.links:
            return ours
        url = answer.links["next"]["url"]
        if not same_host(httpx.URL(url), answer.url):
            raise Undelivered("the next page of comments is not at GITHUB_API_URL")


def _check(response: httpx.Response) -> None:
    status = response.status_code
    is_limited = status == 429 or (status == 403 and "rate limit" in response.text.lower())
    if is_limited and retry_after(response) is None:
        raise refusal(status, _RATE_LIMIT_SECONDS)
    check_status(response)
