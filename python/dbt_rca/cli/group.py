"""The `dbt-rca` command: finds its subcommands, and turns what they raise into exit codes."""

import atexit
import gc
import importlib
import os
import pkgutil
import signal
import sys
import traceback
from typing import NoReturn

import click

from dbt_rca.cli import commands
from dbt_rca.cli.output import Output
from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.wording import printable

# The usual ones come first. Every other command is listed under the last heading.
JOBS = {
    "Run": ("build", "run", "test", "snapshot", "seed", "nightly"),
    "Investigate": (
        "explain",
        "why",
        "trace",
        "why-missing",
        "impact",
        "diff",
        "logs",
        "airflow",
        "spark",
        "mcp",
    ),
    "Recover": ("plan", "resume", "quarantine", "release", "undo"),
    "Operate": ("demo", "init", "history", "postmortem", "locks", "unlock", "pause", "enable"),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(commands.__path__))
        return sorted(name.replace("_", "-") for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        names = self.list_commands(ctx)
        jobs = {job: list(listed) for job, listed in JOBS.items()}
        jobs["Operate"] += [n for n in names if not any(n in listed for listed in JOBS.values())]
        widest = max(map(len, names))
        for job, listed in jobs.items():
            rows = [
                (name.ljust(widest), command.get_short_help_str(formatter.width))
                for name in listed
                if (command := self.get_command(ctx, name))
            ]
            with formatter.section(job):
                formatter.write_dl(rows)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["--help", "-h"]})
@click.version_option(package_name="dbt-rca", prog_name="dbt-rca")
def cli() -> None:
    """Explain failed dbt runs down to the source row, and get the pipeline back.

    Exit codes: 0 passed or warned, 1 failures, 2 could not run, 3 refused by a lock or a pause.

    \b
    Examples:
      dbt-rca demo       see it work on a small project
      dbt-rca build      use it in place of `dbt build`
      dbt-rca explain    or after it
    """


def main() -> NoReturn:
    # Imports and manifests make many objects that all stay, so frequent collection only costs.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # Or Python would search them all once more on its way out.
    # Parsing takes some 25 frames for each level of nested SQL.
    sys.setrecursionlimit(3_000)
    # So that a scheduler's SIGTERM releases locks and cancels queries, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        sys.exit(cli.main(prog_name="dbt-rca", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(RcaError.exit_code)
    except (click.Abort, KeyboardInterrupt):
        _fail("Interrupted.")
    except RcaError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        _fail(f"Cannot use {error.filename or 'a file'}: {error.strerror or error}.")
    except MemoryError:
        _fail("dbt-rca ran out of memory.")
    except RecursionError:
        _fail("The input is nested too deeply, or its rows pass through too many steps.")
    except Exception as error:
        # Left to Python this would exit 1, which a scheduler reads as failed tests.
        details = "Set DBT_RCA_DEBUG=1 for a traceback."
        if os.environ.get("DBT_RCA_DEBUG"):
            details = traceback.format_exc()
        _fail(f"dbt-rca has a bug ({type(error).__name__}: {error}).\n{details}")


def _fail(message: str, exit_code: int = RcaError.exit_code) -> NoReturn:
    Output().terminal.echo_error(f"Error: {printable(SECRETS.scrub(message))}\n")
    sys.exit(exit_code)
