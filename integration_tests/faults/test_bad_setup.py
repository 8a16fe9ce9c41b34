"""A project, profile or installation that is not in order gets one message and exit 2."""

import json
import sys
import sysconfig
from functools import partial

import duckdb
import pytest

from support.faulting import command
from support.small_shop import TRACE, failed_shop

QUESTIONS = [TRACE, ("impact", "orders")]
BOOKKEEPING = [("locks",), ("pause",), ("history",)]
RECOVERY = [("plan",), ("resume", "--yes")]


@pytest.fixture(scope="module")
def shop(new_project):
    return failed_shop(new_project())


def refusal(project, *args, **options):
    ended = command(project, *args, exits=2, **options)
    assert (ended.stdout, ended.stderr.count("\n")) == ("", 1), ended.said
    return ended.stderr


def hide(module):
    sys.modules[module] = None


def empty_the_path():
    sysconfig.get_path = lambda _: "/nowhere"


def test_no_project(shop, tmp_path):
    others = [("build",), ("nightly",), ("explain",), ("postmortem",), ("init",)]
    for args in [*QUESTIONS, *BOOKKEEPING, *RECOVERY, *others]:
        assert "no dbt_project.yml" in refusal(shop, *args, "--project-dir", str(tmp_path))
    assert list(tmp_path.iterdir()) == []


def test_a_project_file_with_a_typo_does_not_pause_some_other_project(shop, tmp_path):
    (tmp_path / "dbt_project.yml").write_text("name: shop\n\tprofile: rca_tests\n")
    for args in BOOKKEEPING:
        assert "line 2: not valid YAML" in refusal(shop, *args, "--project-dir", str(tmp_path))


@pytest.mark.parametrize("kind", ["profile", "target"])
def test_an_unknown_profile_or_target(shop, kind):
    for args in [*QUESTIONS, ("explain",), ("history",), ("init",)]:
        assert f"has no {kind} named nope" in refusal(shop, *args, f"--{kind}", "nope")


def test_dbt_is_not_installed(shop):
    without = {"env": {"PATH": "/nowhere"}, "fault": empty_the_path}
    for name in ("build", "nightly"):
        assert "dbt is not installed" in refusal(shop, name, **without)
    for args in (("explain",), TRACE):
        said = refusal(shop, *args, fault=partial(hide, "dbt.config.profile"))
        assert "dbt cannot be imported" in said
        assert ("--no-warehouse" in said) == (args != TRACE)


def test_the_adapter_is_not_installed(shop, tmp_path):
    profile = "rca_tests: {target: duckdb, outputs: {duckdb: {type: nosuchdb}}}"
    (tmp_path / "profiles.yml").write_text(profile)
    for args in (("explain",), TRACE):
        said = refusal(shop, *args, "--profiles-dir", str(tmp_path))
        assert ("Install dbt-nosuchdb" in said, "--no-warehouse" in said) == (True, args != TRACE)


def test_a_locked_duckdb_file(shop):
    with duckdb.connect(str(shop.db.file)):
        assert "is locked by another process" in refusal(shop, *TRACE)
        assert "is locked by another process" in command(shop, "resume", "--yes", exits=2).said
        [incident] = json.loads(command(shop, "build", "--format", "json", exits=2).stdout)[
            "incidents"
        ]
        assert incident["category"] == "concurrency"
