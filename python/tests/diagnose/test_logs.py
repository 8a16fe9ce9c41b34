import gzip
import json
import os

import pytest
from click.testing import CliRunner

from dbt_rca.cli.commands.logs import command
from dbt_rca.diagnose.logs.problems import main_problem
from dbt_rca.diagnose.logs.verdicts import classify_trace
from dbt_rca.domain.errors import RcaError
from dbt_rca.external.logs.reader import LogReader
from dbt_rca.report import FORMATS, render
from dbt_rca.report.phrases import headline
from dbt_rca.workflows.logs import read_logs
from support.artifacts import make_project, manifest, write_json
from support.isolation import isolate

CHATTER = "2026-06-01 02:00:00 INFO Loaded a batch\n"
TASK_LOG = """\
[2026-06-01T02:00:00+0000] {task.py:1} INFO - Running with postgres://shop:hunter2x@db/shop
[2026-06-01T02:00:01+0000] {warnings.py:1} WARNING - This option is not supported any more
[2026-06-01T02:00:02+0000] {subprocess.py:1} INFO - Traceback (most recent call last):
[2026-06-01T02:00:02+0000] {subprocess.py:1} INFO -   File "/app/load.py", line 7, in load
[2026-06-01T02:00:02+0000] {subprocess.py:1} INFO -     connect(password="hunter2x")
[2026-06-01T02:00:02+0000] {subprocess.py:1} INFO - psycopg2.OperationalError: Connection refused
[2026-06-01T02:00:03+0000] {subprocess.py:1} INFO - Command exited with return code 1
[2026-06-01T02:00:03+0000] {task.py:1} ERROR - Task failed with exception
Traceback (most recent call last):
  File "/usr/lib/python3.11/site-packages/airflow/bash.py", line 1, in execute
    raise AirflowException(
airflow.exceptions.AirflowException: Bash command failed. The command returned a non-zero exit code 1.
[2026-06-01T02:00:04+0000] {runner.py:1} ERROR - Failed to execute job 4 for task a (Connection refused; 9)
"""  # noqa: E501
DBT_LOG = """\
============================== 02:00:00.1 | 11111111-1111-1111-1111-111111111111 \
==============================
02:00:01.000000 [error] [Thread-1 (]: 1 of 2 ERROR creating sql table model main.a [ERROR in 0.1s]
02:00:02.000000 [error] [MainThread]: Failure in model a (models/a.sql)
02:00:02.000000 [error] [MainThread]:   Database Error in model a (models/a.sql)
  column "amont" does not exist
============================== 03:00:00.1 | 22222222-2222-2222-2222-222222222222 \
==============================
03:00:01.000000 [error] [MainThread]: Failure in test unique_b_id (models/b.yml)
03:00:01.000000 [error] [MainThread]:   Got 2 results, configured to fail if != 0
"""


@pytest.fixture
def write(tmp_path):
    def write(content, name="a.log"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize(
    "content",
    [
        TASK_LOG,
        TASK_LOG.replace("\n", "\r"),
        "\ufeff" + TASK_LOG.replace("\n", "\r\n\r\n"),
        gzip.compress(TASK_LOG.encode()),
    ],
    ids=["plain", "carriage returns", "windows", "gzip"],
)
def test_the_real_error_is_the_one_incident_and_its_echoes_are_not(write, content):
    report = read_logs([write(content)])
    (incident,) = report.incidents
    assert (report.status, incident.cause) == ("failed", "connection-failed")
    assert incident.because == ("psycopg2.OperationalError: Connection refused",)
    assert (incident.origin.file, incident.origin.line) == ("/app/load.py", 7)
    assert incident.evidence[0].result[0]["text"].count("\n") == 3


def test_the_main_problem_of_a_task_is_its_real_error():
    assert main_problem(LogReader(TASK_LOG.splitlines())).root.name == "OperationalError"
    assert main_problem(LogReader([CHATTER])) is None


def test_echoes_alone_are_still_one_failure(write):
    report = read_logs([write("ERROR Bash command failed\nERROR Marking task as FAILED\n")])
    (incident,) = report.incidents
    assert (report.status, incident.confidence) == ("failed", "unknown")


def test_errors_that_differ_in_their_code_are_kept_apart(write):
    content = "".join(f"ERROR The API answered with status {code}\n" for code in (401, 503, 503))
    found = [(it.cause, it.statement[:1]) for it in read_logs([write(content)]).incidents]
    assert found == [("access-denied", "1"), ("service-fault", "2")]


def test_a_lost_task_is_the_error_only_when_its_job_was_aborted(write):
    lost = "26/06/01 02:00:00 WARN Tasks: Lost task 1.0 (TID 2): java.lang.OutOfMemoryError\n"
    aborted = "26/06/01 02:00:01 ERROR Tasks: Task 1 in stage 0.0 failed 4 times; aborting job\n"
    for content, severity in [(lost, "warning"), (lost + aborted, "error")]:
        (incident,) = read_logs([write(content)]).incidents
        assert (incident.cause, incident.severity) == ("out-of-resources", severity)


def test_dbts_log_gives_each_node_its_error_and_each_invocation_its_own(write):
    path = write(DBT_LOG)
    os.utime(path, (JUNE_FIRST_AT_THREE + 9 * 3600,) * 2)
    found = [(it.origin.file, it.category) for it in read_logs([path]).incidents]
    assert found == [("models/a.sql", "logic"), ("models/b.yml", "data")]
    (incident,) = read_logs([path], follow="22222222-2222-2222-2222-222222222222").incidents
    assert incident.origin.file == "models/b.yml"


JUNE_FIRST_AT_THREE = 1780282802
CONSOLE = "{0}  Running with dbt=1.11.0\n{0}  Database Error in model {1} (models/{1}.sql)\n  {2}\n"


@pytest.mark.parametrize(
    "content",
    [
        DBT_LOG,
        CONSOLE.format("02:00:01", "a", "syntax error") + CONSOLE.format("03:00:01", "b", "no"),
        "01:00:00 ERROR First\n00:30:00 INFO Again\n03:00:01 ERROR Second\n",
    ],
    ids=["dbt.log", "the console", "a clock that goes back"],
)
def test_a_log_without_dates_is_dated_only_where_its_last_change_tells_the_day(write, content):
    path = write(content)

    def times(changed):
        os.utime(path, (changed, changed))
        return {str(each.timeline.began) for each in read_logs([path]).incidents}

    assert times(JUNE_FIRST_AT_THREE) == {"None", "2026-06-01 03:00:01+00:00"}
    assert times(JUNE_FIRST_AT_THREE + 50 * 3600) == {"None"}


def test_a_run_without_dates_keeps_its_times_across_midnight(write):
    path = write("23:59:00 ERROR First\n03:00:01 INFO Done\n")
    os.utime(path, (JUNE_FIRST_AT_THREE, JUNE_FIRST_AT_THREE))
    report = read_logs([path])
    assert str(report.incidents[0].timeline.began) == "2026-05-31 23:59:00+00:00"
    assert not any("no date" in note for note in report.notes)


def test_errors_are_grouped_by_template_and_hour_across_files(write, tmp_path):
    line = "2026-06-01 {}:00 ERROR Order {} in '{}' has no price\n"
    write(line.format("03:10", 7, "x.csv") + line.format("03:20", 81, "y.csv"))
    write(line.format("01:30", 9, "z.csv") + "2026-06-01 04:00:00 ERROR Other\n", "sub/b.log")
    first, _ = read_logs([tmp_path, tmp_path / "a.log"]).incidents
    assert first.statement.startswith("3 errors in ")
    assert first.because == ("Order 9 in 'z.csv' has no price",)
    assert f"{first.timeline.began:%H:%M}" == "01:30"
    assert [(row["hour"][11:16], row["count"]) for row in first.evidence[1].result] == [
        ("01:00", 1),
        ("03:00", 2),
    ]


@pytest.mark.parametrize(
    ("errors", "quiet_hour", "flags"),
    [
        (5, 0, []),
        (6, 0, ["The error rate is 6.0%, above 5%."]),
        (6, 900, ["The error rate is above 5% in the hour from 2026-06-01 02:00 UTC (6.0%)."]),
    ],
)
def test_an_error_rate_above_five_percent_is_flagged(write, errors, quiet_hour, flags):
    content = CHATTER * (100 - errors) + CHATTER.replace("INFO", "ERROR") * errors
    report = read_logs([write(content + CHATTER.replace("02:", "03:") * quiet_hour)])
    assert [note for note in report.notes if "rate" in note] == flags


def test_a_flood_of_templates_does_not_keep_out_the_real_error(write, monkeypatch):
    monkeypatch.setattr("dbt_rca.diagnose.logs.tally.MOST_TEMPLATES", 3)
    noise = "".join(f"ERROR odd {word}\n" for word in ("one", "two", "three", "four"))
    report = read_logs([write(noise + "ERROR No space left on device\n")])
    assert [it.cause for it in report.incidents] == ["out-of-resources", "unknown", "unknown"]
    assert report.notes[-1].endswith("leaves out 2 entries.")


def test_an_id_is_followed_in_time_order_across_zones(write, tmp_path):
    write("2026-06-01T04:00:03+02:00 ERROR run-1 third\n2026-06-01T02:00:00Z ERROR run-12 not\n")
    entry = {"ts": "2026-05-31T19:00:01-07:00", "level": "info", "msg": "first", "id": "run-1"}
    write(json.dumps(entry) + "\n", "b.json")
    write("26/06/01 11:00:02 INFO second\n", "run_id=run-1/c.log")
    report = read_logs([tmp_path], follow="run-1", timezone="Asia/Tokyo")
    assert [step.text for step in report.trail] == ["first", "second", "run-1 third"]
    assert [incident.because for incident in report.incidents] == [("run-1 third",)]


def test_the_command_prints_the_trail_and_keeps_json_pure(write):
    arguments = [str(write(TASK_LOG, "run_id=r7/1.log")), "--follow", "r7"]
    text = CliRunner().invoke(command, arguments, standalone_mode=False)
    data = CliRunner().invoke(command, [*arguments, "--format", "json"], standalone_mode=False)
    assert (text.return_value, data.return_value) == (1, 1)
    assert text.stdout.startswith("2026-06-01 02:00:00 UTC  info ")
    assert len(json.loads(data.stdout)["trail"]) == 6


@pytest.mark.parametrize("output_format", FORMATS)
def test_credentials_reach_no_format(write, output_format):
    page = render(read_logs([write(TASK_LOG, "r7/1.log")], follow="r7"), output_format)
    assert "Connection refused" in page
    assert "hunter2x" not in page


def test_a_clean_log_passes(write):
    report = read_logs([write(CHATTER + "2026-06-01 02:00:01 WARN Option x is not supported\n")])
    assert (report.status, report.incidents) == ("passed", ())


def test_a_truncated_log_gives_what_it_holds_and_says_so(write):
    filler = "".join(f"2026-06-01 03:00:00 INFO batch {n**7}\n" for n in range(500))
    cut_gzip = read_logs([write(gzip.compress((TASK_LOG + filler).encode())[:-300])])
    cut_text = read_logs([write(TASK_LOG[:-20])])
    assert cut_gzip.incidents[0].cause == cut_text.incidents[0].cause == "connection-failed"
    assert "truncated" in cut_gzip.notes[-1]
    assert "cut short" in cut_text.notes[-1]


@pytest.mark.parametrize(
    ("content", "remark"),
    [
        ("", "empty"),
        ("at,amount\n2026-06-01 02:00:00,12\n", "not a log"),
        ("# Notes\nSet the level to one of these.\nINFO is the default.\n", "not a log"),
        ('{"id": 1, "message": "hello"}\n', "not a log"),
        (CHATTER.encode("utf-16"), "neither UTF-8 text nor gzip"),
        ('{"Event":"SparkListenerLogStart"}\n', "dbt-rca spark"),
    ],
)
def test_a_file_that_is_not_a_log_is_never_healthy(write, content, remark):
    other = write(content, "other")
    with pytest.raises(RcaError, match=remark):
        read_logs([other])
    beside_a_log = read_logs([other, write(CHATTER)])
    assert beside_a_log.status == "warned"
    assert remark in beside_a_log.notes[-1]


def test_bad_arguments_say_what_is_wrong(write, tmp_path):
    with pytest.raises(RcaError, match="holds no files"):
        read_logs([tmp_path])
    with pytest.raises(RcaError, match="does not exist"):
        read_logs([tmp_path / "nope.log"])
    with pytest.raises(RcaError, match="carries the id r9"):
        read_logs([write(CHATTER)], follow="r9")
    with pytest.raises(RcaError, match="Did you mean Europe/Paris"):
        read_logs([write(CHATTER)], timezone="Europe/Pariss")


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("AirflowSensorTimeout: Sensor has timed out; run duration of 61", "sensor-timeout"),
        ("airflow.exceptions.AirflowTaskTimeout: Timeout, PID: 12", "timeout"),
        ("AirflowTaskTimeout: DagBag import timeout for /dags/a.py", "dag-import-error"),
        ("Task exited with return code -9", "out-of-resources"),
        ("AirflowNotFoundException: The conn_id `shop` isn't defined", "bad-configuration"),
        ("DataError: Data too long for column 'value'\n[SQL: INSERT INTO xcom", "oversized-xcom"),
        ("DataError: Data too long for column 'name'\n[SQL: INSERT INTO a", "unparsable-value"),
        ("Some of the external tasks ['a'] in DAG b failed.", "upstream-failed"),
        ("Detected zombie job: {'simple_task_instance': 1}", "worker-lost"),
        ("org.apache.spark.SparkException: Task not serializable", "serialization-error"),
        ("Container killed by YARN for exceeding physical memory limits", "out-of-resources"),
        ("Parquet column cannot be converted in file a. Column: [b]", "schema-change"),
        ("java.lang.ClassNotFoundException: org.postgresql.Driver", "missing-dependency"),
        ("AttributeError: 'NoneType' object has no attribute 'id'", "code-error"),
        ("ValueError: time data '31.02.' does not match format '%F'", "unparsable-value"),
        ("IOException: Another instance of Derby may have already booted", "concurrent-write"),
        ("Could not find any valid local directory for s3ablock-0001", "out-of-resources"),
        ("AirflowException: Waiter JobComplete failed: a terminal state", "upstream-failed"),
        ("zoneinfo.ZoneInfoNotFoundError: Mars/Olympus", "bad-configuration"),
        ('Odd\n  File "/lib/python3/a.py", line 1\n    log("out of memory")', "unknown"),
    ],
)
def test_documented_failures_of_airflow_and_spark(message, cause):
    assert classify_trace(message).cause == cause


def test_a_single_word_gives_a_category_but_no_cause(write):
    (incident,) = read_logs([write("ERROR The broker went away\n")]).incidents
    assert (incident.category, incident.runbook) == ("infrastructure", "infrastructure")
    assert (incident.cause, incident.confidence) == ("unknown", "unknown")


@pytest.mark.parametrize(
    ("trace", "category"),
    [
        ("[CANNOT_OPEN_SOCKET] odd", "infrastructure"),
        ("a.OddException: odd\n\tat org.apache.parquet.Page.read(Page.java:1)", "data"),
        (
            "a.OddException: odd\n\tat org.apache.parquet.Page.read(Page.java:1)\n"
            "Caused by: b.OddException\n\tat io.netty.Channel.read(Channel.java:1)",
            "infrastructure",
        ),
        ('  File "/lib/python3/airflow/secrets/a.py", line 1\nOddError: odd', "configuration"),
        ("a.OddException: odd\n\tat com.shop.Job.run(Job.java:1)", "unknown"),
    ],
)
def test_a_code_or_the_library_that_raised_it_gives_a_category_but_no_cause(trace, category):
    verdict = classify_trace(trace)
    assert (verdict.category, verdict.cause) == (category, "unknown")


def test_the_headline_does_not_take_each_entry_for_a_failure(write):
    assert (
        headline(read_logs([write(TASK_LOG)]))
        == "1 incident in 4 error entries and 1 warning entry"
    )


@pytest.mark.parametrize("tags", [["PII"], []])
def test_quoted_rows_are_masked_and_in_a_project_with_pii_quoted_values(
    write, tmp_path, monkeypatch, tags
):
    isolate(monkeypatch, make_project(tmp_path))
    write_json(tmp_path / "target/manifest.json", manifest({"seed.shop.people": {"tags": tags}}))
    errors = (
        'invalid input syntax for type integer: "VALUE1"',
        "Conversion Error: Could not convert string 'VALUE2' to INT32",
        'duplicate key value violates unique constraint "k"\nDETAIL: Key (a)=(VALUE3) exists.',
        "null value violates not-null constraint\nDETAIL: Failing row contains (null, ROW1).",
    )
    log = write("".join(f"2026-06-01 02:00:00 ERROR {error}\n" for error in errors))
    told = render(read_logs([log]), "json")
    assert [f"VALUE{n}" in told for n in (1, 2, 3)] == [not tags] * 3
    assert "Failing row contains *****." in told and "ROW1" not in told
