"""Sets an answer beside a case's label. Each function returns the totals that the case adds to."""

from itertools import permutations
from math import isclose

from benchmarks.sealed.labels import labels_of, short_name

FAULT_TOTALS = ("right", "right and proven", "unknown", "wrong", "wrongly proven")
METRIC_TOTALS = (*FAULT_TOTALS, "real changes called a proven fault")


def fits(label, incident, by_category):
    if incident["confidence"] == "proven" and not label.may_be_proven:
        return False
    return any(story.told_by(incident, by_category) for story in label.stories)


def score_incidents(labels, incidents, by_category=True):
    claims = [incident for incident in incidents if incident["confidence"] != "unknown"]
    proven = [incident for incident in claims if incident["confidence"] == "proven"]
    each_claim_has_its_own_label = any(
        all(fits(label, claim, by_category) for label, claim in zip(order, claims, strict=True))
        for order in permutations(labels, len(claims))
    )
    if not each_claim_has_its_own_label:
        totals = {"wrong"}
    elif len(claims) < len(incidents):
        totals = {"unknown"}
    elif len(claims) < len(labels):
        totals = {"wrong"}
    else:
        totals = {"right", "right and proven"} if proven and proven == claims else {"right"}
    if any(not any(fits(label, claim, by_category) for label in labels) for claim in proven):
        totals.add("wrongly proven")
    return totals


def score_fault(case, facts, report):
    labels, incidents = labels_of(case), report.get("incidents", [])
    totals = score_incidents(labels, incidents)
    if triggered := [label for label in labels if label.trigger]:
        totals.add("trigger labelled")
        if all(any(names_trigger(t, i, facts["commit"]) for i in incidents) for t in triggered):
            totals.add("trigger named")
    return totals


def names_trigger(label, incident, commit):
    trigger = incident.get("trigger") or {}
    if not fits(label, incident, by_category=True):
        return False
    if label.trigger == "commit":
        return commit.startswith(trigger.get("commit") or "none")
    return short_name(trigger.get("node")) == label.trigger


def score_metric(case, facts, answer):
    labels = labels_of(case)
    totals = score_incidents(labels, answer.get("incidents", []), by_category=False)
    wrongly_proven = totals & {"wrongly proven"}
    if wrongly_proven and not labels:
        wrongly_proven.add("real changes called a proven fault")
    if answer.get("verdict") == "unknown":
        return {"unknown"} | wrongly_proven
    if not (
        answer.get("verdict") in case.spec["verdict"].split()
        and isclose(float(answer.get("value") or 0), facts["value"], rel_tol=1e-3)
        and top_segment_fits(case.spec.get("segment"), answer.get("segments"))
    ):
        return {"wrong"} | wrongly_proven
    return totals | wrongly_proven


def top_segment_fits(accepted, segments):
    def plain(values):
        return {name.rpartition(".")[2].lower(): str(value) for name, value in values.items()}

    return not accepted or (bool(segments) and plain(segments[0]["values"]) in map(plain, accepted))
