import pytest

from dbt_rca.config.secrets import MASK, Secrets
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from support.isolation import isolate


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)


def knowing(*sources):
    secrets = Secrets()
    secrets.learn(*sources)
    return secrets


@pytest.mark.parametrize(
    "source",
    [
        {"password": "hunter22"},
        {"pass": "hunter22"},
        {"stripe_api_key": "hunter22"},
        {"secrets": [{"type": "s3", "secret": "hunter22"}]},
        {"state_url": "postgresql://me:hunter22@db/state"},
        {"path": "md:shop?motherduck_token=hunter22"},
    ],
)
def test_where_secrets_are_found(source):
    assert knowing(source).scrub("login with 'hunter22' failed") == f"login with '{MASK}' failed"


def test_the_environment(monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", "s3cr3t-value")
    monkeypatch.setenv("DBT_RCA_SLACK_WEBHOOK", "https://hooks.example/T1/B2")
    monkeypatch.setenv("DBT_TARGET", "production")
    text = "s3cr3t-value https://hooks.example/T1/B2 production"
    assert knowing().scrub(text) == f"{MASK} {MASK} production"


@pytest.mark.parametrize("spelled", ['it\'s a/"b"', "it''s a/\"b\"", "it%27s%20a%2F%22b%22"])
def test_a_secret_as_sql_or_a_url_spells_it(spelled):
    assert knowing({"password": 'it\'s a/"b"'}).scrub(f"<{spelled}>") == f"<{MASK}>"


@pytest.mark.parametrize(
    "source",
    [
        {"unique_key": "orders"},
        {"token_table": "orders"},
        {"user": "orders", "password": "orders"},
        {"password": "test"},
        {"password": "order"},
    ],
)
def test_ordinary_words_stay(source):
    assert knowing(source).scrub("test.shop.orders") == "test.shop.orders"


def test_a_record_keeps_its_types():
    result = NodeResult(node="a", status="error", outcome=Outcome.ERRORED, message="errored")
    scrubbed = knowing({"password": "errored"}).scrub((result,))
    assert (scrubbed[0].message, scrubbed[0].outcome) == (MASK, Outcome.ERRORED)


def test_a_numeric_secret_does_not_take_a_count_with_it():
    values = {"pin_secret": 123456, "rows": 123456}
    assert knowing(values).scrub(values) == {"pin_secret": MASK, "rows": 123456}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("LINE 1: where key = 'tok-8c1f0e...", "LINE 1: where key = '*****..."),
        ("LINE 1: ...1f0e7a55d2' as a", "LINE 1: ...*****' as a"),
        ("'tok-8c1f…", "'*****…"),
        ("Reading tok-9999... ...unrelated", "Reading tok-9999... ...unrelated"),
    ],
)
def test_the_end_of_a_secret_that_a_shortened_line_leaves(text, shown):
    secrets = Secrets()
    secrets.learn({"token": "tok-8c1f0e7a55d2"})
    assert secrets.scrub(text) == shown


@pytest.mark.parametrize(
    ("value", "text", "shown"),
    [
        ("k3y-9f2", "md5('k3y-9f2') has k3y-9f2", "md5('*****') has *****"),
        ("swordfish", "a swordfish", "a *****"),
        ("back\\slash'1", "'back\\\\slash\\'1'", "'*****'"),
        ("open sesame 42", "LINE 1: 'salt:open sesam...", "LINE 1: 'salt:*****..."),
        ("prod", "prod's, prod: 'prod' or 'x:prod'", "prod's, prod: '*****' or 'x:*****'"),
        ("2026-06-01", "on 2026-06-01, > '2026-06-01'", "on 2026-06-01, > '*****'"),
        ("1000", "1000 rows", "1000 rows"),
        ("1", "1 row, '1'", "1 row, '1'"),
        ("True", "'True' True", "'True' True"),
        ("pr_1234", "analytics_pr_1234 'pr_1234'", "analytics_pr_1234 'pr_1234'"),
    ],
)
def test_an_input_is_masked_as_widely_as_it_can_be_told_from_other_text(value, text, shown):
    secrets = Secrets()
    secrets.learn_inputs([("ANY", value)])
    secrets.allow(["ANALYTICS_PR_1234"])
    assert secrets.scrub(text) == shown


def test_a_stored_run_gets_its_secret_back_only_if_it_is_the_same(monkeypatch):
    result = NodeResult(node="a", status="", outcome=Outcome.OK, compiled_code="md5('k3y-9f2')")
    run = Run(status=Status.PASSED, results=(result,), commit="c0ffee1234")
    secrets = Secrets()
    secrets.learn_inputs([("SALT_1", "k3y-9f2"), ("SHA", "c0ffee1234")])
    stored = secrets.scrub(run)
    assert "k3y" not in str(stored) and stored.commit == run.commit

    monkeypatch.setenv("SALT_1", "k3y-new")
    later = Secrets()
    assert later.restored(stored) == stored
    assert later.scrub(stored.results[0].compiled_code) == "md5('*****')"
    monkeypatch.setenv("SALT_1", "k3y-9f2")
    later = Secrets()
    assert later.restored(stored) == run
    assert later.scrub("k3y-9f2") == MASK
