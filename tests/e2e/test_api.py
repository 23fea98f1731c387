"""The HTTP API on the site's socket."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import until


def submission(site, key):
    program = {"arguments": ["/bin/sh", "-c", "echo >> ran"], "directory": str(site.work)}
    return {"key": key, "terms": {"name": "once"}, "program": program | {"output": "/dev/null"}}


def post(site, key):
    status, receipt = site.api("POST", "/v1/jobs", submission(site, key))
    assert status == 200
    return receipt["job"]["id"]


def test_the_same_key_gives_the_same_job(site):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: post(site, "k"), range(8))) == ["1"] * 8
    site.run("wait", "1")
    site.crash("site")
    site.run("up")
    assert post(site, "k") == "1"
    assert (site.ids("--all"), site.read("ran")) == (["1"], "\n")
    assert post(site, "another") == "2"


def test_a_client_that_gave_up_on_its_answer_can_ask_again(site):
    body = json.dumps(submission(site, "k"))
    with site.connect() as link:
        link.sendall(
            f"POST /v1/jobs HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
    until(lambda: site.ids("--all"))
    assert (post(site, "k"), site.ids("--all")) == ("1", ["1"])


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("GET", "/v1/nothing", None, 404, "not_found"),
        ("GET", "/v1/jobs/9", None, 404, "not_found"),
        ("GET", "/v1/jobs/nine", None, 400, "invalid"),
        ("GET", "/v1/jobs?limit=-1", None, 400, "invalid"),
        ("POST", "/v1/jobs", "{", 400, "invalid"),
        ("POST", "/v1/jobs", {"terms": {"name": 3}}, 400, "invalid"),
        ("POST", "/v1/jobs", {"terms": {"name": "no program"}}, 400, "invalid"),
        ("GET", "/v1/link", None, 403, "forbidden"),
    ],
)
def test_a_bad_request_is_refused_with_a_code(site, method, path, body, status, code):
    answered, answer = site.api(method, path, body)
    assert (answered, answer["error"]["code"]) == (status, code)
    assert site.ids("--all") == []


def test_a_stalled_or_garbled_caller_holds_up_nobody(site):
    with site.connect() as stalled, site.connect() as garbled:
        stalled.sendall(b"POST /v1/jobs HTTP/1.1\r\nContent-Length: 100\r\n\r\n{")
        garbled.sendall(b"\x00\x01 nonsense\r\n\r\n")
        assert garbled.recv(100).startswith(b"HTTP/1.1 400 ")
        assert site.finish(site.submit("--", "true"))["state"] == "completed"
