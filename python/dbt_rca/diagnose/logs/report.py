"""The report on a set of log files."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from pathlib import Path

from msgspec.structs import asdict, replace

from dbt_rca.diagnose.logs.incidents import log_incidents, status_of
from dbt_rca.diagnose.logs.tally import MOST_TEMPLATES, Tally
from dbt_rca.diagnose.logs.trail import Trail
from dbt_rca.diagnose.masking import without_quoted_values
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.incident import Evidence, Row
from dbt_rca.domain.logs import FollowedReport, Level
from dbt_rca.domain.report import Report, RunSummary
from dbt_rca.domain.wording import counted, listed, utc
from dbt_rca.external.logs.sources import Sources

_HIGH_RATE = 0.05
# In a quieter hour, a single error would pass the threshold.
_LEAST_ENTRIES_AN_HOUR = 20


def log_report(
    paths: Sequence[Path], zone: tzinfo, follow: str | None = None, *, has_pii: bool = False
) -> Report:
    sources, tally = Sources(paths, zone), Tally()
    trail = Trail(follow) if follow else None
    for read in sources:
        record = replace(read, text=without_quoted_values(read.text)) if has_pii else read
        if trail is None:
            tally.add(record)
        elif trail.carries(record):
            tally.add(record)
            trail.add(record)
    if trail and not trail.length:
        raise RcaError(f"No entry in {counted(sources.logs, 'log')} carries the id {follow}.")
    incidents = log_incidents(tally.groups.values())
    entries = counted(tally.levels.total(), "entry", "entries")
    notes = [f"Read {entries} in {counted(sources.logs, 'log')}.", *_rates(tally), *sources.notes()]
    if tally.ungrouped:
        left_out = counted(tally.ungrouped, "entry", "entries")
        notes.append(f"Only {MOST_TEMPLATES} templates are kept, which leaves out {left_out}.")
    run = RunSummary(
        command="logs",
        invocation_id=follow,
        started_at=tally.first_at,
        finished_at=tally.last_at,
        counts={level.value if level else "other": n for level, n in tally.levels.items()},
    )
    status = status_of(incidents, complete=sources.complete)
    report = Report(status=status, run=run, incidents=tuple(incidents), notes=tuple(notes))
    return _with_trail(report, trail) if trail else report


def _rates(tally: Tally) -> Iterator[str]:
    errors, entries = tally.levels[Level.ERROR], tally.levels.total()
    is_high = errors > _HIGH_RATE * entries
    if is_high:
        yield f"The error rate is {errors / entries:.1%}, above {_HIGH_RATE:.0%}."
    hours = [
        f"{utc(hour)} ({count / total:.1%})"
        for hour, count in sorted(tally.errors_by_hour.items())
        if (total := tally.entries_by_hour[hour]) >= _LEAST_ENTRIES_AN_HOUR
        and count > _HIGH_RATE * total
    ]
    if hours and not (is_high and len(tally.entries_by_hour) == 1):
        yield f"The error rate is above {_HIGH_RATE:.0%} in the hour from {listed(hours)}."


def _with_trail(report: Report, trail: Trail) -> FollowedReport:
    steps = trail.steps()
    rows: tuple[Row, ...] = tuple(
        {"time": step.at.isoformat() if step.at else None, "file": step.file, "entry": step.text}
        for step in steps
    )
    evidence = Evidence(claim=f"The entries of {report.run.invocation_id}", result=rows)
    first = [replace(it, evidence=(*it.evidence, evidence)) for it in report.incidents[:1]]
    cut = trail.length - len(steps)
    notes = [f"The trail leaves out {cut:,} entries from its middle."] if cut else []
    whole = replace(report, incidents=(*first, *report.incidents[1:])).noting(*notes)
    return FollowedReport(**asdict(whole), trail=steps)
