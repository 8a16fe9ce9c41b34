"""Validates our lineage requests and stand-ins against their makers' own specs.

    python -m benchmarks.lineage_specs FOLDER

Each check runs if its files are in FOLDER:

\b
OpenLineage  OpenLineage.json, and any of the facets' schemas, such as ProcessingEngineRunFacet.json
Marquez      marquez-openapi.yml, which is spec/openapi.yml in its repository
DataHub      every .graphql file of datahub-graphql-core. It needs `pip install graphql-core`
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import yaml
from jsonschema import Draft4Validator, Draft202012Validator
from referencing import Registry, Resource

from dbt_rca.config.servers import DataHubSettings, ServerSettings
from dbt_rca.external.lineage import datahub, marquez
from dbt_rca.external.lineage.events import events_of
from dbt_rca.external.server import Server
from support.artifacts import manifest, read_artifacts, results, write_json
from support.channels import TOKEN
from support.lineage_servers import DataHub, Marquez

MODEL, TEST, NAMESPACE = "model.shop.a", "test.shop.unique_a_id.1", "postgres://db:5432"


def failed_build():
    nodes = {
        MODEL: {"name": "a", "schema": "mart", "relation_name": "mart.a"},
        TEST: {
            "name": "unique_a_id",
            "attached_node": MODEL,
            "column_name": "id",
            "depends_on": {"nodes": [MODEL]},
            "test_metadata": {"name": "unique", "kwargs": {"column_name": "id"}},
        },
    }
    ran = results({TEST: "fail"})
    ran["results"][0]["failures"] = 2
    with TemporaryDirectory() as folder:
        write_json(Path(folder, "manifest.json"), manifest(nodes))
        write_json(Path(folder, "run_results.json"), ran)
        return read_artifacts(Path(folder))


def check_events(folder, build):
    schemas = [json.loads(path.read_bytes()) for path in folder.glob("*.json")]
    known = {each["$id"]: Resource.from_contents(each) for each in schemas if "$id" in each}
    registry = Registry().with_resources(known.items())
    start, end = events_of(build.project, build.run, "default", NAMESPACE, "dbt")
    facets = (*end["run"]["facets"].values(), *end["inputs"][0]["inputFacets"].values())
    parts = [(each, each["schemaURL"]) for each in (start, end)]
    parts += [(f, f["_schemaURL"]) for f in facets if f["_schemaURL"].partition("#")[0] in known]
    for part, address in parts:
        Draft202012Validator({"$ref": address}, registry=registry).validate(part)
    return f"2 events and {len(parts) - 2} of their {len(facets)} facets"


def check_marquez(folder, build):
    spec = yaml.safe_load((folder / "marquez-openapi.yml").read_bytes())
    jobs = {"export": ([(NAMESPACE, "mart.a")], [("s3://lake", "a")])}
    with Marquez(jobs) as stand_in, Server("", "", ServerSettings(url=stand_in.root)) as server:
        catalog = marquez.Marquez(server, build.project, NAMESPACE)
        catalog.after(catalog.asset_of(build.project.nodes[MODEL]))
    ((query, answer),) = stand_in.exchanges
    operation, schemas = spec["paths"]["/lineage"]["get"], spec["components"]["schemas"]
    assert set(query) == {each["$ref"].split("/")[-1] for each in operation["parameters"]}
    # Neither kind of `data` has a required field, so none could match only one of them.
    data = schemas["GraphNode"]["properties"]["data"]
    data["anyOf"] = data.pop("oneOf")
    shape = operation["responses"]["200"]["content"]["application/json"]["schema"]
    Draft4Validator({**shape, "components": spec["components"]}).validate(answer)
    for node in answer["graph"]:
        assert set(node) == set(schemas["GraphNode"]["properties"])
        assert set(node["data"]) <= set(schemas[node["type"].title()]["properties"])
    return f"the request, and an answer of {len(answer['graph'])} nodes"


def check_datahub(folder, build):
    import graphql

    files = sorted(folder.rglob("*.graphql"))
    types = graphql.parse("\n".join(path.read_text(encoding="utf-8") for path in files))
    schema = graphql.build_ast_schema(types, assume_valid=True)
    with DataHub([]) as stand_in:
        settings = DataHubSettings(url=stand_in.root, token=TOKEN)
        with Server("", "", settings) as server:
            catalog = datahub.DataHub(server, build.project, settings)
            catalog.after(catalog.asset_of(build.project.nodes[MODEL]))
    (asked,) = stand_in.accepted
    query = graphql.parse(asked["query"])
    errors = graphql.validate(schema, query)
    assert not errors, errors
    declared = query.definitions[0].variable_definitions
    values = graphql.get_variable_values(schema, declared, asked["variables"])
    assert not isinstance(values, list), values
    return f"the query and its variables, by {len(files)} files"


CHECKS = {
    "OpenLineage": ("OpenLineage.json", check_events),
    "Marquez": ("marquez-openapi.yml", check_marquez),
    "DataHub": ("**/*.graphql", check_datahub),
}


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder):
    for name, (files, check) in CHECKS.items():
        if any(folder.glob(files)):
            click.echo(f"{name}: valid are {check(folder, failed_build())}")
        else:
            click.echo(f"{name}: not checked, for want of {files}")


if __name__ == "__main__":
    main()
