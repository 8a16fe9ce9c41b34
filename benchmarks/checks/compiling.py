"""Gets the SQL of generic tests from the real dbt."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from support.check_cases import FROM_FILE, TODAY, YESTERDAY, Cases
from support.projects import DbtProject

__all__ = ["FROM_FILE", "TODAY", "YESTERDAY", "Cases", "compiled", "scratch_project"]


@contextmanager
def scratch_project(engine):
    with TemporaryDirectory() as folder:
        project = DbtProject.create(Path(folder), engine, with_package=True)
        try:
            yield project
        finally:
            project.db.drop()


def compiled(cases, project):
    """{test name: SQL}, for tables that exist already."""
    results = cases.run(project, "compile").results
    return {name: result["compiled_code"] for name, result in results.items()}
