"""From an invocation to its report."""

from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.profile import project_setting
from dbt_rca.domain.aftermath import Aftermath
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.footprints import Footprint
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.report import Report, RunSummary
from dbt_rca.domain.run import Status
from dbt_rca.workflows.workspace import Workspace


@dataclass
class FootprintRequest:
    """Asks a diagnosis for the footprint of its faults, and receives it."""

    earlier: Aftermath | None = None
    footprint: Footprint | None = None

    @property
    def salt(self) -> int | None:
        """One for all footprints of a failure, so that they name rows alike."""
        return next((one.salt for one in self.earlier.footprints), None) if self.earlier else None


def report_on(
    workspace: Workspace,
    invocation: Invocation,
    request: FootprintRequest | None = None,
    *,
    warehouse: bool = True,
    strict: bool = False,
) -> Report:
    """A warehouse that cannot be read is a note. With `strict`, a wrong setup is an error."""
    run = invocation.run
    report = Report(status=run.status, run=summary_of(invocation), notes=invocation.notes)
    if any(result.needs_attention for result in run.results):
        read = warehouse and not invocation.signalled and bool(invocation.project.nodes)
        report = _diagnosed(workspace, invocation, report, request, read=read, strict=strict)
        if read and workspace.settings.airflow.url:
            from dbt_rca.workflows.airflow import with_loads

            report = with_loads(workspace, invocation.project, report)
        if read and workspace.settings.lineage.servers:
            from dbt_rca.workflows.lineage import incidents_beyond_dbt

            report = incidents_beyond_dbt(workspace, invocation, report)
    elif run.status is Status.DID_NOT_RUN:
        report = _diagnosed(workspace, invocation, report, None, read=False, strict=strict)
    elif run.status is Status.WARNED:
        report = report.noting(run.error or "dbt built and tested nothing. Check the selection.")
    return SECRETS.scrub(report)


def _diagnosed(
    workspace: Workspace,
    invocation: Invocation,
    report: Report,
    request: FootprintRequest | None,
    *,
    read: bool,
    strict: bool,
) -> Report:
    # Imported here, so that a green run pays for neither sqlglot nor dbt.
    from dbt_rca.diagnose import diagnose
    from dbt_rca.diagnose.run_context import GoodRun, RunContext
    from dbt_rca.warehouse import Unreachable
    from dbt_rca.warehouse.engines import engine_for

    good = workspace.last_good(invocation)
    scene = RunContext(
        project=invocation.project,
        run=invocation.run,
        last_good=GoodRun(project=good.project, run=good.run) if good else None,
        progress=workspace.terminal.progress,
    )
    adapter, diagnosis = invocation.project.adapter, None
    if read and adapter and not engine_for(adapter).is_known:
        report = report.noting(
            f"dbt-rca does not know the {adapter} adapter. What the artifacts show holds. Its"
            " queries were never tried there and may fail, and it will repair and hold nothing."
        )
    if read:
        try:
            with workspace.connect(invocation.project, invocation) as (reader, compiler):
                workspace.terminal.progress("Connecting to the warehouse")
                reader.connect()
                diagnosis = diagnose(replace(scene, reader=reader, compiler=compiler))
                if request and diagnosis.traces:
                    from dbt_rca.recovery.repairs.recording import take_footprint

                    progress = workspace.terminal.progress
                    request.footprint = take_footprint(
                        diagnosis.traces, scene.run, request.salt, progress
                    )
        except RcaError as error:
            if strict and not isinstance(error, Unreachable):
                hint = " To explain the run from its artifacts alone, add --no-warehouse."
                raise RcaError(f"{error}{hint}") from error
            report = report.noting(f"The warehouse was not read. {error}")
        except Exception as error:  # A diagnosis never changes the run's exit code.
            report = report.noting(f"The warehouse was not read: {type(error).__name__}: {error}")
        except KeyboardInterrupt:
            report = report.noting("The diagnosis was interrupted, and uses only the artifacts.")
    diagnosis = diagnosis or diagnose(scene)
    if diagnosis.withheld:
        workspace.archive.withhold(invocation.run.invocation_id, diagnosis.withheld)
    return replace(report, incidents=diagnosis.incidents).noting(*diagnosis.notes)


def summary_of(invocation: Invocation) -> RunSummary:
    run, project = invocation.run, invocation.project
    return RunSummary(
        command=run.command,
        invocation_id=run.invocation_id,
        dbt_version=run.dbt_version,
        project=project.name or project_setting(invocation.location.project_dir, "name"),
        adapter=project.adapter,
        target=invocation.location.target,
        job=invocation.job,
        started_at=run.started_at,
        finished_at=run.finished_at,
        counts=dict(Counter(result.status for result in run.results)),
        error=run.error,
    )
