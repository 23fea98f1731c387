"""Who a site serves, and what one user can see of another's jobs."""

import pytest
from harness import GATE, needs_root, pick

pytestmark = needs_root

SECRET = "s3cret"


@pytest.fixture
def owner(site):
    return site.as_user("nobody")


@pytest.fixture
def other(site):
    return site.as_user("daemon")


def test_a_job_runs_as_its_submitter(owner, other):
    for user, name in ((owner, "nobody"), (other, "daemon")):
        job = user.submit(user.write("job.sh", "id -un; id -G; touch made $TMPDIR/made\n"))
        assert user.output(job) == f"{name}\n{user.account['group']}\n"
        assert (user.show(job)["user"], (user.work / "made").owner()) == (name, name)


def test_a_job_gets_no_rights_from_the_agent(site, owner):
    closed = site.work / site.write("closed", "untouched")
    closed.chmod(0o600)
    for option in ("-o", "-e", "-i"):
        record = owner.finish(owner.submit(option, closed, "--", "cat"))
        assert record["reason"] == "launch_failed"
        assert record["message"].endswith("Permission denied")
    assert (closed.read_text(), site.node()["state"]) == ("untouched", "idle")


def test_nobody_else_controls_a_job(owner, other):
    job = owner.running()
    for words in ("cancel", "hold", "release", "suspend", "resume", "requeue", "update -t 1"):
        assert other.refusal(*words.split(), job) == "job 1 belongs to nobody"
    assert other.refusal("cancel", "--user", "nobody") == "job 1 belongs to nobody"
    assert other.json("cancel", "--state", "running") == []
    assert other.refusal("down", "--cancel")
    assert other.refusal("up")
    assert [event["kind"] for event in owner.show(job)["events"]] == ["submitted", "started"]
    assert owner.state(job) == "running"


def test_nobody_else_reads_a_jobs_script_environment_or_logs(site, owner, other):
    script = f"#PBS -V -d {owner.work}\necho {SECRET} | tee $TMPDIR/note; echo > ready; {GATE}\n"
    running = owner.submit("-", stdin=script, env={"TOKEN": SECRET})
    owner.await_text("ready")
    sweep = ["-J", "names-are-public", "--each", "-", "--", f"./{SECRET}", "{x}"]
    failed = owner.submit(*sweep, stdin=f"x\n{SECRET}\n")
    assert SECRET in owner.finish(f"{failed}_1")["message"]

    assert [job["user"] for job in other.json("jobs", "--all")] == ["nobody", "nobody"]
    for job in (running, failed, f"{failed}_1"):
        assert other.refusal("logs", job) == f"job {job} belongs to nobody"
        for command in ("show", "why", "jobs"):
            assert SECRET not in other.out(command, job) + other.out(command, "--json", job)

    # Root lists the files, so that one in a folder that cannot be listed is tried too.
    files = [path for path in site.root.rglob("*") if path.is_file()]
    holders = [path for path in files if SECRET.encode() in path.read_bytes()]
    assert {path.relative_to(site.root).parts[0] for path in holders} == {"state", "nobody"}
    assert other.spawn("cat", *holders).communicate()[0] == ""


def test_only_an_administrator_extends_a_running_job(fresh):
    site = fresh.up(site='admins = ["daemon"]')
    owner, admin = site.as_user("nobody"), site.as_user("daemon")
    job = owner.running("-t", "10")
    for longer in ("11", "+1", "0"):
        message = owner.refusal("update", job, "-t", longer)
        assert message == "only an administrator can extend a running job"
    owner.run("update", job, "-t", "5")
    admin.run("update", job, "-t", "+1h")
    assert owner.show(job)["request"]["time_s"] == 3900


def test_only_an_administrator_undoes_an_administrators_restraint(site, owner):
    running, waiting = owner.running(), owner.submit("-c", "4", "--", "true")
    site.run("suspend", running)
    site.run("hold", waiting)
    assert owner.refusal("resume", running) == "an administrator has suspended job 1"
    assert owner.refusal("release", waiting) == "an administrator has held job 2"
    site.run("cancel", "--user", "nobody")
    assert owner.finish(running)["message"] == "cancelled by root"


def test_singleton_minds_only_the_users_own_jobs(owner, other):
    owner.running("-J", "same")
    job = other.submit("-J", "same", "-d", "singleton", "--", "true")
    assert other.finish(job)["state"] == "completed"


def test_a_users_own_site_serves_that_user_alone(fresh):
    owner, other = fresh.as_user("nobody"), fresh.as_user("daemon")
    fresh.home.mkdir()
    fresh.spawn("chown", "nobody", fresh.home).wait()
    owner.up()
    assert pick(owner.json("up"), "owner", "shared") == ("nobody", False)
    assert owner.output(owner.submit("--", "id", "-un")) == "nobody\n"
    assert other.refusal("jobs", status=3).startswith(f"you may not use the site in {fresh.home}")
    # No file mode stops root, so here the site itself has to refuse.
    assert fresh.refusal("submit", "--", "true").startswith("this site serves only nobody")
    assert fresh.refusal("up").startswith(f"{fresh.home} belongs to nobody")
