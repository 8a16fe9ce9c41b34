"""Reads dbt.log, the only witness when dbt stops without writing its results."""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from dbt_rca.dbt_io.results import FRESHNESS, RUNNING_COMMANDS, outcome_of
from dbt_rca.domain.run import NodeResult
from dbt_rca.domain.wording import without_colour

UNFINISHED = "unfinished"

# dbt rotates its log at 10 MiB, unless that is switched off.
_MOST_BYTES = 100 * 1024**2
_HEADER = re.compile(r"={30} [\d:. -]+ \| ([0-9a-f-]{36}) ={30}\r?\n")
_EVENT = re.compile(r"^\d\d:\d\d:\d\d\.\d+ \[\w+ *\] \[([^\]\n]*)\]: ?", re.MULTILINE)
_VERDICT = re.compile(
    r"\d+ of \d+ (OK|PASS|WARN|FAIL|ERROR STALE|ERROR|SKIP|PARTIALLY|NO-OP) (\d+ )?"
)
_NODE_ERROR = re.compile(r"\s*[A-Z][\w ]* Error in ")
_TARGET = re.compile(r"\(target='(.*)'\)")
_STATUSES = {"OK": "success", "SKIP": "skipped", "PARTIALLY": "partial success"}
_OTHER_COMMANDS = {"compile", "parse", "ls", "list", "docs", "show", "run-operation", "debug"}
_ARGUMENTS = "running dbt with arguments "
_ERROR = "Encountered an error:"


class Event(NamedTuple):
    thread: str
    message: str


class LogMark(Struct, frozen=True):
    """A place in the log that survives its rotation."""

    inode: int = 0
    offset: int = 0


class LoggedRun:
    """What one invocation wrote to the log. It is parsed only as far as it is asked about."""

    def __init__(self, invocation_id: str, content: str | list[Event]) -> None:
        self.invocation_id = invocation_id
        self._content = content

    @cached_property
    def _events(self) -> list[Event]:
        if not isinstance(self._content, str):
            return self._content
        parts = _EVENT.split(without_colour(self._content))
        return list(map(Event, parts[1::2], map(str.rstrip, parts[2::2])))

    @cached_property
    def args(self) -> Mapping[str, Any]:
        try:
            return dict(ast.literal_eval(self._after(_ARGUMENTS) or "{}"))
        except (ValueError, SyntaxError, TypeError):
            return {}

    @property
    def words(self) -> list[str]:
        """The command line. dbt logs it unquoted, so a value with spaces comes apart."""
        return str(self.args.get("invocation_command", "")).split()[1:]

    @property
    def command(self) -> str | None:
        known = RUNNING_COMMANDS | _OTHER_COMMANDS
        return next((word for word in self.words if word in known), None)

    @property
    def runs_nodes(self) -> bool:
        return self.command in RUNNING_COMMANDS - {FRESHNESS}

    @property
    def dbt_version(self) -> str | None:
        return self._after("Running with dbt=")

    @property
    def target(self) -> str | None:
        found = _TARGET.search(self._after("Concurrency: ") or "")
        return found[1] if found else None

    @property
    def ended(self) -> bool:
        """dbt reached its own end, as it does after an error but not after a kill."""
        return self._after("Command `") is not None

    @property
    def error(self) -> str | None:
        """The error that ended the invocation. Ctrl-C gives an empty one."""
        return self._after(_ERROR)

    def results(self) -> tuple[NodeResult, ...]:
        """Each node that started. One that did not finish may or may not have committed."""
        running: dict[str, tuple[str, list[str]]] = {}
        results: dict[str, NodeResult] = {}
        for thread, message in self._events:
            if message.startswith("Began running node "):
                node = message.removeprefix("Began running node ")
                if node not in results:  # A microbatch model begins again for each batch.
                    running[thread] = node, []
                    results[node] = _result(node, [])
            elif thread in running:
                node, said = running[thread]
                said.append(message)
                if message == f"Finished running node {node}":
                    results[node] = _result(node, said)
        return tuple(results.values())

    def _after(self, prefix: str) -> str | None:
        found = (event.message for event in self._events if event.message.startswith(prefix))
        return next((message.removeprefix(prefix).strip() for message in found), None)


def mark(path: Path) -> LogMark:
    try:
        status = path.stat()
    except OSError:
        return LogMark()
    return LogMark(status.st_ino, status.st_size)


def logged_runs(path: Path, since: LogMark | None = None) -> list[LoggedRun]:
    """Oldest first. Without a mark, those in the log and in its last rotation."""
    content = b""
    for rotation in range(6 if since else 2):
        file = path.with_name(f"{path.name}.{rotation}") if rotation else path
        is_marked = since is not None and since.inode == mark(file).inode
        try:
            with file.open("rb") as log:
                start = since.offset if since and is_marked else 0
                log.seek(max(start, mark(file).offset - _MOST_BYTES))
                content = log.read() + content
        except OSError:
            break
        if is_marked:
            break
    parts = _HEADER.split(content.decode(errors="replace"))
    runs = list(_json_runs(parts[0]))
    for invocation_id, text in zip(parts[1::2], parts[2::2], strict=True):
        own_text, json_start, rest = text.partition('\n{"data": ')
        runs += [LoggedRun(invocation_id, own_text), *_json_runs(json_start + rest)]
    return runs


class _Info(Struct):
    invocation_id: str
    thread: str
    msg: str


class _JsonLine(Struct):
    info: _Info


def _json_runs(text: str) -> Iterator[LoggedRun]:
    infos = filter(None, map(_info, (line for line in text.split("\n") if line.startswith("{"))))
    for invocation_id, own in groupby(infos, lambda info: info.invocation_id):
        yield LoggedRun(invocation_id, [Event(i.thread, without_colour(i.msg)) for i in own])


def _info(line: str) -> _Info | None:
    try:
        return msgspec.json.decode(line, type=_JsonLine).info
    except msgspec.DecodeError:  # A kill can cut the last line short.
        return None


def _result(node: str, said: list[str]) -> NodeResult:
    verdict = next(filter(None, map(_VERDICT.match, reversed(said))), None)
    error = next(filter(_NODE_ERROR.match, said), None)
    if verdict is None:
        status = "error" if error else "success" if said else UNFINISHED
    elif verdict[1] == "ERROR" and node.startswith("source."):
        status = "runtime error"
    else:
        status = _STATUSES.get(verdict[1], verdict[1].lower().removesuffix(" stale"))
    return NodeResult(
        node=node,
        status=status,
        outcome=outcome_of(node, status),
        message="It started, and dbt stopped before it finished." if not said else error,
        failures=int(verdict[2]) if verdict and verdict[2] else None,
    )
