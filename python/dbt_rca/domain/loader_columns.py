"""What a table's column names suggest about how it is loaded."""

import re
from collections.abc import Iterable

# Each is one way to place a row: a pattern for every column that it needs. The best comes first.
_PLACES = (
    ("(kafka_)?topic", "(kafka_)?partition(_id)?", "(kafka_)?offset"),
    ("(kafka_)?partition(_id)?", "(kafka_)?offset"),
    ("((source|src|input|origin|ab_source)_)?file_?(name|path|url|uri)?|sdc_source_file|s3_key",),
    ("(etl_|dlt_)?(batch|load|import|ingest|ingestion|sync|extract)_(id|key|number)",),
    ("airbyte_extracted_at|airbyte_emitted_at|fivetran_synced|sdc_batched_at",),
)
_FILE, _BATCH = _PLACES[2], _PLACES[3]

_LOAD_TIMES = (
    "(etl_|sdc_|airbyte_|rca_)?(load|land|ingest|insert|receiv|sync|import|extract|batch|emitt)"
    "(ed|ion)?_(at|on|ts|time|timestamp|date)",
    "fivetran_synced",
)

RESCUED_COLUMNS = ("_rescued_data", "_corrupt_record")

_CREDENTIAL = re.compile(
    r"(^|_)(pass(word|wd|phrase)|pwd|secret|(api|private|secret)_?key"
    r"|(api|access|auth|refresh|reset|session)_?token)(_?(hash|digest|salt))?$"
)


def is_credential(name: str) -> bool:
    return bool(_CREDENTIAL.search(name.lower()))


def source_ref_among(columns: Iterable[str]) -> tuple[str, ...]:
    names = list(columns)
    for place in _PLACES:
        if found := _matching(place, names):
            return found + (_matching(_BATCH, names) if place is _FILE else ())
    return ()


def load_time_among(columns: Iterable[str], *, or_created: bool = True) -> str | None:
    names, patterns = list(columns), [*_LOAD_TIMES, *(["created_at"] if or_created else [])]
    return next((name for pattern in patterns for name in _matching([pattern], names)), None)


def _matching(patterns: Iterable[str], names: list[str]) -> tuple[str, ...]:
    """A column for each pattern, or none at all."""
    found = [
        next((name for name in names if re.fullmatch(pattern, name.lower().lstrip("_"))), "")
        for pattern in patterns
    ]
    return tuple(found) if all(found) else ()
