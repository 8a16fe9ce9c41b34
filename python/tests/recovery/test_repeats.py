"""What may run twice. DuckDB runs each case twice, and shows whether a row was doubled."""

import duckdb
import pytest
from jinja2 import Environment
from msgspec.structs import replace

from dbt_rca.domain.causes import Cause
from dbt_rca.domain.project import Macro
from dbt_rca.domain.run import Status
from dbt_rca.recovery.restart import crash_risks, may_retry, rerun_risk, restart_risks
from support.failures import check, debts, incident, invocation, node, project

NEWEST = "(select coalesce(max(id), 0) from {{ this }})"
RAW = "{{ ref('raw') }}"
ALL = f"select * from {RAW}"
STAMPED = f"select id, '{{{{ var('day') }}}}'::date as day, at_time from {RAW}"
DAY = "day = '{{ var('day') }}'"
SAFE = [
    f"{ALL} {{% if is_incremental() %}} where id > {NEWEST} {{% endif %}}",
    f"{ALL} where id < 9 and ({NEWEST} < ID)",
    f"{ALL} where id > coalesce((select max(id) from {{{{ this }}}}), 0)",
    f"select r.id + 1 as id, day, at_time from {RAW} r where r.id + 1 > {NEWEST}",
    f"with new as (select id as n, day, at_time from {RAW} where id > {NEWEST})"
    " select n as id, day, at_time from new",
    f"with mark as {NEWEST[:-17]} as m from {{{{ this }}}}) {ALL} where id > (select m from mark)",
    f"with mark as {NEWEST[:-17]} as m from {{{{ this }}}})"
    f" select r.* from {RAW} r cross join mark where r.id > mark.m",
    f"{ALL} where id > {NEWEST} union all {ALL} where id > {NEWEST} and id > 2",
    f"{ALL} where id not in (select id from {{{{ this }}}})",
    f"{ALL} r where not exists (select 1 from {{{{ this }}}} where id = r.id and day = r.day)",
    f"select r.* from {RAW} r left join {{{{ this }}}} t on t.id = r.id where t.id is null",
    f"select r.* from {RAW} r anti join {{{{ this }}}} t using (id)",
    f"{STAMPED} where not exists (select 1 from {{{{ this }}}} where {DAY})",
]
DOUBLING = [
    ALL,
    STAMPED,
    f"{STAMPED} {{% if is_incremental() %}} where {DAY} {{% endif %}}",
    f"{ALL} where id >= {NEWEST}",
    f"{ALL} where id > {NEWEST} - 1",
    f"{ALL} where id > {NEWEST} or id = 1",
    f"{ALL} where id > (select coalesce(min(id), 0) from {{{{ this }}}})",
    f"{ALL} where id > (select coalesce(max(id), 0) from {{{{ this }}}} where id < 2)",
    f"{ALL} where id > (select max(id) - 2 from {RAW})",
    f"{ALL} where at_time > (select coalesce(max(day), '2000-01-01') from {{{{ this }}}})",
    f"select id - 1 as id, day, at_time from {RAW} where id > {NEWEST}",
    f"select * replace (id - 1 as id) from {RAW} where id > {NEWEST}",
    f"select id - 1 as id, day, at_time from ({ALL} where id > {NEWEST})",
    f"{ALL} where id > {NEWEST} union all {ALL}",
    f"with new as ({ALL} where id > {NEWEST}) select r.* from {RAW} r left join new using (id)",
    f"with new as ({ALL} where id > {NEWEST}) select r.* from new right join {RAW} r using (id)",
    f"{ALL} where id + 9 not in (select id from {{{{ this }}}})",
    f"{ALL} where id not in (select id from {{{{ this }}}} where id > 1)",
    f"select r.* from {RAW} r left join {{{{ this }}}} t on t.id = r.id",
    f"select r.* from {RAW} r left join {{{{ this }}}} t on t.id = r.id where t.id is not null"
    " or true",
    f"{ALL} {{% if not var('day') %}} where id > {NEWEST} {{% endif %}}",
]
MACROS = {
    "copy_out": "{% macro copy_out() %} insert into audit select id from raw {% endmacro %}",
    "indirect": "{% macro indirect() %} {{ copy_out() }} {% endmacro %}",
    "tidy": "{% macro tidy() %} /* no insert into anything */ analyze {% endmacro %}",
}
CALLED = ("macro.shop.indirect",)
INSERT = "insert into audit select id from {{ this }}"
HOOKS = [
    (INSERT, True),
    ("INSERT INTO audit VALUES (1)", True),
    (f"analyze; {INSERT}", True),
    ("with r as (select id from raw) insert into audit select id from r", True),
    (f"delete from audit where id = 1; {INSERT}", True),
    ("{{ indirect() }}", True),
    ("{{ tidy() }}", False),
    (f"delete from audit; {INSERT}", False),
    (f"truncate audit; {INSERT}", False),
    ("insert into keyed select id from raw on conflict do nothing", False),
    ("select 'insert into audit'", False),
    ("create table if not exists other as select 1", False),
]


def grows(*statements):
    """Whether a second run of the statements leaves more rows than the first."""
    known = {"this": "main.log", "ref": str, "var": lambda _: "2026-06-01"}
    counts = []
    with duckdb.connect() as connection:
        connection.execute(
            "create table raw as select range::int as id, date '2026-06-01' as day,"
            " timestamp '2026-06-01 10:00' as at_time from range(1, 4);"
            "create table log as from raw limit 0;"
            "create table audit (id int); create table keyed (id int primary key)"
        )
        for _ in range(2):
            for statement in statements:
                template = Environment().from_string("".join(MACROS.values()) + statement)
                connection.execute(template.render(known, is_incremental=lambda: True))
            counts += connection.execute(
                "select count() from (select id from log union all from audit union all from keyed)"
            ).fetchone()
    return counts[1] > counts[0]


def shop(sql=ALL, *more, **config):
    config = {"materialized": "incremental", "relation": "main.log"} | config
    macros = {f"macro.shop.{name}": code for name, code in MACROS.items()}
    return replace(
        project(node("log", raw_code=sql, **config), node("late"), *more),
        macros={key: Macro(id=key, file="", code=code) for key, code in macros.items()},
    )


def risks(of, **options):
    """For the `auto` lock, after `log` was built and `late` failed. The plan must agree."""
    failed = invocation(of, late="error", **options)
    found = restart_risks(of, failed.run)
    assert rerun_risk(debts(failed)) == (f"{found[0]}." if found else None)
    return found


@pytest.mark.parametrize("sql", [*SAFE, *DOUBLING])
def test_an_append_is_safe_only_if_it_leaves_out_what_it_has_stored(sql):
    doubles = grows(f"insert into log {sql}")

    assert doubles is (sql in DOUBLING)
    assert bool(risks(shop(sql))) is doubles


@pytest.mark.parametrize(("where", "doubles"), [("", False), (DAY, False), ("id = 1", True)])
def test_an_append_is_safe_after_a_hook_that_deletes_the_same_rows(where, doubles):
    hook = "delete from {{ this }}" + (where and f" where {where}")

    assert grows(hook, f"insert into log {STAMPED}") is doubles
    assert bool(risks(shop(STAMPED, **{"pre-hook": [{"sql": hook}]}))) is doubles


def test_a_watermark_in_a_macro_is_read_from_the_sql_that_ran():
    sql, ran = f"{ALL} {{{{ only_new() }}}}", "from raw where id > (select max(id) from main.log)"

    assert risks(shop(sql, compiled_code=f"select * {ran}")) == []
    assert risks(shop(sql))


@pytest.mark.parametrize(("hook", "doubles"), HOOKS)
def test_a_hook_that_inserts(hook, doubles):
    of = shop(materialized="table", **{"post-hook": [{"sql": hook}]})

    assert grows("create or replace table log as from raw", hook) is doubles
    assert bool(risks(of)) is bool(crash_risks(of, ["run"])) is doubles
    assert may_retry(of, invocation(of, log="error").run, ()) is not doubles
    assert risks(of, log="skipped") == []


@pytest.mark.parametrize(
    ("hook", "package", "is_safe"),
    [
        ("insert into audit select id from raw", "shop", False),
        ("insert into audit select id, '{{ invocation_id }}' from raw", "shop", False),
        ("insert into runs values ('{{ invocation_id }}')", "shop", True),
        ("insert into runs select 'ended', current_timestamp", "shop", True),
        ("{{ copy_out(results) }}", "shop", True),
        ("{{ copy_out() }}", "monitoring", True),
    ],
)
def test_a_hook_of_the_whole_run_may_log_that_run(hook, package, is_safe):
    start = node("start", kind="operation", raw_code=hook, package=package)
    of = shop(ALL, start, materialized="table")

    assert (risks(of, start=None) == []) is is_safe
    assert may_retry(of, invocation(of, late="error").run, ()) is is_safe


@pytest.mark.parametrize(
    ("sql", "config", "argv", "risk"),
    [
        (ALL, {"unique_key": "id"}, (), None),
        (ALL, {"meta": {"rca": {"restart_safe": True}}}, (), None),
        (ALL, {}, ("--full-refresh",), None),
        (ALL, {"full_refresh": False}, ("--full-refresh",), "only appends"),
        (ALL, {"language": "python"}, (), "only appends"),
        (ALL, {"unique_key": "id", "incremental_strategy": "mine"}, (), "own incremental"),
        (ALL, {"materialized": "insert_by_period"}, (), "own materialization"),
        ("{% do run_query('insert into a select 1') %}" + ALL, {"unique_key": "id"}, (), "Jinja"),
        ("{{ indirect() }}" + ALL, {"unique_key": "id", "macros": CALLED}, (), "Jinja"),
        ("{% do run_query('select 1') %} -- insert into\n" + ALL, {"unique_key": "id"}, (), None),
    ],
)
def test_other_models_that_have_run(sql, config, argv, risk):
    found = risks(shop(sql, **config), argv=("build", *argv))

    assert [risk in one for one in found] == [True] * bool(risk)


@pytest.mark.parametrize(("column", "is_safe"), [("ID", False), ("day", True)])
def test_a_key_does_not_stop_rows_that_lack_it(column, is_safe):
    of = shop(ALL, check("filled", "log", test="not_null", column=column), unique_key="id")

    assert (restart_risks(of, invocation(of, filled="fail").run) == []) is is_safe


def test_a_failed_resume_counts_what_the_failed_run_had_appended():
    resumed = invocation(shop(), log=None, late="error").run

    assert restart_risks(shop(), resumed) == []
    assert restart_risks(shop(), resumed, done={"log"})


def test_dbt_is_not_started_again_when_it_was_killed_without_a_trace():
    run = invocation(shop(), status=Status.DID_NOT_RUN, log=None, late=None).run

    assert may_retry(shop(), run, [incident(None, cause=Cause.CONNECTION_FAILED)])
    assert not may_retry(shop(), run, [incident(None, cause=Cause.INTERRUPTED)])
