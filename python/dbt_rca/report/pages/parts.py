"""Pieces that several pages share. Each gives nothing when there is nothing to show."""

from collections.abc import Iterable, Sequence

from dbt_rca.domain.incident import Dependent, Evidence, Row, SourceRef
from dbt_rca.domain.wording import utc
from dbt_rca.report.context import Context
from dbt_rca.report.page import Block, Bullets, Code, Facts, Paragraph, Section, Table

MOST_ROWS = 20
_LONG_TEXT = 80
_FINDERS = {"marquez": "Marquez", "datahub": "DataHub", "text_match": "text match"}


def section(title: str, *blocks: Block, folded: bool = False) -> list[Section]:
    return [Section(title=title, blocks=blocks, folded=folded)] if blocks else []


def facts_section(title: str, facts: Facts, folded: bool = False) -> list[Section]:
    return section(title, facts, folded=folded) if facts.known else []


def bullets(items: Iterable[str]) -> list[Block]:
    shown = tuple(items)
    return [Bullets(shown)] if shown else []


def sql(text: str | None) -> list[Block]:
    return [Code(text)] if text else []


def table(rows: Sequence[Row], limit: int | None = MOST_ROWS) -> list[Block]:
    """The rows under every column that any of them has."""
    shown = rows[:limit]
    columns = tuple(dict.fromkeys(column for row in shown for column in row))
    if not columns:
        return []
    cells = tuple(tuple(row.get(column, "") for column in columns) for row in shown)
    left_out = len(rows) - len(shown)
    return [Table(columns, cells), *([Paragraph(f"And {left_out:,} more.")] if left_out else [])]


def result(rows: Sequence[Row], limit: int = MOST_ROWS) -> list[Block]:
    """A table, except that a lone text such as an error message keeps its length and lines."""
    match [value for row in rows for value in row.values()]:
        case [str(text)] if "\n" in text or len(text) > _LONG_TEXT:
            return [Code(text, "text")]
    return table(rows, limit)


def refs_table(refs: Sequence[SourceRef], context: Context) -> list[Block]:
    several_nodes = len({ref.node for ref in refs}) > 1
    has_copies = any(ref.is_first_copy for ref in refs)

    def row(ref: SourceRef) -> Row:
        seen = {"First seen": ref.first_seen, "Last seen": ref.last_seen}
        return {
            **({"Node": context.label(ref.node)} if several_nodes else {}),
            **ref.values,
            "Rows": ref.rows,
            **({"Copy": "first" if ref.is_first_copy else "repeat"} if has_copies else {}),
            **{label: utc(moment) for label, moment in seen.items() if moment},
        }

    return table([row(ref) for ref in refs])


def dependents_table(dependents: Iterable[Dependent], context: Context) -> list[Block]:
    rows: list[Row] = [
        {
            "Beyond dbt": one.name,
            "Kind": one.kind,
            "Reached from": context.label(one.via),
            "Hops": one.hops,
            "Found by": _FINDERS[one.found_by],
            **({"Owner": one.owner} if one.owner else {}),
        }
        for one in dependents
    ]
    return table(rows, limit=None)


def evidence_section(evidence: Sequence[Evidence]) -> list[Section]:
    """The claims in plain view, each folding away its result and its query."""
    claims = tuple(
        Section(title=item.claim, blocks=proof, folded=True)
        if (proof := (*result(item.result), *sql(item.sql)))
        else Section(blocks=(Paragraph(item.claim),))
        for item in evidence
    )
    return [Section(title="Evidence", sections=claims)] if claims else []


def notes_section(notes: Sequence[str]) -> list[Section]:
    return section("Notes", *bullets(notes))
