messages:
  unparsable-value:
    - 'Bad (int64|double|bool|numeric) value|Invalid (date|datetime|timestamp|time|\w*NUMERIC value)( string)?:? ["''\w]'
    - Failed to parse input string|(int64|numeric|floating point) overflow|is out of bounds
    - Could not parse '.*' as
    - Array index \d+ is out of|Cannot parse input as|Mismatch between format character
    - Invalid time zone:|Floating point error in function|Invalid (lat|long)itude
  malformed-file: [Error while reading (data|table), CSV table (encountered|references)]
  multiple-matches: [must match at most one source row]
  several-rows: [Scalar subquery produced more than one element]
  constraint:
    - Required field \S+ cannot be null
    - 'Array cannot have a null element|Missing required fields?:'
  table-out-of-sync:
    - Value (of|has) type .* cannot be (assigned to|inserted into)|Provided Schema does not match
    - Invalid schema update|has changed (type|mode) from|Inserted row has wrong column count
  write-conflict: [would affect rows in the streaming buffer, Too many DML statements outstanding]
  login:
    - Reauthentication is needed
    - default credentials were not found
    - Unable to (generate|acquire) (access token|impersonated)|Failed to authenticate with
  rate-limit: [Exceeded rate limits]
  quota:
    - Quota exceeded|exceeded limit for bytes billed|Response too large|The query is too large
    - Too many partitions|query is too complex
  permission:
    - 'Access Denied: Table (?P<relation>[\w.:-]+\w)'
    - prohibited by organization's policy|insufficient authentication scopes|Drive credentials
  memory: [could not be executed in the allotted memory]
  client-timeout: [did not complete within the designated timeout]
  statement-timeout: [Job timed out after, Operation timed out after]
  interrupted: [User requested cancellation]
  profile:
    - Billing has not been enabled|has not (enabled BigQuery|been used in project)
    - 'Not found: Project|Cannot read and write in different locations'
    - Invalid (project|dataset) ID|ProjectId must be non-empty|Service account info was not in
  setting:
    - Cannot replace a table with a different partitioning spec
    - PARTITION BY expression must
    - Incompatible table partitioning|CLUSTER BY expression must|Too many clustering fields
  missing-column:
    - 'Unrecognized name: (?P<column>\w+)'
    - (Field name|Name) (?P<column>\w+) (not found inside|does not exist in)
  missing-file: ['Not found: (URIs?|Files?) ']
  missing-relation:
    - 'Not found: Table (?P<relation>[\w.:-]+)'
    - 'Not found: Dataset (?P<relation>(?P<schema>[\w.:-]+))'
    - 'Not found: (Model|Routine|Connection|View)|does not match any table'
  type-mismatch: [No matching signature for, has incompatible types, Invalid cast from]
  missing-function: ['(Function|Type) not found: (?P<name>[\w.]+)']
  syntax: ['Syntax error: .*(got|Unexpected) (identifier|keyword) "?(?P<name>\w+)']
  invalid-sql:
    - Column name (?P<name>\w+) is ambiguous
    - neither grouped nor aggregated|Duplicate column names|mismatched column count
    - without a filter over column|must be qualified with a dataset|Correlated subqueries that
  service: [Retrying (the job )?may solve the problem, An internal error occurred and the request]
codes:
  login:
    - \b(RefreshError|DefaultCredentialsError)\b
  rate-limit: ['rateLimitExceeded']
  quota: [quotaExceeded, resourcesExceeded, Resources exceeded, billingTierLimit, responseTooLarge]
  profile: [billingNotEnabled]
  already-exists:
    - 'Already Exists: (Table|Dataset|Job)'
  dependent-objects:
    - resourceInUse|Dataset \S+ is still in use
  service: ['(?-i:[bB]ackendError|[iI]nternalError\b(?![:(]))', tableUnavailable]
families:
  invalid-sql: [invalidQuery, ' at \[\d+:\d+\]']
