"""Whose account a job has in an engine."""

import os
import pwd
import shutil

import pytest
from clusters import attach, engine_table, front
from harness import GATE, PATIENCE, counts, pick, until

WHO = 'id -un; squeue -hj $SLURM_JOB_ID -o "%u"'


def test_a_site_that_is_root_submits_as_each_user(fresh, slurm):
    fresh.env["SECRET"] = "the site's own"
    site = front(fresh, slurm)
    del site.env["SECRET"]
    ana = site.as_user("daemon")
    job = ana.running(text=f"{WHO}; cat /proc/$PPID/environ > seen; {GATE}")
    [folder] = site.home.glob("spool/big/jobs/*/*")
    assert (folder.owner(), folder.stat().st_mode & 0o777) == ("daemon", 0o700)
    ana.open_gate()
    assert ana.output(job) == "daemon\ndaemon\n"
    assert "SLURM_JOB_ID" in ana.read("seen")
    assert "SECRET" not in ana.read("seen")


def test_an_ordinary_account_fronts_a_cluster_and_confines_its_guests(fresh_grid, slurm):
    site = fresh_grid.site
    attach(site, slurm)
    site.home.mkdir()
    shutil.chown(site.home, "daemon")
    owner = fresh_grid.site = site.as_user("daemon")
    owner.up("--no-agent", "--listen", "127.0.0.1:0", site=engine_table(slurm))
    assert owner.output(owner.shell(WHO)) == "daemon\ndaemon\n"

    guest = fresh_grid.user("visitor")
    job = guest.shell(f"ls {site.home} {owner.work} 2>/dev/null; echo done", "--portable")
    assert guest.output(job) == "done\n"
    there = guest.show(job)["attempt_list"][0]["engine_job"]
    assert slurm.run("squeue", "-ht", "all", "-j", there, "-o", "%u") == "daemon\n"


def test_a_site_with_the_sudo_helper_submits_as_those_that_it_may(fresh, slurm):
    if not shutil.which("sudo"):
        pytest.skip("needs sudo")
    attach(fresh, slurm)
    rules = fresh.root / "sudoers.d"
    rules.mkdir()
    (rules / "sheaf").write_text(
        f"daemon ALL=(games) NOPASSWD: {fresh.programs}/sheafd deputy\n"
        'Defaults:daemon env_keep += "SLURM_CONF SHEAF_HOME"\n'
    )
    fresh.home.mkdir()
    shutil.chown(fresh.home, "daemon")
    fresh.write("site.toml", f"sudo = true\n{engine_table(slurm)}")
    # The rule exists only in the site's own view of the file system.
    account = pwd.getpwnam("daemon")
    become = f"setpriv --reuid={account.pw_uid} --regid={account.pw_gid} --clear-groups"
    text = f"mount --bind {rules} /etc/sudoers.d; {become} sheaf up --no-agent --config site.toml"
    assert fresh.spawn("unshare", "--mount", "sh", "-ec", text).wait(PATIENCE) == 0

    ana = fresh.as_user("games")
    assert ana.output(ana.shell(WHO)) == "games\ngames\n"
    ana.run("wait", ana.shell("echo made > result", "--stage-out", "result"))
    assert (ana.work / "result").owner() == "games"
    other = fresh.as_user("nobody")
    story = other.finish(other.shell("true"))
    assert pick(story, "state", "reason") == ("failed", "engine")
    assert "sudo does not let the site act as nobody" in story["message"]


def test_a_pilot_gets_only_its_own_accounts_jobs(fresh, slurm):
    site = front(fresh, slurm, "pilots = 1", 'pilot_idle = "3s"', listen=True)
    ana, ben = site.as_user("daemon"), site.as_user("games")
    words = ("-t", "1", "-o", "/dev/null")
    hers = ana.shell(f"id -un >> who; [ $SHEAF_TASK_ID != 1 ] || {GATE}", "-a", "1-20", *words)
    until(lambda: counts(ana.show(hers)) == {"running": 1, "completed": 19})
    story = ben.finish(ben.shell("id -un > who", *words))
    assert story["nodes"][0] in slurm.nodes
    assert ben.lines("who") == ["games"]
    assert ana.finish(ana.shell("true", *words))["nodes"][0].startswith("big-pilot-")
    ana.open_gate()
    ana.run("wait", hers)
    assert set(ana.lines("who")) == {"daemon"}
    assert os.stat(ana.work / "who").st_uid == ana.account["user"]
