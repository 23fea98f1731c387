"""Each process is killed, and the job is cancelled, at each stage of a portable attempt."""

import contextlib
import os
import signal

import pytest
from harness import kill, until
from porterage import archive, cache_locked, node_log, porters

STAGES = ["pull", "unpack", "download", "build", "program", "upload", "push"]


class Voyage:
    """One job that passes through every stage, and that can be held in any."""

    def __init__(self, site, gates, web):
        self.site, self.gates, self.web = site.up(node=gates.node()), gates, web
        web.files["/in"] = b"downloaded\n"
        self.job = None

    def submit(self, stage):
        def pause(name):
            return self.gates.wait(name) if name == stage else "true"

        # That step sees no gate, so it waits for a file in its own folder to go.
        wait = (
            "touch waiting; while [ -e waiting ]; do sleep 0.02; done" if stage == "unpack" else ""
        )
        self.site.write("env.tgz", archive({"bin/conda-unpack": f"#!/bin/sh\n{wait}\n"}))
        self.job = self.site.shell(
            f"echo started; {pause('program')}; {pause('push')}; "
            "cat sent in built | tee up > result",
            *("--stage-in", self.site.write("sent", "sent\n"), "--stage-in", self.web.url("/in")),
            *("--conda", "env.tgz", "--build", f"{pause('build')}; echo built >> built"),
            *("--stage-out", "result", "--stage-out", "up::" + self.web.url("/up")),
            *self.gates.OPTIONS,
        )

    def unpacking(self):
        with contextlib.suppress(FileNotFoundError):
            return list(self.site.home.glob("agent/cache/users/*/products/*/*/env/waiting"))
        return []

    @contextlib.contextmanager
    def held_in(self, stage):
        site, web = self.site, self.web
        request = {"download": "GET /in", "upload": "PUT /up"}.get(stage)
        with contextlib.ExitStack() as stack:
            if stage == "pull":
                stack.enter_context(cache_locked(site))
            web.held = {request.split()[1]} if request else set()
            self.submit(stage)
            if stage == "pull":
                until(lambda: porters(site))
            elif stage == "unpack":
                until(self.unpacking)
            elif request:
                until(lambda: request in web.requests)
            else:
                until(lambda: f"at {stage}" in node_log(site))
            if stage == "push":
                stack.enter_context(self.site_stopped())
                self.gates.open(stage)
                until(lambda: "/up" in web.files)
            yield
        web.release()
        self.gates.open(stage)

    @contextlib.contextmanager
    def site_stopped(self):
        pid = self.site.pid("site")
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)

    def finish(self):
        def has_ended():
            for mark in self.unpacking():
                mark.unlink(missing_ok=True)
            return self.site.show(self.job)["end_time"]

        until(has_ended)
        return self.site.show(self.job)

    def half_made(self):
        products = self.site.home.glob("agent/cache/users/*/products/*")
        partial = self.site.home.glob("agent/cache/users/*/blobs/partial/" + "?" * 64)
        return [it for it in products if len(list(it.iterdir())) != 2] + list(partial)


@pytest.fixture
def voyage(fresh, gates, web):
    return Voyage(fresh, gates, web)


@pytest.mark.parametrize("victim", ["daemons", "porter", "keeper"])
@pytest.mark.parametrize("stage", STAGES)
def test_a_killed_process_costs_at_most_the_attempt(voyage, stage, victim):
    site = voyage.site
    with voyage.held_in(stage):
        if victim == "daemons":
            site.crash("agent", "site")
        else:
            [pid] = porters(site) if victim == "porter" else site.keepers()
            kill(pid)
    if victim == "daemons":
        if stage in ("pull", "push"):
            until(lambda: "waits" in (site.home / "agent.log").read_text())
        site.run("up")
    story = voyage.finish()
    assert story["state"] == "completed", story["message"]
    assert story["attempts"] == (2 if victim == "keeper" else 1)
    assert site.read("result") == voyage.web.files["/up"].decode() == "sent\ndownloaded\nbuilt\n"
    assert site.out("logs", voyage.job).count("started") == 1
    assert voyage.half_made() == []


@pytest.mark.parametrize("stage", [it for it in STAGES if it != "push"])
def test_cancelling_does_not_wait_for_the_stage(voyage, stage):
    site = voyage.site
    with voyage.held_in(stage):
        began = stage in ("program", "upload")
        site.await_state(voyage.job, "running" if began else "staging")
        site.run("cancel", voyage.job)
        if stage != "pull":  # Clearing up needs the lock that holds it there.
            site.await_state(voyage.job, "cancelled")
    site.await_state(voyage.job, "cancelled")
    assert ("started" in site.out("logs", voyage.job)) == began
    assert voyage.half_made() == []
