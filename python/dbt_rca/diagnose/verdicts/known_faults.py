"""Whether a failure belongs to a fault that is already known, and needs no tracing of its own."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.increments import stored_before
from dbt_rca.diagnose.candidates.symptom import Symptom
from dbt_rca.diagnose.verdicts.cases import Case, Cases, FailedCheck
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Evidence
from dbt_rca.domain.reading import ReadError
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.homes import homes_of
from dbt_rca.trace.tracer import Tracer

_KNOWN_FAULTS_TRIED = 3


@dataclass(frozen=True)
class KnownFault:
    """A fault with whose cure the failure goes away."""

    cases: Sequence[Case]
    """Several, if it goes only with all of their cures."""
    finding: Candidate
    evidence: Evidence
    is_enough: bool
    """If not, it is only likely, or its rows were left out and may hold a second fault."""

    def take(self, seen: FailedCheck) -> None:
        for case in self.cases:
            case.append(replace(seen, evidence=(self.evidence,)))

    def accounts_for(self, tracer: Tracer, findings: Sequence[Candidate]) -> bool:
        """Yes, unless the failure has a surer cause of its own, in other rows or in code."""

        def is_weaker(found: Candidate) -> bool:
            # A commit that no walk ties to the failure may only have let the known fault through.
            is_bare = found.cause is Cause.CODE_CHANGE and self.finding.category is Category.DATA
            if self.finding.is_proven:
                return not found.is_proven
            return not found.is_cured or is_bare

        return not findings or any(
            is_weaker(found) or _are_the_same_few(tracer, found.rows, self.finding.rows)
            for found in findings
        )


def known_fault(cases: Cases, symptom: Symptom) -> KnownFault | None:
    upstream = set(symptom.tracer.project.ancestors(symptom.node.id))
    known = cases.cured_in(upstream)[:_KNOWN_FAULTS_TRIED]
    for case, found in known:
        for tried in (found.with_second_cure(), found) if found.second_cure else (found,):
            if tried.cure and (answer := symptom.cured_by(tried.cure)):
                evidence = answer.evidence(f"{symptom.node.name} passes too {tried.cure_claim}")
                return KnownFault(
                    [case], found, evidence, is_enough=found.is_proven and not tried.second_cure
                )
    return _jointly(
        symptom, [(case, found) for case, found in known if found.cure and found.is_proven]
    )


def echoed_fault(
    cases: Cases, symptom: Symptom, findings: Sequence[Candidate]
) -> KnownFault | None:
    """One that accounts for a failure which has been traced, better than what was found for it."""
    if all(found.is_unexplained for found in findings) and (known := known_fault(cases, symptom)):
        return known
    return _came_after(cases, symptom, findings) or _of_the_same_rows(cases, symptom, findings)


def _came_after(cases: Cases, symptom: Symptom, findings: Sequence[Candidate]) -> KnownFault | None:
    """The blamed table holds what was right, and the fault has changed its input since."""
    if len(findings) != 1 or (node := findings[0].origin.node) is None:
        return None
    upstream = set(symptom.tracer.project.ancestors(node))
    for case, found in cases.cured_in(upstream)[:_KNOWN_FAULTS_TRIED]:
        is_a_fault_today = found.is_proven and found.at_the_table is None
        if is_a_fault_today and (shown := stored_before(symptom, findings[0], found.cure)):
            return KnownFault([case], found, shown, is_enough=True)
    return None


def _of_the_same_rows(
    cases: Cases, symptom: Symptom, findings: Sequence[Candidate]
) -> KnownFault | None:
    """The few rows behind the failure are those of a fault whose cure is only one of several.

    So that cure need not end this failure too. It has no cause of its own, or only an odd value.
    """
    tracer, only = symptom.tracer, findings[0] if len(findings) == 1 else None
    known = cases.open_ended_in(set(tracer.project.ancestors(symptom.node.id)))
    if only and only.is_an_outlier and only.rows:
        behind, known = only.rows, [pair for pair in known if pair[1].category is Category.LOGIC]
    elif all(found.is_unexplained for found in findings):
        behind = Rows(symptom.failing)
    else:
        return None
    with suppress(ReadError, Untraceable):
        ours = {home.relation: home for home in homes_of(tracer, behind)} if known else {}
        for case, found in known[:_KNOWN_FAULTS_TRIED]:
            for theirs in (home for seen in case for home in seen.where.homes or ()):
                if (home := ours.get(theirs.relation)) is None:
                    continue
                answer = tracer.counts(
                    behind_it=home.count(),
                    at_fault=home.where(theirs.condition).count(),
                    all_rows=Rows(home.relation).count(),
                )
                if answer["at_fault"] and answer["behind_it"] * 4 <= answer["all_rows"]:
                    claim = f"{symptom.node.name} fails on the same rows of {home.relation.label}"
                    return KnownFault([case], found, answer.evidence(claim), is_enough=True)
    return None


def _jointly(symptom: Symptom, known: Sequence[tuple[Case, Candidate]]) -> KnownFault | None:
    """Two faults may each move the same total. No more are taken than it needs."""
    for size in range(2, len(known) + 1):
        for chosen in combinations(known, size):
            findings = [found.with_second_cure() for _, found in chosen]
            if answer := symptom.cured_by(symptom.together(findings)):
                claim = f"{symptom.node.name} passes once {size} faults are mended together"
                cases = [case for case, _ in chosen]
                return KnownFault(cases, findings[0], answer.evidence(claim), is_enough=True)
    return None


def _are_the_same_few(tracer: Tracer, ours: Rows | None, theirs: Rows | None) -> bool:
    """A garbled row is one fault, in however many columns. A whole table says nothing."""
    if ours is None or theirs is None or ours.relation is not theirs.relation:
        return False
    counts = tracer.counts(
        ours=ours.count(),
        theirs=theirs.count(),
        shared=ours.where(theirs.condition).count(),
        all_rows=Rows(ours.relation).count(),
    )
    return bool(counts["ours"] == counts["theirs"] == counts["shared"] < counts["all_rows"])
