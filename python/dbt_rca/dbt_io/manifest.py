"""Turns manifest.json into a `Project`."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dbt_rca.dbt_io.files import decode
from dbt_rca.dbt_io.profile import packages_folder
from dbt_rca.dbt_io.shapes import DependsOn, Manifest, RawColumn, RawMacro, RawNode
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.holds import FILTER_MACRO, SOURCE_MACRO
from dbt_rca.domain.project import DATA_KINDS, Check, Column, Macro, Node, Owner, Project, as_names

MOST_NODES = 250_000

_REFERENCE = re.compile(r"\b(ref|source)\((.*?)\)")
_QUOTED = re.compile(r"""['"]([^'"]+)['"]""")
_NO = ("false", "no", "none", "0", "", "[]")


class _Paths(Struct, frozen=True):
    """dbt gives each path from its own package's folder, where the project may have its twin."""

    project: str | None
    packages_folder: str

    def of(self, path: str | None, package: str | None) -> str | None:
        """From the project's folder. A patch path names its package, as `package://path`."""
        file, package = _file(path), (path or "").rpartition("://")[0] or package
        is_installed = file and self.project and package not in (None, self.project)
        return f"{self.packages_folder}/{package}/{file}" if is_installed else file


def load_project(path: Path, root: Path | None = None) -> Project:
    return project_of(decode(path, Manifest), root)


def project_of(manifest: Manifest, root: Path | None = None) -> Project:
    sections = (
        manifest.nodes,
        manifest.sources,
        manifest.exposures,
        manifest.unit_tests,
        manifest.functions,
        manifest.metrics,
        manifest.semantic_models,
        manifest.saved_queries,
    )
    entries = {key: entry for section in sections for key, entry in (section or {}).items()}
    if len(entries) > MOST_NODES:
        raise RcaError(
            f"The manifest has {len(entries):,} nodes. dbt-rca reads at most {MOST_NODES:,}."
        )
    groups = {group.name: _owner(group) for group in (manifest.groups or {}).values()}
    paths = _Paths(manifest.metadata.project_name, packages_folder(root))
    name = manifest.metadata.project_name or _largest_package(manifest)
    project = Project(
        name=name,
        adapter=manifest.metadata.adapter_type,
        root=root,
        nodes=_told_apart([_node(key, entries, groups, paths) for key in entries], name),
        macros={key: _macro(key, macro) for key, macro in (manifest.macros or {}).items()},
    )
    return _without_the_filter(project)


def _told_apart(nodes: list[Node], project: str) -> dict[str, Node]:
    """A name that several packages use stays the project's own, as it does in ref()."""
    uses = Counter(node.label for node in nodes if node.holds_data)
    shared = (node for node in nodes if node.holds_data and uses[node.label] > 1)
    namesakes = [replace(node, is_namesake=True) for node in shared if node.package != project]
    return {node.id: node for node in (*nodes, *namesakes)}


def _node(
    key: str,
    entries: Mapping[str, RawNode],
    groups: Mapping[str | None, Owner | None],
    paths: _Paths,
) -> Node:
    raw = entries[key]
    config = raw.config or {}
    if raw.freshness and not config.get("freshness"):
        config = config | {"freshness": raw.freshness}
    depends_on, checksum = raw.depends_on or DependsOn(), raw.checksum
    parents = _ids(depends_on.nodes)
    kind = raw.resource_type or key.partition(".")[0]
    meta = _merged(raw.source_meta or {}, raw.meta or {}, config.get("meta") or {})
    tags = tuple(dict.fromkeys(as_names(raw.tags) + as_names(config.get("tags"))))
    return Node(
        id=key,
        kind=kind,
        name=raw.name or key.rpartition(".")[2],
        package=raw.package_name or "",
        fqn=raw.fqn or (),
        source_name=raw.source_name,
        version=None if raw.version is None else str(raw.version),
        is_latest=raw.version is None or str(raw.version) == str(raw.latest_version),
        file=paths.of(raw.original_file_path, raw.package_name),
        properties_file=paths.of(raw.patch_path, raw.package_name),
        description=raw.description or "",
        database=raw.database,
        schema=raw.schema,
        identifier=raw.identifier or raw.alias,
        relation=None if config.get("materialized") == "ephemeral" else raw.relation_name,
        language=raw.language or "sql",
        raw_code=raw.raw_code or raw.raw_sql or "",
        compiled_code=raw.compiled_code or raw.compiled_sql,
        checksum=(checksum.get("checksum") if isinstance(checksum, dict) else checksum) or None,
        parents=parents,
        macros=_ids(depends_on.macros),
        config=config,
        meta=meta,
        tags=tags,
        pii=kind in DATA_KINDS and _says_pii(tags, meta),
        columns=_columns(raw),
        loaded_at_field=raw.loaded_at_field or config.get("loaded_at_field"),
        check=_check(raw),
        tested_node=_tested_node(raw, parents, entries),
        owner=_owner(raw) or groups.get(raw.group or config.get("group")),
        url=raw.url,
        title=raw.label,
    )


def _merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """A table's own `rca` settings add to those of its source."""
    meta = {name: value for layer in layers for name, value in layer.items()}
    own = [layer["rca"] for layer in layers if isinstance(layer.get("rca"), Mapping)]
    return meta | {"rca": _merged(*own)} if len(own) > 1 else meta


def _without_the_filter(project: Project) -> Project:
    """The `source` macro that holds need counts as no edit to a node, and as no write."""
    hidden = {FILTER_MACRO}
    own = project.macros.get(f"macro.{project.name}.source")
    if own is None:
        return project
    if own.code.split() == SOURCE_MACRO.split():
        hidden.add(own.id)

    def visible(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in names if name not in hidden)

    return replace(
        project,
        nodes={key: replace(n, macros=visible(n.macros)) for key, n in project.nodes.items()},
        macros={key: replace(m, macros=visible(m.macros)) for key, m in project.macros.items()},
    )


def _columns(raw: RawNode) -> tuple[Column, ...]:
    columns = raw.columns or {}
    named = columns if isinstance(columns, dict) else {each.name or "": each for each in columns}
    return tuple(
        Column(name=column.name or name, data_type=column.data_type, pii=_is_pii(column))
        for name, column in named.items()
    )


def _is_pii(column: RawColumn) -> bool:
    config = column.config or {}
    tags = as_names(column.tags) + as_names(config.get("tags"))
    meta = {**(column.meta or {}), **(config.get("meta") or {})}
    return _says_pii(tags, meta)


def _says_pii(tags: tuple[str, ...], meta: Mapping[str, object]) -> bool:
    return any(tag.lower() == "pii" for tag in tags) or any(
        str(key).lower() in ("pii", "contains_pii", "is_pii") and str(value).lower() not in _NO
        for key, value in meta.items()
    )


def _check(raw: RawNode) -> Check | None:
    if raw.test_metadata is None:
        return None
    arguments = dict(raw.test_metadata.kwargs or {})
    arguments.pop("model", None)
    column = arguments.get("column_name") or raw.column_name
    return Check(
        name=raw.test_metadata.name,
        package=raw.test_metadata.namespace,
        arguments=arguments,
        column=column if isinstance(column, str) else None,
    )


def _tested_node(
    raw: RawNode, parents: tuple[str, ...], entries: Mapping[str, RawNode]
) -> str | None:
    if declared := raw.attached_node or raw.tested_node_unique_id:
        return declared
    if raw.resource_type == "unit_test":
        return parents[0] if parents else None
    if raw.test_metadata is None or not parents:
        return None
    # Tests on sources, and all tests before dbt 1.5, name their node only in this Jinja call.
    if call := _REFERENCE.search(str((raw.test_metadata.kwargs or {}).get("model"))):
        names = _QUOTED.findall(call[2])
        source = names[0] if call[1] == "source" and names else None
        for parent in parents:
            entry = entries.get(parent)
            if entry and entry.source_name == source and [entry.name] == names[-1:]:
                return parent
    return parents[-1]


def _owner(raw: RawNode) -> Owner | None:
    owner = raw.owner or {}
    email = ", ".join(as_names(owner.get("email"))) or None
    return Owner(name=owner.get("name"), email=email) if owner.get("name") or email else None


def _macro(key: str, raw: RawMacro) -> Macro:
    return Macro(
        id=key,
        file=_file(raw.original_file_path) or "",
        code=raw.macro_sql or "",
        macros=_ids((raw.depends_on or DependsOn()).macros),
    )


def _ids(listed: list[str | None] | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, listed or ())))


def _file(path: str | None) -> str | None:
    """Without the `package://` of a patch path, and the same when dbt ran on Windows."""
    return path.rpartition("://")[2].replace("\\", "/") if path else None


def _largest_package(manifest: Manifest) -> str:
    """Manifests before dbt 1.6 do not name their project."""
    packages = Counter(node.package_name or "" for node in manifest.nodes.values())
    return max(packages, key=packages.__getitem__, default="")
