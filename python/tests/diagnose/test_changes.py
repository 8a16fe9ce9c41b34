import pytest
from msgspec.structs import replace

from dbt_rca.diagnose.changes import changes_in
from dbt_rca.diagnose.run_context import GoodRun, RunContext
from dbt_rca.domain.project import Column, Macro, Node, Project
from dbt_rca.domain.run import Run, Status
from support.memory import MemoryWarehouse
from support.repositories import IDENTITY, commit

ID, FILE = "model.shop.m", "models/m.sql"
MACROS = "{% macro tax() %}0.2{% endmacro %}\n{% macro other() %}1{% endmacro %}"
FILES = {"dbt_project.yml": "name: shop\nvars: {rate: 1, other: 1}", "macros/all.sql": MACROS}


class Compiler:
    def compile_at(self, commit, node_ids):
        return dict.fromkeys(node_ids, f"as of {commit}")


def project(code="select 1", root=None, macro="0.2", package="1", **fields):
    macros = {
        "macro.shop.tax": Macro(id="macro.shop.tax", file="macros/all.sql", code=macro),
        "macro.utils.pad": Macro(id="macro.utils.pad", file="macros/pad.sql", code=package),
    }
    usual = {"file": FILE, "raw_code": code, "compiled_code": code, "macros": tuple(macros)}
    node = Node(id=ID, kind="model", name="m", relation="shop.m", **usual | fields)
    return Project(name="shop", root=root, nodes={ID: node}, macros=macros)


def changes(now, before=None, since=None, passed=None, passed_before=None):
    earlier = Run(status=Status.PASSED, commit=since, args={"vars": passed_before or {}})
    good = GoodRun(project=before, run=earlier) if before else None
    run = Run(status=Status.FAILED, args={"vars": passed or {}})
    return changes_in(RunContext(project=now, run=run, last_good=good, compiler=Compiler()), [ID])


@pytest.mark.parametrize(
    ("before", "now", "kind"),
    [
        (project(), project("select 2"), "code"),
        (project(), project(macro="0.3"), "macro"),
        (project(), project(package="2"), "package"),
        (project(config={"unique_key": "a"}), project(config={"unique_key": "b"}), "config"),
        (project("var('rate')", compiled_code="1"), project("var('rate')"), "var"),
        (Project(), project(), "new_node"),
    ],
)
def test_each_kind_of_difference_from_the_last_good_run(before, now, kind):
    assert [change.kind for change in changes(now, before)] == [kind]


@pytest.mark.parametrize(
    ("before", "now"),
    [
        (project("select\n1"), project("select\r\n1")),
        (project(config={"tags": []}), project(config={"tags": ["a"]})),
        (project("run_started_at var('a')", compiled_code="1"), project("run_started_at var('a')")),
    ],
)
def test_what_cannot_change_its_rows_is_no_change(before, now):
    assert changes(now, before, passed={"unread": 1}) == []


def test_a_var_is_named_without_its_value():
    same = project("var('rate')")
    [change] = changes(same, same, passed={"rate": "s3cret"})
    assert change.summary == "the var rate changed in --vars since the last good run"
    assert "s3cret" not in repr(change)


@pytest.mark.parametrize(
    ("before", "now", "kinds"),
    [
        ("2026-06-01", "2026-06-02", []),
        ("20260601T0300", "20260602T0300", []),
        ("2026-06-02", "2026-05-02", ["var"]),
        ("30", "31", ["var"]),
    ],
)
def test_a_date_that_moves_on_is_no_change(before, now, kinds):
    old, new = (project("var('day')", compiled_code=f"select '{day}'") for day in (before, now))
    found = changes(new, old, passed={"day": now}, passed_before={"day": before})
    assert [change.kind for change in found] == kinds

    old, new = (project("env_var('D')", compiled_code=f"select '{day}'") for day in (before, now))
    assert [change.kind for change in changes(new, old)] == kinds


@pytest.mark.parametrize("clock", ["run_started_at", "var('day')"])
def test_sql_that_was_compiled_for_an_earlier_day_undoes_no_edit(clock):
    days = {"passed": {"day": "2026-06-02"}, "passed_before": {"day": "2026-06-01"}}
    [change] = changes(project(f"{clock} -- why"), project(clock), since="abc", **days)
    assert change.earlier_sql == "as of abc"


def test_the_earlier_sql_is_that_of_the_good_run_unless_it_had_a_watermark():
    [change] = changes(project("select\n2"), project("select\n1"))
    assert (change.earlier_sql, change.line) == ("select\n1", 2)
    assert (change.removed, change.added) == (("1",), ("2",))
    assert changes(project(), project("select max(at) from shop.m"))[0].earlier_sql is None


def test_git_gives_the_uncommitted_edit_then_each_commit_and_no_author(tmp_path):
    first = commit(tmp_path, FILES | {FILE: "select 1"})
    second = commit(tmp_path, {FILE: "select 2"})
    third = commit(tmp_path, {"macros/all.sql": MACROS.replace("0.2", "0.3")})
    (tmp_path / FILE).write_text("select 3")

    found = changes(project("select 3", tmp_path))

    assert [(change.kind, change.commit, change.earlier_sql) for change in found] == [
        ("code", None, f"as of {third}"),
        ("macro", third, f"as of {second}"),
        ("code", second, f"as of {first}"),
    ]
    assert IDENTITY not in repr(found)


def test_git_edits_to_other_macros_vars_and_line_endings_are_left_out(tmp_path):
    code = "select\nvar('rate')\n"
    commit(tmp_path, FILES | {FILE: code})
    commit(tmp_path, {name: text.replace("other", "another") for name, text in FILES.items()})
    (tmp_path / FILE).write_bytes(code.replace("\n", "\r\n").encode("utf-8-sig"))
    assert changes(project(code, tmp_path)) == []

    raised = commit(tmp_path, {"dbt_project.yml": "name: shop\nvars: {shop: {rate: 2}}"})
    assert [(c.kind, c.commit) for c in changes(project(code, tmp_path))] == [("var", raised)]


def test_commits_since_the_good_run_are_told_apart(tmp_path):
    commit(tmp_path, FILES | {FILE: "select 0"})
    good = commit(tmp_path, {FILE: "select 1"})
    bad = commit(tmp_path, {FILE: "select 2"})
    harmless = commit(tmp_path, {FILE: "select 2 -- why"})

    found = changes(project("select 2 -- why", tmp_path), project(), since=good)

    assert [(c.commit, c.earlier_sql) for c in found] == [
        (harmless, f"as of {bad}"),
        (bad, "select 1"),
    ]


def test_a_project_that_its_repository_does_not_track_has_no_history(tmp_path):
    commit(tmp_path, {"README.md": ""})
    (tmp_path / "models").mkdir()
    (tmp_path / FILE).write_text("select 1")
    assert changes(project(root=tmp_path)) == []


def test_a_source_that_lacks_a_documented_column_has_changed():
    warehouse = MemoryWarehouse()
    source = warehouse.source("orders", "select 1 as id")
    warehouse.nodes["orders"] = replace(source, columns=(Column(name="ID"), Column(name="amount")))
    scene = RunContext(project=warehouse.project, run=Run(status=Status.FAILED), reader=warehouse)
    assert [(c.kind, c.removed) for c in changes_in(scene, [source.id])] == [
        ("source_schema", ("amount",))
    ]
