"""JUnit XML: one test case for each incident, so that CI lists causes instead of symptoms."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dbt_rca.domain.causes import Category
from dbt_rca.domain.diff import Diff
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.plan import Plan
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import Status
from dbt_rca.domain.wording import in_utc, printable
from dbt_rca.report import phrases
from dbt_rca.report.context import Context, Document
from dbt_rca.report.formats import text
from dbt_rca.report.pages import page_of

_OUTCOMES = {Status.FAILED: "failure", Status.DID_NOT_RUN: "error"}


def render(document: Document, context: Context) -> str:
    suite = Element("testsuite", name="dbt-rca")
    if isinstance(document, Report):
        _add_run(suite, document, context)
    else:
        title = page_of(document, context).title
        resumed = document.resumed if isinstance(document, Plan) else None
        is_red = document.exit_code if isinstance(document, Diff) else False
        outcome = "failure" if is_red or (resumed and resumed.status == "failed") else "system-out"
        _add_case(suite, title, outcome, title, text.render(document, context))
    totals = {
        "tests": str(len(suite)),
        "failures": str(len(suite.findall("testcase/failure"))),
        "errors": str(len(suite.findall("testcase/error"))),
    }
    suite.attrib.update(totals, skipped="0")
    root = Element("testsuites", totals)
    root.append(suite)
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode")


def _add_run(suite: Element, report: Report, context: Context) -> None:
    run = report.run
    if run.started_at:
        suite.set("timestamp", f"{in_utc(run.started_at):%Y-%m-%dT%H:%M:%S}")
    if run.started_at and run.finished_at:
        suite.set("time", f"{(run.finished_at - run.started_at).total_seconds():.3f}")
    for incident in report.incidents:
        _add_incident(suite, incident, context)
    # The run speaks for itself when no incident does, so that a red run never reads as green.
    is_red = any(incident.severity == "error" for incident in report.incidents)
    if not report.incidents or (report.status in _OUTCOMES and not is_red):
        outcome = _OUTCOMES.get(report.status, "system-out")
        _add_case(suite, "run", outcome, phrases.headline(report), text.render(report, context))


def _add_incident(suite: Element, incident: Incident, context: Context) -> None:
    if incident.severity == "warning":
        outcome = "system-out"
    else:
        outcome = "failure" if incident.category in (Category.DATA, Category.LOGIC) else "error"
    # CI follows a test from run to run by its name, so the name holds no counts.
    place = f" in {context.label(incident.origin.node)}" if incident.origin.node else ""
    name = f"{incident.cause}{place} ({incident.id})"
    details = "\n".join([text.render_incident(incident, context), "", *incident.symptoms])
    case = _add_case(suite, name, outcome, incident.statement, details)
    if incident.origin.file:
        case.set("file", printable(incident.origin.file))


def _add_case(suite: Element, name: str, outcome: str, message: str, details: str) -> Element:
    case = SubElement(suite, "testcase", classname="dbt-rca", name=printable(name))
    attributes = {} if outcome == "system-out" else {"message": printable(message)}
    SubElement(case, outcome, attributes).text = printable(details)
    return case
