"""Masks the samples. A column is private if it is so in either version."""

from collections.abc import Callable
from functools import cached_property

from msgspec.structs import replace

from dbt_rca.comparing.outcomes import Outcome
from dbt_rca.comparing.versions import Versions
from dbt_rca.config.secrets import MASK
from dbt_rca.domain.diff import ColumnDiff, ModelDiff, ValueChange
from dbt_rca.domain.incident import Value
from dbt_rca.domain.reading import ReadError
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Stored
from dbt_rca.trace.tracer import Tracer


class Masker:
    def __init__(self, both: Versions) -> None:
        self._both = both

    def shown(self, outcome: Outcome) -> ModelDiff:
        diff, pair = outcome.diff, outcome.pair
        if pair is None or not (outcome.samples and diff.columns):
            return diff
        is_private = self._privacy_of(pair.after)

        def value(name: str, raw: object) -> Value:
            if raw is not None and is_private(name):
                return MASK
            return pair.tracer.privacy.masked(pair.after, [{name: raw}])[0][name]

        def with_samples(one: ColumnDiff) -> ColumnDiff:
            name = pair.tracer.graph.fold(one.name)
            samples = tuple(
                ValueChange(
                    key={pair.after.spell(k): value(k, raw) for k, raw in sample.key.items()},
                    before=value(name, sample.before),
                    after=value(name, sample.after),
                )
                for sample in outcome.samples.get(name, ())
            )
            is_secret = one.sum_change is not None and is_private(name)
            return replace(one, samples=samples, sum_change=None if is_secret else one.sum_change)

        return replace(diff, columns=tuple(map(with_samples, diff.columns)))

    def _privacy_of(self, table: Stored) -> Callable[[str], bool]:
        def is_private(name: str) -> bool:
            return any(_is_private(tracer, str(table.node), name) for tracer in self._tracers)

        for tracer in self._tracers:
            tracer.reader.renew()
        return is_private

    @cached_property
    def _tracers(self) -> list[Tracer]:
        versions = (self._both.head, self._both.base)
        return [v.tracer for v in versions if any(n.has_pii for n in v.project.nodes.values())]


def _is_private(tracer: Tracer, node_id: str, name: str) -> bool:
    if not tracer.project.private_near(node_id):
        return False
    try:
        table = tracer.models.table(tracer.project.nodes[node_id])
        return name not in table.columns or tracer.privacy.is_private(table, name)
    except (Untraceable, ReadError):
        return True
