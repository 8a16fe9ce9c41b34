"""The page of `diff`, and the phrases that its text shares."""

from collections.abc import Iterator, Sequence

from dbt_rca.domain.causes import Cause
from dbt_rca.domain.diff import ColumnDiff, Diff, Explanation, ModelDiff, ModelStatus, TestDiff
from dbt_rca.domain.incident import Row
from dbt_rca.domain.wording import counted, listed
from dbt_rca.report.context import Context
from dbt_rca.report.page import Page, Paragraph, Section
from dbt_rca.report.pages import parts
from dbt_rca.report.phrases import position, row_text

MOST_MODELS = 15
_MOST_FINDINGS = 8
_MOST_SAMPLES = 60


def diff_page(diff: Diff, context: Context) -> Page:
    found = [f"{mark} {'. '.join(lines)}" for mark, lines in findings(diff, context)]
    rows: list[Row] = [
        {"Model": context.label(model.node), "Change": change_of(model)}
        for model in listed_models(diff)
    ]
    samples = list(sample_rows(diff, context))
    return Page(
        title=headline(diff),
        sections=(
            *parts.section("", *parts.bullets(found[:_MOST_FINDINGS])),
            *parts.section("", *parts.table(rows[:MOST_MODELS])),
            Section(blocks=(Paragraph(closing(diff)),)),
            *parts.section("More findings", *parts.bullets(found[_MOST_FINDINGS:]), folded=True),
            *parts.section("More models", *parts.table(rows[MOST_MODELS:], None), folded=True),
            *parts.section("Samples", *parts.table(samples, _MOST_SAMPLES), folded=True),
            *parts.section("Notes", *parts.bullets(notes_of(diff, context)), folded=True),
        ),
    )


def headline(diff: Diff) -> str:
    broken = sum(bool(model.error) for model in diff.models)
    failing = sum(test.starts_to_fail for test in diff.tests)
    statuses = [model.status for model in diff.models if not model.error]
    unknown = statuses.count(ModelStatus.UNKNOWN)
    changed = len(statuses) - unknown - statuses.count(ModelStatus.SAME)
    said = [
        broken and f"{counted(broken, 'model')} would not run",
        failing and f"{counted(failing, 'test')} would start to fail",
        diff.mends and f"{counted(len(diff.mends), 'incident')} would be mended",
        changed and f"{counted(changed, 'model')} would change",
        unknown and f"{counted(unknown, 'model')} cannot be replayed",
    ]
    return f"Data diff: {', '.join(filter(None, said)) or 'no rows change'}"  # type: ignore[arg-type]


def findings(diff: Diff, context: Context) -> Iterator[tuple[str, list[str]]]:
    """A mark, with a headline and its details. What stops a merge comes first."""
    for model in diff.models:
        if model.error:
            yield "✗", [f"{context.label(model.node)} would not run", model.error]
    for test in sorted(diff.tests, key=lambda test: not test.starts_to_fail):
        if test.after not in ("pass", None):
            causes = [line for cause in test.causes for line in _cause_lines(cause, context)]
            yield "✗" if test.starts_to_fail else "!", [_test_text(test, context), *causes]
    for incident in diff.mended:
        yield "✓", [f"mends {incident.id} ({incident.statement})"]
    for test in diff.tests:
        if test.after in ("pass", None):
            yield "✓" if test.after else "!", [_test_text(test, context)]


def listed_models(diff: Diff) -> list[ModelDiff]:
    return [model for model in diff.models if model.status is not ModelStatus.SAME]


def change_of(model: ModelDiff) -> str:
    rows, status = model.rows, model.status
    if status is ModelStatus.UNKNOWN:
        said = ["would not run" if model.error else f"unknown: {model.reason}"]
    elif status in (ModelStatus.ADDED, ModelStatus.REMOVED):
        number = rows.after if status is ModelStatus.ADDED else rows.before
        size = "" if number is None else f", with {counted(number, 'row')}"
        said = [f"{status}{size}", model.reason or ""]
    else:
        said = [_rows_text(model), *_schema_text(model.columns), model.reason or ""]
        if model.needs_repair is not None:
            said.append(f"its stored rows need {'a' if model.needs_repair else 'no'} repair")
    reach = f" → {listed(one.name for one in model.exposures)}" if model.exposures else ""
    return "; ".join(filter(None, said)) + reach


def closing(diff: Diff) -> str:
    same = len(diff.models) - len(listed_models(diff))
    others = "other model" if listed_models(diff) else "model"
    said = [f"{counted(same, others)} {'is' if same == 1 else 'are'} the same"] if same else []
    said += [] if diff.models else ["the change reaches no model"]
    unknown = len(diff.unknown_tests)
    if not any(test.starts_to_fail for test in diff.tests):
        said.append(f"no {'replayed ' if unknown else ''}test starts to fail")
    said += [f"{counted(unknown, 'test')} could not be replayed"] if unknown else []
    return " · ".join([*said, f"base {diff.base[:7] if _is_commit(diff.base) else diff.base}"])


def notes_of(diff: Diff, context: Context) -> list[str]:
    volatile = [f"{context.label(m.node)}.{name}" for m in diff.models for name in m.volatile]
    notes = [f"Volatile, and so not compared: {listed(volatile)}."] if volatile else []
    units = [one for one in diff.unknown_tests if one.startswith("unit_test.")]
    if others := [one for one in diff.unknown_tests if one not in units]:
        notes.append(f"Not replayed: {listed(context.labels(others))}.")
    if units:
        notes.append(
            f"Unit tests are never replayed. Run {listed(context.labels(units))} with dbt."
        )
    return [*diff.notes, *notes]


def sample_rows(diff: Diff, context: Context) -> Iterator[Row]:
    for model in diff.models:
        for one in model.columns:
            place = f"{context.label(model.node)}.{one.name}"
            for each in one.samples:
                key = row_text(each.key)
                yield {"Column": place, "Row": key, "Before": each.before, "After": each.after}


def _rows_text(model: ModelDiff) -> str:
    rows = model.rows
    if rows.before is None:
        return counted(rows.after or 0, "row")
    moves = [f"{sign}{n:,}" for sign, n in (("+", rows.added), ("-", rows.removed)) if n]
    is_one = len(moves) == 1 and 1 in (rows.added, rows.removed)
    said = [f"{' '.join(moves)} {'row' if is_one else 'rows'}"] if moves else []
    said += [f"{rows.changed:,} of {counted(rows.before, 'row')} changed"] if rows.changed else []
    values = [
        _values_text(c) for c in model.columns if c.changed and c.change in ("values", "retyped")
    ]
    return ", ".join(said) + (f": {listed(values)}" if values else "")


def _values_text(one: ColumnDiff) -> str:
    if not one.sum_change:
        return one.name
    percent = 100 * one.sum_change
    return f"{one.name} (sum {percent:+,.1f}%)" if abs(percent) >= 0.05 else one.name


def _schema_text(columns: Sequence[ColumnDiff]) -> Iterator[str]:
    for change, verb in (("added", "gains"), ("dropped", "loses")):
        if names := [one.name for one in columns if one.change == change]:
            yield f"{verb} {'the column' if len(names) == 1 else 'the columns'} {listed(names)}"
    retyped = [
        f"{c.name} from {c.type_before} to {c.type_after}" for c in columns if c.change == "retyped"
    ]
    if retyped:
        yield f"retypes {listed(retyped)}"


def _test_text(test: TestDiff, context: Context) -> str:
    name = context.label(test.node)
    if test.after is None:
        return f"{name} is removed, while its status is {test.before}"
    found = f" with {counted(test.failures, 'row')}" if test.failures else ""
    if test.before is None:
        return f"{name} is new, and would {test.after}{found}"
    if test.starts_to_fail or test.after == "pass" or test.before == "pass":
        return f"{name} would start to {test.after}{found}"
    return f"{name} would {test.after}{found}, instead of {test.before}"


def _cause_lines(cause: Explanation, context: Context) -> Iterator[str]:
    origin = cause.origin
    if cause.cause is not Cause.UNKNOWN:
        place = position(origin.file, origin.line) or context.label(origin.node or "")
        yield f"Cause: {cause.cause} in {place} ({cause.confidence})"
    yield from cause.because[-2:]
    if cause.trigger:
        yield f"Trigger: {cause.trigger.summary}"


def _is_commit(base: str) -> bool:
    return len(base) >= 40 and set(base) <= set("0123456789abcdef")
