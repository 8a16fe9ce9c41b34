"""The test that would have caught a fault at its origin, as YAML that dbt reads."""

import msgspec
import yaml

from dbt_rca.config.yaml_files import IndentedDumper
from dbt_rca.domain.incident import Prevention
from dbt_rca.domain.postmortem import SuggestedTest
from dbt_rca.domain.project import Project


def suggested_test(prevention: Prevention, project: Project) -> SuggestedTest:
    node = project.nodes.get(prevention.node)
    arguments = msgspec.to_builtins(prevention.arguments)
    test = {prevention.test: {"arguments": arguments}} if arguments else prevention.test
    tests: dict[str, object] = {"data_tests": [test]}
    if prevention.column:
        tests = {"columns": [{"name": prevention.column, **tests}]}
    kind, _package, name = prevention.node.split(".", 2)
    if kind == "source":
        source, table = name.split(".", 1)
        entry: dict[str, object] = {"name": source, "tables": [{"name": table, **tests}]}
    else:
        entry = {"name": node.name if node else name, **tests}
    return SuggestedTest(
        node=prevention.node,
        yaml=yaml.dump(
            {f"{kind}s": [entry]}, Dumper=IndentedDumper, sort_keys=False, allow_unicode=True
        ),
        file=(node.file if kind == "source" else node.properties_file) if node else None,
    )
