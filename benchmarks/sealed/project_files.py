"""The files of a case's dbt project, written from the short forms that the sets use."""

import re
from copy import deepcopy
from pathlib import Path

import yaml

from benchmarks.sealed.cases import HERE

TEST_CONFIG = ("where", "severity", "error_if", "warn_if", "fail_calc", "limit", "store_failures")
NODE = re.compile(r"(?<![\w'])@(\w+)(?:\.(\w+))?")


class Code:
    def __init__(self, project):
        self.project = project
        self.tests = deepcopy(project["tests"])
        name = project["name"]
        output = {"type": "duckdb", "path": "warehouse.duckdb", "schema": "analytics"}
        output["settings"] = {"TimeZone": "UTC", "threads": 1}
        self.files = {
            ".gitignore": "target/\nlogs/\ndbt_packages/\n*.duckdb*\n.user.yml\n",
            "dbt_project.yml": f"name: {name}\nprofile: {name}\n{project.get('config', '')}",
            "profiles.yml": dump({name: {"target": "prod", "outputs": {"prod": output}}}),
            "macros/generic_tests.sql": (HERE / "generic_tests.sql").read_text(encoding="utf-8"),
            **project["files"],
        }

    def change(self, change):
        self.files |= change.get("add", {})
        for stem, texts in change.get("edit", {}).items():
            (path,) = (path for path in self.files if Path(path).stem == stem)
            for old, new in zip(texts[::2], texts[1::2], strict=True):
                if self.files[path].count(old) != 1:
                    raise ValueError(f"{path} must hold {old!r} once")
                self.files[path] = self.files[path].replace(old, new)
        for node, columns in change.get("tests", {}).items():
            self.tests.setdefault(node, {}).update(columns)

    def write(self, root):
        for name, text in (self.files | self.properties()).items():
            path = root / name
            text = NODE.sub(reference, text).rstrip("\n") + "\n"
            if not path.exists() or path.read_text(encoding="utf-8") != text:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")

    def properties(self):
        sources = [
            {"name": source, "config": config, "tables": self.tables_of(source)}
            for source, config in self.project["sources"].items()
        ]
        files = {"models/sources.yml": {"sources": sources}}
        for path in map(Path, self.files):
            if path.stem in self.tests:
                kind = path.parts[0]
                entries = files.setdefault(f"{path.parent}/schema.yml", {}).setdefault(kind, [])
                entries.append(self.entry(path.stem))
        return {name: dump({"version": 2} | content) for name, content in files.items()}

    def tables_of(self, source):
        return [self.entry(t) for t in self.project["tables"] if t.startswith(f"{source}.")]

    def entry(self, node):
        columns = dict(self.tests.get(node, {}))
        entry = {"name": node.rpartition(".")[2]} | described(columns.pop("_", []))
        if columns:
            entry["columns"] = [{"name": name} | described(c) for name, c in columns.items()]
        return entry


def dump(content):
    return yaml.safe_dump(deepcopy(content), sort_keys=False, width=120)


def reference(match):
    first, second = match.groups()
    call = f"source('{first}', '{second}')" if second else f"ref('{first}')"
    return "{{ " + call + " }}"


def described(items):
    """A list holds tests, and `{set: ...}` for any other property of the node or column."""
    entry = {}
    for item in items:
        if isinstance(item, dict) and "set" in item:
            entry |= item["set"]
        else:
            entry.setdefault("data_tests", []).append(data_test(item))
    return entry


def data_test(short):
    if isinstance(short, str):
        return short
    config = {key: value for key, value in short.items() if key in TEST_CONFIG}
    match {key: value for key, value in short.items() if key not in TEST_CONFIG}:
        case {"test": name, **arguments}:
            pass
        case {"to": parent}:
            node, _, field = parent.rpartition(".")
            to = NODE.sub(reference, f"@{node}").strip("{ }")
            name, arguments = "relationships", {"to": to, "field": field}
        case {"in": values}:
            name, arguments = "accepted_values", {"values": values}
        case {"range": [low, high]}:
            name, arguments = "within", {"low": low, "high": high}
        case {"holds": expression}:
            name, arguments = "holds", {"expression": expression}
        case {"key": columns}:
            name, arguments = "unique_together", {"columns": columns}
        case {"rows_of": other}:
            name, arguments = "same_row_count", {"other": NODE.sub(reference, other).strip("{ }")}
    body = {"arguments": arguments, "config": config}
    return {name: {key: value for key, value in body.items() if value}}
