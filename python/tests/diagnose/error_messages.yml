# Messages under the kind of error that each must be classified as.
unparsable-value:
  - '100999 (22000): the amount is odd'
  - the day is out of range
  - 'Invalid floating point operation: sqrt(-1)'
  - 'DML operation to table ORDERS failed on column NOTE with error: odd'
  - Mismatch between format character '-' and string character '/'
  - 'Floating point error in function: LN(-1)'
  - '[DELTA_EXCEED_CHAR_VARCHAR_LIMIT] note'
  - Multibyte character not supported for CHAR
  - A string literal cannot contain NUL (0x00) characters.
  - invalid literal for int() with base 10
  - the amount could not be converted
  - '''31.02.'' is not a valid date'
  - string is too long
malformed-file:
  - End of record reached while expected to parse column 4
  - 'Load failed: Delimiter not found'
  - 'Invalid Input Error: the Parquet footer is odd'
  - 'HIVE_CURSOR_ERROR: the row is odd'
  - the file is truncated
multiple-matches:
  - The statement tried to update the same row more than once
constraint:
  - Array cannot have a null element; error in writing field tags
  - '[DELTA_REPLACE_WHERE_MISMATCH] day'
  - the column does not allow nulls
table-out-of-sync:
  - Invalid schema update. Field total has changed type from INTEGER to FLOAT
  - '[DELTA_METADATA_MISMATCH] orders'
  - cannot drop columns from view
  - the number of columns does not match
write-conflict:
  - database "shop" is being accessed by other users
  - An error occurred (PreconditionFailed) when calling PutObject
  - the table is held by another session
schema-mismatch:
  - 'HIVE_INVALID_METADATA: odd'
login-expired:
  - '390111: Session no longer exists.'
login:
  - Could not deserialize key data. The data may be in an incorrect format
  - Password was not given but private key is encrypted
  - Unable to acquire impersonated credentials
  - 'google.auth.exceptions.RefreshError: odd'
  - An error occurred (UnrecognizedClientException) when calling StartQueryExecution
  - GSS initiate failed
  - incorrect password for the account
  - unable to authenticate
rate-limit:
  - 'TooManyRequestsException: wait'
  - the request was throttled
quota:
  - Max LOB size (16777216) exceeded
  - you have reached your daily limit
  - Request Entity Too Large
permission:
  - 'VPC Service Controls: Request is prohibited by organization''s policy'
  - AuthorizationPermissionMismatch
  - the role lacks the usage privilege
  - the role is not allowed to write here
certificate:
  - 'SSLError: odd'
memory:
  - not enough memory for the hash table
disk:
  - insufficient disk space
client-timeout:
  - timeout while waiting for the answer
unreachable:
  - 'Error during request to server: no answer after 5 tries'
  - '250003: Failed to execute request'
  - Error during request to server
  - 'ProxyError: tunnel'
  - the connection attempt failed
connection-lost:
  - IncompleteRead(10 bytes read)
  - the socket has been closed
interrupted:
  - the query was cancelled
missing-package:
  - 'Failed to read package: odd'
  - Found a dependency with the same name as the root project
  - pyarrow is not installed
  - DLL load failed
missing-variable:
  - environment variable HOST is missing
profile:
  - 'AnalysisException: Catalog namespace is not supported here'
  - 'AnalysisException: Unity Catalog is not enabled for this cluster'
  - '251001: Account must be specified'
  - Requested role 'LOADER' is not assigned to the executing user
  - Invalid dataset ID "shop-dev"
  - 'ENDPOINT_NOT_FOUND: warehouse 12ab'
  - no schema has been selected to create in
  - Unable to verify/create output bucket results
  - You must specify a region.
  - Profile loading failed for the following reason
  - warehouse LOADING was not found
setting:
  - '251007: The value is odd'
  - Incompatible table partitioning specification
  - '[CONFIG_NOT_AVAILABLE] spark.odd'
  - Only one DISTKEY may be given
  - Secret type 'odd' not found
  - Could not find previous run in 'prod' target directory
  - Secret env vars are allowed only in profiles.yml or packages.yml
  - Field "threads" of type int in Target has invalid value 'x'
  - missing required option path
  - a location must be specified
missing-column:
  - '[DELTA_MERGE_UNRESOLVED_EXPRESSION] id'
  - 'no such column: amont'
  - 'Binder Error: Could not find key "amount" in struct'
  - could not resolve column total
stale-view:
  - Materialized view mv_orders is unrefreshable as a column was renamed
missing-file:
  - ErrorCode:BlobNotFound
  - file orders.csv was not found
missing-relation:
  - shop:raw.events_* does not match any table.
  - An error occurred (EntityNotFoundException) when calling GetTable
  - object raw.orders could not be found
  - could not find table orders
already-exists:
  - '409 Already Exists: Dataset shop:marts'
  - index by_day already exists
dependent-objects:
  - Dataset shop:marts is still in use
  - 'SCHEMA_NOT_EMPTY: marts'
type-mismatch:
  - could not identify an equality operator for type json
  - argument 1 must be of type date
  - Operand type clash
missing-function:
  - 'no such function: nvl'
syntax:
  - 'Database Error: the query was empty'
  - no viable alternative at input 'from'
invalid-sql:
  - '001999 (22023): SQL compilation error: the lag is odd'
  - 'hook 2: cannot insert multiple commands into a prepared statement'
  - Actual statement count 3 did not match the desired statement count 1.
  - '[WRONG_NUM_ARGS] datediff'
  - failed to find conversion function from "unknown" to text
  - SELECT DISTINCT ON expressions must match initial ORDER BY expressions
  - there is no unique or exclusion constraint matching the ON CONFLICT specification
  - subquery uses ungrouped column "o.id" from outer query
  - 'Catalog Error: Existing object orders is of type View, trying to replace with type Table'
  - 'MISMATCHED_COLUMN_ALIASES: line 2:1'
  - 'MISSING_ORDER_BY: line 2:1'
  - the column is invalid in the GROUP BY clause
unsupported:
  - 'Error during request to server: BAD_REQUEST: this client is not supported'
  - 'AnalysisException: MERGE is only supported for Delta tables'
  - Creating schema on a shared database is prohibited
  - '[EXPECT_TABLE_NOT_VIEW] orders'
  - VACUUM cannot run inside a transaction block
  - 'Not an Iceberg table: raw.orders'
  - this connector does not support renames
undefined-name:
  - dbt could not find a macro with the name "grant_all" in any package
compilation:
  - maximum recursion depth exceeded
  - Node model.shop.a attempted to reference node model.shop.b, which is private
python:
  - '100357 (P0000): Python Interpreter Error: odd'
broken-freshness:
  - Expected a non-null value when querying field 'loaded_at' of table orders
service:
  - 'GENERIC_INTERNAL_ERROR: Failed communicating with server: the catalog'
  - Cluster 0601-ab is terminating
  - please try again later
engine-bug:
  - '{"exception_type":"FATAL","exception_message":"odd"}'
  - "error:  Assert\ncode: 1000"
  - invalid page in block 7 of relation base/1/2
  - Failure while replaying WAL file
  - Tried to commit transaction on connection "a", but it does not have one open!
  - an internal error took place
input-output:
  - '253003: While putting a file there was a fault'
  - 'Spectrum Scan Error: odd'
  - 'IO Error: odd'
tool-crash:
  - list index out of range
  - '''NoneType'' object is not subscriptable'
  - run() takes 2 positional arguments but 3 were given
