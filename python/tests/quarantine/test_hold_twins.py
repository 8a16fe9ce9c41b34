"""After a hold a table equals a twin that never had the rows, and after release one that did."""

import os
import random
from datetime import timedelta

import pytest
from msgspec.structs import replace

from support.histories import KINDS, NEWER, ORDERS, STAGING, UPSERT
from support.holding import HoldingShop
from support.twins import START

KEPT = {"check snapshot": ("dbt_updated_at", "dbt_valid_from")}
"""A check snapshot dates a row by the run that first saw it."""


def new_shop(kind, staging="table"):
    sql, materialized, increment, config = KINDS[kind]
    shop = HoldingShop()
    empty = """select 0 as id, 0 as product, 0 as amount, '' as email, current_date as day,
        '' as file, now()::timestamp as loaded_at limit 0"""
    shop.w.source("orders", empty, meta={"rca": {"source_ref": "file"}})
    shop.w.source("prices", "select i::int as product, 5 + i::int as price from range(4) t(i)")
    shop.model("stg_orders", STAGING % "amount", staging)
    shop.model("held", sql, materialized, increment, **config)
    shop.model("sibling", "select * from {stg_orders}")
    shop.test("unique", "sibling", "id")
    return shop


def load(shops, day, ids, file=None):
    at = f"date '{START + timedelta(day):%F}'"
    rows = (
        f"({i}, {i % 4}, {i % 7 + 1}, 'u{i}@x', {at}, '{file or day}.csv', {at} + interval 2 hour)"
        for i in ids
    )
    statement = f"insert into {{orders}} values {', '.join(rows)}"
    for shop in shops:
        shop.day = day
        shop.sql(statement)


# RCA_TEST_EXAMPLES goes on through the other kinds.
@pytest.mark.parametrize("seed", range(5, 5 + int(os.environ.get("RCA_TEST_EXAMPLES", 2))))
def test_hold_resume_release_and_resume_equal_the_twins(seed):
    chance, kind = random.Random(seed), list(KINDS)[seed % len(KINDS)]
    staging, bad_day = chance.choice(["view", "table"]), chance.choice([3, 4])
    shops = real, without, having = [new_shop(kind, staging) for _ in range(3)]

    def live(day):
        ids = range(100 * day, 100 * day + 6)
        doubtful = chance.sample(ids, 2) if day == bad_day else []
        load(shops, day, [one for one in ids if one not in doubtful])
        if doubtful:
            load([real, having], day, doubtful, "doubtful")
        assert all(shop.build() for shop in shops)

    def rows(shop):
        return shop.rows("held", KEPT.get(kind, ()))

    for day in (1, 2, 3, 4):
        live(day)
    for shop in shops:
        shop.sql("delete from {orders} where id < 200")  # Purged, and so only history now.
    assert rows(real) == rows(having) != rows(without)

    real.hold_where("orders", "file = 'doubtful.csv'")
    assert real.resume().passed
    assert rows(real) == rows(without)
    live(5)
    real.release("orders")
    live(6)
    assert real.resume().passed
    assert rows(real) == rows(having)


def test_a_resent_file_leaves_an_appending_table_and_an_erased_row_stays_erased():
    shops = real, twin = new_shop("append"), new_shop("append")
    for day in (1, 2):
        load(shops, day, range(10 * day, 10 * day + 4))
        assert real.build() and twin.build()
    for shop in shops:
        shop.sql("delete from {held} where id = 11", "update {prices} set price = price + 1")
    load([real], 3, [20, 21], "again")
    assert not real.build()
    real.hold_incident()
    assert real.resume().passed
    assert real.rows("held") == twin.rows("held")


def test_a_released_update_is_a_new_version_and_overwrites_none():
    shop = new_shop("timestamp snapshot")
    newest = " qualify row_number() over (partition by id order by loaded_at desc) = 1"
    shop.model("stg_orders", STAGING % "amount" + newest)
    for day, ids in ((1, [1, 2]), (2, [1])):
        load([shop], day, ids)
        assert shop.build()
    versions = shop.rows("held")
    shop.hold_where("orders", "file = '2.csv'")
    assert shop.resume().passed
    assert shop.sql("select id, dbt_valid_to from {held} order by 1") == [(1, None), (2, None)]
    shop.release("orders")
    assert shop.resume().passed
    assert shop.rows("held") == versions and len(versions) == 3


def test_a_total_that_lost_history_is_asked_about_and_left_alone():
    shop = new_shop("daily totals")
    load([shop], 1, [1, 2, 3])
    assert shop.build()
    before = shop.rows("held")
    shop.sql("delete from {orders} where id = 1")
    shop.hold_where("orders", "id = 2")
    assert shop.resume().asked == {"held"}
    assert shop.rows("held") == before


def test_a_table_behind_sql_that_cannot_be_followed_is_asked_about():
    shop = new_shop("append by id")
    shop.model("held", ORDERS, "incremental", ORDERS + NEWER, **UPSERT)
    load([shop], 1, [1, 2])
    assert shop.build()
    staging = shop.w.nodes["stg_orders"]
    shop.w.nodes["stg_orders"] = replace(staging, language="python")
    shop.hold_where("orders", "id = 2")
    assert shop.resume().asked == {"held"}
