"""Desktops and labs: the owner always wins."""

import os
import shutil
import stat
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from harness import needs_root, pick, proc, until
from lending import Desk, attempts, await_lines, numbers, owner_table, submit_counter

pytestmark = pytest.mark.spare_cpu

SPIN = "while :; do :; done"
SLEEPER = ("--portable", "--", "sleep", "1000")


def guest_on(desk, name="sleep"):
    """The pid of the one job there, once it has begun."""

    def found():
        keepers = {str(pid) for pid in desk.machine.keepers()}
        pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
        named = (pid for pid in pids if proc(pid, "comm") == f"{name}\n")
        return [pid for pid in named if proc(pid, "stat").split()[3:4] in ([it] for it in keepers)]

    return until(found)[0]


def is_running(pid):
    return proc(pid, "stat").split()[2:3] == ["R"]


@pytest.fixture
def office(fresh_grid):
    return fresh_grid.up("--no-agent")


@pytest.mark.parametrize("cgroups", ["true", "false"])
def test_a_guest_freezes_while_the_owner_types_and_that_time_is_not_counted(office, cgroups):
    desk, site = Desk(office, "pc", node=f"cgroups = {cgroups}"), office.site
    job = site.shell(SPIN, "--portable", "-t", "3s")
    guest = guest_on(desk, "sh")
    desk.sit_down()
    until(lambda: not is_running(guest))
    site.await_state(job, "suspended")
    assert pick(site.show(job), "reason", "message") == (
        "owner",
        "frozen: the owner of node pc is using it",
    )
    assert office.nodes()["pc"]["state"] == "owner"
    frozen = time.monotonic()
    until(lambda: time.monotonic() > frozen + 3)
    site.run("resume", job)
    assert not is_running(guest)

    desk.leave()
    until(lambda: is_running(guest))
    ended = site.finish(job)
    assert pick(ended, "reason", "attempts") == ("time_limit", 1)
    assert [it["kind"] for it in ended["events"]][-3:] == ["frozen", "thawed", "failed"]


def test_an_owner_who_stays_sends_the_job_elsewhere_at_no_cost_to_it(office):
    first, site = Desk(office, "first", patience="1s"), office.site
    job = site.shell("[ $SHEAF_ATTEMPT = 2 ] || sleep 1000", "--portable")
    site.await_state(job, "running")
    Desk(office, "second")
    first.sit_down()

    assert pick(site.finish(job), "state", "nodes") == ("completed", ["second"])
    assert pick(attempts(site, job)[0], "reason", "message") == (
        "evicted",
        "evicted: the owner of node first wants it back",
    )
    assert pick(first.view()["given"][0], "user", "attempts") == (site.show(job)["user"], 1)
    assert first.view()["given"][0]["latest_time"] > site.show(job)["submit_time"]


def test_the_switch_overrules_the_sensors_and_outlasts_the_agent(office):
    desk, site = Desk(office, "pc"), office.site
    desk.sit_down()
    office.await_node("pc", "owner")
    job = site.submit(*SLEEPER)
    assert pick(site.show(job), "reason", "message") == (
        "owner",
        "node pc takes no jobs now: its owner has it",
    )
    desk.machine.run("owner", "away")
    site.await_state(job, "running")
    [shown] = desk.view()["jobs"]
    assert pick(shown, "id", "state", "why") == (
        job,
        "running",
        "allowed by start: KeyboardIdle >= 2",
    )
    assert "the switch says that its owner is away" in desk.machine.out("owner")

    desk.leave()
    desk.machine.run("owner", "here")
    site.await_state(job, "suspended")
    desk.machine.crash("agent")
    site.run("down")
    site.run("up")
    desk.machine.run("up")
    assert pick(desk.view(), "setting", "open") == ("here", False)
    desk.machine.run("owner", "auto")
    site.await_state(job, "running")
    assert "here, away or auto" in desk.machine.refusal("owner", "gone", status=2)
    assert "no agent is running" in site.refusal("owner", status=3)


def test_a_guest_does_not_run_while_no_agent_watches(office):
    desk = Desk(office, "pc")
    office.site.shell(SPIN, "--portable")
    guest = guest_on(desk, "sh")
    desk.machine.crash("agent")
    until(lambda: not is_running(guest))
    desk.machine.run("up")
    until(lambda: is_running(guest))


# It takes for ever to save.
DAWDLER = (f"trap 'echo saving' TERM; {SPIN}", "--portable", "--checkpoint-grace", "1h")


def test_a_job_that_is_saving_for_the_site_freezes_for_the_owner(office):
    desk, site = Desk(office, "pc"), office.site
    job = site.shell(*DAWDLER)
    guest = guest_on(desk, "sh")
    site.run("requeue", job)
    await_lines(site, job, 1)
    desk.machine.run("owner", "here")
    until(lambda: not is_running(guest))
    assert proc(guest, "comm") == "sh\n"
    desk.machine.run("owner", "auto")
    until(lambda: is_running(guest))
    site.run("cancel", job)


def test_a_job_that_is_leaving_has_no_more_than_its_notice_whatever_becomes_of_the_agent(office):
    desk, site = Desk(office, "pc", patience="0s", notice="5s"), office.site
    job = site.shell(*DAWDLER)
    guest = guest_on(desk, "sh")
    desk.sit_down()
    await_lines(site, job, 1)
    desk.machine.crash("agent")
    desk.leave()
    desk.machine.run("up")
    until(lambda: [it["leaving"] for it in desk.view()["jobs"]] == [True])
    desk.machine.crash("agent")
    until(lambda: not proc(guest, "comm"))
    site.run("cancel", job)
    desk.machine.run("up")


def test_stopping_a_lent_machines_agent_sends_its_jobs_on_with_their_work(office):
    first, site = Desk(office, "first"), office.site
    job = submit_counter(site, 30, "--checkpoint")
    await_lines(site, job, 3)
    first.machine.run("down")
    Desk(office, "second")
    assert site.output(job) == numbers(30)
    assert "has stopped lending it" in attempts(site, job)[0]["message"]
    assert attempts(site, job)[1]["resumed_after_ms"]
    first.machine.run("up")


@needs_root
def test_guests_have_idle_priority_and_no_more_than_is_lent(office):
    desk, site = Desk(office, "pc", cpus=1, memory="200M", disk="1G"), office.site
    assert pick(office.nodes()["pc"], "cpus", "memory_mib", "tmp_mib") == (1, 200, 1024)
    text = "nice; chrt -p $$ | head -1 | cut -d: -f2; ionice; cat /proc/self/oom_score_adj"
    assert site.output(site.shell(text, "--portable")).split() == [
        "19",
        "SCHED_IDLE",
        "idle",
        "1000",
    ]
    job = site.submit(*SLEEPER)
    guest_on(desk)
    idle = [path.read_text() for it in desk.machine.cgroups() if (path := it / "cpu.idle").exists()]
    assert idle == ["1\n"]
    site.run("cancel", job)
    greedy = site.submit("--portable", "--", "python3", "-c", "b'x' * (400 << 20)")
    assert site.finish(greedy)["reason"] == "out_of_memory"


@needs_root
def test_anybody_at_the_machine_may_take_it_but_only_its_owner_may_give_it(office):
    desk = Desk(office, "pc", accounts=["daemon"])
    student, owner = desk.machine.as_user("nobody"), desk.machine.as_user("daemon")
    assert student.json("owner", "here")["open"] is False
    assert "only this machine's owner" in student.refusal("owner", "away")
    assert student.json("owner", "auto")["open"] is True
    owner.run("owner", "here")
    student.run("owner", "here")
    assert "only this machine's owner" in student.refusal("owner", "auto")
    assert "only this machine's owner" in office_server(office).refusal("owner", "here")


def office_server(office):
    return office.node("server").as_user("nobody")


def test_an_input_device_is_timed_and_never_read(office):
    device = office.site.root / "event0"
    os.mkfifo(device)
    keys = os.open(device, os.O_RDWR)
    try:
        Desk(office, "pc", input=[str(device)])
        job = office.site.submit(*SLEEPER)
        office.site.await_state(job, "running")
        os.write(keys, b"password")
        office.site.await_state(job, "suspended")
        assert os.read(keys, 100) == b"password"
        office.site.await_state(job, "running")
    finally:
        os.close(keys)


@pytest.mark.skipif(Path("/run/systemd/seats/seat0").exists(), reason="logind would answer")
def test_an_idle_time_that_cannot_be_read_means_that_the_owner_is_there(office):
    device = office.site.root / "event0"
    os.mknod(device, stat.S_IFSOCK)  # Not even root can open it.
    desk = Desk(office, "pc", input=[str(device)])
    job = office.site.submit(*SLEEPER)
    until(lambda: "KeyboardIdle cannot be read" in desk.view()["why"])
    office.await_node("pc", "owner")
    assert pick(office.site.show(job), "state", "attempts") == ("pending", 0)
    device.unlink()
    office.site.await_state(job, "running")


def test_a_probe_decides_and_one_that_fails_means_that_the_owner_is_there(office):
    lid = office.site.root / "lid"
    lid.write_text("shut\n")
    probe = f'[[owner.probe]]\nname = "Lid"\ncommand = "cat {lid}"\nevery = "1s"'
    desk = Desk(
        office, "pc", more=probe, start='Lid == "shut" && RequestCpus == 1', suspend='Lid != "shut"'
    )
    wide, job = (office.site.submit("-c", cpus, *SLEEPER) for cpus in "21")
    office.site.await_state(job, "running")
    assert office.site.state(wide) == "pending"
    lid.unlink()
    office.site.await_state(job, "suspended")
    assert "Lid cannot be read" in desk.view()["why"]
    office.site.run("cancel", wide)


@needs_root
def test_a_parallel_job_freezes_and_leaves_as_a_whole(office):
    desks = [Desk(office, name, node='network = "all"', patience="4s") for name in ("a", "b")]
    site = office.site
    job = site.shell(f"sheaf run sh -c '{SPIN}'", "--portable", "-N", "2", "--rank", 'Name == "a"')

    def ranks():
        pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
        return [pid for pid in pids if proc(pid, "cmdline") == f"sh\0-c\0{SPIN}\0"]

    until(lambda: sum(map(is_running, ranks())) == 2)
    desks[1].sit_down()
    until(lambda: not any(map(is_running, ranks())))
    site.await_state(job, "suspended")
    site.await_state(job, "pending")
    assert ranks() == []
    assert attempts(site, job)[0]["message"] == "evicted: the owner of node b wants it back"
    site.run("cancel", job)


@needs_root
def test_a_job_that_asks_for_a_share_moves_when_the_owners_work_takes_it(office):
    desk, site = Desk(office, "pc"), office.site
    job = site.shell(SPIN, "--portable", "--min-cpu-share", "50@2s")
    cores = ",".join(map(str, os.sched_getaffinity(guest_on(desk, "sh"))))
    site.spawn("taskset", "-c", cores, "sh", "-c", SPIN)
    site.await_state(job, "pending")
    assert "% of its CPUs on node pc" in attempts(site, job)[0]["message"]
    site.run("cancel", job)


def test_a_lab_takes_what_fits_or_can_checkpoint_and_is_cleared_before_class(office):
    now = datetime.now(UTC)
    end = now.replace(second=0, microsecond=0) + timedelta(hours=2)
    hours = f"{now - timedelta(hours=1):%a %H:%M} - {end:%a %H:%M}"
    notice = f"{int((end - now).total_seconds()) - 12}s"
    Desk(office, "pc", preset="lab", hours=hours, time_zone="UTC", notice=notice)
    site = office.site
    long, short = (site.submit("-t", limit, *SLEEPER) for limit in ("30s", "4s"))
    site.await_state(short, "running")
    assert "node pc is next lent for long enough 6 d" in site.show(long)["message"]
    assert until(lambda: site.show(long)["expected_start_time"])
    # Its limit stands still, but the lab's clock does not.
    site.run("suspend", short)
    until(lambda: attempts(site, short)[0]["reason"])
    assert attempts(site, short)[0]["message"] == "evicted: the hours of node pc are over"
    assert office.nodes()["pc"]["state"] == "owner"
    site.run("cancel", long, short)


def test_a_lab_that_is_lent_all_week_takes_a_job_with_no_limit(office):
    Desk(office, "pc", preset="lab", hours="Mon-Sun")
    office.site.await_state(office.site.submit(*SLEEPER), "running")


def test_an_idle_machine_sleeps_and_is_woken_for_work(fresh_grid):
    root, programs = fresh_grid.site.root, fresh_grid.site.programs
    home = f"SHEAF_HOME={root}/machine1/state"
    wake = f"echo $SHEAF_NODE >> {root}/woken; {home} {programs}/sheaf up"
    office = fresh_grid.up("--no-agent", site=f'[[pool]]\nname = "default"\nwake = "{wake}"')
    Desk(office, "pc", sleep="kill $PPID", sleep_after="2s")
    until(lambda: office.nodes()["pc"]["message"] == "it is asleep")

    assert office.site.output(office.site.shell("echo awake", "--portable")) == "awake\n"
    assert (root / "woken").read_text() == "pc\n"


def test_a_machine_with_no_disk_is_the_same_node_after_a_reboot(office, small_disk):
    token = office.token("node", "--diskless", "--uses", "1", "--pool", "lab")
    machine, site = office.machine(), office.site
    small_disk(machine.home, "200M")
    config = machine.write(
        "node.toml", owner_table(Path("/nowhere"), start="true", suspend="false")
    )
    machine.run("join", token, "--config", config)
    [name] = office.nodes()
    job = site.shell("[ $SHEAF_ATTEMPT = 2 ] || sleep 1000", "--portable")
    site.await_state(job, "running")

    machine.power_off()
    for path in machine.home.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    machine.run("join", token, "--config", config)
    assert pick(site.finish(job), "state", "attempts", "nodes") == ("completed", 2, [name])
    assert list(office.nodes()) == [name]
    assert "already been used" in office.machine().refusal("join", token, "--name", "other")
