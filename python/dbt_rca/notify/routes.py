"""Where messages go, and which incidents each destination wants."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from msgspec import Struct

from dbt_rca.config.alerts import AlertSettings, Channel, Destination
from dbt_rca.domain.alerts import Message
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.project import Node, Project, as_names
from dbt_rca.notify.undelivered import Undelivered

# Each but email is a module here, with `send(message, url, timeout)`.
_VARIABLES: Mapping[Channel, str] = {
    "slack": "DBT_RCA_SLACK_WEBHOOK",
    "teams": "DBT_RCA_TEAMS_WEBHOOK",
    "webhook": "DBT_RCA_WEBHOOK",
    "email": "DBT_RCA_SMTP_URL",
}


class Route(Struct, frozen=True):
    name: str
    destination: Destination

    @property
    def variable(self) -> str:
        return self.destination.url_env or _VARIABLES[self.destination.type]

    def wants(self, incident: Incident, project: Project) -> bool:
        if (self.destination.min_severity, incident.severity) == ("error", "warning"):
            return False
        wanted = {owner.casefold() for owner in self.destination.owners}
        return not wanted or any(name.casefold() in wanted for name in _owners(incident, project))

    def send(self, message: Message, environ: Mapping[str, str], timeout: float) -> list[str]:
        """Raises `Undelivered`. Returns the recipients that were missed while others were not."""
        url = environ.get(self.variable, "").strip()
        if not url:
            raise Undelivered(f"{self.variable} is not set")
        # Imported here, so that a run with nothing to say does not pay for the clients.
        if self.destination.type == "email":
            from dbt_rca.notify import mail

            to = self.destination.to
            return mail.send(message, url, timeout, environ.get("DBT_RCA_EMAIL_FROM") or to[0], to)
        import_module(f"dbt_rca.notify.{self.destination.type}").send(message, url, timeout)
        return []


def routes(settings: AlertSettings, environ: Mapping[str, str]) -> list[Route]:
    """The declared destinations, and one for each standard variable that none of them uses."""
    declared = [Route(name, destination) for name, destination in settings.destinations.items()]
    taken = {(route.variable, route.destination.to) for route in declared}
    implied = (Route(_VARIABLES[each.type], each) for each in _implied(environ))
    return declared + [
        route for route in implied if (route.variable, route.destination.to) not in taken
    ]


def _implied(environ: Mapping[str, str]) -> Iterator[Destination]:
    for channel, variable in _VARIABLES.items():
        if channel != "email" and environ.get(variable, "").strip():
            yield Destination(type=channel)
    addresses = map(str.strip, environ.get("DBT_RCA_EMAIL_TO", "").split(","))
    if to := tuple(filter(None, addresses)):
        yield Destination(type="email", to=to)


def _owners(incident: Incident, project: Project) -> Iterator[str]:
    impact = incident.impact
    yield from impact.owners
    exposures = (exposure.node for exposure in impact.exposures)
    touched = (incident.origin.node, *incident.symptoms, *impact.wrong, *impact.stale, *exposures)
    for node_id in touched:
        if node := project.nodes.get(node_id or ""):
            yield from filter(None, _owner_names(node))


def _owner_names(node: Node) -> Iterator[str | None]:
    yield node.config.get("group")
    yield from as_names(node.rca.get("owner"))
    if node.owner:
        yield from (node.owner.name, node.owner.email)
