"""Users on other machines, their certificates, and shutting them out."""

import glob
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import GATE, ME, needs_root, pick, until

SSHD = Path("/usr/sbin/sshd")


def users(site):
    return {user["name"]: user for user in site.json("users")}


def await_expiry(grid, credentials):
    until(lambda: grid.api(credentials, "GET", "/v1/me")[0] == 403)
    assert grid.api(credentials, "GET", "/v1/me")[1]["error"]["message"].endswith("has expired")


def test_guests_get_names_of_their_own(grid):
    token = grid.token("user", "--uses", "3")
    first, second, third = grid.machine(), grid.machine(), grid.machine()
    assert pick(first.json("join", token), "name", "guest", "admin") == (f"{ME}-2", True, False)
    assert second.json("join", token, "--name", "maria")["name"] == "maria"
    assert "already has a user called maria" in third.refusal("join", token, "--name", "maria")
    assert "names an account" in third.refusal("join", token, "--name", ME)
    grid.user("maria")
    assert pick(users(grid.site)["maria"], "guest", "logins") == (True, 2)
    assert list(users(second)) == ["maria"]
    assert second.refusal("invite", "node") == "only an administrator may do this"


def test_commands_work_over_tls(grid):
    site, laptop, guest = grid.site, grid.user(account=ME), grid.user("maria")
    job = site.running()
    assert laptop.json("jobs") == site.json("jobs")
    assert [node["name"] for node in laptop.json("nodes")] == ["n1"]
    assert guest.refusal("cancel", job) == f"job {job} belongs to {ME}"
    waiting = laptop.start("wait", job)
    laptop.run("suspend", job)
    site.crash("site")
    site.run("up")
    laptop.run("resume", "--state", "suspended")
    site.open_gate()
    assert waiting.wait() == 0
    site.run("down")
    assert laptop.refusal("jobs", status=3).startswith("cannot reach the site at 127.0.0.1:")


def test_a_user_with_an_account_runs_in_place_with_chdir(grid):
    site, laptop = grid.site, grid.user(account=ME)
    laptop.env |= {"PATH": laptop.env["PATH"] + ":/laptop", "MINE": "1", "SENT": "2"}
    text = 'echo "$(pwd) $HOME $PATH ${MINE:-no} $SENT $SLURM_SUBMIT_DIR"'
    script = laptop.write("job.sh", f"#!/bin/sh\n#SBATCH -o said\n{text}\n")
    laptop.run("submit", "--wait", "--chdir", site.work, "--export", "ALL,SENT", script)
    home = Path(f"~{ME}").expanduser()
    assert (
        site.read("said") == f"{site.work} {home} /usr/local/bin:/usr/bin:/bin no 2 {site.work}\n"
    )


def test_other_jobs_from_a_laptop_are_portable(grid):
    laptop, guest = grid.user(account=ME), grid.user("maria")
    for user in (laptop, guest):
        assert user.json("submit", "--dry-run", "--", "true")["request"]["portable"] is True
    assert "you are a guest" in guest.refusal("submit", "--chdir", "/tmp", "--", "true")


@pytest.mark.parametrize("verb", ["revoke", "disable"])
def test_shutting_a_user_out_breaks_their_wait(grid, verb):
    site, laptop, bystander = grid.site, grid.user("maria"), grid.user("bo")
    job = site.running()
    spare = grid.token("user", "maria")
    held, spared = (grid.connect(it.home / "login.pem") for it in (laptop, bystander))
    for connection in (held, spared):
        connection.request("GET", "/v1/me")
        connection.getresponse().read()
        connection.request("GET", f"/v1/jobs/{job}/wait")
    site.run("users", verb, "maria")
    with pytest.raises(OSError):
        held.getresponse()
    held.close()
    site.open_gate()
    assert json.load(spared.getresponse())["state"] == "completed"
    spared.close()

    site.crash("site")
    site.run("up")
    said = "has been revoked" if verb == "revoke" else "user maria is disabled"
    assert said in laptop.refusal("jobs")
    assert grid.machine().refusal("join", spare)
    site.run("users", "enable", "maria")
    laptop.run("jobs", status=1 if verb == "revoke" else 0)


@needs_root
def test_a_disabled_user_is_refused_on_the_socket_too(site):
    user = site.as_user("nobody")
    waiting = user.start("wait", user.running(text=GATE))
    assert pick(users(site)["nobody"], "guest", "admin", "groups") == (False, False, ["nogroup"])
    site.run("users", "disable", "nobody")
    assert waiting.communicate()[1].startswith("sheaf: user nobody is disabled")
    assert site.refusal("invite", "user", "--account", "nobody").startswith(
        "user nobody is disabled"
    )
    site.run("users", "enable", "nobody")
    assert user.state("1") == "running"
    assert "cannot be disabled" in site.refusal("users", "disable", "root")
    assert site.refusal("users", "disable", "nobdy").endswith("did you mean nobody?")


@needs_root
def test_a_group_can_administer_but_not_become_root(fresh_grid):
    site = fresh_grid.up(site='admins = ["@daemon"]').site
    admin, user = site.as_user("daemon"), site.as_user("nobody")
    admin.run("invite", "user", "--account", "daemon")
    assert admin.refusal("invite", "user", "--account", "root").startswith("only root can tie")
    assert user.refusal("invite", "user") == "only an administrator may do this"
    assert (len(admin.json("tokens")), user.json("tokens")) == (1, [])


@needs_root
def test_a_site_without_root_ties_users_only_to_its_owner(fresh):
    owner = fresh.as_user("nobody")
    fresh.home.mkdir()
    shutil.chown(fresh.home, "nobody")
    owner.up("--listen", "127.0.0.1:0")
    owner.run("invite", "user", "--account", "nobody")
    owner.run("invite", "user", "maria")
    assert "can use no other account" in owner.refusal("invite", "user", "--account", "daemon")


def test_certificates_renew_themselves_even_after_they_have_expired(fresh_grid):
    grid = fresh_grid.up(site='certificate_life = "1s"')
    laptop, running, switched_off = grid.user("maria"), grid.node("n2"), grid.node("n3")
    switched_off.run("down")
    first = shutil.copy(running.home / "node.pem", running.work)
    await_expiry(grid, laptop.home / "login.pem")
    await_expiry(grid, switched_off.home / "node.pem")

    at_once = [laptop.start("jobs") for _ in range(4)]
    assert [it.wait() for it in at_once] == [0] * 4
    switched_off.spawn(switched_off.programs / "sheafd", "agent")
    grid.await_node("n3", "idle")

    # Each renewal makes a new key, so an old copy is soon worthless, even for renewing.
    until(lambda: "no longer knows" in grid.api(first, "POST", "/v1/renew")[1]["error"]["message"])
    assert "node n2 has left" not in (grid.site.home / "site.log").read_text()


@pytest.mark.unsanitized("libfaketime crashes in a sanitizer's allocator")
@pytest.mark.parametrize("offset", ["-400d", "+400d"])
def test_a_laptops_clock_does_not_matter(fresh_grid, offset):
    [library] = glob.glob("/usr/lib/*/faketime/libfaketime.so.1") or pytest.skip(
        "needs libfaketime"
    )
    grid = fresh_grid.up(site='certificate_life = "1s"')
    laptop = grid.user("maria")
    skew = {"LD_PRELOAD": library, "FAKETIME": offset}
    await_expiry(grid, laptop.home / "login.pem")
    laptop.run("jobs", env=skew)
    grid.machine().run("join", grid.token("user"), env=skew)


@needs_root
def test_renewal_rechecks_the_account(fresh_grid):
    site = fresh_grid.site
    # The site alone sees this copy of the accounts.
    accounts = site.root / "passwd"
    before = Path("/etc/passwd").read_text()
    accounts.write_text(before + "ana:x:54321:54321::/home/ana:/bin/sh\n")
    config = site.write("site.toml", 'certificate_life = "1s"\nlisten = "127.0.0.1:0"\n')
    script = f"mount --bind {accounts} /etc/passwd && sheaf up --no-agent --config {config}"
    if site.spawn("unshare", "--mount", "sh", "-c", script).wait() != 0:
        pytest.skip("this machine does not let root make a mount namespace")
    laptop = fresh_grid.user(account="ana")
    laptop.run("jobs")
    accounts.write_text(before + "bo:x:54321:54321::/home/bo:/bin/sh\n")
    await_expiry(fresh_grid, laptop.home / "login.pem")
    assert laptop.refusal("jobs").startswith("the account ana has expired or is gone")


@pytest.fixture
def sshd(grid):
    """A folder whose `ssh` knows the host `gateway`, a real sshd on loopback."""
    if not SSHD.exists():
        pytest.skip("needs sshd: scripts/install-packages.sh sshd")
    folder = grid.site.root / "ssh"
    folder.mkdir()
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "server").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/user.pub\nUsePAM yes\nLogLevel VERBOSE\n"
    )
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "client").write_text(
        f"Host gateway\nHostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/user\n"
        f"UserKnownHostsFile {folder}/known\nBatchMode yes\n"
    )
    (folder / "ssh").write_text(f'#!/bin/sh\nexec /usr/bin/ssh -F {folder}/client "$@"\n')
    (folder / "ssh").chmod(0o755)
    command = f"exec {SSHD} -D -f {folder}/server -E {folder}/log"
    # As root it insists on a folder in /run, which it gets in a namespace of its own.
    private = ["unshare", "--mount"] if os.geteuid() == 0 else []
    if private:
        command = f"mount -t tmpfs sheaf-e2e /run && mkdir /run/sshd && {command}"
    with subprocess.Popen([*private, "sh", "-c", command]) as server:
        try:
            log = folder / "log"
            until(lambda: server.poll() or (log.exists() and "listening" in log.read_text()))
            assert server.poll() is None
            yield folder
        finally:
            server.terminate()


def test_ssh_carries_a_user_and_a_node(grid, sshd):
    laptop, machine = grid.machine(), grid.machine()
    for it in (laptop, machine):
        it.env["PATH"] = f"{sshd}:{it.env['PATH']}"
    laptop.run("join", grid.token("user"), "--ssh", f"{ME}@gateway")
    assert [node["name"] for node in laptop.json("nodes")] == ["n1"]
    # One for the join, and one for both of that command's requests.
    assert (sshd / "log").read_text().count("Accepted publickey") == 2
    assert laptop.processes() == []

    machine.run("join", grid.token("node", "n2"), "--ssh", "gateway")
    assert grid.nodes()["n2"]["state"] == "idle"
    machine.run("down")
    until(lambda: machine.processes() == [])


@pytest.mark.parametrize("host", ["-oProxyCommand=true", "me@-x", "a b", "$(id)", "%h", ""])
def test_a_host_is_never_an_option_or_shell_text(grid, host):
    refusal = grid.machine().refusal("join", grid.token("user"), f"--ssh={host}", status=2)
    assert "is not [USER@]HOST" in refusal
