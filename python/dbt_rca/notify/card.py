"""A message in words, written once for all the channels that people read."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal
from urllib.parse import quote

from msgspec import Struct

from dbt_rca.domain.alerts import Alert, Message
from dbt_rca.domain.incident import SourceRef
from dbt_rca.domain.locks import DEFAULT_JOB
from dbt_rca.domain.project import label_of
from dbt_rca.domain.wording import counted, lasting, listed, printable, utc

Fact = tuple[str, str]
Tone = Literal["error", "warning", "resolved"]

_WIDTH = 450
_NARROW_WIDTH = 80
_PREFIXES = {"new": "New", "worse": "Worse", "reminder": "Still open", "resolved": "Resolved"}
# What chat and mail clients turn into a link by themselves.
_LINKED = re.compile(r"(?i)(?<=http):|(?<=https):|(?<=ftp):|(?<=mailto):|(?<=www)\.")


class Entry(Struct, frozen=True, kw_only=True):
    tone: Tone
    title: str
    facts: tuple[Fact, ...]
    runbook_url: str | None


class Card(Struct, frozen=True, kw_only=True):
    """Every text is one plain line. The URLs come from settings, never from data."""

    headline: str
    entries: tuple[Entry, ...]
    footer: tuple[Fact, ...]
    run_url: str | None

    def as_text(self) -> str:
        paragraphs = [[self.headline]]
        for entry in self.entries:
            facts = [*entry.facts, ("Runbook", entry.runbook_url)]
            paragraphs.append([entry.title, *(f"  {name}: {text}" for name, text in facts if text)])
        facts = [*self.footer, ("Run", self.run_url)]
        paragraphs.append([f"{name}: {text}" for name, text in facts if text])
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def cards(message: Message, most: int) -> Iterator[Card]:
    """Ever shorter versions of the message, for a channel to take the first that fits."""
    entries = [_entry(alert, _WIDTH) for alert in message.alerts[:most]]
    for shown in range(len(entries), 0, -1):
        yield _card(message, entries[:shown], _WIDTH)
    yield _card(
        message, [_entry(alert, _NARROW_WIDTH) for alert in message.alerts[:1]], _NARROW_WIDTH
    )


def one_line(text: str, width: int = _WIDTH) -> str:
    """The text without line breaks, control characters or anything that would become a link."""
    line = _LINKED.sub(r"[\g<0>]", " ".join(printable(text).split()))
    if len(line) <= width:
        return line
    return f"{line[:width]}… ({counted(len(line) - width, 'character')} cut)"


def _card(message: Message, entries: list[Entry], width: int) -> Card:
    left_out = message.alerts[len(entries) :]
    unresolved = any(alert.state != "resolved" for alert in message.alerts)
    footer = [
        ("Not shown", left_out and f"{_tally(left_out)}. dbt-rca history lists them all."),
        ("Lock", message.lock),
        ("Resume", unresolved and message.resume_command),
    ]
    job = None if message.job == DEFAULT_JOB else message.job
    scope = " · ".join(filter(None, [message.project, message.target, job]))
    summary = _tally(message.alerts) or "no incidents"
    return Card(
        headline=f"{one_line(scope, 60)}: {summary}" if scope else summary,
        entries=tuple(entries),
        footer=_facts(footer, width),
        run_url=_url(message.run_url),
    )


def _tally(alerts: Iterable[Alert]) -> str:
    states = Counter(alert.state for alert in alerts)
    parts = [f"{number:,} {state}" for state, number in states.items()]
    noun = "incident" if states.total() == 1 else "incidents"
    return f"{listed(parts)} {noun}" if parts else ""


def _entry(alert: Alert, width: int) -> Entry:
    resolved = alert.state == "resolved"
    prefix = _PREFIXES[alert.news] + ("" if resolved or alert.severity == "error" else " (warning)")
    return Entry(
        tone="resolved" if resolved else alert.severity,
        title=f"{prefix}: {one_line(alert.statement, width)}",
        facts=_facts(_recovery(alert) if resolved else _findings(alert), width),
        runbook_url=None if resolved else _url(alert.runbook),
    )


def _recovery(alert: Alert) -> list[tuple[str, object]]:
    lasted = lasting((alert.resolved_at or alert.opened_at) - alert.opened_at)
    return [
        ("Lasted", f"{lasted}, from {utc(alert.opened_at)}"),
        ("Cause", f"{alert.cause}, incident {alert.id}"),
        ("Source", listed(map(_source, alert.source_refs), limit=3)),
    ]


def _findings(alert: Alert) -> list[tuple[str, object]]:
    impact = alert.impact
    earlier = alert.previously_at
    return [
        ("Cause", f"{alert.cause} ({alert.confidence}), incident {alert.id}"),
        *(("Because", reason) for reason in alert.because[:3]),
        ("Origin", _origin(alert)),
        ("Source", listed(map(_source, alert.source_refs), limit=3)),
        ("Failing", listed(map(label_of, alert.symptoms), limit=3)),
        ("Wrong now", listed(map(label_of, impact.wrong))),
        ("Stale", listed(map(label_of, impact.stale), limit=3)),
        ("Exposures", listed(one.label for one in impact.exposures)),
        ("Beyond dbt", listed((one.name for one in impact.beyond_dbt), limit=3)),
        ("Owners", listed(impact.owners)),
        ("Since", alert.state == "ongoing" and utc(alert.opened_at)),
        ("Before", earlier and f"{counted(alert.times_before, 'time')}, last {utc(earlier)}"),
        ("Next", alert.next_step),
        ("Runbook", not _url(alert.runbook) and alert.runbook),
    ]


def _facts(pairs: Iterable[tuple[str, object]], width: int) -> tuple[Fact, ...]:
    return tuple((label, one_line(str(text), width)) for label, text in pairs if text)


def _origin(alert: Alert) -> str:
    name = ".".join(filter(None, [alert.node and label_of(alert.node), alert.column]))
    place = f"{alert.file}:{alert.line}" if alert.file and alert.line else alert.file
    return " in ".join(filter(None, [name, place]))


def _source(ref: SourceRef) -> str:
    values = ", ".join(f"{column} {value}" for column, value in ref.values.items())
    return f"{values} ({counted(ref.rows, 'row')}{', which came first' * ref.is_first_copy})"


def _url(text: str | None) -> str | None:
    """A web address, with nothing left in it that could end a link in any channel's markup."""
    if not text or not text.startswith(("https://", "http://")):
        return None
    url = quote(printable(text), safe=":/?#@!$&+,;=%~")
    return url if len(url) <= 500 else None
