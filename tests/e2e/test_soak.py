"""Jobs go through three sites under random real faults; docs/faults.md has the method.

SHEAF_SOAK_TASKS sets the size, and SHEAF_SOAK_SEED the choice of jobs and faults.
"""

import collections
import contextlib
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import needs_root, until
from soak.audit import audit
from soak.estate import Estate
from soak.load import Load
from soak.records import jobs_by_name
from soak.storm import Storm
from soak.witness import Witness

TASKS = int(os.environ.get("SHEAF_SOAK_TASKS", 0))
SEED = int(os.environ.get("SHEAF_SOAK_SEED", random.randrange(10**6)))
FAULTS_AT_ONCE = 3
SHOWN = 20
# Only a failing run takes this long.
MOST_SECONDS = 180 + TASKS / 8


def weather(estate, witness, load, storm):
    """Goes on until enough has been submitted, and the faults have left their marks."""
    deadline = time.monotonic() + MOST_SECONDS
    over = threading.Event()

    def is_over():
        has_bitten = witness.repeats and not storm.toothless()
        if (load.tasks.total() >= TASKS and has_bitten) or time.monotonic() > deadline:
            over.set()
        return over.is_set()

    with ThreadPoolExecutor(len(estate.sites) + FAULTS_AT_ONCE) as pool:
        threads = [pool.submit(load.feed, site, is_over) for site in estate.sites]
        threads += [pool.submit(storm.blow, number, is_over) for number in range(FAULTS_AT_ONCE)]
        for thread in threads:
            thread.add_done_callback(lambda _: over.set())
    for thread in threads:
        thread.result()


def what_stays(find):
    """Waits for as long as what it finds keeps shrinking."""
    with contextlib.suppress(AssertionError):
        while left := find():
            until(lambda left=left: len(find()) < len(left))
    return find()


def tally(load, jobs, runs):
    count = collections.Counter()
    for order in load.orders:
        count["submissions"] += 1
        count["submissions sent again"] += order.sendings > 1
        count["submissions never acknowledged"] += not order.id
        for job in jobs.get(order.name, []):
            for index, task in job.tasks.items():
                its_runs = runs.get((order.name, index), [])
                count["tasks"] += 1
                count["tasks of arrays"] += bool(order.tasks)
                count["portable"] += order.portable
                count["with --no-requeue"] += not order.requeue
                count["crossed sites"] += any(not it.node.startswith(order.home) for it in its_runs)
                count["ran more than once"] += len(its_runs) > 1
                ends = sum(it.exit_code is not None for it in its_runs)
                count["finished more than once"] += ends > 1
                count[f"ended as {task.story['reason'] or task.story['state']}"] += 1
    return count


@needs_root
@pytest.mark.skipif(not TASKS, reason="needs SHEAF_SOAK_TASKS, as tests/long/soak.sh sets it")
def test_no_job_is_lost_or_doubled_under_real_faults(root, programs, small_disk, capsys):
    print(f"seed {SEED}")
    began = time.monotonic()
    with contextlib.ExitStack() as cleanup:
        estate = Estate(root, programs, small_disk, cleanup)
        witness = Witness(estate.shared)
        cleanup.callback(witness.close)
        load, storm = Load(estate, witness, SEED), Storm(estate, SEED)
        weather(estate, witness, load, storm)

        broken = what_stays(estate.held)[:SHOWN]
        jobs = jobs_by_name(estate.sites)
        witness.close()
        count = tally(load, jobs, witness.runs)
        with capsys.disabled():
            print(f"\nseed {SEED}, {time.monotonic() - began:.0f} s")
            for kind in storm.kinds:
                print(f"{storm.made[kind]:7} {kind}, of which {storm.bitten[kind]} bit")
            for what, number in count.items():
                print(f"{number:7} {what}")

        broken += list(audit(load.orders, jobs, witness.runs))[:SHOWN]
        broken += [f"{it} is left" for it in what_stays(estate.litter)[:SHOWN]]
        assert not broken, "\n".join(broken)
        assert storm.toothless() == []
        assert count["tasks"] >= TASKS
        for mark in ("crossed sites", "ran more than once", "submissions sent again"):
            assert count[mark], f"none {mark}"
    # Closing has checked cgroups and scratch space, and a namespace goes with its last process.
    assert estate.processes() == []
