"""The demo's scenes, in order."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.terminal import Terminal
from dbt_rca.workflows.demo.deliveries import BAD_FILE
from dbt_rca.workflows.demo.folder import write_project

_TRY_NEXT = """\
  dbt-rca trace fct_orders --where "order_id = 2401"
  dbt-rca why-missing fct_orders --from source:raw.orders --where "id = 100"
  dbt-rca impact source:raw.orders --column amount
  dbt-rca quarantine
  dbt-rca history
  dbt-rca postmortem

The diagnosis is also a page to share: report.html. To break the shop again:
  dbt-rca release {incident} --yes && dbt-rca build

In your own project, run `dbt-rca build` where you run `dbt build`."""


def demo(folder: Path, terminal: Terminal) -> None:
    if not any(distributions(name="dbt-duckdb")):
        raise RcaError('The demo runs on DuckDB. Install it with: pip install "dbt-rca[duckdb]"')
    write_project(folder)
    stage, bad_file = _Stage(folder, terminal), folder / "landing" / BAD_FILE

    terminal.say(f"1. A coffee shop's dbt project is in {folder}. A week of orders builds green.")
    stage.load()
    stage.play("build", exits=0)

    terminal.say(f"\n2. At 02:14 a supplier sends {BAD_FILE}, and the next build fails.")
    shutil.copy2(folder / "outbox" / BAD_FILE, bad_file)
    stage.load()
    stage.play("build", "--report", "report.html", "--report", "report.json", exits=1)
    [incident] = json.loads((folder / "report.json").read_bytes())["incidents"]

    terminal.say("\n3. The raw table is not ours to write, so the resent rows are held out of dbt.")
    stage.play("quarantine", incident["id"], "--reason", "sent twice", "--yes", exits=0)

    terminal.say("\n4. One command puts every table right.")
    stage.play("resume", "--yes", exits=0)

    advice = _TRY_NEXT.format(incident=incident["id"])
    terminal.say(f"\nTry next:\n  cd {shlex.quote(str(folder))}\n{advice}")


@dataclass(frozen=True)
class _Stage:
    folder: Path
    terminal: Terminal

    def load(self) -> None:
        self._python("load.py", exits=0)

    def play(self, *arguments: str, exits: int) -> None:
        self.terminal.say(f"\n$ dbt-rca {shlex.join(arguments)}")
        self._python("-m", "dbt_rca", *arguments, exits=exits)

    def _python(self, *arguments: str, exits: int) -> None:
        command = [sys.executable, *arguments]
        code = subprocess.run(command, cwd=self.folder, env=_environment(), check=False).returncode
        if code != exits:
            raise RcaError(
                f"The demo stopped: `python {shlex.join(arguments)}` exited {code}, not {exits}."
                f" dbt's log is in {self.folder / 'logs'}."
            )


def _environment() -> dict[str, str]:
    """The user's own profile, state store and alert channels must never see the demo."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("DBT_", "GITHUB_")) and name != "CI"
    }
    return inherited | {"DBT_LOG_LEVEL": "none", "DBT_LOG_LEVEL_FILE": "debug"}
