"""Reads what the sites say has become of their own jobs."""

import collections
import dataclasses

from soak.load import RESULTS


@dataclasses.dataclass
class Task:
    story: dict  # As `sheaf show` gives it.
    result: str | None  # That lies in its directory.
    completions: int  # In its home's accounts.


@dataclasses.dataclass
class Job:
    id: str
    tasks: dict[int, Task]


def get(site, path):
    status, answer = site.api("GET", path)
    assert status == 200, (path, answer)
    return answer


def completions_at(site):
    found = collections.Counter()
    query = ""
    while True:
        page = get(site, f"/v1/report/attempts{query}")
        for use in page["attempts"]:
            found[str(use["job"]), use["task"]] += use["ending"] == "completed"
        if not page["next"]:
            return found
        query = f"?after={page['next']}"


def jobs_by_name(sites):
    found = collections.defaultdict(list)
    for site in sites:
        completions = completions_at(site)
        for job in site.json("jobs", "--all", "--user", "root"):
            indices = range(1, job["tasks"]["total"] + 1) if job["tasks"] else [0]
            tasks = {}
            for index in indices:
                story = get(site, f"/v1/jobs/{job['id']}" + (f"_{index}" if index else ""))
                result = "".join(site.lines(f"{RESULTS}/{job['name']}.{index}")) or None
                tasks[index] = Task(story, result, completions[job["id"], index])
            found[job["name"]].append(Job(job["id"], tasks))
    return found
