"""A transfer that dies part way is never a success, and leaves no half of a file."""

import contextlib
import json
import random
import select
import socket
import socketserver
import threading

import pytest
from harness import PATIENCE, pick, until

CONTENT = random.Random(0).randbytes(4 << 20)


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to the site. Until it is mended, each stalls after a mebibyte."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.site = None
        self.stalled, self.mended = threading.Event(), threading.Event()

    def finish_request(self, near, _):
        """Mending breaks those that have stalled."""
        with contextlib.suppress(OSError), socket.create_connection(self.site) as far:
            is_doomed, carried = not self.mended.is_set(), 0
            while not is_doomed or carried < 1 << 20:
                source = select.select([near, far], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (far if source is near else near).sendall(data)
                carried += len(data)
            self.stalled.set()
            self.mended.wait(PATIENCE)


@pytest.fixture
def relay():
    with Relay() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.mended.set()
        server.shutdown()


@pytest.fixture
def grid(relay, fresh_grid):
    site = fresh_grid.up(site=f'address = "127.0.0.1:{relay.server_address[1]}"').site
    listen = json.loads((site.home / "options.json").read_text())["settings"]["site"]["listen"]
    relay.site = ("127.0.0.1", int(listen.split(":")[1]))
    return fresh_grid


def test_half_of_an_input_makes_no_job(relay, grid):
    laptop = grid.user("maria")
    words = ("submit", "--stage-in", laptop.write("in", CONTENT), "--", "wc", "-c", "in")
    submitter = laptop.start(*words)
    assert relay.stalled.wait(PATIENCE)
    submitter.kill()
    assert (submitter.communicate()[0], grid.site.ids("--all")) == ("", [])
    relay.mended.set()
    assert laptop.output(laptop.submit(*words[1:])) == f"{len(CONTENT)} in\n"


def test_half_of_a_result_neither_completes_its_job_nor_appears(relay, grid):
    site = grid.site
    grid.node("n2")
    job = site.shell("head -c 4M /dev/urandom > out; md5sum out", "--portable", "-w", "n2")
    assert relay.stalled.wait(PATIENCE)
    until(lambda: any(it.stat().st_size for it in site.home.glob("site/files/*/partial/*")))
    assert (site.show(job)["end_time"], list(site.work.iterdir())) == (None, [])
    relay.mended.set()
    assert site.output(job) == site.spawn("md5sum", "out").communicate()[0]
    assert pick(site.show(job), "nodes", "attempts") == (["n2"], 1)


@pytest.mark.parametrize("victim", ["client", "connection"])
def test_half_of_a_fetch_replaces_nothing(relay, grid, victim):
    laptop = grid.user("maria")
    job = laptop.shell("head -c 4M /dev/urandom > out; md5sum out")
    digest = laptop.output(job)
    laptop.write("out", "earlier")
    fetcher = laptop.start("fetch", job)
    assert relay.stalled.wait(PATIENCE)
    assert (fetcher.poll(), laptop.read("out")) == (None, "earlier")
    if victim == "client":
        fetcher.kill()
        fetcher.wait()
        assert laptop.read("out") == "earlier"
    relay.mended.set()
    if victim == "client":
        fetcher = laptop.start("fetch", job)
    assert fetcher.wait(PATIENCE) == 0
    assert laptop.spawn("md5sum", "out").communicate()[0] == digest
    assert laptop.read(f"sheaf-{job}.out") == digest
