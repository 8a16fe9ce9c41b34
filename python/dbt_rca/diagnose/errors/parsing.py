"""Finds the file at which dbt stopped parsing, when there is no manifest of that run to ask."""

import re
from collections.abc import Callable
from glob import escape
from pathlib import Path

from msgspec.structs import replace

from dbt_rca.dbt_io.profile import packages_folder
from dbt_rca.diagnose.errors.classify import classify
from dbt_rca.diagnose.errors.failure import node_from_id
from dbt_rca.diagnose.errors.messages import Message
from dbt_rca.diagnose.errors.places import mentions
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.domain.project import Node

_UNIQUE_ID = re.compile(r"'((?:model|snapshot|test|seed|exposure|unit_test)\.[^'\n]+)'")


def node_behind(scene: RunContext, message: Message) -> Node:
    """The node that dbt was parsing, with its file as it is now. If none, its id is empty."""
    root = scene.project.root
    file = _file_at_fault(root, message) if root else message.file
    known = {**(scene.last_good.project.nodes if scene.last_good else {}), **scene.project.nodes}
    if named := _UNIQUE_ID.search(message.text):
        node = known.get(named[1]) or node_from_id(named[1])
    else:
        in_file = [each for each in known.values() if file and each.file == file]
        node = in_file[0] if len(in_file) == 1 else node_from_id("")
    file = file or node.file
    text = _read(root / file) if root and file else ""
    # dbt counts a node's lines from its first word, and those of other files from the top.
    is_sql = message.file and message.file.endswith(".sql") and (file or "").endswith(message.file)
    code = text.strip() if is_sql else text
    return replace(node, file=file, raw_code=code, compiled_code=None)


def _file_at_fault(root: Path, message: Message) -> str | None:
    """dbt names no file for a macro's Jinja, no package's folder, and no YAML file's top folder."""
    verdict, named = classify(message.whole), message.file
    if named and not (root / named).exists():
        packages = escape(packages_folder(root))
        folders = ("*", f"{packages}/*", f"{packages}/*/*")
        found = (_only(root, f"{folder}/{escape(named)}", lambda _: True) for folder in folders)
        return next(filter(None, found), named)
    if not named and (line := message.line):
        quoted = message.whole.rpartition("\n")[2].strip()
        return _only(root, "macros/**/*.sql", lambda text: _line(text, line) == quoted)
    name = verdict.name if verdict.kind == "undefined-name" else None
    if named and name and not mentions(_read(root / named), name):
        return _only(root, "macros/**/*.sql", lambda text: mentions(text, name)) or named
    return named


def _only(root: Path, pattern: str, fits: Callable[[str], bool]) -> str | None:
    found = [path for path in root.glob(pattern) if fits(_read(path))]
    return found[0].relative_to(root).as_posix() if len(found) == 1 else None


def _line(text: str, number: int) -> str:
    return "".join(text.splitlines()[number - 1 : number]).strip()


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
