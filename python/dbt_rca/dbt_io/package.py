"""The dbt package that comes with the harness."""

from pathlib import Path

PACKAGE_FOLDERS = ("macros", "models", "tests")


def carried_package() -> Path:
    """The wheel's copy, or in an editable install the repository itself."""
    harness = Path(__file__).resolve().parents[1]
    in_wheel = harness / "_dbt_package"
    return in_wheel if in_wheel.is_dir() else harness.parents[1]
