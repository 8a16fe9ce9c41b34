"""What a diff says of each kind of model and edit."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import astuple, replace

from dbt_rca.config.secrets import MASK
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.history import Episode
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.reading import Budget
from dbt_rca.report import Context, render
from dbt_rca.workflows.diff import Compared, publish
from dbt_rca.workflows.workspace import Workspace
from support.channels import TOKEN, GitHub
from support.diffing import by_name, diff_of
from support.memory import MemoryWarehouse

ALL = "select id, cents, email from {orders}"
LATER = " where id > (select max(id) from {this})"


def shop(sql=ALL, below="select sum(cents) as total from {fct}", pii=(), keyed=True, **options):
    w = MemoryWarehouse()
    w.source(
        "orders", "select i as id, i * 10 as cents, i || '@x' as email from range(9) t(i)", pii
    )
    w.source("tags", "select i // 2 as id from range(4) t(i)")
    w.model("fct", sql, **options)
    w.model("below", below)
    if keyed:
        w.test("unique", "fct", "id")
    return w


def rewritten(w, name, sql):
    """For SQL that cannot be built."""
    w._full[w.nodes[name].id] = w._compile(sql)[0]
    return w


def incident(name, *failing):
    now = datetime.now(UTC)
    one = Incident(id=name, statement="wrong", symptoms=failing)
    return Episode(key=name, incident=one, job="j", opened_at=now, last_seen_at=now)


def test_values_are_counted_and_sampled_by_key():
    edit = "select id, case when id = 4 then 76 else cents end as cents, email from {orders}"
    models = by_name(diff_of(shop(), shop(edit)))
    (cents,) = models["fct"].columns
    assert (cents.name, cents.changed, cents.sum_change) == ("cents", 1, 0.1)
    assert [astuple(sample) for sample in cents.samples] == [({"id": 4}, 40, 76)]
    assert astuple(models["below"].rows) == (1, 1, 1, 1, 0)
    assert [(c.name, c.changed) for c in models["below"].columns] == [("total", 1)]


def test_a_row_that_turns_into_a_copy_of_another_has_changed():
    sql = "select cast(id < {} as int) as cents from {{orders}}"
    base, head = (shop(sql.format(n), keyed=False) for n in (4, 5))
    fct = by_name(diff_of(base, head))["fct"]
    assert (fct.status, astuple(fct.rows)) == ("changed", (9, 9, 1, 1, 0))
    assert [astuple(sample) for sample in fct.columns[0].samples] == [({}, 0, 1)]


def test_nothing_is_asked_below_a_model_that_is_the_same():
    base = shop()
    models = by_name(diff_of(base, shop(ALL + " where id >= 0")))
    assert [model.status for model in models.values()] == ["same", "same"]
    assert len(base.statements) == 1


def test_nothing_is_asked_of_a_model_that_reads_no_changed_column():
    below = "with f as (select * from {fct}) select id % 2 as odd, count(*) as n from f group by 1"
    base, head = (shop(sql, below) for sql in (ALL, ALL.replace("cents", "-cents as cents")))
    found = by_name(diff_of(base, head))["below"]
    assert (found.status, found.rows.before) == ("same", None)


@pytest.mark.parametrize(
    "below",
    [
        "select * from {fct}",
        "select cast(f as text) as whole from {fct} as f",
        "select id, sum(columns('^c')) from {fct} group by id",
        "select #2 as second from {fct}",
        "select b from {fct} as f (a, b, c)",
        "select count(*) as n from (select distinct * exclude (id, email) from {fct})",
        "select id from (select * exclude (id), id from {fct} order by all limit 1)",
        "select count(*) as n from {fct} natural join {orders}",
        "select count(*) as n from (select * from {fct} except select * from {orders})",
        "select max(c) as c from (select 0 as a, 0 as c, '' as e union all select * from {fct})",
        "select count(*) as n from {fct} as f, {orders} as o where f = o",
        "select count(*) as n from {orders} as o where exists (from {fct} as f where f = o)",
        "select id, (select max(x) from (select f.*) as t (i, x, e)) as m from {fct} as f",
    ],
)
def test_a_changed_column_counts_also_where_it_is_not_named(below):
    edit = ALL.replace("cents", "cast(-(id > 3)::int as bigint) as cents")
    assert by_name(diff_of(shop(below=below), shop(edit, below)))["below"].status == "changed"


def test_a_changed_column_passes_through_an_ephemeral_model():
    base, head = (shop(sql) for sql in (ALL, ALL.replace("cents", "-cents as cents")))
    for w in (base, head):
        w.model("passing", "select * from {fct}", "ephemeral")
        w.model("last", "select * from {passing}")
    assert by_name(diff_of(base, head))["last"].status == "changed"


def test_columns_in_another_order_change_a_union_below():
    below = "select * from {fct} union all select 1, 2"
    base, head = (
        shop(f"select {names} from {{orders}}", below) for names in ("id, cents", "cents, id")
    )
    assert [model.status for model in diff_of(base, head).models] == ["same", "changed"]


@pytest.mark.parametrize("keyed", [True, False])
def test_values_that_swap_between_rows_that_look_alike_reach_what_reads_them(keyed):
    sql = "select 1 as id, id as a, {} as b, {} as cents from {{orders}}"
    below = "select sum(a * b) as total from {fct}"
    base, head = (shop(sql.format(*v), below, keyed=keyed) for v in (("id", 0), ("8 - id", 1)))
    assert by_name(diff_of(base, head))["below"].status == "changed"


@pytest.mark.parametrize(
    ("more", "rows", "after"),
    [
        ("(9, 0, '')", (1, 0, 0), []),
        ("(9, 0, ''), (9, 0, '')", (2, 0, 0), ["fail"]),
        ("(8, 0, '')", (1, 0, 0), ["fail"]),
    ],
)
def test_a_repeated_key_is_counted_once_and_fails_its_test(more, rows, after):
    found = diff_of(shop(), shop(f"{ALL} union all values {more}"))
    assert astuple(by_name(found)["fct"].rows)[2:] == rows
    assert [test.after for test in found.tests] == after


def test_a_large_table_has_samples_of_a_column_that_seldom_changes():
    sql = "select i as id, {} as cents, {} as rare from range(110000) t(i)"
    base, head = shop(sql.format("i", 0)), shop(sql.format("i + 1", "(i = 77)::int"))
    cents, rare = by_name(diff_of(base, head))["fct"].columns
    assert (cents.changed, rare.changed) == (110_000, 1)
    assert [astuple(sample) for sample in rare.samples] == [({"id": 77}, 0, 1)]
    assert {sample.after - sample.key["id"] for sample in cents.samples} == {1}


@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [
        ("cast(-1 as hugeint)", "cast(0 as hugeint)", 9),
        ("id", "8 - id", 8),
        ("cast(null as text)", "''", 9),
        ("'a' collate nocase", "'A' collate nocase", 9),
        ("[1, 2]", "[2, 1]", 9),
        ("1e0 * cents", "1e0 * cents + 1e-6", 9),
        ("0.1e0 * 3 * cents", "0.3e0 * cents", 0),
        ("cents", "cast(cents as decimal(9, 2))", 0),
        ("date '2026-01-01'", "timestamp '2026-01-01'", 0),
    ],
)
def test_which_values_are_equal(before, after, changed):
    base, head = (shop(f"select id, cents, {v} as v from {{orders}}") for v in (before, after))
    assert by_name(diff_of(base, head))["fct"].rows.changed == changed


def test_volatile_columns_are_no_change_and_hide_none():
    noisy = "select id, uuid() as u, random() as r, now() as t, {} as cents from {{orders}}"
    same, other = (
        by_name(diff_of(shop(noisy.format("cents")), shop(noisy.format(edit))))["fct"]
        for edit in ("cents + 0", "cents + 1")
    )
    assert (same.status, same.volatile) == ("same", ("u", "r"))
    assert [(column.name, column.changed) for column in other.columns] == [("cents", 9)]


def test_a_column_that_becomes_random_has_changed():
    base, head = (shop(f"select id, cents, {v} as r from {{orders}}") for v in ("2e0", "random()"))
    assert [column.name for column in by_name(diff_of(base, head))["fct"].columns] == ["r"]


@pytest.mark.parametrize("marked", ["base", "head"])
def test_private_values_are_masked_under_any_name(marked):
    sql = "select id, {} as contact, {} as cents from {{orders}}"
    base = shop(sql.format("email", "cents"), pii=["email"] * (marked == "base"))
    head = shop(sql.format("upper(email)", "cents + 1"), pii=["email"] * (marked == "head"))
    found = diff_of(base, head)
    contact, cents = by_name(found)["fct"].columns
    assert {(sample.before, sample.after) for sample in contact.samples} == {(MASK, MASK)}
    assert cents.samples[0].after == cents.samples[0].before + 1
    assert "@x" not in render(found, "json").lower()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"language": "python"}, "Python"),
        ({"materialized": "custom"}, "materialization"),
        ({"config": {"post-hook": [{"sql": "delete from {{ this }} where id = 1"}]}}, "post-hook"),
    ],
)
def test_what_cannot_be_replayed_is_unknown_with_all_below_it(options, reason):
    found = diff_of(shop(**options), shop(ALL + " where true", **options))
    models = by_name(found)
    assert (models["fct"].status, models["below"].status) == ("unknown", "unknown")
    assert reason in models["fct"].reason
    assert (found.unknown_tests, found.exit_code) == (("test.shop.unique_fct_id",), 0)


def test_a_spent_budget_is_unknown():
    base = shop()
    base.budget = Budget(statements=1)
    fct = by_name(diff_of(base, shop(ALL + " where id > 0")))["fct"]
    assert (fct.status, fct.error) == ("unknown", None)


def test_jinja_that_queries_a_changed_parent_is_unknown():
    base, head = shop(), shop(ALL + " where id > 0")
    for w in (base, head):
        w.nodes["below"] = replace(w.nodes["below"], raw_code="{% set r = run_query('...') %}")
    assert "queries fct" in by_name(diff_of(base, head))["below"].reason


@pytest.mark.parametrize(
    ("asking", "cents", "status"),
    [
        ("adapter.get_columns_in_relation(r)", "cast(cents as text)", "same"),
        ("adapter.get_columns_in_relation(r)[0].dtype", "cast(cents as text)", "unknown"),
        ("dbt_rca._describe(r)", "cast(cents as text)", "unknown"),
        ("dbt_rca._describe(r)", "cents + 1", "same"),
    ],
)
def test_jinja_that_describes_a_parent_is_misled_only_by_what_it_asks_for(asking, cents, status):
    edit = f"select id, {cents} as cents, email from {{orders}}"
    base, head = (shop(sql, "select id from {fct}") for sql in (ALL, edit))
    for w in (base, head):
        w.nodes["below"] = replace(w.nodes["below"], raw_code=f"{{% set c = {asking} %}}")
    assert by_name(diff_of(base, head))["below"].status == status


@pytest.mark.parametrize(
    ("sql", "broken", "words"),
    [
        ("select id, cast(email as int) as cents from {orders}", "fct", "Conversion"),
        ("select id, email from {orders}", "below", "cents"),
    ],
)
def test_a_model_that_would_not_run_is_red_and_its_fix_mends(sql, broken, words):
    found = diff_of(shop(), rewritten(shop(), "fct", sql))
    errors = {name: model.error for name, model in by_name(found).items() if model.error}
    assert (list(errors), found.exit_code) == ([broken], 1)
    assert words in errors[broken]
    fixed = diff_of(rewritten(shop(), "fct", sql), shop(), [incident("a", f"model.shop.{broken}")])
    assert (fixed.mends, fixed.exit_code) == (("a",), 0)


def test_a_test_that_starts_to_fail_has_its_cause():
    fanned = "select o.id, o.cents, o.email from {orders} as o left join {tags} as t on o.id = t.id"
    found = diff_of(shop(), shop(fanned), causes=True)
    (test,) = found.tests
    assert (test.before, test.after, test.failures, found.exit_code) == ("pass", "fail", 2, 1)
    assert [(one.cause, one.origin.node, one.trigger.node) for one in test.causes] == [
        ("duplicate-lookup-row", "source.shop.raw.tags", "model.shop.fct")
    ]
    said = render(found, "text")
    assert "Cause: duplicate-lookup-row in raw.tags (proven)" in said
    assert "Trigger: models/fct.sql was edited since the base" in said


def test_an_incident_is_mended_only_if_all_its_failures_end():
    twice = ALL + " union all " + ALL
    base, head = shop(twice), shop()
    for w in (base, head):
        w.singular("always", "select * from {fct}")
    unique, always = "test.shop.unique_fct_id", "test.shop.always"
    incidents = [incident("a", unique), incident("b", unique, always), incident("c", always)]
    found = diff_of(base, head, incidents)
    assert found.mends == ("a",)
    assert render(found, "text", Context(project=head.project)).splitlines()[:3] == [
        "✓ mends a (wrong)",
        "✓ unique_fct_id would start to pass",
        "  fct    -9 rows",
    ]


def incremental(sql=ALL, later=LATER, **options):
    w = shop(sql, materialized="incremental", increment=sql + later, **options)
    w.execute("insert into {orders} values (9, 90, '9@x')")
    return w


@pytest.mark.parametrize(("edited", "needs_repair"), [(4, True), (9, False)])
def test_stored_rows_need_a_repair_unless_the_next_run_brings_the_change(edited, needs_repair):
    sql = (
        f"select id, case when id = {edited} then 0 else cents end as cents, email from {{orders}}"
    )
    fct = by_name(diff_of(incremental(), incremental(sql)))["fct"]
    assert (fct.rows.changed, fct.needs_repair) == (1, needs_repair)


def test_nothing_is_said_of_the_repair_of_a_table_that_this_target_lacks():
    base = incremental()
    base.execute("drop table {fct}")
    fct = by_name(diff_of(base, incremental(ALL.replace("cents", "-cents as cents"))))["fct"]
    assert (fct.status, fct.needs_repair) == ("changed", None)


def test_a_change_to_the_incremental_branch_shows_in_the_next_run():
    found = diff_of(incremental(), incremental(later=LATER.replace(">", ">=")))
    assert astuple(by_name(found)["fct"].rows) == (10, 11, 1, 0, 0)
    assert [test.after for test in found.tests] == ["fail"]


@pytest.mark.parametrize(
    ("head", "status"),
    [
        ({"later": " where id - 1 >= (select max(id) from {this})"}, "unknown"),
        ({"sql": "select id, cents + 0 as cents, email from {orders}"}, "same"),
    ],
)
def test_a_next_run_that_agrees_says_nothing_of_an_edited_branch(head, status):
    assert by_name(diff_of(incremental(), incremental(**head)))["fct"].status == status


@pytest.mark.parametrize(("setting", "exit_code"), [("ignore", 1), ("sync_all_columns", 0)])
def test_an_incremental_model_that_loses_a_column(setting, exit_code):
    head = incremental("select id, cents from {orders}", config={"on_schema_change": setting})
    assert diff_of(incremental(), head).exit_code == exit_code


def test_what_reads_a_snapshot_whose_input_changes_is_unknown():
    base, head = (shop(sql, materialized="snapshot") for sql in (ALL, ALL + " where id > 0"))
    models = by_name(diff_of(base, head))
    assert (models["fct"].rows.removed, models["below"].status) == (1, "unknown")


def test_added_and_removed_models_have_their_rows():
    base, head = shop(), shop()
    base.model("old", "select * from {fct} where id < 2")
    head.model("new", "select * from {fct} where id < 3")
    models = by_name(diff_of(base, head))
    assert {name: (m.status, m.rows.before, m.rows.after) for name, m in models.items()} == {
        "new": ("added", 0, 3),
        "old": ("removed", 2, 0),
    }


@pytest.mark.parametrize(
    "below",
    [
        "select sum(fct.cents) as total from {fct} -- a comment",
        "select sum({fct}.cents) as total, '{fct}' as name from {fct} limit 1;",
        "with fct as (select 1 as x), f as (from {fct}) select sum(cents) as total from f, fct",
        "select sum(first.cents) as total from marts.fct first -- {fct}",
    ],
)
def test_a_parent_is_replaced_however_it_is_named(below):
    models = by_name(diff_of(shop(below=below), shop(ALL + " where id > 1", below)))
    (total,) = models["below"].columns
    assert (total.samples[0].before, total.samples[0].after) == (360, 350)


def test_a_pull_request_has_one_comment_which_a_quiet_change_does_not_start(pipeline):
    def published(sql):
        head = shop(sql)
        compared = Compared(diff_of(shop(), head), head.project)
        assert publish(Workspace.open(Flags(project_dir=pipeline.root)), compared) == []
        return github.comments

    with GitHub() as github:
        values = {"ACTIONS": "true", "API_URL": github.root, "TOKEN": TOKEN}
        values |= {"REPOSITORY": "acme/shop", "REF": "refs/pull/7/merge"}
        for name, value in values.items():
            pipeline.setenv(f"GITHUB_{name}", value)
        assert published(ALL) == []
        (first,) = published(ALL.replace("email", "upper(email) as email"))
        (second,) = published(ALL)
    assert "9 of 9 rows changed" in first and "@x" not in first.lower()
    assert "no rows change" in second
