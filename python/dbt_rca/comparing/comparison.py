"""The whole comparison: models, tests, and the failures that would end."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from msgspec.structs import replace

from dbt_rca.comparing.showing import Masker
from dbt_rca.comparing.tests import Tests
from dbt_rca.comparing.versions import Versions
from dbt_rca.comparing.walk import NO_ANSWER, Walk
from dbt_rca.domain.diff import Diff, MendedIncident, ModelDiff, ModelStatus
from dbt_rca.domain.history import Episode
from dbt_rca.domain.wording import listed
from dbt_rca.impact.blast import exposures_of

_RED = ("warn", "fail", "error", "skipped")


def compare(
    both: Versions,
    incidents: Iterable[Episode] = (),
    progress: Callable[[str], None] = lambda _: None,
) -> Diff:
    chosen = both.head.side.compiled.selected
    wanted = None if chosen is None else chosen | (_removed(both) & _chosen_in_base(both))
    walk = Walk(both, progress)
    walk.run(wanted)
    progress("Replaying the tests")
    tests = Tests(walk)
    tests.run(wanted)
    mended = {one.incident.id: one.incident.statement for one in incidents if _mends(tests, one)}
    notes = tuple(_notes(both))
    masker = Masker(both)
    models = (
        _with_exposures(both, masker.shown(outcome))
        for node_id, outcome in walk.outcomes.items()
        if wanted is None or node_id in wanted or outcome.diff.error
    )
    return Diff(
        models=tuple(models),
        tests=tuple(tests.differing),
        unknown_tests=tuple(tests.unknown),
        mends=tuple(mended),
        mended=tuple(MendedIncident(id=key, statement=text) for key, text in mended.items()),
        notes=notes,
    )


def _removed(both: Versions) -> set[str]:
    return both.base.project.nodes.keys() - both.head.project.nodes.keys()


def _chosen_in_base(both: Versions) -> set[str]:
    return both.base.side.compiled.selected or set()


def _mends(tests: Tests, episode: Episode) -> bool:
    """Something that it broke is red in the base, and all of it is green with the change."""
    walk, both = tests.walk, tests.walk.both
    failing: Collection[str] = episode.failing or episode.incident.symptoms
    ending = {one.node for one in tests.differing if one.before in _RED and one.after == "pass"}
    ending |= {node_id for node_id, outcome in walk.outcomes.items() if outcome.base_fails}
    if ending.isdisjoint(failing):
        return False
    for node_id in (each for each in failing if each not in ending):
        above = both.reached.intersection(both.head.project.parents(node_id))
        if not above <= walk.outcomes.keys():  # Outside the selection.
            return False
        if node_id.startswith("test."):
            with suppress(*NO_ANSWER):
                if tests.result(both.head, node_id).status in ("pass", None):
                    continue
            return False
        if node_id not in walk.outcomes or walk.outcomes[node_id].hides:
            return False
    return True


def _with_exposures(both: Versions, diff: ModelDiff) -> ModelDiff:
    if diff.status is ModelStatus.SAME:
        return diff
    version = both.base if diff.status is ModelStatus.REMOVED else both.head
    return replace(diff, exposures=exposures_of(version.project, [diff.node]))


def _notes(both: Versions) -> Iterable[str]:
    head, base = both.head.project, both.base.side
    for node_id, why in both.read_as_built.items():
        if node_id not in both.reached:
            yield f"Both versions read {head.label(node_id)} as it is built, since {why}."
    if base.with_todays_vars:
        names = listed(sorted(map(base.project.label, base.with_todays_vars)))
        yield (
            f"The manifest has no compiled SQL for {names}, so a changed var would not show."
            " Take the manifest of a `dbt compile` or a build."
        )
