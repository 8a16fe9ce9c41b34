"""Keys and labels that would match but for letter case, spaces or leading zeros."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from sqlglot import exp

from dbt_rca.domain.incident import Evidence
from dbt_rca.sql.build import Expr, among, as_text, column, count, count_if, fails, numbered
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Joined, Rows
from dbt_rca.trace.tracer import Tracer

_LABEL = re.compile(r"\w[\w .&/+-]*")
_NO_LABELS = ("null", "none", "nan", "n/a", "undefined")
_LABELS_READ = 20
_HABITS: dict[str, Callable[[Expr], Expr]] = {
    "trimmed": lambda text: exp.Trim(this=text),
    "lower_case": lambda text: exp.Lower(this=text),
    "upper_case": lambda text: exp.Upper(this=text),
    "unpadded": lambda text: exp.Trim(
        this=text, expression=exp.Literal.string("0"), position="LEADING"
    ),
}


@dataclass(frozen=True)
class NearMatch:
    part: int
    """The part of the key that is spelled in two ways."""
    parent_rows: Rows | None
    """Set when it is these that break the habits of the parent's other keys."""
    evidence: Evidence


def misspelled_side(
    tracer: Tracer, parent: Stored, key: Sequence[Expr], wanted: Relation
) -> NearMatch | None:
    asked = list(map(column, wanted.columns))
    loosely = Rows(wanted).select(numbered(map(bare_key, asked)))
    near = Rows(parent, among(map(bare_key, key), loosely))
    mine = tracer.ask(near.select(_habits(key[0])))
    if not mine["n"]:
        return None
    part = _differing_part(tracer, near, key, wanted) if key[1:] else 0
    mine = tracer.ask(near.select(_habits(key[part]))) if part else mine
    usual = tracer.ask(Rows(parent).select(_habits(key[part])))
    others = usual["n"] - mine["n"]
    odd = any(not mine[name] and usual[name] > 0.8 * others > 0 for name in _HABITS)
    claim = f"Rows of {parent.label} that match when case, spaces and leading zeros are ignored"
    return NearMatch(part, near if odd else None, mine.evidence(claim))


class Oddity(Enum):
    GARBLED = auto()
    RESPELLED = auto()
    NEW_LABEL = auto()
    LISTED_ELSEWHERE = auto()
    """Other SQL or a test of the project names each of them, so they are known to be valid."""


def oddity(
    tracer: Tracer, rows: Rows | Joined, read: Sequence[Expr], conditions: Sequence[Expr]
) -> Oddity | None:
    """How the rows' values differ from the labels that conditions list. None if they do not."""
    known = {v.name for each in conditions for v in each.find_all(exp.Literal) if v.is_string}
    if len(read) != 1 or not known or not all(map(_LABEL.fullmatch, known)):
        return None
    answer = tracer.ask(rows.select({"v": as_text(read[0])}).distinct().limit(_LABELS_READ))
    values = [str(record["v"]).strip() for record in answer.records]
    if any(record["v"] in known for record in answer.records):
        return None
    if all(value.lower() in map(str.lower, known) for value in values):
        return Oddity.RESPELLED
    are_labels = (_LABEL.fullmatch(value) and value.lower() not in _NO_LABELS for value in values)
    if not any(are_labels):
        return Oddity.GARBLED
    nodes = tracer.project.nodes.values()
    written = [node.raw_code + str(node.check.arguments if node.check else "") for node in nodes]
    is_listed = all(any(f"'{value}'" in text for text in written) for value in values)
    return Oddity.LISTED_ELSEWHERE if is_listed else Oddity.NEW_LABEL


def _habits(key: Expr) -> dict[str, Expr]:
    text = as_text(key)
    kept = {name: count_if(tidy(text.copy()).eq(text)) for name, tidy in _HABITS.items()}
    return {"n": count()} | kept


def _differing_part(tracer: Tracer, near: Rows, key: Sequence[Expr], wanted: Relation) -> int:
    asked = (Rows(wanted).select({"k": as_text(column(name))}) for name in wanted.columns)
    unlike = (fails(among([as_text(own)], each)) for own, each in zip(key, asked, strict=True))
    sizes = list(tracer.ask(near.select(numbered(map(count_if, unlike)))).records[0].values())
    return sizes.index(max(sizes))


def bare_key(key: Expr) -> Expr:
    return _HABITS["unpadded"](exp.Lower(this=exp.Trim(this=as_text(key))))
