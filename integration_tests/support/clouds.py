"""Spark, and the stand-ins for Snowflake, BigQuery and Redshift, as the tests reach them."""

import json
import os
import re
from pathlib import Path

import sqlglot
from sqlglot import exp

STAND_INS = ("snowflake", "bigquery", "redshift")
CLOUDS = ("spark", *STAND_INS)

# The SDKs look for a cloud's metadata address as they are imported, unless told not to.
NO_PROBES = {
    "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "DO_NOT_TRACK": "1",
}
os.environ.update(NO_PROBES)

_TYPES_IN_FILES = {
    "spark": {r"varchar": "string", r"timestamp\(6\)": "timestamp_ntz"},
    "snowflake": {
        r"timestamp\(6\)": "timestamp_ntz",
    },
}


def connect(engine, url):
    host, port, database = url.hostname, url.port, url.path.lstrip("/")
    if engine == "spark":
        from pyhive import hive

        return hive.connect(host, port, username=url.username)
    if engine == "snowflake":
        import snowflake.connector

        return snowflake.connector.connect(
            account="fakesnow",
            user=url.username,
            password=url.password,
            host=host,
            port=port,
            protocol="http",
            database=database,
            disable_ocsp_checks=True,
            platform_detection_timeout_seconds=0,
        )
    if engine == "bigquery":
        from google.auth.credentials import AnonymousCredentials
        from google.cloud import bigquery

        options = {"api_endpoint": f"http://{host}:{port}"}
        return _Jobs(bigquery.Client(database, AnonymousCredentials(), client_options=options))
    import redshift_connector

    connection = redshift_connector.connect(url.username, database, "", port, host, ssl=False)
    connection.autocommit = True
    return connection


class _Jobs:
    """As much of a DB-API connection as the tests use."""

    def __init__(self, client):
        self._client, self.close, self.cursor = client, client.close, lambda: self

    def execute(self, sql):
        found = self._client.query(sql, job_retry=None).result(job_retry=None)
        self.description = [(field.name,) for field in found.schema]
        self.fetchall = lambda: [row.values() for row in found]


def translated(sql, engine, database):
    """From DuckDB's SQL, in which the tests are written."""
    tree = sqlglot.parse_one(sql.replace("timestamp(6)", "timestamp"), read="duckdb")
    if engine == "bigquery":
        for table in (table for table in tree.find_all(exp.Table) if table.db):
            table.set("catalog", exp.to_identifier(database))
            for part in table.parts:
                part.set("quoted", True)
    return tree.sql(engine)


def respelled(text, engine):
    """A project's file, with the engine's names for types."""
    for pattern, instead in _TYPES_IN_FILES.get(engine, {}).items():
        text = re.sub(pattern, instead, text, flags=re.IGNORECASE)
    return text


def journal(engine):
    """What its stand-in was sent so far."""
    file = Path(os.environ["RCA_TEST_JOURNALS"], f"{engine}.jsonl")
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
