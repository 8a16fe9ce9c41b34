"""How batches and values are put into a because-clause."""

from collections.abc import Sequence

from dbt_rca.domain.incident import SourceRef
from dbt_rca.domain.wording import clipped, listed, utc
from dbt_rca.sql.build import column, column_names
from dbt_rca.sql.conditions import spelled
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import Loading, loading_of, refs_of
from dbt_rca.trace.tracer import Tracer


def batch_named(ref: SourceRef, loading: Loading) -> str:
    """A file by its name alone, anything else with its column's."""
    named = {name: v for name, v in ref.values.items() if spelled(name, [*loading.places])}
    first, value = next(iter(named.items()))
    if _is_load_time(loading) and ref.last_seen:
        return f"the load of {utc(ref.last_seen)}"
    is_file = isinstance(value, str) and any(word in first.lower() for word in ("file", "path"))
    return str(value) if is_file else ", ".join(f"{name} {v}" for name, v in named.items())


def loaded(ref: SourceRef, loading: Loading) -> str:
    is_news = not _is_load_time(loading)
    return f" (loaded {utc(ref.last_seen)})" if ref.last_seen and is_news else ""


def _is_load_time(loading: Loading) -> bool:
    return loading.time is not None and list(loading.batch) == column_names(loading.time)


def from_batches(tracer: Tracer, rows: Rows) -> str:
    """`, from a.csv (loaded ...)`, or nothing where the table names no batches."""
    loading = loading_of(tracer, rows.relation)
    refs = refs_of(tracer, rows)[0] if loading.places else ()
    names = list(dict.fromkeys(batch_named(ref, loading) for ref in refs))
    return (
        f", from {listed(names, 3)}{loaded(refs[0], loading) if len(names) == 1 else ''}"
        if refs
        else ""
    )


def some_values(tracer: Tracer, rows: Rows, columns: Sequence[str]) -> str:
    """A few of the values that the rows have in those columns, masked."""
    wanted = {name: column(name) for name in columns}
    answer = tracer.ask(rows.select(wanted).distinct().limit(50))
    masked = tracer.privacy.masked(rows.relation, answer.records)
    written = {
        " / ".join("null" if v is None else clipped(repr(v), 40) for v in row.values())
        for row in masked
    }
    shown = sorted(written)
    return listed(shown, 3) if len(answer.records) < 50 else f"{', '.join(shown[:3])} and more"
