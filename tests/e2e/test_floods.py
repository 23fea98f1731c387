"""One caller who is slow, idle or flooding does not keep the others out."""

import contextlib
import resource
import socket

import pytest
from harness import needs_root, until

pytestmark = needs_root

MOST_CONNECTIONS = 4096
MIB = 2**20


@pytest.fixture
def sockets():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (before[1], before[1]))
    with contextlib.ExitStack() as stack:
        yield stack
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def connect(site):
    link = socket.socket(socket.AF_UNIX)
    link.connect(str(site.home / "site.sock"))
    return link


def is_served(user):
    return user.output(user.shell("echo served")) == "served\n"


def test_a_user_with_too_many_connections_is_told_so_and_others_are_served(site, sockets):
    job = site.shell("true", "--hold")
    idle = [sockets.enter_context(connect(site)) for _ in range(MOST_CONNECTIONS)]
    for link in idle[::2]:
        link.sendall(b"GET /v1/jobs HT")
    assert "at most 4096 connections open" in site.refusal("jobs")
    site.run("cancel", job)
    for _ in range(200):
        last = sockets.enter_context(connect(site))
    assert last.recv(1) == b""
    assert is_served(site.as_user("nobody"))
    sockets.close()
    until(lambda: site.run("jobs", status=None).returncode == 0)


def test_half_sent_requests_cannot_fill_the_memory(site, sockets):
    head = f"POST /v1/jobs HTTP/1.1\r\nContent-Length: {64 * MIB}\r\n\r\n".encode()
    for _ in range(4):
        sockets.enter_context(site.connect()).sendall(head + bytes(63 * MIB))
    last = sockets.enter_context(site.connect())
    with pytest.raises((BrokenPipeError, ConnectionResetError)):
        last.sendall(head + bytes(63 * MIB))
    assert b"at most 256 MiB of requests under way" in last.recv(4096)
    assert site.json("jobs") == []
    assert is_served(site.as_user("nobody"))


def test_a_client_that_asks_and_never_reads_holds_up_only_itself(site, sockets):
    deaf = sockets.enter_context(site.connect())
    deaf.settimeout(0)
    with pytest.raises(BlockingIOError):
        while True:
            deaf.send(b"GET /v1/openapi.json HTTP/1.1\r\n\r\n" * 100)
    assert is_served(site)
