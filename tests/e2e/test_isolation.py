"""What a guest's job can see and touch on a node, and whose jobs a node takes."""

import os
from pathlib import Path

import pytest
from harness import needs_root, until
from porterage import node_log

pytestmark = needs_root

FIRST_GUEST_UID = 1_900_000_000


def test_a_guest_has_a_uid_and_namespaces_of_its_own(grid):
    laptop = grid.user("maria")
    kinds = ("mnt", "pid", "ipc", "net")
    text = "id -u; pwd; ls -A /tmp /home /root 2>&- | wc -w; ls /proc | grep -c '^[0-9]'"
    job = laptop.shell(f"{text}; cd /proc/self/ns; readlink {' '.join(kinds)}")
    uid, directory, names, processes, *namespaces = laptop.output(job).split()
    assert int(uid) >= FIRST_GUEST_UID and directory == "/job"
    assert int(names) <= 3 and int(processes) <= 5
    assert len(namespaces) == 4
    assert not set(namespaces) & {os.readlink(f"/proc/self/ns/{kind}") for kind in kinds}
    assert f"uid {uid} is given to job {job} of maria" in (grid.site.home / "agent.log").read_text()


@pytest.mark.parametrize(
    ("agent", "isolation"),
    [
        ("root", "own_uid"),
        ("root", "landlock"),
        ("nobody", "user_namespaces"),
        ("nobody", "landlock"),
    ],
)
def test_two_jobs_of_one_user_cannot_read_each_other(fresh, gates, agent, isolation):
    site = fresh.as_user(agent)
    fresh.home.mkdir(0o711)
    os.chown(fresh.home, site.account["user"], site.account["group"])
    site.up(node=gates.node() + f'isolation = "{isolation}"')
    if site.node()["access"]["isolation"] != isolation:
        pytest.skip(f"this kernel has no {isolation}")
    secret = site.work / site.write("secret", "at home\n")
    text = f"echo private > mine; chmod a+rwx . mine; id -u; {gates.wait('end')}"
    first = site.shell(text, "--portable", *gates.OPTIONS)
    until(lambda: "at end" in node_log(site))
    [theirs] = site.home.glob("scratch/**/mine")
    paths = [theirs, secret, site.home / "site/agent.key", Path("/job/mine")]
    second = site.shell(f"id -u; cat {' '.join(map(str, paths))} 2>&-; true", "--portable")
    [second_uid] = site.output(second).split()
    gates.open("end")
    assert (site.output(first).split()[0] != second_uid) == (agent == "root")


def test_a_node_that_cannot_isolate_runs_only_whom_its_owner_allows(fresh_grid):
    grid = fresh_grid.up("--no-agent")
    owner, stranger = grid.user("ana"), grid.user("maria")
    grid.node("desk", invite=("--owner", "ana"), node='isolation = "none"')
    waiting = stranger.shell("true")
    owner.run("wait", owner.shell("true"))
    assert stranger.state(waiting) == "pending"
    assert "isolates portable jobs" in stranger.out("why", waiting)

    grid.node("open", node='isolation = "none"\nunconfined = true')
    assert stranger.finish(waiting)["nodes"] == ["open"]
