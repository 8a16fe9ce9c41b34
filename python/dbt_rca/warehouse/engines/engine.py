"""How an engine spells what sqlglot does not translate, and how it changes a table safely."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

from sqlglot import exp

from dbt_rca.warehouse.engines.driver import Driver
from dbt_rca.warehouse.engines.respelling import TypeOf
from dbt_rca.warehouse.engines.views import FilteredView, Upkeep

Execute = Callable[[str], list[tuple[Any, ...]]]
MARK, GOES = "rca_mark", "rca_goes"
_STAGED = "rca_patch"


@dataclass(frozen=True)
class Swap:
    """Rows that take the place of others, all at once."""

    table: exp.Table
    columns: Sequence[exp.Identifier]
    changes: str
    """A query for the columns, with `MARK` and `GOES`. Rows with `GOES` = 0 are inserted."""
    mark: exp.Expr
    """A stored row is deleted if this is the `MARK` of a row with `GOES` = 1."""


@dataclass(frozen=True)
class Engine:
    dialect: str

    driver: ClassVar[type[Driver]] = Driver
    is_known: ClassVar[bool] = False
    """It has a module here, so its SQL is more than a guess."""
    can_write: ClassVar[bool] = False
    """Repairs have been run on the engine itself, and are atomic there."""
    drops_dependent_views: ClassVar[bool] = False
    rolls_back_hooks: ClassVar[bool] = False
    """A model and its hooks are one transaction."""
    commits_for_macros: ClassVar[bool] = True
    """What a macro writes while a node is compiled stays, without a `commit`."""
    casts_all_to_text: ClassVar[bool] = True
    """Otherwise `respell` has to see each such cast in its query."""
    no_such_schema: ClassVar[str | None] = None
    """Words of the error, where listing a missing schema is one."""

    def respell(self, query: exp.Expr, type_of: TypeOf) -> None:
        """Changes, in place, what the engine would refuse as sqlglot writes it."""

    def text(self, value: exp.Expr, kind: str) -> exp.Expr:
        """What to cast to text in place of a value of this type."""
        return value

    def hashed(self, text: exp.Expr, digits: int) -> exp.Expr:
        """The first hexadecimal digits of a text's MD5, as a bigint."""
        first = exp.func("substr", exp.MD5(this=text), exp.convert(1), exp.convert(digits))
        return exp.cast(self._from_hex(first, digits), "bigint")

    def quick_hash(self, values: Sequence[exp.Expr]) -> exp.Expr | None:
        """A bigint that is not negative, if the engine has a faster way than MD5. Never stored."""
        return None

    def hashable(self, value: exp.Expr, kind: str) -> exp.Expr:
        """For a number, time or text: what has the same `quick_hash` only for equal values."""
        return value

    def exact(self, text: exp.Expr) -> exp.Expr:
        """Equal only to the same characters, whatever the collation of its column."""
        return text

    def _from_hex(self, text: exp.Expr, digits: int) -> exp.Expr:
        return exp.DPipe(this=exp.Literal.string("0x"), expression=text)

    def swap(self, execute: Execute, swap: Swap) -> None:
        """The changes read the table, so they are staged where no other session sees them."""
        with self.transaction(execute):
            for statement in self._staged(swap, exp.to_table(_STAGED)):
                execute(statement)

    def _staged(self, swap: Swap, staged: exp.Table) -> list[str]:
        goes = exp.column(GOES, quoted=True)
        names = [exp.column(name) for name in swap.columns]
        outgoing = exp.select(exp.column(MARK, quoted=True)).from_(staged).where(goes.eq(1))
        incoming = exp.select(*names).from_(staged).where(goes.eq(0))
        return [
            f"create temporary table {self.sql(staged)} as {swap.changes}",
            self.sql(exp.delete(swap.table, where=swap.mark.isin(query=outgoing))),
            self.sql(exp.insert(incoming, swap.table, columns=swap.columns)),
            f"drop table {self.sql(staged)}",
        ]

    def _merge(self, execute: Execute, swap: Swap) -> None:
        """A swap in one statement, for engines that have no transaction of several."""
        mark = swap.mark.copy()
        for found in mark.find_all(exp.Column):
            found.set("table", exp.to_identifier("t"))
        names = ", ".join(map(self.sql, swap.columns))
        values = ", ".join(self.sql(exp.column(name, "s")) for name in swap.columns)
        execute(
            f"merge into {self.sql(swap.table)} as t using ({swap.changes}) as s"
            f" on {self.sql(mark)} = case when s.{GOES} = 1 then s.{MARK} end"
            " when matched then delete"
            f" when not matched and s.{GOES} = 0 then insert ({names}) values ({values})"
        )

    def by_hand(self, table: exp.Table, copy: exp.Table, swap: Swap | None) -> str:
        """What a repair would send, as a script. Only for an engine that is not written to."""
        script: list[str] = []

        def note(statement: str) -> list[tuple[Any, ...]]:
            script.append(f"{statement};")
            return []

        self.copy(note, table, copy)
        if swap:
            self.swap(note, swap)
        return "\n".join(script)

    def copy(self, execute: Execute, table: exp.Table, name: exp.Table) -> str | None:
        """Keeps the table's rows as they are now, and returns how to read them.

        None if that would show them to a role that cannot read the table.
        """
        execute(f"create table {self.sql(name)} as select * from {self.sql(table)}")
        return self.sql(name)

    def copy_outlasts_a_refresh(self, config: Mapping[str, Any]) -> bool:
        """Of a model with this config."""
        return True

    def drop(self, execute: Execute, table: exp.Table) -> None:
        execute(f"drop table if exists {self.sql(table)}")

    @contextmanager
    def transaction(self, execute: Execute) -> Iterator[None]:
        """After an error, the writer closes its connection, which rolls back."""
        execute("begin")
        yield
        execute("commit")

    def tables_beside(self, execute: Execute, table: exp.Table) -> list[str]:
        """The names of all tables in the same schema, which need not exist."""
        try:
            return self._names_beside(execute, table)
        except Exception as error:
            if self.no_such_schema and self.no_such_schema in str(error):
                return []
            raise

    def _names_beside(self, execute: Execute, table: exp.Table) -> list[str]:
        query = exp.select("table_name").from_(self._listing(table))
        for name, value in {"table_schema": table.db, "table_catalog": table.catalog}.items():
            if value:
                query = query.where(self._is_named(exp.column(name), value))
        return [row[0] for row in execute(self.sql(query))]

    def _is_named(self, name: exp.Column, value: str) -> exp.Expr:
        return name.isin(value, value.lower(), value.upper())

    def _listing(self, table: exp.Table) -> exp.Table:
        return exp.table_("tables", "information_schema", table.args.get("catalog"))

    def unfinished_writes(self, execute: Execute, relation: str) -> list[str]:
        """The ids of statements that a killed client left writing to it."""
        return []

    def upkeep(self, view: FilteredView) -> Upkeep:
        raise NotImplementedError("Only where `domain.holds.can_hold`.")

    def schema_for(self, table: exp.Table) -> str:
        """Creates its schema, unless that exists."""
        return f"create schema if not exists {self.schema_of(table)}"

    def schema_of(self, table: exp.Table) -> str:
        return ".".join(self.sql(part) for part in table.parts[:-1])

    def sharing(self, relation: exp.Table, source: exp.Expr) -> list[str]:
        """Statements that give a relation the readers of the source, and no others."""
        return []

    def sql(self, tree: exp.Expr) -> str:
        return tree.sql(self.dialect)
