"""Runs or reads every configured check of another tool. What breaks becomes a finding too."""

import json
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from glob import glob
from pathlib import Path
from typing import Any

from dbt_rca.config.durations import duration
from dbt_rca.config.external import CheckFiles, Files, GxSettings, SodaSettings
from dbt_rca.config.yaml_files import read_yaml
from dbt_rca.domain.dialects import dialect_of
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.wording import lasting, utc
from dbt_rca.external.as_tests import Test, as_test, readiness
from dbt_rca.external.connections import Profile, located
from dbt_rca.external.findings import Finding, Table, node_of
from dbt_rca.external.gx import results as gx_results
from dbt_rca.external.gx.run import run_suite
from dbt_rca.external.soda import contracts, scans

MAX_BYTES = 100 * 1024**2

_Checked = list[tuple[Finding, Node | None]]
_Reader = Callable[[Path, Node | None], _Checked]


@dataclass(frozen=True)
class ExternalChecks:
    project: Project
    root: Path
    profile: Profile
    progress: Callable[[str], None] = lambda _: None

    @property
    def dialect(self) -> str:
        return dialect_of(self.project.adapter)

    def run(self, gx: GxSettings, soda: SodaSettings) -> list[Test]:
        return [
            *self._part("gx", gx.suites, self._suite),
            *self._part("gx", gx.results, self._validation, duration(gx.max_age)),
            *self._part("soda", soda.contracts, self._contract),
            *self._part("soda", soda.results, self._scan, duration(soda.max_age)),
        ]

    def _suite(self, path: Path, node: Node | None) -> _Checked:
        suite = _read_json(path)
        node = node or node_of(Table(name=suite.get("name") or path.stem), self.project)
        profile = located(self.profile, self.root)
        return [(each, node) for each in run_suite(suite, node, profile, self.dialect)]

    def _contract(self, path: Path, node: Node | None) -> _Checked:
        contract = read_yaml(path)
        table = contracts.table_of(contract)
        node = node or node_of(table, self.project)
        profile = located(self.profile, self.root)
        return [(each, node) for each in contracts.verify(contract, node, profile)]

    def _validation(self, path: Path, node: Node | None) -> _Checked:
        return self._placed(gx_results.findings_in(_read_json(path), self.dialect), node)

    def _scan(self, path: Path, node: Node | None) -> _Checked:
        return self._placed(scans.findings_in(_read_json(path), self.dialect), node)

    def _placed(self, findings: list[Finding], node: Node | None) -> _Checked:
        """A result about a table that dbt does not know is still reported, but not traced."""

        def find(table: Table | None) -> Node | None:
            try:
                return node_of(table, self.project) if table else None
            except RcaError:
                return None

        nodes = {table: node or find(table) for table in {each.table for each in findings}}
        return [(each, nodes[each.table]) for each in findings]

    def _part(
        self, tool: str, files: Files, read: _Reader, max_age: timedelta | None = None
    ) -> Iterator[Test]:
        for given in files:
            entry = CheckFiles(path=given) if isinstance(given, str) else given
            names = sorted(glob(entry.path, root_dir=self.root, recursive=True))  # noqa: PTH207
            tests: list[Test] = []
            problems = [] if names else [f"No file matches {entry.path}."]
            for name in names:
                try:
                    tests += self._file(tool, name, entry, read)
                except RcaError as error:
                    problems.append(f"{name}: {error}")
                except Exception as error:  # Neither tool documents what it raises.
                    problems.append(f"{name}: {type(error).__name__}: {error}")
            if max_age is not None:
                tests, too_old = _current(tests, max_age, entry.path)
                problems += too_old
            yield from tests
            yield readiness(tool, entry.path, "\n".join(problems) or None)

    def _file(self, tool: str, name: str, entry: CheckFiles, read: _Reader) -> list[Test]:
        self.progress(f"Checking {name}")
        node = self.project.find(entry.node) if entry.node else None
        # Standard output may be carrying JSON, and their advice is for their own users.
        with redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
            checked = read(self.root / name, node)
        return [
            as_test(tool, finding, node=tested, file=name, dialect=self.dialect)
            for finding, tested in checked
        ]


def _current(tests: list[Test], max_age: timedelta, path: str) -> tuple[list[Test], list[str]]:
    """Each check's newest result. An old one says nothing of today's data, so it cannot pass."""
    now = datetime.now(UTC)
    by_age = sorted(tests, key=lambda test: test[1].finished_at or now)
    newest = list({node.id: (node, result) for node, result in by_age}.values())
    times = [result.finished_at for _, result in newest if result.finished_at]
    if not times or now - max(times) <= max_age:
        return [test for test in newest if now - (test[1].finished_at or now) <= max_age], []
    problem = f"The results in {path} are from {utc(max(times))}, over {lasting(max_age)} ago."
    return [test for test in newest if test[1].needs_attention], [problem]


def _read_json(path: Path) -> Any:
    """Python's own decoder, since both tools write NaN."""
    if path.stat().st_size > MAX_BYTES:
        raise RcaError("It is larger than 100 MiB, the most that dbt-rca reads.")
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise RcaError(f"It is not valid JSON ({error}).") from None
