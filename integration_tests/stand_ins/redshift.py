"""Postgres behind a proxy that checks Redshift's rules, and then translates each statement."""

import os
import re
import socket
import struct
import sys
import threading
from contextlib import closing, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

import psycopg2
import sqlglot
from sqlglot import exp

from stand_ins import journal, rules

POSTGRES = urlsplit(os.environ["RCA_TEST_POSTGRES_URL"])
_FUNCTIONS = """
    create schema if not exists redshift;
    create or replace function redshift.strtol(digits text, base int) returns bigint
        return ('x' || lpad(digits, 16, '0'))::bit(64)::bigint;
    create or replace function redshift.pg_get_late_binding_view_cols() returns setof record
        language sql as 'select null::name, null::name, null::name, null::varchar, 0 where false';
    create or replace view redshift.svv_external_columns as select 0 as columnnum,
        '' as schemaname, '' as tablename, '' as columnname, '' as external_type where false;
    create or replace function redshift.refuse(why text) returns int language plpgsql
        as 'begin raise ''%'', why; end';
"""
_VERSION = re.compile(b"S\0\0\0.server_version\0[^\0]*\0", re.S)
_BOOLEANS = "select attname from pg_attribute where atttypid = 16 and attrelid > 16383"
_CLAUSES = (exp.Window, exp.Qualify, exp.Select)
_STATEMENTS = re.compile(r"(\s|/\*.*?\*/|\()*(select|with|create|insert|delete)", re.I | re.S)


def translated(sql, session):
    if found := re.match(r"set query_group to '(.*)'", sql, re.I):
        session["tag"] = found[1]
        return f"set application_name to '{found[1]}'"
    if not _STATEMENTS.match(sql) or re.search('pg_depend|information_schema."?col', sql):
        return sql.replace("pg_catalog.svv_", "redshift.svv_")
    with catalog.cursor() as cursor:
        cursor.execute(_BOOLEANS)
        broken = sorted(set(rules.redshift(sql, {name for (name,) in cursor})))
    journal.note(sql, broken, tag=session.get("tag"))
    if broken:
        return f"select refuse($${' '.join(broken)}$$)"
    return sqlglot.parse_one(sql, read="redshift").transform(_in_postgres).sql("postgres")


def _in_postgres(node):
    if isinstance(node, exp.DataType) and "MAX" in node.sql().upper():
        return exp.DataType.build("text")
    if isinstance(node, exp.WithinGroup) and isinstance(node.this, exp.GroupConcat):
        value = node.this.this.transform(_in_postgres)
        ordered = exp.Order(this=value, expressions=node.expression.expressions)
        return exp.GroupConcat(this=ordered, separator=node.this.args["separator"])
    if isinstance(node, exp.FromBase):
        digits = node.this.transform(_in_postgres)
        return exp.Anonymous(this="strtol", expressions=[digits, node.expression])
    if isinstance(node, exp.Column) and type(node.find_ancestor(*_CLAUSES)) is exp.Qualify:
        # sqlglot moves the clause to an outer query, and hands only its windows on to that.
        return exp.Window(this=exp.Max(this=node.copy()), partition_by=[node.copy()])
    return node


class Proxy(StreamRequestHandler):
    def handle(self):
        if not (first := self.rfile.read(4)):
            return
        self.rfile.read(struct.unpack("!i", first)[0] - 4)
        # In place of the client's own settings, which Postgres does not know.
        settings = {"user": POSTGRES.username, "database": POSTGRES.path[1:]}
        settings |= {"search_path": "public,redshift", "timezone": "UTC"}
        start = (
            struct.pack("!i", 3 << 16)
            + "".join(f"{k}\0{v}\0" for k, v in settings.items()).encode()
        )
        with socket.create_connection((POSTGRES.hostname, POSTGRES.port)) as server:
            for end in (server, self.connection):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server.sendall(_sized(start + b"\0"))
            threading.Thread(target=self._answer, args=(server,), daemon=True).start()
            session = {}
            while kind := self.rfile.read(1):
                body = self.rfile.read(struct.unpack("!i", self.rfile.read(4))[0] - 4)
                if kind == b"P":
                    name, sql, rest = body.split(b"\0", 2)
                    body = b"\0".join([name, translated(sql.decode(), session).encode(), rest])
                server.sendall(kind + _sized(body))

    def _answer(self, server):
        with suppress(OSError):
            while data := server.recv(65536):
                self.connection.sendall(
                    _VERSION.sub(b"S" + _sized(b"server_version\x008.0.2\0"), data)
                )


def _sized(body):
    return struct.pack("!i", len(body) + 4) + body


if __name__ == "__main__":
    with closing(psycopg2.connect(POSTGRES.geturl())) as catalog:
        catalog.autocommit = True
        catalog.cursor().execute(_FUNCTIONS)
        ThreadingTCPServer.allow_reuse_address = ThreadingTCPServer.daemon_threads = True
        ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), Proxy).serve_forever()
