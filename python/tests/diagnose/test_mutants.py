"""Random projects with a planted fault. `python -m benchmarks.mutants SEED --show` prints one."""

import pytest
from msgspec.structs import replace

from dbt_rca.domain.incident import Incident, Origin, SourceRef
from support.mutants.cases import red_build
from support.mutants.faults import Truth
from support.mutants.oracle import Score, score

NULLS = Truth("", ("orders",), ("null-in-source",), "amount", files=("today.csv",))
LATENT = Truth("", ("mart",))
SOURCE = Origin(node="source.shop.raw.orders", column="amount")
TRUE = Incident(
    id="",
    statement="",
    cause="null-in-source",
    category="data",
    confidence="proven",
    origin=SOURCE,
)
IN_MART = replace(TRUE, origin=Origin(node="model.shop.mart"), category="logic")


def test_a_seed_always_gives_the_same_red_build():
    first, again, other = red_build(0), red_build(0), red_build(13)
    assert first.nights.red
    assert (first.truths, first.nights.run) == (again.truths, again.nights.run)
    assert first.nights.good_project != other.nights.good_project


@pytest.mark.parametrize(
    ("truth", "answer"),
    [
        (NULLS, replace(IN_MART, cause="wrong-expression")),
        (NULLS, replace(TRUE, cause="redelivered-batch")),
        (NULLS, replace(TRUE, origin=replace(SOURCE, column="status"))),
        (
            NULLS,
            replace(TRUE, source_refs=(SourceRef(node="", values={"file_name": "x"}, rows=1),)),
        ),
        (LATENT, TRUE),
        (LATENT, replace(IN_MART, cause="outdated-table", category="data")),
        (LATENT, replace(IN_MART, cause="code-change")),
    ],
    ids=["model", "cause", "column", "file", "source", "category", "commit"],
)
def test_the_oracle_knows_a_false_proof(truth, answer):
    assert score((truth,), [answer]).wrongly_proven
    assert score((truth,), [replace(answer, confidence="likely")]) == Score(False, False, ())


def test_an_answer_is_right_with_one_incident_for_each_fault():
    fan_out = replace(IN_MART, cause="join-fan-out")
    assert score((NULLS, LATENT), [fan_out, TRUE]) == Score(True, True, ())
    assert (
        score((NULLS, LATENT), [TRUE]) == score((NULLS,), [TRUE, TRUE]) == Score(False, False, ())
    )


@pytest.mark.parametrize("seed", [0, 1, 2, 264, 456, 466])
def test_no_random_fault_is_wrongly_proven(seed):
    case = red_build(seed)
    incidents = case.diagnosis().incidents
    assert incidents
    assert score(case.truths, incidents).wrongly_proven == ()
