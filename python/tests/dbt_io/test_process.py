"""The child process, with a script in dbt's place so that each ending can be staged."""

import os
import signal
import subprocess
import sys
import threading
from datetime import UTC, datetime
from textwrap import dedent

import psutil
import pytest

from dbt_rca.dbt_io import process, scratch
from dbt_rca.dbt_io.compiler import DbtCompiler
from dbt_rca.dbt_io.invoke import invoke
from dbt_rca.dbt_io.locate import locate
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.run import Status
from dbt_rca.domain.terminal import Terminal
from support.artifacts import make_project, results, write_json
from support.isolation import isolate

HARNESS = """
from dbt_rca.dbt_io.process import run_dbt
from dbt_rca.domain.terminal import Terminal
ended = run_dbt(["build"], Terminal(echo=lambda line: print(line, end="", flush=True)))
print(ended.code, ended.signalled)
"""


@pytest.fixture
def dbt_is(tmp_path, monkeypatch):
    isolate(monkeypatch, make_project(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def install(body):
        (tmp_path / "dbt").write_text(f"#!/bin/sh\n{dedent(body)}\n")
        (tmp_path / "dbt").chmod(0o755)

    return install


def harness():
    return subprocess.Popen([sys.executable, "-c", HARNESS], stdout=subprocess.PIPE, text=True)


def verdict():
    return invoke(("build",), locate(Flags()), Terminal()).run


def test_arguments_arrive_untouched_and_streams_stay_apart(dbt_is):
    dbt_is("printf '%s\\n' \"$@\"; echo oops >&2; exit 1")
    argv, out, err = ["build", "--vars", "{a: 'x  $HOME'}", "", "-s", "*"], [], []
    ended = process.run_dbt(argv, Terminal(echo=out.append, echo_error=err.append))
    assert (out, err, ended.code) == ([f"{word}\n" for word in argv], ["oops\n"], 1)


@pytest.mark.parametrize("name", ["INT", "TERM"])
def test_a_signal_is_forwarded_and_dbt_may_clean_up(dbt_is, name):
    dbt_is(f"trap 'echo cleaned up; exit 2' {name}; echo ready; while :; do sleep 0.05; done")
    with harness() as parent:
        assert parent.stdout.readline() == "ready\n"
        parent.send_signal(getattr(signal, f"SIG{name}"))
        assert parent.stdout.read() == "cleaned up\n2 True\n"


def test_sigkill_leaves_neither_dbt_nor_its_children(dbt_is):
    dbt_is("trap '' INT TERM HUP; sleep 600 & echo $$ $!; wait")
    with harness() as parent:
        family = [psutil.Process(int(pid)) for pid in parent.stdout.readline().split()]
        parent.kill()
    for _ in range(600):
        _, family = psutil.wait_procs(family, timeout=0.1)
        if not (family := [each for each in family if each.status() != psutil.STATUS_ZOMBIE]):
            break
    assert family == []


@pytest.mark.parametrize(("trap", "code"), [("'exit 2'", 2), ("''", -signal.SIGKILL)])
def test_a_lock_holder_can_stop_dbt(dbt_is, monkeypatch, trap, code):
    dbt_is(f"trap {trap} INT; echo ready; while :; do sleep 0.05; done")
    monkeypatch.setattr(process, "GRACE_SECONDS", 0 if code < 0 else 600)
    stop = threading.Event()
    ended = process.run_dbt(["build"], Terminal(echo=lambda _: stop.set()), stop=stop)
    assert (ended.code, ended.signalled) == (code, False)


def test_dbt_is_found_beside_the_interpreter_or_the_install_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert process.find_dbt().startswith(sys.prefix)
    monkeypatch.setattr(process.sysconfig, "get_path", lambda _: str(tmp_path))
    with pytest.raises(RcaError, match="pip install"):
        process.find_dbt()


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("exit 0", "wrote no run_results.json"),
        ("touch target/run_results.json", "wrote no run_results.json"),
        ("echo 'Error: No such option: --nope' >&2; exit 2", "No such option: --nope"),
        ("kill -KILL $$", "killed by SIGKILL"),
        ("printf '{\"resu' > target/run_results.json", "cut short"),
        ("cp fresh.json target/run_results.json; echo lost the database; exit 2", "lost the"),
    ],
)
def test_never_green_by_mistake(dbt_is, tmp_path, script, error):
    green = {"model.shop.a": "success"}
    write_json(
        tmp_path / "target/run_results.json", results(green, generated_at="2020-01-01T00:00:00Z")
    )
    write_json(tmp_path / "fresh.json", results(green, generated_at="2999-01-01T00:00:00Z"))
    dbt_is(script)
    run = verdict()
    assert run.status is Status.DID_NOT_RUN
    assert error in run.error


@pytest.mark.parametrize(("code", "status"), [(0, Status.WARNED), (1, Status.DID_NOT_RUN)])
def test_results_of_an_overlapping_run_are_not_taken(dbt_is, tmp_path, code, status):
    theirs = results({"model.shop.a": "success"}, generated_at=datetime.max.isoformat())
    theirs["metadata"]["env"] = {"RCA_LAUNCH": "another"}
    write_json(tmp_path / "theirs.json", theirs)
    dbt_is(f"mkdir target; cp theirs.json target/run_results.json; exit {code}")
    run = verdict()
    assert (run.status, run.results, "overwrote" in run.error) == (status, (), True)


def test_an_archive_that_cannot_be_written_changes_no_verdict(dbt_is, tmp_path):
    (tmp_path / ".dbt_rca").write_text("in the way")
    tomorrow = datetime.now(UTC).replace(year=2999, day=1).isoformat()
    write_json(tmp_path / "fresh.json", results({"model.shop.a": "success"}, generated_at=tomorrow))
    dbt_is("mkdir target; cp fresh.json target/run_results.json")
    invocation = invoke(("build",), locate(Flags()), Terminal())
    assert invocation.run.status is Status.PASSED
    assert "not archived" in invocation.notes[0]


def test_a_compile_takes_no_default_selector_or_favored_state(dbt_is, tmp_path, monkeypatch):
    dbt_is('echo "$DBT_FAVOR_STATE $DBT_ENGINE_FAVOR_STATE $*" > seen; exit 2')
    monkeypatch.setattr(scratch, "READ_ONLY_DBT", ("dbt",))
    monkeypatch.setenv("DBT_FAVOR_STATE", "true")
    monkeypatch.setenv("DBT_ENGINE_FAVOR_STATE", "true")
    models = [Node(id=f"model.shop.m{n}", kind="model", name=f"m{n}") for n in range(501)]
    project = Project(nodes={model.id: model for model in models})

    DbtCompiler(locate(Flags()), project).compile(list(project.nodes), full_refresh=True)

    seen = (tmp_path / "seen").read_text()
    assert seen.startswith("false false ") and " compile --select fqn:* --" in seen
