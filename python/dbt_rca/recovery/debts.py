"""Works out which nodes a failure has left wrong or behind, and why. It reads no warehouse."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

from msgspec import Struct

from dbt_rca.domain.aftermath import Aftermath, Launch
from dbt_rca.domain.causes import Category, Confidence
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.plan import Question, RowCounts
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import Outcome
from dbt_rca.recovery.nodes import (
    buildable,
    inputs_of,
    is_test,
    restart_risk,
    with_ancestors,
    with_descendants,
)
from dbt_rca.recovery.refusals import wrote_nothing

_NOT_ABOUT_ROWS = (Category.INFRASTRUCTURE, Category.CONFIGURATION, Category.DEPENDENCY)


def _is_about_rows(incident: Incident) -> bool:
    """A seed's or a snapshot's setting makes wrong rows, unlike one that stops a statement."""
    made_rows = incident.category is Category.CONFIGURATION and bool(incident.path)
    return made_rows or incident.category not in _NOT_ABOUT_ROWS


class Survey(Struct, frozen=True, kw_only=True):
    """What the project and the warehouse look like now. Empty when nobody has looked."""

    selected: frozenset[str] = frozenset()
    """What the failed command would select."""
    changed: frozenset[str] = frozenset()
    missing: frozenset[str] = frozenset()
    drifted: frozenset[str] = frozenset()
    """Tables that no longer hold what their SQL gives."""
    leftovers: frozenset[str] = frozenset()
    """Nodes whose temporary table is still there."""
    mended: frozenset[str] = frozenset()
    """Incidents whose fault is no longer in the sources."""
    unchecked: frozenset[str] = frozenset()
    """Incidents of which nothing shows whether they were mended."""
    corrected: frozenset[str] = frozenset()
    """Inputs, other than an origin, in which the rows at fault were changed or removed."""
    mended_elsewhere: frozenset[str] = frozenset()
    """Failures whose mend is not at the origin that the diagnosis named."""
    intact: frozenset[str] = frozenset()
    """Tables that keep history, and in which a repair would change nothing."""
    idle: frozenset[str] = frozenset()
    """Those of them that need no run either."""
    reshaped: frozenset[str] = frozenset()
    """Incremental models whose new columns or types take a full refresh."""
    rows: Mapping[str, RowCounts] = {}
    questions: tuple[Question, ...] = ()


class Debts(Struct, frozen=True, dict=True):
    project: Project
    aftermath: Aftermath
    launch: Launch
    survey: Survey = Survey()

    def having(self, *outcomes: Outcome) -> set[str]:
        found = (one.node for one in self.aftermath.problems if one.outcome in outcomes)
        return {node for node in found if node in self.project.nodes}

    @cached_property
    def failures(self) -> set[str]:
        return self.having(Outcome.FAILED, Outcome.ERRORED, Outcome.UNKNOWN)

    @cached_property
    def data_failures(self) -> set[str]:
        """Those that other rows upstream could cure."""
        if self.launch.reads_a_sample:
            return set()
        return {
            node
            for node in self.having(Outcome.FAILED, Outcome.ERRORED)
            if not self._all_about(
                node, lambda one: one.cause.is_blind_to_rows or not _is_about_rows(one)
            )
        }

    @cached_property
    def mistaken(self) -> set[str]:
        """What could not run for a mistake in the code or in a hook, whatever the rows."""
        return {
            node
            for node in self.having(Outcome.ERRORED)
            if self._all_about(node, lambda one: one.cause.is_a_mistake or one.cause.is_in_a_hook)
        }

    @cached_property
    def incidents(self) -> list[Incident]:
        """Those that no later run has got past."""
        open_symptoms = self.aftermath.open_symptoms
        return [
            incident
            for incident in self.aftermath.incidents
            if open_symptoms.intersection(incident.symptoms)
            or (self.aftermath.unfinished and not incident.symptoms)
        ]

    @cached_property
    def unreached(self) -> set[str]:
        if not self.aftermath.unfinished:
            return set()
        return set(self.survey.selected - self.aftermath.done - self.failures)

    @cached_property
    def unbuilt(self) -> set[str]:
        pending = self.failures | self.having(Outcome.SKIPPED) | self.unreached
        return buildable(self.project, pending)

    @cached_property
    def origins(self) -> Mapping[str, str]:
        """Where bad or outdated data starts, each with a sentence about `{}` that says why."""
        origins = dict(self._known_origins)
        explained = with_descendants(self.project, origins)
        for test in sorted(self.having(Outcome.FAILED) - explained):
            if self.project.nodes[test].kind == "test":
                origins |= dict.fromkeys(self.project.parents(test), "A test of {} failed.")
        return origins

    @cached_property
    def implicated(self) -> set[str]:
        """What is affected whatever a comparison would show."""
        return with_descendants(self.project, self._known_origins)

    @cached_property
    def _known_origins(self) -> Mapping[str, str]:
        found = dict.fromkeys(
            self.survey.drifted, "The stored rows of {} differ from what the SQL gives."
        )
        for node in self.survey.changed & with_ancestors(self.project, self.failures):
            found[node] = "The code of {} was edited since the failure."
        found |= dict.fromkeys(self.survey.corrected, "The rows at fault were changed in {}.")
        for incident in self.incidents:
            if self._names_its_origin(incident):
                found |= dict.fromkeys(incident.began_in, "The fault began in {}.")
        for shift in self.aftermath.shifts:
            found[shift.source] = "Rows of {} were " + (
                "released." if shift.is_release else "held."
            )
        nodes = self.project.nodes
        return {
            node: why
            for node, why in sorted(found.items())
            if node in nodes and nodes[node].holds_data
            if node not in self.unbuilt or node in self.survey.drifted
        }

    @cached_property
    def affected(self) -> set[str]:
        """What was built from bad data, or may have been."""
        return self._in_scope(with_descendants(self.project, self.origins))

    @cached_property
    def to_build(self) -> set[str]:
        behind = self._in_scope(with_descendants(self.project, self.unbuilt))
        nodes = (self.affected | self._owed | behind) - self.survey.idle
        if "--defer" not in self.launch.options:
            tested = {one for one in self.failures if is_test(self.project.nodes[one])}
            nodes |= self.survey.missing.intersection(self.project.ancestors(*nodes, *tested))
        return nodes | set(self._views_on(nodes))

    @cached_property
    def built_here(self) -> frozenset[str]:
        """What the failed run or the plan builds in this target."""
        return self.aftermath.scope | self.survey.selected | self.to_build

    @cached_property
    def uncertain(self) -> set[str]:
        """Where a second run could repeat a write that did commit."""
        nodes = self.aftermath.uncertain | self.having(Outcome.UNKNOWN)
        if self.aftermath.killed:
            waiting = self.project.descendants(*self.unbuilt)
            nodes |= self.unreached.difference(waiting)
        errored = self.having(Outcome.ERRORED)
        nodes |= {one for one in errored if not wrote_nothing(self.project, one, self.incidents)}
        return {
            one for one in self._keeping_history(nodes) if restart_risk(self.project.nodes[one])
        }

    @cached_property
    def to_repair(self) -> set[str]:
        if self.launch.reads_a_sample:
            return set()
        choked = self.having(Outcome.ERRORED) & self.data_failures
        nodes = self.affected | self.uncertain | self._owed | choked
        spared = self.survey.missing | self.survey.intact
        return (self._keeping_history(nodes) & self.to_build) - spared

    @cached_property
    def shifted(self) -> set[str]:
        """What lies below a hold or a release. No selection limits it, as none limits a hold."""
        below = self.project.descendants(*(one.source for one in self.aftermath.shifts))
        return buildable(self.project, below) - self.survey.missing

    @cached_property
    def exposed(self) -> set[str]:
        return self.exposed_to_faults | self._keeping_history(self.shifted)

    @cached_property
    def exposed_to_faults(self) -> set[str]:
        """Tables that keep history, and were written from data that a fault may have reached."""
        if all(incident.severity != "error" for incident in self.aftermath.incidents):
            return set()
        unexplained = with_ancestors(self.project, self._unexplained & self.data_failures)
        below = self.affected | with_descendants(self.project, unexplained)
        unwritten = (self.having(Outcome.SKIPPED) | self.mistaken) - self.aftermath.done
        return self._keeping_history((below - unwritten) | self.aftermath.suspects)

    @cached_property
    def traced(self) -> set[str]:
        """The tables that a fault's footprint lies in."""
        return self._in_scope(node for one in self.aftermath.footprints for node in one.tables)

    @cached_property
    def _unexplained(self) -> set[str]:
        symptoms = (self.failures | self.having(Outcome.WARNED)) - self.having(Outcome.UNKNOWN)
        explained = (incident.symptoms for incident in self.incidents if self._is_trusted(incident))
        return symptoms.difference(*explained) | self.survey.mended_elsewhere

    @cached_property
    def doubts(self) -> set[str]:
        """What only a comparison with its SQL can clear, since the diagnosis may be incomplete."""
        trusted = [incident for incident in self.incidents if self._is_trusted(incident)]
        # A test of two tables can be mended on either side.
        sides = {
            side for test in self.having(Outcome.FAILED) for side in self.project.parents(test)
        }
        explained = with_descendants(self.project, (n for one in trusted for n in one.began_in))
        upstream = with_ancestors(self.project, self._unexplained | (sides - explained))
        # Code that never ran made no rows. Its tables would differ only by what is not loaded yet.
        edited = self.survey.changed - with_descendants(self.project, self.mistaken)
        nodes = with_descendants(self.project, upstream | edited)
        return self._in_scope(nodes | self.aftermath.suspects) | self.traced

    @cached_property
    def tests(self) -> set[str]:
        """The tests that did not pass or did not run, and those of whatever is to be built."""
        pending = {one.node for one in self.aftermath.problems} | self.unreached
        touched = {child for node in self.to_build for child in self.project.children(node)}
        # A failed test that was given other arguments has a new id.
        if pending - self.project.nodes.keys():
            touched |= self.survey.changed
        if self.launch.runs_tests:
            touched &= self.aftermath.scope | self.survey.selected
        touched.update(*(self.project.children(one.source) for one in self.aftermath.shifts))
        nodes = (self.project.nodes[one] for one in pending | touched if one in self.project.nodes)
        absent = self.survey.missing - self.to_build
        return {
            node.id
            for node in nodes
            if is_test(node)
            and (node.id in pending or not absent & inputs_of(self.project, node.id))
        }

    @cached_property
    def _owed(self) -> set[str]:
        owed = buildable(self.project, self.aftermath.owed)
        return owed | self._in_scope(self.project.descendants(*owed))

    def _names_its_origin(self, incident: Incident) -> bool:
        is_guess = incident.confidence is Confidence.UNKNOWN
        return incident.severity == "error" and not is_guess

    def _is_trusted(self, incident: Incident) -> bool:
        if incident.transient or not _is_about_rows(incident):
            return True
        if incident.severity == "warning" or incident.cause.is_an_echo:
            return False
        if incident.cause.is_blind_to_rows or incident.cause.is_in_a_hook:
            return True
        origin = self.project.nodes.get(incident.origin.node or "")
        if origin is None or incident.confidence is not Confidence.PROVEN:
            return False
        # After a source is mended, the tables built from it look like the origin.
        return origin.is_input or not self.aftermath.diagnosed_late

    def _all_about(self, node: str, fits: Callable[[Incident], bool]) -> bool:
        its = [incident for incident in self.incidents if node in incident.symptoms]
        return bool(its) and all(map(fits, its))

    def _keeping_history(self, nodes: Iterable[str]) -> set[str]:
        return {n for n in buildable(self.project, nodes) if self.project.nodes[n].keeps_history}

    def _in_scope(self, nodes: Iterable[str]) -> set[str]:
        """Beyond the failed command's selection, only what leads to a failure is touched."""
        found = buildable(self.project, nodes)
        leading = with_ancestors(self.project, self.failures)
        if self.launch.builds:
            return found & (self.aftermath.scope | self.survey.selected | leading | self.shifted)
        return found - (self.survey.missing - leading)

    def _views_on(self, nodes: set[str]) -> Iterator[str]:
        """Views that the engine drops along with a replaced table."""
        from dbt_rca.warehouse.engines import engine_for  # A green run does not pay for sqlglot.

        if not engine_for(self.project.adapter or "").drops_dependent_views:
            return
        replaced = nodes - self._keeping_history(nodes)
        views = [
            one
            for one in self.project.descendants(*replaced)
            if self.project.nodes[one].materialized in ("view", "materialized_view")
            if one not in self.survey.missing
        ]
        while more := {v for v in views if replaced & inputs_of(self.project, v)} - replaced:
            replaced |= more
            yield from more
