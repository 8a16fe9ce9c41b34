"""A table that a rebuild mends. Replaying its increment says whether it would go wrong again."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs
from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.loads import of_the_latest_load
from dbt_rca.diagnose.candidates.partial_runs import edge_inside_a_key
from dbt_rca.diagnose.candidates.symptom import Cure, Symptom
from dbt_rca.diagnose.candidates.watermarks import watermark_of
from dbt_rca.diagnose.judge import Ground
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.changes import Change
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.incident import Evidence
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import ReadError
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import Expr, among, column, count_if, fails, greatest, is_null, numbered
from dbt_rca.sql.columns import lineage, steady_columns
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.flow import Flow
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Relation, Stored, windows
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.homes import homes_of
from dbt_rca.trace.refs import loading_of, row_identity
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.increments import MERGE_SETTINGS, after_run, merged, unique_key
from dbt_rca.worlds.values import Digests, as_stored_in
from dbt_rca.worlds.world import World

_FOR_GOOD = "A rebuild ends this for good"
_COMES_BACK = "A rebuild alone will not last"
_ADDS_COLUMNS = ("append_new_columns", "sync_all_columns")


def by_its_runs(
    symptom: Symptom, found: Candidate, undos: Iterable[tuple[Change, Cure]]
) -> Candidate:
    """`undos` are the recent changes above it, with the SQL from before each."""
    with suppress(ReadError, Untraceable, RcaError):
        if runs := _runs_behind(symptom, found):
            return (
                runs.merge_setting()
                or runs.older_sql(undos)
                or runs.new_column()
                or runs.partial_read()
                or runs.stale_window()
                or runs.never_read_again()
                or found
            )
    return found


def stored_before(symptom: Symptom, found: Candidate, cure: Cure) -> Evidence | None:
    """Shows that the table only differs from its SQL because another fault has come since."""
    with suppress(ReadError, Untraceable, RcaError):
        runs = _runs_behind(symptom, found)
        return runs.was_right(cure) if runs else None
    return None


def _runs_behind(symptom: Symptom, found: Candidate) -> "_Runs | None":
    tracer = symptom.tracer
    node = tracer.project.nodes.get(found.origin.node or "")
    if node is None or node.materialized != "incremental" or node.is_microbatch:
        return None
    table = tracer.models.table(node)
    if isinstance(table, Stored) and table in found.cure and found.is_cured:
        return _Runs(symptom, tracer, node, table, found)
    return None


@dataclass
class _Runs:
    symptom: Symptom
    tracer: Tracer
    node: Node
    table: Stored
    found: Candidate

    @cached_property
    def _defined(self) -> Relation:
        return self.tracer.models.defined_by(self.node)

    @cached_property
    def _right(self) -> Relation:
        return as_stored_in(self.tracer, self.table, self._defined)

    @cached_property
    def _names(self) -> list[str]:
        steady = steady_columns(self.tracer.graph, self._defined, self.tracer.models.definition)
        return [name for name in steady if name in self.table.columns]

    @cached_property
    def _key(self) -> list[Expr]:
        own = unique_key(self.tracer, self.node)
        return own or [column(name) for name in row_identity(self.tracer, self.table)]

    @cached_property
    def _keys(self) -> Relation:
        """Those of the rows that the failure is about."""
        rows = self.found.misheld[0] if self.found.misheld else None
        if rows is None:
            rows = self._unlike(Rows(self.table), self._right)
            rows = rows if self.tracer.count(rows) else self._unlike(Rows(self._right), self.table)
        return rows.keys(self.tracer.graph, self._key)

    def _at_issue(self, relation: Relation) -> Rows:
        return Rows(relation, keyed(self._key, self._keys))

    def _unlike(self, rows: Rows, other: Relation, names: list[str] | None = None) -> Rows:
        digests = Digests.of(self.tracer)
        row = digests.identity(digests.values(self.table, names or self._names))
        return rows.where(fails(among([row], Rows(other).select(numbered([row])))))

    def merge_setting(self) -> Candidate | None:
        """Given the right rows, the merge still leaves the failure, and not without one setting."""
        tracer, node = self.tracer, self.node
        settings = [name for name in MERGE_SETTINGS if node.config.get(name)]
        if not settings:
            return None
        coming = tracer.graph.define("rca_right_rows", self._at_issue(self._right).select())
        as_it_is = self.symptom.replay({self.table: merged(tracer, node, self.table, coming)})
        for name in settings if as_it_is.reproduces else ():
            cure: Cure = {self.table: merged(tracer, node, self.table, coming, without=name)}
            why = f"{node.label} has {name}, which keeps a run from replacing those stored rows"
            found = self._told(Cause.MERGE_SETTING, why, f"{_COMES_BACK}: widen or remove {name}.")
            found = replace(found, cure=cure, cure_claim=f"after a run without {name}")
            if (tried := self.symptom.tried([found])[0]).is_cured:
                return tried
        return None

    def older_sql(self, undos: Iterable[tuple[Change, Cure]]) -> Candidate | None:
        for change, cure in undos:
            if shown := self.was_right(cure):
                why = (
                    f"{change.summary}, and the rows that were stored before it were never rebuilt"
                )
                found = self._outdated(why)
                origin = structs.replace(found.origin, commit=change.commit)
                trail = found.trail.showing(shown)
                found = replace(found, origin=origin, trail=trail, ground=Ground.EARLIER_STATE)
                if change.node == self.node.id:
                    return found
                story = "Or that change is the mistake, and the stored rows are right."
                return found.or_else(story, "Is the change meant to reach past rows?")
        return None

    def was_right(self, cure: Cure) -> Evidence | None:
        """With that undone, its SQL gives just the wrong rows, and none of the missing keys."""
        tracer, key = self.tracer, self._key
        then = World(tracer, cure, refreshes=True).relation(self._defined)
        if then is self._defined:
            return None
        before = as_stored_in(tracer, self.table, then)
        stored_keys, keys_before = (Rows(r).keys(tracer.graph, key) for r in (self.table, before))
        wrong = self._unlike(self._at_issue(self.table), self._right)
        missing = self._at_issue(self._right).where(fails(keyed(key, stored_keys)))
        answer = tracer.counts(
            wrong=wrong.count(),
            unlike_before=self._unlike(wrong, before).count(),
            missing=missing.count(),
            due_before=missing.where(keyed(key, keys_before)).count(),
        )
        is_unexplained = answer["unlike_before"] or (answer["due_before"] and not answer["wrong"])
        if is_unexplained or not (answer["wrong"] or answer["missing"]):
            return None
        return answer.evidence(f"Wrong and missing rows of {self.node.label}, beside what it was")

    def new_column(self) -> Candidate | None:
        """dbt adds a column to the table, and leaves it null in the rows that were there."""
        names = [name for name in self.found.misheld_columns if name in self._names]
        if not names or self.node.config.get("on_schema_change") not in _ADDS_COLUMNS:
            return None
        held, others = self._at_issue(self.table), [n for n in self._names if n not in names]
        answer = self.tracer.counts(
            at_issue=held.count(),
            null=held.select({"n": count_if(is_null(column(names[0])))}),
            otherwise_wrong=self._unlike(held, self._right, others).count(),
            all_rows=Rows(self.table).count(),
        )
        is_the_past = answer["null"] == answer["at_issue"] > answer["all_rows"] / 4
        if not is_the_past or answer["otherwise_wrong"] == answer["at_issue"]:
            return None
        return self._outdated(f"{listed(names)} was added to it, and dbt does not fill old rows")

    def partial_read(self) -> Candidate | None:
        watermark = watermark_of(self.tracer, self.node)
        keys = (self._key, self._keys)
        shown = watermark and edge_inside_a_key(
            self.tracer, self.node, watermark, keys, self._names
        )
        if not (watermark and shown):
            return None
        label, key = self.node.label, listed(map(self.tracer.show, self._key))
        why = f"a run of {label} read only some of the rows behind one {key}, and stored the result"
        fix = f"{_COMES_BACK}: make each run of {label} read all the rows behind each {key} again."
        found = self._told(Cause.PARTIAL_INCREMENT, why, fix)
        return replace(
            found,
            origin=self.tracer.origin(watermark.step, watermark.predicate),
            trail=found.trail.showing(shown),
            rows=self._at_issue(self._defined),
            columns=(),
            prevention=None,
        )

    def stale_window(self) -> Candidate | None:
        """Newer rows change what a window gives for stored ones, which no run writes again."""
        tracer, label = self.tracer, self.node.label
        if self.found.cause is not Cause.OUTDATED_TABLE:
            return None
        flow = Flow(tracer.graph, self._defined, World(tracer).definition)
        framed = [name for name in self._names if any(map(windows, flow.expressions(name)))]
        others = [name for name in self._names if name not in framed]
        if not (framed and others):
            return None
        held = self._at_issue(self.table)
        answer = tracer.counts(
            wrong=self._unlike(held, self._right).count(),
            wrong_in_other_columns=self._unlike(held, self._right, others).count(),
        )
        if not answer["wrong"] or answer["wrong_in_other_columns"]:
            return None
        why = f"{listed(framed)} of its stored rows depends on other rows, which have changed since"
        fix = f"{_COMES_BACK}: make each run of {label} write the whole partitions that it touches."
        found = self._told(Cause.PARTIAL_INCREMENT, why, fix)
        shown = found.trail.showing(answer.evidence(f"The stored rows of {label} at issue"))
        return replace(found, trail=shown, rows=self._at_issue(self._defined), columns=())

    def never_read_again(self) -> Candidate | None:
        """No rule explains it. If the next run leaves it too, the model cannot take some change."""
        tracer, label = self.tracer, self.node.label
        if self.found.cause is not Cause.OUTDATED_TABLE:
            return None
        after = after_run(World(tracer), self.node, self.table)
        if not self.symptom.replay({self.table: after}).reproduces:
            return None
        by_hand = f"Or {label} was changed by hand, and {_FOR_GOOD.lower()}."
        question = f"Does the warehouse's log show a write to {label} that was not dbt's?"
        if source := self._unwatched_source():
            why = (
                f"{source.label} got rows after those of {label} were stored, and no run reads them"
            )
            fix = f"{_COMES_BACK}: make the filter of {label} take changes in {source.label} too."
            found = self._told(Cause.WRONG_WATERMARK_COLUMN, why, fix)
            return replace(found, rows=self._at_issue(self._defined), columns=())
        if not tracer.count(self._at_issue(self.table)):
            why = f"its SQL gives rows that {label} lacks, and no run reads them"
            fix = f"{_COMES_BACK}: find out why the filter of {label} passes those rows over."
            return self._told(Cause.OUTDATED_TABLE, why, fix).or_else(by_hand, question)
        are_gone = not tracer.count(self._at_issue(self._right))
        why = (
            f"those rows have changed in its input since {label} stored them, and no run reads them"
        )
        if are_gone:
            why = f"{label} holds rows that its input does not give now, and no run removes them"
        fix = (
            f"Rebuild {label}: dbt-rca resume does it safely. It comes back if that happens again."
        )
        found, behind = self._told(Cause.OUTDATED_TABLE, why, fix), self._at_issue(self._defined)
        if are_gone:
            flow = Flow(tracer.graph, self._defined, tracer.models.definition)
            joins = (j for s in flow.steps for j in s.body.args.get("joins") or ())
            if all(join.side for join in joins):
                return found
            story = "Or those rows are right, and a table that it joins has lost their partners."
            return found.or_else(story, "Were the rows that they refer to deleted on purpose?")
        if any(of_the_latest_load(tracer, home) for home in homes_of(tracer, behind)):
            return replace(found, rows=behind, columns=())
        return found.or_else(by_hand, question)

    def _unwatched_source(self) -> Relation | None:
        """It feeds the right rows, and came after the rows that the watermark is on."""
        tracer, watermark = self.tracer, watermark_of(self.tracer, self.node)
        place = watermark.compared_column() if watermark else None
        if place is None:
            return None
        watched = {table for table, _ in lineage(tracer.graph, place, tracer.models.definition)}
        homes = homes_of(tracer, self._at_issue(self._defined))
        times = {
            home.relation: exp.Subquery(this=home.select({"t": greatest(time)}))
            for home in homes
            if (time := loading_of(tracer, home.relation).time)
        }
        stored_at = next((time for source, time in times.items() if source in watched), None)
        for source, time in times.items() if stored_at else ():
            if source not in watched and tracer.ask(exp.select((time > stored_at).as_("n")))["n"]:
                return source
        return None

    def _outdated(self, why: str) -> Candidate:
        fix = f"Backfill {self.node.label}: dbt-rca resume does it. {_FOR_GOOD}; keep the change."
        return replace(self._told(Cause.OUTDATED_TABLE, why, fix), rows=None, prevention=None)

    def _told(self, cause: Cause, why: str, next_step: str) -> Candidate:
        """In place of what the walk made of the table."""
        found = self.found
        before = found.at_the_table or found.trail
        return replace(
            found,
            cause=cause,
            category=Category.LOGIC,
            origin=self.tracer.origin(self.table),
            trail=replace(found.trail, because=before.because, forks=before.forks).saying(why),
            ground=None,
            rows_are_unusual=False,
            next_step=next_step,
        )
