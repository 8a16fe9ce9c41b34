"""The edges of each macro, built in one dbt run on each engine."""

import json
from hashlib import md5

import pytest

AWKWARD = 'a "b" \\ c\n\t,{"node":"x"}],"truncated":true} é🙂 it\'s'
AWKWARD_SQL = "'" + AWKWARD.replace("'", "''") + "'"

# An SQL value, and the text that it must be hashed as.
VALUES = {
    "cast(1.50 as decimal(10, 2))": "1.5",
    "cast(100 as decimal(10, 2))": "100",
    "cast(100 as decimal(10, 0))": "100",
    "cast(0 as decimal(2, 2))": "0",
    "cast(-0.05 as decimal(2, 2))": "-0.05",
    "cast(100 as bigint)": "100",
    "cast(100 as double precision)": "100",
    "cast(0.1 as double precision)": "0.1",
    "cast(-1234567.891 as double precision)": "-1234567.891",
    "cast(1e-7 as double precision)": "0.0000001",
    "cast(1.5e30 as double precision)": "1.5e+30",
    "cast('Infinity' as double precision)": "inf",
    "cast('NaN' as double precision)": "nan",
    "cast(0.1 as real)": "0.1",
    "true": "true",
    "date '2024-06-01'": "2024-06-01",
    "timestamp '2024-06-01 02:14:00'": "2024-06-01 02:14:00.000000",
    "timestamp '2024-06-01 02:14:00.120'": "2024-06-01 02:14:00.120000",
    "cast('2024-06-01 04:14:00.5+02:00' as timestamp with time zone)": "2024-06-01 02:14:00.500000",
    "'1.50'": "1.50",
    "''": "",
    AWKWARD_SQL: AWKWARD,
    "cast(null as timestamp)": None,
    "cast(null as double precision)": None,
}

IN_ANOTHER_ZONE = """{{ config(materialized='table', pre_hook="set time zone 'Asia/Tokyo'") }}"""
HASHES = " union all ".join(
    f"select {number} as id, {{{{ dbt_rca.row_hash('v') }}}} as hash from (select {sql} as v) as t"
    for number, sql in enumerate(VALUES)
)

FILES = {
    "models/sources.yml": """
        sources:
          - name: raw
            schema: "{{ target.schema }}"
            tables:
              - name: landed
                config: {meta: {rca: {source_ref: file}}}
              - name: arriving
        unit_tests:
          - name: loaded_can_be_unit_tested
            model: loaded
            given: [{input: "source('raw', 'landed')", rows: [{id: 1, file: a}]}]
            expect: {rows: [{id: 1}]}
        """,
    "models/hashes.sql": IN_ANOTHER_ZONE + HASHES,
    "models/boundaries.sql": """
        select {{ dbt_rca.row_hash(['t.b', 't.a']) }} as hash
        from (values ('x', null), (null, 'x'), ('x', ''), ('x";b="', null)) as t (a, b)
        """,
    "models/loaded.sql": """
        select *, {{ dbt_rca.row_hash(['id', 'v']) }} as rca_row_hash,
          {{ dbt_rca.source_ref(source('raw', 'landed')) }} as rca_ref
        from {{ source('raw', 'landed') }}
        """,
    "models/versions.sql": """
        {{ dbt_rca.deduplicate(ref('loaded'), 'id', 'seq', keep_superseded=true, max_refs=3) }}
        """,
    "models/backwards.sql": """
        with flipped as (select * from {{ ref('loaded') }} order by file desc, v desc limit 99)
        {{ dbt_rca.deduplicate('flipped', ['id'], ['seq'], max_refs=1) }}
        """,
    "models/carried.sql": """
        select id,
          {{ dbt_rca.collect_refs() }} as every,
          {{ dbt_rca.collect_refs('rca_ref', max_refs=2) }} as two
        from {{ ref('versions') }} group by id
        """,
    "models/joined.sql": """
        select id,
          {{ dbt_rca.merge_refs(['two', 'two', 'cast(null as varchar)']) }} as again,
          {{ dbt_rca.merge_refs('cast(null as varchar)') }} as unmatched
        from {{ ref('carried') }}
        """,
    "models/whole_files.sql": """
        {{ config(materialized='incremental', incremental_strategy='append') }}
        with landed as (
          select v, file, {{ dbt_rca.row_hash('v') }} as rca_row_hash,
            {{ dbt_rca.source_ref(source('raw', 'arriving'), 'file') }} as rca_ref
          from {{ source('raw', 'arriving') }}
        )
        {{ dbt_rca.new_rows('landed') }}
        """,
    "models/no_rows.sql": """
        select {{ dbt_rca.collect_refs() }} as refs from {{ ref('versions') }} where id < 0
        """,
}

# A call with a bad argument, and what its error must say. Each is made only when dbt executes.
MISTAKES = {
    "row_hash([])": "dbt_rca.row_hash: argument `columns` names no column",
    "row_hash(['a.id', 'b.id'])": "has no name of its own for b.id",
    "source_ref('landed', 'file')": "argument `relation` is landed. Give a ref() or a source()",
    "source_ref(ref('loaded'))": "loaded declares no meta.rca.source_ref",
    "ingestion_metadata(ref('loaded'), 'id', file_path='f')": "Give file_path and file_modified_at",
    "ingestion_metadata(ref('loaded'), 'id', topic='t')": "argument `topic` needs its whole set",
    "deduplicate('t', 'id', none)": "dbt_rca.deduplicate: argument `latest_by` names no column",
    "collect_refs(max_refs=0)": "dbt_rca.collect_refs: argument `max_refs` is 0",
}
for number, call in enumerate(MISTAKES):
    FILES[f"models/mistake_{number}.sql"] = (
        f"-- {{{{ ref('loaded') }}}}\n{{% if execute %}}{{{{ dbt_rca.{call} }}}}{{% endif %}}"
    )

LANDED = f"""
    create table {{schema}}.landed as select * from (values
      (1, 'only', 1, {AWKWARD_SQL}),
      (2, 'old', 9, 'a'), (2, 'new', 10, 'B'), (2, 'undated', null, 'c'),
      (3, 'same', 1, 'a'), (3, 'same', 1, 'b'),
      (4, 'x', 1, 'a'), (4, 'y', 1, 'a'),
      (5, 'v', 1, 'a'), (5, 'v', 2, 'b'), (5, 'v', 3, 'c'), (5, 'v', 4, 'd'),
      (null, 'old', 1, null), (null, 'new', 2, null)
    ) as t (id, v, seq, file)
"""
ARRIVING = """
    create table {schema}.arriving as select cast(v as varchar) as v, cast(file as varchar) as file
    from (values
      ('x', 'half'), ('x', 'half'), ('x', 'half'), ('y', 'half'), ('z', 'half'),
      ('x', 'whole'), ('x', 'whole'), ('x', 'rehashed'), ('x', 'new'), ('x', 'new')
    ) as t (v, file)
"""


def held(value, file, hashed=None):
    entry = {"node": "source.shop.raw.arriving", "superseded": False, "values": {"file": file}}
    ref = json.dumps({"version": 1, "refs": [entry], "truncated": False}, separators=(",", ":"))
    row_hash = md5(f'v="{hashed or value}";'.encode()).hexdigest()
    return f"({', '.join(f'cast({text!r} as varchar)' for text in (value, file, row_hash, ref))})"


# What an earlier run left in the model.
HALF_LOADED = f"""
    create table {{schema}}.whole_files as select * from (values
      {held("x", "half")}, {held("y", "half")}, {held("x", "whole")}, {held("x", "whole")},
      {held("x", "rehashed", hashed="other columns")}
    ) as t (v, file, rca_row_hash, rca_ref)
"""


@pytest.fixture(scope="module")
def project(engine, new_project):
    project = new_project(engine, with_package=True)
    project.write(FILES)
    project.db.execute(LANDED, ARRIVING, HALF_LOADED)
    project.dbt("build", exits=1)
    return project


@pytest.fixture(scope="module")
def results(project):
    results = project.artifact("run_results.json")["results"]
    return {result["unique_id"].split(".")[-1]: result for result in results}


def rows(project, table, where="true"):
    return project.db.execute(f"select * from {{schema}}.{table} where {where}")


def files(text):
    """The files of a stored value: a loser's in brackets, and `...` where it was cut."""
    document = json.loads(text)
    assert document["version"] == 1
    assert {ref["node"] for ref in document["refs"]} <= {"source.shop.raw.landed"}
    names = [(ref["values"]["file"], ref["superseded"]) for ref in document["refs"]]
    return [[name] if lost else name for name, lost in names] + [...] * document["truncated"]


def test_only_the_mistakes_fail_and_each_names_its_fix(results):
    failed = {name: r["message"] for name, r in results.items() if r["status"] in ("error", "fail")}
    for number, expected in enumerate(MISTAKES.values()):
        assert expected in failed.pop(f"mistake_{number}")
    assert failed == {}


def test_a_hash_is_that_of_the_documented_text(project):
    def expected(text):
        field = "" if text is None else 'v="' + text.replace('"', '""') + '";'
        return md5(field.encode()).hexdigest()

    found = {list(VALUES)[row["id"]]: row["hash"] for row in rows(project, "hashes")}
    assert found == {sql: expected(text) for sql, text in VALUES.items()}


def test_a_value_cannot_pass_for_another_column(project):
    assert len({row["hash"] for row in rows(project, "boundaries")}) == 4


def test_the_latest_wins_and_lists_the_losers(project):
    versions = {row["v"]: row for row in rows(project, "versions", "id = 2")}
    winner = versions.pop("new")
    assert files(winner["rca_refs"]) == ["B", ["a"], ["c"]]
    assert not winner["rca_superseded"]
    assert winner["rca_superseded_by"] is winner["rca_superseded_reason"] is None
    assert {
        (row["rca_superseded"], row["rca_superseded_by"], row["rca_superseded_reason"])
        for row in versions.values()
    } == {(True, winner["rca_ref"], "later seq")}


def test_ties_say_why_and_ignore_the_order_of_rows(project):
    losers = rows(project, "versions", "id in (3, 4) and rca_superseded")
    assert {row["id"]: row["rca_superseded_reason"] for row in losers} == {
        3: "identical copy",
        4: "tie broken by row hash",
    }
    forwards, backwards = (
        {row["id"]: (row["v"], row["file"]) for row in rows(project, table, "not rca_superseded")}
        for table in ("versions", "backwards")
    )
    assert forwards == backwards
    assert forwards[4][0] == max("xy", key=lambda v: md5(f'id="4";v="{v}";'.encode()).hexdigest())
    assert forwards[None] == ("new", None)


def test_a_winner_says_when_its_losers_were_cut(project):
    [winner] = rows(project, "versions", "id = 5 and not rca_superseded")
    assert files(winner["rca_refs"]) == ["d", ["c"], ["b"], ...]
    alone = {row["id"]: files(row["rca_refs"]) for row in rows(project, "backwards")}
    assert (alone[1], alone[5]) == ([AWKWARD], ["d", ...])


def test_an_aggregate_lists_each_reference_once_in_byte_order(project):
    carried = {row["id"]: row for row in rows(project, "carried")}
    assert files(carried[1]["every"]) == [AWKWARD]
    assert files(carried[2]["every"]) == ["B", ["a"], ["c"]]
    assert files(carried[2]["two"]) == ["B", "a", ...]
    assert files(carried[3]["two"]) == ["a", "b"]
    assert files(carried[None]["two"]) == [None]


def test_a_cut_is_remembered_downstream(project):
    again = {row["id"]: files(row["again"]) for row in rows(project, "joined")}
    assert (again[1], again[2], again[3]) == ([AWKWARD], ["B", "a", ...], ["a", "b"])


def test_no_input_gives_an_empty_list(project):
    assert files(rows(project, "joined")[0]["unmatched"]) == []
    assert files(rows(project, "no_rows")[0]["refs"]) == []


def test_the_rest_of_a_half_landed_file_is_loaded_and_no_row_twice(project):
    loaded, landed = (
        sorted((row["file"], row["v"]) for row in rows(project, table))
        for table in ("whole_files", "arriving")
    )
    assert loaded == landed
