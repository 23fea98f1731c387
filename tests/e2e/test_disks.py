"""Disks that fill up or turn read-only, made of small file systems in memory."""

import contextlib
import shutil
import subprocess

import pytest
from harness import GATE, ending, is_alive, pick, until
from peering import await_peer


def fill(disk):
    with open(disk / "filler", "ab", buffering=0) as filler, contextlib.suppress(OSError):
        while True:
            filler.write(b"x" * 4096)


def empty(disk):
    (disk / "filler").unlink()


def remount(disk, mode):
    subprocess.run(["mount", "-o", f"remount,{mode}", disk], check=True)


def submit_until_refused(site):
    """Gives the ids that were acknowledged, and the refusal. The store may have room in hand."""
    ids = []
    while (result := site.run("submit", "--hold", "--", "true", status=None)).returncode == 0:
        ids.append(result.stdout.strip())
    assert (result.returncode, result.stdout) == (1, "")
    return ids, result.stderr


@pytest.mark.parametrize("folder", ["site", "."], ids=["the store's", "the whole installation's"])
def test_the_sites_disk_fills(fresh, small_disk, folder):
    disk = small_disk(fresh.home / folder, "8m")
    site = fresh.up()
    running = site.running(text=f"{GATE}; exit 7")
    fill(disk)
    ids, refusal = submit_until_refused(site)
    assert refusal.startswith("sheaf: the site cannot write to its store: ")
    assert "full" in refusal
    assert site.ids() == [running, *ids]
    assert "cannot write to its store" in site.run("nodes").stderr
    assert "cannot write to its store" in site.refusal("cancel", running)

    site.open_gate()
    until(lambda: not is_alive(site.pid_of(running)))
    empty(disk)
    record = site.finish(running)
    assert (ending(record), record["attempts"]) == (("failed", "exit_code", 7), 1)
    assert site.output(site.submit("--", "echo", "again")) == "again\n"
    assert site.run("nodes").stderr == ""


@pytest.mark.parametrize("stop", ["down", "crash"])
def test_a_site_restarted_on_a_full_disk_loses_nothing(fresh, small_disk, stop):
    disk = small_disk(fresh.home, "8m")
    site = fresh.up()
    first = site.submit("--hold", "--", "true")
    fill(disk)
    ids, _ = submit_until_refused(site)
    site.run("down") if stop == "down" else site.crash("site", "agent")
    fill(disk)
    assert site.refusal("up").startswith("the site cannot write to its store")
    assert site.ids() == [first, *ids]
    empty(disk)
    site.run("up")
    site.run("release", first, *ids)
    site.run("wait", first, *ids)


@pytest.mark.parametrize(
    ("spoil", "mend", "error"),
    [
        (fill, empty, "No space left on device"),
        (lambda it: remount(it, "ro"), lambda it: remount(it, "rw"), "Read-only file system"),
    ],
    ids=["full", "read-only"],
)
@pytest.mark.parametrize("folder", ["scratch", "agent"])
def test_a_nodes_bad_disk_drains_it_and_costs_no_retry(
    fresh, small_disk, folder, spoil, mend, error
):
    disk = small_disk(fresh.home / folder, "1m")
    site = fresh.up()
    spoil(disk)
    job = site.submit("--no-requeue", site.write("job.sh", "echo attempt $SHEAF_ATTEMPT\n"))
    until(lambda: site.node()["state"] == "drained")
    assert site.node()["message"].endswith(error)
    site.await_state(job, "pending")
    assert pick(site.show(job), "reason", "attempts") == ("node_down", 0)
    assert error in site.out("why", job)
    mend(disk)
    assert site.output(job) == "attempt 1\n"
    assert site.node()["state"] == "idle"


def test_a_users_own_bad_disk_never_drains_the_node(site, small_disk):
    disk = small_disk(site.work / "disk", "64k")
    fill(disk)
    full = site.finish(site.submit("-o", disk / "out", "--", "echo", "hello"))
    assert ending(full) == ("failed", "exit_code", 1)
    remount(disk, "ro")
    read_only = site.finish(site.submit("-o", disk / "other", "--", "true"))
    assert read_only["reason"] == "launch_failed"
    assert read_only["message"].endswith("Read-only file system")
    assert site.node()["state"] == "idle"


def test_a_job_that_fills_the_scratch_disk_fails_alone(fresh, small_disk):
    small_disk(fresh.home / "scratch", "1m")
    site = fresh.up()
    assert site.finish(site.shell("cat /dev/zero > $TMPDIR/big"))["reason"] == "exit_code"
    assert site.output(site.submit(site.write("job.sh", "echo fine\n"))) == "fine\n"


def test_a_peers_job_waits_while_its_hosts_files_have_no_room(sites, small_disk):
    home, host = sites.pair()
    host.run("down")
    shutil.rmtree(host.home / "site/files", ignore_errors=True)
    disk = small_disk(host.home / "site/files", "1m")
    host.run("up")
    await_peer(home, host)
    fill(disk)
    job = home.shell("cat in", "--stage-in", home.write("in", "sent\n"), "--site", "host")
    until(lambda: host.ids("--all"))

    home.run("wait", job, "--timeout", "2s", status=None)  # How long the disk is full.
    empty(disk)
    assert home.output(job) == "sent\n"
