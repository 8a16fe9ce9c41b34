import duckdb

from support.engines import Database
from support.projects import DbtProject


def test_the_demo_breaks_its_shop_and_mends_it_by_quarantine(tmp_path):
    earlier = tmp_path / "a shop"
    earlier.mkdir()
    for name in (".dbt-rca-demo", "shop.duckdb"):
        (earlier / name).write_text("left by an earlier demo")
    users_own = {"DBT_TARGET": "prod", "DBT_RCA_STATE_URL": "not a URL"}

    outside = DbtProject(tmp_path, Database("duckdb", tmp_path))
    output = outside.rca("demo", "a shop", env=users_own, exits=0).stdout

    diagnosis = " ".join(output.partition("--report report.html")[2].partition("\n3. ")[0].split())
    for fact in ("1 incident", "proven", "312", "orders_0601_fix.csv", "Finance", "order_events"):
        assert fact in diagnosis
    assert "orders_0601_fix.csv" in (earlier / "report.html").read_text(encoding="utf-8")
    with duckdb.connect(str(earlier / "shop.duckdb")) as shop:
        for table in ("fct_orders", "order_events"):
            counts = shop.execute(f"select count(*), count(distinct order_id) from {table}")
            assert counts.fetchall() == [(2772, 2772)]
        resent = "select count(*) from raw.orders where file_name = 'orders_0601_fix.csv'"
        assert shop.execute(resent).fetchall() == [(312,)]
    preview = " ".join(output.partition("$ dbt-rca quarantine")[2].partition("\n4. ")[0].split())
    for fact in ("hold 312 rows of raw.orders", "7 rows differ", "The failure ends"):
        assert fact in preview
