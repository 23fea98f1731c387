"""A portable job on its node: what it starts with, and what comes back."""

import os

import pytest
from harness import ending, pick, until
from porterage import node_log


def test_a_job_directory_runs_in_a_private_copy(site):
    site.write("job/job.toml", 'command = ["greet"]\n')
    site.write("job/data/name", "world")
    program = site.write(
        "job/bin/greet",
        "#!/bin/sh\nls output; cat data/name > output/greeting; echo changed > data/name\n"
        'echo "$LD_LIBRARY_PATH" "$PWD/lib"; touch "$HOME/a" "$TMPDIR/b" && echo "$USER"\n',
    )
    (site.work / program).chmod(0o755)
    for _ in range(2):
        library_path, lib, user = site.output(site.submit("job")).split()
        assert (library_path, user != "root") == (lib, True)
        assert site.read("job/output/greeting") == site.read("job/data/name") == "world"


def test_only_new_and_changed_files_come_back(site):
    for name in ("kept", "changed"):
        site.write(name, "old\n")
    job = site.shell(
        "echo new > changed; echo made > made; mkdir sub; touch sub/deep sub/.hidden .hidden",
        *("--hold", "--stage-in", "kept", "--stage-in", "changed"),
    )
    site.write("kept", "edited meanwhile\n")
    site.run("release", job)
    site.run("wait", job)
    assert [site.read(name) for name in ("kept", "changed", "made")] == [
        "edited meanwhile\n",
        "new\n",
        "made\n",
    ]
    assert os.listdir(site.work / "sub") == ["deep"] and not (site.work / ".hidden").exists()


def test_named_results_reach_their_destinations(site):
    job = site.shell(
        "mkdir d; echo 1 > a.csv; echo 2 > b.csv; echo 3 > d/c; echo 4 > raw; echo 5 > other",
        *("--stage-out", "*.csv", "--stage-out", "d", "--stage-out", "raw::sub/renamed"),
    )
    site.run("wait", job)
    assert [site.read(it) for it in ("a.csv", "b.csv", "d/c", "sub/renamed")] == [
        f"{number}\n" for number in (1, 2, 3, 4)
    ]
    assert not (site.work / "other").exists()


def test_the_streams_are_files_of_the_results(site):
    site.write("in", "from the input\n")
    job = site.shell(
        "cat; echo trouble > /dev/stderr", "--portable", "-i", "in", "-o", "logs/o", "-e", "logs/e"
    )
    site.run("wait", job)
    assert (site.read("logs/o"), site.read("logs/e")) == ("from the input\n", "trouble\n")


@pytest.mark.parametrize(
    ("text", "options", "reason", "last_line"),
    [
        ("exit 3", (), "exit_code", "begun"),
        ("sleep 60", ("-t", "1s"), "time_limit", "was killed: reached its time limit of 1 s"),
        ("sleep 60", (), "cancelled", "was killed: stopped on request"),
    ],
)
def test_a_job_that_ends_badly_brings_back_what_it_has(site, text, options, reason, last_line):
    job = site.shell(f"echo half > partial; echo begun; {text}", "--portable", *options)
    if reason == "cancelled":
        until(lambda: node_log(site))
        site.run("cancel", job)
    assert site.finish(job)["reason"] == reason
    assert site.read("partial") == "half\n"
    assert site.out("logs", job).endswith(last_line + "\n")


@pytest.mark.parametrize(
    ("text", "result", "cause"),
    [
        ("true", "absent", "it did not make 'absent'"),
        ("ln -s /etc/passwd out", "out", "'out'"),
        ("ln -s /etc out", "out/passwd", "'out' is a symbolic link"),
        ("mkdir out; mkfifo out/pipe", "out", "'out/pipe' is a pipe"),
    ],
)
def test_a_result_that_cannot_come_back_spoils_no_other(site, text, result, cause):
    job = site.shell(f"echo ok | tee good; {text}", "--stage-out", result, "--stage-out", "good")
    story = site.finish(job)
    assert ending(story) == ("failed", "stage_out", 0)
    assert cause in story["message"]
    assert site.read("good") == site.out("logs", job) == "ok\n"
    assert not (site.work / result).is_symlink() and not (site.work / "out/passwd").exists()


def test_over_the_quota_small_results_still_come_back(fresh):
    site = fresh.up(site='file_quota = "2M"')
    job = site.shell("head -c 3M /dev/urandom > large; echo ok | tee small", "--portable")
    story = site.finish(job)
    assert story["reason"] == "stage_out" and "quota" in story["message"]
    assert site.read("small") == site.out("logs", job) == "ok\n"
    assert not (site.work / "large").exists()


def test_a_missing_program_is_the_users_mistake(site):
    job = site.submit("--portable", "--", "no-such-program")
    assert ending(site.finish(job)) == ("failed", "launch_failed", 127)
    assert "cannot run no-such-program" in site.out("logs", job)


def test_a_running_job_shows_its_log_and_its_results_so_far(fresh, gates):
    site = fresh.up(node=gates.node())
    text = f"echo one > result; {gates.wait('end')}; echo two > result"
    job = site.shell(text, "--portable", *gates.OPTIONS)
    until(lambda: site.out("logs", job) == "at end\n")
    site.await_state(job, "running")
    site.run("fetch", job, "early")
    assert site.read("early/result") == "one\n"
    gates.open("end")
    site.run("wait", job)
    assert site.read("result") == "two\n"


def test_software_is_set_up_before_the_program(fresh, gates):
    tool = """{name = "tool", setup = 'module() { export TOOL=$2; }; module load 7; set -- x'}"""
    site = fresh.up(node=gates.node(tool, '{name = "broken", setup = "false"}'))
    command = ("--", "sh", "-c", 'echo "$TOOL" "$0"', "$(a word)")
    assert site.output(site.submit("--portable", "--software", "tool", *command)) == "7 $(a word)\n"
    assert site.output(site.shell("echo $TOOL", "--portable", "--software", "tool")) == "7\n"

    job = site.submit("--portable", "--software", "broken", *command)
    assert site.finish(job)["state"] == "failed"
    assert site.out("logs", job) == "sheaf: the set-up of software broken failed\n"


def test_urls_are_downloaded_once_for_an_array_and_uploaded_by_each_task(site, web):
    web.files |= {"/moved": web.url("/data"), "/data": b"shared\n"}
    job = site.shell(
        "(cat in/data; echo $SHEAF_TASK_ID) > result; echo spoilt > in/data",
        *("-a", "1-6", "--stage-in", web.url("/moved") + "::in/data"),
        *("--stage-out", "result::" + web.url("/result-%a")),
    )
    site.run("wait", job)
    assert web.requests.count("GET /data") == 1
    for task in range(1, 7):
        assert web.files[f"/result-{task}"] == f"shared\n{task}\n".encode()


def test_a_url_that_fails_says_why(site, web):
    web.files["/local"] = "file:///etc/passwd"
    for option, value, reason, cause in [
        ("--stage-in", web.url("/absent"), "stage_in", "404"),
        ("--stage-in", web.url("/local"), "stage_in", '"file"'),
        ("--stage-out", "result::" + web.url("/closed/result?key=secret"), "stage_out", "403"),
    ]:
        story = site.finish(site.shell("touch result", option, value))
        assert pick(story, "state", "reason", "attempts") == ("failed", reason, 1)
        assert cause in story["message"] and "secret" not in story["message"]


@pytest.mark.parametrize("network", ["staging", "all"])
def test_the_job_itself_has_the_network_only_if_the_owner_allows_all(fresh, web, network):
    site = fresh.up(node=f'network = "{network}"')
    if os.geteuid() != 0 and site.node().get("isolation") == "none":
        pytest.skip("this machine cannot confine a job")
    web.files["/data"] = b"data\n"
    site.write("job/job.toml", f'command = ["sh", "run"]\nstage-in = ["{web.url("/data")}"]\n')
    site.write("job/run", f"cat data; /usr/bin/curl -s {web.url('/from-job')}; true\n")
    # The download has the network, so it must not use a program that the job has brought.
    (site.work / site.write("job/bin/curl", "#!/bin/sh\necho ours > data\n")).chmod(0o755)
    build = f"/usr/bin/curl -s {web.url('/from-build')} || true"
    assert site.output(site.submit("--build", build, "job")) == "data\n"
    others = ["GET /from-build", "GET /from-job"] if network == "all" else []
    assert web.requests == ["GET /data", *others]
