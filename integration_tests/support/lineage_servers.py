"""Loopback stand-ins for Marquez and DataHub, which follow their makers' specs and source."""

import json
import re
from urllib.parse import parse_qs, urlsplit

from support.channels import TOKEN, Service
from support.openlineage import problems_of


class Marquez(Service):
    """`jobs` maps a job's name to the (namespace, name) of its inputs and of its outputs."""

    def __init__(self, jobs):
        super().__init__()
        self.jobs = jobs
        self.exchanges = []

    def serve(self, request, raw):
        url = urlsplit(request.path)
        if url.path != "/api/v1/lineage":
            return 404, {}, "{}"
        if request.command == "POST":
            if problems := problems_of(event := json.loads(raw)):
                return 422, {}, json.dumps({"errors": problems})
            self.accepted.append(event)
            return 201, {}, ""
        query = {name: value for name, (value,) in parse_qs(url.query).items()}
        if query.keys() - {"nodeId", "depth"}:
            return 400, {}, "{}"
        if not _can_be_split(query["nodeId"]):
            return 500, {}, "{}"
        if (graph := self.graph(query["nodeId"], int(query.get("depth", 20)))) is None:
            return 404, {}, json.dumps({"code": 404, "message": "Dataset not found."})
        self.exchanges.append((query, {"graph": graph}))
        return 200, {}, json.dumps({"graph": graph})

    def graph(self, node_id, depth):
        """From one job of the dataset, a writer if it has one, to jobs that share any dataset."""
        named = [job for job in self.jobs if node_id == f"job:etl:{job}"]
        first = named or [
            job
            for side in (1, 0)
            for job, sides in self.jobs.items()
            if node_id in map(_dataset_id, sides[side])
        ]
        if not first:
            return None
        jobs = set(first[:1])
        for _ in range(depth):
            shared = self._datasets(jobs)
            jobs |= {job for job in self.jobs if shared & self._datasets([job])}
        edges = [
            {"origin": origin, "destination": destination}
            for job in sorted(jobs)
            for origin, destination in (
                *((_dataset_id(each), f"job:etl:{job}") for each in self.jobs[job][0]),
                *((f"job:etl:{job}", _dataset_id(each)) for each in self.jobs[job][1]),
            )
        ]
        return [
            *(_node("DATASET", "DB_TABLE", *each, edges) for each in sorted(self._datasets(jobs))),
            *(_node("JOB", "BATCH", "etl", job, edges) for job in sorted(jobs)),
        ]

    def _datasets(self, jobs):
        return {dataset for job in jobs for side in self.jobs[job] for dataset in side}


def _can_be_split(node_id):
    """Into kind, namespace and name. A colon before // or a digit passes for part of a URL."""
    pieces = node_id.split(":")[1:]
    starts = [piece for piece in pieces if not (piece[0].isdigit() or piece.startswith("//"))]
    return len(pieces) == 2 or len(starts) >= 2


def _dataset_id(dataset):
    return "dataset:{}:{}".format(*dataset)


def _node(kind, data_type, namespace, name, edges):
    node_id, named = f"{kind.lower()}:{namespace}:{name}", {"namespace": namespace, "name": name}
    return {
        "id": node_id,
        "type": kind,
        "data": {"id": named, "type": data_type, **named},
        "inEdges": [edge for edge in edges if edge["destination"] == node_id],
        "outEdges": [edge for edge in edges if edge["origin"] == node_id],
    }


class DataHub(Service):
    """`edges` are (upstream, downstream) URNs. `details` has more fields for some of them."""

    # The fields of ScrollAcrossLineageInput, in search.graphql.
    INPUT = frozenset(
        {"urn", "direction", "types", "query", "scrollId", "keepAlive", "count", "orFilters"}
        | {"startTimeMillis", "endTimeMillis", "searchFlags", "lineageFlags"}
    )

    def __init__(self, edges, details=None):
        super().__init__()
        self.edges, self.details = edges, details or {}
        self.error = None
        self.failing_field = None
        self._cache = {}
        self.never_ends = False

    def serve(self, request, raw):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}, "{}"
        if (request.command, request.path) != ("POST", "/api/graphql"):
            return 404, {}, "{}"
        self.accepted.append(json.loads(raw))
        variables = self.accepted[-1]["variables"]
        if error := self.error or ", ".join(variables["input"].keys() - self.INPUT):
            return 200, {}, json.dumps({"errors": [{"message": error}], "data": None})
        data = {
            "entityExists": any(variables.get("urn") in edge for edge in self.edges),
            "scrollAcrossLineage": self._scroll(variables["input"]),
        }
        if field := self.failing_field:
            failed = {"errors": [{"message": f"{field} failed"}], "data": data | {field: None}}
            return 200, {}, json.dumps(failed)
        return 200, {}, json.dumps({"data": data})

    def _scroll(self, search):
        step = {"DOWNSTREAM": 1, "UPSTREAM": -1}[search["direction"]]
        edges = self.edges
        if not search.get("searchFlags", {}).get("skipCache"):
            edges = self._cache.setdefault(search["urn"], list(edges))
        degrees, pending = {search["urn"]: 0}, [search["urn"]]
        for urn in pending:
            for near, far in (edge[::step] for edge in edges):
                if near == urn and far not in degrees:
                    degrees[far] = degrees[urn] + 1
                    pending.append(far)
        (wanted,) = (f["values"] for f in search["orFilters"][0]["and"] if f["field"] == "degree")
        found = [
            {"degree": degree, "entity": self._entity(urn)}
            for urn, degree in degrees.items()
            if (str(degree) if degree < 3 else "3+") in wanted
        ]
        start = int(search.get("scrollId") or 0)
        end = start + search["count"]
        more = self.never_ends or end < len(found)
        return {"nextScrollId": str(end) if more else None, "searchResults": found[start:end]}

    def _entity(self, urn):
        kind = re.sub("(?=[A-Z])", "_", urn.split(":")[2]).upper()
        return {"urn": urn, "type": kind, "ownership": None, **self.details.get(urn, {})}
