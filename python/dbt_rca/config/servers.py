"""The `airflow` and `lineage` settings. A server with no `url` is never contacted."""

from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from dbt_rca.config.durations import duration


class ServerSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An HTTP API."""

    url: Annotated[str, Meta(description="The server's address. Empty: it is not used.")] = ""
    token: Annotated[str, Meta(description="A bearer token.")] = ""
    timeout_seconds: Annotated[float, Meta(gt=0, description="The wait for one answer.")] = 30

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if self.url and not (parts.scheme in ("http", "https") and parts.hostname):
            raise ValueError("url must be an address that starts with http:// or https://")


class AirflowSettings(ServerSettings, frozen=True, kw_only=True):
    """Airflow 3 or 2."""

    username: Annotated[str, Meta(description="With `password`, instead of a token.")] = ""
    password: Annotated[str, Meta(description="Airflow 2 needs its `basic_auth` backend.")] = ""
    stuck_after: Annotated[str, Meta(description="How long a task may run or wait.")] = "2 hours"

    def __post_init__(self) -> None:
        super().__post_init__()
        duration(self.stuck_after)


class DataHubSettings(ServerSettings, frozen=True, kw_only=True):
    """DataHub, and how it names the warehouse's tables."""

    platform: Annotated[
        str, Meta(description="The ingestion recipe's `target_platform`. Default: the adapter.")
    ] = ""
    platform_instance: Annotated[
        str, Meta(description="The recipe's `target_platform_instance`.")
    ] = ""
    env: Annotated[str, Meta(description="The recipe's `env`.")] = "PROD"
    lowercase: Annotated[bool, Meta(description="The recipe's `convert_urns_to_lowercase`.")] = True


class EventSettings(ServerSettings, frozen=True, kw_only=True):
    """Where test results go as OpenLineage events. `url` is the whole endpoint."""

    file: Annotated[
        str, Meta(description="A JSON-lines file for the events, from the project.")
    ] = ""
    job_namespace: Annotated[str, Meta(min_length=1, description="That of the events' job.")] = (
        "dbt"
    )


class LineageSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What depends on the project's tables from outside dbt."""

    depth: Annotated[int, Meta(ge=1, le=20, description="The most hops past dbt, up to 20.")] = 3
    namespace: Annotated[
        str, Meta(description="The tables' OpenLineage namespace. Default: from the profile.")
    ] = ""
    search: Annotated[
        tuple[str, ...], Meta(description="Folders that `impact` searches, from the project.")
    ] = ()
    marquez: ServerSettings = ServerSettings()
    datahub: DataHubSettings = DataHubSettings()
    events: EventSettings = EventSettings()

    @property
    def servers(self) -> list[str]:
        """Those that are configured."""
        known = {"marquez": self.marquez, "datahub": self.datahub}
        return [name for name, server in known.items() if server.url]
