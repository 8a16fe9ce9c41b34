"""The pytest options and fixtures of every suite."""

import gc

import pytest
from xdist.scheduler import LoadScopeScheduling

from support import forking
from support.clouds import CLOUDS, STAND_INS, journal
from support.engines import ENGINES
from support.pipeline import Pipeline
from support.projects import DbtProject


def pytest_addoption(parser):
    parser.addoption(
        "--engines",
        default="duckdb",
        help=f"where tests with the `engine` fixture run: any of {','.join(ENGINES)}",
    )
    parser.addoption(
        "--every-case", action="store_true", help="also the tests that are `spared_on` an engine"
    )


def pytest_configure(config):
    forking.ADAPTERS += [one for one in config.getoption("engines").split(",") if one in CLOUDS]
    forking.SHARED += getattr(config, "workerinput", {}).get("warm_programs", [])


def pytest_configure_node(node):
    """One server warms up for all workers, while they collect."""
    node.workerinput["warm_programs"] = [str(forking.start_server())]


def pytest_collection_finish():
    """SQL trees are many small objects in cycles. Looking for them should skip all that stays."""
    gc.freeze()
    gc.set_threshold(5_000)


class _ByBuild(LoadScopeScheduling):
    """The checks' modules share one build, which each worker would otherwise make for itself."""

    def _split_scope(self, nodeid):
        is_a_check = nodeid.startswith("integration_tests/checks/")
        return "checks" if is_a_check else super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return _ByBuild(config, log)


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        engines = [
            pytest.param(name, marks=() if name == "duckdb" else pytest.mark.services)
            for name in metafunc.config.getoption("engines").split(",")
        ]
        metafunc.parametrize("engine", engines, scope="module")


def pytest_collection_modifyitems(config, items):
    is_alone = config.getoption("engines") == "trino"
    spared = {"not_on_trino"} if is_alone else {"not_on_trino", "slow_on_trino"}

    def is_spared(item):
        engine = item.callspec.params.get("engine") if hasattr(item, "callspec") else None
        if (only := item.get_closest_marker("only_on")) and engine not in only.args:
            return True
        if (mark := item.get_closest_marker("spared_on")) and engine in mark.args:
            return not config.getoption("every_case")
        return engine == "trino" and any(mark.name in spared for mark in item.iter_markers())

    config.hook.pytest_deselected(items=[item for item in items if is_spared(item)])
    items[:] = [item for item in items if not is_spared(item)]


@pytest.fixture(scope="module")
def new_project(tmp_path_factory):
    """Makes a `DbtProject` on the given engine, and drops its schemas after the module."""
    made = []

    def create(engine="duckdb", **options):
        made.append(DbtProject.create(tmp_path_factory.mktemp(engine), engine, **options))
        return made[-1]

    yield create
    for project in made:
        project.db.drop()


@pytest.fixture
def pipeline(tmp_path, monkeypatch):
    return Pipeline(tmp_path, monkeypatch)


def pytest_sessionfinish(session):
    """A diagnosis passes over a query that fails, so no one test may notice a refused one."""
    for engine in set(session.config.getoption("engines").split(",")) & set(STAND_INS):
        for one in (one for one in journal(engine) if one["broken"]):
            print(f"\nNot {engine}'s SQL: {' '.join(one['broken'])}\n{one['sql'][:2000]}")
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
