"""What a node fetches, builds and unpacks once, and the limit on all that."""

import os
import random
import shutil

import pytest
from harness import needs_root, pick, until
from porterage import archive, cached, node_log

MIB = 1 << 20


def noise(site, name, size):
    return site.write(name, random.Random(name).randbytes(size))


def sizes(site):
    return sorted(path.stat().st_size for path in cached(site, least=MIB // 2))


def test_tasks_share_one_transfer_and_each_gets_the_input_as_it_was_sent(site):
    noise(site, "in/large", 5 * MIB)
    # Every other task spoils its copy in place, and hides the traces that it can.
    text = (
        "cksum < in/large; [ $((SHEAF_TASK_ID % 2)) = 0 ] || "
        "{ touch -r in/large .was; echo x 1<> in/large; touch -r .was in/large; }"
    )
    job = site.shell(text, "-a", "1-24", "--stage-in", "in", "--stage-out", "*.no", "-o", "sums/%a")
    site.run("wait", job)
    assert len({site.read(f"sums/{task}") for task in range(1, 25)}) == 1

    [blob] = cached(site, least=MIB)
    assert blob.read_bytes() == (site.work / "in/large").read_bytes()
    # With the site's copy spoilt, only the node's can serve.
    for stored in (site.home / "site/files").rglob(blob.name):
        stored.write_bytes(bytes(5 * MIB))
    job = site.shell("cksum < in/large", "--stage-in", "in")
    assert site.output(job) == site.read("sums/1")


def test_a_task_fetches_only_its_own_inputs(site):
    for number in (1, 2, 3):
        noise(site, f"{number}.dat", number * MIB)
    job = site.shell("ls", "--each", "*.dat", "--stage-in", "{file}", "--hold")
    site.run("release", f"{job}_2")
    site.run("wait", f"{job}_2")
    [name] = site.out("logs", f"{job}_2").split()
    assert sizes(site) == [(site.work / name).stat().st_size]


def test_the_least_recently_used_input_makes_room(fresh):
    site = fresh.up(node='cache = "3M"')
    for name, size in [("a", MIB), ("b", MIB + 1), ("a", MIB), ("c", MIB + 2)]:
        site.run("wait", site.shell("true", "--stage-in", noise(site, name, size)))
    assert sizes(site) == [MIB, MIB + 2]


def test_a_job_goes_only_where_its_largest_task_fits_the_cache(fresh_grid):
    site = fresh_grid.up(node='cache = "3M"').site
    for name in "abc":
        noise(site, f"{name}.dat", 2 * MIB)
    site.run("wait", site.shell("true", "--each", "*.dat", "--stage-in", "{file}"))
    job = site.shell("true", "--stage-in", "*.dat")
    assert "has a cache that holds 7 MiB of inputs" in site.out("why", job)
    fresh_grid.node("roomy")
    assert pick(site.finish(job), "state", "nodes") == ("completed", ["roomy"])


def test_a_job_waits_for_room_that_another_is_using(fresh, gates):
    site = fresh.up(node=gates.node() + 'cache = "3M"')
    building = ("--build", gates.wait("built"), *gates.OPTIONS)
    first = site.shell("true", "--stage-in", noise(site, "a", 2 * MIB), *building)
    until(lambda: node_log(site))
    second = site.shell("wc -c < b", "--stage-in", noise(site, "b", 2 * MIB + 1))
    until(lambda: "using all of the cache" in (site.home / "agent.log").read_text())
    assert sizes(site) == [2 * MIB]
    gates.open("built")
    site.run("wait", first)
    assert int(site.output(second)) == 2 * MIB + 1
    assert sizes(site) == [2 * MIB + 1]


@needs_root
def test_users_share_nothing(site):
    for user in (site.as_user("nobody"), site.as_user("daemon")):
        job = user.shell("true", "--stage-in", noise(user, "same", MIB), "--build", "echo built")
        assert user.output(job) == "built\n"
    assert sizes(site) == [MIB, MIB]


def test_a_full_disk_is_the_nodes_fault_unless_the_job_could_never_fit(fresh, small_disk):
    disk = small_disk(fresh.root / "disk", "4m")
    site = fresh.up(node=f'scratch = "{disk}"')
    story = site.finish(site.shell("true", "--stage-in", noise(site, "huge", 5 * MIB)))
    assert story["reason"] == "stage_in" and "disk holds only 4 MiB" in story["message"]

    (disk / "filler").write_bytes(bytes(4 * MIB - 64 * 1024))
    job = site.shell("echo ran", "--stage-in", noise(site, "fair", MIB), "--no-requeue")
    until(lambda: "No space left" in str(site.node()))
    (disk / "filler").unlink()
    assert site.output(job).endswith("ran\n")


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_source_is_compiled_once_for_all_tasks_and_again_when_it_changes(site):
    site.write("job/job.toml", 'command = ["hello"]\narray = "1-6"\n')
    build = "echo compiling; mkdir bin; cc -o bin/hello hello.c; rm hello.c"

    def run(word):
        site.write("job/hello.c", f'#include <stdio.h>\nint main() {{ puts("{word}"); }}\n')
        job = site.submit("--build", build, "job")
        site.run("wait", job)
        return sorted(site.out("logs", f"{job}_{task}") for task in range(1, 7))

    assert run("one") == ["compiling\none\n"] + ["one\n"] * 5
    assert run("one") == ["one\n"] * 6
    assert run("two") == ["compiling\ntwo\n"] + ["two\n"] * 5


def test_a_build_that_fails_is_not_kept(site):
    for _ in range(2):
        job = site.shell("echo ran", "--portable", "--build", "echo no such header; exit 2")
        story = site.finish(job)
        assert story["reason"] == "build_failed" and "code 2" in story["message"]
        assert site.out("logs", job).startswith("no such header\nsheaf: job")


def test_the_time_limit_counts_only_the_program(site):
    job = site.shell("echo ran", "--portable", "-t", "1s", "--build", "sleep 1.2")
    assert site.output(job) == "ran\n"


ENVIRONMENT = {
    "bin/tool": '#!/bin/sh\necho "made for PREFIX"\n',
    "bin/conda-unpack": '#!/bin/sh\ncd "${0%/bin/*}"; sed -i "s|PREFIX|$PWD|" bin/tool\n'
    "cat /proc/sys/kernel/random/uuid > unpacked\n",
    "etc/conda/activate.d/tool.sh": "export TOOL_HOME=$CONDA_PREFIX\n",
}


@pytest.mark.parametrize("isolation", ["own_uid", "landlock"])
def test_an_environment_is_unpacked_once_and_is_read_only(fresh, isolation):
    site = fresh.up(node=f'isolation = "{isolation}"')
    site.write("env.tar.gz", archive(ENVIRONMENT))
    text = (
        'set -e; [ "$(tool)" = "made for $TOOL_HOME" ]; [ -z "$(ls)" ]\n'
        "cat $CONDA_PREFIX/unpacked\n"
        "if (echo >> $CONDA_PREFIX/unpacked) 2> /dev/null; then exit 1; fi"
    )
    jobs = [site.shell(text, "--conda", "env.tar.gz") for _ in range(5)]
    assert len({site.output(job) for job in jobs}) == 1
    assert {path.stat().st_uid for path in cached(site, least=0)} == {os.geteuid()}


def test_a_damaged_environment_leaves_nothing(site):
    site.write("env.tar.gz", archive(ENVIRONMENT)[:-60])
    story = site.finish(site.shell("true", "--conda", "env.tar.gz"))
    assert story["reason"] == "stage_in" and "cannot unpack 'env.tar.gz'" in story["message"]
    assert list(site.home.glob("agent/cache/users/*/products/*")) == []
