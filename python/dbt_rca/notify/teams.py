"""Teams Workflows webhooks. Data goes only into a `TextRun`, which takes no Markdown."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import httpx
import msgspec

from dbt_rca.domain.alerts import Message
from dbt_rca.notify.card import Card, Fact, cards
from dbt_rca.notify.http import check_status, post, refusal
from dbt_rca.notify.undelivered import Undelivered

Element = dict[str, Any]

_MOST_ENTRIES = 10
# Teams allows about 28 KB, and a workflow answers 202 even to a card that it then drops.
_MESSAGE_BYTES = 27_000
_RELAYED_STATUS = re.compile(r"Microsoft Teams endpoint returned HTTP error (\d{3})")
_COLOURS = {"error": "attention", "warning": "warning", "resolved": "good"}


def send(message: Message, url: str, timeout: float) -> None:
    for card in cards(message, _MOST_ENTRIES):
        body = _body(card)
        if _size(body) <= _MESSAGE_BYTES:
            break
    post(url, body, timeout, _check)


def _size(body: Element) -> int:
    """Teams measures a message in UTF-16, and the workflow before it takes UTF-8."""
    sent = msgspec.json.encode(body)
    return max(len(sent), len(sent.decode().encode("utf-16-le")))


def _check(response: httpx.Response) -> None:
    """A connector's webhook answers 200, and tells in its body that Teams refused the card."""
    check_status(response)
    if relayed := _RELAYED_STATUS.search(response.text):
        raise refusal(int(relayed[1]))
    if response.text.startswith("Webhook message delivery failed"):
        raise Undelivered("Teams refused the card")


def _body(card: Card) -> Element:
    content = {
        "type": "AdaptiveCard",
        "version": "1.4",
        "msteams": {"width": "Full"},
        "body": list(_elements(card)),
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": content}
    return {"type": "message", "attachments": [attachment]}


def _elements(card: Card) -> Iterator[Element]:
    yield _line(_run(card.headline, weight="bolder", size="large"))
    for entry in card.entries:
        yield _line(_run(entry.title, weight="bolder", color=_COLOURS[entry.tone]), separator=True)
        yield from _facts(entry.facts, spacing="none")
        yield from _link("Runbook", entry.runbook_url)
    yield from _facts(card.footer, spacing="medium")
    yield from _link("Open the run", card.run_url)


def _facts(facts: Iterable[Fact], spacing: str) -> Iterator[Element]:
    for label, text in facts:
        yield _line(_run(f"{label}: ", weight="bolder"), _run(text), spacing=spacing)


def _link(title: str, url: str | None) -> Iterator[Element]:
    if url:
        action = {"type": "Action.OpenUrl", "title": title, "url": url}
        yield {"type": "ActionSet", "actions": [action]}


def _line(*runs: Element, **layout: object) -> Element:
    return {"type": "RichTextBlock", "inlines": runs, **layout}


def _run(text: str, **style: str) -> Element:
    # A TextRun still expands {{DATE(...)}}, and Teams looks for <at> mentions in all text.
    return {"type": "TextRun", "text": text.replace("{{", "{ { ").replace("<", "‹"), **style}
