"""Playwright drives Debian's Chromium through the portal of a real grid of two sites.

The steps are in web/tests. This starts the grid, and tells them how to call `sheaf` at each site.
"""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from harness import ME, install
from peering import link

WEB = Path(__file__).parents[2] / "web"
SETTINGS = f"""
[[project]]
name = "folding"
members = ["{ME}@host"]
cpu_hours = 500

[[application]]
name = "count"
title = "Count lines"
command = ["wc", "{{unit}}", "{{text}}"]
field = [
    {{name = "text", label = "Text", kind = "file"}},
    {{name = "unit", label = "Unit", choices = ["-w", "-l"], default = "-l"}},
]
"""


def multiply_history(site, count):
    """Copies its one ended job, since submitting so many would take minutes."""
    site.run("wait", site.shell("true", "-J", "old"))
    site.run("down")
    numbers = f"WITH n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"
    with closing(sqlite3.connect(site.home / "site/site.db")) as db:
        db.executescript(f"""BEGIN;
            {numbers} INSERT INTO jobs SELECT i, user_site, uid, user, state, ended, revision,
                submit_time, freed_time, end_time, record FROM n, jobs WHERE id = 1;
            {numbers} INSERT INTO job_terms SELECT i, 'old-' || i,
                json_object('name', 'old-' || i) FROM n, job_terms WHERE job = 1;
            {numbers} INSERT INTO job_content SELECT i, home_site, i, parent, NULL, program,
                script, environment, inputs, envelope, workflow, is_tes
                FROM n, job_content WHERE job = 1;
            UPDATE site SET last_job = {count}; COMMIT""")
    site.run("up")


def test_the_portal_in_a_browser(sites):
    install("chromium")
    home, host = sites.up("home", more=SETTINGS, listen=None), sites.up("host", cpus=4)
    multiply_history(host, 100_000)
    link(host, home)
    grid = {
        "sheaf": str(home.programs / "sheaf"),
        "sites": {it.name: {"cwd": str(it.work), "env": it.env} for it in (home, host)},
        "gates": str(sites.gates.folder),
    }
    command = ["npx", "--no", "playwright", "test"]
    subprocess.run(command, cwd=WEB, env=os.environ | {"SHEAF_GRID": json.dumps(grid)}, check=True)
