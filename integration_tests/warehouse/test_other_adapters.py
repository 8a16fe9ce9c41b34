"""An adapter that has no module in warehouse/engines/."""

import json

from dbt_rca.warehouse import engines
from support import warm

NOTE = "dbt-rca does not know the duckdb adapter."


def test_it_gets_the_artifacts_diagnosis_and_a_line_about_the_rest(new_project, monkeypatch):
    project = new_project()
    project.write({"models/garbled.sql": "select 1 as id,\n  2 as as other"})
    project.dbt("build", exits=1)

    def explained():
        return json.loads(warm.rca(project, "explain", "--format", "json", exits=1).stdout)

    assert explained()["notes"] == []
    monkeypatch.delitem(engines._ENGINES, "duckdb")
    report = explained()
    assert report["notes"][0].startswith(NOTE)
    (incident,) = report["incidents"]
    assert (incident["cause"], incident["origin"]["line"]) == ("sql-error", 2)
