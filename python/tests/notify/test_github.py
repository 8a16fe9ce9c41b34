import json
import os

import pytest
from markdown_it import MarkdownIt

from dbt_rca.domain.incident import Origin
from dbt_rca.notify.github import publish_comment
from support.channels import HANG, TOKEN, GitHub
from support.pipeline import incident

HOSTILE = (
    "@acme/all #12 GH-12 `a` ``b <img src=x> [x](y) *b* a@b.co :tada: $x$ \n::stop-commands::x"
)


@pytest.fixture
def github(pipeline):
    with GitHub() as server:
        server.summary = pipeline.root / "summary.md"
        server.summary.touch()
        environment = {
            "ACTIONS": "true",
            "API_URL": server.root,
            "SERVER_URL": "https://github.example.com",
            "REPOSITORY": "acme/shop",
            "RUN_ID": "99",
            "REF": "refs/pull/7/merge",
            "TOKEN": TOKEN,
            "WORKSPACE": pipeline.root.parent,
            "STEP_SUMMARY": server.summary,
        }
        for name, value in environment.items():
            pipeline.setenv(f"GITHUB_{name}", str(value))
        yield server


def test_a_failure_is_summarised_annotated_and_commented(pipeline, github, capsys):
    pipeline.fail()

    out, err = capsys.readouterr()
    assert out == ""
    assert err == (
        f"::error file={pipeline.root.name}/models/sources.yml,line=4,"
        "title=dbt-rca redelivered-batch::"
        "orders has 312 duplicated order_id. Keep the newest row per key\n"
    )
    summary = github.summary.read_text()
    assert "`orders_0601_fix.csv`" in summary
    assert "(https://github.example.com/acme/shop/actions/runs/99)" in summary
    assert github.comments[0].endswith(summary)


def test_one_comment_is_updated_in_place_however_far_down_it_is(pipeline, github):
    github.comments = ["looks good"] * 150
    pipeline.fail()
    github.comments.append(f"> {github.comments[-1]}")
    pipeline.fail(incident("refunds"))
    assert "refunds has" in github.comments[150]

    pipeline.succeed()
    assert len(github.comments) == 152
    assert "no incidents" in github.comments[150] and "orders has" in github.comments[151]


def test_a_renamed_repository_is_followed(pipeline, github):
    github.is_renamed = True
    pipeline.fail()

    assert pipeline.fail(incident("refunds")).notes == ()
    (comment,) = github.comments
    assert "refunds has" in comment


def test_the_token_follows_no_page_to_another_host(pipeline, github):
    with GitHub() as elsewhere:
        link = {"Link": f'<{elsewhere.root}/>; rel="next"'}
        github.faults = [(200, link, '[{"id": 1, "body": null}]')]

        assert "not at GITHUB_API_URL" in pipeline.fail().notes[0]
        assert elsewhere.requests == 0


def test_another_marker_keeps_a_comment_apart_from_the_runs(pipeline, github):
    pipeline.fail()
    assert publish_comment("Nothing changed", "diff", os.environ, 60, create=False) == []
    assert len(github.comments) == 1

    publish_comment("3 rows changed", "diff", os.environ, 60)
    publish_comment("Nothing changed", "diff", os.environ, 60, create=False)
    of_run, of_diff = github.comments
    assert "orders has" in of_run and of_diff.endswith("-->\nNothing changed")


def test_a_long_comment_is_cut_between_lines_and_says_so(github):
    assert publish_comment("| `@acme/é` |\n" * 9000, "diff", os.environ, 60) == []

    (comment,) = github.comments
    assert "is cut" in comment.splitlines()[1] and comment.endswith("| `@acme/é` |")


def test_the_summary_starts_below_what_the_step_wrote_and_a_full_one_is_said(pipeline, github):
    github.summary.write_text("Built")
    pipeline.fail()
    assert github.summary.read_text().startswith("Built\n\n### ")

    github.summary.write_text("x" * (1024 * 1024 - 10))
    assert pipeline.fail().notes == ("The GitHub step summary was not written: it is full.",)


def test_each_job_has_its_own_comment(pipeline, github):
    pipeline.fail(job="a")
    pipeline.succeed(job="b")

    (comment,) = github.comments
    assert "orders has" in comment


def test_a_green_run_says_nothing(pipeline, github, capsys):
    pipeline.succeed()

    assert (github.comments, github.summary.read_text(), capsys.readouterr().err) == ([], "", "")


def test_the_pull_request_comes_from_the_event_or_there_is_no_comment(pipeline, github):
    pipeline.setenv("GITHUB_REF", "refs/heads/main")
    pipeline.fail()
    assert github.requests == 0

    (pipeline.root / "event.json").write_text(json.dumps({"pull_request": {"number": 7}}))
    pipeline.setenv("GITHUB_EVENT_PATH", str(pipeline.root / "event.json"))
    pipeline.fail()
    assert len(github.comments) == 1


def test_a_retry_after_a_lost_answer_makes_no_second_comment(pipeline, github):
    github.faults, github.lose_next_answer = [(429, 1)], True

    assert pipeline.fail().notes == ()
    assert (len(github.comments), github.too_early) == (1, 0)


@pytest.mark.parametrize(
    ("faults", "timeout", "reason"),
    [
        ([403], 60, "pull-requests: write"),
        ([404], 60, "pull-requests: write"),
        ([500] * 3, 60, "HTTP 500"),
        ([HANG] * 3, 0.1, "no answer"),
    ],
)
def test_a_refused_comment_is_a_note(pipeline, github, faults, timeout, reason):
    pipeline.configure(f"alerts: {{timeout: {timeout} seconds}}")
    github.faults = list(faults)
    (note,) = pipeline.fail().notes

    assert reason in note and TOKEN not in note
    assert "orders has" in github.summary.read_text()


@pytest.mark.parametrize(
    "answer",
    [
        (403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 2**32}, "{}"),
        (403, {}, '{"message": "You have exceeded a secondary rate limit."}'),
        (429, {}, "{}"),
    ],
)
def test_a_spent_rate_limit_is_not_pressed_or_blamed_on_permissions(pipeline, github, answer):
    github.faults = [answer] * 3
    (note,) = pipeline.fail().notes

    assert note.endswith("Its rate limit is spent.")
    assert github.requests == 1


def test_500_incidents_stay_within_every_limit(pipeline, github, capsys):
    github.summary.write_text("x" * (1024 * 1024 - 5000))
    severities = ["error", "warning"] * 250
    pipeline.fail(
        *(incident(f"m{n}", severity=each, batch="é" * 900) for n, each in enumerate(severities))
    )

    lines = capsys.readouterr().err.splitlines()
    assert [line.split()[0] for line in lines] == ["::error"] * 10 + ["::warning"] * 10 + [
        "::notice"
    ]
    assert "480 more incidents" in lines[-1]
    assert github.summary.stat().st_size <= 1024 * 1024
    assert "Not shown" in github.summary.read_text() and "Not shown" in github.comments[0]


def test_hostile_names_stay_text(pipeline, github, capsys):
    origin = Origin(file="a,line=9::x%0A\n::error::y.sql")
    pipeline.fail(incident(HOSTILE, batch=HOSTILE, origin=origin))

    (annotation,) = capsys.readouterr().err.splitlines()
    assert "/a%2Cline=9%3A%3Ax%250A%0A%3A%3Aerror%3A%3Ay.sql,title=" in annotation
    tokens = [
        child
        for token in MarkdownIt().parse(github.summary.read_text())
        for child in token.children or ()
    ]
    prose = "".join(token.content for token in tokens if token.type == "text")
    assert not set(prose) & set("@#<[*$`") and "GH-12" not in prose and ":tada:" not in prose
    assert [token.type for token in tokens].count("link_open") == 1
    assert {"`a`", "``b", "@acme/all"} <= {t.content for t in tokens if t.type == "code_inline"}
    assert not any(token.type in ("html_inline", "image", "em_open") for token in tokens)


def test_it_can_be_switched_off(pipeline, github, capsys):
    pipeline.configure("alerts: {github: false}")
    pipeline.fail()

    assert (github.requests, github.summary.read_text(), capsys.readouterr().err) == (0, "", "")
