"""Lays each kind of document out as a `Page`."""

from dbt_rca.domain.answers import Downstream, Trace, WhyMissing
from dbt_rca.domain.diff import Diff
from dbt_rca.domain.plan import Plan
from dbt_rca.domain.postmortem import Postmortem
from dbt_rca.domain.report import Report
from dbt_rca.domain.why import Why
from dbt_rca.report.context import Context, Document
from dbt_rca.report.page import Page
from dbt_rca.report.pages.answers import downstream_page, trace_page, why_missing_page
from dbt_rca.report.pages.diff import diff_page
from dbt_rca.report.pages.plan import plan_page
from dbt_rca.report.pages.run import run_page
from dbt_rca.report.pages.why import why_page


def page_of(document: Document, context: Context) -> Page:
    match document:
        case Report():
            return run_page(document, context)
        case Trace():
            return trace_page(document, context)
        case WhyMissing():
            return why_missing_page(document, context)
        case Why():
            return why_page(document, context)
        case Downstream():
            return downstream_page(document, context)
        case Diff():
            return diff_page(document, context)
        case Plan():
            return plan_page(document, context)
        case Postmortem():
            from dbt_rca.report.pages.postmortem import fill

            title = f"Post-mortem: {document.incident.statement}"
            return Page(title=title, markdown=fill(document, context))
        case Page():
            return document
