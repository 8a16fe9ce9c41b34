"""Explains nodes that could not be built, and runs that did not run.

Errors are one event when missing tables share a schema (three, if it holds others), missing files
or forbidden tables share a folder or schema, outages share a cause, broken SQL shares a macro or a
line, or failed casts share a message and a view.

What proves an origin, by error. The probes plan a query with `where 1 = 0`, or read 20 values.

- A column that a source lost: the node ran in the last good run, no edit since explains it, and
  only one input could have had it. With no history this looks like a typo, so documented columns,
  tables built earlier, how the names differ and which file was saved last only make it likely.
- A column renamed in a parent: the node's SQL is accepted on the parent's earlier SQL.
- A mistyped column: the earlier SQL is accepted, or one of its own CTEs leaves the column out.
- A wrong type: the SQL is accepted with another type, and history shows which side changed.
- A missing relation or file: the engine names a source or seed.
- Syntax, an unknown function, Jinja: the engine or dbt points at the line, and the node neither ran
  like that before nor writes its SQL from query results.
- A contract: an edit changed that column or the contract, or the model's own columns differ.
- A hook: the error names something that only the hook has.

Where an edit and a source's change both fit, each is the other's alternative, unless the source is
known to have had the column or its type. Then it is the origin, and the edit the trigger.
"""

from dbt_rca.diagnose.errors.classify import Verdict, classify
from dbt_rca.diagnose.errors.explain import explain_errors

__all__ = ["Verdict", "classify", "explain_errors"]
