"""What a site stores for its users: quotas, collection, and transfers that break."""

import hashlib
import os
import random

from harness import needs_root, until

MIB = 1 << 20


def noise(site, name, size=MIB):
    return site.write(name, random.Random(name).randbytes(size))


def stored(site, name):
    """The site's copies of a file in the work folder."""
    digest = hashlib.sha256((site.work / name).read_bytes()).hexdigest()
    return list(site.home.glob(f"site/files/*/{digest}"))


def used_mib(site):
    return site.json("files")["used_bytes"] // MIB


def test_an_input_is_stored_once_however_many_jobs_use_it(site):
    for name in ("a", "b"):
        site.write(name, random.Random(0).randbytes(MIB))
        site.shell("true", "--hold", "--stage-in", name)
    assert used_mib(site) == 1
    assert site.out("files").split("\n")[1].split() == ["1", "MiB", "100", "GiB", "7", "d"]


def test_inputs_over_the_quota_queue_nothing_and_leave_nothing(fresh):
    site = fresh.up(site='file_quota = "3M"')
    site.shell("true", "--hold", "--stage-in", noise(site, "needed", 2 * MIB))
    before = site.json("files")
    message = site.refusal("submit", "--stage-in", noise(site, "more", 2 * MIB), "--", "true")
    assert "would pass the quota of 3 MiB" in message
    assert (site.json("files"), site.ids("--all")) == (before, ["1"])


def test_files_that_their_user_has_make_way_for_new_ones(fresh):
    site = fresh.up(site='file_quota = "3M"')
    jobs = []
    for name in "abcd":
        jobs.append(site.shell(f"echo {name}", "--stage-in", noise(site, name)))
        site.run("wait", jobs[-1])
    assert not stored(site, "a") and stored(site, "d")
    assert site.out("logs", jobs[0]) == "a\n"
    assert "submit the job again" in site.refusal("requeue", jobs[0])


def test_results_that_were_never_fetched_stay_until_they_are_cleared(fresh_grid):
    laptop = fresh_grid.up(site='file_quota = "3M"').user("maria")
    job = laptop.shell("head -c 2M /dev/urandom > only-copy")
    laptop.run("wait", job)
    waiting = laptop.shell("cat small", "--hold", "--stage-in", laptop.write("small", "kept\n"))
    words = ("submit", "--stage-in", noise(laptop, "more", 2 * MIB), "--", "true")
    assert "sheaf files --clear" in laptop.refusal(*words)
    assert laptop.json("fetch", job)["size_bytes"] == 2 * MIB

    assert laptop.json("files", "--clear")["used_bytes"] < MIB
    assert "no longer has" in laptop.refusal("fetch", job)
    laptop.run(*words)
    laptop.run("release", waiting)
    assert laptop.output(waiting) == "kept\n"


def test_files_are_collected_when_no_job_has_needed_them_for_a_while(fresh):
    site = fresh.up(site='keep_files = "1s"')
    array = site.shell(
        "echo $SHEAF_TASK_ID", "-a", "1-2", "--hold", "--stage-in", noise(site, "held")
    )
    site.run("release", f"{array}_1")
    site.run("wait", f"{array}_1")
    site.run("wait", site.shell("true", "--stage-in", noise(site, "done")))
    site.crash("site")
    site.run("up")
    until(lambda: not stored(site, "done"))
    assert stored(site, "held") and site.json("fetch", array, "copy")["files"] == 1

    site.run("release", array)
    site.run("wait", array)
    until(lambda: site.json("files")["used_bytes"] == 0)


def test_results_are_kept_for_a_node_that_has_yet_to_report(fresh, gates):
    site = fresh.up(site='keep_files = "1s"', node=gates.node())
    job = site.shell(f"{gates.wait('end')}; echo made > it", "--portable", *gates.OPTIONS)
    site.await_state(job, "running")
    site.crash("agent")
    gates.open("end")
    until(lambda: list(site.home.glob("site/files/*/pins/*")))
    site.run("cancel", site.shell("true", "--stage-in", noise(site, "younger")))
    until(lambda: not stored(site, "younger"))
    site.run("up")
    site.run("wait", job)
    assert site.read("it") == "made\n"


@needs_root
def test_knowing_the_name_of_anothers_inputs_grants_nothing(site):
    owner = site.as_user("nobody")
    story = owner.show(owner.shell("true", "--hold", "--stage-in", noise(owner, "secret")))
    copied = {"terms": {"name": "x", "request": story["request"]}, "program": story["program"]}
    status, answer = site.api("POST", "/v1/jobs", copied | {"script": "cat secret"})
    assert (status, answer["error"]["field"]) == (409, "inputs")


def test_a_damaged_copy_is_never_given_to_a_job(site):
    job = site.shell("echo ran", "--hold", "--stage-in", noise(site, "in"))
    [copy] = stored(site, "in")
    copy.write_bytes(bytes(MIB))
    site.run("release", job)
    story = site.finish(job)
    assert (
        story["reason"] == "stage_in" and "'in'" in story["message"] and "hash" in story["message"]
    )
    assert list(site.home.glob("agent/cache/users/*/blobs/partial/" + "?" * 64)) == []


def test_an_upload_carries_on_from_what_the_site_has(site):
    site.shell("true", "--portable", "--hold")
    content = (site.work / noise(site, "in", 4 * MIB)).read_bytes()
    [partials] = site.home.glob("site/files/*/partial")
    half = partials / hashlib.sha256(content).hexdigest()
    half.write_bytes(content[: 2 * MIB])
    inode = half.stat().st_ino
    site.shell("true", "--hold", "--stage-in", "in")
    [whole] = stored(site, "in")
    assert (whole.stat().st_ino, whole.read_bytes()) == (inode, content)


def test_results_wait_on_the_node_while_the_sites_disk_is_full(fresh, small_disk):
    disk = small_disk(fresh.home / "site/files", "4m")
    site = fresh.up()
    (disk / "filler").write_bytes(bytes(3 * MIB))
    assert "the site cannot store" in site.refusal(
        "submit", "--stage-in", noise(site, "in", 2 * MIB), "--", "true"
    )
    job = site.shell("head -c 2M /dev/urandom > made", "--portable")
    until(lambda: "No space left" in (site.home / "agent.log").read_text())
    (disk / "filler").unlink()
    site.run("wait", job)
    assert os.path.getsize(site.work / "made") == 2 * MIB


def test_a_job_that_the_site_would_refuse_sends_nothing(site):
    site.refusal("submit", "-c", "99", "--stage-in", noise(site, "in"), "--", "true")
    assert site.json("files")["used_bytes"] == 0


def test_a_link_that_leads_out_is_refused_at_submit(site):
    site.write("job/job.toml", 'command = ["true"]\n')
    (site.work / "job/out").symlink_to("../../secret")
    for words in ((), ("--dry-run",)):
        assert "outside the job's directory" in site.refusal("submit", *words, "job")
    assert site.ids("--all") == []
