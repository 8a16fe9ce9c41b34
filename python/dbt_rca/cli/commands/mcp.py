"""`dbt-rca mcp`."""

import os
from importlib.util import find_spec
from typing import cast

import click
from msgspec.structs import replace

from dbt_rca.cli.options import location_options
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import DBT_FLAGS, Flags


@click.command()
@location_options
def command(flags: Flags) -> None:
    """Serve the commands that only read to a coding agent.

    It speaks the Model Context Protocol on standard input and output.

    \b
    Example: dbt-rca mcp --project-dir ~/shop --target prod
    """
    if not (find_spec("mcp") and find_spec("mcp_types")):
        raise RcaError("This needs version 2 of the MCP SDK. Install dbt-rca with its `mcp` extra.")
    from dbt_rca.cli.mcp.server import serve
    from dbt_rca.cli.mcp.tools import offered

    # A client starts it anywhere, and dbt looks for profiles.yml in the folder that it runs in.
    project, profiles = (p and p.absolute() for p in (flags.project_dir, flags.profiles_dir))
    os.chdir(project or ".")
    flags = replace(flags, project_dir=project, profiles_dir=profiles)
    given = {name.replace("_", "-"): getattr(flags, name) for name in DBT_FLAGS}
    group = cast(click.Group, click.get_current_context().find_root().command)
    serve(
        offered(group), [f"--{name}={value}" for name, value in given.items() if value is not None]
    )
