from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from dbt_rca.domain.incident import Incident, Origin, PathStep
from dbt_rca.domain.project import Node, Owner, Project, label_of
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from dbt_rca.impact.blast import Blast

SOURCE, TEST = "source.shop.raw.orders", "test.shop.unique_orders"


def model(name, parent, materialized="table"):
    parent = parent if "." in parent else f"model.shop.{parent}"
    config = {"materialized": materialized}
    return Node(
        id=f"model.shop.{name}",
        kind="model",
        name=name,
        relation=name,
        parents=(parent,),
        config=config,
    )


NODES = [
    Node(id=SOURCE, kind="source", name="orders", source_name="raw"),
    model("orders", SOURCE),
    model("events", SOURCE, "incremental"),
    model("daily", "orders"),
    model("live", "orders", "view"),
    model("weekly", "daily"),
    Node(id=TEST, kind="test", name="unique_orders", parents=("model.shop.orders",)),
    Node(
        id="exposure.shop.board",
        kind="exposure",
        name="board",
        parents=("model.shop.events",),
        owner=Owner(name="Finance"),
    ),
]
PROJECT = Project(nodes={node.id: node for node in NODES})
BAD_ROWS = Incident(
    id="1",
    statement="",
    origin=Origin(node=SOURCE),
    symptoms=(TEST,),
    path=(PathStep(node=SOURCE), PathStep(node="model.shop.orders")),
)
BUILT_AT = datetime(2026, 6, 1, tzinfo=UTC)


class Views:
    def __init__(self, *names):
        self.names = names

    def renew(self):
        pass

    def columns(self, relations):
        return {name: {"id": "int"} for name in relations if name in self.names}


def blast(command="build", reader=None, **outcomes):
    results = [NodeResult(node=TEST, status="fail", outcome=Outcome.FAILED)] + [
        NodeResult(
            node=f"model.shop.{name}", status="", outcome=Outcome(outcome), finished_at=BUILT_AT
        )
        for name, outcome in outcomes.items()
    ]
    return Blast(
        PROJECT, Run(status=Status.FAILED, command=command, results=tuple(results)), reader
    )


def names(impact):
    return set(map(label_of, impact.wrong)), set(map(label_of, impact.stale))


SKIPS = {"daily": "skipped", "live": "skipped", "weekly": "skipped"}


@pytest.mark.parametrize(
    ("existing", "view_is_wrong"), [(("live", "daily"), True), (("daily",), False)]
)
def test_what_was_built_is_wrong_and_what_was_skipped_is_stale(existing, view_is_wrong):
    impact = blast(reader=Views(*existing), orders="ok", events="ok", **SKIPS).of(BAD_ROWS)
    wrong, stale = names(impact)
    assert (wrong - {"live"}, stale - {"live"}) == ({"orders", "events"}, {"daily", "weekly"})
    assert ("live" in wrong, "live" in stale) == (view_is_wrong, not view_is_wrong)
    assert impact.owners == ("Finance",)


def test_consumers_are_reached_when_the_model_that_they_read_is_built():
    radius = blast(orders="ok", events="ok", **SKIPS)
    assert radius.reached_consumers_at(radius.of(BAD_ROWS)) == BUILT_AT


def test_after_tests_alone_every_table_below_may_be_wrong():
    wrong, stale = names(blast("test").of(BAD_ROWS))
    assert (wrong, stale) == ({"orders", "events", "daily", "live", "weekly"}, set())


def test_an_error_leaves_tables_stale_and_none_wrong():
    error = Incident(
        id="2", statement="", origin=Origin(node="model.shop.daily"), symptoms=("model.shop.daily",)
    )
    impact = blast(orders="ok", daily="errored", weekly="skipped").of(error)
    assert (names(impact), impact.exposures) == ((set(), {"daily", "weekly"}), ())


@pytest.mark.parametrize(
    ("declared", "owners"),
    [("Sales", ("Sales",)), (["Sales", "Ops"], ("Sales", "Ops")), (None, ("Data",))],
)
def test_declared_owners_replace_the_one_that_dbt_knows(declared, owners):
    node = replace(NODES[0], owner=Owner(name="Data"), meta={"rca": {"owner": declared}})
    blast = Blast(Project(nodes={SOURCE: node}), Run(status=Status.FAILED))
    assert blast.of(Incident(id="1", statement="", origin=Origin(node=SOURCE))).owners == owners
