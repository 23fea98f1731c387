"""Each stated limit can be reached, and one more is refused."""

from harness import GATE, counts

KIB, MIB = 1 << 10, 1 << 20


def test_the_script(site):
    tail = "\necho end\n"
    script = "#" * (4 * MIB - len(tail)) + tail
    assert site.output(site.submit(site.write("job.sh", script))) == "end\n"
    assert "4 MiB" in site.refusal("submit", site.write("job.sh", script + "\n"))


def test_the_environment_and_the_arguments_together(site):
    env = {f"V{n}": "v" * (127 * KIB - 3) for n in range(8)}
    words = ["w" * 127 * KIB] * 4
    script = site.write("job.sh", "echo ${#V7} ${#4}\n")
    assert site.output(site.submit(script, *words, env=env)) == f"{127 * KIB - 3} {127 * KIB}\n"

    message = site.refusal("submit", script, env=env | {"MORE": "v" * 8 * KIB})
    assert message == "the environment is larger than the limit of 1 MiB"
    assert site.refusal("submit", script, *words, "w" * 4 * KIB).endswith("limit of 512 KiB")
    assert site.refusal("submit", script, words[0] + "w").endswith("limit of 127 KiB")


def test_the_array(site):
    job = site.shell(GATE, "-a", "1-4000000", "-o", "/dev/null")
    assert counts(site.show(job)) == {"running": 4, "pending": 3_999_996}
    assert site.ids(job, "--state", "running") == ["1_1", "1_2", "1_3", "1_4"]
    assert site.show("1_4000000")["state"] == "pending"
    site.run("cancel", job)
    assert counts(site.finish(job)) == {"cancelled": 4_000_000}
    message = site.refusal("submit", "-a", "0-4000000", "--", "true", status=2)
    assert "more than the limit of 4000000 tasks" in message


def test_an_index(site):
    assert site.output(site.shell("echo $SHEAF_TASK_ID", "-a", "2000000000")) == "2000000000\n"
    assert "2000000000" in site.refusal("submit", "-a", "2000000001", "--", "true", status=2)


def test_the_sweep(site):
    rows = "x\n" + "".join(f"row{n}\n" for n in range(1, 100_001))
    job = site.submit("--hold", "--each", site.write("t.csv", rows), "--", "echo", "{x}")
    site.run("release", f"{job}_100000")
    assert site.output(f"{job}_100000") == "row100000\n"
    table = site.write("t.csv", rows + "more\n")
    assert "100000" in site.refusal("submit", "--each", table, "--", "true")


def test_the_name_and_the_retries(site):
    assert site.json("submit", "-J", "n" * KIB, "--retries=1000", "--", "true")["retries"] == 1000
    assert "1 KiB" in site.refusal("submit", "-J", "n" * (KIB + 1), "--", "true", status=2)
    assert "1000" in site.refusal("submit", "--retries=1001", "--", "true", status=2)
