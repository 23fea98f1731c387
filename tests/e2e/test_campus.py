"""A site and three agents on machines that share no files, with a real renderer and real faults."""

import contextlib
import shutil
import subprocess
from pathlib import Path

import pytest
from campus import Campus
from harness import counts, needs_root, until

EXAMPLE = Path(__file__).parents[2] / "examples/povray"
PICTURE_BYTES = 640 * 480 * 3

# The second half of the array waits, so that the faults find each node at work.
NODE = """
[[node.software]]
name = "povray"
mounts = ["{folder}"]
setup = 'until [ $SHEAF_TASK_ID -le 6 ] || [ -e {folder}/gate ]; do sleep 0.05; done'
"""

pytestmark = needs_root


@pytest.fixture
def campus(root, programs):
    with contextlib.ExitStack() as cleanup:
        yield Campus(root, programs, ["office", "steady", "killed", "severed"], cleanup)


def node_states(site):
    return {node["name"]: node["state"] for node in site.json("nodes")}


def rendered_whole(folder):
    scene = shutil.copy(EXAMPLE / "scene.pov", folder)
    command = ["povray", scene, "-D", "+FP", "+W640", "+H480", "+Owhole.ppm"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return (folder / "whole.ppm").read_bytes()[-PICTURE_BYTES:]


@pytest.mark.skipif(not shutil.which("povray"), reason="needs POV-Ray")
def test_a_sweep_renders_although_one_agent_is_killed_and_one_cut_off(campus):
    site, steady, killed, severed = campus.machines
    agents = (steady, killed, severed)
    timing = 'node_silence = "3s"\nnode_timeout = "1s"'
    site.up("--no-agent", "--listen", f"{site.address}:7100", site=timing)
    token = site.out("invite", "node", "--uses", "3").strip()
    for agent in agents:
        config = agent.write("node.toml", NODE.format(folder=agent.work))
        agent.run("join", token, "--cpus", "1", "--config", config)
        assert agent.must("ls", "-A", site.root) == ""
        assert agent.must("ss", "--listening", "--tcp", "--no-header") == ""

    render = shutil.copytree(EXAMPLE, site.work / "render", ignore=shutil.ignore_patterns("output"))
    job = site.submit("render")
    until(lambda: counts(site.show(job)) == {"completed": 6, "running": 3, "pending": 3})
    tasks = [site.show(f"{job}_{task}") for task in range(1, 10)]
    assert {task["nodes"][0] for task in tasks[:6]} == {agent.name for agent in agents}
    stranded = [task["id"] for task in tasks[6:] if task["nodes"] != ["steady"]]

    killed.crash("agent")
    campus.cut_off(severed)
    for agent in agents:
        agent.open_gate()
    # The killed agent's job outlives it, and may finish. Nobody is left to say so.
    site.run("wait", job)
    assert node_states(site) == {"steady": "idle", "killed": "down", "severed": "down"}

    killed.run("up")
    campus.plug_in(severed)
    until(lambda: set(node_states(site).values()) == {"idle"})
    until(lambda: not killed.keepers() and not severed.keepers())
    assert len(stranded) == 2
    for task in stranded:
        lost, rerun = site.show(task)["attempt_list"]
        assert (lost["reason"], rerun["reason"], rerun["nodes"]) == ("lost", None, ["steady"])

    site.must("render/assemble.sh")
    picture = (render / "output/picture.ppm").read_bytes()
    assert picture == b"P6\n640 480\n255\n" + rendered_whole(site.work)
    assert len(set(picture)) > 100
