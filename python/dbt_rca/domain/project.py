"""A dbt project, as its manifest describes it."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from dbt_rca.domain.errors import RcaError, did_you_mean
from dbt_rca.domain.wording import listed

DATA_KINDS = frozenset({"model", "seed", "snapshot", "source"})
EPHEMERAL_PREFIX = "__dbt__cte__"
_REPLACING_STRATEGIES = ("microbatch", "insert_overwrite", "replace_where")


class Column(Struct, frozen=True, kw_only=True):
    """A column that the project documents. The warehouse may hold others."""

    name: str
    data_type: str | None = None
    pii: bool = False


class Check(Struct, frozen=True, kw_only=True):
    """What a generic test checks."""

    name: str
    package: str | None = None
    arguments: Mapping[str, Any] = {}
    column: str | None = None


class Owner(Struct, frozen=True, kw_only=True):
    name: str | None = None
    email: str | None = None


class Node(Struct, frozen=True, kw_only=True):
    """Anything with a dbt unique id: a model, source, test, exposure, hook and so on."""

    id: str
    kind: str
    name: str
    package: str = ""
    fqn: tuple[str, ...] = ()
    source_name: str | None = None
    version: str | None = None
    is_latest: bool = True
    """It is the version that ref() gives when none is asked for."""
    is_namesake: bool = False
    """It comes from a package, and another node has its name."""
    file: str | None = None
    """From the project's folder, also for a node of a package."""
    properties_file: str | None = None
    description: str = ""
    database: str | None = None
    schema: str | None = None
    identifier: str | None = None
    relation: str | None = None
    """The name as dbt writes it into SQL, quotes included. None when ephemeral."""
    language: str = "sql"
    raw_code: str = ""
    compiled_code: str | None = None
    checksum: str | None = None
    parents: tuple[str, ...] = ()
    macros: tuple[str, ...] = ()
    config: Mapping[str, Any] = {}
    meta: Mapping[str, Any] = {}
    tags: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    pii: bool = False
    """All of its columns are private."""
    loaded_at_field: str | None = None
    check: Check | None = None
    tested_node: str | None = None
    """The node that a generic or unit test is declared on, sources included."""
    owner: Owner | None = None
    """An exposure's owner, or that of the node's group."""
    url: str | None = None
    title: str | None = None
    """An exposure's `label`."""

    @property
    def label(self) -> str:
        """The name that people call it by."""
        return self.full_name if self.is_namesake else self._short_name

    @property
    def full_name(self) -> str:
        return f"{self.package}.{self._short_name}"

    @property
    def _short_name(self) -> str:
        if self.source_name:
            return f"{self.source_name}.{self.name}"
        return f"{self.name}.v{self.version}" if self.version else self.name

    @property
    def cte_name(self) -> str:
        """What an ephemeral model is called in the SQL of its children."""
        return EPHEMERAL_PREFIX + (self.identifier or self.name)

    @property
    def owners(self) -> tuple[str, ...]:
        """Those in `meta.rca.owner`, or else the one that dbt knows."""
        known = self.owner and (self.owner.name or self.owner.email)
        return as_names(self.rca.get("owner") or known)

    @property
    def owner_name(self) -> str | None:
        return listed(self.owners) or None

    @property
    def materialized(self) -> str | None:
        return self.config.get("materialized")

    @property
    def holds_data(self) -> bool:
        return self.kind in DATA_KINDS

    @property
    def has_pii(self) -> bool:
        return self.pii or any(column.pii for column in self.columns)

    @property
    def is_input(self) -> bool:
        """Its rows come from outside dbt's SQL, so a trace ends here."""
        return self.kind in ("source", "seed")

    @property
    def keeps_history(self) -> bool:
        """A plain rerun adds to it instead of replacing it."""
        return self.kind == "snapshot" or self.materialized == "incremental"

    @property
    def is_microbatch(self) -> bool:
        return self.keeps_history and self.config.get("incremental_strategy") == "microbatch"

    @property
    def only_appends(self) -> bool:
        strategy = self.config.get("incremental_strategy")
        if self.materialized != "incremental" or strategy in _REPLACING_STRATEGIES:
            return False
        return strategy == "append" or not self.unique_key

    @property
    def header(self) -> str:
        """The statements that dbt runs before its SQL, in the same session."""
        hooks = (
            one.get("sql") for one in self.config.get("pre-hook") or () if isinstance(one, Mapping)
        )
        written = [hook for hook in hooks if hook and "{" not in hook]
        return ";\n".join([*written, self.config.get("sql_header") or ""])

    @property
    def has_contract(self) -> bool:
        return bool((self.config.get("contract") or {}).get("enforced"))

    @property
    def unique_key(self) -> tuple[str, ...]:
        return as_names(self.config.get("unique_key"))

    @property
    def rca(self) -> Mapping[str, Any]:
        """The node's `meta.rca` settings."""
        settings = self.meta.get("rca")
        return settings if isinstance(settings, Mapping) else {}

    @property
    def is_auto_held(self) -> bool:
        return self.kind == "source" and str(self.rca.get("quarantine")).lower() == "auto"

    def is_in(self, file: str) -> bool:
        """Whether dbt means its file by this path, which starts at the folder of its package."""
        return self.file == file or (self.file or "").endswith(f"/{self.package}/{file}")


class Macro(Struct, frozen=True, kw_only=True):
    id: str
    file: str
    code: str
    macros: tuple[str, ...] = ()


class Project(Struct, frozen=True, kw_only=True, dict=True):
    """The graph of nodes. It is empty when there is no manifest."""

    name: str = ""
    adapter: str | None = None
    root: Path | None = None
    nodes: Mapping[str, Node] = {}
    macros: Mapping[str, Macro] = {}
    held_then: Mapping[str, tuple[str, ...]] = {}
    """To look back: the rules that sources were read under, in place of today's holds."""

    @cached_property
    def _children(self) -> Mapping[str, Sequence[str]]:
        children: dict[str, list[str]] = {}
        for node in self.nodes.values():
            for parent in node.parents:
                children.setdefault(parent, []).append(node.id)
        return children

    @cached_property
    def macros_by_name(self) -> Mapping[str, Sequence[Macro]]:
        found: dict[str, list[Macro]] = {}
        for macro in self.macros.values():
            found.setdefault(macro.id.rpartition(".")[2], []).append(macro)
        return found

    def label(self, node_id: str) -> str:
        node = self.nodes.get(node_id)
        return node.label if node else label_of(node_id)

    def parents(self, node_id: str) -> Sequence[str]:
        node = self.nodes.get(node_id)
        return [parent for parent in node.parents if parent in self.nodes] if node else ()

    def children(self, node_id: str) -> Sequence[str]:
        return self._children.get(node_id, ())

    def ancestors(self, *node_ids: str) -> list[str]:
        """Everything upstream, nearest first."""
        return _reachable(node_ids, self.parents)

    def descendants(self, *node_ids: str) -> list[str]:
        """Everything downstream, nearest first, tests and exposures included."""
        return _reachable(node_ids, self.children)

    def private_near(self, *node_ids: str) -> list[str]:
        """The nodes with `pii` that share rows with these."""
        marked = [node.id for node in self.nodes.values() if node.has_pii]
        upstream = [*node_ids, *self.ancestors(*node_ids)] if marked else []
        related = {*upstream, *self.descendants(*upstream)}
        return [node_id for node_id in marked if node_id in related]

    def find(self, name: str) -> Node:
        """The node that a user means by `orders`, `source:raw.orders` or a unique id."""
        if name in self.nodes:
            return self.nodes[name]
        named = [node for node in self.nodes.values() if node.holds_data]
        for spell in _SPELLINGS:
            matches = [node for node in named if spell(node).lower() == name.lower()]
            if len(matches) == 1:
                return matches[0]
            if matches:
                choices = ", ".join(sorted(node.id for node in matches))
                raise RcaError(f"{name} is ambiguous. Use one of: {choices}.")
        hint = did_you_mean(name, map(_selector, named))
        raise RcaError(f"The project has no model, seed, snapshot or source named {name}.{hint}")


def label_of(node_id: str) -> str:
    """The name inside a unique id, for when the manifest is not at hand."""
    parts = node_id.split(".")
    if len(parts) < 3:
        return node_id
    return parts[2] if parts[0] == "test" else ".".join(parts[2:])


def as_names(value: object) -> tuple[str, ...]:
    """A setting that takes one column or a list of them."""
    if isinstance(value, str):
        return (value,)
    return tuple(map(str, value)) if isinstance(value, list | tuple) else ()


def unquoted(name: str) -> str:
    """A column's name from a setting, where it may stand in quotes as it does in SQL."""
    name = name.strip()
    quote, inner = name[:1], name[1:-1]
    is_quoted = quote in '"`' and inner and name.endswith(quote)
    return inner.replace(quote * 2, quote) if is_quoted else name


def _selector(node: Node) -> str:
    return f"source:{node.label}" if node.kind == "source" else node.label


# The first that fits any node decides, so a model wins over a source's table of its name.
_SPELLINGS: tuple[Callable[[Node], str], ...] = (
    _selector,
    lambda node: node.label,
    lambda node: f"source:{node.full_name}" if node.kind == "source" else node.full_name,
    lambda node: f"{node.name}_v{node.version}" if node.version else node.label,
    lambda node: node.name if node.is_latest and node.kind != "source" else node.label,
    lambda node: node.name,
)


def _reachable(starts: Iterable[str], step: Callable[[str], Iterable[str]]) -> list[str]:
    found: dict[str, None] = {}
    queue = deque(starts)
    while queue:
        for neighbour in step(queue.popleft()):
            if neighbour not in found:
                found[neighbour] = None
                queue.append(neighbour)
    return list(found)
