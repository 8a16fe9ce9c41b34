"""Keys that are fetched and written back choose the same rows as the SQL that computes them."""

import pytest

from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.reading import Budget
from dbt_rca.sql.build import column, count, count_if, fails
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer
from support.reading import reader_of

NUMBERS = "unnest(sequence(1, 3000)) as t (i)", "generate_series(1, 3000) as t (i)"
TABLE = """create table {schema}.items as select
    i as id, nullif(i % 1500, 7) - 20 as gappy, i % 1200 * 2 as even,
    case i % 4 when 0 then 'it''s \\' when 1 then '-' when 2 then '' end as odd_text,
    'a' || chr(31) || cast(i % 3 as varchar) as split_text,
    case i % 3 when 0 then date '2024-02-29' when 1 then date '2024-03-01' end as day,
    cast('00000000-0000-0000-0000-00000000000' || cast(i % 5 as varchar) as uuid) as token,
    cast(i % 7 as double precision) / 3 as ratio
from """


@pytest.fixture(scope="module")
def project(new_project, engine):
    project = new_project(engine)
    project.db.execute(TABLE + NUMBERS[engine != "trino"])
    return project


@pytest.fixture(scope="module")
def reader(project):
    with reader_of(project, Budget(statements=1000, seconds=600)) as reader:
        yield reader


@pytest.mark.parametrize(
    ("names", "last_id", "matching", "written_as"),
    [
        (["id"], 3, 3, '"id" IN (1, 2, 3)'),
        (["gappy"], 8, 16, '"gappy" IN (-12, '),
        (["odd_text"], 3, 2250, """"odd_text" IN ('', '-')"""),
        (["odd_text"], 4, 3000, """'it''s \\'"""),
        (["split_text"], 1, 1000, "IN ('=a"),
        (["day"], 1, 1000, "IN (CAST('2024-03-01' AS DATE))"),
        (["token"], 2, 1200, "AS UUID)"),
        (["ratio"], 2, 858, "IN ('="),
        (["day", "even"], 4, 12, '"even" IN ('),
        (["even"], 1100, 2800, '"even" BETWEEN 2 AND 2200'),
        (["gappy"], 1100, 2200, "IN (SELECT"),
    ],
)
def test_the_rows_are_the_same(project, reader, monkeypatch, names, last_id, matching, written_as):
    database = project.db.env.get("RCA_TEST_DATABASE", "warehouse")
    relation = f'"{database}"."{project.db.schema}"."items"'
    node = Node(id="seed.p.items", kind="seed", name="items", package="p", relation=relation)
    tracer = Tracer(Project(name="p", adapter=reader.dialect, nodes={node.id: node}), reader)
    items, key = Rows(tracer.models.table(node)), list(map(column, names))
    chosen = keyed(key, items.where(column("id") <= last_id).keys(tracer.graph, key))
    assert tracer.count(items.where(chosen)) == matching
    sent, query = [], reader.query
    monkeypatch.setattr(reader, "query", lambda sql, *rows: sent.append(sql) or query(sql, *rows))

    answer = tracer.counts(
        chosen=items.where(chosen).select({"n": count()}),
        others=items.where(fails(chosen)).count(),
        never_null=items.select({"n": count_if(~chosen)}),
    )

    assert list(answer.records[0].values()) == [matching, 3000 - matching, 3000 - matching]
    assert written_as in sent[-1]
    is_listed = last_id <= 1000
    assert ("UNNEST(ARRAY(" in sent[-1]) == (reader.dialect == "postgres" and not is_listed)
