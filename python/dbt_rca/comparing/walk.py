"""Goes down from the edits, and stops wherever a model comes out the same."""

import re
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from dataclasses import replace

from dbt_rca.comparing import increments
from dbt_rca.comparing.contracts import contract_broken
from dbt_rca.comparing.edits import WRITING_SETTINGS, read_by, settings_changed
from dbt_rca.comparing.obstacles import obstacle_between
from dbt_rca.comparing.outcomes import Outcome, compared, unknown, would_not_run
from dbt_rca.comparing.reach import may_read
from dbt_rca.comparing.tables import Pair, count_of, described, fault_of
from dbt_rca.comparing.versions import Version, Versions, WouldNotRun, in_build_order
from dbt_rca.domain.diff import ModelDiff, ModelStatus, RowDiff
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import BudgetSpent, QueryFailed
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.trace.reach import ROWS
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.unbuilt import NoVerdict, without_names

NO_ANSWER = (Untraceable, BudgetSpent, NoVerdict)
_UNDEFINED_FUNCTION = re.compile(r"(function|macro)\b.*\b(does not exist|not registered)", re.I)


class Walk:
    def __init__(self, both: Versions, progress: Callable[[str], None]) -> None:
        self.both, self._progress = both, progress
        self.tracer = Tracer(both.head.project, both.reader)
        self.outcomes: dict[str, Outcome] = {}

    def run(self, wanted: Collection[str] | None) -> None:
        """`wanted` is a selection. What lies above it is compared too, since it decides."""
        base, head = self.both.base.project, self.both.head.project
        scope = self.both.reached
        if wanted is not None:
            scope = scope & {*wanted, *head.ancestors(*wanted)}
        gone = base.nodes.keys() - head.nodes.keys()
        gone = gone if wanted is None else gone.intersection(wanted)
        for node in (*in_build_order(head, scope), *in_build_order(base, gone)):
            if node.holds_data and node.kind != "source":
                self._progress(f"Comparing {node.label}")
                self.outcomes[node.id] = outcome = self._outcome(node)
                keeps_order = outcome.pair is None or outcome.pair.keeps_order
                if outcome.diff.status is ModelStatus.SAME and keeps_order:
                    self.both.same.add(node.id)

    def hidden_by(self, node: Node) -> str | None:
        for parent in node.parents:
            label = self.both.head.project.label(parent)
            if (outcome := self.outcomes.get(parent)) and outcome.hides:
                return f"it reads {label}, which {outcome.hides}"
            if parent.startswith("function.") and parent in self.both.edited:
                return f"it calls {label}, which changes"
        return None

    def is_untouched(self, node: Node) -> bool:
        parents = (each for each in node.parents if each in self.outcomes)
        return node.id not in self.both.edited and all(p in self.both.same for p in parents)

    def session(self, node: Node) -> AbstractContextManager[None]:
        """A fresh budget, and the settings that its SQL and that above it run under."""
        project = self.both.head.project
        nodes = (node, *(project.nodes[each] for each in project.ancestors(node.id)))
        self.tracer.reader.renew()
        return self.tracer.reader.under(";\n".join(dict.fromkeys(one.header for one in nodes)))

    def _outcome(self, node: Node) -> Outcome:
        old = self.both.base.project.nodes.get(node.id)
        if node.id not in self.both.head.project.nodes:
            return self._removed(node)
        if why := self.hidden_by(node):
            outcome = unknown(node, why)
        elif self.is_untouched(node):
            outcome = Outcome(_untouched(node))
        else:
            try:
                with self.session(node):
                    outcome = self._replayed(old, node)
            except WouldNotRun as error:
                outcome = self._failing(node, str(error))
            except (*NO_ANSWER, QueryFailed) as error:
                outcome = unknown(node, as_clause(error))
        return outcome if old else outcome.saying(status=ModelStatus.ADDED)

    def _replayed(self, old: Node | None, new: Node) -> Outcome:
        base, head, tracer = self.both.base, self.both.head, self.tracer
        if old and (why := obstacle_between(base.side, head.side, old, new)):
            raise Untraceable(why)
        after = head.replayed(new)
        with suppress(QueryFailed):
            if broken := contract_broken(tracer, self.both.unbuilt, new, after):
                raise WouldNotRun(broken)
        try:
            table = described(tracer, after, new.id)
            if old is None:
                rows = count_of(tracer, table)
                counts = RowDiff(before=0, after=rows, added=rows, removed=0, changed=0)
                return Outcome(ModelDiff(node=new.id, status=ModelStatus.ADDED, rows=counts))
            outcome = self._side_by_side(new, base.replayed(old), after)
        except (QueryFailed, WouldNotRun):
            if fault := fault_of(tracer, after, new.id):
                raise WouldNotRun(fault) from None
            if old and (earlier := self._fault_in(base, old)):
                return self._only_the_base_fails(new, after, earlier)
            raise
        return self._with_its_history(old, new, outcome)

    def _side_by_side(self, node: Node, before: str, after: str) -> Outcome:
        pair = Pair(self.tracer, *(described(self.tracer, t, node.id) for t in (before, after)))
        if self._is_out_of_reach(pair, node):
            return Outcome(_untouched(node), pair=pair, unsteady=set())
        return compared(pair, self.both.unbuilt, [self.both.head.project, self.both.base.project])

    def _is_out_of_reach(self, pair: Pair, node: Node) -> bool:
        """Its parents keep their rows, and it reads none of the columns that differ."""
        both = self.both
        columns = {
            above: one.unsteady or {ROWS}
            for above in both.head.project.ancestors(node.id)
            if (one := self.outcomes.get(above)) and above not in both.same
        }
        if node.id in both.edited or any(ROWS in columns.get(p, ()) for p in node.parents):
            return False
        if list(pair.before.types.items()) != list(pair.after.types.items()):
            return False
        return not any(may_read(version, node, columns) for version in (both.base, both.head))

    def _fault_in(self, version: Version, node: Node) -> Exception | None:
        try:
            return fault_of(self.tracer, version.replayed(node), node.id)
        except WouldNotRun as error:
            return error

    def _only_the_base_fails(self, node: Node, after: str, fault: Exception) -> Outcome:
        rows = RowDiff(after=count_of(self.tracer, described(self.tracer, after, node.id)))
        reason = f"it does not run without the change: {as_clause(fault)}"
        diff = ModelDiff(node=node.id, status=ModelStatus.CHANGED, rows=rows, reason=reason)
        return Outcome(diff, base_fails=True)

    def _with_its_history(self, old: Node, new: Node, outcome: Outcome) -> Outcome:
        is_same, stored = outcome.diff.status is ModelStatus.SAME, self.both.stored(new.id)
        file = self.both.base.side.compiled.seeds.get(new.id)
        if is_same and file and not file.digest and old.checksum != new.checksum:
            return unknown(new, "its table has the new rows already, and a manifest has none")
        if new.kind == "snapshot" and stored and not is_same:
            told = outcome.saying(reason="these are the rows that its next run would record")
            return replace(told, hides="keeps a history that cannot be replayed")
        if new.materialized != "incremental" or new.config.get("full_refresh"):
            return outcome
        stored = stored if old.materialized in ("incremental", "table") else None
        if stored and outcome.pair:
            increments.require_a_next_run(self.both.head, new, stored, outcome.pair)
        if is_same:
            return self._by_its_next_run(old, new, stored, outcome)
        if stored:
            with suppress(*NO_ANSWER, QueryFailed):
                owed = increments.needs_repair(self.both.head, new, stored, outcome)
                return outcome.saying(needs_repair=owed)
        # Another target may have built it, so a missing table does not mean that none is owed.
        return outcome.saying(needs_repair=True if stored else None)

    def _by_its_next_run(self, old: Node, new: Node, stored: str | None, same: Outcome) -> Outcome:
        """A full refresh hides a change to the incremental branch."""
        base, head = self.both.base, self.both.head
        if new.id not in self.both.edited or old.materialized != "incremental":
            return same.saying(needs_repair=False)
        if stored and increments.can_foresee(old) and increments.can_foresee(new):
            if increments.fault_of_next_run(self.tracer, base, old, stored):
                mended = same.saying(status=ModelStatus.CHANGED, needs_repair=False)
                told = mended.saying(reason="its next run fails without the change")
                return replace(told, base_fails=True)
            before = increments.after_next_run(self.tracer, base, old, stored)
            after = increments.after_next_run(self.tracer, head, new, stored)
            outcome = self._side_by_side(new, before, after)
            if outcome.diff.status is ModelStatus.CHANGED:
                base.continue_from(new.id, before)
                head.continue_from(new.id, after)
                reason = "a full refresh is the same, and these are its rows after its next run"
                return outcome.saying(reason=reason, needs_repair=False)
        if settings_changed(old, new, WRITING_SETTINGS) or increments.branch_differs(
            self.both, new
        ):
            why = "a full refresh is the same, but later runs differ in ways that need later rows"
            return unknown(new, why)
        return same.saying(needs_repair=False)

    def _failing(self, node: Node, error: str) -> Outcome:
        """Unless what it reads is to blame, and was as broken before."""
        head, base = self.both.head, self.both.base
        read = {*base.project.ancestors(node.id)}
        for parent in read_by(head.project, node):
            if parent.id in read and self.both.is_alike(parent.id) and self._is_broken(parent):
                return unknown(node, f"it reads {parent.label}, which fails without the change too")
        makers = (
            one for one in head.project.nodes.values() if one.kind in ("operation", "function")
        )
        if _UNDEFINED_FUNCTION.search(error) and (
            node.config.get("pre-hook") or any(map(_may_create, makers))
        ):
            return unknown(node, "it calls a function that a hook may create")
        return would_not_run(node, as_clause(error))

    def _is_broken(self, node: Node) -> bool:
        base, head = self.both.base, self.both.head
        with suppress(*NO_ANSWER, WouldNotRun):
            table = head.table(node.id)
            return table == base.table(node.id) and bool(fault_of(self.tracer, table, node.id))
        return False

    def _removed(self, node: Node) -> Outcome:
        rows = RowDiff()
        with suppress(*NO_ANSWER, QueryFailed, WouldNotRun), self.session(node):
            table = described(self.tracer, self.both.base.table(node.id), node.id)
            had = count_of(self.tracer, table)
            rows = RowDiff(before=had, after=0, added=0, removed=had, changed=0)
        return Outcome(ModelDiff(node=node.id, status=ModelStatus.REMOVED, rows=rows))


def as_clause(error: object) -> str:
    """Its first line. The others quote our statement, which is not the user's."""
    lines = [line.strip() for line in without_names(str(error)).splitlines() if line.strip()]
    first = lines[0].rstrip(".") if lines else "no reason was given"
    return first[0].lower() + first[1:] if isinstance(error, BudgetSpent) else first


def _untouched(node: Node) -> ModelDiff:
    rows = RowDiff(added=0, removed=0, changed=0)
    return ModelDiff(node=node.id, status=ModelStatus.SAME, rows=rows)


def _may_create(node: Node) -> bool:
    return node.kind == "function" or bool(node.macros) or "create" in node.raw_code.lower()
