"""Sites that are each other's peers, as further installations that reach each other over loopback.

    a, b = sites.up("a"), sites.up("b", cpus=2)
    sites.link(a, b)                 # b dials, and need not listen

Every node has the software `gates`, so a job that has `sites.gated()` can wait wherever it runs.
"""

import contextlib
import json
import os
import signal

from harness import Site, until
from porterage import Gates


def configure(site, name, gates, cpus=1, more="", node="", listen="127.0.0.1:0"):
    """Starts the site. With no CPUs it has no agent, and without `listen` it cannot be dialled."""
    mounts = json.dumps([str(gates)])
    lines = [f'name = "{name}"', f'listen = "{listen}"' if listen else "", more, "[node]"]
    lines += [f'name = "{name}1"', f"cpus = {cpus or 1}", 'memory = "2G"', "gpus = 0"]
    lines += ['kill_grace = "1s"', f'software = [{{name = "gates", mounts = {mounts}}}]', node]
    config = site.root / "config.toml"
    config.write_text("\n".join(lines))
    site.run("up", "--config", config, "--agent" if cpus else "--no-agent")
    site.name = name
    return site


def peers_of(site):
    return {it["name"]: it for it in site.json("sites")}


def await_peer(site, peer, state="up"):
    until(lambda: peers_of(site).get(peer.name, {}).get("state") == state)


def link(inviter, joiner):
    joiner.run("join", inviter.out("invite", "peer").strip())
    await_peer(inviter, joiner)


def offers(site, *words, **options):
    return {it["site"]: it for it in site.json("plan", *words, **options)}


def events(job):
    return [event["kind"] for event in job["events"]]


def await_queued(site, job, peer):
    until(lambda: f"queued at site {peer.name}" in (site.show(job)["message"] or ""))


@contextlib.contextmanager
def frozen(site):
    """Its links stay open, and it says nothing on them."""
    os.kill(site.pid("site"), signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(site.pid("site"), signal.SIGCONT)


def files_with(site, text):
    paths = (path for path in site.home.rglob("*") if path.is_file())
    return [path for path in paths if text.encode() in path.read_bytes()]


class Sites:
    link = staticmethod(link)

    def __init__(self, fresh):
        self.root, self.programs = fresh.root, fresh.programs
        self.gates = Gates(fresh)
        self.cleanup = contextlib.ExitStack()

    def up(self, name, **settings):
        (self.root / name).mkdir()
        site = Site(self.root / name, self.programs)
        self.cleanup.callback(site.close)
        return self.restart(site, name, **settings)

    def restart(self, site, name, **settings):
        return configure(site, name, self.gates.folder, **settings)

    def pair(self, **settings):
        """The first dials, and the settings are the second's."""
        home, host = self.up("home", listen=None), self.up("host", **settings)
        link(host, home)
        return home, host

    def gated(self, site, gate, *words, then="true"):
        text = f"{self.gates.wait(gate)}; {then}"
        return site.shell(text, "--portable", *Gates.OPTIONS, *words)
