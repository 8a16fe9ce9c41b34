"""The rows behind a statement that the engine gave up on."""

import re
from collections.abc import Sequence
from contextlib import suppress

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.duplicates import Duplicates
from dbt_rca.diagnose.candidates.failures import Failures
from dbt_rca.diagnose.candidates.operations import computed_by, offending_rows
from dbt_rca.diagnose.candidates.subqueries import lookups_in
from dbt_rca.diagnose.candidates.symptom import Symptom
from dbt_rca.diagnose.errors.places import mentions
from dbt_rca.diagnose.snapshots import current_versions, snapshot_fault
from dbt_rca.diagnose.starts.checks import repeated_keys
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import QueryFailed
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import (
    any_of,
    column,
    column_names,
    is_null,
)
from dbt_rca.sql.conditions import spelled
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Relation, Select
from dbt_rca.sql.rows import Joined, Rows, repeated
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.replay import Status

ROW_CAUSES = (
    Cause.UNPARSABLE_VALUE,
    Cause.DIVISION_BY_ZERO,
    Cause.DUPLICATE_IN_SOURCE,
    Cause.CONSTRAINT_VIOLATION,
)


def rows_behind_error(
    tracer: Tracer, node: Node, cause: Cause, message: str
) -> tuple[Symptom, list[Candidate]]:
    defined = tracer.models.defined_by(node)
    if cause is Cause.DUPLICATE_IN_SOURCE and "subquery" in message.lower():
        return Symptom(tracer, node, defined, Status.ERROR), _found_twice(tracer, defined)
    if cause is Cause.DUPLICATE_IN_SOURCE:
        key = [name for part in node.unique_key if (name := spelled(part, defined.columns))]
        symptom, findings = _repeated(tracer, node, defined, key)
        if findings or node.kind != "snapshot":
            return symptom, findings
        twice = repeated_keys(tracer, node, current_versions(tracer, node), key)
        return Symptom(tracer, node, twice), snapshot_fault(tracer, node, Trail())
    if cause is Cause.CONSTRAINT_VIOLATION:
        return _broken_constraint(tracer, node, defined, message)
    findings = offending_rows(tracer, defined, cause, message)
    return Symptom(tracer, node, defined, Status.ERROR), findings


def _found_twice(tracer: Tracer, defined: Relation) -> list[Candidate]:
    """By a subquery that may only find one row."""
    steps = (step for step in computed_by(tracer, defined) if isinstance(step, Select))
    for step in steps:
        for lookup in (one for one in lookups_in(tracer.graph, step) if one.needs_one_row):
            asked = lookup.asked_by(Joined(step, exp.true()))
            rows, names = repeated(tracer.graph, asked, lookup.key), column_names(*lookup.key)
            why = f"{tracer.name_of(step)} looks up one row by {listed(names)}, and finds several"
            trail = Trail().saying(why)
            twice = Duplicates(
                tracer=tracer, rows=rows, key=lookup.key, trail=trail, is_lookup=True
            )
            with suppress(QueryFailed):
                if tracer.ask(twice.size())["n"]:
                    return twice.follow()
    return []


def _broken_constraint(
    tracer: Tracer, node: Node, defined: Relation, message: str
) -> tuple[Symptom, list[Candidate]]:
    """Not-null and unique constraints are tests by another name. The error names their columns."""
    before_values = message.lower().partition("failing row")[0].partition("compiled code")[0]
    words = set(re.findall(r"\w+", before_values))
    named = [name for name in defined.columns if mentions(before_values, name)]
    if "null" not in words:
        return _repeated(tracer, node, defined, named if {"unique", "duplicate"} & words else [])
    nulls = Rows(defined, any_of(*(is_null(column(name)) for name in named)))
    failing = tracer.models.derive(node, nulls.select())
    found = Failures(tracer=tracer, rows=Rows(failing), trail=Trail()).follow() if named else []
    return Symptom(tracer, node, failing), found


def _repeated(
    tracer: Tracer, node: Node, defined: Relation, names: Sequence[str]
) -> tuple[Symptom, list[Candidate]]:
    if not names:
        raise Untraceable(f"the key of {node.label} is not known")
    key = tuple(map(column, names))
    symptom = Symptom(tracer, node, repeated_keys(tracer, node, Rows(defined), names))
    trail = Trail().saying(f"the input of {node.label} has several rows for one {listed(names)}")
    rows = repeated(tracer.graph, Rows(defined), key)
    twice = Duplicates(tracer=tracer, rows=rows, key=key, trail=trail)
    return symptom, twice.follow() if tracer.ask(twice.size())["n"] else []
