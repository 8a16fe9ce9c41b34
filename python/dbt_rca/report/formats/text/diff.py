"""A diff in a few lines."""

from collections.abc import Iterator

from rich.text import Text

from dbt_rca.domain.diff import Diff, ModelDiff
from dbt_rca.report.context import Context
from dbt_rca.report.formats.text.layout import Layout, styled
from dbt_rca.report.pages.diff import change_of, closing, findings, listed_models, notes_of
from dbt_rca.report.phrases import row_text, value_text

_COLOURS = {"✗": "bold red", "!": "bold yellow", "✓": "bold green"}
_COLUMNS_SAMPLED = 2


def diff_lines(diff: Diff, context: Context, layout: Layout) -> Iterator[Text]:
    for mark, (first, *details) in findings(diff, context):
        yield from layout.hanging(Text(f"{mark} ", _COLOURS[mark]), styled(first))
        for detail in details:
            yield from layout.hanging("    ", styled(detail))
    pairs: list[tuple[str, Text]] = []
    for model in listed_models(diff):
        pairs.append((context.label(model.node), styled(change_of(model))))
        pairs += [("", styled(sample, "dim")) for sample in _samples(model)]
    yield from layout.labelled(pairs, "  ")
    yield from layout.hanging("  ", styled(closing(diff)))
    for note in notes_of(diff, context):
        yield from layout.hanging("  ", styled(note, "dim"))


def _samples(model: ModelDiff) -> Iterator[str]:
    for one in [each for each in model.columns if each.samples][:_COLUMNS_SAMPLED]:
        first = one.samples[0]
        where = f" where {row_text(first.key)}" if first.key else ""
        yield f"e.g. {one.name} {value_text(first.before)} → {value_text(first.after)}{where}"
