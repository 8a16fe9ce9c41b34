"""Diagnoses the red builds of random projects, whose origin is known by construction.

SEEDS are numbers or ranges, as in `0-999` or `17 40-49`. It exits 1 if any is wrongly proven.
"""

import sys
import time
from collections import Counter, defaultdict

import click

from support.mutants.cases import Case, red_build
from support.mutants.oracle import score

COLUMNS = ("builds", "right", "right and proven", "wrongly proven")


def _seeds(_context: click.Context, _parameter: click.Parameter, words: list[str]) -> list[int]:
    ends = [word.split("-") for word in words or ["0-999"]]
    if not all(len(pair) <= 2 and all(map(str.isdecimal, pair)) for pair in ends):
        raise click.BadParameter("Give numbers or ranges, as in 17 or 0-999.")
    return [seed for pair in ends for seed in range(int(pair[0]), int(pair[-1]) + 1)]


@click.command(help=__doc__)
@click.argument("seeds", nargs=-1, callback=_seeds)
@click.option("--show", is_flag=True, help="Print each project, its fault and the answer.")
@click.option("--misses", is_flag=True, help="Also list the seeds that are not right and proven.")
def main(seeds: list[int], show: bool, misses: bool) -> None:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    building = diagnosing = 0.0
    for seed in seeds:
        started = time.process_time()
        case = red_build(seed)
        built = time.process_time()
        diagnosis = case.diagnosis()
        building += built - started
        diagnosing += time.process_time() - built
        result = score(case.truths, diagnosis.incidents)
        counts = (True, result.right, result.proven, bool(result.wrongly_proven))
        totals[case.kind].update(dict(zip(COLUMNS, map(int, counts), strict=True)))
        if show:
            _show(case, diagnosis)
        if result.wrongly_proven:
            click.echo(f"{seed} WRONGLY PROVEN {'; '.join(result.wrongly_proven)} [{_story(case)}]")
        elif misses and not result.proven:
            answers = "; ".join(map(_answer, diagnosis.incidents))
            click.echo(
                f"{seed} {'unproven' if result.right else 'wrong'} {answers} [{_story(case)}]"
            )
    totals["all"] = sum(totals.values(), Counter())
    click.echo(f"\n| fault | {' | '.join(COLUMNS)} |\n|---|{'---:|' * len(COLUMNS)}")
    for kind, counts in totals.items():
        click.echo(f"| {kind} | {' | '.join(str(counts[name]) for name in COLUMNS)} |")
    click.echo(f"\nCPU: {building:.1f} s to build, {diagnosing:.1f} s to diagnose.")
    sys.exit(1 if totals["all"]["wrongly proven"] else 0)


def _story(case: Case) -> str:
    record = "a good run on record" if case.has_good_run else "no good run"
    return "; ".join([*(truth.story for truth in case.truths), record])


def _answer(incident) -> str:
    return (
        f"{incident.cause} in {incident.origin.node} ({incident.category}, {incident.confidence})"
    )


def _show(case: Case, diagnosis) -> None:
    nights = case.nights
    results = {result.node: result for result in nights.run.results}
    click.echo(f"=== Seed {case.seed}: {_story(case)}\n{nights.design.sources}")
    for node in nights.warehouse.project.nodes.values():
        result, old = results.get(node.id), nights.good_project.nodes[node.id]
        if node.kind == "model":
            click.echo(f"\n-- {node.name} {dict(node.config)} {result.status if result else ''}")
            click.echo(node.raw_code)
            if (old.raw_code, old.config) != (node.raw_code, node.config):
                click.echo(f"-- was {dict(old.config)}\n{old.raw_code}")
        if node.id in nights.red:
            click.echo(f"\n-- RED {node.name}: {result.message or result.failures}")
            click.echo(node.raw_code if node.kind == "test" else "")
    for incident in diagnosis.incidents:
        click.echo(f"\n{_answer(incident)}: {incident.statement}")
        for line in (*incident.because, *map(str, incident.source_refs[:3]), incident.next_step):
            click.echo(f"  {line}")
    for note in diagnosis.notes:
        click.echo(f"Note: {note}")


if __name__ == "__main__":
    main()
