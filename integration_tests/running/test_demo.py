"""The tutorial as it is written, which starts with the demo."""

import duckdb

from support import manual
from support.engines import Database
from support.projects import REPOSITORY, DbtProject

TUTORIAL = manual.tokens(REPOSITORY / "docs" / "tutorial.md")
USERS_OWN = {"DBT_TARGET": "prod", "DBT_RCA_STATE_URL": "not a URL"}


def test_the_demo_mends_its_shop_by_quarantine_and_the_tutorial_at_the_source(tmp_path):
    start = tmp_path / "my projects"
    folder = start / "dbt-rca-demo"
    folder.mkdir(parents=True)
    for name in (".dbt-rca-demo", "shop.duckdb"):
        (folder / name).write_text("left by an earlier demo")
    shell = DbtProject(start, Database("duckdb", tmp_path))
    # Only the installation is in a block of another language.
    demo, *rest = (each for each in TUTORIAL if each.info in ("bash", "text"))

    check_demo(type_in(shell, demo.content, USERS_OWN), folder)

    for block in rest:
        if block.info == "bash":
            output = type_in(shell, block.content, {"DBT_PROFILES_DIR": str(folder)})
        else:
            assert not_printed(block.content, output) == [], output
    check_tables(folder)
    assert "orders_0531_again.csv" in (folder / "postmortem.md").read_text(encoding="utf-8")


def type_in(shell, script, env):
    output = ""
    for line in script.splitlines():
        if line.startswith("cd "):
            shell.root /= line.removeprefix("cd ")
        else:
            exits = 1 if line.endswith("# exits 1") else 0
            output += shell.run("sh", "-c", line, env=env, exits=exits).stdout
    return output


def not_printed(shown, output):
    """The page wraps long lines, and has `...` for what it leaves out."""
    parts = (part for line in shown.splitlines() for part in line.split("..."))
    return [part for part in parts if squeezed(part) not in squeezed(output)]


def squeezed(text):
    return " ".join(text.split())


def check_demo(output, folder):
    diagnosis = squeezed(output.partition("--report report.html")[2].partition("\n3. ")[0])
    for fact in ("1 incident", "proven", "312", "orders_0601_fix.csv", "Finance", "order_events"):
        assert fact in diagnosis
    assert "orders_0601_fix.csv" in (folder / "report.html").read_text(encoding="utf-8")
    preview = squeezed(output.partition("$ dbt-rca quarantine")[2].partition("\n4. ")[0])
    for fact in ("hold 312 rows of raw.orders", "7 rows differ", "The failure ends"):
        assert fact in preview
    check_tables(folder)


def check_tables(folder):
    with duckdb.connect(str(folder / "shop.duckdb")) as shop:
        for table in ("fct_orders", "order_events"):
            counts = shop.execute(f"select count(*), count(distinct order_id) from {table}")
            assert counts.fetchall() == [(2772, 2772)]
        resent = "select count(*) from raw.orders where file_name = 'orders_0601_fix.csv'"
        assert shop.execute(resent).fetchall() == [(312,)]
