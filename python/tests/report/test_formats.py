import subprocess
import sys
from pathlib import Path

import pytest

from dbt_rca.domain.errors import RcaError
from dbt_rca.report import FORMATS, Context, format_of, render
from support.sample_reports import DOCUMENTS

SAYS = {
    "postmortem": "wrong data reached Revenue dashboard",
    "plan": "--exclude order_events --target prod",
    "resumed": "order_events__copy",
    "green": "passed",
    "failed": "orders_0601_fix.csv",
    "trace": "orders_0601_fix.csv",
    "why-missing": "superseded",
    "why": "41,200",
    "impact": "Revenue dashboard",
    "impact beyond dbt": "Churn",
    "failed beyond dbt": "Churn",
}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", DOCUMENTS)
def test_every_format_gives_the_answer_of_every_document(name, format):
    assert SAYS[name] in render(DOCUMENTS[name], format, Context(verbose=True))


def test_a_file_gets_the_format_of_its_extension_in_any_letter_case():
    names = ["a.txt", "a.json", "out/a.b.MD", "a.HTML", "a.xml"]
    assert tuple(format_of(Path(name)) for name in names) == FORMATS


def test_an_unknown_extension_or_format_lists_the_known_ones():
    with pytest.raises(RcaError, match=r"report\.pdf.*\.html"):
        format_of(Path("report.pdf"))
    with pytest.raises(RcaError, match="markdown"):
        render(DOCUMENTS["green"], "pdf")


def test_json_loads_no_other_renderer():
    program = (
        "import sys; from dbt_rca.report import render; from dbt_rca.report.page import Page;"
        "render(Page(title=''), 'json');"
        "print({'rich', 'jinja2', 'pygments', 'networkx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
