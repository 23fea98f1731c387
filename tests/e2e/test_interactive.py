"""`sheaf run`: a command on a node that behaves as one here."""

import fcntl
import hashlib
import os
import pty
import random
import re
import signal
import struct
import subprocess
import termios
import urllib.request

import pytest
from clusters import front
from harness import PATIENCE, Terminal, needs_root, pick, until

TRAPS = """trap 'echo caught; exit 7' INT; trap 'echo usr1' USR1
echo ready; while :; do sleep 0.05; done"""
SERVER = """
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
server = ThreadingHTTPServer(("127.0.0.1", {port}), SimpleHTTPRequestHandler)
open("page", "w").write("x" * 3_000_000)
print(server.server_port, flush=True)
server.serve_forever()"""


def resize(descriptor, rows, columns):
    fcntl.ioctl(descriptor, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))


class Session(Terminal):
    """`sheaf run --pty` on a terminal that the test types into."""

    def __init__(self, site, *words):
        ours, theirs = pty.openpty()
        resize(ours, 30, 90)
        command = ("setsid", "--ctty", site.programs / "sheaf", "run", "--pty", *words)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        env = {"TERM": "vt220"}
        super().__init__(site.spawn(*command, "--", "bash", "--norc", env=env, **streams), ours)
        os.close(theirs)
        self.expect("bash-")

    def type(self, text, answer):
        self.shown = b""
        os.write(self.descriptor, text.encode())
        self.expect(answer)

    def try_everything(self):
        self.type("echo $TERM $(stty size) $((6 * 7))\r", "vt220 30 90 42")
        resize(self.descriptor, 50, 120)
        self.type("until [ $(stty size | cut -c1) = 5 ]; do :; done; stty size\r", "50 120")
        self.type("sh -c 'echo asleep$((1 + 1)); exec sleep 1000'\r", "asleep2")
        self.type("\x03", "bash-")
        self.type("echo status $?\r", "status 130")
        self.type("exit 5\r", "exit")
        self.finish(status=5)


def latest(site):
    return site.json("jobs", "--all")[-1]


def test_it_behaves_as_a_local_command_in_a_pipeline(site):
    done = site.run("run", "--", "sh", "-c", "tr a b; echo oops >&2; exit 3", stdin="aha", status=3)
    assert (done.stdout, done.stderr) == ("bhb", "oops\n")
    assert pick(latest(site), "state", "exit_code") == ("failed", 3)
    assert site.run("run", "sh", "-c", "kill -TERM $$", status=143).stderr == ""
    assert "cannot run nonesuch" in site.refusal("run", "nonesuch", status=127)
    assert site.out("run", "sh", "-c", "echo there > /dev/stdout; pwd") == f"there\n{site.work}\n"

    pipeline = site.spawn("bash", "-c", "sheaf run yes | head -2; echo ${PIPESTATUS[0]}")
    assert pipeline.communicate(timeout=PATIENCE) == ("y\ny\n141\n", "")
    pipeline = site.spawn("sh", "-c", "yes | sheaf run -- head -1; sheaf run cat <&-")
    assert pipeline.communicate(timeout=PATIENCE) == ("y\n", "")
    assert list(site.work.iterdir()) == []


def test_an_end_that_is_sheafs_doing_is_explained(site):
    done = site.run("run", "-t", "1s", "sh", "-c", "echo last; sleep 1000", status=143)
    assert done.stdout == "last\n"
    assert "reached its time limit" in done.stderr
    assert "is for `sheaf submit`" in site.refusal("run", "-a", "1-3", "true", status=2)
    assert "not a port" in site.refusal("run", "--forward", "http", "true", status=2)


def test_signals_reach_the_command(site):
    client = site.start("run", "sh", "-c", TRAPS)
    assert client.stdout.readline() == "ready\n"
    client.send_signal(signal.SIGUSR1)
    assert client.stdout.readline() == "usr1\n"
    client.send_signal(signal.SIGINT)
    assert client.stdout.readline() == "caught\n"
    assert client.wait(PATIENCE) == 7


def test_no_byte_is_lost_although_the_site_and_the_agent_are_killed(site):
    data = random.Random(0).randbytes(12_000_000)
    site.write("data", data)
    wait = "head -c 1000000; echo > begun; until [ -e gate ]; do sleep 0.02; done; cat"
    client = site.spawn("sh", "-c", f"sheaf run sh -c '{wait}' < data | sha256sum")
    site.await_text("begun")
    site.open_gate()
    site.crash("agent", "site")
    site.run("up")
    out, _ = client.communicate(timeout=PATIENCE)
    assert out.split()[0] == hashlib.sha256(data).hexdigest()


def test_while_it_waits_it_says_why_and_an_interrupt_cancels_it(site):
    site.running("-c", "4", "-t", "1h")
    client = site.start("run", "true")
    assert re.fullmatch(
        r"sheaf: job 2 .*CPU.*; expected to start about .*\n", client.stderr.readline()
    )
    client.send_signal(signal.SIGINT)
    assert client.wait(PATIENCE) == -signal.SIGINT
    assert site.state("2") == "cancelled"
    site.open_gate()


def test_losing_the_client_ends_the_job_after_the_grace(fresh):
    site = fresh.up(site='client_grace = "1s"')
    running = site.start("run", "-c", "4", "sh", "-c", "echo ready; sleep 1000")
    assert running.stdout.readline() == "ready\n"
    waiting = site.start("run", "true")
    until(lambda: len(site.ids()) == 2)
    for client, job in ((waiting, "2"), (running, "1")):
        client.kill()
        assert site.finish(job)["message"] == "cancelled by the site, after 1 s without its client"


def test_a_terminal_here(site):
    Session(site).try_everything()


@needs_root
def test_only_its_user_can_attach(site):
    client = site.as_user("nobody").start("run", "cat")
    until(site.ids)
    status, answer = site.api("GET", "/v1/jobs/1/console")
    assert (status, "belongs to nobody" in str(answer)) == (403, True)
    assert client.communicate("mine", timeout=PATIENCE) == ("mine", "")


@pytest.mark.parametrize("words", [(), ("--portable",)], ids=["in place", "with no network"])
def test_forward_reaches_a_server_in_the_job(site, words):
    if words and site.node()["access"]["isolation"] not in ("own_uid", "user_namespaces"):
        pytest.skip("needs a sandbox with a network of its own")
    probe = subprocess.run(
        ["python3", "-c", SERVER.format(port=0).replace("server.serve_forever()", "")],
        cwd=site.work,
        capture_output=True,
        check=True,
    )
    port = int(probe.stdout)
    server = ("python3", "-c", SERVER.format(port=port))
    client = site.start("run", *words, "--forward", f"0:{port}", "--", *server)
    here = re.search(r"localhost:(\d+) leads to", client.stderr.readline())[1]
    assert client.stdout.readline() == f"{port}\n"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    pages = [direct.open(f"http://127.0.0.1:{here}/page", timeout=PATIENCE) for _ in range(3)]
    assert [len(page.read()) for page in reversed(pages)] == [3_000_000] * 3
    client.terminate()
    assert client.wait(PATIENCE) == 143


@needs_root
def test_a_terminal_at_a_peer_on_a_node_that_only_dials_out(two_sites):
    home, host, node = two_sites.home, two_sites.host, two_sites.nodes["host"]
    session = Session(home, "--portable", "--site", "host")
    session.type("echo on $(hostname) as $(whoami)\r", f"on {node.name} as guest")
    assert node.must("ss", "-Hltn") == ""
    host.crash("site")
    os.write(session.descriptor, b"echo typed $((1 + 1)) meanwhile\r")
    host.run("up")
    session.expect("typed 2 meanwhile")
    session.try_everything()
    assert pick(latest(home), "site", "exit_code") == ("host", 5)


def test_from_another_machine(grid):
    laptop = grid.user("maria")
    laptop.write("in", "there")
    words = ("--stage-in", "in", "--stage-out", "out", "sh", "-c", "cat in - | tee out")
    assert laptop.out("run", *words, stdin=" and here") == "there and here"
    assert laptop.read("out") == "there and here"


def test_a_terminal_in_an_engine_through_a_pilot(fresh, slurm):
    site = front(fresh, slurm, "pilots = 1", 'pilot_idle = "1s"', listen=True)
    Session(site, "-t", "5m").try_everything()
    assert latest(site)["engine"] == "big"


def test_the_job_ends_while_its_reader_pauses_and_nothing_is_lost(site):
    client = site.start("run", "head", "-c", "370000", "/dev/zero")
    until(lambda: site.ids("--all") and site.state("1") == "completed")
    assert len(client.communicate(timeout=PATIENCE)[0]) == 370000


@pytest.mark.parametrize("command", ["echo hi >/dev/full", "sh -c 'sheaf run echo hi >/dev/full'"])
def test_output_that_cannot_be_written_is_a_failure(site, command):
    client = site.spawn("sh", "-c", f"sheaf run {command}")
    assert "No space left on device" in client.communicate(timeout=PATIENCE)[1]
    assert client.returncode == 1


def test_a_terminal_that_has_lost_its_site_says_so_and_can_be_left(site):
    session = Session(site)
    site.crash("site")
    session.expect("lost touch with job 1")
    os.write(session.descriptor, b"\x03")
    session.finish(status=3)
    site.run("up")


def test_a_terminals_input_ends_even_within_a_line(site):
    assert site.out("run", "--pty", "wc", "-c", stdin="hi").split()[-1].endswith("2")
