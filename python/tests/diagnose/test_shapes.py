"""One fault, behind many ways of writing a model: all three walks must get through each."""

import pytest

from dbt_rca.trace.backward import trace
from dbt_rca.trace.forward import why_missing
from support.diagnosing import only, shop, verdict

RESENT = """insert into {orders}
    select * replace ('fix.csv' as file, date '2026-06-05' as loaded_at)
    from {orders} where id in (30, 31)"""
SHAPES = [
    """with a as (select * from {orders}), b as (select a.*, (select max(paid) from {payments}
    p where p.order_id=a.id) m from a) select * from b """,
    "select o.id, c.email from {orders} o, {customers} c where c.id=o.customer_id",
    "select o.* from {customers} c right join {orders} o on c.id=o.customer_id",
    """select id, sum(cents) over (partition by customer_id order by id) s, lag(cents) over
    (order by id) l from {orders} """,
    """select o.id, x.n from {orders} o left join lateral (select count(*) n from {payments} p
    where p.order_id=o.id) x on true """,
    """select o.id, o.cents from {orders} o where exists (select 1 from {customers} c where
    c.id=o.customer_id) order by 1 limit 1000 """,
    """with p as (select order_id, sum(paid) t from {payments} group by all) select o.id, t,
    current_timestamp as now_, random() r from {orders} o left join p on p.order_id=o.id """,
    """with recursive n(i) as (select 1 union all select i+1 from n where i<10) select o.id
    from {orders} o join n on n.i=o.customer_id """,
    """select o.id, v.label from {orders} o join (values ('paid','P')) v(status,label) on
    v.status=o.status """,
    "from {orders} o left join {customers} c on c.id=o.customer_id select o.id, c.email",
    "from {orders} anti join (select 99 as id) x using (id) select id, cents",
    "select * replace (cents/100 as cents) from {orders}",
    "select o.id, c.email from ({orders} o join {customers} c on c.id=o.customer_id)",
    """(select id, cents from {orders} where id<5) union all (select id, null from {orders}
    where id>=5) order by 1 """,
    """select id from {orders} where id<5 union all by name select cents, id from {orders}
    where id>=5 """,
    "select o.id, d.d from {orders} o cross join (select max(paid) d from {payments}) d",
    "select o.id from {orders} o semi join {customers} c on c.id=o.customer_id",
    """select id, cents as "Order", 'x' as "select" from {orders} as "From" """,
    """with orders as (select * from {orders}), orders_2 as (with orders as (select * from
    orders where cents>0) select * from orders) select * from orders_2 """,
    "select o.id, g.i from {orders} o join generate_series(1,10) g(i) on g.i=o.customer_id",
    """with pv as (pivot {payments} on paid using count(*) group by order_id) select o.id from
    {orders} o left join pv on pv.order_id=o.id """,
    """select coalesce(o.id,p.order_id) as id from {orders} o full join (select distinct
    order_id from {payments}) p on p.order_id=o.id """,
    "select o.id, [o.cents,1] l, {'a':o.cents} s from {orders} o",
    "select id::text as id, cents+1 as c, c*2 as d from {orders} where d>0",
    """select o.id from {orders} o asof join (select timestamp '2020-01-01' t) r on
    o.loaded_at>=r.t """,
    "select * from {orders} qualify rank() over (partition by id order by cents)=1",
    "select id, file, count(*) n from {orders} group by 1,2 having count(*)>0",
]


@pytest.mark.parametrize("sql", SHAPES, ids=range(len(SHAPES)))
def test_rows_are_followed_through(sql):
    w = shop(RESENT)
    mart = w.model("mart", sql)
    w.test("unique", "mart", "id")
    assert verdict(only(w)) == ("redelivered-batch", "raw.orders", "proven")
    assert why_missing(w.tracer(), mart, w.nodes["orders"], "id = 12").verdict == "present"
    sources = {source.node: source for source in trace(w.tracer(), mart, "id::int = 12").sources}
    orders = sources[w.nodes["orders"].id]
    ids = [row["id"] for row in orders.rows]
    assert ids == [12] if orders.precision == "exact" else 12 in ids
