"""Importing this takes from dbt some work that costs much and changes no result."""

from dbt_common.behavior_flags import BehaviorFlagRendered

# Each new adapter reads the source of the whole stack, once for each flag, to come to this name.
BehaviorFlagRendered._default_source = staticmethod(lambda: "dbt.adapters.base.impl")
