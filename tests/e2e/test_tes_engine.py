"""A foreign TES service as an engine. Another site is that service, and knows only its API."""

import http.server
import json
import os
import pwd
import threading
import urllib.parse

import pytest
from clusters import free_ports
from harness import ending, pick, until
from shipping import runtime
from tasking import PORTAL, Tes, shell

pytestmark = pytest.mark.unsanitized("only a static keeper runs in an image")


@pytest.fixture
def storage(root):
    """Serves the gateway's spool with GET and PUT, as the account that runs its jobs."""
    spool, nobody = root / "spool", pwd.getpwnam("nobody")

    class Handler(http.server.SimpleHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def __init__(self, *words):
            super().__init__(*words, directory=spool)

        def do_PUT(self):
            path = spool / urllib.parse.unquote(self.path[1:])
            new = [it for it in (path, *path.parents) if not it.exists()]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
            for made in new:
                os.chown(made, nobody.pw_uid, nobody.pw_gid)
            self.send_response(201)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Gateway:
    def __init__(self, sites, registry, storage):
        portal = PORTAL.replace(":0", f":{free_ports(1)}")
        node = f'container_runtime = "{runtime("apptainer")}"'
        self.far = sites.up("far", cpus=2, more=portal, node=node, listen=None)
        self.service = Tes(self.far, *(["gateway"] if storage else []))
        self.token, self.spool = sites.root / "token", sites.root / "spool"
        self.token.write_text(self.service.token + "\r\n")
        lines = [PORTAL, "[[engine]]", 'name = "cloud"', 'kind = "tes"', 'poll = "1s"']
        lines += [f'url = "{self.service.url}"', f'token_file = "{self.token}"']
        lines += [f'image = "{registry.push("usual")}"', f'spool = "{self.spool}"', "cpus = 8"]
        lines += [f'storage = "{storage}"'] if storage else []
        self.site = sites.up("gate", cpus=0, more="\n".join(lines), listen=None)

    def await_task(self, state):
        [task] = until(lambda: self.service.ids(state=state))
        return task

    def await_tidy(self):
        until(lambda: not list(self.spool.glob("cloud/jobs/*/*")))


@pytest.fixture
def gateway(storage, registry, sites):
    return Gateway(sites, registry, storage)


def test_a_script_takes_its_files_there_and_its_results_come_back(gateway, registry, web):
    site = gateway.site
    site.write("data/it's here", b"\xff\n")
    site.write("tool", '#!/bin/sh\necho "$1" > "deep/$SHEAF_TASK_ID"\n')
    (site.work / "tool").chmod(0o755)
    web.files["/more"] = b"more\n"
    text = 'mkdir deep; ./tool "$1"; cat /etc/mark data/* more >&2; echo "$NOTE"'
    site.write("job.sh", f"#!/bin/sh\n{text}\n")
    inputs = [f"--stage-in={it}" for it in ("data", "tool", web.url("/more"))]
    words = ("-a", "1-2", "-e", "errors.%a", "--export", "NOTE=$(id)", "-c", "2", "--mem", "256M")
    job = site.submit(*inputs, *words, "job.sh", "a 'word'")
    site.write("data/it's here", "edited since\n")
    site.run("wait", job)
    assert [site.read(f"deep/{task}") for task in (1, 2)] == ["a 'word'\n"] * 2
    assert (site.work / "errors.1").read_bytes() == b"usual\n\xff\nmore\n"
    assert site.read(f"sheaf-{job}_2.out") == "$(id)\n"
    assert site.read("data/it's here") == "edited since\n"
    assert not (site.work / "more").exists()
    asked = gateway.service.get(gateway.service.ids()[0])["resources"]
    assert (site.show(job)["engine"], asked) == ("cloud", {"cpu_cores": 2, "ram_gb": 0.25})

    own = ("--portable", "--container", registry.push("own"))
    story = site.finish(site.shell("cat /etc/mark; exit 4", *own))
    assert ending(story) == ("failed", "exit_code", 4)
    assert site.out("logs", story["id"]) == "own\n"
    story = site.finish(site.shell("true", "--portable", "--container", registry.name("no")))
    assert story["reason"] == "engine"
    assert "cannot get the image" in story["message"]
    gateway.await_tidy()


def test_a_shared_file_system_needs_no_storage(registry, sites):
    gateway = Gateway(sites, registry, None)
    gateway.site.write("app/job.toml", 'wrap = "cat /etc/mark in"')
    gateway.site.write("app/in", "input\n")
    assert gateway.site.output(gateway.site.submit("app")) == "usual\ninput\n"


def test_a_tes_task_passes_through_as_it_came(gateway, registry, web):
    tes, image = Tes(gateway.site), registry.push("own")
    outputs = [{"path": "/out/mark", "url": web.url("/mark")}]
    task = tes.create(shell(image, "tee /out/mark < /etc/mark"), outputs=outputs, name="mine")
    failing = tes.create(shell(image, "exit 6"))
    whole = tes.finish(task)
    assert pick(whole, "state", "name") == ("COMPLETE", "mine")
    assert whole["logs"][0]["logs"][0]["stdout"] == web.files["/mark"].decode() == "own\n"
    assert tes.finish(failing)["state"] == "EXECUTOR_ERROR"
    assert gateway.site.show(failing)["exit_code"] == 6


def test_cancelling_and_time_limits_reach_the_service(gateway):
    site, service = gateway.site, gateway.service
    job = site.shell("sleep 1000", "--portable")
    task = gateway.await_task("RUNNING")
    site.await_state(job, "running")
    assert "cannot suspend" in site.run("suspend", job).stderr
    site.run("cancel", job)
    assert (site.finish(job)["state"], service.finish(task)["state"]) == ("cancelled", "CANCELED")

    assert site.finish(site.shell("sleep 1000", "--portable", "-t", "1s"))["reason"] == "time_limit"

    job = site.shell("sleep 1000", "--portable")
    service.cancel(gateway.await_task("RUNNING"))
    assert site.finish(job)["reason"] == "engine"

    gateway.far.run("nodes", "drain", "far1")
    job = site.shell("true", "--portable")
    task = gateway.await_task("QUEUED")
    site.run("cancel", job)
    assert (site.finish(job)["attempts"], service.state(task)) == (0, "CANCELED")
    gateway.await_tidy()


def test_a_job_runs_once_through_crashes_of_both_and_a_new_token(gateway):
    site, far = gateway.site, gateway.far
    far.run("nodes", "drain", "far1")
    job = site.shell("echo once", "--portable", "--no-requeue")
    gateway.await_task("QUEUED")
    site.crash("site")
    far.crash("site")
    site.run("up")
    far.run("up")
    far.run("tokens", "withdraw", "1")
    far.run("nodes", "resume", "far1")
    until(lambda: "401" in site.out("nodes"))
    gateway.token.write_text(far.out("invite", "tes", "gateway"))
    assert site.output(job) == "once\n"
    assert len(far.ids("--all")) == 1


def test_what_needs_a_keeper_waits_for_another_node(gateway):
    site = gateway.site
    until(lambda: len(site.json("nodes")) == 2)
    for words in (("--build", "make"), ("--portable", "--checkpoint")):
        assert "a TES service runs no job that" in site.out("why", site.shell("true", *words))
    assert "in-place job" in site.out("why", site.shell("true"))
    assert gateway.service.ids() == []


def test_no_job_reaches_the_spool_with_the_services_rights(gateway, storage):
    site, tes = gateway.site, Tes(gateway.site)
    theirs = storage.upper() + "/cloud/jobs"
    task = tes.create(shell("debian:12", "true"), inputs=[{"url": theirs, "path": "/a"}])
    for job in (task, site.shell("true", "--stage-in", storage + "/cloud/jobs")):
        assert "holds the engine's spool" in site.finish(job)["message"]

    program = site.show(task)["program"]
    for image, url, cause in (
        ("debian:12", f"file://{gateway.spool}", "not an http or https URL"),
        ("other:1", theirs, "those of its executors"),
    ):
        script = {"executors": [shell(image, "true")], "inputs": [{"url": url, "path": "/a"}]}
        terms = {"name": "x", "request": {"portable": True}}
        job = {"terms": terms, "program": program, "script": json.dumps(script)}
        status, answer = site.api("POST", "/v1/jobs", job)
        assert (status, cause in answer["error"]["message"]) == (400, True), answer
    assert gateway.service.ids() == []
