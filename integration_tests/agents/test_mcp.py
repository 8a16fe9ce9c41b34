"""`dbt-rca mcp`, as the SDK's own client sees it."""

import asyncio
import hashlib

import pytest

from dbt_rca.cli.group import cli
from dbt_rca.cli.mcp.tools import offered
from support.projects import BIN

FILES = {
    "dbt_project.yml": "name: shop\nprofile: rca_tests\n",
    "models/fct.sql": "select id, email from {{ source('raw', 'orders') }} where id > 1",
    "models/models.yml": """
sources:
  - name: raw
    schema: raw
    tables: [{name: orders, columns: [{name: email, config: {meta: {pii: true}}}]}]
models: [{name: fct, columns: [{name: id, data_tests: [unique]}]}]
""",
}
CALLS = {
    "explain": ("explain", {}),
    "trace": ("trace", {"model": "fct", "where": "id = 2 and email is not null"}),
    "impact": ("impact", {"node": "source:raw.orders"}),
}
REFUSED = {
    "no such tool": ("resume", {}),
    "not notify": ("explain", {"notify": True}),
    "Expected `str`": ("impact", {"node": 1}),
    "Missing option '--where'": ("trace", {"model": "fct"}),
}


async def conversation(project, calls):
    from mcp import Client, StdioServerParameters

    arguments = ["-m", "dbt_rca", "mcp", "--project-dir", str(project.root)]
    server = StdioServerParameters(command=str(BIN / "python"), args=arguments, env=project.env)
    async with Client(server) as client:
        tools = (await client.list_tools()).tools
        return tools, {key: await client.call_tool(*call) for key, call in calls.items()}


@pytest.mark.services
def test_an_agent_gets_masked_answers_and_changes_nothing(new_project):
    project = new_project()
    rows = "values (1, 'a@private'), (2, 'b@private'), (3, 'c@private'), (3, 'c@private')"
    project.db.execute(
        "create schema raw", f"create table raw.orders as from ({rows}) t (id, email)"
    )
    project.write(FILES)
    project.dbt("build", exits=1)
    (warehouse,) = project.root.glob("*.duckdb")
    before = hashlib.sha256(warehouse.read_bytes()).digest()

    tools, results = asyncio.run(conversation(project, CALLS | REFUSED))

    said = {key: result.content[0].text for key, result in results.items()}
    found = {key: results[key].structured_content for key in CALLS}
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == offered(cli).keys()
    assert {key for key, result in results.items() if result.is_error} == REFUSED.keys(), said
    assert [words for words in REFUSED if words not in said[words]] == []
    assert found["explain"]["incidents"][0]["origin"]["node"] == "source.shop.raw.orders"
    assert "*****" in str(found["trace"]) and "@private" not in str((said, found))
    assert "fct" in said["impact"]
    assert hashlib.sha256(warehouse.read_bytes()).digest() == before


@pytest.mark.parametrize("name", offered(cli))
def test_every_argument_reaches_its_command_even_if_it_looks_like_an_option(name):
    tool, text = offered(cli)[name], "--report=x.md"
    samples = {"string": text, "array": [text, text], "boolean": True}
    given = {key: samples[kind["type"]] for key, kind in tool.schema["properties"].items()}
    command, *words = tool.argv(given, ["--target=dev"])

    read = cli.get_command(None, command).make_context(command, words).params

    assert (read["target"], read["reports"]) == ("dev", ())
    for key, value in given.items():
        assert read[tool.parameters[key].name] == (tuple(value) if type(value) is list else value)
