"""The part of BigQuery's REST API that dbt and dbt-rca call. Each row read costs a megabyte."""

import base64
import json
import re
import sys
import threading
from datetime import UTC, datetime, timedelta
from decimal import Context, Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from zetasql.wasi._pb2.zetasql.public import type_pb2

from stand_ins import journal
from stand_ins.googlesql import COMMENTS, Project, Refused

_LEGACY_NAMES = {"INT64": "INTEGER", "DOUBLE": "FLOAT", "BOOL": "BOOLEAN", "STRUCT": "RECORD"}
_LEAST_BILLED = 10 * 2**20
_SCALES = {"numeric_value": 9, "bignumeric_value": 38}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Anything else means that the statement is not BigQuery's SQL.
_ABOUT_THE_DATA = re.compile("Not found: |Unrecognized name|not found inside|Bad int64|by zero")

project, jobs, results, lock = Project(), {}, {}, threading.Lock()


def insert_job(job):
    settings, reference = job["configuration"], job["jobReference"]
    sql, cap = settings["query"]["query"], settings["query"].get("maximumBytesBilled")
    is_dry, is_endless = settings.get("dryRun"), "-- endless" in sql
    facts = {"tag": settings.get("labels", {}).get("tool"), "dry_run": is_dry, "cap": cap}
    is_a_query = not re.match("create|drop|insert|merge", COMMENTS.sub("", sql), re.I)
    try:
        read = project.read_by(sql).values() if is_a_query else ()
        price = sum(len(table.content.table_data.row) for table in read) * 10**6
        if cap and not is_dry and max(price, _LEAST_BILLED) > int(cap):
            raise Refused("Query exceeded limit for bytes billed.", 400, "bytesBilledLimitExceeded")
        found = project.run(sql) if is_a_query or not is_dry else None
    except Refused as error:
        is_broken = error.reason == "invalidQuery" and not _ABOUT_THE_DATA.search(str(error))
        journal.note(sql, [str(error)] * is_broken, **facts)
        raise
    journal.note(sql, **facts)
    statistics = {
        "totalBytesProcessed": str(price),
        "totalBytesBilled": str(max(price, _LEAST_BILLED)),
        "statementType": "SCRIPT",
        "schema": _schema(found),
    }
    job["jobReference"] = reference | {"location": "US"}
    job["statistics"] = {"query": statistics}
    job["status"] = {"state": "RUNNING" if is_endless and not is_dry else "DONE"}
    jobs[reference["jobId"]], results[reference["jobId"]] = job, found
    return job


def cancel(job_id):
    job = jobs[job_id]
    journal.note("", cancels=job["configuration"]["query"]["query"])
    job["status"] = {"state": "DONE", "errorResult": {"reason": "stopped", "message": "Cancelled"}}
    return {"job": job}


def rows_of(job_id, most):
    job, table = jobs[job_id], results[job_id]
    rows = table.content.table_data.row if table else []
    page = [{"f": [{"v": _plain(cell)} for cell in row.cell]} for row in rows[:most]]
    return {
        "jobReference": job["jobReference"],
        "jobComplete": job["status"]["state"] == "DONE",
        "schema": _schema(table),
        "totalRows": str(len(rows)),
    } | ({"rows": page} if page else {})


def answer(method, path, query, body):
    match method, path:
        case "POST", [_, "jobs"]:
            return insert_job(body)
        case "POST", [_, "jobs", job_id, "cancel"]:
            return cancel(job_id)
        case "GET", [_, "jobs", job_id]:
            return jobs[job_id]
        case "GET", [_, "queries", job_id]:
            return rows_of(job_id, int(query.get("maxResults", [10**6])[0]))
        case "GET", [owner, "datasets"]:
            named = ({"projectId": owner, "datasetId": name} for name in project.datasets)
            return {"datasets": [{"datasetReference": one} for one in named]}
        case "POST", [_, "datasets"]:
            project.datasets.add(body["datasetReference"]["datasetId"])
            return body
        case "GET", [owner, "datasets", dataset, "tables"]:
            names = [name for name in project.tables if name.startswith(f"{owner}.{dataset}.")]
            return {"tables": list(map(_resource, names))}
        case "GET", [_, "datasets", _, "routines"]:
            return {}
        case "DELETE", [owner, "datasets", dataset, "tables", name]:
            project.tables.pop(f"{owner}.{dataset}.{name}", None)
            return {}
        case _, [owner, "datasets", dataset, "tables", name]:
            table = project.table(f"{owner}.{dataset}.{name}")
            return _resource(f"{owner}.{dataset}.{name}") | {"schema": _schema(table)}
    raise Refused(f"Not found: {method} {path}", 404, "notFound")


def _resource(name):
    reference = dict(zip(("projectId", "datasetId", "tableId"), name.split("."), strict=True))
    return {"tableReference": reference, "type": "VIEW" if project.tables[name].view else "TABLE"}


def _schema(table):
    columns = enumerate(table.columns if table else ())
    return {"fields": [_field(one.name or f"f{at}_", one.type) for at, one in columns]}


def _field(name, kind):
    spelled = type_pb2.TypeKind.Name(kind.type_kind).removeprefix("TYPE_")
    if spelled == "ARRAY":
        return _field(name, kind.array_type.element_type) | {"mode": "REPEATED"}
    fields = [_field(one.field_name, one.field_type) for one in kind.struct_type.field]
    return {"name": name, "type": _LEGACY_NAMES.get(spelled, spelled), "fields": fields}


def _plain(cell):
    """As the API writes a value."""
    kind = cell.WhichOneof("value")
    value = kind and getattr(cell, kind)
    match kind:
        case None:
            return None
        case "array_value":
            return [{"v": _plain(one)} for one in value.element]
        case "struct_value":
            return {"f": [{"v": _plain(one)} for one in value.field]}
        case "numeric_value" | "bignumeric_value":
            digits = Decimal(int.from_bytes(value, "little", signed=True))
            return f"{digits.scaleb(-_SCALES[kind], Context(80)).normalize(Context(80)):f}"
        case "date_value":
            return str(_EPOCH.date() + timedelta(days=value))
        case "timestamp_value":
            return str(value.ToMicroseconds())
        case "datetime_value":
            packed = value.bit_field_datetime_seconds
            widths = ((26, 14), (22, 4), (17, 5), (12, 5), (6, 6), (0, 6))
            parts = (packed >> shift & (1 << bits) - 1 for shift, bits in widths)
            return datetime(*parts, value.nanos // 1000).isoformat()
        case "bytes_value":
            return base64.b64encode(value).decode()
    return str(value).lower() if kind == "bool_value" else str(value)


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "{}")
        try:
            with lock:
                path = url.path.removeprefix("/bigquery/v2/projects/").split("/")
                status, reply = 200, answer(self.command, path, parse_qs(url.query), body)
        except Refused as error:
            errors = [{"reason": error.reason, "message": str(error)}]
            status, reply = error.status, {"error": {"message": str(error), "errors": errors}}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
