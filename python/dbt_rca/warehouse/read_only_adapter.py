"""Takes from a dbt adapter every way to write, and lets the Jinja that tries to carry on.

A method runs only if its name says that it reads, since some adapters write without SQL. A
statement is sent only if it reads. Where the engine has read-only transactions, one of them also
stops a function that writes from inside a query.
"""

from collections.abc import Callable
from inspect import getattr_static, isfunction
from pathlib import Path
from typing import Any

from dbt_rca.domain.dialects import dialect_of
from dbt_rca.domain.errors import RcaError
from dbt_rca.warehouse.engines.duckdb import credentials_for
from dbt_rca.warehouse.statements import without_writes

_READING_VERBS = {
    *("get", "list", "describe", "check", "is", "already", "location", "assert", "valid"),
    *("quote", "escape", "render", "format", "parse", "convert", "standardize", "nest", "build"),
    *("cache", "catalog", "external", "use", "uses", "disable", "compare", "warn", "verify"),
}
# Of Snowflake, Redshift and Databricks. With another adapter, such a verb might write.
_HARMLESS = {
    *("normalize_show_objects_result", "transform_show_tables_for_list_relations"),
    *("combine_show_tables_and_function_relations", "compute_external_path", "has_dbr_capability"),
    *("redact_credentials", "clean_sql", "yaml_quote_backtick_values", "resolve_file_format"),
}
_SENDING = ("execute", "add_query", "raw_execute")
_SETTLED_BELOW = (*_SENDING, "ensure_transaction")
_BEGIN_READ_ONLY = {"duckdb": "begin transaction read only", "postgres": "begin read only"}


def make_read_only(adapter: Any, home: Path, on_write: Callable[[], None]) -> None:
    """`on_write` hears of each write that is left out, in the thread that tried it."""
    for name in {*adapter._available_, "submit_python_job"} - _HARMLESS:
        reads = name in _SETTLED_BELOW or name.partition("_")[0] in _READING_VERBS
        if not reads and isfunction(getattr_static(adapter, name)):
            setattr(adapter, name, lambda *_, **__: on_write())
    manager, kind = adapter.connections, adapter.type()
    manager.begin = manager.commit = manager.get_thread_connection
    for name in _SENDING:
        if hasattr(manager, name):
            setattr(manager, name, _filtered(manager, name, dialect_of(kind), on_write))
    if kind in _BEGIN_READ_ONLY:
        manager.open = _opening_read_only(manager, home)


def _filtered(
    manager: Any, name: str, dialect: str, on_write: Callable[[], None]
) -> Callable[..., Any]:
    from dbt.adapters.contracts.connection import AdapterResponse
    from dbt_common.clients.agate_helper import empty_table
    from dbt_common.exceptions import DbtRuntimeError

    send = getattr(manager, name)

    def filtered(sql: str, *args: Any, **options: Any) -> Any:
        reading, writes = without_writes(str(sql), dialect)
        if writes:
            on_write()
        try:
            if reading:
                return send(reading, *args, **options)
        except DbtRuntimeError as error:
            if manager.TYPE not in _BEGIN_READ_ONLY or name != "execute":
                raise
            _begin_again(manager.get_thread_connection())
            if "read-only" not in str(error):
                raise
            on_write()
        if name == "execute":
            return AdapterResponse(_message="OK", rows_affected=0), empty_table()
        return manager.get_thread_connection(), None

    return filtered


def _opening_read_only(manager: Any, home: Path) -> Callable[[Any], Any]:
    from dbt.adapters.exceptions import FailedToConnectError

    connect, credentials = manager.open, manager.profile.credentials

    def opened(connection: Any) -> Any:
        if connection.state == "open":
            return connection
        if manager.TYPE == "duckdb":
            try:
                connection.credentials = credentials_for(credentials, home, read_only=True)
            except RcaError as error:
                raise FailedToConnectError(str(error)) from None
        connect(connection)
        if manager.TYPE == "duckdb":
            # A source with a plugin is copied into the database whenever a model names it.
            manager.env().load_source = lambda *_: None
        else:
            connection.handle.commit()  # Keeps the profile's `role`.
            connection.handle.autocommit = True
        connection.handle.cursor().execute(_BEGIN_READ_ONLY[manager.TYPE])
        return connection

    return opened


def _begin_again(connection: Any) -> None:
    """A statement that failed has spoilt its transaction."""
    if connection.state == "open":
        begin = _BEGIN_READ_ONLY[connection.credentials.type]
        connection.handle.cursor().execute(f"rollback; {begin}")
