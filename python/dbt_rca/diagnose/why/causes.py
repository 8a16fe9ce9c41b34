"""Tries each suspect, sets those that pass against each other, and hands them to the judge."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from msgspec import structs

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.defect import why_not
from dbt_rca.diagnose.judge import Ground, Trial
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.diagnose.verdicts.grounds import grounded
from dbt_rca.diagnose.why.question import Question
from dbt_rca.diagnose.why.suspects.commits import changed_code, is_in_git
from dbt_rca.diagnose.why.suspects.copies import resent_rows
from dbt_rca.diagnose.why.suspects.joins import changed_joins
from dbt_rca.diagnose.why.suspects.missing import missing_rows
from dbt_rca.diagnose.why.suspects.numbers import changed_numbers
from dbt_rca.diagnose.why.suspects.spellings import changed_spellings
from dbt_rca.diagnose.why.suspects.suspect import Search, Suspect
from dbt_rca.diagnose.why.suspects.tables import rebuildable, stale_table
from dbt_rca.diagnose.why.trials import CLOSE, Trials
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.incident import RuledOut, Trigger
from dbt_rca.domain.reading import QueryFailed, ReadError
from dbt_rca.domain.why import figure
from dbt_rca.sql.flatten import Untraceable

_LEAST_SHARE = 0.2


@dataclass(frozen=True)
class _Kind:
    name: str
    cleared: str
    suspects: Callable[[Search], Iterator[Suspect]]
    applies: Callable[[Question], bool] = lambda _: True


# Where two tell one story, the earlier says more.
_KINDS = (
    _Kind(
        "missing rows",
        "no batch, hour or segment that the sources lack explains it",
        missing_rows,
        lambda question: question.lag is not None,
    ),
    _Kind("resent rows", "no repeated rows in the sources explain it", resent_rows),
    _Kind("changed units", "no new scale, sign or nulls explain it", changed_numbers),
    _Kind(
        "changed spellings",
        "no new label in the sources explains it",
        changed_spellings,
        lambda question: question.is_over_time,
    ),
    _Kind("joins", "none loses or multiplies enough rows to explain it", changed_joins),
    _Kind("code change", "no recent edit in git explains it", changed_code, is_in_git),
)


@dataclass
class Causes:
    findings: list[Candidate] = field(default_factory=list)
    left: float | None = None
    """Of the move, without those faults."""
    ruled_out: list[RuledOut] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """What could not be checked. Any of it may hide a fault."""


def causes_of(scene: RunContext, question: Question) -> Causes:
    inquiry = _Inquiry(scene, question)
    with inquiry.checking("causes"):
        inquiry.run()
    return inquiry.causes


class _Inquiry:
    def __init__(self, scene: RunContext, question: Question) -> None:
        self._scene, self._question, self._tracer = scene, question, question.tracer
        self.causes = Causes()

    @contextmanager
    def checking(self, name: str) -> Iterator[None]:
        """Under a budget of its own."""
        self._scene.progress(f"Looking for {name}")
        self._tracer.reader.renew()
        try:
            yield
        except (Untraceable, ReadError, RcaError) as error:
            why = str(error) if isinstance(error, RcaError) else why_not(error)
            self.causes.gaps.append(f"The search for {name} is incomplete: {why.rstrip('.')}.")

    def run(self) -> None:
        question, causes = self._question, self.causes
        self._trials = trials = Trials(question, rebuildable(question))
        causes.findings += self._stale_tables()
        if causes.findings:
            causes.left = trials.left([])
        elif trials.rebuilt:
            because = "recomputed from the sources, the figure stays"
            causes.ruled_out.append(RuledOut(hypothesis="stale tables", because=because))
        if causes.findings and self._is_settled([]):
            return
        search, passing = Search(self._scene, question, trials.is_blind), list[Suspect]()
        for kind in (kind for kind in _KINDS if kind.applies(question)):
            with self.checking(kind.name):
                earlier = len(passing)
                passing += filter(None, map(self._passing, kind.suspects(search)))
                if len(passing) == earlier and not search.upstream.gaps:
                    causes.ruled_out.append(RuledOut(hypothesis=kind.name, because=kind.cleared))
        causes.gaps += (f"Not followed: {gap}." for gap in dict.fromkeys(search.upstream.gaps))
        self._tracer.reader.renew()
        self._weigh(sorted(passing, key=_weakness))
        if not causes.findings and not self._reproduces():
            causes.gaps.append(
                "Today's sources and code do not give the stored figures,"
                " so those were built from other data or code."
            )

    def _reproduces(self) -> bool:
        question, control = self._question, self._trials.control
        return abs(control.value - control.expected - question.move) <= 2 * CLOSE * abs(
            question.move
        )

    def _is_settled(self, suspects: Sequence[Suspect]) -> bool:
        question = self._question
        left = self._trials.left(suspects)
        return abs(left) <= max(question.tolerance, CLOSE * abs(question.move))

    def _stale_tables(self) -> Iterator[Candidate]:
        """Rebuilds ever further up, and blames each table whose turn brings the value back."""
        question, trials = self._question, self._trials
        value, rebuilt = question.value or 0, {}
        if (value - trials.control.value) / question.move < _LEAST_SHARE:
            return
        for table, defined in trials.rebuilt.items():
            rebuilt[table] = defined
            node = self._tracer.node_of(table)
            if node is None or node.materialized == "view":
                continue
            figures = trials.figures(rebuilt)
            if (value - figures.value) / question.move >= _LEAST_SHARE:
                found = stale_table(self._tracer, table, defined)
                claim = f"The metric {found.cure_claim} is {figure(figures.value)}"
                trail = found.trail.showing(figures.answer.evidence(claim))
                trial = Trial(reproduces=True, ends_it=self._is_settled([]))
                yield replace(found, trail=trail, trial=trial)
            value = figures.value

    def _passing(self, suspect: Suspect) -> Suspect | None:
        """With the better of its cures, and with its ground."""
        trials, shares = self._trials, {}
        second = replace(suspect, found=suspect.found.with_second_cure())
        for one in [suspect, second] if suspect.found.second_cure else [suspect]:
            with suppress(QueryFailed):  # One file of a commit may not run without the others.
                if one.found.cure:
                    shares[one] = trials.share([one])
        taking_back = [one for one, share in shares.items() if share >= _LEAST_SHARE]
        if not taking_back:
            if not shares and not suspect.found.is_new_code:
                raise Untraceable(f"a suspect in {suspect.found.origin.node} could not be tried")
            return None
        best = min(taking_back, key=lambda one: abs(1 - shares[one]))
        if best.is_old and trials.has_drifted and not trials.restores_the_baseline(best):
            return None
        found = replace(best.found, ground=Ground.ONLY_OPERATOR) if best.is_old else best.found
        if not (self._question.is_over_time or found.is_new_code):
            found = found.or_else(
                "Or the two sets of rows have always differed so, or the others are at fault.",
                "What does --since, or --where on one period, say of these rows?",
            )
        return replace(best, found=grounded(found))

    def _weigh(self, passing: Sequence[Suspect]) -> None:
        """One that adds nothing to those before it tells their story again, or is their rival."""
        trials, blamed, others = self._trials, list[Suspect](), list[Suspect]()
        for one in passing:
            adds = not blamed or (
                not self._is_settled(blamed) and trials.share([one], blamed) >= _LEAST_SHARE
            )
            (blamed if adds else others).append(one)
        if not blamed:
            return
        self.causes.left = trials.left(blamed)
        trial = Trial(reproduces=True, ends_it=self._is_settled(blamed))
        for one in blamed:
            found = replace(self._shown(one), trial=trial)
            for other in others:
                # It is the rival of the one whose part of the move it takes back.
                if (
                    trials.share([other], [each for each in blamed if each is not one])
                    >= _LEAST_SHARE
                ):
                    found = self._beside(found, other, trial)
            self.causes.findings.append(found)

    def _shown(self, suspect: Suspect) -> Candidate:
        found, trials = suspect.found, self._trials
        claim = f"The metric {found.cure_claim}: {trials.share([suspect]):.0%} of the move goes"
        return replace(
            found, trail=found.trail.showing(trials.cured([suspect]).answer.evidence(claim))
        )

    def _beside(self, found: Candidate, suspect: Suspect, trial: Trial) -> Candidate:
        other = suspect.found
        if found.is_new_code and not other.is_new_code and _is_same(found, other):
            # The walk says what the edit does.
            because = (*other.trail.because, *found.trail.because)
            origin = structs.replace(other.origin, commit=found.origin.commit)
            trail = replace(found.trail, because=because)
            return replace(
                found, cause=other.cause, category=other.category, origin=origin, trail=trail
            )
        if _is_same(found, other) or (found.is_new_code and found.began == other.began):
            return found
        if other.is_new_code and not found.is_new_code:
            summary = f"{other.trail.because[-1]}, which let those rows through"
            trigger = Trigger(summary=summary, node=other.origin.node, commit=other.origin.commit)
            return replace(found, trigger=trigger)
        rival = replace(other, trial=trial).as_rival(
            f"Or {other.trail.because[-1]}.", "Which of the two is as its owner means it to be?"
        )
        return found.against(rival)


def _is_same(one: Candidate, other: Candidate) -> bool:
    return one.origin.node == other.origin.node


def _weakness(suspect: Suspect) -> tuple[bool, bool, int]:
    return suspect.is_old, bool(suspect.found.rivals), -(suspect.found.ground or 0)
