"""Who is at fault for an error, in the shapes of SQL and history that could mislead."""

import duckdb
import pytest
from msgspec.structs import replace

from dbt_rca.diagnose.errors import explain_errors
from dbt_rca.diagnose.run_context import GoodRun, RunContext
from dbt_rca.domain.project import Column
from dbt_rca.domain.reading import Budget
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from support.memory import MemoryWarehouse
from support.repositories import commit

SOURCE = "source.shop.raw.orders"


@pytest.fixture
def shop():
    shop = MemoryWarehouse()
    shop.source("orders", "select 1 as id, 10 as amount")
    shop.source("customers", "select 1 as id, 'x' as country")
    return shop


def good_run(shop):
    results = (NodeResult(node=n, status="success", outcome=Outcome.OK) for n in shop.project.nodes)
    return GoodRun(project=shop.project, run=Run(status=Status.PASSED, results=tuple(results)))


def edit(shop, name, sql):
    """Changes a model's code, and leaves its table as it was."""
    compiled, parents = shop._compile(sql)
    shop.nodes[name] = replace(
        shop.nodes[name], raw_code=sql, compiled_code=compiled, parents=parents
    )


def explain(shop, name, last_good=None, root=None, head=None):
    node = shop.nodes[name]
    with pytest.raises(duckdb.Error) as raised:
        shop.connection.execute(node.compiled_code)
    result = NodeResult(
        node=node.id, status="error", outcome=Outcome.ERRORED, message=str(raised.value)
    )
    run = Run(status=Status.FAILED, results=(result,), commit=head)
    project = replace(shop.project, root=root)
    scene = RunContext(project=project, run=run, reader=shop, compiler=shop, last_good=last_good)
    [incident] = explain_errors(scene, [result])
    return incident


def verdict(incident):
    return incident.origin.node, incident.cause, incident.confidence


@pytest.mark.parametrize(
    "sql",
    [
        "select amount from {inlined}",
        "with A as (select o.* from {orders} o) select sum(AMOUNT) from a",
        "select amount from (select * from {orders} union all select * from {orders})",
        "select a.id from {orders} a join {orders} b using (amount)",
        "select * exclude (amount) from {orders}",
        "select amount as amount from {orders}",
        "select id from {listing}",
    ],
)
def test_a_lost_column_is_followed_to_the_source(shop, sql):
    shop.model("inlined", "select * from {orders}", materialized="ephemeral")
    shop.model("listing", "select id, amount from {orders}", materialized="view")
    shop.model("m", sql)
    good = good_run(shop)
    shop.execute("alter table {orders} rename amount to total")
    assert verdict(explain(shop, "m", good)) == (SOURCE, "schema-change", "proven")


def test_a_column_lost_inside_a_correlated_subquery(shop):
    shop.model(
        "m",
        "select (select sum(o.amount) from {orders} o where o.id = c.id) as n from {customers} c",
    )
    shop.execute("alter table {orders} rename amount to total")
    assert verdict(explain(shop, "m")) == (SOURCE, "schema-change", "likely")


def test_a_list_of_columns_that_jinja_wrote_is_followed_like_a_star(shop):
    generated = "{{ adapter.get_columns_in_relation(orders) }}"
    shop.model(
        "m", "with a as (select id, amount from {orders}) select amount from a", raw_code=generated
    )
    shop.execute("alter table {orders} drop amount")
    edit(shop, "m", "with a as (select id from {orders}) select amount from a")
    shop.nodes["m"] = replace(shop.nodes["m"], raw_code=generated)
    assert verdict(explain(shop, "m")) == (SOURCE, "schema-change", "likely")


def test_either_side_of_a_join_could_have_had_it_so_the_nearest_name_only_suggests(shop):
    shop.model("m", "select amount from {customers} join {orders} using (id)")
    good = good_run(shop)
    shop.execute("alter table {orders} rename amount to amount_usd")
    assert verdict(explain(shop, "m", good)) == (SOURCE, "schema-change", "likely")


def test_a_parent_that_stopped_renaming_is_blamed_and_not_the_source(shop):
    shop.model("stg", "select id, amount as total from {orders}")
    shop.model("middle", "select * from {stg}")
    shop.model("m", "select total from {middle}")
    good = good_run(shop)
    shop.model("stg", "select * from {orders}")
    shop.model("middle", "select * from {stg}")
    assert verdict(explain(shop, "m", good)) == ("model.shop.stg", "code-change", "proven")


def test_a_model_pointed_at_another_source_is_blamed(shop):
    shop.model("m", "select amount from {orders}")
    good = good_run(shop)
    edit(shop, "m", "select amount from {customers}")
    assert verdict(explain(shop, "m", good)) == ("model.shop.m", "sql-error", "proven")


def test_a_column_left_out_by_its_own_cte_is_the_models(shop):
    shop.model("m", "select 1 as id")
    edit(shop, "m", "with a as (select id from {orders})\nselect amount from a")
    incident = explain(shop, "m")
    assert (*verdict(incident), incident.origin.line) == ("model.shop.m", "sql-error", "proven", 2)


def test_a_typo_in_an_ephemeral_model_is_named_as_its_own(shop):
    shop.model("inlined", "select amount from {orders}", materialized="ephemeral")
    shop.model("m", "select amount from {inlined}")
    good = good_run(shop)
    edit(shop, "inlined", "select amont as amount from {orders}")
    edit(shop, "m", "select amount from {inlined}")
    assert verdict(explain(shop, "m", good)) == ("model.shop.inlined", "sql-error", "proven")


def test_with_no_history_a_broken_view_shows_that_the_column_was_there(shop):
    shop.model("m", "select amount as total from {orders}", materialized="view")
    shop.execute("alter table {orders} rename amount to amounts")
    assert verdict(explain(shop, "m")) == (SOURCE, "schema-change", "likely")


def test_with_no_history_a_slip_of_one_letter_is_a_typo(shop):
    shop.model("m", "select amount as total from {orders}", materialized="view")
    edit(shop, "m", "select amounts as total from {orders}")
    assert verdict(explain(shop, "m")) == ("model.shop.m", "sql-error", "likely")


def test_a_parent_that_was_not_rebuilt_is_outdated(shop):
    shop.model("stg", "select id from {orders}")
    shop.model("m", "select id from {stg}")
    edit(shop, "stg", "select id, amount from {orders}")
    edit(shop, "m", "select amount from {stg}")
    assert verdict(explain(shop, "m")) == ("model.shop.stg", "outdated-table", "likely")


def test_the_old_commit_that_began_to_read_a_dropped_column_is_not_blamed(shop, tmp_path):
    earlier = shop.model("m", "select id from {orders}")
    shop.model("m", "select id, amount * 2 as twice from {orders}")
    commit(tmp_path, {"dbt_project.yml": "name: shop", "models/m.sql": earlier.raw_code})
    commit(tmp_path, {"models/m.sql": shop.nodes["m"].raw_code})
    head = commit(tmp_path, {"README.md": "Later work."})
    shop.compile_at = lambda commit, ids: {earlier.id: earlier.compiled_code}
    shop.execute("alter table {orders} drop amount")
    incident = explain(shop, "m", root=tmp_path, head=head)
    assert (*verdict(incident), incident.origin.commit) == (SOURCE, "schema-change", "likely", None)


def test_summing_text_by_mistake_is_not_a_retyped_source(shop):
    shop.model("m", "select count(country) as n from {customers}")
    good = good_run(shop)
    edit(shop, "m", "select sum(country) as n from {customers}")
    assert verdict(explain(shop, "m", good)) == ("model.shop.m", "sql-error", "proven")


def test_a_retyped_column_is_followed_through_a_rename(shop):
    shop.model("stg", "select id, amount as total from {orders}", materialized="view")
    shop.model("m", "select sum(total) as total from {stg}")
    good = good_run(shop)
    shop.execute("alter table {orders} alter amount type varchar")
    incident = explain(shop, "m", good)
    assert (*verdict(incident), incident.origin.column) == (
        SOURCE,
        "schema-change",
        "proven",
        "amount",
    )


def test_a_parent_that_cast_a_column_is_blamed_for_its_type(shop):
    shop.model("stg", "select amount from {orders}")
    shop.model("m", "select sum(amount) as total from {stg}")
    good = good_run(shop)
    shop.model("stg", "select cast(amount as varchar) as amount from {orders}")
    assert verdict(explain(shop, "m", good)) == ("model.shop.stg", "code-change", "proven")


def test_a_mistyped_cte_is_not_a_missing_table(shop):
    shop.model("m", "select 1 as id")
    edit(shop, "m", "with totals as (select id from {orders})\nselect * from totls")
    incident = explain(shop, "m")
    assert (incident.cause, incident.origin.line) == ("sql-error", 2)
    assert incident.next_step == "Correct totls to totals in models/m.sql."


@pytest.mark.parametrize(("jinja", "confidence"), [("", "proven"), ("run_query(q)", "likely")])
def test_sql_that_jinja_writes_from_rows_may_be_broken_by_them(shop, jinja, confidence):
    shop.model("m", "select 1 as id")
    edit(shop, "m", "select 1 where 1 in as")
    shop.nodes["m"] = replace(shop.nodes["m"], raw_code=f"{jinja}\nselect 1 where 1 in as")
    assert verdict(explain(shop, "m")) == ("model.shop.m", "sql-error", confidence)


def test_models_that_the_selection_left_out_are_one_fault_and_a_source_is_another(shop):
    shop.model("a", "select 1 as id")
    shop.model("b", "select 1 as id")
    results = []
    for name in ("a", "b", "orders"):
        test = shop.test("not_null", name, "id")
        shop.execute(f"drop table {{{name}}}")
        message = f"Catalog Error: Table with name {name} does not exist!"
        results.append(
            NodeResult(node=test.id, status="error", outcome=Outcome.ERRORED, message=message)
        )
    run = Run(status=Status.FAILED, results=tuple(results))
    selection, source = explain_errors(
        RunContext(project=shop.project, run=run, reader=shop), results
    )
    assert selection.statement == "2 tests read 2 nodes that this selection does not build"
    assert "--indirect-selection cautious" in selection.next_step
    assert source.origin.node == SOURCE


def test_a_spent_budget_proves_nothing_and_says_so(shop):
    shop.model("m", "select amount from {orders}")
    good = good_run(shop)
    edit(shop, "m", "select amount from {customers}")
    shop.budget = Budget(statements=0)
    incident = explain(shop, "m", good)
    assert incident.confidence == "likely"
    assert incident.contributing == ("Not all checks ran. The budget of 0 statements is spent.",)


@pytest.mark.parametrize(
    ("columns", "ending"),
    [
        ("1 as id, 10 as gross", "in report. If it was renamed: report does not read gross."),
        ("1 as id", "or drop it in report."),
    ],
)
def test_a_new_name_that_is_nothing_like_the_old_is_among_the_unread(shop, columns, ending):
    shop.model("report", "select id, amount from {orders}")
    before = good_run(shop)
    relation = shop.nodes["orders"].relation
    shop.connection.execute(f"create or replace table {relation} as select {columns}")
    assert explain(shop, "report", before).next_step.endswith(ending)


def test_a_proven_fault_is_not_followed_by_a_general_check(shop):
    shop.model("report", "select id, amount from {orders}")
    before = good_run(shop)
    edit(shop, "report", "select id amount total from {orders}")
    incident = explain(shop, "report", before)
    assert incident.confidence == "proven"
    assert incident.next_step.endswith("the place that the error names.")


def test_a_csv_error_says_what_is_wrong_with_the_line(shop, tmp_path):
    file = tmp_path / "costs.csv"
    file.write_text('id,cost\n1,5.00\n2,"12,50"\n')
    shop.model("costs", "select 1 as cost")
    edit(shop, "costs", f"select cost from read_csv('{file}', types=['int', 'double'])")
    reported = explain(shop, "costs").because[0]
    assert "Line: 3" in reported
    assert 'column "cost"' in reported


def both_on_one_day(shop, sql, change, staged="table"):
    shop.model("stg", "select * from {orders}", materialized=staged)
    shop.model("m", "select id from {stg}")
    good = good_run(shop)
    edit(shop, "m", sql)
    shop.execute(f"alter table {{orders}} {change}")
    return good


@pytest.mark.parametrize("change", ["drop amount", "alter amount type varchar"])
def test_a_sound_edit_that_meets_a_changed_source_is_not_proven(shop, change):
    good = both_on_one_day(shop, "select id, amount * 2 as twice from {stg}", change, "ephemeral")
    incident = explain(shop, "m", good)
    assert verdict(incident) == ("model.shop.m", "sql-error", "likely")
    assert [(a.cause, a.origin.node) for a in incident.alternatives] == [("schema-change", SOURCE)]


@pytest.mark.parametrize("change", ["drop amount", "alter amount type varchar"])
def test_the_edit_is_the_trigger_where_the_source_is_known_to_have_changed(shop, change):
    documented = (Column(name="amount", data_type="integer"),)
    shop.nodes["orders"] = replace(shop.nodes["orders"], columns=documented)
    good = both_on_one_day(shop, "select id, amount * 2 as twice from {stg}", change, "ephemeral")
    incident = explain(shop, "m", good)
    assert verdict(incident) == (SOURCE, "schema-change", "likely")
    assert incident.trigger.node == incident.alternatives[0].origin.node == "model.shop.m"


def test_a_new_reference_that_is_a_slip_of_one_letter_has_no_rival(shop):
    good = both_on_one_day(shop, "select id, amont from {stg}", "add other int", "ephemeral")
    incident = explain(shop, "m", good)
    assert (*verdict(incident), incident.alternatives) == (
        "model.shop.m",
        "sql-error",
        "proven",
        (),
    )


@pytest.mark.parametrize(
    ("sql", "change", "expected"),
    [
        ("o.id, o.amount from {orders} o", "alter amount type varchar", (SOURCE, "likely")),
        ("id, amount::text as amount from {orders}", "add other int", ("model.shop.m", "proven")),
    ],
)
def test_an_edit_breaks_a_contract_only_if_it_changed_the_column(shop, sql, change, expected):
    shop.model("m", "select id, amount from {orders}", config={"contract": {"enforced": True}})
    good = good_run(shop)
    edit(shop, "m", f"select {sql}")
    shop.execute(f"alter table {{orders}} {change}")
    message = "This model has an enforced contract that failed.\n"
    message += "| amount | VARCHAR | INTEGER | data type mismatch |"
    result = NodeResult(
        node="model.shop.m", status="error", outcome=Outcome.ERRORED, message=message
    )
    run = Run(status=Status.FAILED, results=(result,))
    scene = RunContext(project=shop.project, run=run, reader=shop, last_good=good)
    [incident] = explain_errors(scene, [result])
    assert (incident.origin.node, incident.confidence) == expected


@pytest.mark.parametrize(("table", "confidence"), [("orders", "proven"), ("ordrs", "likely")])
def test_a_missing_source_that_was_just_given_another_name_may_be_a_typo(shop, table, confidence):
    shop.model("m", "select id from {orders}")
    good = good_run(shop)
    shop.execute("drop table {orders}")
    relation = f'"memory"."raw"."{table}"'
    shop.nodes["orders"] = replace(
        shop.nodes["orders"], relation=relation, identifier=table, schema="raw"
    )
    edit(shop, "m", "select id from {orders}")
    assert verdict(explain(shop, "m", good)) == (SOURCE, "missing-relation", confidence)


def test_a_union_of_stars_that_a_new_column_breaks_is_not_blamed_on_its_reader(shop):
    shop.source("returns", "select 2 as id, 5 as amount")
    shop.model("stacked", "select * from {orders} union all select * from {returns}", "ephemeral")
    shop.model("passed_on", "select * from {stacked}", "ephemeral")
    shop.model("m", "select id from {passed_on}")
    good = good_run(shop)
    shop.execute("alter table {returns} add reason text")
    incident = explain(shop, "m", good)
    assert verdict(incident) == ("model.shop.stacked", "sql-error", "likely")
    assert incident.symptoms == ("model.shop.m",)
    assert "m inlines stacked, which fails in the same way alone" in incident.because


def test_a_readers_own_union_is_not_blamed_on_what_it_inlines(shop):
    shop.source("returns", "select 2 as id, 5 as amount")
    shop.model("inlined", "select * from {orders}", "ephemeral")
    shop.model("m", "select * from {inlined} union all select * from {returns}")
    shop.execute("alter table {returns} add reason text")
    assert explain(shop, "m").origin.node == "model.shop.m"


def test_a_type_that_inlined_sql_cannot_take_is_followed_to_the_source(shop):
    shop.model("inlined", "select sum(amount) as total from {orders}", "ephemeral")
    shop.model("m", "select * from {inlined}")
    good = good_run(shop)
    shop.execute("alter table {orders} alter amount type text")
    assert verdict(explain(shop, "m", good)) == (SOURCE, "schema-change", "proven")
