"""Slack incoming webhooks. Data goes only into `plain_text`, which Slack does not interpret."""

from collections.abc import Iterable, Iterator
from html import escape
from typing import Any

import httpx

from dbt_rca.domain.alerts import Message
from dbt_rca.notify.card import Card, Fact, cards
from dbt_rca.notify.http import check_status, post, refusal, size_of
from dbt_rca.notify.undelivered import Undelivered

Block = dict[str, Any]

_MOST_ENTRIES = 10
_MOST_BLOCKS = 50
_SECTION_CHARACTERS = 3_000
_HEADER_CHARACTERS = 150
# Undocumented: messages of about 13,000 characters in all are rejected.
_MESSAGE_BYTES = 12_000
_MARKS = {"error": "🔴", "warning": "🟡", "resolved": "🟢"}
# Those that the user can act on. Several share a status.
_ERRORS = {
    *("action_prohibited", "channel_is_archived", "channel_not_found", "invalid_token"),
    *("no_active_hooks", "no_service", "no_team", "posting_to_general_channel_denied"),
    "team_disabled",
}


def send(message: Message, url: str, timeout: float) -> None:
    for card in cards(message, _MOST_ENTRIES):
        blocks = list(_blocks(card))
        if size_of(blocks) <= _MESSAGE_BYTES and len(blocks) <= _MOST_BLOCKS:
            break
    try:
        post(url, _text(card.headline) | {"blocks": blocks}, timeout, _check)
    except Undelivered as failure:
        if failure.status != 400:
            raise
        # Slack's limits on blocks change without notice; plain text still gets through.
        post(url, _text(card.as_text()), timeout, _check)


def _check(response: httpx.Response) -> None:
    answer = response.text.strip()
    if answer in _ERRORS:
        raise refusal(response.status_code, detail=answer)
    check_status(response)
    # A webhook says "ok". Slack's Web API and its sign-in page answer 200 too, and post nothing.
    if answer.startswith("<") or answer.replace(" ", "").startswith('{"ok":false'):
        raise Undelivered("its URL is not that of an incoming webhook")


def _text(text: str) -> dict[str, Any]:
    return {"text": _escaped(text), "mrkdwn": False, "unfurl_links": False}


def _blocks(card: Card) -> Iterator[Block]:
    headline = _escaped(card.headline)
    kind = "header" if len(headline) <= _HEADER_CHARACTERS else "section"
    yield {"type": kind, "text": _plain(headline)}
    for entry in card.entries:
        yield from _sections([f"{_MARKS[entry.tone]} {entry.title}", *_lines(entry.facts)])
        yield from _link("Runbook", entry.runbook_url)
        yield {"type": "divider"}
    yield from _sections(_lines(card.footer))
    yield from _link("Open the run", card.run_url)


def _lines(facts: Iterable[Fact]) -> list[str]:
    return [f"{label}: {text}" for label, text in facts]


def _sections(lines: Iterable[str]) -> list[Block]:
    texts: list[str] = []
    for line in map(_escaped, lines):
        if texts and len(f"{texts[-1]}\n{line}".encode()) <= _SECTION_CHARACTERS:
            texts[-1] += f"\n{line}"
        else:
            texts.append(line)
    return [{"type": "section", "text": _plain(text)} for text in texts]


def _link(label: str, url: str | None) -> Iterator[Block]:
    if url:
        text = {"type": "mrkdwn", "text": f"<{_escaped(url)}|{label}>", "verbatim": True}
        yield {"type": "context", "elements": [text]}


def _plain(text: str) -> Block:
    return {"type": "plain_text", "text": text, "emoji": False}


def _escaped(text: str) -> str:
    return escape(text, quote=False)
