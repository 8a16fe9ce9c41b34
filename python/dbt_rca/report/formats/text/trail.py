"""The entries that `dbt-rca logs --follow` prints above its report."""

from collections.abc import Iterable

from dbt_rca.domain.logs import Step
from dbt_rca.report.ci_commands import defused


def trail_text(trail: Iterable[Step]) -> str:
    return defused("".join(map(_line, trail)))


def _line(step: Step) -> str:
    time = f"{step.at:%Y-%m-%d %H:%M:%S} UTC" if step.at else ""
    return f"{time:23}  {step.level or '':5}  {step.file}:{step.line}  {step.text}\n"
