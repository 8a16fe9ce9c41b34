messages:
  unparsable-value:
    - (Numeric value|Boolean value|Date|Time|Timestamp) '.*' is (not recognized|out of range)
    - Can't parse '.*' as|is too long and would be truncated|Error parsing JSON
    - Failed to cast variant value|out of representable range|Invalid UTF8 detected
    - Invalid floating point operation
  malformed-file:
    - Number of columns in file .* does not match
    - instead of field delimiter
    - instead of record delimiter|End of record reached while|Field delimiter .{1,9} found while
  multiple-matches: [Duplicate row detected during DML action]
  several-rows: [Single-row subquery returns more than one row]
  constraint: [NULL result in a non-nullable column]
  table-out-of-sync:
    - Expression type does not match column data type|cannot change column .* from type
  write-conflict: [number of waiters for this lock, has locked table]
  login-expired:
    - Session no longer exists|New login required
  login:
    - Incorrect username or password|JWT token is invalid|User (temporarily locked|access disabled)
    - (Multi-factor|MFA) authentication is required|is not allowed to access Snowflake
    - Invalid OAuth access token|SAML response is invalid|Could not deserialize key data
    - Password was (not )?given but private key|Bad decrypt|differs from the user currently logged
  quota:
    - has exceeded its quota
    - free trial has ended
    - Max LOB size|maximum number of expressions in a list|Recursive Join ran out
  missing-or-hidden:
    - (Object|Table|View) '(?P<relation>[^']+)' does not exist or not authorized
    - (Schema|Database) '(?P<relation>(?P<schema>[^']+))' does not exist or not authorized
    - Object does not exist, or operation cannot be performed
  statement-timeout: [reached its statement or warehouse timeout]
  interrupted: [SQL execution canceled]
  profile:
    - No active warehouse selected|does not have a current (database|schema)
    - Role '.*' specified in the connect string|Verify the account name is correct
    - (Account|User) must be specified|(User|Password) is empty|No default warehouse
    - Requested (role|warehouse|database) .{1,99} (is not|does not)|404 Not Found. post \S+login
  missing-column: ['invalid identifier ''(?P<column>[^'']+)''']
  stale-view: ['View definition for ''(?P<relation>[^'']+)'' declared \d+ column']
  missing-file: [Remote file .* was not found]
  type-mismatch: [Invalid argument types for function, Can ?not convert parameter]
  missing-function: ['Unknown (user-defined )?(table )?functions? (?P<name>[\w.]+)']
  syntax: ['syntax error line .* unexpected ''(?P<name>[^'']+)''']
  invalid-sql:
    - (ambiguous|duplicate) column name '(?P<name>[^']+)'
    - is not a valid group by expression|Unsupported subquery type
    - Actual statement count \d+ did not match
  unsupported:
    - Unsupported feature '|Change tracking is not (supported|enabled)|on a shared database
  service: [SQL execution internal error, 'Processing aborted due to error \d+']
families:
  unparsable-value:
    - DML operation .{1,200} failed on column
  unreachable:
    - '\b25000[35]\b.{0,12}Failed to|\b2540[01]\d:'
  setting:
    - '\b2510[01]\d:'
  invalid-sql: [SQL compilation error]
  input-output:
    - '\b25300[23]: |\b252010:'
codes:
  python:
    - Python Interpreter Error
