"""A key with no parent is not always the parent's fault."""

import pytest

from dbt_rca.domain.project import label_of
from support.diagnosing import BY_FILE, only, refs, shop, verdict


def with_codes(*changes, asked="code", held="code", on="", pii=()):
    """Each sale names one of the stores S1 to S10, and its own till."""
    w = shop()
    w.source("stores", "select 'S' || id as code, 'till' as kind, id from raw.customers")
    w.source(
        "sales",
        "select id, 'S' || customer_id as code, 'till' as kind, file, loaded_at from raw.orders",
        pii=pii,
        **BY_FILE,
    )
    for change in changes:
        w.execute(change)
    w.model("stg_sales", f"select id, {asked} as code, kind from {{sales}}", "view")
    w.model("stg_stores", f"select id, {held} as code, kind from {{stores}}", "view")
    w.model(
        "mart",
        "select a.id, b.id as store from {stg_sales} a"
        f" left join {{stg_stores}} b on {on} a.code = b.code",
    )
    w.test("not_null", "mart", "store")
    return only(w)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("", ("bad-value-in-source", "raw.sales", "likely")),
        ("store-4", ("bad-value-in-source", "raw.sales", "likely")),
        ("S1100", ("missing-parent", "raw.stores", "likely")),
    ],
)
def test_a_key_in_another_format_is_blamed_where_it_is_used(code, expected):
    found = with_codes(f"update {{sales}} set code = '{code}' where id = 35")
    assert (verdict(found), refs(found)) == (expected, {("day3.csv",): 1})


@pytest.mark.parametrize(("rows", "stories"), [("id = 35", ["raw.sales"]), ("id in (25, 35)", [])])
def test_a_key_that_one_row_alone_uses_may_be_mistyped(rows, stories):
    found = with_codes(f"update {{sales}} set code = 'S1100' where {rows}")
    assert [label_of(other.origin.node) for other in found.alternatives] == stories
    assert found.confidence == ("likely" if stories else "proven")


def test_free_text_has_no_format():
    named = "update {%s} set code = repeat('x', code[2:]::int)"
    new = "update {sales} set code = 'Home & Garden' where id = 35"
    found = with_codes(named % "sales", named % "stores", new)
    assert verdict(found) == ("missing-parent", "raw.stores", "likely")


def test_a_private_key_is_not_shown_when_its_format_is_judged():
    found = with_codes("update {sales} set code = 'S1100' where id = 35", pii=["code"])
    assert verdict(found) == ("missing-parent", "raw.stores", "likely")
    assert "S1100" not in repr(found)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("update {sales} set code = 's6' where id = 35", ("bad-value-in-source", "raw.sales")),
        ("update {stores} set code = 'S6 ' where id = 6", ("bad-value-in-source", "raw.stores")),
        ("delete from {stores} where id = 6", ("missing-parent", "raw.stores")),
    ],
)
def test_one_part_of_a_key_may_be_misspelled(change, expected):
    found = with_codes(change, on="a.kind = b.kind and")
    assert verdict(found) == (*expected, "proven")
    assert found.origin.column == ("kind" if expected[0] == "missing-parent" else "code")


@pytest.mark.parametrize("value", ["lower(code)", "replace(code, 'S3', 'S33')"])
@pytest.mark.parametrize(("side", "model"), [("asked", "stg_sales"), ("held", "stg_stores")])
def test_a_model_that_rewrites_matching_keys_is_blamed(side, model, value):
    assert verdict(with_codes(**{side: value})) == ("wrong-expression", model, "likely")


@pytest.mark.parametrize("side", ["asked", "held"])
def test_a_harmless_expression_is_not_blamed_for_a_missing_parent(side):
    found = with_codes("delete from {stores} where id = 6", **{side: "replace(code, '-', '')"})
    assert verdict(found) == ("missing-parent", "raw.stores", "proven")


def test_a_join_is_not_proven_wrong_when_one_side_is_all_respelled():
    found = with_codes("update {stores} set code = lower(code)")
    assert verdict(found) == ("join-mismatch", "mart", "likely")
