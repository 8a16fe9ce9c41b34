"""What `why` can be asked, where it finds the change, and what it refuses."""

import subprocess

import pytest

from dbt_rca.domain.errors import RcaError
from dbt_rca.report import render
from dbt_rca.report.formats.html.waterfall import waterfall_of
from support.metrics import APP, DAY, MODELS, TODAY, ask, causes, only_where, segments, shop


@pytest.fixture(scope="module")
def calm():
    return shop()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"metric": "revenue"}, "must be one aggregate"),
        ({"metric": "max(revenue)"}, "must be one aggregate"),
        ({"metric": "sum(revenue); drop table daily"}, "must be one aggregate"),
        ({"metric": "sum((select 1))"}, "must be one aggregate"),
        ({"metric": "sum(revenue) over ()"}, "must be one aggregate"),
        ({"metric": "sum(day)"}, "The warehouse refused --metric"),
        ({"metric": "sum("}, "not valid SQL"),
        ({"metric": "sum(revenu)"}, "Did you mean revenue?"),
        ({"by": ["chanel"]}, "Did you mean channel?"),
        ({"where": "revenue > 0"}, "nothing to compare with"),
        ({"where": "day = '2020-01-01'"}, "baseline is empty"),
        ({"against": "day = '2020-01-01'"}, "baseline is empty"),
        ({"against": "day = "}, "--against is not valid SQL"),
        ({"since": "2020-01-01"}, "baseline is empty"),
        ({"since": "someday"}, "neither a date"),
        ({"since": "2026-05-01", "against": "true"}, "not both"),
    ],
)
def test_a_bad_question_gets_a_clear_error(calm, options, words):
    with pytest.raises(RcaError, match=words):
        ask(calm, **options)


@pytest.mark.parametrize(
    ("where", "baseline"),
    [
        ("day between '2026-05-25' and '2026-05-31'", "the last 4 weeks"),
        ("day >= date '2026-06-01' and day < date '2026-06-02'", "the last 5 Mondays"),
    ],
)
def test_a_period_is_compared_with_its_like(calm, where, baseline):
    why = ask(calm, where=where)
    assert (why.verdict, baseline in why.statement) == ("usual", True)


def test_a_segment_has_as_many_columns_as_it_takes():
    w = shop(f"update {{orders}} set cents = cents * 5 where {APP} and region = 'east'")
    why = ask(w)
    assert segments(why) == [{"channel": "app", "region": "east"}]
    assert set(why.segments[0].upstream.values()) == {"model.shop.stg_orders"}
    assert segments(only_where(w, by=["region"])) == [{"region": "east"}]
    expected, segment, rest, actual = waterfall_of(why)
    assert segment.x == pytest.approx(expected.width, abs=0.1)
    assert (segment.kind, segment.label) == ("up", "channel = 'app' and region = 'east'")
    assert actual.width == pytest.approx(segment.x + segment.width, abs=rest.width + 0.1)


@pytest.mark.parametrize(
    ("change", "mix"),
    [
        (f"update {{orders}} set cents = cents * 2 where {APP}", 0),
        (
            f"insert into {{orders}} select * replace (id + 90000 as id, cents + 1 as cents)"
            f" from {{orders}} where {APP}",
            1,
        ),
    ],
)
def test_an_average_tells_rate_from_mix(change, mix):
    dear = "update {orders} set cents = cents * 4 where channel = 'app'"
    (segment,) = only_where(shop(dear, change), "avg(basket)").segments
    assert segment.values == {"channel": "app"}
    assert segment.mix == pytest.approx(mix, abs=0.2)


def test_a_private_column_is_not_searched_unless_named_and_is_then_masked():
    w = shop(
        f"update {{orders}} set cents = cents * 3 where {TODAY} and email < 'u1'", pii=["email"]
    )
    assert segments(only_where(w)) == []
    why = ask(w, by=["email"])
    assert [list(values) for values in segments(why)] == [["email"]]
    assert "example.com" not in render(why, "json")


def test_a_commit_is_blamed_only_if_its_undoing_takes_the_change_back(tmp_path):
    def commit(name, sql):
        (tmp_path / "models" / f"{name}.sql").write_text(sql)
        identity = ("-c", "user.name=analytics", "-c", "user.email=analytics@example.com")
        for words in (["add", "."], [*identity, "commit", "-qm", name]):
            subprocess.run(["git", *words], cwd=tmp_path, check=True)
        head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=tmp_path, text=True)
        return head.strip()

    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    (tmp_path / "models").mkdir()
    (tmp_path / "dbt_project.yml").write_text("name: shop")
    edits = {
        "stg_orders": MODELS["stg_orders"] + " and channel = 'web'",
        "daily": MODELS["daily"] + " order by 1",
    }
    commits = [commit(name, MODELS[name]) for name in edits]
    commits += [commit(name, sql) for name, sql in edits.items()]
    w, then = shop(**edits), shop().project.nodes
    # As dbt would compile each commit.
    w.compile_at = lambda at, ids: {
        n: (then if at == commits[1] or n.endswith("daily") else w.project.nodes)[n].compiled_code
        for n in ids
    }
    why = ask(w, root=tmp_path, where=f"day < '{DAY}'", since=commits[1])
    assert causes(why) == [("code-change", "stg_orders", "proven")]
    assert why.incidents[0].origin.commit == commits[2]
    assert segments(why) == [{"channel": "app"}]


def test_a_ratio_whose_denominator_has_swollen_has_its_segment():
    w = shop(f"update {{orders}} set cents = cents * 1000 where {APP}")
    assert segments(only_where(w, "sum(orders) / sum(revenue)")) == [{"channel": "app"}]


def test_a_column_may_be_named_like_one_of_the_sums():
    sales = "select day, channel as product, amount, 0 as profit from {stg_orders}"
    w = shop(f"update {{orders}} set cents = cents * 2 where {APP}", sales=sales)
    assert segments(only_where(w, "avg(amount)", "sales")) == [{"product": "app"}]
