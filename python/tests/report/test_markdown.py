from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from dbt_rca.domain.incident import Evidence
from dbt_rca.report import render
from dbt_rca.report.markdown_blocks import escape
from support.sample_reports import (
    CONTEXT,
    DOCUMENTS,
    FAN_OUT,
    REDELIVERY,
    failed,
    many_failures,
    poisoned,
)

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def structure(markdown):
    """Every element of the parsed document, without the text between them."""
    tokens = [child for token in PARSER.parse(markdown) for child in token.children or [token]]
    return [token.type for token in tokens if token.type != "text"]


def test_an_incident_has_its_chain_batches_sql_and_evidence():
    markdown = render(failed(REDELIVERY, FAN_OUT), "markdown")
    assert "## fct_orders has 312 duplicated order_id" in markdown
    assert "- because raw.orders holds each of them twice" in markdown
    assert "| orders_0601_fix.csv | 312 | 2026-06-02 02:14 UTC |" in markdown
    fenced = [token.content.strip() for token in PARSER.parse(markdown) if token.type == "fence"]
    assert FAN_OUT.origin.sql in fenced
    assert REDELIVERY.evidence[0].sql in fenced


@pytest.mark.parametrize("report", [DOCUMENTS["failed"], many_failures(200)])
def test_under_40_lines_show_outside_the_folds(report):
    depth, in_view = 0, []
    for line in render(report, "markdown", CONTEXT).splitlines():
        in_view += [] if depth else [line]
        depth += line.startswith("<details>") - (line == "</details>")
    assert (len(in_view) < 40, depth) == (True, 0)
    for part in ("duplicated order_id", "because", "**Next:**", "dbt-rca resume"):
        assert part in "\n".join(in_view)


def test_an_error_given_as_evidence_is_shown_whole():
    error = "Database Error\n" + "detail " * 100 + "end"
    evidence = (Evidence(claim="The error", result=({"message": error},)),)
    assert error in render(failed(replace(FAN_OUT, evidence=evidence)), "markdown")


def test_two_hundred_incidents_are_all_named_and_most_only_in_a_table():
    markdown = render(many_failures(200), "markdown")
    assert all(f"mart_{number} has" in markdown for number in range(200))
    assert markdown.count("### Evidence") == 5


@pytest.mark.parametrize("name", ["trace", "why-missing", "impact", "plan", "resumed"])
def test_hostile_values_add_no_element(name):
    assert structure(render(poisoned(DOCUMENTS[name]), "markdown")) == structure(
        render(DOCUMENTS[name], "markdown")
    )


@pytest.mark.parametrize("name", ["failed", "postmortem"])
def test_hostile_values_in_an_incident_make_no_html_link_or_image(name):
    markdown = render(poisoned(DOCUMENTS[name]), "markdown")
    assert not {"html_inline", "link_open", "image"} & set(structure(markdown))
    assert "<script" not in PARSER.render(markdown)


def test_addresses_and_mentions_are_defused_for_hosts_that_link_bare_text():
    defused = escape("https://a.example WWW.a.example @team")
    assert defused == r"https\://a.example WWW\.a.example @&#8203;team"


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text(alphabet="a1 \n_*`[]()<>&#|~\\!-+=.:/@$;", min_size=1).filter(str.strip))
def test_escaped_text_reads_back_as_itself(text):
    html = PARSER.render(escape(text)).strip()
    assert html.count("<") == 2
    assert unescape(html).replace("\u200b", "") == f"<p>{' '.join(text.split())}</p>"
