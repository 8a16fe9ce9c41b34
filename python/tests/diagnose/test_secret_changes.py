"""The last good run's SQL is stored without its secrets, and still compared and replayed."""

import pytest
from msgspec.structs import replace

from dbt_rca.config.placeholders import placeholder
from support.diagnosing import only, shop, verdict

OLD, NEW = "k3y-0001", "k3y-0002"
SQL = "select id, {} as cents from {{orders}} where md5('{}') <> ''"
NULL_CENTS = "update {orders} set cents = null where id = 3"


def model(w, cents, salt):
    jinja = SQL.format(cents, "{{ env_var('SALT') }}")
    return w.model("m", SQL.format(cents, salt), raw_code=jinja)


def good_then(cents, stored):
    w = shop(NULL_CENTS)
    model(w, cents, stored)
    good = w.project
    model(w, "cents", NEW)
    w.test("not_null", "m", "cents")
    return w, replace(good, nodes=w.project.nodes | good.nodes)


@pytest.mark.parametrize(
    ("stored", "is_same"),
    [(placeholder("SALT", NEW), True), ("*****", True), (placeholder("SALT", OLD), False)],
)
def test_only_a_rotated_secret_counts_as_a_change_and_none_is_blamed_untried(stored, is_same):
    w, good = good_then("cents", stored)
    incident = only(w, good)
    assert verdict(incident)[:2] == ("null-in-source", "raw.orders")
    assert ("none since the last good run" in str(incident.ruled_out)) is is_same
    assert "*****" not in str(w.statements)


@pytest.mark.parametrize("today", [NEW, "k3y-0003"])
def test_earlier_code_is_replayed_only_with_the_value_that_the_failed_run_had(monkeypatch, today):
    monkeypatch.setenv("SALT", today)
    w, good = good_then("coalesce(cents, 0)", placeholder("SALT", OLD))
    assert (only(w, good).cause == "code-change") is (today == NEW)
    assert "*****" not in str(w.statements) and "k3y-0003" not in str(w.statements)


def test_a_failed_run_whose_secret_is_gone_is_not_followed():
    w = shop(NULL_CENTS)
    model(w, "cents", placeholder("SALT", OLD))
    w.test("not_null", "m", "cents")
    incident = only(w)
    assert incident.cause == "unknown" and "changed or unset since" in incident.because[-1]
    assert "*****" not in str(w.statements)
