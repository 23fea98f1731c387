"""Programs that know nothing of checkpoints, saved and moved by a real CRIU."""

import re
import subprocess
import time

import pytest
from clusters import PEERS
from harness import ending, needs_root, pick, until
from lending import Desk, attempts, await_checkpoint, await_lines, numbers

pytestmark = [needs_root, pytest.mark.unsanitized("its waits time out")]

TRANSPARENT = "--checkpoint-transparent"
OFTEN = (TRANSPARENT, "--checkpoint-every", "1s")
# All that it knows is in its memory, its threads, its open files and its clock.
OBLIVIOUS = """
import os, sys, tempfile, threading, time
os.makedirs("a/empty")
journal, hidden, scrap = open("journal", "w"), open(".hidden", "w+"), tempfile.TemporaryFile("w+")
os.chdir("a/empty")
open(os.environ["TMPDIR"] + "/note", "w").write("noted")
def count():
    for number in range(1, int(sys.argv[1]) + 1):
        for file in (sys.stdout, journal, hidden, scrap):
            print(number, file=file, flush=True)
        time.sleep(0.1)
began = time.monotonic()
thread = threading.Thread(target=count)
thread.start()
thread.join()
for file in (hidden, scrap):
    file.seek(0)
    assert len(file.read().split()) == int(sys.argv[1])
note = open(os.environ["TMPDIR"] + "/note").read()
print(note, input(), time.monotonic() - began, file=sys.stderr)
"""


@pytest.fixture(scope="session")
def criu():
    """A node's setting."""
    return f'criu = "{subprocess.check_output([PEERS / "criu.sh"], text=True).strip()}"'


def submit_oblivious(site, last, *words):
    files = ("--stage-in", site.write("count.py", OBLIVIOUS), "-i", site.write("input", "fed\n"))
    text = f"python3 count.py {last} | cat; whoami >&2"
    return site.shell(text, *files, "-e", "errors", *words)


def assert_undisturbed(site, job, last):
    """Gives the seconds that it has seen pass."""
    assert site.finish(job)["state"] == "completed", site.read("errors")
    assert site.output(job) == site.read("journal") == numbers(last)
    seconds = re.fullmatch(r"noted fed (.*)\nguest\n", site.read("errors"))
    assert seconds, site.read("errors")
    assert not list(site.work.glob(".*"))
    return float(seconds[1])


@pytest.mark.parametrize("cgroups", ["true", "false"])
def test_it_is_saved_as_it_runs_and_sees_no_time_pass_while_it_waits(fresh, criu, cgroups):
    site = fresh.up(node=f"{criu}\ncgroups = {cgroups}")
    submitted = time.monotonic()
    job = submit_oblivious(site, 40, *OFTEN)
    await_checkpoint(site, job, 1)
    site.run("nodes", "drain", "n1")
    site.run("requeue", job)
    site.await_state(job, "pending")
    waiting = time.monotonic()
    until(lambda: time.monotonic() > waiting + 4)
    site.run("nodes", "resume", "n1")

    seconds = assert_undisturbed(site, job, 40)
    assert 4 <= seconds < time.monotonic() - submitted - 2
    first, second = attempts(site, job)
    assert second["resumed_after_ms"] == first["usage"]["run_time_ms"]


@pytest.mark.spare_cpu
def test_it_outlasts_an_owner_and_a_dead_node_under_other_uids(fresh_grid, criu):
    office = fresh_grid.up("--no-agent", site='node_timeout = "1s"')
    site, first = office.site, Desk(office, "first", node=criu, patience="0s")
    office.node("plain")
    job = submit_oblivious(site, 70, *OFTEN)
    await_lines(site, job, 3)
    second = Desk(office, "second", node=f"{criu}\nguest_uids = '1800000000-1800000009'")
    first.sit_down()
    await_checkpoint(site, job, 2)
    await_lines(site, job, len(site.out("logs", job).split()) + 2)
    second.machine.power_off()
    first.leave()

    assert_undisturbed(site, job, 70)
    assert [it["nodes"] for it in attempts(site, job)] == [["first"], ["second"], ["first"]]
    second.machine.run("up")


def test_its_named_pipes_and_outward_links_are_there_again(fresh, criu):
    site = fresh.up(node=criu)
    count = "for n in $(seq 30); do echo $n; sleep 0.1; done"
    text = f"mkfifo /tmp/p; ln -s /bin/echo say; {count} >/tmp/p & cat /tmp/p; ./say end; rm say"
    job = site.shell(text, TRANSPARENT)
    await_lines(site, job, 2)
    site.run("requeue", job)
    assert site.output(job) == numbers(30) + "end\n"
    assert attempts(site, job)[1]["resumed_after_ms"] > 0


def test_its_scratch_space_is_limited(fresh, criu):
    site = fresh.up(node=criu)
    job = site.shell("head -c 9M /dev/zero >/tmp/big; sleep 1000", TRANSPARENT, "--tmp", "2M")
    assert site.finish(job)["reason"] == "out_of_scratch"


def test_it_ends_and_is_signalled_as_any_job_is(fresh, criu):
    site = fresh.up(node=criu)
    assert ending(site.finish(site.shell("exit 7", TRANSPARENT))) == ("failed", "exit_code", 7)
    crash = site.shell("kill -SEGV $$", TRANSPARENT)
    assert ending(site.finish(crash)) == ("failed", "signal", 139)
    missing = site.submit(TRANSPARENT, "--", "nonesuch")
    assert site.finish(missing)["exit_code"] == 127
    text = "trap 'echo warned; exit 0' USR1; sleep 1000 & wait"
    warned = site.shell(text, *OFTEN, "-t", "60s", "--signal", "B:USR1@57")
    assert site.output(warned) == "warned\n"

    job = site.shell("trap 'echo told; exit' TERM; echo begun; sleep 1000 & wait", TRANSPARENT)
    await_lines(site, job, 1)
    site.run("cancel", job)
    site.finish(job)
    assert site.out("logs", job).split()[:2] == ["begun", "told"]


def test_one_that_cannot_be_saved_says_why_carries_on_and_starts_afresh_when_moved(fresh, criu):
    site = fresh.up(node=criu)
    ring = "import ctypes, time; ctypes.CDLL(None).syscall(425, 1, bytes(120)); time.sleep(1000)"
    text = f"[ $SHEAF_ATTEMPT = 2 ] && exec ls; touch half-made; python3 -c '{ring}'"
    job = site.shell(text, *OFTEN, "--checkpoint-grace", "1h")
    until(lambda: "cannot make a checkpoint: CRIU says" in site.out("logs", job, status=None))
    assert site.state(job) == "running"
    site.run("requeue", job)
    assert site.output(job) == ""
    assert [it["saved_ms"] for it in attempts(site, job)] == [None, None]


def test_an_image_of_the_users_own_making_is_only_a_failed_job(fresh, criu):
    site = fresh.up(node=criu)
    (site.work / ".sheaf-cradle").mkdir()
    site.write(".sheaf-cradle/whole", "{}")
    job = site.finish(site.shell("echo ran", TRANSPARENT, "--stage-in", ".sheaf-cradle"))
    assert ending(job) == ("failed", "exit_code", 1)
    assert site.out("logs", job["id"]).startswith("sheaf: cannot resume from the checkpoint: CRIU")


def test_only_a_node_whose_criu_passes_its_check_offers_it(grid, criu):
    site = grid.site
    broken = grid.node("broken", node='criu = "/bin/false"')
    job = site.shell("grep Seccomp: /proc/self/status", TRANSPARENT)
    assert "has CRIU, for transparent checkpoints" in site.out("why", job)
    assert "cannot checkpoint transparently" in (broken.home / "agent.log").read_text()
    grid.node("sound", node=criu)
    assert pick(site.finish(job), "state", "nodes") == ("completed", ["sound"])
    # Other jobs there keep their filter.
    other = site.shell("grep Seccomp: /proc/self/status", "--portable", "--requirements", "HasCriu")
    assert [site.output(it).split()[1] for it in (job, other)] == ["0", "2"]


@pytest.mark.parametrize(
    "words",
    [("-N", "2"), ("--gpus", "1"), ("--checkpoint-file", "x"), ("--checkpoint-signal", "HUP")],
)
def test_what_it_cannot_go_with_is_refused(site, words):
    assert (
        "transparent" in site.run("submit", TRANSPARENT, *words, "--", "true", status=None).stderr
    )
    assert not site.ids()
