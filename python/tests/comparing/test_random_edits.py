"""For random edits, a diff says what building both sides and comparing them does."""

import os

import msgspec
import pytest

from support import random_edits
from support.diffing import by_name, diff_of
from support.memory import MemoryWarehouse
from support.random_edits import KEYS, MODELS, TESTS, assert_agrees, expected, sql_of


def built(choices):
    w = MemoryWarehouse()
    for name, sql in random_edits.source_rows().items():
        w.source(name, sql)
    for name in MODELS:
        w.model(
            name,
            sql_of(name, choices),
            choices.get(name if name in ("stg", "fct") else "", "table"),
        )
    for test in TESTS:
        w.test(*test)
    return w


def table(w, name):
    node = w.nodes[name]
    relation = node.relation or f"({node.compiled_code})"
    return w.columns([relation])[relation], w.query(f"select * from {relation}")


@pytest.mark.parametrize("seed", range(100, 100 + int(os.environ.get("RCA_TEST_EXAMPLES", 12))))
def test_it_equals_building_both_sides(seed):
    case = random_edits.random_case(seed)
    base, head = built(case.before), built(case.after)
    wanted = {n: expected(table(base, n), table(head, n), KEYS.get(n)) for n in MODELS}
    old, new = ({r.node: r.status for r in w.run_tests().results} for w in (base, head))
    base.execute("delete from {dim}")  # What is built is out of date, and must not count.

    found = diff_of(base, head)

    models = msgspec.to_builtins(by_name(found))
    for name in MODELS:
        assert_agrees(models.get(name), wanted[name], KEYS.get(name))
    differing = {node: (old[node], new[node]) for node in old if old[node] != new[node]}
    assert {test.node: (test.before, test.after) for test in found.tests} == differing
