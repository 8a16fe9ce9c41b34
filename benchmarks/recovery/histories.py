"""python -m benchmarks.recovery.histories: random histories, each judged by its twin."""

import gc
from collections.abc import Callable

import click

from benchmarks.recovery.tally import print_tally
from support.histories import History, outcome, outcomes_by_dbt


def _by_resume(seed: int) -> dict[str, str]:
    try:
        return {"dbt-rca resume --yes": outcome(seed)}
    except Exception as error:
        return {"dbt-rca resume --yes": f"raised {error!r}"}


WAYS: dict[str, Callable[[int], dict[str, str]]] = {"dbt": outcomes_by_dbt, "resume": _by_resume}


@click.command()
@click.option("--count", default=500, show_default=True)
@click.option("--first", default=0, show_default=True, help="The first seed.")
@click.option("--only", type=click.Choice(list(WAYS)))
def main(count: int, first: int, only: str | None) -> None:
    gc.set_threshold(200_000)  # As the command line does.
    trials = []
    for seed in range(first, first + count):
        found = (way(seed) for name, way in WAYS.items() if only in (None, name))
        trials.append({name: ended for some in found for name, ended in some.items()})
        history = History(seed)
        click.echo(f"{seed} ({history.kind}, {history.fault}): {trials[-1]}")
    print_tally(trials)


if __name__ == "__main__":
    main()
