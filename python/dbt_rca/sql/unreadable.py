"""A condition that is true of the values that a cast or a parser would fail on."""

import re

from sqlglot import Dialect, exp
from sqlglot.dialects import DuckDB, Postgres

from dbt_rca.sql.build import Expr, all_of, any_of, as_text, is_null, not_null

_PARSERS = (exp.StrToDate, exp.StrToTime, exp.ToNumber, exp.ParseJSON)
_JSON_READERS = (exp.JSONExtract, exp.JSONExtractScalar, exp.ParseJSON)
_WHOLE = r"^\s*[-+]?\d+\s*$"
_DECIMAL = r"^\s*[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|NaN)\s*$"
_QUOTED_VALUE = re.compile(r"""(?:: |string |value )["']([^"'\n]*)["']""")


def unreadable(operation: Expr, dialect: Dialect, message: str) -> Expr | None:
    """None if the operation cannot fail that way. `message` is the engine's error."""
    if isinstance(operation, _JSON_READERS) and isinstance(dialect, DuckDB):
        is_valid = exp.Anonymous(this="json_valid", expressions=[operation.this.copy()])
        return exp.not_(is_valid) if "json" in message.lower() else None
    # DuckDB hands a try_cast of a CSV file's column to the reader, which then raises after all.
    in_reader = f'converting column "{operation.name}"'.lower() in message.lower()
    raises = type(operation) is exp.Cast or (isinstance(operation, exp.TryCast) and in_reader)
    is_cast = raises and not operation.args["to"].is_type(*exp.DataType.TEXT_TYPES)
    if not is_cast and not isinstance(operation, _PARSERS):
        return None
    value = operation.this
    if not isinstance(dialect, Postgres):
        copy = operation.copy()
        tried = exp.TryCast(**copy.args | {"safe": True}) if is_cast else exp.Try(this=copy)
        return all_of(not_null(value), is_null(tried))
    # Postgres has no try_cast: numbers are known by their shape, and the rest by the error.
    quoted = [
        as_text(value).eq(exp.Literal.string(text)) for text in _QUOTED_VALUE.findall(message)
    ]
    if not (is_cast and operation.args["to"].is_type(*exp.DataType.NUMERIC_TYPES)):
        return any_of(*quoted) if quoted else None
    whole = operation.args["to"].is_type(*exp.DataType.INTEGER_TYPES)
    is_text = exp.cast(exp.Anonymous(this="pg_typeof", expressions=[value.copy()]), "text").isin(
        "text", "character varying", "character"
    )
    shaped = exp.RegexpLike(
        this=as_text(value), expression=exp.Literal.string(_WHOLE if whole else _DECIMAL)
    )
    return any_of(all_of(is_text, exp.not_(shaped)), *quoted)
