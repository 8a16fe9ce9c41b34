"""Diagnoses a `MemoryWarehouse`, and a small shop to plant faults in."""

from msgspec.structs import replace

from dbt_rca.diagnose import diagnose
from dbt_rca.diagnose.run_context import GoodRun, RunContext
from dbt_rca.domain.project import label_of
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from support.memory import MemoryWarehouse

BY_FILE = {"meta": {"rca": {"source_ref": "file"}}, "loaded_at_field": "loaded_at"}


def shop(*changes):
    """40 orders in four daily files, 10 customers, and 1 or 2 payments an order."""
    w = MemoryWarehouse()
    w.source(
        "orders",
        """select i as id, i % 10 + 1 as customer_id, 'paid' as status, 100 + i as cents,
            (100 + i)::text as typed, 'day' || (i // 10) || '.csv' as file,
            timestamp '2026-06-01' + to_days((i // 10)::int) as loaded_at
        from range(40) t(i)""",
        **BY_FILE,
    )
    w.source("customers", "select i as id, 'c' || i || '@x' as email from range(1, 11) t(i)")
    w.source("payments", "select i as id, i % 40 as order_id, 5 as paid from range(46) t(i)")
    for change in changes:
        w.execute(change)
    return w


def incidents(w, last_good=None):
    good = last_good and GoodRun(project=last_good, run=Run(status=Status.PASSED))
    scene = RunContext(project=w.project, run=w.run_tests(), reader=w, compiler=w, last_good=good)
    diagnosis = diagnose(scene)
    assert diagnosis.notes == ()
    return diagnosis.incidents


def only(w, last_good=None):
    (incident,) = incidents(w, last_good)
    return incident


def errored(w, name, message, *, adapter="duckdb", ran_before=False):
    """The incident of a run in which this node failed with the message."""
    node, project = w.nodes[name], replace(w.project, adapter=adapter)
    result = NodeResult(node=node.id, status="error", outcome=Outcome.ERRORED, message=message)
    passed = Run(status=Status.PASSED, results=(replace(result, outcome=Outcome.OK),))
    scene = RunContext(
        project=project,
        run=Run(status=Status.FAILED, results=(result,)),
        reader=w,
        compiler=w,
        last_good=GoodRun(project=project, run=passed) if ran_before else None,
    )
    [incident] = diagnose(scene).incidents
    return incident


def verdict(incident):
    return incident.cause, label_of(incident.origin.node), incident.confidence


def refs(incident):
    return {tuple(ref.values.values()): ref.rows for ref in incident.source_refs}
