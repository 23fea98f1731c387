"""Events reach those who have asked for them, by mail or webhook, whatever fails on the way."""

import pytest
from harness import ME, pick, until
from peering import link


def test_an_array_is_one_message_and_a_jobs_name_stays_text(fresh, mailroom):
    site = fresh.up(site=mailroom.settings(more='from = "grid@example.org"'))
    site.run("subscribe", "job_ended", "--mail", "ana@example.org")
    name = "größe =?x?= \u2028Bcc: eve@example.org"
    site.run(
        "wait",
        site.shell("[ $SHEAF_TASK_ID != 7 ]", "-a", "1-200", "-J", name, "-o", "/dev/null"),
        status=1,
    )
    [mail] = until(mailroom.mails)
    assert mail["Arguments"] == "-f grid@example.org -i -- ana@example.org"
    assert mail["Subject"].startswith("[lab] job 1 'größe =?x?= ")
    assert mail["Subject"].endswith("of 200 tasks failed: 1 of 200 tasks failed")
    assert mail["Bcc"] is None
    assert "größe" in mail.get_content()

    site.run("wait", site.shell("true"))
    until(lambda: "completed" in mailroom.mails()[-1]["Subject"])
    assert len(mailroom.mails()) == 2


def test_an_array_whose_tasks_start_together_begins_once_for_each_address(fresh, mailroom):
    site = fresh.up(site=mailroom.settings())
    mail = ("--mail-type=BEGIN,END", "--mail-user=ana@example.org,ben@example.org")
    site.run("wait", site.shell("true", "-a", "1-8", *mail))

    def text(to):
        return "".join(it.get_content() for it in mailroom.mails() if it["To"] == to)

    for to in ("ana@example.org", "ben@example.org"):
        until(lambda to=to: "completed" in text(to))
        assert text(to).count("has begun") == 1


def test_notices_outlast_a_crash_and_a_failing_mailer_and_then_come_in_one(fresh, mailroom):
    site = fresh.up(site=mailroom.settings(bundle="1h"))
    site.run("subscribe", "job-began,job-ended")
    jobs = [site.shell("true") for _ in range(30)] + [site.shell("false")]
    site.run("wait", *jobs, status=1)
    site.crash("site")
    (mailroom.folder / "broken").touch()
    site.up(site=mailroom.settings())
    until(lambda: "queue is full" in site.out("doctor", status=None))
    (mailroom.folder / "broken").unlink()
    [mail] = until(mailroom.mails)
    assert pick(mail, "To", "Subject") == (ME, "[lab] 31 jobs began, 30 jobs ended, 1 job failed")
    assert "job 31 'wrap' failed" in mail.get_content()
    assert "and 12 more" in mail.get_content()


@pytest.mark.parametrize(
    "lines",
    [
        "#SBATCH --mail-type=FAIL --mail-user=ana@example.org",
        "#PBS -m a\n#PBS -M ana@example.org",
        "#$ -m a -M ana@example.org",
        "#BSUB -Ne -u ana@example.org",
    ],
)
def test_a_scripts_own_mail_directives_are_honoured(fresh, mailroom, lines):
    site = fresh.up(site=mailroom.settings())
    script = site.write("job.sh", f"#!/bin/sh\n{lines}\nexit $1\n")
    assert "to ana@example.org, when it fails" in site.out("submit", "--dry-run", script)
    for status in (0, 1):
        site.run("wait", site.submit(script, status), status=status)
    [mail] = until(mailroom.mails)
    assert mail["To"] == "ana@example.org"
    assert "job 2 'job.sh' failed" in mail["Subject"]


@pytest.mark.parametrize("status", [500, 307])
def test_a_webhook_is_tried_until_it_takes_the_notice(fresh, mailroom, status):
    site = fresh.up(site=mailroom.settings())
    subscription = site.out("subscribe", "job_failed", "--webhook", mailroom.url + "/a?b=c").strip()
    mailroom.status = status
    site.shell("exit 3", "-J", 'a "quoted" \\name')
    until(lambda: mailroom.tries)
    mailroom.status = 200
    event = mailroom.await_event("job_failed")
    assert event["subject"] == "1"
    assert '"quoted"' in event["message"]
    assert pick(mailroom.posts[0], "site", "count", "text") == ("lab", 1, event["message"])

    site.run("subscribe", "remove", subscription)
    site.run("down")
    site.run("up")
    assert site.json("subscribe") == []


def test_ending_a_webhooks_subscription_ends_the_tries(fresh, mailroom):
    site = fresh.up(site=mailroom.settings())
    subscription = site.out("subscribe", "job_ended", "--webhook", mailroom.url).strip()
    mailroom.status = 500
    site.shell("true")
    until(lambda: "cannot notify" in site.out("doctor", status=None))
    site.run("subscribe", "remove", subscription)
    until(lambda: "cannot notify" not in site.out("doctor", status=None))


def test_a_failing_check_is_a_warning_that_its_nodes_death_does_not_resolve(fresh, mailroom):
    check = 'check = [{process = "no-such-daemon", drain = false}]'
    site = fresh.up(site='node_timeout = "1s"\n' + mailroom.settings(), node=check)
    until(lambda: "no-such-daemon" in site.out("doctor"))
    site.run("subscribe", "node_down", "--webhook", mailroom.url)
    assert "no-such-daemon" in mailroom.await_event("node_down")["message"]
    site.crash("agent")
    until(lambda: "is down" in mailroom.events()[-1]["message"])
    assert [it["resolved"] for it in mailroom.events()] == [False, False]


def test_only_addresses_that_the_site_allows_are_taken(fresh, mailroom):
    site = fresh.up(site=mailroom.settings(more='mail_domains = ["example.org"]'))
    for option, address, cause in [
        ("--webhook", mailroom.url + "x", "does not allow that webhook"),
        ("--webhook", mailroom.url + "/../admin", "is not a plain"),
        ("--mail", "ana@example.com", "sends no mail to example.com"),
        ("--mail", "-oQ/tmp", "is not a mail address"),
        ("--mail", "|sh", "is not a mail address"),
    ]:
        assert cause in site.refusal("subscribe", "job_ended", option, address)
    words = ("--mail-type=END", "--mail-user=ana@example.com", "--", "true")
    assert "no mail will be sent" in site.run("submit", *words).stderr


def test_a_node_or_a_peer_that_stays_down_is_told_of_once_and_again_when_it_is_back(
    sites, mailroom
):
    home = sites.up("home", more='node_timeout = "2s"\n' + mailroom.settings())
    far = sites.up("far", listen=None)
    link(home, far)
    home.run("subscribe", "node_down", "peer_down", "--webhook", mailroom.url)
    home.crash("agent")
    far.run("down")
    assert mailroom.await_event("node_down")["message"] == "node home1 is down"
    assert mailroom.await_event("peer_down")["subject"] == "far"
    home.crash("site")
    home.run("up")
    far.run("up")
    mailroom.await_event("node_down", resolved=True)
    mailroom.await_event("peer_down", resolved=True)
    assert len({(it["event"], it["time"]) for it in mailroom.events()}) == 4


def test_a_filling_disk_and_a_low_allocation_are_told_of(fresh, mailroom, small_disk):
    disk = small_disk(fresh.root / "disk", "1M")
    project = f'[[project]]\nname = "p"\nmembers = "{ME}"\ncpu_hours = '
    check = f'check = [{{disk = "{disk}", min_free = "50%", every = "1s", drain = false}}]'
    notify = mailroom.settings(more="disk_percent = 100")
    site = fresh.up(site=notify + project + "1", node=check)
    site.run("subscribe", "disk_filling", "allocation_low", "--webhook", mailroom.url)
    (disk / "bulk").write_bytes(bytes(700_000))
    assert f"{disk} has less than 512 KiB free" in mailroom.await_event("disk_filling")["message"]

    site.run("wait", site.shell("sleep 0.4", "-t", "1m"))
    config = site.root / "config.toml"
    config.write_text(config.read_text().replace("cpu_hours = 1", "cpu_hours = 0.0001"))
    site.run("policy", "reload")
    assert mailroom.await_event("allocation_low")["subject"] == "p"
