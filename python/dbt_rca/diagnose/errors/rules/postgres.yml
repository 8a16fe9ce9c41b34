# Postgres, whose wording Redshift and DuckDB largely share. dbt passes on no SQLSTATE for it.
messages:
  unparsable-value:
    - invalid input (syntax|value) for|invalid value ".*" for "|malformed (array|record) literal
    - (integer|bigint|smallint|value|timestamp|date|interval) out of range|out of range for type
    - numeric field overflow|value too long for type|invalid byte sequence for encoding
    - cannot take (logarithm|square root) of|unsupported Unicode escape|time zone ".*" not recog
    - cannot (extract elements from|cast jsonb \w+ to)|cannot call \w+ on a
  malformed-file: [extra data after last expected column, missing data for column]
  multiple-matches: [command cannot affect row a second time]
  several-rows: [more than one row returned by a subquery]
  catalog-race:
    - unique constraint "pg_\w+_index"|tuple concurrently (updated|deleted)
    - could not open relation with OID|cache lookup failed for
  constraint:
    - null value in column "(?P<column>[^"]+)".* violates not-null
    - violates (unique|foreign key|check|exclusion) constraint|could not create unique index
    - no partition of relation .* found for row|contains null values
  table-out-of-sync:
    - column "(?P<column>[^"]+)" is of type .* but expression is of type
    - column "(?P<column>[^"]+)" of relation "[^"]+" does not exist
  write-conflict:
    - could not serialize access|could not obtain lock|due to lock timeout|conflict with recovery
  login: [no pg_hba\.conf entry, no password supplied, 'FATAL:\s+role ".*" (does not exist|is not)']
  rate-limit: [remaining connection slots are reserved]
  quota:
    - exceeds temp_file_limit|stack depth limit|out of shared memory|(row|index row) .*too big
    - (target lists|tables) can have at most|index row (size|requires)
  permission:
    - must be (owner|superuser|member) of|in a read-only transaction
    - permission denied for (table|relation|(materialized )?view) (?P<relation>\S+)
  certificate: [server does not support SSL, root certificate file]
  memory: [could not resize shared memory segment, invalid memory alloc request]
  statement-timeout: [due to statement timeout]
  unreachable:
    - could not (connect to server|translate host name)|timeout expired
    - database system is (starting up|shutting down|in recovery mode|not yet accepting)
  connection-lost:
    - server closed the connection|SSL SYSCALL error|SSL connection has been closed
    - terminating connection|(connection|cursor) already closed|could not (receive|send) data
  interrupted: [due to user request]
  missing-package: [could not open extension control file, extension ".*" is not available]
  profile: ['FATAL:\s+database ".*" does not exist']
  setting:
    - unrecognized configuration parameter|(role|user|group) ".*" does not exist
    - cross-database references|is longer than \d+ characters
  missing-column:
    - column "?(?P<column>[^"\n]+?)"? does not exist
    - column "(?P<column>[^"]+)" specified in USING clause does not exist
  missing-relation:
    - (relation|table) "(?P<relation>[^"]+)" does not exist
    - schema "(?P<relation>(?P<schema>[^"]+))" does not exist
  dependent-objects: [because other objects depend on it, used by a view or rule]
  type-mismatch:
    - operator does not exist|types .* cannot be matched|cannot cast type|must be type boolean
    # The same words report an unknown function, so only a look at the columns can tell.
    - function (?P<name>[\w.]+)\(.*\) (does not exist|is not unique)
  missing-function: ['type "(?P<name>[^"]+)" does not exist']
  syntax:
    - syntax error at or near "(?P<name>[^"]+)"
    - unterminated (quoted|dollar|/\* comment)|zero-length delimited identifier
    - can't execute an empty query|\bquery was empty
  invalid-sql:
    - column (reference )?"(?P<name>[^"]+)" (is ambiguous|must appear in|specified more than once)
    - (missing|invalid reference to) FROM-clause entry for table "(?P<name>[^"]+)"
    - must have the same number of columns|(aggregate|window) functions? (are not allowed|calls)
    - is not in select list|must have an alias|has more (expressions|target columns) than
    - must appear in select list|subquery (must return only one column|has too many columns)
    - multiple commands into a prepared statement
codes:
  unreachable: [connection to server .* failed]
hints:
  unparsable-value:
    - has no equivalent in encoding|cannot contain NUL|invalid (Unicode|hexadecimal)
  table-out-of-sync:
    - cannot (drop columns from|change (name|data type) of) view
  write-conflict:
    - is being (accessed by other users|used by active queries)|snapshot too old
  profile:
    - no schema has been selected|invalid (dsn|sslmode|connection option)|invalid port number
  type-mismatch:
    - could not (identify an? \w+ operator|determine (\w+ ){1,2}type)|cannot be cast automatically
  invalid-sql:
    - must match initial ORDER BY|requires an OVER clause|specified more than once
    - recursive reference to query|invalid regular expression|no unique or exclusion constraint
    - uses ungrouped column|FULL JOIN is only supported|must be marked IMMUTABLE
  unsupported:
    - cannot (run|be executed) (inside|within) a (transaction|multi)|" is not an? (table|view|mat)
  engine-bug:
    - invalid page (header )?in block|could not (read|write) block|missing chunk number
