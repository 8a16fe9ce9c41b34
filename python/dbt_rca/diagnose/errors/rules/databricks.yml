# Databricks, Spark SQL and Delta Lake.
messages:
  unparsable-value: [cannot be cast to .* because it is malformed]
  multiple-matches: [multiple source rows matched, matched a single row .* with multiple rows]
  table-out-of-sync: [schema mismatch detected when writing, Failed to merge (incompatible|fields)]
  write-conflict:
    - Concurrent(Append|DeleteRead|DeleteDelete|Transaction|Write)Exception
    - (Metadata|Protocol)ChangedException
  login: [Credential was not sent or was of an unsupported type]
  permission:
    - User does not have [A-Z ]+ on
    - User does not have [A-Z ]+ on (Table|View) '(?P<relation>[^']+)'
  memory: [GC overhead limit, exceeding (physical )?memory limits, spark\.driver\.maxResultSize]
  connection-lost: [Invalid (Session|Operation)Handle]
  profile: [Catalog namespace is not supported, Unity Catalog is not enabled]
  missing-column:
    - (column|variable|parameter) with name (?P<column>\S+) cannot be resolved
    - cannot resolve '(?P<column>[^']+)' given input columns
  missing-relation:
    - The table or view (?P<relation>\S+) cannot be found
    - The schema (?P<relation>(?P<schema>\S+)) cannot be found
    - 'Table or view not found: (?P<relation>[\w.`]+)'
  missing-function: ['Cannot resolve (function|routine) `(?P<name>[^`]+)`']
  syntax: ['Syntax error at or near ''(?P<name>[^'']+)''']
  unsupported: ['only supported (for|with|on) (Delta|v2) ']
codes:
  unparsable-value:
    - CAST_(INVALID_INPUT|OVERFLOW)
    - ARITHMETIC_OVERFLOW
    - CANNOT_PARSE_\w+
    - INVALID_ARRAY_INDEX|DELTA_EXCEED_CHAR_VARCHAR|EXCEED_LIMIT_LENGTH|CONVERSION_INVALID_INPUT
  malformed-file: [MALFORMED_(CSV_)?RECORD]
  division-by-zero: [DIVIDE_BY_ZERO]
  multiple-matches: [MULTIPLE_SOURCE_ROW_MATCHING, MERGE_CARDINALITY_VIOLATION]
  several-rows: [SCALAR_SUBQUERY_TOO_MANY_ROWS]
  constraint:
    - CONSTRAINT_VIOLATED
    - DELTA_VIOLATE_CONSTRAINT
    - InvariantViolationException
    - DELTA_(REPLACE_WHERE_MISMATCH|NEW_\w{1,20}_VIOLATION)|DUPLICATED_MAP_KEY|NULL_MAP_KEY
  table-out-of-sync:
    - DELTA_FAILED_TO_MERGE_FIELDS
    - DELTA_SCHEMA_CHANGE_SINCE_ANALYSIS
    - DELTA_(METADATA_MISMATCH|MERGE_INCOMPATIBLE|INSERT_COLUMN)|NOT_SUPPORTED_CHANGE_COLUMN
  write-conflict: [DELTA_CONCURRENT_\w+, DELTA_(METADATA|PROTOCOL)_CHANGED]
  quota: [QUOTA_EXCEEDED, RESOURCE_EXHAUSTED]
  permission: [INSUFFICIENT_PERMISSIONS, UNAUTHORIZED_ACCESS]
  profile:
    - NO_SUCH_CATALOG
    - UC_NOT_ENABLED
    - CATALOG_DOES_NOT_EXIST|ENDPOINT_NOT_FOUND|UC_HIVE_METASTORE_DISABLED
  setting:
    - NON_EMPTY_LOCATION|LOCATION_OVERLAP|DELTA_UNKNOWN_CONFIGURATION|CONFIG_NOT_AVAILABLE
  missing-column:
    - UNRESOLVED_(COLUMN|FIELD|USING_COLUMN)
    - FIELD_NOT_FOUND|DELTA_MERGE_UNRESOLVED_EXPRESSION
  missing-file: [PATH_NOT_FOUND, FILE_NOT_EXIST, DELTA_(FILE_NOT_FOUND|PATH_DOES_NOT_EXIST)]
  missing-relation: [TABLE_OR_VIEW_NOT_FOUND, DELTA_(TABLE_NOT_FOUND|MISSING_DELTA_TABLE)]
  type-mismatch: [DATATYPE_MISMATCH, INCOMPATIBLE_COLUMN_TYPE]
  missing-function: [UNRESOLVED_ROUTINE]
  syntax: [ParseException]
  invalid-sql:
    - AMBIGUOUS_REFERENCE
    - MISSING_AGGREGATION
    - COLUMN_ALREADY_EXISTS
    - NUM_COLUMNS_MISM
    - WRONG_NUM_ARGS|GROUP_BY_(POS|AGGREGATE)|INVALID_(EXTRACT|SQL_SYNTAX|LATERAL|WHERE)
  unsupported:
    - UNSUPPORTED_(FEATURE|OPERATION)
    - DELTA_UNSUPPORTED_\w+
    - UC_COMMAND_NOT_SUPPORTED|EXPECT_(TABLE_NOT_VIEW|VIEW_NOT_TABLE)|WRONG_COMMAND_FOR_OBJECT
  service: [TEMPORARILY_UNAVAILABLE, ExecutorLostFailure, FetchFailedException, Lost executor]
families:
  invalid-sql: [AnalysisException]
hints:
  unreachable:
    # An API error code after these words is an answer, so the server was reached.
    - Error during request to server(?!\W+(?-i:[A-Z]+_[A-Z_]+)\b)
    - TTransportException|TSocket read 0 bytes
  service:
    - cluster \S+ (is|was) (terminat|unhealthy|in unexpected state)|DRIVER_UNRE(ACH|SPONS)
