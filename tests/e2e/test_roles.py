"""Who may call each route, and what callers who have not joined can do."""

import contextlib
import itertools
import socket
import ssl
import subprocess

import pytest
from booking import reserve, soon, states
from browsing import signed_in
from harness import PATIENCE, until
from porterage import node_log
from tasking import BASE, PORTAL, Tes, shell

ADMINISTRATORS = {
    "GET /v1/audit",
    "GET /v1/history",
    "POST /v1/policy/reload",
    "POST /v1/site/wind-down",
    "POST /v1/sites",
    "POST /v1/sites/{name}/remove",
    *(f"POST /v1/nodes/{{name}}/{verb}" for verb in ("drain", "resume", "move", "remove")),
    *(f"POST /v1/users/{{name}}/{verb}" for verb in ("disable", "enable", "revoke")),
}
NODES = {
    "GET /v1/link",
    "POST /v1/link/wind-down",
    "POST /v1/link/leave",
    "GET /v1/attempts/{name}/inputs",
    "POST /v1/attempts/{name}/results",
}
PEERS = {"GET /v1/peer/link", "GET /v1/peer/channel"}
STRANGERS = {"POST /v1/join", "POST /v1/renew"}
BROWSERS = {
    "GET /v1/sign-in",
    "POST /v1/sign-in",
    "POST /v1/sign-out",
    "POST /v1/login",
    "GET /v1/downloads/{name}",
}
# What every user may ask about any job.
PUBLIC = {f"/v1/jobs/{{id}}{it}" for it in ("", "/states", "/children", "/tasks", "/why", "/wait")}
SECRET = "hydrogen"


def routes_for(routes, role):
    return {f"{it['method']} {it['path']}" for it in routes if role in it["roles"]}


def members(grid):
    """The credentials of one of each role."""
    node, peer = grid.node("n2"), grid.machine()
    peer.run("up", "--no-agent", "--name", "physics")
    peer.run("join", grid.token("peer"))
    return {
        "user": grid.user("maria").home / "login.pem",
        "node": node.home / "node.pem",
        "peer": next(peer.home.glob("site/peers/*.pem")),
        "administrator": grid.user("boss", "--admin").home / "login.pem",
    }


def test_each_role_has_the_routes_that_it_should(site):
    routes = site.api("GET", "/v1/routes")[1]
    assert routes_for(routes, "stranger") == STRANGERS
    assert routes_for(routes, "browser") == BROWSERS
    assert routes_for(routes, "peer") == PEERS
    assert routes_for(routes, "node") == NODES | {"GET /v1/me"}
    assert routes_for(routes, "administrator") >= ADMINISTRATORS
    assert not routes_for(routes, "user") & (ADMINISTRATORS | NODES | PEERS)
    assert routes_for(routes, "job") < routes_for(routes, "user")
    assert all(BASE in it for it in routes_for(routes, "tes"))


def test_every_route_admits_its_roles_and_no_others(grid):
    routes = grid.site.api("GET", "/v1/routes")[1]
    # A node that has left is no member.
    routes.sort(key=lambda route: route["path"] == "/v1/link/leave")
    for role, credentials in ({"stranger": None} | members(grid)).items():
        held = {role, "stranger"} | ({"user"} if role == "administrator" else set())
        for route in routes:
            path = route["path"].format(id=99, name=99)
            status, answer = grid.api(credentials, route["method"], path)
            message = answer["error"]["message"] if status == 403 else ""
            stopped = message.endswith(" may do this") or message == "you have not joined this site"
            # A user may make only TES tokens.
            is_closed = (role, route["method"], path) == ("user", "POST", "/v1/tokens")
            assert stopped == (is_closed or held.isdisjoint(route["roles"])), (role, route, answer)


@pytest.mark.parametrize(
    ("role", "command", "message"),
    [
        ("user", "users revoke maria", "this login has been revoked"),
        ("user", "users disable maria", "user maria is disabled at this site"),
        ("administrator", "users revoke boss", "this login has been revoked"),
        ("administrator", "users disable boss", "user boss is disabled at this site"),
        ("node", "nodes remove n2", "node n2 has been removed from the site"),
        ("peer", "sites remove physics", "peer physics has been removed from the site"),
    ],
)
def test_no_route_admits_a_member_that_has_been_shut_out(grid, role, command, message):
    credentials = members(grid)[role]
    grid.site.run(*command.split())
    key = subprocess.check_output(["openssl", "genpkey", "-algorithm", "ed25519"])
    public_key = subprocess.check_output(["openssl", "pkey", "-pubout"], input=key).decode()
    for route in grid.site.api("GET", "/v1/routes")[1]:
        # Joining takes a token, whatever the caller has been before.
        if route["path"] != "/v1/join":
            path = route["path"].format(id=99, name=99)
            status, answer = grid.api(
                credentials, route["method"], path, {"public_key": public_key}
            )
            assert (status, answer["error"]["message"]) == (403, message), route


def test_at_the_portal_no_route_admits_a_stranger_or_a_revoked_session_or_token(fresh_grid):
    site = fresh_grid.up(site=PORTAL).site
    maria = fresh_grid.user("maria")
    tab = signed_in(maria)
    tokens = [None, tab.token, maria.out("invite", "tes").strip()]
    site.run("users", "revoke", "maria")
    for route in site.api("GET", "/v1/routes")[1]:
        for tab.token in tokens if "browser" not in route["roles"] else []:
            tab.call(route["method"], route["path"].format(id=99, name=99), status=401)


def test_no_route_gives_a_user_more_of_anothers_job_than_its_record(fresh_grid, gates):
    grid = fresh_grid.up(node=gates.node())
    maria, other = grid.user("maria"), grid.user("bo").home / "login.pem"
    text = f"echo {SECRET} | tee {SECRET}; {gates.wait('end')}"
    job = maria.shell(text, "-a", "1", *gates.OPTIONS)
    until(lambda: "at end" in node_log(grid.site))
    routes = [it for it in grid.site.api("GET", "/v1/routes")[1] if "{id}" in it["path"]]

    def try_every_route():
        for route, ref in itertools.product(routes, (job, f"{job}_1")):
            path = route["path"].format(id=ref) + "?timeout_ms=0"
            status, answer = grid.api(other, route["method"], path)
            assert SECRET not in str(answer), route
            if route["path"] in PUBLIC:
                assert status == 200, (route, answer)
            elif route["path"].endswith("/console"):
                assert status == 409  # It has none; test_interactive.py tries one that has.
            else:
                assert (status, "belongs to maria" in str(answer)) == (403, True), (route, answer)
        rows = grid.api(other, "POST", "/v1/task-list", {"since": "2000-01-01T00:00:00Z"})[1]
        assert rows["rows"] and SECRET not in str(rows)

    try_every_route()
    gates.open("end")
    assert SECRET in maria.output(job)
    try_every_route()
    assert maria.show(f"{job}_1")["attempts"] == 1


def test_no_route_lets_a_user_change_what_else_another_has(fresh_grid):
    grid = fresh_grid.up(site=PORTAL, node="container_runtime = false")
    maria, other = grid.user("maria"), grid.user("bo").home / "login.pem"
    tes = Tes(grid.site, token=maria.out("invite", "tes").strip())
    hers = {
        "/v1/reservations/": reserve(maria, "--begin", soon(3600), "-t", "10m"),
        "/v1/subscriptions/": maria.out(
            "subscribe", "job_ended", "--mail", "m@example.org"
        ).strip(),
        "/v1/tokens/": maria.json("tokens")[0]["id"],
        f"{BASE}/tasks/": tes.create(shell("alpine", SECRET)),
    }

    def belongings():
        return states(maria), maria.json("tokens"), maria.json("subscribe"), tes.ids()

    before = belongings()
    for route in grid.site.api("GET", "/v1/routes")[1]:
        kind, named, _ = route["path"].partition("{name}")
        is_public = route["method"] == "GET" and not kind.startswith(BASE)
        if named and "user" in route["roles"] and not is_public:
            status, answer = grid.api(other, route["method"], route["path"].format(name=hers[kind]))
            assert status in (403, 404), (route, answer)
    assert belongings() == before
    assert tes.state(hers[f"{BASE}/tasks/"]) == "QUEUED"
    assert [grid.api(other, "GET", f"/v1/{it}")[1] for it in ("tokens", "subscriptions")] == [
        [],
        [],
    ]


def test_only_the_agents_key_makes_a_node_on_the_socket(site):
    key = (site.home / "site/agent.key").read_text()
    for bearer, kind in ((key, "node"), (key[::-1], "user")):
        me = site.api("GET", "/v1/me", headers={"Authorization": f"Bearer {bearer}"})[1]
        assert me["kind"] == kind
    assert site.api("GET", "/v1/jobs", headers={"Authorization": f"Bearer {key}"})[0] == 403


def test_the_agents_key_is_worthless_over_tls(grid):
    key = (grid.site.home / "site/agent.key").read_text()
    with contextlib.closing(grid.connect()) as connection:
        connection.request("GET", "/v1/me", headers={"Authorization": f"Bearer {key}"})
        assert connection.getresponse().status == 403


def test_another_sites_certificate_and_older_tls_are_refused(grid):
    other = grid.machine()
    other.run("up", "--no-agent", "--listen", "127.0.0.1:0")
    foreigner = grid.machine()
    foreigner.run("join", other.out("invite", "user", "maria"))
    with pytest.raises((ssl.SSLError, ConnectionError)):
        grid.api(foreigner.home / "login.pem", "GET", "/v1/jobs")

    context = ssl.create_default_context(cafile=grid.site.home / "site/authority.pem")
    with context.wrap_socket(
        socket.create_connection(grid.address()), server_hostname="sheaf"
    ) as it:
        assert it.version() == "TLSv1.3"
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        context.wrap_socket(socket.create_connection(grid.address()), server_hostname="sheaf")


def test_a_stranger_gets_one_small_request(grid):
    with contextlib.closing(grid.connect()) as connection:
        connection.request("POST", "/v1/join", headers={"Content-Length": "20000"})
        response = connection.getresponse()
        assert b"over the limit of 16 KiB" in response.read()
    with contextlib.closing(grid.connect()) as connection:
        connection.request("GET", "/v1/site")
        assert connection.getresponse().getheader("Connection") == "close"


def test_idle_strangers_give_way_to_members(grid):
    laptop = grid.user("maria")
    with contextlib.ExitStack() as stack:
        idle = [
            stack.enter_context(socket.create_connection(grid.address(), PATIENCE))
            for _ in range(520)
        ]
        assert laptop.json("jobs") == []
        idle[0].setblocking(False)
        assert idle[0].recv(1) == b""


@pytest.mark.parametrize("verb", ["disable", "revoke"])
def test_an_administrators_tokens_go_with_them(grid, verb):
    token = grid.user("ana", "--admin").out("invite", "user", "--admin").strip()
    grid.site.run("users", verb, "ana")
    assert "withdrawn" in grid.machine().refusal("join", token)


def test_only_a_token_gives_out_the_name_of_a_nodes_owner(grid):
    grid.token("node", "--owner", "bob")
    refusal = grid.machine().refusal("join", grid.token("user"), "--name", "bob")
    assert "already has a user called bob" in refusal
    assert [user["name"] for user in grid.user("bob").json("users")] == ["bob"]
