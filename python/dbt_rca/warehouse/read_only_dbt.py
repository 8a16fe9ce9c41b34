"""dbt's own command line, with an adapter that cannot write: Jinja can run any SQL as it compiles.

Run as `python -m dbt_rca.warehouse.read_only_dbt NOTES HOME ARGUMENT...`. It lists in the file
NOTES each node that had a write left out. HOME is the project's own folder, also when a copy of it
is compiled. If dbt lacks anything that is replaced here, the program ends before it connects.
The arguments `sides FILE` compile the versions of the project that the file lists.
"""

import atexit
import gc
import sys
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import msgspec

from dbt_rca.domain.sides import CompileJob
from dbt_rca.warehouse.compiling_sides import SideCompiler
from dbt_rca.warehouse.read_only_adapter import make_read_only

_RENDERING: ContextVar[str | None] = ContextVar("rendering", default=None)


def main() -> None:
    gc.set_threshold(200_000)  # Nearly all that dbt makes stays, so collecting often only costs.
    atexit.register(gc.freeze)
    from dbt.cli.main import cli

    notes, home = map(Path, sys.argv[1:3])
    sys.argv[:3] = ["dbt"]
    writers: set[str | None] = set()
    _guard_adapters(home, writers)
    run = _both_sides(Path(sys.argv[2]), writers) if sys.argv[1:2] == ["sides"] else cli
    _follow_nodes(writers)
    try:
        sys.exit(run())
    finally:
        notes.write_text("\n".join(filter(None, writers)), encoding="utf-8")


def _both_sides(jobs: Path, writers: set[str | None]) -> Callable[[], None]:
    from dbt.task.compile import CompileRunner

    sides = SideCompiler(msgspec.json.decode(jobs.read_bytes(), type=list[CompileJob]), writers)
    CompileRunner.compile = lambda runner, manifest: sides.compile_node(runner, manifest)
    return sides.run


def _guard_adapters(home: Path, writers: set[str | None]) -> None:
    """Once an adapter is fully made: Trino's replaces its connections after the base class."""
    from dbt.adapters.base.meta import AdapterMeta

    def guarded(kind: type, *args: Any, **options: Any) -> Any:
        adapter = type.__call__(kind, *args, **options)
        make_read_only(adapter, home, lambda: writers.add(_RENDERING.get()))
        return adapter

    AdapterMeta.__call__ = guarded


def _follow_nodes(writers: set[str | None]) -> None:
    from dbt.adapters.exceptions import FailedToConnectError
    from dbt.compilation import Compiler
    from dbt.task.compile import CompileRunner

    render, compile_node = Compiler._compile_code, CompileRunner.compile

    def rendered(compiler: Any, node: Any, *args: Any, **options: Any) -> Any:
        _RENDERING.set(node.unique_id)
        return render(compiler, node, *args, **options)

    def compiled(runner: Any, manifest: Any) -> Any:
        """One node that does not compile would otherwise fail them all."""
        node = runner.node
        try:
            compile_node(runner, manifest)
        except FailedToConnectError:
            raise
        except Exception:
            node.compiled_code = None
        if any(cte.id in writers for cte in node.extra_ctes):
            writers.add(node.unique_id)
        return node

    Compiler._compile_code, CompileRunner.compile = rendered, compiled


if __name__ == "__main__":
    main()
