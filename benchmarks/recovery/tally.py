"""How often each way of recovering ended how."""

from collections import Counter
from collections.abc import Mapping, Sequence

import click

_OUTCOMES = ("mended", "asked", "left wrong", "harmed")


def print_tally(trials: Sequence[Mapping[str, str]]) -> None:
    found = Counter(pair for trial in trials for pair in trial.items())
    columns = list(dict.fromkeys([*_OUTCOMES, *(ended for _, ended in found)]))
    click.echo(f"\n| Of {len(trials)} | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for way in dict.fromkeys(way for way, _ in found):
        click.echo(f"| `{way}` | {' | '.join(str(found[way, one]) for one in columns)} |")
