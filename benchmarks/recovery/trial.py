"""One incident, mended and then recovered twice: by `dbt retry`, and by `dbt-rca resume`."""

import json
from collections import Counter
from dataclasses import dataclass

from benchmarks.incidents.records import Incident
from benchmarks.incidents.stage import Bench, Stage
from benchmarks.incidents.warm_dbt import NotAsPlanned
from dbt_rca.dbt_io.manifest import load_project
from dbt_rca.domain.project import Project
from dbt_rca.recovery.nodes import buildable, with_descendants
from support import warm

Tables = dict[str, Counter[str] | None]


@dataclass(frozen=True)
class Trial:
    retry_restores: bool
    exit_code: int
    wrong: list[str]
    """What differs from the clean rebuild after the resume."""
    needless: list[str]
    """What was rebuilt although the fault had not touched it."""
    rebuilt: int
    repaired: int
    nodes: int
    output: str

    @property
    def restores(self) -> bool:
        return self.exit_code == 0 and not self.wrong


def try_out(bench: Bench, incident: Incident, *, explain_first: bool) -> Trial:
    failed, clean = _prepared(bench, incident, False), _prepared(bench, incident, True)
    project = load_project(clean.project.root / "target" / "manifest.json")
    wanted = _tables(clean, project)

    stage = failed.copy(bench.work / "trial")
    try:
        stage.mend()
        at_first = _differing(_tables(stage, project), wanted)
        stage.project.dbt("retry")
        retry_restores = not _differing(_tables(stage, project), wanted)
    finally:
        stage.drop()

    stage = failed.copy(bench.work / "trial")
    try:
        results = stage.project.artifact("run_results.json")["results"]
        if explain_first:
            warm.rca(stage.project, "explain")
        stage.mend()
        done = warm.rca(stage.project, "resume", "--yes", "--format", "json")
        resumed = json.loads(done.stdout or "{}").get("resumed") or {}
        wrong = _differing(_tables(stage, project), wanted)
    finally:
        stage.drop()

    origins = (project.find(name).id for fault in incident.faults for name in fault.origin)
    unbuilt = (one["unique_id"] for one in results if one["status"] in ("error", "skipped"))
    touched = with_descendants(project, [*origins, *unbuilt, *at_first])
    built = resumed.get("built", [])
    return Trial(
        retry_restores=retry_restores,
        exit_code=done.exit_code,
        wrong=sorted(map(project.label, wrong)),
        needless=sorted(map(project.label, set(built) - touched)),
        rebuilt=len(built),
        repaired=sum(repair["method"] != "none" for repair in resumed.get("repairs", ())),
        nodes=len(wanted),
        output=done.stderr + done.stdout,
    )


def _prepared(bench: Bench, incident: Incident, mended: bool) -> Stage:
    folder = bench.work / (f"{incident.name}.mended" if mended else incident.name)
    try:
        return Stage.open(folder) if folder.exists() else bench.prepare(incident, mended)
    except NotAsPlanned:
        # Some faults need no mend, such as late rows. Only a full refresh is then clean.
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
