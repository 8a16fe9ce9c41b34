import zlib
from datetime import timedelta

import pytest
import sqlalchemy as sa
from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.targets import Target
from dbt_rca.state.good_runs import KEPT_SELECTIONS, GoodRuns
from dbt_rca.state.store import open_store
from dbt_rca.state.tables.good_runs import good_runs
from support.failures import STARTED, invocation, node, project
from support.isolation import isolate

PROD = Target("prod", "shop.prod@1")
SHOP = project(node("orders", compiled_code="select 1", limit=float("inf")))


@pytest.fixture
def store(tmp_path, state_url):
    return open_store(tmp_path, state_url)


def save(store, of=SHOP, hour=0, target=PROD):
    started_at = STARTED + timedelta(hours=hour)
    run = replace(invocation(of).run, started_at=started_at, commit=f"c{hour}")
    GoodRuns(store, "shop", target).save(run, of, started_at - timedelta(days=1))


def commits(store, target=PROD):
    return sorted(run.commit for run in GoodRuns(store, "shop", target).runs())


def test_the_latest_run_of_each_selection_comes_back_whole(store):
    save(store, hour=1)
    save(store, hour=2)
    save(store, project(node("orders", compiled_code="select 0")), hour=0)
    save(store, project(node("people")), hour=3)

    stored = GoodRuns(store, "shop", PROD)
    assert commits(store) == ["c2", "c3"]
    assert stored.project_of(min(stored.runs(), key=lambda run: run.commit)) == SHOP
    assert commits(store, Target("prod", "shop.ann@1")) == []


def test_old_selections_and_abandoned_schemas_are_forgotten(store):
    gone, dev = Target("prod", "shop.pr_1@1"), Target("dev", "shop.dev@1")
    for target in (gone, dev):
        save(store, target=target)
    for hour in range(30, 32 + KEPT_SELECTIONS):
        save(store, project(node(f"m{hour}")), hour)

    assert commits(store) == [f"c{hour}" for hour in range(32, 32 + KEPT_SELECTIONS)]
    assert (commits(store, gone), commits(store, dev)) == ([], ["c0"])


def test_no_secret_is_stored_and_damage_is_passed_over(store, tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    SECRETS.learn({"password": 'hunter"22é'})
    save(store, project(node("orders", compiled_code="select 'hunter\"22é'")))

    with store.write() as connection:
        assert b"hunter" not in zlib.decompress(connection.scalar(sa.select(good_runs.c.manifest)))
        connection.execute(good_runs.update().values(run=b"damaged"))
    assert commits(store) == []
