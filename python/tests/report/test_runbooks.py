from pathlib import Path

import pytest
from msgspec.structs import replace

from dbt_rca.domain.causes import Category, Cause
from dbt_rca.report import render, runbooks
from support.sample_reports import REDELIVERY, UNKNOWN, failed

NAMES = sorted({*map(str, Cause), *map(str, Category)})


@pytest.mark.parametrize("name", NAMES)
def test_every_cause_and_category_has_a_runbook_with_all_four_steps(name):
    assert list(runbooks.load(name).steps) == ["confirm", "fix", "resume", "prevent"]


def test_every_shipped_runbook_is_of_a_cause_or_category():
    assert sorted(path.stem for path in Path(runbooks.__file__).parent.glob("*.md")) == NAMES


def test_an_unknown_cause_gets_the_first_checks_of_its_category():
    assert runbooks.runbook_of(replace(UNKNOWN, category=Category.LOGIC)).name == "logic"


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_a_teams_own_runbook_replaces_the_shipped_one(format):
    title = runbooks.load("redelivered-batch").title
    assert title in render(failed(REDELIVERY), format)
    own = render(failed(replace(REDELIVERY, runbook="Ops handbook, page 4")), format)
    assert "Ops handbook, page 4" in own
    assert title not in own
