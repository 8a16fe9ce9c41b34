"""Keys that only seem to be missing: they are misspelled, rewritten, or no keys at all."""

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.lack import Lack, Orphans
from dbt_rca.diagnose.candidates.phrases import from_batches
from dbt_rca.diagnose.candidates.spelling import misspelled_side
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.sql.build import among, as_text, column, column_names
from dbt_rca.sql.columns import copies, lineage, plain_column
from dbt_rca.sql.relations import Select
from dbt_rca.sql.rows import Rows


def wrong_keys(lack: Lack, orphans: Orphans, trail: Trail) -> list[Candidate]:
    rules = (_misspelled, _rewritten, _another_key, _placeholder)
    return next(filter(None, (rule(lack, orphans, trail) for rule in rules)), [])


def _misspelled(lack: Lack, orphans: Orphans, trail: Trail) -> list[Candidate]:
    tracer, parent = lack.tracer, lack.parent
    is_suspect = len(lack.key) == 1 or (len(lack.key) == len(orphans.asked) and _is_mixed(lack))
    near = misspelled_side(tracer, parent, lack.key, lack.wanted) if is_suspect else None
    if near is None:
        return []
    if orphans.share > 0.5 and (rewritten := _held_before_rewriting(lack, orphans, trail)):
        return rewritten
    trail = trail.showing(near.evidence)
    why = f"{parent.label} has those keys with other letter case, spaces or leading zeros"
    if orphans.share > 0.5 and (join := orphans.blame_join(trail, why)):
        rival = "Or one side has changed its spelling, in its source or on the way."
        return _computed(orphans, trail.saying(why), near.part) or [
            join.or_else(rival, "Were the keys spelled alike when the test last passed?")
        ]
    if near.parent_rows is None:
        return orphans.blame_values(trail.saying(why), near.part)
    found = Candidate(
        cause=Cause.BAD_VALUE_IN_SOURCE,
        category=Category.DATA,
        origin=tracer.origin(parent, column=column_names(lack.key[near.part])[0]),
        trail=trail.saying(f"{why}{from_batches(tracer, near.parent_rows)}"),
        rows=near.parent_rows,
        cure=orphans.cure(tracer),
        next_step=f"Correct the keys in {parent.label}, or tidy them on both sides of the join.",
    )
    return [found]


def _another_key(lack: Lack, orphans: Orphans, trail: Trail) -> list[Candidate]:
    if orphans.share <= 0.5 or lack.facts["missing_keys"] == 1:
        return []
    why = f"{orphans.share:.0%} of the rows have no match, so the two sides are not the same key"
    join = orphans.blame_join(trail.forking(hints.BAD_ROWS), why)
    return _computed(orphans, trail) or ([join] if join else [])


def _computed(orphans: Orphans, trail: Trail, part: int = 0) -> list[Candidate]:
    """An expression that changes the keys on their way to the join."""
    return [f for f in orphans.blame_values(trail, part) if f.category is Category.LOGIC]


def _rewritten(lack: Lack, orphans: Orphans, trail: Trail) -> list[Candidate]:
    is_computed = len(lack.key) == 1 and not plain_column(lack.key[0])
    return _held_before_rewriting(lack, orphans, trail) if is_computed else []


def _held_before_rewriting(lack: Lack, orphans: Orphans, trail: Trail) -> list[Candidate]:
    """The source has the keys, and a model turns them into others."""
    tracer, parent, names = lack.tracer, lack.parent, column_names(*lack.key)
    if lack.rewriting is None or len(names) != 1 or len(lack.key) != 1:
        return []
    asked = Rows(lack.wanted).select({"k": as_text(column(lack.wanted.columns[0]))})
    answer = tracer.ask(Rows(parent, among([as_text(column(names[0]))], asked)).count())
    if not answer["n"]:
        return []
    trail = trail.showing(answer.evidence(f"Rows of {parent.label} with those keys as they came"))
    found = Candidate(
        cause=Cause.WRONG_EXPRESSION,
        category=Category.LOGIC,
        origin=lack.rewriting,
        trail=trail.saying(
            f"{parent.label} has those keys, but they become {tracer.show(lack.key[0])}"
        ),
        cure=orphans.cure(tracer),
        cure_claim="without the rows that refer to those keys",
        next_step=f"Compute {names[0]} of {parent.label} alike on both sides of the join.",
    )
    return [
        found.or_else(
            "Or the other side should compute its key in the same way.",
            "Which form of the key is the agreed one?",
        )
    ]


def computed_from_a_held_key(
    lack: Lack, orphans: Orphans, home: Rows, trail: Trail
) -> list[Candidate]:
    """The rows in `home` came with keys that the parent has, and a model turns them into others."""
    tracer, asking = lack.tracer, orphans.rows(lack.tracer)
    if asking is None or len(lack.key) != 1 or not plain_column(lack.key[0]):
        return []
    place, definition = (asking[0].relation, asking[1][0]), tracer.models.definition
    copied = copies(place, definition)
    names = [n for table, n in lineage(tracer.graph, place, definition) if table is home.relation]
    if len(names) != 1 or home.relation in dict(copied):
        return []
    held = Rows(lack.parent).select({"k": as_text(lack.key[0])})
    answer = tracer.ask(home.where(among([as_text(column(names[0]))], held)).count())
    step, name = copied[-1]
    if not answer["n"] or not isinstance(step, Select):
        return []
    value, model = step.outputs[name], tracer.name_of(step)
    claim = f"Those rows of {home.relation.label} whose {names[0]} is in {lack.parent.label}"
    why = f"they came with keys that it has, but {model} computes {name} as {tracer.show(value)}"
    found = Candidate(
        cause=Cause.WRONG_EXPRESSION,
        category=Category.LOGIC,
        origin=tracer.origin(step, value, name),
        trail=trail.showing(answer.evidence(claim)).saying(
            f"{lack.parent.label} lacks them; {why}"
        ),
        cure=orphans.cure(tracer),
        cure_claim="without the rows that refer to those keys",
        next_step=f"Correct the expression for {name} in {model}.",
    )
    return [
        found.or_else(
            f"Or that is meant, and {lack.parent.label} lacks the new keys.",
            f"Is {name} meant to differ from the source's?",
        )
    ]


def _placeholder(lack: Lack, orphans: Orphans, trail: Trail) -> list[Candidate]:
    if not (_is_out_of_sequence(lack) or _has_another_format(lack)):
        return []
    why = f"the keys are unlike any in {lack.parent.label}"
    return orphans.blame_values(trail.forking(hints.RIGHT_VALUES).saying(why))


def _is_out_of_sequence(lack: Lack) -> bool:
    """A key such as -1 or 99999, which no sequence of the parent's would reach."""
    if lack.ends is None:
        return False
    lowest, highest, low, high = lack.ends
    return highest <= 0 < low or lowest > high + 10 * max(high - low, 10)


def _has_another_format(lack: Lack) -> bool:
    """A blank, or `Germany` among codes such as `DE`. Names and other free text have no format."""
    if len(lack.key) != 1 or not lack.text_parts:
        return False
    asked = lack.asked_for(0)
    if not "".join(asked).strip():
        return True
    held = lack.held(0)
    formats = set(map(_format, held))
    is_code = len(set(map(len, held))) == 1 or all("9" in each for each in formats)
    is_uniform = len(set(held)) > 2 and len(formats) == 1
    return is_code and is_uniform and formats.isdisjoint(map(_format, asked))


def _is_mixed(lack: Lack) -> bool:
    """A sample shows a part in several formats, so it is worth reading the whole source."""
    values = ([*lack.asked_for(part), *lack.held(part)] for part in lack.text_parts)
    return any(len(set(map(_format, each))) > 1 for each in values)


def _format(key: str) -> frozenset[str]:
    """The kinds of character in it."""
    return frozenset(
        "9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in key
    )
