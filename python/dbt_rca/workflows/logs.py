"""`logs`: the errors in log files."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from dbt_rca.dbt_io.files import MANIFEST
from dbt_rca.dbt_io.locate import locate
from dbt_rca.dbt_io.manifest import load_project
from dbt_rca.dbt_io.secret_inputs import learn_from_artifacts
from dbt_rca.diagnose.logs.report import log_report
from dbt_rca.domain.errors import RcaError, did_you_mean
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.report import Report
from dbt_rca.workflows.workspace import learn_secrets


def read_logs(
    paths: Sequence[Path], *, follow: str | None = None, timezone: str | None = None
) -> Report:
    if follow is not None and not follow.strip():
        raise RcaError("--follow is empty. Give a correlation or run id.")
    location, has_pii = locate(Flags()), False
    learn_secrets(location)
    with suppress(RcaError):
        project = load_project(location.target_path / MANIFEST, location.project_dir)
        learn_from_artifacts(project, location.target_path)
        has_pii = any(node.has_pii for node in project.nodes.values())
    zone = _zone(timezone) if timezone else UTC
    return log_report(paths, zone, follow and follow.strip(), has_pii=has_pii)


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        hint = did_you_mean(name, available_timezones()) or " Give a name such as Europe/Paris."
        raise RcaError(f"{name} is not a time zone.{hint}") from None
