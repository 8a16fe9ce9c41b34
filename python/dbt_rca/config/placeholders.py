"""What stands for a secret in stored SQL, so that it can be compared and filled in again."""

import hashlib
import os
import re
from functools import cache

MASK = "*****"
PLACEHOLDER = re.compile(r"\*{5}\{(?P<name>[\w.]*):(?P<check>[0-9a-f]{5})\}")


def placeholder(name: str, value: str) -> str:
    """`name` is that of the variable, if it is known."""
    plain_name = re.sub(r"[^\w.]", "", name)
    return f"{MASK}{{{plain_name}:{check_of(value)}}}"


@cache
def check_of(value: str) -> str:
    """It tells a rotated value from the old one. Being so short, it fits countless others too."""
    return hashlib.pbkdf2_hmac("sha256", value.encode(errors="replace"), b"dbt-rca", 5000).hex()[:5]


def is_whole(text: str) -> bool:
    return not PLACEHOLDER.search(text)


def with_values_of(current: str, stored: str) -> str:
    """The stored text, with the new value of each variable that the current one shows in use."""

    def value(found: re.Match[str]) -> str:
        today = os.environ.get(found["name"], "")
        return today if today and "'" not in today and today in current else found[0]

    return PLACEHOLDER.sub(value, stored)


def may_be_same(stored: str, current: str) -> bool:
    """Whether the texts are equal, but for secrets that are left out of the stored one."""
    if stored == current or MASK not in stored:
        return stored == current
    parts = PLACEHOLDER.split(stored)
    # A run that an earlier release stored has a bare mask, which may stand for anything.
    fixed = (".+?".join(map(re.escape, part.split(MASK))) for part in parts[::3])
    match = re.fullmatch("(.+?)".join(fixed), current, re.DOTALL)
    return match is not None and [check_of(each) for each in match.groups()] == parts[2::3]
