"""The `alerts` settings. Secrets stay in the environment; the file only names the variables."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct

from dbt_rca.config.durations import duration

Channel = Literal["slack", "teams", "email", "webhook"]


class Destination(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A channel or mailbox, and which incidents it wants."""

    type: Annotated[Channel, Meta(description="The channel.")]
    url_env: Annotated[
        str | None, Meta(description="The variable with the URL. Default: the channel's own.")
    ] = None
    to: Annotated[tuple[str, ...], Meta(description="The recipients of an e-mail.")] = ()
    owners: Annotated[
        tuple[str, ...],
        Meta(
            description="Only incidents of these groups, owners or `meta.rca.owner`, in any case."
        ),
    ] = ()
    min_severity: Annotated[
        Literal["warning", "error"], Meta(description="The least that is sent.")
    ] = "warning"

    def __post_init__(self) -> None:
        if self.url_env is not None and not re.fullmatch(r"[A-Za-z_]\w*", self.url_env):
            raise ValueError("url_env takes the name of an environment variable, not the URL")
        if (self.type == "email") != bool(self.to):
            raise ValueError("an email destination needs `to`, and no other type takes it")


class AlertSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where alerts go, and how often."""

    destinations: Mapping[str, Destination] = {}
    remind_after: Annotated[
        str, Meta(description="How long an unchanged incident stays silent.")
    ] = "3 days"
    row_values: Annotated[
        bool, Meta(description="Let messages quote keys and the chain of whys, `pii` masked.")
    ] = False
    github: Annotated[
        bool, Meta(description="Write the summary, annotations and comment in GitHub Actions.")
    ] = True
    timeout: Annotated[str, Meta(description="How long one attempt to send may wait.")] = (
        "10 seconds"
    )

    def __post_init__(self) -> None:
        duration(self.remind_after)
        if not duration(self.timeout):
            raise ValueError("timeout must be longer than zero")
