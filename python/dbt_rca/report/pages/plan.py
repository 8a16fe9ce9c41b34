"""The page of a resume plan, before and after it is run."""

from dbt_rca.domain.commands import rca_command
from dbt_rca.domain.locks import LockState
from dbt_rca.domain.plan import Plan, Repair, Resumed, Step
from dbt_rca.domain.wording import counted, listed
from dbt_rca.report.context import Context
from dbt_rca.report.page import Code, Facts, Page, Paragraph, Section
from dbt_rca.report.pages import parts

_MOST_NAMES = 8


def resume_command(plan: Plan) -> str:
    """A plain resume is refused while the lock is kept."""
    is_kept = plan.lock is not None and plan.lock.state is LockState.KEPT
    unlock = ("--unlock", "--reason", "what you fixed") if is_kept else ()
    return rca_command("resume", plan.job, *unlock, *plan.target_arguments)


def effect(plan: Plan, context: Context) -> str:
    """Such as `rebuilds 13 of 212 nodes and repairs order_events`."""
    rebuilt, total = len(plan.rebuilt), plan.total_nodes
    share = f"{rebuilt:,} of {counted(total, 'node')}" if total else counted(rebuilt, "node")
    does = [
        *([f"rebuilds {share}"] if rebuilt else []),
        *([f"repairs {listed(context.labels(plan.repaired), 3)}"] if plan.repaired else []),
    ]
    return " and ".join(does) or f"runs {counted(len(plan.steps), 'step')}"


def plan_page(plan: Plan, context: Context) -> Page:
    if plan.resumed:
        return _resumed_page(plan, plan.resumed, context)
    facts = Facts(
        (
            ("Lock", plan.lock.summary if plan.lock else "None is held." if plan.steps else None),
            *(("Fix first", fault) for fault in plan.fix_first),
            ("From the top" if plan.steps else "Why", plan.why),
            *(("Warning", warning) for warning in plan.warnings),
        )
    )
    steps = [_step(number, step, context) for number, step in enumerate(plan.steps, start=1)]
    return Page(
        title=f"{resume_command(plan)} {effect(plan, context)}" if steps else "Nothing to resume",
        sections=(*parts.facts_section("", facts), *steps),
    )


def _step(number: int, step: Step, context: Context) -> Section:
    names = listed(context.labels(step.nodes), limit=4)
    return Section(
        title=f"{number}. {step.action.capitalize()} {names}",
        blocks=(Paragraph(step.reason), Code(step.command, "bash")),
    )


def _resumed_page(plan: Plan, resumed: Resumed, context: Context) -> Page:
    verified = listed(context.labels(resumed.verified), _MOST_NAMES)
    facts = Facts(
        (
            ("Rebuilt", listed(context.labels(resumed.built), _MOST_NAMES)),
            ("Verified by", verified or "no test"),
            *(("Still wrong", problem) for problem in resumed.problems),
            *(("Warning", warning) for warning in plan.warnings),
            ("Lock", plan.lock.summary if plan.lock else None),
        )
    )
    done = f"{counted(len(resumed.built), 'node')} rebuilt"
    tested = f"{counted(len(resumed.verified), 'test')} passed"
    verdict = "✓ Resumed" if resumed.status == "passed" else "✗ The resume did not finish"
    return Page(
        title=f"{verdict}: {done}, {tested}",
        sections=(Section(blocks=(facts,)), *(_repair(one, context) for one in resumed.repairs)),
    )


def _repair(repair: Repair, context: Context) -> Section:
    copied = f"It was first copied to {repair.copy}. To put it back:"
    undo = (Paragraph(copied), Code(repair.restore)) if repair.restore else ()
    return Section(title=context.label(repair.node), blocks=(Paragraph(repair.summary), *undo))
