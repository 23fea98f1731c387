"""Jobs that are uploaded through the portal's API, and their results."""

import io
import os
import tarfile

import pytest
from browsing import signed_in
from harness import needs_root

FORM = """
[[application]]
name = "greet"
command = ["printf", "%s|", "--who={who}", "{loud}", "{times}", "--note={note}", "{data}"]
options = ["--time", "{times}m"]
field = [
    {name = "who"},
    {name = "loud", kind = "flag", word = "--loud"},
    {name = "times", label = "How often", kind = "number", default = 2, min = 1, max = 9},
    {name = "note", required = false},
    {name = "data", kind = "file", required = false},
]
"""


def test_an_uploaded_script_runs_by_its_directives_and_its_results_are_only_downloads(site):
    tab, bulk = signed_in(site), os.urandom(300_000)
    long = "é" * 70 + '".html'
    script = f"#!/bin/sh\r\n#SBATCH -J up -c 2\r\ncp in/bulk copy; echo '<script>' > '{long}'\r\n"
    files = [tab.upload("job.sh", script.encode()), tab.upload("in/bulk", bulk[:9], bulk[9:])]
    job = site.finish(tab.submit(files=files, words=["--stage-in=.", "job.sh"]))
    assert (job["state"], job["name"], job["request"]["cpus_per_rank"]) == ("completed", "up", 2)
    assert not os.path.exists("/upload")
    assert list(site.home.glob("site/drafts/*")) == []

    listed = tab.call("GET", "/v1/jobs/1/files")["files"]
    assert {it["path"] for it in listed} == {"copy", long, "slurm-1.out"}
    assert tab.download(1, "copy").data == bulk
    page = tab.download(1, long)
    assert page.headers["Content-Type"] == "application/octet-stream"
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    assert (page.headers.get_content_disposition(), page.headers.get_filename()) == (
        "attachment",
        long,
    )
    with tarfile.open(fileobj=io.BytesIO(tab.download(1, "").data)) as archive:
        assert archive.extractfile("job-1/copy").read() == bulk
        assert archive.extractfile(f"job-1/{long}").read() == b"<script>\n"

    path = tab.call("POST", "/v1/jobs/1/download", {"path": "copy"})["path"]
    assert [tab.fetch("GET", path).status for _ in range(2)] == [200, 404]
    assert "no result" in tab.call("POST", "/v1/jobs/1/download", {"path": "../site.db"}, 404)


@needs_root
@pytest.mark.parametrize("owner", ["root", "nobody"])
def test_a_draft_can_read_nothing_but_its_own_uploads(fresh, owner):
    fresh.home.mkdir()
    os.chown(fresh.home, fresh.as_user(owner).account["user"], -1)
    site = fresh.as_user(owner).up()
    tab = signed_in(site)
    secret = site.work / site.write("secret.csv", "word\nhush\n")
    for words in (
        [secret],
        ["--stage-in", secret, "--", "true"],
        ["--stage-in", f"../../../../../..{secret}", "--", "true"],
        ["--each", secret, "--", "echo", "{word}"],
    ):
        answer = tab.fetch("POST", "/v1/drafts", {"words": [str(it) for it in words]})
        assert answer.status in (400, 404), answer.data
        assert b"hush" not in answer.data
    for path in ("../out", "/etc/out"):
        tab.call("POST", "/v1/drafts", {"files": [tab.upload(path, b"x")], "words": ["x"]}, 400)
    assert site.output(tab.submit(words=["--", "echo", "fine"])) == "fine\n"


def test_a_forms_values_are_checked_and_stay_single_words(fresh):
    site = fresh.up(site=FORM)
    tab = signed_in(site)

    def request(**values):
        return {
            "application": "greet",
            "values": [{"name": k, "value": v} for k, v in values.items()],
        }

    who = "a b; $(touch x) {times}"
    job = tab.submit(
        files=[tab.upload("-n.txt", b"x")], **request(who=who, loud="true", data="-n.txt")
    )
    assert site.output(job) == f"--who={who}|--loud|2|./-n.txt|"
    assert site.show(job)["request"]["time_s"] == 120
    assert tab.call("POST", "/v1/drafts", request(), 400) == "who: it is required"
    assert (
        tab.call("POST", "/v1/drafts", request(who="x", times="10"), 400)
        == "How often: it must be at most 9"
    )


def test_the_list_of_jobs_can_be_searched_counted_and_read_from_any_place(site):
    for name in ("Fold-a", "other", "fold-b", "100%"):
        site.shell("true", "-J", name, "--hold")

    def ids(query):
        jobs = site.api("GET", f"/v1/jobs?{query}")[1]
        return [it["id"] for it in jobs], site.api("GET", f"/v1/job-count?{query}")[1]["count"]

    assert ids("search=FOLD&order=newest") == (["3", "1"], 2)
    assert ids("search=%25") == (["4"], 1)
    assert ids("search=2") == (["2"], 1)
    assert ids("order=newest&offset=1&limit=2") == (["3", "2"], 4)
