"""A catalog says which columns there were, so an old one is not believed."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from dbt_rca.dbt_io.catalog import catalogued_columns


@pytest.mark.parametrize(("hours", "expected"), [(2, {"orders": ["id", "cents"]}), (26, {})])
def test_only_a_catalog_of_the_last_day_is_read(tmp_path, hours, expected):
    made = datetime.now(UTC) - timedelta(hours=hours)
    columns = {"cents": {"name": "cents", "index": 2}, "id": {"name": "id", "index": 1}}
    catalog = {
        "metadata": {"generated_at": f"{made:%FT%T.%fZ}"},
        "sources": {"orders": {"columns": columns}},
    }
    (tmp_path / "catalog.json").write_text(json.dumps(catalog), encoding="utf-8")
    assert catalogued_columns(tmp_path) == expected
