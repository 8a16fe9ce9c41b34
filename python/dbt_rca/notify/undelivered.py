"""The one error of every channel."""

from dbt_rca.external.retrying import Failure


class Undelivered(Failure):
    """The text is shown to the user, so it holds no URL and nothing that a server sent."""
