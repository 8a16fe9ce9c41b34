"""Causes for the dbt_rca tests, and for dbt's own source freshness.

Each starts from the failure rows: the stored ones if their number still matches, else a rerun's.

- `row_count`, stale `freshness`: the period's count against up to four earlier periods, up to the
  first node whose input looks as usual.
- `null_rate`: the period's nulls. A cause that gave as many nulls before is ruled out.
- `distribution`: each source column that the value is made from, against its own history.
- `incremental_watermark`, `backlog`, `reconciliation`: the keys or counts that the model lacks.
- `schema`: the column, up through plain copies.
- Late or future `freshness`, `rescued_rows`, `snapshot_key`: the rows, as any bad value.
- Source freshness: the last file, and the other tables of that source.

Segments are named if they hold at least 70% of the change. A unit, sign, time shift or moved mean
is proven if the test passes with those rows converted back; a time shift also needs two witnesses.
"""

from dbt_rca.diagnose.monitors.rules import is_monitor, monitor_findings
from dbt_rca.diagnose.monitors.staleness import stale_source

__all__ = ["is_monitor", "monitor_findings", "stale_source"]
