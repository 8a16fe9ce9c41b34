"""The causes that an incident can have. Each has a runbook of the same name."""

from enum import StrEnum


class Category(StrEnum):
    INFRASTRUCTURE = "infrastructure"
    DATA = "data"
    LOGIC = "logic"
    DEPENDENCY = "dependency"
    CONFIGURATION = "configuration"
    CONCURRENCY = "concurrency"
    UNKNOWN = "unknown"


class Confidence(StrEnum):
    PROVEN = "proven"
    """A grounded cure ends the failure, or the engine names the spot, and no rival survives."""
    LIKELY = "likely"
    UNKNOWN = "unknown"


class Cause(StrEnum):
    # Bad rows in a source or seed
    REDELIVERED_BATCH = "redelivered-batch"
    DUPLICATE_IN_SOURCE = "duplicate-in-source"
    DUPLICATE_LOOKUP_ROW = "duplicate-lookup-row"
    NULL_IN_SOURCE = "null-in-source"
    BAD_VALUE_IN_SOURCE = "bad-value-in-source"
    UNPARSABLE_VALUE = "unparsable-value"
    DIVISION_BY_ZERO = "division-by-zero"
    MISSING_PARENT = "missing-parent"
    LATE_DATA = "late-data"
    MISSING_DATA = "missing-data"
    VOLUME_SPIKE = "volume-spike"
    DISTRIBUTION_SHIFT = "distribution-shift"
    UNIT_CHANGE = "unit-change"
    SIGN_FLIP = "sign-flip"
    TIME_SHIFT = "time-shift"
    SCHEMA_CHANGE = "schema-change"

    # SQL that turns good rows into bad ones
    JOIN_FAN_OUT = "join-fan-out"
    UNION_OVERLAP = "union-overlap"
    WRONG_GRAIN = "wrong-grain"
    JOIN_MISMATCH = "join-mismatch"
    UNHANDLED_CASE = "unhandled-case"
    WRONG_EXPRESSION = "wrong-expression"
    ROWS_DROPPED = "rows-dropped"
    DATE_BOUNDARY = "date-boundary"
    CODE_CHANGE = "code-change"

    # Tables that keep history, or were not rebuilt
    WRONG_WATERMARK_COLUMN = "wrong-watermark-column"
    LATE_ROWS_BEHIND_WATERMARK = "late-rows-behind-watermark"
    WATERMARK_GAP = "watermark-gap"
    WATERMARK_OVERLAP = "watermark-overlap"
    FUTURE_WATERMARK = "future-watermark"
    MISSING_UNIQUE_KEY = "missing-unique-key"
    NULL_UNIQUE_KEY = "null-unique-key"
    MERGE_SETTING = "merge-setting"
    PARTIAL_INCREMENT = "partial-increment"
    OVERLAPPING_RUNS = "overlapping-runs"
    OUTDATED_TABLE = "outdated-table"
    SNAPSHOT_UPDATED_AT = "snapshot-updated-at"
    SNAPSHOT_DAMAGED = "snapshot-damaged"

    # Errors
    SQL_ERROR = "sql-error"
    COMPILATION_ERROR = "compilation-error"
    CONTRACT_VIOLATION = "contract-violation"
    UNIT_TEST_FAILURE = "unit-test-failure"
    CONSTRAINT_VIOLATION = "constraint-violation"
    BROKEN_CHECK = "broken-check"
    HOOK_FAILURE = "hook-failure"
    MISSING_RELATION = "missing-relation"
    MISSING_DEPENDENCY = "missing-dependency"
    BAD_CONFIGURATION = "bad-configuration"
    ACCESS_DENIED = "access-denied"
    CONNECTION_FAILED = "connection-failed"
    SERVICE_FAULT = "service-fault"
    OUT_OF_RESOURCES = "out-of-resources"
    TIMEOUT = "timeout"
    CONCURRENT_WRITE = "concurrent-write"
    LEFTOVER_TEMP_TABLE = "leftover-temp-table"
    INTERRUPTED = "interrupted"
    NO_RESULTS = "no-results"

    # Schedulers and clusters
    CODE_ERROR = "code-error"
    DAG_IMPORT_ERROR = "dag-import-error"
    SENSOR_TIMEOUT = "sensor-timeout"
    UPSTREAM_FAILED = "upstream-failed"
    OVERSIZED_XCOM = "oversized-xcom"
    WORKER_LOST = "worker-lost"
    STUCK_TASK = "stuck-task"
    POOL_EXHAUSTED = "pool-exhausted"
    SERIALIZATION_ERROR = "serialization-error"
    DATA_SKEW = "data-skew"
    MEMORY_PRESSURE = "memory-pressure"

    # Time
    MISSED_DEADLINE = "missed-deadline"
    SLOW_RUN = "slow-run"

    UNKNOWN = "unknown"

    @property
    def is_a_mistake(self) -> bool:
        """The code names something that is not there, or is not valid. No row had a part in it."""
        return self in _MISTAKES

    @property
    def stops_a_statement(self) -> bool:
        """The engine or dbt gives up before anything is written."""
        return self in (*_MISTAKES, Cause.UNPARSABLE_VALUE, Cause.DIVISION_BY_ZERO)

    @property
    def is_blind_to_rows(self) -> bool:
        """It would have failed on any rows."""
        return self in (Cause.SQL_ERROR, Cause.COMPILATION_ERROR, Cause.UNIT_TEST_FAILURE)

    @property
    def is_in_a_hook(self) -> bool:
        return self is Cause.HOOK_FAILURE

    @property
    def is_an_absence(self) -> bool:
        return self in (Cause.MISSING_PARENT, Cause.LATE_DATA, Cause.MISSING_DATA)

    @property
    def is_an_echo(self) -> bool:
        """Only what an earlier fault left in a table. That fault is not known."""
        return self is Cause.OUTDATED_TABLE

    @property
    def can_be_held(self) -> bool:
        """As a rule, it ends when some rows of a source are kept out."""
        return self in _OF_BAD_ROWS

    @property
    def ends_the_run(self) -> bool:
        return self is Cause.INTERRUPTED

    @property
    def repeats_rows(self) -> bool:
        """Each run adds them again, although the model has a key."""
        return self is Cause.NULL_UNIQUE_KEY

    @property
    def needs_a_mend(self) -> bool:
        """Otherwise a resume is all that it takes."""
        return self not in _CURED_BY_RESUME


_MISTAKES = (
    *(Cause.SQL_ERROR, Cause.COMPILATION_ERROR, Cause.CODE_CHANGE, Cause.CONTRACT_VIOLATION),
    *(Cause.MISSING_RELATION, Cause.MISSING_DEPENDENCY, Cause.UNIT_TEST_FAILURE),
)
_OF_BAD_ROWS = (
    *(Cause.REDELIVERED_BATCH, Cause.DUPLICATE_IN_SOURCE, Cause.DUPLICATE_LOOKUP_ROW),
    *(Cause.NULL_IN_SOURCE, Cause.BAD_VALUE_IN_SOURCE, Cause.UNPARSABLE_VALUE),
    *(Cause.DIVISION_BY_ZERO, Cause.UNIT_CHANGE, Cause.SIGN_FLIP, Cause.TIME_SHIFT),
)
_CURED_BY_RESUME = (
    *(Cause.INTERRUPTED, Cause.NO_RESULTS, Cause.OUTDATED_TABLE, Cause.LEFTOVER_TEMP_TABLE),
    *(Cause.SNAPSHOT_DAMAGED, Cause.OVERLAPPING_RUNS, Cause.LATE_ROWS_BEHIND_WATERMARK),
)
