"""Variables count only where the installed dbt would take them."""

import os
from unittest.mock import patch

import pytest

from dbt_rca.dbt_io.locate import locate
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import Flags
from support.artifacts import make_project
from support.isolation import isolate


@pytest.fixture
def root(tmp_path, monkeypatch):
    isolate(monkeypatch, make_project(tmp_path))
    with patch.dict(os.environ):
        yield tmp_path


def put_on_path(root, version):
    """As much of a virtual environment with dbt as says which release it is."""
    record = root / f"venv/lib/python3.12/site-packages/dbt_core-{version}.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Name: dbt-core\nVersion: {version}\n")
    (root / "venv/bin").mkdir()
    (root / "venv/bin/dbt").touch(mode=0o755)
    os.environ["PATH"] = str(root / "venv/bin")


@pytest.mark.parametrize(("version", "target"), [("1.10.23", "older"), ("1.11.0rc1", "engine")])
def test_engine_variables_count_from_dbt_1_11(root, version, target):
    put_on_path(root, version)
    os.environ.update(DBT_TARGET="older", DBT_ENGINE_TARGET="engine")
    assert locate(Flags()).target == target
    assert locate(Flags(target="typed")).target == "typed"


def test_the_nearest_env_file_finds_the_project_profile_and_target(root, monkeypatch):
    put_on_path(root, "1.12.0")
    (root / "conf/deep").mkdir(parents=True)
    (root / "conf/profiles.yml").write_text("other: {target: \"{{ env_var('STAGE') }}\"}")
    (root / "conf/.env").write_bytes(
        f"DBT_ENGINE_PROJECT_DIR={root}/conf\r\nexport DBT_PROFILES_DIR='{root}/conf'\r\n"
        "DBT_PROFILE=other\r\nSTAGE=prod\r\nDBT_TARGET_PATH=from_file\r\n".encode()
    )
    os.environ["DBT_TARGET_PATH"] = "really_set"
    monkeypatch.chdir(root / "conf/deep")
    found = locate(Flags())
    assert (found.project_dir, found.profile, found.target) == (root / "conf", "other", "prod")
    assert found.target_path.name == "really_set"


def test_an_earlier_dbt_ignores_the_file(root):
    put_on_path(root, "1.11.16")
    (root / ".env").write_text("DBT_TARGET=prod")
    assert locate(Flags()).target == "dev"


def test_a_file_that_dbt_cannot_read_is_named(root):
    put_on_path(root, "1.12.0")
    (root / ".env").write_text("DBT_TARGET=prod", encoding="utf-16")
    with pytest.raises(RcaError, match=r"\.env is not UTF-8"):
        locate(Flags())
