"""Each generic test's failing case and near miss, and the reference macros, in one build."""

import json
from datetime import timedelta
from functools import cache
from hashlib import md5

import pytest

from support.check_cases import FROM_FILE, YESTERDAY, Cases, files_of
from support.projects import DbtProject

pytestmark = [pytest.mark.conformance, pytest.mark.services, pytest.mark.slow_on_trino]

ODD = 'it\'s "odd" \\.csv'
LAST = "0.csv"


def listed(names, *rows):
    """The values are SQL."""
    values = ", ".join(f"({', '.join(map(str, row))})" for row in rows)
    return f"select * from (values {values}) as listed({', '.join(names.split())})"


def day(age, hour=12):
    return f"timestamp '{YESTERDAY + timedelta(days=-age, hours=hour)}'"


def events(last_rows=20, scale=1, last_nulls=0):
    """Twenty rows a day for three weeks. The arguments change the last day."""
    days = listed("age noon", *((age, day(age)) for age in range(22)))
    return f"""
        select age * 100 + n as id, noon as seen_at, cast(noon as timestamptz) as seen_utc,
            cast((20 + n) * case when age = 0 then {scale} else 1 end as decimal(12, 2)) as amount,
            case when age > 0 or n >= {last_nulls} then 'web' end as channel, n < 10 as is_new,
            cast(age as varchar) || '.csv' as file
        from ({days}) as days cross join ({listed("n", *zip(range(20)))}) as numbers
        where age > 0 or n < {last_rows}
    """


def text(value):
    return "cast('" + value.replace("'", "''") + "' as varchar)"


NO_TEXT, NO_TIME = "cast(null as varchar)", "cast(null as timestamp)"
TABLES = {
    "steady": events(last_rows=19, scale=1.02, last_nulls=1),
    "thin": events(last_rows=3),
    "odd": events(scale=100, last_nulls=10),
    "feed": listed(
        "id version is_paid changed_at _rescued_data file",
        (1, 1, "true", day(3), NO_TEXT, text("a.csv")),
        (1, 2, "false", day(2), text('{"x":1}'), text(ODD)),
        (2, 1, "true", day(1), NO_TEXT, text("b.csv")),
        (3, 1, "true", day(0), text("{}"), text("c.csv")),
    ),
    "loaded": listed(
        "id version changed_at file",
        (1, 1, day(3), text("a.csv")),
        (1, 2, day(2), text(ODD)),
        (3, 1, day(0), text("c.csv")),
    ),
    "versions": listed(
        "id other_id valid_from valid_to file",
        (1, 1, day(3), day(1), text("a.csv")),
        (1, 2, day(2), NO_TIME, text("b.csv")),
        (2, 3, day(3), day(2), text("a.csv")),
        (2, 3, day(2), NO_TIME, text("b.csv")),
    ),
}
SEEN, FEED = {"timestamp_column": "seen_at"}, {"upstream": "source('raw', 'feed')"}
VALID = {"valid_from": "valid_from", "valid_to": "valid_to"}
MARKED = FEED | {"key": "id", "watermark_column": "changed_at"}
WEEKS = {"timestamp_column": "seen_utc", "timezone": "Europe/Berlin", "period": "week"}
SUMS = {"upstream": "source('raw', 'thin')", "sum_columns": "amount"}

LAST_WEEK = {f"{age}.csv": 20 for age in range(2, 9)}
STEADY, BOTH = {"on": "steady"}, {"a.csv": 1, ODD: 1}
LOADS = {"timestamp_column": "seen_utc", "loaded_at_column": "seen_at"}
STDDEV = {"method": "stddev", "min_change": 0.1}

# The test, its table and arguments; what differs in its near miss; the reason and the files.
CASES = {
    "row_count": ("thin", SEEN, STEADY, "low", {LAST: 3}),
    "row_count__stddev": ("thin", SEEN | STDDEV, STEADY, "low", {LAST: 3}),
    "row_count__weeks":
        ("thin", WEEKS | STDDEV | {"min_rows": 141}, {"min_rows": 140}, "low", LAST_WEEK),
    "null_rate": ("odd", SEEN | {"columns": "channel"}, STEADY, "jump", {LAST: 10}),
    "distribution": (
        "odd", SEEN | {"columns": ["amount", "is_new", "seen_at"]},
        STEADY, "unit_change", {LAST: 20},
    ),
    "freshness": (
        "thin", LOADS | {"max_age": "17 hours"},
        {"max_age": "19 hours"}, "missing", {LAST: 3},
    ),
    "duplicates": ("feed", {"key": "id"}, {"key": ["id", "changed_at"]}, "conflicting", BOTH),
    "rescued_rows": ("feed", {}, {"max_rate": 0.25}, "rescued", {ODD: 1}),
    "schema": (
        "loaded", {"columns": {"changed_at": "date"}, "allow_added": True},
        {"columns": {"changed_at": "datetime"}}, "retyped", {},
    ),
    "snapshot_key": (
        "feed", {"key": "id", "updated_at": "changed_at"},
        {"key": ["id", "version"]}, "duplicate_key", BOTH,
    ),
    "snapshot_history":
        ("versions", VALID | {"key": "id"}, {"key": "other_id"}, "overlap", {"a.csv": 1}),
    "incremental_watermark": (
        "loaded", MARKED | {"lookback": "23 hours"},
        {"lookback": "24 hours"}, "missing", {"b.csv": 1},
    ),
    "backlog":
        ("loaded", FEED | {"key": "file", "max_files": 0}, {"max_files": 1}, "files", {"b.csv": 1}),
    "reconciliation":
        ("steady", SUMS | {"tolerance": 0.036}, {"tolerance": 0.05}, "count_mismatch", None),
}  # fmt: skip
REFUSED = {
    "redshift": {"row_count", "null_rate", "distribution", "latest", "merged", "collected"},
    "bigquery": {"collected"},
}

MODELS = {
    "landed": """
        select id, version, changed_at, {{ dbt_rca.ingestion_metadata(source('raw', 'feed'),
            ['id', 'changed_at'], file_path='file', file_modified_at='changed_at') }}
        from {{ source('raw', 'feed') }}
    """,
    "appended": "{{ config(materialized='incremental') }} {{ dbt_rca.new_rows(ref('landed')) }}",
    "latest": "{{ dbt_rca.deduplicate(ref('landed'), 'id', 'version') }}",
    "merged": """
        select {{ dbt_rca.merge_refs(['b.rca_ref', 'a.rca_ref', 'a.rca_ref']) }} as rca_refs
        from {{ ref('landed') }} as a cross join {{ ref('landed') }} as b
        where a.id = 2 and b.id = 3
    """,
    "collected": """
        select {{ dbt_rca.collect_refs('rca_ref', max_refs=3) }} as rca_refs
        from {{ ref('landed') }}
    """,
}
BRONZE = "source.shop.raw.bronze"
STRUCTS = """
    select id, struct_pack(file_path := file, row_index := id) as _metadata, _rescued_data
    from {schema}.feed
"""


def cases_for(engine, tests):
    """Only what the selected tests look at, since each node takes Spark seconds."""
    names = {test.callspec.params.get("name") for test in tests}
    others = {test.originalname for test in tests if "name" not in test.callspec.params}
    auto_loader = {name for name in others if "auto_loader" in name}
    cases = Cases()
    for name, query in TABLES.items():
        cases.source_from(name, query, **FROM_FILE)
    for name, (table, arguments, near, *_) in CASES.items():
        if name not in names:
            continue
        test, changed = name.partition("__")[0], arguments | near
        cases.check(f"fails_{name}", table, test, **arguments)
        cases.check(f"passes_{name}", changed.pop("on", table), test, **changed)
    for name, sql in MODELS.items() if others - auto_loader else ():
        cases.model(name, sql, materialized="table")
    if engine == "spark" and auto_loader:
        cases.source_from("bronze", STRUCTS)
        cases.check("auto_loader", "bronze", "rescued_rows")
    return cases


@pytest.fixture(scope="session")
def built_on(request, tmp_path_factory):
    tests = [item for item in request.session.items if "built_on" in item.fixturenames]
    projects = []

    @cache
    def build(engine):
        project = DbtProject.create(tmp_path_factory.mktemp(engine), engine, with_package=True)
        projects.append(project)
        cases = cases_for(engine, tests)
        tables = cases.tables.items()
        project.db.execute(*(f"create table {{schema}}.{name} as {sql}" for name, sql in tables))
        return cases.run(project, "build", "--store-failures")

    yield build
    for project in projects:
        project.db.drop()


@pytest.fixture
def built(built_on, engine):
    return built_on(engine)


def is_refused(built, name, node):
    refused = name in REFUSED.get(built.project.db.engine, ())
    assert not refused or "does not run on" in built.error(node)
    return refused


def files_in(document):
    return [ref["values"]["file_path"] for ref in json.loads(document)["refs"]]


@pytest.mark.parametrize("name", CASES)
def test_a_fault_fails_as_on_duckdb_and_its_near_miss_passes(built, built_on, name):
    if is_refused(built, name, f"fails_{name}"):
        return
    *_, reason, files = CASES[name]
    assert built.rows(f"passes_{name}") == []
    row, usual = (
        one.row(f"fails_{name}", rca_reason=reason) for one in (built, built_on("duckdb"))
    )
    row["rca_source_refs"] = json.loads(json.dumps(row["rca_source_refs"]).lower())
    assert files is None or files_of(row) == files
    assert row["rca_rows"] == usual["rca_rows"]
    assert name == "schema" or row["rca_detail"].lower() == usual["rca_detail"].lower()


def test_a_row_gets_its_reference_and_the_same_hash_everywhere(built, engine):
    (row,) = built.project.db.execute("select * from {schema}.landed where version = 2")
    assert files_in(row["rca_ref"]) == [ODD]
    fraction = "" if engine == "redshift" else ".000000"
    fields = f'changed_at="2024-06-09 12:00:00{fraction}";id="1";'
    assert row["rca_row_hash"] == md5(fields.encode()).hexdigest()


@pytest.mark.parametrize(
    ("model", "where", "files"),
    [
        ("latest", "id = 1", [ODD, "a.csv"]),
        ("merged", "true", ["b.csv", "c.csv"]),
        ("collected", "true", ["a.csv", "b.csv", "c.csv"]),
    ],
)
def test_references_survive_a_deduplication_a_join_and_a_grouping(built, model, where, files):
    if not is_refused(built, model, model):
        (row,) = built.project.db.execute(f"select rca_refs from {{schema}}.{model} where {where}")
        assert sorted(files_in(row["rca_refs"])) == sorted(files)


@pytest.mark.only_on("spark")
def test_auto_loaders_columns_name_the_file_without_any_setting(built):
    (ref,) = built.row("auto_loader")["rca_source_refs"]
    assert ref["values"] == {"_metadata.file_path": ODD}
    (incident,) = built.project.rca_json("test", "--select", "auto_loader")["incidents"]
    assert (incident["cause"], incident["origin"]["node"]) == ("unparsable-value", BRONZE)
    assert [ref["values"] for ref in incident["source_refs"]] == [ref["values"]]


def test_a_second_run_appends_only_the_new_rows(built):
    project = built.project
    late = listed("a b c d e f", (4, 1, "true", day(0), NO_TEXT, text("c.csv")))
    project.db.execute(f"insert into {{schema}}.feed {late}")
    project.dbt("run", "--select", "+appended", exits=0)
    rows = project.db.execute("select id from {schema}.appended")
    assert sorted(row["id"] for row in rows) == [1, 1, 2, 3, 4]
