"""Says what kind of error a message reports, from the data in kinds.yml and rules/."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Literal

import msgspec.yaml
from msgspec import Struct
from msgspec.structs import asdict, astuple

from dbt_rca.diagnose.errors.messages import read_message
from dbt_rca.domain.causes import Category, Cause

# As written by Databricks and JDBC, by Snowflake and MySQL, by Redshift's driver, and by ODBC.
_SQLSTATE = re.compile(
    r"(?:(?i:SQL ?STATE)\W{1,3}|\b\d{4,6} \(|'C': '|\('(?=\w+', .\[))([0-9A-Z]{5})\b"
)
_FIRST_CHECKS = {
    Category.INFRASTRUCTURE: "See whether other jobs on the warehouse failed at the same time.",
    Category.DATA: "Compare the latest delivery with earlier ones.",
    Category.LOGIC: "Read the latest changes to the node and its macros.",
    Category.DEPENDENCY: "See whether the job or package that provides it ran or changed.",
    Category.CONFIGURATION: "Compare the profile, vars and grants with those of a good run.",
    Category.CONCURRENCY: "List the jobs that ran on this target at the same time.",
    Category.UNKNOWN: "Run the node alone, to see whether it fails in the same way.",
}


class Kind(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    cause: Cause
    category: Category
    summary: str
    check: str
    transient: bool = False
    outcome_unknown: bool = False
    shared: Literal["node", "message", "run"] = "node"
    suffices: bool = False


class Verdict(Kind, frozen=True, kw_only=True):
    """A kind of error, and what the message says that it is about."""

    kind: str
    column: str | None = None
    relation: str | None = None
    schema: str | None = None
    """Where the engine says that a whole schema or database is missing."""
    name: str | None = None

    @property
    def first_checks(self) -> tuple[str, ...]:
        return (self.check,) if self.suffices else (self.check, _FIRST_CHECKS[self.category])


class _RuleFile(Struct, forbid_unknown_fields=True):
    messages: dict[str, list[str]] = {}
    codes: dict[str, list[str]] = {}
    families: dict[str, list[str]] = {}
    hints: dict[str, list[str]] = {}
    phrases: dict[str, list[str]] = {}


def classify(message: str) -> Verdict:
    """The kind is `unknown` unless a rule knows the wording or the code."""
    text = read_message(message).text
    text += "".join(f"\nSQLSTATE {code}" for code in _SQLSTATE.findall(text))
    for kind, pattern in _rules():
        if found := pattern.search(text):
            about = {part: re.sub('["`]', "", it) for part, it in found.groupdict().items() if it}
            return verdict_of(kind, **about)
    return verdict_of("unknown")


def verdict_of(kind: str, **about: str) -> Verdict:
    return Verdict(kind=kind, **asdict(kinds()[kind]) | about)


@cache
def kinds() -> Mapping[str, Kind]:
    data = files(__package__).joinpath("kinds.yml").read_bytes()
    return msgspec.yaml.decode(data, type=dict[str, Kind])


@cache
def _rules() -> list[tuple[str, re.Pattern[str]]]:
    """Best first: by tier, then by kind, and then those that capture a name."""
    rank = {kind: place for place, kind in enumerate(kinds())}
    ranked = sorted(
        (tier, rank[kind], "(?P<" not in pattern, kind, pattern)
        for file in files(__package__).joinpath("rules").iterdir()
        if file.name.endswith(".yml")
        for rules in [msgspec.yaml.decode(file.read_bytes(), type=_RuleFile)]
        for tier, by_kind in enumerate(astuple(rules))
        for kind, patterns in by_kind.items()
        for pattern in patterns
    )
    flags = re.IGNORECASE | re.MULTILINE
    return [(kind, re.compile(pattern, flags)) for *_, kind, pattern in ranked]
