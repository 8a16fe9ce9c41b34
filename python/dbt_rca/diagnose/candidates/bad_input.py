"""Bad values that are already in a source, unless the rows there are ordinary after all."""

from collections.abc import Sequence
from dataclasses import replace

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.loads import ORDINARY_SHARE
from dbt_rca.diagnose.candidates.outliers import odd_one_out
from dbt_rca.diagnose.candidates.phrases import from_batches, some_values
from dbt_rca.diagnose.candidates.rescaling import rescaled_batch, rescaled_part
from dbt_rca.diagnose.candidates.row_kinds import unless_a_new_kind
from dbt_rca.diagnose.candidates.time_shifts import TIMES
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Prevention
from dbt_rca.domain.wording import counted, listed
from dbt_rca.sql.build import column, count_distinct, row_key
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.sql.variants import with_usual_values, without
from dbt_rca.trace.refs import known_key, loading_of
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.values import is_type

_ROWS_NAMED = 3
_STEPS = {
    Cause.NULL_IN_SOURCE: (
        "Have {columns} filled in {table}, or filter or default it when you stage it."
    ),
    Cause.UNPARSABLE_VALUE: "Correct {columns} in {table}, or set such rows aside before the cast.",
    Cause.DIVISION_BY_ZERO: (
        "Correct {columns} in {table}. If zero is valid, divide by nullif(divisor, 0)."
    ),
}
_OTHER_STEP = (
    "Correct {columns} in {table}. If the value is valid, teach the models and the test about it."
)


def arrived_bad(
    tracer: Tracer,
    rows: Rows,
    columns: Sequence[str],
    cause: Cause,
    suspects: Sequence[Candidate],
    trail: Trail,
) -> Candidate:
    table, names = rows.relation, listed(map(rows.relation.spell, columns))
    batch = row_key(map(column, loading_of(tracer, table).batch))
    answer = tracer.counts(
        bad_rows=rows.count(),
        all_rows=Rows(table).count(),
        bad_batches=rows.select({"n": count_distinct(batch)}),
        all_batches=Rows(table).select({"n": count_distinct(batch)}),
    )
    spread = answer.evidence(f"How much of {table.label} is affected")
    bad, share = answer["bad_rows"], answer["bad_rows"] / answer["all_rows"]
    confined = answer["bad_batches"] * 2 <= answer["all_batches"]
    everywhere = not confined and answer["bad_batches"] > 2
    if (
        suspects
        and bad > 1
        and not confined
        and (share > ORDINARY_SHARE or (everywhere and share > 0.02))
    ):
        because = (
            f"{bad:,} of {counted(answer['all_rows'], 'row')} of {table.label} are like"
            " that, not a few or one batch"
        )
        blamed = suspects[-1].trail.showing(spread).clearing("bad source rows", because)
        return replace(
            suspects[-1], trail=blamed.forking(hints.BAD_ROWS, when=share < 0.5), rows=None
        )
    trail = trail.showing(spread).forking(
        hints.RIGHT_VALUES,
        when=bool(suspects) and bad > 2 and not confined and cause is Cause.BAD_VALUE_IN_SOURCE,
    )
    is_null = cause is Cause.NULL_IN_SOURCE
    held = f"a null {names}" if is_null else f"{names} {some_values(tracer, rows, columns)}"
    key = known_key(tracer, table)
    is_few = key and bad <= _ROWS_NAMED and not set(key) & set(columns)
    which = f" ({' / '.join(key)} {some_values(tracer, rows, key)})" if is_few else ""
    why = f"{table.label} has {counted(bad, 'row')}{which} with {held}{from_batches(tracer, rows)}"
    is_the_rule = bad > 2 and not confined and (everywhere or share > ORDINARY_SHARE / 2)
    found = Candidate(
        cause=cause,
        category=Category.DATA,
        origin=tracer.origin(table, column=_oddest(tracer, rows, columns)),
        trail=trail.saying(why),
        rows=rows,
        columns=tuple(columns),
        if_always_so=hints.ALWAYS_SO if is_the_rule else None,
        cure={table: without(tracer.graph, rows)},
        second_cure={table: with_usual_values(tracer.graph, rows, columns)},
        prevention=Prevention(node=table.node, test="not_null", column=columns[0])
        if is_null and table.node
        else None,
        next_step=_STEPS.get(cause, _OTHER_STEP).format(columns=names, table=table.label),
    )
    if cause is Cause.BAD_VALUE_IN_SOURCE and confined:
        # A whole batch that has shifted settles what the walk could only guess.
        whole = rescaled_batch(
            tracer, replace(found, trail=replace(trail, forks=())), rows, *columns
        )
        if rescaled := whole or rescaled_part(tracer, trail, rows, *columns):
            return rescaled
        if bad > 2 and columns[1:] and all(_is_a_time(tracer, rows, name) for name in columns):
            found = replace(found, trail=found.trail.forking(hints.A_CLOCK_IS_OFF))
    return unless_a_new_kind(tracer, found)


def _oddest(tracer: Tracer, rows: Rows, columns: Sequence[str]) -> str | None:
    odd = odd_one_out(tracer, rows, list(map(column, columns))) if columns[1:] else None
    return odd.value.name if odd else next(iter(columns), None)


def _is_a_time(tracer: Tracer, rows: Rows, name: str) -> bool:
    table = rows.relation
    return isinstance(table, Stored) and is_type(tracer, table, name, TIMES)
