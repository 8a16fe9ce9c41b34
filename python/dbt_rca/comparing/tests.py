"""Replays the tests that a change reaches, on both versions."""

from collections.abc import Collection
from dataclasses import dataclass, field

from sqlglot import exp

from dbt_rca.comparing.literals import source
from dbt_rca.comparing.tables import described
from dbt_rca.comparing.versions import Version, WouldNotRun
from dbt_rca.comparing.walk import NO_ANSWER, Walk
from dbt_rca.domain.diff import TestDiff, TestStatus
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import QueryFailed
from dbt_rca.sql.build import named
from dbt_rca.sql.conditions import spelled
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.splicing import words_of
from dbt_rca.worlds.replay import Status, Symptom, replay
from dbt_rca.worlds.world import World

# They read no column but those that they name.
_BUILT_IN = ("unique", "not_null", "accepted_values", "relationships")
_STATUSES: dict[Status, TestStatus] = {
    Status.PASS: "pass",
    Status.WARN: "warn",
    Status.FAIL: "fail",
    Status.ERROR: "error",
}


@dataclass(frozen=True)
class Result:
    status: TestStatus | None
    failures: int | None = None


@dataclass
class Tests:
    walk: Walk
    differing: list[TestDiff] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)

    def run(self, wanted: Collection[str] | None) -> None:
        both = self.walk.both
        gone = both.base.project.nodes.keys() - both.head.project.nodes.keys()
        for test_id in sorted(both.reached | gone):
            test = both.head.project.nodes.get(test_id) or both.base.project.nodes[test_id]
            if wanted is not None and test_id not in wanted:
                continue
            if test.kind == "test":
                self._compare(test, is_gone=test_id in gone)
            elif test.kind == "unit_test" and test_id not in gone and self._may_see_it(test):
                self.unknown.append(test_id)

    def result(self, version: Version, test_id: str) -> Result:
        """Raises one of `NO_ANSWER` if it cannot be replayed."""
        walk, test = self.walk, version.project.nodes.get(test_id)
        if test is None:
            return Result(None)
        if why := walk.hidden_by(test):
            raise Untraceable(why)
        failed = (walk.outcomes[p].base_fails for p in test.parents if p in walk.outcomes)
        if version is walk.both.base and any(failed):
            return Result("skipped")
        tracer = walk.tracer
        try:
            with walk.session(test):
                table = version.replayed(test)
                if _counts_rows(test):
                    rows = exp.Select(expressions=named({"n": exp.convert(1)}), from_=source(table))
                    failing = tracer.graph.define("rca_failing", rows)
                else:
                    failing = described(tracer, table, test.id)
                replayed = replay(World(tracer), Symptom(test, failing))
        except (WouldNotRun, QueryFailed):
            return Result("error")
        if replayed.status is Status.CANNOT_RUN:
            raise Untraceable("it could not be run")
        failures = replayed.failures
        return Result(_STATUSES[replayed.status], None if failures is None else int(failures))

    def _may_see_it(self, unit: Node) -> bool:
        """A unit test brings its own rows, and takes only their columns from the warehouse."""
        both = self.walk.both
        read = {unit.id, *unit.parents, *both.head.project.parents(unit.tested_node or unit.id)}
        shapes = (one.diff.columns for each in read if (one := self.walk.outcomes.get(each)))
        is_reshaped = any(one.change != "values" for columns in shapes for one in columns)
        return is_reshaped or not both.edited.isdisjoint([unit.id, *unit.parents])

    def _compare(self, test: Node, *, is_gone: bool) -> None:
        walk, both = self.walk, self.walk.both
        try:
            if not (is_gone or walk.hidden_by(test)) and self._cannot_differ(test):
                return
            before, after = (self.result(version, test.id) for version in (both.base, both.head))
        except NO_ANSWER:
            self.unknown += [] if is_gone else [test.id]
            return
        # A test that comes or goes has no status to change from, and matters only if it is red.
        if before.status != after.status and {before.status, after.status} != {None, "pass"}:
            self.differing.append(
                TestDiff(
                    node=test.id, before=before.status, after=after.status, failures=after.failures
                )
            )

    def _cannot_differ(self, test: Node) -> bool:
        """What the comparison of its models has settled needs no replay."""
        walk, both, check = self.walk, self.walk.both, test.check
        if walk.is_untouched(test):
            return True
        is_built_in = check and not check.package and check.name in _BUILT_IN
        own = any(not macro.startswith("macro.dbt") for macro in test.macros)
        if test.id in both.edited or not is_built_in or own or test.config.get("where"):
            return False
        changed = [walk.outcomes[p] for p in test.parents if not both.is_alike(p)]
        if any(outcome.base_fails for outcome in changed):
            return False
        words = words_of(test.compiled_code or "", walk.tracer.reader.dialect)
        unsteady = [one.unsteady for one in changed]
        if all(names is not None and words.isdisjoint(map(str.lower, names)) for names in unsteady):
            return True
        if (
            len(test.parents) > 1
            or not check
            or check.name == "relationships"
            or not _counts_rows(test)
        ):
            return False
        pair, diff = changed[0].pair, changed[0].diff
        if pair and (check.name, spelled(check.column or "", pair.common)) in changed[0].settled:
            return True
        # If it finds nothing in the side that has all rows of the other, it finds nothing there.
        if diff.columns or diff.volatile or diff.rows.changed != 0:
            return False
        larger = both.base if not diff.rows.added else None if diff.rows.removed else both.head
        return larger is not None and self.result(larger, test.id).failures == 0


def _counts_rows(test: Node) -> bool:
    return (test.config.get("fail_calc") or "count(*)") == "count(*)"
