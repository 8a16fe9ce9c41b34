"""Each module declares its data and dbt tests in `cases`. One build per engine runs them all."""

from functools import cache, reduce
from operator import or_

import pytest

from support.projects import DbtProject


def _engine_of(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return parameters.get("engine", "duckdb")


@pytest.fixture(scope="session")
def build_cases(request, tmp_path_factory):
    selected = [item for item in request.session.items if "build_cases" in item.fixturenames]
    projects = []

    @cache
    def build(engine):
        there = (item for item in selected if _engine_of(item) == engine)
        cases = reduce(or_, {item.module: item.module.cases for item in there}.values())
        project = DbtProject.create(tmp_path_factory.mktemp(engine), engine, with_package=True)
        projects.append(project)
        cases.load(project.db)
        return cases.run(project, "build", "--store-failures")

    yield build
    for project in projects:
        project.db.drop()


@pytest.fixture(scope="module")
def outcomes(build_cases, engine):
    return build_cases(engine)
