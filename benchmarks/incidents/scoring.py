"""Judges a report, as its public JSON, against what was planted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from benchmarks.incidents.records import Fault, Incident
from benchmarks.incidents.scenario import play
from benchmarks.incidents.steps import Draft, Edit, Touched
from benchmarks.incidents.tables import Row
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.project import label_of

Json = Mapping[str, Any]
SURPLUS = "surplus"

# True but less exact: such an answer misses the cause, yet is not wrongly proven.
_VAGUER = {
    Cause.REDELIVERED_BATCH: {Cause.DUPLICATE_IN_SOURCE},
    Cause.UNIT_CHANGE: {Cause.BAD_VALUE_IN_SOURCE, Cause.DISTRIBUTION_SHIFT},
    Cause.SIGN_FLIP: {Cause.BAD_VALUE_IN_SOURCE, Cause.DISTRIBUTION_SHIFT},
    Cause.TIME_SHIFT: {Cause.BAD_VALUE_IN_SOURCE, Cause.DISTRIBUTION_SHIFT},
    Cause.DISTRIBUTION_SHIFT: {Cause.BAD_VALUE_IN_SOURCE},
    Cause.UNPARSABLE_VALUE: {Cause.BAD_VALUE_IN_SOURCE},
    Cause.DIVISION_BY_ZERO: {Cause.BAD_VALUE_IN_SOURCE},
    Cause.FUTURE_WATERMARK: {Cause.BAD_VALUE_IN_SOURCE},
    Cause.SNAPSHOT_UPDATED_AT: {Cause.BAD_VALUE_IN_SOURCE, Cause.NULL_IN_SOURCE},
    Cause.NULL_UNIQUE_KEY: {Cause.NULL_IN_SOURCE},
    Cause.LATE_DATA: {Cause.MISSING_PARENT, Cause.MISSING_DATA},
    Cause.MISSING_PARENT: {Cause.MISSING_DATA},
    Cause.DATE_BOUNDARY: {Cause.ROWS_DROPPED},
    Cause.UNHANDLED_CASE: {Cause.WRONG_EXPRESSION},
    Cause.WRONG_WATERMARK_COLUMN: {Cause.LATE_ROWS_BEHIND_WATERMARK},
    Cause.WATERMARK_GAP: {Cause.LATE_ROWS_BEHIND_WATERMARK},
    Cause.MISSING_UNIQUE_KEY: {Cause.WATERMARK_OVERLAP},
}


@dataclass
class Score:
    """Each list says what was wrong in that respect, so an empty one is a right answer."""

    origin: list[str] = field(default_factory=list)
    cause: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    wrongly_proven: list[str] = field(default_factory=list)
    proven: bool = True

    @property
    def misses(self) -> list[str]:
        kinds = ("origin", "cause", "references", "wrongly_proven")
        return [f"{kind}: {miss}" for kind in kinds for miss in getattr(self, kind)]


def judge(incident: Incident, seed: int, report: Json) -> dict[str, Score]:
    """A score for each fault, and one under `SURPLUS` for the incidents that match none."""
    scenario = play(incident, seed)
    answers, surplus = _pair(incident.faults, report["incidents"])
    scores = {SURPLUS: Score(origin=[f"one too many: {_describe(each)}" for each in surplus])}
    scores[SURPLUS].wrongly_proven = [
        _describe(answer)
        for answer in surplus
        if answer["confidence"] == "proven"
        and not any(_is_true(f, answer) for f in incident.faults)
    ]
    for fault in incident.faults:
        if answer := answers.get(fault.name):
            score = _judge_answer(fault, answer, scenario.truth[fault.name], scenario.nights[-1])
        else:
            missed = [f"nothing was reported for {fault.name}"]
            score = Score(origin=missed, cause=missed, references=missed, proven=False)
        scores[fault.name] = score
    return scores


def dbt_names_the_origin(incident: Incident, manifest: Json, run_results: Json) -> bool:
    """The baseline: whether each origin is a node that errored, or that a failed test reads."""
    named = set()
    for result in run_results["results"]:
        if result["status"] in ("fail", "error"):
            node = result["unique_id"]
            is_test = node.startswith(("test.", "unit_test."))
            named.update(map(label_of, manifest["parent_map"][node] if is_test else [node]))
    return all(named.intersection(fault.origin) for fault in incident.faults)


def _pair(faults: Sequence[Fault], found: Sequence[Json]) -> tuple[dict[str, Json], list[Json]]:
    """Gives each fault the answer that fits it best, and returns those left over too."""

    def fit(fault: Fault, answer: Json) -> int:
        return 2 * (_origin(answer) in fault.origin) + (answer["cause"] in _right_causes(fault))

    candidates = [(fault, answer) for fault in faults for answer in found]
    chosen: dict[str, Json] = {}
    for fault, answer in sorted(candidates, key=lambda pair: -fit(*pair)):
        if fault.name not in chosen and not any(answer is other for other in chosen.values()):
            chosen[fault.name] = answer
    extra = [answer for answer in found if not any(answer is other for other in chosen.values())]
    return chosen, extra


def _judge_answer(fault: Fault, answer: Json, truth: Touched, draft: Draft) -> Score:
    score, got = Score(proven=answer["confidence"] == "proven"), _describe(answer)
    if _origin(answer) not in fault.origin:
        score.origin.append(f"expected {' or '.join(fault.origin)}, got {got}")
    elif fault.spot and not _names_spot(fault.spot, answer["origin"], draft):
        score.origin.append(f"expected the column or line of {fault.spot}, got {answer['origin']}")
    if answer["cause"] not in _right_causes(fault):
        score.cause.append(f"expected {' or '.join(fault.causes)}, got {got}")
    innocent = list(_innocent_references(answer["source_refs"], truth))
    score.references += innocent + list(_missed_references(answer["source_refs"], truth, draft))
    if score.proven and (innocent or not _is_true(fault, answer)):
        score.wrongly_proven.append(got)
    return score


def _is_true(fault: Fault, answer: Json) -> bool:
    vaguer = (cause for exact in fault.causes for cause in _VAGUER.get(exact, ()))
    return _origin(answer) in fault.origin and answer["cause"] in {*_right_causes(fault), *vaguer}


def _right_causes(fault: Fault) -> set[Cause]:
    committed = any(isinstance(step, Edit) and not step.latent for step in fault.plant)
    return {*fault.causes, Cause.CODE_CHANGE} if committed else set(fault.causes)


def _names_spot(spot: str, origin: Json, draft: Draft) -> bool:
    lines = dict(enumerate(draft.files.get(origin["file"], "").splitlines(), start=1))
    return (origin["column"] or "").lower() == spot or spot in lines.get(origin["line"], "")


def _innocent_references(references: Sequence[Json], truth: Touched) -> Iterator[str]:
    rows = truth.made + truth.related
    if innocent := [ref for ref in references if not any(_covers(ref, *row) for row in rows)]:
        example = f"{label_of(innocent[0]['node'])} {innocent[0]['values']}"
        yield f"{len(innocent)} of {len(references)} hold no row at fault, as {example}"


def _missed_references(references: Sequence[Json], truth: Touched, draft: Draft) -> Iterator[str]:
    for reference in references:
        made = sum(_covers(reference, *row) for row in truth.made)
        related = sum(_covers(reference, *row) for row in truth.related)
        table = draft.tables.get(label_of(reference["node"]))
        if made + related and not min(made, 1) <= reference["rows"] <= made + related:
            yield f"{reference['values']} has {made} rows at fault, not {reference['rows']}"
        if table and not set(table.references) & set(map(str.lower, reference["values"])):
            yield f"{reference['values']} uses none of {', '.join(table.references)}"
    missed = [row for row in truth.made if not any(_covers(ref, *row) for ref in references)]
    if missed:
        label, row = missed[0]
        values = {column: str(row[column]) for column in draft.tables[label].references}
        yield f"{len(missed)} of {len(truth.made)} rows at fault have none, as {label} {values}"


def _covers(reference: Json, label: str, row: Row) -> bool:
    return label_of(reference["node"]) == label and all(
        column.lower() in row and _same(value, row[column.lower()])
        for column, value in reference["values"].items()
    )


def _same(reported: object, planted: object) -> bool:
    if isinstance(planted, date) and isinstance(reported, str):
        moment = datetime.fromisoformat(reported).replace(tzinfo=None)
        return planted in (moment, moment.date())
    return str(reported) == str(planted)


def _origin(answer: Json) -> str:
    return label_of(answer["origin"]["node"] or "no origin")


def _describe(answer: Json) -> str:
    return f"{answer['cause']} in {_origin(answer)} ({answer['confidence']})"
