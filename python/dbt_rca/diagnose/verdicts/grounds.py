"""What grounds a candidate: whether its rows are new to their source, and break a rule there."""

from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.loads import ONE_LOAD, is_one_load
from dbt_rca.diagnose.judge import Ground
from dbt_rca.domain.causes import Category
from dbt_rca.domain.reading import ReadError
from dbt_rca.sql.build import column, greatest, least, select
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.homes import homes_of
from dbt_rca.trace.refs import loading_of
from dbt_rca.trace.tracer import Tracer, groups_of
from dbt_rca.trace.values import as_utc


class Age(Enum):
    NEW = auto()
    """No earlier load of the source has such rows."""
    OLD = auto()
    UNKNOWN = auto()


def grounded(found: Candidate) -> Candidate:
    """A walk stops at a source that breaks what a test declares, or at the first step that does."""
    if found.ground or not found.cure:
        return found
    is_data = found.category is Category.DATA
    return replace(found, ground=Ground.BROKEN_CONSTRAINT if is_data else Ground.ONLY_OPERATOR)


def age_of(tracer: Tracer, found: Candidate) -> Age:
    with suppress(ReadError, Untraceable):
        homes = homes_of(tracer, found.rows, found.columns) if found.rows else []
        ages = {_age(tracer, home, found.named_by) for home in homes}
        return ages.pop() if len(ages) == 1 else Age.UNKNOWN
    return Age.UNKNOWN


def _age(tracer: Tracer, rows: Rows, repeated_key: tuple[str, ...]) -> Age:
    """A key is as new as its latest copy."""
    table = rows.relation
    time = loading_of(tracer, table).time
    if time is None:
        return Age.NEW if is_one_load(tracer, rows) else Age.UNKNOWN
    key = [column(name) for name in repeated_key if name in table.columns]
    began = rows.select({"t": least(time)})
    if key:
        began = select({"t": least(column("t"))}, groups_of(rows, key, {"t": greatest(time)}))
    answer = tracer.counts(
        first_load=Rows(table).select({"t": least(time)}),
        began=began,
        last_load=Rows(table).select({"t": greatest(time)}),
    )
    first, since, last = map(as_utc, answer.records[0].values())
    if not (first and since and last) or first == last:
        return Age.UNKNOWN
    return Age.NEW if since > first and last - since < ONE_LOAD else Age.OLD
