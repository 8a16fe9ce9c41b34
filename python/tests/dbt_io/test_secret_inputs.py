import pytest

from dbt_rca.config.secrets import MASK, SECRETS
from dbt_rca.dbt_io.locate import locate
from dbt_rca.dbt_io.secret_inputs import learn_from_artifacts, learn_from_files
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.project import Node, Project
from support.artifacts import make_project
from support.isolation import isolate

VALUE = "k3y-9f2e"
EPHEMERAL = {"materialized": "ephemeral"}


@pytest.fixture
def root(tmp_path, monkeypatch):
    return isolate(monkeypatch, make_project(tmp_path))


@pytest.mark.parametrize(
    ("file", "text", "is_secret"),
    [
        ("models/a.SQL", '\ufeff{{ env_var (\r\n "ANY_EU" ) }}', True),
        ("models/a.yml", "where: 'k = ''{{ env_var(''ANY_EU'') }}'''", True),
        ("macros/a.sql", "{% for n in ['ANY_EU'] %}{{ env_var(n) }}{% endfor %}", True),
        ("macros/a.sql", "{{ env_var('ANY_' ~ region) }}", True),
        ("dbt_packages/p/macros/a.sql", "{{ env_var('ANY_EU', '') }}", True),
        ("models/a.yml", "schema: \"raw_{{ env_var('ANY_EU') }}\"", False),
        ("models/a.sql", "{{ env_var('ANY') }}", False),
    ],
)
def test_the_files_name_a_secret_before_dbt_prints_it(root, monkeypatch, file, text, is_secret):
    monkeypatch.setenv("ANY_EU", VALUE)
    for name, content in {"dbt_packages/p/dbt_project.yml": "name: p", file: text}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content, "utf-8")
    learn_from_files(locate(Flags()))
    assert SECRETS.scrub(VALUE) == (MASK if is_secret else VALUE)


@pytest.mark.parametrize("is_inlined", [False, True])
@pytest.mark.parametrize(
    ("jinja", "is_secret"),
    [
        ("{{ env_var('GONE') }}", True),
        ("{{ target.user }}", True),
        ("{{ target.schema }} target.user", False),
        ("{{ run_query('select k')[0][0] }}", False),
    ],
)
def test_the_artifacts_show_a_secret_that_is_no_longer_set(root, jinja, is_secret, is_inlined):
    inner = Node(id="i", kind="model", name="i", config=EPHEMERAL, raw_code=jinja)
    node = Node(
        id="m",
        kind="model",
        name="m",
        schema="raw_2026",
        raw_code="'kept-1234'" + jinja * (not is_inlined),
        compiled_code=f"select '{VALUE}', 'kept-1234', 'by_card', 'raw_2026'",
        parents=("i",) * is_inlined,
    )
    learn_from_artifacts(Project(nodes={"m": node, "i": inner}), root)
    text = f"{VALUE} kept-1234 by_card raw_2026"
    assert SECRETS.scrub(text) == (text.replace(VALUE, MASK) if is_secret else text)
