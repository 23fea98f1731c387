"""A backup of a live site, and a site that carries on from it in another place."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from clusters import front
from harness import GATE, counts, needs_root, pick, until
from porterage import Gates


def take_over(grid, backup, address):
    """The old site is gone for good. Gives the one that answers at its address."""
    grid.site.crash("site")
    shutil.rmtree(grid.site.home / "site")
    heir = grid.machine()
    heir.run("restore", backup)
    heir.run("up", "--listen", "{}:{}".format(*address))
    return heir


@needs_root
def test_agents_and_their_jobs_carry_on_and_what_is_in_doubt_is_held(fresh_grid):
    grid = fresh_grid.up("--no-agent")
    site, gates, backup = grid.site, Gates(grid.site), grid.site.root / "backup"
    grid.node("n1", node=gates.node())
    laptop = grid.user("maria")
    laptop.write("in.txt", "only the site has this\n")

    def gated(gate, *words):
        text = f"{gates.wait(gate)}; cat in.txt"
        return laptop.shell(text, "--stage-in", "in.txt", *Gates.OPTIONS, *words)

    lasting, brief = gated("late"), gated("early", "--no-requeue")
    waiting, array = gated("early"), gated("early", "-a", "1-2")
    for job in (lasting, brief):
        site.await_state(job, "running")
    assert site.json("backup", backup)["site"] == "lab"
    gates.open("early")
    unknown = gated("early")
    laptop.run("wait", brief, waiting, array, unknown)
    (laptop.work / "in.txt").unlink()

    heir = take_over(grid, backup, grid.address())
    until(lambda: heir.state(brief) == "held")
    assert [heir.state(job) for job in (lasting, waiting, array)] == ["running", "held", "held"]
    assert "restored from a backup" in laptop.show(waiting)["message"]
    assert laptop.refusal("show", unknown)
    assert int(laptop.shell("true", "--portable")) > 1_000_000

    gates.open("late")
    assert laptop.output(lasting).endswith("only the site has this\n")
    assert laptop.show(lasting)["attempts"] == 1
    assert laptop.show(waiting)["attempts"] == 0
    laptop.run("release", waiting, array)
    assert laptop.output(waiting).endswith("only the site has this\n")
    assert counts(laptop.finish(array)) == {"completed": 2}


@needs_root
def test_a_visitor_that_waited_in_the_backup_does_not_run_again(sites):
    home, host = sites.pair()
    blocker = sites.gated(host, "go")
    host.await_state(blocker, "running")
    job = home.shell("echo ran", "--portable", "--site", "host")
    until(lambda: len(host.ids()) == 2)
    host.run("backup", sites.root / "backup")
    sites.gates.open("go")
    assert home.output(job) == "ran\n"
    address = host.api("GET", "/v1/site")[1]["address"]
    host.run("down")
    shutil.rmtree(host.home / "site")
    host.run("restore", sites.root / "backup")
    host.run("up", "--listen", address)
    assert [it["attempts"] for it in host.json("jobs", "--all") if it["id"] != blocker] == [0]
    assert home.output(home.shell("echo again", "--portable", "--site", "host")) == "again\n"
    assert pick(home.show(job), "state", "attempts") == ("completed", 1)


def test_a_backup_under_load_has_every_job_that_was_acknowledged_before_it(fresh_grid):
    grid = fresh_grid.up()
    site = grid.site
    loop = site.spawn("sh", "-c", "while sheaf submit -o /dev/null -- true; do :; done")
    before = [loop.stdout.readline().strip() for _ in range(50)]
    site.run("backup", "backup")
    loop.kill()
    site.run("down", "--cancel")
    heir = grid.machine()
    heir.run("restore", site.work / "backup")
    heir.run("up")
    assert set(before) <= set(heir.ids("--all"))
    until(lambda: {job["state"] for job in heir.json("jobs")} <= {"held"})


def test_ids_leap_once_and_a_site_keeps_its_settings_without_their_file(fresh_grid):
    site = fresh_grid.up().site
    site.run("backup", "backup")
    site.run("down")
    (site.root / "config.toml").unlink()
    heir = fresh_grid.machine()
    heir.run("restore", site.work / "backup")
    heir.run("up")
    first = heir.shell("true", "--hold")
    heir.run("down")
    heir.run("up")
    assert heir.shell("true") == str(int(first) + 1)
    assert heir.node()["name"] == "n1"
    assert "restored" not in heir.show(first)["message"]


def test_mistakes_are_refused_and_change_nothing(grid):
    site, other = grid.site, grid.machine()
    site.write("full/mine", "mine")
    assert "is in the way" in site.refusal("backup", "full")
    assert "inside what it copies" in site.refusal("backup", site.home / "site/files/backup")
    assert "cannot read" in other.refusal("backup", "backup")
    assert "is not a backup" in other.refusal("restore", site.work / "full")
    site.run("backup", "backup/")
    backup = site.work / "backup"
    assert backup.stat().st_mode & 0o077 == 0
    assert "a site is up" in site.refusal("restore", backup)
    site.run("down")
    assert "there is a site in" in site.refusal("restore", backup)

    label = json.loads(site.read("backup/backup.json"))
    site.write("backup/backup.json", json.dumps(label | {"format": 99, "version": "9.0"}))
    assert "made by Sheaf 9.0" in other.refusal("restore", backup)
    site.write("backup/backup.json", json.dumps(label))
    store = backup / "site/site.db"
    store.write_bytes(store.read_bytes()[:20_000])
    assert other.refusal("restore", backup)
    assert [it.name for it in other.home.iterdir()] == ["up.lock"]
    assert sorted(it.name for it in site.work.iterdir()) == ["backup", "full"]


def set_format(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 9")


@pytest.mark.parametrize(
    ("file", "harm", "message"),
    [
        ("site/site.db", lambda path: path.write_text(""), "is not whole"),
        ("site/authority.pem", Path.unlink, "is not whole"),
        ("site/registry.db", Path.unlink, "is not whole"),
        ("options.json", Path.unlink, "is not whole"),
        ("backup.json", lambda path: path.write_text("{}"), "is not whole"),
        ("site/site.db", set_format, "it has format 9"),
        ("site/registry.db", set_format, "it has format 9"),
        ("site/registry.db", lambda path: path.write_bytes(path.read_bytes()[::-1]), "database"),
    ],
)
def test_a_backup_that_a_site_could_not_use_is_not_restored(grid, file, harm, message):
    grid.token("user")
    grid.site.run("backup", "backup")
    harm(grid.site.work / "backup" / file)
    other = grid.machine()
    assert message in other.refusal("restore", grid.site.work / "backup")
    assert [it.name for it in other.home.iterdir()] == ["up.lock"]


def test_a_backup_follows_a_link_and_does_not_replace_a_node(grid):
    (grid.site.work / "disk").mkdir()
    (grid.site.work / "link").symlink_to("disk")
    grid.site.run("backup", "link")
    assert "belongs to a node" in grid.node("n2").refusal("restore", grid.site.work / "disk")


def test_a_backup_to_a_full_disk_fails_and_leaves_nothing(site, small_disk):
    disk = small_disk(site.root / "small", "64k")
    assert "full" in site.refusal("backup", disk / "backup")
    assert list(disk.iterdir()) == []


def go_back(site, backup, *options):
    site.crash("site")
    shutil.rmtree(site.home / "site")
    site.run("restore", backup)
    site.run("up", *options)


def test_an_array_that_was_released_after_one_restore_is_held_by_the_next(site):
    text = f"echo $SHEAF_TASK_ID >> ran; {GATE}; [ $SHEAF_ATTEMPT = 2 ]"
    array = site.shell(text, "-a", "1-3", "-c", "4", "--retries", "1")
    site.await_text("ran")
    site.run("backup", "first")
    go_back(site, "first")
    site.run("release", "--state", "held")
    site.run("backup", "second")
    site.open_gate()
    assert counts(site.finish(array)) == {"completed": 3}
    go_back(site, "second")
    until(lambda: counts(site.show(array)) == {"held": 3})
    assert len(site.lines("ran")) == 6


def test_two_sites_from_one_backup_give_out_different_ids(site):
    site.run("backup", "backup")
    ids = []
    for _ in range(2):
        go_back(site, "backup")
        ids.append(int(site.shell("true", "--hold")))
    assert ids[1] > ids[0]


@needs_root
def test_a_job_that_still_runs_at_a_peer_keeps_its_retries(sites):
    home, host = sites.up("home"), sites.up("host", listen=None)
    sites.link(home, host)
    job = sites.gated(home, "go", "--site", "host", "--retries", "1", then="exit 1")
    home.await_state(job, "running")
    address = home.api("GET", "/v1/site")[1]["address"]
    home.run("backup", "backup")
    go_back(home, "backup", "--listen", address)
    sites.gates.open("go")
    assert pick(home.finish(job), "state", "attempts") == ("failed", 2)


def test_what_an_engine_has_run_since_the_backup_is_held(fresh, slurm):
    site = front(fresh, slurm)
    jobs = [site.shell(f"echo $SHEAF_JOB_ID >> ran; {GATE}", "-c", "2") for _ in range(3)]
    until(lambda: len(site.lines("ran")) == 2)
    site.run("backup", "backup")
    site.open_gate()
    site.run("wait", *jobs)
    until(lambda: not [path for path in site.home.glob("spool/**/*") if "report" in path.name])
    go_back(site, "backup")
    until(lambda: {site.state(job) for job in jobs} <= {"held", "completed", "failed"})
    assert [site.state(job) for job in jobs] == ["held"] * 3
    assert sorted(site.lines("ran")) == jobs
