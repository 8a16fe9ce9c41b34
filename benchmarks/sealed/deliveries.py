"""Seeded source data: one load a day, which lands at 02:00 the next morning."""

from contextlib import closing
from datetime import date, datetime, time, timedelta
from string import Template

from support.engines import Database

FIRST_DAY = date(2025, 3, 3)

# md5 gives the same rows in every DuckDB release; hash() and random() do not.
MACROS = """
create temp macro rnd(i, tag, m) as ('0x' || left(md5(concat(i, ':', tag)), 8))::bigint % m;
create temp macro pick(i, choices) as choices[1 + rnd(i, choices::varchar, len(choices))];
create temp macro nth(i, choices) as choices[1 + i % len(choices)];
create temp macro code(prefix, i) as prefix || lpad(i::varchar, 4, '0');
create temp macro token(i) as left(md5(i::varchar), 12);
create temp macro moment(d, i) as d + to_seconds(6 * 3600 + rnd(i, 'moment', 16 * 3600));
create temp macro ids(n, k) as table select range::int as i from range(n * k - k + 1, n * k + 1);
create temp macro draws(d, tag, size, weekdays) as table
    select token(concat(d, tag, range)) as i
    from range((size * weekdays[isodow(d)] * (0.96 + rnd(d, tag, 81) / 1000))::int);
"""


def day_of(load):
    return FIRST_DAY + timedelta(days=load - 1)


def landing_of(load):
    return datetime.combine(day_of(load + 1), time(2))


def fill(text, load, **more):
    day = day_of(load)
    values = {"n": load, "day": f"date '{day}'", "ymd": f"{day:%Y%m%d}", "salt": ""}
    values["at"] = f"timestamp '{landing_of(load)}'"
    return Template(text).safe_substitute(values | more)


def execute(root, statements):
    with closing(Database("duckdb", root).connect()) as connection:
        connection.execute("set threads = 1")
        connection.execute(MACROS)
        for statement in statements:
            rows = connection.execute(statement).fetchall()
        return rows


def ordinary_load(project, load):
    if load == 1:
        yield from (f"create schema {source}" for source in project["sources"])
    for table, rows in project["tables"].items():
        verb = f"create table {table} as" if load == 1 else f"insert into {table} by name"
        yield fill(f"{verb} {rows}", load)
    if "updates" in project:
        yield fill(project["updates"], load)


def further_rows(project, load, step):
    """Fresh rows from a table's own generator, as when business really grows."""
    table = step["more"]
    rows = f"select * from ({project['tables'][table]}) where {step['where']}"
    for salt in range(step.get("times", 1)):
        yield fill(f"insert into {table} by name {rows}", load, salt=f"more{salt}")
