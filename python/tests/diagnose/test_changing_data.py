"""A fault that is mended while it is being traced: every cure then seems to work."""

from itertools import count

import pytest

from dbt_rca.diagnose import diagnose
from dbt_rca.diagnose.run_context import RunContext
from support.diagnosing import only, shop


def repeated_row():
    w = shop("insert into {customers} values (3, 'new@x')")
    w.model("m", "select id from {customers}", "view")
    w.test("unique", "m", "id")
    return w, "delete from {customers} where email = 'new@x'"


def odd_value():
    w = shop("update {orders} set status = 'odd' where id = 7")
    w.model("m", "select * from {orders}", "view")
    w.test("accepted_values", "m", "status", values="'paid'")
    return w, "delete from {orders}"


@pytest.mark.parametrize("case", [repeated_row, odd_value])
def test_at_whichever_statement_the_rows_go_no_other_cause_is_named(case):
    undisturbed = only(case()[0])
    reasons = set()
    for moment in count():
        w, mend = case()
        run, query = w.run_tests(), w.query

        def mending(sql, rows=None, w=w, mend=mend, query=query, moment=moment):
            if len(w.statements) == moment:
                w.execute(mend)
            return query(sql, rows)

        w.query = mending
        diagnosis = diagnose(RunContext(project=w.project, run=run, reader=w, compiler=w))
        [incident] = diagnosis.incidents
        assert diagnosis.notes == ()
        if incident.confidence != "unknown":  # The change came after the proof.
            assert (incident.cause, incident.because) == (undisturbed.cause, undisturbed.because)
            break
        reasons.add(incident.because[-1])
    assert "the test passes now, so the data has changed during the diagnosis" in reasons
