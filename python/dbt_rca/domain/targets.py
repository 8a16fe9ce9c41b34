"""A target as dbt resolves it: one name can lead to many schemas and warehouses."""

from msgspec import Struct

FILE = "file-"
"""Starts the server of a database that is a file."""


class Target(Struct, frozen=True):
    """A part that is not known is empty, and stands for any."""

    name: str = ""
    place: str = ""
    """`database.schema@server`. The server is a digest, since its address may be a secret."""
    place_in_project: str = ""
    """For a database file inside the project: a place that holds wherever the project is moved."""

    def in_store(self, *, shared: bool) -> "Target":
        """A local store moves with the project. To a shared one, each checkout has its own file."""
        return Target(self.name, self.place if shared else self.place_in_project or self.place)

    @property
    def schema(self) -> str:
        return self.place.rpartition("@")[0]

    @property
    def server(self) -> str:
        return self.place.rpartition("@")[2]

    def may_be(self, other: "Target") -> bool:
        pairs = ((self.name, other.name), (self.place, other.place))
        return all(mine == theirs for mine, theirs in pairs if mine and theirs)

    def is_twin_of(self, other: "Target") -> bool:
        """Only the server differs, as when one warehouse is moved or reached by a tunnel."""
        is_alike = (self.name, self.schema) == (other.name, other.schema)
        return is_alike and self.server != other.server and not self.server.startswith(FILE)

    @property
    def arguments(self) -> tuple[str, ...]:
        """What sends a dbt-rca command here and nowhere else."""
        flags = (("--target", self.name), ("--at", self.place))
        return tuple(word for flag in flags if flag[1] for word in flag)

    def __str__(self) -> str:
        return f"{self.name} ({self.place})" if self.place else self.name
