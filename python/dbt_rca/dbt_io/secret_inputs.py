"""Finds the values that reach SQL from outside the project: by `env_var`, or from the profile.

The project's files name them before dbt starts. Its artifacts show them afterwards, also when a
variable has been rotated or unset since, or its value was changed on the way.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import msgspec
from msgspec import Struct

from dbt_rca.config.secret_values import Reach, reach_of
from dbt_rca.config.secrets import MASK, SECRETS
from dbt_rca.config.yaml_files import read_yaml
from dbt_rca.dbt_io.files import PARSE_CACHE
from dbt_rca.dbt_io.profile import (
    PROFILES_FILE,
    PROJECT_FILE,
    packages_folder,
    project_setting,
    read_profile,
)
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node, Project, as_names
from dbt_rca.domain.run import Location, Run

_FOLDERS = ("model", "macro", "seed", "snapshot", "test", "function")
_JINJA_FILES = (".sql", ".yml", ".yaml", ".jinja", ".j2")

_CALL = re.compile(
    r"""\benv_var\s*\(\s*(?:\\?['"]+(?P<name>[^'"\\]*)\\?['"]+\s*(?=[,)])|[^\n)]*)"""
)
_QUOTED_WORD = re.compile(r"""['"](\w{3,})['"]""")
_NAMING = re.compile(r"\b(schema|database|catalog|identifier|alias)\s*[:=][^,\n]*?\benv_var")
# Only inside Jinja: SQL has tables named target too.
_TARGET = re.compile(r"""(?<![\w.])target(?:\.get\(\s*['"]|\[\s*['"]|\.)(\w+)(?=[^{]*?[}%]})""")
_NAMES_IN_A_PROFILE = {
    *("name", "target_name", "profile_name", "type", "threads"),
    *("database", "dbname", "catalog", "project", "schema", "dataset"),
}
# They say where a connection failed. They are secrets only if a model reads them.
_ADDRESS = {"host", "port", "user", "role", "path", "account", "warehouse", "http_path", "method"}
# A resume runs with these again.
_CHOOSING = ("select", "exclude", "selector", "state", "defer_state")
_UNSET = "DBT_DEFAULT_PLACEHOLDER"
_LIKE_A_NAME = re.compile(r"[A-Za-z]+([_ ][A-Za-z]+)*")


class _ParseCache(Struct):
    env_vars: dict[str, str] = {}


def learn_from_files(location: Location) -> None:
    root, profile = location.project_dir, read_profile(location)
    names = [location.target, location.profile, *map(profile.get, _NAMES_IN_A_PROFILE)]
    SECRETS.allow([*names, root, location.target_path, location.profiles_dir])
    texts = [_read(path) for folder in _projects(root) for path in _jinja_files(folder)]
    texts.append(str(location.vars))
    settings = _read(root / PROJECT_FILE) + texts[-1]
    # The manifest will tell whether those that seem to name a relation really do.
    calling = (_NAMING.sub("", text) for text in texts if "env_var" in text)
    values = {pair for text in calling for pair in _variables(text, settings)}
    read = {key for text in texts for key in _TARGET.findall(text)} - _NAMES_IN_A_PROFILE
    values |= {(f"target.{key}", value) for key in read for value in _leaves(profile.get(key))}
    sent = str([value for key, value in profile.items() if key not in _ADDRESS])
    in_profile = _variables(_read((location.profiles_dir or root) / PROFILES_FILE))
    values |= {(name, value) for name, value in in_profile if value in sent}
    words = {pair for pair in values if pair[1].isalpha() and any(pair[1] in t for t in texts)}
    SECRETS.learn_inputs(words, Reach.QUOTED)
    SECRETS.learn_inputs(values)


def learn_from_artifacts(
    project: Project, folder: Path, run: Run | None = None, *, is_fresh: bool = False
) -> None:
    """`is_fresh` says that dbt made them just now, in this environment."""
    SECRETS.learn_inputs(_parsed_with(folder).items())
    SECRETS.allow(name for node in project.nodes.values() for name in _names_of(node))
    typed = [run.args.get(name) for name in _CHOOSING] if run else []
    SECRETS.allow([project.name, project.adapter, *typed, run and run.invocation_id])
    jinja = _Jinja(project, run.args.get("vars") if run else None)
    values: set[tuple[str, str]] = set()
    foreign: set[str] = set()
    for node in filter(jinja.may_read_inputs, project.nodes.values()):
        text, sql = jinja.behind(node), node.compiled_code or ""
        values.update(_variables(text))
        names = (call["name"] for call in _CALL.finditer(text))
        if _reads_profile(text) or not all(_is_accounted_for(n, sql, is_fresh) for n in names):
            foreign.update(value for value in _literals(sql, project.adapter) if value not in text)
    SECRETS.learn_inputs(values)
    # Such a one is more likely a category that a query gave.
    SECRETS.learn_inputs((("", v) for v in foreign if _LIKE_A_NAME.fullmatch(v)), Reach.QUOTED)
    SECRETS.learn_inputs(("", value) for value in foreign)


def variables_of_run(folder: Path, run: Run) -> dict[str, str]:
    """As the run had them, if no later command has parsed the project again."""
    with suppress(OSError):
        if (
            run.finished_at
            and (folder / PARSE_CACHE).stat().st_mtime <= run.finished_at.timestamp()
        ):
            return _parsed_with(folder)
    return {}


def _parsed_with(folder: Path) -> dict[str, str]:
    with suppress(OSError, msgspec.DecodeError):
        parsed = msgspec.msgpack.decode((folder / PARSE_CACHE).read_bytes(), type=_ParseCache)
        return {name: value for name, value in parsed.env_vars.items() if value != _UNSET}
    return {}


class _Jinja:
    """All the text that a node's SQL is made from."""

    def __init__(self, project: Project, passed_vars: object) -> None:
        self._project = project
        self._file = cache(partial(_read_in, project.root))
        self._macros = cache(self._code_of)
        written: object = None
        with suppress(RcaError):
            written = read_yaml(project.root / PROJECT_FILE).get("vars") if project.root else None
        self._vars = [*_entries(written), *_entries(passed_vars)]
        self._has_inputs = cache(_has_inputs)

    def may_read_inputs(self, node: Node) -> bool:
        if not node.compiled_code or node.language != "sql":
            return False
        return any(map(self._has_inputs, self._parts(node)))

    def behind(self, node: Node) -> str:
        return "\n".join(self._parts(node))

    def _parts(self, node: Node) -> Iterator[str]:
        own = [node.raw_code, self._macros(node.macros)]
        own += [str(node.check.arguments), self._file(node.file)] if node.check else []
        yield from own
        users = [text for text in own if "var(" in text]
        yield from (value for name, value in self._vars if any(name in text for text in users))
        for parent in (self._project.nodes[each] for each in self._project.parents(node.id)):
            yield from self._parts(parent) if parent.materialized == "ephemeral" else ()

    def _code_of(self, ids: tuple[str, ...]) -> str:
        macros, found = self._project.macros, list(ids)
        built_in = ("macro.dbt.", f"macro.dbt_{self._project.adapter}.")
        for each in found:
            found += [m for m in macros[each].macros if m not in found] if each in macros else []
        own = (each for each in found if each in macros and not each.startswith(built_in))
        return "\n".join(macros[each].code for each in own)


def _has_inputs(jinja: str) -> bool:
    return "env_var" in jinja or _reads_profile(jinja)


def _reads_profile(jinja: str) -> bool:
    return not _NAMES_IN_A_PROFILE.issuperset(_TARGET.findall(jinja))


def _variables(jinja: str, settings: str = "") -> Iterator[tuple[str, str]]:
    """Those that it may read. A name that it works out may be built from any word near by."""
    for call in _CALL.finditer(jinja):
        if call["name"]:
            names = [call["name"]]
        else:
            parts = tuple(_QUOTED_WORD.findall(call[0]))
            names = [name for name in os.environ if name.startswith(parts) or name.endswith(parts)]
            names += _QUOTED_WORD.findall(jinja) + re.findall(r"\w{3,}", settings)
        yield from ((name, os.environ[name]) for name in names if name in os.environ)


def _is_accounted_for(name: str | None, sql: str, is_fresh: bool) -> bool:
    """Whether the SQL holds nothing of this variable but the value that it has now."""
    if not name:
        return False
    value = os.environ.get(name, "")
    return value in sql if reach_of(value) is Reach.EVERYWHERE else is_fresh


def _literals(sql: str, adapter: str | None) -> list[str]:
    from sqlglot import TokenType, tokenize
    from sqlglot.errors import SqlglotError

    from dbt_rca.domain.dialects import dialect_of

    with suppress(SqlglotError):
        return [
            token.text
            for token in tokenize(sql, read=dialect_of(adapter))
            if token.token_type.name.endswith("STRING") or token.token_type == TokenType.NUMBER
            if MASK not in token.text
        ]
    return [line for line in sql.split("'")[1::2] if MASK not in line]


def _names_of(node: Node) -> Iterator[str | None]:
    yield from (node.id, node.file, node.database, node.schema, node.identifier, *node.tags)
    yield from (column.name for column in node.columns)


def _projects(root: Path) -> list[Path]:
    installed = (root / packages_folder(root)).glob(f"*/{PROJECT_FILE}")
    return [root, *(file.parent for file in installed)]


def _jinja_files(project_dir: Path) -> Iterator[Path]:
    yield project_dir / PROJECT_FILE
    for folder in source_folders(project_dir):
        yield from (path for path in folder.rglob("*") if path.suffix.lower() in _JINJA_FILES)


def source_folders(project_dir: Path) -> Iterator[Path]:
    for kind in _FOLDERS:
        names = as_names(project_setting(project_dir, f"{kind}-paths") or f"{kind}s")
        yield from (project_dir / name for name in names if (project_dir / name).is_dir())


def _entries(settings: object) -> Iterator[tuple[str, str]]:
    """Each var, also those under a package's name."""
    for name, value in settings.items() if isinstance(settings, Mapping) else ():
        yield str(name), " ".join(_leaves(value))
        yield from _entries(value)


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
    elif value is not None:
        yield str(value)


def _read_in(root: Path | None, file: str | None) -> str:
    return _read(root / file) if root and file else ""


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
