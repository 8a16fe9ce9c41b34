"""A fault behind each dbt_rca test, each in tables of its own: one dbt build, one diagnosis."""

import json

import pytest

from support.check_cases import FROM_FILE, TIMESTAMP, TIMESTAMPTZ, Cases

pytestmark = pytest.mark.slow_on_trino

cases = Cases()
SEEN = {"timestamp_column": "seen_at"}
PRIVATE = {"config": {"meta": {"pii": True}}}
COLUMNS = {
    "id": "(30 - d) * 1000 + n",
    "seen_at": "at_time",
    "loaded_at": "at_time + interval '5' minute",
    "device": "case n % 3 when 0 then 'ios' when 1 then 'web' else 'tv' end",
    "ms": "100 + (n * 37 + d * 11) % 100",
    "referrer": "'search'",
    "shop_id": "n % 5",
    "rescued": "cast(null as varchar)",
    "file": "'d' || cast(d as varchar) || case when n % 60 < 30 then 'a' else 'b' end",
}


def views(name, where="n < 60", sql=None, zoned=False, **today):
    """60 rows a day in two files. `d` counts days back, and `today` changes columns at d = 0."""
    columns = COLUMNS | {
        column: f"case when d = 0 then {value} else {COLUMNS[column]} end"
        for column, value in today.items()
    }
    for column in ("seen_at", "loaded_at"):
        instant = f"cast(cast({columns[column]} as varchar) || '+00:00' as {TIMESTAMPTZ})"
        columns[column] = instant if zoned else f"cast({columns[column]} as {TIMESTAMP})"
    listed = ", ".join(f'{value} as "{column}"' for column, value in columns.items())
    time = "timestamp '2024-06-11 08:00:00' - a.i * interval '1' day + b.i * interval '2' minute"
    days = f"""select a.i as d, b.i as n, {time} as at_time
        from {{schema}}.numbers a, {{schema}}.numbers b where a.i < 22 and b.i < 180"""
    cases.source_from(f"{name}_in", f"select {listed} from ({days}) t where {where}", **FROM_FILE)
    source = f"{{{{ source('raw', '{name}_in') }}}}"
    cases.model(name, (sql or "select * from {views} v").replace("{views}", source))


def watched(name, test, arguments, **options):
    views(name, **options)
    cases.check(f"{name}_check", name, test, **arguments)


def lookup(name, query):
    cases.source_from(name, query)
    return (
        f"select v.* from {{views}} v join {{{{ source('raw', '{name}') }}}} s on s.id = v.shop_id"
    )


SHOPS = "select i as id from {schema}.numbers where i < 5"
MS = SEEN | {"columns": ["ms"]}
REFERRER = SEEN | {"columns": ["referrer"]}
DEVICE = SEEN | {"columns": ["device"]}
FAR = "at_time + case n when 3 then 400 else 0 end * interval '1' day"
FRESH = SEEN | {"max_age": "24 hours"}

watched("lost", "row_count", SEEN, where="n < 60 and (d > 0 or n % 3 = 0)", zoned=True)
cases.check("lost_by_device", "lost", "row_count", group_by="device", **SEEN)
watched(
    "one_device",
    "row_count",
    SEEN,
    where="n < 60 and (d > 0 or n % 3 > 0)",
    sql="select * from {views} v where device = 'ios'",
)
watched(
    "filtered",
    "row_count",
    SEEN,
    device="case when n < 40 then 'car' else 'web' end",
    sql="select * from {views} v\nwhere ms > 105\nand device in ('ios', 'web', 'tv')",
)
watched(
    "new_shop",
    "row_count",
    SEEN,
    shop_id="case when n < 40 then 5 else 1 end",
    sql=lookup("old_shops", SHOPS),
)
watched(
    "fanned",
    "row_count",
    SEEN,
    shop_id="7",
    sql=lookup("shops_twice", f"{SHOPS} union all select 7 union all select 7"),
)
watched(
    "crawled",
    "row_count",
    SEEN,
    where="n < 60 or d = 0",
    device=f"case when n >= 60 then 'bot' else {COLUMNS['device']} end",
)
watched("resent", "row_count", SEEN, where="n < 60 or (d = 0 and n < 120)", id="30000 + n % 60")
watched("undated", "row_count", SEEN, seen_at="case when n < 20 then at_time end")
watched(
    "respelled",
    "row_count",
    SEEN | {"group_by": "device"},
    device=f"replace({COLUMNS['device']}, 'ios', 'iOS')",
)
watched("stopped", "freshness", FRESH, where="n < 60 and d > 1")
cases.check("stopped_count", "stopped", "row_count", **SEEN)
watched(
    "slow",
    "freshness",
    FRESH | {"loaded_at_column": "loaded_at", "max_lag": "1 hour"},
    loaded_at="at_time + case when n < 30 then 0 else 3 end * interval '1' hour",
)
COLUMNS["referrer"] = "case when n % 10 <> 1 then 'search' end"
watched("nulled", "null_rate", REFERRER, referrer="case when n % 10 <> 1 and n < 30 then 'x' end")
COLUMNS["referrer"] = "'search'"
cases.source_from("few_shops", SHOPS.replace("5", "4"))
watched(
    "guests",
    "null_rate",
    SEEN | {"columns": ["total"]},
    ms="case when n < 30 then 100 end",
    sql="select v.seen_at, v.ms + s.id as total from {views} v"
    " left join {{ source('raw', 'few_shops') }} s on s.id = v.shop_id",
)
watched(
    "micros",
    "distribution",
    MS,
    ms=f"({COLUMNS['ms']}) * case when n < 30 then 1 else 1000 end",
    sql="select seen_at, ms / 1000.0 as ms from {views} v",
)
watched("slower", "distribution", MS, ms=f"{COLUMNS['ms']} + case n % 3 when 0 then 250 else 0 end")
watched(
    "huge",
    "distribution",
    MS,
    ms=f"{COLUMNS['ms']} + case when n % 7 < 2 then 90000 + n * 900 else 0 end",
)
watched(
    "in_sql",
    "distribution",
    MS,
    sql="select seen_at, case when id >= 30000 then ms * 100 else ms end as ms from {views} v",
)
watched(
    "local_time",
    "distribution",
    SEEN | {"columns": ["loaded_at"]},
    seen_at="at_time - interval '5' hour",
)
watched("renamed", "distribution", DEVICE, device=f"replace({COLUMNS['device']}, 'tv', 'TV')")
watched("vanished", "distribution", DEVICE, where="n < 60 and (d > 0 or n % 3 > 0)")
watched("secret", "distribution", DEVICE, device="case when n < 30 then 'ann@x.org' else 'web' end")
cases.nodes["secret"][1]["columns"] = [{"name": "device", **PRIVATE}]
watched(
    "unparsed",
    "rescued_rows",
    {"rescued_column": "rescued"},
    rescued="case when n < 2 then 'x' end",
)
watched(
    "retyped",
    "schema",
    {"columns": {"id": "varchar", "ms": "date", "gone": "date"}, "allow_added": True},
    sql="select id, cast(ms as bigint) as ms from {views} v",
)
watched("keyed", "snapshot_key", {"key": "id"}, id="case when n > 1 then 30000 + n end")
for name, test, arguments in [
    ("short", "reconciliation", SEEN),
    ("behind", "backlog", {"key": "file"}),
    ("skipping", "incremental_watermark", {"key": "id", "watermark_column": "seen_at"}),
]:
    watched(
        name,
        test,
        arguments | {"upstream": f"source('raw', '{name}_in')"},
        sql="select * from {views} v\nwhere \"file\" <> 'd3a'",
    )
watched(
    "lopsided",
    "reconciliation",
    SEEN | {"upstream": "source('raw', 'lopsided_in')"},
    sql="select * from {views} v\nwhere device <> 'ios'",
)
watched(
    "ahead",
    "freshness",
    FRESH,
    seen_at=FAR,
)
watched(
    "misdated",
    "row_count",
    SEEN,
    seen_at="case when n < 30 then at_time else timestamp '1970-01-01 00:00:00' end",
)
watched(
    "united",
    "row_count",
    SEEN,
    where="n < 60 and d > 0",
    sql="select seen_at from {{ source('raw', 'slow_in') }}"
    " union all select seen_at from {views} v",
)
watched(
    "daily",
    "freshness",
    {"timestamp_column": "last_seen", "max_age": "24 hours"},
    where="n < 60 and d > 0",
    sql="select device, max(seen_at) as last_seen from {views} v group by device",
)

NAN = "cast('NaN' as double precision)"
watched("dead", "row_count", SEEN, where="n < 60 and d > 9")
for test, arguments in {
    "null_rate": MS,
    "distribution": MS,
    "reconciliation": SEEN | {"upstream": "source('raw', 'dead_in')"},
    "rescued_rows": SEEN | {"rescued_column": "rescued", "window": "1 day"},
}.items():
    cases.check(f"dead_check_{test}", "dead", test, **arguments)
watched("blanked", "distribution", MS, ms="null")
watched("nan_day", "distribution", MS, ms=NAN)
cases.check("nan_day_check_rate", "nan_day", "null_rate", **MS)
watched(
    "nan_sum",
    "reconciliation",
    {"upstream": "source('raw', 'nan_sum_in')", "sum_columns": "ms"},
    ms=f"case when n = 0 then {NAN} else 1 end",
)

INCREMENT = """select * from {views} v
{% if is_incremental() %}where seen_at > (select max(seen_at) from {{ this }}){% endif %}"""
for name, held, changes in [
    ("delayed", "\"file\" <> 'd0a' and \"file\" <> 'd1b'", {}),
    ("thrown", "\"file\" <> 'd0b'", {"seen_at": FAR}),
]:
    upstream = {"upstream": f"source('raw', '{name}_in')", "watermark_column": "seen_at"}
    watched(name, "incremental_watermark", upstream | {"key": "id"}, sql=INCREMENT, **changes)
    cases.nodes[name][1]["config"] = {"materialized": "incremental"}
    # What earlier runs left in the table.
    cases.tables[name] = f"select * from {{schema}}.{name}_in where {held}"
cases.check("delayed_count", "delayed", "row_count", **SEEN)

# One fault for each check.
ON_TRINO = (
    *("crawled", "stopped", "nulled", "micros", "local_time"),
    *("unparsed", "keyed", "delayed", "short", "behind", "nan_sum"),
)


@pytest.fixture(scope="module")
def project(new_project, engine):
    project = new_project(engine, with_package=True)
    chosen = ["--select", *(f"+{name}_check" for name in ON_TRINO)]
    cases.load(project.db)
    cases.run(
        project, "build", *{"postgres": ["--store-failures"], "trino": chosen}.get(engine, [])
    )
    return project


@pytest.fixture(scope="module")
def report(project):
    report = project.rca_json("explain")
    assert report["notes"] == []
    return report


def incidents_of(report, name):
    return [i for i in report["incidents"] if any(f".{name}_check" in s for s in i["symptoms"])]


def only(report, name):
    (incident,) = incidents_of(report, name)
    return incident


def verdict(incident):
    return incident["cause"], incident["origin"]["node"].split(".")[-1], incident["confidence"]


def files(incident):
    return {ref["values"].get("file"): ref["rows"] for ref in incident["source_refs"]}


ANSWERS = [
    ("lost", "missing-data", "lost_in", "proven", {}),
    ("one_device", "missing-data", "one_device_in", "proven", {}),
    ("filtered", "rows-dropped", "filtered", "proven", {}),
    ("new_shop", "missing-parent", "old_shops", "proven", {"d0a": 30, "d0b": 10}),
    ("fanned", "duplicate-lookup-row", "shops_twice", "proven", {None: 2}),
    ("crawled", "volume-spike", "crawled_in", "proven", {"d0a": 60, "d0b": 60}),
    ("resent", "duplicate-in-source", "resent_in", "proven", {"d0a": 60, "d0b": 60}),
    ("undated", "null-in-source", "undated_in", "proven", {"d0a": 10, "d0b": 30}),
    ("respelled", "distribution-shift", "respelled_in", "likely", {}),
    ("stopped", "missing-data", "stopped_in", "proven", {}),
    ("ahead", "bad-value-in-source", "ahead_in", "proven", {"d0a": 1}),
    ("slow", "late-data", "slow_in", "proven", {"d0b": 30}),
    ("nulled", "null-in-source", "nulled_in", "proven", {"d0b": 30}),
    ("guests", "null-in-source", "guests_in", "proven", {"d0b": 30}),
    ("micros", "unit-change", "micros_in", "proven", {"d0b": 30}),
    ("slower", "distribution-shift", "slower_in", "proven", {"d0a": 10, "d0b": 10}),
    ("huge", "bad-value-in-source", "huge_in", "proven", {"d0a": 10, "d0b": 8}),
    ("in_sql", "unknown", "in_sql", "unknown", {}),
    ("local_time", "time-shift", "local_time_in", "proven", {"d0a": 30, "d0b": 30}),
    ("renamed", "bad-value-in-source", "renamed_in", "proven", {"d0a": 10, "d0b": 10}),
    ("vanished", "missing-data", "vanished_in", "proven", {}),
    ("unparsed", "unparsable-value", "unparsed_in", "proven", {"d0a": 2}),
    ("keyed", "null-in-source", "keyed_in", "proven", {"d0a": 2}),
    ("misdated", "bad-value-in-source", "misdated_in", "proven", {"d0b": 30}),
    ("united", "missing-data", "united_in", "proven", {}),
    ("daily", "missing-data", "daily_in", "proven", {}),
    ("delayed", "late-rows-behind-watermark", "delayed", "proven", {"d0a": 30, "d1b": 30}),
    ("thrown", "future-watermark", "thrown_in", "proven", {"d0a": 1}),
    ("short", "rows-dropped", "short", "proven", {}),
    ("behind", "rows-dropped", "behind", "proven", {}),
    ("skipping", "rows-dropped", "skipping", "proven", {}),
    ("dead", "missing-data", "dead_in", "proven", {}),
    ("blanked", "null-in-source", "blanked_in", "proven", {"d0a": 30, "d0b": 30}),
    ("nan_day", "bad-value-in-source", "nan_day_in", "proven", {"d0a": 30, "d0b": 30}),
    ("nan_sum", "bad-value-in-source", "nan_sum_in", "proven", {"d0a": 1}),
]


@pytest.mark.parametrize(
    ("name", "cause", "origin", "confidence", "at_fault"),
    [
        pytest.param(*row, id=row[0], marks=() if row[0] in ON_TRINO else pytest.mark.not_on_trino)
        for row in ANSWERS
    ],
)
def test_the_cause_and_the_files_at_fault(report, name, cause, origin, confidence, at_fault):
    incident = only(report, name)
    assert verdict(incident) == (cause, origin, confidence), incident["because"]
    assert files(incident) == at_fault


def test_skipped_rows_are_told_with_the_lookback_that_they_need(report):
    incident = only(report, "delayed")
    assert "A lookback of more than" in incident["next_step"]
    assert not any("this row" in clause for clause in incident["because"])


@pytest.mark.not_on_trino
def test_of_two_filters_only_the_one_that_drops_more_than_usual_is_blamed(report):
    incident = only(report, "filtered")
    assert incident["origin"]["line"] == 3
    assert "'car'" in incident["because"][-1]


@pytest.mark.parametrize(
    ("name", "segment"),
    [
        ("crawled", "device 'bot'"),
        ("nulled", "file 'd0b'"),
        ("slower", "device 'ios'"),
        ("micros", "file 'd0b'"),
        ("lopsided", "device 'ios'"),
    ],
)
@pytest.mark.not_on_trino
def test_the_segment_that_holds_the_change_is_named(report, name, segment):
    assert f"of the change is in the rows with {segment}" in " ".join(only(report, name)["because"])


@pytest.mark.parametrize("name", ["lost", "stopped", "delayed"])
@pytest.mark.not_on_trino
def test_one_fault_that_two_tests_see_is_one_incident(report, name):
    assert len(only(report, name)["symptoms"]) == 2


def test_the_metric_ends_outside_its_band_and_is_inside_before(report):
    for name, value in [("crawled", 180), ("nulled", 0.55)]:
        *earlier, last = only(report, name)["metric"]["points"]
        assert (last["period"], last["value"]) == ("2024-06-11", pytest.approx(value))
        assert last["value"] > last["high"]
        assert len(earlier) == 21
        assert all(point["low"] <= point["value"] <= point["high"] for point in earlier)


def test_the_prevention_is_a_test_on_the_source(report):
    prevention = only(report, "nulled")["prevention"]
    assert prevention["node"].endswith("nulled_in")
    assert (prevention["test"], prevention["arguments"]) == (
        "dbt_rca.null_rate",
        REFERRER,
    )


@pytest.mark.not_on_trino
def test_a_type_comes_from_the_source_unless_a_model_casts_it(report):
    origins = {verdict(i): i["origin"]["column"] for i in incidents_of(report, "retyped")}
    assert origins == {
        ("schema-change", "retyped_in", "likely"): "id",
        ("schema-change", "retyped", "likely"): "ms",
    }


@pytest.mark.not_on_trino
def test_a_private_category_is_nowhere_in_the_report(report):
    assert verdict(only(report, "secret"))[:2] == ("bad-value-in-source", "secret_in")
    assert "ann@x.org" not in json.dumps(report)


def test_statements_say_what_is_wrong_without_row_values(report):
    assert [only(report, name)["statement"] for name in ("crawled", "nulled", "short")] == [
        "crawled has an unusual number of rows in the last full day",
        "nulled has too many nulls in referrer",
        "short differs from raw.short_in in 1 total",
    ]
