"""The line of a seed's file that holds a row at fault."""

import csv
from contextlib import suppress
from datetime import datetime
from decimal import Decimal, InvalidOperation
from pathlib import Path

from msgspec.structs import replace

from dbt_rca.domain.incident import Origin, SourceRef
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.wording import in_utc


def in_seed_file(project: Project, origin: Origin, ref: SourceRef) -> Origin:
    """A source may be a seed's table under another name. Then the file to mend is the seed's."""
    node = project.nodes.get(ref.node)
    seeds = (n for n in project.nodes.values() if n.kind == "seed")
    seed = next((seed for seed in seeds if node and seed.relation == node.relation), None)
    if seed is None or seed.file is None or project.root is None:
        return origin
    line = _last_line(project.root / seed.file, seed, ref) if ref.by_key else None
    return replace(origin, file=seed.file, line=line)


def _last_line(path: Path, seed: Node, ref: SourceRef) -> int | None:
    """Of two copies, the later is the extra one."""
    wanted = {name.strip().lower(): value for name, value in ref.values.items()}
    found = None
    with suppress(OSError, ValueError, csv.Error), path.open(encoding="utf-8-sig") as file:
        rows = csv.reader(file, delimiter=seed.config.get("delimiter") or ",")
        header = [name.strip().lower() for name in next(rows, [])]
        start = rows.line_num + 1
        for row in rows:
            cells = dict(zip(header, row, strict=False))
            if all(name in cells and _loads_as(cells[name], v) for name, v in wanted.items()):
                found = start
            start = rows.line_num + 1  # A quoted value may span lines.
    return found


def _loads_as(cell: str, value: object) -> bool:
    """A typed value may be spelled otherwise than its cell, as 2.5 is for `2.50`."""
    cell, text = cell.strip(), "" if value is None else str(value).strip()
    if isinstance(value, bool):
        return cell.lower() == text.lower()
    with suppress(ValueError, InvalidOperation):
        if isinstance(value, int | float):
            return Decimal(cell) == Decimal(text)
        return in_utc(datetime.fromisoformat(cell)) == in_utc(datetime.fromisoformat(text))
    return cell == text
