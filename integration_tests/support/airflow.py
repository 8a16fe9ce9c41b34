"""A loopback server that gives the answers of a real Airflow, as they were recorded.

Under integration_tests/airflow/live it passes each new request on to the running Airflow instead.
"""

import base64
import json
import os
import re
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import inf
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx

from dbt_rca.domain.flags import Flags
from dbt_rca.workflows.airflow import diagnose_dag
from dbt_rca.workflows.workspace import Workspace

RECORDINGS = Path(__file__).parents[1] / "airflow" / "recordings"
LIVE_URL = os.environ.get("AIRFLOW_LIVE_URL")
MAJORS = [int(os.environ["AIRFLOW_LIVE_MAJOR"])] if LIVE_URL else [3, 2]
USER, PASSWORD, TOKEN = "admin", "admin-pw", "the-recorded-token"

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
_FOLDERS = re.compile(r"(?<![\w.:/])/(?!api/)(?:[\w.-]+/)+?(?=(?:dags|logs|lib/python3)\b)")
_TEMPORARY = re.compile(r"/tmp/tmp\w+")
_BULKY = {
    *("dag_version", "dag_versions", "class_ref", "file_token", "params", "template_fields"),
    *("executor_config", "extra_links", "unixname", "ui_color", "ui_fgcolor"),
}


def diagnose(dag_id, **options):
    return diagnose_dag(Workspace.open(Flags(), need_project=False), dag_id, **options)


def by_task(report):
    return {incident.symptoms[0].rpartition(".")[2]: incident for incident in report.incidents}


class Recording:
    """Its times move with the clock, so that what had just happened then has just happened."""

    def __init__(self, major):
        self._path = RECORDINGS / f"airflow{major}.jsonl"
        self._answers = {}
        if not LIVE_URL:
            head, *answers = map(json.loads, self._path.read_text(encoding="utf-8").splitlines())
            self._made = datetime.fromisoformat(head["recorded_at"])
            self._age = _now() - self._made
            self._answers = {each["request"]: each for each in answers}

    def answer(self, request, content):
        key = _key(request, content)
        if LIVE_URL:
            if key not in self._answers:
                self._answers[key] = _passed_on(key, request, content)
            return self._answers[key]["status"], self._answers[key]["body"]
        answer = self._answers[key]
        return answer["status"], json.loads(_TIME.sub(self._moved, json.dumps(answer["body"])))

    def save(self):
        lines = [
            {"recorded_at": _now().isoformat()},
            *map(self._answers.get, sorted(self._answers)),
        ]
        text = "".join(json.dumps(_slim(line), separators=(",", ":")) + "\n" for line in lines)
        text = _TEMPORARY.sub("/opt/airflow/task.cfg", _FOLDERS.sub("/opt/airflow/", text))
        self._path.write_text(text, encoding="utf-8")

    def _moved(self, found):
        time = datetime.fromisoformat(found[0])
        is_recent = abs(time - self._made) < timedelta(days=1)
        return (time + self._age).isoformat() if is_recent else found[0]


class Airflow(ThreadingHTTPServer):
    """`requests` lists what was asked. `change`, `refuse` and `edit` alter the answers."""

    def __init__(self, major, recording):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.major, self.url = major, f"http://127.0.0.1:{self.server_port}"
        self.requests, self._recording = [], recording
        self._changes, self._refusals, self.issued_token = [], {}, None
        self._edits, self.version = {}, None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def change(self, where, **fields):
        """Sets fields of every object that has the values in `where`."""
        self._changes.append((where, fields))

    def refuse(self, part, status, times=inf):
        self._refusals[part] = [status, times]

    def edit(self, part, edited):
        """Passes each answer whose address has `part` through `edited(body)`."""
        self._edits[part] = edited

    def answer(self, request, content):
        self.requests.append(f"{request.command} {unquote(request.path)}")
        for part, refusal in self._refusals.items():
            if part in request.path and refusal[1]:
                refusal[1] -= 1
                return refusal[0], {}
        if "/logs/" in request.path and request.headers["Accept"] != self._log_type():
            return 406, {}
        status, body = self._recording.answer(request, content)
        for part, edited in self._edits.items():
            body = edited(body) if part in request.path else body
        if self.version and request.path.endswith("/version"):
            body = {"version": self.version}
        if "access_token" in body:
            self.issued_token = body["access_token"]
        return status, json.loads(json.dumps(body), object_hook=self._changed)

    def _log_type(self):
        is_plain = self.major == 2 or self.version in ("3.0.0", "3.0.1")
        return "text/plain" if is_plain else "application/x-ndjson"

    def _changed(self, entry):
        for where, fields in self._changes:
            if all(entry.get(name) == value for name, value in where.items()):
                entry |= fields
        return entry


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body = self.server.answer(self, content)
        self.send_response(status)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


def _passed_on(key, request, content):
    names = ("Accept", "Authorization", "Content-Type")
    headers = {name: request.headers[name] for name in names if name in request.headers}
    with httpx.Client(base_url=LIVE_URL, timeout=300, trust_env=False) as live:
        got = live.request(request.command, request.path, headers=headers, content=content)
    is_json = re.search("[/+]json", got.headers.get("Content-Type", ""))
    return {"request": key, "status": got.status_code, "body": got.json() if is_json else got.text}


def _key(request, content):
    """A request without what depends on the clock, and with whether it had valid credentials."""
    url = urlsplit(request.path)
    query = [f"{name}={it}" for name, it in parse_qsl(url.query) if name != "start_date_gte"]
    given = request.headers.get("Authorization", "")
    is_known = (
        given.startswith(("Bearer eyJ", f"Bearer {TOKEN}"))
        or given == "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        or f'"{PASSWORD}"'.encode() in content
    )
    who = USER if is_known else "stranger"
    return f"{who} {request.command} {unquote(url.path)}?{'&'.join(sorted(query))}"


def _slim(value):
    if isinstance(value, dict):
        return {
            name: TOKEN if name == "access_token" else _slim(item)
            for name, item in value.items()
            if name not in _BULKY
        }
    return list(map(_slim, value)) if isinstance(value, list) else value


def _now():
    return datetime.now(UTC).replace(tzinfo=None, microsecond=0)
