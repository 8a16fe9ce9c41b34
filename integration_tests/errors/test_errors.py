"""One real build with many independent faults, explained from more and less history."""

import os
import shutil
from unittest.mock import patch

import pytest
from msgspec.structs import replace

from dbt_rca.dbt_io.compiler import DbtCompiler
from dbt_rca.diagnose.errors import explain_errors
from dbt_rca.diagnose.run_context import GoodRun, RunContext
from dbt_rca.domain.project import Project
from support.artifacts import read_artifacts
from support.reading import location_of, reader_of
from support.repositories import commit

pytestmark = pytest.mark.slow_on_trino

TABLES = {
    "orders": "1 as id, 10 as amount",
    "payments": "1 as id, 10 as paid",
    "customers": "1 as id, 'x' as country",
    "refunds": "1 as id",
    "visits": "1 as id, '7' as pages",
    "events": "1 as id, 'a' as kind",
    "prices": "1 as id, 5 as price",
    "stock": "1 as id, 2 as units",
}
GOOD = {
    "dbt_project.yml": """
name: shop
profile: rca_tests
models: {shop: {+materialized: table}}
on-run-end: "select {{ var('hook', 1) }}"
""",
    "models/properties.yml": f"""
sources:
  - name: raw
    schema: "{{{{ target.schema }}}}"
    tables: {[{"name": name} for name in TABLES]}
models:
  - name: stg_visits
    columns: [{{name: pages, data_tests: [not_null]}}]
  - name: promised
    config: {{contract: {{enforced: true}}}}
    columns: [{{name: id, data_type: integer}}, {{name: score, data_type: integer}}]
unit_tests:
  - name: doubles
    model: doubled
    given: [{{input: "source('raw', 'customers')", rows: [{{id: 2}}]}}]
    expect: {{rows: [{{id: 2, twice: 4}}]}}
""",
    "macros/cents.sql": "\n{% macro cents(c) %}\n  abs({{ c }}) * 100\n{% endmacro %}\n",
    "tests/ratio.sql": "select id from {{ source('raw', 'stock') }} where id / units > 1",
    "models/stg_orders.sql": "{{ config(materialized='view') }}\n"
    "select * from {{ source('raw', 'orders') }}",
    "models/revenue.sql": "select sum(amount) as total from {{ ref('stg_orders') }}",
    "models/big_orders.sql": "with o as (select * from {{ ref('stg_orders') }})\n"
    "select o.id from o where o.amount > 5",
    "models/paid.sql": "select id, paid + 1 as paid from {{ source('raw', 'payments') }}",
    "models/countries.sql": "select\n  id,\n  country\nfrom {{ source('raw', 'customers') }}",
    "models/people.sql": "select id as person_id from {{ source('raw', 'customers') }}",
    "models/people_count.sql": "select count(person_id) as n from {{ ref('people') }}",
    "models/refunded.sql": "select id from {{ source('raw', 'refunds') }}",
    "models/stg_visits.sql": "{{ config(materialized='view') }}\n"
    "select cast(pages as integer) as pages from {{ source('raw', 'visits') }}",
    "models/promised.sql": "select\n  1 as id,\n  2 as score",
    "models/doubled.sql": "select id,\n  id * 2 as twice\nfrom {{ source('raw', 'customers') }}",
    "models/garbled.sql": "select 1 as id",
    "models/in_cents.sql": "select {{ cents('1') }} as cents",
    "models/also_in_cents.sql": "select {{ cents('2') }} as cents",
    "models/unrendered.sql": "select 1 as id",
    "models/hooked.sql": "select 1 as id",
    "models/strict_log.sql": "{{ config(materialized='incremental', on_schema_change='fail') }}\n"
    "select * from {{ source('raw', 'events') }}",
    "models/log.sql": "{{ config(materialized='incremental') }}\n"
    "select * from {{ source('raw', 'events') }}",
    "snapshots/history.sql": "{% snapshot history %}"
    "{{ config(unique_key='id', strategy='check', check_cols=['price']) }}"
    "select * from {{ source('raw', 'prices') }}{% endsnapshot %}",
}
BAD = {
    "macros/cents.sql": GOOD["macros/cents.sql"].replace("abs", "abz"),
    "tests/ratio.sql": GOOD["tests/ratio.sql"].replace("id / units", "cast('x' as integer)"),
    "models/revenue.sql": "-- A harmless edit.\n" + GOOD["models/revenue.sql"] + " where 1 = 1",
    "models/countries.sql": GOOD["models/countries.sql"].replace("country", "contry"),
    "models/people.sql": GOOD["models/people.sql"].replace("person_id", "customer_key"),
    "models/promised.sql": "select\n  1 as id,\n  true as score",
    "models/doubled.sql": GOOD["models/doubled.sql"].replace("* 2", "* 3"),
    "models/garbled.sql": "\nselect\n  1 as id,\n  2 as as other",
    "models/unrendered.sql": "select\n  {{ centz('1') }} as id",
    "models/hooked.sql": "{{ config(post_hook='delete from no_such_log') }}\nselect 1 as id",
}


@pytest.fixture(scope="module")
def broken(new_project, engine):
    project = new_project(engine)
    project.db.execute(*(f"create table {{schema}}.{t} as select {s}" for t, s in TABLES.items()))
    first = commit(project.root, GOOD)
    project.dbt("build", exits=0)
    shutil.copytree(project.root / "target", project.root / "good")
    project.db.execute(
        "alter table {schema}.orders rename column amount to amount_usd",
        "alter table {schema}.refunds rename to refunds_v2",
        "alter table {schema}.events drop column kind",
        "alter table {schema}.prices rename column price to net_price",
        "drop table {schema}.payments",
        "create table {schema}.payments as select 1 as id, cast('10' as varchar) as paid",
        "insert into {schema}.visits values (2, 'x')",
    )
    second = commit(project.root, BAD)
    project.dbt("build", "--vars", "{hook: no_such_setting}", exits=1)
    return project, first, second


def explained(scene):
    results = [result for result in scene.run.results if result.needs_attention]
    incidents = explain_errors(scene, results)
    symptoms = [symptom for incident in incidents for symptom in incident.symptoms]
    assert sorted(symptoms) == sorted(result.node for result in results)
    return {scene.project.label(s): incident for incident in incidents for s in incident.symptoms}


@pytest.fixture(scope="module")
def scene(broken):
    project, _, head = broken
    now = read_artifacts(project.root / "target", project.root)
    return RunContext(project=now.project, run=replace(now.run, commit=head))


@pytest.fixture(scope="module")
def with_good_run(broken, scene):
    project, first, _ = broken
    good = read_artifacts(project.root / "good", project.root)
    last_good = GoodRun(project=good.project, run=replace(good.run, commit=first))
    with reader_of(project) as reader:
        return explained(replace(scene, reader=reader, last_good=last_good))


@pytest.fixture(scope="module")
def with_git(broken, scene):
    project = broken[0]
    with reader_of(project) as reader, patch.dict(os.environ, project.env):
        compiler = DbtCompiler(location_of(project), scene.project, release=reader.release)
        # One dbt start, in place of one for each incident.
        compiler.compile_at(broken[1], list(scene.project.nodes))
        return explained(replace(scene, reader=reader, compiler=compiler))


@pytest.fixture(scope="module")
def without_history(broken, scene):
    with reader_of(broken[0]) as reader:
        return explained(replace(scene, reader=reader, project=replace(scene.project, root=None)))


@pytest.fixture(scope="module")
def without_warehouse(scene):
    return explained(scene)


@pytest.fixture(params=["with_good_run", "with_git", "without_history", "without_warehouse"])
def incidents(request, engine):
    return request.getfixturevalue(request.param)


def test_a_renamed_source_column_is_one_incident_at_the_source(incidents):
    incident = incidents["revenue"]
    assert incident.symptoms == incidents["big_orders"].symptoms
    assert (incident.origin.node, incident.origin.column) == ("source.shop.raw.orders", "amount")
    assert (incident.cause, incident.category) == ("schema-change", "data")


def test_the_last_good_run_proves_it_and_rules_a_harmless_edit_out(with_good_run, with_git):
    incident = with_good_run["revenue"]
    assert incident.confidence == "proven"
    assert incident.statement.endswith("the nearest name is amount_usd")
    assert [each.hypothesis[:29] for each in incident.ruled_out] == [
        "models/revenue.sql was edited"
    ]
    assert with_git["revenue"].confidence == "likely"


def test_a_typo_is_the_models_own(incidents):
    origin = incidents["countries"].origin
    assert (origin.node, origin.line, origin.column) == ("model.shop.countries", 3, "contry")
    assert incidents["countries"].category == "logic"


def test_a_typo_is_proven_only_by_its_commit(broken, with_good_run, with_git, without_history):
    for incident in (with_good_run["countries"], with_git["countries"]):
        assert (incident.confidence, incident.origin.commit) == ("proven", broken[2])
        assert incident.next_step == "Correct contry to country in models/countries.sql."
    assert without_history["countries"].confidence == "likely"


def test_a_rename_in_a_parent_is_the_parents(broken, with_good_run, with_git, without_history):
    for incident in (with_good_run["people_count"], with_git["people_count"]):
        assert (incident.origin.node, incident.origin.commit) == ("model.shop.people", broken[2])
        assert (incident.cause, incident.confidence) == ("code-change", "proven")
    assert without_history["people_count"].origin.node == "model.shop.people"


def test_a_retyped_source_column_is_the_sources(with_good_run, with_git, without_history):
    found = [each["paid"] for each in (with_good_run, with_git, without_history)]
    assert {(i.origin.node, i.origin.column) for i in found} == {
        ("source.shop.raw.payments", "paid")
    }
    assert [incident.confidence for incident in found] == ["proven", "likely", "likely"]


def test_a_column_that_only_a_tables_history_needs_is_followed_too(with_git):
    found = [with_git[name].origin for name in ("log", "strict_log", "history")]
    assert [(origin.node, origin.column) for origin in found] == [
        ("source.shop.raw.events", "kind"),
        ("source.shop.raw.events", "kind"),
        ("source.shop.raw.prices", "price"),
    ]


def test_a_missing_source_table_is_a_dependency(incidents, with_git):
    incident = incidents["refunded"]
    assert (incident.origin.node, incident.category) == ("source.shop.raw.refunds", "dependency")
    assert with_git["refunded"].because[-1].endswith("is refunds_v2")


def test_a_syntax_error_has_its_line(with_git, without_warehouse):
    for incident in (with_git["garbled"], without_warehouse["garbled"]):
        assert (incident.origin.file, incident.origin.line) == ("models/garbled.sql", 4)
        assert (incident.cause, incident.confidence) == ("sql-error", "proven")


def test_a_broken_macro_is_one_incident_in_its_file(with_git, without_warehouse):
    for incident in (with_git["in_cents"], without_warehouse["in_cents"]):
        assert (incident.origin.file, incident.origin.line) == ("macros/cents.sql", 3)
        assert len(incident.symptoms) == 2


def test_an_unknown_macro_has_its_line_and_the_nearest_name(incidents):
    incident = incidents["unrendered"]
    assert (incident.cause, incident.origin.line) == ("compilation-error", 2)
    assert "nothing is named centz; the nearest name is cents" in incident.because


def test_a_contract_and_a_unit_test_name_the_column_and_its_line(incidents):
    found = [incidents["promised"], incidents["doubles"]]
    assert [(i.cause, i.origin.node, i.origin.column, i.origin.line) for i in found] == [
        ("contract-violation", "model.shop.promised", "score", 3),
        ("unit-test-failure", "model.shop.doubled", "twice", 2),
    ]


def test_hooks_are_told_from_models(incidents):
    hooked, at_end = incidents["hooked"], incidents["shop-on-run-end-0"]
    assert (hooked.cause, hooked.outcome_unknown) == ("hook-failure", True)
    assert hooked.origin.sql == "delete from no_such_log"
    assert (at_end.cause, at_end.origin.file) == ("hook-failure", "dbt_project.yml")


def test_a_check_that_errors_is_not_bad_data(incidents):
    assert (incidents["ratio"].cause, incidents["ratio"].category) == ("broken-check", "logic")


def test_a_cast_that_fails_beneath_a_check_is_the_views(with_git):
    incident = with_git["not_null_stg_visits_pages"]
    assert (incident.cause, incident.origin.node) == ("unparsable-value", "model.shop.stg_visits")


def test_without_a_manifest_alike_errors_still_merge_and_none_is_proven_upstream(scene):
    incidents = explained(replace(scene, project=Project()))
    assert incidents["revenue"] is incidents["big_orders"]
    assert incidents["revenue"] is not incidents["countries"]
    assert (incidents["revenue"].origin.column, incidents["revenue"].confidence) == (
        "amount",
        "likely",
    )
