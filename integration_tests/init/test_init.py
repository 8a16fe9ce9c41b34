"""`dbt-rca init` on a project that has never been built, and then that project at a teammate's."""

import shutil
from types import SimpleNamespace

import pytest

from support.projects import DbtProject

pytestmark = pytest.mark.slow_on_trino

SOURCES = """\
# Owned by the loading team.
sources:
-   name: raw
    schema: "{{ target.schema }}"
    tables:
    -   name: orders    # one file a day
        tests: []
    -   name: customers
        config:
            loaded_at_field: changed_at
            freshness: {error_after: {count: 48, period: hour}}
    -   name: countries
    -   name: not_loaded_yet
"""

FILES = {
    "dbt_project.yml": """
        name: shop
        profile: rca_tests
        clean-targets: [target, dbt_packages]
        vars: {rca_now: "2024-06-21 06:00:00"}
        """,
    "models/order_log.sql": """
        {{ config(materialized='incremental', unique_key='order_id',
                  incremental_strategy='delete+insert') }}
        select id as order_id, loaded_at from {{ source('raw', 'orders') }}
        where id <> 3
        {% if is_incremental() %}
          and loaded_at >= (select max(loaded_at) from {{ this }})
        {% endif %}
        """,
    "models/per_day.sql": """
        {{ config(materialized='incremental') }}
        select loaded_at, count(*) as orders from {{ ref('order_log') }}
        {% if is_incremental() %} where loaded_at > current_date {% endif %}
        group by 1
        """,
    "models/by_text.sql": """
        {{ config(materialized='incremental') }}
        select * from {{ source('raw', 'customers') }}
        {% if is_incremental() %} where day > (select max(day) from {{ this }}) {% endif %}
        """,
    "snapshots/all.yml": """
        snapshots:
          - name: customer_history
            relation: source('raw', 'customers')
            config: {unique_key: id, strategy: timestamp, updated_at: changed_at}
        """,
    "snapshots/country_history.sql": """
        {% snapshot country_history %}
        {{ config(unique_key='code', strategy='check', check_cols='all') }}
        select * from {{ source('raw', 'countries') }}
        {% endsnapshot %}
        """,
}

ORDERS = ", ".join(f"({d}, 'f{d}.csv', timestamp '2024-06-{d:02} 02:00:00')" for d in range(1, 22))
TABLES = (
    f"create table {{schema}}.orders as select *"
    f" from (values {ORDERS}) as t (id, file_name, loaded_at)",
    "create table {schema}.customers as"
    " select 1 as id, '2024-06-21' as day, timestamp '2024-06-21 01:00:00' as changed_at",
    "create table {schema}.countries as select 'DE' as code",
)


def files_of(project):
    paths = (path for path in project.root.rglob("*") if path.suffix in (".yml", ".sql"))
    return {path.relative_to(project.root).as_posix(): path.read_bytes() for path in paths}


def statuses(project):
    nodes = project.artifact("manifest.json")["nodes"]
    results = project.artifact("run_results.json")["results"]
    tests = [(nodes[r["unique_id"]], r["status"]) for r in results if "test." in r["unique_id"]]
    return {
        (test["test_metadata"]["name"], test["depends_on"]["nodes"][-1].split(".")[-1]): status
        for test, status in tests
    }


@pytest.fixture(scope="module")
def shop(engine, new_project):
    project = new_project(engine)
    project.write(FILES)
    from_windows = "\ufeff" + SOURCES.replace("\n", "\r\n")
    (project.root / "models/sources.yml").write_bytes(from_windows.encode())
    project.db.execute(*TABLES)
    before = files_of(project)
    said = project.rca("init", "--yes", exits=0).stdout
    return SimpleNamespace(project=project, before=before, after=files_of(project), said=said)


def test_it_shows_the_change_and_says_what_it_left_out(shop):
    assert "+++ models/order_log.yml" in shop.said
    assert "source_ref: [file_name]" in shop.said
    assert b"dbt_rca.filtered_source" in shop.after["macros/dbt_rca_source.sql"]
    assert "No incremental_watermark for per_day: it groups or limits its rows." in shop.said
    assert "No incremental_watermark for by_text: day is stored as text." in shop.said
    assert "No row_count for raw.not_loaded_yet: it is not in the warehouse." in shop.said


def test_the_users_own_lines_are_untouched(shop):
    before, after = (files["models/sources.yml"] for files in (shop.before, shop.after))
    remaining = iter(after)
    assert all(byte in remaining for byte in before)
    assert after.count(b"\n") == after.count(b"\r\n") > before.count(b"\n")


def test_its_tests_pass_on_healthy_data_and_catch_a_late_row(shop):
    shop.project.dbt("build", exits=0)
    healthy = statuses(shop.project)
    assert set(healthy.values()) == {"pass"}
    assert set(healthy) == {
        ("incremental_watermark", "order_log"),
        *(("freshness", name) for name in ("orders", "customers")),
        *(("row_count", name) for name in ("orders", "customers", "countries")),
        *(("snapshot_key", name) for name in ("customers", "countries")),
        *(("snapshot_history", name) for name in ("customer_history", "country_history")),
    }

    shop.project.db.execute(
        "insert into {schema}.orders values (99, 'late.csv', timestamp '2024-06-10 03:00:00')"
    )
    shop.project.dbt("build", "--select", "order_log", exits=1)
    assert statuses(shop.project) == {("incremental_watermark", "order_log"): "fail"}


@pytest.fixture(scope="module")
def small(new_project):
    project = new_project()
    project.write({"models/sources.yml": "sources: [{name: raw, tables: [{name: orders}]}]"})
    project.db.file.unlink()
    return project


def test_with_no_terminal_and_no_warehouse_it_only_shows(small):
    before = files_of(small)
    done = small.rca("init", exits=0)
    assert "dbt_rca.row_count" in done.stdout
    assert "dbt-rca init --yes" in done.stdout
    assert "Going by the project's files alone" in done.stderr
    assert files_of(small) == before


def test_a_teammate_needs_only_dbt_deps_and_a_second_init_changes_nothing(shop, tmp_path):
    ignored = shutil.ignore_patterns("dbt_packages", "target", "*.duckdb")
    shutil.copytree(shop.project.root, tmp_path / "clone", ignore=ignored)
    clone = DbtProject(tmp_path / "clone", shop.project.db)
    clone.dbt("deps", exits=0)
    assert (clone.root / "dbt_packages/dbt_rca").resolve().is_relative_to(clone.root.resolve())

    before = files_of(clone)
    assert clone.rca("init", "--yes", exits=0).stdout.endswith("Nothing to change.\n")
    assert files_of(clone) == before
