"""Rows that arrived more than once."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.finer_rows import at_its_grain
from dbt_rca.diagnose.candidates.grain import is_declared_unique, version_columns
from dbt_rca.diagnose.candidates.phrases import batch_named, loaded, some_values
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Evidence, Prevention
from dbt_rca.domain.wording import counted, listed
from dbt_rca.sql.build import (
    Expr,
    choice,
    column,
    column_names,
    count,
    count_distinct,
    count_if,
    fails,
    greatest,
    least,
    row_key,
    select,
)
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows, repeated
from dbt_rca.sql.variants import one_per_key
from dbt_rca.trace.refs import MOST_REFS, bookkeeping, is_own_key, loading_of, refs_of
from dbt_rca.trace.tracer import Tracer, groups_of

_COMPARED_COLUMNS = 60
_KEYS_NAMED = 3
_NAMES_A_ROW = re.compile(r"(^|_)(id|key|no|number|seq|version|on|date)$")
_MARKS_A_CHANGE = re.compile(r"updated|modified|changed|modstamp|(^|_)(version|revision|lsn)($|_)")


@dataclass(frozen=True)
class _Copies:
    keys: int
    most: int
    conflicting: int
    across_batches: int
    single_keys: int
    differing: Sequence[str]
    evidence: Evidence

    @property
    def are_versions(self) -> bool:
        """Each says that it was changed later than another, as in a log of changes."""
        is_marked = any(_MARKS_A_CHANGE.search(name.lower()) for name in self.differing)
        return is_marked and self.mostly_differ

    @property
    def mostly_differ(self) -> bool:
        return self.conflicting * 2 > self.keys > _KEYS_NAMED

    @property
    def likeness(self) -> str:
        columns = listed(self.differing) or "other columns"
        if self.conflicting in (0, self.keys):
            return f"the copies differ in {columns}" if self.conflicting else "the copies are exact"
        exact = counted(self.keys - self.conflicting, "is an exact copy", "are exact copies")
        return f"{exact}, {counted(self.conflicting, 'differs', 'differ')} in {columns}"


def arrived_twice(
    tracer: Tracer,
    rows: Rows,
    key: Sequence[Expr],
    trail: Trail,
    is_lookup: bool,
    suspects: tuple[Candidate, Candidate] | None = None,
) -> Candidate:
    """`suspects` are at fault instead: if the table has a finer grain, and if it has versions."""
    suspect, reader = suspects or (None, None)
    table, names = rows.relation, column_names(*key)
    copies, loading = _compare(tracer, rows, key), loading_of(tracer, table)
    if suspect and (shown := _finer_grain(tracer, rows, key, copies)):
        why = (
            f"{table.label} has several rows for most values of {listed(names)},"
            f" which differ in {listed(copies.differing, 5)}"
        )
        return at_its_grain(suspect, trail.showing(copies.evidence, shown), why)
    rows = repeated(tracer.graph, rows, key) if copies.single_keys else rows
    if reader and reader.cure and (kept := _kept_versions(tracer, rows, key, copies)):
        found = replace(at_its_grain(reader, trail.showing(copies.evidence), kept), rows=rows)
        return found.or_else(
            f"Or {table.label} must not send those rows twice.",
            f"May {table.label} hold several versions of one {listed(names)}?",
        )
    refs = refs_of(tracer, rows, names)[0]
    batches = list(dict.fromkeys(batch_named(ref, loading) for ref in refs if loading.places))
    spelled = [table.spell(name) for name in names]
    which = f"{copies.keys:,} values of {listed(spelled)}" if names else "its row"
    if names and copies.keys <= _KEYS_NAMED:
        which = f"{' / '.join(spelled)} {some_values(tracer, rows, names)}"
    times = "twice" if copies.most == 2 else f"up to {copies.most:,} times"
    held = f"{table.label} holds {which} {times}"
    # References by key may all be of the newest batch, where there are too many to list.
    has_others = len(batches) > 1 or len(refs) == MOST_REFS
    trail, resent = trail.showing(copies.evidence), bool(copies.across_batches) and has_others
    newest_has_all = resent and refs[0].rows >= copies.keys
    if newest_has_all and refs[0].last_seen and refs[0].last_seen != refs[1].last_seen:
        again = f"{batches[0]}{loaded(refs[0], loading)} repeats keys from {listed(batches[1:], 3)}"
        trail = trail.saying(held).saying(f"{again}; {copies.likeness}")
    else:
        place = f", in {listed(batches, 4)}" if batches else ""
        trail = trail.saying(f"{held}{place}; {copies.likeness}")
    has_new_ids = any(is_own_key(name, table.label) for name in copies.differing)
    resent = resent and not (has_new_ids and copies.keys <= _KEYS_NAMED)
    cause = Cause.REDELIVERED_BATCH if resent else Cause.DUPLICATE_IN_SOURCE
    keep = f"keep {'the newest' if copies.conflicting and loading.time else 'one'} row for each key"
    remove = "the batch that came again" if resent and not is_lookup else "the extra rows"
    is_a_habit = resent and refs[0].rows * 2 < copies.keys and copies.mostly_differ
    is_a_log = (copies.are_versions or is_a_habit) and not is_declared_unique(tracer, table, key)
    no_dedup = f"Or {table.label} keeps every version of a row, and a model must pick the newest."
    advice = f"Remove {remove} from {table.label}, or {keep} when you stage it."
    if copies.conflicting and version_columns(copies.differing):
        advice = f"End the earlier version of each key in {table.label} where the next one begins."
    log = structs.replace(hints.ALWAYS_SO, story=no_dedup)
    # Where earlier loads restated keys too, no rule of theirs is broken.
    is_an_old_habit = is_a_log and len(batches) > 2 and not newest_has_all
    if is_lookup and not is_an_old_habit and _may_be_its_grain(tracer, rows, key, copies):
        trail = trail.forking(hints.ITS_GRAIN)
    elif has_new_ids and not (is_lookup or resent or _is_its_key(tracer, table, key)):
        others = [name for name in copies.differing if not is_own_key(name, table.label)]
        if reader and all(map(_is_a_reference, spelled)) and any(map(_is_a_reference, others)):
            why = f"{held}, and each is a thing of its own: {copies.likeness}"
            found = replace(at_its_grain(reader, trail, why), rows=rows)
            return replace(found, trail=found.trail.forking(hints.BAD_ROWS))
        trail = trail.forking(hints.THINGS_OF_THEIR_OWN, when=bool(others))
    return Candidate(
        cause=Cause.DUPLICATE_LOOKUP_ROW if is_lookup else cause,
        category=Category.DATA,
        origin=tracer.origin(table, column=names[0] if len(names) == 1 else None),
        trail=trail.forking(log, when=is_an_old_habit),
        rows=rows,
        columns=tuple(names),
        named_by=tuple(names),
        are_copies=not copies.conflicting or _is_its_key(tracer, table, key),
        cure={table: one_per_key(tracer.graph, rows, key)},
        cure_claim=f"with one {table.label} row for each key",
        if_always_so=log if is_a_log else None,
        began=refs[0].last_seen if refs else None,
        prevention=_unique_test(table.node, names),
        next_step=advice,
    )


def _kept_versions(tracer: Tracer, rows: Rows, key: Sequence[Expr], copies: _Copies) -> str | None:
    """Rows that say they are changes are valid, as are repeats like those that the SQL takes."""
    table = rows.relation
    if copies.conflicting < copies.keys or is_declared_unique(tracer, table, key):
        return None
    marks = [name for name in copies.differing if _MARKS_A_CHANGE.search(name.lower())]
    differ = f"differ in {listed(copies.differing, 5)}"
    if marks and len(copies.differing) > len(marks):
        return f"{table.label} sends a row again when it changes, and these {differ}"
    others = repeated(
        tracer.graph, Rows(table, fails(keyed(key, rows.keys(tracer.graph, key)))), key
    )
    if tracer.count(others) and _compare(tracer, others, key).mostly_differ:
        return f"{table.label} has several rows for other keys too, and these {differ}"
    return None


def _is_a_reference(name: str) -> bool:
    return _in_words(name).endswith(("_id", "_key"))


def _in_words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _is_its_key(tracer: Tracer, table: Relation, key: Sequence[Expr]) -> bool:
    is_named = any(is_own_key(name, table.label) for name in column_names(*key))
    return is_named or is_declared_unique(tracer, table, key)


def _may_be_its_grain(tracer: Tracer, rows: Rows, key: Sequence[Expr], copies: _Copies) -> bool:
    """Nothing says that the key is unique, and the rows differ in what could name or date them."""
    if _is_its_key(tracer, rows.relation, key) or version_columns(copies.differing):
        return False
    return any(_NAMES_A_ROW.search(_in_words(name)) for name in copies.differing)


def _finer_grain(
    tracer: Tracer, rows: Rows, key: Sequence[Expr], copies: _Copies
) -> Evidence | None:
    """Most keys have several rows, and they are neither copies nor one load that came again."""
    table = rows.relation
    sent_again = copies.most == 2 and copies.across_batches * 2 > copies.keys
    is_named = any(is_own_key(name, table.label) for name in column_names(*key))
    if (
        copies.keys <= _KEYS_NAMED
        or copies.conflicting * 2 <= copies.keys
        or sent_again
        or is_named
    ):
        return None
    answer = tracer.ask(Rows(table).select({"keys": count_distinct(row_key(key))}))
    return (
        answer.evidence(f"All keys of {table.label}") if copies.keys * 2 > answer["keys"] else None
    )


def _compare(tracer: Tracer, rows: Rows, key: Sequence[Expr]) -> _Copies:
    table = rows.relation
    skipped = {*bookkeeping(tracer, table), *column_names(*key)}
    content = [name for name in table.columns if name not in skipped]
    compared = {f"column_{n}": name for n, name in enumerate(content[:_COMPARED_COLUMNS], 1)}
    each_key = {
        "copies": count(),
        "versions": _one_or_two(map(column, content)),
        "batches": _one_or_two(loading_of(tracer, table).places.values()),
        **{alias: _one_or_two([column(name)]) for alias, name in compared.items()},
    }
    totals = {
        "keys": count_if(column("copies") > 1),
        "most_copies": greatest(column("copies")),
        "conflicting": count_if(column("versions") > 1),
        "across_batches": count_if(column("batches") > 1),
    }
    by_column = {alias: count_if(column(alias) > 1) for alias in compared}
    single = {"single_keys": count_if(column("copies").eq(1))}
    answer = tracer.ask(select(totals | by_column | single, groups_of(rows, key, each_key)))
    differing = {table.spell(name): answer[at] for at, name in compared.items() if answer[at]}
    shown = {name: answer[name] for name in totals}
    shown |= {f"differ in {name}": keys for name, keys in differing.items()}
    evidence = answer.evidence(f"How the copies in {table.label} differ", [shown])
    keys, most, conflicting, across_batches, singles = (answer[name] for name in totals | single)
    return _Copies(keys, most, conflicting, across_batches, singles, list(differing), evidence)


def _one_or_two(values: Iterable[Expr]) -> Expr:
    """Whether a group's rows differ. A distinct count would keep a set for each group."""
    key = row_key(values)
    return choice([(least(key).eq(greatest(key)), 1)], 2)


def _unique_test(node: str | None, key: Sequence[str]) -> Prevention | None:
    if node is None or not key:
        return None
    if len(key) == 1:
        return Prevention(node=node, test="unique", column=key[0])
    return Prevention(node=node, test="dbt_rca.duplicates", arguments={"key": list(key)})
