"""Direct SQL access to a test engine, in a schema of its own."""

import os
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from support import clouds

ENGINES = ("duckdb", "postgres", "trino", *clouds.CLOUDS)


def server_url(engine):
    variable = f"RCA_TEST_{engine.upper()}_URL"
    if variable not in os.environ:
        raise RuntimeError(f"Set {variable}, or run `make test-services`, which starts the server.")
    return os.environ[variable]


@dataclass
class Database:
    """Connects for each call, so that it never holds the DuckDB file while dbt needs it."""

    engine: str
    folder: Path
    schema: str = field(default_factory=lambda: f"t{uuid.uuid4().hex[:8]}")

    @property
    def file(self):
        return self.folder / "warehouse.duckdb"

    @property
    def env(self):
        """The variables that profiles/profiles.yml reads."""
        env = {"RCA_TEST_ENGINE": self.engine, "RCA_TEST_SCHEMA": self.schema}
        if self.engine == "duckdb":
            return env | {"RCA_TEST_DUCKDB_PATH": str(self.file)}
        url = urlsplit(server_url(self.engine))
        if self.engine == "spark":  # Seconds for each statement, on a busy machine.
            env["DBT_RCA_BUDGET_SECONDS"] = "900"
        return env | {
            "RCA_TEST_HOST": url.hostname,
            "RCA_TEST_PORT": str(url.port or {"postgres": 5432, "trino": 8080}[self.engine]),
            "RCA_TEST_USER": unquote(url.username or "dbt"),
            "RCA_TEST_PASSWORD": unquote(url.password or ""),
            "RCA_TEST_DATABASE": url.path.lstrip("/"),
        }

    def relation(self, name, database=None):
        """As dbt writes it."""
        database = database or self.env.get("RCA_TEST_DATABASE", "warehouse")
        quote = {"spark": "`", "bigquery": "`", "snowflake": ""}.get(self.engine, '"')
        return ".".join(f"{quote}{part}{quote}" for part in (database, self.schema, name) if part)

    def connect(self):
        """A DB-API connection in autocommit mode and in UTC."""
        if self.engine == "duckdb":
            import duckdb

            connection = duckdb.connect(str(self.file))
            connection.execute("set global TimeZone = 'UTC'")
            return connection
        if self.engine == "postgres":
            import psycopg2

            connection = psycopg2.connect(server_url("postgres"), options="-c timezone=UTC")
            connection.autocommit = True
            return connection
        if self.engine in clouds.CLOUDS:
            return clouds.connect(self.engine, urlsplit(server_url(self.engine)))
        import trino

        env = self.env
        return trino.dbapi.connect(
            host=env["RCA_TEST_HOST"],
            port=int(env["RCA_TEST_PORT"]),
            user=env["RCA_TEST_USER"],
            catalog=env["RCA_TEST_DATABASE"],
            timezone="UTC",
        )

    def execute(self, *statements):
        """Runs each statement, with `{schema}` filled in. Returns the last one's rows as dicts."""
        filled = [statement.replace("{schema}", self.schema) for statement in statements]
        if self.engine in clouds.CLOUDS:
            database = self.env["RCA_TEST_DATABASE"]
            filled = [clouds.translated(sql, self.engine, database) for sql in filled]
        return self.send(*filled)

    def send(self, *statements):
        """Runs statements in the engine's own SQL."""
        rows = []
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
                fetched = cursor.fetchall() if self.engine == "trino" or cursor.description else []
                names = [column[0] for column in cursor.description or ()]
                names = [name.lower() for name in names] if self.engine == "snowflake" else names
                rows = [dict(zip(names, row, strict=False)) for row in fetched]
        return rows

    def drop(self):
        """Drops this schema and those named after it, such as dbt's audit schema."""
        if self.engine == "spark":
            mine = self.send(f"show schemas like '{self.schema}*'")
            self.send(*(f"drop schema {row['namespace']} cascade" for row in mine))
        elif self.engine not in ("duckdb", "snowflake", "bigquery"):  # Those two are in memory.
            mine = self.execute(
                "select schema_name from information_schema.schemata"
                " where schema_name like '{schema}%'"
            )
            self.execute(*(f'drop schema "{row["schema_name"]}" cascade' for row in mine))


@contextmanager
def empty_postgres_url():
    """For a state store, in a schema that is dropped afterwards."""
    database = Database("postgres", Path())
    database.execute("create schema {schema}")
    try:
        yield f"{server_url('postgres')}?options=-csearch_path%3D{database.schema}"
    finally:
        database.drop()
