"""The names that OpenLineage's dbt integration gives to a warehouse and its tables."""

from collections.abc import Mapping
from typing import Any

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node

PRODUCER = "dbt-rca"

_NAMESPACES = {
    "bigquery": "bigquery",
    "databricks": "databricks://{host}",
    "duckdb": "duckdb://{path}",
    "postgres": "postgres://{host}:{port}",
    "redshift": "redshift://{host}:{port}",
    "snowflake": "snowflake://{account}",
    "spark": "spark://{host}{colon_port}",
    "trino": "trino://{host}:{port}",
}
_SPARK_PORTS = {"http": 443, "odbc": 443, "thrift": 10001}


def namespace_of(profile: Mapping[str, Any]) -> str:
    known = {name: value for name, value in profile.items() if value is not None}
    port = known.get("port") or _SPARK_PORTS.get(known.get("method", ""))
    known["colon_port"] = f":{port}" if port else ""
    if "account" in known:
        known["account"] = _snowflake_account(str(known["account"]))
    try:
        return _NAMESPACES[known["type"]].format_map(known)
    except KeyError:
        raise RcaError(
            "The profile does not say what OpenLineage calls this warehouse. "
            "Set lineage.namespace, such as postgres://db.example.com:5432."
        ) from None


def _snowflake_account(account: str) -> str:
    """ORGANIZATION-ACCOUNT stands alone. A locator gets its region and cloud, or the defaults."""
    name, *place = account.split(".")
    return name if "-" in name else ".".join([name, *place, *("us-west-1", "aws")[len(place) :]])


def table_name(node: Node) -> str:
    return ".".join(filter(None, (node.database, node.schema, node.identifier or node.name)))
