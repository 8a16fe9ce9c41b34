import pytest

from dbt_rca.domain.reading import QueryFailed
from dbt_rca.warehouse.statements import one_select, without_writes


@pytest.mark.parametrize(
    "sql",
    [
        "select 'a; drop table t' as text",
        "-- delete from t;\nwith a as (select 1) select * from a",
        "((select 1) union all (select 2))",
        "select t.update, t.delete from t",
        "select nextval, 'nextval(1)', truncate(1.5) from t",
        "select * from dblink('my server', 'select a from t') as t (a int)",
        "select a from t some syntax that sqlglot has never seen",
    ],
)
def test_a_query_passes_unchanged(sql):
    assert one_select(sql, "postgres") == sql


def test_a_final_semicolon_is_removed():
    assert one_select("select ';' ; -- done", "postgres") == "select ';' "


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "drop table t",
        "select 1; drop table t",
        "select * into copied from t",
        "with gone as (delete from t returning *) select * from gone",
        "with a as (select 1) insert into t select * from a",
        "copy (select 1) to 'out.csv'",
        "select 'unclosed",
        "select pg_catalog.NEXTVAL('ids')",
        "select ids.nextval",
        "select next value for ids",
        "select lo_unlink(oid) from t",
        "select * from dblink('other', 'delete from t returning a') as t (a int)",
        "select * from table(pg.system.query(query => 'update t set a = 1 returning a'))",
        "select 1 drop table t",
    ],
)
def test_anything_else_is_refused(sql):
    with pytest.raises(QueryFailed, match="Not run"):
        one_select(sql, "postgres")


@pytest.mark.parametrize(
    ("script", "kept", "writes"),
    [
        ("/* a */ select ';' -- b", "/* a */ select ';' -- b", False),
        ("BEGIN; show all; commit;", " show all", False),
        ("describe (select 1)", "describe (select 1)", False),
        ("pragma table_info('t')", "pragma table_info('t')", False),
        ("set search_path to default; table t", "set search_path to default\n; table t", False),
        ("explain (format json) select 1", "explain (format json) select 1", False),
        ("-- nothing", "", False),
        ("delete from t; commit;select max(a) from t", "select max(a) from t", True),
        ("explain analyze delete from t where a in (select 1)", "", True),
        ("explain analyze execute prepared", "", True),
        ("set transaction read write", "", True),
        ("set global max_connections = 1", "", True),
        ("begin delete from t; end", "", True),
        ("do $$ begin delete from t; select 1; end $$", "", True),
        ("call tidy(); vacuum; grant select on t to r; pragma import_database('x')", "", True),
        ("select 'unclosed; delete from t", "", True),
    ],
)
def test_a_script_keeps_only_what_reads(script, kept, writes):
    assert without_writes(script, "postgres") == (kept, writes)
