"""Writes the JSON Schemas and the manual's reference tables: python docs/schemas/generate.py"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec
from msgspec import inspect

from dbt_rca.cli.group import JOBS, cli
from dbt_rca.config.settings import Settings
from dbt_rca.domain.alerts import Message
from dbt_rca.domain.answers import Downstream, Trace, WhyMissing
from dbt_rca.domain.causes import Cause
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

DOCS = Path(__file__).parents[1]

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


def commands() -> Iterator[str]:
    context = click.Context(cli)
    shared = {"--project-dir", "--profiles-dir", "--profile", "--target", "--target-path", "--vars"}
    shared |= {"--format", "--report", "--verbose"}
    for job, names in JOBS.items():
        # Commands that differ only in their name share a row.
        rows = defaultdict(list)
        for name in names:
            command = cli.get_command(context, name)
            flags = (each.opts[0] for each in command.params if isinstance(each, click.Option))
            own = "".join(f" `{flag}`" for flag in flags if flag not in shared)
            purpose = command.get_short_help_str(100).replace(f"`dbt {name}`", "that dbt command")
            rows[purpose + own].append(f"`{name}`")
        yield from ("", f"| {job} | Purpose and options |", "|---|---|")
        yield from (f"| {', '.join(alike)} | {text} |" for text, alike in rows.items())


def settings() -> Iterator[str]:
    """A key that several sections share has one row."""
    rows = defaultdict(list)
    for path, meaning in _keys(inspect.type_info(Settings), ()):
        rows[path[-1], meaning].append(".".join(path))
    yield from ("", "| Key | Meaning [default] |", "|---|---|")
    for (_, meaning), keys in rows.items():
        yield f"| {', '.join(f'`{key}`' for key in keys)} | {meaning} |"


def _keys(section: inspect.StructType, path: tuple[str, ...]) -> Iterator[tuple[tuple, str]]:
    for field in section.fields:
        here = (*path, field.name)
        match field.type:
            case inspect.StructType() as inner:
                yield from _keys(inner, here)
            case inspect.DictType(value_type=inner):
                yield from _keys(inner, (*here, "NAME"))
            case inspect.Metadata(type=kind, extra_json_schema={"description": meaning}):
                if isinstance(kind, inspect.LiteralType):
                    meaning += f" One of {', '.join(f'`{value}`' for value in kind.values)}."
                if not field.required and field.default not in (None, "", ()):
                    default = json.dumps(field.default).strip("[]").replace('"', "")
                    meaning += f" [`{default}`]"
                yield here, meaning
            case _:
                raise ValueError(f"The setting {'.'.join(here)} needs a description.")


def causes() -> Iterator[str]:
    links = (f"[{name}](../python/dbt_rca/report/runbooks/{name}.md)" for name in sorted(Cause))
    yield from ("", ",\n".join(links))


TABLES = {"commands.md": commands, "settings.md": settings, "diagnosis.md": causes}


def page_of(name: str) -> str:
    """The page, with what lies between its two marks written anew."""
    text = (DOCS / name).read_text(encoding="utf-8")
    before, start, _, end, after = re.split(r"(<!-- /?generated -->)", text)
    return "\n".join([before + start, *TABLES[name](), "", end + after])


if __name__ == "__main__":
    for name, record in RECORDS.items():
        path = Path(__file__).with_name(f"{name}.schema.json")
        path.write_text(json.dumps(schema_of(record), indent=2) + "\n", encoding="utf-8")
    for name in TABLES:
        (DOCS / name).write_text(page_of(name), encoding="utf-8")
