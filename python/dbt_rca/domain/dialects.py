"""Which SQL an adapter's warehouse speaks."""

from sqlglot import Dialect

_NAMED_OTHERWISE = {"sqlserver": "tsql", "synapse": "tsql", "glue": "spark"}


def dialect_of(adapter: str | None) -> str:
    """The sqlglot dialect. The empty name is sqlglot's generic one."""
    name = _NAMED_OTHERWISE.get(adapter or "", adapter or "")
    return name if Dialect.get(name) else ""
