"""Jobs with several ranks: launchers, `sheaf run` inside a job, limits and results."""

import os
import re
import shutil
from pathlib import Path

import pytest
from clusters import front
from harness import GATE, ending, needs_root, pick, proc, until
from parallel import LATER_MPIS, MPIS, NODES, build_with_later, ranks_in

pytestmark = needs_root

SIX_RANKS = [(rank, 15, NODES[rank // 2]) for rank in range(6)]


def test_a_plain_mpirun_reduces_over_three_nodes_with_each_mpi(department):
    user = department.up().user
    for mpi in MPIS:
        job = user.shell(f"mpirun.{mpi} ./{mpi}", "-N", "3", "-n", "6")
        assert ranks_in(user.output(job)) == SIX_RANKS, mpi
        assert user.show(job)["nodes"] == list(NODES)
        guest = user.shell(f"mpirun.{mpi} ./{mpi}", "-N", "3", "-n", "4", "--stage-in", mpi)
        assert [node for _, _, node in ranks_in(user.output(guest))] == ["a", "a", "b", "c"], mpi
    assert not department.processes()


@pytest.mark.parametrize("mpi", LATER_MPIS)
def test_the_latest_mpis_do_too(department, mpi):
    user = department.up().user
    mpirun = build_with_later(mpi, user.work / "later")
    assert ranks_in(user.output(user.shell(f"{mpirun} ./later", "-N", "3", "-n", "6"))) == SIX_RANKS
    for ranks in (1, 2):
        assert (
            len(ranks_in(user.output(user.shell(f"{mpirun} ./later", "-n", str(ranks))))) == ranks
        )
    assert not department.processes()


def test_a_portable_mpirun_keeps_off_nodes_where_its_directory_would_have_another_path(department):
    user = department.up(a='isolation = "landlock"').user
    words = ("mpirun.openmpi ./openmpi", "--stage-in", "openmpi", "-N")
    assert [node for _, _, node in ranks_in(user.output(user.shell(*words, "2")))] == ["b", "c"]
    assert "by namespaces, as mpirun needs" in user.out("why", user.shell(*words, "3"))
    job = user.shell("sheaf run sh -c 'echo $SHEAF_NODE' | sort", "--portable", "-N", "3")
    assert user.output(job).split() == list(NODES)


def test_pvm_spawns_on_every_node(department):
    user = department.up().user
    text = 'echo quit | pvm -n"$SHEAF_NODE_ADDRESS" "$SHEAF_NODEFILE_PVM" >&2 && "$PWD/spawn"'
    assert user.output(user.shell(text, "-N", "3", "-e", "errors")).split() == list(NODES)
    assert not department.processes()


@pytest.mark.parametrize("mpi", MPIS)
def test_ranks_are_pinned_to_the_jobs_own_cpus(fresh, built, mpi):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    site = fresh.up(node=f"cpus = {len(cpus)}")
    lines = site.output(site.shell(f"mpirun.{mpi} {built}/{mpi}", "-n", "2")).splitlines()
    assert sorted(line.split()[3] for line in lines) == sorted(f"{cpu}," for cpu in cpus[:2])
    [line] = site.output(site.shell(f"mpirun.{mpi} {built}/{mpi}", "-c", "2")).splitlines()
    assert line.split()[3] == f"{cpus[0]},{cpus[1]},"

    # Left to itself, an MPI would start a rank on each of the machine's CPUs, the first included.
    site.running()
    [line] = site.output(site.shell(f"mpirun.{mpi} {built}/{mpi}")).splitlines()
    assert line.split()[3] == f"{cpus[1]},"
    site.open_gate()


def test_run_inside_a_job_starts_ranks_on_its_nodes(department):
    user = department.up().user
    script = """
        export WORD=early
        sheaf run --label -- sh -c 'echo $SHEAF_LOCAL_RANK $SHEAF_RANKS $(hostname) $WORD' | sort
        echo fed | sheaf run -N 2 -- sh -c 'echo $SHEAF_RANK $(hostname) $(cat)' | sort
        sheaf run -w c -n 1 hostname
        sheaf run -n 7 true
        sheaf run -w head true
        sheaf run sh -c '[ $SHEAF_RANK != 3 ] || exit 9; exec sleep 1000'; echo status $?
        sheaf run -w a grep Cpus_allowed_list /proc/self/status | sort -u | wc -l
        $SHEAF_RSH -x b -n 'hostname; exit 4'; echo status $?
        $SHEAF_RSH head true; cat $SHEAF_NODEFILE $NODELIST
    """
    assert user.output(user.shell(script, "-N", "3", "-n", "6")).splitlines() == [
        *(f"{rank}: {rank % 2} 6 {NODES[rank // 2]} early" for rank in range(6)),
        *("0 a fed", "1 b", "c"),
        "sheaf: that is more than the job has: room for 6 ranks on 3 nodes",
        "sheaf: 'head' is not one of this job's nodes",
        *("sheaf: rank 3 on node b exited with code 9", "status 9"),
        str(min(2, len(os.sched_getaffinity(0)))),
        *("b", "status 4", "sheaf: 'head' is not one of this job's nodes"),
        "  the file $SHEAF_NODEFILE lists them",
        *"aabbcc",
        "group main",
        *(f"host {machine.address} ++cpus 2" for machine in department.nodes.values()),
    ]


def test_runs_in_the_background_share_the_slots(site):
    rank = "mkdir slot$SLOT && echo $0 && until [ -e gate ]; do sleep 0.02; done && rmdir slot$SLOT"
    farm = f"for i in 1 2 3 4 5; do sheaf run -n1 sh -c 'SLOT=$SHEAF_LOCAL_RANK; {rank}' $i & done"
    job = site.shell(f"{farm}; wait", "-n", "2")
    until(lambda: len(site.out("logs", job).split()) == 2)
    site.open_gate()
    assert sorted(site.output(job).split()) == list("12345")
    assert site.output(site.shell("sheaf run echo alone")) == "alone\n"
    assert site.output(site.shell("sheaf run echo alone", "--portable")) == "alone\n"


def test_a_guests_ranks_share_a_sandbox_and_every_nodes_results_come_back(department):
    user = department.up(c='network = "staging"').user
    stuck = user.shell("true", "--portable", "-N", "3")
    assert 'set `network = "all"`' in user.out("why", stuck)
    user.run("cancel", stuck)

    rank = "echo $SHEAF_NODE $(id -u) $(readlink /proc/self/ns/pid) $(cat in) > out.$SHEAF_RANK"
    text = f"sheaf run sh -c '{rank}'; sheaf run -w b -n1 touch only-on-b"
    files = ("--stage-in", user.write("in", "input"), "--stage-out", "out.*")
    user.output(user.shell(text, "-N", "2", "-n", "4", *files, "--stage-out", "only-on-b"))
    first, second, third, fourth = (user.read(f"out.{rank}").split() for rank in range(4))
    assert (first, third) == (second, fourth)
    assert [first[0], third[0], third[3]] == ["a", "b", "input"]
    assert int(third[1]) >= 1_900_000_000
    assert (user.work / "only-on-b").exists()

    job = user.finish(user.shell("true", "-N", "2", "--stage-out", "nowhere"))
    assert pick(job, "reason", "message") == ("stage_out", "it did not make 'nowhere'")


def test_every_nodes_ranks_are_limited_and_accounted_for(department):
    user = department.up().user
    burn = "import time\nwhile time.process_time() < 0.5: pass"
    job = user.finish(user.shell(f"sheaf run -w b,c python3 -c '{burn}'", "-N", "3"))
    assert job["state"] == "completed"
    assert job["attempt_list"][0]["usage"]["cpu_time_ms"] >= 1000

    hog = "sheaf run -w c python3 -c 'import time; x = b\"x\" * 2**29; time.sleep(1000)'"
    job = user.finish(user.shell(hog, "-N", "3", "--mem", "100M"))
    assert pick(job, "reason", "message") == (
        "out_of_memory",
        "on node c: used more than its 100 MiB of memory",
    )

    rank = "trap '' TERM; echo $$ > pid.$SHEAF_RANK; while :; do sleep 0.05; done"
    job = user.shell(f'sheaf run sh -c "{rank.replace("$", chr(92) + "$")}"', "-N", "3")
    far = int(user.await_text("pid.2"))
    cgroup = re.search(r"^0::(.*)", proc(far, "cgroup"), re.MULTILINE)[1]
    assert "/keeper-" in cgroup
    user.run("suspend", job)
    until(lambda: "do_freezer_trap" in proc(far, "wchan"))
    user.run("resume", job)
    until(lambda: "do_freezer_trap" not in proc(far, "wchan"))
    user.run("cancel", job)
    assert user.finish(job)["state"] == "cancelled"
    assert not department.processes()


def test_only_the_job_can_start_processes_in_its_allocation(department):
    user = department.up().user
    job = user.running("-N", "3", text=f"env > variables; echo > ready; {GATE}")
    user.await_text("ready")
    variables = dict(line.split("=", 1) for line in user.lines("variables") if "=" in line)
    first = department.nodes["a"]
    # Its own user, on its own node, with all of its variables.
    outsider = first.spawn(*user.entrance()[-4:], variables["SHEAF_RSH"], "b", "id", env=variables)
    assert outsider.communicate() == (
        "",
        "sheaf: only the job's own processes can start others on its nodes\n",
    )

    second = department.nodes["b"]
    port = second.must("ss", "-Hltn").split()[3].split(":")[1]
    caller = f"""
import socket
line = socket.create_connection(({second.address!r}, {port})).makefile("rw")
line.readline()
print("call", "0" * 32, "0" * 64, file=line, flush=True)
print(repr(line.read()))"""
    assert first.must("python3", "-c", caller) == "''\n"
    user.open_gate()
    assert ending(user.finish(job)) == ("completed", None, 0)
    assert second.must("ss", "-Hltn") == ""


def test_a_job_that_another_submits_knows_nothing_of_its_nodes(site):
    inner = "sheaf submit --wait -o inner --wrap 'env | grep -c -e HOST_FILE -e SHEAF_JOB_KIT; :'"
    site.output(site.shell(inner, "-n", "2"))
    assert site.read("inner") == "0\n"


def test_through_an_engine_ranks_run_under_keepers(fresh, wide_cluster, built):
    site = front(fresh, wide_cluster, 'network = "all"')
    for mpi in MPIS:
        for words in ((), ("--stage-in", shutil.copy(built / mpi, site.work))):
            job = site.shell(f"mpirun.{mpi} ./{mpi}", "-N", "2", "-n", "4", *words)
            ranks = ranks_in(site.output(job))
            nodes = site.show(job)["nodes"]
            assert ranks == [(rank, 6, nodes[rank // 2].removeprefix("big:")) for rank in range(4)]

    text = "sheaf run sh -c 'echo $USER $SHEAF_KEEPER > $SHEAF_NODE.out'"
    site.output(site.shell(text, "-N", "2", "--stage-out", "*.out"))
    first, second = (site.read(f"{node}.out").split() for node in wide_cluster.nodes)
    assert first[0] == second[0] == "guest"
    assert first[1] != second[1]

    burn = "import time\nwhile time.process_time() < 0.5: pass"
    job = site.finish(site.shell(f"sheaf run python3 -c '{burn}'", "-N", "2"))
    assert job["attempt_list"][0]["usage"]["cpu_time_ms"] >= 1000

    crash = "sheaf run sh -c '[ $SHEAF_RANK = 0 ] || kill -SEGV $$; sleep 1000'; sleep 1000"
    job = site.finish(site.shell(crash, "-N", "2"))
    further = job["nodes"][1].removeprefix("big:")
    assert job["message"] == f"rank 1 on node {further} was killed by SIGSEGV"


def test_ranks_get_the_scripts_umask_and_stack_and_only_one_node_runs_the_epilog(department):
    user = department.up(site='[[queue]]\nname = "all"\nepilog = "echo once >> epilog"').user
    text = "umask 077; ulimit -S -s 4096; sheaf run sh -c 'echo $(umask) $(ulimit -s)'"
    assert user.output(user.shell(text, "-N", "3")) == "0077 4096\n" * 3
    assert user.lines("epilog") == ["once"]


def test_the_example_runs_on_a_node_that_gives_it_no_network(site, built):
    shutil.copytree(Path(__file__).parents[2] / "examples/mpi", site.work / "mpi")
    assert "3.14159" in site.output(site.submit("mpi"))
