"""Plants values that reach SQL from outside, and columns that no finding needs, and searches."""

import json
import re
import stat

import pytest

from support.channels import Webhook
from support.faulting import command
from support.repositories import commit

pytestmark = pytest.mark.not_on_trino

PLANTED = re.compile(r"zq\d[a-z]{4}|7391826450|PII\d", re.IGNORECASE)
EXTENSIONS = ("json", "md", "html", "xml", "txt")
ENV = {
    "SEASONING": "zq1seas-it's-4471",
    "BY_MACRO": "zq2macr-9d1f03",
    "BY_VAR": "zq3vars-77aa01",
    "PART_EU": "zq4part-c0ffee",
    "SHOUTED": "zq5shou-ab12cd34",
    "OFFSET": "7391826450",
    "BY_YAML": "zq6yaml-0b5e55",
    "BY_PROFILE": "zq7prof-1a2b3c",
    "STAGE": "rows",
    "FLAG": "1",
}
ROTATED = {name: value.replace("-", "-new", 1) for name, value in ENV.items() if "-" in value}
FROM_VARIABLE = "\"{{ env_var('BY_PROFILE', '') }}\""
PROFILE = {
    "duckdb": f"type: duckdb, path: warehouse.duckdb, external_root: {FROM_VARIABLE}",
    "postgres": f"type: postgres, application_name: {FROM_VARIABLE}, "
    + ", ".join(
        f"{key}: \"{{{{ env_var('RCA_TEST_{key.upper()}'){' | int' * (key == 'port')} }}}}\""
        for key in ("host", "port", "user", "password", "database")
    ),
}
HASHED = """
    {{ config(materialized='table') }}
    {% set salt = env_var('SEASONING', '') | replace("'", "''") %}
    {% set region = 'EU' %}
    select id, AMOUNT as amount from {{ source('raw', 'users') }}
    where {{ env_var('FLAG', '1') }} = 1 and '{{ env_var('STAGE', '') }}' <> 'x'
        and id <> {{ env_var('OFFSET', '0') }}
        and md5(note || '{{ salt }}' || {{ pepper() }} || '{{ var("key") }}'
            || '{{ env_var("PART_" ~ region, "") }}' || '{{ env_var("SHOUTED", "")[:12] | upper }}'
            || '{{ target.external_root or target.application_name }}') <> ''
"""
FILES = {
    "dbt_project.yml": """
        name: shop
        profile: rca_tests
        vars: {key: "{{ env_var('BY_VAR', '') }}"}
    """,
    "macros/pepper.sql": "{% macro pepper() %}'{{ env_var('BY_MACRO', '') }}'{% endmacro %}",
    "models/hashed.sql": HASHED.replace("AMOUNT", "coalesce(amount, 0)"),
    "models/contacts.sql": """
        {{ config(materialized='table') }}
        select lower(email) as contact from {{ source('crm', 'people') }}
        union all select email from {{ source('raw', 'members') }}
    """,
    "models/schema.yml": """
        sources:
          - name: raw
            schema: "{{ env_var('RCA_TEST_SCHEMA') }}"
            tables:
              - name: users
              - {name: members, config: {meta: {pii: true}}}
          - name: crm
            schema: "{{ target.schema }}"
            config: {tags: [pii]}
            tables: [{name: people}]
        models:
          - name: hashed
            columns:
              - name: amount
                data_tests:
                  - not_null:
                      config:
                        store_failures: true
                        where: "'{{ env_var('BY_YAML', '') }}' <> 'x'"
              - {name: id, data_tests: [unique]}
          - name: contacts
            columns: [{name: contact, data_tests: [unique]}]
    """,
    "tests/negative.sql": "select * from {{ source('raw', 'users') }} where id < 0",
}
LOAD = (
    "create table {schema}.users as select * from (values (1, 'PII1', 'n', 5), (2, 'PII2', 'n', 6),"
    " (3, 'PII3', 'n', null), (4, 'PII4', 'n', 8)) as t (id, digest, note, amount)",
    "create table {schema}.people as select 1 as id, 'PII5@x' as email",
    "create table {schema}.members as select 1 as id, 'PII6@x' as email",
)
BREAK = (
    "insert into {schema}.users values (4, 'PII7', 'n', 8)",
    "insert into {schema}.people values (2, 'PII5@x')",
    "insert into {schema}.members values (2, 'PII6@x')",
)


class Shop:
    def __init__(self, project, hook):
        self.project, self.said = project, {}
        self.env = {"DBT_PROFILES_DIR": str(project.root), "DBT_RCA_WEBHOOK": hook.url}

    def use(self, name, *args, env):
        reports = [f"--report=out/{name}.{extension}" for extension in EXTENSIONS]
        ended = command(self.project, *args, *reports, env=self.env | env)
        assert ended.code in (0, 1), ended.said
        self.said[name] = ended.stdout + ended.stderr

    def report(self, name):
        return json.loads((self.project.root / f"out/{name}.json").read_bytes())

    def incident(self, name, test):
        (found,) = (i for i in self.report(name)["incidents"] if test in str(i["symptoms"]))
        return found


@pytest.fixture(scope="module")
def shop(new_project, engine):
    """A green build, an edit and bad rows, and then the commands in each state of the variables."""
    project = new_project(engine)
    output = f"{{{PROFILE[engine]}, schema: {project.db.schema}}}"
    project.write(FILES | {"profiles.yml": f"rca_tests: {{outputs: {{default: {output}}}}}"})
    project.write({"dbt_rca.yml": "alerts: {row_values: true}"})
    project.db.execute(*LOAD)
    commit(project.root, {name: (project.root / name).read_text() for name in FILES})
    with Webhook() as hook:
        shop = Shop(project, hook)
        shop.use("green", "build", env=ENV)
        project.db.execute(*BREAK)
        project.dbt("build", exits=1, env=shop.env | ENV)
        (project.root / "target/partial_parse.msgpack").rename(project.root / "cache")
        shop.use("unset", "explain", "--notify", env={"BY_YAML": ENV["BY_YAML"]})
        (project.root / "cache").rename(project.root / "target/partial_parse.msgpack")
        shop.use("traced", "trace", "hashed", "--where", "amount = 0", env=ROTATED)

        project.db.execute("insert into {schema}.users values (-1, 'PII8', 'n', 1)")
        project.write({"models/typo.sql": "select '{{ env_var('BY_MACRO') }}' as a, nope"})
        commit(project.root, {"models/hashed.sql": HASHED.replace("AMOUNT", "amount")})
        shop.use("edited", "build", "--exclude", "negative", env=ENV)
        shop.use("whole_rows", "test", "--job", "other", "--select", "negative", env=ENV)
        shop.use("archived", "plan", "--job", "default", env=ENV | ROTATED)
        shop.use("postmortem", "postmortem", env={})
    shop.said["alerts"] = "\n".join(hook.texts)
    return shop


def test_nothing_planted_is_shown_sent_or_stored(shop):
    root = shop.project.root
    files = [path for name in (".dbt_rca", "out") for path in (root / name).rglob("*")]
    places = shop.said | {str(p): p.read_text(errors="replace") for p in files if p.is_file()}
    leaks = {
        name: text[max(hit.start() - 80, 0) : hit.end() + 20]
        for name, text in places.items()
        if (hit := PLANTED.search(text))
    }
    assert leaks == {}
    assert "duplicated contact" in places["alerts"]
    assert "select '*****' as a" in places["edited"]
    assert len(PLANTED.findall((root / "target/compiled/shop/models/hashed.sql").read_text())) == 7


def test_the_output_stays_readable(shop):
    incident = shop.incident("edited", "unique_hashed_id")
    assert incident["statement"] == "hashed has 1 duplicated id"
    assert "rows" in incident["next_step"]
    assert f'"{shop.project.db.schema}"."users"' in incident["evidence"][-1]["sql"]


def test_a_masked_value_is_no_change_and_an_edit_is_proven_with_the_real_one(shop):
    unchanged = shop.incident("unset", "unique_hashed_id")
    assert (unchanged["cause"], unchanged["confidence"]) == ("duplicate-in-source", "proven")
    assert "none since the last good run" in str(unchanged["ruled_out"])
    edited = shop.incident("edited", "not_null_hashed_amount")
    assert (edited["cause"], edited["confidence"]) == ("code-change", "proven")
    assert "'*****'" in edited["evidence"][-1]["sql"]


def test_samples_hold_only_what_the_finding_needs(shop):
    assert shop.incident("unset", "unique_hashed_id")["samples"] == [{"id": 4}, {"id": 4}]
    assert shop.incident("whole_rows", "negative")["evidence"][0]["result"] == [{"id": -1}]
    assert shop.report("traced")["sources"][0]["rows"] == [{"id": 3, "amount": None}]
    private = [i["samples"] for i in shop.report("unset")["incidents"] if "contact" in str(i)]
    assert private == [[{"id": "*****", "email": "*****"}] * 2] * 2


def test_the_archive_is_for_its_owner_only(shop):
    runs = shop.project.root / ".dbt_rca/runs"

    def open_to_others():
        return [p for p in (runs, *runs.rglob("*")) if stat.S_IMODE(p.stat().st_mode) & 0o077]

    assert len(list(runs.rglob("*.json"))) == 12 and open_to_others() == []
    for path in (runs, *runs.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    command(shop.project, "explain", "--no-warehouse", env=shop.env, exits=1)
    assert open_to_others() == []


def test_a_later_explain_compiles_with_the_value_that_the_run_had(new_project):
    project = new_project()
    project.write(
        {
            "models/keyed.sql": """
                {{ config(materialized='incremental') }}
                select md5(id || '{{ env_var("SEASONING") }}') as k from {{ source('raw', 'ids') }}
            """,
            "models/schema.yml": """
                sources: [{name: raw, schema: "{{ target.schema }}", tables: [{name: ids}]}]
                models: [{name: keyed, columns: [{name: k, data_tests: [unique]}]}]
            """,
        }
    )
    project.db.execute("create table {schema}.ids as select unnest([1, 2, 3, 4, 4]) as id")
    project.dbt("build", exits=1, env={"SEASONING": ENV["BY_VAR"]})
    said = command(project, "explain", "--format", "json", exits=1).stdout
    (incident,) = json.loads(said)["incidents"]
    assert (incident["cause"], incident["confidence"]) == ("duplicate-in-source", "proven")
    assert "'*****'" in said and not PLANTED.search(said)
