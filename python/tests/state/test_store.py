import os
import socket
import sqlite3
import stat
from datetime import UTC, datetime, timedelta

import pytest

from dbt_rca.dbt_io.home import make_home
from dbt_rca.state.schema import schema_version
from dbt_rca.state.store import StateError, now, open_store


def test_its_clock_is_in_utc(tmp_path, state_url):
    with open_store(tmp_path, state_url).read() as connection:
        assert abs(now(connection) - datetime.now(UTC)) < timedelta(minutes=10)


def test_a_newer_schema_asks_for_an_upgrade(tmp_path, state_url):
    with open_store(tmp_path, state_url).write() as connection:
        connection.execute(schema_version.update().values(version=99))

    with pytest.raises(StateError, match=r"schema version 99.*Upgrade dbt-rca"):
        open_store(tmp_path, state_url)


def test_a_damaged_file_is_named_and_left_alone(tmp_path):
    (tmp_path / "state.db").write_bytes(b"not a database" * 100)

    with pytest.raises(StateError, match=r"state\.db cannot be used.*move it away"):
        open_store(tmp_path)
    assert (tmp_path / "state.db").read_bytes() == b"not a database" * 100


def test_a_missing_table_is_created_again(tmp_path):
    open_store(tmp_path)
    connection = sqlite3.connect(tmp_path / "state.db")
    connection.execute("drop table dbt_rca_pauses")

    open_store(tmp_path)

    assert connection.execute("select count(*) from dbt_rca_pauses").fetchone() == (0,)
    connection.close()


@pytest.mark.parametrize(
    "url", ["nonsense", "mysql://u:hunter22@h/d", "sqlite://", "postgres://h:x/d"]
)
def test_a_bad_url_is_refused_without_being_repeated(tmp_path, url):
    with pytest.raises(StateError, match="DBT_RCA_STATE_URL must look like") as raised:
        open_store(tmp_path, url)
    assert "hunter22" not in str(raised.value)


@pytest.mark.services
def test_an_unreachable_server_is_named_without_its_password(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"postgres://rca:hunter22@127.0.0.1:{deaf.getsockname()[1]}/state"
        with pytest.raises(StateError, match="Check the server") as raised:
            open_store(tmp_path, url)
    assert "hunter22" not in str(raised.value)
    assert not (tmp_path / "state.db").exists()


def test_the_file_and_its_journal_are_for_their_owner_only(tmp_path):
    usual = os.umask(0)
    try:
        with open_store(make_home(tmp_path)).write() as connection:
            connection.execute(schema_version.update().values(version=99))
            paths = [tmp_path / ".dbt_rca", *tmp_path.glob(".dbt_rca/state.db*")]
            modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in paths}
    finally:
        os.umask(usual)

    assert modes == {".dbt_rca": 0o700, "state.db": 0o600, "state.db-journal": 0o600}
