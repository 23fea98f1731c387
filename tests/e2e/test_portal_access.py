"""Who gets into the portal, and with which rights."""

import ssl
import subprocess

import pytest
from browsing import Tab, signed_in
from harness import ME, needs_root, pick, proc

PASSWORD = "correct horse"


def listens(site):
    sockets = subprocess.check_output(["ss", "-Hltnp"], text=True)
    return f"pid={site.pid('site')}," in sockets


def test_a_link_opens_the_portal_on_loopback_and_works_once(site):
    assert not listens(site)
    tab = Tab(site.out("portal").strip())
    assert listens(site)
    assert tab.url.hostname == "127.0.0.1"
    assert tab.call("GET", "/v1/jobs", status=401) == "you are not signed in"
    assert tab.fetch("GET", "/metrics").status == 401
    assert tab.sign_in().call("GET", "/v1/me")["name"] == ME
    assert "has been used" in tab.call("POST", "/v1/sign-in", {"code": tab.code}, status=403)
    assert "cannot make links" in tab.call("POST", "/v1/portal/link", status=403)
    tab.call("POST", "/v1/sign-out")
    tab.call("GET", "/v1/me", status=401)


def test_no_other_page_can_use_it_and_it_loads_nothing_from_elsewhere(site):
    tab = signed_in(site)
    page = tab.fetch("GET", "/")
    policy = dict(it.split(" ", 1) for it in page.headers["Content-Security-Policy"].split("; "))
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert (
        tab.fetch("POST", "/v1/sign-in", {"code": Tab(site.out("portal").strip()).code}).headers[
            "Set-Cookie"
        ]
        is None
    )

    job = site.shell("true", "--hold")
    for origin in ("http://127.0.0.1:1", "null"):
        assert "other pages" in tab.call(
            "POST", f"/v1/jobs/{job}/cancel", status=403, Origin=origin
        )
    assert "not known as" in tab.call("GET", "/v1/jobs", status=403, Host="rebound.invalid")
    assert site.state(job) == "held"
    tab.call("POST", f"/v1/jobs/{job}/cancel", Origin=tab.origin)

    stranger = Tab(tab.origin)
    stranger.token = (site.home / "site/agent.key").read_text()
    stranger.call("GET", "/v1/me", status=401)
    too_long = {"Content-Length": "20000"}
    assert "not signed in" in stranger.call("POST", "/v1/blobs", status=401, **too_long)


def test_a_session_has_its_users_rights_on_every_route_and_ends_with_them(grid):
    site, maria = grid.site, grid.user("maria")
    tab, job = signed_in(maria), site.shell("true", "--portable")
    for route in site.api("GET", "/v1/routes")[1]:
        if {"user", "browser"}.isdisjoint(route["roles"]):
            path = route["path"].format(id=job, name=1)
            assert tab.call(route["method"], path, status=403).endswith("may do this"), route
    for method, rest in [
        ("GET", "log"),
        ("GET", "files"),
        ("POST", "download"),
        ("POST", "requeue"),
    ]:
        tab.call(method, f"/v1/jobs/{job}/{rest}", status=403)

    own = maria.shell("true", "--portable")
    maria.run("wait", own)
    download = tab.call("POST", f"/v1/jobs/{own}/download", {"path": ""})["path"]
    site.run("users", "disable", "maria")
    tab.call("GET", download, status=401)
    assert "is disabled" in tab.call("GET", "/v1/me", status=401)
    site.run("users", "enable", "maria")
    assert pick(tab.call("GET", "/v1/me"), "name", "admin") == ("maria", False)
    site.run("users", "revoke", "maria")
    tab.call("GET", "/v1/me", status=401)
    tab.call("POST", "/v1/drafts", {"words": ["x" * 20_000]}, status=401)


@pytest.fixture
def secured(fresh_grid):
    """A portal with a certificate, and a real PAM that knows one password for every account."""
    folder = fresh_grid.site.root
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 5 -subj /CN=portal"
    names = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out chain.pem"
    subprocess.run(["openssl", *words.split(), *names.split()], cwd=folder, check=True)
    (folder / "check").write_text(f"#!/bin/sh\n[ \"$(/bin/tr -d '\\0')\" = '{PASSWORD}' ]\n")
    (folder / "check").chmod(0o755)
    rules = (
        f"auth required pam_exec.so expose_authtok {folder}/check\naccount required pam_permit.so"
    )
    (folder / "pam").write_text(rules + "\n")
    keys = f'certificate = "{folder}/chain.pem"\nkey = "{folder}/key.pem"\n'
    keys += f'pam_service = "{folder}/pam"'
    site = fresh_grid.up(
        site=f'[portal]\nlisten = "127.0.0.1:0"\npasswords = true\npublic_metrics = true\n{keys}'
    ).site
    return Tab(site.out("portal").strip(), ssl.create_default_context(cafile=folder / "chain.pem"))


@needs_root
def test_passwords_go_through_pam_over_https_and_guessing_is_slowed(fresh_grid, secured):
    def refusal(user, password, status=403):
        return secured.call("POST", "/v1/sign-in", {"user": user, "password": password}, status)

    assert secured.url.scheme == "https"
    assert b"sheaf_tasks" in secured.fetch("GET", "/metrics").data
    assert "its certificate expires on" in fresh_grid.site.out("doctor")
    wrong = refusal("daemon", "guess")
    assert (
        refusal("root", PASSWORD)
        == refusal("no-such-account", PASSWORD)
        == refusal("daemon", "")
        == wrong
    )
    for _ in range(6):
        me = secured.sign_in(user="nobody", password=PASSWORD).call("GET", "/v1/me")
        assert pick(me, "name", "admin") == ("nobody", False)
    for _ in range(4):
        assert refusal("daemon", "guess") == wrong
    assert "too many tries" in refusal("Daemon", PASSWORD, status=429)
    statuses = [
        secured.fetch("POST", "/v1/sign-in", {"user": f"u{n}", "password": "x"}).status
        for n in range(20)
    ]
    assert statuses[0] == 403
    assert statuses[-1] == 429
    secured.sign_in()
    assert PASSWORD not in (fresh_grid.site.home / "site.log").read_text()
    assert "libpam" not in proc(fresh_grid.site.pid("site"), "maps")


@needs_root
def test_sheaf_login_trusts_only_a_certified_portal_with_a_password(fresh_grid, secured):
    laptop = fresh_grid.machine()
    words = ("login", "-u", "nobody", secured.origin)
    trusting = {"SSL_CERT_FILE": str(fresh_grid.site.root / "chain.pem")}
    assert "certificate is not trusted" in laptop.refusal(*words, stdin=PASSWORD)
    other_name = (*words[:-1], secured.origin.replace("127.0.0.1", "localhost"))
    assert "mismatch" in laptop.refusal(*other_name, stdin=PASSWORD, env=trusting)
    assert "is wrong" in laptop.refusal(*words, stdin="guess\n", env=trusting)
    laptop.run(*words, stdin=PASSWORD + "\r\n", env=trusting)
    assert laptop.show(laptop.shell("true"))["user"] == "nobody"


def test_it_never_listens_in_the_clear_beyond_loopback_and_can_be_switched_off(fresh):
    config = fresh.write("site.toml", '[portal]\nlisten = "0.0.0.0:7480"')
    assert "needs a `certificate`" in fresh.refusal("up", "--config", config)
    assert "has no portal" in fresh.up(site="portal.enabled = false").refusal("portal")
