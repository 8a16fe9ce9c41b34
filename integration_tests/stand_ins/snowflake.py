"""fakesnow, which runs on DuckDB, with Snowflake's rules and the parts that it lacks."""

import gzip
import json
import re
import sys
from importlib import import_module

import duckdb
import uvicorn
from fakesnow.cursor import FakeSnowflakeCursor
from snowflake.connector.errors import ProgrammingError
from sqlglot import exp, parse_one

from stand_ins import journal, rules

server = import_module("fakesnow.server")  # The package has a function of that name.

_NAMES = """
    select unnest([database_name, schema_name, table_name, column_name]) from duckdb_columns()
    where not internal and database_name not like '_fs_%' and schema_name not like '_fs_%'
"""
_TYPE_NAMES = """case typeof(value)
    when 'TIMESTAMP WITH TIME ZONE' then 'TIMESTAMP_TZ' when 'TIMESTAMP' then 'TIMESTAMP_NTZ'
    when 'BIGINT' then 'INTEGER' else split_part(typeof(value), '(', 1) end"""
# DuckDB has no grants, and no temporary relation in a schema.
_NOT_IN_DUCKDB = re.compile(r" copy grants$|temporary\s+(?=(table|view)\s+\S+\.)")
_running, _tags = {}, {}
_execute, _transform = FakeSnowflakeCursor.execute, FakeSnowflakeCursor._transform


def execute(cursor, sql, *args, **options):
    if not options.get("server"):
        return _execute(cursor, sql, *args, **options)
    session = cursor._conn
    if "system$cancel_all_queries" in sql:
        journal.note(sql, cancels=_running.get(session))
        session._duck_conn.interrupt()
        return _execute(cursor, "select 1", **options)
    with cursor._duck_conn.cursor() as catalog:
        names = {name for (name,) in catalog.execute(_NAMES).fetchall()}
    broken = sorted(set(rules.snowflake(sql, names)))
    journal.note(sql, broken, tag=_tags.get(session))
    if broken:
        raise ProgrammingError(msg=" ".join(broken), errno=1003, sqlstate="42000")
    _running[session] = sql
    try:
        if re.search(r"^\s*merge into", sql, re.M):  # fakesnow's own cannot match on several keys.
            merge = cursor._transform(parse_one(sql, read="snowflake"), None)
            cursor._duck_conn.execute(merge.sql("duckdb"))
            sql = "select 1"
        return _execute(cursor, _NOT_IN_DUCKDB.sub("", sql), *args, **options)
    except duckdb.Error as error:  # The connector would send it again after a status of 500.
        raise ProgrammingError(msg=str(error), errno=604, sqlstate="57014") from error


def transform(cursor, tree, params):
    return _transform(cursor, tree.transform(_in_duckdb), params)


def _in_duckdb(node):
    if isinstance(node, exp.Typeof) and isinstance(node.this, exp.ToVariant):
        return exp.replace_placeholders(
            parse_one(_TYPE_NAMES.replace("value", ":value"), read="duckdb"), value=node.this.this
        )
    if isinstance(node, exp.ToNumber) and set(node.text("format")) == {"X"}:
        return exp.cast(exp.DPipe(this=exp.Literal.string("0x"), expression=node.this), "bigint")
    if isinstance(node, exp.ArrayRemove | exp.ArrayToString):  # fakesnow keeps an array as JSON.
        texts = [exp.Anonymous(this="to_json", expressions=[node.this]), exp.convert('["TEXT"]')]
        node.set("this", exp.Anonymous(this="from_json", expressions=texts))
        if isinstance(node.expression, exp.ToVariant):
            node.set("expression", node.expression.this)
    return node


async def login(request):
    answer = await server.login_request(request)
    body = await request.body()
    body = gzip.decompress(body) if request.headers.get("Content-Encoding") else body
    settings = json.loads(body)["data"]["SESSION_PARAMETERS"]
    session = server.sessions[json.loads(answer.body)["data"]["token"]]
    _tags[session] = settings.get("QUERY_TAG")
    answer = json.loads(answer.body)
    answer["data"]["sessionId"] = len(_tags)
    return server.JSONResponse(answer)


if __name__ == "__main__":
    FakeSnowflakeCursor.execute, FakeSnowflakeCursor._transform = execute, transform
    route = server.Route("/session/v1/login-request", login, methods=["POST"])
    server.app.router.routes.insert(0, route)
    uvicorn.run(server.app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
