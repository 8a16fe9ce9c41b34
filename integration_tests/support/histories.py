"""Random histories of a shop, lived twice: with one fault that is mended, and without it."""

import random
from dataclasses import dataclass, field
from datetime import timedelta

from support.twins import START, Shop

ORDERS = "select id, product, amount, email, day, loaded_at from {stg_orders}"
PRICED = """select o.id, o.product, o.amount, o.email, p.price, o.amount * p.price as worth, o.day,
    o.loaded_at from {stg_orders} as o join {prices} as p on p.product = o.product"""
NEWER = " where loaded_at > (select max(loaded_at) from {this})"
DAILY = "select day, sum(amount) as total, count(*) as orders from {stg_orders} %s group by day"
RUNNING = """select id, amount, day, %s sum(amount) over (order by id) as total from {stg_orders}"""
CARRIED = "(select total from {this} order by id desc limit 1) +"
UPSERT = {"unique_key": "id", "incremental_strategy": "merge"}
REPLACE = {"incremental_strategy": "delete+insert"}
BATCHES = {"incremental_strategy": "microbatch", "event_time": "day", "batch_size": "day"}
# For each: its SQL, how it is kept, its increment and its settings.
KINDS = {
    "append": (PRICED, "incremental", PRICED + NEWER, {}),
    "append by id": (
        ORDERS,
        "incremental",
        ORDERS + " where id > (select max(id) from {this})",
        {},
    ),
    "merge": (PRICED, "incremental", PRICED + NEWER, UPSERT),
    "delete+insert": (PRICED, "incremental", PRICED + NEWER, REPLACE | {"unique_key": "id"}),
    "daily totals": (
        DAILY % "",
        "incremental",
        DAILY % "where day > (select max(day) from {this})",
        REPLACE | {"unique_key": "day"},
    ),
    "running total": (
        RUNNING % "",
        "incremental",
        RUNNING % CARRIED + " where id > (select max(id) from {this})",
        UPSERT,
    ),
    "microbatch": (PRICED, "incremental", None, BATCHES | {"begin": "2026-06-01"}),
    "timestamp snapshot": (
        ORDERS,
        "snapshot",
        None,
        {"unique_key": "id", "strategy": "timestamp", "updated_at": "loaded_at"},
    ),
    "check snapshot": (ORDERS, "snapshot", None, {"unique_key": "id", "strategy": "check"}),
}
FAULTS = ("null", "negative", "resent", "bogus", "price", "code")
STAGING = "select id, product, %s as amount, email, day, loaded_at from {orders}"


@dataclass
class History:
    seed: int
    real: Shop = field(default_factory=Shop)
    twin: Shop = field(default_factory=Shop)
    events: list = field(default_factory=list)
    is_entangled: bool = False
    """Something else changed in the fault's own rows."""

    def __post_init__(self):
        self.random = random.Random(self.seed)
        self.kind = list(KINDS)[self.seed % len(KINDS)]
        faults = [one for one in FAULTS if one != "price" or KINDS[self.kind][0] == PRICED]
        self.fault = self.random.choice(faults)
        self._ids, self._own, self._gone = {}, set(), set()

    def live(self, diagnosed=True):
        """Up to the resume."""
        self._declare()
        for _ in range(self.random.randint(3, 6)):
            self._load()
            self._others()
            assert self.real.build() and self.twin.build()
        self._load()
        self._others()
        mend = self._plant()
        assert self.twin.build()
        assert not self.real.build(diagnosed)
        self._others(after_the_fault=True)
        mend()
        if self.random.random() < 0.3:  # The next day's ordinary run comes before the resume.
            self._load()
            assert self.real.build() and self.twin.build()
        return self

    def both(self, *statements):
        for shop in (self.real, self.twin):
            shop.sql(*statements)

    @property
    def _day(self):
        return f"date '{START + timedelta(self.real.day):%F}'"

    def _declare(self):
        sql, materialized, increment, config = KINDS[self.kind]
        by_file = {"meta": {"rca": {"source_ref": "file"}}} if self.random.random() < 0.6 else {}
        self._file = "file" if by_file else "note"
        staging = self.random.choice(["view", "table"])
        for shop in (self.real, self.twin):
            empty = f"""select 0 as id, 0 as product, 0 as amount, '' as email, {self._day} as day,
                '' as {self._file}, now()::timestamp as loaded_at limit 0"""
            shop.w.source("orders", empty, **by_file)
            shop.w.source(
                "prices", "select i::int as product, 5 + i::int as price from range(4) t(i)"
            )
            shop.model("stg_orders", STAGING % "amount", staging)
            shop.model("held", sql, materialized, increment, **config)
            shop.model("sibling", "select * from {stg_orders}")
            shop.model("price_list", "select * from {prices}")
            shop.test("not_null", "sibling", "amount")
            shop.test("unique", "sibling", "id")
            shop.singular("positive", "select * from {sibling} where amount < 0")
            shop.singular("priced", "select * from {price_list} where price < 0")
        self._staging = staging

    def _load(self):
        self.real.day = self.twin.day = day = self.real.day + 1
        self._ids[day] = [100 * day + 2 * at for at in range(self.random.randint(3, 6))]
        self._insert(self._ids[day], day)

    def _insert(self, ids, day, shops=None, amount=None, file=None):
        at = f"date '{START + timedelta(day):%F}'"
        rows = ", ".join(
            f"({id_}, {id_ // 2 % 4}, {amount or self.random.randint(1, 50)}, 'u{id_}@x', {at},"
            f" '{file or day}.csv', {at} + interval 2 hour)"
            for id_ in ids
        )
        for shop in shops or (self.real, self.twin):
            shop.sql(f"insert into {{orders}} values {rows}")

    def _others(self, after_the_fault=False):
        events = [self._purge, self._reprice, self._erase, self._blank, self._late, self._drop]
        for event in events:
            if self.real.day > 2 and self.random.random() < 0.2:
                self.events.append((self.real.day, after_the_fault, event.__name__, event()))

    def _old_id(self):
        return self.random.choice([id_ for ids in self._ids.values() for id_ in ids])

    def _touch(self, ids):
        """A total has all rows of its day, or of all days, for its own."""
        days = {id_ // 100 for id_ in self._own}
        is_own = {
            "daily totals": lambda id_: id_ // 100 in days,
            "running total": lambda id_: id_ >= min(self._own, default=10**6),
        }.get(self.kind, self._own.__contains__)
        self.is_entangled |= any(map(is_own, ids))

    def _purge(self):
        days = self.random.randint(1, self.real.day - 2)
        self.both(f"delete from {{orders}} where day <= date '{START + timedelta(days):%F}'")
        self._touch([id_ for id_ in self._own if id_ // 100 <= days])
        self._gone |= {id_ for day in range(1, days + 1) for id_ in self._ids[day]}
        return days

    def _drop(self):
        """Not a row at fault, since that would be its mend."""
        if (id_ := self._old_id()) not in self._own and id_ != self._ids[self.real.day][0]:
            self.both(f"delete from {{orders}} where id = {id_}")
            self._touch([id_])
            self._gone.add(id_)
            return id_
        return None

    def _reprice(self):
        product = self.random.randrange(4)
        if self._own and self.fault == "price" and product == self._product:
            return None  # That would be part of the mend.
        self.both(f"update {{prices}} set price = price + 1 where product = {product}")
        self._touch([id_ for id_ in self._own if id_ // 2 % 4 == product])
        return product

    def _erase(self):
        if self.kind != "daily totals" and (id_ := self._old_id()) not in self._own:
            self.both(f"delete from {{held}} where id = {id_}")
            self._touch([id_])
            return id_
        return None

    def _blank(self):
        if self.kind not in ("daily totals", "running total"):
            self.both(f"update {{held}} set email = null where id = {(id_ := self._old_id())}")
            self._touch([id_])
            return id_
        return None

    def _late(self):
        day = self.random.randint(1, self.real.day)
        id_ = 100 * day + 2 * (10 + len(self.events)) + 1
        self._insert([id_], day, file=f"late{id_}")
        self._touch([id_])
        return id_

    def _plant(self):
        """Returns the mend."""
        real, today = self.real, [id_ for id_ in self._ids[self.real.day] if id_ not in self._gone]
        ids = self.random.sample(today, min(len(today), self.random.randint(1, 2)))
        self._own, chosen = set(ids), f"id in ({', '.join(map(str, ids))})"
        if self.fault in ("null", "negative"):
            right = real.sql(f"select id, amount from {{orders}} where {chosen}")
            bad = "null" if self.fault == "null" else "-amount"
            real.sql(f"update {{orders}} set amount = {bad} where {chosen}")
            return lambda: real.sql(
                *(f"update {{orders}} set amount = {a} where id = {i}" for i, a in right)
            )
        if self.fault == "resent":
            again = f"select * replace ('again.csv' as {self._file}) from {{orders}} where {chosen}"
            real.sql(f"insert into {{orders}} {again}")
            return lambda: real.sql(f"delete from {{orders}} where {self._file} = 'again.csv'")
        if self.fault == "bogus":
            self._own = {id_ := today[0] + 1}
            self._insert([id_], real.day, [real], amount=-7)
            return lambda: real.sql(f"delete from {{orders}} where id = {id_}")
        if self.fault == "price":
            self._product = ids[0] // 2 % 4
            days = (real.day - 1, real.day) if self.kind == "microbatch" else (real.day,)
            self._own = {i for day in days for i in self._ids[day] if i // 2 % 4 == self._product}
            flip = f"update {{prices}} set price = -price where product = {self._product}"
            real.sql(flip)
            return lambda: real.sql(flip)
        self._own = {id_ for day in (real.day - 1, real.day) for id_ in self._ids[day]}
        self._own = self._own if self.kind == "microbatch" else set(self._ids[real.day])
        if self.kind == "check snapshot":
            self._own = {id_ for ids in self._ids.values() for id_ in ids}
        real.model("stg_orders", STAGING % "-amount", self._staging)
        return lambda: real.model("stg_orders", STAGING % "amount", self._staging)


def outcome(seed):
    """`mended`, `asked`, or what went wrong."""
    history = History(seed).live()
    real = history.real
    before = real.rows("held")
    done = real.resume()
    if done.asked:
        if real.rows("held") != before:
            return "changed although it asked"
        return "asked" if history.is_entangled else "asked needlessly"
    if not done.passed:
        return f"failed: {done.executor.problems}"
    return _beside_the_twin(history, before)


def outcomes_by_dbt(seed):
    """What dbt's own ways to recover make of the same history."""
    found = {}
    for name, recover in (("dbt retry", Shop.retry), ("dbt build --full-refresh", Shop.refresh)):
        history = History(seed).live(diagnosed=False)
        before = history.real.rows("held")
        recover(history.real)
        found[name] = _beside_the_twin(history, before)
    return found


def _beside_the_twin(history, before):
    """A row is sound if the twin has it too."""
    real, twin = history.real, history.twin
    sound, at_first = before & twin.rows("held"), real.rows("held")
    if at_first == twin.rows("held"):
        return "mended"
    # The recovery may have run the model, as the twin's next build does.
    assert twin.build()
    if sound & twin.rows("held") - at_first:
        return "harmed"
    assert real.build()
    return "mended" if real.rows("held") == twin.rows("held") else "left wrong"
