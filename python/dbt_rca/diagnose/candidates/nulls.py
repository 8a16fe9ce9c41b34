"""What makes an expression null."""

import re
from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.branches import branches_of, deciding
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.loads import is_ordinary
from dbt_rca.diagnose.candidates.phrases import some_values
from dbt_rca.diagnose.candidates.picking_windows import handed_on
from dbt_rca.diagnose.candidates.pivots import null_pivot, picked_by
from dbt_rca.diagnose.candidates.spelling import Oddity, oddity
from dbt_rca.diagnose.candidates.subqueries import looked_up
from dbt_rca.diagnose.candidates.unmatched import unmatched_join
from dbt_rca.diagnose.candidates.value_walk import ValueWalk
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Prevention
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import Expr, all_of, column, count_if, is_null, not_null, select
from dbt_rca.sql.flow import Flow
from dbt_rca.sql.relations import aggregates
from dbt_rca.sql.rows import Joined

# These can be null when no column is, or hide a null.
_DECIDING = (exp.Column, exp.Case, exp.If, exp.Coalesce, exp.TryCast, exp.Try, exp.Nullif)
_MISSPELT = {Oddity.GARBLED: "garbled values", Oddity.RESPELLED: "labels in another spelling"}
_OWN_ROWS = (*_DECIDING, exp.AggFunc, exp.Window, exp.Query)


def explain(walk: ValueWalk, joined: Joined, value: Expr) -> list[Candidate]:
    step, model = joined.step, walk.tracer.name_of(joined.step)
    if isinstance(value, exp.Column) and step.inputs_in(value):
        return _column(walk, joined, value)
    if isinstance(value, exp.Window | exp.Query):
        why = f"{model} takes {walk.columns[0]} from other rows, and finds none"
        onward = handed_on(walk, joined, value) or looked_up(walk, joined, value)
        return onward or [walk.lost_in(joined, why)]
    if not step.columns_in(value):
        if gone := _filled_in(walk, joined):
            return [gone]
        found = walk.blaming(joined, value, f"{model} sets {walk.columns[0]} to null")
        return [replace(found, cure={step: joined.without(walk.tracer.graph)})]
    if picked := picked_by(value):
        return null_pivot(walk, joined, *picked)
    if isinstance(value, exp.Coalesce | exp.Distinct) or value in aggregates(value):
        return walk.explain(joined, value.this or value.expressions[0])
    if aggregates(value):
        return _of_aggregates(walk, joined, value)
    if isinstance(value, exp.Case | exp.If):
        return _case(walk, joined, value)
    return _function(walk, joined, value)


def _filled_in(walk: ValueWalk, joined: Joined) -> Candidate | None:
    """Jinja looks at the source's columns, and writes a null for one that it does not find."""
    tracer, step, name = walk.tracer, joined.step, walk.columns[0]
    node, macros = tracer.node_of(step), tracer.project.macros
    if node is None:
        return None
    code = (node.raw_code, *(macros[one].code for one in node.macros if one in macros))
    driving = Flow(tracer.graph, step, tracer.models.definition).driving
    if len(driving) != 1 or not any("get_columns_in_relation" in text for text in code):
        return None
    [source] = driving
    if name in source.columns or re.search(
        rf"null\b[^,]*\bas\s+{re.escape(name)}\b", node.raw_code, re.I
    ):
        return None
    why = f"{source.label} has no column {name}, so {node.label} fills it with nulls"
    return Candidate(
        cause=Cause.SCHEMA_CHANGE,
        category=Category.DATA,
        origin=tracer.origin(source, column=name),
        trail=walk.trail.saying(why),
        next_step=f"Find out where {name} of {source.label} has gone, and map it in {node.label}.",
    ).or_else(f"Or {source.label} never had it.", f"Has {name} ever been filled?")


def _column(walk: ValueWalk, joined: Joined, value: exp.Column) -> list[Candidate]:
    item = joined.step.input(value.table)
    if not item.optional or item.relation is None:
        return walk.into(joined, item, [value.name])
    unmatched, matched = is_null(item.marker), not_null(item.marker)
    claim = f"Rows of {joined.step.label} with no match in {item.relation.label}, and with one"
    walk, sizes = walk.split(
        joined.where(exp.true(), item), claim, no_match=unmatched, matched_a_null=matched
    )
    findings = (
        unmatched_join(walk, joined.where(unmatched, item), item) if sizes["no_match"] else []
    )
    if sizes["matched_a_null"]:
        if not findings:
            walk = walk.on(
                walk.trail.clearing(
                    "a join with no match", f"every row found its {item.relation.label}"
                )
            )
        findings += walk.into(joined, item, [value.name])
    return findings


def _case(walk: ValueWalk, joined: Joined, case: exp.Case | exp.If) -> list[Candidate]:
    walk, taken = walk.by_branch(joined, case, "Null rows")
    findings: list[Candidate] = []
    for branch in taken:
        taking = joined.where(branch.taken)
        if branch.value is None:
            findings += unhandled(walk, taking, case, "no branch")
        elif branch.value == exp.null():
            findings += _made_by(walk, taking, case, Cause.BAD_VALUE_IN_SOURCE)
        else:
            findings += walk.explain(taking, branch.value)
    return findings


def unhandled(
    walk: ValueWalk, joined: Joined, case: exp.Case | exp.If, has: str
) -> list[Candidate]:
    """Rows that fall through a `case`: its input is null, or is a value that it does not know."""
    tracer, step = walk.tracer, joined.step
    read = step.columns_in(*deciding(case))
    if not read:
        return [
            walk.blaming(joined, case, f"the case in {tracer.name_of(step)} has {has} for any row")
        ]
    empty = all_of(*map(is_null, read))
    claim = f"Rows that take no branch, by whether {listed(c.name for c in read)} is null"
    walk, sizes = walk.split(joined, claim, input_is_null=empty, input_has_a_value=exp.not_(empty))
    findings = []
    if sizes["input_is_null"]:
        findings += walk.seeking(Cause.NULL_IN_SOURCE).explain(joined.where(empty), read[0])
    if sizes["input_has_a_value"]:
        falling = joined.where(exp.not_(empty))
        found = walk.blaming(falling, case, "", Cause.UNHANDLED_CASE)
        names = [c.name for c in read if c.table == read[0].table]
        item = step.input(read[0].table)
        rows = falling.rows_of(tracer.graph, item) if item.relation else None
        strange = oddity(tracer, falling, read, deciding(case))
        if strange in _MISSPELT:
            meets = f"meets {_MISSPELT[strange]}"
            why = f"the case for {walk.columns[0]} in {tracer.name_of(step)} {meets}"
            onward = walk.on(walk.trail.saying(why).forking(hints.RIGHT_VALUES))
            return findings + onward.seeking(Cause.BAD_VALUE_IN_SOURCE).explain(falling, read[0])
        values = f" {some_values(tracer, rows, names)}" if rows else ""
        model = tracer.name_of(step)
        why = f"the case for {walk.columns[0]} in {model} has {has} for {listed(names)}{values}"
        cure = tracer.graph.rewrite(step, _with_first_branch_as_else(step.body, case))
        is_new = not (rows and is_ordinary(tracer, rows, names))
        may_be_a_slip = is_new and strange is Oddity.NEW_LABEL
        new = f"the new {listed(names)} in {model}, or correct it in the source"
        findings.append(
            replace(
                found,
                trail=walk.trail.saying(why).forking(hints.BAD_ROWS, when=may_be_a_slip),
                rows=rows,
                columns=tuple(names),
                cure={step: cure},
                cure_claim="with a branch for those rows",
                rows_are_unusual=is_new,
                next_step=f"Add a branch for {new if is_new else f'those rows in {model}'}.",
                prevention=Prevention(node=step.node, test="not_null", column=walk.columns[0])
                if step.node and walk.is_null
                else None,
            )
        )
    return findings


def _with_first_branch_as_else(body: exp.Select, case: exp.Case | exp.If) -> exp.Select:
    mended = body.copy()
    for same in [node for node in mended.find_all(exp.Case, exp.If) if node == case]:
        first = branches_of(case)[0].value or exp.null()
        same.set("default" if isinstance(same, exp.Case) else "false", first.copy())
    return mended


def _of_aggregates(walk: ValueWalk, joined: Joined, value: Expr) -> list[Candidate]:
    """An expression over several aggregates, such as a ratio."""
    step, calls = joined.step, aggregates(value)
    groups = step.with_outputs({f"rca_null_{n}": is_null(call) for n, call in enumerate(calls)})
    flags = {f"rca_null_{n}": call for n, call in enumerate(calls)}
    if walk.rows.relation is step:
        counted = select(
            {name: count_if(column(name)) for name in flags}, groups, walk.rows.condition
        )
        answer = walk.tracer.ask(counted)
        if empty := [call for name, call in flags.items() if answer[name]]:
            return walk.explain(joined, empty[0])
    why = (
        f"{walk.tracer.name_of(step)} computes a null {walk.columns[0]} from totals that"
        " are not null"
    )
    return [walk.blaming(joined, value, why)]


def _function(walk: ValueWalk, joined: Joined, value: Expr) -> list[Candidate]:
    """Most functions are null when an argument is. If none is, this one made the null."""
    arguments = value.walk(prune=lambda node: node is not value and isinstance(node, _OWN_ROWS))
    parts = [
        p
        for p in arguments
        if p is not value and isinstance(p, _OWN_ROWS) and joined.step.columns_in(p)
    ]
    named = {f"argument_{n}_null": part for n, part in enumerate(dict.fromkeys(parts), 1)}
    if any(isinstance(part, exp.Window) for part in parts):
        return walk.explain(joined, next(part for part in parts if isinstance(part, exp.Window)))
    sound = all_of(*map(not_null, named.values()))
    claim = (
        "Null rows by the argument that is null:"
        f" {listed(map(walk.tracer.show, named.values()), 10)}"
    )
    walk, sizes = walk.split(
        joined, claim, none_null=sound, **{n: is_null(p) for n, p in named.items()}
    )
    findings: list[Candidate] = []
    explained: list[Expr] = []
    for name, part in named.items():
        if sizes[name]:
            findings += walk.explain(joined.where(all_of(*explained, is_null(part))), part)
            explained.append(not_null(part))
    if sizes["none_null"]:
        is_cast = isinstance(value, exp.TryCast | exp.Try) or bool(value.find(exp.Cast))
        cause = Cause.UNPARSABLE_VALUE if is_cast else Cause.BAD_VALUE_IN_SOURCE
        findings += _made_by(walk, joined.where(sound), value, cause)
    return findings


def _made_by(walk: ValueWalk, joined: Joined, value: Expr, cause: Cause) -> list[Candidate]:
    """The expression turns values into null. Either they are bad, or it is too strict."""
    tracer, step = walk.tracer, joined.step
    why = f"{tracer.show(value)} in {tracer.name_of(step)} turns values into null"
    suspect = replace(walk.blaming(joined, value, why), cure={step: joined.without(tracer.graph)})
    read = step.columns_in(value)
    if len(read) != 1:
        return [suspect]
    onward = replace(walk.seeking(cause), suspects=(*walk.suspects, suspect), trail=suspect.trail)
    findings = onward.into(joined, step.input(read[0].table), [read[0].name])
    if not isinstance(value, exp.JSONExtract | exp.JSONExtractScalar):
        return findings
    # It is the field inside the value that is null, or is not there.
    return [
        replace(found, cause=Cause.NULL_IN_SOURCE) if found.cause is cause else found
        for found in findings
    ]
