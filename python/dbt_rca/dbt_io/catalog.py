"""The column lists that `dbt docs generate` leaves in catalog.json."""

from pathlib import Path

from msgspec import Struct

from dbt_rca.dbt_io.files import decode

CATALOG = "catalog.json"


class _Column(Struct):
    name: str
    index: int = 0


class _Table(Struct):
    columns: dict[str, _Column] = {}


class _Catalog(Struct):
    nodes: dict[str, _Table] = {}
    sources: dict[str, _Table] = {}


def catalogued_columns(target_path: Path) -> dict[str, list[str]]:
    """By node, in order and as stored. Empty if there is no catalog."""
    if not (target_path / CATALOG).exists():
        return {}
    catalog = decode(target_path / CATALOG, _Catalog)
    return {
        node: [column.name for column in sorted(table.columns.values(), key=lambda c: c.index)]
        for node, table in (catalog.nodes | catalog.sources).items()
        if table.columns
    }
