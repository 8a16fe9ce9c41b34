from pathlib import Path

import pytest

from dbt_rca.dbt_io.arguments import flags_in, selector
from dbt_rca.dbt_io.locate import locate, locate_run
from dbt_rca.dbt_io.profile import read_profile, require_target
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.project import Node
from support.artifacts import make_project
from support.isolation import isolate


@pytest.fixture
def root(tmp_path, monkeypatch):
    return isolate(monkeypatch, make_project(tmp_path))


def test_defaults(root):
    location = locate(Flags())
    assert (location.project_dir, location.profiles_dir) == (root, root)
    assert (location.profile, location.target) == ("shop", "dev")
    assert location.target_path == root / "target"


def test_the_project_is_found_from_a_subfolder_but_its_profiles_are_not(root, monkeypatch):
    (root / "models").mkdir()
    monkeypatch.chdir(root / "models")
    monkeypatch.setenv("HOME", str(root / "home"))
    location = locate(Flags(target_path=Path("out")))
    assert (location.project_dir, location.target_path) == (root, root / "out")
    assert location.profiles_dir == root / "home" / ".dbt"


def test_a_flag_beats_the_variable(root, monkeypatch):
    monkeypatch.setenv("DBT_TARGET", "older")
    assert locate(Flags()).target == "older"
    assert locate(Flags(target="typed")).target == "typed"


def test_a_profile_is_rendered(root, monkeypatch):
    monkeypatch.setenv("STAGE", "prod")
    (root / "profiles.yml").write_text("""
        shop:
          target: "{{ env_var('STAGE') }}"
          outputs:
            prod:
              port: "{{ env_var('NO_PORT', '5433') | as_number }}"
              schema: "{{ var('area') }}"
              user: "{{ env_var('NOT_SET') }}"
    """)
    profile = read_profile(locate(Flags(vars="area: north")))
    assert profile == {"port": "5433", "schema": "north", "user": None}


def test_a_past_run_lends_its_target_and_vars(root):
    args = {"target": "prod", "vars": {"a": 1, "b": 1}, "profiles_dir": "/on/another/machine"}
    location = locate_run(Flags(vars="b: 2"), args)
    assert (location.target, location.vars) == ("prod", {"a": 1, "b": 2})
    assert location.profiles_dir == root


def test_an_unknown_target_suggests_the_nearest(root):
    require_target(locate(Flags(target="prod")))
    with pytest.raises(RcaError, match=r"no target named prd\. Did you mean prod"):
        require_target(locate(Flags(target="prd")))


@pytest.mark.parametrize("spelling", ["-t prod", "-tprod", "--target prod", "--target=prod"])
def test_each_spelling_of_a_flag(spelling):
    flags = flags_in(["build", "--threads", "2", *spelling.split(), "--target-path", "out"])
    assert flags == Flags(target="prod", target_path=Path("out"))


def test_a_folder_name_cannot_act_as_a_selection_operator():
    node = Node(id="model.shop.a", kind="model", name="a", fqn=("shop", "old, new+", "a"))
    assert selector(node) == "fqn:shop.old??new?.a,resource_type:model"
