"""Times each generic test beside a hand-written query for the same table.

    python -m benchmarks.checks.speed [--engine duckdb|postgres] [--rows N] [TEST ...]

The two run in turns, on one thread, and the figure is the median ratio of their CPU times. Both
must pass on the healthy tables, and fail once faults are planted. Postgres must be on this machine.
A test turns its JIT off, so it is off for both.
"""

import argparse
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import psutil

from benchmarks.checks.compiling import FROM_FILE, Cases, compiled, scratch_project

FOLDER = Path(__file__).parent
RAW = {"upstream": "source('raw', 'raw_events')"}
STAMPED = {"timestamp_column": "event_at"}
TESTS = {
    "duplicates": ("events", {"key": "id"}),
    "row_count": ("events", STAMPED | {"group_by": "region"}),
    "freshness": (
        "events",
        STAMPED
        | {"max_age": "1 day", "loaded_at_column": "loaded_at", "max_lag": "1 hour"}
        | {"group_by": "region"},
    ),
    "incremental_watermark": ("events", RAW | {"key": "id", "watermark_column": "event_at"}),
    "snapshot_key": ("events", {"key": "id", "updated_at": "event_at"}),
    "snapshot_history": ("history", {"key": "id"}),
    "null_rate": ("events", STAMPED | {"columns": ["amount", "status", "coupon"]}),
    "distribution": ("events", STAMPED | {"columns": ["amount", "status"]}),
    "schema": ("listing", {"columns": {"file": "varchar", "bytes": "integer"}}),
    "reconciliation": ("events", RAW | STAMPED | {"sum_columns": "amount"}),
    "backlog": ("events", {"upstream": "source('raw', 'listing')", "key": "file"}),
    "rescued_rows": ("events", {}),
}


def declared_tests():
    cases = Cases()
    for table in ("events", "raw_events", "history", "listing"):
        cases.declare(table, **FROM_FILE)
    for test, (table, arguments) in TESTS.items():
        cases.check(test, table, test, **arguments)
    return cases


class Stopwatch:
    def __init__(self, connection, database):
        self.cursor = connection.cursor()
        if database.engine == "duckdb":
            self.cursor.execute(f"set threads = 1; use {database.schema}")
            self.clock = time.process_time
        else:
            self.cursor.execute(
                f"set max_parallel_workers_per_gather = 0; set work_mem = '256MB';"
                f" set jit = off; set search_path = {database.schema}"
            )
            backend = psutil.Process(connection.get_backend_pid())
            self.clock = lambda: sum(backend.cpu_times()[:2])

    def seconds(self, sql, fails):
        """Runs the query as dbt runs a test."""
        started = self.clock()
        self.cursor.execute(f"select count(*) from ({sql}\n) as test")
        (failures,) = self.cursor.fetchone()
        assert bool(failures) == fails, f"{failures} failures from {sql}"
        return self.clock() - started


def compare(project, tests, rounds, fails):
    queries = compiled(declared_tests(), project)
    with closing(project.db.connect()) as connection:
        watch = Stopwatch(connection, project.db)
        for test in tests:
            pair = queries[test], (FOLDER / "by_hand" / f"{test}.sql").read_text()
            times = [[watch.seconds(sql, fails) for sql in pair] for _ in range(rounds)]
            ours, theirs = (median(column) for column in zip(*times, strict=True))
            # Postgres's clock ticks in hundredths of a second.
            ratio = median(a / b for a, b in times) if all(b for _, b in times) else float("nan")
            print(f"  {test:24}{ours:8.3f} s {theirs:8.3f} s by hand {ratio:7.2f}×", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--engine", choices=["duckdb", "postgres"], default="duckdb")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("tests", nargs="*", default=list(TESTS))
    options = parser.parse_args()
    with scratch_project(options.engine) as project:
        for script, rounds, fails in (("healthy", options.rounds, False), ("faults", 1, True)):
            sql = (FOLDER / f"{script}.sql").read_text().replace("{rows}", str(options.rows))
            project.db.execute(sql)
            print(f"{options.engine}, {options.rows:,} rows, {script}")
            compare(project, options.tests, rounds, fails)


if __name__ == "__main__":
    main()
