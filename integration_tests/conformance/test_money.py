"""What a diagnosis may cost on a metered warehouse, as its stand-in saw it."""

import pytest

from dbt_rca.domain.reading import Budget, BudgetSpent
from support.clouds import STAND_INS, journal
from support.reading import reader_of

pytestmark = [pytest.mark.conformance, pytest.mark.services]


@pytest.mark.only_on(*STAND_INS)
def test_every_statement_is_tagged(new_project, engine):
    project = new_project(engine)
    project.db.execute("create table {schema}.orders as select 1 as id")
    orders, before = project.db.relation("orders"), len(journal(engine))
    with reader_of(project) as reader:
        reader.columns([orders])
        reader.query(f"select id from {orders}")
    sent = [one for one in journal(engine)[before:] if "orders" in one["sql"].lower()]
    assert sent and all(one["tag"] == "dbt-rca" and "/* dbt-rca */" in one["sql"] for one in sent)


@pytest.mark.only_on("bigquery")
def test_bytes_are_priced_first_capped_and_used_up(new_project, engine):
    project = new_project(engine)
    table = project.db.relation("forty_megabytes")
    project.db.send(f"create table {table} as select id from unnest(generate_array(1, 40)) id")
    count, before = f"select count(*) as n from {table}", len(journal(engine))
    with reader_of(project, Budget(gigabytes=0.1)) as reader:
        assert reader.query(count) == reader.query(count) == [{"n": 40}]
        with pytest.raises(BudgetSpent, match=r"0\.1 GB is spent.*would read 0\.04 GB"):
            reader.query(count)
        reader.renew()
        reader.query(count)
    sent = [one for one in journal(engine)[before:] if table in one["sql"]]
    caps = ["dry" if one["dry_run"] else int(one["cap"]) // 10**6 for one in sent]
    assert caps == ["dry", 100, "dry", 60, "dry", "dry", 100]
