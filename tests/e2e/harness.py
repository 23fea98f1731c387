"""Drives one throw-away installation through the real programs, as its users would."""

import contextlib
import copy
import fcntl
import http.client
import json
import os
import pty
import pwd
import select
import shutil
import signal
import socket
import struct
import subprocess
import termios
import time
from datetime import datetime
from pathlib import Path

import pytest

BIN = Path(os.environ.get("SHEAF_BIN") or Path(__file__).parents[2] / "build/bin").resolve()
ME = pwd.getpwuid(os.geteuid()).pw_name
# Only a failing test waits this long, so it can be generous to a loaded machine.
PATIENCE = 60

# Shell text that keeps a job running until the test calls `open_gate`.
GATE = "until [ -e gate ]; do sleep 0.05; done"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def install(*groups):
    """Of scripts/install-packages.sh. Skips the test if that would take root."""
    script = Path(__file__).parents[2] / "scripts/install-packages.sh"
    if subprocess.run([script, *groups]).returncode != 0:
        assert os.geteuid() != 0
        pytest.skip(f"needs the packages for {', '.join(groups)}")


def conda_tool(name):
    """Of scripts/conda-tool.sh. Skips the test if that would take micromamba."""
    script = Path(__file__).parents[2] / "scripts/conda-tool.sh"
    found = subprocess.run([script, name], stdout=subprocess.PIPE, text=True)
    if found.returncode != 0:
        assert not shutil.which("micromamba")
        pytest.skip(f"needs micromamba, to fetch {name}")
    return found.stdout.strip()


def until(condition):
    """Waits for the condition to give something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value


def pick(record, *names):
    return tuple(record[name] for name in names)


def ending(job):
    return pick(job, "state", "reason", "exit_code")


def counts(job):
    """An array's tasks by state, without the states that have none."""
    return {state: count for state, count in job["tasks"].items() if count and state != "total"}


def instant(text):
    return datetime.fromisoformat(text).timestamp()


def proc(pid, name):
    """A file of /proc/PID, or nothing if the process has gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def is_alive(pid):
    # A zombie's other threads may still hold its files and locks.
    status = proc(pid, "status")
    return bool(status) and not ("State:\tZ" in status and "Threads:\t1\n" in status)


def kill(pid):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
    until(lambda: not is_alive(pid))


class Site:
    """An installation, and one user's view of it. Jobs are submitted from `work`."""

    def __init__(self, root, programs=BIN):
        self.root = root
        self.programs = programs
        self.home = root / "state"
        self.work = root / "work"
        self.work.mkdir()
        self.account = {}
        self.env = {
            "PATH": f"{programs}:/usr/bin:/bin",
            "HOME": str(self.work),
            "SHEAF_HOME": str(self.home),
            "TZ": "UTC",
        }
        self.env |= {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
        self.clients = []

    def as_user(self, name):
        """The same installation, used by another account from a folder of its own."""
        entry = pwd.getpwnam(name)
        other = copy.copy(self)
        other.account = {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": []}
        other.work = self.root / name
        other.work.mkdir(exist_ok=True)
        os.chown(other.work, entry.pw_uid, entry.pw_gid)
        other.env = self.env | {"HOME": str(other.work)}
        return other

    def as_owner(self):
        is_ours = not self.home.exists() or self.home.owner() == ME
        return self if is_ours else self.as_user(self.home.owner())

    def spawn(self, *command, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=self.work,
            env=self.env | (env or {}),
            umask=0o022,
            encoding="utf-8",
            errors="surrogateescape",
            **self.account,
            **(pipes | options),
        )
        self.clients.append(process)
        return process

    def start(self, *words, **options):
        """Starts `sheaf` without waiting for it."""
        return self.spawn(self.programs / "sheaf", *words, **options)

    def run(self, *words, status=0, stdin="", **options):
        """Runs `sheaf`, and checks its exit status unless that is None."""
        process = self.start(*words, **options)
        out, err = process.communicate(stdin, timeout=PATIENCE)
        assert status in (None, process.returncode), f"sheaf {words}: {process.returncode}: {err}"
        return subprocess.CompletedProcess(words, process.returncode, out, err)

    def on_terminal(self, *words, **options):
        """Starts `sheaf` with a terminal for its output."""
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
        process = self.start(*words, stdout=theirs, stderr=theirs, **options)
        os.close(theirs)
        return Terminal(process, ours)

    def out(self, *words, **options):
        return self.run(*words, **options).stdout

    def json(self, command, *words, **options):
        return json.loads(self.out(command, "--json", *words, **options))

    def refusal(self, *words, status=1, **options):
        """The one line that a refused command prints."""
        result = self.run(*words, status=status, **options)
        assert result.stdout == ""
        [line] = result.stderr.splitlines()
        assert line.startswith("sheaf: ")
        return line.removeprefix("sheaf: ")

    def api(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("localhost")
        with contextlib.closing(connection):
            connection.sock = self.connect()
            text = body if body is None or isinstance(body, str) else json.dumps(body)
            connection.request(method, path, text, headers or {})
            response = connection.getresponse()
            return response.status, json.load(response)

    def text(self, path):
        connection = http.client.HTTPConnection("localhost")
        with contextlib.closing(connection):
            connection.sock = self.connect()
            connection.request("GET", path)
            return connection.getresponse().read().decode()

    def connect(self):
        link = socket.socket(socket.AF_UNIX)
        link.settimeout(PATIENCE)
        link.connect(str(self.home / "site.sock"))
        return link

    def up(self, *words, site="", node="", gpus=0, **options):
        """Starts it as site `lab` with node `n1`; `site` and `node` are more lines of TOML."""
        config = self.root / "config.toml"
        usual = {"name": '"n1"', "cpus": 4, "memory": '"4G"', "gpus": gpus, "kill_grace": '"1s"'}
        lines = [f"{key} = {it}" for key, it in usual.items() if it is not None and key not in node]
        config.write_text("\n".join(['name = "lab"', site, "[node]", node, *lines]))
        config.chmod(0o644)
        self.run("up", "--config", config, *words, **options)
        return self

    def submit(self, *words, **options):
        return str(int(self.out("submit", *words, **options)))

    def shell(self, text, *words, **options):
        return self.submit(*words, "--wrap", text, **options)

    def running(self, *words, text=GATE):
        """Submits shell text, and returns once its first process has begun."""
        job = self.shell(f"echo $$ > pid.$SHEAF_JOB_ID; {text}", *words)
        self.await_text(f"pid.{job}")
        return job

    def pid_of(self, job):
        return int(self.await_text(f"pid.{job}"))

    def open_gate(self):
        (self.work / "gate").touch()

    def show(self, job):
        return self.json("show", job)

    def state(self, job):
        return self.show(job)["state"]

    def await_state(self, job, state):
        until(lambda: self.state(job) == state)

    def finish(self, job):
        """Waits for the job to end in any way, and gives its story."""
        self.run("wait", job, status=None)
        return self.show(job)

    def output(self, job):
        """Waits for the job to complete, and gives what it printed."""
        waited = self.run("wait", job, status=None)
        assert waited.returncode == 0, (waited.stderr, self.run("logs", job, status=None))
        return self.out("logs", job)

    def ids(self, *words):
        return [job["id"] for job in self.json("jobs", *words)]

    def node(self):
        [node] = self.json("nodes")
        return node

    def write(self, name, content):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def read(self, name):
        return (self.work / name).read_text()

    def lines(self, name):
        return self.read(name).splitlines() if (self.work / name).exists() else []

    def await_text(self, name):
        """Waits until the file ends with a whole line."""
        until(lambda: (self.work / name).exists() and self.read(name).endswith("\n"))
        return self.read(name)

    def pid(self, daemon):
        return int((self.home / f"{daemon}.pid").read_text())

    def crash(self, *daemons):
        for daemon in daemons:
            kill(self.pid(daemon))

    def power_off(self):
        """Ends its daemons, keepers and jobs at a stroke, and removes what a reboot would."""
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
        for pid in self.processes():
            kill(pid)
        for cgroup in self.cgroups():
            for folder, _, _ in os.walk(cgroup, topdown=False):
                for pid in Path(folder, "cgroup.procs").read_text().split():
                    kill(int(pid))
                os.rmdir(folder)

    def processes(self):
        """Every process that descends from this test: only they carry its SHEAF_HOME."""
        mark = f"SHEAF_HOME={self.home}"
        pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
        return [pid for pid in pids if mark in proc(pid, "environ").split("\0")]

    def keepers(self):
        return [pid for pid in self.processes() if proc(pid, "comm") == "sheaf-keeper\n"]

    def cgroups(self):
        """Those of the agent's making, which lie directly beneath the test's own."""
        label = self.home / "agent/keepers/id"
        if not label.exists():
            return []
        positions = {line.split(":", 2)[2] for line in proc("self", "cgroup").splitlines()}
        mounts = [line.split()[1] for line in proc("self", "mounts").splitlines() if "cgr" in line]
        name = f"sheaf-{label.read_text()[:12]}"
        paths = {Path(mount + position, name) for mount in mounts for position in positions}
        return [path for path in paths if path.exists()]

    def close(self):
        """Stops everything, and fails if Sheaf has not tidied up after itself."""
        for client in self.clients:
            with client:
                client.kill()
        try:
            self.as_owner().run("down", "--cancel")
            until(lambda: not self.processes())
            assert self.cgroups() == []
            assert list(self.home.glob("scratch/*")) == []
        finally:
            for pid in self.processes():
                kill(pid)
            for cgroup in self.cgroups():
                for folder, _, _ in os.walk(cgroup, topdown=False):
                    os.rmdir(folder)
            for log in self.home.glob("*.log"):
                print(f"--- {log.name}\n{log.read_text(errors='replace')}")


class Terminal:
    """What a process has shown on its terminal."""

    def __init__(self, process, descriptor):
        self.process = process
        self.descriptor = descriptor
        self.shown = b""

    def read(self):
        assert select.select([self.descriptor], [], [], PATIENCE)[0], self.shown
        try:
            more = os.read(self.descriptor, 4096)
        except OSError:  # How Linux says that the other side has closed.
            more = b""
        self.shown += more
        return more

    def expect(self, text):
        while text.encode() not in self.shown:
            assert self.read(), self.shown

    def finish(self, status=0):
        while self.read():
            pass
        os.close(self.descriptor)
        assert self.process.wait(PATIENCE) == status, self.shown
        return self.shown.decode().replace("\r\n", "\n")
