"""Ways in which a value of a `pii` column could reach an incident under another name."""

import msgspec
import pytest
from msgspec.structs import replace

from dbt_rca.diagnose import diagnose
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Check
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from dbt_rca.trace.backward import trace
from support.diagnosing import errored, only
from support.memory import MemoryWarehouse


def people(pii):
    w = MemoryWarehouse()
    w.source("people", "select i as id, 'PII' || i as email from range(9) t(i)", pii=pii)
    return w


@pytest.mark.parametrize(
    "copy",
    ["to_json(p)", "struct_pack(e := email)", "(select max(email) from {people} where id = p.id)"],
)
@pytest.mark.parametrize("pii", [("email",), ()])
def test_a_copy_inside_another_value_is_masked(copy, pii):
    w = people(pii)
    w.model("m", f"select id, {copy} as copied from {{people}} p")
    w.singular("low_ids", "select * from {m} where id = 1 and copied::text <> 'email'")
    assert (b"PII1" in msgspec.json.encode(only(w))) is (not pii)


@pytest.mark.parametrize("pii", [("email",), ()])
def test_a_python_models_exception_is_withheld(pii):
    w = people(pii)
    model = w.model("m", "select * from {people}", language="python")
    message = "Runtime Error in model m (models/m.py)\n  Python model failed:\n  KeyError: 'PII1'"
    result = NodeResult(node=model.id, status="error", outcome=Outcome.ERRORED, message=message)
    diagnosis = diagnose(
        RunContext(project=w.project, run=Run(status=Status.FAILED, results=(result,)))
    )
    assert (b"PII1" in msgspec.json.encode(diagnosis)) is (not pii)


def said(record):
    return msgspec.json.encode(record).decode()


@pytest.mark.parametrize(
    ("meeting", "is_joined"),
    [
        ("select o.id from {orders} o join {contacts} c on lower(o.buyer) = c.address", True),
        ("select o.id from {orders} o, {people} p where p.email = o.buyer", True),
        ("select id from {orders} where buyer in (select address from {contacts})", True),
        ("select 1 n from (select buyer email from {orders}) o join {people} using (email)", True),
        ("select o.id from {orders} o join {leads} l on o.buyer = l.who", True),
        ("select o.buyer, p.email from {orders} o join {people} p on o.id = p.id", False),
        ("select id from {orders} where buyer = 'email'", False),
    ],
)
def test_a_column_that_is_joined_to_a_private_one_is_masked(meeting, is_joined):
    w = people(["email"])
    w.source("orders", "select i as id, 'PII' || (i % 8) as buyer from range(9) t(i)")
    w.source("leads", "select 'PII1' as who")
    w.model("contacts", "select email as address from {people}")
    w.model("won", "select 1 as n from {leads} join {contacts} on who = address")
    w.model("meeting", meeting)
    w.test("unique", "orders", "buyer")
    assert ("PII0" in said(only(w))) is not is_joined


@pytest.mark.parametrize("marked", ["people", "m", "later", "other"])
def test_a_private_table_covers_its_columns_and_what_they_are_made_from_or_into(marked):
    w = people(())
    w.source("other", "select 1 as id")
    w.model("m", "select id, email || '@' as contact from {people}", "ephemeral")
    w.model("later", "select contact as c from {m}")
    w.singular("odd", "select * from {later} where c = 'PII' || '1@'")
    w.nodes[marked] = replace(w.nodes[marked], pii=True)
    assert ("PII1" in said(only(w))) is (marked == "other")


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("_rescued_data", '{"id": "PII1", "ssn": "PII2"}', '{"id": "*****", "ssn": "*****"}'),
        ("_corrupt_record", "1,PII1", "*****"),
        ("leftover", "1,PII1", "*****"),
        ("password_hash", "PII1", "*****"),
        ("payload", '{"id": "x", "ssn": "PII1"}', '{"id": "x", "ssn": "*****"}'),
        ("payload", '{"id":"x"}', '{"id":"x"}'),
        ("password_changed_by", "x", "x"),
    ],
)
def test_a_column_at_fault_keeps_back_what_else_it_holds(name, value, shown):
    w = MemoryWarehouse()
    w.source("t", f"select i as id, if(i = 1, '{value}', null) as {name} from range(9) t(i)")
    w.model("m", f"select id, {name} as {'rest' if name == 'leftover' else name} from {{t}}")
    rescuing = Check(name="rescued_rows", arguments={"rescued_column": "rest"})
    w.singular("r", "select 1 where false", check=rescuing, tested_node="model.shop.m")
    w.singular("bad", f"select * from {{t}} where length({name}) > 0")
    incident = only(w)
    assert incident.samples == ({"id": 1, name: shown},)
    assert "PII" not in said(incident)


def test_a_table_without_a_key_is_not_named_by_a_credential():
    w = MemoryWarehouse()
    w.source("t", "select 'PII' || i as api_key, 'u' || i who, nullif(i, 1) n from range(9) t(i)")
    w.test("not_null", "t", "n")
    assert only(w).samples == ({"who": "u1", "n": None},)


def test_an_error_loses_the_row_that_it_quotes():
    w = people(())
    w.model("m", "select * from {people}")
    message = (
        'Database Error in model m (models/m.sql)\n  null value in column "id" of relation "m"'
        " violates not-null constraint\n  DETAIL:  Failing row contains (null, PII1 (a).\nPII2)."
    )
    told = said(errored(w, "m", message, adapter="postgres"))
    assert "Failing row contains *****." in told and "PII" not in told


@pytest.mark.parametrize("pii", [("email",), ()])
def test_a_question_withholds_an_error_that_may_quote_a_private_value(pii):
    w = people(pii)
    with pytest.raises(RcaError) as refused:
        trace(w.tracer(), w.nodes["people"], "email::int = 1")
    assert ("PII" in str(refused.value)) is (not pii)
