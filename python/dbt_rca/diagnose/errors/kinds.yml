# Every kind of error that the files under rules/ can recognise.
#
# When a message fits several kinds equally well, the first one here wins. Kinds whose messages
# quote row values come first, since a value can read like any other error.
#
#   summary  completes "orders failed: ..."
#   check    what to look at first
#   suffices whether that is all there is to do, so that the category's first check is left out
#   shared   which failures of this kind are one fault: those of one `node` (the default),
#            those with the same `message`, or all in the `run`

cast-of-infinity:
  cause: division-by-zero
  category: data
  summary: a result is infinite or not a number, as when a divisor is zero
  check: Find the rows with a zero divisor. If zero is valid, divide by nullif(divisor, 0).
unparsable-value:
  cause: unparsable-value
  category: data
  summary: a value cannot be converted to the type that it needs
  check: Find the rows that hold the value, then correct them at the source or cast safely.
malformed-file:
  cause: unparsable-value
  category: data
  shared: message
  summary: an input file is malformed
  check: Check the file's delimiter, quotes and any line in the error. Correct it or have it resent.
division-by-zero:
  cause: division-by-zero
  category: data
  summary: a divisor is zero
  check: Find the rows with a zero divisor. If zero is valid, divide by nullif(divisor, 0).
multiple-matches:
  cause: duplicate-in-source
  category: data
  summary: several input rows match the same row of the table
  check: Look for repeated unique_key values, both in the input and in the table itself.
several-rows:
  cause: duplicate-in-source
  category: data
  summary: a subquery that must give one row gave several
  check: Look for repeated keys in what the subquery reads.
catalog-race:
  cause: concurrent-write
  category: concurrency
  transient: true
  summary: another session changed the same table or schema at the same time
  check: Look for a second run on the same target, and keep the two from overlapping.
constraint:
  cause: constraint-violation
  category: data
  summary: a row breaks a constraint of the table
  check: Run the model's select and look for rows that break the constraint in the error.
failing-rows:
  cause: unknown
  category: data
  summary: it found rows that break its rule
  check: Run the test's compiled SQL to see the rows.
contract:
  cause: contract-violation
  category: logic
  summary: its columns do not match its contract
  check: Make the model's columns and the contract agree. A breaking change needs a new version.
unit-test:
  cause: unit-test-failure
  category: logic
  summary: the model's output differs from what the test expects
  check: Correct the model, or the expected rows if the new output is intended.
table-out-of-sync:
  cause: schema-change
  category: data
  summary: its columns no longer match those of the table that it adds to
  check: Alter the table to match, or set on_schema_change. A full refresh loses its history.

temp-table-exists:
  cause: leftover-temp-table
  category: concurrency
  summary: its temporary table is already there
  check: Make sure that no other run is building the node, then drop the temporary table.
temp-table-gone:
  cause: concurrent-write
  category: concurrency
  transient: true
  summary: its temporary table disappeared
  check: Look for a second run of the same node, and keep the two from overlapping.
commit-unknown:
  cause: service-fault
  category: infrastructure
  transient: true
  outcome_unknown: true
  summary: the engine cannot tell whether the commit went through
  check: Look at the table's latest snapshots or rows before building it again.
commit-failed:
  cause: concurrent-write
  category: concurrency
  transient: true
  outcome_unknown: true
  summary: its commit failed, which most often means that another writer came first
  check: Look at the table's latest snapshots, since the commit may still have gone through.
file-locked:
  cause: concurrent-write
  category: concurrency
  transient: true
  shared: run
  summary: another process holds the database file
  check: Close the other program or wait for the other run, then run again.
write-conflict:
  cause: concurrent-write
  category: concurrency
  transient: true
  summary: it conflicted with another transaction
  check: Find what else wrote to or locked its tables at that time, and keep them apart.

# Airflow and Spark. These come before `login-expired`, since their messages wrap vaguer ones.
xcom-too-large:
  cause: oversized-xcom
  category: logic
  summary: it passed on a value that is too large for an XCom
  check: Write the data to storage, and pass only its path.
not-serializable:
  cause: serialization-error
  category: logic
  summary: a value cannot be serialized for another process
  check: Create the object that the error names inside the task, and pass only plain data.
sensor-timeout:
  cause: sensor-timeout
  category: dependency
  transient: true
  summary: a sensor timed out before what it waits for arrived
  check: Find out why what the sensor waits for is late, and that it asks for the right thing.
upstream-failed:
  cause: upstream-failed
  category: dependency
  summary: a task or a DAG that it waits for failed
  check: Diagnose the run that the error names.
missing-upstream:
  cause: missing-dependency
  category: dependency
  shared: message
  summary: a DAG, a task or a result that it refers to does not exist
  check: Check the name in the error, and that its DAG is deployed and loads.
dag-import:
  cause: dag-import-error
  category: logic
  summary: a DAG file takes too long to load
  check: Move slow calls and imports from the top level of the file into its tasks.
invalid-dag:
  cause: dag-import-error
  category: logic
  summary: a DAG is not defined correctly
  check: Correct the DAG's tasks, arguments or schedule as the error says.
missing-connection:
  cause: bad-configuration
  category: configuration
  shared: message
  summary: an Airflow connection, variable or pool is not defined
  check: Create what the error names in this environment, or correct its name.
task-timeout:
  cause: timeout
  category: infrastructure
  outcome_unknown: true
  summary: the task was stopped at its time limit
  check: Compare its duration and its input with earlier runs, before raising the limit.
task-killed:
  cause: out-of-resources
  category: infrastructure
  outcome_unknown: true
  summary: its process was killed, which most often means that it ran out of memory
  check: Look for an out-of-memory kill on the machine, then process less at a time or add memory.
driver-memory:
  cause: out-of-resources
  category: infrastructure
  summary: too much data was brought to Spark's driver
  check: Write the result instead of collecting or broadcasting it, or raise the driver's limits.
fetch-failed:
  cause: worker-lost
  category: infrastructure
  transient: true
  shared: run
  summary: shuffle data could not be fetched from another executor
  check: Find why the executor that held the data was lost or stalled, most often for memory.
worker-lost:
  cause: worker-lost
  category: infrastructure
  transient: true
  outcome_unknown: true
  shared: run
  summary: a worker or an executor died or stopped answering
  check: Read its exit code and its machine's events, for a memory kill or an eviction.
no-capacity:
  cause: out-of-resources
  category: infrastructure
  transient: true
  shared: run
  summary: no worker took up the work
  check: Check that workers are running, and have room for what the job asks for.
file-changed:
  cause: concurrent-write
  category: concurrency
  transient: true
  summary: its input files were replaced while it read them
  check: Find what rewrote the table at that time, then run REFRESH TABLE and try again.
schema-mismatch:
  cause: schema-change
  category: data
  shared: message
  summary: the data does not have the schema that is expected of it
  check: Compare the schema of the newest files with the table's, then cast or rewrite them.
code-error:
  cause: code-error
  category: logic
  summary: its code raised an exception
  check: Correct the code at the innermost frame of the trace that is yours.

login-expired:
  cause: access-denied
  category: configuration
  transient: true
  shared: run
  summary: the login expired
  check: Log in again. If it expired during the run, lengthen its life or keep the session alive.
login:
  cause: access-denied
  category: configuration
  shared: run
  summary: the warehouse rejected the login
  check: Check the profile's user and credentials with `dbt debug`.
rate-limit:
  cause: out-of-resources
  category: infrastructure
  transient: true
  shared: run
  summary: the warehouse is taking no more connections or requests for now
  check: Use fewer threads, or run when the warehouse is less busy.
quota:
  cause: out-of-resources
  category: infrastructure
  shared: message
  summary: it went past a quota or a limit
  check: Raise the limit or do less work. The same statement will hit it again.
missing-or-hidden:
  cause: missing-relation
  category: dependency
  shared: message
  summary: a relation does not exist, or this role may not see it
  check: Check that the relation exists, and that the profile's role is granted access to it.
permission:
  cause: access-denied
  category: configuration
  shared: message
  summary: the warehouse denied access
  check: Grant the profile's role the privilege that the error names.
certificate:
  cause: bad-configuration
  category: configuration
  shared: run
  summary: the secure connection could not be set up
  check: Check the profile's TLS settings and the certificates that this machine trusts.
memory:
  cause: out-of-resources
  category: infrastructure
  shared: message
  summary: the warehouse ran out of memory
  check: Look for a join that multiplies rows or an input that grew, before adding memory.
disk:
  cause: out-of-resources
  category: infrastructure
  shared: run
  summary: the disk is full
  check: Free some space, and look for a join that multiplies rows.
client-timeout:
  cause: timeout
  category: infrastructure
  transient: true
  outcome_unknown: true
  shared: message
  summary: dbt stopped waiting for the warehouse
  check: See in the warehouse's query history whether the statement finished, before a rerun.
statement-timeout:
  cause: timeout
  category: infrastructure
  shared: message
  summary: the warehouse stopped it at its time limit
  check: Compare its input and its plan with an earlier run, before raising the limit.
unreachable:
  cause: connection-failed
  category: infrastructure
  transient: true
  shared: run
  summary: the server cannot be reached
  check: Check that the server is up, and the profile's host and port with `dbt debug`.
connection-lost:
  cause: connection-failed
  category: infrastructure
  transient: true
  outcome_unknown: true
  shared: run
  summary: the connection was lost
  check: Check the server's log for a restart, and whether the last statement committed.
interrupted:
  cause: interrupted
  category: infrastructure
  transient: true
  outcome_unknown: true
  shared: run
  summary: it was stopped before it finished
  check: Find what stopped it, and check tables that were being written before a rerun.

missing-package:
  cause: missing-dependency
  category: dependency
  shared: message
  summary: a package, library or extension is missing or of the wrong version
  check: Run `dbt deps`, and install what the error names.
missing-node:
  cause: missing-dependency
  category: dependency
  summary: it refers to a node that does not exist or is disabled
  check: Correct the name in ref() or source(), or enable the node.
missing-variable:
  cause: bad-configuration
  category: configuration
  shared: message
  summary: a var or an environment variable is not set
  check: Set the variable that the error names, or give it a default.
profile:
  cause: bad-configuration
  category: configuration
  shared: run
  summary: the profile does not describe a usable target
  check: Check profiles.yml, --profile and --target with `dbt debug`.
  suffices: true
setting:
  cause: bad-configuration
  category: configuration
  shared: message
  summary: a setting or an argument is not valid
  check: Correct the setting or argument that the error names.
  suffices: true
no-results:
  cause: no-results
  category: configuration
  shared: run
  summary: there are no results of a build to explain
  check: Run `dbt-rca build`, or point --target-path at the results of a build.
  suffices: true

missing-column:
  cause: sql-error
  category: logic
  shared: message
  summary: it reads a column that does not exist
  check: Compare the column's name with those of the relation that it is read from.
stale-view:
  cause: schema-change
  category: dependency
  shared: message
  summary: a view no longer matches the columns of what it reads
  check: Find what changed beneath the view, then build the view again.
missing-file:
  cause: missing-relation
  category: dependency
  shared: message
  summary: a file that it reads does not exist
  check: Check that the file was delivered, and the path that it is read from.
missing-relation:
  cause: missing-relation
  category: dependency
  shared: message
  summary: a relation that it reads does not exist
  check: Check that the relation was loaded or built in this target, and how its name is spelled.
already-exists:
  cause: concurrent-write
  category: concurrency
  summary: something that it creates is already there
  check: Look for a second run, or for two nodes that are built under the same name.
dependent-objects:
  cause: missing-dependency
  category: dependency
  summary: other objects depend on the relation that it replaces
  check: Drop or rebuild the dependent views that the error names.
type-mismatch:
  cause: sql-error
  category: logic
  summary: the engine has no such operation for the types that it uses
  check: Check the function's name, and the types of the columns that it is given.
missing-function:
  cause: sql-error
  category: logic
  shared: message
  summary: it calls a function or uses a type that the engine does not have
  check: Correct the name, or use this engine's equivalent.
syntax:
  cause: sql-error
  category: logic
  summary: its SQL has a syntax error
  check: Correct the SQL at, or just before, the place that the error names.
invalid-sql:
  cause: sql-error
  category: logic
  summary: the engine rejected its SQL
  check: Correct the SQL at the place that the error names.
unsupported:
  cause: bad-configuration
  category: configuration
  shared: message
  summary: the engine or the table's format does not support the statement
  check: Choose a materialization, strategy or table format that supports it.
undefined-name:
  cause: compilation-error
  category: logic
  shared: message
  summary: its Jinja uses a macro or a variable that is not defined
  check: Correct the name, or run `dbt deps` if it comes from a package.
compilation:
  cause: compilation-error
  category: logic
  summary: it does not compile
  check: Correct the file at the place that the error names.
python:
  cause: sql-error
  category: logic
  summary: its Python code raised an exception
  check: Read the last lines of the traceback, and correct the code that they name.
broken-freshness:
  cause: broken-check
  category: configuration
  summary: its loaded_at_field is missing or is not a timestamp
  check: Set loaded_at_field to a timestamp column, or cast it to one.
service:
  cause: service-fault
  category: infrastructure
  transient: true
  outcome_unknown: true
  shared: run
  summary: the warehouse, or a service that it needs, failed
  check: Check the service's status and logs, and whether the statement committed.
engine-bug:
  cause: service-fault
  category: infrastructure
  shared: message
  summary: the engine hit an internal error or damaged storage
  check: Read the engine's own log, and look the error up in its issue tracker.
input-output:
  cause: service-fault
  category: infrastructure
  shared: message
  summary: reading or writing failed, on a disk or over the network
  check: Check the storage or the host that the error names, and whether a retry succeeds.
tool-crash:
  cause: missing-dependency
  category: dependency
  shared: message
  summary: dbt or its adapter crashed, as happens when their versions do not fit together
  check: Compare the versions of dbt, the adapter and the packages with those of a good run.
unknown:
  cause: unknown
  category: unknown
  shared: message
  summary: its error is not one that dbt-rca recognises
  check: Read the whole error in dbt's log, and run the node's compiled SQL by hand.
