"""What the released commit 9c23aa1 stored in `released/project`, whose default target is dev.

Job nightly passed on dev and on prod, then failed on prod, which DBT_TARGET named, and kept its
hard lock. Job hourly was paused before it ever ran.
"""

import json
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
import sqlalchemy as sa

from dbt_rca.state import migrations
from dbt_rca.state.schema import VERSION, metadata
from dbt_rca.state.store import StateError, open_store
from support import two_targets
from support.engines import empty_postgres_url

RELEASED = Path(__file__).with_name("released")


class Upgraded:
    def __init__(self, project, url):
        self.project, self.url, self.home = project, url, project.root / ".dbt_rca"
        self.engine = sa.create_engine(
            (url or f"sqlite:///{self.home}/state.db").replace("ql:", "ql+psycopg2:"),
            poolclass=sa.NullPool,
        )

    def rca(self, *args, exits):
        state = {"DBT_RCA_STATE_URL": self.url} if self.url else {}
        return two_targets.rca(self.project, *args, exits=exits, **state)

    def json(self, *args, exits=0):
        return json.loads(self.rca(*args, "--format", "json", exits=exits))

    def sql(self, statement):
        with self.engine.begin() as connection:
            result = connection.exec_driver_sql(statement)
            return [row._asdict() for row in result] if result.returns_rows else None


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def shop(request, new_project):
    project = new_project(copy_of=RELEASED / "project")
    shutil.copytree(RELEASED / "runs", project.root / ".dbt_rca" / "runs")
    files = (RELEASED / f"{name}.sql" for name in (request.param, "rows"))
    script = "".join(path.read_text(encoding="utf-8") for path in files)
    if request.param == "sqlite":
        with closing(sqlite3.connect(project.root / ".dbt_rca" / "state.db")) as connection:
            connection.executescript(f"begin; {script} commit;")
        yield Upgraded(project, None)
        return
    with empty_postgres_url() as url:
        upgraded = Upgraded(project, url)
        upgraded.sql(script.replace("%", "%%"))
        yield upgraded


def contents(shop):
    tables = set(sa.inspect(shop.engine).get_table_names()) - {"dbt_rca_schema"}
    return {table: shop.sql(f"select * from {table} order by 1, 2, 3") for table in tables}


def test_processes_that_migrate_at_once_keep_every_row_and_each_key(shop):
    before = contents(shop)
    shop.sql("create view paused as select job from dbt_rca_pauses")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: open_store(shop.home, shop.url), range(4)))

    after = contents(shop)
    for table, rows in before.items():
        assert [{name: new[name] for name in rows[0]} for new in after[table]] == rows
        key = sa.inspect(shop.engine).get_pk_constraint(table)["constrained_columns"]
        assert key == [column.name for column in metadata.tables[table].primary_key]
    assert shop.sql("select version from dbt_rca_schema") == [{"version": VERSION}]
    assert shop.sql("select * from paused") == [{"job": "hourly"}]


def test_a_migration_that_fails_changes_nothing(shop, monkeypatch):
    before = contents(shop)
    monkeypatch.setitem(migrations._FILLERS, 1, lambda it: it.exec_driver_sql("select nonsense"))

    with pytest.raises(StateError):
        open_store(shop.home, shop.url)

    assert contents(shop) == before
    assert shop.sql("select version from dbt_rca_schema") == [{"version": 1}]


def test_a_lock_and_a_pause_stop_every_target_and_dev_frees_only_itself(shop):
    for job in ("nightly", "hourly"):
        for target in ("dev", "prod"):
            assert "on every target" in shop.rca("build", "--job", job, "-t", target, exits=3)

    said = shop.rca("unlock", "--job", "nightly", "-t", "dev", "--reason", "mine", exits=0)
    shop.rca("enable", "--job", "hourly", "-t", "dev", exits=0)

    dev, prod = (shop.json("locks", "--target", target) for target in ("dev", "prod"))
    assert (dev["locks"], dev["pauses"], len(prod["locks"]), len(prod["pauses"])) == ([], [], 1, 1)
    assert "--reason mine --target prod" in said
    shop.rca("unlock", "--job", "nightly", "-t", "prod", "--reason", "mended", exits=0)
    shop.rca("enable", "--job", "hourly", exits=0)
    assert [shop.json("locks")[name] for name in ("locks", "pauses")] == [[], []]


def test_its_failure_is_explained_and_resumed_on_its_own_target(shop):
    root = shop.project.root
    [incident] = shop.json("explain", "--no-warehouse", exits=1)["incidents"]
    assert incident["symptoms"][0].startswith("test.shop.unique_orders_id")
    shop.project.write({"seeds/raw_orders.csv": "id,file_name\n1,a.csv\n2,a.csv\n"})
    resume = ("resume", "--job", "nightly", "--yes", "--unlock", "--reason", "mended")
    assert "failure is on target prod" in shop.rca(*resume, "-t", "dev", exits=2)
    duckdb.connect(str(root / "prod.duckdb")).close()

    shop.rca(*resume, exits=0)

    with duckdb.connect(str(root / "prod.duckdb")) as prod:
        assert prod.execute("select id from orders order by 1").fetchall() == [(1,), (2,)]
    assert not (root / "dev.duckdb").exists()
    assert shop.json("locks")["locks"] == []
    history = shop.json("history", "-t", "prod", "--days", "36500")
    assert [one["closed_as"] for one in history["incidents"]] == ["resolved"]
    assert len(history["runs"]) == 3


@pytest.mark.parametrize("shop", ["sqlite"], indirect=True)
def test_any_command_makes_it_private(shop):
    paths = [shop.home, shop.home / "state.db"]
    for path, mode in zip(paths, (0o755, 0o644), strict=True):
        path.chmod(mode)

    shop.rca("locks", exits=0)

    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o600]
