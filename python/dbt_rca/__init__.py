"""Explain failed dbt runs down to the source row."""

from typing import TYPE_CHECKING, Any

from dbt_rca.domain.errors import RcaError, Refused

if TYPE_CHECKING:
    from dbt_rca.workflows.api import (
        build,
        diff,
        explain,
        impact_of,
        nightly,
        plan,
        render,
        trace_rows,
        why,
        why_missing,
    )

__all__ = [
    "RcaError",
    "Refused",
    "build",
    "diff",
    "explain",
    "impact_of",
    "nightly",
    "plan",
    "render",
    "trace_rows",
    "why",
    "why_missing",
]


def __getattr__(name: str) -> Any:
    """The functions load on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from dbt_rca.workflows import api

    return getattr(api, name)
