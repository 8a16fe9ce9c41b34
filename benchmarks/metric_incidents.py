"""F1 of the segments that `why` finds in labelled incidents of a video service.

python -m benchmarks.metric_incidents FOLDER [--half odd|even]

FOLDER holds minutes.csv.gz and labels.jsonl, reshaped from `data/RS` of shaido987/riskloc.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import dbt_rca
from support.projects import DbtProject

DIMENSIONS = ("cdn", "bitrate", "p2p", "device", "isp", "platform", "gameid")
METRIC = "1.0 * sum(stalled) / sum(viewers)"
SOURCE = "sources: [{name: raw, schema: '{{ target.schema }}', tables: [{name: minutes}]}]"


def loaded(root, folder):
    project = DbtProject.create(root, "duckdb")
    project.write({"models/sources.yml": SOURCE})
    texts = ", ".join(f"{name}: 'varchar'" for name in DIMENSIONS)
    path = str(folder / "minutes.csv.gz").replace("'", "''")
    project.db.execute(
        f"create table {{schema}}.minutes as from read_csv('{path}', types = {{{texts}}})"
    )
    project.dbt("parse", exits=0)
    return project


def segments_of(project, incident):
    counts = ", ".join(f"count({name}) as {name}" for name in DIMENSIONS)
    (filled,) = project.db.execute(
        f"select {counts} from {{schema}}.minutes where incident = {incident}"
    )
    answer = dbt_rca.why(
        "source:raw.minutes",
        METRIC,
        where=f"incident = {incident} and minute = 0",
        against=f"incident = {incident} and minute < 0",
        by=[name for name in DIMENSIONS if filled[name]],
        project_dir=project.root,
    )
    return [dict(segment.values) for segment in answer.segments]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=["even", "odd"], help="by the incident's number")
    parser.add_argument("--misses", action="store_true", help="print each miss with its label")
    options = parser.parse_args()
    lines = (options.folder / "labels.jsonl").read_text(encoding="utf-8").splitlines()
    labels = {row["incident"]: row["segments"] for row in map(json.loads, lines)}
    labels = {n: own for n, own in labels.items() if options.half != ("odd", "even")[n % 2]}
    hits = answered = 0
    with tempfile.TemporaryDirectory() as scratch:
        project = loaded(Path(scratch), options.folder)
        os.environ.update(project.env)
        for incident, labelled in labels.items():
            found = segments_of(project, incident)
            hits += sum(segment in labelled for segment in found)
            answered += len(found)
            if options.misses and found != labelled:
                print(f"{incident}: answered {found}, labelled {labelled}")
    labelled = sum(map(len, labels.values()))
    print(f"{len(labels)} incidents: {hits} hits, {answered} answered, {labelled} labelled")
    print(f"F1 {2 * hits / (answered + labelled):.2f}")


if __name__ == "__main__":
    main()
