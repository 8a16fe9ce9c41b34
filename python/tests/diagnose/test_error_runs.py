"""Errors explained from a run's results alone."""

from datetime import UTC, datetime

import pytest

from dbt_rca.diagnose.errors import explain_errors
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status


def errored(name, message, kind="model", **fields):
    text = f"Database Error in {kind} {name} (models/{name}.sql)\n  {message}"
    usual = {"status": "error", "outcome": Outcome.ERRORED, "message": text}
    return NodeResult(node=f"{kind}.shop.{name}", **usual | fields)


def explain(*results, error=None, root=None):
    run = Run(status=Status.DID_NOT_RUN if error else Status.FAILED, results=results, error=error)
    return explain_errors(RunContext(project=Project(root=root), run=run), results)


def test_one_outage_is_one_incident_and_other_faults_stay_apart():
    outage, *others = explain(
        errored("a", "server closed the connection unexpectedly"),
        errored("b", "connection to server on port 5432 failed: Connection refused"),
        errored("c", 'syntax error at or near "from"'),
        errored("d", 'syntax error at or near "from"'),
        errored("e", "permission denied for schema hr"),
        errored("f", "permission denied for schema hr"),
        errored("g", "permission denied for schema finance"),
    )
    assert outage.statement == "a and b failed: the connection was lost"
    assert (outage.origin.node, outage.transient, outage.outcome_unknown) == (None, True, True)
    assert [[name[-1] for name in i.symptoms] for i in others] == [["c"], ["d"], ["e", "f"], ["g"]]


def test_an_id_does_not_change_with_query_ids_or_figures():
    ids = {
        explain(errored("a", f"Out of memory: {size}MB, query 20240601_{size}_abc"))[0].id
        for size in (512, 640)
    }
    assert len(ids) == 1


def test_row_values_stay_out_of_the_statement_and_the_next_step():
    [incident] = explain(errored("a", 'invalid input syntax for type integer: "jo@example.com"'))
    assert "jo@" not in incident.statement + incident.next_step
    assert "jo@example.com" in incident.because[0]
    assert (incident.origin.node, incident.confidence) == ("model.shop.a", "likely")


def test_an_unrecognised_error_is_an_unknown_incident():
    [incident] = explain(errored("a", "the flux is off"))
    assert (incident.category, incident.confidence) == ("unknown", "unknown")
    assert incident.because == ("dbt reported: the flux is off",)


def test_a_freshness_check_that_broke_is_not_stale_data():
    message = "Expected a timestamp value when querying field 'at' but received 'str'"
    [incident] = explain(errored("raw.orders", message, "source", status="runtime error"))
    assert (incident.cause, incident.category) == ("broken-check", "configuration")


def test_results_without_an_error_are_reported_as_what_they_are():
    day = datetime(2024, 6, 1, tzinfo=UTC)
    odd, batches = explain(
        NodeResult(node="model.shop.a", status="parked", outcome=Outcome.UNKNOWN),
        errored("b", "PARTIAL SUCCESS (2/3)", failed_batches=((day, day),)),
    )
    assert (odd.outcome_unknown, "'parked'" in odd.statement) == (True, True)
    assert batches.statement == "1 batch of b failed"
    assert "2024-06-01" in batches.because[-1]


def test_the_short_error_that_stopped_a_run_is_quoted_whole():
    [incident] = explain(error="Runtime Error\n  No such target. There are:\n   - dev\n   - ci")
    assert incident.because == ("dbt reported: No such target. There are: - dev - ci",)


def test_missing_results_are_not_put_in_dbts_mouth():
    [incident] = explain(error="There is no run_results.json in target.")
    assert (incident.cause, incident.origin.file) == ("no-results", None)
    assert incident.statement == "There are no results of a build to explain"
    assert incident.because == ("there is no run_results.json in target.",)
    assert incident.next_step.endswith("the results of a build.")


def test_a_kill_and_the_node_that_it_cut_short_are_one_incident():
    cut = NodeResult(node="model.shop.a", status="unfinished", outcome=Outcome.UNKNOWN)
    [incident] = explain(cut, error="dbt was killed by SIGKILL before it finished.")
    assert (incident.cause, incident.symptoms) == ("interrupted", ("model.shop.a",))
    assert incident.outcome_unknown


@pytest.mark.parametrize(
    ("error", "cause", "file", "line"),
    [
        (
            "Compilation Error in model a (models/a.sql)\n  unexpected '}'\n    line 2\n      x",
            "compilation-error",
            "models/a.sql",
            4,
        ),
        (
            "Compilation Error\n  Model 'model.shop.a' (models/a.sql) depends on a node named"
            " 'ordrs' which was not found",
            "missing-dependency",
            "models/a.sql",
            4,
        ),
        (
            "Parsing Error\n  Error reading shop: schema.yml - Runtime Error\n"
            "    Syntax error near line 7\n    ------",
            "compilation-error",
            "models/schema.yml",
            7,
        ),
        (
            "Compilation Error\n  unknown tag\n    line 4\n      {% endmacro %}",
            "compilation-error",
            "macros/m.sql",
            4,
        ),
        (
            "Compilation Error in model a (models/a.sql)\n  'nope' is undefined",
            "compilation-error",
            "macros/m.sql",
            3,
        ),
        (
            "Parsing Error\n  Error reading shop: sales (EU)/my models.yml - Runtime Error\n"
            "    Syntax error near line 7\n    ------",
            "compilation-error",
            "models/sales (EU)/my models.yml",
            7,
        ),
        (
            "Compilation Error\n  Model 'model.billing.b' (models/old ones/b.sql) depends on a node"
            " named 'ordrs' which was not found",
            "missing-dependency",
            "dbt_packages/billing/models/old ones/b.sql",
            2,
        ),
        ("Runtime Error\n  Could not find profile named 'x'", "bad-configuration", None, None),
    ],
)
def test_a_run_that_did_not_run(tmp_path, error, cause, file, line):
    (tmp_path / "models").mkdir()
    (tmp_path / "macros").mkdir()
    (tmp_path / "macros" / "m.sql").write_text("\n{% macro m() %}\n{% if nope() %}\n{% endmacro %}")
    (tmp_path / "models" / "a.sql").write_bytes(
        b"\xef\xbb\xbf\r\n\r\nselect *\r\nfrom {{ ref('ordrs') }"
    )
    (tmp_path / "models" / "schema.yml").write_text("models:\n" * 9)
    for name in ("models/sales (EU)/my models.yml", "dbt_packages/billing/models/old ones/b.sql"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("select *\nfrom {{ ref('ordrs') }}")
    [incident] = explain(error=error, root=tmp_path)
    assert (incident.cause, incident.origin.file, incident.origin.line) == (cause, file, line)
    assert incident.statement.startswith(f"dbt stopped at {file}" if file else "dbt did not")
