import pytest

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.reading import Budget
from dbt_rca.trace.backward import trace
from dbt_rca.trace.forward import why_missing
from support.memory import MemoryWarehouse

ORDERS = """
    select * from (values
        (1, 10, 'paid', 5, 'a.csv', timestamp '2026-06-01'),
        (2, 10, 'void', 7, 'a.csv', timestamp '2026-06-01'),
        (3, 20, 'paid', 9, 'a.csv', timestamp '2026-06-01'),
        (3, 20, 'paid', 8, 'b.csv', timestamp '2026-06-02'),
        (4, 99, 'paid', 1, 'b.csv', timestamp '2026-06-02'),
        (5, null, 'paid', 2, 'b.csv', timestamp '2026-06-02')
    ) t(id, customer_id, status, amount, file, loaded_at)
"""
LATEST = """
    with ranked as (
        select *, row_number() over (partition by id order by loaded_at desc) as rn from {orders}
    )
    select id as order_id, customer_id, amount from ranked where rn = 1 and status <> 'void'
"""


@pytest.fixture
def shop():
    w = MemoryWarehouse()
    w.source("orders", ORDERS, meta={"rca": {"source_ref": "file"}})
    w.source("customers", "from (values (10, 'a@x'), (20, 'b@x')) t(id, email)", pii=["email"])
    w.model("latest", LATEST, "ephemeral")
    w.model(
        "sales",
        "select o.*, c.email as contact from {latest} o join {customers} c on c.id = o.customer_id",
    )
    w.model("totals", "select customer_id, sum(amount) as total from {latest} group by 1", "view")
    return w


def traced(w, model, where):
    answer = trace(w.tracer(), w.nodes[model], where)
    return {source.node.rpartition(".")[2]: source for source in answer.sources}


def missing(w, model, where, start="orders"):
    return why_missing(w.tracer(), w.nodes[model], w.nodes[start], where)


def test_a_joined_row_comes_from_one_row_of_each_side(shop):
    sources = traced(shop, "sales", "ORDER_ID = 1")
    assert [(row["id"], row["file"]) for row in sources["orders"].rows] == [(1, "a.csv")]
    assert sources["customers"].rows == ({"id": 10},)
    assert traced(shop, "sales", "contact = 'a@x'")["customers"].rows == (
        {"id": 10, "email": "*****"},
    )
    assert {source.precision for source in sources.values()} == {"exact"}


def test_the_clock_in_a_question_is_not_held_against_the_model(shop):
    shop.model("plain", "select id, loaded_at from {orders}")
    shop.model("recent", "select id from {orders} where loaded_at > now() - interval 99 year")
    asked = traced(shop, "plain", "id = 1 and loaded_at > now() - interval 99 year")
    assert (asked["orders"].row_count, asked["orders"].precision) == (1, "exact")
    assert traced(shop, "recent", "id = 1")["orders"].precision == "unknown"


def test_only_the_model_that_reads_the_clock_is_named_for_it(shop):
    shop.model("plain", "select id, loaded_at from {orders}", "view")
    shop.model("recent", "select id from {plain} where loaded_at > now() - interval 99 year")
    notes = trace(shop.tracer(), shop.nodes["recent"], "id = 1").notes
    assert [note.split()[0] for note in notes if "clock" in note] == ["recent"]


def test_a_trace_past_its_budget_still_lists_the_rows_but_does_not_call_them_exact(shop):
    below = "orders"
    for name in (f"copy_{depth}" for depth in range(8)):
        shop.model(name, f"select id, file from {{{below}}}")
        below = name
    assert traced(shop, below, "id = 1")["orders"].precision == "exact"

    shop.budget = Budget(statements=6)
    answer = trace(shop.tracer(), shop.nodes[below], "id = 1")

    (orders,) = answer.sources
    assert ([row["id"] for row in orders.rows], orders.precision) == ([1], "unknown")
    assert sum("budget ran out" in note for note in answer.notes) == 1


def test_a_deduplicated_row_lists_its_winner_first_and_says_superset(shop):
    orders = traced(shop, "sales", "order_id = 3")["orders"]
    assert [row["file"] for row in orders.rows] == ["b.csv", "a.csv"]
    assert orders.precision == "superset"


def test_a_group_with_a_null_key_is_joined_back(shop):
    assert [row["id"] for row in traced(shop, "totals", "total = 2")["orders"].rows] == [5]


def test_a_correlated_subquery_narrows_to_the_rows_that_it_looked_at(shop):
    sql = (
        "select c.id,"
        " (select count(*) from {orders} o where o.customer_id = c.id) n from {customers} c"
    )
    shop.model("counts", sql)
    assert {row["id"] for row in traced(shop, "counts", "id = 10")["orders"].rows} == {1, 2}


def test_a_table_older_than_its_source_is_not_called_exact(shop):
    shop.execute("update {orders} set amount = 6 where id = 1")
    answer = trace(shop.tracer(), shop.nodes["sales"], "order_id = 1")
    assert {source.precision for source in answer.sources} == {"unknown"}
    assert "today's data" in answer.notes[0]


@pytest.mark.parametrize(
    "fields", [{"language": "python"}, {"compiled_code": "select from from ("}]
)
def test_what_cannot_be_followed_falls_back_to_nodes(shop, fields):
    shop.model("scored", "select * from {totals}", **fields)
    orders = traced(shop, "scored", "total = 2")["orders"]
    assert (orders.row_count, orders.precision) == (None, "unknown")


@pytest.mark.parametrize(
    ("where", "verdict", "node", "sql"),
    [
        ("id = 1", "present", "sales", None),
        ("id = 2", "dropped", "latest", "status <> 'void'"),
        ("id = 4", "dropped", "sales", "c.id = o.customer_id"),
        ("id = 3 and file = 'a.csv'", "superseded", "latest", "row_number()"),
        ("id = 3 and file = 'b.csv'", "present", "sales", None),
        ("id = 77", "never_arrived", "orders", None),
    ],
)
def test_why_missing_names_the_operator(shop, where, verdict, node, sql):
    answer = missing(shop, "sales", where)
    assert (answer.verdict, answer.node) == (verdict, shop.nodes[node].id)
    assert sql in answer.sql if sql else answer.sql is None


def test_a_superseded_row_shows_the_winner(shop):
    winners = missing(shop, "totals", "id = 3 and amount = 9").winners
    assert [(row["file"], row["amount"]) for row in winners] == [("b.csv", 8)]


def test_a_late_row_is_behind_the_watermark_and_a_new_one_is_only_waiting(shop):
    full = "select id, loaded_at from {orders}"
    increment = full + " where loaded_at > (select max(loaded_at) from {this})"
    shop.model("events", full, "incremental", increment)
    shop.execute("insert into {orders} (id, loaded_at) values (6, '2026-06-01'), (7, '2026-06-03')")
    late, new = missing(shop, "events", "id = 6"), missing(shop, "events", "id = 7")
    assert (late.verdict, new.verdict) == ("behind_watermark", "not_built_yet")
    assert "max(" in late.sql


@pytest.mark.parametrize(
    "where", ["1 = 1; drop table x", "select 1", "id in (delete from x returning id)", "id =", ""]
)
def test_where_must_be_one_read_only_expression(shop, where):
    with pytest.raises(RcaError, match="--where"):
        traced(shop, "sales", where)
    assert shop.statements == []


def test_an_unknown_column_suggests_the_nearest(shop):
    with pytest.raises(RcaError, match="Did you mean order_id"):
        traced(shop, "sales", "orderid = 1")


def test_a_spent_budget_gives_an_unknown_verdict(shop):
    shop.budget = Budget(statements=2)
    answer = missing(shop, "sales", "id = 4")
    assert (answer.verdict, len(shop.statements)) == ("unknown", 2)


@pytest.fixture
def stacked():
    """The union changes the type of `amount` in one branch, and `using` merges two types of key."""
    w = MemoryWarehouse()
    w.source("web", "from (values (1, 10, 7), (2, 99, 8), (3, 10, 0)) t(id, account_id, amount)")
    w.source("till", "select 4 as id, 10 as account_id, 7.25 as amount")
    w.source("accounts", "select 10.0 as account_id, 'gold' as tier")
    w.model("both", "select * from {web} union all select * from {till}", "ephemeral")
    w.model(
        "report",
        "with sales as (select t.* from {both} t),"
        " tiers as (select t.*, a.tier from sales t join {accounts} a using (account_id))"
        " select t.* from tiers t where amount > 0",
    )
    return w


@pytest.mark.parametrize(
    ("start", "where", "verdict", "sql"),
    [
        ("web", "id = 1", "present", ""),
        ("till", "id = 4", "present", ""),
        ("web", "id = 2", "dropped", "account_id"),
        ("web", "id = 3", "dropped", "amount > 0"),
    ],
)
def test_rows_are_followed_through_a_union_stars_and_using(stacked, start, where, verdict, sql):
    answer = missing(stacked, "report", where, start)
    assert answer.verdict == verdict, answer.statement
    assert sql in (answer.sql or "")


def test_a_star_of_one_side_keeps_its_own_join_column(stacked):
    stacked.model("all", "select a.* from {web} w full join {accounts} a using (account_id)")
    web = traced(stacked, "all", "account_id is null")["web"]
    assert (web.rows, web.precision) == (({"id": 2},), "exact")


def test_wide_rows_that_differ_only_in_their_last_column_are_told_apart():
    w, same = MemoryWarehouse(), ", ".join(f"0 as c{n}" for n in range(120))
    w.source("orders", f"select {same}, i as a, -i as b from range(2) t(i)")
    w.model("kept", "select * from {orders} qualify row_number() over (order by b) = 1")
    assert [missing(w, "kept", f"a = {n}").verdict for n in (0, 1)] == ["superseded", "present"]
    assert "1 other chosen row did reach kept." in missing(w, "kept", "c0 = 0").notes
