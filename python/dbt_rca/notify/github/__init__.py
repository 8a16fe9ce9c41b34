"""GitHub Actions. It shows each run as it is, so it needs no memory of what was said."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import msgspec

from dbt_rca.domain.alerts import Message
from dbt_rca.notify.github.annotations import annotations
from dbt_rca.notify.github.event import pull_request
from dbt_rca.notify.github.markdown import markdown
from dbt_rca.notify.undelivered import Undelivered

_SUMMARY_BYTES = 1024 * 1024
# GitHub takes 65,536 characters, and no character is less than a byte.
_COMMENT_BYTES = 65_000
_CUT = "_The end of this comment is cut, since GitHub takes no more._\n\n"


def is_present(environ: Mapping[str, str]) -> bool:
    return environ.get("GITHUB_ACTIONS") == "true" or "GITHUB_STEP_SUMMARY" in environ


def publish(
    message: Message, project_dir: Path, environ: Mapping[str, str], timeout: float
) -> list[str]:
    """Writes the annotations, the step summary and the comment. Returns what went wrong."""
    problems = []
    # The runner reads commands from both streams, and standard output may be a JSON document.
    for line in annotations(message, project_dir, Path(environ.get("GITHUB_WORKSPACE", "."))):
        print(line, file=sys.stderr)
    if message.alerts:
        problems += add_to_summary(partial(markdown, message), environ)
    scope = msgspec.json.encode([message.project, message.target, message.job]).decode()
    text = markdown(message, _COMMENT_BYTES)
    return problems + publish_comment(text, scope, environ, timeout, create=bool(message.alerts))


def add_to_summary(fitting: Callable[[int], str], environ: Mapping[str, str]) -> list[str]:
    """`fitting` gives Markdown of at most so many bytes, if it can. Returns what went wrong."""
    if not (summary := environ.get("GITHUB_STEP_SUMMARY")):
        return []
    try:
        with Path(summary).open("ab") as file:
            gap = "\n\n" if file.tell() else ""  # After what the step has written itself.
            room = _SUMMARY_BYTES - file.tell() - len(gap)
            if not 0 < len((text := fitting(room)).encode()) <= room:
                return ["The GitHub step summary was not written: it is full."]
            file.write((gap + text).encode())
    except OSError as error:
        return [f"The GitHub step summary was not written: {error.strerror}."]
    return []


def publish_comment(
    text: str, marker: str, environ: Mapping[str, str], timeout: float, *, create: bool = True
) -> list[str]:
    """Keeps one comment per `marker` on the workflow's pull request. Returns what went wrong.

    `text` is Markdown that the caller has escaped and masked. Without `create`, it only corrects
    an earlier comment. Without a token or a pull request, nothing happens.
    """
    if not (environ.get("GITHUB_TOKEN") and (number := pull_request(environ))):
        return []
    # Imported here, so that a run outside a pull request does not pay for the client.
    from dbt_rca.notify.github.comment import update_comment

    try:
        update_comment(_fitted(text), marker, number, environ, timeout, create)
    except Undelivered as failure:
        return [f"The pull-request comment was not updated: {failure}.{_advice(failure)}"]
    return []


def _fitted(text: str) -> str:
    """The notice comes first, since the cut may leave a code block or a fold open."""
    content = text.encode()
    if len(content) <= _COMMENT_BYTES:
        return text
    # Half a line could end within a code span, and so turn a value into a mention.
    return _CUT + content[:_COMMENT_BYTES].rpartition(b"\n")[0].decode()


def _advice(failure: Undelivered) -> str:
    if failure.status in (403, 429) and failure.transient:
        return " Its rate limit is spent."
    # A private repository answers 404 to a token that may not see it.
    return " It needs `pull-requests: write`." if failure.status in (403, 404) else ""
