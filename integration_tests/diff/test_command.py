"""What only the real command shows: git, Jinja, seeds, packages, a manifest and GitHub."""

import json
import shutil

import jsonschema
import pytest

import dbt_rca
from support import warm
from support.projects import REPOSITORY
from support.repositories import commit, git

SETTINGS = "name: shop\nprofile: rca_tests\nvars: {{least: {}}}\nmodels: {{+materialized: table}}\n"
MACRO = "{{% macro {}(x) %}}{{{{ x }}}} * {}{{% endmacro %}}"
ORDERS = "{{ source('raw', 'orders') }}"
FIXED = f"select distinct id, email from {ORDERS}"
BASE = {
    ".gitignore": "target\nlogs\ndbt_packages\n*.duckdb\n",
    "dbt_project.yml": SETTINGS.format(0),
    "packages.yml": "packages: [{local: vendor/kit}]",
    "vendor/kit/dbt_project.yml": "name: kit",
    "vendor/kit/macros/taxed.sql": MACRO.format("taxed", 1),
    "macros/scaled.sql": MACRO.format("scaled", 1),
    "seeds/rates.csv": "id,rate\n1,10\n2,20\n",
    "models/by_macro.sql": f"select distinct id, {{{{ scaled('id') }}}} as v from {ORDERS}",
    "models/by_package.sql": f"select distinct {{{{ kit.taxed('id') }}}} as v from {ORDERS}",
    "models/by_var.sql": f"select distinct id from {ORDERS} where id > {{{{ var('least') }}}}",
    "models/by_seed.sql": "select sum(rate) as total from {{ ref('rates') }}",
    "models/stamped.sql": "select '{{ run_started_at }} {{ invocation_id }}"
    " {{ modules.datetime.datetime.now() }}' as at_time",
    "models/writer.sql": "{% if execute %}{% do run_query('create or replace table raw.log as"
    " select 1') %}{% endif %} select 1 as n from {{ ref('fct') }} limit 1",
    "models/fct.sql": f"select id, email from {ORDERS}",
    "models/events.sql": "{{ config(materialized='incremental') }}"
    " select id, v from {{ ref('by_macro') }}"
    " {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}",
    "models/models.yml": """
sources: [{name: raw, schema: raw, tables: [{name: orders}]}]
models:
  - {name: fct, columns: [{name: id, data_tests: [unique]}]}
  - {name: by_macro, columns: [{name: id, data_tests: [unique]}]}
exposures:
  - {name: board, label: Board, type: dashboard, owner: {name: x}, depends_on: ["ref('fct')"]}
""",
}
BRANCH = {
    "dbt_project.yml": SETTINGS.format(1),
    "vendor/kit/macros/taxed.sql": MACRO.format("taxed", 2),
    "macros/scaled.sql": MACRO.format("scaled", 1111),
    "seeds/rates.csv": "id,rate\n1,10\n2,20.5\n",
}
CHANGES = {
    "by_macro": (3, 3, 0, 0, 3),
    "by_package": (3, 3, 2, 2, 0),
    "by_var": (3, 2, 0, 1, 0),
    "rates": (2, 2, 1, 1, 0),
    "by_seed": (1, 1, 1, 1, 0),
    "events": (3, 3, 3, 3, 0),
    "fct": (4, 3, 0, 1, 0),
}


@pytest.fixture(scope="module")
def shop(new_project, tmp_path_factory):
    """A failed build of main, then a branch. Main has moved on since."""
    project, state = new_project(), tmp_path_factory.mktemp("state")
    rows = "values (1, 'a'), (2, 'b'), (3, 'c'), (3, 'c')"
    project.db.execute(
        "create schema raw", f"create table raw.orders as from ({rows}) t (id, email)"
    )
    commit(project.root, BASE)
    git(project.root, "branch", "--move", "main")
    (project.root / "dbt_packages").mkdir()
    (project.root / "dbt_packages/kit").symlink_to(project.root / "vendor/kit")
    (incident,) = project.rca_json("build", exits=1)["incidents"]
    shutil.copy(project.root / "target/manifest.json", state)
    git(project.root, "branch", "fix")
    commit(project.root, {"models/later.sql": "select 1 as id"})
    git(project.root, "switch", "--quiet", "fix")
    commit(project.root, BRANCH)
    project.write({"models/fct.sql": FIXED})
    return project, incident["id"], state


def changes(models):
    return {model["node"].rpartition(".")[2]: tuple(model["rows"].values()) for model in models}


def test_every_kind_of_change_counts_and_github_hears_no_row_value(shop, tmp_path):
    project, incident, _ = shop
    summary, report = tmp_path / "summary.md", tmp_path / "diff.json"
    env = {"GITHUB_STEP_SUMMARY": str(summary)}
    said = warm.rca(project, "diff", "--report", str(report), env=env, exits=0).stdout
    found = json.loads(report.read_text(encoding="utf-8"))

    schema = (REPOSITORY / "docs/schemas/diff.schema.json").read_text(encoding="utf-8")
    jsonschema.validate(found, json.loads(schema))
    (writer,) = (model for model in found["models"] if model["status"] == "unknown")
    assert writer["reason"] == "its Jinja writes to the warehouse"
    assert changes(model for model in found["models"] if model != writer) == CHANGES
    assert found["mends"] == [incident]
    assert [m["node"] for m in found["models"] if m["needs_repair"]] == ["model.shop.events"]
    assert said.startswith(f"✓ mends {incident} (fct has 1 duplicated id)")
    assert "-1 row → Board" in said
    posted = summary.read_text(encoding="utf-8")
    assert "3 of 3 rows changed" in posted
    assert any(value in said for value in ("1111", "2222", "3333"))
    assert not any(value in posted for value in ("1111", "2222", "3333"))


def test_a_manifest_of_another_schema_is_a_base_and_a_selection_narrows(shop):
    project, _, state = shop
    chosen = ["by_macro+", "by_var", "by_package", "+by_seed", "stamped"]
    with warm.inside(project, {"RCA_TEST_SCHEMA": "never_built"}):
        found = json.loads(dbt_rca.render(dbt_rca.diff(state=state, select=chosen), "json"))
    assert changes(found["models"]) == {k: rows for k, rows in CHANGES.items() if k != "fct"}
    assert (found["tests"], found["mends"]) == ([], [])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--base", "nowhere"], "no commit named nowhere"),
        (["--state", "models"], "no manifest.json"),
        (["--base", "main", "--state", "target"], "not both"),
        (["--select=--target=prod"], "takes nodes"),
    ],
)
def test_a_wrong_base_or_selection_is_refused(shop, arguments, words):
    assert words in warm.rca(shop[0], "diff", *arguments, exits=2).stderr
