"""How counts, lists, times and other people's text are put into a sentence."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

# Control characters drive a terminal, bidi overrides reorder what the reader sees,
# and surrogates and non-characters cannot be written as UTF-8 or XML.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], limit: int = 5, last: str = "and") -> str:
    """`a, b and c`, or past the limit `a, b and 3 more`."""
    shown = list(names)
    if len(shown) > limit:
        shown[limit:] = [f"{len(shown) - limit:,} more"]
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def in_utc(moment: datetime) -> datetime:
    """A time with no zone is in UTC already."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def utc(moment: datetime) -> str:
    return f"{in_utc(moment):%Y-%m-%d %H:%M} UTC"


def lasting(span: timedelta | float) -> str:
    """A duration, or a number of seconds, in its two largest units, such as `2 h 5 min`."""
    seconds = round(span.total_seconds() if isinstance(span, timedelta) else span)
    minutes, hours, days = seconds // 60, seconds // 3600, seconds // 86400
    parts = [(days, "d"), (hours % 24, "h"), (minutes % 60, "min"), (seconds % 60, "s")]
    first = next((index for index, (amount, _) in enumerate(parts) if amount), 3)
    shown = [f"{amount} {unit}" for amount, unit in parts[first : first + 2] if amount]
    return " ".join(shown) or "0 s"


def printable(text: str) -> str:
    """The text with every control character but newline and tab spelled out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text).replace("\r\n", "\n")


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
