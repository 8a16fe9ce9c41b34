"""What makes two candidates the same fault, in any run and from any test."""

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.judge import Ground
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import incident_id

# Causes that are one fault, seen from different tests.
_FAMILIES = {
    "repeated": (Cause.REDELIVERED_BATCH, Cause.DUPLICATE_IN_SOURCE, Cause.DUPLICATE_LOOKUP_ROW),
    "absent": (Cause.MISSING_PARENT, Cause.LATE_DATA, Cause.MISSING_DATA),
    Cause.SCHEMA_CHANGE: (Cause.SCHEMA_CHANGE,),
}


def fault_id(found: Candidate, symptom: str) -> str:
    origin = found.origin
    if found.cause is Cause.UNKNOWN:
        return incident_id("check", symptom)
    if found.is_new_code:
        return incident_id("code", origin.file)
    if found.ground is Ground.EARLIER_STATE:
        return incident_id("code", origin.commit or origin.file)
    if family := family_of(found.cause):
        return incident_id(family, origin.node)
    if found.category is Category.DATA and origin.sql is None:
        return incident_id("values", origin.node, origin.column)
    # Filters in one model may lose a row between them, as the branches of a union do.
    loses_rows = found.cause in (Cause.ROWS_DROPPED, Cause.DATE_BOUNDARY)
    return incident_id("sql", origin.node, found.cause if loses_rows else origin.sql)


def family_of(cause: Cause) -> str | None:
    return next((family for family, causes in _FAMILIES.items() if cause in causes), None)
