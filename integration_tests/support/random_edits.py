"""Small shops with random edits, and the comparison of two builds that `diff` must equal."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from random import Random

STATUSES = ("paid", "paid", "paid", "open", "test", None)
# The first of each is the most usual. `{name}` stands for a node.
CHOICES = {
    "filter": ["true", "status <> 'test'", "cents > 0", "id % 7 <> 3", "1 = 1", "false"],
    "amount": ["cents", "cents * 2", "abs(cents)", "nullif(cents, 0)", "cents + 0", "-cents"],
    "status": ["status", "coalesce(status, 'open')", "upper(status)", "lower(status)"],
    "distinct": ["distinct", ""],
    "region": ["region", "coalesce(region, 'none')", "nullif(region, 'r1')"],
    "join": ["left join", "join"],
    "extra": ["", ", o.amount > 50 as is_large", ", o.customer_id"],
    "typed": ["o.amount", "cast(o.amount as decimal(12, 2))", "cast(o.amount as bigint)"],
    "measure": ["sum(amount)", "max(amount)", "sum(coalesce(amount, 0))", "count(amount)"],
    "mix": ["status", "'any'", "coalesce(status, 'paid')"],
    "order": ["amount, order_id", "order_id", "amount desc, order_id"],
    "stg": ["view", "table", "ephemeral"],
    "fct": ["table", "view"],
    "severity": ["error", "warn"],
    "error_if": ["!= 0", "> 3"],
}
MODELS = {
    "stg": "select id as order_id, customer_id, day, <status> as status, <amount> as amount"
    " from {orders} where <filter>",
    "dim": "select <distinct> id as customer_id, <region> as region from {customers}",
    "fct": "select o.order_id, o.day, o.status, <typed> as amount, c.region <extra>"
    " from {stg} as o <join> {dim} as c on o.customer_id = c.customer_id",
    "daily": "select day, <measure> as revenue, count(*) as n from {fct} group by day",
    "mix": "with f as (select * from {fct}) select cast(<mix> as varchar) as kind, region from f",
    "top": "select distinct order_id, dense_rank() over (order by <order>) as place from {fct}",
}
KEYS = {"fct": "order_id", "daily": "day"}
TESTS = [("unique", "fct", "order_id"), ("not_null", "fct", "region"), ("unique", "daily", "day")]
TESTS += [("not_null", "fct", "amount")]


@dataclass(frozen=True)
class Case:
    before: dict
    after: dict


def random_case(seed):
    random = Random(seed)
    before = {k: random.choice([*options, options[0]]) for k, options in CHOICES.items()}
    before["filter"] = before["filter"].replace("false", "true")
    edited = random.sample(sorted(CHOICES), random.randint(1, 3))
    edits = {k: random.choice([one for one in CHOICES[k] if one != before[k]]) for k in edited}
    return Case(before, before | edits)


def sql_of(model, choices):
    sql = MODELS[model]
    for name, choice in choices.items():
        sql = sql.replace(f"<{name}>", choice)
    return sql


def source_rows():
    """A query for each source. One customer came twice, and one order's is unknown."""
    random = Random(0)

    def text(value):
        return "cast(null as varchar)" if value is None else f"cast('{value}' as varchar)"

    orders = ", ".join(
        f"({n}, {random.randint(1, 7)}, {n % 5}, {text(random.choice(STATUSES))},"
        f" {random.choice([0, -20, 35, 35, 80, 120])})"
        for n in range(40)
    )
    customers = ", ".join(
        f"({n}, {text(f'r{n % 3}' if n < 6 else None)})" for n in [*range(1, 7), 2]
    )
    return {
        "orders": f"select * from (values {orders}) as t (id, customer_id, day, status, cents)",
        "customers": f"select * from (values {customers}) as t (id, region)",
    }


def expected(before, after, key=None):
    """Each side is a table's types by column, and its rows as dicts."""
    (old_types, old_rows), (new_types, new_rows) = before, after
    common = [name for name in new_types if name in old_types]

    def bag(rows):
        return Counter(tuple(_plain(row[name]) for name in common) for row in rows)

    lost, gained = bag(old_rows) - bag(new_rows), bag(new_rows) - bag(old_rows)
    changed, columns = 0, Counter()
    for value in {row[common.index(key)] for row in lost} if key else ():
        old, new = (
            [r for r in b.elements() if r[common.index(key)] == value] for b in (lost, gained)
        )
        changed += min(len(old), len(new))
        for was, now in zip(sorted(old, key=str), sorted(new, key=str), strict=False):
            columns.update(name for name, a, b in zip(common, was, now, strict=True) if a != b)
    reshaped = {n for n in {*old_types, *new_types} if old_types.get(n) != new_types.get(n)}
    rows = {"before": len(old_rows), "after": len(new_rows), "changed": changed}
    rows |= {"added": gained.total() - changed, "removed": lost.total() - changed}
    status = "changed" if lost or gained or reshaped else "same"
    return {"status": status, "rows": rows, "columns": dict(columns), "reshaped": reshaped}


def assert_agrees(found, wanted, key):
    """`found` is a model in the JSON of `diff`, or None if it is not listed."""
    if found is None or found["rows"]["before"] is None:
        assert (found["status"] if found else "same") == wanted["status"] == "same"
        return
    assert (found["status"], found["rows"]) == (wanted["status"], wanted["rows"]), found["node"]
    assert {c["name"] for c in found["columns"] if c["change"] != "values"} == wanted["reshaped"]
    if key:
        kept = (c for c in found["columns"] if c["change"] in ("values", "retyped"))
        assert {c["name"]: c["changed"] for c in kept if c["changed"]} == wanted["columns"]


def _plain(value):
    return value.normalize() if isinstance(value, Decimal) else value
