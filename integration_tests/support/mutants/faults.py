"""What goes wrong on the last night, and whose fault that is."""

from dataclasses import dataclass, field, replace
from random import Random

from support.mutants.designs import DECLARED_STATUSES, Design
from support.mutants.sources import TODAY, file_of, midnight

_ANY_VALUE = ("bad-value-in-source", "distribution-shift")
_COPIES = ("redelivered-batch", "duplicate-in-source", "duplicate-lookup-row", "volume-spike")
_ABSENT = ("missing-parent", "missing-data", "late-data")


@dataclass(frozen=True)
class Truth:
    story: str
    origins: tuple[str, ...]
    """More than one only where the rows cannot tell: a child without a parent accuses both."""
    source_causes: tuple[str, ...] = ()
    """The true ways to name a fault of a source. Empty if a model is at fault."""
    column: str | None = None
    files: tuple[str, ...] = ()
    """Those that hold the rows at fault, or the rows that they repeat. Empty if any may."""
    was_edited: bool = False


@dataclass(frozen=True)
class Night:
    """How the last build differs from a quiet one. Versions are by model and part."""

    before: dict = field(default_factory=dict)
    today: dict = field(default_factory=dict)
    statements: tuple[str, ...] = ()
    tests: tuple = ()

    def __add__(self, other):
        return Night(
            self.before | other.before,
            self.today | other.today,
            self.statements + other.statements,
            self.tests + other.tests,
        )


@dataclass(frozen=True)
class Fault:
    truth: Truth
    night: Night
    mended: Night = field(default_factory=Night)
    """The same night without the fault, which has to be green."""


def bad_value(rng: Random, design: Design):
    source = rng.choice([*design.source_names, "orders"])
    column, value, causes = rng.choice(_bad_values(source))
    everything = rng.random() < 0.2 and source != "rates"
    rows = design.sources.todays(source) + ("" if everything else f" and {_some(rng, source)}")
    origins, files = (source,), (file_of(TODAY),)
    if column == "customer_id" and value != "null":
        origins += ("customers",)
    if column == "currency" and value != "null":
        origins += ("rates",)
    if source == "customers" and rng.random() < 0.5:
        rows, files = f"customer_id = {rng.randint(1, 8)}", (file_of(0),)
    causes = (*causes, *_ANY_VALUE)
    truth = Truth(f"{source}.{column} = {value} where {rows}", origins, causes, column, files)
    return Fault(
        truth, Night(statements=(f"update {{{source}}} set {column} = {value} where {rows}",))
    )


def _bad_values(source):
    def nulls(*columns):
        return [(column, "null", ("null-in-source",)) for column in columns]

    if source == "customers":
        return [*nulls("region"), ("region", "'#N/A'", ())]
    if source == "rates":
        return [*nulls("rate"), ("rate", "-rate", ("sign-flip",))]
    if source == "payments":
        return [*nulls("paid", "method"), ("paid", "-paid", ("sign-flip",)), ("method", "'?'", ())]
    return [
        *nulls("customer_id", "status", "amount", "currency", "ordered_at"),
        ("status", "'#REF!'", ()),
        ("amount", "-amount", ("sign-flip",)),
        ("amount", "amount * 100", ("unit-change",)),
        ("quantity", "'n/a'", ("unparsable-value",)),
        ("quantity", "'0'", ("division-by-zero",)),
        ("customer_id", "customer_id + 9000", _ABSENT),
        ("currency", "'???'", _ABSENT),
    ]


def _some(rng, source):
    if source == "rates":
        return f"currency = '{rng.choice(['USD', 'EUR', 'GBP'])}'"
    every = 2 if source == "customers" else rng.choice([3, 5, 11])
    return f"{'customer_id' if source == 'customers' else 'order_id'} % {every} = 1"


def resent_rows(rng: Random, design: Design, source=None):
    source, sources = source or rng.choice(design.source_names), design.sources
    rows, files = sources.todays(source), (file_of(TODAY), "again.csv")
    if source == "rates" or rng.random() < 0.5:
        rows += f" and {_some(rng, source)}"
    elif source == "customers":
        rows, files = f"customer_id <= {rng.choice([1, 3, 8])}", (file_of(0), "again.csv")
    stamp = sources.stamp(source, TODAY, "again.csv") if rng.random() < 0.75 else ""
    copies = f"select * replace ({stamp[1:]})" if stamp else "select *"
    truth = Truth(f"{source} is sent again where {rows}", (source,), _COPIES, files=files)
    statement = f"insert into {{{source}}} {copies} from {{{source}}} where {rows}"
    return Fault(truth, Night(statements=(statement,)))


def missing_rows(rng: Random, design: Design):
    lookups = [name for name in design.source_names if "orders" not in name]
    if not lookups:
        return None
    source = rng.choice(lookups)
    rows = design.sources.todays(source)
    if source == "rates" or rng.random() < 0.5:
        rows = _some(rng, source) + (f" and {rows}" if source == "payments" else "")
    truth = Truth(
        f"{source} lacks the rows where {rows}", (source, "orders", "web_orders"), _ABSENT
    )
    return Fault(truth, Night(statements=(f"delete from {{{source}}} where {rows}",)))


def bad_edit(rng: Random, design: Design):
    spot, version = rng.choice(_versions(rng, design, "broken"))
    truth = Truth(f"a commit breaks {spot[1]} in {spot[0]}", spot[:1], was_edited=True)
    return Fault(truth, Night(today={spot: version}))


def latent_bug(rng: Random, design: Design):
    if not (offered := _versions(rng, design, "latent")):
        return None
    spot, (version, rows) = rng.choice(offered)
    valid = _valid_rows(design, rows)
    truth = Truth(f"{spot[1]} in {spot[0]} never could take {rows or 'this day'}", spot[:1])
    return Fault(truth, valid + Night({spot: version}, {spot: version}), mended=valid)


def _valid_rows(design, name):
    sources = design.sources
    some = f"{sources.todays('orders')} and order_id % 4 = 2"
    if name == "a declared status":
        disputed = f"update {{orders}} set status = 'disputed' where {some}"
        return Night(statements=(disputed,), tests=(DECLARED_STATUSES,))
    oldest = f"order_id < {sources.first_id(0) + 3}"
    updated = f"amount + 5 as amount, {midnight(TODAY)} + interval 2 hour as updated_at"
    statements = {
        None: [],
        "late orders": [
            f"update {{orders}} set ordered_at = ordered_at - interval 3 day where {some}"
        ],
        "split payments": [
            "insert into {payments} select * replace (payment_id + 5 as payment_id,"
            " if(method = 'voucher', 'card', 'voucher') as method, paid // 3 as paid)"
            f" from {{payments}} where {some}"
        ],
        "a new rate": [
            "update {rates} set valid_to = date '2026-06-09' where currency = 'EUR'",
            "insert into {rates} values ('EUR', 1.31, date '2026-06-09', null)",
        ],
        "old orders updated": [
            f"insert into {{orders}} select * replace ({updated}{sources.stamp('orders', TODAY)})"
            f" from {{orders}} where {oldest}",
            f"delete from {{orders}} where {oldest} and updated_at < {midnight(TODAY)}"
            f" and {sources.changes != 'versions'}",
        ],
    }
    return Night(statements=tuple(statements[name]))


def with_harmless_commit(rng: Random, design: Design, fault: Fault):
    """Where it can, the commit is the one that first reads the source at fault."""
    offered = [
        each for each in _versions(rng, design, "earlier") if each[0] not in fault.night.today
    ]
    joining = {"customers": "with_region", "rates": "with_converted", "payments": "with_total_paid"}
    meeting = [each for each in offered if each[0][1] == joining.get(fault.truth.origins[0])]
    spot, version = rng.choice(meeting or offered)
    commit = Night(before={spot: version})
    story = f"{fault.truth.story}; a harmless commit changes {spot[1]} in {spot[0]}"
    return Fault(replace(fault.truth, story=story), fault.night + commit, fault.mended + commit)


def _versions(rng, design, kind):
    """One version of each part that has any, so that no kind of step crowds out the others."""
    return [
        ((model.name, name), rng.choice(versions))
        for model in design.models.values()
        for name, part in model.parts.items()
        if (versions := getattr(part, kind))
    ]
