from pathlib import Path

import msgspec.yaml
import pytest

from dbt_rca.diagnose.errors import classify

TRINO = 'Trino{0}Error(type={0}, name={1}, message="{2}", query_id=20240601_1_ab)'
MESSAGES = msgspec.yaml.decode(Path(__file__).with_name("error_messages.yml").read_bytes())


@pytest.mark.parametrize(
    ("message", "category", "cause"),
    [
        ('invalid input syntax for type date: "x"', "data", "unparsable-value"),
        ("100038 (22018): Numeric value 'x' is not recognized", "data", "unparsable-value"),
        ("UPDATE/MERGE must match at most one source row for each", "data", "duplicate-in-source"),
        ("[DIVIDE_BY_ZERO] Use try_divide. SQLSTATE: 22012", "data", "division-by-zero"),
        ("Conversion Error: Type DOUBLE with value inf can't be", "data", "division-by-zero"),
        ("Conversion Error: Could not convert string 'inf' to", "data", "unparsable-value"),
        ("Unrecognized name: amont at [3:5]", "logic", "sql-error"),
        ("Not found: Table shop:raw.orders was not found in EU", "dependency", "missing-relation"),
        ("Model 'm' depends on a node named 'x' which was not", "dependency", "missing-dependency"),
        ("permission denied for schema shop_dbt_test__audit", "configuration", "access-denied"),
        ("Env var required but not provided: 'HOST'", "configuration", "bad-configuration"),
        ("1023 DETAIL: Serializable isolation violation on", "concurrency", "concurrent-write"),
        ('relation "orders__dbt_tmp" already exists', "concurrency", "leftover-temp-table"),
        ('relation "shop.orders__dbt_tmp" does not exist', "concurrency", "concurrent-write"),
        ("{'S': 'ERROR', 'C': '53100', 'M': 'no room'}", "infrastructure", "out-of-resources"),
        ("dbt was killed by SIGKILL before it finished.", "infrastructure", "interrupted"),
    ],
)
def test_documented_codes_and_messages(message, category, cause):
    verdict = classify(message)
    assert (verdict.category, verdict.cause) == (category, cause)


@pytest.mark.parametrize(
    ("message", "transient", "outcome_unknown"),
    [
        ("deadlock detected", True, False),
        ("server closed the connection unexpectedly", True, True),
        ("connection to server on port 5432 failed: Connection refused", True, False),
        ("Operation did not complete within the designated timeout of 300 seconds", True, True),
        (TRINO.format("EXTERNAL", "ICEBERG_COMMIT_ERROR", "Failed to commit"), True, True),
        ("canceling statement due to statement timeout", False, False),
        (TRINO.format("X", "EXCEEDED_LOCAL_MEMORY_LIMIT", "1GB"), False, False),
    ],
)
def test_transient_is_kept_apart_from_safe_to_rerun(message, transient, outcome_unknown):
    verdict = classify(message)
    assert (verdict.transient, verdict.outcome_unknown) == (transient, outcome_unknown)


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        (TRINO.format("EXTERNAL", "HIVE_METASTORE_ERROR", "no answer"), "service"),
        (TRINO.format("EXTERNAL", "HIVE_METASTORE_ERROR", "not authorized to get"), "permission"),
        ("connection to server failed: FATAL:  password authentication failed", "login"),
        ("Compilation Error in model a (a.sql)\n  Required var 'x' not found", "missing-variable"),
    ],
)
def test_inner_text_outranks_an_outer_code(message, kind):
    assert classify(message).kind == kind


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("Database Error in model deadlock_report (models/deadlock_report.sql)\n  odd", "unknown"),
        ("odd\nLINE 3: where note = 'out of memory'\n      ^", "unknown"),
        ('invalid input syntax for type integer: "permission denied"', "unparsable-value"),
        ("", "unknown"),
        ("order 42703 of 40001 is odd", "unknown"),
    ],
)
def test_names_quoted_sql_and_row_values_are_not_taken_for_the_error(message, kind):
    assert classify(message).kind == kind


@pytest.mark.parametrize(
    "message",
    [
        "column o.amont does not exist",
        'Binder Error: Table "o" does not have a column named "amont"',
        "line 1:8: Column 'o.amont' cannot be resolved",
        "000904 (42000): SQL compilation error:\r\n\x1b[31minvalid identifier 'O.AMONT'\x1b[0m",
        "A column or function parameter with name `o`.`amont` cannot be resolved.",
    ],
)
def test_each_engine_gives_up_the_missing_column(message):
    assert classify(message).column.lower() in ("amont", "o.amont")


@pytest.mark.parametrize("kind", MESSAGES)
def test_the_wording_of_each_kind(kind):
    found = {message: classify(message).kind for message in MESSAGES[kind]}
    assert found == dict.fromkeys(MESSAGES[kind], kind)


@pytest.mark.parametrize(
    "message",
    [
        "Database Error\n  something went wrong",
        "the job failed with exit code 1",
        "order 250003 of customer 429 is odd",
        "timeout=300 retries=2 quota=none",
        "Error during request to server: BAD_REQUEST: odd",
        "IndexError: tuple index out of range",
        "the parser had a stack overflow",
        "current transaction is aborted, commands ignored until end of transaction block",
    ],
)
def test_wording_that_names_no_fault_stays_unknown(message):
    assert classify(message).kind == "unknown"


def test_an_engines_code_outranks_plain_english():
    assert classify("Binder Error: a location must be specified").kind == "invalid-sql"


def test_the_cause_at_the_end_of_a_huge_traceback_is_found():
    assert classify("  File x, line 1\n" * 100_000 + "MemoryError").kind == "memory"


@pytest.mark.parametrize("kind", MESSAGES)
def test_what_dbt_prints_around_a_message_changes_no_category(kind):
    for message in MESSAGES[kind]:
        lines = ["Database Error in model a (models/a.sql)", *message.splitlines()]
        printed = "\r\n  ".join([*lines, "compiled code at target/run/shop/models/a.sql"])
        assert classify(printed).category == classify(message).category, message
