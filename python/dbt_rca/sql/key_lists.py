"""Writes tests and counts of a `row_key` as an engine runs them fastest. The meaning stays."""

import re
from collections.abc import Callable, Sequence

from sqlglot import exp

from dbt_rca.sql.build import (
    KEY_SEPARATOR,
    NULL_KEY,
    Expr,
    all_of,
    count,
    count_distinct,
    is_null,
    key_parts,
    not_null,
    one_of,
)

TypeOf = Callable[[Expr], exp.DataType | None]

_Type = exp.DataType.Type
_WHOLE_NUMBERS = (_Type.TINYINT, _Type.SMALLINT, _Type.INT, _Type.BIGINT, _Type.INT128)
# Types whose values are equal just when their texts are, and how every engine spells them.
_SPELLINGS = {
    **dict.fromkeys(_WHOLE_NUMBERS, r"0|-?[1-9][0-9]{0,17}"),
    **dict.fromkeys((_Type.TEXT, _Type.VARCHAR), r"(?s).*"),
    _Type.DATE: r"[0-9]{4}-[0-9]{2}-[0-9]{2}",
    _Type.UUID: r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
}


def in_list(subject: Expr, keys: Sequence[str], type_of: TypeOf) -> Expr:
    """A test on the columns themselves needs no text, and can use indexes and skip blocks."""
    as_texts = one_of(subject, map(exp.Literal.string, keys))
    parts = key_parts(subject)
    split = [key.split(KEY_SEPARATOR) for key in keys]
    if not parts or any(len(texts) != len(parts) for texts in split):
        return as_texts
    by_part = zip(parts, zip(*split, strict=True), strict=True)
    for value, texts in sorted(by_part, key=lambda pair: -len(set(pair[1]))):
        if typed := _typed(value, list(dict.fromkeys(texts)), type_of(value)):
            return exp.Paren(this=typed if len(parts) == 1 else all_of(typed, as_texts))
    return as_texts


def whole_number_in(key: Expr, type_of: TypeOf) -> Expr | None:
    """The value that a `row_key` is made of, if that is one whole number."""
    parts = key_parts(key)
    kind = type_of(parts[0]) if len(parts) == 1 else None
    return parts[0] if kind and kind.this in _WHOLE_NUMBERS else None


def count_without_texts(query: Expr, type_of: TypeOf, *, has_rows: bool) -> None:
    """Making a text of each row costs more than counting it. `has_rows`: tuples hash fast."""
    for call in list(query.find_all(exp.Count)):
        counted = call.this.expressions if isinstance(call.this, exp.Distinct) else []
        parts = key_parts(counted[0]) if len(counted) == 1 else []
        kinds = [type_of(part) for part in parts]
        is_plain = parts and all(kind and kind.this in _SPELLINGS for kind in kinds)
        if not is_plain or isinstance(call.parent, exp.Window | exp.Filter):
            continue
        if len(parts) == 1:
            is_any_null = (
                exp.case().when(count(parts[0]) < count(), exp.convert(1)).else_(exp.convert(0))
            )
            call.replace(exp.paren(count_distinct(parts[0]) + is_any_null))
        elif has_rows:
            call.replace(
                count_distinct(exp.Anonymous(this="row", expressions=[p.copy() for p in parts]))
            )


def as_number(key: Expr) -> Expr:
    """The whole number that a `row_key` was made of."""
    digits = exp.Substring(this=key.copy(), start=exp.Literal.number(2))
    return exp.cast(exp.Nullif(this=digits, expression=exp.Literal.string("")), "decimal(38, 0)")


def within(number: Expr, span: range) -> Expr:
    return all_of(number.between(span.start, span.stop - 1), not_null(number))


def hashed(keys: exp.Query) -> exp.Select:
    """Postgres reads a subquery again for each row if it expects too many rows to hash.

    It cannot see how long an array is, so it always hashes one.
    """
    array = exp.Array(expressions=[keys.copy()])
    return exp.select(exp.Anonymous(this="unnest", expressions=[array]))


def can_be_a_join(test: Expr) -> bool:
    """Only `and` stands between it and its where clause."""
    outer = test.parent
    while isinstance(outer, exp.And | exp.Paren):
        outer = outer.parent
    return isinstance(outer, exp.Where)


def _typed(value: Expr, keys: Sequence[str], kind: exp.DataType | None) -> Expr | None:
    """True or false, never null, as a test on the text is."""
    if kind is None or kind.this not in _SPELLINGS:
        return None
    texts = [key[1:] for key in keys if key != NULL_KEY]
    if not all(re.fullmatch(_SPELLINGS[kind.this], text) for text in texts):
        return None
    if not texts:
        return is_null(value)
    listed = one_of(value, (_literal(text, kind) for text in texts))
    if NULL_KEY in keys:
        return exp.Paren(this=exp.Or(this=is_null(value), expression=listed))
    return exp.And(this=listed, expression=not_null(value))


def _literal(text: str, kind: exp.DataType) -> Expr:
    if kind.this in _WHOLE_NUMBERS:
        return exp.Literal.number(text)
    written = exp.Literal.string(text)
    return exp.Cast(this=written, to=kind.copy()) if kind.is_type("date", "uuid") else written
