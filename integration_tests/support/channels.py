"""Loopback stand-ins for Slack, Teams, GitHub and a webhook, and a real SMTP server.

Each refuses what the service's documentation says that it refuses.
"""

import email
import email.policy
import json
import re
import socket
import threading
import time
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from aiosmtpd.controller import Controller

HANG = "hang"
TOKEN = "T0KEN-that-must-not-leak"


class Service:
    """`faults` are the answers to the next requests.

    Each is a status, (status, Retry-After), (status, headers, text) or HANG.
    """

    def __init__(self):
        self.accepted = []
        self.faults = []
        self.requests = 0
        self.too_early = 0
        self._closed_until = 0
        self._stopping = threading.Event()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/hooks/{TOKEN}"
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request, raw):
        self.requests += 1
        if time.monotonic() < self._closed_until:
            self.too_early += 1
            return 429, {"Retry-After": "1"}, "rate_limited"
        if not self.faults:
            return self.serve(request, raw)
        fault = self.faults.pop(0)
        if fault == HANG:
            self._stopping.wait()
            return None
        if isinstance(fault, tuple) and len(fault) == 3:
            return fault
        status, wait = fault if isinstance(fault, tuple) else (fault, None)
        if wait is None:
            return status, {}, f"failed at {request.path}"
        self._closed_until = time.monotonic() + wait
        return status, {"Retry-After": str(wait)}, "rate_limited"

    def serve(self, request, raw):
        body = json.loads(raw)
        assert request.headers["Content-Type"] == "application/json"
        status = self.status_for(body, len(raw))
        if status < 300:
            self.accepted.append(body)
        return self.reply(status)

    def reply(self, status):
        return status, {}, ""

    @property
    def texts(self):
        """What a reader sees of each message."""
        return ["\n".join(strings(body)) for body in self.accepted]


class Webhook(Service):
    def status_for(self, body, size):
        return 413 if size > 1024 * 1024 else 200


class Slack(Service):
    def reply(self, status):
        return status, {}, "ok" if status == 200 else "invalid_blocks"

    def status_for(self, body, size):
        blocks = body.get("blocks", [])
        limits = {"section": 3000, "header": 150}
        valid = (
            0 < len(body["text"]) <= 40_000
            and len(blocks) <= 50
            and len(json.dumps(blocks, ensure_ascii=False, separators=",:")) <= 13_000
            and all(b["text"]["type"] == "plain_text" for b in blocks if b["type"] == "header")
            and all(len(b["elements"]) <= 10 for b in blocks if b["type"] == "context")
            and all(
                0 < len(block["text"]["text"]) <= limits[block["type"]]
                for block in blocks
                if block["type"] not in ("divider", "context")
            )
        )
        return 200 if valid else 400


class Teams(Service):
    """A workflow answers 202 whatever becomes of the card, and a connector 200."""

    is_connector = False

    def reply(self, status):
        if not self.is_connector:
            return 202, {}, ""
        return (200, {}, "1") if status < 300 else self.relayed(status)

    @staticmethod
    def relayed(status):
        reason = f"Microsoft Teams endpoint returned HTTP error {status} with ContextId 0"
        return 200, {}, f"Webhook message delivery failed with error: {reason}"

    def status_for(self, body, size):
        stored = json.dumps(body, ensure_ascii=False, separators=",:").encode("utf-16-le")
        size = max(size, len(stored))
        (attachment,) = body["attachments"]
        valid = (
            body["type"] == "message"
            and attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
            and attachment["content"]["type"] == "AdaptiveCard"
            and attachment["content"]["version"] == "1.4"
        )
        return 413 if size > 28_000 else 202 if valid else 400


class GitHub(Service):
    """The issue-comment endpoints, for pull request 7 of acme/shop, whose id is 42."""

    is_renamed = False

    def __init__(self):
        super().__init__()
        self.comments = []
        self.lose_next_answer = False

    def serve(self, request, raw):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}, "{}"
        url = urlsplit(request.path)
        if "User-Agent" not in request.headers:
            return 403, {}, "{}"
        by_id = request.path.replace("/repos/acme/shop/", "/repositories/42/")
        if self.is_renamed and by_id != request.path:
            return 301 if request.command == "GET" else 307, {"Location": self.root + by_id}, "{}"
        path = urlsplit(by_id).path.removeprefix("/repositories/42/issues/")
        if (request.command, path) == ("GET", "7/comments"):
            return self._page({name: int(value) for name, (value,) in parse_qs(url.query).items()})
        body = json.loads(raw)["body"]
        if len(body) > 65_536:
            return 422, {}, "{}"
        self.accepted.append(body)
        if (request.command, path) == ("POST", "7/comments"):
            self.comments.append(body)
            lost, self.lose_next_answer = self.lose_next_answer, False
            return 502 if lost else 201, {}, "{}"
        assert request.command == "PATCH"
        self.comments[int(re.fullmatch(r"comments/(\d+)", path)[1])] = body
        return 200, {}, "{}"

    def _page(self, query):
        """Only its own link leads on, since GitHub does not promise what the link looks like."""
        if "page" in query and query["page"] > 1:
            return 422, {}, "{}"
        size, start = min(query.get("per_page", 30), 100), query.get("after", 0)
        everything = [{"id": index, "body": body} for index, body in enumerate(self.comments)]
        link = f"{self.root}/repositories/42/issues/7/comments?per_page={size}&after={start + size}"
        headers = {"Link": f'<{link}>; rel="next"'} if start + size < len(everything) else {}
        return 200, headers, json.dumps(everything[start : start + size])


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if answer := self.server.service.answer(self, raw):
            status, headers, text = answer
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(text.encode())}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(text.encode())

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass


class Mailbox:
    """`faults` are the replies to the next messages. Mail for nobody@ is refused.

    `put_off` counts how often each address is still to be greylisted.
    """

    def __init__(self):
        self.accepted = []
        self.recipients = []
        self.put_off = Counter()
        self.faults = []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        if self.put_off[address]:
            self.put_off[address] -= 1
            return "450 Try again later"
        if len(envelope.rcpt_tos) == 100:
            return "452 Too many recipients"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.faults:
            return self.faults.pop(0)
        self.accepted.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"

    @property
    def texts(self):
        return [f"{mail['Subject']}\n{mail.get_content()}" for mail in self.accepted]


@contextmanager
def smtp_server(**options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    mailbox = Mailbox()
    mailbox.address = f"127.0.0.1:{port}"
    controller = Controller(mailbox, "127.0.0.1", port, ready_timeout=60, **options)
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)
