# Trino, Presto and Athena, with the Hive, Iceberg and Delta connectors.
messages:
  unparsable-value: ['Cannot cast \\?''|Value cannot be cast to|Invalid format: \\?"']
  multiple-matches: [matched more than one source row]
  constraint: ['NULL value not allowed for NOT NULL column: (?P<column>\w+)']
  table-out-of-sync: [Insert query has mismatched column types]
  commit-unknown: [CommitStateUnknown, Cannot determine whether the commit was successful]
  write-conflict:
    - CommitFailedException|Found (new )?conflicting (delete )?files|concurrent.modification
    - metadata location .* is not same as|Requirement failed. branch
  quota: [Exceeded limit of \d+ open (writers|partitions)]
  memory: [exceeded .*memory limit, exhausted resources at this scale factor]
  statement-timeout: [exceeded (the )?maximum .*time limit]
  permission: ['Access Denied: Cannot select from .*?(table|view) (?P<relation>[\w.$-]+)']
  missing-column:
    - Column \\?'(?P<column>[^'\\]+)\\?' (cannot be resolved|is missing from)
    - View '(?P<relation>[^']+)' is stale.* different name from column \[(?P<column>[^\]]+)\]
  stale-view: ['View ''(?P<relation>[^'']+)'' is stale']
  missing-relation:
    - Table '?(?P<relation>[\w.$-]+|(?<=')[^'\n]+)'? does not exist(?! or not auth)
    - Schema '?(?P<relation>(?P<schema>[\w.$-]+|(?<=')[^'\n]+))'? does not exist(?! or not auth)
  profile: ['Catalog ''?[\w-]+''? (does not exist|not found)']
  type-mismatch:
    - Cannot apply operator|Cannot find common type
    - Unexpected parameters \(.*\) for function (?P<name>\w+)
  missing-function: ['Function ''(?P<name>[^'']+)'' not registered']
  syntax: ['(mismatched|extraneous) input ''(?P<name>[^'']+)''']
  invalid-sql: ['''(?P<name>[\w.]+)'' (is ambiguous|must be an aggregate expression)']
  service: [Encountered too many errors talking to a worker node, server is still initializing]
codes:
  unparsable-value: [INVALID_CAST_ARGUMENT, NUMERIC_VALUE_OUT_OF_RANGE, INVALID_FUNCTION_ARGUMENT]
  malformed-file:
    - (HIVE|ICEBERG|DELTA_LAKE)_BAD_DATA
    - HIVE_INVALID_PARTITION_VALUE
    - HIVE_(CURSOR_ERROR|INVALID_BUCKET_FILES)|\bBAD_DATA\b
  division-by-zero: [DIVISION_BY_ZERO]
  multiple-matches: [MERGE_TARGET_ROW_MULTIPLE_MATCHES]
  several-rows: [SUBQUERY_MULTIPLE_ROWS]
  constraint: [CONSTRAINT_VIOLATION]
  table-out-of-sync: [HIVE_PARTITION_SCHEMA_MISMATCH]
  write-conflict: [TRANSACTION_CONFLICT, HIVE_CONCURRENT_MODIFICATION, HIVE_TABLE_DROPPED_DURING]
  rate-limit: [QUERY_QUEUE_FULL]
  quota:
    - EXCEEDED_(CPU|SCAN|SPILL)_LIMIT|QUERY_HAS_TOO_MANY_STAGES|QUERY_TEXT_TOO_LARGE
    - TOO_MANY_OPEN_PARTITIONS|HIVE_EXCEEDED_PARTITION_LIMIT|PAGE_TOO_LARGE
  permission: [PERMISSION_DENIED, READ_ONLY_VIOLATION]
  memory: [EXCEEDED_\w+_MEMORY_LIMIT, CLUSTER_OUT_OF_MEMORY]
  disk: [OUT_OF_SPILL_SPACE]
  statement-timeout: [EXCEEDED_TIME_LIMIT, OPTIMIZER_TIMEOUT]
  interrupted: [USER_CANCELED, ADMINISTRATIVELY_(KILLED|PREEMPTED), ABANDONED_QUERY]
  profile: [CATALOG_NOT_FOUND, MISSING_(CATALOG|SCHEMA)_NAME]
  setting:
    - INVALID_(SESSION|TABLE|SCHEMA|COLUMN)_PROPERTY|ROLE_NOT_FOUND|CONFIGURATION_INVALID
    - HIVE_PATH_ALREADY_EXISTS|HIVE_DATABASE_LOCATION_ERROR
  missing-column: [COLUMN_NOT_FOUND]
  stale-view: [VIEW_IS_STALE, INVALID_VIEW]
  missing-file: [HIVE_FILE_NOT_FOUND, ICEBERG_MISSING_(METADATA|DATA)]
  missing-relation: ['\b(TABLE|SCHEMA)_NOT_FOUND']
  dependent-objects:
    - SCHEMA_NOT_EMPTY
  type-mismatch: [TYPE_MISMATCH, OPERATOR_NOT_FOUND]
  missing-function: ['\b(FUNCTION|TYPE|PROCEDURE)_NOT_FOUND']
  syntax: [SYNTAX_ERROR]
  invalid-sql:
    - AMBIGUOUS_NAME|DUPLICATE_(COLUMN_NAME|NAMED_QUERY)|MISSING_(COLUMN_NAME|GROUP_BY|OVER)
    - EXPRESSION_NOT_\w+|NESTED_(AGGREGATION|WINDOW)|COLUMN_TYPE_UNKNOWN|INVALID_LITERAL
    - INVALID_(COLUMN_REFERENCE|WINDOW_FRAME|ORDER_BY|ARGUMENTS)|UNSUPPORTED_SUBQUERY
    - MISMATCHED_COLUMN_ALIASES|FUNCTION_NOT_(WINDOW|AGGREGATE)|TOO_MANY_ARGUMENTS|VIEW_IS_RECURSIVE
    - AMBIGUOUS_FUNCTION_CALL|MISSING_(ORDER_BY|COLUMN_ALIASES)|INVALID_(LIMIT_CLAUSE|RECURSIVE)
  unsupported: ['\bNOT_SUPPORTED']
  service:
    - NO_NODES_AVAILABLE|REMOTE_(TASK_\w+|HOST_GONE)|PAGE_TRANSPORT_\w+|TOO_MANY_REQUESTS_FAILED
    - SERVER_(STARTING_UP|SHUTTING_DOWN)|Failed communicating with server
families:
  # This code covers both a lost race and a commit whose outcome is unknown.
  commit-failed: [ICEBERG_COMMIT_ERROR]
  quota: [INSUFFICIENT_RESOURCES]
  engine-bug: [GENERIC_INTERNAL_ERROR, COMPILER_ERROR]
  service:
    - (HIVE|ICEBERG)_(METASTORE|CATALOG|FILESYSTEM|CANNOT_OPEN_SPLIT|WRITER_\w+)
    - Failed to list directory
hints:
  schema-mismatch:
    - (HIVE|ICEBERG|DELTA_LAKE)_INVALID_(METADATA|SCHEMA)|is incompatible with type \S+ defined
  profile:
    - No output location provided|Unable to verify/create output bucket|WorkGroup \S* ?is (not found|dis)
  missing-relation:
    - EntityNotFoundException|NoSuchObjectException
  unsupported:
    - HIVE_UNSUPPORTED_FORMAT|UNSUPPORTED_TABLE_TYPE|Not an? (Iceberg|Delta Lake|Hive) table
