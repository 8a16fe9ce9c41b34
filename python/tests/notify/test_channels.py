"""What each channel receives, within its limits and through its faults."""

import json
import logging
import re

import pytest

from dbt_rca.domain.incident import Evidence, SourceRef
from support.channels import HANG, TOKEN, Teams, Webhook, strings
from support.pipeline import incident

HOSTILE = (
    "<!channel> <@U1> <https://evil.test|x> [x](http://evil.test) www.evil.test <at>All</at>"
    " {{DATE(2020-01-01T00:00:00Z)}}\r\nBcc: evil@example.com\n::error::x\x1b[31m\x00\u202e.csv"
)
HTTP = ["slack", "teams", "webhook"]
READ_BY_PEOPLE = ["slack", "teams", "mail"]


@pytest.fixture
def channel(request):
    return request.getfixturevalue(request.param)


def on(names):
    return pytest.mark.parametrize("channel", names, indirect=True)


@on([*HTTP, "mail"])
def test_a_message_says_what_happened_and_what_to_do(pipeline, channel):
    pipeline.setenv("DBT_RCA_RUN_URL", "https://ci.example.com/runs/9")
    pipeline.fail(job="nightly", lock="Hard lock kept")

    (text,) = channel.texts
    for part in (
        "orders has 312 duplicated order_id",
        "orders_0601_fix.csv",
        "Revenue",
        "Finance",
        "Hard lock kept",
        "Keep the newest row per key",
        "redelivered-batch",
        "dbt-rca resume --job nightly --target prod",
        "https://ci.example.com/runs/9",
    ):
        assert part in text


@on([*HTTP, "mail"])
def test_row_values_and_secrets_stay_home(pipeline, channel):
    pipeline.setenv("DBT_ENV_SECRET_KEY", "hunter2-hunter2")
    private = incident(
        next_step="Log in with hunter2-hunter2",
        because=("customer ROW-VALUE repeats",),
        samples=({"name": "ROW-VALUE"},),
        evidence=(Evidence(claim="ROW-VALUE", sql="ROW-VALUE", result=({"a": "ROW-VALUE"},)),),
        source_refs=(SourceRef(node="seed.a.b", values={"id": "ROW-VALUE"}, rows=1, by_key=True),),
    )
    pipeline.fail(private)
    pipeline.succeed()
    pipeline.configure("alerts: {row_values: true}")
    pipeline.fail(private)

    assert [text.count("ROW-VALUE") for text in channel.texts] == [0, 0, 2]
    assert "hunter2" not in "".join(channel.texts)


@on(READ_BY_PEOPLE)
def test_500_incidents_are_one_message_that_says_what_was_cut(pipeline, channel):
    many = [
        incident(f"m{n}", symptoms=(f"test.shop.t{n}.0",), severity="warning") for n in range(499)
    ]
    pipeline.fail(*many, incident("urgent"))
    pipeline.fail(*many, incident("urgent"))

    (text,) = channel.texts
    shown = text.count("duplicated order_id")
    assert shown >= 5 and "urgent has" in text and "500 new incidents" in text
    assert f"{500 - shown} new incidents. dbt-rca history lists them all" in text
    assert getattr(channel, "requests", 1) == 1


def test_the_webhook_counts_what_does_not_fit(pipeline, webhook):
    pipeline.fail(*(incident(f"m{n}", batch="x" * 3000) for n in range(500)))

    (message,) = webhook.accepted
    assert message["schema_version"] == 1
    assert 0 < message["omitted"] == 500 - len(message["alerts"])


@on(READ_BY_PEOPLE)
def test_500_failures_of_one_cause_are_one_entry(pipeline, channel):
    pipeline.fail(incident(symptoms=tuple(f"test.shop.t{n}.0" for n in range(500))))

    (text,) = channel.texts
    assert "t0, t1, t2 and 497 more" in text and "1 new incident" in text


@on(READ_BY_PEOPLE)
@pytest.mark.parametrize("character", ["&", "😀", '"'])
def test_huge_texts_are_cut_to_fit(pipeline, channel, character):
    huge = character * 50_000
    fields = dict.fromkeys(["statement", "next_step", "runbook", "batch"], huge)
    pipeline.fail(incident(**fields, symptoms=(f"test.a.{huge}",)), job=huge, lock=huge)

    (text,) = channel.texts
    assert "characters cut" in text
    assert getattr(channel, "requests", 1) == 1


@on(READ_BY_PEOPLE)
def test_hostile_names_make_no_link_line_or_control_character(pipeline, channel):
    pipeline.fail(incident(HOSTILE, batch=HOSTILE))

    (text,) = channel.texts
    assert "evil.test" in text
    assert not re.search(r"https?://evil|www\.evil|^(Bcc|::)|[\x00\x1b\u202e]", text, re.MULTILINE)


def test_slack_gets_data_only_as_escaped_plain_text(pipeline, slack):
    pipeline.fail(
        incident(HOSTILE, batch=HOSTILE, runbook="https://wiki.test/a|b><!here>"), job="<!here>"
    )

    (body,) = slack.accepted
    (link,) = [block for block in body["blocks"] if block["type"] == "context"]
    assert link["elements"][0]["text"] == "<https://wiki.test/a%7Cb%3E%3C!here%3E|Runbook>"
    body["blocks"].remove(link)
    assert {b["text"]["type"] for b in body["blocks"] if "text" in b} == {"plain_text"}
    assert "&lt;!channel&gt;" in slack.texts[0] and "<" not in slack.texts[0]


def test_slack_falls_back_to_text_when_it_refuses_the_blocks(pipeline, slack):
    slack.faults = [400]
    pipeline.fail(incident(batch="<!channel>.csv"))

    (body,) = slack.accepted
    assert "blocks" not in body and body["mrkdwn"] is False
    assert "&lt;!channel&gt;.csv" in body["text"]


def test_teams_gets_data_only_where_markdown_is_off(pipeline, teams):
    pipeline.fail(incident(HOSTILE, batch=HOSTILE))

    elements = teams.accepted[0]["attachments"][0]["content"]["body"]
    assert {element["type"] for element in elements} == {"RichTextBlock"}
    assert not re.search(r"<at>|\{\{", "".join(strings(elements)))


def test_the_webhook_gets_names_exactly(pipeline, webhook):
    pipeline.fail(incident(batch=HOSTILE))

    assert webhook.accepted[0]["alerts"][0]["source_refs"][0]["values"] == {"file": HOSTILE}


@on(HTTP)
def test_a_rate_limit_and_a_server_error_are_waited_out(pipeline, channel):
    channel.faults = [(429, 1), 502]

    assert pipeline.fail().notes == ()
    assert (len(channel.accepted), channel.requests, channel.too_early) == (1, 3, 0)


@on(HTTP)
@pytest.mark.parametrize(
    ("faults", "reason"),
    [
        ([(429, 3600)], "HTTP 429"),
        ([404], "HTTP 404"),
        ([302], "HTTP 302"),
        ([500] * 3, "HTTP 500"),
    ],
)
def test_a_refusal_is_reported_without_the_url(pipeline, channel, caplog, faults, reason):
    caplog.set_level(logging.DEBUG)
    channel.faults = list(faults)
    (note,) = pipeline.fail().notes

    assert reason in note
    assert channel.requests == len(faults)
    assert TOKEN not in note + caplog.text + json.dumps(
        pipeline.query("select report from dbt_rca_runs")
    )


@on(HTTP)
def test_a_redirect_is_followed_only_where_it_keeps_the_body_and_the_host(pipeline, channel):
    with Webhook() as elsewhere:
        for status, place in [(307, elsewhere.url), (302, "/moved")]:
            channel.faults = [(status, {"Location": place}, "")]
            assert f"HTTP {status}" in pipeline.fail().notes[0]
        assert (elsewhere.requests, channel.requests) == (0, 2)

    channel.faults = [(308, {"Location": "/moved"}, "")]
    assert (pipeline.fail().notes, len(channel.accepted)) == ((), 1)


@pytest.mark.parametrize(
    ("channel", "answer", "reason"),
    [
        ("slack", (410, {}, "channel_is_archived"), "HTTP 410 channel_is_archived"),
        ("slack", (200, {}, '{"ok": false, "error": "not_authed"}'), "not that of an incoming"),
        ("slack", (200, {}, "<!DOCTYPE html>"), "not that of an incoming"),
        ("teams", Teams.relayed(413), "HTTP 413"),
        ("teams", (200, {}, "Webhook message delivery failed with error: Odd"), "refused the card"),
    ],
    indirect=["channel"],
)
def test_a_refusal_in_the_body_leaves_the_alert_for_the_next_run(pipeline, channel, answer, reason):
    channel.faults = [answer]
    assert reason in pipeline.fail().notes[0]

    assert (pipeline.fail().notes, len(channel.accepted)) == ((), 1)


def test_a_teams_connectors_rate_limit_comes_with_status_200(pipeline, teams):
    teams.is_connector, teams.faults = True, [Teams.relayed(429)]

    assert (pipeline.fail().notes, len(teams.accepted), teams.requests) == ((), 1, 2)


@on(HTTP)
def test_a_server_that_never_answers_is_given_up_on_until_the_next_run(pipeline, channel):
    pipeline.configure("alerts: {timeout: 0.1 seconds}")
    channel.faults = [HANG] * 3
    assert "no answer in 0.1 s" in pipeline.fail().notes[0]

    pipeline.configure("")
    channel.faults = []
    assert pipeline.fail().notes == ()
    assert len(channel.accepted) == 1


@pytest.mark.parametrize("url", [f"hooks/{TOKEN}", f"http://127.0.0.1:port/{TOKEN}"])
def test_a_malformed_url_is_named_by_its_variable(pipeline, url):
    pipeline.setenv("DBT_RCA_SLACK_WEBHOOK", url)
    (note,) = pipeline.fail().notes

    assert "DBT_RCA_SLACK_WEBHOOK was not delivered: its URL" in note and TOKEN not in note
