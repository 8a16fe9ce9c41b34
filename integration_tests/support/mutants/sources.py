"""What the loaders deliver each day, as SQL."""

from dataclasses import dataclass
from random import Random

TODAY = 5
"""Days 0 to 4 were loaded and built green."""
STATUSES = ("paid", "shipped", "paid", "returned", "open", "paid", "test")
CURRENCIES = ("USD", "EUR", "EGP", "GBP")
REGIONS = ("north", "south", "east")
METHODS = ("card", "bank", "voucher")
NAMES = ("orders", "web_orders", "customers", "payments", "rates")


def midnight(day):
    return f"(timestamp '2026-06-04' + to_days(({day})::int))"


def file_of(day):
    return f"part_{day}.csv"


@dataclass(frozen=True)
class Sources:
    per_day: int
    salt: int
    load_columns: dict[str, str]
    """By source: `declared`, `undeclared` or `none`."""
    changes: str
    """How an order changes: `never`, `in place`, or by further `versions`."""
    splits: bool
    """Some orders have always been paid in two parts."""

    @classmethod
    def random(cls, rng: Random):
        usual = rng.choice(["declared", "declared", "undeclared", "none"])
        styles = {name: usual if rng.random() < 0.8 else "none" for name in NAMES}
        return cls(
            per_day=rng.choice([12, 20, 30, 60]),
            salt=rng.randrange(1000),
            load_columns=styles | {"rates": "none"},
            changes=rng.choice(["never", "never", "in place", "versions"]),
            splits=rng.random() < 0.5,
        )

    def first_id(self, day, source="orders"):
        """Today the orders' ids gain a digit, and the web's ids reach those of the orders."""
        behind = TODAY * self.per_day if source == "web_orders" else 0
        return 10_000 + (day - TODAY) * self.per_day - behind

    def todays(self, source):
        """The condition for the rows that are new today."""
        if source == "customers":
            return f"customer_id > {6 + 2 * TODAY}"
        return "true" if source == "rates" else f"order_id >= {self.first_id(TODAY, source)}"

    def has_files(self, source):
        return self.load_columns[source] != "none"

    def stamp(self, source, day, file=None):
        """New values for the load columns, after a comma."""
        if not self.has_files(source):
            return ""
        name = f"'{file}'" if file else f"'part_' || ({day}) || '.csv'"
        hour = 23 * 60 + (40 if file else 30)
        return f", {name} as file_name, {midnight(day)} + to_minutes({hour}) as loaded_at"

    def rows(self, source, first, last):
        """Those that are new from the first day to the last."""
        if source == "rates":
            return f"""select {self._pick(CURRENCIES, "i")} as currency,
                (1 + i / 4)::decimal(6, 2) as rate, date '2026-01-01' as valid_from,
                null::date as valid_to from range({0 if first else len(CURRENCIES)}) t(i)"""
        if source == "customers":
            return f"""select i as customer_id, {self._pick(REGIONS, "i")} as region,
                'c' || i || '@example.com' as email
                {self.stamp(source, "greatest(0, (i - 7) // 2)")}
                from range({7 + 2 * first if first else 1}, {9 + 2 * last}) t(i)"""
        numbers = f"""(select i, i // {self.per_day} as d, i + {self.first_id(0, source)} as id,
            {midnight("d")} + to_minutes((360 + i % {self.per_day} * 15)::int) as moment
            from range({first * self.per_day}, {(last + 1) * self.per_day}) t(i))"""
        if source == "payments":
            return f"""select id * 10 + part as payment_id, id as order_id,
                {self._pick(METHODS, "i + part")} as method, 20 + {self._noise(53, 90)} as paid,
                moment + to_minutes((5 + part)::int) as paid_at {self.stamp(source, "d")}
                from {numbers}, range(2) p(part) where part = 0 or ({self.splits} and i % 4 = 1)"""
        return f"""select id as order_id, 1 + {self._noise(31, "(8 + 2 * d)")} as customer_id,
            {self._pick(CURRENCIES, self._noise(17, 4))} as currency,
            {self._pick(STATUSES, "i")} as status, 50 + {self._noise(71, 400)} as amount,
            (1 + {self._noise(13, 5)})::text as quantity,
            case when i % 3 = 0 then 1 + i % 9 end as discount,
            moment as ordered_at, moment as updated_at {self.stamp(source, "d")} from {numbers}"""

    def updates(self, day):
        """The statements by which some orders of two days before are shipped."""
        if self.changes == "never" or day < 2:
            return []
        old = f"order_id between {self.first_id(day - 2)} and {self.first_id(day - 1) - 1}"
        old += " and status = 'open'"
        when = f"{midnight(day)} + to_minutes(60 + (order_id % 60)::int)"
        new = f"'shipped' as status, {when} as updated_at {self.stamp('orders', day)}"
        added = f"insert into {{orders}} select * replace ({new}) from {{orders}} where {old}"
        return (
            [added]
            if self.changes == "versions"
            else [added, f"delete from {{orders}} where {old}"]
        )

    def _noise(self, factor, below):
        return f"((i * i * {factor} + i * {self.salt} + {factor}) % 1009 % {below})"

    @staticmethod
    def _pick(values, number):
        return f"{list(values)}[1 + ({number}) % {len(values)}]"
