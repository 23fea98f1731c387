"""How results reach their user: by themselves, by `fetch`, and as logs from anywhere."""

import os
import random
import shutil

import pytest
from harness import GATE, ME, ending, needs_root, until
from porterage import node_log

MIB = 1 << 20


@pytest.fixture
def laptop(fresh_grid, gates):
    """A guest of a site whose node has gates."""
    return fresh_grid.up(node=gates.node()).user("maria")


def test_a_guests_results_wait_until_they_are_fetched(laptop):
    laptop.write("in", "sent\n")
    job = laptop.shell("mkdir d; cat in > d/out; echo said", "--stage-in", "in", "-o", "log")
    assert laptop.finish(job)["attempt_list"][0]["results"] == "site"
    assert f"sheaf fetch {job}" in laptop.out("show", job)
    assert sorted(os.listdir(laptop.work)) == ["in"]
    assert laptop.out("logs", job) == "said\n"

    first = {"directory": str(laptop.work), "files": 2, "size_bytes": 10, "unchanged": 0}
    assert laptop.json("fetch", job) == first
    assert (laptop.read("d/out"), laptop.read("log")) == ("sent\n", "said\n")
    laptop.write("log", "edit\n")
    assert laptop.json("fetch", job) == first | {"files": 1, "size_bytes": 5, "unchanged": 1}
    assert laptop.read("log") == "said\n"


def test_waiting_fetches_even_a_failed_jobs_results(laptop):
    laptop.run("submit", "--wait", "--wrap", "echo half > out; exit 3", status=1)
    assert laptop.read("out") == "half\n"


def test_an_array_is_fetched_whole_or_by_task(laptop):
    laptop.write("job/job.toml", 'wrap = "echo $SHEAF_TASK_ID > output/n"\narray = "1-70"\n')
    job = laptop.submit("job")
    laptop.run("wait", job)
    laptop.run("fetch", f"{job}_3", "one")
    assert os.listdir(laptop.work / "one/output") == ["3"]
    laptop.run("fetch", job)
    assert all(laptop.read(f"job/output/{task}/n") == f"{task}\n" for task in range(1, 71))


def test_following_passes_from_the_node_to_the_site_without_a_gap(laptop, gates):
    job = laptop.shell(f"{gates.wait('end')}; seq 200000; printf '\\377'", *gates.OPTIONS)
    follower = laptop.start("logs", "-f", job)
    assert follower.stdout.readline() == "at end\n"
    gates.open("end")
    assert follower.stdout.read() == "".join(f"{n}\n" for n in range(1, 200001)) + "\udcff"
    assert follower.wait() == 0


def test_following_shows_each_attempt_and_outlasts_the_agent(fresh, gates):
    site = fresh.up(node=gates.node())
    text = f"echo try $SHEAF_ATTEMPT; {gates.wait('$SHEAF_ATTEMPT')}; [ $SHEAF_ATTEMPT = 2 ]"
    job = site.shell(text, "--portable", "--retries", "1", *gates.OPTIONS)
    follower = site.start("logs", "-f", job)
    assert [follower.stdout.readline() for _ in range(2)] == ["try 1\n", "at 1\n"]
    site.crash("agent")
    assert "its node n1 is down" in follower.stderr.readline()
    assert "its node n1 is down" in site.refusal("fetch", job)
    site.run("up")
    gates.open("1")
    assert [follower.stdout.readline() for _ in range(2)] == ["try 2\n", "at 2\n"]
    gates.open("2")
    assert follower.wait() == 0


def test_an_in_place_job_is_followed_from_another_machine(grid):
    laptop = grid.user(account=ME)
    job = laptop.shell(f"echo one; {GATE}; echo two", "--chdir", grid.site.work)
    follower = laptop.start("logs", "-f", job)
    assert follower.stdout.readline() == "one\n"
    grid.site.open_gate()
    assert (follower.stdout.read(), follower.wait()) == ("two\n", 0)
    assert "is not portable" in laptop.refusal("fetch", job)


@needs_root
def test_a_log_is_read_with_the_callers_rights(grid):
    owner = grid.site.as_user("nobody")
    job = owner.shell("true", "-o", "log")
    owner.run("wait", job)
    (owner.work / "log").unlink()
    (owner.work / "log").symlink_to(grid.site.home / "site/agent.key")
    assert "Permission denied" in grid.user(account="nobody").refusal("logs", job)


def test_an_accounts_results_go_only_to_the_folder_that_it_submitted_from(grid):
    laptop = grid.user(account=ME)
    laptop.write("shared/in", "")
    words = ("echo made > out", "--portable", "--chdir", "shared")
    laptop.run("wait", laptop.shell(*words))
    assert laptop.read("shared/out") == "made\n"

    # As if the site had a folder of its own at that path.
    job = laptop.shell(*words, "--hold")
    (laptop.work / "shared").rename(laptop.work / "moved")
    (laptop.work / "shared").mkdir()
    laptop.run("release", job)
    assert laptop.finish(job)["attempt_list"][0]["results"] == "site"
    assert os.listdir(laptop.work / "shared") == []


@needs_root
def test_results_are_written_with_their_users_rights(site):
    user, other = site.as_user("nobody"), site.as_user("daemon")
    user.write("closed/roots", "")
    text = "echo said; echo 1 > open; mkdir closed; echo 2 > closed/secret-name"
    job = user.shell(text, "--portable", "-o", "log")
    story = user.finish(job)
    assert ending(story) == ("failed", "stage_out", 0)
    assert "secret-name': Permission denied" in story["message"]
    assert os.listdir(user.work / "closed") == ["roots"]
    assert (user.work / "open").owner() == "nobody"
    assert [(user.work / it).stat().st_mode & 0o777 for it in ("open", "log")] == [0o644, 0o600]

    assert "secret-name" not in other.out("show", job) + other.out("jobs", "--all", "--json")
    for command in ("fetch", "logs"):
        assert "nobody" in other.refusal(command, job)
    user.run("fetch", job, "again")
    assert user.read("again/closed/secret-name") == "2\n"


def test_a_link_in_the_way_is_never_followed(site):
    site.write("elsewhere/precious", "kept\n")
    (site.work / "folder").symlink_to("elsewhere")
    (site.work / "file").symlink_to("elsewhere/precious")
    job = site.shell("mkdir folder; echo new | tee file > folder/precious", "--portable")
    story = site.finish(job)
    assert story["reason"] == "stage_out" and "'folder' is a symbolic link" in story["message"]
    assert "'folder' is a symbolic link" in site.refusal("fetch", job)
    assert (site.read("elsewhere/precious"), site.read("file")) == ("kept\n", "new\n")


def test_results_outlast_their_directory(site):
    site.write("job/job.toml", 'wrap = "echo made > output/it"\n')
    job = site.submit("--hold", "job")
    shutil.rmtree(site.work / "job")
    site.run("release", job)
    site.run("wait", job)
    assert not (site.work / "job").exists()
    site.run("fetch", job)
    assert site.read("output/it") == "made\n"


def test_a_full_directory_keeps_no_half_of_a_result(site, small_disk):
    disk = small_disk(site.work / "small", "1m")
    job = site.shell("head -c 2M /dev/urandom > large", "--portable", "--chdir", disk)
    story = site.finish(job)
    assert story["reason"] == "stage_out" and "No space left" in story["message"]
    assert [name for name in os.listdir(disk) if not name.endswith(".out")] == []
    site.run("fetch", job, "roomy")
    assert (site.work / "roomy/large").stat().st_size == 2 * MIB


def test_a_job_that_waits_for_another_finds_its_results(site):
    first = site.shell("head -c 20M /dev/zero > made", "--portable")
    assert int(site.output(site.shell("wc -c < made", "-d", f"afterok:{first}"))) == 20 * MIB


def test_a_job_that_has_not_run_has_no_results(site):
    job = site.shell("true", "--portable", "--hold")
    assert "there are no results: job 1 is held" in site.run("fetch", job).stderr
    assert site.refusal("fetch", "99").startswith("there is no job 99")
    assert "a job's id" in site.refusal("fetch", status=2)


def test_a_terminal_shows_the_progress_of_large_transfers(laptop):
    laptop.write("large", random.Random(1).randbytes(9 * MIB))
    words = ("--wait", "--stage-in", "large", "--", "cp", "large", "copy")
    shown = laptop.on_terminal("submit", *words).finish()
    for title in ("Reading ", "Sending ", "Fetching"):
        assert f"{title} [{'#' * 20}] 9" in shown


def test_a_node_can_touch_only_its_own_attempts(fresh_grid, gates):
    grid = fresh_grid.up(node=gates.node())
    other = grid.node("n2")
    grid.site.shell(gates.wait("end"), "--portable", *gates.OPTIONS)
    until(lambda: node_log(grid.site))
    for method, route in (("GET", "inputs"), ("POST", "results")):
        status, answer = grid.api(other.home / "node.pem", method, f"/v1/attempts/1/{route}")
        assert (status, "does not expect" in answer["error"]["message"]) == (409, True)


@pytest.mark.parametrize("folder", ["results", "run[1]"])
def test_a_task_does_not_undo_anothers_result_with_its_untouched_copy(site, folder):
    for task in (1, 2, 3):
        site.write(f"{folder}/{task}.txt", "old\n")
    text = f"echo new > '{folder}'/$SHEAF_TASK_ID.txt"
    site.output(site.shell(text, "-a", "1-2%1", "--stage-in", folder, "--stage-out", folder))
    assert [site.read(f"{folder}/{task}.txt") for task in (1, 2, 3)] == ["new\n", "new\n", "old\n"]


def test_nor_with_an_untouched_input_that_is_its_own(site):
    for name in "abc":
        site.write(f"own/{name}", "old\n")
    site.write("t.csv", "me,other\na,c\nb,a\n")
    inputs = ("--stage-in", "own/{me}", "--stage-in", "own/{other}", "--stage-out", "own")
    site.output(site.shell("echo new > own/{me}", "--each", "t.csv", "--throttle", "1", *inputs))
    assert [site.read(f"own/{name}") for name in "abc"] == ["new\n", "new\n", "old\n"]


def test_a_tasks_log_replaces_an_untouched_input_of_its_name(site):
    site.write("run/1.log", "old\n")
    words = ("-a", "1", "--stage-in", "run", "--stage-out", "run", "-o", "run/%a.log")
    assert site.output(site.shell("echo new", *words)) == site.read("run/1.log") == "new\n"


def test_a_results_folder_is_there_if_the_submitter_has_it_and_an_argument_leads_into_it(site):
    for folder in ("a/b", "c", "d"):
        site.write(f"{folder}/earlier", "")
    text = "mkdir e && touch $0"
    site.output(site.submit("--stage-out", "e", "--", "sh", "-c", text, "e/r.txt"))
    look = ("--stage-out", "c", "--", "test", "-d", "c", "-a", "!", "-e", "c/earlier")
    site.output(site.submit(*look))
    site.output(site.submit("--stage-out", "a/b/r.txt", "--", "touch", "a/b/r.txt"))
    site.output(site.submit("--stage-out", "c", "--", "touch", "c/r.txt"))
    site.output(site.shell("mkdir d && touch d/r.txt", "--stage-out", "d/r.txt"))
    assert [site.read(f"{folder}/r.txt") for folder in ("a/b", "c", "d", "e")] == [""] * 4


def test_a_result_may_have_brackets_in_its_name(site):
    site.output(site.shell("echo 1 > 'a[1].txt'", "--stage-out", "a[1].txt"))
    assert site.read("a[1].txt") == "1\n"
