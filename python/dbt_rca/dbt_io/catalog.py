"""The column lists that `dbt docs generate` leaves in catalog.json."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec import Struct

from dbt_rca.dbt_io.files import decode
from dbt_rca.domain.wording import in_utc

CATALOG = "catalog.json"
_BELIEVED_FOR = timedelta(days=1)


class _Column(Struct):
    name: str
    index: int = 0


class _Table(Struct):
    columns: dict[str, _Column] = {}


class _Metadata(Struct):
    generated_at: datetime


class _Catalog(Struct):
    metadata: _Metadata
    nodes: dict[str, _Table] = {}
    sources: dict[str, _Table] = {}


def catalogued_columns(target_path: Path) -> dict[str, list[str]]:
    """By node, in order and as stored. Empty without a recent catalog: sources change unseen."""
    if not (target_path / CATALOG).exists():
        return {}
    catalog = decode(target_path / CATALOG, _Catalog)
    if datetime.now(UTC) - in_utc(catalog.metadata.generated_at) > _BELIEVED_FOR:
        return {}
    return {
        node: [column.name for column in sorted(table.columns.values(), key=lambda c: c.index)]
        for node, table in (catalog.nodes | catalog.sources).items()
        if table.columns
    }
