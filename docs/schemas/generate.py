"""Writes the published JSON Schemas from the records: python docs/schemas/generate.py"""

import json
from pathlib import Path

import msgspec

from dbt_rca.config.settings import Settings
from dbt_rca.domain.alerts import Message
from dbt_rca.domain.answers import Downstream, Trace, WhyMissing
from dbt_rca.domain.dags import DagReport
from dbt_rca.domain.diff import Diff
from dbt_rca.domain.history import History
from dbt_rca.domain.holds import Quarantine
from dbt_rca.domain.locks import LockListing
from dbt_rca.domain.logs import FollowedReport
from dbt_rca.domain.plan import Plan, Undone
from dbt_rca.domain.postmortem import Postmortem
from dbt_rca.domain.report import Report
from dbt_rca.domain.why import Why

RECORDS = {
    "report": Report,
    "airflow": DagReport,
    "logs": FollowedReport,
    "trace": Trace,
    "why-missing": WhyMissing,
    "why": Why,
    "impact": Downstream,
    "diff": Diff,
    "plan": Plan,
    "undo": Undone,
    "quarantine": Quarantine,
    "postmortem": Postmortem,
    "locks": LockListing,
    "history": History,
    "webhook": Message,
    "settings": Settings,
}


def schema_of(record: type) -> dict[str, object]:
    schema = msgspec.json.schema(record, schema_hook=lambda _: {"description": "Any value."})
    root = schema["$defs"][record.__name__]
    if "schema_version" in root["properties"]:
        # The record has a default for it, but a document without one is not ours.
        root["required"].insert(0, "schema_version")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


if __name__ == "__main__":
    for name, record in RECORDS.items():
        path = Path(__file__).with_name(f"{name}.schema.json")
        path.write_text(json.dumps(schema_of(record), indent=2) + "\n", encoding="utf-8")
