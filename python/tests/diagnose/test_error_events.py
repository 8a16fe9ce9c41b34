"""One event that breaks many nodes is one incident, and two events are two."""

import duckdb
import pytest
from msgspec.structs import replace

from dbt_rca.diagnose.errors import explain_errors
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from support.memory import MemoryWarehouse


def failed(node, message):
    return NodeResult(node=node, status="error", outcome=Outcome.ERRORED, message=message)


def explain(results, project=None, reader=None, error=None):
    run = Run(status=Status.FAILED, results=tuple(results), error=error)
    errors = [result for result in results if result.needs_attention]
    return explain_errors(RunContext(project=project or Project(), run=run, reader=reader), errors)


def from_messages(*messages):
    return explain([failed(f"model.shop.m{n}", text) for n, text in enumerate(messages)])


def sources(count):
    w = MemoryWarehouse()
    for n in range(count):
        w.source(f"t{n}", "select 1 as id", database="memory", schema="raw")
        w.model(f"m{n}", f"select id from {{t{n}}}")
    return w


def build(w):
    for node in (node for node in w.nodes.values() if node.kind != "source"):
        try:
            w.connection.execute(node.compiled_code)
            yield NodeResult(node=node.id, status="success", outcome=Outcome.OK)
        except duckdb.Error as error:
            yield failed(node.id, str(error))


@pytest.mark.parametrize(
    ("has_manifest", "has_warehouse", "confidence"),
    [(False, False, "likely"), (True, False, "proven"), (True, True, "proven")],
)
def test_17_errors_from_one_missing_schema(has_manifest, has_warehouse, confidence):
    w = sources(16)
    w.test("not_null", "t0", "id")
    w.execute("drop schema raw cascade")
    [incident] = explain(list(build(w)), has_manifest and w.project, w if has_warehouse else None)
    assert (incident.statement, len(incident.symptoms)) == ("The schema raw is missing", 17)
    assert (incident.cause, incident.confidence) == ("missing-relation", confidence)
    assert incident.origin.node == ("source.shop.raw.t0" if has_manifest else None)


@pytest.mark.parametrize(
    ("dropped", "statements"),
    [
        (2, ["raw.t0 does not exist", "raw.t1 does not exist"]),
        (3, ["3 tables of the schema raw are missing"]),
        (4, ["The schema raw is missing, or empty"]),
    ],
)
def test_tables_that_left_a_schema(dropped, statements):
    w = sources(4)
    for n in range(dropped):
        w.execute(f"drop table {{t{n}}}")
    assert [each.statement for each in explain(list(build(w)), w.project, w)] == statements


@pytest.mark.parametrize(
    "wording",
    [
        'relation "{schema}.{table}" does not exist',
        "Object 'DB.{schema}.{table}' does not exist or not authorized.",
        "Not found: Table shop:{schema}.{table} was not found in location EU",
        "line 1:15: Table 'lake.{schema}.{table}' does not exist",
        "The table or view `{schema}`.`{table}` cannot be found",
        'IO Error: No files found that match the pattern "in/{schema}/{table}.csv"',
        "Access Denied: Cannot select from table lake.{schema}.{table}",
        "Access Denied: Table shop:{schema}.{table}: User does not have permission to query",
    ],
)
def test_tables_that_are_missing_or_forbidden_are_one_event_for_each_schema(wording):
    places = [("raw", "orders"), ("crm", "leads"), ("raw", "payments"), ("raw", "refunds")]
    raw, crm = from_messages(*(wording.format(schema=s, table=t) for s, t in places))
    assert [name[-1] for name in raw.symptoms] == ["0", "2", "3"]
    assert crm.symptoms == ("model.shop.m1",)


MACRO = "Compilation Error\n  unsupported operand\n  > in macro {0} (macros/{0}.sql)"
SYNTAX = 'syntax error at or near "as"\n  LINE {}:   {} as as total'
CAST = "Conversion Error: Could not convert string '{}' to INT32"


@pytest.mark.parametrize(
    ("one", "other", "unrelated"),
    [
        ("permission denied for table a", "permission denied for view b", "must be owner of c"),
        ("deadlock detected", "could not serialize access due to concurrent update", CAST),
        ('relation "a__dbt_tmp" already exists', 'relation "b__dbt_tmp" already exists', CAST),
        ("Out of Memory Error: failed to pin block", "Out of Memory Error: no block", CAST),
        (MACRO.format("tax"), MACRO.format("tax"), MACRO.format("pad")),
        (SYNTAX.format(3, "cents / 100"), SYNTAX.format(9, "cents / 100"), SYNTAX.format(3, "n")),
        (CAST.format("n/a"), CAST.format("n/a"), CAST.format("x")),
    ],
    ids=["grant", "second-run", "killed-run", "memory", "macro", "macro-sql", "value"],
)
def test_other_events_from_the_results_alone(one, other, unrelated):
    assert [len(each.symptoms) for each in from_messages(one, other, unrelated)] == [2, 1]


def test_a_bad_row_in_a_view_fails_its_readers_together():
    w = sources(2)
    w.model("staged", "select id from {t0}", "view")
    for name, read in (("a", "staged"), ("b", "staged"), ("c", "t1")):
        w.model(name, f"select id from {{{read}}}")
    results = [failed(f"model.shop.{name}", "division by zero") for name in "abc"]
    assert [len(each.symptoms) for each in explain(results, w.project)] == [2, 1]
    assert len(explain(results, w.project, w)) == 3, "With a warehouse, the rows tell."


def test_errors_of_a_compile_need_no_second_incident_for_the_missing_build():
    error = "The latest results are from `dbt compile`, which builds and tests nothing."
    result = failed("model.shop.a", "Compilation Error\n  'tax' is undefined")
    assert [each.cause for each in explain([result], error=error)] == ["compilation-error"]
    freshness = replace(result, node="source.shop.raw.a")
    assert "no-results" in [each.cause for each in explain([freshness], error=error)]
