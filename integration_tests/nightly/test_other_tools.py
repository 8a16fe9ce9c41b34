"""Real Great Expectations and real Soda, beside dbt's tests, on one redelivered file."""

import json

import pytest

from dbt_rca.config.external import CheckFiles, GxSettings, SodaSettings
from dbt_rca.dbt_io.locate import locate
from dbt_rca.dbt_io.profile import read_profile
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.project import Node, Project
from dbt_rca.external.checks import ExternalChecks
from support.isolation import isolate

pytestmark = pytest.mark.services

ORDERS = """
    create table {schema}.orders as select * from (values
        (1, 'new', 5, 'a.csv'), (2, 'odd', -1, 'a.csv'), (3, null, 2, 'a.csv'),
        (1, 'new', 5, 'b.csv')
    ) as t (id, status, amount, file_name)
"""


def suite(*expectations, name="orders"):
    listed = [{"type": kind, "kwargs": kwargs} for kind, kwargs in expectations]
    return json.dumps({"name": name, "expectations": listed})


def check(project, monkeypatch, gx=(), soda=(), cwd=".", **profile):
    """Each result by its test's name, with the rows that its SQL selects."""
    isolate(monkeypatch, project.root)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    db = project.db
    node = Node(
        id="source.shop.raw.orders",
        kind="source",
        name="orders",
        source_name="raw",
        database=db.env.get("RCA_TEST_DATABASE"),
        schema=db.schema,
        identifier="orders",
        relation=f'"{db.schema}"."orders"',
    )
    graph = Project(adapter=db.engine, nodes={node.id: node})
    checks = ExternalChecks(graph, project.root, {**read_profile(locate(Flags())), **profile})
    monkeypatch.chdir(cwd)

    def rows(result):
        can_run = result.compiled_code and result.status != "error"
        return db.execute(result.compiled_code) if can_run else None

    return {
        test.name: (result, rows(result))
        for test, result in checks.run(GxSettings(suites=gx), SodaSettings(contracts=soda))
    }


@pytest.fixture(params=["duckdb", "postgres", "trino"])
def any_warehouse(request, new_project):
    project = new_project(request.param)
    project.db.execute(ORDERS)
    return project


def test_expectations_run_and_their_failing_rows_can_be_selected(any_warehouse, monkeypatch):
    expectations = suite(
        ("expect_column_values_to_be_unique", {"column": "id"}),
        ("expect_column_values_to_not_be_null", {"column": "id"}),
        ("expect_column_values_to_be_in_set", {"column": "status", "value_set": ["new"]}),
        ("expect_column_values_to_be_between", {"column": "amount", "min_value": 0}),
        ("expect_table_row_count_to_be_between", {"min_value": 10}),
    )
    broken = suite(("expect_column_values_to_not_be_null", {"column": "nope"}))
    any_warehouse.write({"gx/orders.json": expectations, "gx/broken.json": broken})
    found = check(any_warehouse, monkeypatch, gx=("gx/*.json",))
    verdicts = {
        name.removeprefix("gx_expect_"): (result.status, rows)
        for name, (result, rows) in found.items()
        if "nope" not in name
    }
    negative = {"id": 2, "status": "odd", "amount": -1, "file_name": "a.csv"}
    assert verdicts == {
        "column_values_to_be_unique_raw_orders_id": ("fail", [{"unique_field": 1, "n_records": 2}]),
        "column_values_to_not_be_null_raw_orders_id": ("pass", []),
        "column_values_to_be_in_set_raw_orders_status": (
            "fail",
            [{"value_field": "odd", "n_records": 1}],
        ),
        "column_values_to_be_between_raw_orders_amount": ("fail", [negative]),
        "table_row_count_to_be_between_raw_orders": ("fail", None),
        "gx_gx_json": ("pass", None),
    }
    assert found["gx_expect_column_values_to_not_be_null_raw_orders_nope"][0].status == "error"


def test_a_relative_duckdb_path_is_found_from_outside_the_project(new_project, monkeypatch):
    project = new_project()
    project.db.execute(ORDERS)
    project.write({"ids.json": suite(("expect_column_values_to_be_unique", {"column": "id"}))})
    found = check(project, monkeypatch, gx=("ids.json",), cwd="..", path=project.db.file.name)
    assert found["gx_expect_column_values_to_be_unique_raw_orders_id"][0].status == "fail"


@pytest.fixture(scope="module")
def postgres(new_project):
    project = new_project("postgres")
    project.db.execute(ORDERS)
    return project


def test_an_expectation_that_dbt_lacks_is_traced_by_its_own_sql(postgres, monkeypatch):
    regex = ("expect_column_values_to_match_regex", {"column": "status", "regex": "^n"})
    postgres.write({"regex.json": suite(regex, name="anything")})
    found = check(postgres, monkeypatch, gx=(CheckFiles(path="regex.json", node="raw.orders"),))
    _, rows = found["gx_expect_column_values_to_match_regex_raw_orders_status"]
    assert [row["id"] for row in rows] == [2]


def test_a_contract_runs_on_the_targets_schema(postgres, monkeypatch):
    contract = """
        dataset: production/analytics/public/orders
        columns:
          - name: status
            valid_values: [new]
            checks:
              - missing: {threshold: {level: warn}}
              - invalid:
          - name: id
            checks:
              - duplicate: {filter: "file_name = 'a.csv'"}
        checks:
          - row_count:
          - failed_rows: {expression: "amount < 0"}
    """
    postgres.write({"contract.yml": contract})
    found = check(postgres, monkeypatch, soda=("contract.yml",))
    verdicts = {
        name: (result.status, [row.get("id", row.get("value_field")) for row in rows or ()])
        for name, (result, rows) in found.items()
        if "contract" not in name
    }
    assert verdicts == {
        "soda_missing_raw_orders_status": ("warn", [3]),
        "soda_invalid_raw_orders_status": ("fail", ["odd"]),
        "soda_duplicate_raw_orders_id": ("pass", []),
        "soda_row_count_raw_orders": ("pass", []),
        "soda_failed_rows_raw_orders": ("fail", [2]),
    }
    assert found["soda_invalid_raw_orders_status"][0].message == "Measured 1, but must be 0"


def test_a_check_that_soda_could_not_evaluate_is_neither_a_pass_nor_bad_data(postgres, monkeypatch):
    contract = """
        dataset: wh/postgres/public/orders
        columns: [{name: nope, checks: [{missing: }]}]
        checks:
          - freshness: {column: gone, threshold: {unit: hour, must_be_less_than: 1}}
    """
    postgres.write({"broken.yml": contract})
    found = check(postgres, monkeypatch, soda=("broken.yml",))
    on_the_table = [result for name, (result, _) in found.items() if "raw_orders" in name]
    assert [result.status for result in on_the_table] == ["error"]
    assert "does not exist" in on_the_table[0].message


def test_soda_reads_only_and_with_the_profiles_role_and_search_path(postgres, monkeypatch):
    contract = """
        dataset: wh/postgres/public/orders
        columns: []
        checks:
          - failed_rows:
              query: |
                select id from orders where id = 2 and current_user = 'pg_read_all_data'
                and current_setting('transaction_read_only') = 'on'
    """
    postgres.write({"session.yml": contract})
    session = {"role": "PG_read_all_data", "search_path": f"{postgres.db.schema}, public"}
    monkeypatch.setattr(postgres.db, "execute", lambda _: None)  # Its own session has neither.
    found = check(postgres, monkeypatch, soda=("session.yml",), **session)
    result, _ = found["soda_failed_rows_raw_orders"]
    assert (result.status, result.failures) == ("fail", 1)


def test_a_fault_that_all_three_tools_see_is_one_incident(postgres):
    postgres.write(
        {
            "models/fct_orders.sql": "select id as order_id from {{ source('raw', 'orders') }}",
            "models/schema.yml": """
                sources:
                  - name: raw
                    schema: "{{ target.schema }}"
                    tables: [{name: orders, config: {meta: {rca: {source_ref: file_name}}}}]
                models:
                  - name: fct_orders
                    columns: [{name: order_id, data_tests: [unique]}]
            """,
            "fct_orders.json": suite(
                ("expect_column_values_to_be_unique", {"column": "order_id"}), name="fct_orders"
            ),
            "fct_orders.yml": """
                dataset: wh/postgres/public/fct_orders
                columns: [{name: order_id, checks: [{duplicate: }]}]
            """,
            "dbt_rca.yml": "gx: {suites: [fct_orders.json]}\nsoda: {contracts: [fct_orders.yml]}",
        }
    )
    postgres.dbt("run", exits=0)
    [incident] = postgres.rca_json("nightly", exits=1)["incidents"]
    assert sorted(symptom.split(".")[1] for symptom in incident["symptoms"]) == [
        "gx",
        "shop",
        "soda",
    ]
    assert incident["origin"]["node"] == "source.shop.raw.orders"
    assert incident["confidence"] == "proven"
    assert "b.csv" in [ref["values"]["file_name"] for ref in incident["source_refs"]]
