"""Each dbt_rca test that a diagnosis suggests, pasted as it stands, fails on the same fault."""

import msgspec
import pytest
import yaml

from dbt_rca.dbt_io.manifest import load_project
from dbt_rca.domain.incident import Prevention
from dbt_rca.report.postmortem.prevention import suggested_test
from support.check_cases import Cases

cases = Cases()
WARN = {"config": {"severity": "warn"}}
SEEN = {"timestamp_column": "happened_at"}
DAYS = """select a.i as d, b.i as n, (30 - a.i) * 100 + b.i as id,
    timestamp '2024-06-11 08:00:00' - to_days(a.i) + to_minutes(b.i) as seen_at
    from {schema}.numbers a, {schema}.numbers b where a.i < 22 and b.i < 60"""


def fed(name, value="n", where="true"):
    """A source of 60 rows a day, where `d` counts days back, and a model that renames all."""
    born = "date '2020-01-01' as born_on"
    cases.source_from(
        f"{name}_in", f"select id, {born}, seen_at, {value} as v from ({DAYS}) where {where}"
    )
    renamed = "id as row_id, seen_at as happened_at, v as value"
    cases.model(name, f"select {renamed} from {{{{ source('raw', '{name}_in') }}}}")


def plain_check(name, column, test, **arguments):
    entry = {test: WARN | ({"arguments": arguments} if arguments else {})}
    cases.nodes[name][1]["columns"] = [{"name": column, "data_tests": [entry]}]


fed("cents", "(100 + n) * if(d = 0, 100, 1)")
cases.check("cents_check", "cents", "distribution", columns="value", **SEEN)
fed("nulled", "if(n % 10 = 1 or (d = 0 and n < 30), null, n)")
cases.check("nulled_check", "nulled", "null_rate", columns="value", **SEEN)
fed("sparse", "if(n < 30, null, n)")
cases.check("sparse_check", "sparse", "null_rate", columns="value", max_rate=0.2)
fed("short", where="d > 0 or n < 10")
cases.check("short_check", "short", "row_count", **SEEN)
fed("stopped")
cases.check("stopped_check", "stopped", "freshness", max_age="6 hours", **SEEN)
fed("retyped")
cases.check("retyped_check", "retyped", "schema", columns={"value": "date"}, allow_added=True)
fed("wider")
cases.model("wider", "select * from {{ source('raw', 'wider_in') }}")
cases.check("wider_check", "wider", "schema", columns=["id", "born_on", "seen_at"])
fed("paired")
cases.tables["paired_in"] = (
    f"select d as id, n as v, seen_at from ({DAYS}) union all select 0, 0, null"
)
cases.check("paired_check", "paired", "duplicates", key=["row_id", "value"])

LOADED = {"loaded_at_field": "seen_at"}
cases.source_from("buyers", "select 1 as id, timestamp '2024-06-11 22:00' as seen_at", **LOADED)
cases.source_from("sales", "select 2 as buyer, timestamp '2024-06-12 05:00' as seen_at", **LOADED)
plain_check("sales", "buyer", "relationships", to="source('raw', 'buyers')", field="id")

fed("log")
cases.files["models/log.sql"] += (
    "{% if is_incremental() %} where seen_at > (select max(happened_at) from {{ this }}){% endif %}"
)
cases.nodes["log"][1]["config"] = {"materialized": "incremental", "unique_key": "row_id"}
HELD = "select id as row_id, seen_at as happened_at, n as value"
cases.tables["log"] = f"{HELD} from ({DAYS}) where id <> 2905"
plain_check("log_in", "id", "relationships", to="ref('log')", field="row_id")

fed("people", where="d = 0")
SNAPSHOT = "{% snapshot history %} select * from {{ source('raw', 'people_in') }} {% endsnapshot %}"
KEPT = {"strategy": "timestamp", "unique_key": "id", "updated_at": "seen_at"}
cases.node("snapshots", "history", {"snapshots/history.sql": SNAPSHOT}, **KEPT)
cases.tables["history"] = """select *, id::text as dbt_scd_id, seen_at as dbt_updated_at,
    seen_at as dbt_valid_from, null::timestamp as dbt_valid_to
    from (from {schema}.people_in union all from {schema}.people_in where id = 3000)"""
cases.model("current", "select id from {{ ref('history') }} where dbt_valid_to is null")
plain_check("current", "id", "unique")

# Each origin, its test, and the reason that this must fail with.
SUGGESTED = {
    "cents_in": ("distribution", "unit_change"),
    "nulled_in": ("null_rate", "jump"),
    "sparse_in": ("null_rate", "above_max"),
    "short_in": ("row_count", "low"),
    "stopped_in": ("freshness", "missing"),
    "retyped_in": ("schema", "retyped"),
    "wider_in": ("schema", "added"),
    "paired_in": ("duplicates", "conflicting"),
    "buyers": ("freshness", "missing"),
    "log": ("incremental_watermark", "missing"),
    "history": ("snapshot_history", "multiple_current"),
}


@pytest.fixture(scope="module")
def applied(new_project):
    """Which test was suggested where, what these then found, and what is suggested after that."""
    project = new_project(with_package=True)
    cases.load(project.db)
    cases.run(project, "build")
    graph = load_project(project.root / "target/manifest.json")
    tests = {}
    for prevention in preventions(project):
        (section,) = yaml.safe_load(suggested_test(prevention, graph).yaml).values()
        (entry,) = section[0].get("tables", section)
        for key in entry.keys() - {"name"}:
            cases.nodes[entry["name"]][1].setdefault(key, []).extend(entry[key])
        tests[entry["name"]] = prevention.test
    cases.run(project, "test", "--store-failures", "--exclude", "config.severity:warn")
    parents = project.artifact("manifest.json")["nodes"]
    found = {}
    for result in project.artifact("run_results.json")["results"]:
        origin = parents[result["unique_id"]]["depends_on"]["nodes"][-1].split(".")[-1]
        query = f"select * from {result['relation_name']}"
        rows = project.db.execute(query) if result["status"] == "fail" else []
        found[origin] = sorted({row.get("rca_reason") for row in rows}) or result["message"]
    return tests, found, preventions(project)


def preventions(project):
    incidents = project.rca_json("explain")["incidents"]
    return [
        msgspec.convert(one["prevention"], Prevention) for one in incidents if one["prevention"]
    ]


@pytest.mark.parametrize("origin", SUGGESTED)
def test_the_suggested_test_fails_at_the_origin(applied, origin):
    (tests, found, _), (test, reason) = applied, SUGGESTED[origin]
    assert (tests.get(origin), found.get(origin)) == (f"dbt_rca.{test}", [reason])


def test_a_monitor_that_caught_the_fault_at_its_origin_is_not_suggested_again(applied):
    """dbt refuses a project that has the same test twice."""
    assert {one.test for one in applied[2]} <= {"dbt_rca.duplicates"}
