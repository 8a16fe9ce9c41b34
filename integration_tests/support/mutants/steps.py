"""The selects that models are made of, each with the ways in which people get it wrong.

A step reads `$in` as `t`. It takes the columns that it is given, by role, and returns the select
with those that it gives.
"""

from dataclasses import dataclass, field

from support.mutants.sources import TODAY, midnight

STAGES = {"paid": "won", "shipped": "won", "open": "pending", "test": "lost", "returned": "lost"}


@dataclass(frozen=True)
class Part:
    """Every version has the same columns."""

    sound: object
    broken: list = field(default_factory=list)
    latent: list = field(default_factory=list)
    """Versions that are right until certain valid rows come, each with the name of those rows."""
    earlier: list = field(default_factory=list)
    """Sound versions, which a harmless commit replaces."""


def _part(sql, broken=(), latent=(), earlier=()):
    """Versions are given as a text and its replacement."""

    def version(old, new):
        assert old in sql, (old, sql)
        return sql.replace(old, new)

    return Part(
        sql,
        [version(*change) for change in broken],
        [(version(old, new), rows) for old, new, rows in latent],
        list(earlier),
    )


def _all(rng, c):
    return "t.*" if rng.random() < 0.5 else ", ".join(f"t.{name}" for name in c.values())


def _on(rng, c, role, alias):
    if c[role] == role and rng.random() < 0.4:
        return f"using ({role})"
    return f"on t.{c[role]} = {alias}.{role}"


def cleaned(rng, c):
    names = dict(c)
    for role, other in (("order_id", "id"), ("amount", "gross"), ("status", "state")):
        names[role] = other if rng.random() < 0.25 else role
    values = dict(c) | {
        "status": rng.choice(["status", "lower(status)", "trim(status)"]),
        "quantity": f"{rng.choice(['try_cast', 'try_cast', 'cast'])}(quantity as integer)",
        "discount": "coalesce(discount, 0)",
    }

    def selecting(**other):
        pairs = ((value, names[role]) for role, value in (values | other).items())
        return f"select {', '.join(v if v == n else f'{v} as {n}' for v, n in pairs)} from $in t"

    broken = [
        selecting(discount="discount"),
        selecting(status="upper(status)"),
        selecting(amount=rng.choice(["amount * 100", "-amount", "amount - discount"])),
        selecting(customer_id="customer_id + 1"),
        selecting(order_id="order_id // 2 * 2"),
        selecting(quantity="try_cast(quantity as integer) - 1"),
    ]
    return Part(selecting(), broken, earlier=[selecting(amount="abs(amount)")]), names


def latest_version(rng, c):
    key = c["order_id"]
    ranking = f"row_number() over (partition by {key} order by updated_at desc)"
    columns = ", ".join(c.values())
    sql = rng.choice(
        [
            f"select {columns} from $in t qualify {ranking} = 1",
            f"select {columns} from (select *, {ranking} as n from $in t) ranked where n = 1",
        ]
    )
    return _part(sql, [(f"by {key}", f"by {key}, {c['status']}"), (" = 1", " <= 2")]), c


def filtered(rng, c):
    kept = f"{c['status']} {rng.choice(['<> {}', 'not in ({})']).format(repr('test'))}"
    more = ["quantity > 1", f"{c['amount']} < 400", "currency <> 'EGP'", "hour(ordered_at) > 6"]
    return _part(
        f"select {_all(rng, c)} from $in t where {kept}",
        broken=[(kept, f"{kept} and {rng.choice(more)}"), (kept, f"{c['status']} = 'paid'")],
        latent=[(kept, f"{kept} and ordered_at < {midnight(TODAY)}", None)],
    ), c


def with_web(rng, c):
    def branch(key, table):
        others = (name for role, name in c.items() if role != "order_id")
        return f"select {key} as {c['order_id']}, {', '.join(others)} from {table}"

    key, union = c["order_id"], rng.choice(["union all", "union all", "union"])
    web = branch(f"{key} + 50000", "{stg_web_orders} w")
    again = branch(key, "$in again where quantity = 2")
    return _part(
        f"{branch(key, '$in t')}\n{union}\n{web}",
        broken=[(web, f"{web}\nunion all\n{again}"), (" + 50000", " + 7")],
        latent=[(" + 50000", "", None)],
    ), c


def with_customer(rng, c, customers):
    start, join = f"select {_all(rng, c)}", rng.choice(["left join", "left join", "join"])
    on = _on(rng, c, "customer_id", "c")
    return _part(
        f"{start}, c.region from $in t\n{join} {customers} c {on}",
        broken=[
            (on, f"on t.{c['order_id']} % 20 = c.customer_id"),
            (on, "on t.customer_id = c.customer_id and c.region <> 'east'"),
            (on, "on t.customer_id % 10 = c.customer_id % 10"),
        ],
        latent=[
            (on, f"on t.customer_id = c.customer_id and c.customer_id <= {6 + 2 * TODAY}", None)
        ],
        earlier=[f"{start}, 'north' as region from $in t"],
    ), c | {"region": "region"}


def with_rate(rng, c):
    start, join = f"select {_all(rng, c)}", rng.choice(["left join", "join"])
    on, current = "r.currency = t.currency", " and r.valid_to is null"
    return _part(
        f"{start}, t.{c['amount']} * r.rate as converted from $in t\n"
        f"{join} {{rates}} r on {on}{current}",
        broken=[
            (on, "left(r.currency, 1) = left(t.currency, 1)"),
            (on, "r.currency = lower(t.currency)"),
            ("* r.rate", "* (r.rate - 1.1)"),
        ],
        latent=[(current, "", "a new rate")],
        earlier=[f"{start}, t.{c['amount']} * 1.00 as converted from $in t"],
    ), c | {"converted": "converted"}


def paid_by_order(payments):
    sql = f"select order_id, sum(paid) as total_paid from {payments} t group by order_id"
    finer = ("by order_id", "by order_id, method")
    return _part(
        sql,
        broken=[finer, ("sum(paid)", "sum(-paid)"), (" group", " where method <> 'bank' group")],
        latent=[(*finer, "split payments")],
    )


def with_paid(rng, c, payments, totals):
    """`totals` is a model that sums the payments, if there is one."""
    inner = paid_by_order(payments)
    summed = totals or f"({inner.sound})"
    plain = f"(select order_id, paid as total_paid from {payments})"
    total = rng.choice(["p.total_paid", "coalesce(p.total_paid, 0)"])
    start = f"select {_all(rng, c)}"
    own = [] if totals else [(inner.sound, version) for version in inner.broken]
    return _part(
        f"{start}, {total} as total_paid from $in t\n"
        f"left join {summed} p {_on(rng, c, 'order_id', 'p')}",
        broken=[(summed, plain), *own],
        latent=[(summed, plain, "split payments")],
        earlier=[f"{start}, 1::hugeint as total_paid from $in t"],
    ), c | {"total_paid": "total_paid"}


def with_first_method(rng, c, payments):
    ranking = "row_number() over (partition by order_id order by paid_at, payment_id)"
    ranked = f"select order_id, method, {ranking} as n from {payments}"
    return _part(
        f"select {_all(rng, c)}, f.method from $in t\n"
        f"left join ({ranked}) f on f.order_id = t.{c['order_id']} and f.n = 1",
        broken=[(" and f.n = 1", ""), ("f.n = 1", "f.n = 2"), ("by order_id", "by method")],
        latent=[
            (ranking, "rank() over (partition by order_id order by paid_at)", "split payments")
        ],
    ), c | {"method": "method"}


def with_stage(rng, c):
    branches = [f" when '{status}' then '{stage}'" for status, stage in STAGES.items()]
    rare = " when 'disputed' then 'pending'"
    otherwise = rng.choice(["", " else 'other'"])
    return _part(
        f"select {_all(rng, c)},\ncase {c['status']}{''.join(branches)}{rare}{otherwise} end"
        " as stage from $in t",
        broken=[(rng.choice(branches[:3]), ""), ("'won'", "'Won'")],
        latent=[(rare, "", "a declared status")],
    ), c | {"stage": "stage"}


def with_price(rng, c):
    net = f"({c['amount']} - discount)"
    return _part(
        f"select {_all(rng, c)}, {net} / nullif(quantity, 0) as price from $in t",
        broken=[(net, f"(discount - {c['amount']})"), ("quantity, 0", "quantity, 1")],
    ), c | {"price": "price"}


def with_key(rng, c):
    padded = f"lpad({c['order_id']}::text, 8, '0')"
    value = rng.choice(["'K' || {}", "md5({})"]).format(padded)
    return _part(
        f"select {_all(rng, c)}, {value} as order_key from $in t",
        broken=[(padded, "customer_id::text || ordered_at::date::text")],
        latent=[(", 8, ", ", 4, ", None)],
    ), c | {"order_key": "order_key"}


def with_running_total(rng, c):
    window = f"over (partition by customer_id order by ordered_at, {c['order_id']})"
    total = f"sum({c['amount']}) {window}"
    return _part(
        f"select {_all(rng, c)}, {total} as running from $in t",
        broken=[(total, f"lag({c['amount']}) {window}"), (total, f"{total} - 100")],
    ), c | {"running": "running"}


def totalled(rng, c, by):
    group = "ordered_at::date" if by == "day" else c[by]
    total = f"sum({c['amount']})"
    grouping = f"group by {rng.choice(['1', group])}"
    return _part(
        f"select {group} as {by}, {total} as revenue, count(*) as n_rows,"
        f" max(updated_at) as updated_at\nfrom $in t {grouping}",
        broken=[
            (grouping, f"{grouping}, {rng.choice(['quantity', c['status']])}"),
            (grouping, f"where quantity < 5 {grouping}"),
            (total, rng.choice([f"max({c['amount']})", f"sum({c['amount']} * quantity)"])),
        ],
    ), {"group": by, "revenue": "revenue"}


@dataclass(frozen=True)
class Loading:
    """How an incremental model takes new rows."""

    condition: str
    config: dict


def _after(column, operator=">"):
    return f"{column} {operator} (select max({column}) from {{this}})"


def row_loading(rng, c, rows_change):
    clock = "loaded_at" if "loaded_at" in c and rng.random() < 0.6 else "updated_at"
    appending = {"incremental_strategy": "append"}
    merging = {"incremental_strategy": "delete+insert", "unique_key": c["order_id"]}
    config = merging if rows_change or rng.random() < 0.5 else appending
    broken = [
        Loading(f"{_after(clock)} - interval 1 day", appending),
        Loading(f"{_after(clock)} + interval 1 day", config),
    ]
    latent = [(Loading(_after("ordered_at"), config), "late orders")]
    if config is merging:
        recent = {"incremental_predicates": [f"ordered_at >= {midnight(1)}"]}
        latent.append((Loading(_after(clock), merging | recent), "old orders updated"))
        latent.append((Loading(_after(clock), appending), "old orders updated"))
    earlier = [Loading(_after(clock, ">="), merging)]
    return Part(Loading(_after(clock), config), broken, latent, earlier)


def day_loading():
    config = {"incremental_strategy": "delete+insert", "unique_key": "day"}
    days = f"select ordered_at::date from $in fresh where {_after('updated_at')}"
    whole_days = f"ordered_at::date in ({days})"
    return Part(
        Loading(whole_days, config),
        broken=[Loading("true", {"incremental_strategy": "append"})],
        latent=[(Loading(_after("updated_at"), config), "late orders")],
    )
