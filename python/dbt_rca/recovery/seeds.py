"""Tells whether a seed's table is behind its file. In doubt, it is."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from dbt_rca.dbt_io.seeds import UNREADABLE, seed_lines
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.reading import BudgetSpent, QueryFailed, Reader
from dbt_rca.recovery.debts import Debts
from dbt_rca.sql.build import identifier

_PARSERS: Mapping[type, Callable[[str], object]] = {
    bool: lambda cell: {"true": True, "false": False}[cell.lower()],
    int: Decimal,
    Decimal: Decimal,
    float: float,
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
}


def is_outdated(debts: Debts, seed: Node, reader: Reader) -> bool:
    if seed.id in debts.survey.changed:
        return True
    # In place of a large seed's checksum dbt writes its path, and a late one may be of the mend.
    is_unhashed = (seed.checksum or "").lower().endswith(".csv")
    if not (is_unhashed or debts.aftermath.diagnosed_late):
        return False
    try:
        return _saved_since(debts, seed) and not _holds_its_file(debts.project, seed, reader)
    except (*UNREADABLE, ArithmeticError, LookupError, TypeError, QueryFailed, BudgetSpent):
        return True


def _saved_since(debts: Debts, seed: Node) -> bool:
    if not (debts.project.root and seed.file):
        return False
    file = (debts.project.root / seed.file).stat()
    # A copy may bring an old modification time along.
    saved = max(file.st_mtime, file.st_ctime)
    return datetime.fromtimestamp(saved, UTC) > debts.launch.started_at


def _holds_its_file(project: Project, seed: Node, reader: Reader) -> bool:
    header, *rows = filter(None, seed_lines(project, seed))
    reader.renew()
    names = reader.columns([seed.relation or ""])[seed.relation or ""]
    if [name.lower() for name in names] != [name.strip().lower() for name in header]:
        return False
    # As one row of arrays, since a statement brings back only a few rows.
    spelled = (identifier(name).sql(reader.dialect) for name in names)
    arrays = ", ".join(f"array_agg({name}) as c{at}" for at, name in enumerate(spelled))
    table = f"(select * from {seed.relation} as t limit {len(rows) + 1})"
    (fetched,) = reader.query(f"select {arrays} from {table} as s")
    columns = [values or [] for values in fetched.values()]
    parsers = [_parser(values) for values in columns]
    written = (tuple(parse(cell) for parse, cell in zip(parsers, r, strict=True)) for r in rows)
    return Counter(written) == Counter(zip(*columns, strict=True))


def _parser(stored: Sequence[Any]) -> Callable[[str], object]:
    """Reads a cell as the type that its column has."""
    parse = _PARSERS.get(next((type(value) for value in stored if value is not None), str))
    if parse is None:
        return lambda cell: cell or None
    return lambda cell: None if cell.strip().lower() in ("", "null") else parse(cell.strip())
