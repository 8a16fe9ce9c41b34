"""The Python API. Each function returns the record that its command prints as JSON."""

import json
import sys
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

from dbt_rca import report as renderers
from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.answers import Downstream, Trace, WhyMissing
from dbt_rca.domain.diff import Diff
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.plan import Plan
from dbt_rca.domain.report import Report
from dbt_rca.domain.terminal import Terminal
from dbt_rca.domain.why import Asked, Why
from dbt_rca.workflows import build as building
from dbt_rca.workflows import diff as diffing
from dbt_rca.workflows import explain as explaining
from dbt_rca.workflows import nightly as checking
from dbt_rca.workflows import planning, questions
from dbt_rca.workflows.why import explain_metric
from dbt_rca.workflows.workspace import Workspace


class Where(TypedDict, total=False):
    """dbt's flags of the same names."""

    project_dir: str | PathLike[str]
    profiles_dir: str | PathLike[str]
    profile: str
    target: str
    target_path: str | PathLike[str]
    vars: Mapping[str, Any]


def build(*dbt_arguments: str, job: str | None = None, lock: str | None = None) -> Report:
    """Runs `dbt build` with these arguments. Failures are in the report, and are not raised."""
    argv = ("build", *dbt_arguments)
    return building.build(argv, job=job, lock=lock, terminal=_terminal()).report


def nightly(*, job: str | None = None, lock: str | None = None, **where: Unpack[Where]) -> Report:
    """Runs dbt's tests, source freshness, and the configured checks of other tools."""
    return checking.nightly(_flags(where), job=job, lock=lock, terminal=_terminal()).report


def explain(*, warehouse: bool = True, notify: bool = False, **where: Unpack[Where]) -> Report:
    """Diagnoses the latest run, also one of plain dbt."""
    return explaining.explain(
        _flags(where), warehouse=warehouse, notify=notify, terminal=_terminal()
    ).report


def trace_rows(model: str, condition: str, **where: Unpack[Where]) -> Trace:
    """The source rows behind the model's rows that meet a SQL condition."""
    return SECRETS.scrub(questions.trace(_workspace(where), model, condition))


def why_missing(model: str, start: str, condition: str, **where: Unpack[Where]) -> WhyMissing:
    """Where the rows of `start` that meet a SQL condition were lost on their way to the model."""
    return SECRETS.scrub(questions.why_missing(_workspace(where), model, start, condition))


def why(
    model: str,
    metric: str,
    *,
    where: str | None = None,
    against: str | None = None,
    since: str | None = None,
    by: str | Iterable[str] = (),
    **flags: Unpack[Where],
) -> Why:
    """Where a number moved, and whether a fault moved it. The options are the command's."""
    columns = (by,) if isinstance(by, str) else tuple(by)
    asked = Asked(metric=metric, where=where, against=against, since=since, by=columns)
    return explain_metric(_workspace(flags), model, asked)[0]


def impact_of(
    node: str,
    column: str | None = None,
    *,
    search: str | PathLike[str] | Iterable[str | PathLike[str]] = (),
    **where: Unpack[Where],
) -> Downstream:
    """What a node, or one column of it, reaches. `search` is as `--search`."""
    folders = [search] if isinstance(search, str | PathLike) else search
    return questions.impact(_workspace(where), node, column, list(map(Path, folders)))


def diff(
    *,
    base: str | None = None,
    state: str | PathLike[str] | None = None,
    select: str | Iterable[str] = (),
    **where: Unpack[Where],
) -> Diff:
    """What the working tree does to the data, compared with a git ref or a manifest's folder."""
    terms = [select] if isinstance(select, str) else list(select)
    return diffing.diff(_workspace(where), base, Path(state) if state else None, terms).diff


def plan(*, job: str | None = None, start: str | None = None, **where: Unpack[Where]) -> Plan:
    """The steps that would put the warehouse right. It changes nothing there."""
    return SECRETS.scrub(planning.plan(_workspace(where), job, start).plan)


def render(record: renderers.Document, format: str = "text") -> str:
    """A record as text, json, markdown, html or junit."""
    return renderers.render(record, format, renderers.Context(verbose=True))


def _workspace(where: Where) -> Workspace:
    return Workspace.open(_flags(where), _terminal())


def _flags(where: Where) -> Flags:
    typed: dict[str, Any] = {name: value for name, value in where.items() if value is not None}
    for name in typed.keys() & {"project_dir", "profiles_dir", "target_path"}:
        typed[name] = Path(typed[name])
    if "vars" in typed:
        typed["vars"] = json.dumps(dict(typed["vars"]), default=str)
    return Flags(**typed)


def _terminal() -> Terminal:
    """dbt's output goes where a scheduler collects the task's log."""
    return Terminal(
        echo=lambda line: print(line, end="", flush=True),
        echo_error=lambda line: print(line, end="", file=sys.stderr, flush=True),
        warn=lambda text: print(f"Warning: {text}", file=sys.stderr),
    )
