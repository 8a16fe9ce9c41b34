"""The pages of `dbt-rca quarantine` and `dbt-rca release`."""

from dbt_rca.domain.holds import Effect, Quarantine
from dbt_rca.domain.project import label_of
from dbt_rca.domain.wording import counted, listed, utc
from dbt_rca.report.page import Facts, Page, Section, Table

Pairs = list[tuple[str, str | None]]


def holds_page(document: Quarantine) -> Page:
    if document.action == "list":
        return _listing(document)
    holds, effect, is_hold = document.holds, document.effect, document.action == "hold"
    rows = counted(effect.rows if effect else sum(one.rows for one in holds), "row")
    what = f"{rows} of {listed(dict.fromkeys(label_of(one.source) for one in holds))}"
    names = listed(dict.fromkeys(one.id for one in holds))
    notes: Pairs = [("Note", note) for note in document.notes]
    if document.is_done:
        title = f"✓ Held {what} as {names}" if is_hold else f"✓ Released {what}"
        pairs = [*notes, ("Next", document.resume_command)]
    else:
        title = f"quarantine would hold {what}" if is_hold else f"release would let in {what}"
        pairs = [("Rows", one.where) for one in holds]
        pairs += [] if is_hold else [("Held for", one.reason) for one in holds]
        pairs += [*(_facts(effect, is_hold) if effect else ()), *notes]
    return Page(title=title, sections=(Section(blocks=(Facts(tuple(pairs)),)),), data=document)


def _listing(document: Quarantine) -> Page:
    rows = tuple(
        (one.id, label_of(one.source), one.rows, one.where, one.owner, utc(one.since), one.reason)
        for one in document.holds
    )
    table = Table(("Id", "Source", "Rows", "Where", "By", "Since", "Reason"), rows)
    title = counted(len(rows), "hold") if rows else "Nothing is held"
    return Page(title=title, sections=(Section(blocks=(table,)),) * bool(rows), data=document)


def _facts(effect: Effect, is_hold: bool) -> Pairs:
    def names(nodes: tuple[str, ...]) -> str:
        return listed(map(label_of, nodes), 3)

    share = effect.rows / max(effect.source_rows, 1)
    sound = "all, as far as any incident shows" if effect.sound_rows is None else None
    sound = sound or f"{counted(effect.sound_rows or 0, 'row')} that no incident blames"
    corrections = counted(effect.corrections, "row differs", "rows differ")
    with_them: Pairs = [
        ("Sound rows", "none" if effect.sound_rows == 0 else sound),
        ("Corrections", f"{corrections} from the one that stays" if effect.corrections else "none"),
    ]
    verdicts = ("ends", "does not end") if is_hold else ("does not come back", "comes back")
    verdict = {True: verdicts[0], False: verdicts[1], None: None}[effect.ends_failure]
    return [
        ("Share", f"{share:.1%} of {counted(effect.source_rows, 'row')}"),
        *(with_them if is_hold else ()),
        ("The failure", verdict),
        ("Would pass", names(effect.passing)),
        ("Would fail", names(effect.failing)),
        ("Would break", names(effect.breaking)),
        ("Not replayed", names(effect.unknown)),
    ]
