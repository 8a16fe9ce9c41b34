"""Time that passes is no change to the code, though Jinja writes it into the SQL."""

import re
from collections.abc import Mapping

from dbt_rca.diagnose.changes.parts import jinja_of, variables_of
from dbt_rca.diagnose.run_context import GoodRun, RunContext
from dbt_rca.domain.project import Node
from dbt_rca.domain.run import Run

_MOMENT = re.compile(r"(?<!\d)(?:19|20)\d\d[-/]?[01]\d[-/]?[0-3]\d(?:[ T]\d\d:?\d\d[\d:.]*)?(?!\d)")
_ASKS_THE_TIME = re.compile(r"\b(run_started_at|modules\.datetime)\b")


def has_only_moved_on(before: object, now: object) -> bool:
    """They differ in nothing but dates and times, and none of those went back."""
    old, new = str(before), str(now)
    if old == new or _MOMENT.sub("", old) != _MOMENT.sub("", new):
        return False
    return all(a <= b for a, b in zip(_MOMENT.findall(old), _MOMENT.findall(new), strict=False))


def holds_its_time(scene: RunContext, good: GoodRun, node: Node) -> bool:
    """The good run's SQL is about an earlier day, so it may pass whatever has been edited."""
    before, now = passed_vars(good.run), passed_vars(scene.run)
    names = variables_of(scene.project, node)
    is_passed = any(has_only_moved_on(before.get(name), now.get(name)) for name in names)
    return is_passed or bool(_ASKS_THE_TIME.search(jinja_of(scene.project, node)))


def passed_vars(run: Run) -> Mapping[str, object]:
    passed = run.args.get("vars")
    return passed if isinstance(passed, Mapping) else {}
