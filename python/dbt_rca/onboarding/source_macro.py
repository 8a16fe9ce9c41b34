"""The one line that a project needs for `quarantine`."""

from pathlib import Path

from dbt_rca.dbt_io.profile import project_setting
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.holds import FILTER_MACRO, SOURCE_MACRO, obeys_holds, require_support
from dbt_rca.domain.project import Project
from dbt_rca.onboarding.changes import Edit, read_text

_FILE = "dbt_rca_source.sql"


def source_macro(project: Project, root: Path, package_files: list[Edit]) -> list[Edit]:
    """Raises `RcaError` where only the user can add it. `package_files` are about to be written."""
    require_support(project.adapter)
    if FILTER_MACRO not in project.macros and not package_files:
        raise RcaError("The project's dbt_rca package cannot hold rows. Upgrade it.")
    if obeys_holds(project):
        return []
    if own := project.macros.get(f"macro.{project.name}.source"):
        raise RcaError(
            f"{own.file} has a `source` macro of its own, so dbt would not see a hold. In it, write"
            " dbt_rca.filtered_source(...) in place of builtins.source(...), and leave the"
            " schema and name of what that returns as they are."
            + " `dbt-rca init` installs the package for it."
            * (FILTER_MACRO not in project.macros)
        )
    folders = project_setting(root, "macro-paths")
    if folders == []:
        raise RcaError("The project has no macro-paths, and a hold needs a macro. Add one.")
    path = root / (folders or ["macros"])[0] / _FILE
    before = read_text(path)
    return [Edit(path, before, "\n".join(filter(None, [before, SOURCE_MACRO])) + "\n")]
