"""Input at and past the limits of docs/limits.md, under a cap on memory and processor time."""

import json
import os
import resource
import subprocess
import sys

import pytest

from dbt_rca.dbt_io import manifest as manifests
from dbt_rca.dbt_io import scratch
from dbt_rca.dbt_io.locate import locate
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import Flags
from support.artifacts import make_project, manifest, results, write_json
from support.diagnosing import only, shop
from support.isolation import isolate

MIB = 1024**2
ANCHORS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
EXPLAIN = ("explain", "--no-warehouse")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    make_project(isolate(monkeypatch, tmp_path))
    write_json(tmp_path / "target/run_results.json", results({"model.shop.m0": "error"}))
    return tmp_path


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))

    command = [sys.executable, "-m", "dbt_rca", *arguments]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, check=False)


def chain(length):
    return {
        f"model.shop.m{n}": {"depends_on": {"nodes": [f"model.shop.m{n - 1}"]}}
        for n in range(length)
    }


@pytest.mark.parametrize(
    ("name", "content", "arguments", "message"),
    [
        ("target/manifest.json", 2048 * MIB + 1, EXPLAIN, "larger than 2 GiB"),
        ("target/run_results.json", '{"results": ' + "[" * 10**6, EXPLAIN, "run_results.json is"),
        ("dbt_rca.yml", 10 * MIB + 1, EXPLAIN, "larger than 10 MiB"),
        ("dbt_rca.yml", ANCHORS, EXPLAIN, "over 500,000 values"),
        ("dbt_project.yml", "name: shop\nvars: &v {a: *v}", ("locks",), "over 500,000 values"),
        ("t.j2", MIB + 1, ("postmortem", "--template", "t.j2"), "larger than 1 MiB"),
    ],
    ids=["artifact", "nested artifact", "settings", "anchors", "anchor in itself", "template"],
)
def test_a_file_past_its_limit_is_refused(folder, name, content, arguments, message):
    (folder / name).write_text(content if isinstance(content, str) else "")
    if isinstance(content, int):
        os.truncate(folder / name, content)
    done = capped(*arguments)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert message in done.stderr


def test_a_long_chain_is_explained_beside_a_log_that_was_never_rotated(folder):
    write_json(folder / "target/manifest.json", manifest(chain(3500)))
    (folder / "logs").mkdir()
    (folder / "logs/dbt.log").touch()
    os.truncate(folder / "logs/dbt.log", 4096 * MIB)
    done = capped(*EXPLAIN, "--format", "json", "--report", "r.html")
    assert (done.returncode, done.stderr) == (1, "")
    assert len(json.loads(done.stdout)["incidents"][0]["impact"]["stale"]) == 3500


def test_a_graph_past_its_limit_is_refused(folder, monkeypatch):
    monkeypatch.setattr(manifests, "MOST_NODES", 3)
    assert len(manifests.load_project(write_json(folder / "a", manifest(chain(3)))).nodes) == 3
    with pytest.raises(RcaError, match="has 4 nodes"):
        manifests.load_project(write_json(folder / "a", manifest(chain(4))))


def test_a_compile_that_hangs_is_stopped(folder, monkeypatch):
    monkeypatch.setattr(scratch, "READ_ONLY_DBT", ("/bin/sh", "-c", "exec sleep 600"))
    monkeypatch.setattr(scratch, "MOST_SECONDS", 0.1)
    stopped = pytest.raises(RcaError, match="`dbt compile` was stopped")
    with stopped, scratch.scratch_run(["compile"], locate(Flags())):
        pass


def steps(number, value):
    later = (f", c{n + 1} as (select id, {value} as status from c{n})" for n in range(number))
    return f"with c0 as (select * from {{orders}}){''.join(later)} select * from c{number}"


def with_null_status(sql):
    w = shop("update {orders} set status = null where id = 7")
    w.model("m", sql)
    w.test("not_null", "m", "status")
    return w


@pytest.mark.parametrize(
    "sql",
    [f"select {'upper(' * 200}status{')' * 200} as status from {{orders}}", steps(300, "status")],
    ids=["calls", "steps"],
)
def test_sql_that_is_too_deep_costs_only_its_own_trace(sql):
    assert "nested too deeply" in only(with_null_status(sql)).because[-1]


def test_a_column_used_twice_in_each_step_does_not_double_each_query():
    w = with_null_status(steps(12, "coalesce(status, status)"))
    incident = only(w)
    assert (incident.cause, incident.confidence) == ("null-in-source", "proven")
    assert max(map(len, w.statements)) < 30_000
