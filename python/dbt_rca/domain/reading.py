"""How the upper layers read a warehouse, without knowing which one or how it is reached."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Annotated, Any, Protocol

from msgspec import Meta, Struct

Record = dict[str, Any]


class Budget(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What one incident or one question may spend."""

    statements: Annotated[
        int, Meta(description="The most statements for one incident or question.")
    ] = 60
    seconds: Annotated[float, Meta(description="The most warehouse time for one.")] = 120
    rows: Annotated[int, Meta(description="The most rows that one statement brings back.")] = 200
    gigabytes: Annotated[
        float, Meta(ge=0, le=1e9, description="The most that BigQuery may bill for one.")
    ] = 100


class ReadError(Exception):
    """A read gave no answer. It degrades one incident, and never fails the run."""


class QueryFailed(ReadError):
    """The engine rejected this statement. The connection is still usable."""


class BudgetSpent(ReadError):
    """No statements, seconds or bytes are left."""


class ConnectionLost(ReadError):
    """The warehouse stopped answering."""


class Reader(Protocol):
    """Read-only access under a budget. Every method raises only `ReadError`."""

    @property
    def dialect(self) -> str:
        """The sqlglot dialect."""

    @property
    def home(self) -> tuple[str, str]:
        """The target's database, which is empty on Spark, and schema."""

    def query(self, sql: str, rows: int | None = None) -> list[Record]:
        """The first `rows`, or `Budget.rows`, of one `select`, as the driver's Python values."""

    def under(self, header: str) -> AbstractContextManager[None]:
        """Reads with the settings that a model's `sql_header` makes."""

    def columns(self, relations: Sequence[str]) -> Mapping[str, Mapping[str, str]]:
        """Each relation's column names, in order and as stored, with their types.

        A relation is named as in `Node.relation`. One that does not exist is left out.
        Answers are cached, and a batch costs as few statements as the engine allows.
        """

    def renew(self) -> None:
        """Start a fresh budget, for the next incident."""
