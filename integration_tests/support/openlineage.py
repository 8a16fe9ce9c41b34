"""What OpenLineage 2-0-2 and the two facets that we send demand of a run event."""

from datetime import datetime
from uuid import UUID

from jsonschema import Draft202012Validator, FormatChecker

SPEC = "https://openlineage.io/spec"
TEXT = {"type": "string"}
URI = {"type": "string", "pattern": r"^[a-z][a-z0-9+.-]*:\S+$"}

FORMATS = FormatChecker(formats=())
FORMATS.checks("uuid", ValueError)(lambda text: str(UUID(text)) == text)
FORMATS.checks("zoned time", ValueError)(lambda text: bool(datetime.fromisoformat(text).tzinfo))


def record(optional=None, **required):
    """Stricter than the spec, which allows further fields: a misspelled one would be lost."""
    return {
        "type": "object",
        "properties": required | (optional or {}),
        "required": list(required),
        "additionalProperties": False,
    }


def many(item):
    return {"type": "array", "items": item}


def facet(kind, release, optional=None, **required):
    address = {"const": f"{SPEC}/facets/{release}/{kind}.json#/$defs/{kind}"}
    return record(optional, _producer=URI, _schemaURL=address, **required)


ASSERTION = record(
    {"severity": {"enum": ["error", "warn"]}, "name": TEXT, "column": TEXT, "actual": TEXT},
    assertion=TEXT,
    success={"type": "boolean"},
)
ASSERTIONS = facet("DataQualityAssertionsDatasetFacet", "1-1-0", assertions=many(ASSERTION))
ENGINE = facet("ProcessingEngineRunFacet", "1-1-1", {"name": TEXT}, version=TEXT)
NAMED = {"namespace": TEXT, "name": TEXT}
EVENT = record(
    eventType={"enum": ["START", "COMPLETE", "FAIL"]},
    eventTime={"type": "string", "format": "zoned time"},
    producer=URI,
    schemaURL={"const": f"{SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent"},
    run=record(runId={"type": "string", "format": "uuid"}, facets=record(processing_engine=ENGINE)),
    job=record(**NAMED),
    inputs=many(record({"inputFacets": record(dataQualityAssertions=ASSERTIONS)}, **NAMED)),
    outputs=many(record(**NAMED)),
)


def problems_of(event):
    errors = Draft202012Validator(EVENT, format_checker=FORMATS).iter_errors(event)
    return [f"{error.json_path}: {error.message}" for error in errors]
