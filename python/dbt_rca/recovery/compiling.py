"""The project's SQL for a plan and its resume, compiled as seldom as is safe."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from dbt_rca.dbt_io.compiler import DbtCompiler
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.run import Location

_ASKING = ("macro.dbt.run_query", "macro.dbt.statement")


@dataclass
class PlanCompiler:
    project: Project
    location: Location
    deferral: Mapping[str, object]
    release: Callable[[], None] = lambda: None
    """Frees a DuckDB file for dbt."""
    _known: dict[tuple[str, bool], str | None] = field(default_factory=dict)

    def compile(self, node_ids: Sequence[str], *, full_refresh: bool) -> Mapping[str, str]:
        if new := [one for one in node_ids if (one, full_refresh) not in self._known]:
            dbt = DbtCompiler(self.location, self.project, release=self.release, args=self.deferral)
            compiled = dbt.compile(new, full_refresh=full_refresh)
            self._known |= {(one, full_refresh): compiled.get(one) for one in new}
        return {one: sql for one in node_ids if (sql := self._known[one, full_refresh])}

    def compile_at(self, commit: str, node_ids: Sequence[str]) -> Mapping[str, str]:
        return {}

    def forget_what_tables_decide(self) -> None:
        """After a write. Under --defer, a table built since then is read in this target."""
        nodes = self.project.nodes
        self._known = {
            case: sql
            for case, sql in self._known.items()
            if sql and not (self.deferral.get("defer") or self._asks_the_warehouse(nodes[case[0]]))
        }

    def _asks_the_warehouse(self, node: Node) -> bool:
        pending, seen = list(node.macros), set[str]()
        while pending:
            if (name := pending.pop()) not in seen and name in self.project.macros:
                seen.add(name)
                pending += self.project.macros[name].macros
        own = (self.project.macros[n].code for n in seen if not n.startswith("macro.dbt"))
        return not seen.isdisjoint(_ASKING) or any(
            "adapter.get_" in c for c in (node.raw_code, *own)
        )
