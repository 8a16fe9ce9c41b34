"""How a ledger changes. Pure functions."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from dbt_rca.domain.holds import Hold, Ledger, Rule
from dbt_rca.domain.incident import Incident
from dbt_rca.quarantine.culprits import Proposal


def with_rule(
    ledger: Ledger, proposal: Proposal, incident: Incident | None, reason: str, owner: str
) -> Ledger:
    """An incident keeps its id when it recurs, so its later holds are numbered."""
    if any(rule.filter == proposal.filter for rule in ledger.active):
        return ledger
    token = secrets.token_hex(8)
    name, rules = incident.id if incident else token[:8], list(ledger.rules)
    if earlier := [r.hold.id for r in ledger.active if incident and r.hold.incident == incident.id]:
        rules = [_named(r, f"{name}-1") if r.hold.id == name else r for r in rules]
        name += f"-{max(int(one.partition('-')[2] or 1) for one in earlier) + 1}"
    hold = Hold(
        id=name,
        source=proposal.source.id,
        incident=incident.id if incident else None,
        rows=0,
        where=proposal.where,
        reason=reason,
        owner=owner,
        since=datetime.now(UTC),
    )
    symptoms = incident.symptoms if incident else ()
    rule = Rule(token=token, hold=hold, filter=proposal.filter, symptoms=symptoms)
    return replace(ledger, rules=(*rules, rule))


def with_count(ledger: Ledger, rows: int) -> Ledger:
    """For the rule that was just added."""
    *earlier, last = ledger.rules
    return replace(ledger, rules=(*earlier, replace(last, hold=replace(last.hold, rows=rows))))


def without_rules(ledger: Ledger, released: Sequence[Rule]) -> Ledger:
    now = datetime.now(UTC)
    rules = (replace(one, released_at=now) if one in released else one for one in ledger.rules)
    return replace(ledger, rules=tuple(rules))


def _named(rule: Rule, name: str) -> Rule:
    return replace(rule, hold=replace(rule.hold, id=name))
