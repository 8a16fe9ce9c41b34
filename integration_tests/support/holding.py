"""The shop of `twins`, with holds. Only dbt and its `source` macro are simulated."""

from dataclasses import dataclass, field
from datetime import timedelta

from msgspec.structs import replace

from dbt_rca.diagnose import diagnose
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.domain.aftermath import Launch
from dbt_rca.domain.holds import SOURCE_MACRO, Filter, Ledger, key_of
from dbt_rca.domain.project import Macro
from dbt_rca.quarantine.conditions import as_typed
from dbt_rca.quarantine.culprits import Proposal, culprits_of, proposals_for, text_of
from dbt_rca.quarantine.ledgers import save
from dbt_rca.quarantine.preview import Change, Preview
from dbt_rca.quarantine.rules import with_rule, without_rules
from dbt_rca.recovery.ledger import after_recovery, after_shift
from dbt_rca.trace.holds import read_ledger
from dbt_rca.workflows.quarantine.shifting import shifts_of
from dbt_rca.worlds.replay import Status
from support.memory import MemoryWarehouse
from support.twins import START, Shop, _Writer

_MACRO = Macro(id="macro.shop.source", file="macros/source.sql", code=SOURCE_MACRO)


class _Warehouse(MemoryWarehouse):
    @property
    def project(self):
        return replace(super().project, macros={_MACRO.id: _MACRO})


@dataclass
class HoldingShop(Shop):
    w: MemoryWarehouse = field(default_factory=_Warehouse)

    def hold_incident(self):
        """Gives the replay's effect, and the rule."""
        scene = RunContext(
            project=self.w.project, run=self.w.run_tests(), reader=self.w, compiler=self.w
        )
        diagnosis = diagnose(scene)
        [incident], tracer = diagnosis.incidents, diagnosis.traces.tracer
        self.w.renew()
        culprits = culprits_of(diagnosis.traces, incident)
        [proposal] = proposals_for(tracer, culprits)
        return self._hold(tracer, proposal, incident, culprits)

    def hold_where(self, name, where):
        tracer, source = self.w.tracer(), self.w.nodes[name]
        condition = as_typed(tracer, tracer.models.table(source), where)
        held = Filter(dropped=text_of(tracer, [condition]))
        return self._hold(tracer, Proposal(source, held, condition.shown), None, ())

    def release(self, name):
        source = self.w.nodes[name]
        ledger = read_ledger(_Writer(self.w, self.engine), source.relation)
        self._shift(Change(source, ledger, without_rules(ledger, ledger.active)))

    def seen(self, name):
        """The source's rows as dbt reads them."""
        return self.sql(f"select * from {self._view(self.w.nodes[name])} order by all")

    def resume(self, answer=None):
        done = super().resume(answer)
        if done.passed:
            self.record = after_recovery(self.record)
        return done

    def _hold(self, tracer, proposal, incident, culprits):
        source = proposal.source
        ledger = read_ledger(_Writer(self.w, self.engine), source.relation) or Ledger.empty(source)
        change = Change(source, ledger, with_rule(ledger, proposal, incident, "a test", "me"))
        failed = {one.node: Status.FAIL for one in self.w.run_tests().results if one.failures}
        effect = Preview(tracer, [change]).effect(failed, culprits)
        self._shift(change)
        return effect, change.after.active[-1]

    def _shift(self, change):
        launch = Launch(started_at=START + timedelta(days=self.day, hours=23))
        self.record = after_shift(self.record, launch, list(shifts_of(self.w.project, change)))
        save(_Writer(self.w, self.engine), change.after)
        names = [change.source.relation, self._view(change.source)]
        old, new = names if change.after.active else reversed(names)
        self.w._full = {node: sql.replace(old, new) for node, sql in self.w._full.items()}
        for name, node in self.w.nodes.items():
            if old in (node.compiled_code or ""):
                sql = node.compiled_code.replace(old, new)
                self.w.nodes[name] = replace(node, compiled_code=sql)
                if node.materialized == "view":
                    self.sql(f"create or replace view {node.relation} as {sql}")

    def _view(self, source):
        return f'"memory"."marts_rca_{key_of(source.relation)}"."{source.name}"'
