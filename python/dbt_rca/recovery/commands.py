"""The command of each step, with the failed run's target, vars and flags."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from dbt_rca.dbt_io.arguments import selector
from dbt_rca.domain.aftermath import FAVOR_STATE, Launch
from dbt_rca.domain.commands import rca_command
from dbt_rca.domain.plan import Choice, Question, Window
from dbt_rca.domain.project import Project
from dbt_rca.recovery.nodes import inputs_of, is_test


class Commands(Struct, frozen=True, dict=True):
    project: Project
    launch: Launch
    job: str
    location: tuple[str, ...] = ()
    """The flags that name the project, the target and the vars."""
    built_here: frozenset[str] = frozenset()
    """The nodes that must be read from this target, and never deferred."""

    def dbt(
        self,
        nodes: Collection[str],
        tests: Collection[str] = (),
        window: Window | None = None,
        *,
        full_refresh: bool = False,
    ) -> list[str]:
        """The arguments after `dbt` that run exactly these nodes and tests."""
        children = (child for node in nodes for child in self.project.children(node))
        implied = {child for child in children if is_test(self.project.nodes[child])}
        # The run's indirect selection may come from a variable or the project, and so still hold.
        unnamed = set() if "--indirect-selection" in self.launch.selection else implied
        argv = ["build", "--select", *map(self.term, [*nodes, *sorted(set(tests) - unnamed)])]
        if unwanted := implied.difference(tests):
            argv += ["--exclude", *map(self.term, sorted(unwanted))]
        if full_refresh or self.launch.full_refresh:
            argv.append("--full-refresh")
        if window:
            argv += ["--event-time-start", f"{window.start:%Y-%m-%dT%H:%M:%S}"]
            argv += ["--event-time-end", f"{window.end:%Y-%m-%dT%H:%M:%S}"]
        return [*argv, *self.location, *self._options(nodes, tests)]

    def resume_from(self, node_id: str) -> str:
        """For the steps that dbt cannot do."""
        name = self._name_of(node_id)
        return rca_command("resume", self.job, "--from", name, "--yes", *self.location)

    def _name_of(self, node_id: str) -> str:
        node = self.project.nodes[node_id]
        return node.label if self._is_unambiguous(node.name) else node.id

    def with_choices(self, question: Question) -> Question:
        """A table that could not be compared has no rows in doubt, and so no narrow choice."""
        table = "--table", self._name_of(question.node)
        narrow = (
            ("--allow-loss", "--only-in-doubt", *table),
            "Take today's values for only these rows",
        )
        keep = ("--keep-rows",), "Keep all rows in doubt as they are"
        whole = ("--allow-loss", *table), "Make the whole table what its SQL gives today"
        choices = (
            Choice(command=rca_command("resume", self.job, *flags, *self.location), effect=effect)
            for flags, effect in ((narrow, keep, whole) if question.rows else (keep, whole))
        )
        return replace(question, choices=tuple(choices))

    def term(self, node_id: str) -> str:
        """The bare name, unless dbt would also read it as a folder, a package or another node."""
        node = self.project.nodes[node_id]
        if self._is_unambiguous(node.name):
            return node.name
        file = (node.file or "").rpartition("/")[2]
        is_plain = file.replace(".", "_").isidentifier()
        return f"{selector(node)},file:{file}" if is_plain else selector(node)

    def _options(self, nodes: Collection[str], tests: Collection[str]) -> list[str]:
        """With --favor-state, a step would not see what an earlier one has built."""
        read = {one for node in (*nodes, *tests) for one in inputs_of(self.project, node)}
        reads_own = not self.built_here.isdisjoint(read.difference(nodes))
        # Leaving the flag out would not undo DBT_FAVOR_STATE.
        favor = "--no-favor-state" if reads_own else FAVOR_STATE
        return [favor if word == FAVOR_STATE else word for word in self.launch.options]

    def _is_unambiguous(self, name: str) -> bool:
        return name.isidentifier() and self._matches[name] == 1

    @cached_property
    def _matches(self) -> Counter[str]:
        nodes = (node for node in self.project.nodes.values() if node.kind != "source")
        return Counter(word for node in nodes for word in {node.name, *node.fqn[:2]})
