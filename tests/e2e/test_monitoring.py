"""Metrics, nodes' own checks, the audit log and the doctor."""

import shutil
import subprocess

from harness import ME, install, needs_root, pick, until


def test_metrics_pass_promtool_and_follow_the_work(sites):
    install("prometheus")
    home, host = sites.pair(more='[[project]]\nname = "p"\nmembers = "zoe"\ncpu_hours = 2')
    home.write("input", bytes(range(256)) * 10)
    home.run("wait", home.shell("true", "--stage-in", "input", "--site", "host"))
    host.run("wait", host.shell("false"), status=1)
    host.running()
    host.shell("true", "-a", "1-3")

    text = host.text("/metrics")
    check = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True
    )
    assert (check.returncode, check.stdout + check.stderr) == (0, "")
    figures = dict(line.removeprefix("sheaf_").rsplit(" ", 1) for line in text.splitlines())
    expected = {
        'tasks{queue="default",state="pending"}': "3",
        'tasks{queue="default",state="running"}': "1",
        'attempts_total{ending="completed"}': "1",
        'attempts_total{ending="failed"}': "1",
        'pool_busy_cpus{pool="default"}': "1",
        'peer_up{peer="home"}': "1",
        'wait_seconds_bucket{le="+Inf"}': "2",
        'allocation_balance_cpu_seconds{project="p"}': "7200",
    }
    assert {name: figures[name] for name in expected} == expected
    sent = home.api("GET", "/v1/weather")[1][1]["sent_bytes"]
    # A connection's last words may go unread.
    assert 256 < int(figures['peer_received_bytes_total{peer="home"}']) <= sent


def test_a_failing_check_drains_a_node_and_a_passing_one_restores_it(fresh):
    helper = shutil.copy("/bin/sleep", fresh.root / "sheaf-e2e-needed-daemon")
    flag = fresh.root / "mounted"
    checks = f"""check = [
        {{process = "{helper.name}", every = "1s"}},
        {{name = "nfs", command = "[ -e {flag} ] || ! echo not mounted", every = "1s"}},
        {{disk = "/", min_free = "100%", drain = false}}]"""
    site = fresh.up(node=checks + '\nname = "n1"')
    job = site.shell("true")

    def await_node(state, message):
        until(lambda: site.node()["state"] == state and message in site.node()["message"])

    await_node("drained", f"{helper.name} is not running")
    daemon = site.spawn(helper, 1000)
    await_node("drained", "the check 'nfs' has failed: not mounted")
    assert site.state(job) == "pending"
    flag.touch()
    site.run("wait", job)
    await_node("idle", "warning: / has less than")
    daemon.kill()
    await_node("drained", "is not running")


@needs_root
def test_the_audit_log_says_who_changed_what_and_outlasts_a_crash(grid):
    site, maria = grid.site, grid.user("maria")
    job = maria.shell("true", "--hold")
    maria.run("update", job, "-J", "mine")
    site.run("cancel", job)
    site.run("nodes", "drain", "n1", "--reason", "new\x1b[2Jdisks")
    site.run("users", "disable", "maria")
    site.run("users", "enable", "maria")
    config = site.root / "config.toml"
    config.write_text(config.read_text() + '\n[[queue]]\nname = "short"')
    site.run("policy", "reload")
    site.crash("site")
    site.run("up")

    entries = [pick(it, "user", "action", "subject", "detail") for it in site.json("audit")]
    assert [it[:2] for it in entries] == [
        (ME, "policy.change"), (ME, "settings.change"), (ME, "token.make"), ("maria", "user.join"),
        (ME, "job.cancel"), (ME, "node.drain"), (ME, "user.disable"), (ME, "user.enable"),
        (ME, "policy.change"),
    ]  # fmt: skip
    assert entries[4][2:] == (job, "1 task of maria")
    assert entries[-1][3] == "added queue short, removed queue default"
    assert "\x1b" not in site.out("audit")
    assert len(site.json("audit", "--action", "user")) == 3
    assert "only an administrator" in maria.refusal("audit")


def test_the_doctor_finds_what_is_wrong_and_says_how_to_mend_it(fresh):
    def amiss(status):
        findings = fresh.json("doctor", status=status)
        assert all(it["remedy"] for it in findings if it["severity"] != "ok")
        return {it["subject"]: it for it in findings if it["severity"] == "fault"}

    assert "sheaf up" in amiss(1)["site"]["remedy"]
    site = fresh.up()
    assert amiss(0) == {}
    site.crash("agent")
    (site.home / "site").chmod(0o755)
    config = site.root / "config.toml"
    config.write_text("colour = 1\n" + config.read_text())
    until(lambda: amiss(1).keys() == {"agent", "nodes", "files", "configuration"})
    assert "config.toml:1: unknown key" in amiss(1)["configuration"]["message"]

    subprocess.run(amiss(1)["files"]["remedy"].split(), check=True)
    site.up()
    assert amiss(0) == {}
    config.write_text('admins = ["zoe"]\n' + config.read_text())
    assert "has changed since it was read" in site.out("doctor")


def test_the_doctor_sees_a_peers_table_that_misses_its_name(sites):
    physics = sites.up("physics", more='[[peer]]\nname = "chemestry"\nshare = "none"')
    sites.link(physics, sites.up("chemistry"))
    assert "table for chemestry does not bind site chemistry" in physics.out("doctor")
    assert "[[peer]] table" in physics.refusal("users", "disable", "ana@chemistry")
