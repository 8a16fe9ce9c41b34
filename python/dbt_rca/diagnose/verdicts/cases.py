"""Gathers the findings that share a fault into one incident."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from msgspec import structs

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.identity import family_of, fault_id
from dbt_rca.diagnose.symptoms import tested_nodes
from dbt_rca.diagnose.verdicts.events import one_for_each_event
from dbt_rca.diagnose.verdicts.faults import fault_of
from dbt_rca.diagnose.verdicts.seed_lines import in_seed_file
from dbt_rca.diagnose.verdicts.whereabouts import Whereabouts, whereabouts
from dbt_rca.domain.causes import Cause, Confidence
from dbt_rca.domain.incident import (
    Evidence,
    Incident,
    Origin,
    PathStep,
    RuledOut,
    SourceRef,
    Timeline,
)
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.faults import Fault

_HYPOTHESES = {
    "join fan-out": (Cause.JOIN_FAN_OUT,),
    "union overlap": (Cause.UNION_OVERLAP,),
    "a filter or join dropping them": (Cause.ROWS_DROPPED, Cause.DATE_BOUNDARY),
}
_OTHER_PROOFS_SHOWN = 3


@dataclass(frozen=True)
class FailedCheck:
    """One failure, and what it showed of the fault."""

    node: str
    statement: str
    severity: Literal["error", "warning"]
    finding: Candidate | None = None
    """None when it goes away with the fault, and so was not traced itself."""
    where: Whereabouts = field(default_factory=Whereabouts)
    evidence: tuple[Evidence, ...] = ()


Case = list[FailedCheck]


class Cases:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._project = tracer, tracer.project
        self._cases: dict[str, Case] = {}

    def add(self, seen: FailedCheck, findings: Sequence[Candidate]) -> None:
        for found in findings:
            traced = replace(seen, finding=found, where=whereabouts(self._tracer, found))
            self._cases.setdefault(fault_id(found, seen.node), []).append(traced)

    def cured_in(self, node_ids: Collection[str]) -> list[tuple[Case, Candidate]]:
        """The faults whose cure has ended a failure, the proven ones first."""
        shown = [pair for pair in self._in(node_ids) if pair[1].is_cured or pair[1].is_proven]
        return sorted(shown, key=lambda pair: not pair[1].is_proven)

    def open_ended_in(self, node_ids: Collection[str]) -> list[tuple[Case, Candidate]]:
        """The faults that may be mended in other ways: rows of one key may be picked, or summed."""
        return [
            (case, found)
            for case, found in self._in(node_ids)
            if found.confidence is Confidence.LIKELY or found.cause is Cause.JOIN_FAN_OUT
        ]

    def incidents(self, others: Iterable[Incident]) -> list[Incident]:
        """With the incidents that were not traced, each joined to the same fault if that was."""
        found = {fault: self._incident(fault, case) for fault, case in self._cases.items()}
        for other in others:
            same = found.get(other.id)
            found[other.id] = _joined(same, other) if same else other
        return one_for_each_event(self._project, found.values())

    def faults(self) -> list[Fault]:
        traced = (seen for case in self._cases.values() for seen in case)
        return [
            fault_of(self._tracer, seen.finding, seen.where.homes, seen.node)
            for seen in traced
            if seen.finding and (seen.severity == "error" or not seen.finding.is_unexplained)
        ]

    def _in(self, node_ids: Collection[str]) -> list[tuple[Case, Candidate]]:
        best = ((case, _surest(case)[1]) for case in self._cases.values())
        return [(case, found) for case, found in best if found.origin.node in node_ids]

    def _incident(self, fault: str, case: Case) -> Incident:
        first, found = _surest(case)
        trail = found.trail
        refs = _merged(ref for sighting in case for ref in sighting.where.refs)
        counts = {rows.relation.node: n for rows, n in reversed(trail.tables)}
        path = [PathStep(node=node, rows=n) for node, n in counts.items() if node]
        proofs = [item for sighting in case for item in sighting.evidence][:_OTHER_PROOFS_SHOWN]
        evidence = (*trail.evidence, *first.where.evidence, *proofs)
        factors = [*trail.contributing, *_other_ways(case, found), *self._unguarded(found, case)]
        first_seen = min(filter(None, (ref.first_seen for ref in refs)), default=None)
        return Incident(
            id=fault,
            statement=first.statement,
            because=trail.because,
            cause=found.cause,
            category=found.category,
            confidence=found.confidence,
            severity="error" if any(seen.severity == "error" for seen in case) else "warning",
            origin=self._origin(found.origin, first, refs),
            trigger=found.trigger,
            alternatives=found.alternatives,
            source_refs=refs,
            symptoms=tuple(dict.fromkeys(sighting.node for sighting in case)),
            bad_rows=next((step.rows for step in path if step.rows), None),
            path=tuple(path),
            samples=first.where.samples,
            metric=found.metric,
            evidence=tuple(
                structs.replace(e, sql=None) if trail.hides_sql else e for e in evidence
            ),
            ruled_out=_one_each(trail.ruled_out, found.cause),
            contributing=tuple(dict.fromkeys(factors)),
            prevention=found.prevention,
            timeline=Timeline(began=found.began or first_seen),
            next_step=found.next_step,
        )

    def _origin(self, origin: Origin, first: FailedCheck, refs: Sequence[SourceRef]) -> Origin:
        if origin.node == first.node and first.finding and first.finding.cause is Cause.UNKNOWN:
            # The walk never left the test, which is not where anything began.
            return Origin(node=next(iter(tested_nodes(self._project, first.node)), origin.node))
        if refs and refs[0].node == origin.node:
            return in_seed_file(self._project, origin, refs[0])
        return origin

    def _unguarded(self, found: Candidate, case: Case) -> list[str]:
        tested = {node for seen in case for node in tested_nodes(self._project, seen.node)}
        if found.prevention is None or found.prevention.node in tested:
            return []
        return [f"No test on {self._project.label(found.prevention.node)} stopped it there."]


def _surest(case: Case) -> tuple[FailedCheck, Candidate]:
    traced = [(sighting, sighting.finding) for sighting in case if sighting.finding]
    return min(traced, key=lambda pair: list(Confidence).index(pair[1].confidence))


def _other_ways(case: Case, told: Candidate) -> list[str]:
    """One column may be bad in several ways, and the whys tell only one."""
    others = (sighting.finding for sighting in case if sighting.finding)
    return [
        f"{clause}."
        for found in others
        if found.cause is not told.cause and family_of(found.cause) is None
        for clause in found.trail.because[-1:]
    ]


def _joined(traced: Incident, other: Incident) -> Incident:
    severity = "error" if "error" in (traced.severity, other.severity) else "warning"
    return structs.replace(traced, symptoms=(*traced.symptoms, *other.symptoms), severity=severity)


def _merged(refs: Iterable[SourceRef]) -> tuple[SourceRef, ...]:
    most: dict[tuple[str, str], SourceRef] = {}
    for ref in refs:
        place = (ref.node, repr(ref.values))
        most[place] = max(most.get(place, ref), ref, key=lambda each: each.rows)
    return tuple(most.values())


def _one_each(ruled_out: Sequence[RuledOut], cause: Cause) -> tuple[RuledOut, ...]:
    """What was cleared in one place is not ruled out if it is the cause in another."""
    reasons: dict[str, dict[str, None]] = {}
    for item in ruled_out:
        if cause not in _HYPOTHESES.get(item.hypothesis, ()):
            reasons.setdefault(item.hypothesis, {})[item.because] = None
    return tuple(RuledOut(hypothesis=h, because="; ".join(said)) for h, said in reasons.items())
