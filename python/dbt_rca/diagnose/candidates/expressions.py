"""Where in an expression a bad value first appears."""

from collections.abc import Mapping
from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.arithmetic import by_zero, wrapped_around
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.nulls import unhandled
from dbt_rca.diagnose.candidates.outliers import far_above_the_rest, odd_one_out, out_of_scale
from dbt_rca.diagnose.candidates.picking_windows import handed_on
from dbt_rca.diagnose.candidates.pivots import picked_by
from dbt_rca.diagnose.candidates.sides import likeliest_side
from dbt_rca.diagnose.candidates.subqueries import looked_up
from dbt_rca.diagnose.candidates.value_walk import ValueWalk
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.reading import QueryFailed
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import (
    Expr,
    all_of,
    as_text,
    column,
    count,
    count_if,
    fails,
    holds,
    is_null,
    not_null,
    substitute,
)
from dbt_rca.sql.relations import Select, aggregates, windows
from dbt_rca.sql.rows import Joined, Rows

_SHIFTS = (Cause.TIME_SHIFT, Cause.UNIT_CHANGE, Cause.SIGN_FLIP)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg, exp.Paren, exp.Round, exp.Abs)
_RARE = 0.1
_MOST_SIDES = 3
_PICKING = (exp.Min, exp.Max, exp.AnyValue, exp.First, exp.Last, exp.ArgMax, exp.ArgMin)


def explain(walk: ValueWalk, joined: Joined, value: Expr) -> list[Candidate]:
    step, model, name = joined.step, walk.tracer.name_of(joined.step), walk.columns[0]
    read = step.columns_in(value)
    if isinstance(value, exp.Column) and read:
        return walk.into(joined, step.input(value.table), [value.name], walk.about(value))
    if windows(value) or value.find(exp.Query):
        why = f"{model} computes {name} from other rows"
        onward = handed_on(walk, joined, value) or looked_up(walk, joined, value)
        return onward or _beside_other_rows(walk, joined, value) or [walk.lost_in(joined, why)]
    if aggregates(value):
        return _aggregate(walk, joined, value)
    if not read:
        found = walk.blaming(joined, value, f"{model} sets {name} to {walk.tracer.show(value)}")
        return [replace(found, cure={step: joined.without(walk.tracer.graph)})]
    if isinstance(value, exp.Coalesce):
        return _coalesce(walk, joined, value)
    if isinstance(value, exp.Case | exp.If):
        return _case(walk, joined, value)
    why = f"{model} computes {name} as {walk.tracer.show(value)}"
    if broken := by_zero(walk, joined, value) or wrapped_around(walk, joined, value):
        return broken
    if len(read) > 1:
        return _odd_operand(walk, joined, value, why)
    if not _only_passes_on(walk, joined, value, read[0]):
        walk = replace(
            walk,
            suspects=(*walk.suspects, walk.blaming(joined, value, f"{why}, from ordinary values")),
        )
    return walk.into(joined, step.input(read[0].table), [read[0].name], walk.about(value))


def among_several(walk: ValueWalk, joined: Joined, values: Mapping[str, Expr]) -> list[Candidate]:
    """The complaint compares columns. They are followed together for as long as they can be."""
    step = joined.step
    inputs = step.inputs_in(*values.values())
    plain = all(isinstance(value.unnest(), exp.Column) for value in values.values())
    if plain and len(inputs) == 1:
        complaint = walk.complaint and substitute(walk.complaint, values)
        return walk.into(
            joined, inputs[0], [c.name for c in step.columns_in(*values.values())], complaint
        )
    names = listed(values)
    outputs = walk.rows.relation is step and set(values) <= set(step.columns)
    candidates: list[Expr] = [column(name) for name in values] if outputs else list(values.values())
    usable = outputs or not any(aggregates(v) or windows(v) for v in candidates)
    odd = odd_one_out(walk.tracer, walk.rows if outputs else joined, candidates) if usable else None
    why = f"{names} disagree in {walk.tracer.name_of(step)}"
    may_be_shifted = plain and not (odd and odd.is_far)
    if may_be_shifted and (
        shifted := _shifted_side(walk.on(walk.trail.saying(why)), joined, values)
    ):
        return shifted
    if odd:
        name = list(values)[candidates.index(odd.value)]
        trail = walk.trail.showing(odd.evidence).forking(hints.ANOTHER_VALUE, when=not odd.is_far)
        narrowed = replace(
            walk,
            columns=(name,),
            complaint=None,
            stood_out=True,
            trail=trail.saying(
                f"{name} is out of its usual range, unlike what it is compared with"
            ),
        )
        return narrowed.explain(joined, values[name])
    if len(inputs) == 1 and not any(aggregates(v) or windows(v) for v in values.values()):
        read = [c.name for c in step.columns_in(*values.values())]
        return walk.on(walk.trail.forking(hints.ANOTHER_VALUE)).into(joined, inputs[0], read)
    for name, value in values.items() if not usable else ():
        side = replace(walk.on(walk.trail.saying(why)), columns=(name,), complaint=None)
        found = _aggregate(side, joined, value) if value in aggregates(value) else []
        if found and all(f.category is Category.DATA and not f.is_unexplained for f in found):
            return found
    guess = likeliest_side(walk, joined, list(values.values()), why)
    return [guess or walk.lost_in(joined, f"{why}, and nothing shows which is wrong")]


def _shifted_side(walk: ValueWalk, joined: Joined, values: Mapping[str, Expr]) -> list[Candidate]:
    """Any of them may be wrong. One whose whole batch has changed speaks for itself."""
    for name, value in values.items():
        side = replace(walk, columns=(name,), complaint=None, seeks_a_shift=True)
        if shifted := [found for found in side.explain(joined, value) if found.cause in _SHIFTS]:
            return shifted
    return []


def _coalesce(walk: ValueWalk, joined: Joined, value: exp.Coalesce) -> list[Candidate]:
    first, rest = value.this, value.expressions
    claim = f"Bad rows by whether {walk.tracer.show(first)} is null"
    walk, sizes = walk.split(joined, claim, has_a_value=not_null(first), is_null=is_null(first))
    findings = walk.explain(joined.where(not_null(first)), first) if sizes["has_a_value"] else []
    if sizes["is_null"] and rest:
        falling = joined.where(is_null(first))
        if joined.step.columns_in(*rest):
            others = exp.Coalesce(this=rest[0].copy(), expressions=[e.copy() for e in rest[1:]])
            return findings + walk.explain(falling, others if rest[1:] else rest[0])
        why = (
            f"{walk.tracer.name_of(joined.step)} puts {walk.tracer.show(rest[0])} in"
            " place of a null"
        )
        findings += (
            walk.on(walk.trail.saying(why)).seeking(Cause.NULL_IN_SOURCE).explain(falling, first)
        )
    return findings


def _case(walk: ValueWalk, joined: Joined, case: exp.Case | exp.If) -> list[Candidate]:
    walk, taken = walk.by_branch(joined, case, "Bad rows")
    findings: list[Candidate] = []
    for branch in taken:
        taking, value = joined.where(branch.taken), branch.value or exp.null()
        if joined.step.columns_in(value):
            findings += walk.explain(taking, value)
        elif branch.is_default:
            findings += unhandled(walk, taking, case, "only its else")
        else:
            why = (
                f"a branch in {walk.tracer.name_of(joined.step)} sets {walk.columns[0]}"
                f" to {walk.tracer.show(value)}"
            )
            findings.append(
                replace(
                    walk.blaming(taking, case, why),
                    cure={joined.step: taking.without(walk.tracer.graph)},
                )
            )
    return findings


def _aggregate(walk: ValueWalk, joined: Joined, value: Expr) -> list[Candidate]:
    """The whole group is behind an aggregate, so look for the rows that stand out in it."""
    step, name = joined.step, walk.columns[0]
    if picked := picked_by(value):
        joined, value = joined.where(picked[0]), picked[1]
    if isinstance(value, _PICKING) and (complaint := walk.about(value.this)):
        return walk.explain(joined.where(complaint), value.this)
    if isinstance(value, _PICKING) and walk.seeks_a_shift:
        return walk.explain(joined, value.this)
    summed = [call.this for call in aggregates(value) if not isinstance(call, exp.Count)]
    summed = [
        part
        for part in summed
        if step.columns_in(part) and not isinstance(part, exp.Distinct | exp.Order)
    ]
    odd = odd_one_out(walk.tracer, joined, summed) if summed else None
    if (odd is None or not odd.is_far) and len(summed) == 1:
        # Any total is smaller without its largest parts, so that proves nothing.
        odd = far_above_the_rest(walk.tracer, joined, summed[0])
        walk = walk.on(walk.trail.forking(hints.RIGHT_VALUES))
    if odd is None or not odd.is_far:
        computes = f"{walk.tracer.name_of(step)} computes {name}"
        if len(aggregates(value)) > 1 and _is_most_of_its_step(walk, step):
            why = f"{computes} as {walk.tracer.show(value)}, which is bad for most groups"
            return [walk.blaming(joined, value, why)]
        why = f"{computes} from rows of which none stands out"
        sides = [*aggregates(value), *step.columns_in(walk.complaint or exp.true())]
        return [likeliest_side(walk, joined, sides, why) or walk.lost_in(joined, why)]
    why = f"values far outside the usual range decide {name} in {walk.tracer.name_of(step)}"
    onward = replace(walk, complaint=None, trail=walk.trail.showing(odd.evidence).saying(why))
    return onward.explain(joined.where(odd.condition), odd.value)


def _is_most_of_its_step(walk: ValueWalk, step: Select) -> bool:
    if walk.rows.relation is not step:
        return False
    answer = walk.tracer.counts(bad=walk.rows.count(), all=Rows(step).count())
    return bool(answer["bad"] > max(answer["all"] / 2, 1))


def _operands(step: Select, value: Expr) -> list[Expr]:
    leaves = value.walk(prune=lambda node: not isinstance(node, _ARITHMETIC))
    return [n for n in leaves if not isinstance(n, _ARITHMETIC) and step.columns_in(n)]


def _beside_other_rows(walk: ValueWalk, joined: Joined, value: Expr) -> list[Candidate]:
    """An operand of the row itself may stand out, as in a share of a total or a change."""
    tracer, step = walk.tracer, joined.step
    own = [n for n in _operands(step, value) if not (windows(n) or n.find(exp.Query))]
    if not own or any(map(aggregates, own)):
        return []
    odd = odd_one_out(tracer, joined, own)
    odd = odd if odd and odd.is_far else out_of_scale(tracer, joined, own)
    if odd is None:
        return []
    why = (
        f"{tracer.name_of(step)} computes {walk.columns[0]} from {tracer.show(odd.value)},"
        " which is out of its usual range"
    )
    trail = walk.trail.showing(odd.evidence).saying(why)
    return replace(walk, complaint=None, trail=trail, stood_out=True).explain(joined, odd.value)


def _odd_operand(walk: ValueWalk, joined: Joined, value: Expr, why: str) -> list[Candidate]:
    tracer, step = walk.tracer, joined.step
    operands = _operands(step, value)
    compared = step.columns_in(value) if operands == [value] else operands
    odd = odd_one_out(tracer, joined, compared)
    if (odd is None or not odd.is_far) and value.find(exp.Mul, exp.Div):
        odd = out_of_scale(tracer, joined, compared) or odd
    suspect = walk.blaming(joined, value, f"{why}, and none of its inputs stands out")
    if odd is None or not odd.is_far:
        sides = {each.name: each for each in step.columns_in(value)[:_MOST_SIDES]}
        if shifted := _shifted_side(walk.on(walk.trail.saying(why)), joined, sides):
            return shifted
    if odd is None:
        answer = tracer.counts(bad=joined.select({"n": count()}), all=step.joined({"n": count()}))
        if answer["bad"] >= answer["all"] * _RARE:
            return [suspect]
        if len(inputs := step.inputs_in(value)) > 1:
            lost = replace(walk.lost_in(joined, suspect.trail.because[-1]), origin=suspect.origin)
            return [likeliest_side(walk, joined, compared, suspect.trail.because[-1]) or lost]
        # Values that are each ordinary may still not fit together.
        trail = walk.trail.saying(why).forking(hints.RIGHT_VALUES)
        together = replace(walk, trail=trail, suspects=(*walk.suspects, suspect))
        read = [each.name for each in step.columns_in(value)]
        return together.into(joined, inputs[0], read, walk.about(value))
    trail = walk.trail.showing(odd.evidence).forking(hints.ANOTHER_VALUE, when=not odd.is_far)
    trail = trail.saying(f"{why}, and {tracer.show(odd.value)} is out of its usual range")
    suspects = walk.suspects if odd.is_far else (*walk.suspects, suspect)
    onward = replace(walk, complaint=None, trail=trail, suspects=suspects, stood_out=True)
    return onward.explain(joined, odd.value)


def _only_passes_on(walk: ValueWalk, joined: Joined, value: Expr, source: exp.Column) -> bool:
    """The bad values were there before the expression: unchanged, or just as bad."""
    complaint, bad = walk.about(source), holds(joined.condition)
    checks = {"changed": count_if(all_of(bad, fails(as_text(value).eq(as_text(source)))))}
    tries = [checks]
    if complaint is not None and joined.step.group_keys is None and not joined.step.picks_rows:
        differs = exp.NEQ(this=holds(complaint), expression=holds(walk.about(value) or complaint))
        tries.insert(0, checks | {"judged_differently": count_if(differs)})
    for measures in tries:
        try:
            answer = walk.tracer.ask(
                Joined(joined.step, exp.true(), joined.marked).select(measures)
            )
        except QueryFailed:
            continue  # The complaint does not fit the input's type.
        return not all(answer.records[0].values())
    return False
