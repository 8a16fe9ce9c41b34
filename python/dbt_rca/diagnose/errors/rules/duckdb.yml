messages:
  unparsable-value:
    - Conversion Error:(?! Unimplemented type)|Out of Range Error|could not (parse|convert) string
    - Malformed JSON at byte \d+ of input|invalid unicode
  # DuckDB divides by zero without complaint, and fails only when it casts the result.
  cast-of-infinity: ['Conversion Error:.* value -?(inf|nan)\b']
  malformed-file:
    - CSV Error on Line|Error when sniffing file|Malformed JSON in file|JSON transform error
    - No magic bytes found|too small to be a Parquet file|schema mismatch (in glob|between globbed)
  catalog-race: [Catalog write-write conflict]
  constraint:
    - 'NOT NULL constraint failed: (?P<column>[\w.]+)'
    - 'Constraint Error:'
  table-out-of-sync: ['has \d+ columns but \d+ values were supplied']
  file-locked: [Could not set lock on file, being used by another process, File is already open in]
  write-conflict: ['Conflict on (tuple|update)', 'Transaction conflict']
  permission: [attached in read-only mode, 'Permission Error:']
  missing-package:
    - Failed to (download|install) extension|Extension ".*" (not found|could not be loaded)
    - but it exists in the \w+ extension|Missing Extension Error|Extension Autoloading Error
  profile:
    - Cannot open (file|database) ".*\.(duck)?db"|not a valid DuckDB database
    - database file with (version number|a different configuration)|Catalog "\w+" does not exist
  missing-column:
    - Could not find key "(?P<column>[^"]+)" in struct
    - Referenced column "?(?P<column>[^"\n]+?)"? (was )?not found
    - (Table|Values list) "[^"]+" does not have a column (named|with name) "(?P<column>[^"]+)"
    - Column "(?P<column>[^"]+)" (in \w+ list not found|referenced that exists in the SELECT)
  stale-view: [Contents of view were altered]
  missing-file: ['No files found that match the pattern "(?P<relation>[^"]+)"']
  missing-relation:
    - Table with name "?(?P<relation>[^"\n]+?)"? does not exist( because schema "(?P<schema>[^"]+)")?
    - Schema with name "?(?P<relation>(?P<schema>[^"\n]+?))"? does not exist
  dependent-objects: ['Dependency Error:']
  type-mismatch:
    - No function matches the given name and argument types '(?P<name>\w+)?
    - Cannot (compare|mix) values of type|Could not choose a best candidate function
    - Unimplemented type for cast|Mismatch Type Error
  missing-function: ['(Function|Type) with name "?(?P<name>\w+)"? does not exist']
  invalid-sql:
    - Ambiguous reference to column name "(?P<name>[^"]+)"
    - Referenced table "(?P<name>[^"]+)" not found
codes:
  syntax: ['Parser Error:']
  invalid-sql: ['Binder Error:']
  unsupported: ['Not implemented Error:']
  interrupted: ['INTERRUPT Error:']
  engine-bug:
    - '(?-i:INTERNAL|FATAL) Error:|"exception_type": ?"(INTERNAL|FATAL)"'
    - database has been invalidated|Corrupt database file
hints:
  malformed-file:
    - Invalid Input Error:.{0,200}(CSV|JSON|Parquet|file)|Expected \d+ (values|columns) per row
  setting:
    - Secret (type|provider) \S+ not found
  invalid-sql:
    - 'Catalog Error: Existing object|Parameter Not (Resolved|Allowed)'
  engine-bug:
    - Serialization Error. Failed to deserialize|Failure while replaying WAL
