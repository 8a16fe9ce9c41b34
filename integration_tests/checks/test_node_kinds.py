"""What all checks share: the kinds of node, the spelling of names, and dbt's test configs."""

import pytest

from support.check_cases import FROM_FILE, TIMESTAMP, Cases, ago, files_of

pytestmark = pytest.mark.slow_on_trino

cases = Cases()
cases.source(
    "spelled",
    {"Order Id": "integer", "select": "varchar", "file": "varchar", "Seen At": TIMESTAMP},
    [
        (1, "x", "a.csv", ago(days=3)),
        (1, "x", "b.csv", ago(days=2)),
        (2, "y", "b.csv", ago(days=2)),
    ],
    loaded_at_field='"Seen At"',
    **FROM_FILE,
)
SELECT = "select * from {{ source('raw', 'spelled') }}"
cases.model("as_view", SELECT, materialized="view", **FROM_FILE)
cases.model("inner_cte", SELECT + " -- a comment", materialized="ephemeral")
cases.model(
    "as_ephemeral",
    "{{ config(tags=['x']) }} with c as (select * from {{ ref('inner_cte') }}) select * from c",
    materialized="ephemeral",
    **FROM_FILE,
)
cases.node(
    "seeds",
    "as_seed",
    {"seeds/as_seed.csv": "Order Id,select,file\n1,x,a.csv\n1,x,b.csv\n2,y,b.csv\n"},
    quote_columns=True,
    **FROM_FILE,
)
KINDS = ["spelled", "as_view", "as_ephemeral", "as_seed"]
for kind in KINDS:
    cases.check(f"on_{kind}", kind, "duplicates", {"where": "file <> ''"}, key="order id")


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_node_gives_the_same_rows(outcomes, engine, kind):
    row = outcomes.row(f"on_{kind}")
    assert row["order id" if engine == "trino" else "Order Id"] == 1
    assert row["rca_reason"] == "exact_copy"
    assert files_of(row) == {"a.csv": 1, "b.csv": 1}


cases.check("quoted", "spelled", "duplicates", {"severity": "warn"}, key=['"Order Id"', "SELECT"])
cases.check("under_column", "as_seed", "duplicates", {"severity": "error"}, column="select")
cases.check("filtered_out", "as_view", "duplicates", {"where": "file = 'b.csv'"}, key="order id")
cases.check(
    "ephemeral_times", "as_ephemeral", "freshness", timestamp_column="seen at", max_age="1 day"
)
cases.check(
    "ephemeral_upstream",
    "as_view",
    "reconciliation",
    upstream="ref('inner_cte')",
    upstream_where="file = 'b.csv'",
)
cases.check(
    "ephemeral_long_query",
    "as_ephemeral",
    "distribution",
    columns=["order id", "file", "seen at"],
    timestamp_column="seen at",
)


def test_names_may_be_quoted_or_in_any_case(outcomes):
    assert outcomes.table("quoted", "select", "rca_rows") == [("x", 2)]


def test_a_test_under_a_column_takes_that_column(outcomes):
    assert outcomes.table("under_column", "select", "rca_rows") == [("x", 2)]


def test_severity_and_where_apply(outcomes):
    statuses = [
        outcomes.results[name]["status"] for name in ("under_column", "quoted", "filtered_out")
    ]
    assert statuses == ["fail", "warn", "pass"]


def test_ephemeral_models_have_types_and_can_be_the_upstream(outcomes):
    assert outcomes.table("ephemeral_times", "rca_newest") == [(ago(days=2),)]
    assert outcomes.table("ephemeral_upstream", "rca_model_value", "rca_upstream_value") == [(3, 2)]
    assert outcomes.rows("ephemeral_long_query") == []
