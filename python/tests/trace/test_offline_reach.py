"""From dbt's files, a column reaches what it does with the warehouse, or there is no answer."""

import pytest
from msgspec.structs import replace

from dbt_rca.dbt_io.plain_sql import plain_sql
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Macro
from dbt_rca.trace.offline.doubts import Unsettled
from dbt_rca.trace.offline.reach import reached_offline
from dbt_rca.trace.reach import reached_by
from support.diagnosing import shop
from support.failures import node, project

SETTLED = [
    "select id, cents as x from {orders}",
    "select id, status as x from {orders}",
    "select id, status as x from {orders} where cents > 0",
    "with source as (select * from {orders}) select s.id, s.status as x from source s",
    "with source as (select * from {orders}) select id, cents + id as x from source",
    "select o.*, p.paid as x from {orders} o join {payments} p on p.order_id = o.id",
    "select o.id, cents as x from {orders} o join {customers} c on c.id = customer_id",
    "select status as x, sum(cents) as id from {orders} group by 1",
    "select id, 1 as x from {orders} qualify row_number() over (order by cents) = 1",
    "select id, paid as x from {payments} union all select id, cents from {orders}",
    "select id, cast(status as text) as status, 1 as x from {orders} where status > ''",
    "select distinct *, 1 as x from {orders}",
    "select * exclude (cents), 1 as x from {orders}",
    "select id, 1 as x from {payments} where paid in (select cents from {orders})",
]
NEED_A_CATALOG = [
    "select id, 2 as c, '' as s, 4 as x, '' as t, '' as f, now() as l from {payments}"
    " union all select * from {orders}",
    "select status as x from (select * replace (cents as status) from {orders})",
    "select x from (select * from {orders}) as t (a, b, c, x)",
    "select id as x from (select * from {orders} order by 4 limit 3)",
    "select coalesce(id, cents) as id, id as x from {orders}",
    "select 1 as x from {orders} join {payments} using (id)",
    "select 1 as x from {orders} natural join (select 1 as status, 2 as id where false) as t",
    "select status as x from (select * from {orders}) as status",
    "select 1 as x from {orders} where id in (select cents from {refunds})",
]


def chain(sql):
    w = shop()
    w.source("refunds", "select 1 as cents")
    w.model("uses", "select cents from {orders}")
    w.model("mart", sql)
    w.model("inline", "select * from {mart}", "ephemeral")
    w.model("report", "select m.x from {inline} m")
    return w


def offline(w, name="orders", column="cents", catalog=None):
    return reached_offline(w.project, "duckdb", catalog or {}, w.nodes[name], column)


def catalog_of(w):
    sources = [one for one in w.nodes.values() if one.kind == "source"]
    return {one.id: list(w.columns([one.relation])[one.relation]) for one in sources}


@pytest.mark.parametrize("sql", SETTLED)
def test_most_sql_needs_no_column_list(sql):
    w = chain(sql)
    assert offline(w) == reached_by(w.tracer(), w.nodes["orders"], "cents")


@pytest.mark.parametrize("sql", NEED_A_CATALOG)
def test_sql_that_depends_on_unlisted_columns_is_settled_only_by_a_catalog(sql):
    w = chain(sql)
    with pytest.raises(Unsettled):
        offline(w)
    assert offline(w, catalog=catalog_of(w)) == reached_by(w.tracer(), w.nodes["orders"], "cents")


@pytest.mark.parametrize(
    "sql",
    [
        "select * from {orders}",
        "select o.* from {orders} as o",
        "select cents as typo from {orders} order by typo",
        "select *, 1 as typo from {orders} where typo > 0",
        "select typo from {orders} cross join {other}",
        "select typo from (select * from {orders} cross join {other})",
    ],
)
def test_a_name_that_nothing_shows_to_exist_is_left_to_the_warehouse(sql):
    w = shop()
    w.source("other", "select 1 as typo")
    w.model("mart", sql)
    with pytest.raises(Unsettled):
        offline(w, column="typo")


def test_a_mention_below_a_star_shows_that_a_column_exists():
    w = shop()
    w.model("staged", "select * from {orders}")
    w.model("mart", "select sum(CENTS) as total from {staged}")
    w.model("other", "select id from {staged}")
    assert offline(w, column="Cents") == (["model.shop.staged", "model.shop.mart"], [])
    assert offline(w, "staged") == (["model.shop.mart"], [])
    with pytest.raises(RcaError, match="Did you mean total"):
        offline(w, "mart", "totl")


def test_an_outdated_catalog_is_not_believed_against_the_sql():
    w = chain("select o.status as x from {orders} o")
    old = {w.nodes["orders"].id: ["id", "cents"]}
    for column in ("cents", "status"):
        with pytest.raises(Unsettled):
            offline(w, column=column, catalog=old)


def test_a_python_model_is_taken_to_use_it_and_a_pivot_matters_only_if_reached():
    w = shop()
    w.model("wide", "pivot {payments} on paid using count(*) group by order_id")
    w.model("mart", "select o.cents from {orders} o join {wide} w on w.order_id = o.id")
    w.model("scored", "select 1 as one from {mart}", language="python")
    assert offline(w) == reached_by(w.tracer(), w.nodes["orders"], "cents")
    with pytest.raises(Unsettled):
        offline(w, "payments", "paid")


IF = "{% if is_incremental() %} where new {% endif %}"


@pytest.mark.parametrize(
    ("code", "sql"),
    [
        ("{{ config(a=1) }}select * from {{ ref('staged') }}" + IF, "select * from staged"),
        ("select {{ macro() }}" + IF, "as compiled"),
        ("select {{ macro() }} {% if is_incremental() %} a {% else %} b {% endif %}", None),
        ("select {{ macro() }} {% if not is_incremental() %} b {% endif %}", None),
        ("select {% if target is defined %} a {% endif %}", "as compiled"),
        ("select {{ asks() }}", None),
    ],
)
def test_an_incremental_models_sql_is_used_only_if_no_branch_is_lost(code, sql):
    asks = Macro(id="macro.shop.asks", file="", code="", macros=("macro.dbt.is_incremental",))
    log = node("log", "staged", materialized="incremental", compiled_code="as compiled")
    log = replace(log, raw_code=code, macros=(asks.id,) if "asks" in code else ())
    assert plain_sql(replace(project(node("staged"), log), macros={asks.id: asks}), log) == sql
