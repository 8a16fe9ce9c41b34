"""The sentences of a plan."""

from collections.abc import Iterable, Sequence

from dbt_rca.domain.aftermath import FAVOR_STATE
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.plan import Action, Step, Window
from dbt_rca.domain.run import Outcome
from dbt_rca.domain.wording import counted, listed, utc
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.nodes import (
    buildable,
    inputs_of,
    with_ancestors,
    with_descendants,
)
from dbt_rca.recovery.restart import rerun_risk

NOTHING_LEFT = "No failed run has left anything behind."


def for_step(debts: Debts, action: Action, nodes: Sequence[str], window: Window | None) -> str:
    name = debts.project.label(nodes[0])
    if action is Action.CLEAR:
        return f"The failed run left the temporary table of {name}, which can block the next one."
    if action is Action.TEST:
        return f"Run {counted(len(nodes), 'test')} on what the failure affected."
    why = " ".join(
        _names(debts, some).join(why.rsplit("{}", 1)) for why, some in _by_reason(debts, nodes)
    )
    if action is Action.REFRESH:
        asked = debts.launch.full_refresh
        how = "The failed run asked for a full refresh" if asked else "No patch can put it right"
        if _is_copied_before_a_refresh(debts, nodes[0]):
            return f"{why} {how}, so the table is copied and rebuilt."
        return (
            f"{why} {how}, so the table is rebuilt."
            " No private copy can be kept here, so undo will not help."
        )
    if action is Action.REPAIR:
        return f"{why} The table is copied, and only the rows that the fault made are changed."
    pinned = f" Its batches are pinned: {utc(window.start)} to {utc(window.end)}." if window else ""
    return why + pinned


def to_fix(debts: Debts) -> list[Incident]:
    """The faults that no rerun cures, and that are not known to be mended."""
    return [
        incident
        for incident in debts.incidents
        if incident.severity == "error" or _repairs_behind(debts, incident)
        if not incident.transient and incident.cause.needs_a_mend
        if not _was_mended(debts, incident)
    ]


def fix_first(debts: Debts) -> tuple[str, ...]:
    faults = sorted(to_fix(debts), key=lambda one: one.severity != "error")
    return tuple(dict.fromkeys(_advice(debts, one) for one in faults))


def against_rerun(debts: Debts) -> str | None:
    """Why running the failed command again would not put everything right."""
    if behind := debts.shifted & debts.to_repair:
        return f"A rerun would not carry a hold or a release into {_names(debts, behind)}."
    if doubled := debts.uncertain & debts.to_repair:
        return f"A rerun could write to {_names(debts, doubled)} a second time."
    unwritten = debts.mistaken - debts.survey.drifted - debts.aftermath.suspects
    if kept := (debts.to_repair & debts.affected) - debts.having(Outcome.SKIPPED) - unwritten:
        return f"A rerun would keep whatever is wrong in {_names(debts, kept)}."
    if blocked := debts.survey.leftovers:
        return f"A rerun could trip over the temporary table of {_names(debts, blocked)}."
    reached = debts.aftermath.scope | debts.survey.selected
    if beyond := debts.to_build - reached:
        return f"The failed command does not rebuild {_names(debts, beyond)}."
    return rerun_risk(debts)


def for_rerun(debts: Debts, has_steps: bool) -> str:
    if has_steps:
        return "Running the failed command again works too, though it may rebuild more."
    if not debts.aftermath.has_failed:
        return NOTHING_LEFT
    return "Later runs or edits have outdated the failure, and nothing of it is left."


def warnings(debts: Debts, left_out: set[str]) -> tuple[str, ...]:
    found = []
    if wrong := left_out & (debts.affected | debts.to_repair):
        found.append(f"Starting there leaves bad data in {_names(debts, wrong, limit=20)}.")
    if behind := left_out - wrong:
        found.append(f"Starting there leaves {_names(debts, behind, limit=20)} unbuilt.")
    said_wrong = (node for incident in debts.incidents for node in incident.impact.wrong)
    selected = debts.aftermath.scope | debts.survey.selected
    beyond = buildable(debts.project, said_wrong) - debts.to_build - selected
    # Only a command that builds holds the plan to its selection.
    if debts.launch.builds and (beyond := beyond - debts.survey.missing):
        found.append(
            f"The failed run did not select {_names(debts, beyond)}, so the plan does not either."
            " Another job may have built bad data there."
        )
    if not debts.launch.is_known:
        found.append(
            "dbt did not record the failed run's arguments. Pass its --target and --vars again."
        )
    return tuple(found)


def unfavored(debts: Debts, steps: Sequence[Step]) -> tuple[str, ...]:
    """A step that needs this target's tables cannot also prefer the state's to others here."""
    plain = (node for step in steps if FAVOR_STATE not in step.command for node in step.nodes)
    read = buildable(debts.project, (one for n in plain for one in inputs_of(debts.project, n)))
    shadows = read - debts.built_here - debts.survey.missing
    if not (debts.launch.favors_state and shadows):
        return ()
    return (
        f"The plan reads {_names(debts, shadows)} from this target, since {FAVOR_STATE} would"
        " also hide what the plan builds. Drop or rebuild whatever is outdated there first.",
    )


def _is_copied_before_a_refresh(debts: Debts, node: str) -> bool:
    from dbt_rca.warehouse.engines import engine_for  # A green run does not pay for sqlglot.

    engine = engine_for(debts.project.adapter or "")
    return engine.can_write and engine.copy_outlasts_a_refresh(debts.project.nodes[node].config)


def _by_reason(debts: Debts, nodes: Sequence[str]) -> Iterable[tuple[str, list[str]]]:
    groups: dict[str, list[str]] = {}
    for node in nodes:
        groups.setdefault(_reason(debts, node), []).append(node)
    return groups.items()


def _reason(debts: Debts, node: str) -> str:
    """A sentence, with `{}` for the nodes that it is true of."""
    if node in debts.origins:
        return debts.origins[node]
    if node in debts.uncertain:
        return "The last write to {} may have committed."
    if node in debts.having(Outcome.UNKNOWN):
        return "{} did not finish."
    if node in debts.failures:
        return "{} failed before the latest edit." if node in debts.survey.changed else "{} failed."
    if node in debts.unbuilt and node not in debts.to_repair:
        return "The run never reached {}." if node in debts.unreached else "dbt skipped {}."
    if node in debts.affected:
        origins = debts.origins.keys() & debts.project.ancestors(node)
        return f"Data from {_names(debts, origins, limit=2)} went into {{}}."
    if node in debts.aftermath.owed:
        return "An unfinished resume left {} behind."
    if node in debts.survey.missing:
        return "The warehouse lacks {}."
    if node in debts.to_build:
        return "What is rebuilt goes into {}."
    return "The failed hook needs a run of {}."


def _advice(debts: Debts, incident: Incident) -> str:
    advice = f"{incident.statement}. {incident.next_step}".strip()
    if incident.cause.is_in_a_hook:
        return f"{advice} If you mended it in the warehouse, resume: only a run can show that."
    if incident.severity == "error":
        return advice
    repaired = _names(debts, _repairs_behind(debts, incident))
    return f"{advice} It is only a warning, but the repair of {repaired} reads that data."


def _repairs_behind(debts: Debts, incident: Incident) -> set[str]:
    """A repair writes what its inputs hold now into a table that may have been spared it."""
    project = debts.project
    tested = (parent for symptom in incident.symptoms for parent in project.parents(symptom))
    places = [incident.origin.node] if incident.origin.node else tested
    return debts.to_repair & with_descendants(project, places)


def _was_mended(debts: Debts, incident: Incident) -> bool:
    """Whether the sources were mended, or code on their way to its symptoms has changed since."""
    edited = debts.survey.changed & with_ancestors(debts.project, incident.symptoms)
    return bool(edited) or incident.id in debts.survey.mended or _was_removed(debts, incident)


def _was_removed(debts: Debts, incident: Incident) -> bool:
    """The hook, test or model that failed is gone. A test with other arguments is another test."""
    failed = debts.aftermath.open_symptoms.intersection(incident.symptoms)
    removed = debts.aftermath.fingerprints.keys() - debts.project.nodes.keys()
    return bool(failed) and failed <= removed


def _names(debts: Debts, nodes: Iterable[str], limit: int = 3) -> str:
    return listed(sorted(map(debts.project.label, nodes)), limit)
