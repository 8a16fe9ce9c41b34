"""The page of `dbt-rca locks`."""

from dbt_rca.domain.locks import Lock, LockKind, LockListing, LockState, Pause
from dbt_rca.domain.wording import counted, utc
from dbt_rca.report.page import Page, Section, Table


def locks_page(listing: LockListing) -> Page:
    tables = {
        "Locks": Table(
            ("Job", "Target", "Kind", "State", "Held by", "Heartbeat", "Why"),
            tuple(
                (
                    one.job,
                    _target(one),
                    one.kind,
                    one.state,
                    one.holder,
                    utc(one.heartbeat_at),
                    _why(one),
                )
                for one in listing.locks
            ),
        ),
        "Paused": Table(
            ("Job", "Target", "By", "Since", "Reason"),
            tuple(
                (one.job, _target(one), one.owner, utc(one.since), one.reason or "")
                for one in listing.pauses
            ),
        ),
        "Audit trail": Table(
            ("When", "Job", "Target", "Action", "By", "Reason"),
            tuple(
                (
                    utc(one.at),
                    one.job,
                    one.target,
                    one.action,
                    f"{one.owner} on {one.host}",
                    one.reason or "",
                )
                for one in listing.audit
            ),
        ),
    }
    sections = (Section(title=name, blocks=(rows,)) for name, rows in tables.items() if rows.rows)
    title = f"{counted(len(listing.locks), 'lock')}, {counted(len(listing.pauses), 'paused job')}"
    return Page(title=title, sections=tuple(sections), data=listing)


def _target(obstacle: Lock | Pause) -> str:
    return "every target" if obstacle.stops_every_target else str(obstacle.on)


def _why(lock: Lock) -> str:
    if lock.state is not LockState.CRASHED:
        return lock.reason or ""
    fate = {LockKind.SOFT: "reclaims it", LockKind.AUTO: "judges it", LockKind.HARD: "is refused"}
    return f"its holder died; the next run {fate[lock.kind]}"
