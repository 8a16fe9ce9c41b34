"""One project with every awkward kind of name and node, and a fault behind each.

The fixtures are the stages of one night, and each needs the one before it.
"""

import json
import shlex
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from support import warm
from support.projects import DbtProject

HERE = Path(__file__).parent
EDITS = {
    "dbt_packages/billing/seeds/states.csv": ("päid", "paid"),
    "dbt_packages/billing/models/dunning.sql": ("cdoe", "code"),
    "models/python/broken.py": ("1 / 0", "1"),
    "models/supply/dotted.sql": ("Nett", "Net"),
    "models/supply/inlined.sql": ("limitt", "limit"),
    "models/supply/supply.yml": ("data_type: text", "data_type: integer"),
}
RESENT = "Jö's März (2).csv"
STATE = "state of prod"

# By origin: the cause, and the files, batches or keys at fault.
BAD_DATA = {
    "source.shop.raw.order": ("redelivered-batch", {RESENT, "März 2.csv"}),
    "source.shop.raw.顧客": ("null-in-source", {"顧客1.csv"}),
    "source.shop.raw.plans": ("duplicate-lookup-row", {"p3"}),
    "seed.billing.states": ("bad-value-in-source", {3}),
    "source.shop.Raw Two.kids": ("redelivered-batch", {1, 2}),
    "source.shop.Raw Two.weights": ("unparsable-value", {"ä1"}),
    "source.shop.Raw Two.suppliers": ("redelivered-batch", {"a", "b"}),
    "source.shop.Raw Two.gone": ("missing-relation", set()),
    "model.shop.parents": ("rows-dropped", {3}),
}
# By origin: the file, line and column.
PLACES = {
    "seed.billing.states": ("dbt_packages/billing/seeds/states.csv", 4, "status"),
    "model.billing.dunning": ("dbt_packages/billing/models/dunning.sql", 2, "cdoe"),
    "model.shop.broken": ("models/python/broken.py", 3, None),
    "model.shop.dotted": ("models/supply/dotted.sql", 2, "Price.Nett"),
    "model.shop.inlined": ("models/supply/inlined.sql", 3, "limitt"),
    "model.shop.promised": ("models/supply/promised.sql", 1, "Net Total"),
    "model.shop.stock_now": ("models/stock/stock_now.sql", 2, "On Hand"),
}
QUESTIONS = {
    "trace": ("trace", "order_lines", "--where", '"Order Id" = 28'),
    "trace of a version": ("trace", "accounts_v2.1", "--where", "id = 3"),
    "trace past Python": ("trace", "scores", "--where", "id = 19"),
    "why-missing": (
        *("why-missing", "order_lines", "--from", "source:raw.order"),
        *("--where", '"größe" = 1'),
    ),
    "impact": ("impact", "source:billing.raw.invoices"),
}


def text_of(name):
    return (HERE / name).read_text(encoding="utf-8")


def answer(shop, *args, **options):
    return json.loads(warm.rca(shop, *args, "--format", "json", **options).stdout)


def by_origin(report):
    return {incident["origin"]["node"]: incident for incident in report["incidents"]}


def values(refs):
    return {value for ref in refs for value in ref["values"].values()}


def tables(shop):
    with shop.db.connect() as connection:
        names = connection.execute(
            "select table_schema, table_name from information_schema.tables"
            " where not contains(table_name, '__rca_copy_')"
        ).fetchall()
        return {
            name: Counter(connection.execute('from "{}"."{}"'.format(*name)).fetchall())
            for name in names
        }


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop = DbtProject.create(tmp_path_factory.mktemp("odd") / "Jö's dbt project", "duckdb")
    shop.write(yaml.safe_load(text_of("project.yml")))
    shop.db.execute(text_of("faulty_sources.sql"))
    return shop


@pytest.fixture(scope="module")
def failure(shop):
    built = warm.rca(shop, "build", "--format", "json", exits=1).stdout
    return SimpleNamespace(
        text=built,
        incidents=by_origin(json.loads(built)),
        explained=by_origin(answer(shop, "explain", exits=1)),
        answers={name: answer(shop, *args, exits=0) for name, args in QUESTIONS.items()},
    )


@pytest.fixture(scope="module")
def recovery(shop, failure):
    shop.db.execute(text_of("mend.sql"))
    for name, edit in EDITS.items():
        shop.write({name: (shop.root / name).read_text(encoding="utf-8").replace(*edit)})
    plan = answer(shop, "resume", "--yes", exits=0)
    resumed = tables(shop)
    shop.db.execute(
        'drop table "{schema}_Verkäufe"."Lieferanten Historie"',
        "drop table {schema}_billing.ledger",
    )
    shop.dbt("build", "--full-refresh", "--exclude-resource-type", "test", exits=0)
    (shop.root / STATE).mkdir()
    (shop.root / "target/manifest.json").rename(shop.root / STATE / "manifest.json")
    return SimpleNamespace(plan=plan, tables=resumed, clean=tables(shop))


@pytest.fixture(scope="module")
def deferred(shop, recovery):
    """A developer builds a few models on production's, where a file has come twice again."""
    shop.db.execute(
        "insert into {schema}.readings values (19, 19, 'b.csv')",
        "insert into {schema}_marts.stg_readings values (19, 19, 'b.csv')",
    )
    reads = "select id, {} from {{{{ ref('stg_readings') }}}}"
    appends = "{{ config(materialized='incremental') }}"
    joined = "select id from {{ ref('scored') }} cross join {{ ref('users') }}"
    (shop.root / "models/python/scored.py").unlink()
    shop.write(
        {
            "models/python/scored.sql": reads.format("value * 2 as score"),
            "models/python/typo.sql": reads.format("vlaue"),
            "models/python/score_log.sql": f"{appends} {joined}"
            + " {% if is_incremental() %} where false {% endif %}",
        }
    )
    dev = {"RCA_TEST_SCHEMA": f"{shop.db.schema}_dev"}
    deferral = ("--defer", "--favor-state", "--state", STATE)
    before = tables(shop)
    report = answer(shop, "build", "-s", "scored+", "typo", *deferral, env=dev, exits=1)
    shop.db.execute("delete from {schema}.readings where file = 'b.csv'")
    shop.write({"models/python/typo.sql": reads.format("value")})
    plan = answer(shop, "resume", "--yes", env=dev, exits=0)
    return SimpleNamespace(
        incidents=by_origin(report), plan=plan, before=before, after=tables(shop)
    )


def test_each_fault_is_one_incident_for_build_and_for_explain(failure):
    def verdicts(incidents):
        return {node: (one["cause"], one["confidence"]) for node, one in incidents.items()}

    assert failure.incidents.keys() == {*BAD_DATA, *PLACES, "model.shop.scored"}
    assert verdicts(failure.explained) == verdicts(failure.incidents)


@pytest.mark.parametrize("origin", BAD_DATA)
def test_bad_data_is_proven_with_its_references(failure, origin):
    incident = failure.incidents[origin]

    assert (incident["cause"], values(incident["source_refs"])) == BAD_DATA[origin]
    assert incident["confidence"] == "proven"


@pytest.mark.parametrize("origin", PLACES)
def test_a_fault_in_a_file_has_its_place(failure, origin):
    place = failure.incidents[origin]["origin"]

    assert (place["file"], place["line"], place["column"]) == PLACES[origin]


def test_names_are_shown_as_they_must_be_written(failure):
    said = failure.incidents

    assert "the nearest name is On hand now" in said["model.shop.stock_now"]["statement"]
    assert said["model.shop.inlined"]["statement"].startswith("inlined reads the column limitt")
    assert said["model.shop.parents"]["origin"]["sql"].lower() == "\"order\" <> 'gelöscht'"
    assert "holds Order Id 28 twice" in said["source.shop.raw.order"]["because"][0]


def test_a_private_column_with_a_quoted_name_is_masked(failure):
    assert "secret19" not in failure.text


def test_a_python_model_says_what_it_raised_and_ends_a_trail_without_a_guess(failure):
    [source] = failure.answers["trace past Python"]["sources"]

    assert "ZeroDivisionError" in failure.incidents["model.shop.broken"]["because"][0]
    assert failure.incidents["model.shop.scored"]["confidence"] == "unknown"
    assert (source["node"], source["precision"]) == ("source.shop.raw.readings", "unknown")


def test_questions_are_answered(failure):
    [orders] = failure.answers["trace"]["sources"]
    joined = failure.answers["trace of a version"]["sources"]
    missing = failure.answers["why-missing"]

    assert (values(orders["source_refs"]), orders["precision"]) == ({RESENT, "März 2.csv"}, "exact")
    assert {one["node"].rpartition(".")[2]: one["row_count"] for one in joined} == {
        "accounts": 1,
        "plans": 2,
    }
    assert (missing["verdict"], missing["node"]) == ("dropped", "model.shop.select")
    assert set(failure.answers["impact"]["nodes"]) == {
        "model.billing.invoices",
        "model.billing.dunning",
        "model.billing.ledger",
        "model.shop.invoices",
    }


def test_after_a_resume_every_table_equals_a_clean_rebuild(recovery):
    assert recovery.tables == recovery.clean
    assert len(recovery.plan["resumed"]["repairs"]) == 5


def test_the_other_version_and_the_other_table_of_an_alias_are_left_alone(recovery):
    built = set(recovery.plan["resumed"]["built"])

    assert {"model.shop.accounts.v2.1", "model.shop.stock_now"} <= built
    assert not built & {"model.shop.accounts.v1", "model.shop.account_log.v1", "model.shop.users"}


def test_copies_that_were_removed_or_corrected_are_no_longer_to_be_fixed_first(recovery):
    repeated = [line.split()[0] for line in recovery.plan["fix_first"] if "duplicated" in line]

    # Nothing names the rows behind scores, which come through a Python model.
    assert repeated == ["scores"]


def test_a_deferred_run_is_diagnosed_through_the_other_targets_tables(deferred):
    resent, typo = (deferred.incidents[n] for n in ("source.shop.raw.readings", "model.shop.typo"))

    assert (resent["confidence"], values(resent["source_refs"])) == ("proven", {"a.csv", "b.csv"})
    assert "model.shop.score_log" in resent["impact"]["wrong"]
    assert typo["statement"].endswith("the nearest name is value")


def test_a_deferred_resume_puts_its_own_target_right_and_writes_to_no_other(shop, deferred):
    own = {name: rows for (schema, name), rows in deferred.after.items() if "_dev" in schema}
    changed = [name for name, rows in deferred.before.items() if deferred.after[name] != rows]
    by_dbt = [step["command"] for step in deferred.plan["steps"] if step["action"] == "build"]

    assert {name: rows.total() for name, rows in own.items()} == dict.fromkeys(
        ("stg_readings", "scored", "scores", "score_log", "typo"), 20
    )
    assert changed == [(shop.db.schema, "readings")]
    assert all({"--defer", STATE} <= set(shlex.split(command)) for command in by_dbt)
