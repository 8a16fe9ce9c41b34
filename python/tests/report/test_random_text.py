"""Any text stays text, wherever it is written."""

import json
import re
import shlex
from contextlib import closing
from html.parser import HTMLParser
from xml.etree.ElementTree import fromstring

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from dbt_rca.domain.commands import rca_command
from dbt_rca.domain.incident import Evidence, SourceRef
from dbt_rca.report import render
from dbt_rca.sql.build import as_text, column
from support.engines import Database
from support.sample_reports import REDELIVERY, failed
from support.seeded import seeded

PIECES = [
    *"'\"`\\%_*<>&|;:#$()[]{}?! \t\n\r\x1b\x7f\x85\u202e\u2028aé顧😀",
    *("--", "/*", "$$", "%s", "```", "]]>", "</script>", "<!--", "{{", "::error::", "\x1b[2J"),
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


def report_with(text):
    text = f"x{text}x"
    return failed(
        replace(
            REDELIVERY,
            statement=text,
            because=(text,),
            next_step=text,
            origin=replace(REDELIVERY.origin, file=text, column=text, sql=text),
            source_refs=(SourceRef(node=REDELIVERY.origin.node, values={text: text}, rows=1),),
            evidence=(Evidence(claim=text, sql=text, result=({text: text},)),),
        )
    )


def html_elements(page):
    """Without the spans that colour SQL."""
    found = []

    class Parser(HTMLParser):
        def handle_starttag(self, tag, attributes):
            found.extend([] if tag == "span" else [(tag, sorted(name for name, _ in attributes))])

    Parser().feed(page)
    return found


def markdown_elements(page):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(page)
    return [one.type for token in tokens for one in token.children or [token] if one.type != "text"]


def xml_elements(page):
    return [(element.tag, sorted(element.attrib)) for element in fromstring(page).iter()]


ELEMENTS = {"html": html_elements, "markdown": markdown_elements, "junit": xml_elements}


def test_a_value_adds_no_element_to_a_report_and_drives_no_terminal():
    def elements(text):
        return {name: read(render(report_with(text), name)) for name, read in ELEMENTS.items()}

    # A value of several lines is shown as a block.
    one_line, several_lines = elements(""), elements("\n")

    @seeded(40)
    @given(TEXTS)
    def check(text):
        report = report_with(text)
        assert elements(text) == (several_lines if "\n" in text else one_line)
        assert json.loads(render(report, "json"))["incidents"][0]["statement"] == f"x{text}x"
        assert not re.search(r"[\r\x1b\x7f\x85\u202e]|^\s*::.*::", render(report, "text"), re.M)

    check()


@seeded(100)
@given(TEXTS, TEXTS)
def test_a_command_splits_into_the_words_that_it_was_made_of(job, reason):
    words = shlex.split(rca_command("unlock", job, "--reason", reason))

    assert words == ["dbt-rca", "unlock", "--job", job, "--reason", reason]


def test_a_name_and_a_value_in_a_repairs_sql_find_their_own_row(engine, tmp_path):
    @seeded(60)
    @given(TEXTS, TEXTS)
    def check(name, value):
        name = f"x{name[:15]}x"  # Postgres cuts a name at 63 bytes.
        # Spelled by code points, so that the row does not rest on the escaping under test.
        spelled = " || ".join(f"chr({ord(letter)})" for letter in value)
        quoted = name.replace('"', '""')
        rows = f"""(values (1, {spelled}), (2, 'other')) as t (id, "{quoted}")"""
        cursor.execute(f"select id from {rows} where {as_text(column(name)).eq(value).sql(engine)}")
        assert [tuple(row) for row in cursor.fetchall()] == [(1,)]

    with closing(Database(engine, tmp_path).connect()) as connection:
        cursor = connection.cursor()
        check()
