"""Which rows a resume changes, keeps and asks about. Only dbt is simulated."""

from collections import Counter

import pytest

from dbt_rca.recovery.repairs import cells, suspects
from dbt_rca.recovery.repairs.assessment import Answer
from dbt_rca.warehouse.engines import Engine
from dbt_rca.warehouse.engines.duckdb import DuckDb
from support.twins import Shop

ALL = "select id, amount, day from {orders}"
NEWER = " where day > (select max(day) from {this})"
DAILY = "select day, sum(amount) as total from %s %s group by day"
BY_DAY = {"unique_key": "day", "incremental_strategy": "delete+insert"}


def load(shop, day, ids=None, amount=10, file=None):
    rows = (
        f"({at}, {amount}, date '2026-06-01' + {day}, '{file or day}.csv',"
        f" timestamp '2026-06-01' + to_days({day}) + to_hours({bool(file):d}))"
        for at in ids or range(10 * day, 10 * day + 4)
    )
    shop.sql(f"insert into {{orders}} values {', '.join(rows)}")


def shop_with(**models):
    """After three green days. A table beside the models is tested, so that none is skipped."""
    shop = Shop()
    columns = "0 as id, 0 as amount, current_date as day, '' as file, now()::timestamp as loaded_at"
    shop.w.source("orders", f"select {columns} limit 0")
    for name, (sql, materialized, increment, config) in models.items():
        shop.model(name, sql, materialized, increment, **config)
    shop.model("tested", "select * from {orders}")
    shop.test("unique", "tested", "id")
    shop.singular("positive", "select * from {tested} where amount < 0")
    for day in (1, 2, 3):
        load(shop, day)
        assert shop.build()
    return shop


def log(sql=ALL, **config):
    return sql, "incremental", sql + NEWER, config


def totals(of="{orders}"):
    return DAILY % (of, ""), "incremental", DAILY % (of, NEWER), BY_DAY


def amounts(shop, name="log"):
    return dict(shop.sql(f"select id, amount from {{{name}}}"))


def day_totals(shop):
    return [total for (total,) in shop.sql("select total from {daily} order by day")]


def break_day_4(shop, diagnosed=True):
    load(shop, 4)
    shop.sql("update {orders} set amount = -10 where id = 41")
    assert not shop.build(diagnosed)


MEND = "update {orders} set amount = 10 where id = 41"


def test_a_repair_is_followed_into_the_tables_that_were_built_from_the_repaired_one():
    shop = shop_with(log=log(), daily=totals("{log}"))
    break_day_4(shop)
    shop.sql(
        MEND, "delete from {orders} where id < 30", "update {daily} set total = 1 where total = 40"
    )
    done = shop.resume()
    assert (done.passed, day_totals(shop)) == (True, [1, 1, 1, 40])
    counts = {node: str(rows) for step in done.plan.steps for node, rows in step.rows.items()}
    assert counts["model.shop.daily"] == "1 changed"


@pytest.mark.parametrize(("ids", "expected"), [("40, 42, 43", [10, 11, 11]), ("42", [10, -10, 10])])
def test_a_mend_of_a_whole_file_is_taken_and_one_other_change_in_it_is_asked_about(ids, expected):
    shop = shop_with(log=log())
    break_day_4(shop)
    shop.sql(f"update {{orders}} set amount = 11 where id in (30, 41, {ids})")
    assert shop.resume().asked == ({"log"} if -10 in expected else set())
    assert [amounts(shop)[at] for at in (30, 41, 42)] == expected


@pytest.mark.parametrize(("gone", "left"), [("id in (41, 42)", {40, 42, 43}), ("id >= 40", set())])
def test_the_rest_of_a_file_goes_only_with_the_whole_file(gone, left):
    shop = shop_with(log=log())
    break_day_4(shop)
    shop.sql(f"delete from {{orders}} where {gone}")
    assert shop.resume().passed
    assert {at for at in amounts(shop) if at >= 40} == left


def test_a_file_that_is_delivered_anew_is_loaded_once_and_skips_no_other():
    by_load = "select id, amount, loaded_at from {orders}"
    newer = by_load + " where loaded_at > (select max(loaded_at) from {this})"
    shop = shop_with(log=(by_load, "incremental", newer, {}))
    break_day_4(shop)
    shop.sql("delete from {orders} where id >= 40")
    load(shop, 5)
    load(shop, 6, range(40, 44), file="again")
    assert shop.resume().passed
    assert shop.rows("log") == Counter(shop.sql(by_load))


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (None, [40, 40, 40, 20]),
        (Answer.KEEP, [40, 40, 40, 20]),
        (Answer.TAKE, [40, 40, 40, 30]),
        (Answer.TAKE_ALL, [40, 40, 30]),
    ],
)
def test_a_total_whose_group_lost_a_row_is_asked_about(answer, expected):
    shop = shop_with(daily=totals(), log=log())
    break_day_4(shop)
    shop.sql(MEND, "delete from {orders} where id = 43 or id < 20")
    done = shop.resume(answer)
    assert (done.asked, day_totals(shop)) == (set() if answer else {"daily"}, expected)
    assert list(amounts(shop).values()) == [10] * 16


@pytest.mark.parametrize(("gone", "asked"), [("41, 43", {"log"}), ("41", set())])
def test_a_row_that_shares_a_window_with_a_bad_one_does_not_go_with_it(gone, asked):
    sql = "select id, amount, day, sum(amount) over (partition by day) as of_day from {orders}"
    shop = shop_with(log=log(sql))
    break_day_4(shop)
    shop.sql(f"delete from {{orders}} where id in ({gone})")
    assert shop.resume().asked == asked
    assert shop.sql("select of_day from {log} where id = 43") == [(20 if asked else 30,)]


def test_an_answer_can_be_for_one_table_and_the_question_says_what_waits_for_it():
    shop = shop_with(daily=totals(), again=totals())
    load(shop, 4)
    load(shop, 5)
    shop.sql("update {orders} set amount = -10 where id in (41, 51)")
    assert not shop.build()
    shop.sql("update {orders} set amount = 10", "delete from {orders} where id = 43")
    done = shop.resume(Answer.TAKE, tables=["daily"])
    [question] = done.executor.questions
    assert (day_totals(shop)[3:], done.asked) == ([30, 40], {"again"})
    assert question.saw.endswith("in total. The repair of 1 other row waits for the answer.")
    assert question.choices[0].command.endswith("--allow-loss --only-in-doubt --table again")


@pytest.mark.parametrize("is_mended", [False, True])
def test_a_test_that_has_moved_on_to_newer_rows_mends_nothing(is_mended):
    shop = shop_with(daily=totals())
    newest = "select * from {tested} where amount < 0 and day = (select max(day) from {tested})"
    shop.singular("positive", newest)
    break_day_4(shop)
    load(shop, 5)
    assert shop.build()
    if is_mended:
        shop.sql(MEND, "update {daily} set total = 40")
    assert ("model.shop.daily" in shop.survey()[0].to_repair) is not is_mended


@pytest.mark.parametrize(
    ("edit", "erased", "expected"),
    [
        ("amount", 0, (set(), [10, 10, 10])),
        ("amount", 42, ({"log"}, [10, 20, 20])),
        ("least(amount * 2, 15)", 0, (set(), [10, 20, 20])),
    ],
)
def test_an_edit_that_takes_an_earlier_one_back_counts_beyond_the_blamed_rows(
    edit, erased, expected
):
    staged = "select id, %s as amount, day from {orders}"
    shop = shop_with(
        staged=(staged % "amount", "view", None, {}), log=log("select * from {staged}")
    )
    shop.model("copied", "select * from {staged}")
    shop.singular("small", "select * from {copied} where amount > 100")
    shop.model("staged", staged % "amount * 2", "view")
    load(shop, 4)
    assert shop.build()
    load(shop, 5)
    shop.sql("update {orders} set amount = 60 where id = 51")
    assert not shop.build()
    shop.sql(f"delete from {{orders}} where id = {erased}")
    shop.model("staged", staged % edit, "view")
    assert (shop.resume().asked, [amounts(shop)[at] for at in (31, 41, 43)]) == expected


def test_an_emptied_source_takes_nothing_with_it():
    shop = shop_with(log=log())
    break_day_4(shop)
    shop.sql("delete from {orders}")
    assert (shop.resume().asked, len(amounts(shop))) == ({"log"}, 16)


def test_a_value_corrected_by_hand_in_the_faults_own_row_stays():
    shop = shop_with(log=log())
    break_day_4(shop)
    shop.sql(MEND, "update {log} set amount = 12 where id = 41")
    assert (shop.resume().passed, amounts(shop)[41]) == (True, 12)


def test_before_the_mend_nothing_is_written():
    shop = shop_with(log=log())
    break_day_4(shop)
    done = shop.resume()
    assert (done.passed, done.repair_of("log").copy, len(done.plan.fix_first)) == (False, None, 1)


def test_a_fault_that_several_runs_took_and_a_green_run_got_past_is_still_repaired():
    shop = shop_with(log=log(), daily=totals())
    break_day_4(shop)
    load(shop, 5, amount=-3, ids=[50])
    assert not shop.build()
    shop.sql(MEND, "update {orders} set amount = 3 where id = 50")
    load(shop, 6)
    assert shop.build()
    assert (shop.resume().passed, day_totals(shop)) == (True, [40, 40, 40, 40, 3, 40])
    assert shop.rows("log") == Counter(shop.sql(ALL))


def test_a_daily_copy_keeps_its_other_days_and_is_not_appended_again():
    copy = "select id, amount, now() as taken_at from {orders}"
    shop = shop_with(stock=(copy, "incremental", copy, {}))
    break_day_4(shop)
    before = shop.rows("stock", without=["amount"])
    shop.sql(MEND, "update {orders} set amount = 99 where id = 10")
    assert shop.resume().passed
    assert shop.rows("stock", without=["amount"]) == before
    assert shop.sql("select distinct amount from {stock}") == [(10,)]


def test_rows_that_came_behind_the_watermark_are_added_and_an_erased_one_is_not():
    shop = shop_with(log=log(), daily=totals("{log}"))
    shop.singular(
        "complete", "select id from {orders} where id not in (select id from {log}) and id <> 11"
    )
    shop.sql("delete from {log} where id = 11")
    load(shop, 2, [25], file="late")
    assert not shop.build()
    assert shop.resume().passed
    assert (25 in amounts(shop), 11 in amounts(shop), day_totals(shop)) == (
        True,
        False,
        [40, 50, 40],
    )


def test_copies_that_an_overlapping_watermark_made_go_also_where_the_source_is_purged():
    shop = shop_with(log=log())
    shop.test("unique", "log", "id")
    shop.model("log", ALL, "incremental", ALL + NEWER.replace(" > ", " >= "))
    assert not shop.build()
    shop.model("log", *log()[:3])
    shop.sql("delete from {orders} where id <= 31")
    assert shop.resume().passed
    assert shop.sql("select count(*), count(distinct id) from {log}") == [(12, 12)]


@pytest.mark.parametrize(("mend", "city"), [("insert", "Oslo"), ("update", "Rome")])
def test_an_orphan_is_mended_from_either_side(mend, city):
    shop = shop_with()
    shop.w.source("buyers", "select 1 as id, 'Rome' as city")
    shop.sql("alter table {orders} add column buyer_id integer default 1")
    joined = "select o.id, o.day, b.city from {orders} o left join {buyers} b on b.id = o.buyer_id"
    shop.model("log", joined, "incremental", joined + NEWER)
    shop.test("not_null", "log", "city")
    assert shop.build()
    shop.sql("insert into {orders} (id, day, buyer_id) values (40, '2026-06-09', 2)")
    assert not shop.build()
    mends = {
        "insert": "insert into {buyers} values (2, 'Oslo')",
        "update": "update {orders} set buyer_id = 1",
    }
    shop.sql(mends[mend])
    assert shop.resume().passed
    assert shop.sql("select city from {log} where id = 40") == [(city,)]


@pytest.mark.parametrize("runs_since", [False, True])
def test_faulty_code_is_undone_only_in_the_rows_that_it_made(runs_since):
    shop = shop_with(staged=(ALL, "view", None, {}), log=log("select * from {staged}"))
    shop.model("copied", "select * from {staged}")
    shop.singular("complete", "select * from {orders} anti join {copied} using (id)")
    shop.model("staged", ALL + " where id % 2 = 0", "view")
    shop.sql("delete from {log} where id in (11, 31)")
    load(shop, 4)
    assert not shop.build()
    shop.model("staged", ALL, "view")
    if runs_since:
        load(shop, 5)
        assert shop.build()
    assert shop.resume().passed
    assert set(amounts(shop)) == {at for (at,) in shop.sql("select id from {orders}")} - {11, 31}


def after_a_faulty_edit(sound, faulty):
    shop = shop_with(staged=(sound, "view", None, {}), log=log("select * from {staged}"))
    shop.model("copied", "select * from {staged}")
    shop.singular("signed", "select * from {copied} where amount < 0")
    shop.model("staged", faulty, "view")
    load(shop, 4)
    assert not shop.build()
    return shop


@pytest.mark.parametrize(("purged", "asked"), [("id <= 41", {"log"}), ("id < 40", set())])
def test_rows_of_faulty_code_whose_inputs_are_gone_are_asked_about(purged, asked):
    shop = after_a_faulty_edit(ALL, "select id, -amount as amount, day from {orders}")
    shop.sql(f"delete from {{orders}} where {purged}")
    shop.model("staged", ALL, "view")
    assert shop.resume().asked == asked
    assert list(amounts(shop).values()) == [10] * 12 + [-10 if asked else 10] * 4


@pytest.mark.parametrize("erased", [41, 31])
def test_an_erased_row_does_not_come_back_when_the_mend_changes_what_names_it(erased):
    staged = "select id, amount, amount * 2 as double, day from {orders}"
    shop = after_a_faulty_edit(
        staged, "select id, -amount as amount, 0 as double, day from {orders}"
    )
    shop.sql(f"delete from {{log}} where id = {erased}")
    shop.model("staged", staged, "view")
    assert shop.resume().asked == ({"log"} if erased == 41 else set())
    assert (erased in amounts(shop), amounts(shop)[42]) == (False, -10 if erased == 41 else 10)


@pytest.mark.parametrize(
    ("by_hand", "asked"),
    [
        ("update {log} set id = 49 where id = 41", {"log"}),
        ("delete from {log} where id = 41", set()),
    ],
)
def test_without_a_key_an_edited_row_of_the_fault_is_not_taken_for_an_erased_one(by_hand, asked):
    shop = shop_with(log=log())
    break_day_4(shop)
    shop.sql(MEND, by_hand)
    assert (shop.resume().asked, 41 in amounts(shop)) == (asked, False)


@pytest.mark.parametrize("purged", [False, True])
def test_past_the_limit_of_keys_whole_days_must_match(monkeypatch, purged):
    for module in (cells, suspects):
        monkeypatch.setattr(module, "MOST_CELLS", 5)
    shop = shop_with(log=log())
    load(shop, 4, range(40, 48), amount=-10)
    assert not shop.build()
    assert shop.record.footprints[0].tables["model.shop.log"].size == "day"
    shop.sql("update {orders} set amount = 10", "delete from {orders} where id < 20")
    shop.sql(f"delete from {{log}} where id = 47 and {purged}")
    done = shop.resume()
    assert done.asked == ({"log"} if purged else set())
    assert Counter(amounts(shop).values()) == ({10: 12, -10: 7} if purged else {10: 20})


def test_after_plain_dbt_the_failed_test_names_a_row_and_a_total_is_asked_about():
    shop = shop_with(log=log(), daily=totals())
    break_day_4(shop, diagnosed=False)
    shop.sql(MEND, "delete from {orders} where id < 30")
    done = shop.resume()
    assert (done.asked, amounts(shop)[41], len(amounts(shop))) == ({"daily"}, 10, 16)
    assert str(done.executor.questions[0].rows) == "1 changed"


@pytest.mark.parametrize("purged", [False, True])
def test_a_new_column_is_a_full_refresh_only_if_that_is_announced_and_loses_nothing(purged):
    shop = shop_with(log=log())
    break_day_4(shop)
    shop.sql(MEND, f"delete from {{orders}} where id < 20 and {purged}")
    shop.model("log", *log(ALL.replace("id,", "id, 1 as extra,"))[:3])
    debts, _ = shop.survey()
    assert debts.survey.reshaped == (set() if purged else {"model.shop.log"})


class NoCopyOfARefresh(DuckDb):
    """As Trino, where dbt drops the table with its snapshots."""

    def copy_outlasts_a_refresh(self, config):
        return False


@pytest.mark.parametrize("purged", [False, True])
def test_without_a_private_copy_only_a_refresh_that_loses_nothing_is_run(purged):
    shop = shop_with(log=log())
    break_day_4(shop)
    shop.sql(MEND, f"delete from {{orders}} where id < 20 and {purged}")
    shop.model("log", *log(ALL.replace("id,", "id, 1 as extra,"))[:3])
    shop.engine = NoCopyOfARefresh("duckdb")
    done = shop.resume(Answer.TAKE_ALL)
    assert (done.passed, len(amounts(shop)), amounts(shop)[41]) == (
        not purged,
        16,
        -10 if purged else 10,
    )
    assert not shop.sql("from information_schema.tables where table_name like '%rca_copy%'")


@pytest.mark.parametrize("answer", [None, Answer.TAKE_ALL])
def test_on_an_engine_that_was_never_tried_the_change_is_printed_and_not_made(answer):
    shop = shop_with(log=log())
    break_day_4(shop)
    shop.sql(MEND, "create table marts.log__dbt_tmp as select 1")
    shop.engine, tables = Engine("duckdb"), "from information_schema.tables"
    before = shop.rows("log"), shop.sql(f"select count(*) {tables}")
    [problem, *_] = shop.resume(answer).executor.problems
    assert (shop.rows("log"), shop.sql(f"select count(*) {tables}")) == before
    changes = shop.w.connection.execute(problem.partition("\n")[2]).fetchall()
    assert [row[2:4] for row in changes if not row[1]] == [(41, 10)]


@pytest.mark.parametrize(("booked", "asked"), [("amount", {"log"}), ("id", set())])
def test_after_plain_dbt_a_column_with_the_clock_is_asked_about_if_the_bad_one_feeds_it(
    booked, asked
):
    timed = f"case when day <= current_date then {booked} end"
    shop = shop_with(
        log=log(f"select id, day, {timed} as booked, id * random() as r from {{orders}}")
    )
    break_day_4(shop, diagnosed=False)
    shop.sql(MEND)
    assert shop.resume().asked == asked


def test_a_footprint_holds_no_value_of_a_row():
    shop = shop_with(log=log())
    load(shop, 4, [987654], amount=-123456, file="secret")
    assert not shop.build()
    stored = repr(shop.record.footprints)
    assert shop.record.footprints[0].tables["model.shop.log"].cells
    assert not any(value in stored for value in ("987654", "123456", "secret"))


def history(**config):
    return (
        "select id, amount, loaded_at from {orders}",
        "snapshot",
        None,
        {"unique_key": "id", **config},
    )


def versions(shop, key):
    return shop.sql(f"""select amount, day(dbt_valid_from), day(dbt_valid_to) from {{history}}
        where id = {key} order by dbt_valid_from""")


@pytest.mark.parametrize(
    ("mend", "expected"),
    [
        ("amount = 10, loaded_at = '2026-06-02'", [(10, 2, None)]),
        ("amount = 5", [(10, 2, 9), (5, 9, None)]),
        ("amount = 5, loaded_at = '2026-06-12'", [(10, 2, 9), (5, 9, 12), (5, 12, None)]),
    ],
)
def test_a_bad_version_goes_or_is_corrected_as_the_source_was(mend, expected):
    shop = shop_with(history=history(strategy="timestamp", updated_at="loaded_at"))
    shop.sql("update {orders} set amount = -5, loaded_at = '2026-06-09' where id = 10")
    assert not shop.build()
    shop.sql(f"update {{orders}} set {mend} where id = 10", "delete from {orders} where id = 11")
    assert shop.resume().passed
    assert (versions(shop, 10), versions(shop, 11)) == (expected, [(10, 2, None)])


def test_a_detour_that_a_later_run_has_closed_is_taken_out_of_a_check_snapshot():
    shop = shop_with(history=history(strategy="check"))
    for day, amount in ((5, -5), (6, 10)):
        shop.day = day
        shop.sql(f"update {{orders}} set amount = {amount} where id = 10")
        shop.sql(f"update {{orders}} set amount = {20 if day == 5 else 10} where id = 11")
        assert shop.build() == (amount > 0)
    assert shop.resume().passed
    assert versions(shop, 10) == [(10, 1, None)]
    assert versions(shop, 11) == [(10, 1, 6), (20, 6, 7), (10, 7, None)]


DAMAGE = {
    "sound history": ([(9, 1, 2), (10, 2, None)], [(9, 1, 2), (10, 2, None)]),
    "a gap": ([(9, 1, 1), (10, 2, None)], [(9, 1, 1), (10, 2, None)]),
    "an exact copy": ([(10, 2, None), (10, 2, None)], [(10, 2, None)]),
    "a rival": ([(9, 2, None), (10, 2, None)], [(10, 2, None)]),
    "a withdrawn rival": ([(10, 2, None), (9, 3, None)], [(10, 2, None)]),
    "left open": ([(9, 1, None), (10, 2, None)], [(9, 1, 2), (10, 2, None)]),
    "an overlap": ([(9, 1, 5), (10, 2, None)], [(9, 1, 2), (10, 2, None)]),
}


def test_contradicting_versions_are_chained_again():
    shop = shop_with(history=history(strategy="timestamp", updated_at="loaded_at"))
    load(shop, 1, range(100, 100 + len(DAMAGE)))
    for key, (spans, _) in enumerate(DAMAGE.values(), start=100):
        for amount, start, end in spans:
            since, until = (f"timestamp '2026-06-0{d}'" if d else "null" for d in (start, end))
            dates = ", ".join([since] * 3 + [until])
            shop.sql(f"insert into {{history}} values ({key}, {amount}, {dates})")
    shop.singular(
        "one_current",
        "select id from {history} where dbt_valid_to is null group by id having count(*) > 1",
    )
    assert not shop.build()
    assert shop.resume().passed
    assert [versions(shop, 100 + at) for at in range(len(DAMAGE))] == [
        w for _, w in DAMAGE.values()
    ]
