"""Reads a seed's file."""

import csv
from collections.abc import Iterator

from dbt_rca.domain.project import Node, Project

UNREADABLE = (OSError, ValueError, csv.Error)


def seed_lines(project: Project, seed: Node) -> Iterator[list[str]]:
    """The header, then each row. Raises one of `UNREADABLE` if it cannot."""
    if project.root is None or seed.file is None:
        raise FileNotFoundError(seed.label)
    with (project.root / seed.file).open(encoding="utf-8-sig", newline="") as file:
        yield from csv.reader(file, delimiter=seed.config.get("delimiter") or ",")
