"""Jobs that only the sites that they are sealed to can read."""

import subprocess

from harness import counts, pick, until
from peering import await_peer, files_with, offers

SECRET = "the formula is 42"
JOB = 'command = ["sh", "-c", "wc -c < recipe > output/size # a secret command"]\n'


def secret_job(site):
    site.write("secret/recipe", SECRET)
    site.write("secret/job.toml", JOB)
    return "secret"


def pin(site):
    fingerprint = site.json("sites", site.name)["fingerprint"]
    return f'[[peer]]\nname = "{site.name}"\nfingerprint = "{fingerprint}"\n'


def envelope_at(site):
    """The largest of its stored files."""
    return max(
        (it for it in (site.home / "site/files").rglob("*") if it.is_file()),
        key=lambda it: it.stat().st_size,
    )


def test_a_gateway_carries_a_sealed_job_and_cannot_read_it(sites):
    gateway, home, host = sites.up("gate", cpus=0), sites.up("home"), sites.up("host")
    sites.link(gateway, home)
    sites.link(gateway, host)
    await_peer(home, host, "beyond")
    words = ("--seal-to", "host", secret_job(home))
    assert "known only through a gateway" in home.refusal("submit", *words)
    sites.restart(home, "home", more=pin(home).replace('"home"', '"host"'))
    assert "does not have the fingerprint" in home.refusal("submit", *words)

    sites.restart(home, "home", more=pin(host))
    unchecked = home.finish(home.submit(*words))
    assert "cannot check the sealed job's signature" in unchecked["message"]
    sites.restart(host, "host", more=pin(home))
    job = home.finish(home.submit(*words))
    assert pick(job, "state", "site") == ("completed", "host")
    assert home.read("secret/output/size") == f"{len(SECRET)}\n"
    for text in (SECRET, "a secret command"):
        assert files_with(gateway, text) == files_with(home, text) == []
        assert files_with(host, text)


def test_only_the_members_of_an_organisation_are_candidates(sites):
    club = '[[organisation]]\nname = "club"\nsites = ["home", "member", "elsewhere"]'
    home, member, outsider = sites.up("home", more=club), sites.up("member"), sites.up("outsider")
    sites.link(home, member)
    sites.link(home, outsider)
    home.write("table.csv", "word\n" + "".join(f"classified{it}\n" for it in range(4)))
    text = f"{sites.gates.wait('go')} > /dev/null; echo $0"
    words = (
        "--seal-to",
        "club",
        "--software",
        "gates",
        "--each",
        "table.csv",
        "--",
        "sh",
        "-c",
        text,
        "{word}",
    )
    assert offers(home, *words)["outsider"]["reason"] == "the job is not sealed to it"
    job = home.submit(*words)
    until(lambda: counts(home.show(job)).get("running") == 2)
    sites.gates.open("go")
    assert counts(home.finish(job)) == {"completed": 4}
    assert {task["site"] for task in home.json("jobs", job)} == {"home", "member"}
    assert [home.out("logs", f"{job}_{it + 1}").split()[-1] for it in range(4)] == [
        f"classified{it}" for it in range(4)
    ]
    assert outsider.ids("--all") == []


def test_openssl_opens_an_envelope_with_the_right_key(sites):
    home, host = sites.pair()
    home.submit("--hold", "--seal-to", "host", secret_job(home))
    key = host.home / "site/authority.pem"
    cms = ["openssl", "cms", "-binary", "-inform", "DER"]
    signed = subprocess.check_output(
        [*cms, "-decrypt", "-in", envelope_at(home), "-inkey", key, "-recip", key]
    )
    trust = ["-CAfile", home.home / "site/authority.pem", "-purpose", "any"]
    assert SECRET.encode() in subprocess.check_output([*cms, "-verify", *trust], input=signed)


def resubmit(site, job, envelope, name=None):
    """The sealed job again, through the API, with this tree as its envelope."""
    story = site.show(job)
    program = story["program"] | {"envelope": envelope}
    program["luggage"]["inputs"] = envelope
    body = {
        "terms": {"name": name or story["name"], "request": story["request"]},
        "program": program,
    }
    status, receipt = site.api("POST", "/v1/jobs", body)
    assert status == 200, receipt
    return site.finish(receipt["job"]["id"])


def test_a_changed_job_is_refused(sites):
    home, _ = sites.pair()
    job = home.submit("--hold", "--seal-to", "host", secret_job(home))
    blob = envelope_at(home)
    changed = bytearray(blob.read_bytes())
    changed[-100] ^= 1
    (home.work / "job.sealed").write_bytes(changed)
    carrier = home.submit("--hold", "--stage-in", "job.sealed", "--", "true")

    story = resubmit(home, job, home.show(carrier)["program"]["luggage"]["inputs"])
    assert pick(story, "state", "reason") == ("failed", "bad_seal")
    assert "has been changed since it was sealed" in story["message"]
    renamed = resubmit(home, job, home.show(job)["program"]["envelope"], "other")
    assert pick(renamed, "state", "reason") == ("failed", "bad_seal")
    assert not (home.work / "secret/output/size").exists()
    assert resubmit(home, job, home.show(job)["program"]["envelope"])["state"] == "completed"


def test_a_job_that_another_user_has_signed_is_refused(sites):
    home, host = sites.pair()
    ana = home.as_user("daemon")
    job = ana.submit("--hold", "--seal-to", "host", secret_job(ana))
    (home.work / "job.sealed").write_bytes(envelope_at(home).read_bytes())
    carrier = home.submit("--hold", "--stage-in", "job.sealed", "--", "true")

    story = resubmit(home, job, home.show(carrier)["program"]["luggage"]["inputs"])
    assert pick(story, "state", "reason") == ("failed", "bad_seal")
    assert "not signed by its user, root" in story["message"]
    assert [it["attempts"] for it in host.json("jobs", "--all")] == [0]
