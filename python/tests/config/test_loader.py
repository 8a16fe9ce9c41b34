import pytest

from dbt_rca.config.loader import load_settings
from dbt_rca.config.settings import Settings
from dbt_rca.domain.errors import RcaError
from support.isolation import isolate


@pytest.fixture
def load(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)

    def load(text=None, encoding="utf-8"):
        if text is not None:
            (tmp_path / "dbt_rca.yml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path)

    return load


@pytest.mark.parametrize("text", [None, "", "# nothing yet\n", "budget:\n"])
def test_nothing_is_required(load, text):
    assert load(text) == Settings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(load, encoding):
    assert load("budget:\r\n\r\n  rows: 7\r\n", encoding).budget.rows == 7


def test_a_variable_beats_the_file_and_leaves_its_neighbours(load, monkeypatch):
    monkeypatch.setenv("DBT_RCA_BUDGET_ROWS", "9")
    monkeypatch.setenv("DBT_RCA_GX_SUITES", "a.json, b.json")
    settings = load("budget: {rows: 7, statements: 5}")
    assert (settings.budget.rows, settings.budget.statements) == (9, 5)
    assert settings.gx.suites == ("a.json", "b.json")


def test_a_choice_in_any_letter_case(load):
    assert load("lock: AUTO").lock == "auto"


def test_env_var_works_as_in_dbt(load, monkeypatch):
    monkeypatch.setenv("ROWS", "11")
    assert load("""budget: {rows: "{{ env_var('ROWS') }}"}""").budget.rows == 11


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgte: {}", "unknown key budgte. Did you mean budget?"),
        ("jobs: {a: {dedline: x}}", "unknown key jobs.a.dedline. Did you mean deadline?"),
        ("gx: {suites: [{path: a, nod: b}]}", "unknown key gx.suites.0.nod. Did you mean node?"),
        ("budget: {zzz: 1}", "The keys there are: statements, seconds, rows, gigabytes."),
        ("budget: {rows: many}", "dbt_rca.yml: budget.rows: Expected `int`, got `str`."),
        ("alerts: {destinations: {ops: {type: slak}}}", "ops.type is slak, not one of: "),
        ("jobs: {hourly: {every: soon}}", "dbt_rca.yml: jobs.hourly: "),
        ("budget: {rows: 0}", "at least 1 row"),
        ("state_url: \"{{ env_var('NO') }}\"", "state_url: the environment variable NO is not set"),
        ("budget:\n\trows: 1", "line 2: not valid YAML"),
        ("- budget", "must be a YAML mapping"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, text, message):
    with pytest.raises(RcaError) as raised:
        load(text)
    assert message in str(raised.value)


def test_a_bad_variable_is_named(load, monkeypatch):
    monkeypatch.setenv("DBT_RCA_LOCK", "firm")
    with pytest.raises(RcaError, match=r"^DBT_RCA_LOCK: .*firm"):
        load()


def test_a_syntax_error_does_not_quote_its_line(load):
    with pytest.raises(RcaError) as raised:
        load('state_url: "postgresql://me:hunter22@db')
    assert "hunter22" not in str(raised.value)
