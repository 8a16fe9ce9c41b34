"""The rule of a repair, for one cell: what is stored, what the fault gave, and what is right now.

It is a pure function of digests.
"""

from collections.abc import Set
from dataclasses import dataclass, replace
from enum import StrEnum

from dbt_rca.recovery.repairs.cells import CLOCK, START, VERSION, Cell, Row


class Doubt(StrEnum):
    """Why rows can be neither changed nor passed over."""

    OTHER_INPUTS = "other rows that they are made from have changed too"
    UNLIKE = "they are neither what the fault gave nor what the SQL gives today"
    GONE = "the SQL no longer gives them, which a purge would explain as well as the mend"
    INPUTS_GONE = (
        "the faulty code may have written them, and the rows that it made them from are gone"
    )
    EDITED = "a row that the fault made is missing, and may be one of these after an edit"
    ERASED = "a row that the fault made is missing, and one of these would bring it back"
    OLD_SQL = "the SQL from before the edit made them, and nothing proves that it was sound"
    UNTRACED = "the rows at fault were not traced to this table before the mend"


@dataclass(frozen=True)
class Take:
    """Today's rows replace the stored ones."""

    kept: frozenset[str] = frozenset()
    """The columns in which a row that changes keeps its stored values."""
    only_copies: bool = False
    """No value changes, and one of the equal rows stays."""
    dropped: frozenset[int] = frozenset()
    corrected: frozenset[int] = frozenset()
    """For a snapshot, the versions that go and those that take today's values."""


Verdict = Take | Doubt | None


@dataclass(frozen=True)
class Circumstances:
    columns: Set[str]
    fed: Set[str]
    """The columns that the rows at fault have a part in."""
    witnesses: Set[str] = frozenset()
    """Those that are made of the bad value alone. A row that differs there never took it."""
    looked_up: Set[str] = frozenset()
    foreign: Set[str] = frozenset()
    """The columns with an input that has changed for other reasons."""
    is_disturbed: bool = False
    """Other rows of the cell have come, gone or changed."""
    if_gone: Take | Doubt | None = Take()
    replaces: bool = False
    """A run keeps only one of a key's rows."""


def settle(stored: Cell, faulty: Cell, mended: Cell, known: Circumstances) -> Verdict:
    """None leaves the cell alone."""
    right = mended.on(known.fed)
    if right in (faulty.on(known.fed), stored.on(known.fed)):
        return None
    if not stored:  # If the fault gave it too, it was erased or is not loaded yet.
        return None if faulty else Take()
    if not faulty:
        return None
    if not mended:
        return _vanished(stored, faulty, known)
    if len(stored) == len(faulty) == len(mended) == 1:
        return _one_row(stored.rows[0][0], faulty.rows[0][0], mended.rows[0][0], known)
    return _several_rows(stored, faulty, mended, known)


def _vanished(stored: Cell, faulty: Cell, known: Circumstances) -> Verdict:
    names = known.witnesses or known.fed - known.looked_up
    held, given = stored.on(names).keys(), faulty.on(names).keys()
    if held <= given or known.if_gone is None:
        return known.if_gone
    return None if known.witnesses and held.isdisjoint(given) else Doubt.UNLIKE


def _one_row(stored: Row, faulty: Row, mended: Row, known: Circumstances) -> Verdict:
    differing = {name for name in known.columns if stored[name] != mended[name]}
    pending = {name for name in differing & set(known.fed) if faulty[name] != mended[name]}
    taken = {name for name in pending if stored[name] == faulty[name]}
    if not pending or (not taken and pending & set(known.witnesses)):
        return None
    if taken != pending:
        return Doubt.UNLIKE
    if taken & set(known.foreign):
        return Doubt.OTHER_INPUTS
    return Take(kept=frozenset(differing - taken))


def _several_rows(stored: Cell, faulty: Cell, mended: Cell, known: Circumstances) -> Verdict:
    def is_of_its_time(name: str) -> bool:
        return not stored.on([name]).keys() <= (faulty.on([name]) + mended.on([name])).keys()

    dated = set(filter(is_of_its_time, known.fed & known.looked_up))
    names = known.fed - dated - (known.foreign & known.looked_up)
    held, given, right = stored.on(names), faulty.on(names), mended.on(names)
    if held == right:
        return None if len(stored) != len(faulty) or names == known.fed else Doubt.OTHER_INPUTS
    bad = faulty.on(known.witnesses).keys() - mended.on(known.witnesses).keys()
    if bad and bad.isdisjoint(stored.on(known.witnesses)) and not held - right:
        return None
    if known.is_disturbed or names & known.foreign:
        return Doubt.OTHER_INPUTS
    incoming = right - held
    revives = incoming - (right - given) and not known.replaces
    if revives or (held - right) - (given - right):
        return Doubt.UNLIKE
    if incoming and names != known.fed:
        return Doubt.OTHER_INPUTS
    return Take(kept=frozenset(known.columns - names))


def settle_versions(stored: Cell, faulty: Cell, mended: Cell, known: Circumstances) -> Verdict:
    """The same for one key of a snapshot, all of whose versions are `stored`."""
    versions = sorted((row for row, _ in stored.rows), key=by_start)
    right = mended.rows[0][0] if len(mended) == 1 else None

    def is_among(row: Row, cell: Cell) -> bool:
        return any(all(row[n] == other[n] for n in known.columns) for other, _ in cell.rows)

    if len(mended) > 1:
        return None
    made = [row for row in versions if is_among(row, faulty) and not is_among(row, mended)]
    if len(faulty) > 1:  # The key came several times. The chain of versions sheds equal ones.
        is_lost = not mended and known.if_gone != Take()
        return known.if_gone if is_lost else Take(dropped=_ids(made))
    earlier = versions[:-1] if versions and is_among(versions[-1], mended) else versions
    suspect = next(reversed(made or earlier), None)
    if suspect is None or (not made and earlier != versions):
        return None
    verdict = settle(Cell([(suspect, 1)]), faulty, mended, known)
    if not isinstance(verdict, Take):
        return verdict
    at = versions.index(suspect)
    before, after = versions[at - 1 : at] if at else [], versions[at + 1 : at + 2]
    echoes = [row for row in after if is_among(row, mended)]
    if right is None or _is_later(suspect, right):
        return Take(dropped=_ids([suspect]))
    if any(is_among(row, mended) for row in before):
        return Take(dropped=_ids([suspect, *echoes]))
    dates = {name for name in known.columns if _is_later(right, suspect)} - set(known.witnesses)
    kept = verdict.kept | (dates if known.witnesses else set())
    return replace(
        verdict, kept=kept, corrected=_ids([suspect]), dropped=_ids([] if kept else echoes)
    )


def _ids(versions: list[Row]) -> frozenset[int]:
    return frozenset(int(row[VERSION]) for row in versions)


def by_start(version: Row) -> tuple[bool, object]:
    return version.get(START) is not None, version.get(START) or 0


def _is_later(one: Row, other: Row) -> bool:
    """By the `updated_at` of a snapshot that has one."""
    first, second = one.get(CLOCK), other.get(CLOCK)
    return first is not None and second is not None and bool(first > second)
