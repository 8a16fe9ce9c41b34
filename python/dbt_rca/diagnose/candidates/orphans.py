"""Keys that their source lacks too. Are they missing there, or wrong where they are used?"""

from dataclasses import replace

from msgspec import structs
from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Rival, Trail
from dbt_rca.diagnose.candidates.lack import Lack, Orphans
from dbt_rca.diagnose.candidates.loads import is_confined, is_ordinary
from dbt_rca.diagnose.candidates.phrases import from_batches, some_values
from dbt_rca.diagnose.candidates.wrong_keys import computed_from_a_held_key, wrong_keys
from dbt_rca.diagnose.prevention import max_age_below
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Alternative, Prevention
from dbt_rca.domain.wording import counted, listed, utc
from dbt_rca.sql.build import column_names, greatest, least
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.homes import homes_of
from dbt_rca.trace.refs import loading_of, refs_of
from dbt_rca.trace.values import as_utc


def never_arrived(lack: Lack, orphans: Orphans | None, trail: Trail) -> list[Candidate]:
    tracer, parent = lack.tracer, lack.parent
    trail = trail.showing(lack.evidence)
    keys = counted(lack.facts["missing_keys"], "key")
    missing = f"{parent.label} never got, or has lost, {keys}"
    found = Candidate(
        cause=Cause.MISSING_PARENT if orphans else Cause.MISSING_DATA,
        category=Category.DATA,
        origin=tracer.origin(parent, column=next(iter(column_names(*lack.key)), None)),
        trail=trail.saying(missing),
        next_step=f"Load the missing rows of {parent.label}. If they do not exist,"
        " correct the rows that refer to them.",
    )
    if orphans is None:
        return [found]
    if lack.facts["rows_in_source"] and (instead := wrong_keys(lack, orphans, trail)):
        return instead
    if (referring := orphans.rows(tracer)) is None:
        return [found]
    rows, columns = referring
    home = next(iter(homes_of(tracer, rows, columns)), None)
    if not (home and refs_of(tracer, home)[0]) and (kept := _only_in_a_table(orphans, trail)):
        return kept
    if home and (computed := computed_from_a_held_key(lack, orphans, home, trail)):
        return computed
    asking = f" that {home.relation.label} uses{from_batches(tracer, home)}" if home else ""
    found = replace(
        found,
        trail=trail.saying(f"{missing} ({some_values(tracer, rows, columns)}){asking}"),
        rows=rows,
        columns=tuple(columns),
        cure=orphans.cure(tracer),
        cure_claim="without the rows that refer to those keys",
    )
    if orphans.share > 0.5 and lack.facts["rows_in_source"] and is_ordinary(tracer, rows, columns):
        rival = (
            f"Or {listed(columns)} is another key: {orphans.share:.0%} of the rows have no match."
        )
        found = replace(found, if_always_so=structs.replace(hints.ALWAYS_SO, story=rival))
    if any(part.find(exp.Left, exp.Right, exp.Substring, exp.SplitPart) for part in orphans.asked):
        found = replace(found, trail=found.trail.forking(hints.ANOTHER_FORM))
    found = (home and _late(lack, home, found)) or found
    return [_unless_mistyped(lack, home, found) if home else found]


def _unless_mistyped(lack: Lack, asking: Rows, found: Candidate) -> Candidate:
    """A wrong key is one that earlier loads never used, with no place in the parent's count."""
    is_due = lack.ends is not None and lack.ends[2] < lack.ends[0] <= lack.ends[3] + 1
    if lack.facts["missing_keys"] > 1 or is_due or lack.key[1:]:
        return found
    if lack.tracer.count(asking) > 1 and not is_confined(lack.tracer, asking):
        return found
    told = Alternative(
        story=f"Or that key is wrong in {asking.relation.label}.",
        settled_by=f"Does the system behind {lack.parent.label} know that key?",
        cause=Cause.BAD_VALUE_IN_SOURCE,
        category=Category.DATA,
        origin=lack.tracer.origin(asking.relation),
    )
    return found.against(Rival(told))


def _only_in_a_table(orphans: Orphans, trail: Trail) -> list[Candidate]:
    """No source holds the rows that ask. A table may have kept them from before."""
    start = replace(trail, because=trail.because[:1], ruled_out=(), tables=())
    return [found for found in orphans.blame_values(start) if found.cause is Cause.OUTDATED_TABLE]


def _late(lack: Lack, asking: Rows, found: Candidate) -> Candidate | None:
    tracer, parent = lack.tracer, lack.parent
    asked_at = loading_of(tracer, asking.relation).time
    if lack.loaded is None or asked_at is None or parent.node is None:
        return None
    last_loaded = as_utc(lack.facts["last_loaded"])
    asked = tracer.ask(asking.select({"t": least(asked_at), "last": greatest(asked_at)}))
    first_asked, last_asked = as_utc(asked["t"]), as_utc(asked["last"])
    is_a_gap = lack.ends is not None and lack.ends[0] <= lack.ends[3]
    if last_loaded is None or first_asked is None or last_loaded >= first_asked or is_a_gap:
        return None
    why = f"{parent.label} was last loaded {utc(last_loaded)}, before the rows that refer to them"
    max_age = max_age_below((last_asked or first_asked) - last_loaded)
    arguments = {"timestamp_column": column_names(lack.loaded)[0], "max_age": max_age}
    return replace(
        found,
        cause=Cause.LATE_DATA,
        trail=found.trail.saying(why),
        prevention=Prevention(node=parent.node, test="dbt_rca.freshness", arguments=arguments),
        next_step=f"Find out why the load of {parent.label} is late, and run it.",
    )
