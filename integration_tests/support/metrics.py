"""Five weeks of a small shop in memory, with green tests, to ask `why` about."""

from datetime import UTC, datetime

from msgspec.structs import replace

from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.diagnose.why.answer import answer
from dbt_rca.diagnose.why.question import question_of
from dbt_rca.diagnose.why.where import where_it_moved
from dbt_rca.domain.project import label_of
from dbt_rca.domain.run import Run, Status
from dbt_rca.domain.why import Asked
from dbt_rca.trace.tracer import Tracer
from support.diagnosing import BY_FILE
from support.memory import MemoryWarehouse

DAY = "2026-06-01"
TODAY = f"ordered_at >= '{DAY}'"
APP = f"{TODAY} and channel = 'app'"
ORDERS = """
    select i as id,
        date '2026-04-27' + (i // 240)::int + to_seconds(21600 + r[1] % 57600) as ordered_at,
        ['web', 'web', 'app'][1 + i % 3] as channel,
        ['north', 'south', 'east', 'west'][1 + r[2] % 4] as region,
        case when r[3] % 10 = 0 then 'cancelled' else 'paid' end as status,
        'P' || (r[4] % 6) as sku, 'u' || (r[5] % 5) || '@example.com' as email,
        2000 + r[6] % 2000 as cents,
        'orders_' || channel || strftime(ordered_at, '_%Y%m%d.csv') as file,
        ordered_at::date + interval 26 hour as loaded_at
    from (
        select i, [('0x' || left(md5(i || ':' || n), 8))::bigint for n in range(6)] as r
        from range(36 * 240) t(i)
    )"""
MODELS = {
    "stg_orders": "select id, ordered_at::date as day, channel, region, sku, email,"
    " cents / 100.0 as amount from {orders} where status = 'paid'",
    "sales": "select o.*, p.kind, o.amount * coalesce(p.margin, 0) as profit"
    " from {stg_orders} o left join {products} p on p.sku = o.sku",
    "daily": "select day, sum(amount) as revenue, sum(profit) as profit, count(*) as orders,"
    " avg(amount) as basket from {sales} group by 1",
}


def shop(*changes, pii=(), **models):
    """240 orders a day in two files, up to Monday `DAY`. The models are built after the changes."""
    w = MemoryWarehouse()
    w.source("orders", ORDERS, pii, **BY_FILE)
    w.source(
        "products",
        "select 'P' || i as sku, ['food', 'toys'][1 + i % 2] as kind, 0.3 as margin"
        " from range(6) t(i)",
    )
    for change in changes:
        w.execute(change)
    for name, sql in (MODELS | models).items():
        w.model(name, sql, "view" if name.startswith("stg") else "table")
    return w


def ask(w, metric="sum(revenue)", model="daily", root=None, **options):
    project, now = replace(w.project, root=root), datetime.now(UTC)
    run = Run(status=Status.FAILED, command="why", started_at=now, finished_at=now)
    scene = RunContext(project=project, run=run, reader=w, compiler=w)
    asked = Asked(metric=metric, **({"where": f"day = '{DAY}'"} | options))
    w.renew()
    return answer(scene, Tracer(project, w, w), w.nodes[model], asked)[0]


def causes(why):
    return [(i.cause, label_of(i.origin.node), i.confidence) for i in why.incidents]


def segments(why):
    return [dict(segment.values) for segment in why.segments]


def only_where(w, metric="sum(revenue)", model="daily", by=()):
    """The segments, without the cost of looking for a cause."""
    tracer, scene = w.tracer(), RunContext(project=w.project, run=Run(status=Status.FAILED))
    question = question_of(
        scene, tracer, w.nodes[model], Asked(metric=metric, where=f"day = '{DAY}'")
    )
    return where_it_moved(question, by)
