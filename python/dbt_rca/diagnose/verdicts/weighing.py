"""Where the rivals meet: what the walks found, against each change to the code."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Rival, Trail
from dbt_rca.diagnose.candidates.grain import version_columns
from dbt_rca.diagnose.candidates.symptom import Symptom
from dbt_rca.diagnose.judge import UNTRIED, Ground
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.diagnose.verdicts.grounds import Age, age_of, grounded
from dbt_rca.diagnose.verdicts.guards import sources_new_to, was_read_before
from dbt_rca.diagnose.verdicts.undoing import Undo
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.changes import Change, ChangeKind
from dbt_rca.domain.incident import Alternative, Origin, Trigger
from dbt_rca.domain.wording import listed

_LINES_SHOWN = 8
_VAGUE = (Cause.CODE_CHANGE, Cause.WRONG_EXPRESSION)
_UNMATCHED = (Cause.ROWS_DROPPED, Cause.JOIN_MISMATCH)


@dataclass(frozen=True)
class Weighing:
    scene: RunContext
    symptom: Symptom
    undos: Sequence[Undo]

    def verdicts(self, walked: Sequence[Candidate]) -> list[Candidate]:
        findings = [self._beside_its_past(self._unless_a_first(grounded(f))) for f in walked]
        if not self.undos and (self.scene.last_good or self.scene.run.commit):
            since = "since the last good run" if self.scene.last_good else "lately in git"
            return [_cleared(found, "code change", f"none {since}") for found in findings]
        for undo in (undo for undo in self.undos if not undo.cures):
            findings = [self._beside(found, undo) for found in findings]
        curing = [undo for undo in self.undos if undo.cures]
        return self._against_the_code(findings, curing) if curing and findings else findings

    def _unless_a_first(self, found: Candidate) -> Candidate:
        """Rows that are the first to share a join's key break a rule that every load had kept."""
        if found.cause is not Cause.JOIN_FAN_OUT or not (found.rows and found.named_by):
            return found
        tracer, columns = self.symptom.tracer, found.rows.relation.columns
        if version_columns(columns) or age_of(tracer, found) is not Age.NEW:
            return found
        return found.against(Rival(hints.BAD_ROWS))

    def _beside_its_past(self, found: Candidate) -> Candidate:
        """Only a good run of the same code shows that the source was not always like this."""
        is_same_code = all(undo.trial.ends_it is False for undo in self.undos)
        if found.if_always_so is None or (self.scene.last_good and is_same_code):
            return found
        return found.against(Rival(found.if_always_so))

    def _beside(self, found: Candidate, undo: Undo) -> Candidate:
        """A change that does not cure it is ruled out. One that could not be tried is not."""
        change, origin = undo.change, found.origin
        if undo.trial.ends_it is False:
            return _cleared(found, change.summary, "the earlier SQL fails on today's data too")
        if undo.touches(origin.node):
            if found.category is not Category.DATA or change.kind is ChangeKind.SEED:
                origin = structs.replace(origin, commit=origin.commit or change.commit)
            trail = found.trail.noting(f"Changed: {change.summary}.")
            return replace(found, origin=origin, trail=trail)
        is_untried = undo.trial == UNTRIED and change.kind is not ChangeKind.SEED
        if not (is_untried and self._blames_a_source(found)):
            return found
        if self._age(found) is Age.OLD:
            told = Alternative(
                story=f"Or the change is at fault, as those rows are not new: {change.summary}.",
                settled_by="Does the test pass on the commit before it?",
                cause=Cause.CODE_CHANGE,
                category=Category.LOGIC,
                origin=Origin(node=change.node, file=change.file, commit=change.commit),
            )
            return found.against(Rival(told))
        # Today's test cannot run on the earlier SQL, so the change brought what it looks at.
        brought_it = bool(undo.cure) or undo.touches(self.symptom.node.id)
        return self._triggered(found, change) if brought_it and not found.trigger else found

    def _against_the_code(
        self, findings: list[Candidate], curing: Sequence[Undo]
    ) -> list[Candidate]:
        in_code = {f.origin.node for f in findings if f.category is Category.LOGIC}
        undo = next((u for u in curing if any(map(u.touches, in_code))), curing[0])
        code = self._blamed(findings, undo)
        if not any(map(undo.touches, in_code)):
            for other in (u for u in curing if u.change.file != undo.change.file):
                story = f"Or the other change is at fault: {other.change.summary}."
                rival = self._blamed(findings, other).as_rival(story, "Which of them is meant?")
                code = code.against(rival)
        if not all(self._blames_a_source(found) and found.is_cured for found in findings):
            doubted = [found for found in findings if found.alternatives]
            is_unsure = code.cause in _VAGUE or any(
                code.cause in _UNMATCHED or age_of(self.symptom.tracer, found) is Age.NEW
                for found in doubted
            )
            if is_unsure and (new := listed(sources_new_to(self.symptom, undo.cure))):
                story = (
                    f"Or the change is sound, and meets bad rows in {new}, which it began to read."
                )
                code = code.or_else(story, f"Does {new} hold what the change takes it to hold?")
            lacking = (f for f in findings if self._blames_a_source(f) and f.cause.is_an_absence)
            if undo.change.node == self.symptom.node.id and (gone := next(lacking, None)):
                story = f"Or the test is right, and {gone.trail.because[-1]}."
                code = code.against(Rival(gone.as_rival(story, "Were those rows due?").told))
            return [code]
        ages = {self._age(found) for found in findings}
        only_exposes = not any(
            was_read_before(self.symptom, found, undo.cure) for found in findings
        )
        are_copies = all(found.are_copies and not found.alternatives for found in findings)
        if only_exposes and (ages == {Age.NEW} or are_copies):
            return [self._triggered(found, undo.change) for found in findings]
        if only_exposes and Age.OLD not in ages:
            story = f"Or the source was always like this, and {undo.change.summary}."
            rival = code.as_rival(story, "Were those rows there before that change?")
            return [replace(found, ground=None).against(rival) for found in findings]
        # A load time dates neither rows that are not there, nor an update in place.
        may_be_new = all(f.cause.is_an_absence or not f.if_always_so for f in findings)
        if ages == {Age.NEW} or (only_exposes and may_be_new):
            story = f"Or the change is sound, and {findings[0].trail.because[-1]}."
            return [code.against(findings[0].as_rival(story, "Is the source right as it is?"))]
        return [code]

    def _triggered(self, found: Candidate, change: Change) -> Candidate:
        summary = f"{change.summary}, which let those rows through"
        return replace(
            found, trigger=Trigger(summary=summary, node=change.node, commit=change.commit)
        )

    def _blamed(self, findings: Sequence[Candidate], undo: Undo) -> Candidate:
        """The walk's own finding if it is in a changed node, since that says more."""
        there = (
            f for f in findings if undo.touches(f.origin.node) and f.category is Category.LOGIC
        )
        found = next(there, None) or self._unexplained(undo.change, findings[0].trail)
        change = next(one for one in undo.changes if one.node == found.origin.node)
        if change.kind is ChangeKind.VAR:
            step = self._unexplained(change, found.trail).next_step  # The SQL is as it was.
            found = replace(found, cause=Cause.CODE_CHANGE, next_step=step)
        why = f"{change.summary}, and the SQL from before passes on today's data"
        see = f"See git show {change.commit[:7]}. " if change.commit else ""
        line = found.origin.line or change.line
        found = replace(
            found,
            origin=structs.replace(found.origin, commit=change.commit, line=line),
            trail=replace(found.trail, forks=()).saying(why),
            rivals=(),
            ground=Ground.EARLIER_STATE,
            cure=undo.cure,
            second_cure={},
            cure_claim="with the SQL from before the change",
            began=change.at,
            next_step=see + found.next_step,
            is_new_code=True,
        )
        assert undo.answer is not None
        return self.symptom.shown(found, undo.trial, undo.answer)

    def _unexplained(self, change: Change, walked: Trail) -> Candidate:
        node = self.scene.project.nodes[change.node]
        innocent = set(self.scene.project.ancestors(node.id))
        tables = tuple(table for table in walked.tables if table[0].relation.node not in innocent)
        file, added = change.file or node.file, "\n".join(change.added[:_LINES_SHOWN])
        return Candidate(
            cause=Cause.CODE_CHANGE,
            category=Category.LOGIC,
            origin=Origin(node=node.id, file=file, sql=added or None),
            trail=Trail(evidence=walked.evidence[:1], tables=tables),
            next_step=f"Revert or correct {file}. If the change is meant, update the test.",
        )

    def _blames_a_source(self, found: Candidate) -> bool:
        node = self.scene.project.nodes.get(found.origin.node or "")
        return found.category is Category.DATA and node is not None and node.is_input

    def _age(self, found: Candidate) -> Age:
        """A seed's rows are as new as the edit of its file."""
        if any(undo.touches(found.origin.node) for undo in self.undos):
            return Age.NEW
        return age_of(self.symptom.tracer, found)


def _cleared(found: Candidate, hypothesis: str, because: str) -> Candidate:
    return replace(found, trail=found.trail.clearing(hypothesis, because))
