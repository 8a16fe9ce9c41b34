import json
import os

import pytest

from support.artifacts import manifest, write_json
from support.isolation import isolate

PROFILES = """
shop:
  target: prod
  outputs:
    prod: {type: postgres, host: db, port: 5432}
    other: {type: exasol}
"""


def table(name, *parents, schema="mart", **more):
    return {
        "name": name,
        "database": "dw",
        "schema": schema,
        "alias": name,
        "relation_name": f"dw.{schema}.{name}",
        "original_file_path": f"models/{name}.sql",
        "depends_on": {"nodes": list(parents)},
        **more,
    }


NODES = {
    "model.shop.orders": table("orders", "source.shop.raw.orders"),
    "model.shop.revenue": table("revenue", "model.shop.orders"),
    "model.shop.customers": table("customers"),
    "model.shop.odd": table("odd", alias="Net (EU, 2)"),
    "test.shop.unique_orders_id.1": {"depends_on": {"nodes": ["model.shop.orders"]}},
}
SOURCES = {"source.shop.raw.orders": table("orders", schema="raw", source_name="raw")}
EXPOSURES = {"exposure.shop.board": {"depends_on": {"nodes": ["model.shop.revenue"]}}}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A parsed project, as the working folder. Calling it sets the `lineage` settings."""
    isolate(monkeypatch, tmp_path)
    (tmp_path / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    (tmp_path / "profiles.yml").write_text(PROFILES)
    parsed = manifest(NODES, sources=SOURCES, exposures=EXPOSURES)
    parsed["metadata"]["adapter_type"] = "postgres"
    # Later than any file that a test writes, so that dbt is never asked to parse.
    os.utime(write_json(tmp_path / "target/manifest.json", parsed), (2**31 - 1, 2**31 - 1))

    def configure(budget=None, **lineage):
        (tmp_path / "dbt_rca.yml").write_text(json.dumps({"lineage": lineage, "budget": budget}))

    return configure
