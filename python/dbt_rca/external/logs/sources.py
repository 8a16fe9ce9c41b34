"""Reads many files as one stream of entries, and keeps track of what it could not vouch for."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from datetime import timedelta, tzinfo
from functools import cache, partial
from math import inf
from pathlib import Path

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.logs import Level, LogRecord
from dbt_rca.domain.wording import listed
from dbt_rca.external.logs.files import LogFile, find_files
from dbt_rca.external.logs.reader import DBT_STARTS, LogReader
from dbt_rca.external.logs.times import Calendar

_SPARK_EVENTS = '{"Event":"SparkListener'
_LAST_WRITE = timedelta(minutes=10)


class Sources:
    def __init__(self, paths: Sequence[Path], zone: tzinfo) -> None:
        self._files, self._zone = find_files(paths), zone
        self._remarks: defaultdict[str, list[str]] = defaultdict(list)
        self.logs = 0
        self.complete = True

    def __iter__(self) -> Iterator[LogRecord]:
        for path in self._files:
            yield from self._read(LogFile(path))
        if not self.logs:
            raise RcaError(
                f"Found no log. {' '.join(self.notes())} Give text or JSON lines"
                " whose entries have a time and a level, as files or folders."
            )

    def notes(self) -> list[str]:
        return [f"{listed(files, 3)}: {remark}." for remark, files in self._remarks.items()]

    def _read(self, file: LogFile) -> Iterator[LogRecord]:
        calendar = Calendar(self._zone, file.written)
        first_datable = cache(partial(_first_datable_line, file, calendar))
        reader = LogReader(file, str(file.path), calendar, lambda line: line >= first_datable())
        opening, has_errors, is_dbt = None, False, False
        for record in reader:
            opening = opening or record.text
            if opening.startswith(_SPARK_EVENTS):
                self._doubt(file, "a Spark event log, which `dbt-rca spark` reads")
                return
            has_errors = has_errors or record.level is Level.ERROR
            is_dbt = is_dbt or record.text.startswith(DBT_STARTS)
            yield record
        # dbt prints no levels to the console, and a table of data may well have times.
        is_levelled = reader.levelled > (0 if reader.timed else reader.lines / 2)
        is_log = has_errors or is_levelled or is_dbt
        self.logs += is_log
        if file.damage:
            self._doubt(file, file.damage)
        elif not is_log:
            self._doubt(file, "not a log in a known form" if reader.lines else "empty")
        elif reader.whole_json and reader.broken_json > file.unfinished:
            self._doubt(file, "has lines of damaged JSON, which may hold errors")
        elif file.unfinished:
            self._remark(file, "cut short or still being written, so more may follow")
        if is_log and reader.undated:
            self._remark(file, "no dates, so times are left out where the day is not certain")

    def _doubt(self, file: LogFile, remark: str) -> None:
        self.complete = False
        self._remark(file, remark)

    def _remark(self, file: LogFile, remark: str) -> None:
        self._remarks[remark].append(str(file.path))


def _first_datable_line(file: LogFile, calendar: Calendar) -> float:
    """The file's last change dates only its last run, and none if a copy has made it later."""
    if not file.path.is_file():  # A pipe cannot be read twice.
        return inf
    reader = LogReader(LogFile(file.path), calendar=calendar)
    deque(reader, maxlen=0)
    ended = reader.last_undated
    return reader.last_start if ended and file.written - ended < _LAST_WRITE else inf
