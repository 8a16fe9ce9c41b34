"""From the question to its answer."""

from dataclasses import replace

from msgspec import structs

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.defect import why_not
from dbt_rca.diagnose.engine import completed
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.diagnose.verdicts.cases import Cases, FailedCheck
from dbt_rca.diagnose.why.causes import Causes, causes_of
from dbt_rca.diagnose.why.question import Question, question_of
from dbt_rca.diagnose.why.where import Where, check_columns, where_it_moved
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.incident import Evidence
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import QueryFailed, ReadError
from dbt_rca.domain.why import Asked, MetricVerdict, Why
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.faults import Traces


def answer(scene: RunContext, tracer: Tracer, node: Node, asked: Asked) -> tuple[Why, Traces]:
    """With the rows at fault, for a repair."""
    try:
        question = question_of(scene, tracer, node, asked)
    except QueryFailed as error:
        said = str(error).partition("\n")[0]
        raise RcaError(f"The warehouse refused --metric or a condition. {said}") from error
    check_columns(question, asked.by)
    where, causes, cases = Where(), Causes(), Cases(tracer)
    verdict = MetricVerdict.USUAL
    if not question.is_usual:
        where = _segments(scene, question, asked)
        causes = causes_of(scene, question)
        verdict = MetricVerdict.UNKNOWN if causes.gaps else MetricVerdict.REAL_CHANGE
    history = question.history
    tracer.reader.renew()
    findings = [
        replace(_told(question, causes, found), metric=history) for found in causes.findings
    ]
    cases.add(FailedCheck(node.id, question.headline, "error"), findings)
    incidents = completed(scene, cases.incidents(()))
    shown = question.reading.answer.evidence(f"{question.gauge.measure.text} on each side")
    why = Why(
        node=node.id,
        metric=question.gauge.measure.text,
        value=question.value,
        expected=question.expected,
        verdict=MetricVerdict.FAULT if incidents else verdict,
        statement=question.statement,
        segments=where.segments,
        incidents=tuple(incidents),
        without=None
        if causes.left is None or question.looks_ahead
        else question.expected + causes.left,
        unexplained=None if causes.left is None else round(causes.left / question.move, 4) + 0,
        ruled_out=tuple(causes.ruled_out),
        history=history,
        evidence=tuple(_hidden(question, each) for each in (shown, *where.evidence)),
        notes=(*(question.past.notes if question.past else ()), *where.notes, *causes.gaps),
    )
    return why, Traces(tracer, cases.faults())


def _segments(scene: RunContext, question: Question, asked: Asked) -> Where:
    scene.progress("Looking for the segments")
    question.tracer.reader.renew()
    try:
        return where_it_moved(question, asked.by)
    except ReadError as error:
        return Where(notes=(f"The search for segments is incomplete: {why_not(error)}.",))


def _told(question: Question, causes: Causes, found: Candidate) -> Candidate:
    trail = replace(found.trail, ruled_out=tuple(causes.ruled_out))
    trail = replace(trail, tables=((Rows(question.table), None), *trail.tables))
    return replace(found, trail=trail.hiding_sql() if question.hides_sql else trail)


def _hidden(question: Question, evidence: Evidence) -> Evidence:
    return structs.replace(evidence, sql=None) if question.hides_sql else evidence
