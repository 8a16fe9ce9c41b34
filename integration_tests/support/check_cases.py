"""Declares cases for the generic tests, so that one dbt invocation can run them all."""

import json
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import yaml

NOW = datetime(2024, 6, 12, 6, 0)  # a Wednesday
TODAY = datetime(2024, 6, 12)
YESTERDAY = datetime(2024, 6, 11)
TIMESTAMP = "timestamp(6)"
TIMESTAMPTZ = "timestamp(6) with time zone"
FROM_FILE = {"meta": {"rca": {"source_ref": "file"}}}

DIGITS = "(values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))"
NUMBERS = f"select a + 10 * b + 100 * c as i from {DIGITS} a(a), {DIGITS} b(b), {DIGITS} c(c)"


def ago(**span):
    return NOW - timedelta(**span)


def noon(age):
    """Noon of the day that is `age` days before the judged one."""
    return YESTERDAY + timedelta(days=-age, hours=12)


def files_of(row):
    """A failure's references as {file: rows}."""
    return {ref["values"]["file"]: ref["rows"] for ref in row["rca_source_refs"]}


def _literal(value):
    return "null" if value is None else "'" + str(value).replace("'", "''") + "'"


def _values_query(columns, rows):
    counted = Counter(rows) or {(None,) * len(columns): 0}
    assert max(counted.values()) <= 1000
    listed = ", ".join(f"({', '.join(map(_literal, row))}, {n})" for row, n in counted.items())
    names = [f"c{index}" for index in range(len(columns))]
    casts = ", ".join(
        f'cast({short} as {kind}) as "{name}"'
        for short, (name, kind) in zip(names, columns.items(), strict=True)
    )
    return (
        f"select {casts} from (values {listed}) as v({', '.join(names)}, copies)"
        " join {schema}.numbers on i < copies"
    )


@dataclass
class Cases:
    """Tables, the nodes over them and the tests on those. Tables are sources of the name `raw`."""

    tables: dict = field(default_factory=dict)
    nodes: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)

    def source(self, name, columns, rows, **config):
        """`columns` maps names to types, and `rows` are tuples."""
        self.source_from(name, _values_query(columns, rows), **config)

    def source_from(self, name, query, **config):
        """`query` is SQL, or a function from the engine's name to SQL. See NUMBERS."""
        self.tables[name] = query
        self.declare(name, **config)

    def declare(self, name, **config):
        """A source whose table the caller makes."""
        self.node("sources", name, {}, **config)

    def model(self, name, sql, **config):
        self.node("models", name, {f"models/{name}.sql": sql}, **config)

    def node(self, section, name, files, **config):
        self.files |= files
        self.nodes[name] = (section, {"name": name, "config": config})

    def check(self, name, node, test, config=None, column=None, **arguments):
        # As a warning, a failure does not make dbt skip the nodes downstream.
        entry = {"name": name, "config": {"severity": "warn"} | (config or {})}
        holder = self.nodes[node][1]
        if column:
            holder.setdefault("columns", []).append(holder := {"name": column})
        holder.setdefault("data_tests", []).append(
            {f"dbt_rca.{test}": entry | ({"arguments": arguments} if arguments else {})}
        )

    def __or__(self, other):
        assert not self.nodes.keys() & other.nodes.keys()
        return Cases(self.tables | other.tables, self.nodes | other.nodes, self.files | other.files)

    def write(self, project):
        listed = {"sources": [], "models": [], "seeds": [], "snapshots": []}
        for section, entry in self.nodes.values():
            listed[section].append(entry)
        raw = {"name": "raw", "schema": "{{ target.schema }}", "tables": listed["sources"]}
        properties = yaml.safe_dump(listed | {"sources": [raw]}, sort_keys=False)
        project.write(self.files | {"models/properties.yml": properties})

    def load(self, database):
        for name, query in ({"numbers": NUMBERS} | self.tables).items():
            sql = query(database.engine) if callable(query) else query
            if database.engine == "duckdb":
                sql = sql.replace(TIMESTAMPTZ, "timestamptz")
            database.execute(f'create table {{schema}}."{name}" as {sql}')

    def run(self, project, *command, now=NOW):
        self.write(project)
        pinned = json.dumps({"rca_now": str(now)} if now else {})
        # No verdict may depend on the session's time zone; this moves that of Postgres.
        done = project.dbt(*command, "--vars", pinned, env={"PGTZ": "Asia/Tokyo"})
        assert done.returncode in (0, 1), done.stdout + done.stderr
        return Outcomes(project)


class Outcomes:
    def __init__(self, project):
        self.project = project
        self.stored = {}
        results = project.artifact("run_results.json")["results"]
        self.results = {result["unique_id"].split(".")[2]: result for result in results}

    def rows(self, name):
        """The stored failures, with JSON decoded and with the same Python types on every engine."""
        result = self.results[name]
        assert result["status"] in ("pass", "warn", "fail"), result["message"]
        if not result["failures"]:
            return []
        if name not in self.stored:
            self.stored[name] = self.project.db.send(f"select * from {result['relation_name']}")
        rows = self.stored[name]
        assert all(row["rca_detail"].endswith(".") for row in rows)
        return [{column: _plain(column, value) for column, value in row.items()} for row in rows]

    def table(self, name, *columns):
        """The given columns of the stored failures, as tuples in a fixed order."""
        rows = [tuple(row[column] for column in columns) for row in self.rows(name)]
        return sorted(rows, key=lambda row: [(value is None, value) for value in row])

    def row(self, name, **matching):
        """The one stored failure that has the given values."""
        (row,) = [row for row in self.rows(name) if matching.items() <= row.items()]
        return row

    def error(self, name):
        assert self.results[name]["status"] == "error", self.results[name]["message"]
        return " ".join(self.results[name]["message"].split())


def _plain(column, value):
    if column == "rca_source_refs" or column.endswith("_columns"):
        return json.loads(value)
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).replace(tzinfo=None)
    return float(value) if isinstance(value, Decimal) else value
