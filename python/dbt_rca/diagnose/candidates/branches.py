"""The branches of a `case`, and the condition under which each one is taken."""

from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.sql.build import Expr, all_of, fails


@dataclass(frozen=True)
class Branch:
    taken: Expr
    value: Expr | None
    """None for an `else` that is not written."""
    is_default: bool = False


def branches_of(case: exp.Case | exp.If) -> list[Branch]:
    is_case = isinstance(case, exp.Case)
    found: list[Branch] = []
    missed: list[Expr] = []
    for arm in case.args["ifs"] if is_case else [case]:
        condition = arm_condition(case, arm)
        found.append(Branch(all_of(*missed, condition), arm.args["true"]))
        missed.append(fails(condition))
    default = case.args.get("default" if is_case else "false")
    return [*found, Branch(all_of(*missed), None if default == exp.null() else default, True)]


def arm_condition(case: exp.Case | exp.If, arm: exp.If) -> Expr:
    """`x = 1` for the arm of `case x when 1`."""
    subject = case.this if isinstance(case, exp.Case) else None
    return exp.EQ(this=exp.paren(subject), expression=arm.this.copy()) if subject else arm.this


def deciding(case: exp.Case | exp.If) -> list[Expr]:
    """The parts that choose the branch."""
    if isinstance(case, exp.If):
        return [case.this]
    return [*filter(None, [case.this]), *(arm.this for arm in case.args["ifs"])]
