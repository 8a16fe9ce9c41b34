"""The page of `dbt-rca history`. Its JSON has every row; the tables show those that matter."""

from collections.abc import Sequence

from dbt_rca.domain.history import Episode, History, Trend
from dbt_rca.domain.incident import Value
from dbt_rca.domain.project import label_of
from dbt_rca.domain.wording import counted, in_utc, lasting
from dbt_rca.report.page import Block, Bullets, Facts, Page, Paragraph, Section, Table

_MOST_ROWS = 20
_MOST_RUNS = 10
_MOST_NODE_TRENDS = 5
_NOTABLE_SECONDS = 1


def history_page(history: History) -> Page:
    title = f"History of {history.project} on {history.target}, last {counted(history.days, 'day')}"
    if not (history.runs or history.incidents or history.overdue):
        hint = "No runs are recorded. `dbt-rca build`, `nightly` and `explain` record them."
        return Page(title=title, sections=(Section(blocks=(Paragraph(hint),)),), data=history)
    overdue = tuple(incident.statement for incident in history.overdue)
    sections = (
        Section(blocks=(_totals(history),)),
        Section(title="Overdue now", blocks=(Bullets(overdue),) if overdue else ()),
        _incidents(history.incidents),
        _failure_rates(history),
        _trends(history),
        _runs(history),
    )
    return Page(title=title, sections=tuple(each for each in sections if each.blocks), data=history)


def _totals(history: History) -> Facts:
    failed = sum(run.status.exit_code != 0 for run in history.runs)
    still_open = sum(episode.closed_at is None for episode in history.incidents)
    recovery = history.median_seconds_to_recover
    return Facts(
        (
            ("Runs", f"{len(history.runs):,}, of which {failed:,} failed"),
            ("Incidents", f"{len(history.incidents):,}, of which {still_open:,} open"),
            ("Time to recover", None if recovery is None else f"{lasting(recovery)} (median)"),
        )
    )


def _incidents(episodes: Sequence[Episode]) -> Section:
    rows = [
        (
            each.incident.id,
            f"{in_utc(each.opened_at):%Y-%m-%d %H:%M}",
            _state(each),
            each.incident.statement,
        )
        for each in sorted(episodes, key=lambda each: each.closed_at is not None)
    ]
    return _section("Incidents", ("Id", "Opened (UTC)", "State", "What"), rows, _MOST_ROWS)


def _state(episode: Episode) -> str:
    if episode.seconds_to_recover is not None:
        return f"resolved in {lasting(episode.seconds_to_recover)}"
    return "check removed" if episode.closed_at else f"open, {counted(episode.sightings, 'run')}"


def _failure_rates(history: History) -> Section:
    rows = [
        (
            label_of(node.node),
            f"{node.failure_rate:.0%}",
            f"{node.failures:,} of {node.runs:,}",
            "flaky" if node.flaky else "",
        )
        for node in history.nodes
        if node.failures or node.flaky
    ]
    return _section("Failure rates", ("Node", "Rate", "Failed", "Note"), rows, _MOST_ROWS)


def _trends(history: History) -> Section:
    slower = [
        t for t in history.node_trends if t.recent_seconds - t.earlier_seconds >= _NOTABLE_SECONDS
    ]
    rows = [
        *(_trend(f"job {trend.name}", trend) for trend in history.job_trends),
        *(_trend(label_of(trend.name), trend) for trend in slower[:_MOST_NODE_TRENDS]),
    ]
    columns = ("Name", "Earlier", "Recent", "Change")
    return _section("Duration trends (medians)", columns, rows, _MOST_ROWS)


def _trend(name: str, trend: Trend) -> tuple[Value, ...]:
    earlier, recent = trend.earlier_seconds, trend.recent_seconds
    return (
        name,
        lasting(earlier),
        lasting(recent),
        f"{recent / earlier - 1:+.0%}" if earlier else "",
    )


def _runs(history: History) -> Section:
    rows = [
        (
            f"{in_utc(run.started_at):%Y-%m-%d %H:%M}",
            run.job,
            run.command or "",
            run.status.value,
            lasting(run.seconds),
        )
        for run in history.runs
    ]
    return _section("Runs", ("Started (UTC)", "Job", "Command", "Status", "Took"), rows, _MOST_RUNS)


def _section(
    title: str, columns: tuple[str, ...], rows: Sequence[tuple[Value, ...]], most: int
) -> Section:
    blocks: list[Block] = [Table(columns, tuple(rows[:most]))] if rows else []
    if len(rows) > most:
        blocks.append(Paragraph(f"{len(rows) - most:,} more are in --format json."))
    return Section(title=title, blocks=tuple(blocks))
