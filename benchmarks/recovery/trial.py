"""One incident, mended and then recovered in each way. Its twin lived the nights without it."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from benchmarks.incidents.records import Incident
from benchmarks.incidents.stage import Bench, Stage
from benchmarks.incidents.tables import landing_time, midnight
from benchmarks.incidents.warm_dbt import NotAsPlanned
from dbt_rca.dbt_io.manifest import load_project
from dbt_rca.domain.project import Project
from dbt_rca.recovery.nodes import buildable, with_descendants
from support import warm

Tables = dict[str, Counter[str] | None]
BY_DBT = {"dbt retry": ("retry",), "dbt build --full-refresh": ("build", "--full-refresh")}
RESUME = "dbt-rca resume --yes"
# The sources of incremental models lose their first day, which the models then hold alone.
_RETENTION = {
    "shop": [f"raw_page_views where landed_at <= timestamp '{landing_time(0)}'"],
    "billing": [
        f"helpdesk_tickets where updated_at < timestamp '{midnight(1)}'",
        f"app_meter_readings where read_at < timestamp '{midnight(1)}'",
    ],
}


@dataclass(frozen=True)
class Trial:
    outcomes: Mapping[str, str]
    """By way of recovering."""
    wrong: list[str]
    """What differs from the twin after the resume."""
    needless: list[str]
    """What it rebuilt although the fault had not touched it."""
    written: int
    nodes: int
    output: str


def try_out(bench: Bench, incident: Incident, *, explain_first: bool) -> Trial:
    failed, twin = _prepared(bench, incident, False), _prepared(bench, incident, True)
    project = load_project(twin.project.root / "target" / "manifest.json")
    _purge(twin)
    wanted, outcomes = _tables(twin, project), {}

    for name, arguments in BY_DBT.items():
        stage = failed.copy(bench.work / "trial")
        try:
            before = _mended(stage, project)
            stage.project.dbt(*arguments)
            outcomes[name] = _outcome(before, _tables(stage, project), wanted)
        finally:
            stage.drop()

    stage = failed.copy(bench.work / "trial")
    try:
        results = stage.project.artifact("run_results.json")["results"]
        if explain_first:
            _purge(stage)
            warm.rca(stage.project, "explain")
        before = _mended(stage, project)
        done = warm.rca(stage.project, "resume", "--yes", "--format", "json")
        after = _tables(stage, project)
    finally:
        stage.drop()

    plan = json.loads(done.stdout or "{}")
    outcomes[RESUME] = _outcome(before, after, wanted)
    if done.exit_code and outcomes[RESUME] != "harmed":
        outcomes[RESUME] = "asked" if plan.get("questions") else "left wrong"
    resumed = plan.get("resumed") or {}
    origins = (project.find(name).id for fault in incident.faults for name in fault.origin)
    unbuilt = (one["unique_id"] for one in results if one["status"] in ("error", "skipped"))
    touched = with_descendants(project, [*origins, *unbuilt, *_differing(before, wanted)])
    built = set(resumed.get("built", ()))
    repaired = {one["node"] for one in resumed.get("repairs", ()) if one["method"] != "none"}
    return Trial(
        outcomes=outcomes,
        wrong=sorted(map(project.label, _differing(after, wanted))),
        needless=sorted(map(project.label, built - touched)),
        written=len(built | repaired),
        nodes=len(wanted),
        output=done.stderr + done.stdout,
    )


def _outcome(before: Tables, after: Tables, wanted: Tables) -> str:
    """A row is sound if the twin has it too."""
    none = Counter[str]()
    for node, rows in wanted.items():
        if ((before[node] or none) & (rows or none)) - (after[node] or none):
            return "harmed"
    return "left wrong" if _differing(after, wanted) else "mended"


def _mended(stage: Stage, project: Project) -> Tables:
    stage.mend()
    _purge(stage)
    return _tables(stage, project)


def _purge(stage: Stage) -> None:
    for rows in _RETENTION[stage.incident.project]:
        stage.project.db.execute(f"delete from {{schema}}.{rows}")


def _prepared(bench: Bench, incident: Incident, mended: bool) -> Stage:
    folder = bench.work / (f"{incident.name}.mended" if mended else incident.name)
    try:
        return Stage.open(folder) if folder.exists() else bench.prepare(incident, mended)
    except NotAsPlanned:
        # Some faults need no mend, such as late rows. Their twin is rebuilt before the purge.
        stage = Stage.open(folder)
        if not (mended and stage.dbt("build", "--full-refresh")):
            raise
        return stage


def _tables(stage: Stage, project: Project) -> Tables:
    """Each model, seed and snapshot as a multiset of rows. None where it cannot be read."""
    found: Tables = {}
    connection = stage.project.db.connect()
    for node in buildable(project, project.nodes):
        cursor = connection.cursor()
        try:
            cursor.execute(
                f"select * from {stage.project.db.schema}.{project.nodes[node].identifier}"
            )
            found[node] = Counter(repr([*map(_rounded, row)]) for row in cursor.fetchall())
        except Exception:  # Each engine has its own error for a missing table or a broken view.
            found[node] = None
    connection.close()
    return found


def _rounded(value: object) -> object:
    return round(value, 6) if isinstance(value, float) else value


def _differing(actual: Tables, wanted: Tables) -> list[str]:
    return [node for node, rows in wanted.items() if actual[node] != rows]
