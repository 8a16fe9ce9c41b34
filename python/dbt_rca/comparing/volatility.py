"""Finds what comes out differently each time, by comparing a table with itself.

The clock needs no such control: both sides are read in one statement, which has one time.
"""

from collections.abc import Sequence

from dbt_rca.comparing.checksums import checksums_of
from dbt_rca.comparing.tables import Pair, described
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.splicing import functions_of, words_of
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.unbuilt import Unbuilt

_RANDOM = {
    *("random", "rand", "random_normal", "uniform", "shuffle", "clock_timestamp", "timeofday"),
    *("uuid", "uuidv4", "uuidv7", "gen_random_uuid", "generate_uuid", "uuid_string", "newid"),
    *("uuid_generate_v1", "uuid_generate_v4", "gen_random_bytes"),
}
_SAMPLING = {"tablesample", "sample"}
_CLOCK = {"now", "today", "getdate", "sysdate", "localtime", "localtimestamp", "age"}


def is_random(unbuilt: Unbuilt, table: str) -> bool:
    dialect = unbuilt.reader.dialect
    return any(
        _RANDOM & functions_of(sql, dialect) or _SAMPLING & words_of(sql, dialect)
        for sql in unbuilt.behind(table)
    )


def reads_the_clock(unbuilt: Unbuilt, *tables: str) -> bool:
    words = (
        word for sql in unbuilt.behind(*tables) for word in words_of(sql, unbuilt.reader.dialect)
    )
    return any(
        word in _CLOCK or "current_" in word or word.endswith("_timestamp") for word in words
    )


def volatile_columns(
    tracer: Tracer, unbuilt: Unbuilt, table: str, node_id: str, key: Sequence[str]
) -> set[str]:
    """Raises `Untraceable` if the rows themselves are drawn at random."""
    if not is_random(unbuilt, table):
        return set()
    twice = (described(tracer, each, node_id) for each in (table, unbuilt.second_copy(table)))
    pair = Pair(tracer, *twice)
    sums = checksums_of(pair, pair.common)
    found = set(sums.columns)
    if len(set(sums.rows())) > 1 or (len(found) == len(pair.common) > 1):
        raise Untraceable("its rows are drawn at random")
    if key and found.isdisjoint(key):  # A random order deals the same values to other rows.
        found |= set(checksums_of(pair, pair.common, key).columns)
    return found
