"""Which values are secrets, and how widely each can be masked without garbling the output."""

import json
import re
from collections.abc import Iterator, Mapping
from enum import IntEnum
from urllib.parse import quote, unquote

from dbt_rca.config.placeholders import MASK

SECRET_NAME = re.compile(
    r"^dbt_env_secret|(password|passwd|passphrase|secret|token|credentials?"
    r"|(^|[_-])(pass|pwd|salt|pepper)|(api|access|private|secret|encryption)[_-]?key(_id)?)$",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^\s]+)@|(?:password|token)=([^&;\s]+)")
_COMMON_WORDS = {
    *(MASK, "password", "true", "false", "none", "null", "data", "yes", "off"),
    *("build", "test", "seed", "model", "source", "pass", "warn", "fail", "error"),
}
_SETTINGS = {"production", "development", "incremental", "backfill", "disabled", "snapshot"}
_TIME_OR_AMOUNT = re.compile(r"\d{1,5}|[-+]?\d+[-:./ ][-+:./ \dTZ]*|\d+ [a-z]+")


class Reach(IntEnum):
    NOWHERE = 0
    QUOTED = 1
    """Only at either end of a string in SQL, since elsewhere it is an ordinary word or date."""
    EVERYWHERE = 2


def named_secrets(value: object, name: str = "") -> Iterator[str]:
    """The values in a profile, vars or settings whose names or shapes give them away."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            inner = f"{name}_{key}" if "webhook" in name.lower() else str(key)
            yield from named_secrets(item, inner)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from named_secrets(item, name)
    elif isinstance(value, str | int) and not isinstance(value, bool):
        text = str(value).strip()
        is_secret = SECRET_NAME.search(name) or ("webhook" in name.lower() and "://" in text)
        in_urls = [unquote(one or other) for one, other in _URL_PASSWORD.findall(text)]
        found = [text, *in_urls] if is_secret else in_urls
        # A shorter one would match ordinary words and numbers, and masking would give it away.
        yield from (each for each in found if len(each) >= 4 and each not in _COMMON_WORDS)


def reach_of(value: str) -> Reach:
    """Of a value that only its way into SQL makes a secret."""
    if len(value) < 3 + value.isdecimal() or value.lower() in _COMMON_WORDS:
        return Reach.NOWHERE
    is_word = value.isalpha() and (len(value) < 8 or value.lower() in _SETTINGS)
    is_plain = is_word or len(value) < 6 or _TIME_OR_AMOUNT.fullmatch(value)
    return Reach.QUOTED if is_plain else Reach.EVERYWHERE


def spellings(secret: str) -> set[str]:
    """As it would stand in text, JSON, a URL or SQL, and each long line of a key file."""
    lines = {line for line in secret.splitlines() if len(line) >= 32}
    in_sql = {secret.replace("'", "''"), secret.replace("\\", "\\\\").replace("'", "\\'")}
    cased = {secret.lower(), secret.upper()} if len(secret) >= 10 else set()
    written = {secret, quote(secret, safe="")} | in_sql | cased | lines
    return written | {json.dumps(each)[1:-1] for each in written}


def pattern_of(spelling: str, reach: Reach) -> str:
    """A short secret counts only as a word of its own, not as a part of some name."""
    escaped = re.escape(spelling)
    if reach is Reach.QUOTED:
        return rf"(?<='){escaped}(?!\w)|(?<!\w){escaped}(?='(?!s\b))"
    return escaped if len(spelling) >= 10 else rf"(?<!\w){escaped}(?!\w)"
