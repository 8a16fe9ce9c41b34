import multiprocessing
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from dbt_rca.domain.errors import Refused
from dbt_rca.domain.locks import LockKind, LockState
from dbt_rca.state.heartbeat import heartbeat
from dbt_rca.state.locks import Locks
from dbt_rca.state.store import StateError, open_store
from dbt_rca.state.tables.locks import locks as table

SOFT, HARD = LockKind.SOFT, LockKind.HARD
RACERS, ROUNDS = 16, 30


@pytest.fixture
def store(tmp_path, state_url):
    return open_store(tmp_path, state_url)


@pytest.fixture
def locks(store):
    return Locks(store, "shop")


def alter(store, **values):
    with store.write() as connection:
        connection.execute(table.update().values(**values))


def dead_pid():
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as process:
        return process.pid


def actions(locks):
    return [(entry.action, entry.reason) for entry in reversed(locks.listing().audit)]


def race(home, url, barrier, winners):
    """The store does not exist yet, so the first round races to create it too."""
    barrier.wait()
    locks = Locks(open_store(home, url), "shop")
    for number in range(ROUNDS):
        try:
            lock, _ = locks.take("nightly", SOFT, ["build"])
            winners.put(number)
        except Refused:
            lock = None
        barrier.wait()
        if lock and number % 2:
            locks.release(lock)
        elif lock:  # The next round then races to reclaim a dead holder's lock.
            alter(open_store(home, url), process_start=-100)
        barrier.wait()


def test_of_many_racing_processes_exactly_one_wins_each_round(tmp_path, state_url):
    context = multiprocessing.get_context("fork")
    barrier, winners = context.Barrier(RACERS, timeout=300), context.SimpleQueue()
    arguments = (tmp_path, state_url, barrier, winners)
    racers = [context.Process(target=race, args=arguments) for _ in range(RACERS)]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()

    assert [racer.exitcode for racer in racers] == [0] * RACERS
    wins = Counter(iter(lambda: None if winners.empty() else winners.get(), None))
    assert wins == dict.fromkeys(range(ROUNDS), 1)


def test_a_second_run_is_told_who_holds_the_lock_and_other_jobs_go_on(store, locks):
    held, _ = locks.take("nightly", SOFT, ["build"])

    with pytest.raises(Refused, match=f"{held.owner} on {held.host} .process {held.pid}"):
        locks.take("nightly", HARD, ["build"])
    assert [lock.job for lock in locks.take("hourly", SOFT, ["run"])[1]] == ["nightly"]
    running = Locks(store, "billing").take("nightly", SOFT, ["build"])[1]
    assert {(lock.project, lock.job) for lock in running} == {
        ("shop", "nightly"),
        ("shop", "hourly"),
    }


def test_a_dead_holders_soft_lock_is_reclaimed_and_its_hard_lock_is_not(store, locks):
    locks.take("soft", SOFT, ["build"])
    locks.take("hard", HARD, ["build"])
    alter(store, pid=dead_pid())

    assert locks.find("soft").summary.endswith("The next run or resume reclaims it.")
    assert locks.take("soft", SOFT, ["build"])[0].state is LockState.RUNNING
    with pytest.raises(Refused, match="its holder died"):
        locks.take("hard", SOFT, ["build"])
    assert [action for action, _ in actions(locks)] == ["took", "took", "reclaimed", "took"]


@pytest.mark.parametrize(
    ("is_remote", "minutes", "state"),
    [(False, 600, LockState.RUNNING), (True, 0, LockState.RUNNING), (True, 3, LockState.CRASHED)],
)
def test_only_a_holder_on_another_machine_is_judged_by_its_heartbeat(
    store, locks, is_remote, minutes, state
):
    locks.take("nightly", SOFT, ["build"])
    alter(store, heartbeat_at=datetime.now(UTC) - timedelta(minutes=minutes))
    if is_remote:
        alter(store, pid_space="elsewhere", pid=dead_pid())

    assert locks.find("nightly").state is state


def test_a_live_lock_needs_force_and_its_holder_cannot_touch_the_next_one(locks):
    first, _ = locks.take("nightly", HARD, ["build"])
    with pytest.raises(Refused, match="--force"):
        locks.unlock("nightly", "stuck")
    with pytest.raises(Refused, match="is running"):
        locks.take("nightly", HARD, ["build"], unlock_reason="stuck")
    assert locks.beat(first)

    locks.unlock("nightly", "stuck", force=True)
    second, _ = locks.take("nightly", SOFT, ["build"])

    assert not locks.beat(first)
    assert locks.keep(first, "failed") is None
    locks.release(first)
    assert locks.find("nightly").invocation == second.invocation
    assert ("forced", "stuck") in actions(locks)


def test_a_kept_lock_blocks_until_it_is_taken_over_with_a_reason(locks):
    locks.keep(locks.take("nightly", HARD, ["build"])[0], "orders failed")
    with pytest.raises(Refused, match="orders failed"):
        locks.take("nightly", SOFT, ["build"])

    locks.take("nightly", HARD, ["build"], unlock_reason="it's mended; drop table x")

    assert actions(locks)[1:3] == [
        ("kept", "orders failed"),
        ("unlocked", "it's mended; drop table x"),
    ]


def test_a_pause_refuses_only_its_job_until_it_is_enabled(locks):
    locks.pause("nightly", "vendor is reloading")
    with pytest.raises(Refused, match="vendor is reloading"):
        locks.take("nightly", SOFT, ["build"])
    locks.take("hourly", SOFT, ["build"])

    assert locks.enable("nightly", None)
    assert not locks.enable("nightly", None)
    locks.take("nightly", SOFT, ["build"])
    assert [action for action, _ in actions(locks)] == ["paused", "took", "enabled", "took"]


def test_a_holder_learns_that_its_lock_is_gone():
    answers = iter([True, True, False])
    with heartbeat(lambda: next(answers), every=0.001) as lost:
        assert lost.wait(60)
    assert next(answers, "spent") == "spent"


def test_a_holder_gives_up_when_the_store_stays_out_of_reach():
    def unreachable():
        raise StateError("down")

    with heartbeat(unreachable, every=0.001, patience=0.01) as lost:
        assert lost.wait(60)
