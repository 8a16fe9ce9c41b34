"""Finds the change behind an error, by putting the earlier SQL back in its place."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from dbt_rca.diagnose.changes import changes_in
from dbt_rca.diagnose.errors.failure import Failure
from dbt_rca.diagnose.errors.places import mentions
from dbt_rca.diagnose.errors.probes import Probe
from dbt_rca.diagnose.judge import Ground, Trial
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.domain.changes import Change, ChangeKind
from dbt_rca.domain.incident import Evidence, RuledOut
from dbt_rca.domain.project import Node
from dbt_rca.domain.run import Outcome


class Blame(Struct, frozen=True, kw_only=True):
    change: Change | None = None
    """The newest change that either cures the error or touches the name that it is about."""
    cure: Evidence | None = None
    """The query which shows that the earlier SQL is accepted."""
    ruled_out: tuple[RuledOut, ...] = ()
    untested: bool = False
    """Some change could be neither blamed nor ruled out."""

    @property
    def because(self) -> tuple[str, ...]:
        cured = ", and the SQL from before that runs" if self.cure else ""
        return (self.change.summary + cured,) if self.change else ()

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        return (self.cure,) if self.cure else ()

    @property
    def trial(self) -> Trial:
        """A cure is only looked for once today's SQL has been refused."""
        if self.cure is None:
            return Trial()
        return Trial(ground=Ground.EARLIER_STATE, reproduces=True, ends_it=True)

    @property
    def commit(self) -> str | None:
        return self.change.commit if self.change else None


def blame(
    failure: Failure, path: Sequence[Node], touches: Callable[[Change], bool], word: str = ""
) -> Blame:
    """`path` runs from the failed node up through the nodes that might have changed."""
    scene = failure.scene

    def is_relevant(change: Change) -> bool:
        """Git's history is long, so only commits that have to do with the error are replayed."""
        lines = "\n".join(change.added + change.removed)
        return is_new(scene, change) or not (word and lines) or mentions(lines, word)

    ruled_out: list[RuledOut] = []
    untested, reloaded = False, None
    for change in changes_in(scene, [node.id for node in path], is_relevant):
        if change.kind is ChangeKind.SEED:
            reloaded = reloaded or (change if is_latest(scene, change) else None)
            continue
        if change.kind is ChangeKind.SOURCE_SCHEMA:
            untested |= not change.removed
            continue
        replay = _replay(failure, path, change)
        if replay and not replay.error:
            cure = replay.evidence("The engine accepts the SQL from before the change")
            return Blame(change=change, cure=cure, ruled_out=tuple(ruled_out))
        fails_alike = failure.is_like(replay)
        if touches(change) and not (fails_alike and change.node == failure.node.id):
            return Blame(change=change, ruled_out=tuple(ruled_out))
        if fails_alike:
            reason = "the SQL from before it fails in the same way"
            ruled_out.append(RuledOut(hypothesis=change.summary, because=reason))
        untested |= not fails_alike
    return Blame(change=reloaded, ruled_out=tuple(ruled_out), untested=untested)


def latest_change(failure: Failure, path: Sequence[Node], word: str) -> Change | None:
    """For errors that no query can replay: one that has the word, else any to the first node."""
    scene = replace(failure.scene, compiler=None)

    def is_relevant(change: Change) -> bool:
        return is_latest(scene, change) and not scene.project.nodes[change.node].is_input

    changes = changes_in(scene, [node.id for node in path], is_relevant)
    naming = (each for each in changes if mentions("\n".join(each.added + each.removed), word))
    return next(naming, None) or next((each for each in changes if each.node == path[0].id), None)


def is_new(scene: RunContext, change: Change) -> bool:
    """It came after the last good run or, when there is none, is not yet committed."""
    return scene.last_good is not None or change.commit is None


def is_latest(scene: RunContext, change: Change) -> bool:
    """It is new, or at least the latest commit."""
    return is_new(scene, change) or change.commit == scene.run.commit


def ran_before(failure: Failure) -> bool:
    """The node was built, or evaluated, in the last good run."""
    good = failure.scene.last_good
    results = good.run.results if good else ()
    worked = (Outcome.OK, Outcome.WARNED)
    built = failure.result.node if failure.is_inlined else failure.node.id
    return any(each.node == built and each.outcome in worked for each in results)


def _replay(failure: Failure, path: Sequence[Node], change: Change) -> Probe | None:
    probes = failure.probes
    today = probes.plan(probes.sql_of(failure.node)) if change.earlier_sql else None
    if today is None or not today.error:  # Then passing would say nothing.
        return None
    return probes.plan(_before(failure, path, change))


def retyping_change(failure: Failure, name: str) -> Change | None:
    """A recent one in a model further up, before which the column came out in another type."""
    scene, probes, project = failure.scene, failure.probes, failure.scene.project
    above = [each for each in project.ancestors(failure.node.id) if each in project.nodes]
    today = probes.type_in(probes.sql_of(failure.node), name)
    for change in changes_in(scene, above, partial(is_latest, scene)) if today else ():
        below, path = {change.node, *project.descendants(change.node)}, [failure.node]
        while path[-1].id != change.node:
            path.append(project.nodes[next(p for p in project.parents(path[-1].id) if p in below)])
        if probes.type_in(_before(failure, path, change), name) not in (today, None, ""):
            return change
    return None


def _before(failure: Failure, path: Sequence[Node], change: Change) -> str | None:
    """The SQL of the first node, reading the earlier SQL of the changed one."""
    probes, sql = failure.probes, change.earlier_sql
    place = [node.id for node in path].index(change.node)
    for reader, read in reversed(list(pairwise(path[: place + 1]))):
        sql = probes.swapped(probes.sql_of(reader), read, sql)
    return sql
