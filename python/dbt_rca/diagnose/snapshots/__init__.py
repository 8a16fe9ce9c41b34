"""What is wrong with a snapshot, compared with its input."""

from dbt_rca.diagnose.snapshots.faults import current_versions, into_snapshots, snapshot_fault

__all__ = ["current_versions", "into_snapshots", "snapshot_fault"]
