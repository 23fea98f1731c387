"""Job directories that hold steps, from the file to the results."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ending, until

EXAMPLE = Path(__file__).parents[2] / "examples/workflow"


def workflow(site, order, **steps):
    """Each step is shell text, or that and more lines of its job.toml."""
    site.write("flow/job.toml", order)
    for name, step in steps.items():
        text, *more = [step] if isinstance(step, str) else step
        site.write(f"flow/{name}/job.toml", "\n".join([f"wrap = {json.dumps(text)}", *more]))
    return "flow"


def steps_of(site, job):
    return {it["step"]: it for it in site.show(job)["step_list"]}


def states(site, job):
    return {name: it["state"] for name, it in steps_of(site, job).items()}


def drawn_directly(folder):
    def run(step, *command, **env):
        (folder / step / "output").mkdir(exist_ok=True)
        subprocess.run(["sh", *command], cwd=folder / step, env=env, check=True)

    run("split", "split.sh", "240", "160", "1")
    shutil.copytree(folder / "split/output", folder / "render/input/split")
    run("render", "render.sh", SHEAF_TASK_ID="1")
    parts = ("split/output/header", "render/output/rows")
    return "".join((folder / part).read_text() for part in parts)


def test_a_picture_is_made_at_two_sites_through_a_failure_and_a_rerun(sites, tmp_path):
    home, host = sites.pair(cpus=2)
    folder = shutil.copytree(EXAMPLE, home.work / "picture")
    mended = sites.gates.folder / "mended"
    text = f"[ $SHEAF_TASK_ID != 3 -o -e {mended} ] && sh render.sh"
    lines = f'wrap = "{text}"\narray = "1-4"\nsoftware = "gates"\nsite = "host"\n'
    (folder / "render/job.toml").write_text(lines)
    for step in ("split", "assemble"):
        with (folder / step / "job.toml").open("a") as file:
            file.write('site = "home"\n')

    job = home.submit("picture")
    assert ending(home.finish(job)) == ("failed", "step_failed", None)
    assert states(home, job) == {"split": "completed", "render": "failed", "assemble": "cancelled"}
    shown = home.out("show", job)
    assert "step render failed; 1 of 3 steps completed" in shown
    assert "[#######   ] 3/4" in shown

    mended.touch()
    home.crash("site")
    home.run("up")
    home.run("requeue", job)
    home.run("wait", job)
    steps = steps_of(home, job).values()
    assert [(it["site"], it["attempts"]) for it in steps] == [("home", 1), ("host", 5), ("home", 1)]
    picture = home.read("picture/assemble/output/picture.pgm")
    assert picture == drawn_directly(shutil.copytree(EXAMPLE, tmp_path / "direct"))
    assert len(host.ids("--all")) == 5
    assert "--all reruns completed steps" in home.refusal("requeue", job)


def test_the_broker_counts_what_a_step_is_given(sites):
    home, _ = sites.pair()
    order = "[steps.make]\n[steps.use]\ninputs = 'make'"
    make = "head -c 5M /dev/urandom > output/big"
    job = home.submit(workflow(home, order, make=make, use="wc -c < input/make/big"))
    assert home.output(job) == f"{5 << 20}\n"
    assert steps_of(home, job)["use"]["request"]["inputs_mib"] >= 5


def test_steps_run_in_their_order_whatever_the_files(site):
    order = "[steps.last]\ninputs = ['left', 'right']\n[steps.left]\nafter = 'first'\n"
    order += "[steps.right]\ninputs = 'first'\n[steps.first]\n"
    flow = workflow(
        site,
        order.replace("\n", "\r\n"),
        first="echo 1 > output/n",
        left="ls input 2>/dev/null; true",
        right="cat input/first/n input/first/n > output/n",
        last="find input | sort; cat input/right/n",
    )
    site.write("flow/last/input/right/stale", "from a run of this step alone")
    job = site.submit("-J", "diamond", flow)
    assert site.output(job) == "input\ninput/left\ninput/right\ninput/right/n\n1\n1\n"
    assert list(steps_of(site, job)) == ["first", "left", "right", "last"]
    assert [(it["name"], it["workflow"]) for it in site.json("jobs", "--all")][:2] == [
        ("diamond", None),
        ("first", job),
    ]
    site.run("fetch", job, "copy")
    assert site.read("copy/right/output/n") == "1\n1\n"


def test_a_rerun_of_all_passes_on_the_new_output(site):
    order = "[steps.a]\n[steps.b]\ninputs = 'a'"
    a = "touch output/$SHEAF_ATTEMPT"
    job = site.submit(workflow(site, order, a=a, b="ls input/a > output/seen"))
    site.run("wait", job)
    site.run("requeue", job, "--all")
    site.run("wait", job)
    assert site.read("flow/b/output/seen") == "2\n"


def test_one_id_holds_releases_and_cancels_all_of_it(site):
    order = "[steps.a]\n[steps.b]\nafter = 'a'"
    job = site.submit("--hold", workflow(site, order, a="sleep 600", b="true"))
    assert (site.state(job), states(site, job)) == ("held", {"a": "held", "b": "held"})
    follower = site.shell("true", "-d", f"afterany:{job}")
    site.run("release", job)
    until(lambda: states(site, job) == {"a": "running", "b": "pending"})
    assert (site.state(job), site.state(follower)) == ("running", "pending")
    assert "update one of the steps" in site.refusal("update", job, "--time", "5")

    site.crash("site")
    site.run("up")
    site.run("cancel", job)
    assert ending(site.finish(job)) == ("cancelled", "cancelled", None)
    assert states(site, job) == {"a": "cancelled", "b": "cancelled"}
    site.run("wait", follower)


def test_rerunning_one_step_reopens_its_workflow(site):
    job = site.submit(workflow(site, "[steps.a]", a="test $SHEAF_ATTEMPT = 2"))
    assert site.finish(job)["state"] == "failed"
    site.run("requeue", steps_of(site, job)["a"]["id"])
    site.run("wait", job)


def test_files_stay_while_a_later_step_needs_them(site):
    order = "[steps.a]\n[steps.b]\ninputs = 'a'"
    flow = workflow(site, order, a="echo kept > output/x", b=("cat input/a/x", "hold = true"))
    site.write("flow/c/job.toml", 'wrap = "true"\nhold = true')
    site.write("flow/job.toml", order + "\nafter = 'c'\n[steps.c]")
    job = site.submit(flow)
    until(lambda: states(site, job)["a"] == "completed")
    site.run("files", "--clear")
    site.run("release", job)
    assert site.output(job) == "kept\n"


@pytest.mark.parametrize(
    ("order", "message"),
    [
        ("[steps.a]\nafter = 'b'\n[steps.b]\ninputs = 'a'", "each other: a needs b needs a"),
        ("[steps.a]\nafter = 'a'", "each other: a needs a"),
        ("[steps.a]\nafter = 'zz'", "step 'a' comes after 'zz', but there is no such step"),
        ("[steps.a]\ninputs = 'b'", "step 'a' takes its input from 'b', but there is no such"),
        ("[steps.a]\n[steps.gone]", "step 'gone' has no gone/job.toml"),
        ("[steps.a]\n[steps.lacking]", "'nowhere.dat'"),
        ("[steps.a]\n[steps.huge]", "step 'huge': the job could never run"),
        ("[steps.a]\n[steps.nested]", "this is a workflow"),
        ("[steps.a]\ninput = 'b'", "job.toml:1: step 'a': unknown key 'input'"),
        ("[steps.'../a']", "cannot be a step's name"),
        ("steps = ['a']", "a table for each"),
        ("time = '1h'\n[steps.a]", "job.toml:1: a workflow has no key 'time'"),
        ("[steps]", "has no steps"),
    ],
)
def test_a_faulty_workflow_is_refused_whole(site, order, message):
    lacking, huge = ("true", "stage-in = 'nowhere.dat'"), ("true", "cpus-per-task = 99")
    flow = workflow(site, order, a="true", b="true", lacking=lacking, huge=huge)
    site.write("flow/nested/job.toml", "[steps.inner]")
    assert message in site.refusal("submit", flow)
    assert site.ids("--all") == []


def test_a_dry_run_shows_the_steps_and_queues_nothing(site):
    flow = workflow(site, "[steps.a]\n[steps.b]\nafter = 'a'", a="true", b="true")
    assert "`- b" in site.out("submit", "--dry-run", flow)
    assert site.ids("--all") == []


CHAIN = "[steps.a]\n[steps.b]\ninputs = 'a'\n[steps.c]\ninputs = 'b'"
PASS_ON = {"b": "cp input/a/x output", "c": "cat input/b/x"}


def test_a_waiting_step_waits_again_for_one_that_is_rerun(site):
    steps = PASS_ON | {"b": (PASS_ON["b"], "hold = true")}
    job = site.submit(workflow(site, CHAIN, a="echo $SHEAF_ATTEMPT > output/x", **steps))
    b = steps_of(site, job)["b"]["id"]
    until(lambda: "inherited" in [it["kind"] for it in site.show(b)["events"]])
    site.run("requeue", job, "--all")
    site.run("release", job)
    assert site.output(job) == "2\n"


def test_rerunning_the_failed_step_revives_those_that_need_it(site):
    a = "echo $SHEAF_ATTEMPT > output/x; test $SHEAF_ATTEMPT != 1"
    job = site.submit(workflow(site, CHAIN, a=a, **PASS_ON))
    site.finish(job)
    first = steps_of(site, job)["a"]["id"]
    site.run("requeue", first)
    assert site.output(job) == "2\n"
    assert "step 'b' has had the earlier results" in site.run("requeue", first).stderr


def test_a_rerun_while_a_cancelled_step_is_stopping(fresh):
    site = fresh.up(node='kill_grace = "3s"')
    a = "echo $SHEAF_ATTEMPT | tee output/x; [ $SHEAF_ATTEMPT = 2 ] || sleep 600"
    job = site.submit(workflow(site, CHAIN, a=f"trap '' TERM; {a}", **PASS_ON))
    until(lambda: site.out("logs", job) == "1\n")
    site.run("cancel", job)
    site.run("requeue", job)
    assert site.output(job).endswith("2\n2\n")


def test_a_rerun_is_refused_whole(site):
    steps = PASS_ON | {"b": ("false", "no-requeue = true")}
    job = site.submit(workflow(site, CHAIN, a="true", **steps))
    site.finish(job)
    assert "step 'b' was submitted with --no-requeue" in site.refusal("requeue", job, "--all")
    assert [it["attempts"] for it in steps_of(site, job).values()] == [1, 1, 0]
    assert "it has failed" in site.refusal("signal", job)
