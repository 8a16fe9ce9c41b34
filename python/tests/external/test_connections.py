"""Other tools get what dbt would use, from files however they were saved."""

import pytest

from dbt_rca.config.external import GxSettings, SodaSettings
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node, Project
from dbt_rca.external import checks
from dbt_rca.external.connections import located, postgres_options, trino_options


@pytest.mark.parametrize(
    ("profile", "more"),
    [
        ({}, ""),
        ({"role": "Analyst"}, " -c role=analyst"),
        ({"role": '"Data Team"'}, r" -c role=Data\ Team"),
        ({"search_path": "shop, public"}, r" -c search_path=shop,\ public"),
    ],
)
def test_postgres_gets_the_role_and_search_path(profile, more):
    assert postgres_options(profile) == f"-c default_transaction_read_only=on{more}"


@pytest.mark.parametrize(
    ("profile", "options"),
    [
        ({}, {"http_scheme": "http"}),
        ({"http_scheme": "https", "cert": "False"}, {"http_scheme": "https", "verify": False}),
        ({"roles": {"hive": "reader"}}, {"http_scheme": "http", "roles": {"hive": "reader"}}),
        (
            {"method": "ldap", "http_scheme": "http", "cert": "ca.pem", "impersonation_user": "x"},
            {"http_scheme": "https", "verify": "ca.pem", "user": "x"},
        ),
    ],
)
def test_trino_gets_the_certificate_user_and_session(profile, options):
    assert trino_options(profile) == options


def test_a_duckdb_file_is_looked_for_here_and_then_in_the_project(tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path)
    profile = {"type": "duckdb", "path": "wh.duckdb"}
    with pytest.raises(RcaError, match="does not exist"):
        located(profile, tmp_path / "shop")
    for folder in (tmp_path / "shop", tmp_path):
        (folder / "wh.duckdb").touch()
        assert located(profile, tmp_path / "shop")["path"] == str(folder / "wh.duckdb")
    assert located(profile | {"path": "md:shop"}, tmp_path)["path"] == "md:shop"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_suites_and_contracts_may_be_saved_on_windows(tmp_path, monkeypatch, encoding):
    orders = Node(
        id="model.shop.orders", kind="model", name="orders", identifier="orders", relation="orders"
    )
    files = {
        "suite.json": '{\n"name": "orders"\n}\n',
        "contract.yml": "dataset: wh/public/orders\nfilter: |\n  a\n  and é\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding, newline="\r\n")
    given = []
    monkeypatch.setattr(checks, "run_suite", lambda suite, *_: given.append(suite) or [])
    monkeypatch.setattr(checks.contracts, "verify", lambda one, *_: given.append(one) or [])

    checks.ExternalChecks(Project(nodes={orders.id: orders}), tmp_path, {}).run(
        GxSettings(suites=("suite.json",)), SodaSettings(contracts=("contract.yml",))
    )

    assert given == [{"name": "orders"}, {"dataset": "wh/public/orders", "filter": "a\nand é\n"}]
