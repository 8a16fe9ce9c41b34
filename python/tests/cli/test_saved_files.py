"""Users' files as editors and other systems save them."""

import pytest
from msgspec.structs import replace

from dbt_rca.config.loader import load_settings
from dbt_rca.diagnose import diagnose
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.diagnose.verdicts.seed_lines import in_seed_file
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.incident import Origin, SourceRef
from dbt_rca.domain.project import Node, Project
from dbt_rca.workflows.logs import read_logs
from support.diagnosing import shop
from support.isolation import isolate

SEED = (
    "\ufeffId, Price,active,at,note\r\n"
    '7,2.50,TRUE,2026-06-01 02:00:00,"two\r\nlines"\r\n'
    "\r\n"
    "007, 3,false,2026-06-02 02:00:00,Zürich\r\n"
)
INFO = '{"time": "2026-06-01T02:00:00Z", "level": "info", "message": "start"}'
ERROR = '{"time": "2026-06-01T02:00:01Z", "level": "error", "message": "connection refused"}'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    return isolate(monkeypatch, tmp_path)


def test_the_settings_are_found_in_any_letter_case_but_only_once(folder):
    (folder / "DBT_RCA.YML").write_text("lock: hard")
    assert load_settings(folder).lock == "hard"
    (folder / "dbt_rca.yaml").write_text("lock: soft")
    with pytest.raises(RcaError, match="Keep one"):
        load_settings(folder)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budget: {rows: 5}\nlock: hard\nbudget: {seconds: 9}", "line 3.*budget is there twice"),
        ("budget:\n\trows: 5", "line 2.*Indent with spaces"),
        ("lock:\xa0hard\nbudget:\n  rows: 5", "no-break space"),
    ],
)
def test_a_mistake_that_is_hard_to_see_is_named(folder, text, message):
    (folder / "dbt_rca.yml").write_text(text, encoding="utf-8")
    with pytest.raises(RcaError, match=message):
        load_settings(folder)


@pytest.mark.parametrize(
    ("values", "line"),
    [
        ({"price": 2.5}, 2),
        ({"active": True}, 2),
        ({"at": "2026-06-01T02:00:00+00:00"}, 2),
        ({"id": 7}, 5),
        ({"id": 7, "price": 3}, 5),
        ({"note": "Zürich"}, 5),
        ({"note": "zürich"}, None),
        ({"id": "007"}, 5),
        ({"id": "07"}, None),
    ],
)
def test_a_seeds_row_is_found_however_its_values_are_spelled(folder, values, line):
    (folder / "a.csv").write_bytes(SEED.encode())
    seed = Node(id="seed.shop.a", kind="seed", name="a", package="shop", relation="a", file="a.csv")
    project = Project(name="shop", root=folder, nodes={seed.id: seed})
    ref = SourceRef(node=seed.id, values=values, rows=1, by_key=True)
    assert in_seed_file(project, Origin(), ref).line == line


@pytest.mark.parametrize(("above", "line"), [("", 3), ("\r\n  \r\n", 5)])
def test_a_joins_line_counts_the_blank_lines_that_dbt_strips(folder, above, line):
    sql = "select o.id\r\nfrom {orders} o\r\njoin {customers} c on c.id <= o.customer_id"
    (folder / "m.sql").write_bytes(f"{above}{sql}\r\n".encode())
    w = shop()
    w.model("m", sql, file="m.sql")
    w.test("unique", "m", "id")
    scene = RunContext(
        project=replace(w.project, root=folder), run=w.run_tests(), reader=w, compiler=w
    )
    assert diagnose(scene).incidents[0].origin.line == line


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ([f"{INFO},", f"{ERROR},"], "failed"),
        ([INFO, ERROR[:-9], INFO], "warned"),
        ([INFO, INFO], "passed"),
    ],
)
def test_a_json_log_with_odd_lines_does_not_pass_unread(folder, lines, status):
    (folder / "a.log").write_text("\n".join(lines) + "\n")
    assert read_logs([folder / "a.log"]).status == status
