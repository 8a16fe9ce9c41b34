"""The database that holds locks and history: SQLite in the project, or a shared Postgres."""

import os
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib import import_module
from pathlib import Path

import msgspec
import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, ProgrammingError
from sqlalchemy.schema import CreateTable

from dbt_rca.config.permissions import keep_private
from dbt_rca.domain.errors import RcaError
from dbt_rca.state import tables
from dbt_rca.state.advice import IF_DAMAGED, advice_on
from dbt_rca.state.schema import VERSION, UtcDateTime, metadata, schema_version

_WAIT_SECONDS = 30
# Without keepalives, a server that vanishes in mid-statement is waited for for hours.
_POSTGRES_WAITS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 4,
    "tcp_user_timeout": _WAIT_SECONDS * 1000,
}


class StateError(RcaError):
    """The state store is unreachable, damaged, or from a newer release."""


class Store:
    """Holds no connection between transactions, so it needs no closing and suits any thread."""

    def __init__(self, url: sa.URL) -> None:
        self._url = url
        self._engine = _engine(url)

    @property
    def is_local(self) -> bool:
        return self._url.get_backend_name() == "sqlite"

    def __str__(self) -> str:
        if self.is_local:
            return str(self._url.database)
        return self._url.set(drivername="postgresql", query={}).render_as_string()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._transaction() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that no other `write` overlaps, so that it may check and then act."""
        with self._transaction() as connection:
            # Updating the one version row takes SQLite's write lock, or Postgres's row lock.
            connection.execute(schema_version.update().values(id=1))
            yield connection

    def prepare(self) -> None:
        """Migrates, and creates missing tables. Any number of processes may do so at once."""
        for module in pkgutil.iter_modules(tables.__path__):
            import_module(f"{tables.__name__}.{module.name}")
        with self.read() as connection:
            existing = set(sa.inspect(connection).get_table_names())
            version = _version(connection) if schema_version.name in existing else None
        if version is None:
            self._start_schema()
        if version != VERSION or not existing.issuperset(metadata.tables):
            self._upgrade(version)

    def _upgrade(self, seen: int | None) -> None:
        from dbt_rca.state.migrations import migrate

        self._require_readable(seen)
        with self.write() as connection:
            version = _version(connection) or VERSION  # Another process may have been first.
            self._require_readable(version)
            migrate(connection, version)
            connection.execute(schema_version.update().values(version=VERSION))

    def _require_readable(self, version: int | None) -> None:
        if version is not None and version > VERSION:
            raise StateError(
                f"The state store {self} has schema version {version}, and this dbt-rca reads"
                f" version {VERSION}. Upgrade dbt-rca."
            )

    def _start_schema(self) -> None:
        create = CreateTable(schema_version, if_not_exists=True)
        for statement in (create, schema_version.insert().values(id=1, version=VERSION)):
            try:
                with self._transaction() as connection:
                    connection.execute(statement)
            except StateError as error:
                if not _lost_a_race(error.__cause__):
                    raise

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                if not self.is_local:
                    # A frozen process must not hold up every other machine.
                    connection.exec_driver_sql(
                        f"set local lock_timeout = '{_WAIT_SECONDS}s';"
                        f"set local idle_in_transaction_session_timeout = '{_WAIT_SECONDS}s'"
                    )
                yield connection
        except DBAPIError as error:
            raise self._unusable(str(error.orig), advice_on(error.orig)) from error
        except msgspec.DecodeError as error:
            advice = IF_DAMAGED if self.is_local else "Restore its tables from a backup."
            cause = f"it holds a record that cannot be read ({error})"
            raise self._unusable(cause, f"Upgrade dbt-rca if others have. {advice}") from error

    def _unusable(self, cause: str, advice: str) -> StateError:
        cause = cause.strip().partition("\n")[0]
        return StateError(f"The state store {self} cannot be used: {cause}. {advice}")


def open_store(home: Path, url: str | None = None) -> Store:
    """The store at `url`, or else the file state.db in the folder `home`."""
    where = _parse(url) if url else sa.URL.create("sqlite", database=str(home / "state.db"))
    store = Store(where)
    if store.is_local:
        _make_private(Path(where.database or ""))
    store.prepare()
    return store


def store_in_memory() -> Store:
    """An empty one, which works on a full disk too."""
    store = Store(sa.URL.create("sqlite"))
    store.prepare()
    return store


def now(connection: sa.Connection) -> datetime:
    """The store's clock, which all machines share."""
    return connection.execute(sa.select(sa.func.current_timestamp(type_=UtcDateTime))).scalar_one()


def _version(connection: sa.Connection) -> int | None:
    return connection.scalar(sa.select(schema_version.c.version))


def _make_private(file: Path) -> None:
    """Before SQLite creates it. Its journals take the mode of the file."""
    if not os.path.lexists(file):
        with suppress(OSError):  # SQLite then fails too, and says why.
            file.touch(0o600, exist_ok=False)
    keep_private(*(Path(f"{file}{suffix}") for suffix in ("", "-journal", "-wal", "-shm")))


def _parse(text: str) -> sa.URL:
    with suppress(ArgumentError, ValueError):
        url = sa.make_url(text.strip())
        if url.get_backend_name() in ("postgres", "postgresql"):
            # psycopg2 is the driver that dbt-postgres brings.
            return url.set(drivername="postgresql+psycopg2")
        if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
    raise StateError(
        "DBT_RCA_STATE_URL must look like postgresql://user:password@host:5432/database."
        " Percent-encode any special character in the password."
    )


def _engine(url: sa.URL) -> sa.Engine:
    local = url.get_backend_name() == "sqlite"
    waits = {"timeout": _WAIT_SECONDS} if local else _POSTGRES_WAITS
    pool = sa.StaticPool if local and not url.database else sa.NullPool
    try:
        return sa.create_engine(url, poolclass=pool, connect_args=waits)
    except ImportError as error:
        raise StateError(
            "A state store on Postgres needs its driver: pip install 'dbt-rca[postgres]'."
        ) from error


def _lost_a_race(error: BaseException | None) -> bool:
    """Postgres lets two `create table if not exists` collide, with one of three errors."""
    if isinstance(error, ProgrammingError):
        return getattr(error.orig, "pgcode", None) in ("42P07", "42710")
    return isinstance(error, IntegrityError)
