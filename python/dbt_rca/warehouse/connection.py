"""A connection whose statements can be given up on, and are then cancelled in the warehouse."""

import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import redirect_stdout, suppress
from contextvars import copy_context
from threading import Thread
from typing import TypeVar

from dbt_rca.domain.errors import RcaError
from dbt_rca.warehouse.engines import engine_for
from dbt_rca.warehouse.engines.driver import Columns, Driver, Meter, Result, TooCostly
from dbt_rca.warehouse.profile import Target, text_of

T = TypeVar("T")

_SECONDS_TO_CANCEL = 10


class Unreachable(RcaError):
    """The profile is in order, but the warehouse is down or refused the login."""


class EngineError(Exception):
    """A statement gave no result. The connection is still usable unless it is `lost`."""

    def __init__(self, message: str, *, lost: bool = False, timed_out: bool = False) -> None:
        super().__init__(message)
        self.lost = lost
        self.timed_out = timed_out


class Connection:
    """In autocommit mode. Raises `RcaError` if it cannot be made, and `EngineError` later."""

    def __init__(
        self, target: Target, meter: Meter | None = None, *, read_only: bool = True
    ) -> None:
        self.target = target
        self._stuck, self._is_read_only = False, read_only
        try:
            # Adapters print while they log in, and standard output may be carrying JSON.
            with redirect_stdout(sys.stderr):
                self._driver = _driver_of(target)(target, read_only=read_only)
        except RcaError:
            raise
        except Exception as error:
            raise Unreachable(
                f"Cannot connect to target {target.name} of profile {target.profile}:"
                f" {text_of(error)}\nCheck the connection with `dbt debug`."
            ) from None
        self._driver.meter = meter or Meter()

    def execute(self, sql: str, seconds: float | None = None, rows: int | None = None) -> Result:
        return self._run(lambda: self._driver.execute(sql, rows), seconds)

    def configure(self, statement: str, seconds: float | None = None) -> None:
        self._run(lambda: self._driver.configure(statement), seconds)

    def describe(self, relation: str, seconds: float | None = None) -> Columns:
        return self._run(lambda: self._driver.describe(relation), seconds)

    def describe_together(
        self, relations: Sequence[str], seconds: float | None = None
    ) -> dict[str, Columns] | None:
        return self._run(lambda: self._driver.describe_together(relations), seconds)

    def close(self) -> None:
        if not self._stuck:  # Closing would wait for the statement that ignored its cancel.
            with suppress(Exception):
                self._driver.close()

    def _run(self, action: Callable[[], T], seconds: float | None) -> T:
        """Drivers block in C, deaf to Ctrl-C and to clocks, so they get a thread of their own."""
        running = _in_background(lambda: self._translating(action))
        try:
            finished = bool(wait([running], seconds).done)
        finally:
            self._stop(running)
        # Trino's client ends a cancelled read without an error, as if those were all its rows.
        has_written = not self._is_read_only and running.done() and not running.exception()
        if finished or has_written:
            return running.result()
        raise EngineError("The statement ran out of time.", timed_out=True, lost=self._stuck)

    def _translating(self, action: Callable[[], T]) -> T:
        try:
            return action()
        except TooCostly:
            raise
        except Exception as error:
            lost = self._driver.is_lost(error)
            raise EngineError(text_of(error), lost=lost) from None

    def _stop(self, running: Future[T]) -> None:
        deadline = time.monotonic() + _SECONDS_TO_CANCEL
        # Repeated, because a cancel that arrives before its statement does nothing.
        while not running.done() and time.monotonic() < deadline:
            wait([_in_background(self._driver.cancel)], deadline - time.monotonic())
            wait([running], 0.5)
        self._stuck = not running.done()


def _driver_of(target: Target) -> type[Driver]:
    """An adapter that only borrows a dialect has its own way to connect."""
    return engine_for(target.type).driver


def _in_background(action: Callable[[], T]) -> Future[T]:
    """Unlike a thread pool's, this thread does not keep the process from ending."""
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(action())
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=copy_context().run, args=(work,), daemon=True).start()
    return outcome
