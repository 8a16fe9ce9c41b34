import pytest
import yaml
from msgspec.structs import replace

from dbt_rca.domain.causes import Cause
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.history import History
from dbt_rca.domain.incident import Impact, Incident, Prevention
from dbt_rca.domain.locks import AuditEntry
from dbt_rca.domain.project import Node, Project
from dbt_rca.report import Context, render
from dbt_rca.report.postmortem.facts import postmortem_of
from dbt_rca.report.postmortem.prevention import suggested_test
from support.sample_reports import (
    DASHBOARD,
    EPISODE,
    FAN_OUT,
    HISTORY,
    POSTMORTEM,
    PROJECT,
    RAW,
    REDELIVERY,
    RUN,
    UNKNOWN,
    at,
    model,
    poisoned,
)

RESOLVED = replace(EPISODE, closed_at=at(9, 10), closed_as="resolved", sightings=2)


def analysed(episode=RESOLVED, **known):
    defaults = {"earlier": (), "history": History(), "audit": (), "project": PROJECT}
    return postmortem_of(episode, RUN, **defaults | known)


def entry(moment, action, reason=None):
    return AuditEntry(
        at=moment, job="nightly", action=action, owner="someone", host="laptop", reason=reason
    )


def test_the_timeline_runs_from_the_fault_to_its_resolution_and_names_no_one():
    resume = replace(HISTORY.runs[1], command="resume", started_at=at(9, 5))
    audit = [
        entry(at(11), "paused"),
        entry(at(9, 9), "released"),
        entry(at(9), "unlocked", "file removed"),
        entry(at(7), "reclaimed", "someone on laptop had died"),
        entry(at(6, 4), "kept", "the run failed"),
        entry(at(5), "unlocked", "another matter"),
    ]
    other_job = replace(resume, job="hourly")
    postmortem = analysed(history=History(runs=(resume, other_job, *HISTORY.runs)), audit=audit)
    assert [(event.at, event.name) for event in postmortem.events] == [
        (at(2, 14), "Began"),
        (at(6, 1), "Impacted"),
        (at(6, 3), "Detected"),
        (at(6, 4), "Lock kept"),
        (at(7), "Lock reclaimed"),
        (at(9), "Lock removed"),
        (at(9, 5), "Resumed"),
        (at(9, 10), "Resolved"),
    ]
    markdown = render(postmortem, "markdown")
    assert "| 2026-06-02 09:00 UTC | Lock removed | file removed |" in markdown
    assert "seen in 2 runs, and was resolved after 3 h 7 min" in markdown
    assert "someone" not in markdown + render(postmortem, "json")


def test_the_job_that_saw_it_first_detected_it_and_its_resume_counts():
    resume = replace(HISTORY.runs[1], command="resume", started_at=at(9, 5))
    seen_later = replace(RESOLVED, job="quality")
    events = analysed(seen_later, history=History(runs=(resume, *HISTORY.runs))).events
    details = {event.name: event.detail for event in events}
    assert (details["Detected"], details["Resumed"]) == ("by job nightly", "the resume passed")


def test_each_claim_points_to_its_query():
    claim = REDELIVERY.evidence[0].claim
    assert f"{claim} (query 1)\n\n" in render(POSTMORTEM, "markdown")


def test_what_is_not_known_is_left_for_a_person():
    markdown = render(analysed(replace(EPISODE, incident=UNKNOWN)), "markdown")
    for line in (
        "| _To fill in_ | Began |",
        "**Traced to:** _To fill in_",
        "The cause was not found",
    ):
        assert line in markdown
    assert "None" not in markdown.replace("None was tested", "")


def test_a_deleted_check_is_not_called_resolved():
    postmortem = analysed(replace(RESOLVED, closed_as="removed"))
    assert postmortem.resolved_at is None
    assert "Resolved" not in [event.name for event in postmortem.events]


def test_a_change_is_named_by_its_commit():
    assert "commit 9c1f4e2" in render(analysed(replace(EPISODE, incident=FAN_OUT)), "markdown")


@pytest.mark.parametrize(
    ("impact", "level", "reason"),
    [
        (REDELIVERY.impact, "high", "wrong data reached Revenue dashboard"),
        (
            Impact(wrong=(model("fct_orders"),), exposures=(DASHBOARD,)),
            "medium",
            "wrong data reached 1 model",
        ),
        (Impact(stale=("a",), exposures=(DASHBOARD,)), "medium", "Revenue dashboard fell behind"),
        (Impact(stale=("a", "b")), "low", "2 models fell behind"),
    ],
)
def test_severity_follows_how_far_the_fault_reached(impact, level, reason):
    severity = analysed(replace(EPISODE, incident=replace(REDELIVERY, impact=impact))).severity
    assert (severity.level, severity.reason) == (level, reason)


def test_only_deadlines_of_the_same_job_or_exposures_at_the_same_time_count():
    def missed(statement, opened_at=None, job="nightly", exposures=()):
        incident = Incident(
            id=statement,
            statement=statement,
            cause=Cause.MISSED_DEADLINE,
            impact=Impact(exposures=exposures),
        )
        return replace(EPISODE, incident=incident, job=job, opened_at=opened_at or at(8))

    episodes = (
        missed("job"),
        missed("dashboard", job="other", exposures=(DASHBOARD,)),
        missed("later", opened_at=at(12)),
        missed("other job", job="other"),
        missed("other exposure", exposures=(replace(DASHBOARD, node="exposure.shop.other"),)),
    )
    assert analysed(history=History(incidents=episodes)).deadlines == ("job", "dashboard")


def test_prevention_goes_to_the_origins_owner_and_file():
    source = replace(PROJECT.nodes[RAW], file="models/raw.yml", meta={"rca": {"owner": "Ingest"}})
    markdown = render(analysed(project=Project(nodes={RAW: source})), "markdown")
    assert "| Add the test below to raw.orders | Ingest | _To fill in_ |" in markdown
    assert "Merge it into models/raw.yml" in markdown


def test_a_test_with_arguments_is_declared_on_a_versioned_models_own_name():
    node = Node(id="model.shop.orders.v2", kind="model", name="orders", version="2")
    prevention = Prevention(node=node.id, test="dbt_rca.duplicates", arguments={"key": ("a", "no")})
    text = suggested_test(prevention, Project(nodes={node.id: node})).yaml
    test = {"dbt_rca.duplicates": {"arguments": {"key": ["a", "no"]}}}
    assert yaml.safe_load(text) == {"models": [{"name": "orders", "data_tests": [test]}]}


def test_a_teams_template_escapes_each_value_once():
    template = "{% macro b(x) %}**{{ x }}**{% endmacro %}{{ b(incident.statement) }} {{ owner }}"
    postmortem = replace(POSTMORTEM, incident=replace(UNKNOWN, statement="<b> & *x*"))
    filled = render(postmortem, "markdown", Context(template=template))
    assert filled == "**&lt;b&gt; &amp; \\*x\\*** _To fill in_\n"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("", "is empty"),
        ("\n{% if %}", "invalid at line 2"),
        ("{{ severty }}", "'severty' is undefined.*severity"),
        ("{{ state | utc }}", "The template failed"),
        ("{{ incident.__class__.__init__ }}", "unsafe"),
    ],
)
def test_a_broken_template_is_a_clear_error(template, message):
    with pytest.raises(RcaError, match=message):
        render(POSTMORTEM, "markdown", Context(template=template))


def test_hostile_values_stay_text_when_it_becomes_html():
    html = render(poisoned(POSTMORTEM), "html").split("<main>")[1].split("</main>")[0]
    assert "&lt;script&gt;" in html
    assert not any(tag in html for tag in ("<script", "<img", "<a "))
