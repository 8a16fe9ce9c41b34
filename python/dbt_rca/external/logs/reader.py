"""Joins a log's lines into entries, one at a time, so that a stack trace stays in one piece."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta

import msgspec

from dbt_rca.domain.logs import Level, LogRecord
from dbt_rca.domain.wording import without_colour
from dbt_rca.external.logs.fields import line_of
from dbt_rca.external.logs.lines import Line, pairs_in, split_line
from dbt_rca.external.logs.times import Calendar
from dbt_rca.external.logs.traces import CHAINED, TRACEBACK

# Spark logs why a task failed as a warning at most, since it may yet retry the task.
LOST_TASK = "Lost task "
DBT_STARTS = "Running with dbt="

# Of a longer entry, this many lines are kept at each end. A JVM prints at most 1,024 frames.
_KEPT_LINES = 1_500
_LONGEST_LINE = 20_000
# Threads may log a little out of order.
_DISORDER = timedelta(minutes=1)

_CONTAINER = re.compile(r"\A(?![A-Z]+ )[A-Za-z][\w.@-]+ +\|(?: |$)")
_LOGFMT = re.compile(r"(?:time|ts|timestamp|level)=")
_DBT_BANNER = re.compile(r"={30} [\d:. -]+ \| ([0-9a-f-]{36}) ={30}")
_DBT_ERROR = r"(?:[A-Z]\w+ ){1,2}Error in [\w ]+ \S+ \(|Failure in \w+ \S+ \("
_UNCAUGHT = r'Exception in thread "|Traceback \(most recent call last\)'
_NEW_TRACE = re.compile(_UNCAUGHT)
_NEW_DBT_ERROR = re.compile(rf"\s*(?:{_DBT_ERROR})")
_ERROR = re.compile(
    rf"\s*(?:{_DBT_ERROR})|{_UNCAUGHT}|Encountered an error|Broken DAG|(?:Error|error|fatal|panic):"
    r"|(?:[\w$]+\.)*+\w*(?:Error|Exception)(?::|$)|(?:[a-z_]\w*\.)+(?:exceptions|errors)\.[\w.]+:"
    r"|[A-Z]\w+ Error(?::|$)|(?:Task|Command) exited with return code (?!0\b)"
    r"|\S*sh: (?:(?:line )?\d+: )?\S+: (?:(?:command )?not found|Permission denied|No such file)"
)
_LINK = re.compile(rf"Caused by: |: [\w.]+|Driver stacktrace:|JVM stacktrace:|{CHAINED.pattern}")
_INTRODUCES_TRACE = re.compile(r"error|exception|fail|lost|retry|trace", re.IGNORECASE)
_INTRODUCES_MORE = re.compile(r"(?::|stack trace below\.)\s*$")


class _Entry:
    def __init__(self, number: int, first: Line, at: datetime | None, scope: str) -> None:
        self.number, self.at, self.context = number, at, first.head + scope
        self.level = first.level
        # A process's own errors reach its parent's log as plain output.
        if first.level in (None, Level.INFO) and _ERROR.match(first.message):
            self.level = Level.ERROR
        elif first.level is Level.INFO and LOST_TASK in first.message:
            self.level = Level.WARN
        self._lines = [first.message]
        self._tail: deque[str] | None = None
        self._left_out = 0
        self._last = first.message
        self._headed = bool(first.head)
        self._traced = TRACEBACK in first.message

    def takes(self, line: Line) -> bool:
        if line.head:
            return self.level in (Level.ERROR, Level.WARN) and self._takes_relayed(line)
        text = line.message
        if self.level is Level.ERROR:
            return not (self._traced and _NEW_TRACE.match(text)) or self._expects_more()
        if _ERROR.match(text):
            announced = self._headed and _INTRODUCES_TRACE.search(self._lines[0])
            return self.level is Level.DEBUG or bool(announced and self.level is Level.WARN)
        return self._headed or text[0].isspace()

    def _takes_relayed(self, line: Line) -> bool:
        """A line of a trace that a parent process logged under a time and level of its own."""
        text = line.message
        if line.level is Level.DEBUG or _NEW_DBT_ERROR.match(text):
            return False
        if text.startswith(TRACEBACK):
            return self._expects_more()
        if line.level is Level.ERROR and text.startswith(" ") and not text.startswith("  "):
            return False  # Only padding after the level.
        ends_traceback = self._traced and self._last.startswith("  ")
        return text[0].isspace() or ends_traceback or bool(_LINK.match(text))

    def _expects_more(self) -> bool:
        return bool(_INTRODUCES_MORE.search(self._last[-40:]))

    def add(self, text: str) -> None:
        self._last = text
        self._traced = self._traced or TRACEBACK in text or text.startswith("\tat ")
        if len(self._lines) < _KEPT_LINES:
            self._lines.append(text)
            return
        self._tail = self._tail or deque(maxlen=_KEPT_LINES)
        self._left_out += len(self._tail) == _KEPT_LINES
        self._tail.append(text)

    def record(self, file: str) -> LogRecord:
        gap = [f"  … {self._left_out:,} lines left out"] if self._left_out else []
        text = "\n".join([*self._lines, *gap, *(self._tail or ())]).strip()
        return LogRecord(
            file=file,
            line=self.number,
            at=self.at,
            level=self.level,
            text=text,
            context=self.context,
        )


class LogReader:
    """Iterates over the entries. Afterwards, its counts tell whether the text was a log at all."""

    def __init__(
        self,
        lines: Iterable[str],
        file: str = "",
        calendar: Calendar | None = None,
        is_datable: Callable[[int], bool] = lambda _: True,
    ):
        """`is_datable` tells by a line's number whether the calendar knows the day it omits."""
        self._is_datable = is_datable
        self.last_start = 0
        """The line before which any number of days may have passed."""
        self.last_undated: datetime | None = None
        self._source, self._file, self._calendar = lines, file, calendar or Calendar()
        self.lines = self.timed = self.levelled = self.undated = 0
        self.whole_json = self.broken_json = 0

    def __iter__(self) -> Iterator[LogRecord]:
        entry: _Entry | None = None
        at, scope = None, ""
        for number, raw in enumerate(self._source, start=1):
            text = (without_colour(raw) if "\x1b" in raw else raw).rstrip()
            if text.startswith("=====") and (banner := _DBT_BANNER.match(text)):
                scope, self.last_start = f" {banner[1]}", number
                continue
            line = self._split(_CONTAINER.sub("", text) if " |" in text else text)
            if not line.message or line.message.isspace():
                continue
            self.lines += 1
            self.timed += line.at is not None
            self.levelled += line.level is not None
            if line.undated and line.at:
                went_back = self.last_undated and line.at < self.last_undated - _DISORDER
                if went_back or (not scope and line.message.startswith(DBT_STARTS)):
                    self.last_start = number
                self.last_undated = line.at
                if not self._is_datable(number):
                    self.undated += 1
                    line = line._replace(at=None)
            at = line.at or at
            if entry and entry.takes(line):
                entry.add(line.message)
                continue
            if entry:
                yield entry.record(self._file)
            entry = _Entry(number, line, at, scope)
        if entry:
            yield entry.record(self._file)

    def _split(self, text: str) -> Line:
        outer = self._structured(text) or split_line(text[:_LONGEST_LINE], self._calendar)
        if not outer.head or outer.level not in (None, Level.INFO):
            return outer
        inner = split_line(outer.message, self._calendar)
        if not inner.head:
            return outer
        level = inner.level or outer.level
        timed = outer if outer.at else inner
        return Line(inner.message, timed.at, level, outer.head + inner.head, timed.undated)

    def _structured(self, text: str) -> Line | None:
        if text.startswith("{"):
            with suppress(msgspec.DecodeError, RecursionError):
                # Lines that were copied out of an array keep their commas.
                line = line_of(msgspec.json.decode(text.removesuffix(",")), text, self._calendar)
                self.whole_json += 1
                return line
            self.broken_json += text.startswith('{"')
        elif _LOGFMT.match(text):
            return line_of(pairs_in(text[:_LONGEST_LINE]), text, self._calendar)
        return None
