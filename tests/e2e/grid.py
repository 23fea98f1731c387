"""Other machines for a site, as further installations that reach it over loopback.

    node = grid.node("n2", "--cpus", "2")     # a joined agent
    laptop = grid.user("maria")               # a guest who is logged in
    laptop = grid.user(account="nobody")      # a user tied to an account

Each is a `Site`, so it runs commands and crashes like one.
"""

import contextlib
import http.client
import json
import ssl

from harness import PATIENCE, Site, until

LISTEN = ("--listen", "127.0.0.1:0")


class Grid:
    """`site` must be started with `up`, before anything joins it."""

    def __init__(self, site):
        self.site = site
        self.machines = []

    def up(self, *words, **settings):
        self.site.up(*LISTEN, *words, **settings)
        return self

    def machine(self):
        """An installation that has joined nothing yet."""
        root = self.site.root / f"machine{len(self.machines) + 1}"
        root.mkdir()
        self.machines.append(Site(root, self.site.programs))
        return self.machines[-1]

    def token(self, *words):
        [line] = self.site.out("invite", *words).splitlines()
        return line

    def node(self, name, *words, invite=(), node=""):
        """`words` are for `join`, `invite` for `invite node`, and `node` is lines of TOML."""
        machine = self.machine()
        usual = {"cpus": 2, "memory": '"2G"', "gpus": 0, "kill_grace": '"1s"'}
        lines = [f"{key} = {value}" for key, value in usual.items() if key not in node]
        config = machine.write("node.toml", "\n".join(["[node]", *lines, node]))
        machine.run("join", self.token("node", *invite), "--name", name, "--config", config, *words)
        return machine

    def user(self, *words, account=None):
        """`words` are for `invite user`."""
        machine = self.machine()
        machine.run(
            "join", self.token("user", *words, *(["--account", account] if account else []))
        )
        return machine

    def nodes(self):
        return {node["name"]: node for node in self.site.json("nodes")}

    def await_node(self, name, state):
        until(lambda: self.nodes()[name]["state"] == state)

    def address(self):
        host, port = self.site.api("GET", "/v1/site")[1]["address"].rsplit(":", 1)
        return host.strip("[]"), int(port)

    def connect(self, credentials=None):
        """An HTTPS connection that shows the key and certificate in this file, if one is given."""
        context = ssl.create_default_context(cafile=self.site.home / "site/authority.pem")
        context.check_hostname = False
        if credentials:
            context.load_cert_chain(credentials)
        return http.client.HTTPSConnection(*self.address(), timeout=PATIENCE, context=context)

    def api(self, credentials, method, path, body=None):
        with contextlib.closing(self.connect(credentials)) as connection:
            connection.request(method, path, None if body is None else json.dumps(body))
            response = connection.getresponse()
            is_json = response.headers.get_content_type() == "application/json"
            return response.status, json.load(response) if is_json else response.read()

    def close(self):
        with contextlib.ExitStack() as stack:
            for machine in self.machines:
                stack.callback(machine.close)
