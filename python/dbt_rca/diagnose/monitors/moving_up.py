"""Gives the test that is suggested at a fault's origin the settings of the one that failed."""

from msgspec.structs import replace

from dbt_rca.diagnose.monitors.alarm import Alarm
from dbt_rca.diagnose.prevention import name_upstream
from dbt_rca.domain.incident import Prevention
from dbt_rca.sql.conditions import spelled

_OF_PERIODS = ("period", "timezone", "exclude_dates")
# For each test that reads a time, its limits.
_LIMITS = {
    "dbt_rca.row_count": ("min_rows", "method", "sigmas", "min_change"),
    "dbt_rca.freshness": ("max_age",),
    "dbt_rca.null_rate": ("max_rate", "max_increase"),
    "dbt_rca.distribution": ("max_shift", "max_share_change"),
}
_NEEDS_ONE_OF = {"timestamp_column", "min_rows", "max_rate"}


def moved_up(alarm: Alarm, suggested: Prevention | None) -> Prevention | None:
    """None where it is the failed test itself, or would have nothing to judge by."""
    check = alarm.symptom.node.check
    if suggested is None or check is None:
        return None
    if (check.name, suggested.test) == ("freshness", "dbt_rca.row_count"):
        # A count of whole days would miss a load that is some hours late.
        suggested = replace(suggested, test="dbt_rca.freshness")
    is_alike = suggested.test == f"{check.package}.{check.name}"
    if is_alike and suggested.node == alarm.node.id:
        return None
    if suggested.test not in _LIMITS:
        return suggested
    kept = (*_OF_PERIODS, *(_LIMITS[suggested.test] if is_alike else ()))
    arguments = {
        **suggested.arguments,
        **{n: check.arguments[n] for n in kept if n in check.arguments},
    }

    def there(name: str | None) -> str | None:
        own = spelled(name or "", alarm.table.columns)
        return own and name_upstream(alarm.tracer, alarm.table, own, suggested.node)

    time = alarm.time_column(is_first_argument=check.name in ("row_count", "freshness"))
    origin = alarm.tracer.project.nodes[suggested.node]
    if name := there(time):
        arguments["timestamp_column"] = name
    if alarm.keys and all(groups := [there(key) for key in alarm.keys]) and is_alike:
        arguments["group_by"] = groups
    has_own_time = "columns" in arguments and origin.loaded_at_field
    can_judge = has_own_time or arguments.keys() & _NEEDS_ONE_OF
    return replace(suggested, arguments=arguments) if can_judge else None
