"""A seed whose table is not what its file says."""

import re
from collections.abc import Iterator
from contextlib import suppress

from sqlglot import exp

from dbt_rca.dbt_io.seeds import UNREADABLE, seed_lines
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.symptom import Symptom
from dbt_rca.diagnose.judge import Ground
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import ReadError
from dbt_rca.domain.wording import listed
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.seeds import seed_rows
from dbt_rca.worlds.values import is_type

# What a number does not keep: a leading zero or plus, a trailing zero, an exponent, a separator.
_RESPELLED = re.compile(r"0\d.*|\+\d.*|\d+\.\d*0|\d+[eE]\d+|\d+[,_]\d.*")


def misloaded_seed(symptom: Symptom, trail: Trail) -> list[Candidate]:
    """If the test passes on the file as it is written, no row is at fault."""
    tracer, project = symptom.tracer, symptom.tracer.project
    seeds = (project.nodes[one] for one in project.ancestors(symptom.node.id))
    for seed in (node for node in seeds if node.kind == "seed"):
        with suppress(ReadError, Untraceable, *UNREADABLE):
            for candidate in _stories(tracer, seed, trail, seed.id in symptom.just_built):
                if (tried := symptom.tried([candidate]))[0].is_cured:
                    return tried
    return []


def _stories(tracer: Tracer, seed: Node, trail: Trail, is_fresh: bool) -> Iterator[Candidate]:
    table = tracer.models.table(seed)
    if not isinstance(table, Stored):
        return
    trail = trail.passing(Rows(table), None)
    if not is_fresh:
        yield Candidate(
            cause=Cause.OUTDATED_TABLE,
            category=Category.CONFIGURATION,
            origin=tracer.origin(table),
            trail=trail.saying(f"{seed.label} was not loaded since its file changed"),
            cure={table: seed_rows(tracer, seed, table)},
            cure_claim=f"with {seed.label} loaded again",
            ground=Ground.BROKEN_CONSTRAINT,
            next_step=f"Load {seed.label}: dbt-rca resume does it.",
        )
    if names := _respelled_columns(tracer, seed, table):
        why = f"dbt loaded {listed(names)} of {seed.label} as a number, which respells its codes"
        yield Candidate(
            cause=Cause.BAD_CONFIGURATION,
            category=Category.CONFIGURATION,
            origin=tracer.origin(table, column=names[0]),
            trail=trail.saying(why),
            cure={table: seed_rows(tracer, seed, table, as_text=names)},
            cure_claim=f"with {listed(names)} as the file has it",
            ground=Ground.BROKEN_CONSTRAINT,
            next_step=f"Make {listed(names)} text in the column_types of {seed.label},"
            f" then run dbt seed --full-refresh --select {seed.name}.",
        )


def _respelled_columns(tracer: Tracer, seed: Node, table: Stored) -> list[str]:
    """Only those that are whole codes, if there are any, since amounts end in zeros too."""
    _, *rows = filter(None, seed_lines(tracer.project, seed))
    names = [
        name
        for name, cells in zip(table.columns, zip(*rows, strict=False), strict=False)
        if is_type(tracer, table, name, exp.DataType.NUMERIC_TYPES)
        and any(_RESPELLED.fullmatch(cell.strip()) for cell in cells)
    ]
    return [n for n in names if is_type(tracer, table, n, exp.DataType.INTEGER_TYPES)] or names
