"""python -m benchmarks.recovery WORK [INCIDENT...]"""

from fnmatch import fnmatch
from pathlib import Path

import click

from benchmarks.incidents.catalog import TOPICS
from benchmarks.incidents.stage import Bench
from benchmarks.recovery.tally import print_tally
from benchmarks.recovery.trial import RESUME, Trial, try_out
from support.engines import ENGINES


@click.command()
@click.argument("work", type=click.Path(path_type=Path, resolve_path=True))
@click.argument("names", nargs=-1)
@click.option("--engine", type=click.Choice(ENGINES), default="duckdb", show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--explain-first", is_flag=True, help="Diagnose before the cause is mended.")
def main(work: Path, names: tuple[str, ...], engine: str, seed: int, explain_first: bool) -> None:
    """NAMES are incidents, patterns such as 'snapshot-*', or topics. The default is all."""
    bench = Bench(work, engine, seed)
    trials: list[Trial] = []
    for topic, incidents in TOPICS.items():
        for incident in incidents:
            if any(name == topic or fnmatch(incident.name, name) for name in names or "*"):
                trials.append(trial := try_out(bench, incident, explain_first=explain_first))
                (work / f"{incident.name}.log").write_text(trial.output, encoding="utf-8")
                found = f"{dict(trial.outcomes)}, wrong {trial.wrong}, needless {trial.needless}"
                click.echo(f"{incident.name}: {found}, wrote {trial.written} of {trial.nodes}")
    print_tally([trial.outcomes for trial in trials])
    written, nodes = sum(t.written for t in trials), sum(t.nodes for t in trials)
    needless = sum(bool(trial.needless) for trial in trials)
    click.echo(
        f"\n`{RESUME}` wrote {written} of {nodes} nodes, needlessly in {needless} incidents."
    )


if __name__ == "__main__":
    main()
