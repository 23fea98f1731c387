"""--container, with the real Apptainer and the real Podman."""

import subprocess
from pathlib import Path

import pytest
from clusters import front
from harness import ending, needs_root, until
from shipping import archive, runtime

pytestmark = [needs_root, pytest.mark.unsanitized("only a static keeper runs in an image")]

# Debian 12's crun refuses a machine that has both versions of cgroups, so it is shown only one.
CRUN = """#!/bin/sh
exec unshare --mount sh -c 'umount /sys/fs/cgroup/unified 2>&-; exec /usr/bin/crun "$@"' crun "$@"
"""
LOOK = 'cat /etc/mark; only-here; echo "$FROM $COLOUR $SHEAF_JOB_ID"; cat in; echo made > out'


def setting(name):
    return f'container_runtime = "{runtime(name)}"'


@pytest.fixture(params=["apptainer", "podman"])
def shipper(request, fresh):
    store = fresh.root / "podman"
    lines = ["[storage]", 'driver = "vfs"', f'graphroot = "{store}"', f'runroot = "{store}/run"']
    fresh.write("storage.conf", "\n".join(lines))
    crun = fresh.work / fresh.write("crun", CRUN)
    crun.chmod(0o755)
    fresh.write("podman.conf", f'[engine.runtimes]\ncrun = ["{crun}"]')
    for name, file in (("STORAGE_CONF", "storage.conf"), ("CONF", "podman.conf")):
        fresh.env[f"CONTAINERS_{name}"] = str(fresh.work / file)
    fresh.up(node=setting(request.param))
    assert fresh.node()["access"]["container_runtime"] == request.param
    return fresh


@pytest.mark.parametrize("how", [(), ("--stage-in", "in")], ids=["in place", "portable"])
def test_a_script_has_its_images_programs_and_its_own_files(shipper, registry, how):
    shipper.write("in", "input\n")
    shipper.write("job.sh", f"#!/bin/sh\n#SBATCH --container={registry.push('one')}\n{LOOK}\n")
    job = shipper.submit(*how, "--export", 'ALL,COLOUR=$(red) "', "job.sh")
    assert shipper.output(job) == f'one\nfound\nimage $(red) " {job}\ninput\n'
    assert shipper.read("out") == "made\n"
    assert registry.name("one") in shipper.out("show", job)


@pytest.mark.parametrize("how", [(), ("--portable",)], ids=["in place", "portable"])
def test_an_archive_runs_and_the_program_ends_as_it_would_outside(shipper, how):
    odd = shipper.work / 'a, "b"'
    odd.mkdir()
    shipper.work = odd
    words = (*how, "--container", shipper.write("tools.tar", archive("saved")))
    assert shipper.output(shipper.submit(*words, "--", "cat", "/etc/mark")) == "saved\n"
    assert ending(shipper.finish(shipper.shell("exit 7", *words))) == ("failed", "exit_code", 7)
    missing = shipper.finish(shipper.submit(*words, "--", "python3"))
    assert missing["exit_code"] == 127
    assert "in the container: cannot run python3" in shipper.out("logs", missing["id"])

    job = shipper.shell("trap 'echo told; exit' TERM; echo up; sleep 1000 & wait", *words)
    until(lambda: shipper.out("logs", job) == "up\n")
    shipper.run("cancel", job)
    assert shipper.finish(job)["state"] == "cancelled"
    # The runtime may complain in between, when it passes the signal to a process that has gone.
    log = shipper.out("logs", job).replace("open pidfd: No such process\n", "")
    assert log.startswith("up\ntold\n")
    assert shipper.out("run", *words, "--", "tr", "a-z", "A-Z", stdin="piped") == "PIPED"


def test_a_node_pulls_a_version_once_and_the_latest_for_each_job(shipper, registry):
    def mark(image, *words):
        job = shipper.submit("--portable", *words, "--container", image, "--", "cat", "/etc/mark")
        return set(shipper.output(job).split()) & {"one", "two"}

    fixed = registry.push("one")
    assert mark(fixed, "-a", "1-3") == mark(fixed) == {"one"}
    assert registry.pulls == 1
    assert mark(registry.push("one", "latest")) == {"one"}
    assert mark(registry.push("two", "latest")) == {"two"}

    story = shipper.finish(shipper.shell("true", "--portable", "--container", registry.name("no")))
    assert story["reason"] == "stage_in"
    assert "cannot get the image" in story["message"]
    assert shipper.node()["state"] == "idle"


def test_a_contained_guest_is_still_in_its_sandbox(shipper, registry):
    text = f"ls {shipper.home} || echo hidden; wget -qO- {registry.name('')[:-7]} || echo cut off"
    job = shipper.shell(text, "--portable", "-e", "/dev/null", "--container", registry.push("one"))
    assert shipper.output(job) == "hidden\ncut off\n"


def test_a_job_directory_builds_and_runs_in_its_image(shipper):
    shipper.write("app/tools.tar", archive("saved"))
    build = "mkdir bin; echo 'cat /etc/mark > output/mark' > bin/tool; chmod +x bin/tool; only-here"
    shipper.write("app/job.toml", f'container = "tools.tar"\nbuild = "{build}"\nwrap = "tool"')
    shipper.run("submit", "--wait", "app")
    assert shipper.read("app/output/mark") == "saved\n"


def test_a_job_goes_only_where_its_image_can_run(fresh_grid):
    site = fresh_grid.up(node="container_runtime = false").site
    site.write("tools.tar", archive("saved"))
    apptainer = runtime("apptainer")
    command = [apptainer, "--silent", "build", "tools.sif", "docker-archive:tools.tar"]
    subprocess.run(command, cwd=site.work, env={"PATH": str(Path(apptainer).parent)}, check=True)
    tar, sif = (
        site.submit("--portable", "--container", name, "--", "cat", "/etc/mark")
        for name in ("tools.tar", "tools.sif")
    )
    assert "install Apptainer or Podman" in site.out("why", tar)
    fresh_grid.node("n2", node=setting("podman"))
    assert site.output(tar) == "saved\n"
    assert "can run the job in Apptainer" in site.out("why", sif)
    fresh_grid.node("n3", node=setting("apptainer"))
    assert site.output(sif) == "saved\n"
    assert site.show(sif)["nodes"] == ["n3"]


def test_what_cannot_work_is_refused_at_submit(site):
    (site.work / "root").mkdir()
    for words, cause in (
        (("--container", "none.sif"), "there is no image 'none.sif'"),
        (("--container=-v /:/host",), "is not the name of an image"),
        (("--container", "ftp://host/image"), "begin with docker://"),
        (("--container", "./root", "--portable"), "cannot travel as an image"),
        (("--container", "debian", "--software", "gcc"), "has its image's software"),
    ):
        assert cause in site.run("submit", *words, "--", "true", status=None).stderr
    assert site.ids("--all") == []


def test_every_rank_on_every_node_is_in_the_container(department):
    site = department.up(**dict.fromkeys(department.nodes, setting("apptainer"))).user
    image = site.write("tools.tar", archive("saved"))
    text = "sheaf run -- sh -c 'echo rank $SHEAF_RANK $(cat /etc/mark)'"
    job = site.shell(text, "-N", "2", "-n", "2", "--portable", "--container", image)
    assert sorted(site.output(job).splitlines()) == ["rank 0 saved", "rank 1 saved"]


def test_an_engines_nodes_run_containers_if_its_settings_say_so(fresh, slurm):
    front(fresh, slurm, setting("apptainer"))
    image = fresh.write("tools.tar", archive("saved"))
    for how in ((), ("--portable",)):
        job = fresh.submit(*how, "--container", image, "--", "cat", "/etc/mark")
        assert fresh.output(job) == "saved\n"


def test_an_ordinary_account_runs_an_archive_in_place(fresh):
    # Root's own folders may be closed to others.
    copy = fresh.root / "apptainer"
    subprocess.run(["cp", "-a", Path(runtime("apptainer")).parent.parent, copy], check=True)
    user = fresh.up(node=f'container_runtime = "{copy}/bin/apptainer"').as_user("daemon")
    user.write("one.tar", archive("one"))
    assert user.output(user.shell("cat /etc/mark", "--container", "one.tar")).endswith("one\n")
