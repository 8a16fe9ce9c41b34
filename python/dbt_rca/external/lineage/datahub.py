"""DataHub, through its GraphQL API."""

import re
from collections.abc import Sequence
from urllib.parse import quote, unquote

from msgspec import Struct

from dbt_rca.config.servers import DataHubSettings
from dbt_rca.domain.incident import Finder
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.wording import clipped
from dbt_rca.external.lineage.catalog import Asset
from dbt_rca.external.lineage.naming import table_name
from dbt_rca.external.server import Server, ServerError

_PAGE, _MOST_PAGES = 200, 50
_KINDS = {"DATA_JOB": "job"}
_RESERVED = re.compile("[(),␟]")
_DATASET = re.compile(r"urn:li:dataset:\(urn:li:dataPlatform:([^,]+),(.+),([^,]+)\)")
_EXPOSURE = re.compile(r"urn:li:dashboard:\(dbt,(?:.*\.)?(exposure\.[^.]+\.[^.]+)\)")
_QUERY = """
query downstream($urn: String!, $input: ScrollAcrossLineageInput!) {
  entityExists(urn: $urn)
  scrollAcrossLineage(input: $input) {
    nextScrollId
    searchResults {
      degree
      entity {
        urn
        type
        ... on Dataset { ownership { ...owners } }
        ... on DataJob { properties { name } ownership { ...owners } }
        ... on Chart { properties { name } ownership { ...owners } }
        ... on Dashboard { properties { name } ownership { ...owners } }
      }
    }
  }
}
fragment owners on Ownership {
  owners { owner { ... on CorpUser { username } ... on CorpGroup { name } } }
}
"""


class _Named(Struct):
    name: str | None = None
    username: str | None = None


class _Owner(Struct):
    owner: _Named


class _Ownership(Struct):
    owners: list[_Owner] | None = None


class _Entity(Struct):
    urn: str
    type: str
    properties: _Named | None = None
    ownership: _Ownership | None = None


class _Result(Struct):
    degree: int
    entity: _Entity


class _Page(Struct, rename="camel"):
    search_results: list[_Result]
    next_scroll_id: str | None = None


class _Data(Struct, rename="camel"):
    entity_exists: bool | None = None
    scroll_across_lineage: _Page | None = None


class _Error(Struct):
    message: str


class _Answer(Struct):
    data: _Data | None = None
    errors: list[_Error] = []


class DataHub:
    finder: Finder = "datahub"
    naming = "platform, platform_instance, env and lowercase under lineage.datahub"

    def __init__(self, server: Server, project: Project, settings: DataHubSettings) -> None:
        self.label = server.label
        self._server, self._project, self._settings = server, project, settings
        self._platform = settings.platform or project.adapter
        self._prefix = f"{settings.platform_instance}." if settings.platform_instance else ""
        self._tables = {table_name(n).lower() for n in project.nodes.values() if n.holds_data}

    def asset_of(self, node: Node) -> Asset:
        table = table_name(node)
        name = self._prefix + (table.lower() if self._settings.lowercase else table)
        encoded = _RESERVED.sub(lambda found: quote(found[0]), name)
        platform, env = f"urn:li:dataPlatform:{self._platform}", self._settings.env.upper()
        urn = f"urn:li:dataset:({platform},{encoded},{env})"
        return Asset(id=urn, name=name, kind="dataset", table=table.lower())

    def after(self, asset: Asset) -> Sequence[Asset] | None:
        found: list[_Entity] = []
        scroll_id = None
        for _ in range(_MOST_PAGES):
            exists, page = self._page(asset.id, scroll_id)
            found += [result.entity for result in page.search_results if result.degree == 1]
            if not (scroll_id := page.next_scroll_id):
                assets = [self._asset(each) for each in found if not self._is_exposure(each)]
                return assets if exists or found else None
        raise ServerError(f"{self.label} lists over {_MOST_PAGES} pages after {asset.name}.")

    def _page(self, urn: str, scroll_id: str | None) -> tuple[bool, _Page]:
        # One step at a time: past two, DataHub has no bound and walks its whole graph.
        nearest = {"field": "degree", "condition": "EQUAL", "values": ["1"]}
        search = {
            "urn": urn,
            "direction": "DOWNSTREAM",
            "query": "*",
            "count": _PAGE,
            "scrollId": scroll_id,
            "orFilters": [{"and": [nearest]}],
            # By default it answers from a cache, which it keeps for a day.
            "searchFlags": {"skipCache": True, "fulltext": False},
        }
        body = {"query": _QUERY, "variables": {"urn": urn, "input": search}}
        answer = self._server.ask("/api/graphql", body, _Answer)
        # GraphQL answers 200 to an error, with null for the field that failed.
        data = answer.data or _Data()
        if data.entity_exists is None or data.scroll_across_lineage is None:
            why = clipped(answer.errors[0].message, 300) if answer.errors else "no data"
            raise ServerError(
                f"{self.label} did not answer the lineage query ({why}). "
                "Check lineage.datahub.url, and what the token may read."
            )
        return data.entity_exists, data.scroll_across_lineage

    def _asset(self, entity: _Entity) -> Asset:
        owners = [each.owner for each in (entity.ownership or _Ownership()).owners or ()]
        names = dict.fromkeys(filter(None, (each.name or each.username for each in owners)))
        name, table = (entity.properties or _Named()).name or entity.urn, None
        if dataset := _DATASET.fullmatch(entity.urn):
            name = unquote(dataset[2])
            table = self._table(dataset[1], name.lower(), dataset[3])
        kind = _KINDS.get(entity.type, entity.type.lower())
        owner = ", ".join(names) or None
        return Asset(id=entity.urn, name=name, kind=kind, owner=owner, table=table)

    def _table(self, platform: str, name: str, env: str) -> str | None:
        """Each table of a dbt project has a twin on the platform `dbt`, with its own instance."""
        if platform == "dbt":
            plain = name.partition(".")[2]
            return plain if plain in self._tables else name
        prefix = self._prefix.lower()
        if (platform, env) == (self._platform, self._settings.env.upper()):
            return name.removeprefix(prefix) if name.startswith(prefix) else None
        return None

    def _is_exposure(self, entity: _Entity) -> bool:
        exposure = _EXPOSURE.fullmatch(entity.urn)
        return exposure is not None and exposure[1] in self._project.nodes
