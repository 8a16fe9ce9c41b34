"""A random project that is sound: its models, and the tests that someone might put on them."""

from dataclasses import dataclass, field
from functools import partial
from random import Random

from support.mutants import steps
from support.mutants.sources import METHODS, REGIONS, STATUSES, Sources
from support.mutants.steps import Part

ORDER_COLUMNS = (
    *("order_id", "customer_id", "currency", "status", "amount", "quantity", "discount"),
    *("ordered_at", "updated_at"),
)
ACCEPTED = {
    "status": (*dict.fromkeys(STATUSES), "disputed"),
    "region": REGIONS,
    "method": METHODS,
    "stage": ("won", "pending", "lost"),
}
RANGES = {
    **dict.fromkeys(("amount", "converted", "price", "total_paid", "paid"), (0, 2000)),
    **dict.fromkeys(("running", "revenue"), (0, 100_000)),
    "quantity": (1, 50),
}
LAYOUTS = ("ctes", "imports", "nested")


@dataclass(frozen=True)
class Test:
    kind: str
    """One of dbt's four, or the name of a singular test."""
    model: str
    column: str
    arguments: dict = field(default_factory=dict)
    sql: str | None = None

    @property
    def name(self):
        return f"{self.kind}_{self.model}_{self.column}"


DECLARED_STATUSES = Test(
    "accepted_values", "orders", "status", {"values": str(ACCEPTED["status"])[1:-1]}
)


@dataclass
class Model:
    name: str
    reads: str
    columns: dict[str, str]
    """Names, by role."""
    parts: dict[str, Part]
    """The selects in order, `layout`, and for an incremental model `loading`."""
    materialized: str

    def written(self, versions):
        """Its SQL, the SQL of an increment, and its config, with these versions of its parts."""
        chosen = {n: versions.get((self.name, n), part.sound) for n, part in self.parts.items()}
        layout, loading = chosen.pop("layout"), chosen.pop("loading", None)
        source = f"{{{self.reads}}}"
        if loading is None:
            return _laid_out(layout, chosen, source, ""), None, {}
        where = f"\nwhere {loading.condition.replace('$in', source)}"
        full, increment = (_laid_out(layout, chosen, source, w, imported=True) for w in ("", where))
        return full, increment, loading.config


def _laid_out(layout, selects, source, where, imported=False):
    if imported or layout == "imports":
        selects = {"incoming": f"select * from $in{where}"} | selects
    ctes = []
    for name, select in selects.items():
        sql = select.replace("$in", source)
        ctes.append(f"{name} as (\n{sql}\n)")
        source = f"(\n{sql}\n)" if layout == "nested" else name
    if layout == "imports":
        return "with " + ",\n".join(ctes) + f"\nselect * from {source}"
    return (
        sql
        if layout == "nested" or len(ctes) == 1
        else "with " + ",\n".join(ctes[:-1]) + f"\n{sql}"
    )


class Design:
    def __init__(self, rng: Random):
        self._rng = rng
        self.sources = Sources.random(rng)
        self.models: dict[str, Model] = {}
        self._lookups = {}
        by_order = [self._staged_orders()]
        for name in ("int_orders", "fct_orders", "order_report")[: rng.randint(1, 3)]:
            by_order.append(self._enriched(name, rng.choice([by_order[-1], *by_order])))
        for number in range(rng.choice([0, 1, 1, 2])):
            self._totalled(f"totals_{number + 1}", rng.choice(by_order[1:]))
        text = " ".join(model.written({})[0] for model in self.models.values())
        self.source_names = [name for name in self.sources.load_columns if f"{{{name}}}" in text]
        offered = [test for model in self.models.values() for test in self._tests_of(model)]
        self.tests = [test for test in offered if rng.random() < _share(test, len(offered))]

    def _add(self, name, reads, columns, parts, kinds=("table", "table", "view", "ephemeral")):
        layout, *others = self._rng.sample(LAYOUTS, len(LAYOUTS))
        materialized = "incremental" if "loading" in parts else self._rng.choice(kinds)
        parts = parts | {"layout": Part(layout, earlier=others[:1])}
        self.models[name] = Model(name, reads, columns, parts, materialized)
        return self.models[name]

    def _staged_orders(self):
        rng, sources = self._rng, self.sources
        has_web = rng.random() < 0.3
        feeds = ["orders", "web_orders"] if has_web else ["orders"]
        keeps_loads = all(map(sources.has_files, feeds)) and rng.random() < 0.6
        given = [*ORDER_COLUMNS, *(["file_name", "loaded_at"] if keeps_loads else [])]
        cleaning, columns = steps.cleaned(rng, {name: name for name in given})
        parts = {"cleaned": cleaning}
        if has_web:
            self._add("stg_web_orders", "web_orders", columns, dict(parts))
        if sources.changes == "versions":
            parts["latest"] = steps.latest_version(rng, columns)[0]
        staged = self._add("stg_orders", "orders", columns, parts)
        if has_web:
            both = {"both_feeds": steps.with_web(rng, columns)[0]}
            return self._add("all_orders", staged.name, columns, both)
        return staged

    def _lookup(self, source, *columns):
        """The source itself, or a staging model over it."""
        if source not in self._lookups:
            self._lookups[source] = f"{{{source}}}"
            if self._rng.random() < 0.7:
                sql = f"select {', '.join(columns)} from $in t"
                broken = [f"{sql} where {columns[0]} % 7 > 0", f"{sql}, range(2) twice"]
                roles = {"group": columns[0]} | {name: name for name in columns[1:]}
                roles.pop("order_id", None)
                self._add(f"stg_{source}", source, roles, {"picked": Part(sql, broken)})
                self._lookups[source] = f"{{stg_{source}}}"
        return self._lookups[source]

    def _payments(self):
        return self._lookup("payments", "payment_id", "order_id", "method", "paid", "paid_at")

    def _with_customer(self, rng, columns):
        customers = self._lookup("customers", "customer_id", "region", "email")
        return steps.with_customer(rng, columns, customers)

    def _with_paid(self, rng, columns):
        payments = self._payments()
        if "paid_orders" not in self.models and rng.random() < 0.5:
            roles = {"group": "order_id", "total_paid": "total_paid"}
            self._add("paid_orders", payments[1:-1], roles, {"summed": steps.paid_by_order("$in")})
        totals = "{paid_orders}" if "paid_orders" in self.models else None
        return steps.with_paid(rng, columns, payments, totals)

    def _enriched(self, name, parent):
        rng, columns = self._rng, parent.columns
        is_incremental = rng.random() < 0.3
        offered = {
            "kept": steps.filtered,
            "region": self._with_customer,
            "converted": steps.with_rate,
            "total_paid": self._with_paid,
            "method": lambda rng, c: steps.with_first_method(rng, c, self._payments()),
            "stage": steps.with_stage,
            "price": steps.with_price,
            "order_key": steps.with_key,
        } | ({} if is_incremental else {"running": steps.with_running_total})
        unused = [role for role in offered if role not in columns]
        parts = {}
        for role in rng.sample(unused, min(len(unused), rng.randint(1, 3))):
            parts[f"with_{role}"], columns = offered[role](rng, columns)
        if is_incremental:
            parts["loading"] = steps.row_loading(rng, columns, self.sources.changes != "never")
        return self._add(name, parent.name, columns, parts, ("table", "table", "view"))

    def _totalled(self, name, parent):
        groups = [
            "day",
            "day",
            "customer_id",
            *(r for r in ("region", "stage") if r in parent.columns),
        ]
        by = self._rng.choice(groups)
        part, columns = steps.totalled(self._rng, parent.columns, by)
        parts = {"totalled": part}
        if by == "day" and self._rng.random() < 0.5:
            parts["loading"] = steps.day_loading()
        self._add(name, parent.name, columns, parts, ("table", "view"))

    def _tests_of(self, model):
        if model.materialized == "ephemeral":
            return
        test = partial(_on_model, model.name)
        for role, column in model.columns.items():
            if role in ("order_id", "order_key", "group"):
                yield test("unique", column)
            if role not in ("file_name", "loaded_at", "updated_at", "paid_at", "email"):
                yield test("not_null", column)
            if role in ACCEPTED:
                yield test("accepted_values", column, values=str(ACCEPTED[role])[1:-1])
            if role in RANGES:
                low, high = RANGES[role]
                outside = f"{column} < {low} or {column} > {high}"
                yield test("in_range", column, f"select * from $model where {outside}")
            if role == "customer_id" and "customers" in self._lookups:
                parent = self._lookups["customers"][1:-1]
                if parent == "customers" or self.models[parent].materialized != "ephemeral":
                    yield test("relationships", column, to=parent, field=column)
        if (key := model.columns.get("order_id")) and model.reads != "web_orders":
            kept = f"exists (select 1 from $model m where m.{key} = o.order_id)"
            lost = f"status <> 'test' and not {kept}"
            yield test("complete", key, f"select o.order_id from {{orders}} o where {lost}")
        if "revenue" in model.columns:
            amount = self.models[model.reads].columns["amount"]
            ours = "(select sum(revenue) as total from $model) a"
            theirs = f"(select sum({amount}) as total from {{{model.reads}}}) b"
            both = f"select a.total, b.total as expected from {ours}, {theirs}"
            yield test("reconciles", "revenue", f"{both} where a.total <> b.total")


def _on_model(model, kind, column, sql=None, **arguments):
    return Test(kind, model, column, arguments, sql and sql.replace("$model", f"{{{model}}}"))


def _share(test, offered):
    """Staging is tested less, so that most faults show far from where they began."""
    usual = 0.6 if test.kind in ("unique", "complete", "reconciles") else min(0.5, 18 / offered)
    return usual / 4 if test.model.startswith("stg_") else usual
