"""Records as a diagnosis gives them, for testing renderers without a warehouse."""

from datetime import UTC, datetime, timedelta

from msgspec import Struct
from msgspec.structs import asdict, replace

from dbt_rca.domain.answers import Downstream, Precision, Trace, TracedSource, Verdict, WhyMissing
from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.history import Episode, History, PastRun
from dbt_rca.domain.incident import (
    Dependent,
    Evidence,
    Exposure,
    Impact,
    Incident,
    Metric,
    MetricPoint,
    Origin,
    PathStep,
    Prevention,
    RuledOut,
    SourceRef,
    Timeline,
)
from dbt_rca.domain.locks import Lock, LockKind, LockState
from dbt_rca.domain.plan import Action, Plan, Repair, Resumed, Step
from dbt_rca.domain.project import Node, Project, label_of
from dbt_rca.domain.report import Report, RunSummary
from dbt_rca.domain.run import Status
from dbt_rca.domain.why import MetricVerdict, Segment, Why
from dbt_rca.report import Context
from dbt_rca.report.postmortem.facts import postmortem_of

RAW = "source.shop.raw.orders"
DASHBOARD = Exposure(
    node="exposure.shop.revenue",
    name="Revenue dashboard",
    owner="Finance",
    url="https://bi.example.com/revenue",
)


def at(hour, minute=0):
    return datetime(2026, 6, 2, hour, minute, tzinfo=UTC)


def model(name):
    return f"model.shop.{name}"


def project_of(parents):
    nodes = {
        node: Node(id=node, kind=node.split(".")[0], name=label_of(node), parents=tuple(inputs))
        for node, inputs in parents.items()
    }
    return Project(name="shop", nodes=nodes)


STALE = tuple(model(f"region_summary_{number}") for number in range(9))
PROJECT = project_of(
    {
        RAW: [],
        "source.shop.raw.customers": [],
        model("stg_orders"): [RAW],
        model("stg_customers"): ["source.shop.raw.customers"],
        model("fct_orders"): [model("stg_orders"), model("stg_customers")],
        model("daily_revenue"): [model("fct_orders")],
        DASHBOARD.node: [model("daily_revenue")],
        **{node: [model("fct_orders")] for node in STALE},
    }
)

REDELIVERY = Incident(
    id="3f9a01bc",
    statement="fct_orders has 312 duplicated order_id",
    because=(
        "raw.orders holds each of them twice",
        "orders_0601_fix.csv (loaded 02:14 UTC) repeats keys from orders_0601.csv; "
        "305 are exact copies, 7 differ in amount",
    ),
    cause=Cause.REDELIVERED_BATCH,
    category=Category.DATA,
    confidence=Confidence.PROVEN,
    origin=Origin(node=RAW, column="order_id"),
    source_refs=tuple(
        SourceRef(node=RAW, values={"file_name": name}, rows=312, first_seen=seen, last_seen=seen)
        for name, seen in [("orders_0601.csv", at(0, 5)), ("orders_0601_fix.csv", at(2, 14))]
    ),
    symptoms=("test.shop.unique_fct_orders_order_id.523ddb6ce5",),
    bad_rows=624,
    path=tuple(
        PathStep(node=node, rows=624) for node in (RAW, model("stg_orders"), model("fct_orders"))
    ),
    samples=(
        {"order_id": 1041, "email": "***", "amount": 18.5, "coupon": None, "paid": True},
        {"order_id": 1041, "email": "***", "amount": 81.5, "coupon": None, "paid": True},
    ),
    evidence=(
        Evidence(
            claim="Without orders_0601_fix.csv, no order_id is duplicated",
            sql="select count(*) as duplicated\nfrom (\n  select order_id from raw.orders\n"
            "  where file_name <> 'orders_0601_fix.csv'\n  group by 1 having count(*) > 1\n) as d",
            result=({"duplicated": 0},),
        ),
    ),
    ruled_out=(
        RuledOut(hypothesis="join fan-out", because="3 joins checked"),
        RuledOut(hypothesis="code change", because="none since the last good run"),
    ),
    contributing=("No test checks order_id in raw.orders",),
    prevention=Prevention(node=RAW, test="unique", column="order_id"),
    timeline=Timeline(began=at(2, 14), detected=at(6, 3), impacted=at(6, 1)),
    impact=Impact(
        wrong=(model("fct_orders"), model("daily_revenue")),
        stale=STALE,
        exposures=(DASHBOARD,),
        owners=("Finance",),
    ),
    next_step="Keep the newest row per key, or remove the file",
    runbook="redelivered-batch",
)

FAN_OUT = replace(
    REDELIVERY,
    id="77c2d0e4",
    statement="fct_orders has 48 duplicated order_id",
    because=("its join to stg_customers matches up to 4 rows for each order",),
    cause=Cause.JOIN_FAN_OUT,
    category=Category.LOGIC,
    origin=Origin(
        node=model("fct_orders"),
        file="models/marts/fct_orders.sql",
        line=14,
        sql="left join stg_customers as c\n  on o.postcode = c.postcode",
        commit="9c1f4e2ab07d55aa9c1f4e2ab07d55aa9c1f4e2a",
    ),
    source_refs=(),
    samples=(),
    path=(PathStep(node=model("fct_orders"), rows=131),),
    ruled_out=(RuledOut(hypothesis="duplicates in the source", because="order_id is unique"),),
    prevention=None,
    next_step="Join on customer_id, or reduce stg_customers to one row per postcode",
    runbook="join-fan-out",
)

_ORDERS = [1010, 1080, 1040, 990, 1120, 640, 590, 1030, 1100, 1060, 1020, 1150, 660, 610]
VOLUME_DROP = Incident(
    id="b81e55a0",
    statement="raw.orders got 212 rows on 2026-06-01, where 920 to 1,180 were expected",
    because=("no file came from the partner that usually sends 78% of them",),
    cause=Cause.MISSING_DATA,
    category=Category.DATA,
    confidence=Confidence.LIKELY,
    severity="warning",
    origin=Origin(node=RAW),
    symptoms=("test.shop.dbt_rca_source_row_count_raw_orders.1a2b3c",),
    metric=Metric(
        name="Rows per day",
        points=(
            *(
                MetricPoint(
                    period=f"2026-05-{day}",
                    value=rows,
                    low=520 if rows < 700 else 920,
                    high=730 if rows < 700 else 1180,
                )
                for day, rows in enumerate(_ORDERS, start=18)
            ),
            MetricPoint(period="2026-06-01", value=212, low=920, high=1180),
        ),
    ),
    impact=Impact(wrong=(model("stg_orders"), model("fct_orders"))),
    next_step="Ask the partner for the missing file",
    runbook="missing-data",
)

LOST_CONNECTION = Incident(
    id="0d4471fe",
    statement="dbt could not reach the warehouse",
    because=('connection to server at "db.internal", port 5432 failed:\n\tConnection refused',),
    cause=Cause.CONNECTION_FAILED,
    category=Category.INFRASTRUCTURE,
    confidence=Confidence.PROVEN,
    transient=True,
    outcome_unknown=True,
    next_step="Check that the warehouse is up, then run again",
    runbook="connection-failed",
)

UNKNOWN = Incident(id="e0e0e0e0", statement="assert_totals_match returned 3 rows")

RUN = RunSummary(
    command="build",
    invocation_id="5b0c1c0e-8f5e-4d0a-9a57-1f0e6f6f2c11",
    dbt_version="1.11.2",
    project="shop",
    adapter="postgres",
    target="prod",
    job="nightly",
    started_at=at(6),
    finished_at=at(6) + timedelta(seconds=194),
    counts={"success": 40, "pass": 157, "fail": 4, "skipped": 11},
)
GREEN = Report(status=Status.PASSED, run=replace(RUN, counts={"success": 51, "pass": 161}))


def failed(*incidents, **fields):
    return Report(**{"status": Status.FAILED, "run": RUN, "incidents": incidents, **fields})


def many_failures(count=200):
    incidents = (
        replace(REDELIVERY, id=f"{n:08x}", statement=f"mart_{n} has {n + 2} duplicated order_id")
        for n in range(count)
    )
    return failed(*incidents, run=replace(RUN, counts={"fail": count}))


TRACE = Trace(
    node=model("daily_revenue"),
    row_count=1,
    sources=(
        TracedSource(
            node=RAW,
            row_count=624,
            rows=REDELIVERY.samples,
            source_refs=REDELIVERY.source_refs,
            precision=Precision.SUPERSET,
            sql="select * from raw.orders where ordered_on = date '2026-06-01'",
        ),
        TracedSource(node="seed.shop.rates", row_count=None, precision=Precision.UNKNOWN),
    ),
    notes=("rates_py is a Python model, so only its inputs are known",),
)
WHY_MISSING = WhyMissing(
    verdict=Verdict.SUPERSEDED,
    statement="stg_orders keeps a newer row with the same order_id",
    node=model("stg_orders"),
    file="models/staging/stg_orders.sql",
    line=9,
    sql="row_number() over (partition by order_id order by landed_at desc) = 1",
    row_count=1,
    winners=REDELIVERY.samples[1:],
    evidence=REDELIVERY.evidence,
)
BEYOND_DBT = (
    Dependent(id="c7", name="Churn", kind="chart", owner="Growth", found_by="datahub", via=RAW),
)
DOWNSTREAM = Downstream(
    node=RAW,
    column="amount",
    nodes=(model("stg_orders"), model("fct_orders")),
    exposures=(DASHBOARD,),
)
PLAN = Plan(
    job="nightly",
    lock=Lock(
        job="nightly",
        kind=LockKind.HARD,
        state=LockState.KEPT,
        owner="scheduler",
        host="worker-1",
        pid=4121,
        invocation="a1",
        taken_at=at(6),
        heartbeat_at=at(6, 3),
        reason="the run failed",
    ),
    steps=(
        Step(
            action=Action.BUILD,
            nodes=(model("fct_orders"), model("daily_revenue"), *STALE),
            command="dbt build --select fct_orders+ --exclude order_events --target prod",
            reason="They were built from the repeated rows, or skipped.",
        ),
        Step(
            action=Action.REPAIR,
            nodes=(model("order_events"),),
            command="dbt-rca resume --from order_events",
            reason="It appended both copies, and a plain run would keep them.",
        ),
    ),
    fix_first=("raw.orders still holds 312 keys twice.",),
    safe_from_top=False,
    why="Running the job again would leave the copies in order_events.",
    total_nodes=212,
)
REPAIR = Repair(
    node=model("order_events"),
    method="rows",
    summary="Removed 312 rows.",
    copy="analytics.order_events__copy",
    restore="insert into analytics.order_events select * from analytics.order_events__copy",
)
RESUMED = Resumed(
    status="passed", built=PLAN.rebuilt, repairs=(REPAIR,), verified=REDELIVERY.symptoms
)
EPISODE = Episode(
    key="1", incident=REDELIVERY, job="nightly", opened_at=at(6, 3), last_seen_at=at(6, 3)
)
HISTORY = History(
    runs=tuple(
        PastRun(
            id=str(days),
            job="nightly",
            status=Status.PASSED if days else Status.FAILED,
            started_at=at(6) - timedelta(days),
            finished_at=at(6, 3) - timedelta(days),
            seconds=194 - days,
            incidents=0 if days else 1,
        )
        for days in range(4)
    ),
    incidents=(EPISODE,),
)
CONTEXT = Context(project=PROJECT, plan=PLAN, history=HISTORY)
POSTMORTEM = postmortem_of(EPISODE, RUN, earlier=(), history=HISTORY, audit=(), project=PROJECT)
WHY = Why(
    node=WHY_MISSING.node or "",
    metric="sum(revenue)",
    value=41200,
    expected=50300,
    verdict=MetricVerdict.FAULT,
    statement="sum(revenue) is 41,200; the last 8 Mondays had about 50,300 (-18%)",
    segments=(Segment(values={"channel": "app"}, value=90, expected=8644, share=0.94),),
    incidents=(VOLUME_DROP,),
    without=50050,
    unexplained=0.03,
    ruled_out=VOLUME_DROP.ruled_out,
    history=VOLUME_DROP.metric,
)

DOCUMENTS = {
    "postmortem": POSTMORTEM,
    "plan": PLAN,
    "resumed": replace(PLAN, lock=None, resumed=RESUMED),
    "green": GREEN,
    "failed": failed(REDELIVERY, FAN_OUT, VOLUME_DROP, LOST_CONNECTION, UNKNOWN, notes=("Spent",)),
    "trace": TRACE,
    "why-missing": WHY_MISSING,
    "why": WHY,
    "impact": DOWNSTREAM,
    "impact beyond dbt": replace(DOWNSTREAM, beyond_dbt=BEYOND_DBT),
    "failed beyond dbt": failed(replace(FAN_OUT, impact=Impact(beyond_dbt=BEYOND_DBT))),
}

HOSTILE = (
    "</pre></td></title></svg></script><script>window.pwned=1</script>"
    "\"'><img src=x onerror=window.pwned=1> [red]x[/nope] [link](javascript:alert(1)) "
    "![i](https://evil.example/i.png) www.evil.example @everyone **b** _i_ `c` | {{ 7*7 }} ]]>"
    "\x1b[2J\x1b]0;title\x07\x00\r\x9b\u202e\n```\n# heading\n::error::forged\n##[error]forged"
)


def poisoned(record):
    """The record with `HOSTILE` appended to every piece of free text in it."""
    match record:
        case Struct():
            fields = asdict(record).items()
            literals = ("error", "warning", "passed", "failed", "rows", "open", "high", "datahub")
            return replace(record, **{k: poisoned(v) for k, v in fields if v not in literals})
        case tuple():
            return tuple(map(poisoned, record))
        case dict():
            return {poisoned(key): poisoned(value) for key, value in record.items()}
    return record + HOSTILE if type(record) is str else record
