"""Runs an expectation suite on a dbt node, through a connection made from the dbt profile."""

import os
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from sqlalchemy import URL
from sqlglot import exp

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node
from dbt_rca.external.connections import (
    Profile,
    missing_extra,
    postgres,
    trino_options,
    unsupported,
)
from dbt_rca.external.findings import Finding
from dbt_rca.external.gx.results import findings_in

TOOL = "Great Expectations"
MAX_DUCKDB_ROWS = 5_000_000
# Counts and a query, but not every failing row.
_RESULT_FORMAT = {"result_format": "SUMMARY", "return_unexpected_index_query": True}


def run_suite(
    suite: Mapping[str, Any], node: Node, profile: Profile, dialect: str
) -> list[Finding]:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    try:
        import great_expectations as gx
    except ImportError:
        raise missing_extra(TOOL, "dbt-rca[gx]") from None
    if not suite.get("expectations"):
        raise RcaError("It holds no expectations.")
    expectations = gx.ExpectationSuite(name="dbt_rca", expectations=list(suite["expectations"]))
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    if profile.get("type") == "duckdb":
        asset = context.data_sources.add_pandas("dbt").add_dataframe_asset(node.name)
        definition = asset.add_batch_definition_whole_dataframe("all")
        batch = definition.get_batch({"dataframe": _duckdb_frame(node, profile)})
        result = batch.validate(expectations, result_format=_RESULT_FORMAT)
    else:
        url, options = _sqlalchemy_connection(node, profile)
        source = context.data_sources.add_sql("dbt", connection_string=url, kwargs=options)
        try:
            asset = source.add_table_asset(node.name, node.identifier, schema_name=node.schema)
            batch = asset.add_batch_definition_whole_table("all").get_batch()
            result = batch.validate(expectations, result_format=_RESULT_FORMAT)
        finally:
            source.get_engine().dispose()
    return findings_in(result.to_json_dict(), dialect)


def _duckdb_frame(node: Node, profile: Profile) -> Any:
    """No SQLAlchemy dialect for DuckDB works with GX, so the table is read into memory."""
    import duckdb

    rows = exp.select("*").from_(node.relation or "", dialect="duckdb").limit(MAX_DUCKDB_ROWS + 1)
    with closing(duckdb.connect(str(profile.get("path")), read_only=True)) as connection:
        if folders := (profile.get("settings") or {}).get("file_search_path"):
            connection.execute("set file_search_path = ?", [folders])  # For a view of a file.
        count = exp.select("count(*)").from_(rows.subquery("bounded")).sql("duckdb")
        if connection.execute(count).fetchall()[0][0] > MAX_DUCKDB_ROWS:
            raise RcaError(f"On DuckDB, {TOOL} takes at most {MAX_DUCKDB_ROWS:,} rows.")
        return connection.execute(rows.sql("duckdb")).df()


def _sqlalchemy_connection(node: Node, profile: Profile) -> tuple[str, dict[str, Any]]:
    if profile.get("type") == "postgres":
        return "postgresql+psycopg2://", {"connect_args": postgres(profile)}
    method = profile.get("method", "none")
    if profile.get("type") == "trino" and method in ("none", "ldap", "jwt"):
        token = profile.get("jwt_token") if method == "jwt" else None
        url = URL.create(
            "trino",
            username=profile.get("user"),
            password=profile.get("password") if method == "ldap" else None,
            host=profile.get("host"),
            port=int(profile.get("port") or 8080),
            database=f"{node.database}/{node.schema}",
            query={"access_token": token} if token else {},
        )
        return url.render_as_string(hide_password=False), {"connect_args": trino_options(profile)}
    raise unsupported(TOOL, profile, "DuckDB, Postgres and Trino (method none, ldap or jwt)")
