"""The page of a resume plan, before and after it is run."""

from collections.abc import Iterator, Mapping

from dbt_rca.domain.commands import rca_command
from dbt_rca.domain.locks import LockState
from dbt_rca.domain.plan import Plan, Repair, Resumed, RowCounts, Step, Undone
from dbt_rca.domain.wording import clipped, counted, listed
from dbt_rca.report.context import Context
from dbt_rca.report.page import Block, Code, Facts, Page, Paragraph, Section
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
            ("Lock", plan.lock.summary if plan.lock else None),
            *(("Fix first", fault) for fault in plan.fix_first),
            ("Rerun" if plan.steps else "Why", plan.why),
            *(("Warning", warning) for warning in plan.warnings),
        )
    )
    steps = [_step(number, step, context) for number, step in enumerate(plan.steps, start=1)]
    hint = [Paragraph("To see the command of each step, add --verbose.")]
    closing = parts.section("", *hint) if steps and not context.verbose else []
    return Page(
        title=f"{resume_command(plan)} {effect(plan, context)}" if steps else "Nothing to resume",
        sections=(*parts.facts_section("", facts), *steps, *_questions(plan, context), *closing),
    )


def _step(number: int, step: Step, context: Context) -> Section:
    names = listed(context.labels(step.nodes), limit=4)
    command = [Code(step.command, "bash")] if context.verbose else []
    return Section(
        title=f"{number}. {step.action.capitalize()} {names}",
        blocks=(Paragraph(step.reason), *_rows(step.rows, context), *command),
    )


def _rows(rows: Mapping[str, RowCounts], context: Context) -> tuple[Block, ...]:
    if counts := tuple((context.label(node), str(one)) for node, one in rows.items() if one):
        return (Facts(counts),)
    names = listed(context.labels(rows), limit=4)
    return (Paragraph(f"As things stand, no row changes in {names}."),) if rows else ()


def _questions(plan: Plan, context: Context) -> Iterator[Section]:
    for one in plan.questions:
        effect = f" Today's values would mean {one.rows}." if one.rows else ""
        blocks: list[Block] = [Paragraph(one.saw + effect)]
        blocks += [Code(one.query)] if one.query else []
        for choice in one.choices:
            blocks += [Paragraph(f"{choice.effect}:"), Code(choice.command, "bash")]
        yield Section(title=f"{context.label(one.node)} needs your answer", blocks=tuple(blocks))


def undone_page(undone: Undone, context: Context) -> Page:
    names = listed(context.labels(undone.rows))
    behind = listed(context.labels(undone.outdated), _MOST_NAMES)
    note = [Paragraph(f"What the resume built from them stays as it is: {behind}.")] * bool(behind)
    return Page(
        title=f"✓ Put back {names}" if undone.is_done else f"undo puts back {names}",
        sections=(Section(blocks=(*_rows(undone.rows, context), *note)),),
        data=undone,
    )


def _resumed_page(plan: Plan, resumed: Resumed, context: Context) -> Page:
    tests = context.labels(resumed.verified)
    verified = (
        listed(tests, _MOST_NAMES)
        if context.verbose
        else listed((clipped(name, 60) for name in tests), 3)
    )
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
        sections=(
            Section(blocks=(facts,)),
            *(_repair(one, plan, context) for one in resumed.repairs),
            *_questions(plan, context),
        ),
    )


def _repair(repair: Repair, plan: Plan, context: Context) -> Section:
    undo = rca_command("undo", plan.job, *plan.target_arguments)
    copied = (
        Paragraph(f"Its rows from before are in {repair.copy}. To put them back:"),
        Code(undo, "bash"),
    )
    blocks = (Paragraph(repair.summary), *(copied if repair.copy else ()))
    return Section(title=context.label(repair.node), blocks=blocks)
