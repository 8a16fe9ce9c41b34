"""A warehouse in which tables that nobody built can be read: each is a CTE of the statement."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from dbt_rca.domain.reading import QueryFailed, Reader, ReadError, Record
from dbt_rca.sql.build import identifier
from dbt_rca.sql.splicing import cte, reading, with_ctes, words_of

_NAME = re.compile(r"rca_unbuilt_[0-9a-f]{16}")
_COSTLY = {"join", "group by", "over", "distinct", "union", "values"}
# The engine stopped for a reason that says nothing about the code.
_NO_VERDICT = re.compile(
    r"permission denied|access denied|insufficient privilege|read-only|canceling statement"
    r"|out of memory|exceeded [\w -]*(limit|quota)|no space left|temp(orary)? (file|directory)"
    r"|exceeds the allowed maximum|too many stages|stack depth|query text length",
    re.IGNORECASE,
)


class NoVerdict(ReadError):
    """The statement needs more rights or resources than a replay has."""


class Unbuilt:
    """Equal SQL gets the same name, so two versions of a project share what they have in common."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._sql: dict[str, str] = {}

    def define(self, sql: str) -> str:
        """What to write after `from` for the rows of this query."""
        name = f"rca_unbuilt_{hashlib.sha256(sql.encode()).hexdigest()[:16]}"
        self._sql[name] = sql
        return identifier(name).sql(self.reader.dialect)

    def second_copy(self, table: str) -> str:
        """The same rows, computed once more. Only what is volatile differs."""
        copies: dict[str, str] = {}
        for name in self._needed(table):
            sql = _NAME.sub(lambda found: copies[found[0]], self._sql[name])
            copies[name] = _NAME.findall(self.define(f"{sql}\n"))[0]
        return _NAME.sub(lambda found: copies[found[0]], table)

    def behind(self, *tables: str) -> list[str]:
        """All the SQL that reading them runs."""
        return [self._sql[name] for name in self._needed(" ".join(tables))]

    def written_out(self, sql: str) -> str:
        dialect, ctes = self.reader.dialect, []
        for name in self._needed(sql):
            # Read twice, a cheap one would be copied whole before any column is left out.
            is_cheap = _COSTLY.isdisjoint(words_of(self._sql[name], dialect))
            ctes.append(cte(name, self._sql[name], dialect, inlined=is_cheap))
        return with_ctes(sql, ctes, dialect)

    def view(self, tables: Callable[[str], Mapping[str, str]] = lambda _: {}) -> Reader:
        """`tables` says, for some SQL, what stands in for the relations that it names."""
        return _View(self, tables)

    def _needed(self, sql: str) -> Iterable[str]:
        """Each comes after those that it reads, as it was defined after them."""
        found, pending = set(), _NAME.findall(sql)
        while pending:
            if (name := pending.pop()) not in found and name in self._sql:
                found.add(name)
                pending += _NAME.findall(self._sql[name])
        return [name for name in self._sql if name in found]


@dataclass
class _View:
    unbuilt: Unbuilt
    tables: Callable[[str], Mapping[str, str]]
    _reader: Reader = field(init=False)

    def __post_init__(self) -> None:
        self._reader = self.unbuilt.reader

    @property
    def dialect(self) -> str:
        return self._reader.dialect

    @property
    def home(self) -> tuple[str, str]:
        return self._reader.home

    def query(self, sql: str, rows: int | None = None) -> list[Record]:
        try:
            return self._reader.query(self.unbuilt.written_out(self._pointed(sql)), rows)
        except QueryFailed as error:
            if str(error).startswith("Not run, since"):
                raise NoVerdict("its SQL is not one query that only reads") from None
            if found := _NO_VERDICT.search(str(error)):
                raise NoVerdict(f"the engine said: {found[0].lower()}") from None
            raise

    def columns(self, relations: Sequence[str]) -> Mapping[str, Mapping[str, str]]:
        asked = {relation: self._describable(relation) for relation in relations}
        found = self._reader.columns(list(asked.values()))
        return {relation: found[name] for relation, name in asked.items() if name in found}

    def under(self, header: str) -> AbstractContextManager[None]:
        return self._reader.under(header)

    def renew(self) -> None:
        self._reader.renew()

    def _pointed(self, sql: str) -> str:
        tables = self.tables(sql)
        return reading(sql, tables, self.dialect) if tables else sql

    def _describable(self, relation: str) -> str:
        query = f"select * from {relation}"
        whole = self.unbuilt.written_out(self._pointed(query))
        return relation if whole == query else f"({whole}) as q"


def without_names(message: str) -> str:
    """The engine's words, without names that mean nothing to the user."""
    return _NAME.sub("its input", message)
