"""Every version must open what every earlier one has stored, and show the same.

tests/samples has a folder for each format. With SHEAF_NEW_SAMPLES=FOLDER, the last test writes the
present one's.
"""

import json
import os
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import counts, needs_root

SAMPLES = Path(__file__).parents[1] / "samples"
DATABASES = ("site", "registry")
SETTINGS = 'keep_jobs = "36500d"\nkeep_accounts = "36500d"'
# These tell of the present.
PASSING = {"expected_start_time", "priority"}

pytestmark = needs_root


def views(site):
    stories = [site.show(job) for job in site.ids("--all")]
    return {
        "jobs": [{key: it for key, it in job.items() if key not in PASSING} for job in stories],
        "users": [user["name"] for user in site.json("users")],
        "accounts": site.api("GET", "/v1/report/attempts?from=2020-01-01T00:00:00Z")[1],
    }


def assert_kept(old, now, path="$"):
    """Later versions may add members."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_kept(value, now[key], f"{path}.{key}")
    elif isinstance(old, list):
        for value, kept in zip(old, now, strict=True):
            assert_kept(value, kept, path)
    else:
        assert now == old, path


@pytest.mark.parametrize("sample", sorted(SAMPLES.iterdir()), ids=lambda it: it.name)
def test_a_stored_site_shows_the_same_and_runs_what_waited(fresh, sample):
    def text(name):
        return (sample / name).read_text().replace("/sample", str(fresh.root))

    (fresh.home / "site").mkdir(parents=True)
    for name in DATABASES:
        with closing(sqlite3.connect(fresh.home / f"site/{name}.db")) as db:
            db.executescript(text(f"{name}.sql"))
    site = fresh.up(site=SETTINGS)
    assert site.api("GET", "/v1/site")[1]["notices"] == []
    assert_kept(json.loads(text("views.json")), views(site))
    held, sweep, dependant = site.ids()
    site.run("release", held, sweep)
    assert site.output(dependant) == "kept\n"
    assert counts(site.finish(sweep)) == {"completed": 2}
    assert site.lines("row-2") == ["two"]


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        [version] = db.execute("PRAGMA user_version").fetchone()
        return "\n".join([*db.iterdump(), f"PRAGMA user_version = {version};", ""])


def test_the_present_format_has_a_sample(grid):
    site = grid.site
    grid.user("maria")
    site.finish(site.shell("echo done", "-J", "done", "--export", "NONE"))
    site.finish(
        site.shell("exit $SHEAF_TASK_ID", "-a", "0-2", "--retries", "1", "--export", "NONE")
    )
    site.run("cancel", site.shell("true", "--hold", "--export", "NONE"))
    held = site.shell("true", "--hold", "--mem", "1G", "-t", "1h", "--export", "NONE")
    table = site.write("rows.csv", "word\none\ntwo\n")
    site.shell('echo "$word" > row-$SHEAF_TASK_ID', "--each", table, "--hold", "--export", "NONE")
    site.shell('echo "$WORD"', "-d", f"afterok:{held}", "--export", "WORD=kept")
    files = {"views.json": json.dumps(views(site), indent=1) + "\n"}
    site.run("down")
    files |= {f"{name}.sql": dump(site.home / f"site/{name}.db") for name in DATABASES}
    if folder := os.environ.get("SHEAF_NEW_SAMPLES"):
        for name, text in files.items():
            anywhere = text.replace(str(site.root), "/sample")
            Path(folder, name).write_text(anywhere.replace(f'"{socket.gethostname()}"', '"login"'))

    def schema(text):
        with closing(sqlite3.connect(":memory:")) as db:
            db.executescript(text)
            return sorted(sql for (sql,) in db.execute("SELECT sql FROM sqlite_schema") if sql)

    for name in (f"{it}.sql" for it in DATABASES):
        assert schema(files[name]) in [schema((it / name).read_text()) for it in SAMPLES.iterdir()]
