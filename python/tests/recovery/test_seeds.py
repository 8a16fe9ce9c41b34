"""A seed is reloaded when its file differs from its table, and not when it was only saved."""

import os
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from dbt_rca.recovery.seeds import is_outdated
from support.failures import check, debts, invocation, node, project
from support.memory import MemoryWarehouse

LOADED = (
    "id,Name,rate,is_open,day,at\n"
    '1,"a, b",2.50,TRUE,2026-06-01,2026-06-01 08:00:00\n'
    "2,,,false,,2026-06-02T09:30:00\n"
)
TABLE = """select * from (values
    (1, 'a, b', 2.5::double, true, date '2026-06-01', timestamp '2026-06-01 08:00:00'),
    (2, null, null, false, null, timestamp '2026-06-02 09:30:00')
) as t (id, "Name", rate, is_open, day, "at")"""
LAST_ROW = LOADED.splitlines(keepends=True)[-1]


def outdated(folder, text, *, checksum="ab12", late=True, failed_in=2020):
    (folder / "codes.csv").write_bytes(text.encode())
    os.utime(folder / "codes.csv", (0, 0))  # As unpacking an archive leaves it.
    w = MemoryWarehouse()
    relation = w.source("codes", TABLE).relation
    seed = node("codes", kind="seed", relation=relation, file="codes.csv", checksum=checksum)
    shop = replace(project(seed, check("unique_codes", "codes")), root=folder)
    owed = debts(invocation(shop, unique_codes="fail"), late=late)
    launch = replace(owed.launch, started_at=datetime(failed_in, 1, 1, tzinfo=UTC))
    return is_outdated(replace(owed, launch=launch), seed, w)


@pytest.mark.parametrize(
    "text",
    [LOADED, "\ufeff" + LOADED.replace("\n", "\r\n") + "\r\n", LOADED.replace("2.50", "2.5")],
)
def test_a_seed_that_was_only_saved_again_is_left_alone(tmp_path, text):
    assert not outdated(tmp_path, text)
    assert not outdated(tmp_path, text, checksum="seeds/codes.csv", late=False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a, b", "a, B"),
        ("2,,", "2,null,"),
        ("2.50", "2.51"),
        ("2.50", "much"),
        ("\n1,", "\n1.4,"),
        ("TRUE", "false"),
        ("09:30", "09:31"),
        ("rate", "price"),
        (LAST_ROW, ""),
        (LAST_ROW, LAST_ROW * 2),
        (LAST_ROW, "2\n"),
        (LOADED, ""),
    ],
)
def test_any_change_counts_where_the_checksum_cannot_show_it(tmp_path, old, new):
    text = LOADED.replace(old, new)
    assert outdated(tmp_path, text)
    assert outdated(tmp_path, text, checksum="seeds/codes.csv", late=False)


def test_a_table_is_not_compared_if_the_checksum_or_the_file_time_vouches_for_it(tmp_path):
    before_its_hook = LOADED.replace("a, b", "A, B")
    assert not outdated(tmp_path, before_its_hook, late=False)
    assert not outdated(tmp_path, before_its_hook, failed_in=2999)
