"""Marquez, whose graphs have no paging and no direction: upstream and siblings come too."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from dbt_rca.domain.incident import Finder
from dbt_rca.domain.project import Node, Project
from dbt_rca.external.lineage.catalog import Asset
from dbt_rca.external.lineage.naming import PRODUCER, table_name
from dbt_rca.external.server import Server

# Marquez stores these characters of a namespace as underscores.
_REPLACED = re.compile(r"[^a-zA-Z0-9:/_.@+-]")
# Where an id has further colons, Marquez splits it at those that no // or digit follows.
_SEPARATOR = re.compile(r":(?!//|\d)")


class _Edge(Struct):
    destination: str


class _Data(Struct):
    namespace: str
    name: str


class _Node(Struct, rename="camel"):
    id: str
    type: str
    data: _Data
    out_edges: list[_Edge] = []


class _Lineage(Struct):
    graph: list[_Node]


class Marquez:
    finder: Finder = "marquez"
    naming = "lineage.namespace"

    def __init__(self, server: Server, project: Project, namespace: str) -> None:
        self.label = server.label
        self._server, self._project = server, project
        self._namespace = _REPLACED.sub("_", namespace)
        self._packages = {node_id.split(".")[1] for node_id in project.nodes}
        self._outputs: dict[str, list[Asset]] = {}
        self._writers: dict[str, _Node] = {}
        self._graphs: dict[str, dict[str, _Node]] = {}

    def asset_of(self, node: Node) -> Asset:
        name = table_name(node)
        node_id = f"dataset:{self._namespace}:{name}"
        return Asset(id=node_id, name=name, kind="dataset", table=name.lower())

    def after(self, asset: Asset) -> Sequence[Asset] | None:
        if asset.kind == "job":
            return self._outputs[asset.id]
        nodes = self._around(asset)
        if asset.id not in nodes:
            return None

        def below(node: _Node) -> list[_Node]:
            return [nodes[edge.destination] for edge in node.out_edges if edge.destination in nodes]

        jobs = [job for job in below(nodes[asset.id]) if not self._runs_tests(job.data.name)]
        self._outputs |= {job.id: list(map(self._asset, below(job))) for job in jobs}
        self._writers |= {output.id: job for job in jobs for output in below(job)}
        return list(map(self._asset, jobs))

    def _around(self, dataset: Asset) -> Mapping[str, _Node]:
        """Marquez starts from a job of the dataset: its latest writer, unless we name one."""
        writer = self._writers.get(dataset.id)
        if writer and _can_be_asked(writer.id, writer.data.name):
            start = writer.id
        elif _can_be_asked(dataset.id, dataset.name):
            start = dataset.id
        else:
            return {}
        if start not in self._graphs:
            # Depth 1 brings every job that shares a dataset with that one, and their outputs.
            found = self._server.find("/api/v1/lineage", _Lineage, {"nodeId": start, "depth": 1})
            self._graphs[start] = {node.id: node for node in found.graph} if found else {}
        return self._graphs[start]

    def _asset(self, node: _Node) -> Asset:
        name, kind = node.data.name, node.type.lower()
        is_ours = kind == "dataset" and node.data.namespace == self._namespace
        return Asset(id=node.id, name=name, kind=kind, table=name.lower() if is_ours else None)

    def _runs_tests(self, job: str) -> bool:
        """By the names that OpenLineage's dbt integration and our own events give such jobs."""
        # Marquez puts the name of a job's parent, such as dbt-run-shop, before the job's own.
        parts = job.split(".")
        endings = (".".join(parts[start:]) for start in range(len(parts)))
        if parts[0] == PRODUCER or any(name in self._project.nodes for name in endings):
            return True
        return parts[-1] == "test" and not self._packages.isdisjoint(parts[1:-1])


def _can_be_asked(node_id: str, name: str) -> bool:
    """Marquez answers 500 to an id that it cannot split, and 404 to one that it splits wrongly."""
    parts = re.split("[:#]", node_id)
    return (parts if len(parts) == 3 else _SEPARATOR.split(node_id, 2))[2:] == [name]
