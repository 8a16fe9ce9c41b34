"""Runs dbt as a child process that never outlives this one."""

import os
import shutil
import signal
import subprocess
import sysconfig
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from msgspec import Struct

from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.terminal import Terminal

GRACE_SECONDS = 10
_POSIX = os.name == "posix"
_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
# Its input closes without a line only if this process dies. Unlike a handler, that covers SIGKILL.
_GUARD = 'read -r _ || kill -s KILL -- "-$0"'


class Exit(Struct, frozen=True, kw_only=True):
    code: int
    """Negative for the signal that killed dbt."""
    output: str = ""
    """The last lines that dbt printed."""
    signalled: bool = False
    """This process was told to stop, and passed that on."""


def find_dbt() -> str:
    found = shutil.which("dbt") or shutil.which("dbt", path=sysconfig.get_path("scripts"))
    if found is None:
        raise RcaError(
            "dbt is not installed, or not on PATH. Install it with your adapter, for example: "
            'pip install "dbt-rca[duckdb]" (or [postgres], or [trino]).'
        )
    return found


def run_dbt(
    argv: Sequence[str],
    terminal: Terminal,
    *,
    env: Mapping[str, str] | None = None,
    stop: threading.Event | None = None,
    program: Sequence[str] = (),
) -> Exit:
    """Setting `stop` interrupts dbt, and kills it if it has not ended after a grace period."""
    program = program or [find_dbt()]
    with _signals_held() as signals:
        try:
            child = subprocess.Popen(
                [*program, *argv],
                env={**os.environ, "PYTHONIOENCODING": "utf-8", **(env or {})},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # Or Ctrl-C would reach dbt twice, and the second would abort its clean-up.
                start_new_session=True,
            )
        except OSError as error:
            raise RcaError(f"Cannot start {program[0]}: {error.strerror}.") from error
        tail: deque[str] = deque(maxlen=60)
        with _guarded(child):
            pumps = [
                threading.Thread(target=_pump, args=(stream, echo, tail), daemon=True)
                for stream, echo in (
                    (child.stdout, terminal.echo),
                    (child.stderr, terminal.echo_error),
                )
            ]
            for pump in pumps:
                pump.start()
            signalled = _wait(child, signals, stop or threading.Event())
        for pump in pumps:
            pump.join()
    return Exit(code=child.returncode, output="".join(tail), signalled=signalled or bool(signals))


def _wait(child: subprocess.Popen[bytes], signals: list[int], stop: threading.Event) -> bool:
    signalled, kill_at = False, None
    # `Popen.wait` with a timeout spins, which adds up over a long build.
    waiting = threading.Thread(target=child.wait, daemon=True)
    waiting.start()
    while True:
        waiting.join(0.2)
        if not waiting.is_alive():
            return signalled
        while signals:
            signalled = True
            _send(child, signals.pop(0))
        if kill_at is None and stop.is_set():
            kill_at = time.monotonic() + GRACE_SECONDS
            _send(child, signal.SIGINT)
        if kill_at is not None and time.monotonic() > kill_at:
            _kill(child)


def _pump(stream: IO[bytes], echo: Callable[[str], None], tail: deque[str]) -> None:
    with stream:
        for raw in stream:
            line = SECRETS.scrub(raw.decode(errors="replace"))
            tail.append(line)
            # A reader that went away, such as `head`, must not stall dbt on a full pipe.
            with suppress(OSError, ValueError):
                echo(line)


@contextmanager
def _signals_held() -> Iterator[list[int]]:
    """Collects the signals that would end this process."""
    received: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in _FORWARDED if in_main and hasattr(signal, name)]
    previous = {
        number: signal.signal(number, lambda caught, _: received.append(caught))
        for number in numbers
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN  # As by nohup.
    }
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def _guarded(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """Whatever ends the block or this process, dbt and its own children end too."""
    guard = None
    try:
        if _POSIX:
            guard = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD, str(child.pid)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        yield
    finally:
        _kill(child)
        child.wait()
        if guard:
            guard.communicate(b"\n")


def _send(child: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if _POSIX:
            os.killpg(child.pid, number)
        else:
            child.terminate()


def _kill(child: subprocess.Popen[bytes]) -> None:
    _send(child, signal.SIGKILL if _POSIX else signal.SIGTERM)
