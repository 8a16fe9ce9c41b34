"""DuckDB, opened by dbt-duckdb so that the profile's settings and attachments apply."""

import copy
import re
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlglot import exp

from dbt_rca.config.duckdb_paths import NOT_A_FILE, existing, home_of
from dbt_rca.domain.errors import RcaError
from dbt_rca.warehouse.engines.driver import Columns, Driver, Result, fetch, literals
from dbt_rca.warehouse.engines.engine import Engine
from dbt_rca.warehouse.engines.views import FilteredView, Upkeep
from dbt_rca.warehouse.profile import Target


class DuckDbDriver(Driver):
    def __init__(self, target: Target, *, read_only: bool) -> None:
        try:
            super().__init__(target, read_only=read_only)
        except Exception as error:
            # A connection that failed half way still locks the file, for as long as it is named.
            traceback.clear_frames(error.__traceback__)
            if hasattr(self, "adapter"):
                self.adapter.connections.close_all_connections()
            if not re.search("Could not set lock|being used by another process", str(error)):
                raise
            holder = re.search(r"\(PID \d+\)", str(error))
            raise RcaError(
                f"The DuckDB file {target.credentials.path} is locked by another process"
                f"{' ' + holder[0] if holder else ''}. Wait for it to end or close it,"
                " then try again."
            ) from None

    def credentials(self) -> Any:
        target = self.target
        return credentials_for(target.credentials, target.project_dir, read_only=self.read_only)

    def prepare(self) -> None:
        self._cursor = self.handle.cursor()
        with suppress(Exception):  # A profile may lock the configuration.
            self._cursor.execute("set enable_progress_bar = false")

    def configure(self, statement: str) -> None:
        self._cursor.execute(statement)

    def execute(self, sql: str, rows: int | None) -> Result:
        if not self.read_only:
            return fetch(self._cursor.execute(sql), rows)
        self._cursor.execute("begin transaction read only")
        try:
            return fetch(self._cursor.execute(sql), rows)
        finally:
            with suppress(Exception):
                self._cursor.execute("rollback")

    def describe(self, relation: str) -> Columns:
        # The catalog knows no files, and lists a view's columns as they were when it was made.
        described = self.execute(f"describe select * from {relation}", rows=None)
        return {row[0]: row[1] for row in described.rows}

    def cancel(self) -> None:
        self._cursor.interrupt()

    def close(self) -> None:
        super().close()
        self.adapter.connections.close_all_connections()


class DuckDb(Engine):
    driver = DuckDbDriver
    is_known = can_write = rolls_back_hooks = True

    def quick_hash(self, values: Sequence[exp.Expr]) -> exp.Expr:
        # Twice, since it mixes the last value in too weakly for hashes to be summed.
        hashed = exp.Anonymous(this="hash", expressions=[value.copy() for value in values])
        mixed = exp.Anonymous(this="hash", expressions=[hashed])
        return exp.cast(exp.BitwiseRightShift(this=mixed, expression=exp.convert(1)), "bigint")

    def exact(self, text: exp.Expr) -> exp.Expr:
        return exp.Collate(this=text, expression=exp.to_identifier("C", quoted=True))

    def hashable(self, value: exp.Expr, kind: str) -> exp.Expr:
        """The halves of a 128-bit number cancel out in its hash, as those of -1 and 0 do."""
        digits = re.match(r"DECIMAL\((\d+)", kind)
        is_wide = "HUGEINT" in kind or (digits and int(digits[1]) > 18)
        return exp.cast(value, "text") if is_wide else value

    def upkeep(self, view: FilteredView) -> Upkeep:
        """Older releases refuse a view whose source has gained a column."""
        name = view.name
        is_outdated = f"""
            select 1 where not exists (
                select 1 from duckdb_views()
                where database_name = {literals([name.catalog], self.dialect)}
                    and schema_name = {literals([name.db], self.dialect)}
                    and contains(sql, {literals([view.stamp], self.dialect)})
                    and column_count
                        = (select count(*) from (describe select * from {self.sql(view.source)}))
            )
        """
        create = f"create or replace view {self.sql(name)} as {self.sql(view.query)}"
        return Upkeep(is_outdated, (self.schema_for(name), create))

    def _is_named(self, name: exp.Column, value: str) -> exp.Expr:
        return exp.Lower(this=name).eq(value.lower())

    def _listing(self, table: exp.Table) -> exp.Table:
        """There is one information_schema for all catalogs."""
        return exp.table_("tables", "information_schema")


def _attach_existing(attachment: Any, home: Path) -> None:
    kind = attachment.type or (attachment.options or {}).get("type") or "duckdb"
    if kind.lower() in ("duckdb", "sqlite") and not NOT_A_FILE.match(attachment.path):
        attachment.path = existing(home, attachment.path)


def credentials_for(profile: Any, project_dir: Path, *, read_only: bool) -> Any:
    """The profile's credentials, changed so that connecting creates nothing."""
    credentials = copy.deepcopy(profile)
    credentials.keep_open = False
    if credentials.retries:
        credentials.retries.query_attempts = None  # Retries print, and ignore the budget.
    home = home_of(credentials.path, project_dir)
    if home != Path.cwd():
        credentials.settings = {"file_search_path": str(home)} | (credentials.settings or {})
    for attachment in credentials.attach or ():
        _attach_existing(attachment, home)
    if read_only:
        credentials.remote_temp_schema_databases = list  # Each of these would get a schema.
    if not NOT_A_FILE.match(credentials.path):
        credentials.path = existing(home, credentials.path)
        if read_only and not _needs_write_access(credentials):
            options = credentials.config_options or {}
            credentials.config_options = options | {"access_mode": "READ_ONLY"}
    return credentials


def _needs_write_access(credentials: Any) -> bool:
    """Whether connecting fails on a read-only file. Reads still get read-only transactions."""
    in_memory = any(attached.path.startswith(":memory:") for attached in credentials.attach or ())
    return in_memory or bool(credentials.plugins)
